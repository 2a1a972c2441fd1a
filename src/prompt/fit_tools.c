/* The part of fitting that is about tools and their calls. */
#include "prompt/fit.h"

/* ---- Tools ---- */

/* Puts what a flat tool or call says of its function into a field of that name. */
static void wrap_function(json_t *flat, Error *err) {
    if (function_of(flat) != flat || !json_object_get(flat, "name")) return;
    json_t *function = object_copy(flat, err);
    json_object_del(function, "type");
    json_put(flat, "function", function, err);
}

static void give_properties(json_t *function, Error *err) {
    json_t *parameters = json_object_get(function, "parameters");
    if (!json_is_object(parameters)) return;
    json_put_default(parameters, "type", json_string("object"), err);
    json_put_default(parameters, "properties", json_object(), err);
}

void fit_tools(json_t *tools, const Traits *traits, Error *err) {
    for (size_t i = 0; i < json_array_size(tools) && !failed(err); i++) {
        json_t *tool = json_array_get(tools, i);
        if (traits->lacks_flat_tools) {
            wrap_function(tool, err);
            normalize_tool(tool, err);
        }
        if (traits->wants_properties) give_properties(function_of(tool), err);
    }
}

/* ---- Arguments ---- */

/* Text that is no JSON object can only go to a template that prints it. */
static void fit_arguments(json_t *function, ArgumentsForm form, size_t *values_left, Error *err) {
    json_t *arguments = json_object_get(function, "arguments");
    if (!any_json_is_text(arguments)) {
        if (form == ARGUMENTS_TEXT) json_put(function, "arguments", json_as_text(arguments, err), err);
        return;
    }
    if (form == ARGUMENTS_TEXT) return;

    json_error_t problem;
    Str text = json_text(arguments);
    json_t *parsed = any_json_load_within(text.data, text.length, values_left, &problem);
    check_json(!parsed && !problem.text[0], err);
    if (!parsed && !*values_left)
        fail(err, DECANT_BAD_INPUT, "the arguments of the calls so far have more than %d values of JSON; shorten them",
             MAX_CONVERSATION_VALUES);
    if (json_is_object(parsed))
        json_put(function, "arguments", json_incref(parsed), err);
    else if (form == ARGUMENTS_OBJECT)
        fail(err, DECANT_BAD_INPUT, "the arguments of the call of '%.*s' are not a JSON object%s%s",
             STR_ARGS(json_text(json_object_get(function, "name"))), parsed ? "" : ": ", problem.text);
    json_decref(parsed);
}

/* ---- Ids ---- */

/* Each result is looked for among all the calls of a message. */
enum { MAX_PAIRED_CALLS = 1024 };

/* The place among `calls` of the one that `result` answers: by its id, else by its name, else the first. */
static size_t find_call(json_t *calls, const json_t *result) {
    const json_t *id = json_object_get(result, "tool_call_id");
    const json_t *name = json_object_get(result, "name");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_t *call = json_array_get(calls, i);
        if (id && json_equal(id, json_object_get(call, "id"))) return i;
        if (!id && json_equal(name, json_object_get(function_of(call), "name"))) return i;
    }
    return 0;
}

static void give_ids(json_t *messages, Error *err) {
    json_t *unanswered = json_array();
    size_t call_count = 0;
    for (size_t i = 0; i < json_array_size(messages) && !failed(err); i++) {
        json_t *message = json_array_get(messages, i);
        json_t *calls = json_object_get(message, "tool_calls");
        if (json_array_size(calls) > MAX_PAIRED_CALLS)
            fail(err, DECANT_BAD_INPUT, "message %zu has more than %d tool calls", i + 1, MAX_PAIRED_CALLS);
        for (size_t j = 0; j < json_array_size(calls); j++) {
            call_count++;
            json_put_default(json_array_get(calls, j), "id", json_sprintf("call%05zu", call_count), err);
        }
        if (calls) {
            json_array_clear(unanswered);
            check_json(json_array_extend(unanswered, calls), err);
        }
        if (!has_role(message, "tool") || !json_array_size(unanswered)) continue;
        size_t place = find_call(unanswered, message);
        json_t *id = json_object_get(json_array_get(unanswered, place), "id");
        json_put_default(message, "tool_call_id", json_incref(id), err);
        json_array_remove(unanswered, place);
    }
    json_decref(unanswered);
}

static void shorten_id(json_t *object, const char *key, Error *err) {
    enum { LENGTH = 9 };
    Str id = json_text(json_object_get(object, key));
    if (!id.length) return;
    char padded[LENGTH];
    size_t kept = MIN(id.length, LENGTH);
    memset(padded, '0', LENGTH);
    memcpy(padded + LENGTH - kept, id.data + id.length - kept, kept);
    json_put(object, key, text_json((Str){padded, LENGTH}, err), err);
}

static void shorten_ids(json_t *message, Error *err) {
    json_t *calls = json_object_get(message, "tool_calls");
    for (size_t i = 0; i < json_array_size(calls); i++)
        shorten_id(json_array_get(calls, i), "id", err);
    shorten_id(message, "tool_call_id", err);
}

/* ---- Calls ---- */

static void fit_call(json_t *call, const Traits *traits, size_t *values_left, Error *err) {
    if (traits->lacks_flat_calls) {
        wrap_function(call, err);
        normalize_call(call, err);
    }
    fit_arguments(function_of(call), traits->arguments, values_left, err);
}

void fit_calls(json_t *messages, const Traits *traits, Error *err) {
    size_t values_left = MAX_CONVERSATION_VALUES;
    if (traits->wants_ids) give_ids(messages, err);
    for (size_t i = 0; i < json_array_size(messages) && !failed(err); i++) {
        json_t *message = json_array_get(messages, i);
        json_t *calls = json_object_get(message, "tool_calls");
        for (size_t j = 0; j < json_array_size(calls); j++)
            fit_call(json_array_get(calls, j), traits, &values_left, err);
        if (traits->wants_short_ids) shorten_ids(message, err);
        error_wrap(err, "message %zu", i + 1);
    }
}
