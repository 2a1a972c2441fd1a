#include "gguf/metadata.h"

#include <float.h>
#include <inttypes.h>

enum { ARRAY_TYPE = 9 };

/* By the file's numbers. */
static const MetaType types[] = {
    [0] = {.name = "u8", .kind = META_INTEGER, .bytes = 1},
    [1] = {.name = "i8", .kind = META_INTEGER, .bytes = 1, .is_signed = true},
    [2] = {.name = "u16", .kind = META_INTEGER, .bytes = 2},
    [3] = {.name = "i16", .kind = META_INTEGER, .bytes = 2, .is_signed = true},
    [4] = {.name = "u32", .kind = META_INTEGER, .bytes = 4},
    [5] = {.name = "i32", .kind = META_INTEGER, .bytes = 4, .is_signed = true},
    [6] = {.name = "f32", .kind = META_REAL, .bytes = 4, .is_signed = true},
    [7] = {.name = "bool", .kind = META_BOOL, .bytes = 1},
    [8] = {.name = "string", .kind = META_STRING},
    [10] = {.name = "u64", .kind = META_INTEGER, .bytes = 8},
    [11] = {.name = "i64", .kind = META_INTEGER, .bytes = 8, .is_signed = true},
    [12] = {.name = "f64", .kind = META_REAL, .bytes = 8, .is_signed = true},
};

const MetaType *meta_type_named(const char *name) {
    for (size_t i = 0; i < COUNT(types); i++)
        if (types[i].name && strcmp(types[i].name, name) == 0) return &types[i];
    return NULL;
}

static void skip_strings(Reader *r, size_t count) {
    for (size_t left = count; left > 0; left--) {
        if (!read_has_room(r, left, sizeof(uint64_t))) return; /* each has at least its length */
        read_string(r);
    }
}

static bool read_value(MetaEntry *entry, Reader *r) {
    uint32_t type = read_u32(r);
    entry->is_array = type == ARRAY_TYPE;
    if (entry->is_array) type = read_u32(r);
    if (type == ARRAY_TYPE) return fail(r->err, DECANT_UNSUPPORTED, "arrays of arrays are not supported");
    if (type >= COUNT(types)) return fail(r->err, DECANT_BAD_INPUT, "unknown value type %u; the file is damaged", type);
    entry->type = &types[type];
    entry->count = 1;
    if (entry->is_array) entry->count = read_count(r, MAX_ARRAY_ITEMS, "items in an array");

    const uint8_t *start = r->at;
    if (entry->type->bytes)
        read_bytes(r, entry->count, entry->type->bytes);
    else
        skip_strings(r, entry->count);
    entry->items = (Str){(const char *)start, (size_t)(r->at - start)};
    return !failed(r->err);
}

bool metadata_read(Metadata *meta, Reader *r, size_t count) {
    const uint8_t *start = r->at;
    for (size_t i = 0; i < count; i++) {
        MetaEntry entry = {.key = read_name(r)};
        if (failed(r->err)) return false;
        if (read_value(&entry, r))
            within_limit((size_t)(r->at - start), MAX_METADATA_BYTES, "bytes of keys and values", r->err);
        if (failed(r->err)) return error_wrap(r->err, "key %.*s", STR_ARGS(entry.key));
        if (map_get(&meta->by_key, entry.key) != MAP_ABSENT)
            return fail(r->err, DECANT_BAD_INPUT, "key %.*s appears twice; the file is damaged", STR_ARGS(entry.key));
        if (!vec_push(&meta->entries, entry, r->err)) return false;
        if (!map_put(&meta->by_key, entry.key, (int32_t)i, r->err)) return false;
    }
    return !failed(r->err);
}

void metadata_free(Metadata *meta) {
    free(meta->entries.at);
    map_free(&meta->by_key);
}

Reader meta_items(const MetaEntry *entry, Error *err) {
    const uint8_t *start = (const uint8_t *)entry->items.data;
    return (Reader){.at = start, .end = start + entry->items.length, .err = err};
}

MetaItem meta_next(const MetaEntry *entry, Reader *items) {
    const MetaType *type = entry->type;
    if (type->kind == META_STRING) return (MetaItem){.string = read_string(items)};
    union {
        uint64_t bits;
        float f32;
        double f64;
    } raw = {.bits = read_unsigned(items, type->bytes)};
    if (type->kind == META_REAL) return (MetaItem){.real = type->bytes == 4 ? raw.f32 : raw.f64};
    if (!type->is_signed) return (MetaItem){.integer = (int64_t)MIN(raw.bits, INT64_MAX)};
    size_t spare_bits = 64 - 8 * type->bytes; /* which the sign must fill */
    return (MetaItem){.integer = (int64_t)(raw.bits << spare_bits) >> spare_bits};
}

const MetaEntry *meta_find(const Metadata *meta, const char *key) {
    int32_t index = map_get(&meta->by_key, str_of(key));
    if (index == MAP_ABSENT) return NULL;
    if (meta->uses) meta->uses[index].is_read = true;
    return &meta->entries.at[index];
}

bool meta_require(const Metadata *meta, const char *key, Error *err) {
    if (meta_find(meta, key)) return true;
    return fail(err, DECANT_BAD_INPUT, "key %s is missing; make the GGUF file again", key);
}

/* NULL if the key is absent, or of another kind. */
static const MetaEntry *find_as(const Metadata *meta, const char *key, MetaKind kind, bool is_array, Error *err) {
    static const char *const kinds[] = {
        [META_INTEGER] = "an integer", [META_REAL] = "a float", [META_BOOL] = "a bool", [META_STRING] = "a string"};
    const MetaEntry *entry = meta_find(meta, key);
    if (!entry || (entry->type->kind == kind && entry->is_array == is_array)) return entry;
    if (meta->uses)
        meta->uses[entry - meta->entries.at] =
            (KeyUse){.is_read = true, .has_wrong_type = true, .wanted = {.kind = kind, .is_array = is_array}};
    fail(err, DECANT_BAD_INPUT, "key %s has type %s%s, but must be %s%s", key, entry->type->name,
         entry->is_array ? "[]" : "", kinds[kind], is_array ? " array" : "");
    return NULL;
}

static MetaItem item_at(const MetaEntry *entry, size_t index, Error *err) {
    assert(index < entry->count);
    assert(index == 0 || entry->type->kind != META_STRING);
    Reader items = meta_items(entry, err);
    if (index) read_bytes(&items, index, entry->type->bytes);
    return meta_next(entry, &items);
}

static int64_t integer_at(const MetaEntry *entry, size_t index, Range range, int64_t fallback, Error *err) {
    if (!entry) return fallback;
    int64_t value = item_at(entry, index, err).integer;
    if (value >= range.least && value <= range.most) return value;
    fail(err, DECANT_BAD_INPUT, "key %.*s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
         STR_ARGS(entry->key), value, range.least, range.most);
    return fallback;
}

int64_t meta_integer(const Metadata *meta, const char *key, Range range, int64_t fallback, Error *err) {
    const MetaEntry *entry = find_as(meta, key, META_INTEGER, false, err);
    return integer_at(entry, 0, range, fallback, err);
}

/* Turns `layer` into the index of its item. */
static const MetaEntry *find_for_layer(const Metadata *meta, const char *key, MetaKind kind, size_t *layer,
                                       Error *err) {
    const MetaEntry *entry = meta_find(meta, key);
    if (!entry) return NULL;
    if (!entry->is_array) *layer = 0;
    if (*layer < entry->count) return find_as(meta, key, kind, entry->is_array, err);
    fail(err, DECANT_BAD_INPUT, "key %s has too few values: %zu", key, entry->count);
    return NULL;
}

int64_t meta_layer_integer(const Metadata *meta, const char *key, size_t layer, Range range, int64_t fallback,
                           Error *err) {
    const MetaEntry *entry = find_for_layer(meta, key, META_INTEGER, &layer, err);
    return integer_at(entry, layer, range, fallback, err);
}

bool meta_layer_bool(const Metadata *meta, const char *key, size_t layer, bool fallback, Error *err) {
    const MetaEntry *entry = meta_find(meta, key);
    MetaKind kind = entry && entry->type->kind == META_INTEGER ? META_INTEGER : META_BOOL;
    entry = find_for_layer(meta, key, kind, &layer, err);
    return entry ? item_at(entry, layer, err).integer != 0 : fallback;
}

float meta_layer_real(const Metadata *meta, const char *key, size_t layer, Error *err) {
    const MetaEntry *entry = find_for_layer(meta, key, META_REAL, &layer, err);
    double value = entry ? item_at(entry, layer, err).real : 0;
    if (value >= -FLT_MAX && value <= FLT_MAX) return (float)value;
    fail(err, DECANT_BAD_INPUT, "key %s is %g, but must be finite", key, value);
    return 0;
}

float meta_real(const Metadata *meta, const char *key, float fallback, Error *err) {
    const MetaEntry *entry = find_as(meta, key, META_REAL, false, err);
    double value = entry ? item_at(entry, 0, err).real : fallback;
    if (value >= 0 && value <= FLT_MAX) return (float)value;
    fail(err, DECANT_BAD_INPUT, "key %s is %g, but must be finite and not negative", key, value);
    return fallback;
}

bool meta_bool(const Metadata *meta, const char *key, bool fallback, Error *err) {
    const MetaEntry *entry = find_as(meta, key, META_BOOL, false, err);
    return entry ? item_at(entry, 0, err).integer != 0 : fallback;
}

Str meta_string(const Metadata *meta, const char *key, const char *fallback, Error *err) {
    const MetaEntry *entry = find_as(meta, key, META_STRING, false, err);
    return entry ? item_at(entry, 0, err).string : str_of(fallback);
}

const MetaEntry *meta_array(const Metadata *meta, const char *key, MetaKind kind, Error *err) {
    return find_as(meta, key, kind, true, err);
}

int64_t meta_index_of(const Metadata *meta, const char *key, Str string, Error *err) {
    const MetaEntry *entry = meta_array(meta, key, META_STRING, err);
    if (!entry) return -1;
    Reader items = meta_items(entry, err);
    for (size_t i = 0; i < entry->count; i++) {
        if (str_equal(meta_next(entry, &items).string, string)) return (int64_t)i;
    }
    return -1;
}
