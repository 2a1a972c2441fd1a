/* The handle of one answer. */
#include "generate/answer.h"

#include "api/template.h"
#include "base/options.h"

static void start_parser(decant_answer *answer, const decant_template *chat_template, const char *conversation,
                         const decant_constraint *constraint) {
    if (constraint && !constraint_import(&answer->constraint, constraint, &answer->err)) return;
    ParserSetup setup;
    json_t *variables = template_set_up_parser(chat_template, answer->tokenizer, conversation, &setup, &answer->err);
    if (!failed(&answer->err)) {
        if (constraint) setup.constraint = &answer->constraint;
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
    start_parser(answer, chat_template, conversation, ours.constraint);
    answer->stream = stream_make(ours.stops, ours.stop_count, &answer->stops, &answer->err);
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
    json_decref(answer->constraint.tools);
    free(answer);
}

bool decant_answer_stopped(const decant_answer *answer) { return answer_has_stopped(answer); }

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
    fail_as(err, &answer->err);
    if (!failed(err)) json_write(message, &text);
    json_decref(message);
    if (!failed(err)) return text.at;
    free(text.at);
    return NULL;
}
