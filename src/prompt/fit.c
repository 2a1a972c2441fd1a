#include "prompt/fit.h"

static MessageRole role_of(const json_t *message) {
    if (has_role(message, "system")) return ROLE_SYSTEM;
    if (has_role(message, "assistant")) return ROLE_ASSISTANT;
    return has_role(message, "tool") ? ROLE_TOOL : ROLE_USER;
}

static bool is_empty_text(const json_t *content) { return json_is_string(content) && !json_string_length(content); }

/* The texts of two contents, of which the second may be NULL. A content of another kind counts as its JSON. */
static json_t *joined(const json_t *first, const json_t *second, Error *err) {
    Text text = {.err = err};
    append_content(&text, first);
    if (second) append_content(&text, second);
    json_t *result = text_json(text_str(&text), err);
    free(text.at);
    return result;
}

/* ---- Rebuilding the messages. Taking each out or putting it in would move all that follow. ---- */

/* Empties `messages`, and gives what it held. */
static json_t *take_all(json_t *messages, Error *err) {
    json_t *all = json_array();
    if (messages) check_json(json_array_extend(all, messages), err);
    json_array_clear(messages);
    return all;
}

/* The texts of messages that are to join a later one. */
typedef struct {
    Text text;
    bool has_any;
} HeldTexts;

static void hold(HeldTexts *held, const json_t *message) {
    append_content(&held->text, json_object_get(message, "content"));
    held->has_any = true;
}

static void put_held_before(HeldTexts *held, json_t *message) {
    if (!held->has_any) return;
    hold(held, message);
    json_put(message, "content", text_json(text_str(&held->text), held->text.err), held->text.err);
    held->text.count = 0;
    held->has_any = false;
}

/* ---- One message ---- */

static void fit_content(json_t *message, ContentForm form, Error *err) {
    json_t *content = json_object_get(message, "content");
    if (form == CONTENT_TEXT && json_is_array(content)) json_put(message, "content", joined(content, NULL, err), err);
    if (form == CONTENT_PARTS && json_is_string(content))
        json_put(message, "content", json_pack("[o]", text_part(json_incref(content))), err);
}

static void fit_thoughts(json_t *message, ThoughtsForm form, Error *err) {
    json_t *thoughts = json_object_get(message, "reasoning_content");
    if (!thoughts || form == THOUGHTS_AS_GIVEN) return;
    if (form == THOUGHTS_IN_THINKING) {
        json_put(message, "thinking", json_incref(thoughts), err);
        return;
    }
    fit_content(message, CONTENT_PARTS, err);
    json_t *content = json_object_get(message, "content");
    if (!json_is_array(content)) return;
    check_json(json_array_insert_new(content, 0, json_pack("{ss sO}", "type", "thinking", "thinking", thoughts)), err);
}

static void fit_message(json_t *message, const Traits *traits, Error *err) {
    json_t *calls = json_object_get(message, "tool_calls");
    if (calls && traits->wants_null_calls && is_empty_text(json_object_get(message, "content")))
        json_put(message, "content", json_null(), err);
    json_t *content = json_object_get(message, "content");
    if (traits->lacks_objects && has_role(message, "tool") && json_is_object(content))
        json_put(message, "content", json_as_text(content, err), err);
    fit_content(message, traits->content[role_of(message)], err);
    bool is_empty_answer =
        !calls && has_role(message, "assistant") && is_empty_text(json_object_get(message, "content"));
    if (is_empty_answer && traits->wants_empty_part) fit_content(message, CONTENT_PARTS, err);
    fit_thoughts(message, traits->thoughts, err);
}

/* ---- Remarks ---- */

static bool has_remark(const json_t *message) {
    return json_object_get(message, "tool_calls") && !is_empty_text(json_object_get(message, "content"));
}

static void join_remarks_to_thoughts(json_t *messages, Error *err) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        json_t *thoughts = json_object_get(message, "reasoning_content");
        if (!thoughts || !has_remark(message)) continue;
        json_put(message, "reasoning_content", joined(thoughts, json_object_get(message, "content"), err), err);
        json_put(message, "content", json_string(""), err);
    }
}

static void split_remarks(json_t *messages, Error *err) {
    json_t *all = take_all(messages, err);
    for (size_t i = 0; i < json_array_size(all) && !failed(err); i++) {
        json_t *message = json_array_get(all, i);
        if (has_remark(message)) {
            json_t *text = json_object_get(message, "content");
            check_json(json_array_append_new(messages, json_pack("{ss sO}", "role", "assistant", "content", text)),
                       err);
            json_put(message, "content", json_string(""), err);
        }
        check_json(json_array_append(messages, message), err);
    }
    json_decref(all);
}

static bool is_answer(const json_t *message) {
    return has_role(message, "assistant") && !json_object_get(message, "tool_calls");
}

static bool has_later_answer_in_turn(const json_t *messages, size_t index) {
    for (size_t i = index + 1; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        if (has_role(message, "user")) return false;
        if (is_answer(message)) return true;
    }
    return false;
}

/* Each text of the assistant's joins its last one in the same turn. */
static void join_texts_of_turns(json_t *messages, Error *err) {
    json_t *all = take_all(messages, err);
    HeldTexts held = {.text.err = err};
    for (size_t i = 0; i < json_array_size(all) && !failed(err); i++) {
        json_t *message = json_array_get(all, i);
        if (is_answer(message) && has_later_answer_in_turn(all, i)) {
            hold(&held, message);
            continue;
        }
        if (is_answer(message)) put_held_before(&held, message);
        check_json(json_array_append(messages, message), err);
    }
    free(held.text.at);
    json_decref(all);
}

/* ---- All messages ---- */

/* Each system message among the first `count` joins the next message. */
static void join_system_messages(json_t *messages, size_t count, Error *err) {
    json_t *all = take_all(messages, err);
    HeldTexts held = {.text.err = err};
    for (size_t i = 0; i < json_array_size(all) && !failed(err); i++) {
        json_t *message = json_array_get(all, i);
        if (i < count && has_role(message, "system")) {
            hold(&held, message);
            continue;
        }
        put_held_before(&held, message);
        check_json(json_array_append(messages, message), err);
    }
    free(held.text.at);
    json_decref(all);
}

static void join_first_system_messages(json_t *messages, Error *err) {
    size_t count = 0;
    while (has_role(json_array_get(messages, count), "system"))
        count++;
    if (count > 1) join_system_messages(messages, count - 1, err);
}

/* Each joins the next message. One that has none becomes the user's. */
static void do_without_system(json_t *messages, Error *err) {
    if (!json_array_size(messages)) return;
    size_t last = json_array_size(messages) - 1;
    json_t *message = json_array_get(messages, last);
    if (has_role(message, "system")) json_put(message, "role", json_string("user"), err);
    join_system_messages(messages, last, err);
}

void conversation_fit(json_t *conversation, const Traits *traits, Error *err) {
    fit_tools(json_object_get(conversation, "tools"), traits, err);
    fit_calls(json_object_get(conversation, "messages"), traits, err);
    if (fits_as_hermes(conversation, traits)) fit_as_hermes(conversation, traits, err);
    json_t *messages = json_object_get(conversation, "messages");
    if (traits->remarks == REMARKS_AS_THOUGHTS) join_remarks_to_thoughts(messages, err);
    if (traits->wants_one_system) join_first_system_messages(messages, err);
    if (traits->lacks_system) do_without_system(messages, err);
    if (traits->remarks == REMARKS_APART || traits->remarks == REMARKS_IN_ONE_TEXT) split_remarks(messages, err);
    if (traits->remarks == REMARKS_IN_ONE_TEXT) join_texts_of_turns(messages, err);
    for (size_t i = 0; i < json_array_size(messages); i++)
        fit_message(json_array_get(messages, i), traits, err);
}
