#include "jinja/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

enum { MAX_DECIMALS = 16 }; /* with the digit before the point, enough for any double */

static const char *non_finite_name(double real) {
    if (isnan(real)) return "nan";
    return real < 0 ? "-inf" : "inf";
}

void append_real(JinjaRun *r, String *out, double real) {
    if (!isfinite(real)) {
        string_append_format(r, out, "%s", non_finite_name(real));
        return;
    }
    char text[32];
    int decimals = 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, real);
        if (strtod(text, NULL) == real || decimals == MAX_DECIMALS) break;
    }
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

static void append_escape(JinjaRun *r, String *out, Char c) {
    if (c == '\t')
        string_append_format(r, out, "\\t");
    else if (c == '\n')
        string_append_format(r, out, "\\n");
    else if (c == '\r')
        string_append_format(r, out, "\\r");
    else if (c < 0x100)
        string_append_format(r, out, "\\x%02x", (unsigned)c);
    else if (c < 0x10000)
        string_append_format(r, out, "\\u%04x", (unsigned)c);
    else
        string_append_format(r, out, "\\U%08x", (unsigned)c);
}

static void append_quoted(JinjaRun *r, String *out, String s) {
    bool has_single = false;
    bool has_double = false;
    for (size_t i = 0; i < s.length; i++) {
        if (char_at(s, i) == '\'') has_single = true;
        if (char_at(s, i) == '"') has_double = true;
    }
    Char quote = has_single && !has_double ? '"' : '\'';
    string_append_char(r, out, quote);
    for (size_t i = 0; i < s.length && running(r); i++) {
        Char c = char_at(s, i);
        if (c == quote || c == '\\') string_append_char(r, out, '\\');
        if (is_printable(c))
            string_append_char(r, out, s.at[i]);
        else
            append_escape(r, out, c);
    }
    string_append_char(r, out, quote);
}

/* `keys` are those of a dict, or NULL. */
static void append_items(JinjaRun *r, String *out, const char *brackets, const List *keys, const List *items) {
    string_append_char(r, out, brackets[0]);
    for (size_t i = 0; i < items->count && running(r); i++) {
        if (i) string_append_format(r, out, ", ");
        if (keys) {
            append_repr(r, out, keys->at[i]);
            string_append_format(r, out, ": ");
        }
        append_repr(r, out, items->at[i]);
    }
    if (brackets[0] == '(' && items->count == 1) string_append_char(r, out, ',');
    string_append_char(r, out, brackets[1]);
}

void append_repr(JinjaRun *r, String *out, JinjaValue v) {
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

String value_text(JinjaRun *r, JinjaValue v) {
    if (v.kind == STRING) return v.string;
    String text = {0};
    if (v.kind != UNDEFINED) append_repr(r, &text, v);
    return text;
}

/* NULL for a character that needs none. */
static const char *html_entity(Char c) {
    switch (c) {
    case '"': return "&#34;";
    case '\'': return "&#39;";
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    default: return NULL;
    }
}

JinjaValue value_escaped(JinjaRun *r, JinjaValue v) {
    if (v.is_markup) return v;
    String text = value_text(r, v);
    String out = {0};
    for (size_t i = 0; i < text.length && running(r); i++) {
        const char *entity = html_entity(char_at(text, i));
        if (entity)
            string_append_format(r, &out, "%s", entity);
        else
            string_append_char(r, &out, text.at[i]);
    }
    return markup_value(out);
}
