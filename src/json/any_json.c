#include "json/any_json.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first byte of a string that stands for a large number. No UTF-8 text has it. */
#define NUMBER_MARK '\xff'

enum { MAX_DEPTH = 1024, ESCAPE_LENGTH = 6 };
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = 0xfc00 };

const char *any_json_large_number(const json_t *value) {
    const char *text = json_string_value(value);
    return text && text[0] == NUMBER_MARK ? text + 1 : NULL;
}

/* ---- Loading ---- */

typedef struct {
    char *at, *end; /* in a terminated copy of the text */
    int depth;
    size_t values_left;
    json_error_t *problem;
} JsonCursor;

/* Which half of a pair the escape at `text` is. Gives 0 for other text. */
static long surrogate_at(const char *text) {
    if (text[0] != '\\' || text[1] != 'u' || strspn(text + 2, "0123456789abcdefABCDEF") < 4) return 0;
    char digits[5] = "";
    memcpy(digits, text + 2, 4);
    long half = strtol(digits, NULL, 16) & SURROGATE_MASK;
    return half == HIGH_SURROGATE || half == LOW_SURROGATE ? half : 0;
}

static void replace_lone_surrogates(char *text) {
    static const char replacement[ESCAPE_LENGTH] = "\\ufffd";
    for (char *at = strchr(text, '\\'); at && at[1]; at = strchr(at + 2, '\\')) {
        long half = surrogate_at(at);
        if (half == HIGH_SURROGATE && surrogate_at(at + ESCAPE_LENGTH) == LOW_SURROGATE)
            at += ESCAPE_LENGTH;
        else if (half)
            memcpy(at, replacement, sizeof replacement);
    }
}

static json_t *refuse(JsonCursor *cursor, const char *why) {
    snprintf(cursor->problem->text, sizeof cursor->problem->text, "%s", why);
    return NULL;
}

static void skip_white(JsonCursor *cursor) { cursor->at += strspn(cursor->at, " \t\r\n"); }

static char peek(JsonCursor *cursor) {
    skip_white(cursor);
    return *cursor->at;
}

static bool take(JsonCursor *cursor, char symbol) {
    if (peek(cursor) != symbol) return false;
    cursor->at++;
    return true;
}

/* The symbol or space before the number has been read, so the mark can take its place. */
static json_t *large_number(char *digits, size_t length) {
    char before = digits[-1];
    digits[-1] = NUMBER_MARK;
    json_t *number = json_stringn_nocheck(digits - 1, length + 1);
    digits[-1] = before;
    return number;
}

static json_t *load_scalar(JsonCursor *cursor) {
    char *start = cursor->at;
    size_t flags = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    json_error_t problem = {0};
    json_t *value = json_loadb(start, (size_t)(cursor->end - start), flags, &problem);
    cursor->at += problem.position;
    if (value) return value;
    if (json_error_code(&problem) == json_error_numeric_overflow) return large_number(start, (size_t)problem.position);
    return refuse(cursor, problem.text);
}

static json_t *load_value(JsonCursor *cursor);

static bool load_item(JsonCursor *cursor, json_t *array) {
    json_t *item = load_value(cursor);
    return json_array_append_new(array, item) == 0; /* which fails for NULL */
}

static bool load_member(JsonCursor *cursor, json_t *object) {
    if (peek(cursor) != '"') {
        refuse(cursor, "a key in double quotes expected");
        return false;
    }
    json_t *key = load_scalar(cursor);
    if (!key) return false;
    json_t *value = NULL;
    if (take(cursor, ':'))
        value = load_value(cursor);
    else
        refuse(cursor, "':' expected");
    int failure = json_object_setn_new(object, json_string_value(key), json_string_length(key), value);
    json_decref(key);
    return !failure;
}

static bool load_contents(JsonCursor *cursor, json_t *container, char close) {
    if (take(cursor, close)) return true;
    do {
        if (close == ']') {
            if (!load_item(cursor, container)) return false;
        } else {
            if (!load_member(cursor, container)) return false;
        }
    } while (take(cursor, ','));
    if (take(cursor, close)) return true;
    refuse(cursor, close == ']' ? "',' or ']' expected" : "',' or '}' expected");
    return false;
}

static json_t *load_container(JsonCursor *cursor, json_t *container, char close) {
    cursor->depth++;
    bool loaded = load_contents(cursor, container, close);
    cursor->depth--;
    if (loaded) return container;
    json_decref(container);
    return NULL;
}

static json_t *load_value(JsonCursor *cursor) {
    if (cursor->depth == MAX_DEPTH) return refuse(cursor, "it is nested too deep");
    if (!cursor->values_left) return refuse(cursor, "it has too many values");
    cursor->values_left--;
    if (take(cursor, '[')) return load_container(cursor, json_array(), ']');
    if (take(cursor, '{')) return load_container(cursor, json_object(), '}');
    return load_scalar(cursor);
}

static json_t *load_whole(JsonCursor *cursor) {
    json_t *value = load_value(cursor);
    if (!value) return NULL;
    skip_white(cursor);
    if (cursor->at == cursor->end) return value;
    json_decref(value);
    return refuse(cursor, "there is more after the end of the value");
}

json_t *any_json_load_within(const char *text, size_t length, size_t *values_left, json_error_t *problem) {
    json_error_t unwanted;
    if (!problem) problem = &unwanted;
    *problem = (json_error_t){0};
    char *copy = calloc(length + 2, 1);
    if (!copy) return NULL;
    char *start = copy + 1; /* with room for a mark before it */
    memcpy(start, text, length);
    replace_lone_surrogates(start);

    JsonCursor cursor = {.at = start, .end = start + length, .values_left = *values_left, .problem = problem};
    json_t *value = load_whole(&cursor);
    *values_left = cursor.values_left;
    problem->position = (int)(cursor.at - start);
    problem->line = 1;
    for (const char *at = start; at < cursor.at; at++)
        if (*at == '\n') problem->line++;
    free(copy);
    return value;
}

json_t *any_json_load(const char *text, size_t length, json_error_t *problem) {
    size_t values_left = SIZE_MAX;
    return any_json_load_within(text, length, &values_left, problem);
}

/* ---- Dumping ---- */

/* With the fewest digits that give the same number. */
static bool dump_real(const json_t *value, FILE *out) {
    char text[40];
    size_t length = 0;
    for (size_t digits = 15; digits <= 17; digits++) {
        length = json_dumpb(value, text, sizeof text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
        json_t *again = json_loadb(text, length, JSON_DECODE_ANY, NULL);
        bool is_same = json_equal(value, again);
        json_decref(again);
        if (is_same) break;
    }
    if (!length) return false;
    return fwrite(text, length, 1, out) == 1;
}

static bool dump_value(const json_t *value, FILE *out);

static bool dump_array(const json_t *array, FILE *out) {
    fputs("[", out);
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i) fputs(", ", out);
        if (!dump_value(json_array_get(array, i), out)) return false;
    }
    fputs("]", out);
    return true;
}

static bool dump_object(const json_t *object, FILE *out) {
    const char *separator = "";
    const char *key;
    size_t key_length;
    json_t *value;
    fputs("{", out);
    json_object_keylen_foreach((json_t *)object, key, key_length, value) {
        fputs(separator, out);
        separator = ", ";
        json_t *name = json_stringn(key, key_length);
        bool dumped = dump_value(name, out);
        json_decref(name);
        fputs(": ", out);
        if (!dumped) return false;
        if (!dump_value(value, out)) return false;
    }
    fputs("}", out);
    return true;
}

static bool dump_value(const json_t *value, FILE *out) {
    if (json_is_array(value)) return dump_array(value, out);
    if (json_is_object(value)) return dump_object(value, out);
    if (json_is_real(value)) return dump_real(value, out);
    if (any_json_large_number(value)) return fputs(any_json_large_number(value), out) >= 0;
    return !json_dumpf(value, out, JSON_ENCODE_ANY);
}

char *any_json_dump(const json_t *value) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) return NULL;
    bool dumped = dump_value(value, out);
    if (ferror(out)) dumped = false;
    if (fclose(out) != 0) dumped = false;
    if (dumped) return text;
    free(text);
    return NULL;
}
