#include "prompt/images.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

/* ---- Marking ---- */

static bool is_image(const json_t *part) {
    return str_is_among(json_text(json_object_get(part, "type")), "image image_url input_image");
}

static void draw_prefix(ImageMarks *marks, Error *err) {
    uint64_t secret = 0;
    if (getentropy(&secret, sizeof secret)) fail_with_errno(err, "cannot draw a mark for the images");
    snprintf(marks->prefix, sizeof marks->prefix, "<__image_%020" PRIu64 "_", secret);
}

static json_t *next_mark(ImageMarks *marks, Error *err) {
    if (!marks->count) draw_prefix(marks, err);
    json_t *mark = json_sprintf("%s%zu>", marks->prefix, marks->count);
    marks->count++;
    return text_part(mark);
}

static void mark_message(ImageMarks *marks, json_t *message, Error *err) {
    json_t *content = json_object_get(message, "content");
    for (size_t i = 0; i < json_array_size(content); i++) {
        if (is_image(json_array_get(content, i)))
            check_json(json_array_set_new(content, i, next_mark(marks, err)), err);
    }
    if (is_image(content)) json_put(message, "content", json_pack("[o]", next_mark(marks, err)), err);
}

ImageMarks images_mark(json_t *conversation, Error *err) {
    ImageMarks marks = {0};
    json_t *messages = json_object_get(conversation, "messages");
    for (size_t i = 0; i < json_array_size(messages); i++)
        mark_message(&marks, json_array_get(messages, i), err);
    return marks;
}

/* ---- Joining ---- */

static Str text_of_part(const json_t *parts, size_t index) {
    return json_text(json_object_get(json_array_get(parts, index), "text"));
}

static bool is_mark(const ImageMarks *marks, const json_t *parts, size_t index) {
    return str_starts(text_of_part(parts, index), marks->prefix);
}

static bool has_mark(const ImageMarks *marks, const json_t *parts) {
    for (size_t i = 0; i < json_array_size(parts); i++) {
        if (is_mark(marks, parts, i)) return true;
    }
    return false;
}

/* Texts get lines of their own, but an image joins its neighbours as it is. */
static json_t *joined(const ImageMarks *marks, const json_t *parts, Error *err) {
    Text text = {.err = err};
    for (size_t i = 0; i < json_array_size(parts); i++) {
        bool follows_text = text.count > 0 && !is_mark(marks, parts, i - 1);
        if (follows_text && !is_mark(marks, parts, i)) text_append_byte(&text, '\n');
        text_append(&text, text_of_part(parts, i));
    }
    json_t *result = text_json(text_str(&text), err);
    free(text.at);
    return result;
}

void images_join(json_t *conversation, const ImageMarks *marks, Error *err) {
    if (!marks->count) return;
    json_t *messages = json_object_get(conversation, "messages");
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        json_t *content = json_object_get(message, "content");
        if (has_mark(marks, content)) json_put(message, "content", joined(marks, content, err), err);
    }
}

/* ---- Finding ---- */

Str images_take_text(const ImageMarks *marks, Str *prompt, size_t *number) {
    size_t prefix_length = strlen(marks->prefix);
    const char *mark = marks->count ? memmem(prompt->data, prompt->length, marks->prefix, prefix_length) : NULL;
    *number = SIZE_MAX;
    if (!mark) return str_take(prompt, prompt->length);
    Str text = str_take(prompt, (size_t)(mark - prompt->data));
    char *end;
    size_t read = strtoul(mark + prefix_length, &end, 10);
    if (*end == '>') {
        *number = read;
        end++;
    }
    str_take(prompt, (size_t)(end - mark));
    return text;
}

bool images_check_marks(const ImageMarks *marks, Str prompt, Error *err) {
    if (!marks->count) return true;
    bool *is_kept = heap_array(marks->count, sizeof *is_kept, err);
    if (!is_kept) return false;
    size_t kept_count = 0;
    size_t number;
    images_take_text(marks, &prompt, &number);
    while (number < marks->count) {
        if (!is_kept[number]) kept_count++;
        is_kept[number] = true;
        images_take_text(marks, &prompt, &number);
    }
    free(is_kept);
    bool has_broken_mark = prompt.length > 0;
    if (kept_count == marks->count && !has_broken_mark) return true;
    return fail(err, DECANT_BAD_INPUT, "the chat template would lose an image; put the images into a user's message");
}
