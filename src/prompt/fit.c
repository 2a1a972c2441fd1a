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

static void put_text_before(json_t *message, const json_t *earlier, Error *err) {
    json_t *content = joined(json_object_get(earlier, "content"), json_object_get(message, "content"), err);
    json_put(message, "content", content, err);
}

static void split_remarks(json_t *messages, Error *err) {
    for (size_t i = 0; i < json_array_size(messages) && !failed(err); i++) {
        json_t *message = json_array_get(messages, i);
        if (!has_remark(message)) continue;
        json_t *remark = json_pack("{ss sO}", "role", "assistant", "content", json_object_get(message, "content"));
        check_json(json_array_insert_new(messages, i, remark), err);
        json_put(message, "content", json_string(""), err);
    }
}

/* Each text of the assistant's joins its next one in the same turn. */
static void join_texts_of_turns(json_t *messages, Error *err) {
    const size_t none = SIZE_MAX;
    size_t earlier = none;
    for (size_t i = 0; i < json_array_size(messages) && !failed(err); i++) {
        json_t *message = json_array_get(messages, i);
        if (has_role(message, "user")) earlier = none;
        if (!has_role(message, "assistant") || json_object_get(message, "tool_calls")) continue;
        if (earlier != none) {
            put_text_before(message, json_array_get(messages, earlier), err);
            json_array_remove(messages, earlier);
            i--; /* this message has moved up */
        }
        earlier = i;
    }
}

/* ---- All messages ---- */

static void join_to_next(json_t *messages, size_t index, Error *err) {
    assert(index + 1 < json_array_size(messages));
    put_text_before(json_array_get(messages, index + 1), json_array_get(messages, index), err);
    json_array_remove(messages, index);
}

static void join_first_system_messages(json_t *messages, Error *err) {
    while (has_role(json_array_get(messages, 0), "system") && has_role(json_array_get(messages, 1), "system"))
        join_to_next(messages, 0, err);
}

/* Each joins the next message. One that has none becomes the user's. */
static void do_without_system(json_t *messages, Error *err) {
    size_t i = 0;
    while (i < json_array_size(messages) && !failed(err)) {
        json_t *message = json_array_get(messages, i);
        if (!has_role(message, "system"))
            i++;
        else if (i + 1 < json_array_size(messages))
            join_to_next(messages, i, err);
        else
            json_put(message, "role", json_string("user"), err);
    }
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
