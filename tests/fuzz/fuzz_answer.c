/* The parser of answers. An input is a line that stands for both the template's source and the prompt, and then the
 * answer. The message must be the same however that is cut, must hold only valid calls, and must have lost nothing.
 * That holds under a constraint too. An answer that is JSON is also taken for a tool's parameters, to write a grammar.
 */
#include "answer/grammar.h"
#include "generate/stream.h"
#include "support.h"

static const char tools[] =
    "[{\"function\": {\"name\": \"f\", \"parameters\": {\"properties\": {\"s\": {\"type\": \"string\"}, "
    "\"n\": {\"anyOf\": [{\"type\": \"integer\"}, {\"$ref\": \"#/properties/s\"}]}}}}}]";

typedef struct {
    Text thoughts, text, calls;
} Streamed;

static bool note(Text *log, Str piece) {
    json_t *string = json_stringn(piece.data, piece.length);
    insist(string && piece.length, "a piece is empty, or is not whole characters");
    json_decref(string);
    text_append(log, piece);
    return true;
}

static bool on_thoughts(void *user, const char *text, size_t length) {
    return note(&((Streamed *)user)->thoughts, (Str){text, length});
}

static bool on_text(void *user, const char *text, size_t length) {
    return note(&((Streamed *)user)->text, (Str){text, length});
}

static bool on_tool_call(void *user, const char *id, const char *name, const char *arguments) {
    json_t *object = json_read(str_of(arguments), NULL);
    insist(json_is_object(object), "a call's arguments are no JSON object");
    json_decref(object);
    note(&((Streamed *)user)->calls, str_of(name));
    return note(&((Streamed *)user)->calls, str_of(arguments));
}

static size_t count_at_signs(Str text) {
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '@') count++;
    return count;
}

/* No marker has an @, so each must come out, unless it was in an id. A backslash may spell either. */
static void check_nothing_is_lost(Str said, const Streamed *streamed) {
    if (str_holds(said, str_of("id")) || str_holds(said, str_of("ID")) || str_holds(said, str_of("\\"))) return;
    size_t kept = count_at_signs(text_str(&streamed->thoughts)) + count_at_signs(text_str(&streamed->text)) +
                  count_at_signs(text_str(&streamed->calls));
    insist(kept == count_at_signs(said), "a part of the answer was lost");
}

static void check_agreement(const json_t *message, const Streamed *streamed) {
    insist(str_equal(json_text(json_object_get(message, "content")), text_str(&streamed->text)) &&
               str_equal(json_text(json_object_get(message, "reasoning_content")), text_str(&streamed->thoughts)),
           "the message is not what was streamed");
}

static void feed(AnswerParser *parser, Str said, size_t step) {
    Stream stream = stream_make(NULL, 0, NULL, parser->message->err);
    for (size_t at = 0; at < said.length; at += step)
        parser_add(parser, stream_add(&stream, (Str){said.data + at, MIN(step, said.length - at)}));
    parser_add(parser, stream_finish(&stream));
    parser_end(parser);
    stream_free(&stream);
}

/* The message of an answer that comes in pieces of `step` bytes. */
static json_t *parse(const ParserSetup *setup, Str said, size_t step) {
    Error err = {0};
    Streamed streamed = {.thoughts.err = &err, .text.err = &err, .calls.err = &err};
    AnswerMessage message;
    AnswerParser parser;
    message_init(&message, NULL, str_of(""), &err);
    message.callbacks = (decant_answer_options){
        .user = &streamed, .on_thoughts = on_thoughts, .on_text = on_text, .on_tool_call = on_tool_call};
    parser_init(&parser, setup, &message);
    feed(&parser, said, step);
    json_t *json = message_json(&message);
    insist(!failed(&err), "an answer was refused");
    check_agreement(json, &streamed);
    check_nothing_is_lost(said, &streamed);
    parser_free(&parser);
    message_free(&message);
    free(streamed.thoughts.at);
    free(streamed.text.at);
    free(streamed.calls.at);
    return json;
}

static void check_cuts(const ParserSetup *setup, Str said) {
    json_t *whole = parse(setup, said, said.length + 1);
    const size_t steps[] = {1, 2 + said.length % 13};
    for (size_t i = 0; i < COUNT(steps); i++) {
        json_t *cut = parse(setup, said, steps[i]);
        insist(json_equal(cut, whole), "cutting the answer changed the message");
        json_decref(cut);
    }
    json_decref(whole);
}

static void check_grammar(ParserSetup setup, Str parameters) {
    Error err = {0};
    Text list = {.err = &err};
    Text lark = {.err = &err};
    text_format(&list, "[{\"name\": \"f\", \"parameters\": %.*s}]", (int)parameters.length, parameters.data);
    decant_constraint given = {.size = sizeof given, .needs_call = parameters.length % 2, .tools = list.at};
    Constraint constraint = {0};
    setup.constraint = &constraint;
    if (constraint_import(&constraint, &given, &err)) grammar_write(&setup, &lark);
    if (err.status != DECANT_BAD_ARGUMENT) check_refusal(&err);
    json_decref(constraint.tools);
    free(list.at);
    free(lark.at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    const char *line_end = memchr(data, '\n', size);
    if (!line_end) return 0;
    Str line = {input.data, (size_t)(line_end - input.data)};
    Str said = str_from(input, line.length + 1);
    json_t *parsed_tools = json_read(str_of(tools), NULL);
    ParserSetup setup = {.template_source = line,
                         .open_thought = thought_opened_by(line, line),
                         .format = call_format_of(line),
                         .tools = parsed_tools};

    check_cuts(&setup, said);

    Constraint constraint = {.holds_text = size % 2, .tools = parsed_tools};
    setup.constraint = &constraint;
    setup.possible_thought = thought_possible_after(line, line, NULL);
    check_cuts(&setup, said);
    check_grammar(setup, said);
    json_decref(parsed_tools);
    return 0;
}
