#include "jinja/json.h"

#include <math.h>

#include "base/json.h"
#include "jinja/builtin.h"

/* ---- Reading ---- */

static JinjaValue list_from_json(JinjaRun *r, json_t *array, Char mark) {
    List items = {0};
    for (size_t i = 0; i < json_array_size(array) && running(r); i++)
        list_push(r, &items, value_from_json(r, json_array_get(array, i), mark));
    return list_value(r, LIST, items);
}

static JinjaValue dict_from_json(JinjaRun *r, json_t *object, Char mark) {
    Dict dict = {0};
    const char *key;
    size_t key_length;
    json_t *value;
    json_object_keylen_foreach(object, key, key_length, value) {
        dict_add(r, &dict, string_value(string_from(r, (Str){key, key_length}, mark)), value_from_json(r, value, mark));
    }
    return dict_value(r, DICT, dict);
}

/* As in Python, an integer keeps its digits, and a float becomes infinite. */
static JinjaValue large_number(JinjaRun *r, const char *spelling) {
    if (strpbrk(spelling, ".eE")) return real_value(spelling[0] == '-' ? -INFINITY : INFINITY);
    return (JinjaValue){.kind = LARGE_INTEGER, .string = string_from(r, str_of(spelling), 0)};
}

JinjaValue value_from_json(JinjaRun *r, json_t *json, Char mark) {
    assert(json);
    if (json_is_null(json)) return none();
    if (json_is_boolean(json)) return boolean_value(json_is_true(json));
    if (json_is_integer(json)) return integer_value(json_integer_value(json));
    if (json_is_real(json)) return real_value(json_real_value(json));
    if (any_json_large_number(json)) return large_number(r, any_json_large_number(json));
    if (json_is_string(json)) return string_value(string_from(r, json_text(json), mark));
    if (!run_enter(r)) return undefined();
    JinjaValue container;
    if (json_is_array(json))
        container = list_from_json(r, json, mark);
    else
        container = dict_from_json(r, json, mark);
    run_leave(r);
    return container;
}

static JinjaValue from_json(JinjaRun *r, const BuiltinCall *call) {
    String text = value_string(r, call->self);
    json_error_t problem;
    run_spend(r, text.length * STEP);
    json_t *json = json_read(str_of(string_utf8(r, text)), &problem);
    if (!json) {
        check_json(!problem.text[0], r->err);
        run_fail(r, "from_json was given a text that is not JSON: %s", problem.text);
        return undefined();
    }
    JinjaValue value = value_from_json(r, json, FROM_DATA);
    json_decref(json);
    return value;
}

/* ---- Writing ---- */

typedef struct {
    JinjaRun *r;
    String out;
    String indent;       /* of one level */
    String comma, colon; /* after an item, and after a key */
    bool ascii;          /* all other characters are escaped */
    bool indents;
    bool sorts;
} JsonWriter;

static void write_surrogate_pair(JsonWriter *w, Char c) {
    unsigned offset = (unsigned)c - 0x10000;
    string_append_format(w->r, &w->out, "\\u%04x\\u%04x", 0xd800 + (offset >> 10), 0xdc00 + (offset & 0x3ff));
}

static void write_string(JsonWriter *w, String s) {
    static const char plain[] = "\"\\\b\f\n\r\t";
    static const char escaped[] = "\"\\bfnrt";
    string_append_char(w->r, &w->out, '"');
    for (size_t i = 0; i < s.length && running(w->r); i++) {
        Char c = char_at(s, i);
        if (char_is_among(c, plain))
            string_append_format(w->r, &w->out, "\\%c", escaped[strchr(plain, c) - plain]);
        else if (c >= ' ' && (c < 0x7f || !w->ascii))
            string_append_char(w->r, &w->out, s.at[i]);
        else if (c < 0x10000)
            string_append_format(w->r, &w->out, "\\u%04x", (unsigned)c);
        else
            write_surrogate_pair(w, c);
    }
    string_append_char(w->r, &w->out, '"');
}

static String scalar_text(JinjaRun *r, JinjaValue v) {
    if (v.kind == NONE) return string_from(r, str_of("null"), 0);
    if (v.kind == BOOLEAN) return string_from(r, str_of(v.integer ? "true" : "false"), 0);
    if (v.kind == REAL && isnan(v.real)) return string_from(r, str_of("NaN"), 0);
    if (v.kind == REAL && isinf(v.real)) return string_from(r, str_of(v.real < 0 ? "-Infinity" : "Infinity"), 0);
    if (is_number(v) || v.kind == STRING) return value_text(r, v);
    wrong_kind(r, v, "something that JSON can hold");
    return (String){0};
}

static void start_line(JsonWriter *w, int level) {
    if (w->indents) string_append_char(w->r, &w->out, '\n');
    if (!w->indent.length) return;
    for (int i = 0; i < level; i++)
        string_append(w->r, &w->out, w->indent);
}

static void write_value(JsonWriter *w, JinjaValue v, int level);

static void write_pair(JsonWriter *w, const List *pair, int level) {
    write_string(w, scalar_text(w->r, pair->at[PAIR_KEY]));
    string_append(w->r, &w->out, w->colon);
    write_value(w, pair->at[PAIR_VALUE], level);
}

static void write_container(JsonWriter *w, JinjaValue v, int level) {
    bool is_dict = v.kind == DICT;
    List items = is_dict ? dict_pairs(w->r, v.dict) : *v.list;
    if (is_dict && w->sorts) items = list_sorted(w->r, items, v.dict->keys, false);
    string_append_char(w->r, &w->out, is_dict ? '{' : '[');
    for (size_t i = 0; i < items.count && running(w->r); i++) {
        if (i) string_append(w->r, &w->out, w->comma);
        start_line(w, level + 1);
        if (is_dict)
            write_pair(w, items.at[i].list, level + 1);
        else
            write_value(w, items.at[i], level + 1);
    }
    if (items.count) start_line(w, level);
    string_append_char(w->r, &w->out, is_dict ? '}' : ']');
}

static void write_value(JsonWriter *w, JinjaValue v, int level) {
    if (!run_enter(w->r)) return;
    if (v.kind == STRING)
        write_string(w, v.string);
    else if (v.kind == DICT || is_list(v))
        write_container(w, v, level);
    else
        string_append(w->r, &w->out, scalar_text(w->r, v));
    run_leave(w->r);
}

/* Transformers' filter, which unlike Jinja's own leaves HTML and the order of keys alone. */
static JinjaValue to_json(JinjaRun *r, const BuiltinCall *call) {
    enum { ARG_ENSURE_ASCII, ARG_INDENT, ARG_SEPARATORS, ARG_SORT_KEYS };
    JsonWriter w = {.r = r,
                    .ascii = value_is_true(call->arg[ARG_ENSURE_ASCII]),
                    .indents = !is_nothing(call->arg[ARG_INDENT]),
                    .sorts = value_is_true(call->arg[ARG_SORT_KEYS])};
    if (w.indents) w.indent = indentation(r, call->arg[ARG_INDENT]);
    JinjaValue separators = call->arg[ARG_SEPARATORS];
    if (is_nothing(separators)) {
        w.comma = string_from(r, str_of(w.indents ? "," : ", "), 0);
        w.colon = string_from(r, str_of(": "), 0);
    } else {
        w.comma = value_string(r, value_item(r, separators, integer_value(0)));
        w.colon = value_string(r, value_item(r, separators, integer_value(1)));
    }
    write_value(&w, call->self, 0);
    return string_value(w.out);
}

const Builtin json_builtins[] = {
    /* names, roles, parameters, function, variant */
    {"from_json", FILTER, "", from_json, 0},
    {"tojson", FILTER, "ensure_ascii indent separators sort_keys", to_json, 0},
    {0},
};
