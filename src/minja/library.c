/* Copies what a template needs from library/, which holds Jinja's operators and built-ins as macros.
 *
 * There, each paragraph defines one name, each line is one tag, and a comment stands before its paragraph. A macro can
 * only print. One that gives a truth prints something or nothing. One that gives another value prints nothing, and
 * leaves the value in `_result`: see VALUE_OF. `_own` and `_plain` come from guard.c, and `_undefined` is never set. */
#include <utf8proc.h>

#include "minja/writer.h"

static const char library[] = {
#include "library.inc"
    0};

enum { MAX_PARAGRAPHS = 256, LAST_CASED = 0x1e943 };

typedef struct {
    Str text; /* without the comments before it */
    Str name;
    bool is_needed;
} Paragraph;

static bool mentions(Str code, Str name) {
    const char *end = code.data + code.length;
    const char *from = code.data;
    for (;;) {
        const char *at = memmem(from, (size_t)(end - from), name.data, name.length);
        if (!at) return false;
        bool starts_word = at == code.data || !is_word_character((uint8_t)at[-1]);
        bool ends_word = at + name.length == end || !is_word_character((uint8_t)at[name.length]);
        if (starts_word && ends_word) return true;
        from = at + 1;
    }
}

static size_t read_paragraphs(Paragraph *paragraphs) {
    size_t count = 0;
    const char *start = strstr(library, "\n{%-");
    while (start && count < MAX_PARAGRAPHS) {
        const char *end = strstr(start, "\n\n");
        const char *name = strchr(start, '_');
        assert(end && name && name < end);
        paragraphs[count++] = (Paragraph){.text = {start, (size_t)(end - start)}, .name = {name, strcspn(name, " (")}};
        start = strstr(end, "\n{%-");
    }
    assert(!start); /* or else MAX_PARAGRAPHS is too small */
    return count;
}

static void need_what_is_mentioned(Paragraph *paragraphs, size_t count, Str code) {
    for (size_t i = 0; i < count; i++) {
        if (paragraphs[i].is_needed || !mentions(code, paragraphs[i].name)) continue;
        paragraphs[i].is_needed = true;
        need_what_is_mentioned(paragraphs, count, paragraphs[i].text);
    }
}

/* minja knows neither \u nor \U, so each becomes its character. */
static void put_unescaped(MinjaWriter *w, Str text) {
    while (text.length) {
        size_t length = text.data[0] == '\\' ? 2 : 1;
        if (str_starts(text, "\\u") || str_starts(text, "\\U")) {
            char digits[9] = {0};
            memcpy(digits, text.data + 2, text.data[1] == 'u' ? 4 : 8);
            text_append_character(w->out, (int32_t)strtol(digits, NULL, 16));
            length += strlen(digits);
        } else {
            text_append(w->out, (Str){text.data, length});
        }
        text = str_from(text, length);
    }
}

/* minja changes the case of ASCII alone. */
static void put_cases(MinjaWriter *w, const char *name, LetterCase wanted) {
    String pairs = {0};
    for (Char c = 128; c <= LAST_CASED; c++) {
        Char cased = wanted == UPPER ? utf8proc_toupper(c) : utf8proc_tolower(c);
        if (cased == c) continue;
        if (pairs.length) string_append_char(w->r, &pairs, ' ');
        string_append_char(w->r, &pairs, c);
        string_append_char(w->r, &pairs, ':');
        string_append_cased(w->r, &pairs, (String){.at = &c, .length = 1}, wanted);
    }
    put_line(w, "{%- set $s = $q %}", name, pairs);
}

void put_library(MinjaWriter *w, Str code) {
    Paragraph paragraphs[MAX_PARAGRAPHS];
    size_t count = read_paragraphs(paragraphs);
    need_what_is_mentioned(paragraphs, count, code);
    for (const Paragraph *paragraph = paragraphs; paragraph < paragraphs + count; paragraph++) {
        if (!paragraph->is_needed) continue;
        if (str_is(paragraph->name, "_upper")) put_cases(w, "_capitals", UPPER);
        if (str_is(paragraph->name, "_lower")) put_cases(w, "_smalls", LOWER);
        put_unescaped(w, paragraph->text);
    }
}
