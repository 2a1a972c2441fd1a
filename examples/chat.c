/* Asks a model one question, and streams the answer, with any thoughts on standard error: chat MODEL.gguf */
#include <stdio.h>

#include "decant.h"

static const char conversation[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"What is the capital of France?\"}]}";

static bool print_text(void *user, const char *text, size_t length) {
    if (fwrite(text, 1, length, stdout) != length) return false;
    return fflush(stdout) == 0;
}

static bool print_thoughts(void *user, const char *text, size_t length) {
    return fwrite(text, 1, length, stderr) == length;
}

/* What must be released at the end. Each is NULL until it is made. */
typedef struct {
    decant_model *model;
    decant_tokenizer *tokenizer;
    decant_template *chat_template;
    int32_t *prompt;
    size_t prompt_length;
    decant_answer *answer;
    decant_context *context;
} Chat;

static bool open_chat(Chat *chat, const char *path, decant_error *error) {
    chat->model = decant_model_open(path, error);
    if (!chat->model) return false;
    chat->tokenizer = decant_tokenizer_create(chat->model, NULL, error);
    if (!chat->tokenizer) return false;
    chat->chat_template = decant_template_create(chat->model, NULL, error);
    if (!chat->chat_template) return false;
    chat->prompt =
        decant_template_encode(chat->chat_template, chat->tokenizer, conversation, &chat->prompt_length, error);
    if (!chat->prompt) return false;

    decant_answer_options parts = DECANT_ANSWER_OPTIONS_INIT;
    parts.on_thoughts = print_thoughts;
    parts.on_text = print_text;
    chat->answer = decant_answer_create(chat->chat_template, chat->tokenizer, conversation, &parts, error);
    if (!chat->answer) return false;
    chat->context = decant_context_create(chat->model, NULL, error);
    return chat->context != NULL;
}

static void close_chat(Chat *chat) {
    decant_context_destroy(chat->context);
    decant_answer_destroy(chat->answer);
    decant_free(chat->prompt);
    decant_template_destroy(chat->chat_template);
    decant_tokenizer_destroy(chat->tokenizer);
    decant_model_close(chat->model);
}

static void print_answer(const Chat *chat, decant_error *error) {
    decant_sampling sampling = {.size = sizeof sampling};
    decant_sampling_defaults(chat->model, &sampling);
    sampling.temperature = 0;

    decant_generation generation = DECANT_GENERATION_INIT;
    generation.prompt = chat->prompt;
    generation.prompt_length = chat->prompt_length;
    generation.max_tokens = 1024;
    generation.sampling = &sampling;
    generation.answer = chat->answer;
    decant_context_generate(chat->context, chat->tokenizer, &generation, NULL, error);
    puts("");
    /* To go on, add the message that decant_answer_finish gives to the conversation. */
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    decant_error error;
    Chat chat = {0};
    if (open_chat(&chat, argv[1], &error)) print_answer(&chat, &error);
    if (error.status != DECANT_OK) fprintf(stderr, "%s\n", error.message);
    close_chat(&chat);
    return error.status == DECANT_OK ? 0 : 1;
}
