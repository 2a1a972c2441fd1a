/* "%s" % value and "{}".format(value), which minja lacks. A constant format becomes a sum of texts. */
#include "minja/writer.h"

/* A sum that is being written, with the letters that are not in it yet. It is thrown away if a field is beyond it. */
typedef struct {
    MinjaWriter *w;
    size_t start;
    String letters;
} TextSum;

static TextSum start_sum(MinjaWriter *w) {
    TextSum sum = {.w = w, .start = w->out->count};
    put(w, "(");
    return sum;
}

static void put_letters(TextSum *sum) {
    Node constant = {.kind = NODE_CONSTANT, .constant = string_value(sum->letters)};
    put(sum->w, "$v", &constant);
    sum->letters = (String){0};
}

static void put_field(TextSum *sum, const char *pattern, const Node *value) {
    put_letters(sum);
    put(sum->w, " + ");
    put(sum->w, pattern, value);
    put(sum->w, " + ");
}

static bool finish_sum(TextSum *sum, bool is_whole) {
    put_letters(sum);
    put(sum->w, ")");
    if (!is_whole) sum->w->out->count = sum->start;
    return is_whole;
}

bool put_percent_format(MinjaWriter *w, const Node *format, const Node *values) {
    if (!is_constant_string(format)) return false;
    String text = format->constant.string;
    TextSum sum = start_sum(w);
    for (size_t at = 0; at < text.length; at++) {
        Char c = char_at(text, at);
        if (c != '%' || string_has_at(text, at, "%%")) {
            string_append_char(w->r, &sum.letters, c);
            if (c == '%') at++;
            continue;
        }
        at++;
        Char letter = char_at(text, at);
        if (!values || !char_is_among(letter, "sdir")) return finish_sum(&sum, false);
        put_field(&sum, letter == 'r' ? "_repr($v)" : "$t", values);
        values = values->next;
    }
    return finish_sum(&sum, !values);
}

/* Each gives NULL if there is no such argument. */
static const Node *argument_at(const Node *arguments, int position) {
    const Node *argument = arguments;
    for (int i = 0; i < position && argument; i++)
        argument = argument->next;
    return argument;
}

static const Node *argument_named(MinjaWriter *w, const Node *arguments, String keyword) {
    for (const Node *argument = arguments; argument; argument = argument->next)
        if (!string_compare(w->r, argument->keyword, keyword)) return argument;
    return NULL;
}

/* A field is empty, a digit or a keyword. An empty one takes the argument at `*next`, and counts that up. */
static const Node *argument_for(MinjaWriter *w, String field, const Node *arguments, int *next) {
    if (!field.length) {
        int position = *next;
        ++*next;
        return argument_at(arguments, position);
    }
    if (field.length == 1 && char_is_digit(char_at(field, 0))) return argument_at(arguments, char_at(field, 0) - '0');
    return argument_named(w, arguments, field);
}

bool put_brace_format(MinjaWriter *w, const Node *format, const Node *arguments) {
    if (!is_constant_string(format)) return false;
    String text = format->constant.string;
    TextSum sum = start_sum(w);
    int next = 0;
    for (size_t at = 0; at < text.length && running(w->r); at++) {
        bool doubled = string_has_at(text, at, "{{") || string_has_at(text, at, "}}");
        if (doubled || char_at(text, at) != '{') {
            string_append_char(w->r, &sum.letters, char_at(text, at));
            if (doubled) at++;
            continue;
        }
        size_t start = at + 1;
        while (at < text.length && char_at(text, at) != '}')
            at++;
        const Node *argument = argument_for(w, string_slice(text, start, at), arguments, &next);
        if (!argument) return finish_sum(&sum, false);
        put_field(&sum, "$t", argument);
    }
    return finish_sum(&sum, true);
}
