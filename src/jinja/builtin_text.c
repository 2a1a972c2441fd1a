/* The filters and methods for strings. A filter first turns what it is given into one. */
#include <utf8proc.h>

#include "jinja/builtin.h"

/* Markup stays markup. */
static JinjaValue string_like(JinjaValue model, String s) {
    return (JinjaValue){.kind = STRING, .is_markup = model.is_markup, .string = s};
}

/* A count that is left out or negative sets no limit. */
static int64_t limit_of(JinjaRun *r, JinjaValue count) {
    if (is_nothing(count)) return INT64_MAX;
    int64_t limit = value_integer(r, count);
    return limit < 0 ? INT64_MAX : limit;
}

static JinjaValue to_string(JinjaRun *r, const BuiltinCall *c) { return string_like(c->self, value_text(r, c->self)); }
static JinjaValue safe(JinjaRun *r, const BuiltinCall *c) { return markup_value(value_text(r, c->self)); }
static JinjaValue escape(JinjaRun *r, const BuiltinCall *c) { return value_escaped(r, c->self); }

static JinjaValue strip(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue characters = sole_argument(c);
    bool strips_space = is_nothing(characters);
    String set = {0};
    if (!strips_space) set = value_string(r, characters);
    String s = value_text(r, c->self);
    return string_like(c->self, string_strip(r, s, strips_space ? NULL : &set, c->variant));
}

/* ---- Case ---- */

typedef enum { ALL_LOWER, ALL_UPPER, FIRST, AFTER_SPACE, AFTER_CASELESS } Capitals;

static bool is_cased(Char c) {
    return utf8proc_category(c) >= UTF8PROC_CATEGORY_LU && utf8proc_category(c) <= UTF8PROC_CATEGORY_LT;
}

/* `before` is the previous character, or PAST_END at the start. */
static bool is_capital(Capitals rule, Char before) {
    bool is_first = before == PAST_END;
    switch (rule) {
    case ALL_LOWER: return false;
    case ALL_UPPER: return true;
    case FIRST: return is_first;
    case AFTER_SPACE: return is_first || char_is_space(before) || char_is_among(before, "-({[<");
    default: return is_first || !is_cased(before);
    }
}

static JinjaValue recase(JinjaRun *r, const BuiltinCall *c) {
    String s = value_text(r, c->self);
    String out = {0};
    for (size_t i = 0; i < s.length && running(r); i++) {
        LetterCase wanted = is_capital(c->variant, char_before(s, i)) ? UPPER : LOWER;
        string_append_cased(r, &out, string_slice(s, i, i + 1), wanted);
    }
    return string_like(c->self, out);
}

typedef enum { DIGITS, LETTERS, LETTERS_OR_DIGITS, SPACES, SMALL_LETTERS, CAPITAL_LETTERS } CharClass;

static bool is_in_class(Char c, CharClass class) {
    utf8proc_category_t category = utf8proc_category(c);
    bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
    switch (class) {
    case DIGITS: return category == UTF8PROC_CATEGORY_ND;
    case LETTERS: return letter;
    case LETTERS_OR_DIGITS: return letter || (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
    case SPACES: return char_is_space(c);
    case SMALL_LETTERS: return category == UTF8PROC_CATEGORY_LL;
    default: return category == UTF8PROC_CATEGORY_LU;
    }
}

/* A test of case passes over what has none. */
static JinjaValue is_all(JinjaRun *r, const BuiltinCall *c) {
    String s = value_text(r, c->self);
    bool tests_case = c->variant == SMALL_LETTERS || c->variant == CAPITAL_LETTERS;
    bool any = false;
    for (size_t i = 0; i < s.length && run_spend(r, 1); i++) {
        if (tests_case && !is_cased(char_at(s, i))) continue;
        if (!is_in_class(char_at(s, i), c->variant)) return boolean_value(false);
        any = true;
    }
    return boolean_value(any);
}

/* ---- Searching ---- */

static bool has_at(JinjaRun *r, String s, size_t at, String part) {
    return at + part.length <= s.length && !string_compare(r, string_slice(s, at, at + part.length), part);
}

static bool has_on(JinjaRun *r, String s, Sides side, String part) {
    if (part.length > s.length) return false;
    size_t at = side == LEFT ? 0 : s.length - part.length;
    return has_at(r, s, at, part);
}

static JinjaValue has_affix(JinjaRun *r, const BuiltinCall *c) {
    JinjaValue affix = sole_argument(c);
    List choices = affix.kind == TUPLE ? *affix.list : list_view(&affix, 1);
    for (size_t i = 0; i < choices.count && run_spend(r, 1); i++)
        if (has_on(r, c->self.string, c->variant, value_string(r, choices.at[i]))) return boolean_value(true);
    return boolean_value(false);
}

static JinjaValue remove_affix(JinjaRun *r, const BuiltinCall *c) {
    String s = c->self.string;
    String affix = value_string(r, sole_argument(c));
    if (!has_on(r, s, c->variant, affix)) return c->self;
    if (c->variant == LEFT) return string_like(c->self, string_slice(s, affix.length, s.length));
    return string_like(c->self, string_slice(s, 0, s.length - affix.length));
}

static size_t find_last(JinjaRun *r, String s, String part) {
    for (size_t after = 0; after + part.length <= s.length && running(r); after++) {
        size_t at = s.length - part.length - after;
        if (has_at(r, s, at, part)) return at;
    }
    return NOT_FOUND;
}

static size_t find_from(JinjaRun *r, String s, String part, Sides side) {
    return side == LEFT ? string_find(r, s, part, 0) : find_last(r, s, part);
}

enum { MUST_FIND = 4 };

static JinjaValue find(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_PART, ARG_START };
    String rest = value_slice(r, c->self, given_or(c->arg[ARG_START], none()), none(), none()).string;
    size_t at = find_from(r, rest, value_string(r, c->arg[ARG_PART]), c->variant & BOTH);
    if (at == NOT_FOUND) {
        if (c->variant & MUST_FIND) run_fail(r, "the string does not hold what index looks for");
        return integer_value(-1);
    }
    size_t skipped = c->self.string.length - rest.length;
    return integer_value((int64_t)(skipped + at));
}

static JinjaValue count(JinjaRun *r, const BuiltinCall *c) {
    String s = c->self.string;
    String part = value_string(r, sole_argument(c));
    int64_t found = 0;
    size_t at = string_find(r, s, part, 0);
    while (at != NOT_FOUND) {
        found++;
        at = string_find(r, s, part, at + MAX(part.length, 1));
    }
    return integer_value(found);
}

static JinjaValue replace(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_OLD, ARG_NEW, ARG_COUNT };
    String s = value_text(r, c->self);
    String old = value_text(r, c->arg[ARG_OLD]);
    String new = value_text(r, c->arg[ARG_NEW]);
    String out = {0};
    size_t done = 0;
    size_t at = 0;
    for (int64_t left = limit_of(r, c->arg[ARG_COUNT]); left; left--) {
        at = string_find(r, s, old, at);
        if (at == NOT_FOUND) break;
        string_append(r, &out, string_slice(s, done, at));
        string_append(r, &out, new);
        done = at + old.length;
        at += MAX(old.length, 1);
    }
    string_append(r, &out, string_slice(s, done, s.length));
    return string_like(c->self, out);
}

/* ---- Splitting and joining ---- */

static size_t find_space(JinjaRun *r, String s, Sides side) {
    for (size_t i = 0; i < s.length && run_spend(r, 1); i++) {
        size_t at = side == LEFT ? i : s.length - 1 - i;
        if (char_is_space(char_at(s, at))) return at;
    }
    return NOT_FOUND;
}

/* With no separator, runs of white space part the words, and there are no empty ones. */
static JinjaValue split(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_SEPARATOR, ARG_MAX_SPLITS };
    bool on_space = is_nothing(c->arg[ARG_SEPARATOR]);
    String separator = {0};
    if (!on_space) {
        separator = value_string(r, c->arg[ARG_SEPARATOR]);
        if (!separator.length) run_fail(r, "the separator of a split must not be empty");
    }
    Sides side = c->variant;
    String rest = c->self.string;
    List parts = {0};
    for (int64_t left = limit_of(r, c->arg[ARG_MAX_SPLITS]); running(r); left--) {
        if (on_space) rest = string_strip(r, rest, NULL, side);
        if (!left) break;
        size_t at = on_space ? find_space(r, rest, side) : find_from(r, rest, separator, side);
        if (at == NOT_FOUND) break;
        String before = string_slice(rest, 0, at);
        String after = string_slice(rest, at + MAX(separator.length, 1), rest.length);
        list_push(r, &parts, string_value(side == LEFT ? before : after));
        rest = side == LEFT ? after : before;
    }
    if (rest.length || !on_space) list_push(r, &parts, string_value(rest));
    JinjaValue list = list_value(r, LIST, parts);
    if (side == LEFT) return list;
    return value_slice(r, list, none(), none(), integer_value(-1)); /* they were found from the last to the first */
}

static bool ends_line(Char c) {
    return char_is_among(c, "\n\r\v\f\x1c\x1d\x1e") || c == 0x85 || c == 0x2028 || c == 0x2029;
}

static List lines_of(JinjaRun *r, String s, bool keep_ends) {
    List lines = {0};
    size_t start = 0;
    while (start < s.length && running(r)) {
        size_t text_end = start;
        while (text_end < s.length && !ends_line(char_at(s, text_end)))
            text_end++;
        size_t break_length = string_has_at(s, text_end, "\r\n") ? 2 : 1;
        size_t end = MIN(text_end + break_length, s.length);
        run_spend(r, end - start);
        list_push(r, &lines, string_value(string_slice(s, start, keep_ends ? end : text_end)));
        start = end;
    }
    return lines;
}

static JinjaValue split_lines(JinjaRun *r, const BuiltinCall *c) {
    return list_value(r, LIST, lines_of(r, c->self.string, value_is_true(sole_argument(c))));
}

static JinjaValue join(JinjaRun *r, const BuiltinCall *c) {
    List items = value_items(r, sole_argument(c));
    String out = {0};
    for (size_t i = 0; i < items.count && run_spend(r, 2); i++) {
        if (i) string_append(r, &out, c->self.string);
        string_append(r, &out, value_string(r, items.at[i]));
    }
    return string_value(out);
}

String indentation(JinjaRun *r, JinjaValue width) {
    if (width.kind == STRING) return width.string;
    JinjaValue space = string_value(string_from(r, str_of(" "), 0));
    return value_text(r, operate(r, MULTIPLY, space, width));
}

static JinjaValue indent(JinjaRun *r, const BuiltinCall *c) {
    enum { ARG_WIDTH, ARG_FIRST, ARG_BLANK };
    bool indents_first = value_is_true(c->arg[ARG_FIRST]);
    bool indents_blank = value_is_true(c->arg[ARG_BLANK]);
    String s = value_string(r, c->self);
    String margin = indentation(r, given_or(c->arg[ARG_WIDTH], integer_value(4)));
    String out = {0};
    string_append_char(r, &s, '\n');
    List lines = lines_of(r, s, false);
    for (size_t i = 0; i < lines.count && running(r); i++) {
        String line = lines.at[i].string;
        if (i) string_append_char(r, &out, '\n');
        bool is_indented = i == 0 ? indents_first : line.length || indents_blank;
        if (is_indented) string_append(r, &out, margin);
        string_append(r, &out, line);
    }
    return string_like(c->self, out);
}

const Builtin text_builtins[] = {
    /* names, roles, parameters, function, variant */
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
