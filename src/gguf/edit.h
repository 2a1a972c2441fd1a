/* Changing what an open file says. The file and its weights stay as they are: new names and values live in its arena.
 */
#ifndef GGUF_EDIT_H
#define GGUF_EDIT_H

#include "gguf/file.h"

/* Each adds the key, or replaces its value. An entry that was found before is then stale. */
void edit_set_entry(ModelFile *file, const char *key, MetaEntry value, Error *err); /* borrows the items */
void edit_set_value(ModelFile *file, const char *key, MetaKind kind, MetaItem value, Error *err);
void edit_set_integers(ModelFile *file, const char *key, const int32_t *values, size_t count, Error *err);
void edit_set_bytes(ModelFile *file, const char *key, Str bytes, Error *err);

/* Each does nothing if the key is absent. */
void edit_remove_key(ModelFile *file, const char *key, Error *err);
void edit_shorten_array(ModelFile *file, const char *key, size_t count, Error *err);

/* Each does nothing if the new name is taken. */
void edit_rename_key(ModelFile *file, MetaEntry *entry, const char *key, Error *err);
void edit_rename_tensor(ModelFile *file, FileTensor *tensor, const char *name, Error *err);

/* Leaves a matrix at most its first `rows` rows. Does nothing if it is absent. */
void edit_shorten_matrix(ModelFile *file, const char *name, int64_t rows);

#endif
