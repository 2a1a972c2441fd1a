#include <stdlib.h>
#include <string.h>

#include "talk.h"
#include "json/any_json.h"

/* A model would answer it all the same. */
static int refuse_blank(const Input *file, const char *path) {
    if (is_blank(file)) return complain(EXIT_FAILED, "%s: the file has no text", path);
    return EXIT_DONE;
}

int first_message_read(Input *input, const Arguments *args) {
    if (args->prompt_file) {
        int status = input_read(input, NULL, args->prompt_file);
        if (!status) status = refuse_blank(input, args->prompt_file);
        if (status) return status;
    }
    return input_complete(input, args);
}

static int read_template(Conversation *conversation, const ChatFlags *flags) {
    if (flags->template) {
        conversation->template_source = strdup(flags->template);
        return conversation->template_source ? EXIT_DONE : out_of_memory();
    }
    if (!flags->template_file) return EXIT_DONE;
    Input source = {0};
    int status = input_read_file(&source, flags->template_file);
    conversation->template_source = source.text;
    if (status) return status;
    return refuse_blank(&source, flags->template_file);
}

/* Takes over `value`. */
static int set_variable(Conversation *conversation, const char *name, json_t *value) {
    if (json_object_set_new(conversation->variables, name, value)) return out_of_memory();
    return EXIT_DONE;
}

static bool is_array_of_objects(const json_t *array) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!json_is_object(json_array_get(array, i))) return false;
    return json_is_array(array);
}

static int load_variable(Conversation *conversation, const char *name, const char *path) {
    Input input = {0};
    json_error_t problem;
    int status = input_read_file(&input, path);
    json_t *value = NULL;
    if (!status) value = any_json_load(input.text, input.length, &problem);
    free(input.text);
    if (status) return status;
    if (!value && !problem.text[0]) return out_of_memory();
    if (!value) return complain(EXIT_FAILED, "%s: line %d is not JSON: %s", path, problem.line, problem.text);
    if (is_array_of_objects(value)) return set_variable(conversation, name, value);
    json_decref(value);
    return complain(EXIT_FAILED, "%s: the %s must be a JSON array of objects", path, name);
}

static bool is_image(const json_t *part) {
    const char *type = json_string_value(json_object_get(part, "type"));
    return type && strstr(type, "image");
}

size_t conversation_image_parts(const Conversation *conversation) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(conversation->messages); i++) {
        const json_t *content = json_object_get(json_array_get(conversation->messages, i), "content");
        count += is_image(content);
        for (size_t j = 0; j < json_array_size(content); j++)
            count += is_image(json_array_get(content, j));
    }
    return count;
}

static int read_variables(Conversation *conversation, const ChatFlags *flags) {
    const char *variables = flags->variables ? flags->variables : "{}";
    conversation->variables = any_json_load(variables, strlen(variables), NULL);
    if (!json_is_object(conversation->variables))
        return complain(EXIT_USAGE, "--chat-template-kwargs takes a JSON object, such as '{\"name\": \"value\"}'");
    if (json_object_get(conversation->variables, "messages"))
        return complain(EXIT_USAGE, "--chat-template-kwargs cannot set the messages; use --messages");
    int status;
    if (flags->messages_file)
        status = load_variable(conversation, "messages", flags->messages_file);
    else
        status = set_variable(conversation, "messages", json_array());
    if (!status && flags->tools_file) status = load_variable(conversation, "tools", flags->tools_file);
    if (!status && flags->reasoning)
        status = set_variable(conversation, "enable_thinking", json_boolean(flags->reasoning == REASONING_ON));
    conversation->messages = json_object_get(conversation->variables, "messages");
    if (!status && conversation_image_parts(conversation))
        return complain(EXIT_UNSUPPORTED, "%s: a message has an image, which this file cannot give; use --image",
                        flags->messages_file);
    return status;
}

/* Takes over `content`. */
static int insert(Conversation *conversation, size_t at, const char *role, json_t *content) {
    json_t *message = json_pack("{s:s, s:o}", "role", role, "content", content);
    if (json_array_insert_new(conversation->messages, at, message)) return out_of_memory();
    return EXIT_DONE;
}

static int add_system_prompt(Conversation *conversation, const ChatFlags *flags) {
    if (flags->system && flags->system_file)
        return complain(EXIT_USAGE, "give --system-prompt or --system-prompt-file, not both");
    Input input = {0};
    int status = input_read(&input, flags->system, flags->system_file);
    if (!status && flags->system_file) status = refuse_blank(&input, flags->system_file);
    if (!status) status = insert(conversation, 0, "system", json_stringn(input.text, input.length));
    free(input.text);
    return status;
}

int conversation_read_flags(Conversation *conversation, const ChatFlags *flags) {
    int status = read_variables(conversation, flags);
    if (!status && (flags->system || flags->system_file)) status = add_system_prompt(conversation, flags);
    if (status) return status;
    return read_template(conversation, flags);
}

int conversation_open(Conversation *conversation, const decant_model *model, const ChatFlags *flags) {
    int status = conversation_read_flags(conversation, flags);
    if (status) return status;
    decant_error error;
    conversation->template = decant_template_create(model, conversation->template_source, &error);
    if (!conversation->template) return report_about(flags->template_file, &error);
    return EXIT_DONE;
}

static void cut_images(Conversation *conversation, size_t count) {
    while (conversation->image_count > count)
        decant_image_destroy(conversation->images[--conversation->image_count]);
}

void conversation_close(Conversation *conversation) {
    cut_images(conversation, 0);
    free(conversation->images);
    decant_template_destroy(conversation->template);
    free(conversation->template_source);
    json_decref(conversation->variables);
}

int conversation_attach(Conversation *conversation, decant_image *image) {
    decant_image **images = reallocarray(conversation->images, conversation->image_count + 1, sizeof(decant_image *));
    if (!images) {
        decant_image_destroy(image);
        return out_of_memory();
    }
    conversation->images = images;
    images[conversation->image_count++] = image;
    return EXIT_DONE;
}

/* The images come first, as most models were trained. NULL for lack of memory. */
static json_t *content_of(const Input *text, size_t image_count) {
    json_t *words = json_stringn(text->text, text->length);
    if (!image_count) return words;
    json_t *parts = json_pack("[{s:s, s:o}]", "type", "text", "text", words);
    for (size_t i = 0; i < image_count; i++) {
        if (json_array_insert_new(parts, 0, json_pack("{s:s}", "type", "image")) == 0) continue;
        json_decref(parts);
        return NULL;
    }
    return parts;
}

int conversation_add_message(Conversation *conversation, const Input *text) {
    size_t waiting = conversation->image_count - conversation_image_parts(conversation);
    return insert(conversation, json_array_size(conversation->messages), "user", content_of(text, waiting));
}

void conversation_drop_waiting(Conversation *conversation) {
    cut_images(conversation, conversation_image_parts(conversation));
}

void conversation_cut(Conversation *conversation, size_t length) {
    size_t sent = conversation_image_parts(conversation);
    while (json_array_size(conversation->messages) > length)
        json_array_remove(conversation->messages, length);
    if (conversation_image_parts(conversation) < sent) conversation_drop_waiting(conversation);
}

static void print_prompt(const Conversation *conversation, const decant_tokenizer *tokenizer, const char *json) {
    decant_error error;
    char *text = decant_template_render(conversation->template, tokenizer, json, &error);
    if (text)
        fprintf(stderr, "%s\n", text);
    else
        complain(EXIT_DONE, "%s", error.message);
    decant_free(text);
}

int conversation_encode(const Conversation *conversation, const decant_tokenizer *tokenizer, bool verbose,
                        Tokens *prompt) {
    char *json = any_json_dump(conversation->variables);
    if (!json) return out_of_memory();
    decant_error error;
    size_t image_count = conversation_image_parts(conversation);
    prompt->ids = decant_template_encode_images(conversation->template, tokenizer, json,
                                                (const decant_image *const *)conversation->images, image_count,
                                                &prompt->count, &error);
    if (prompt->ids && verbose && !image_count) print_prompt(conversation, tokenizer, json);
    free(json);
    if (!prompt->ids) return report(&error);
    return EXIT_DONE;
}

int conversation_await(const Conversation *conversation, const decant_tokenizer *tokenizer,
                       const decant_answer_options *options, decant_answer **answer) {
    char *json = any_json_dump(conversation->variables);
    if (!json) return out_of_memory();
    decant_error error;
    *answer = decant_answer_create(conversation->template, tokenizer, json, options, &error);
    free(json);
    if (!*answer) return report(&error);
    return EXIT_DONE;
}
