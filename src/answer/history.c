#include "answer/history.h"

#include "answer/harmony.h"
#include "prompt/conversation.h"

/* In a whole conversation. A call takes a hundred times the memory of its shortest text. */
enum { MAX_UNPARTED_MIB = 2 };

static bool is_unparted_answer(const json_t *message) {
    if (json_object_get(message, "tool_calls") || json_object_get(message, "reasoning_content")) return false;
    return has_role(message, "assistant");
}

static bool has_channels(Str content) {
    return str_holds(content, str_of(HARMONY_CHANNEL)) && str_holds(content, str_of(HARMONY_MESSAGE));
}

typedef VEC(Str) ControlMarkers;

static ControlMarkers control_markers(const Tokenizer *tokenizer, Error *err) {
    ControlMarkers markers = {0};
    if (!tokenizer) return markers;
    const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
    for (size_t i = 0; i < vocabulary->specials.count; i++) {
        const Token *token = vocabulary->specials.at[i];
        if (is_marker_token(token)) (void)vec_push(&markers, token->text, err);
    }
    return markers;
}

static bool holds_any(Str content, const ControlMarkers *spellings) {
    for (size_t i = 0; i < spellings->count; i++)
        if (str_holds(content, spellings->at[i])) return true;
    return false;
}

/* A thought that is closed and never opened was opened by its prompt. */
static const ThoughtMarkers *thought_left_open(Str content, Str template_source) {
    for (size_t i = 0; i < THOUGHT_KINDS; i++) {
        const ThoughtMarkers *markers = &thought_markers[i];
        if (!str_holds(template_source, str_of(markers->open))) continue;
        if (str_holds(content, str_of(markers->close)) && !str_holds(content, str_of(markers->open))) return markers;
    }
    return NULL;
}

/* The ids follow from the message's place, so that each later turn gives the same prompt. */
static json_t *parse(Str content, size_t place, ParserSetup setup, Error *err) {
    AnswerMessage message;
    AnswerParser parser;
    setup.open_thought = thought_left_open(content, setup.template_source);
    Str seed = {(const char *)&place, sizeof place};
    message_init(&message, NULL, seed, err);
    parser_init(&parser, &setup, &message);
    parser_add(&parser, content);
    parser_end(&parser);
    json_t *parted = message_json(&message);
    parser_free(&parser);
    message_free(&message);
    return parted;
}

/* Whoever had only the text saw no ids. So the calls take those that their results have, or else lend theirs. */
static void match_results(json_t *messages, size_t place, Error *err) {
    size_t i;
    json_t *call;
    json_array_foreach(json_object_get(json_array_get(messages, place), "tool_calls"), i, call) {
        json_t *result = json_array_get(messages, place + 1 + i);
        if (!has_role(result, "tool")) return;
        json_t *id = json_object_get(result, "tool_call_id");
        if (id)
            check_json(json_object_set(call, "id", id), err);
        else
            check_json(json_object_set(result, "tool_call_id", json_object_get(call, "id")), err);
    }
}

bool history_part_answers(json_t *conversation, ParserSetup setup, const Tokenizer *tokenizer, Error *err) {
    json_t *messages = json_object_get(conversation, "messages");
    ControlMarkers markers = control_markers(tokenizer, err);
    bool changed = false;
    size_t bytes = 0;
    for (size_t place = 0; place < json_array_size(messages) && !failed(err); place++) {
        json_t *message = json_array_get(messages, place);
        Str content = json_text(json_object_get(message, "content"));
        if (!is_unparted_answer(message)) continue;
        if (!has_channels(content) && !holds_any(content, &markers)) continue;
        bytes += content.length;
        if (bytes > (size_t)MAX_UNPARTED_MIB << 20) {
            fail(err, DECANT_BAD_INPUT,
                 "the answers that hold markers have more than %d MiB; give their thoughts and calls as "
                 "reasoning_content and tool_calls",
                 MAX_UNPARTED_MIB);
            break;
        }
        json_t *parted = parse(content, place, setup, err);
        check_json(json_object_update_new(message, parted), err);
        match_results(messages, place, err);
        changed = true;
    }
    free(markers.at);
    return changed;
}
