/* Keys that the user sets in place of the file's, written as for llama.cpp's --override-kv. */
#ifndef GGUF_OVERRIDE_H
#define GGUF_OVERRIDE_H

#include "gguf/file.h"

/* `list` has items KEY=TYPE:VALUE, parted by commas. An item may stand in double quotes, inside which a comma is plain
 * and "" is a quote. Keys that the file lacks go to the end of its entries. */
bool override_keys(ModelFile *file, const char *list, Error *err);

/* Records that the key cannot have the type that it was given. */
bool refuse_override_type(Str key, KeyType wanted, Error *err);

#endif
