/* Asks a model one question, and streams the answer: chat MODEL.gguf */
#include <stdio.h>

#include "decant.h"

static const char conversation[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"What is the capital of France?\"}]}";

static bool print(void *user, const char *text, size_t length) { return fwrite(text, 1, length, user) == length; }

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    decant_error error;
    decant_generation answer = DECANT_GENERATION_INIT;
    decant_sampling sampling = {.size = sizeof sampling};

    decant_model *model = decant_model_open(argv[1], &error);
    decant_tokenizer *tokenizer = model ? decant_tokenizer_create(model, NULL, &error) : NULL;
    decant_template *chat = tokenizer ? decant_template_create(model, NULL, &error) : NULL;
    int32_t *prompt =
        chat ? decant_template_encode(chat, tokenizer, conversation, &answer.prompt_length, &error) : NULL;
    decant_context *context = prompt ? decant_context_create(model, NULL, &error) : NULL;
    if (context) {
        decant_sampling_defaults(model, &sampling);
        sampling.temperature = 0;
        answer.prompt = prompt;
        answer.max_tokens = 32;
        answer.sampling = &sampling;
        answer.user = stdout;
        answer.on_text = print;
        decant_context_generate(context, tokenizer, &answer, NULL, &error);
        puts("");
    }
    if (error.status) fprintf(stderr, "%s\n", error.message);

    decant_context_destroy(context);
    decant_free(prompt);
    decant_template_destroy(chat);
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return error.status != DECANT_OK;
}
