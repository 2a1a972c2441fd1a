/* The filters and methods for dicts. */
#include "jinja/builtin.h"

List dict_pairs(Run *r, const Dict *dict) {
    List pairs = {0};
    for (size_t i = 0; i < dict->keys.count && running(r); i++) {
        List pair = {0};
        list_push(r, &pair, dict->keys.at[i]);
        list_push(r, &pair, dict->values.at[i]);
        list_push(r, &pairs, list_value(r, TUPLE, pair));
    }
    return pairs;
}

static void set_all(Run *r, Dict *dict, const Dict *more) {
    for (size_t i = 0; i < more->keys.count && running(r); i++)
        dict_set(r, dict, more->keys.at[i], more->values.at[i]);
}

void dict_update(Run *r, Dict *dict, const Arguments *arguments) {
    for (size_t i = 0; i < arguments->positional.count; i++) {
        Value source = arguments->positional.at[i];
        if (source.kind == DICT) set_all(r, dict, source.dict);
        List pairs = source.kind == DICT ? (List){0} : value_items(r, source);
        for (size_t j = 0; j < pairs.count && run_spend(r, STEP); j++)
            dict_set(r, dict, value_item(r, pairs.at[j], integer_value(0)),
                     value_item(r, pairs.at[j], integer_value(1)));
    }
    set_all(r, dict, &arguments->named);
}

static Value items_filter(Run *r, const Call *c) {
    if (c->self.kind != DICT && c->self.kind != UNDEFINED) return wrong_kind(r, c->self, "a dict");
    return list_value(r, GENERATOR, c->self.kind == DICT ? dict_pairs(r, c->self.dict) : (List){0});
}

static Value sort(Run *r, const Call *c) {
    if (c->self.kind != DICT) return wrong_kind(r, c->self, "a dict");
    const Dict *dict = c->self.dict;
    List by = string_is(value_text(r, c->arg[1]), "value") ? dict->values : dict->keys, keys = {0};
    for (size_t i = 0; i < by.count; i++)
        list_push(r, &keys, sort_key(r, by.at[i], value_is_true(c->arg[0])));
    return list_value(r, LIST, list_sorted(r, dict_pairs(r, dict), keys, value_is_true(c->arg[2])));
}

enum { KEYS, VALUES, PAIRS };

static Value view(Run *r, const Call *c) {
    const Dict *dict = c->self.dict;
    List list = c->variant == PAIRS ? dict_pairs(r, dict) : (List){0};
    if (c->variant != PAIRS) list_extend(r, &list, c->variant == KEYS ? dict->keys : dict->values);
    return list_value(r, LIST, list);
}

enum { SETS_DEFAULT = 1 };

static Value get(Run *r, const Call *c) {
    const Value *found = dict_find(r, c->self.dict, c->arg[0]);
    if (found) return *found;
    Value fallback = given_or(c->arg[1], none());
    if (c->variant == SETS_DEFAULT) dict_add(r, c->self.dict, c->arg[0], fallback);
    return fallback;
}

static Value pop(Run *r, const Call *c) {
    Dict *dict = c->self.dict;
    size_t at = list_find(r, dict->keys, c->arg[0]);
    if (at == NOT_FOUND && !given(c->arg[1])) run_fail(r, "the dict has no such key to pop");
    if (at == NOT_FOUND) return c->arg[1];
    Value value = dict->values.at[at];
    list_remove(r, &dict->keys, at);
    list_remove(r, &dict->values, at);
    return value;
}

static Value update(Run *r, const Call *c) {
    dict_update(r, c->self.dict, c->all);
    return none();
}

static Value copy(Run *r, const Call *c) {
    Dict dict = {0};
    set_all(r, &dict, c->self.dict);
    return dict_value(r, DICT, dict);
}

const Builtin dict_builtins[] = {
    {"items", FILTER, "", items_filter, 0},
    {"dictsort", FILTER, "case_sensitive by reverse", sort, 0},
    {"keys", OF_DICT, "", view, KEYS},
    {"values", OF_DICT, "", view, VALUES},
    {"items", OF_DICT, "", view, PAIRS},
    {"get", OF_DICT, "key default", get, 0},
    {"setdefault", OF_DICT, "key default", get, SETS_DEFAULT},
    {"pop", OF_DICT, "key default", pop, 0},
    {"update", OF_DICT, NULL, update, 0},
    {"copy", OF_DICT, "", copy, 0},
    {0},
};
