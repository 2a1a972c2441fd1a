#include "prompt/trace.h"

#include <stdio.h>

typedef enum { OF_TOOL, OF_DOCUMENT, OF_MESSAGE, OF_REMARK, OF_CALL } TracerOrigin;

typedef struct {
    TracerOrigin origin;
    size_t index; /* in its list, or that of its message */
    bool is_found;
} Tracer;

typedef struct {
    VEC(Tracer) all;
    Error *err;
} Tracers;

/* ---- Planting ---- */

static json_t *new_tracer(Tracers *tracers, Tracer tracer) {
    char digits[32];
    snprintf(digits, sizeof digits, TRACER_START "%0*zu", TRACER_DIGITS, tracers->all.count);
    if (!vec_push(&tracers->all, tracer, tracers->err)) return NULL;
    return json_string(digits);
}

static json_t *new_object_tracer(Tracers *tracers, Tracer tracer) {
    return json_pack("{so}", "key", new_tracer(tracers, tracer));
}

/* An empty text has no words to lose. */
static void plant(Tracers *tracers, json_t *object, const char *key, Tracer tracer) {
    if (json_text(json_object_get(object, key)).length)
        json_put(object, key, new_tracer(tracers, tracer), tracers->err);
}

static void plant_in_call(Tracers *tracers, json_t *function, Tracer tracer) {
    if (!json_is_object(function)) return;
    plant(tracers, function, "name", tracer);
    json_put(function, "arguments", new_object_tracer(tracers, tracer), tracers->err);
}

/* Swaps each text in `value` for `tracer`, but for those that name a type. Gives a new reference to the result. */
static json_t *with_tracer(json_t *value, json_t *tracer, bool *has_text, Error *err) {
    if (json_text(value).length) {
        *has_text = true;
        return json_incref(tracer);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_t *traced = with_tracer(json_array_get(value, i), tracer, has_text, err);
        check_json(json_array_set_new(value, i, traced), err);
    }
    for (void *field = json_object_iter(value); field; field = json_object_iter_next(value, field)) {
        if (!strcmp(json_object_iter_key(field), "type")) continue;
        json_t *traced = with_tracer(json_object_iter_value(field), tracer, has_text, err);
        check_json(json_object_iter_set_new(value, field, traced), err);
    }
    return json_incref(value);
}

/* For a value of unknown shape. It counts as kept if any of its texts is. */
static json_t *traced_whole(Tracers *tracers, json_t *value, Tracer tracer) {
    json_t *text = new_tracer(tracers, tracer);
    if (!text) return NULL;
    bool has_text = false;
    json_t *traced = with_tracer(value, text, &has_text, tracers->err);
    if (!has_text) tracers->all.count--;
    json_decref(text);
    return traced;
}

static void plant_in_content(Tracers *tracers, json_t *message, Tracer tracer) {
    json_t *content = json_object_get(message, "content");
    for (size_t i = 0; i < json_array_size(content); i++)
        plant(tracers, json_array_get(content, i), "text", tracer);
    if (!json_is_object(content))
        plant(tracers, message, "content", tracer);
    else if (has_role(message, "tool"))
        json_put(message, "content", new_object_tracer(tracers, tracer), tracers->err);
    else
        json_put(message, "content", traced_whole(tracers, content, tracer), tracers->err);
}

static void plant_in_message(Tracers *tracers, const Trace *trace, json_t *message, size_t index) {
    json_t *calls = json_object_get(message, "tool_calls");
    Tracer of_text = {.origin = calls ? OF_REMARK : OF_MESSAGE, .index = index};
    bool is_a_thought = calls && trace->traits->remarks == REMARKS_AS_THOUGHTS;
    if (!is_a_thought) plant_in_content(tracers, message, of_text);
    if (trace->with_thoughts) plant(tracers, message, "reasoning_content", of_text);

    Tracer of_call = {.origin = OF_CALL, .index = index};
    for (size_t i = 0; i < json_array_size(calls); i++)
        plant_in_call(tracers, function_of(json_array_get(calls, i)), of_call);
    plant(tracers, json_object_get(message, "function_call"), "name", of_call);
}

static void plant_all(Tracers *tracers, const Trace *trace, json_t *conversation) {
    size_t index;
    json_t *item;
    json_array_foreach(json_object_get(conversation, "tools"), index, item) {
        plant(tracers, function_of(item), "name", (Tracer){.origin = OF_TOOL, .index = index});
    }
    json_t *documents = json_object_get(conversation, "documents");
    json_array_foreach(documents, index, item) {
        json_t *traced = traced_whole(tracers, item, (Tracer){.origin = OF_DOCUMENT, .index = index});
        check_json(json_array_set_new(documents, index, traced), tracers->err);
    }
    json_array_foreach(json_object_get(conversation, "messages"), index, item) {
        plant_in_message(tracers, trace, item, index);
    }
}

/* ---- Finding ---- */

static void find_all(Tracers *tracers, Str prompt) {
    const char *end = prompt.data + prompt.length;
    const char *at = prompt.data;
    for (;;) {
        at = memmem(at, (size_t)(end - at), TRACER_START, strlen(TRACER_START));
        if (!at) return;
        at += strlen(TRACER_START);
        char digits[TRACER_DIGITS + 1] = {0};
        memcpy(digits, at, MIN((size_t)(end - at), TRACER_DIGITS));
        size_t number = strtoul(digits, NULL, 10);
        bool is_whole = strspn(digits, "0123456789") == TRACER_DIGITS;
        if (is_whole && number < tracers->all.count) tracers->all.at[number].is_found = true;
    }
}

static void report(const Trace *trace, const Tracer *lost) {
    const json_t *message = json_array_get(json_object_get(trace->conversation, "messages"), lost->index);
    size_t number = lost->index + 1;
    switch (lost->origin) {
    case OF_TOOL:
    case OF_DOCUMENT:
        fail(trace->loss, DECANT_BAD_INPUT,
             "it has no place for the %s, so the model would not see them; put them in a system message instead, or "
             "use another template",
             lost->origin == OF_TOOL ? "tools" : "documents");
        break;
    case OF_MESSAGE:
        fail(trace->loss, DECANT_BAD_INPUT,
             "it would leave out message %zu, whose role is '%.*s'; give that another role or place, or use another "
             "template",
             number, STR_ARGS(json_text(json_object_get(message, "role"))));
        break;
    case OF_REMARK:
        fail(
            trace->loss, DECANT_BAD_INPUT,
            "it would leave out the content beside the tool calls of message %zu; remove that, or use another template",
            number);
        break;
    case OF_CALL:
        fail(trace->loss, DECANT_BAD_INPUT,
             "it would leave out a tool call of message %zu; use a template that takes tool calls, or give it one in "
             "each message",
             number);
    }
}

static Verdict judge(const Trace *trace, Tracers *tracers, Str prompt) {
    find_all(tracers, prompt);
    for (size_t i = 0; i < tracers->all.count; i++) {
        if (tracers->all.at[i].is_found) continue;
        if (trace->loss) report(trace, &tracers->all.at[i]);
        return LOSES_WORDS;
    }
    return KEEPS_ALL;
}

static void collect(void *text, Str part, bool from_data) { text_append(text, part); }

Verdict trace_words(const Trace *trace, Error *err) {
    if (failed(err)) return REFUSES;
    Error problem = {0};
    Tracers tracers = {.err = &problem};
    Text prompt = {.err = &problem};
    json_t *conversation = json_deep_copy(trace->conversation);
    check_json(!conversation, &problem);
    plant_all(&tracers, trace, conversation);
    conversation_fit(conversation, trace->traits, &problem);
    JinjaJob job = {.variables = conversation, .max_steps = trace->max_steps, .write = collect, .user = &prompt};
    if (!failed(&problem)) jinja_render(trace->jinja, &job, &problem);

    Verdict verdict = REFUSES;
    if (!failed(&problem)) verdict = judge(trace, &tracers, text_str(&prompt));
    if (problem.status == DECANT_NO_MEMORY) fail_as(err, &problem);
    if (trace->prompt) text_append(trace->prompt, text_str(&prompt));
    json_decref(conversation);
    free(prompt.at);
    free(tracers.all.at);
    return verdict;
}
