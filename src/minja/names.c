/* The names of variables. One that minja would misread, or that lives in an inner scope, gets "__" and a number. */
#include <ctype.h>

#include "jinja/builtin.h"
#include "minja/writer.h"

static const char keywords[] = "not is and or del if else in null true false True False None recursive";

/* To minja, filters are variables too. The last is one that both engines set themselves. */
static const char taken[] = "tojson items last trim lower upper default e escape joiner count dictsort join equalto "
                            "length safe string int list unique select reject map indent selectattr rejectattr caller";

bool is_word_character(Char c) { return c < 128 && (isalnum(c) || c == '_'); }

bool is_identifier(String name) {
    for (size_t i = 0; i < name.length; i++)
        if (!is_word_character(char_at(name, i))) return false;
    return !string_is_among(name, keywords);
}

static int number_of_scope(MinjaWriter *w, String name) {
    for (const MinjaScope *scope = w->scope; scope; scope = scope->outer)
        if (is_listed(w, scope->names, name)) return scope->number;
    return 0;
}

void put_name(MinjaWriter *w, String name) {
    Str spelling = str_of(string_utf8(w->r, name));
    int number = number_of_scope(w, name);
    bool may_clash = str_starts(spelling, "_") || str_holds(spelling, str_of("__")) || str_is_among(spelling, taken);
    for (size_t i = 0; i < name.length; i++) {
        Char c = char_at(name, i);
        text_format(w->out, is_word_character(c) ? "%c" : "u%x", c);
    }
    if (number || may_clash || !is_identifier(name))
        put(w, "__$d", number);
    else if (str_ends(spelling, "_token"))
        add_once(w, &w->tokens, name);
}

void add_targets(MinjaWriter *w, List *names, const Node *target) {
    if (target->kind == NODE_NAME) add_once(w, names, target->name);
    if (target->kind != NODE_TUPLE) return;
    for (const Node *item = target->items; item; item = item->next)
        add_targets(w, names, item);
}

void add_assigned(MinjaWriter *w, List *names, const Node *statements) {
    if (!run_enter(w->r)) return;
    for (const Node *node = statements; node && run_spend(w->r, 1); node = node->next) {
        if (node->kind == NODE_SET) add_targets(w, names, node->target);
        if (node->kind != NODE_IF) continue;
        add_assigned(w, names, node->body);
        add_assigned(w, names, node->otherwise);
    }
    run_leave(w->r);
}
