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

static bool put_file(Export *e, const ExportFile *file, const Document *document) {
    if (!file->ir && !file->text.length) {
        if (file->weights_name) folder_drop(&e->folder, file->weights_name);
        folder_drop(&e->folder, file->name);
        return true;
    }
    if (file->ir && !folder_add(&e->folder, file->weights_name, e->err)) return false;
    for (size_t i = 0; i < document->blobs.count; i++)
        if (!put_blob(e, &document->blobs.at[i])) return false;
    Str text = file->ir ? text_str(&document->xml) : file->text;
    return folder_add(&e->folder, file->name, e->err) && put(e, text.data, text.length);
}

bool export_files(const ExportFile *files, size_t count, const char *folder, const decant_options *options,
                  Error *err) {
    Export e = {.options = options, .err = err};
    Document documents[MAX_FOLDER_FILES] = {0};
    if (folder_open(&e.folder, folder, options->overwrite, err)) kernels_select(&e.kernels, options->cpu, err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        if (files[i].ir) document_write(&documents[i], files[i].ir, CONSTANTS_IN_FILE);
        e.total += documents[i].bin_size + documents[i].xml.count + files[i].text.length;
    }
    for (size_t i = 0; i < count && !failed(err); i++) put_file(&e, &files[i], &documents[i]);
    if (!failed(err)) folder_commit(&e.folder, err);
    folder_close(&e.folder);
    for (size_t i = 0; i < count; i++) document_free(&documents[i]);
    free(e.buffer.at);
    return !failed(err);
}
