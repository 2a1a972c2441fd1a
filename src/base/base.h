/* What every file needs: small macros and a borrowed string. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <assert.h> /* for our own mistakes, and only in checked builds: the product never aborts */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { CACHE_LINE = 64 }; /* bytes */

static inline size_t divide_up(size_t n, size_t step) { return (n + step - 1) / step; }
static inline size_t round_up(size_t n, size_t step) { return divide_up(n, step) * step; }

/* Bytes that someone else owns, with no terminator. */
typedef struct {
    const char *data;
    size_t length;
} Str;

static inline Str str_of(const char *text) { return (Str){text, strlen(text)}; }
static inline bool str_equal(Str a, Str b) { return a.length == b.length && !memcmp(a.data, b.data, a.length); }
static inline Str str_from(Str s, size_t start) { return (Str){s.data + start, s.length - start}; }
static inline bool str_starts(Str s, const char *prefix) {
    return s.length >= strlen(prefix) && !memcmp(s.data, prefix, strlen(prefix));
}
static inline bool str_ends(Str s, const char *suffix) {
    return s.length >= strlen(suffix) && str_starts(str_from(s, s.length - strlen(suffix)), suffix);
}
static inline bool str_holds(Str s, Str part) { return memmem(s.data, s.length, part.data, part.length); }
static inline bool str_is(Str a, const char *text) { return str_equal(a, str_of(text)); }

/* Takes the first `length` bytes off `text`. */
static inline Str str_take(Str *text, size_t length) {
    Str taken = {text->data, length};
    *text = str_from(*text, length);
    return taken;
}

static inline bool is_one_of(char c, const char *set) { return c && strchr(set, c); }
static inline bool is_white(char c) { return is_one_of(c, " \t\r\n"); }

static inline Str without_white_edges(Str text) {
    while (text.length && is_white(text.data[0]))
        text = str_from(text, 1);
    while (text.length && is_white(text.data[text.length - 1]))
        text.length--;
    return text;
}

/* Takes the first word off a list of words that are parted by spaces. */
static inline Str take_word(const char **words) {
    Str word = {*words, strcspn(*words, " ")};
    *words += word.length;
    if (**words == ' ') (*words)++;
    return word;
}

static inline bool str_is_among(Str s, const char *words) {
    if (!words) return false;
    while (*words)
        if (str_equal(s, take_word(&words))) return true;
    return false;
}

/* For qsort: -1, 0 or 1, as `a` is less than `b`, equal to it, or greater. */
static inline int compare_integers(int64_t a, int64_t b) {
    if (a == b) return 0;
    return a < b ? -1 : 1;
}

/* The two arguments of "%.*s", cut short so that a string from a file cannot crowd out the rest of a message. */
#define STR_ARGS(s) (int)MIN((s).length, 120), (s).data

#endif
