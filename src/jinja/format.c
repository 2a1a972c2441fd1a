/* Python's two ways to fill in a string: "%s" % value, and "{}".format(value). */
#include "jinja/builtin.h"

/* Moves `*at` past the digits that are there. A number stops growing once it is larger than any that makes sense. */
static int take_digits(String s, size_t *at) {
    int number = 0;
    for (; char_is_digit(char_at(s, *at)); ++*at)
        number = MIN(number, 100000) * 10 + char_at(s, *at) - '0';
    return number;
}

/* What follows a %, such as "-8.3f". */
typedef struct {
    Char flag; /* '-', '0', or 0 for none */
    int width;
    int precision; /* -1 for none */
    Char letter;
} PercentField;

static PercentField take_percent_field(String format, size_t *at) {
    PercentField field = {.precision = -1};
    if (char_is_among(char_at(format, *at), "-0")) {
        field.flag = char_at(format, *at);
        ++*at;
    }
    field.width = take_digits(format, at);
    if (char_at(format, *at) == '.') {
        ++*at;
        field.precision = take_digits(format, at);
    }
    field.letter = char_at(format, *at);
    ++*at;
    return field;
}

/* With the zeros that pad it, but not the spaces. */
static String field_text(JinjaRun *r, String format, PercentField field, JinjaValue v) {
    int zeros_to = field.flag == '0' ? field.width : 0;
    bool has_precision = field.precision >= 0;
    String text = {0};
    if (field.letter == 's' && !has_precision) {
        text = value_text(r, v);
    } else if (field.letter == 'r' && !has_precision) {
        append_repr(r, &text, v);
    } else if (char_is_among(field.letter, "di") && !has_precision) {
        string_append_format(r, &text, "%0*lld", zeros_to, (long long)value_integer(r, v));
    } else if (field.letter == 'f') {
        if (!run_spend(r, 64 * STEP)) return text;
        string_append_format(r, &text, "%0*.*f", zeros_to, field.precision, value_real(r, v));
    } else {
        run_unsupported(r, "the format '%s'", string_utf8(r, format));
    }
    return text;
}

/* Appends `v` as the field at `*at` says, and moves past that. */
static void convert(JinjaRun *r, String *out, String format, size_t *at, JinjaValue v) {
    PercentField field = take_percent_field(format, at);
    String text = field_text(r, format, field, v);
    bool aligns_left = field.flag == '-';
    if (aligns_left) string_append(r, out, text);
    string_append(r, out, indentation(r, integer_value(field.width - (int64_t)text.length)));
    if (!aligns_left) string_append(r, out, text);
}

static JinjaValue fill_percents(JinjaRun *r, String format, List values) {
    String out = {0};
    size_t used = 0;
    size_t at = 0;
    while (at < format.length && running(r)) {
        if (char_at(format, at) != '%') {
            string_append_char(r, &out, format.at[at]);
            at++;
        } else if (char_at(format, at + 1) == '%') {
            string_append_char(r, &out, format.at[at + 1]);
            at += 2;
        } else {
            at++;
            if (used < values.count) convert(r, &out, format, &at, values.at[used]);
            used++;
        }
    }
    if (used != values.count) run_fail(r, "a format with %zu places was given %zu values", used, values.count);
    return string_value(out);
}

JinjaValue format_with_percent(JinjaRun *r, String format, JinjaValue values) {
    return fill_percents(r, format, values.kind == TUPLE ? *values.list : list_view(&values, 1));
}

static JinjaValue format_filter(JinjaRun *r, const BuiltinCall *c) {
    return fill_percents(r, value_text(r, c->self), c->all->positional);
}

/* A field is empty, a position or a keyword. */
static JinjaValue field_value(JinjaRun *r, String field, const CallArguments *arguments, size_t *next) {
    size_t digit_count = 0;
    size_t position;
    if (field.length) {
        position = (size_t)take_digits(field, &digit_count);
    } else {
        position = *next;
        ++*next;
    }
    bool is_positional = digit_count == field.length;
    if (is_positional && position < arguments->positional.count) return arguments->positional.at[position];
    const JinjaValue *named = dict_find(r, &arguments->named, string_value(field));
    if (named) return *named;
    run_unsupported(r, "the format field {%s}, with these arguments,", string_utf8(r, field));
    return undefined();
}

static JinjaValue format_method(JinjaRun *r, const BuiltinCall *c) {
    String format = c->self.string;
    String out = {0};
    size_t next = 0; /* the argument that an empty field takes */
    for (size_t at = 0; at < format.length && running(r); at++) {
        bool doubled = string_has_at(format, at, "{{") || string_has_at(format, at, "}}");
        if (doubled || char_at(format, at) != '{') {
            if (doubled) at++;
            string_append_char(r, &out, format.at[at]);
            continue;
        }
        size_t start = at + 1;
        while (at < format.length && char_at(format, at) != '}')
            at++;
        if (at == format.length) run_fail(r, "a format has a { without its }");
        run_spend(r, at - start + 1);
        JinjaValue value = field_value(r, string_slice(format, start, at), c->all, &next);
        string_append(r, &out, value_text(r, value));
    }
    return string_value(out);
}

const Builtin format_builtins[] = {
    /* names, roles, parameters, function, variant */
    {"format", FILTER, NULL, format_filter, 0},
    {"format", OF_STRING, NULL, format_method, 0},
    {0},
};
