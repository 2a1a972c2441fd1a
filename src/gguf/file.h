/* A model in one or several GGUF files of version 2 or 3, mapped read-only. Once it is open, every tensor of a known
 * type lies inside it, and its keys and tensors are those of a plain file, even if Ollama wrote it. */
#ifndef GGUF_FILE_H
#define GGUF_FILE_H

#include "base/mapping.h"
#include "gguf/metadata.h"
#include "kernels/types.h"

typedef struct {
    Str name;
    uint32_t rank, type_number;
    int64_t shape[4];       /* innermost first, padded with 1 */
    const Type *type;       /* NULL if we do not know the number; then `bytes` is 0 */
    uint64_t offset, bytes; /* from the start of its shard's tensor data */
    const uint8_t *data;
    bool is_bundled; /* it belongs to another model in the same file: one for images or sound, or for drafts */
} FileTensor;

typedef struct {
    VEC(MappedFile) shards;
    size_t bytes; /* of them all */
    uint32_t version;
    Metadata meta;
    VEC(FileTensor) tensors;
    Map tensor_by_name;
    Arena edits;       /* the names and values that are not the file's own: see edit.h */
    bool is_ollamas;   /* it has the marks of Ollama's converter */
    Error unsupported; /* why its tensors cannot be run in the layout that they have; the rest of the file is fine */
} ModelFile;

/* `file` starts out zeroed, and needs closing even after a failure. */
bool file_open(ModelFile *file, const char *path, Error *err);
void file_close(ModelFile *file);

const FileTensor *file_tensor(const ModelFile *file, const char *name); /* NULL if absent */

#endif
