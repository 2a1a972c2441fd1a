#include "jinja/string.h"

#include <stdio.h>
#include <utf8proc.h>

enum { MAX_CHARS = 8 << 20, MAX_UTF8_BYTES = 4, SHARP_S = 0xdf };

/* The string that ends where `used` does may grow in place, so `text = text + more` in a loop takes linear time. */
typedef struct StringBuffer {
    size_t used, capacity;
    Char at[];
} StringBuffer;

bool char_is_space(Char c) {
    if (c < 128) return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ');
    utf8proc_category_t category = utf8proc_category(c);
    return c == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

static bool can_grow_in_place(const String *s, size_t count) {
    const StringBuffer *buffer = s->buffer;
    if (!buffer) return false;
    return s->at + s->length == buffer->at + buffer->used && count <= buffer->capacity - buffer->used;
}

/* Makes `s` longer by `count` characters, and gives them to fill in. */
static Char *extend(JinjaRun *r, String *s, size_t count) {
    assert(count > 0);
    if (count > MAX_CHARS - s->length) run_fail(r, "a text has more than %d characters", MAX_CHARS);
    if (!run_spend(r, count)) return NULL;
    StringBuffer *buffer = s->buffer;
    if (!can_grow_in_place(s, count)) {
        size_t capacity = MIN(2 * s->length + count, MAX_CHARS);
        buffer = run_allocate(r, 1, sizeof *buffer + capacity * sizeof(Char));
        if (!buffer) return NULL;
        *buffer = (StringBuffer){.used = s->length, .capacity = capacity};
        if (s->length) memcpy(buffer->at, s->at, s->length * sizeof(Char));
        *s = (String){.at = buffer->at, .length = s->length, .buffer = buffer};
    }
    s->length += count;
    buffer->used += count;
    return buffer->at + buffer->used - count;
}

void string_append(JinjaRun *r, String *s, String more) {
    if (!s->length) {
        *s = more;
    } else if (more.length) {
        Char *room = extend(r, s, more.length);
        if (room) memcpy(room, more.at, more.length * sizeof(Char));
    }
}

void string_append_char(JinjaRun *r, String *s, Char c) {
    Char *room = extend(r, s, 1);
    if (room) *room = c;
}

static void append_utf8(JinjaRun *r, String *s, Str utf8, Char mark) {
    for (size_t at = 0; at < utf8.length && running(r);) {
        Char c;
        utf8proc_ssize_t read =
            utf8proc_iterate((const uint8_t *)utf8.data + at, (utf8proc_ssize_t)(utf8.length - at), &c);
        if (read < 0) {
            run_fail(r, "this is not UTF-8 text (see byte %zu); save it as UTF-8", at);
            return;
        }
        string_append_char(r, s, c | mark);
        at += (size_t)read;
    }
}

String string_from(JinjaRun *r, Str utf8, Char mark) {
    String s = {0};
    size_t capacity = MIN(utf8.length, MAX_CHARS);
    StringBuffer *buffer = run_allocate(r, 1, sizeof *buffer + capacity * sizeof(Char));
    if (!buffer) return s;
    buffer->capacity = capacity;
    s = (String){.at = buffer->at, .buffer = buffer};
    append_utf8(r, &s, utf8, mark);
    return s;
}

void string_append_format(JinjaRun *r, String *s, const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if ((size_t)length >= sizeof text) run_unsupported(r, "a formatted value of %d characters", length);
    append_utf8(r, s, str_of(text), 0);
}

const char *string_utf8(JinjaRun *r, String s) {
    uint8_t *text = run_allocate(r, s.length + 1, MAX_UTF8_BYTES);
    if (!text) return "";
    uint8_t *end = text;
    for (size_t i = 0; i < s.length; i++)
        end += utf8proc_encode_char(char_at(s, i), end);
    return (const char *)text;
}

bool string_has_at(String s, size_t at, const char *ascii) {
    for (size_t i = 0; ascii[i]; i++)
        if (char_at(s, at + i) != ascii[i]) return false;
    return true;
}

bool string_is(String s, const char *ascii) { return string_has_at(s, 0, ascii) && s.length == strlen(ascii); }

int string_compare(JinjaRun *r, String a, String b) {
    size_t same = 0;
    while (same < a.length && char_at(a, same) == char_at(b, same))
        same++;
    run_spend(r, same + 1);
    return char_at(a, same) - char_at(b, same);
}

size_t string_find(JinjaRun *r, String s, String part, size_t from) {
    for (size_t at = from; at + part.length <= s.length && running(r); at++)
        if (!string_compare(r, string_slice(s, at, at + part.length), part)) return at;
    return NOT_FOUND;
}

static bool strips(JinjaRun *r, String s, size_t at, const String *set) {
    if (!run_spend(r, 1)) return false;
    if (!set) return char_is_space(char_at(s, at));
    return string_find(r, *set, string_slice(s, at, at + 1), 0) != NOT_FOUND;
}

String string_strip(JinjaRun *r, String s, const String *set, Sides sides) {
    size_t start = 0;
    size_t end = s.length;
    if (sides & LEFT) {
        while (start < end && strips(r, s, start, set))
            start++;
    }
    if (sides & RIGHT) {
        while (start < end && strips(r, s, end - 1, set))
            end--;
    }
    return string_slice(s, start, end);
}

void string_append_cased(JinjaRun *r, String *s, String more, LetterCase wanted) {
    for (size_t i = 0; i < more.length && running(r); i++) {
        Char c = char_at(more, i);
        Char mark = more.at[i] & FROM_DATA;
        if (wanted == LOWER) {
            string_append_char(r, s, utf8proc_tolower(c) | mark);
        } else if (c == SHARP_S) { /* ß becomes SS */
            string_append_char(r, s, 'S' | mark);
            string_append_char(r, s, 'S' | mark);
        } else {
            string_append_char(r, s, utf8proc_toupper(c) | mark);
        }
    }
}
