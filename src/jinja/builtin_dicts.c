/* The filters and methods for dicts. */
#include "jinja/builtin.h"

List dict_pairs(JinjaRun *r, const Dict *dict) {
    List pairs = {0};
    for (size_t i = 0; i < dict->keys.count && running(r); i++) {
        List pair = {0};
        list_push(r, &pair, dict->keys.at[i]);
        list_push(r, &pair, dict->values.at[i]);
        list_push(r, &pairs, list_value(r, TUPLE, pair));
    }
    return pairs;
}

static void set_all(JinjaRun *r, Dict *dict, const Dict *more) {
    for (size_t i = 0; i < more->keys.count && running(r); i++)
        dict_set(r, dict, more->keys.at[i], more->values.at[i]);
}

static void set_pairs(JinjaRun *r, Dict *dict, List pairs) {
    for (size_t i = 0; i < pairs.count && run_spend(r, STEP); i++) {
        JinjaValue key = value_item(r, pairs.at[i], integer_value(PAIR_KEY));
        JinjaValue value = value_item(r, pairs.at[i], integer_value(PAIR_VALUE));
        dict_set(r, dict, key, value);
    }
}

void dict_update(JinjaRun *r, Dict *dict, const CallArguments *arguments) {
    for (size_t i = 0; i < arguments->positional.count; i++) {
        JinjaValue source = arguments->positional.at[i];
        if (source.kind == DICT)
            set_all(r, dict, source.dict);
        else
            set_pairs(r, dict, value_items(r, source));
    }
    set_all(r, dict, &arguments->named);
}

static JinjaValue items_filter(JinjaRun *r, const BuiltinCall *c) {
    if (c->self.kind == UNDEFINED) return list_value(r, GENERATOR, (List){0});
    if (c->self.kind != DICT) return wrong_kind(r, c->self, "a dict");
    return list_value(r, GENERATOR, dict_pairs(r, c->self.dict));
}

static JinjaValue sort(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_CASE_SENSITIVE, ARG_BY, ARG_REVERSE };
    if (c->self.kind != DICT) return wrong_kind(r, c->self, "a dict");
    const Dict *dict = c->self.dict;
    bool by_value = string_is(value_text(r, c->arg[ARG_BY]), "value");
    List by = by_value ? dict->values : dict->keys;
    List keys = {0};
    for (size_t i = 0; i < by.count; i++)
        list_push(r, &keys, sort_key(r, by.at[i], value_is_true(c->arg[ARG_CASE_SENSITIVE])));
    List sorted = list_sorted(r, dict_pairs(r, dict), keys, value_is_true(c->arg[ARG_REVERSE]));
    return list_value(r, LIST, sorted);
}

enum { KEYS, VALUES, PAIRS };

static JinjaValue view(JinjaRun *r, const BuiltinCall *c) {
    const Dict *dict = c->self.dict;
    if (c->variant == PAIRS) return list_value(r, LIST, dict_pairs(r, dict));
    List list = {0};
    list_extend(r, &list, c->variant == KEYS ? dict->keys : dict->values);
    return list_value(r, LIST, list);
}

enum { SETS_DEFAULT = 1 };

static JinjaValue get(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_KEY, ARG_DEFAULT };
    const JinjaValue *found = dict_find(r, c->self.dict, c->arg[ARG_KEY]);
    if (found) return *found;
    JinjaValue fallback = given_or(c->arg[ARG_DEFAULT], none());
    if (c->variant == SETS_DEFAULT) dict_add(r, c->self.dict, c->arg[ARG_KEY], fallback);
    return fallback;
}

static JinjaValue pop(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_KEY, ARG_DEFAULT };
    Dict *dict = c->self.dict;
    size_t at = list_find(r, dict->keys, c->arg[ARG_KEY]);
    if (at == NOT_FOUND) {
        if (!given(c->arg[ARG_DEFAULT])) run_fail(r, "the dict has no such key to pop");
        return c->arg[ARG_DEFAULT];
    }
    JinjaValue value = dict->values.at[at];
    list_remove(r, &dict->keys, at);
    list_remove(r, &dict->values, at);
    return value;
}

static JinjaValue update(JinjaRun *r, const BuiltinCall *c) {
    dict_update(r, c->self.dict, c->all);
    return none();
}

static JinjaValue copy(JinjaRun *r, const BuiltinCall *c) {
    Dict dict = {0};
    set_all(r, &dict, c->self.dict);
    return dict_value(r, DICT, dict);
}

const Builtin dict_builtins[] = {
    /* names, roles, parameters, function, variant */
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
