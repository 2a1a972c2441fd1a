#include "jinja/jinja.h"

#include <locale.h>

#include "jinja/evaluate.h"
#include "jinja/json.h"
#include "jinja/lexer.h"

struct Jinja {
    Arena arena;
    Str source;
    const Node *body;
};

/* Numbers and dates must not follow the locale of the program that we are part of. Returns the one to go back to. */
static locale_t enter_c_locale(Error *err) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) return uselocale(plain);
    fail_with_errno(err, "cannot use the C locale");
    return (locale_t)0;
}

static void leave_c_locale(locale_t before) {
    if (before) freelocale(uselocale(before));
}

static Node *followed_by(Node *first, Node *rest) {
    Node **tail = &first;
    while (*tail)
        tail = &(*tail)->next;
    *tail = rest;
    return first;
}

Jinja *jinja_parse(Str prelude, Str source, Error *err) {
    Jinja *jinja = heap_array(1, sizeof *jinja, err);
    if (!jinja) return NULL;
    JinjaRun run = {.err = err};
    locale_t before = enter_c_locale(err);
    Node *first = parse_template(&run, prelude);
    Node *rest = parse_template(&run, source);
    jinja->body = followed_by(first, rest);
    leave_c_locale(before);
    jinja->source = (Str){arena_copy(&run.arena, source.data, source.length, err), source.length};
    jinja->arena = run.arena;
    if (!failed(err)) return jinja;
    jinja_free(jinja);
    return NULL;
}

void jinja_free(Jinja *jinja) {
    if (!jinja) return;
    arena_free(&jinja->arena);
    free(jinja);
}

Str jinja_source(const Jinja *jinja) { return jinja->source; }
const Node *jinja_statements(const Jinja *jinja) { return jinja->body; }

bool jinja_mentions(const Jinja *jinja, const char *name, Error *err) {
    JinjaRun run = {.err = err};
    bool found = false;
    bool after_dot = false;
    locale_t before = enter_c_locale(err);
    Lexemes lexemes = {0};
    lex(&run, jinja->source, &lexemes);
    leave_c_locale(before);
    for (size_t i = 0; i < lexemes.count; i++) {
        const Lexeme *lexeme = &lexemes.at[i];
        if (lexeme->kind == LEX_NAME && !after_dot && string_is(lexeme->value.string, name)) found = true;
        after_dot = lexeme->kind == LEX_SYMBOL && string_is(lexeme->value.string, ".");
    }
    free(lexemes.at);
    arena_free(&run.arena);
    return found;
}

static void write_parts(String output, const JinjaJob *job, Error *err) {
    Text part = {.err = err};
    size_t at = 0;
    while (at < output.length && !failed(err)) {
        Char mark = output.at[at] & FROM_DATA;
        part.count = 0;
        for (; at < output.length && (output.at[at] & FROM_DATA) == mark; at++)
            text_append_character(&part, char_at(output, at));
        job->write(job->user, text_str(&part), mark == FROM_DATA);
    }
    free(part.at);
}

bool jinja_render(const Jinja *jinja, const JinjaJob *job, Error *err) {
    JinjaRun run = {.err = err, .max_steps = job->max_steps};
    JinjaScope top = {0};
    const char *name;
    json_t *value;
    json_object_foreach(job->variables, name, value) {
        Char mark = str_is_among(str_of(name), job->data_names) ? FROM_DATA : 0;
        dict_add(&run, &top.variables, string_value(string_from(&run, str_of(name), 0)),
                 value_from_json(&run, value, mark));
    }
    String output = {0};
    locale_t before = enter_c_locale(err);
    execute(&run, &top, jinja->body, &output);
    leave_c_locale(before);
    write_parts(output, job, err);
    arena_free(&run.arena);
    return !failed(err);
}
