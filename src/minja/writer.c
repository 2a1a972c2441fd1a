#include "minja/writer.h"

enum { MAX_MIB = 16, MAX_INDENT = 16 };

static void put_character(MinjaWriter *w, Char c) {
    if (run_spend(w->r, 1)) text_append_character(w->out, c);
}

/* minja knows no other escapes. */
static void put_literal(MinjaWriter *w, String text) {
    static const char plain[] = "\\'\n\r\t";
    static const char escaped[] = "\\'nrt";
    put_character(w, '\'');
    for (size_t i = 0; i < text.length; i++) {
        Char c = char_at(text, i);
        if (char_is_among(c, plain))
            text_format(w->out, "\\%c", escaped[strchr(plain, c) - plain]);
        else
            put_character(w, c);
    }
    put_character(w, '\'');
}

static void put_node(MinjaWriter *w, char letter, const Node *node) {
    if (!run_enter(w->r)) return;
    switch (letter) {
    case 'v': put_value(w, node); break;
    case 'u': put_loose_value(w, node); break;
    case 'c': put_condition(w, node); break;
    case 't': put_text(w, node); break;
    case 'l': put_list(w, node); break;
    default: assert(letter == 'a'); put_arguments(w, node);
    }
    run_leave(w->r);
}

static void put_field(MinjaWriter *w, char letter, va_list *arguments) {
    switch (letter) {
    case 'n': put_name(w, va_arg(*arguments, String)); break;
    case 'q': put_literal(w, va_arg(*arguments, String)); break;
    case 'w': text_append(w->out, str_of(string_utf8(w->r, va_arg(*arguments, String)))); break;
    case 's': text_append(w->out, str_of(va_arg(*arguments, const char *))); break;
    case 'd': text_format(w->out, "%d", va_arg(*arguments, int)); break;
    default: put_node(w, letter, va_arg(*arguments, const Node *));
    }
}

static void put_pattern(MinjaWriter *w, const char *pattern, va_list *arguments) {
    if (w->out->count > (size_t)MAX_MIB << 20) run_fail(w->r, "it would be longer than %d MiB", MAX_MIB);
    while (*pattern && running(w->r)) {
        size_t length = strcspn(pattern, "$");
        text_append(w->out, (Str){pattern, length});
        pattern += length;
        if (!*pattern) break;
        put_field(w, pattern[1], arguments);
        pattern += 2;
    }
}

void put(MinjaWriter *w, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    put_pattern(w, pattern, &arguments);
    va_end(arguments);
}

void put_line(MinjaWriter *w, const char *pattern, ...) {
    text_format(w->out, "\n%*s", 2 * MIN(w->depth, MAX_INDENT), "");
    va_list arguments;
    va_start(arguments, pattern);
    put_pattern(w, pattern, &arguments);
    va_end(arguments);
}

void note_unsupported(MinjaWriter *w, const Node *node, const char *what, String name) {
    const char *quote = name.length ? "'" : "";
    fail(w->unsupported, DECANT_UNSUPPORTED, "line %d: GenAI's engine has no equivalent of %s%s%.120s%s", node->line,
         what, quote, string_utf8(w->r, name), quote);
}

void put_failure(MinjaWriter *w, const Node *node, const char *what) {
    note_unsupported(w, node, what, (String){0});
    put(w, "raise_exception($q)", string_of(w, arena_format(&w->r->arena, w->r->err, "%s was not exported", what)));
}

String string_of(MinjaWriter *w, const char *text) { return string_from(w->r, str_of(text), 0); }

bool is_listed(MinjaWriter *w, List names, String name) {
    return list_find(w->r, names, string_value(name)) != NOT_FOUND;
}

void add_once(MinjaWriter *w, List *names, String name) {
    if (!is_listed(w, *names, name)) list_push(w->r, names, string_value(name));
}
