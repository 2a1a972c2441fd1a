/* What every file needs: small macros and a borrowed string. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

static inline size_t divide_up(size_t n, size_t step) { return (n + step - 1) / step; }
static inline size_t round_up(size_t n, size_t step) { return divide_up(n, step) * step; }

/* Bytes that someone else owns, with no terminator. */
typedef struct {
    const char *data;
    size_t length;
} Str;

static inline Str str_of(const char *text) { return (Str){text, strlen(text)}; }
static inline bool str_equal(Str a, Str b) { return a.length == b.length && !memcmp(a.data, b.data, a.length); }
static inline bool str_is(Str a, const char *text) { return str_equal(a, str_of(text)); }

/* The two arguments of "%.*s", cut short so that a string from a file cannot crowd out the rest of a message. */
#define STR_ARGS(s) (int)MIN((s).length, 120), (s).data

#endif
