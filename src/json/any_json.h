/* JSON that people and models wrote, as Jansson's values. Jansson alone refuses three things that are valid: a number
 * too large for 64 bits, a NUL in a key, and half of a surrogate pair. So it reads and writes only the scalars here.
 * This needs nothing else of Decant, since the command has a copy too. */
#ifndef JSON_ANY_JSON_H
#define JSON_ANY_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* Half of a surrogate pair becomes U+FFFD. On failure it gives NULL, and sets the `text`, `line` and `position` of
 * `problem`, which may be NULL. That text is empty if there was no memory. */
json_t *any_json_load(const char *text, size_t length, json_error_t *problem);

/* The same, but it counts `values_left` down, and fails for a value past that. Each may take over 200 bytes. */
json_t *any_json_load_within(const char *text, size_t length, size_t *values_left, json_error_t *problem);

/* One line, spaced as Python does it. Release it with free. NULL if there is no memory. */
char *any_json_dump(const json_t *value);

/* The spelling of a number that is too large, or NULL for any other value. To Jansson, such a number is a string. */
const char *any_json_large_number(const json_t *value);

static inline bool any_json_is_text(const json_t *value) {
    return json_is_string(value) && !any_json_large_number(value);
}

#endif
