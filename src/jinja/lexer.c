#include "jinja/lexer.h"

#include <errno.h>
#include <utf8proc.h>

enum { MAX_SOURCE_BYTES = 1 << 20 };
enum { DELIMITER_LENGTH = 2 }; /* of what opens or closes a tag, such as {% */
enum { NOT_A_DIGIT = 16 };     /* too large for any base */
enum { BYTE_ORDER_MARK = 0xfeff };

typedef struct {
    JinjaRun *r;
    String source;
    size_t at;
    Lexemes *out;
} Lexer;

static Char peek(const Lexer *l, size_t ahead) { return char_at(l->source, l->at + ahead); }
static bool sees(const Lexer *l, const char *text) { return string_has_at(l->source, l->at, text); }

static void advance(Lexer *l, size_t count) {
    for (; count && l->at < l->source.length; count--) {
        if (peek(l, 0) == '\n') l->r->line++;
        l->at++;
    }
}

static size_t spaces_at(const Lexer *l, size_t ahead) {
    size_t count = 0;
    while (char_is_space(peek(l, ahead + count)))
        count++;
    return count;
}

static void emit(Lexer *l, LexemeKind kind, JinjaValue value) {
    if (value.kind == STRING) value.string.buffer = NULL;
    Lexeme lexeme = {.kind = kind, .line = l->r->line, .value = value};
    (void)vec_push(l->out, lexeme, l->r->err);
}

static void emit_next(Lexer *l, LexemeKind kind, size_t length) {
    emit(l, kind, string_value(string_slice(l->source, l->at, l->at + length)));
    advance(l, length);
}

/* ---- Inside a tag ---- */

static int digit_value(Char c) {
    if (char_is_digit(c)) return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    if (c >= 'A' && c <= 'F') return c - 'A' + 10;
    return NOT_A_DIGIT;
}

static Char take_code(Lexer *l, int base, int least, int most) {
    int64_t code = 0;
    int count = 0;
    for (; count < most && digit_value(peek(l, 0)) < base; count++) {
        code = code * base + digit_value(peek(l, 0));
        advance(l, 1);
    }
    if (count >= least && code < 0x110000 && utf8proc_codepoint_valid((Char)code)) return (Char)code;
    run_fail(l->r, "an escape in a string names no character");
    return 0;
}

/* From the letter before the digits. */
static Char take_hex_code(Lexer *l, int digits) {
    advance(l, 1);
    return take_code(l, 16, digits, digits);
}

/* After the backslash. One that starts no escape stays. */
static Char take_escape(Lexer *l) {
    static const char letters[] = "\\'\"abfnrtv";
    static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
    Char c = peek(l, 0);
    if (c == 'x') return take_hex_code(l, 2);
    if (c == 'u') return take_hex_code(l, 4);
    if (c == 'U') return take_hex_code(l, 8);
    if (digit_value(c) < 8) return take_code(l, 8, 1, 3);
    if (!char_is_among(c, letters)) return '\\';
    advance(l, 1);
    return meanings[strchr(letters, c) - letters];
}

static void lex_string(Lexer *l) {
    Char quote = peek(l, 0);
    int line = l->r->line;
    String s = {0};
    advance(l, 1);
    while (peek(l, 0) != quote && running(l->r)) {
        Char c = peek(l, 0);
        advance(l, 1);
        if (c == PAST_END) {
            l->r->line = line;
            run_fail(l->r, "a string has no end");
        } else if (c == '\\' && peek(l, 0) == '\n') {
            advance(l, 1); /* the line goes on */
        } else if (c == '\\') {
            string_append_char(l->r, &s, take_escape(l));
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

/* An underscore may stand before each. */
static void take_digits(Lexer *l, String *s, int base) {
    for (;;) {
        size_t skipped = peek(l, 0) == '_' ? 1 : 0;
        if (digit_value(peek(l, skipped)) >= base) return;
        advance(l, skipped);
        take_char(l, s);
    }
}

static int base_of_number(const Lexer *l) {
    if (sees(l, "0x")) return 16;
    if (sees(l, "0o")) return 8;
    if (sees(l, "0b")) return 2;
    return 10;
}

/* 1 if a plus or a minus is there, else 0. */
static size_t sign_length(const Lexer *l, size_t ahead) { return char_is_among(peek(l, ahead), "-+") ? 1 : 0; }

/* Either may be missing. */
static void take_fraction_and_exponent(Lexer *l, String *digits) {
    if (peek(l, 0) == '.' && char_is_digit(peek(l, 1))) {
        take_char(l, digits);
        take_digits(l, digits, 10);
    }
    if (char_is_among(peek(l, 0), "eE") && char_is_digit(peek(l, 1 + sign_length(l, 1)))) {
        take_char(l, digits);
        take_char(l, digits); /* the sign, or the first digit */
        take_digits(l, digits, 10);
    }
}

static JinjaValue integer_of_digits(JinjaRun *r, String digits, int base) {
    const char *text = string_utf8(r, digits);
    errno = 0;
    long long integer = strtoll(text, NULL, base);
    if (errno) return (JinjaValue){.kind = LARGE_INTEGER, .string = digits};
    return integer_value(integer);
}

/* Right after a dot it is an index, as in `pairs.0.1`. */
static void lex_number(Lexer *l) {
    int base = base_of_number(l);
    bool may_be_real = base == 10 && char_before(l->source, l->at) != '.';
    if (base != 10) advance(l, strlen("0x"));
    String digits = {0};
    take_digits(l, &digits, base);
    size_t whole_length = digits.length;
    if (may_be_real) take_fraction_and_exponent(l, &digits);
    if (digits.length > whole_length)
        emit(l, LEX_CONSTANT, real_value(strtod(string_utf8(l->r, digits), NULL)));
    else
        emit(l, LEX_CONSTANT, integer_of_digits(l->r, digits, base));
}

static bool is_name_char(Char c) {
    utf8proc_category_t category = utf8proc_category(c);
    return c == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND);
}

static void lex_name(Lexer *l) {
    size_t length = 1;
    while (is_name_char(peek(l, length)))
        length++;
    emit_next(l, LEX_NAME, length);
}

static void lex_word(Lexer *l) {
    Char c = peek(l, 0);
    if (char_is_digit(c))
        lex_number(l);
    else if (is_name_char(c))
        lex_name(l);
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

static bool sees_open(const Lexer *l, size_t ahead) {
    return peek(l, ahead) == '{' && char_is_among(peek(l, ahead + 1), "{%#");
}

static bool sees_close(const Lexer *l, size_t ahead, const char *close) {
    return string_has_at(l->source, l->at + ahead + sign_length(l, ahead), close);
}

/* A minus strips all the white space after a tag. Else it may lose one newline, unless it has a plus. */
static void pass_close(Lexer *l, bool trims) {
    Char first = peek(l, 0);
    advance(l, sign_length(l, 0) + DELIMITER_LENGTH);
    if (first == '-')
        advance(l, spaces_at(l, 0));
    else if (first != '+' && trims && peek(l, 0) == '\n')
        advance(l, 1);
}

/* Where the white space starts that stands before `end`, in the text that is still to be read. */
static size_t start_of_spaces(const Lexer *l, size_t end, bool crosses_lines) {
    size_t start = end;
    for (; start > l->at; start--) {
        Char c = char_before(l->source, start);
        if (!char_is_space(c) || (c == '\n' && !crosses_lines)) break;
    }
    return start;
}

/* Emits the text up to the tag `ahead`. A minus strips all the white space before a tag. Else a block or a comment
 * loses its indentation, unless it has a plus. */
static void lex_text(Lexer *l, size_t ahead) {
    bool is_block_or_comment = char_is_among(peek(l, ahead + 1), "%#");
    Char sign = peek(l, ahead + DELIMITER_LENGTH);
    size_t tag_start = l->at + ahead;
    size_t text_end = tag_start;
    if (sign == '-') {
        text_end = start_of_spaces(l, tag_start, true);
    } else if (is_block_or_comment && sign != '+') {
        size_t start = start_of_spaces(l, tag_start, false);
        bool starts_line = start == 0 || char_before(l->source, start) == '\n';
        if (starts_line) text_end = start;
    }
    if (text_end > l->at) emit_next(l, LEX_TEXT, text_end - l->at);
    advance(l, tag_start - l->at);
}

/* Where the close starts of a block that is just this word; or 0. */
static size_t close_of_block(const Lexer *l, size_t ahead, const char *word) {
    if (!string_has_at(l->source, l->at + ahead, "{%")) return 0;
    ahead += DELIMITER_LENGTH;
    ahead += sign_length(l, ahead);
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
    size_t length = DELIMITER_LENGTH + sign_length(l, DELIMITER_LENGTH);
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
    emit_next(l, LEX_SYMBOL, DELIMITER_LENGTH);
    advance(l, sign_length(l, 0));
    int open_brackets = 0;
    while (running(l->r)) {
        advance(l, spaces_at(l, 0));
        if (open_brackets <= 0 && sees_close(l, 0, close)) break;
        if (peek(l, 0) == PAST_END) {
            l->r->line = line;
            run_fail(l->r, "a tag has no %s, or leaves a bracket open", close);
            return;
        }
        if (char_is_among(peek(l, 0), "([{")) open_brackets++;
        if (char_is_among(peek(l, 0), ")]}")) open_brackets--;
        lex_word(l);
    }
    emit(l, LEX_SYMBOL, string_value(string_from(l->r, str_of(close), 0)));
    pass_close(l, is_block);
}

/* Without a byte-order mark and a last newline, and with each line ending in "\n". */
static String normalized(JinjaRun *r, String s) {
    String out = {0};
    size_t start = char_at(s, 0) == BYTE_ORDER_MARK ? 1 : 0;
    for (size_t i = start; i < s.length; i++) {
        if (string_has_at(s, i, "\r\n")) continue;
        string_append_char(r, &out, char_at(s, i) == '\r' ? '\n' : s.at[i]);
    }
    size_t end = out.length;
    if (char_before(out, end) == '\n') end--;
    return string_slice(out, 0, end);
}

void lex(JinjaRun *r, Str source, Lexemes *lexemes) {
    if (source.length > MAX_SOURCE_BYTES) run_fail(r, "it has more than %d bytes", MAX_SOURCE_BYTES);
    Lexer l = {.r = r, .source = normalized(r, string_from(r, source, 0)), .out = lexemes};
    r->line = 1;
    while (peek(&l, 0) != PAST_END && running(r)) {
        size_t length = 0;
        while (peek(&l, length) != PAST_END && !sees_open(&l, length))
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
