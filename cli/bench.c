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

int command_bench(const decant_model *model, const Arguments *args) {
    Bench bench = {0};
    bench.context = decant_context_create(model, &args->options, &bench.error);
    if (!bench.context) return report(&bench.error);
    Subject subject = {&bench, decant_context_vocabulary_size(bench.context), feed, reset,
                       args->options.profile ? watch : NULL};
    Workload workload = {args->bench_prompt, args->bench_generate, args->depth, args->repetitions};
    Figures figures;
    bench.logits = calloc((size_t)subject.vocabulary_size, sizeof *bench.logits);
    int status = EXIT_DONE;
    if (bench.logits && measure(&subject, &workload, &figures))
        (args->json ? print_figures_json : print_figures)(&workload, decant_context_threads(bench.context), &figures);
    else
        status = bench.error.status ? report(&bench.error) : complain(EXIT_FAILED, "out of memory");
    if (!status && args->options.profile)
        status = profile_print(&bench.profile, &workload, args->json ? stderr : stdout);
    free(bench.logits);
    decant_context_destroy(bench.context);
    return status;
}
