/* The handle of one answer. Its text goes through a stream, for stop strings and UTF-8, and then through the parser. */
#include "api/answer.h"

#include "answer/parser.h"
#include "api/template.h"
#include "base/options.h"
#include "generate/stream.h"

struct decant_answer {
    Error err; /* that of all its parts */
    const Tokenizer *tokenizer;
    Arena stops;
    json_t *tools;
    Stream stream;
    AnswerParser parser;
    AnswerMessage message;
    bool has_ended;
};

static void copy_stops(decant_answer *answer, const decant_answer_options *options) {
    Error *err = &answer->err;
    const char **stops = arena_array(&answer->stops, options->stop_count, sizeof *stops, err);
    if (!stops) return;
    for (size_t i = 0; i < options->stop_count; i++)
        stops[i] = arena_format(&answer->stops, err, "%s", options->stops[i]);
    answer->stream = stream_make(stops, options->stop_count, err);
}

static void start_parser(decant_answer *answer, const decant_template *chat_template, const char *conversation) {
    ParserSetup setup;
    json_t *variables = template_set_up_parser(chat_template, answer->tokenizer, conversation, &setup, &answer->err);
    if (!failed(&answer->err)) {
        answer->tools = json_incref(json_object_get(variables, "tools"));
        message_init(&answer->message, json_object_get(variables, "messages"), str_of(conversation), &answer->err);
        parser_init(&answer->parser, &setup, &answer->message);
    }
    json_decref(variables);
}

decant_answer *decant_answer_create(const decant_template *chat_template, const decant_tokenizer *tokenizer,
                                    const char *conversation, const decant_answer_options *options,
                                    decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    decant_answer_options ours = {0};
    if (options && !struct_import(&ours, sizeof ours, options, options->size, err)) return NULL;
    if (!stream_check_stops(ours.stops, ours.stop_count, err)) return NULL;
    decant_answer *answer = heap_array(1, sizeof *answer, err);
    if (!answer) return NULL;
    answer->tokenizer = tokenizer;
    start_parser(answer, chat_template, conversation);
    copy_stops(answer, &ours);
    answer->message.callbacks = ours;
    if (!failed(&answer->err)) return answer;
    fail_as(err, &answer->err);
    decant_answer_destroy(answer);
    return NULL;
}

void decant_answer_destroy(decant_answer *answer) {
    if (!answer) return;
    parser_free(&answer->parser);
    message_free(&answer->message);
    stream_free(&answer->stream);
    arena_free(&answer->stops);
    json_decref(answer->tools);
    free(answer);
}

/* After a lack of memory an answer has lost text, so every later call fails too. */
static void pass_on_failure(const decant_answer *answer, Error *err) {
    if (failed(&answer->err)) fail_as(err, &answer->err);
}

bool answer_check_open(const decant_answer *answer, Error *err) {
    if (answer->has_ended) return fail(err, DECANT_BAD_ARGUMENT, "the answer has ended; create another for the next");
    return true;
}

void answer_add(decant_answer *answer, Str text, Error *err) {
    if (!decant_answer_stopped(answer)) parser_add(&answer->parser, stream_add(&answer->stream, text));
    pass_on_failure(answer, err);
}

void answer_end(decant_answer *answer, Error *err) {
    if (!answer->has_ended) {
        parser_add(&answer->parser, stream_finish(&answer->stream));
        parser_end(&answer->parser);
    }
    answer->has_ended = true;
    pass_on_failure(answer, err);
}

decant_stop answer_stop(const decant_answer *answer) {
    return answer->message.declined ? DECANT_STOP_CALLER : DECANT_STOP_TEXT;
}

bool decant_answer_stopped(const decant_answer *answer) { return answer->stream.stopped || answer->message.declined; }

decant_status decant_answer_add_text(decant_answer *answer, const char *text, size_t length, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (answer_check_open(answer, err)) answer_add(answer, (Str){text, length}, err);
    return err->status;
}

decant_status decant_answer_add_token(decant_answer *answer, int32_t token, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    if (!answer->tokenizer)
        fail(err, DECANT_BAD_ARGUMENT, "an answer that was created without a tokenizer takes only text");
    else if (token < 0)
        fail(err, DECANT_BAD_INPUT, "token %d is outside the vocabulary", token);
    else if (answer_check_open(answer, err))
        answer_add(answer, answer_piece(answer->tokenizer, token), err);
    return err->status;
}

char *decant_answer_finish(decant_answer *answer, decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    answer_end(answer, err);
    if (failed(err)) return NULL;
    Text text = {.err = err};
    json_t *message = message_json(&answer->message);
    pass_on_failure(answer, err);
    if (!failed(err)) json_write(message, &text);
    json_decref(message);
    if (!failed(err)) return text.at;
    free(text.at);
    return NULL;
}
