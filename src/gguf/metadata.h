/* A GGUF file's keys and values. Everything points into the file's mapping. */
#ifndef GGUF_METADATA_H
#define GGUF_METADATA_H

#include "base/map.h"
#include "base/memory.h"
#include "gguf/reader.h"

typedef enum { META_INTEGER, META_REAL, META_BOOL, META_STRING } MetaKind;

typedef struct {
    const char *name;
    MetaKind kind;
    size_t bytes; /* 0 for strings */
    bool is_signed;
} MetaType;

const MetaType *meta_type_named(const char *name); /* such as "i32"; NULL if there is none */

/* A single value is an entry with one item. */
typedef struct {
    Str key, items;
    const MetaType *type;
    bool is_array;
    size_t count;
} MetaEntry;

typedef struct {
    MetaKind kind;
    bool is_array;
} KeyType;

/* What the lookups have asked of a key. */
typedef struct {
    bool is_read, has_wrong_type;
    KeyType wanted; /* if it has the wrong one */
} KeyUse;

typedef struct {
    VEC(MetaEntry) entries;
    Map by_key;
    KeyUse *uses; /* one for each entry; NULL unless the model is being opened, since lookups then write here */
} Metadata;

bool metadata_read(Metadata *meta, Reader *r, size_t count);
void metadata_free(Metadata *meta);

/* ---- Items, in order ---- */

typedef struct {
    int64_t integer; /* also of a bool; an unsigned value that does not fit becomes INT64_MAX */
    double real;
    Str string;
} MetaItem;

Reader meta_items(const MetaEntry *entry, Error *err);
MetaItem meta_next(const MetaEntry *entry, Reader *items);

/* ---- Lookups. An absent key gives the fallback. So does a wrong kind or range, which also records an error. ---- */

const MetaEntry *meta_find(const Metadata *meta, const char *key);
bool meta_require(const Metadata *meta, const char *key, Error *err);

typedef struct {
    int64_t least, most;
} Range;

int64_t meta_integer(const Metadata *meta, const char *key, Range range, int64_t fallback, Error *err);
float meta_real(const Metadata *meta, const char *key, float fallback, Error *err); /* finite and not negative */
bool meta_bool(const Metadata *meta, const char *key, bool fallback, Error *err);
Str meta_string(const Metadata *meta, const char *key, const char *fallback, Error *err);
const MetaEntry *meta_array(const Metadata *meta, const char *key, MetaKind kind, Error *err);
int64_t meta_index_of(const Metadata *meta, const char *key, Str string, Error *err); /* in an array; or -1 */

/* For a key that holds either one value or an array with one for each layer. An integer may stand for a bool. */
int64_t meta_layer_integer(const Metadata *meta, const char *key, size_t layer, Range range, int64_t fallback,
                           Error *err);
bool meta_layer_bool(const Metadata *meta, const char *key, size_t layer, bool fallback, Error *err);
float meta_layer_real(const Metadata *meta, const char *key, size_t layer, Error *err); /* finite; 0 if absent */

#endif
