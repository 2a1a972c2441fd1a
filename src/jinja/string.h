/* Strings of characters, as Python has them. Each character remembers whether it came from data, through all that a
 * template does to it. That is how text that a user typed stays apart from the template's own. */
#ifndef JINJA_STRING_H
#define JINJA_STRING_H

#include "jinja/run.h"

typedef int32_t Char;
enum { FROM_DATA = 1 << 30, PAST_END = -1 };

/* Starts out zeroed. Its characters never change, so a copy is a string of its own, and so is a slice. */
typedef struct {
    const Char *at;
    size_t length;
    struct StringBuffer *buffer; /* where there may be room after it; NULL in a string that threads share */
} String;

#define NOT_FOUND SIZE_MAX

/* Without its mark. */
static inline Char char_at(String s, size_t i) { return i < s.length ? s.at[i] & ~FROM_DATA : PAST_END; }
static inline Char char_before(String s, size_t i) { return i ? char_at(s, i - 1) : PAST_END; }

static inline bool char_is_digit(Char c) { return c >= '0' && c <= '9'; }
static inline bool char_is_among(Char c, const char *ascii) { return c > 0 && c < 128 && strchr(ascii, c); }
bool char_is_space(Char c);

String string_from(JinjaRun *r, Str utf8, Char mark); /* refuses what is not UTF-8 */
const char *string_utf8(JinjaRun *r, String s);       /* terminated, and "" on failure */

static inline String string_slice(String s, size_t start, size_t end) {
    if (start >= end) return (String){0};
    return (String){.at = s.at + start, .length = end - start, .buffer = s.buffer};
}

void string_append(JinjaRun *r, String *s, String more);
void string_append_char(JinjaRun *r, String *s, Char c);
void string_append_format(JinjaRun *r, String *s, const char *format, ...) PRINTF_LIKE(3);

bool string_has_at(String s, size_t at, const char *ascii);
bool string_is(String s, const char *ascii);
int string_compare(JinjaRun *r, String a, String b);
size_t string_find(JinjaRun *r, String s, String part, size_t from);

typedef enum { LEFT = 1, RIGHT = 2, BOTH = 3 } Sides;

/* Takes off those of `set`, or white space if that is NULL. */
String string_strip(JinjaRun *r, String s, const String *set, Sides sides);

typedef enum { LOWER, UPPER } LetterCase;
void string_append_cased(JinjaRun *r, String *s, String more, LetterCase wanted);

#endif
