/* The filters and methods for strings. A filter first turns what it is given into one. */
#include <utf8proc.h>

#include "jinja/builtin.h"

/* Markup stays markup. */
static Value like(Value model, String s) { return (Value){STRING, model.is_markup, .string = s}; }

static int64_t limit_of(Run *r, Value count) {
    int64_t limit = is_nothing(count) ? -1 : value_integer(r, count);
    return limit < 0 ? INT64_MAX : limit;
}

static Value to_string(Run *r, const Call *c) { return like(c->self, value_text(r, c->self)); }
static Value safe(Run *r, const Call *c) { return (Value){STRING, true, .string = value_text(r, c->self)}; }
static Value escape(Run *r, const Call *c) { return value_escaped(r, c->self); }

static Value strip(Run *r, const Call *c) {
    String set = is_nothing(c->arg[0]) ? (String){0} : value_string(r, c->arg[0]);
    return like(c->self, string_strip(r, value_text(r, c->self), is_nothing(c->arg[0]) ? NULL : &set, c->variant));
}

/* ---- Case ---- */

typedef enum { ALL_LOWER, ALL_UPPER, FIRST, AFTER_SPACE, AFTER_CASELESS } Capitals;

static bool is_cased(Char c) {
    return utf8proc_category(c) >= UTF8PROC_CATEGORY_LU && utf8proc_category(c) <= UTF8PROC_CATEGORY_LT;
}

static bool is_capital(Capitals rule, Char before) {
    if (rule == ALL_LOWER || rule == ALL_UPPER) return rule == ALL_UPPER;
    if (before == PAST_END || rule == FIRST) return before == PAST_END;
    return rule == AFTER_SPACE ? char_is_space(before) || char_is_among(before, "-({[<") : !is_cased(before);
}

static Value recase(Run *r, const Call *c) {
    String s = value_text(r, c->self), out = {0};
    for (size_t i = 0; i < s.length && running(r); i++)
        string_append_cased(r, &out, string_slice(s, i, i + 1),
                            is_capital(c->variant, char_at(s, i - 1)) ? UPPER : LOWER);
    return like(c->self, out);
}

typedef enum { DIGITS, LETTERS, LETTERS_OR_DIGITS, SPACES, SMALL_LETTERS, CAPITAL_LETTERS } Class;

static bool is_in_class(Char c, Class class) {
    utf8proc_category_t category = utf8proc_category(c);
    bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
    switch (class) {
    case DIGITS: return category == UTF8PROC_CATEGORY_ND;
    case LETTERS: return letter;
    case LETTERS_OR_DIGITS: return letter || (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
    case SPACES: return char_is_space(c);
    default: return category == (class == SMALL_LETTERS ? UTF8PROC_CATEGORY_LL : UTF8PROC_CATEGORY_LU);
    }
}

/* A test of case passes over what has none. */
static Value is_all(Run *r, const Call *c) {
    String s = value_text(r, c->self);
    bool any = false;
    for (size_t i = 0; i < s.length && run_spend(r, 1); i++) {
        if (c->variant >= SMALL_LETTERS && !is_cased(char_at(s, i))) continue;
        if (!is_in_class(char_at(s, i), c->variant)) return boolean_value(false);
        any = true;
    }
    return boolean_value(any);
}

/* ---- Searching ---- */

static bool has_at(Run *r, String s, size_t at, String part) {
    return at + part.length <= s.length && !string_compare(r, string_slice(s, at, at + part.length), part);
}

static bool has_on(Run *r, String s, Sides side, String part) {
    return part.length <= s.length && has_at(r, s, side == LEFT ? 0 : s.length - part.length, part);
}

static Value has_affix(Run *r, const Call *c) {
    Value only = c->arg[0];
    List choices = only.kind == TUPLE ? *only.list : (List){&only, 1, 1};
    bool found = false;
    for (size_t i = 0; i < choices.count && !found && run_spend(r, 1); i++)
        found = has_on(r, c->self.string, c->variant, value_string(r, choices.at[i]));
    return boolean_value(found);
}

static Value remove_affix(Run *r, const Call *c) {
    String s = c->self.string, affix = value_string(r, c->arg[0]);
    if (!has_on(r, s, c->variant, affix)) return c->self;
    size_t start = c->variant == LEFT ? affix.length : 0;
    return like(c->self, string_slice(s, start, start + s.length - affix.length));
}

static size_t find_last(Run *r, String s, String part) {
    for (size_t end = s.length + 1; end-- > part.length && running(r);)
        if (has_at(r, s, end - part.length, part)) return end - part.length;
    return NOT_FOUND;
}

static size_t find_from(Run *r, String s, String part, Sides side) {
    return side == LEFT ? string_find(r, s, part, 0) : find_last(r, s, part);
}

enum { MUST_FIND = 4 };

static Value find(Run *r, const Call *c) {
    String s = c->self.string, rest = value_slice(r, c->self, given_or(c->arg[1], none()), none(), none()).string;
    size_t at = find_from(r, rest, value_string(r, c->arg[0]), c->variant & BOTH);
    if (at == NOT_FOUND && c->variant & MUST_FIND) run_fail(r, "the string does not hold what index looks for");
    return integer_value(at == NOT_FOUND ? -1 : (int64_t)(at + s.length - rest.length));
}

static Value count(Run *r, const Call *c) {
    String s = c->self.string, part = value_string(r, c->arg[0]);
    int64_t found = 0;
    for (size_t at = 0; (at = string_find(r, s, part, at)) != NOT_FOUND; at += MAX(part.length, 1))
        found++;
    return integer_value(found);
}

static Value replace(Run *r, const Call *c) {
    String s = value_text(r, c->self), old = value_text(r, c->arg[0]), new = value_text(r, c->arg[1]), out = {0};
    size_t done = 0, at = 0;
    for (int64_t left = limit_of(r, c->arg[2]); left && (at = string_find(r, s, old, at)) != NOT_FOUND; left--) {
        string_append(r, &out, string_slice(s, done, at));
        string_append(r, &out, new);
        done = at + old.length;
        at += MAX(old.length, 1);
    }
    string_append(r, &out, string_slice(s, done, s.length));
    return like(c->self, out);
}

/* ---- Splitting and joining ---- */

static size_t find_space(Run *r, String s, Sides side) {
    for (size_t i = 0; i < s.length && run_spend(r, 1); i++) {
        size_t at = side == LEFT ? i : s.length - 1 - i;
        if (char_is_space(char_at(s, at))) return at;
    }
    return NOT_FOUND;
}

/* With no separator, runs of white space part the words, and there are no empty ones. */
static Value split(Run *r, const Call *c) {
    bool on_space = is_nothing(c->arg[0]);
    Sides side = c->variant;
    String rest = c->self.string, separator = on_space ? (String){0} : value_string(r, c->arg[0]);
    if (!on_space && !separator.length) run_fail(r, "the separator of a split must not be empty");
    List parts = {0};
    for (int64_t left = limit_of(r, c->arg[1]); running(r); left--) {
        if (on_space) rest = string_strip(r, rest, NULL, side);
        size_t at = !left ? NOT_FOUND : on_space ? find_space(r, rest, side) : find_from(r, rest, separator, side);
        if (at == NOT_FOUND) break;
        String before = string_slice(rest, 0, at);
        String after = string_slice(rest, at + MAX(separator.length, 1), rest.length);
        list_push(r, &parts, string_value(side == LEFT ? before : after));
        rest = side == LEFT ? after : before;
    }
    if (rest.length || !on_space) list_push(r, &parts, string_value(rest));
    Value list = list_value(r, LIST, parts);
    return side == LEFT ? list : value_slice(r, list, none(), none(), integer_value(-1));
}

static bool ends_line(Char c) {
    return char_is_among(c, "\n\r\v\f\x1c\x1d\x1e") || c == 0x85 || c == 0x2028 || c == 0x2029;
}

static List lines_of(Run *r, String s, bool keep_ends) {
    List lines = {0};
    for (size_t start = 0, end = 0; start < s.length && running(r); start = end) {
        while (end < s.length && !ends_line(char_at(s, end)))
            end++;
        size_t text_end = end;
        end += string_has_at(s, end, "\r\n") ? 2 : end < s.length;
        run_spend(r, end - start);
        list_push(r, &lines, string_value(string_slice(s, start, keep_ends ? end : text_end)));
    }
    return lines;
}

static Value split_lines(Run *r, const Call *c) {
    return list_value(r, LIST, lines_of(r, c->self.string, value_is_true(c->arg[0])));
}

static Value join(Run *r, const Call *c) {
    List items = value_items(r, c->arg[0]);
    String out = {0};
    for (size_t i = 0; i < items.count && run_spend(r, 2); i++) {
        if (i) string_append(r, &out, c->self.string);
        string_append(r, &out, value_string(r, items.at[i]));
    }
    return string_value(out);
}

String indentation(Run *r, Value width) {
    if (width.kind == STRING) return width.string;
    return value_text(r, operate(r, MULTIPLY, string_value(string_from(r, str_of(" "), 0)), width));
}

static Value indent(Run *r, const Call *c) {
    String s = value_string(r, c->self), margin = indentation(r, given_or(c->arg[0], integer_value(4))), out = {0};
    string_append_char(r, &s, '\n');
    List lines = lines_of(r, s, false);
    for (size_t i = 0; i < lines.count && running(r); i++) {
        String line = lines.at[i].string;
        if (i) string_append_char(r, &out, '\n');
        if (i ? line.length || value_is_true(c->arg[2]) : value_is_true(c->arg[1])) string_append(r, &out, margin);
        string_append(r, &out, line);
    }
    return like(c->self, out);
}

const Builtin text_builtins[] = {
    {"string", FILTER, "", to_string, 0},
    {"safe", FILTER, "", safe, 0},
    {"escape e", FILTER, "", escape, 0},
    {"trim", FILTER, "chars", strip, BOTH},
    {"strip", OF_STRING, "chars", strip, BOTH},
    {"lstrip", OF_STRING, "chars", strip, LEFT},
    {"rstrip", OF_STRING, "chars", strip, RIGHT},
    {"lower", FILTER | OF_STRING, "", recase, ALL_LOWER},
    {"upper", FILTER | OF_STRING, "", recase, ALL_UPPER},
    {"capitalize", FILTER | OF_STRING, "", recase, FIRST},
    {"title", FILTER, "", recase, AFTER_SPACE},
    {"title", OF_STRING, "", recase, AFTER_CASELESS},
    {"isdigit isdecimal", OF_STRING, "", is_all, DIGITS},
    {"isalpha", OF_STRING, "", is_all, LETTERS},
    {"isalnum", OF_STRING, "", is_all, LETTERS_OR_DIGITS},
    {"isspace", OF_STRING, "", is_all, SPACES},
    {"islower", OF_STRING, "", is_all, SMALL_LETTERS},
    {"isupper", OF_STRING, "", is_all, CAPITAL_LETTERS},
    {"lower", TEST, "", is_all, SMALL_LETTERS},
    {"upper", TEST, "", is_all, CAPITAL_LETTERS},
    {"startswith", OF_STRING, "prefix", has_affix, LEFT},
    {"endswith", OF_STRING, "suffix", has_affix, RIGHT},
    {"removeprefix", OF_STRING, "prefix", remove_affix, LEFT},
    {"removesuffix", OF_STRING, "suffix", remove_affix, RIGHT},
    {"find", OF_STRING, "sub start", find, LEFT},
    {"rfind", OF_STRING, "sub start", find, RIGHT},
    {"index", OF_STRING, "sub start", find, LEFT | MUST_FIND},
    {"rindex", OF_STRING, "sub start", find, RIGHT | MUST_FIND},
    {"count", OF_STRING, "sub", count, 0},
    {"replace", FILTER | OF_STRING, "old new count", replace, 0},
    {"split", OF_STRING, "sep maxsplit", split, LEFT},
    {"rsplit", OF_STRING, "sep maxsplit", split, RIGHT},
    {"splitlines", OF_STRING, "keepends", split_lines, 0},
    {"join", OF_STRING, "iterable", join, 0},
    {"indent", FILTER, "width first blank", indent, 0},
    {0},
};
