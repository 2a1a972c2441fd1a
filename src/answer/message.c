#include "answer/message.h"

/* ---- Ids ---- */

/* Mistral's templates take no other kind. */
enum { ID_LENGTH = 9 };
static const char id_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

static void use_id(AnswerMessage *message, const char *id) {
    if (id) check_json(json_object_set_new_nocheck(message->used_ids, id, json_true()), message->err);
}

static void use_ids_of(AnswerMessage *message, const json_t *earlier) {
    size_t i;
    const json_t *call;
    use_id(message, json_string_value(json_object_get(earlier, "tool_call_id")));
    json_array_foreach(json_object_get(earlier, "tool_calls"), i, call) {
        use_id(message, json_string_value(json_object_get(call, "id")));
    }
}

/* FNV-1a. */
static uint64_t hash_of(Str bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes.length; i++)
        hash = (hash ^ (uint8_t)bytes.data[i]) * 0x100000001b3;
    return hash;
}

static bool is_usable_id(const AnswerMessage *message, const char *id) {
    return strlen(id) == ID_LENGTH && strspn(id, id_characters) == ID_LENGTH && !json_object_get(message->used_ids, id);
}

/* The model's own id stays if it is usable, so that the next prompt agrees with the cache. */
static void choose_id(AnswerMessage *message, const char *suggested, char id[ID_LENGTH + 1]) {
    memset(id, 0, ID_LENGTH + 1);
    if (is_usable_id(message, suggested)) memcpy(id, suggested, ID_LENGTH);
    while (!is_usable_id(message, id)) {
        for (size_t i = 0; i < ID_LENGTH; i++) {
            message->id_state = message->id_state * 6364136223846793005 + 1442695040888963407; /* Knuth's LCG */
            id[i] = id_characters[(message->id_state >> 33) % strlen(id_characters)];
        }
    }
    use_id(message, id);
}

/* ---- Collecting ---- */

void message_init(AnswerMessage *message, const json_t *history, Str seed, Error *err) {
    *message = (AnswerMessage){.err = err, .calls = json_array(), .used_ids = json_object(), .id_state = hash_of(seed)};
    check_json(!message->calls || !message->used_ids, err);
    for (PartKind kind = 0; kind < PART_KINDS; kind++)
        message->parts[kind] = (AnswerPart){.text.err = err, .white.err = err};
    for (size_t i = 0; i < json_array_size(history); i++)
        use_ids_of(message, json_array_get(history, i));
}

void message_free(AnswerMessage *message) {
    for (PartKind kind = 0; kind < PART_KINDS; kind++) {
        free(message->parts[kind].text.at);
        free(message->parts[kind].white.at);
    }
    json_decref(message->calls);
    json_decref(message->used_ids);
}

/* What comes between a part's text and its next word. */
static Str gap_of(const AnswerPart *part) {
    Str white = text_str(&part->white);
    if (!part->after_marker) return white;
    if (part->text.count) return white.length ? white : str_of("\n");
    const char *line_break = memrchr(white.data, '\n', white.length);
    if (!line_break) return str_of("");
    return str_from(white, (size_t)(line_break + 1 - white.data)); /* its indentation */
}

static void close_gap(AnswerPart *part) {
    text_append(&part->text, gap_of(part));
    part->white.count = 0;
    part->after_marker = false;
}

void message_add(AnswerMessage *message, PartKind kind, Str text) {
    AnswerPart *part = &message->parts[kind];
    for (size_t i = 0; i < text.length; i++) {
        Str byte = {text.data + i, 1};
        if (is_white(text.data[i])) {
            text_append(&part->white, byte);
        } else {
            close_gap(part);
            text_append(&part->text, byte);
        }
    }
}

void message_add_held_text(AnswerMessage *message, Str text) { text_append(&message->parts[PART_TEXT].text, text); }

void message_add_marker(AnswerMessage *message) {
    message_flush(message);
    for (PartKind kind = 0; kind < PART_KINDS; kind++) {
        AnswerPart *part = &message->parts[kind];
        if (!part->text.count) part->white.count = 0;
        part->after_marker = true;
    }
}

static bool may_call_back(const AnswerMessage *message) { return !message->declined && !failed(message->err); }

void message_add_call(AnswerMessage *message, const json_t *call) {
    const char *name = json_string_value(json_object_get(call, "name"));
    const char *arguments = json_string_value(json_object_get(call, "arguments"));
    char id[ID_LENGTH + 1];
    choose_id(message, json_string_value(json_object_get(call, "id")), id);
    message_add_marker(message);
    json_t *entry = json_pack("{s:s, s:s, s:{s:s, s:s}}", "id", id, "type", "function", "function", "name", name,
                              "arguments", arguments);
    check_json(json_array_append_new(message->calls, entry), message->err);
    if (message->callbacks.on_tool_call && may_call_back(message))
        message->declined = !message->callbacks.on_tool_call(message->callbacks.user, id, name, arguments);
}

static void send(AnswerMessage *message, AnswerPart *part,
                 bool (*callback)(void *user, const char *text, size_t length)) {
    assert(part->sent <= part->text.count);
    Str unsent = str_from(text_str(&part->text), part->sent);
    part->sent = part->text.count;
    if (unsent.length && callback && may_call_back(message))
        message->declined = !callback(message->callbacks.user, unsent.data, unsent.length);
}

void message_flush(AnswerMessage *message) {
    send(message, &message->parts[PART_THOUGHTS], message->callbacks.on_thoughts);
    send(message, &message->parts[PART_TEXT], message->callbacks.on_text);
}

void message_end(AnswerMessage *message) {
    for (PartKind kind = 0; kind < PART_KINDS; kind++)
        if (!message->parts[kind].after_marker) close_gap(&message->parts[kind]);
    message_flush(message);
}

json_t *message_json(const AnswerMessage *message) {
    Error *err = message->err;
    Str text = text_str(&message->parts[PART_TEXT].text);
    Str thoughts = text_str(&message->parts[PART_THOUGHTS].text);
    bool has_calls = json_array_size(message->calls);
    json_t *content = has_calls && !text.length ? json_null() : text_json(text, err);
    json_t *json = json_pack("{s:s, s:o}", "role", "assistant", "content", content);
    check_json(!json, err);
    if (thoughts.length) json_put(json, "reasoning_content", text_json(thoughts, err), err);
    if (has_calls) check_json(json_object_set(json, "tool_calls", message->calls), err);
    return json;
}
