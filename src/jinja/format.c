/* Python's two ways to fill in a string: "%s" % value, and "{}".format(value). */
#include "jinja/builtin.h"

/* Moves `*at` past the digits that are there. A number stops growing once it is larger than any that makes sense. */
static int take_digits(String s, size_t *at) {
    int number = 0;
    for (; char_is_digit(char_at(s, *at)); ++*at)
        number = MIN(number, 100000) * 10 + char_at(s, *at) - '0';
    return number;
}

/* Appends one conversion, such as "-8.3f", which starts at `*at`. */
static void convert(Run *r, String *out, String format, size_t *at, Value v) {
    Char flag = char_is_among(char_at(format, *at), "-0") ? char_at(format, (*at)++) : 0;
    int width = take_digits(format, at), precision = -1;
    if (char_at(format, *at) == '.') {
        ++*at;
        precision = take_digits(format, at);
    }
    Char letter = char_at(format, (*at)++);
    int padded = flag == '0' ? width : 0;
    String text = {0};
    if (letter == 's' && precision < 0)
        text = value_text(r, v);
    else if (letter == 'r' && precision < 0)
        append_repr(r, &text, v);
    else if (char_is_among(letter, "di") && precision < 0)
        string_append_format(r, &text, "%0*lld", padded, (long long)value_integer(r, v));
    else if (letter == 'f' && run_spend(r, 64 * STEP))
        string_append_format(r, &text, "%0*.*f", padded, precision, value_real(r, v));
    else
        run_lacks(r, "the format '%s'", string_utf8(r, format));
    if (flag == '-') string_append(r, out, text);
    string_append(r, out, indentation(r, integer_value(width - (int64_t)text.length)));
    if (flag != '-') string_append(r, out, text);
}

static Value fill_percents(Run *r, String format, List values) {
    String out = {0};
    size_t used = 0;
    for (size_t at = 0; at < format.length && running(r);) {
        if (char_at(format, at++) != '%' || (char_at(format, at) == '%' && at++))
            string_append_char(r, &out, format.at[at - 1]);
        else if (used++ < values.count)
            convert(r, &out, format, &at, values.at[used - 1]);
    }
    if (used != values.count) run_fail(r, "a format with %zu places was given %zu values", used, values.count);
    return string_value(out);
}

Value format_with_percent(Run *r, String format, Value values) {
    return fill_percents(r, format, values.kind == TUPLE ? *values.list : (List){&values, 1, 1});
}

static Value format_filter(Run *r, const Call *c) {
    return fill_percents(r, value_text(r, c->self), c->all->positional);
}

/* A field is empty, a position or a keyword. */
static Value field_value(Run *r, String field, const Arguments *arguments, size_t *next) {
    size_t at = 0, position = field.length ? (size_t)take_digits(field, &at) : (*next)++;
    if (at == field.length && position < arguments->positional.count) return arguments->positional.at[position];
    const Value *named = dict_find(r, &arguments->named, string_value(field));
    if (!named) run_lacks(r, "the format field {%s}, with these arguments,", string_utf8(r, field));
    return named ? *named : undefined();
}

static Value format_method(Run *r, const Call *c) {
    String format = c->self.string, out = {0};
    for (size_t at = 0, next = 0; at < format.length && running(r); at++) {
        bool doubled = string_has_at(format, at, "{{") || string_has_at(format, at, "}}");
        if (doubled || char_at(format, at) != '{') {
            at += doubled;
            string_append_char(r, &out, format.at[at]);
            continue;
        }
        size_t start = at + 1;
        while (at < format.length && char_at(format, at) != '}')
            at++;
        if (at == format.length) run_fail(r, "a format has a { without its }");
        run_spend(r, at - start + 1);
        string_append(r, &out, value_text(r, field_value(r, string_slice(format, start, at), c->all, &next)));
    }
    return string_value(out);
}

const Builtin format_builtins[] = {
    {"format", FILTER, NULL, format_filter, 0},
    {"format", OF_STRING, NULL, format_method, 0},
    {0},
};
