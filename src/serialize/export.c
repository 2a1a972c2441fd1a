#include "serialize/export.h"

#include "serialize/folder.h"
#include "serialize/xml.h"

enum { CHUNK_BYTES = 4 << 20 };

typedef struct {
    Folder folder;
    Kernels kernels;
    VEC(char) buffer;
    const decant_options *options;
    size_t done, total;
    Error *err;
} Export;

static bool put(Export *e, const void *bytes, size_t size) {
    if (!folder_write(&e->folder, bytes, size, e->err)) return false;
    e->done += size;
    return !e->options->progress || e->options->progress(e->options->user, e->done, e->total) ||
           fail(e->err, DECANT_CANCELLED, "interrupted; nothing was written");
}

static bool put_blob(Export *e, const Blob *blob) {
    size_t chunk = blob->make ? round_up(CHUNK_BYTES, blob_row_bytes(blob)) : CHUNK_BYTES;
    for (size_t at = 0; at < blob->size; at += chunk) {
        size_t size = MIN(blob->size - at, chunk);
        if (blob->make && !vec_reserve(&e->buffer, size, e->err)) return false;
        if (blob->make) blob_make(blob, &e->kernels, e->options->threads, at, size, e->buffer.at);
        if (!put(e, blob->make ? e->buffer.at : (const char *)blob->bytes + at, size)) return false;
    }
    static const char padding[BLOB_ALIGNMENT];
    return put(e, padding, round_up(blob->size, BLOB_ALIGNMENT) - blob->size);
}

static bool put_files(Export *e, const Document *document) {
    e->total = document->bin_size + document->xml.count;
    if (!folder_add(&e->folder, "openvino_model.bin", e->err)) return false;
    for (size_t i = 0; i < document->blobs.count; i++)
        if (!put_blob(e, &document->blobs.at[i])) return false;
    return folder_add(&e->folder, "openvino_model.xml", e->err) && put(e, document->xml.at, document->xml.count);
}

bool export_ir(const Ir *g, const char *folder, const decant_options *options) {
    Export e = {.options = options, .err = g->err};
    Document document = {0};
    if (folder_open(&e.folder, folder, options->overwrite, e.err) && kernels_select(&e.kernels, options->cpu, e.err) &&
        document_write(&document, g, CONSTANTS_IN_FILE) && put_files(&e, &document))
        folder_commit(&e.folder, e.err);
    folder_close(&e.folder);
    document_free(&document);
    free(e.buffer.at);
    return !failed(e.err);
}
