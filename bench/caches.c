/* `decant bench --json` deep in a context: for each round, a line with an f16 cache and then one with a q8_0 cache.
 *
 *   caches MODEL THREADS PROMPT GENERATE DEPTH ROUNDS
 *
 * Each cache is filled once, and the two take turns in one process. */
#include "decant.h"
#include "measure.h"
#include "support.h"

enum { ARG_MODEL = 1, ARG_THREADS, ARG_PROMPT, ARG_GENERATE, ARG_DEPTH, ARG_ROUNDS, ARG_COUNT };
enum { CACHES = 2 };

static const decant_cache_type CACHE_TYPES[CACHES] = {DECANT_CACHE_F16, DECANT_CACHE_Q8_0};

static decant_error error;
static float *logits;

static bool feed(void *context, const int32_t *tokens, int32_t count) {
    return decant_context_feed(context, tokens, (size_t)count, logits, 1, &error) == DECANT_OK;
}

static bool reset(void *context) { return decant_context_reset(context, &error) == DECANT_OK; }

static int32_t go_back(void *context, int32_t length) {
    return (int32_t)decant_sequence_rewind(context, 0, (size_t)length);
}

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    Workload workload = {
        .prompt = number(argv[ARG_PROMPT]),
        .generate = number(argv[ARG_GENERATE]),
        .depth = number(argv[ARG_DEPTH]),
        .repetitions = 1,
        .no_warm_up = true,
    };
    decant_model *model = decant_model_open(argv[ARG_MODEL], &error);
    if (!model) exit_with(error.message);
    decant_context *contexts[CACHES];
    for (size_t i = 0; i < CACHES; i++) {
        decant_options options = DECANT_OPTIONS_INIT;
        options.threads = number(argv[ARG_THREADS]);
        options.cache_type_k = CACHE_TYPES[i];
        options.cache_type_v = CACHE_TYPES[i];
        contexts[i] = decant_context_create(model, &options, &error);
        if (!contexts[i]) exit_with(error.message);
    }
    int32_t vocabulary_size = decant_context_vocabulary_size(contexts[0]);
    logits = calloc((size_t)vocabulary_size, sizeof *logits);
    if (!logits) exit_with("out of memory");

    for (int32_t turn = 0; turn < CACHES * number(argv[ARG_ROUNDS]); turn++) {
        decant_context *context = contexts[turn % CACHES];
        Subject subject = {
            .self = context, .vocabulary_size = vocabulary_size, .feed = feed, .reset = reset, .go_back = go_back};
        Figures figures;
        if (!measure(&subject, &workload, &figures)) exit_with(error.status ? error.message : "out of memory");
        printf("{\"prefill_tps\": %.2f, \"decode_tps\": %.2f}\n", figures.prefill_tps, figures.decode_tps);
    }
    free(logits);
    for (size_t i = 0; i < CACHES; i++)
        decant_context_destroy(contexts[i]);
    decant_model_close(model);
    return 0;
}
