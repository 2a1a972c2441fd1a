#include "jinja/lexer.h"

#include <errno.h>
#include <utf8proc.h>

enum { MAX_SOURCE_BYTES = 1 << 20 };

typedef struct {
    Run *r;
    String source;
    size_t at;
    Lexemes *out;
} Lexer;

static Char peek(const Lexer *l, size_t ahead) { return char_at(l->source, l->at + ahead); }
static bool sees(const Lexer *l, const char *text) { return string_has_at(l->source, l->at, text); }

static void advance(Lexer *l, size_t count) {
    for (; count && l->at < l->source.length; count--)
        l->r->line += char_at(l->source, l->at++) == '\n';
}

static size_t spaces_at(const Lexer *l, size_t ahead) {
    size_t count = 0;
    while (char_is_space(peek(l, ahead + count)))
        count++;
    return count;
}

static void emit(Lexer *l, LexemeKind kind, Value value) {
    if (value.kind == STRING) value.string.buffer = NULL;
    (void)vec_push(l->out, ((Lexeme){kind, l->r->line, value}), l->r->err);
}

static void emit_next(Lexer *l, LexemeKind kind, size_t length) {
    emit(l, kind, string_value(string_slice(l->source, l->at, l->at + length)));
    advance(l, length);
}

/* ---- Inside a tag ---- */

static int digit_value(Char c) {
    return char_is_digit(c) ? c - '0' : char_is_among(c, "abcdefABCDEF") ? (c | 0x20) - 'a' + 10 : 16;
}

static Char take_code(Lexer *l, int base, int least, int most) {
    int64_t code = 0;
    int count = 0;
    for (; count < most && digit_value(peek(l, 0)) < base; count++, advance(l, 1))
        code = code * base + digit_value(peek(l, 0));
    if (count >= least && code < 0x110000 && utf8proc_codepoint_valid((Char)code)) return (Char)code;
    run_fail(l->r, "an escape in a string names no character");
    return 0;
}

/* After the backslash. One that starts no escape stays. */
static void lex_escape(Lexer *l, String *s) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    Char c = peek(l, 0);
    int digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (digits || c == '\n' || char_is_among(c, letters)) advance(l, 1);
    if (c == '\n') return;
    string_append_char(l->r, s,
                       digits                      ? take_code(l, 16, digits, digits)
                       : digit_value(c) < 8        ? take_code(l, 8, 1, 3)
                       : char_is_among(c, letters) ? meanings[strchr(letters, c) - letters]
                                                   : '\\');
}

static void lex_string(Lexer *l) {
    Char quote = peek(l, 0);
    int line = l->r->line;
    String s = {0};
    for (advance(l, 1); peek(l, 0) != quote && running(l->r);) {
        Char c = peek(l, 0);
        advance(l, 1);
        if (c == PAST_END) {
            l->r->line = line;
            run_fail(l->r, "a string has no end");
        } else if (c == '\\') {
            lex_escape(l, &s);
        } else {
            string_append_char(l->r, &s, c);
        }
    }
    advance(l, 1);
    emit(l, LEX_CONSTANT, string_value(s));
}

static void take_char(Lexer *l, String *s) {
    string_append_char(l->r, s, peek(l, 0));
    advance(l, 1);
}

static void take_digits(Lexer *l, String *s, int base) {
    while (digit_value(peek(l, peek(l, 0) == '_')) < base) {
        advance(l, peek(l, 0) == '_');
        take_char(l, s);
    }
}

/* Right after a dot it is an index, as in `pairs.0.1`. */
static void lex_number(Lexer *l) {
    int base = sees(l, "0x") ? 16 : sees(l, "0o") ? 8 : sees(l, "0b") ? 2 : 10;
    bool may_be_real = base == 10 && char_at(l->source, l->at - 1) != '.';
    String digits = {0};
    advance(l, base == 10 ? 0 : 2);
    take_digits(l, &digits, base);
    size_t whole = digits.length;
    if (may_be_real && peek(l, 0) == '.' && char_is_digit(peek(l, 1))) {
        take_char(l, &digits);
        take_digits(l, &digits, 10);
    }
    if (may_be_real && char_is_among(peek(l, 0), "eE") && char_is_digit(peek(l, 1 + char_is_among(peek(l, 1), "+-")))) {
        take_char(l, &digits);
        take_char(l, &digits);
        take_digits(l, &digits, 10);
    }
    const char *text = string_utf8(l->r, digits);
    errno = 0;
    Value number = digits.length > whole ? real_value(strtod(text, NULL)) : integer_value(strtoll(text, NULL, base));
    if (errno && number.kind == INTEGER) number = (Value){LARGE_INTEGER, .string = digits};
    emit(l, LEX_CONSTANT, number);
}

static bool is_name_char(Char c) {
    utf8proc_category_t category = utf8proc_category(c);
    return c == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND);
}

static void lex_word(Lexer *l) {
    Char c = peek(l, 0);
    size_t length = 0;
    while (is_name_char(peek(l, length)) && !char_is_digit(c))
        length++;
    if (length)
        emit_next(l, LEX_NAME, length);
    else if (char_is_digit(c))
        lex_number(l);
    else if (c == '\'' || c == '"')
        lex_string(l);
    else if (sees(l, "//") || sees(l, "**") || (char_is_among(c, "=!<>") && peek(l, 1) == '='))
        emit_next(l, LEX_SYMBOL, 2);
    else if (char_is_among(c, "+-*/%~[](){}<>=.:|,"))
        emit_next(l, LEX_SYMBOL, 1);
    else
        run_fail(l->r, "unexpected '%s'", string_utf8(l->r, string_slice(l->source, l->at, l->at + 1)));
}

/* ---- Tags ---- */

static bool has_sign(const Lexer *l, size_t ahead) { return char_is_among(peek(l, ahead), "-+"); }

static bool sees_close(const Lexer *l, size_t ahead, const char *close) {
    return string_has_at(l->source, l->at + ahead + has_sign(l, ahead), close);
}

/* A minus strips all the white space after a tag. Else it may lose one newline, unless it has a plus. */
static void pass_close(Lexer *l, bool trims) {
    Char sign = has_sign(l, 0) ? peek(l, 0) : 0;
    advance(l, sign ? 3 : 2);
    advance(l, sign == '-' ? spaces_at(l, 0) : !sign && trims && peek(l, 0) == '\n');
}

/* Emits the text up to the tag `ahead`. A minus strips all the white space before a tag. Else a block or a comment
 * loses its indentation, unless it has a plus. */
static void lex_text(Lexer *l, size_t ahead) {
    Char kind = peek(l, ahead + 1), sign = peek(l, ahead + 2);
    size_t end = l->at + ahead, cut = end;
    while (cut > l->at && char_is_space(char_at(l->source, cut - 1)) &&
           (sign == '-' || char_at(l->source, cut - 1) != '\n'))
        cut--;
    bool indented = char_is_among(kind, "%#") && sign != '+' && (!cut || char_at(l->source, cut - 1) == '\n');
    if (sign != '-' && !indented) cut = end;
    if (cut > l->at) emit_next(l, LEX_TEXT, cut - l->at);
    advance(l, end - l->at);
}

/* Where the close starts of a block that is just this word; or 0. */
static size_t close_of_block(const Lexer *l, size_t ahead, const char *word) {
    if (!string_has_at(l->source, l->at + ahead, "{%")) return 0;
    ahead += 2 + has_sign(l, ahead + 2);
    ahead += spaces_at(l, ahead);
    if (!string_has_at(l->source, l->at + ahead, word)) return 0;
    ahead += strlen(word);
    ahead += spaces_at(l, ahead);
    return sees_close(l, ahead, "%}") ? ahead : 0;
}

static void lex_raw(Lexer *l) {
    advance(l, close_of_block(l, 0, "raw"));
    pass_close(l, false);
    size_t length = 0;
    while (peek(l, length) != PAST_END && !close_of_block(l, length, "endraw"))
        length++;
    if (peek(l, length) == PAST_END) run_fail(l->r, "a raw block has no endraw");
    lex_text(l, length);
    advance(l, close_of_block(l, 0, "endraw"));
    pass_close(l, true);
}

static void pass_comment(Lexer *l) {
    size_t length = 2 + has_sign(l, 2);
    while (peek(l, length) != PAST_END && !sees_close(l, length, "#}"))
        length++;
    if (peek(l, length) == PAST_END) run_fail(l->r, "a comment has no end");
    advance(l, length);
    pass_close(l, true);
}

/* Inside brackets a tag cannot close, as in {{ {'a': {}} }}. */
static void lex_tag(Lexer *l) {
    bool is_block = sees(l, "{%");
    const char *close = is_block ? "%}" : "}}";
    int line = l->r->line;
    emit_next(l, LEX_SYMBOL, 2);
    advance(l, has_sign(l, 0));
    for (int open = 0; running(l->r);) {
        advance(l, spaces_at(l, 0));
        if (open <= 0 && sees_close(l, 0, close)) break;
        if (peek(l, 0) == PAST_END) {
            l->r->line = line;
            run_fail(l->r, "a tag has no %s, or leaves a bracket open", close);
            return;
        }
        open += char_is_among(peek(l, 0), "([{") - char_is_among(peek(l, 0), ")]}");
        lex_word(l);
    }
    emit(l, LEX_SYMBOL, string_value(string_from(l->r, str_of(close), 0)));
    pass_close(l, is_block);
}

/* Without a byte-order mark and a last newline, and with each line ending in "\n". */
static String normalized(Run *r, String s) {
    String out = {0};
    for (size_t i = char_at(s, 0) == 0xfeff; i < s.length; i++)
        if (!string_has_at(s, i, "\r\n")) string_append_char(r, &out, char_at(s, i) == '\r' ? '\n' : s.at[i]);
    return string_slice(out, 0, out.length - (char_at(out, out.length - 1) == '\n'));
}

void lex(Run *r, Str source, Lexemes *lexemes) {
    if (source.length > MAX_SOURCE_BYTES) run_fail(r, "it has more than %d bytes", MAX_SOURCE_BYTES);
    Lexer l = {r, normalized(r, string_from(r, source, 0)), 0, lexemes};
    r->line = 1;
    while (peek(&l, 0) != PAST_END && running(r)) {
        size_t length = 0;
        while (peek(&l, length) != PAST_END && !(peek(&l, length) == '{' && char_is_among(peek(&l, length + 1), "{%#")))
            length++;
        lex_text(&l, length);
        if (sees(&l, "{#"))
            pass_comment(&l);
        else if (close_of_block(&l, 0, "raw"))
            lex_raw(&l);
        else if (peek(&l, 0) != PAST_END)
            lex_tag(&l);
    }
    emit(&l, LEX_END, undefined());
}
