/* What a LoRA adapter costs: for each round, a line without it and then one with it, as `decant bench --json` has them.
 *
 *   adapter MODEL ADAPTER THREADS PROMPT GENERATE ROUNDS
 *
 * The cost is smaller than the drift of a machine's speed, so two contexts take turns with every step. */
#include "decant.h"
#include "support.h"

enum { ARG_MODEL = 1, ARG_ADAPTER, ARG_THREADS, ARG_PROMPT, ARG_GENERATE, ARG_ROUNDS, ARG_COUNT };
enum { PLAIN, ADAPTED, CONTEXTS };

static decant_error error;

typedef struct {
    decant_context *contexts[CONTEXTS];
    int32_t *tokens;
    float *logits;
} Rivals;

/* From an empty context, so many steps of so many tokens. Gives the tokens a second of each. */
static void take_turns(const Rivals *rivals, int32_t steps, int32_t tokens, double rates[CONTEXTS]) {
    double seconds[CONTEXTS] = {0};
    for (size_t i = 0; i < CONTEXTS; i++)
        decant_sequence_rewind(rivals->contexts[i], 0, 0);
    for (int32_t step = 0; step < steps; step++) {
        for (size_t i = 0; i < CONTEXTS; i++) {
            double start = seconds_now();
            if (decant_context_feed(rivals->contexts[i], rivals->tokens, (size_t)tokens, rivals->logits, 1, &error))
                exit_with(error.message);
            seconds[i] += seconds_now() - start;
        }
    }
    for (size_t i = 0; i < CONTEXTS; i++)
        rates[i] = (double)steps * tokens / seconds[i];
}

static decant_model *open_file(const char *path) {
    decant_model *file = decant_model_open(path, &error);
    if (!file) exit_with(error.message);
    return file;
}

int main(int argc, char **argv) {
    if (argc != ARG_COUNT) return 2;
    int32_t prompt = number(argv[ARG_PROMPT]);
    decant_model *model = open_file(argv[ARG_MODEL]);
    decant_model *adapter = open_file(argv[ARG_ADAPTER]);
    Rivals rivals;
    for (size_t i = 0; i < CONTEXTS; i++) {
        decant_options options = DECANT_OPTIONS_INIT;
        options.threads = number(argv[ARG_THREADS]);
        options.adapters = &(decant_adapter){.file = adapter, .scale = 1};
        options.adapter_count = i == ADAPTED ? 1 : 0;
        rivals.contexts[i] = decant_context_create(model, &options, &error);
        if (!rivals.contexts[i]) exit_with(error.message);
    }
    rivals.tokens = calloc((size_t)prompt + 1, sizeof *rivals.tokens);
    rivals.logits = calloc((size_t)decant_context_vocabulary_size(rivals.contexts[PLAIN]), sizeof *rivals.logits);
    if (!rivals.tokens || !rivals.logits) exit_with("out of memory");

    double prefill[CONTEXTS];
    double decode[CONTEXTS];
    take_turns(&rivals, 1, prompt, prefill); /* to warm up */
    for (int32_t round = 0; round < number(argv[ARG_ROUNDS]); round++) {
        take_turns(&rivals, 1, prompt, prefill);
        take_turns(&rivals, number(argv[ARG_GENERATE]), 1, decode);
        for (size_t i = 0; i < CONTEXTS; i++)
            printf("{\"prefill_tps\": %.2f, \"decode_tps\": %.2f}\n", prefill[i], decode[i]);
    }
    free(rivals.tokens);
    free(rivals.logits);
    for (size_t i = 0; i < CONTEXTS; i++)
        decant_context_destroy(rivals.contexts[i]);
    decant_model_close(adapter);
    decant_model_close(model);
    return 0;
}
