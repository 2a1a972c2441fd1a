/* Telling a file's dialect by its marks, and applying the rules. */
#include "gguf/dialect.h"

#include <ctype.h>

#include "gguf/edit.h"

const char *dialect_key(ModelFile *file, const char *architecture, const char *key, Error *err) {
    if (str_starts(str_of(key), "tokenizer.")) return key;
    return arena_format(&file->edits, err, "%s.%s", architecture, key);
}

/* A tensor's name without "blk.N.". */
static Str without_layer(Str name) {
    if (!str_starts(name, "blk.")) return name;
    size_t at = strlen("blk.");
    while (at < name.length && isdigit((uint8_t)name.data[at]))
        at++;
    return str_starts(str_from(name, at), ".") ? str_from(name, at + 1) : name;
}

/* ---- Marks ---- */

static bool is_bundled(const Dialect *dialect, Str name) {
    const char *starts = dialect->bundled;
    if (!starts) return false;
    while (*starts) {
        Str start = take_word(&starts);
        if (str_equal(start, (Str){name.data, MIN(name.length, start.length)})) return true;
    }
    return false;
}

static bool is_marking_key(const Dialect *dialect, Str key) {
    size_t length = strlen(dialect->architecture);
    if (str_starts(key, dialect->architecture) && str_starts(str_from(key, length), "."))
        key = str_from(key, length + 1);
    return str_is_among(key, dialect->keys);
}

static bool has_marks(const ModelFile *file, const Dialect *dialect) {
    if (dialect->by_name) return true;
    for (size_t i = 0; i < file->tensors.count; i++) {
        Str name = file->tensors.at[i].name;
        if (is_bundled(dialect, name) || str_is_among(without_layer(name), dialect->tensor)) return true;
    }
    for (size_t i = 0; i < file->meta.entries.count; i++)
        if (is_marking_key(dialect, file->meta.entries.at[i].key)) return true;
    return dialect->is_marked && dialect->is_marked(file);
}

static const Dialect *find_dialect(const ModelFile *file) {
    Str architecture = meta_string(&file->meta, "general.architecture", "", &(Error){0});
    for (size_t i = 0; dialect_at(i); i++) {
        const Dialect *dialect = dialect_at(i);
        if (str_is(architecture, dialect->architecture) && has_marks(file, dialect)) return dialect;
    }
    return NULL;
}

/* ---- Rules ---- */

static void rename_architecture(ModelFile *file, const Dialect *dialect, Error *err) {
    const char *old = dialect_key(file, dialect->architecture, "", err);
    for (size_t i = 0; i < file->meta.entries.count && !failed(err); i++) {
        MetaEntry *entry = &file->meta.entries.at[i];
        if (!str_starts(entry->key, old)) continue;
        Str rest = str_from(entry->key, strlen(old));
        const char *key = arena_format(&file->edits, err, "%s.%.*s", dialect->plain, (int)rest.length, rest.data);
        edit_rename_key(file, entry, key, err);
    }
    edit_set_value(file, "general.architecture", META_STRING, (MetaItem){.string = str_of(dialect->plain)}, err);
}

static void rename_tensors(ModelFile *file, const DialectRule *rule, Error *err) {
    bool is_stem = str_ends(str_of(rule->from), ".");
    for (size_t i = 0; i < file->tensors.count && !failed(err); i++) {
        FileTensor *tensor = &file->tensors.at[i];
        Str kind = without_layer(tensor->name);
        bool matches = is_stem ? str_starts(kind, rule->from) : str_is(kind, rule->from);
        if (!matches) continue;
        Str layer = {tensor->name.data, tensor->name.length - kind.length};
        Str suffix = str_from(kind, strlen(rule->from));
        const char *name = arena_format(&file->edits, err, "%.*s%s%.*s", STR_ARGS(layer), rule->name, STR_ARGS(suffix));
        edit_rename_tensor(file, tensor, name, err);
    }
}

static bool says_nothing(const Metadata *meta, const char *key) {
    if (!meta_find(meta, key)) return true;
    Str value = meta_string(meta, key, "of another type", &(Error){0});
    return !value.length || str_is(value, "default");
}

static void set_key(ModelFile *file, const char *key, const DialectRule *rule, Error *err) {
    MetaItem value = {.integer = (int64_t)rule->value.number, .real = rule->value.number};
    if (rule->kind == META_STRING) value.string = str_of(rule->value.string);
    edit_set_value(file, key, rule->kind, value, err);
}

static void apply_rule(ModelFile *file, const char *architecture, const DialectRule *rule, Error *err) {
    const char *key = "";
    if (rule->name) key = dialect_key(file, architecture, rule->name, err);
    const MetaEntry *from = NULL;
    if (rule->from) from = meta_find(&file->meta, dialect_key(file, architecture, rule->from, err));
    switch (rule->action) {
    case RULE_RENAME_KEY:
        if (from) edit_rename_key(file, &file->meta.entries.at[from - file->meta.entries.at], key, err);
        break;
    case RULE_COPY_KEY:
        if (from) edit_set_entry(file, key, *from, err);
        break;
    case RULE_REMOVE_KEY: edit_remove_key(file, key, err); break;
    case RULE_SET_KEY: set_key(file, key, rule, err); break;
    case RULE_FILL_KEY:
        if (says_nothing(&file->meta, key)) set_key(file, key, rule, err);
        break;
    case RULE_RENAME_TENSOR: rename_tensors(file, rule, err); break;
    case RULE_CALL: rule->call(file, architecture, err); break;
    case RULE_END: break;
    }
}

bool make_plain(ModelFile *file, Error *err) {
    const Dialect *dialect = find_dialect(file);
    if (!dialect) return true;
    file->is_ollamas = true;
    for (size_t i = 0; i < file->tensors.count; i++)
        file->tensors.at[i].is_bundled = is_bundled(dialect, file->tensors.at[i].name);
    if (dialect->plain) rename_architecture(file, dialect, err);
    const char *architecture = dialect->plain ? dialect->plain : dialect->architecture;
    for (const DialectRule *rule = dialect->rules; rule->action != RULE_END && !failed(err); rule++)
        apply_rule(file, architecture, rule, err);
    return !failed(err);
}
