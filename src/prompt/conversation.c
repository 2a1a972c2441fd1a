#include "prompt/conversation.h"

json_t *function_of(json_t *call_or_tool) {
    json_t *function = json_object_get(call_or_tool, "function");
    return function ? function : call_or_tool;
}

json_t *text_part(json_t *text) { return json_pack("{ss so}", "type", "text", "text", text); }

json_t *json_as_text(const json_t *value, Error *err) {
    Text text = {.err = err};
    json_write(value, &text);
    json_t *result = text_json(text_str(&text), err);
    free(text.at);
    return result;
}

static void append_line(Text *out, Str line) {
    if (out->count) text_append(out, str_of("\n"));
    text_append(out, line);
}

void append_content(Text *out, const json_t *content) {
    if (!json_is_array(content)) append_line(out, json_text(content));
    if (json_is_object(content)) json_write(content, out);
    for (size_t i = 0; i < json_array_size(content); i++)
        append_line(out, json_text(json_object_get(json_array_get(content, i), "text")));
}

bool has_role(const json_t *message, const char *role) {
    return str_is(json_text(json_object_get(message, "role")), role);
}

/* ---- Fields ---- */

static void drop_nulls(json_t *object) {
    void *next;
    const char *key;
    size_t key_length;
    json_t *value;
    json_object_keylen_foreach_safe(object, next, key, key_length, value) {
        if (json_is_null(value)) json_object_deln(object, key, key_length);
    }
}

static void drop_if_empty(json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    bool is_empty_list = json_is_array(value) && !json_array_size(value);
    bool is_empty_text = json_is_string(value) && !json_string_length(value);
    if (json_is_null(value) || is_empty_list || is_empty_text) json_object_del(object, key);
}

/* Other clients have other names for some fields. `others` are parted by spaces. */
static void take_other_name(json_t *object, const char *key, const char *others, Error *err) {
    while (*others && !json_object_get(object, key)) {
        Str other = take_word(&others);
        json_t *value = json_object_getn(object, other.data, other.length);
        if (!value) continue;
        json_put(object, key, json_incref(value), err);
        json_object_deln(object, other.data, other.length);
    }
}

/* ---- Tools and calls. Some templates print one whole, so the order of its fields is part of the prompt. ---- */

/* `strict` is for the server, not the model. A function with fields that OpenAI's lack stays as it is. */
void normalize_tool(json_t *tool, Error *err) {
    take_other_name(function_of(tool), "parameters", "input_schema", err);
    json_t *function = json_object_get(tool, "function");
    if (!json_object_get(function, "name")) return;
    for (void *field = json_object_iter(function); field; field = json_object_iter_next(function, field))
        if (!str_is_among(str_of(json_object_iter_key(field)), "name description parameters strict")) return;
    drop_nulls(function);
    json_put_default(function, "description", json_string(""), err);
    json_put_default(function, "parameters", json_object(), err);
    json_t *name = json_object_get(function, "name");
    json_t *description = json_object_get(function, "description");
    json_t *parameters = json_object_get(function, "parameters");
    json_t *ordered = json_pack("{sO? sO sO}", "name", name, "description", description, "parameters", parameters);
    json_object_clear(tool);
    json_put(tool, "type", json_string("function"), err);
    json_put(tool, "function", ordered, err);
}

void normalize_call(json_t *call, Error *err) {
    json_t *function = function_of(call);
    json_t *name = json_object_get(function, "name");
    if (!any_json_is_text(name)) {
        fail(err, DECANT_BAD_INPUT, "a tool call needs the form {\"function\": {\"name\": ..., \"arguments\": ...}}");
        return;
    }
    take_other_name(function, "arguments", "parameters args input", err);
    drop_if_empty(function, "arguments");
    drop_if_empty(call, "id");
    json_put_default(function, "arguments", json_object(), err);
    if (function == call) return;
    json_t *arguments = json_object_get(function, "arguments");
    json_t *id = json_object_get(call, "id");
    json_t *ordered =
        json_pack("{ss s{sO sO} sO*}", "type", "function", "function", "name", name, "arguments", arguments, "id", id);
    json_object_clear(call);
    check_json(json_object_update_new(call, ordered), err);
}

/* ---- Content ---- */

/* The words of a part that is a text under another name; or NULL. */
static json_t *words_of(json_t *part, Str type) {
    json_t *words = part;
    if (str_is_among(type, "input_text output_text")) words = json_object_get(part, "text");
    if (str_is(type, "refusal")) words = json_object_get(part, "refusal");
    return any_json_is_text(words) ? words : NULL;
}

static void add_part(json_t *parts, Text *thoughts, json_t *part, Error *err) {
    Str type = json_text(json_object_get(part, "type"));
    json_t *words = words_of(part, type);
    json_t *thinking = json_object_get(part, "thinking");
    if (str_is(type, "text") && any_json_is_text(json_object_get(part, "text")))
        check_json(json_array_append(parts, part), err);
    else if (words)
        check_json(json_array_append_new(parts, text_part(json_incref(words))), err);
    else if (any_json_is_text(thinking))
        append_line(thoughts, json_text(thinking));
    else if (type.length && !str_is(type, "text"))
        fail(err, DECANT_UNSUPPORTED, "a part of type '%.*s' is not supported; only text and images are",
             STR_ARGS(type));
    else
        fail(err, DECANT_BAD_INPUT, "a part of a content needs the form {\"type\": \"text\", \"text\": ...}");
}

static void normalize_parts(json_t *message, json_t *given, Error *err) {
    Text thoughts = {.err = err};
    json_t *parts = json_array();
    for (size_t i = 0; i < json_array_size(given); i++)
        add_part(parts, &thoughts, json_array_get(given, i), err);
    if (thoughts.count) json_put(message, "reasoning_content", text_json(text_str(&thoughts), err), err);
    free(thoughts.at);

    json_t *first = json_array_get(parts, 0);
    bool is_one_plain_text = json_array_size(parts) == 1 && json_object_size(first) == 2; /* a type and a text */
    if (!first)
        json_put(message, "content", json_string(""), err);
    else if (is_one_plain_text)
        json_put(message, "content", json_incref(json_object_get(first, "text")), err);
    else
        json_put(message, "content", json_incref(parts), err);
    check_json(!parts, err);
    json_decref(parts);
}

/* ---- Messages ---- */

static bool has_words(const json_t *message) {
    static const char *const keys[] = {"content", "tool_calls", "function_call", "tool_responses", "reasoning_content"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (json_object_get(message, keys[i])) return true;
    return json_object_size(message) == 1; /* with only a role, no unknown field can hold them */
}

static bool is_part(const json_t *value) {
    static const char types[] = "text input_text output_text refusal image image_url input_image input_audio";
    return str_is_among(json_text(json_object_get(value, "type")), types);
}

/* A number or a truth, or a tool's result that is a list of other things than parts. */
static bool is_data(const json_t *message, const json_t *content) {
    if (json_is_array(content)) return has_role(message, "tool") && !is_part(json_array_get(content, 0));
    return !json_is_object(content) && !any_json_is_text(content);
}

static void normalize_content(json_t *message, Error *err) {
    json_t *refusal = json_object_get(message, "refusal");
    json_put_default(message, "content", refusal ? json_incref(refusal) : json_string(""), err);
    if (!has_role(message, "tool") && is_part(json_object_get(message, "content")))
        json_put(message, "content", json_pack("[O]", json_object_get(message, "content")), err);
    json_t *content = json_object_get(message, "content");
    if (is_data(message, content))
        json_put(message, "content", json_as_text(content, err), err);
    else if (json_is_array(content))
        normalize_parts(message, content, err);
}

static void normalize_message(json_t *message, Error *err) {
    if (!any_json_is_text(json_object_get(message, "role"))) {
        fail(err, DECANT_BAD_INPUT, "it has no role; a message has the form {\"role\": \"user\", \"content\": ...}");
        return;
    }
    if (!has_words(message)) fail(err, DECANT_BAD_INPUT, "it has no field named content");
    if (has_role(message, "developer")) json_put(message, "role", json_string("system"), err);
    drop_nulls(message);
    drop_if_empty(message, "tool_calls");
    json_t *reasoning = json_object_get(message, "reasoning");
    if (any_json_is_text(reasoning)) json_put_default(message, "reasoning_content", json_incref(reasoning), err);
    drop_if_empty(message, "reasoning_content");
    if (json_array_size(json_object_get(message, "images")))
        fail(err, DECANT_UNSUPPORTED, "give its images as parts of its content, of the type image_url");
    normalize_content(message, err);

    json_t *calls = json_object_get(message, "tool_calls");
    if (calls && !json_is_array(calls)) fail(err, DECANT_BAD_INPUT, "its tool_calls must be an array");
    for (size_t i = 0; i < json_array_size(calls); i++)
        normalize_call(json_array_get(calls, i), err);
}

void conversation_normalize(json_t *conversation, Error *err) {
    enum { MAX_TOOLS = 1024 }; /* the parser looks among them for each call */
    drop_if_empty(conversation, "tools");
    json_t *tools = json_object_get(conversation, "tools");
    if (tools && !json_is_array(tools)) fail(err, DECANT_BAD_INPUT, "the tools must be an array");
    if (json_array_size(tools) > MAX_TOOLS)
        fail(err, DECANT_BAD_INPUT, "there are %zu tools; give at most %d", json_array_size(tools), MAX_TOOLS);
    for (size_t i = 0; i < json_array_size(tools); i++)
        normalize_tool(json_array_get(tools, i), err);

    json_t *messages = json_object_get(conversation, "messages");
    if (messages && !json_is_array(messages)) fail(err, DECANT_BAD_INPUT, "the messages must be an array");
    for (size_t i = 0; i < json_array_size(messages) && !failed(err); i++) {
        normalize_message(json_array_get(messages, i), err);
        error_wrap(err, "message %zu", i + 1);
    }
}
