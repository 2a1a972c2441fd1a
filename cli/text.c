/* The commands that take text: run and tokenize. */
#include "cli.h"

int command_tokenize(const decant_model *model, const Arguments *args) {
    Prompt prompt = {0};
    int status = prompt_read(&prompt, model, args);
    if (!status) {
        printf("[");
        for (size_t i = 0; i < prompt.tokens.count; i++) printf("%s%d", i ? ", " : "", prompt.tokens.ids[i]);
        printf("]\n");
    }
    prompt_free(&prompt);
    return status;
}

static bool print_piece(void *tokenizer, int32_t token) {
    size_t length;
    const char *piece = decant_tokenizer_piece(tokenizer, token, &length);
    return (!length || fwrite(piece, 1, length, stdout) == length) && !fflush(stdout);
}

static int answer(decant_context *context, const Prompt *prompt, const Arguments *args) {
    if (!prompt->tokens.count)
        return complain(EXIT_FAILED, "the prompt is empty, and this model has no BOS token to start from");
    decant_generation generation = DECANT_GENERATION_INIT;
    generation.prompt = prompt->tokens.ids;
    generation.prompt_length = prompt->tokens.count;
    generation.max_tokens = args->predict < 0 ? 0 : (size_t)args->predict;
    generation.on_token = print_piece;
    generation.user = prompt->tokenizer;
    generation.sampling = &(decant_sampling){sizeof(decant_sampling), .repeat_penalty = 1};
    decant_outcome outcome = DECANT_OUTCOME_INIT;
    decant_error error;
    if (args->predict && decant_context_generate(context, prompt->tokenizer, &generation, &outcome, &error))
        return report(&error);
    printf("\n");
    fflush(stdout);
    if (outcome.stop == DECANT_STOP_CONTEXT_FULL)
        complain(EXIT_DONE, "stopped, as the context of %d tokens is full; -c sets its length",
                 decant_context_capacity(context));
    return EXIT_DONE;
}

/* The context comes first: an unsupported architecture matters more than its tokenizer. */
int command_run(const decant_model *model, const Arguments *args) {
    decant_error error;
    decant_context *context = decant_context_create(model, &args->options, &error);
    if (!context) return report(&error);
    Prompt prompt = {0};
    int status = args->raw ? prompt_read(&prompt, model, args)
                           : complain(EXIT_UNSUPPORTED,
                                      "chat templates are not supported; add --raw to continue the text as it is");
    if (!status) status = answer(context, &prompt, args);
    prompt_free(&prompt);
    decant_context_destroy(context);
    return status;
}
