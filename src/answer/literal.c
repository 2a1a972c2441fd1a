#include "answer/literal.h"

#include <ctype.h>

#include "answer/formats.h"

/* A template must be able to print the value again, and its depth is bounded too. */
enum { MAX_DEPTH = 32 };

static void skip_white(Str *text) {
    while (text->length && is_white(text->data[0]))
        *text = str_from(*text, 1);
}

/* Moves past white space, and past `word` if that is next. */
static bool accept(Str *text, const char *word) {
    skip_white(text);
    if (!str_starts(*text, word)) return false;
    *text = str_from(*text, strlen(word));
    return true;
}

static bool is_blank(Str text) { return !without_white_edges(text).length; }

static Str take_until_one_of(Str *text, const char *ends) {
    size_t length = 0;
    while (length < text->length && !is_one_of(text->data[length], ends))
        length++;
    return without_white_edges(str_take(text, length));
}

/* ---- Strings ---- */

static bool read_hex(Str *text, size_t digits, uint32_t *number) {
    char copy[9] = "";
    assert(digits < sizeof copy);
    if (text->length < digits) return false;
    memcpy(copy, str_take(text, digits).data, digits);
    *number = (uint32_t)strtoul(copy, NULL, 16);
    return strspn(copy, "0123456789abcdefABCDEF") == digits;
}

static bool read_code_point(Str *text, size_t digits, Text *string) {
    uint32_t code;
    if (!read_hex(text, digits, &code)) return false;
    if (code >= 0xd800 && code < 0xdc00 && str_starts(*text, "\\u")) {
        str_take(text, 2);
        uint32_t low;
        if (!read_hex(text, 4, &low)) return false;
        if (low < 0xdc00 || low > 0xdfff) return false;
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return false;
    text_append_character(string, (int32_t)code);
    return true;
}

/* What follows a backslash. As in Python, one that escapes nothing stays. */
static bool read_escape(Str *text, Text *string) {
    static const char letters[] = "bfnrt\\/\"'";
    static const char meanings[] = "\b\f\n\r\t\\/\"'";
    if (!text->length) return false;
    char letter = str_take(text, 1).data[0];
    if (letter == 'x') return read_code_point(text, 2, string);
    if (letter == 'u') return read_code_point(text, 4, string);
    if (letter == 'U') return read_code_point(text, 8, string);
    if (is_one_of(letter, letters)) {
        text_append_character(string, meanings[strchr(letters, letter) - letters]);
    } else {
        char both[] = {'\\', letter};
        text_append(string, (Str){both, sizeof both});
    }
    return true;
}

static const char *quote_at(Str text) {
    static const char *const quotes[] = {"\"", "'", GEMMA_QUOTE};
    for (size_t i = 0; i < COUNT(quotes); i++)
        if (str_starts(text, quotes[i])) return quotes[i];
    return NULL;
}

static bool read_quoted(Str *text, Text *string) {
    skip_white(text);
    const char *quote = quote_at(*text);
    if (!quote) return false;
    bool has_escapes = strlen(quote) == 1;
    str_take(text, strlen(quote));
    while (!str_starts(*text, quote)) {
        if (!text->length) return false;
        Str byte = str_take(text, 1);
        if (has_escapes && byte.data[0] == '\\') {
            if (!read_escape(text, string)) return false;
        } else {
            text_append(string, byte);
        }
    }
    str_take(text, strlen(quote));
    return true;
}

void literal_write_string(Str string, Text *json) {
    json_t *value = text_json(string, json->err);
    check_json(!value, json->err);
    if (value) json_write(value, json);
    json_decref(value);
}

static bool copy_string(Str *text, Text *json) {
    Text string = {.err = json->err};
    bool is_valid = read_quoted(text, &string);
    literal_write_string(text_str(&string), json);
    free(string.at);
    return is_valid;
}

/* ---- Values ---- */

static bool is_number(Str word, Error *err) {
    if (!word.length || (word.data[0] != '-' && !isdigit((uint8_t)word.data[0]))) return false;
    json_error_t problem;
    json_t *number = json_read(word, &problem);
    check_json(!number && !problem.text[0], err);
    bool is_valid = number != NULL;
    json_decref(number);
    return is_valid;
}

static bool copy_word(Str *text, Text *json) {
    Str word = take_until_one_of(text, ",]})");
    if (str_is_among(word, "true True"))
        text_append(json, str_of("true"));
    else if (str_is_among(word, "false False"))
        text_append(json, str_of("false"));
    else if (str_is_among(word, "null None"))
        text_append(json, str_of("null"));
    else if (is_number(word, json->err))
        text_append(json, word);
    else
        return false;
    return true;
}

/* A key, quoted or bare, and the `separator` after it. */
static bool read_key(Str *text, const char *separator, Text *key) {
    skip_white(text);
    if (quote_at(*text)) {
        if (!read_quoted(text, key)) return false;
    } else {
        text_append(key, take_until_one_of(text, ":=,{}[]()\"'<"));
        if (!key->count) return false;
    }
    return accept(text, separator);
}

static bool copy_key(Str *text, const char *separator, Text *json) {
    Text key = {.err = json->err};
    bool is_valid = read_key(text, separator, &key);
    literal_write_string(text_str(&key), json);
    text_append(json, str_of(": "));
    free(key.at);
    return is_valid;
}

/* After an item comes a comma, which Python allows after the last one too, or the closing bracket, which stays. */
static bool read_item_end(Str *text, const char *close) {
    if (accept(text, ",")) return true;
    return str_starts(*text, close);
}

static bool copy_value(Str *text, int depth, Text *json);

/* What follows an opening bracket. With a `separator`, each item has a key before that, and they make an object. */
static bool copy_items(Str *text, const char *separator, const char *close, int depth, Text *json) {
    if (depth == MAX_DEPTH) return false;
    text_append(json, str_of(separator ? "{" : "["));
    bool is_first = true;
    while (!accept(text, close)) {
        if (!is_first) text_append(json, str_of(", "));
        is_first = false;
        if (separator) {
            if (!copy_key(text, separator, json)) return false;
        }
        if (!copy_value(text, depth + 1, json)) return false;
        if (!read_item_end(text, close)) return false;
    }
    text_append(json, str_of(separator ? "}" : "]"));
    return true;
}

static bool copy_value(Str *text, int depth, Text *json) {
    if (accept(text, "{")) return copy_items(text, ":", "}", depth, json);
    if (accept(text, "[")) return copy_items(text, NULL, "]", depth, json);
    if (accept(text, "(")) return copy_items(text, NULL, ")", depth, json);
    if (quote_at(*text)) return copy_string(text, json);
    return copy_word(text, json);
}

bool literal_read(Str text, Text *json) {
    if (!copy_value(&text, 0, json)) return false;
    return is_blank(text);
}

/* ---- Calls ---- */

typedef struct {
    Text name, arguments, id, type;
} CallFields;

/* Some models write the object as a string. */
static bool read_arguments(Str *text, Text *json) {
    skip_white(text);
    if (!quote_at(*text)) return copy_value(text, 0, json);
    Text string = {.err = json->err};
    bool is_valid = read_quoted(text, &string);
    if (is_valid) is_valid = literal_read(text_str(&string), json);
    free(string.at);
    return is_valid;
}

/* Any other field, or one that comes twice, would be lost. */
static bool read_field(Str *text, Str key, CallFields *call) {
    if (str_is(key, "name") && !call->name.count) return read_quoted(text, &call->name);
    if (str_is(key, "id") && !call->id.count) return read_quoted(text, &call->id);
    if (str_is_among(key, "arguments parameters") && !call->arguments.count)
        return read_arguments(text, &call->arguments);
    if (!str_is(key, "type")) return false;
    if (!read_quoted(text, &call->type)) return false;
    return str_is(text_str(&call->type), "function");
}

static bool read_call_object(Str *text, CallFields *call) {
    while (!accept(text, "}")) {
        Text key = {.err = call->name.err};
        bool is_valid = read_key(text, ":", &key);
        if (is_valid) is_valid = read_field(text, text_str(&key), call);
        free(key.at);
        if (!is_valid) return false;
        if (!read_item_end(text, "}")) return false;
    }
    if (!call->arguments.count) text_append(&call->arguments, str_of("{}"));
    return true;
}

static bool read_python_call(Str *text, CallFields *call) {
    text_append(&call->name, take_until_one_of(text, " \n,{}[]()\"'"));
    if (!accept(text, "(")) return false;
    return copy_items(text, "=", ")", 0, &call->arguments);
}

static bool read_call(Str *text, json_t *calls, Error *err) {
    CallFields call = {.name.err = err, .arguments.err = err, .id.err = err, .type.err = err};
    bool is_valid;
    if (accept(text, "{"))
        is_valid = read_call_object(text, &call);
    else
        is_valid = read_python_call(text, &call);
    if (is_valid)
        is_valid = literal_add_call(calls, text_str(&call.name), text_str(&call.arguments), text_str(&call.id), err);
    free(call.name.at);
    free(call.arguments.at);
    free(call.id.at);
    free(call.type.at);
    return is_valid;
}

bool literal_read_calls(Str text, json_t *calls, Error *err) {
    if (accept(&text, "[")) {
        do {
            if (!read_call(&text, calls, err)) return false;
            if (!read_item_end(&text, "]")) return false;
        } while (!accept(&text, "]"));
    } else {
        if (!read_call(&text, calls, err)) return false;
    }
    return is_blank(text);
}

bool literal_add_call(json_t *calls, Str name, Str arguments, Str id, Error *err) {
    if (!name.length || !str_starts(arguments, "{")) return false;
    for (size_t i = 0; i < name.length; i++)
        if ((uint8_t)name.data[i] < ' ') return false;
    json_t *call = json_pack("{s:o, s:o, s:o}", "name", text_json(name, err), "arguments", text_json(arguments, err),
                             "id", text_json(id, err));
    check_json(json_array_append_new(calls, call), err);
    return !failed(err);
}
