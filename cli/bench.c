/* The bench command. */
#include <stdlib.h>

#include "cli.h"
#include "profile.h"

typedef struct {
    decant_context *context;
    float *logits;
    decant_error error;
    Profile profile;
} Bench;

static bool feed(void *self, const int32_t *tokens, int32_t count) {
    Bench *bench = self;
    return decant_context_feed(bench->context, tokens, (size_t)count, bench->logits, 1, &bench->error) == DECANT_OK;
}

static bool reset(void *self) {
    Bench *bench = self;
    return decant_context_reset(bench->context, &bench->error) == DECANT_OK;
}

static int32_t go_back(void *self, int32_t length) {
    Bench *bench = self;
    return (int32_t)decant_sequence_rewind(bench->context, 0, (size_t)length);
}

static void watch(void *self, Test test, double seconds) {
    Bench *bench = self;
    profile_take(&bench->profile, bench->context, test, seconds);
}

static void print_figures(const Workload *workload, int32_t threads, const Figures *figures) {
    if (threads) printf("threads      %8d\n", threads);
    printf("first token  %8.2f s\n", figures->first_token_s);
    if (workload->prompt) printf("prefill      %8.1f tokens/s over %d\n", figures->prefill_tps, workload->prompt);
    if (workload->generate) printf("decode       %8.1f tokens/s over %d\n", figures->decode_tps, workload->generate);
    printf("peak memory  %8.0f MiB\n", figures->peak_rss_mib);
}

static int run_bench(Bench *bench, const Arguments *args) {
    Subject subject = {.self = bench,
                       .vocabulary_size = decant_context_vocabulary_size(bench->context),
                       .feed = feed,
                       .reset = reset,
                       .go_back = go_back,
                       .watch = args->options.profile ? watch : NULL};
    Workload workload = {.prompt = args->bench_prompt,
                         .generate = args->bench_generate,
                         .depth = args->depth,
                         .repetitions = args->repetitions};
    bench->logits = calloc((size_t)subject.vocabulary_size, sizeof *bench->logits);
    if (!bench->logits) return out_of_memory();
    Figures figures;
    if (!measure(&subject, &workload, &figures)) {
        if (bench->error.status) return report(&bench->error);
        return out_of_memory();
    }
    int32_t threads = decant_context_threads(bench->context);
    if (args->json)
        print_figures_json(&workload, threads, &figures);
    else
        print_figures(&workload, threads, &figures);
    if (!args->options.profile) return EXIT_DONE;
    return profile_print(&bench->profile, &workload, args->json ? stderr : stdout);
}

int command_bench(const decant_model *model, const Arguments *args) {
    Bench bench = {0};
    bench.context = decant_context_create(model, &args->options, &bench.error);
    if (!bench.context) return report(&bench.error);
    int status = run_bench(&bench, args);
    free(bench.logits);
    decant_context_destroy(bench.context);
    return status;
}
