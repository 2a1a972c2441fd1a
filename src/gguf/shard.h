/* One GGUF file on disk: a whole model, or a part of one. */
#ifndef GGUF_SHARD_H
#define GGUF_SHARD_H

#include "gguf/file.h"

/* Adds the file's mapping and tensors to `file`, and reads its keys into `meta`, which starts out zeroed. */
bool shard_read(ModelFile *file, const char *path, Metadata *meta, Error *err);

/* Records what a file is that does not start as a GGUF file does, and what to do about it. */
bool refuse_foreign_file(Str bytes, Error *err);

#endif
