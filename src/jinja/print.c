#include "jinja/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

void append_real(Run *r, String *out, double real) {
    if (!isfinite(real)) {
        string_append_format(r, out, "%s", isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int decimals = -1;
    do
        snprintf(text, sizeof text, "%.*e", ++decimals, real);
    while (strtod(text, NULL) != real && decimals < 16);
    run_spend(r, (size_t)decimals * 8 * STEP);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        string_append_format(r, out, "%s", text);
    else
        string_append_format(r, out, "%.*f", MAX(decimals - exponent, 1), real);
}

/* The last categories are spaces, controls and the like. */
static bool is_printable(Char c) {
    utf8proc_category_t category = utf8proc_category(c);
    return c == ' ' || (category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS);
}

static void append_quoted(Run *r, String *out, String s) {
    bool has_single = false, has_double = false;
    for (size_t i = 0; i < s.length; i++) {
        has_single |= char_at(s, i) == '\'';
        has_double |= char_at(s, i) == '"';
    }
    Char quote = has_single && !has_double ? '"' : '\'';
    string_append_char(r, out, quote);
    for (size_t i = 0; i < s.length && running(r); i++) {
        Char c = char_at(s, i);
        if (c == quote || c == '\\') string_append_char(r, out, '\\');
        if (is_printable(c))
            string_append_char(r, out, s.at[i]);
        else if (char_is_among(c, "\t\n\r"))
            string_append_format(r, out, "\\%c", c == '\t' ? 't' : c == '\n' ? 'n' : 'r');
        else
            string_append_format(r, out, c < 0x100 ? "\\x%02x" : c < 0x10000 ? "\\u%04x" : "\\U%08x", (unsigned)c);
    }
    string_append_char(r, out, quote);
}

/* `keys` are those of a dict, or NULL. */
static void append_items(Run *r, String *out, const char *brackets, const List *keys, const List *items) {
    string_append_char(r, out, brackets[0]);
    for (size_t i = 0; i < items->count && running(r); i++) {
        if (i) string_append_format(r, out, ", ");
        if (keys) append_repr(r, out, keys->at[i]);
        if (keys) string_append_format(r, out, ": ");
        append_repr(r, out, items->at[i]);
    }
    if (brackets[0] == '(' && items->count == 1) string_append_char(r, out, ',');
    string_append_char(r, out, brackets[1]);
}

void append_repr(Run *r, String *out, Value v) {
    if (!run_enter(r)) return;
    switch (v.kind) {
    case UNDEFINED: string_append_format(r, out, "Undefined"); break;
    case NONE: string_append_format(r, out, "None"); break;
    case BOOLEAN: string_append_format(r, out, "%s", v.integer ? "True" : "False"); break;
    case INTEGER: string_append_format(r, out, "%" PRId64, v.integer); break;
    case LARGE_INTEGER: string_append(r, out, v.string); break;
    case REAL: append_real(r, out, v.real); break;
    case STRING: append_quoted(r, out, v.string); break;
    case LIST: append_items(r, out, "[]", NULL, v.list); break;
    case TUPLE: append_items(r, out, "()", NULL, v.list); break;
    case DICT: append_items(r, out, "{}", &v.dict->keys, &v.dict->values); break;
    default: string_append_format(r, out, "<%s>", kind_name(v)); /* Python gives an address, which nobody wants */
    }
    run_leave(r);
}

String value_text(Run *r, Value v) {
    if (v.kind == STRING) return v.string;
    String text = {0};
    if (v.kind != UNDEFINED) append_repr(r, &text, v);
    return text;
}

Value value_escaped(Run *r, Value v) {
    if (v.is_markup) return v;
    String text = value_text(r, v), out = {0};
    for (size_t i = 0; i < text.length && running(r); i++) {
        Char c = char_at(text, i);
        if (char_is_among(c, "\"'"))
            string_append_format(r, &out, "&#%d;", c);
        else if (char_is_among(c, "&<>"))
            string_append_format(r, &out, "&%s;", c == '&' ? "amp" : c == '<' ? "lt" : "gt");
        else
            string_append_char(r, &out, text.at[i]);
    }
    return (Value){STRING, .is_markup = true, .string = out};
}
