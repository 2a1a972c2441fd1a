#include "serialize/export.h"

#include <errno.h>
#include <sys/stat.h>

#include "serialize/earlier_export.h"
#include "serialize/finite_weights.h"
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
    if (!e->options->progress) return true;
    if (e->options->progress(e->options->user, e->done, e->total)) return true;
    return fail(e->err, DECANT_CANCELLED, "interrupted; nothing was written");
}

static bool check_weights(Export *e, const Blob *blob, size_t at, size_t size) {
    if (!blob->source.name) return true;
    return check_finite(blob, &e->kernels, e->options->threads, at, size, e->err);
}

static bool put_chunk(Export *e, const Blob *blob, size_t at, size_t size) {
    if (!blob->make) return put(e, (const char *)blob->bytes + at, size);
    if (!vec_reserve(&e->buffer, size, e->err)) return false;
    blob_make(blob, &e->kernels, e->options->threads, at, size, e->buffer.at);
    return put(e, e->buffer.at, size);
}

/* Checking each chunk as it is written reads a large file only once. */
static bool put_blob(Export *e, const Blob *blob) {
    bool has_rows = blob->source.type;
    size_t chunk = has_rows ? round_up(CHUNK_BYTES, blob_row_bytes(blob)) : CHUNK_BYTES;
    for (size_t at = 0; at < blob->size; at += chunk) {
        size_t size = MIN(blob->size - at, chunk);
        if (!check_weights(e, blob, at, size)) return false;
        if (!put_chunk(e, blob, at, size)) return false;
    }
    static const char padding[BLOB_ALIGNMENT];
    return put(e, padding, round_up(blob->size, BLOB_ALIGNMENT) - blob->size);
}

static bool is_written(const ExportFile *file) { return file->ir || file->text.length; }

static bool put_weights(Export *e, const char *name, const Document *document) {
    if (!folder_add(&e->folder, name, e->err)) return false;
    for (size_t i = 0; i < document->blobs.count; i++)
        if (!put_blob(e, &document->blobs.at[i])) return false;
    for (const Blob *blob = document->linked_blobs.at; blob < vec_end(&document->linked_blobs); blob++)
        if (!check_weights(e, blob, 0, blob->size)) return false;
    return true;
}

static bool put_text(Export *e, const char *name, Str text) {
    if (!folder_add(&e->folder, name, e->err)) return false;
    return put(e, text.data, text.length);
}

static bool put_file(Export *e, const ExportFile *file, const Document *document) {
    if (!is_written(file)) return true;
    if (!file->ir) return put_text(e, file->name, file->text);
    if (!put_weights(e, file->weights_name, document)) {
        if (file->source && e->err->status == DECANT_BAD_INPUT) error_wrap(e->err, "%s", file->source);
        return false;
    }
    return put_text(e, file->name, text_str(&document->xml));
}

static bool check_name_is_free(const char *folder, const char *name, const FileNames *old, Error *err) {
    for (size_t i = 0; i < old->count; i++)
        if (!strcmp(old->at[i], name)) return true;
    Path path = path_join(folder, name);
    struct stat status;
    if (lstat(path.text, &status) == 0)
        return fail(err, DECANT_FAILED,
                    "%s is in the way, and is not from an export of Decant's; move it, or choose another folder",
                    path.text);
    if (errno != ENOENT) return fail_with_errno(err, "cannot write %s", path.text);
    return true;
}

/* The files that the new ones replace. Fails if any other is in their way. */
static bool find_old_files(const ExportFile *files, size_t count, const char *folder, FileNames *old, Error *err) {
    if (!find_earlier_export(folder, old, err)) return false;
    for (const ExportFile *file = files; file < files + count; file++) {
        if (is_written(file)) check_name_is_free(folder, file->name, old, err);
        if (file->ir) check_name_is_free(folder, file->weights_name, old, err);
    }
    return !failed(err);
}

bool export_files(const ExportFile *files, size_t count, const char *folder, const decant_options *options,
                  Error *err) {
    assert(count <= MAX_FOLDER_FILES);
    Export e = {.options = options, .err = err};
    Document documents[MAX_FOLDER_FILES] = {0};
    FileNames old;
    if (folder_open(&e.folder, folder, options->overwrite, err)) find_old_files(files, count, folder, &old, err);
    if (!failed(err)) kernels_select(&e.kernels, options->cpu, err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        if (files[i].ir) document_write(&documents[i], files[i].ir, CONSTANTS_IN_FILE);
        if (documents[i].linked_blobs.count) e.folder.is_short_lived = true;
        e.total += documents[i].bin_size + documents[i].xml.count + files[i].text.length;
    }
    for (size_t i = 0; i < count && !failed(err); i++)
        put_file(&e, &files[i], &documents[i]);
    if (!failed(err)) find_old_files(files, count, folder, &old, err); /* again, as writing may have taken minutes */
    if (!failed(err)) folder_commit(&e.folder, &old, err);
    folder_close(&e.folder);
    for (size_t i = 0; i < count; i++)
        document_free(&documents[i]);
    free(e.buffer.at);
    return !failed(err);
}
