/* Asks a model one question, and streams the answer, with any thoughts on standard error: chat MODEL.gguf */
#include <stdio.h>

#include "decant.h"

static const char conversation[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"What is the capital of France?\"}]}";

static bool print_text(void *user, const char *text, size_t length) {
    return fwrite(text, 1, length, stdout) == length && !fflush(stdout);
}

static bool print_thoughts(void *user, const char *text, size_t length) {
    return fwrite(text, 1, length, stderr) == length;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    decant_error error;
    decant_generation job = DECANT_GENERATION_INIT;
    decant_sampling sampling = {.size = sizeof sampling};
    decant_answer_options parts = {.size = sizeof parts, .on_thoughts = print_thoughts, .on_text = print_text};

    decant_model *model = decant_model_open(argv[1], &error);
    decant_tokenizer *tokenizer = model ? decant_tokenizer_create(model, NULL, &error) : NULL;
    decant_template *chat = tokenizer ? decant_template_create(model, NULL, &error) : NULL;
    int32_t *prompt = chat ? decant_template_encode(chat, tokenizer, conversation, &job.prompt_length, &error) : NULL;
    decant_answer *answer = prompt ? decant_answer_create(chat, tokenizer, conversation, &parts, &error) : NULL;
    decant_context *context = answer ? decant_context_create(model, NULL, &error) : NULL;
    if (context) {
        decant_sampling_defaults(model, &sampling);
        sampling.temperature = 0;
        job.prompt = prompt;
        job.max_tokens = 1024;
        job.sampling = &sampling;
        job.answer = answer;
        decant_context_generate(context, tokenizer, &job, NULL, &error);
        puts("");
        /* To go on, add the message that decant_answer_finish gives to the conversation. */
    }
    if (error.status) fprintf(stderr, "%s\n", error.message);

    decant_context_destroy(context);
    decant_answer_destroy(answer);
    decant_free(prompt);
    decant_template_destroy(chat);
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return error.status != DECANT_OK;
}
