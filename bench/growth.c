/* How the cost of a token grows as one context fills: a line of JSON at each power of two.
 *
 *   growth MODEL THREADS DEEPEST */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "decant.h"

enum { PROMPT = 512, GENERATE = 32, SHALLOWEST = 1024 };

static int32_t tokens[PROMPT];
static decant_error error;

/* Milliseconds for each of `count` tokens, fed `step` at a time. */
static double cost(decant_context *context, size_t count, size_t step) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (size_t at = 0; at < count; at += step) {
        if (!decant_context_feed(context, tokens + at, step, NULL, 0, &error)) continue;
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) * 1e-6) / (double)count;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    int32_t deepest = (int32_t)strtol(argv[3], NULL, 10);
    decant_options options = DECANT_OPTIONS_INIT;
    options.threads = (int32_t)strtol(argv[2], NULL, 10);
    options.context_length = deepest + PROMPT + GENERATE;
    decant_model *model = decant_model_open(argv[1], &error);
    decant_context *context = model ? decant_context_create(model, &options, &error) : NULL;
    if (!context) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int32_t i = 0; i < PROMPT; i++)
        tokens[i] = i * 7919 % decant_context_vocabulary_size(context);
    for (int32_t depth = SHALLOWEST; depth <= deepest; depth *= 2) {
        for (int32_t left; (left = depth - decant_context_length(context)) > 0;) {
            size_t count = left < PROMPT ? (size_t)left : PROMPT;
            cost(context, count, count);
        }
        double decode = cost(context, GENERATE, 1), prefill = cost(context, PROMPT, PROMPT);
        printf("{\"depth\": %d, \"prefill_ms\": %.2f, \"decode_ms\": %.2f}\n", depth, prefill, decode);
    }
    decant_context_destroy(context);
    decant_model_close(model);
    return 0;
}
