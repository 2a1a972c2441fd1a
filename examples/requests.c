/* Continues each of some texts, all at once: requests MODEL TEXT... */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decant.h"

enum { MOST_TEXTS = 64 };

typedef struct {
    decant_request *request;
    char text[1024];
    size_t length;
} Continuation;

static bool append_text(void *user, const char *text, size_t length) {
    Continuation *continuation = user;
    if (length > sizeof continuation->text - continuation->length) return false;
    memcpy(continuation->text + continuation->length, text, length);
    continuation->length += length;
    return true;
}

static void check(const decant_error *error) {
    if (error->status == DECANT_OK) return;
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

static void submit(decant_context *context, const decant_tokenizer *tokenizer, const char *text, Continuation *to) {
    decant_error error;
    decant_generation job = DECANT_GENERATION_INIT;
    int32_t *prompt = decant_tokenizer_encode(tokenizer, text, strlen(text), 0, &job.prompt_length, &error);
    check(&error);
    job.prompt = prompt;
    job.max_tokens = 24;
    job.on_text = append_text;
    job.user = to;
    to->request = decant_context_submit(context, tokenizer, &job, &error);
    check(&error);
    decant_free(prompt);
}

int main(int argc, char **argv) {
    static Continuation continuations[MOST_TEXTS];
    int count = argc - 2;
    if (count < 1 || count > MOST_TEXTS) return 2;
    char **texts = argv + 2;

    decant_error error;
    decant_model *model = decant_model_open(argv[1], &error);
    check(&error);
    decant_tokenizer *tokenizer = decant_tokenizer_create(model, NULL, &error);
    check(&error);
    decant_context *context = decant_context_create(model, NULL, &error);
    check(&error);

    for (int i = 0; i < count; i++)
        submit(context, tokenizer, texts[i], &continuations[i]);
    while (decant_context_pending(context)) {
        decant_context_step(context, &error);
        check(&error);
    }
    for (int i = 0; i < count; i++) {
        decant_request_outcome(continuations[i].request, NULL, &error);
        check(&error);
        printf("%s%.*s\n", texts[i], (int)continuations[i].length, continuations[i].text);
        decant_request_destroy(continuations[i].request);
    }

    decant_context_destroy(context);
    decant_tokenizer_destroy(tokenizer);
    decant_model_close(model);
    return 0;
}
