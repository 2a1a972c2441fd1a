#include "jinja/json.h"

#include <math.h>

#include "base/json.h"
#include "jinja/builtin.h"

/* ---- Reading ---- */

static Value container_from_json(Run *r, json_t *json, Char mark) {
    List items = {0};
    for (size_t i = 0; i < json_array_size(json) && running(r); i++)
        list_push(r, &items, value_from_json(r, json_array_get(json, i), mark));
    if (json_is_array(json)) return list_value(r, LIST, items);
    Dict dict = {0};
    const char *key;
    size_t key_length;
    json_t *value;
    json_object_keylen_foreach(json, key, key_length, value) {
        dict_add(r, &dict, string_value(string_from(r, (Str){key, key_length}, mark)), value_from_json(r, value, mark));
    }
    return dict_value(r, DICT, dict);
}

/* As in Python, an integer keeps its digits, and a float becomes infinite. */
static Value large_number(Run *r, const char *spelling) {
    if (strpbrk(spelling, ".eE")) return real_value(spelling[0] == '-' ? -INFINITY : INFINITY);
    return (Value){LARGE_INTEGER, .string = string_from(r, str_of(spelling), 0)};
}

Value value_from_json(Run *r, json_t *json, Char mark) {
    if (json_is_null(json)) return none();
    if (json_is_boolean(json)) return boolean_value(json_is_true(json));
    if (json_is_integer(json)) return integer_value(json_integer_value(json));
    if (json_is_real(json)) return real_value(json_real_value(json));
    if (any_json_large_number(json)) return large_number(r, any_json_large_number(json));
    if (json_is_string(json)) return string_value(string_from(r, json_text(json), mark));
    if (!run_enter(r)) return undefined();
    Value container = container_from_json(r, json, mark);
    run_leave(r);
    return container;
}

static Value from_json(Run *r, const Call *call) {
    String text = value_string(r, call->self);
    json_error_t problem;
    run_spend(r, text.length * STEP);
    json_t *json = json_read(str_of(string_utf8(r, text)), &problem);
    check_json(!json && !problem.text[0], r->err);
    if (!json) run_fail(r, "from_json was given a text that is not JSON: %s", problem.text);
    Value value = json ? value_from_json(r, json, FROM_DATA) : undefined();
    json_decref(json);
    return value;
}

/* ---- Writing ---- */

typedef struct {
    Run *r;
    String out, indent, comma, colon;
    bool ascii, indents, sorts;
} Writer;

static void write_string(Writer *w, String s) {
    static const char plain[] = "\"\\\b\f\n\r\t", escaped[] = "\"\\bfnrt";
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
            string_append_format(w->r, &w->out, "\\u%04x\\u%04x", 0xd7c0 + ((unsigned)c >> 10),
                                 0xdc00 + ((unsigned)c & 0x3ff));
    }
    string_append_char(w->r, &w->out, '"');
}

static String scalar_text(Run *r, Value v) {
    if (v.kind == NONE) return string_from(r, str_of("null"), 0);
    if (v.kind == BOOLEAN) return string_from(r, str_of(v.integer ? "true" : "false"), 0);
    if (v.kind == REAL && !isfinite(v.real))
        return string_from(r, str_of(isnan(v.real) ? "NaN" : v.real < 0 ? "-Infinity" : "Infinity"), 0);
    return value_text(r, is_number(v) || v.kind == STRING ? v : wrong_kind(r, v, "something that JSON can hold"));
}

static void start_line(Writer *w, int level) {
    if (w->indents) string_append_char(w->r, &w->out, '\n');
    for (int i = 0; i < level && w->indent.length; i++)
        string_append(w->r, &w->out, w->indent);
}

static void write_value(Writer *w, Value v, int level);

static void write_container(Writer *w, Value v, int level) {
    bool is_dict = v.kind == DICT;
    List items = is_dict ? dict_pairs(w->r, v.dict) : *v.list;
    if (is_dict && w->sorts) items = list_sorted(w->r, items, v.dict->keys, false);
    string_append_char(w->r, &w->out, is_dict ? '{' : '[');
    for (size_t i = 0; i < items.count && running(w->r); i++) {
        if (i) string_append(w->r, &w->out, w->comma);
        start_line(w, level + 1);
        if (is_dict) write_string(w, scalar_text(w->r, items.at[i].list->at[0]));
        if (is_dict) string_append(w->r, &w->out, w->colon);
        write_value(w, is_dict ? items.at[i].list->at[1] : items.at[i], level + 1);
    }
    if (items.count) start_line(w, level);
    string_append_char(w->r, &w->out, is_dict ? '}' : ']');
}

static void write_value(Writer *w, Value v, int level) {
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
static Value to_json(Run *r, const Call *call) {
    Value indent = call->arg[1], separators = call->arg[2];
    Writer w = {r, .ascii = value_is_true(call->arg[0]), .indents = !is_nothing(indent),
                .sorts = value_is_true(call->arg[3])};
    if (w.indents) w.indent = indentation(r, indent);
    w.comma = is_nothing(separators) ? string_from(r, str_of(w.indents ? "," : ", "), 0)
                                     : value_string(r, value_item(r, separators, integer_value(0)));
    w.colon = is_nothing(separators) ? string_from(r, str_of(": "), 0)
                                     : value_string(r, value_item(r, separators, integer_value(1)));
    write_value(&w, call->self, 0);
    return string_value(w.out);
}

const Builtin json_builtins[] = {
    {"from_json", FILTER, "", from_json, 0},
    {"tojson", FILTER, "ensure_ascii indent separators sort_keys", to_json, 0},
    {0},
};
