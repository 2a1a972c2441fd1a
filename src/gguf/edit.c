#include "gguf/edit.h"

/* A copy that lasts as long as the file. It is empty after a failure. */
static Str keep(ModelFile *file, Str bytes, Error *err) {
    if (!bytes.length) return str_of("");
    const char *copy = arena_copy(&file->edits, bytes.data, bytes.length, err);
    return copy ? (Str){copy, bytes.length} : str_of("");
}

/* ---- Keys ---- */

static MetaEntry *find_entry(ModelFile *file, const char *key) {
    int32_t index = map_get(&file->meta.by_key, str_of(key));
    return index == MAP_ABSENT ? NULL : &file->meta.entries.at[index];
}

void edit_set_entry(ModelFile *file, const char *key, MetaEntry value, Error *err) {
    Metadata *meta = &file->meta;
    value.key = keep(file, str_of(key), err);
    if (failed(err)) return;
    MetaEntry *old = find_entry(file, key);
    if (old) {
        *old = value;
        return;
    }
    if (!vec_push(&meta->entries, value, err)) return;
    map_put(&meta->by_key, value.key, (int32_t)meta->entries.count - 1, err);
}

/* As a file has it: the length, and then the bytes. */
static Str keep_string(ModelFile *file, Str string, Error *err) {
    uint64_t length = string.length;
    char *bytes = arena_array(&file->edits, sizeof length + string.length, 1, err);
    if (!bytes) return str_of("");
    memcpy(bytes, &length, sizeof length);
    memcpy(bytes + sizeof length, string.data, string.length);
    return (Str){bytes, sizeof length + string.length};
}

void edit_set_value(ModelFile *file, const char *key, MetaKind kind, MetaItem value, Error *err) {
    static const char *const widest[] = {
        [META_INTEGER] = "i64", [META_REAL] = "f64", [META_BOOL] = "bool", [META_STRING] = "string"};
    MetaEntry entry = {.type = meta_type_named(widest[kind]), .count = 1};
    if (kind == META_STRING)
        entry.items = keep_string(file, value.string, err);
    else if (kind == META_REAL)
        entry.items = keep(file, (Str){(const char *)&value.real, entry.type->bytes}, err);
    else
        entry.items = keep(file, (Str){(const char *)&value.integer, entry.type->bytes}, err);
    edit_set_entry(file, key, entry, err);
}

static void set_array(ModelFile *file, const char *key, const MetaType *type, Str items, Error *err) {
    assert(type->bytes && items.length % type->bytes == 0);
    MetaEntry entry = {
        .items = keep(file, items, err), .type = type, .is_array = true, .count = items.length / type->bytes};
    edit_set_entry(file, key, entry, err);
}

void edit_set_integers(ModelFile *file, const char *key, const int32_t *values, size_t count, Error *err) {
    set_array(file, key, meta_type_named("i32"), (Str){(const char *)values, count * sizeof *values}, err);
}

void edit_set_bytes(ModelFile *file, const char *key, Str bytes, Error *err) {
    set_array(file, key, meta_type_named("u8"), bytes, err);
}

void edit_remove_key(ModelFile *file, const char *key, Error *err) {
    Metadata *meta = &file->meta;
    MetaEntry *entry = find_entry(file, key);
    if (!entry) return;
    if (!map_put(&meta->by_key, entry->key, MAP_ABSENT, err)) return;
    meta->entries.count--;
    for (; entry < vec_end(&meta->entries); entry++) {
        *entry = entry[1];
        map_put(&meta->by_key, entry->key, (int32_t)(entry - meta->entries.at), err);
    }
}

void edit_shorten_array(ModelFile *file, const char *key, size_t count, Error *err) {
    MetaEntry *entry = find_entry(file, key);
    if (!entry || !entry->is_array || entry->count <= count) return;
    Reader items = meta_items(entry, err);
    for (size_t i = 0; i < count; i++)
        meta_next(entry, &items);
    entry->items.length = (size_t)((const char *)items.at - entry->items.data);
    entry->count = count;
}

/* ---- Names ---- */

/* Changes `*name`, and the map that leads from it to its entry or tensor. */
static void rename_in(ModelFile *file, Map *map, Str *name, const char *new_name, Error *err) {
    if (map_get(map, str_of(new_name)) != MAP_ABSENT) return;
    Str kept = keep(file, str_of(new_name), err);
    if (failed(err)) return;
    if (!map_put(map, kept, map_get(map, *name), err)) return;
    map_put(map, *name, MAP_ABSENT, err);
    *name = kept;
}

void edit_rename_key(ModelFile *file, MetaEntry *entry, const char *key, Error *err) {
    rename_in(file, &file->meta.by_key, &entry->key, key, err);
}

void edit_rename_tensor(ModelFile *file, FileTensor *tensor, const char *name, Error *err) {
    rename_in(file, &file->tensor_by_name, &tensor->name, name, err);
}

/* ---- Tensors ---- */

void edit_shorten_matrix(ModelFile *file, const char *name, int64_t rows) {
    int32_t index = map_get(&file->tensor_by_name, str_of(name));
    if (index == MAP_ABSENT) return;
    FileTensor *tensor = &file->tensors.at[index];
    if (tensor->rank != 2 || tensor->shape[1] <= rows) return;
    tensor->bytes = tensor->bytes / (uint64_t)tensor->shape[1] * (uint64_t)rows;
    tensor->shape[1] = rows;
}
