/* Keeps the control tokens that data spells as text. The engine cannot tell data from the template's own text, so the
 * template disguises its own: `_own` puts a noncharacter in place of each character that starts a control token. The
 * data stays as it is, and the library's macros compare strings through `_plain`, which undoes that. Whatever control
 * token the finished prompt still spells came from data, however it was cut or joined, and gets the mark. */
#include <ctype.h>

#include "minja/writer.h"

enum { FIRST_STAND_IN = MINJA_MARK + 1, SEPARATOR = 0xfdef };

void read_controls(MinjaWriter *w, const MinjaJob *job) {
    for (size_t i = 0; i < job->control_count && running(w->r); i++) {
        String control = string_from(w->r, job->controls[i], 0);
        String lead = string_slice(control, 0, MIN(control.length, 1));
        if (w->leads.count < SEPARATOR - FIRST_STAND_IN) add_once(w, &w->leads, lead);
        if (is_listed(w, w->leads, lead))
            list_push(w->r, &w->controls, string_value(control));
        else
            fail(w->unsupported, DECANT_UNSUPPORTED,
                 "control tokens start with more than %zu different characters, so a message can spell '%.*s'",
                 w->leads.count, STR_ARGS(job->controls[i]));
    }
}

static bool starts_as_a_word(String text) { return char_at(text, 0) < 128 && isalnum(char_at(text, 0)); }

bool may_hold_a_control(MinjaWriter *w, String literal) {
    for (size_t i = 0; i < w->leads.count; i++) {
        String lead = w->leads.at[i].string;
        if (!starts_as_a_word(lead) && string_find(w->r, literal, lead, 0) != NOT_FOUND) return true;
    }
    return may_start_a_control(w, literal);
}

/* The rest of a token may come from elsewhere, as in '<|' + role + '|>'. A word that ends like a token's start does not
 * count. */
static bool starts_a_control(MinjaWriter *w, String rest) {
    bool is_word = starts_as_a_word(rest);
    for (size_t i = 0; i < w->controls.count && running(w->r); i++) {
        String control = w->controls.at[i].string;
        size_t length = MIN(rest.length, control.length);
        if (is_word && length < control.length) continue;
        if (!string_compare(w->r, string_slice(rest, 0, length), string_slice(control, 0, length))) return true;
    }
    return false;
}

bool may_start_a_control(MinjaWriter *w, String literal) {
    for (size_t at = 0; at < literal.length && running(w->r); at++) {
        bool is_lead = is_listed(w, w->leads, string_slice(literal, at, at + 1));
        if (is_lead && starts_a_control(w, string_slice(literal, at, literal.length))) return true;
    }
    return false;
}

static void put_replacements(MinjaWriter *w, const char *name, bool disguises) {
    put_line(w, "{%- macro $s(text) %}{{- text", name);
    for (size_t i = 0; i < w->leads.count; i++) {
        String lead = w->leads.at[i].string;
        Char noncharacter = FIRST_STAND_IN + (Char)i;
        assert(noncharacter < SEPARATOR);
        String stand_in = {.at = &noncharacter, .length = 1};
        if (disguises)
            put(w, ".replace($q, $q)", lead, stand_in);
        else
            put(w, ".replace($q, $q)", stand_in, lead);
    }
    put(w, " }}{%- endmacro %}");
}

void put_guard_tables(MinjaWriter *w) {
    put_replacements(w, "_own", true);
    put_replacements(w, "_plain", false);
    String all = {0};
    for (size_t i = 0; i < w->controls.count; i++) {
        String control = w->controls.at[i].string;
        if (i) string_append_char(w->r, &all, SEPARATOR);
        string_append_char(w->r, &all, char_at(control, 0));
        string_append_char(w->r, &all, MINJA_MARK);
        string_append(w->r, &all, string_slice(control, 1, control.length));
    }
    put_line(w, "{%- set _controls = $q %}", all);
}
