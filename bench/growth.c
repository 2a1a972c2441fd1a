/* How the cost of a token grows as one context fills: a line of JSON at each power of two.
 *
 *   growth MODEL THREADS DEEPEST */
#include "decant.h"
#include "support.h"

enum { ARG_MODEL = 1, ARG_THREADS, ARG_DEEPEST, ARG_COUNT };
enum { PROMPT = 512, GENERATE = 32, SHALLOWEST = 1024 };

static int32_t tokens[PROMPT];
static decant_error error;

/* Milliseconds for each of `count` tokens, fed `step` at a time. */
static double cost(decant_context *context, size_t count, size_t step) {
    double start = seconds_now();
    for (size_t at = 0; at < count; at += step) {
        if (decant_context_feed(context, tokens + at, step, NULL, 0, &error) != DECANT_OK) exit_with(error.message);
    }
    return (seconds_now() - start) * 1e3 / (double)count;
}

static void fill_to(decant_context *context, int32_t depth) {
    while (decant_context_length(context) < depth) {
        int32_t left = depth - decant_context_length(context);
        size_t count = left < PROMPT ? (size_t)left : PROMPT;
        cost(context, count, count);
    }
}

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    int32_t deepest = number(argv[ARG_DEEPEST]);
    decant_options options = DECANT_OPTIONS_INIT;
    options.threads = number(argv[ARG_THREADS]);
    options.context_length = deepest + PROMPT + GENERATE;
    decant_model *model = decant_model_open(argv[ARG_MODEL], &error);
    if (!model) exit_with(error.message);
    decant_context *context = decant_context_create(model, &options, &error);
    if (!context) exit_with(error.message);
    for (int32_t i = 0; i < PROMPT; i++)
        tokens[i] = i * 7919 % decant_context_vocabulary_size(context);
    for (int32_t depth = SHALLOWEST; depth <= deepest; depth *= 2) {
        fill_to(context, depth);
        double decode = cost(context, GENERATE, 1);
        double prefill = cost(context, PROMPT, PROMPT);
        printf("{\"depth\": %d, \"prefill_ms\": %.2f, \"decode_ms\": %.2f}\n", depth, prefill, decode);
    }
    decant_context_destroy(context);
    decant_model_close(model);
    return 0;
}
