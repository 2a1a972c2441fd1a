/* Building JSON. Jansson takes NULL for any argument and then fails, so a lack of memory needs noticing only where
 * values are stored. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/text.h"
#include "json/any_json.h"

static inline void check_json(int failure, Error *err) {
    if (failure) fail(err, DECANT_NO_MEMORY, "out of memory");
}

/* Each takes over `value`. The second leaves a member that is there. */
static inline void json_put(json_t *object, const char *key, json_t *value, Error *err) {
    check_json(json_object_set_new(object, key, value), err);
}

static inline void json_put_default(json_t *object, const char *key, json_t *value, Error *err) {
    if (json_object_get(object, key))
        json_decref(value);
    else
        json_put(object, key, value, err);
}

/* A new object with the same members. Jansson's own copy leaves out those that it has no memory for. */
static inline json_t *object_copy(json_t *object, Error *err) {
    json_t *copy = json_object();
    check_json(!copy, err);
    const char *key;
    size_t key_length;
    json_t *value;
    json_object_keylen_foreach(object, key, key_length, value) {
        check_json(json_object_setn_nocheck(copy, key, key_length, value), err);
    }
    return copy;
}

/* With U+FFFD for what is not UTF-8. */
static inline json_t *text_json(Str text, Error *err) {
    Text valid = {.err = err};
    text_append_utf8(&valid, text);
    json_t *json = json_stringn(text_str(&valid).data, valid.count);
    free(valid.at);
    return json;
}

/* The bytes of a string; none for any other value. */
static inline Str json_text(const json_t *value) {
    return any_json_is_text(value) ? (Str){json_string_value(value), json_string_length(value)} : str_of("");
}

/* Any valid JSON, or NULL. `problem` may be NULL. */
static inline json_t *json_read(Str text, json_error_t *problem) {
    return any_json_load(text.data, text.length, problem);
}

/* Appends what json_read would read as `value`. */
static inline void json_write(const json_t *value, Text *out) {
    char *text = any_json_dump(value);
    check_json(!text, out->err);
    if (text) text_append(out, str_of(text));
    free(text);
}

#endif
