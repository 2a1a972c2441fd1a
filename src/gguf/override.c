#include "gguf/override.h"

#include <errno.h>
#include <locale.h>
#include <math.h>

#include "base/text.h"
#include "gguf/edit.h"

static const char *const type_names[] = {
    [META_INTEGER] = "int", [META_REAL] = "float", [META_BOOL] = "bool", [META_STRING] = "str"};

typedef struct {
    const char *key;
    MetaKind kind;
    MetaItem value;
} Override;

/* ---- Syntax ---- */

/* Appends the first item to `item`, and gives the rest of the list from its comma on. */
static const char *take_item(const char *list, Text *item) {
    if (*list != '"') {
        size_t length = strcspn(list, ",");
        text_append(item, (Str){list, length});
        return list + length;
    }
    const char *rest = list + 1;
    for (const char *quote = strchr(rest, '"'); quote; quote = strchr(rest, '"')) {
        text_append(item, (Str){rest, (size_t)(quote - rest)});
        if (quote[1] == ',' || !quote[1]) return quote + 1;
        if (quote[1] != '"') break;
        text_append(item, str_of("\""));
        rest = quote + 2;
    }
    fail(item->err, DECANT_BAD_ARGUMENT,
         "the override %.*s must end with its closing quote; inside the quotes, write a quote twice",
         STR_ARGS(str_of(list)));
    return "";
}

/* The decimal point is a dot, whatever the program's locale. */
static double parse_real(const char *text, char **end, Error *err) {
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain) {
        fail_with_errno(err, "cannot read a number");
        return 0;
    }
    double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

static bool parse_value(Override *override, const char *text, Error *err) {
    MetaItem *value = &override->value;
    char *end = NULL;
    switch (override->kind) {
    case META_INTEGER:
        errno = 0;
        value->integer = strtoll(text, &end, 10);
        return *text && !*end && !errno;
    case META_REAL:
        value->real = parse_real(text, &end, err);
        if (!end) return false;
        return *text && !*end && isfinite(value->real);
    case META_BOOL:
        if (!str_is_among(str_of(text), "true false")) return false;
        value->integer = strcmp(text, "true") == 0 ? 1 : 0;
        return true;
    default: value->string = str_of(text); return true;
    }
}

static bool parse_type(Override *override, const char *text) {
    for (size_t kind = 0; kind < COUNT(type_names); kind++) {
        if (strcmp(text, type_names[kind]) != 0) continue;
        override->kind = (MetaKind)kind;
        return true;
    }
    return false;
}

/* Cuts `item` into its three parts, to which `override` then points. */
static bool parse_override(Override *override, char *item, Error *err) {
    static const char *const expected[] = {
        [META_INTEGER] = "a whole number of 64 bits", [META_REAL] = "a finite number", [META_BOOL] = "true or false"};
    char *equals = strchr(item, '=');
    char *colon = equals ? strchr(equals, ':') : NULL;
    if (!colon || equals == item)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "the override '%.*s' is not KEY=TYPE:VALUE, as tokenizer.ggml.add_bos_token=bool:false is; one "
                    "that holds a comma goes in double quotes",
                    STR_ARGS(str_of(item)));
    *equals = '\0';
    *colon = '\0';
    const char *type = equals + 1;
    const char *value = colon + 1;
    Str key = str_of(item);
    override->key = item;
    if (!parse_type(override, type))
        return fail(err, DECANT_BAD_ARGUMENT,
                    "the override of key %.*s has the type '%.*s'; there are int, float, bool and str", STR_ARGS(key),
                    STR_ARGS(str_of(type)));
    if (parse_value(override, value, err)) return true;
    return fail(err, DECANT_BAD_ARGUMENT, "the override of key %.*s has the value '%.*s', which is not %s",
                STR_ARGS(key), STR_ARGS(str_of(value)), expected[override->kind]);
}

/* ---- Meaning ---- */

bool refuse_override_type(Str key, KeyType wanted, Error *err) {
    if (wanted.is_array)
        return fail(err, DECANT_BAD_ARGUMENT, "key %.*s holds an array, which an override cannot give", STR_ARGS(key));
    return fail(err, DECANT_BAD_ARGUMENT, "the override of key %.*s has the wrong type; write %.*s=%s:VALUE",
                STR_ARGS(key), STR_ARGS(key), type_names[wanted.kind]);
}

static bool check_override(const Metadata *meta, const Override *override, Error *err) {
    Str key = str_of(override->key);
    if (str_is(key, "general.alignment") || str_starts(key, "split."))
        return fail(err, DECANT_BAD_ARGUMENT, "key %.*s tells where the file's bytes are, so it cannot be overridden",
                    STR_ARGS(key));
    const MetaEntry *old = meta_find(meta, override->key);
    if (!old || (old->type->kind == override->kind && !old->is_array)) return true;
    return refuse_override_type(key, (KeyType){.kind = old->type->kind, .is_array = old->is_array}, err);
}

/* `done` has the keys of the earlier items. */
static void apply_item(ModelFile *file, char *item, Map *done, Error *err) {
    Override override = {0};
    if (!parse_override(&override, item, err)) return;
    if (map_get(done, str_of(override.key)) != MAP_ABSENT) {
        fail(err, DECANT_BAD_ARGUMENT, "key %.*s is overridden twice; give it once", STR_ARGS(str_of(override.key)));
        return;
    }
    if (!check_override(&file->meta, &override, err)) return;
    edit_set_value(file, override.key, override.kind, override.value, err);
    if (!failed(err)) map_put(done, meta_find(&file->meta, override.key)->key, 0, err);
}

bool override_keys(ModelFile *file, const char *list, Error *err) {
    Map done = {0};
    while (*list && !failed(err)) {
        Text item = {.err = err};
        list = take_item(list, &item);
        if (*list == ',') list++;
        if (item.count && !failed(err)) apply_item(file, item.at, &done, err);
        free(item.at);
    }
    map_free(&done);
    return !failed(err);
}
