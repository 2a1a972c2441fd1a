#include "answer/calls.h"

#include "answer/constraint.h"
#include "answer/literal.h"
#include "answer/schema.h"

typedef enum { GOING_ON, WAITING, MALFORMED } Progress;

void calls_init(CallReader *reader, const CallFormat *format, const json_t *tools, AnswerMessage *message) {
    Text empty = {.err = message->err};
    *reader = (CallReader){.format = format,
                           .tools = tools,
                           .message = message,
                           .raw = empty,
                           .name = empty,
                           .id = empty,
                           .key = empty,
                           .arguments = empty,
                           .calls = json_array()};
    check_json(!reader->calls, message->err);
}

void calls_free(CallReader *reader) {
    free(reader->raw.at);
    free(reader->name.at);
    free(reader->id.at);
    free(reader->key.at);
    free(reader->arguments.at);
    json_decref(reader->calls);
}

static void forget_call(CallReader *reader) {
    reader->raw.count = 0;
    reader->name.count = 0;
    reader->id.count = 0;
    reader->arguments.count = 0;
    reader->value_type = VALUE_BY_SCHEMA;
    reader->depth = 0;
    reader->quote = NULL;
    json_array_clear(reader->calls);
}

static Progress go_to(CallReader *reader, const CallStep *step) {
    reader->step = step;
    reader->step_start = reader->raw.count;
    return GOING_ON;
}

static Progress next_step(CallReader *reader) { return go_to(reader, reader->step + 1); }

void calls_begin(CallReader *reader, Str name, Str raw) {
    assert(reader->format);
    forget_call(reader);
    reader->made_call = false;
    text_append(&reader->name, name);
    text_append(&reader->raw, raw);
    go_to(reader, reader->format->steps);
}

static Progress consume(CallReader *reader, AnswerCursor *cursor, size_t length) {
    text_append(&reader->raw, cursor_take(cursor, length));
    return GOING_ON;
}

/* What the current step has consumed. */
static Str step_text(const CallReader *reader) { return str_from(text_str(&reader->raw), reader->step_start); }

static void assign(Text *text, Str value) {
    text->count = 0;
    text_append(text, value);
}

/* ---- Markers and repeats ---- */

static Progress read_marker(CallReader *reader, AnswerCursor *cursor) {
    Match match = cursor_match(cursor, reader->step->text);
    if (match == MATCH_MAYBE) return WAITING;
    if (match == MATCH_NO) return MALFORMED;
    consume(reader, cursor, strlen(reader->step->text));
    return next_step(reader);
}

static Progress choose_repeat(CallReader *reader, const AnswerCursor *cursor) {
    const CallStep *first = reader->step + 1;
    assert(first->kind == STEP_MARKER);
    Match match = cursor_match(cursor, first->text);
    if (match == MATCH_MAYBE) return WAITING;
    if (match == MATCH_YES) return go_to(reader, first);
    return go_to(reader, call_step_partner(reader->step) + 1);
}

/* ---- Strings ---- */

static Progress read_in_string(CallReader *reader, AnswerCursor *cursor) {
    bool has_escapes = strlen(reader->quote) == 1;
    if (has_escapes && cursor->rest.data[0] == '\\') {
        if (cursor->rest.length >= 2) return consume(reader, cursor, 2);
        return cursor->is_last ? MALFORMED : WAITING;
    }
    Match match = cursor_match(cursor, reader->quote);
    if (match == MATCH_MAYBE) return WAITING;
    if (match == MATCH_NO) return consume(reader, cursor, 1);
    consume(reader, cursor, strlen(reader->quote));
    reader->quote = NULL;
    return GOING_ON;
}

static Progress open_string(CallReader *reader, AnswerCursor *cursor, const char *quote) {
    Match match = cursor_match(cursor, quote);
    if (match == MATCH_MAYBE) return WAITING;
    if (match == MATCH_NO) return MALFORMED;
    reader->quote = quote;
    return consume(reader, cursor, strlen(quote));
}

/* ---- Words and tagged values ---- */

static Progress read_word(CallReader *reader, AnswerCursor *cursor) {
    if (!is_one_of(cursor->rest.data[0], " \t\r\n<>[]{}()\"`")) return consume(reader, cursor, 1);
    Str word = step_text(reader);
    if (!word.length) return MALFORMED;
    switch (reader->step->kind) {
    case STEP_NAME:
        assign(&reader->name, word);
        reader->tool = schema_find_tool(reader->tools, word);
        break;
    case STEP_ID: assign(&reader->id, word); break;
    default:
        assert(reader->step->kind == STEP_IS_STRING);
        if (!str_is_among(word, "true false")) return MALFORMED;
        reader->value_type = str_is(word, "true") ? VALUE_STRING : VALUE_LITERAL;
    }
    return next_step(reader);
}

static Str without_outer_line_breaks(Str value) {
    if (str_starts(value, "\n")) value = str_from(value, 1);
    if (str_ends(value, "\n")) value.length--;
    return value;
}

static bool add_argument(CallReader *reader, Str value) {
    Text *json = &reader->arguments;
    Str key = text_str(&reader->key);
    if (json->count) json->count--; /* takes the closing brace off again */
    text_append(json, str_of(json->count ? ", " : "{"));
    literal_write_string(key, json);
    text_append(json, str_of(": "));
    switch (reader->value_type) {
    case VALUE_BY_SCHEMA: schema_write_value(reader->tool, key, value, json); break;
    case VALUE_STRING: literal_write_string(value, json); break;
    case VALUE_STRING_OR_NULL:
        if (str_is(value, "null"))
            text_append(json, value);
        else
            literal_write_string(value, json);
        break;
    case VALUE_LITERAL:
        if (!literal_read(value, json)) return false;
    }
    text_append(json, str_of("}"));
    return true;
}

static ValueType held_value_type(const CallReader *reader) {
    const json_t *tool = schema_find_tool(reader->held_tools, text_str(&reader->name));
    const json_t *parameters = json_object_get(tool, "parameters");
    HeldArgument argument = held_argument(parameters, schema_of_argument(parameters, text_str(&reader->key)));
    if (argument.kind == ARGUMENT_ANY) return VALUE_BY_SCHEMA;
    if (argument.kind == ARGUMENT_JSON) return VALUE_LITERAL;
    return argument.may_be_null ? VALUE_STRING_OR_NULL : VALUE_STRING;
}

static Progress read_until_marker(CallReader *reader, AnswerCursor *cursor) {
    const CallStep *step = reader->step;
    /* A value that is held to JSON may have the marker inside a string. */
    bool is_held_json = reader->held_tools && step->kind != STEP_KEY && reader->value_type == VALUE_LITERAL;
    if (reader->quote) return read_in_string(reader, cursor);
    if (is_held_json && cursor->rest.data[0] == '"') return open_string(reader, cursor, "\"");

    Match match = cursor_match(cursor, step->text);
    if (match == MATCH_MAYBE) return WAITING;
    if (match == MATCH_NO && step->kind == STEP_KEY && is_one_of(cursor->rest.data[0], "\n<")) return MALFORMED;
    if (match == MATCH_NO) return consume(reader, cursor, 1);

    Str text = step->kind == STEP_LINES ? without_outer_line_breaks(step_text(reader)) : step_text(reader);
    if (step->kind == STEP_KEY) {
        assign(&reader->key, text);
        if (reader->held_tools) reader->value_type = held_value_type(reader);
    } else {
        bool is_valid = add_argument(reader, text);
        if (!is_valid) return MALFORMED;
    }
    consume(reader, cursor, strlen(step->text));
    return next_step(reader);
}

/* ---- Brackets ---- */

static Progress close_brackets(CallReader *reader) {
    bool is_valid;
    if (reader->step->kind == STEP_CALLS)
        is_valid = literal_read_calls(step_text(reader), reader->calls, reader->message->err);
    else
        is_valid = literal_read(step_text(reader), &reader->arguments);
    if (!is_valid) return MALFORMED;
    return next_step(reader);
}

/* Only finds where the brackets close. A marker inside a string is none. */
static Progress read_in_brackets(CallReader *reader, AnswerCursor *cursor) {
    if (reader->quote) return read_in_string(reader, cursor);
    char next = cursor->rest.data[0];
    if (!reader->depth && !is_one_of(next, "{[")) return MALFORMED;
    if (next == '"') return open_string(reader, cursor, "\"");
    if (next == '\'') return open_string(reader, cursor, "'");
    if (next == '<') return open_string(reader, cursor, GEMMA_QUOTE);
    if (is_one_of(next, "{[")) reader->depth++;
    if (is_one_of(next, "}]")) reader->depth--;
    consume(reader, cursor, 1);
    if (reader->depth) return GOING_ON;
    return close_brackets(reader);
}

/* ---- The steps ---- */

/* Where no marker sets a call apart from an answer in JSON, only its name does. */
static bool are_calls_plausible(const CallReader *reader) {
    if (reader->format->style != CALLS_BARE) return true;
    size_t i;
    const json_t *call;
    json_array_foreach(reader->calls, i, call) {
        const char *name = json_string_value(json_object_get(call, "name"));
        if (!schema_find_tool(reader->tools, str_of(name))) return false;
    }
    return true;
}

static Progress hand_over_calls(CallReader *reader) {
    if (reader->name.count) {
        Str name = text_str(&reader->name);
        Str arguments = reader->arguments.count ? text_str(&reader->arguments) : str_of("{}");
        if (!literal_add_call(reader->calls, name, arguments, text_str(&reader->id), reader->message->err))
            return MALFORMED;
    }
    if (reader->format->has_one_call && json_array_size(reader->calls) > 1) return MALFORMED;
    if (!are_calls_plausible(reader)) return MALFORMED;
    for (size_t i = 0; i < json_array_size(reader->calls); i++)
        message_add_call(reader->message, json_array_get(reader->calls, i));
    reader->made_call = true;
    forget_call(reader);
    return next_step(reader);
}

static bool skips_white(const CallReader *reader) {
    return !step_text(reader).length && reader->step->kind != STEP_VALUE && reader->step->kind != STEP_LINES;
}

static Progress advance(CallReader *reader, AnswerCursor *cursor) {
    CallStepKind kind = reader->step->kind;
    if (kind == STEP_DONE) return hand_over_calls(reader);
    if (kind == STEP_AGAIN) return go_to(reader, call_step_partner(reader->step));
    if (!cursor->rest.length) return cursor->is_last ? MALFORMED : WAITING;
    if (is_white(cursor->rest.data[0]) && skips_white(reader)) {
        consume(reader, cursor, 1);
        return go_to(reader, reader->step);
    }
    switch (kind) {
    case STEP_MARKER: return read_marker(reader, cursor);
    case STEP_REPEAT: return choose_repeat(reader, cursor);
    case STEP_NAME:
    case STEP_ID:
    case STEP_IS_STRING: return read_word(reader, cursor);
    case STEP_KEY:
    case STEP_VALUE:
    case STEP_LINES: return read_until_marker(reader, cursor);
    default: assert(kind == STEP_ARGUMENTS || kind == STEP_CALLS); return read_in_brackets(reader, cursor);
    }
}

bool calls_read(CallReader *reader, AnswerCursor *cursor) {
    Progress progress = GOING_ON;
    while (progress == GOING_ON && reader->step->kind != STEP_END) {
        if (failed(reader->message->err)) return false;
        progress = advance(reader, cursor);
    }
    if (progress == WAITING) return false;
    if (progress == MALFORMED || !reader->made_call) message_add(reader->message, PART_TEXT, text_str(&reader->raw));
    return true;
}
