/* The step of fitting for a template that has no place for tools. They, their calls and the results become text, in the
 * format of Hermes, which more models know than any other. */
#include "prompt/fit.h"

/* They do not mention <tool_response>, which a small model would then make up after its call. */
const char hermes_before_tools[] = "You can call tools. Each line between <tools> and </tools> describes one:\n<tools>";
const char hermes_after_tools[] =
    "</tools>\n\n"
    "To call a tool, reply with its name and arguments as JSON, in this form:\n"
    "<tool_call>\n{\"name\": \"the tool's name\", \"arguments\": {\"a parameter\": \"its value\"}}\n</tool_call>\n"
    "If you need no tool, just answer.";

static bool has_calls(const json_t *messages) {
    for (size_t i = 0; i < json_array_size(messages); i++)
        if (json_object_get(json_array_get(messages, i), "tool_calls")) return true;
    return false;
}

bool fits_as_hermes(const json_t *conversation, const Traits *traits) {
    const json_t *messages = json_object_get(conversation, "messages");
    if (!traits->lacks_tools || !json_array_size(messages)) return false;
    if (json_object_get(conversation, "tools")) return true;
    return traits->lacks_calls && has_calls(messages);
}

static void start_line(Text *text) {
    if (text->count) text_append_byte(text, '\n');
}

static void append_text_of(Text *out, const json_t *message) {
    Text text = {.err = out->err};
    append_content(&text, json_object_get(message, "content"));
    text_append(out, text_str(&text));
    free(text.at);
}

/* A copy of `message`, or a new one if that is NULL, with `text` in place of its content and calls. Empties `text`. */
static json_t *with_text(json_t *message, const char *role, Text *text) {
    json_t *copy = message ? object_copy(message, text->err) : json_pack("{ss}", "role", role);
    json_put(copy, "content", text_json(text_str(text), text->err), text->err);
    json_object_del(copy, "tool_calls");
    text->count = 0;
    return copy;
}

static void append_call(Text *out, const json_t *function) {
    const json_t *arguments = json_object_get(function, "arguments");
    start_line(out);
    text_append(out, str_of("<tool_call>\n{\"name\": "));
    json_write(json_object_get(function, "name"), out);
    text_append(out, str_of(", \"arguments\": "));
    if (any_json_is_text(arguments))
        text_append(out, json_text(arguments));
    else
        json_write(arguments, out);
    text_append(out, str_of("}\n</tool_call>"));
}

/* Gives a new reference. */
static json_t *with_calls_as_text(json_t *message, Error *err) {
    json_t *calls = json_object_get(message, "tool_calls");
    if (!calls) return json_incref(message);
    Text text = {.err = err};
    append_text_of(&text, message);
    for (size_t i = 0; i < json_array_size(calls); i++)
        append_call(&text, function_of(json_array_get(calls, i)));
    json_t *written = with_text(message, NULL, &text);
    free(text.at);
    return written;
}

static void append_result(Text *out, const json_t *message) {
    start_line(out);
    text_append(out, str_of("<tool_response>\n"));
    append_text_of(out, message);
    text_append(out, str_of("\n</tool_response>"));
}

/* Results in a row, and a user's message after them, make one message of the user's, so that roles still alternate. */
static json_t *written_messages(const json_t *messages, Error *err) {
    json_t *written = json_array();
    Text results = {.err = err};
    for (size_t i = 0; i < json_array_size(messages) && !failed(err); i++) {
        json_t *message = with_calls_as_text(json_array_get(messages, i), err);
        const json_t *next = json_array_get(messages, i + 1);
        if (has_role(message, "tool")) {
            append_result(&results, message);
            bool is_last = !has_role(next, "tool") && !has_role(next, "user");
            if (is_last) check_json(json_array_append_new(written, with_text(NULL, "user", &results)), err);
        } else if (results.count) {
            start_line(&results);
            append_text_of(&results, message);
            check_json(json_array_append_new(written, with_text(message, NULL, &results)), err);
        } else {
            check_json(json_array_append(written, message), err);
        }
        json_decref(message);
    }
    free(results.at);
    return written;
}

static void describe_tools(json_t *messages, const json_t *tools, Str default_system, Error *err) {
    json_t *first = json_array_get(messages, 0);
    json_t *system = has_role(first, "system") ? first : NULL;
    Text text = {.err = err};
    if (system)
        append_text_of(&text, system);
    else
        text_append(&text, default_system);
    if (text.count) text_append(&text, str_of("\n\n"));
    text_append(&text, str_of(hermes_before_tools));
    for (size_t i = 0; i < json_array_size(tools); i++) {
        start_line(&text);
        json_write(json_array_get(tools, i), &text);
    }
    start_line(&text);
    text_append(&text, str_of(hermes_after_tools));

    json_t *described = with_text(system, "system", &text);
    if (system) json_array_remove(messages, 0);
    check_json(json_array_insert_new(messages, 0, described), err);
    free(text.at);
}

void fit_as_hermes(json_t *conversation, const Traits *traits, Error *err) {
    json_t *messages = written_messages(json_object_get(conversation, "messages"), err);
    const json_t *tools = json_object_get(conversation, "tools");
    if (tools) describe_tools(messages, tools, traits->default_system, err);
    json_put(conversation, "messages", messages, err);
    json_object_del(conversation, "tools");
}
