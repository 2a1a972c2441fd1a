/* The parser of answers. An input is a line that the template mentions, which chooses the format, and then the answer.
 * The message must be the same however that is cut, must hold only valid calls, and must have lost nothing. */
#include "base/json.h"
#include "support.h"

static const char conversation[] =
    "{\"messages\": [], \"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"f\", \"parameters\": "
    "{\"properties\": {\"s\": {\"type\": \"string\"}, \"n\": {\"anyOf\": [{\"type\": \"integer\"}, {\"$ref\": "
    "\"#/properties/s\"}]}}}}}]}";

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
    for (size_t i = 0; i < text.length; i++) count += text.data[i] == '@';
    return count;
}

/* No marker has an @, so each must come out, unless it was in an id. A backslash may spell either. */
static void check_nothing_is_lost(Str said, const Streamed *streamed) {
    if (str_holds(said, str_of("id")) || str_holds(said, str_of("ID")) || str_holds(said, str_of("\\"))) return;
    size_t kept = count_at_signs(text_str(&streamed->thoughts)) + count_at_signs(text_str(&streamed->text)) +
                  count_at_signs(text_str(&streamed->calls));
    insist(kept == count_at_signs(said), "a part of the answer was lost");
}

static void check_agreement(const char *text, const Streamed *streamed) {
    json_t *message = json_read(str_of(text), NULL);
    insist(str_equal(json_text(json_object_get(message, "content")), text_str(&streamed->text)) &&
               str_equal(json_text(json_object_get(message, "reasoning_content")), text_str(&streamed->thoughts)),
           "the message is not what was streamed");
    json_decref(message);
}

/* Feeds the answer in pieces of `step` bytes, and gives the message. */
static char *parse(const decant_template *chat, Str said, size_t step) {
    Error err = {0};
    Streamed streamed = {.thoughts.err = &err, .text.err = &err, .calls.err = &err};
    decant_answer_options options = {.size = sizeof options,
                                     .user = &streamed,
                                     .on_thoughts = on_thoughts,
                                     .on_text = on_text,
                                     .on_tool_call = on_tool_call};
    decant_answer *answer = decant_answer_create(chat, NULL, conversation, &options, NULL);
    if (!answer) return NULL;
    for (size_t at = 0; at < said.length; at += step)
        insist(!decant_answer_add_text(answer, said.data + at, MIN(step, said.length - at), NULL), "text was refused");
    char *message = decant_answer_finish(answer, NULL);
    insist(message, "an answer has no message");
    check_agreement(message, &streamed);
    check_nothing_is_lost(said, &streamed);
    decant_answer_destroy(answer);
    free(streamed.thoughts.at);
    free(streamed.text.at);
    free(streamed.calls.at);
    return message;
}

/* The line goes into a comment, but for what follows a tab in it, which is the prompt. */
static decant_template *template_of(Str line) {
    const char *tab = memchr(line.data, '\t', line.length);
    int signs = (int)(tab ? (size_t)(tab - line.data) : line.length);
    Error err = {0};
    Text source = {.err = &err};
    text_format(&source, "{# %.*s #}{{ tools }}%.*s", signs, line.data, (int)line.length - signs, line.data + signs);
    decant_template *chat = decant_template_create(NULL, source.at, NULL);
    free(source.at);
    return chat;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    const char *line_end = memchr(data, '\n', size);
    if (!line_end) return 0;
    Str line = {input.data, (size_t)(line_end - input.data)}, said = str_from(input, line.length + 1);
    decant_template *chat = template_of(line);
    char *whole = chat ? parse(chat, said, size) : NULL;
    insist(whole || !chat || str_holds(line, str_of("{")), "a template with no Jinja of its own was refused");
    if (whole) {
        const size_t steps[] = {1, 2 + size % 13};
        for (size_t i = 0; i < COUNT(steps); i++) {
            char *cut = parse(chat, said, steps[i]);
            insist(cut && !strcmp(cut, whole), "cutting the answer changed the message");
            decant_free(cut);
        }
    }
    decant_free(whole);
    decant_template_destroy(chat);
    return 0;
}
