/* As llama-bench does it: random tokens, a warm-up, each test from the same depth, and the mean of the rates. */
#include "measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

double seconds_since_boot(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* The number that comes `skip` spaces after the last `marker` in one of the kernel's small files; or 0. */
static double read_field(const char *path, const char *marker, int skip) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    size_t length = fread(text, 1, sizeof text - 1, file);
    text[length] = '\0';
    fclose(file);
    const char *at = NULL;
    for (const char *found = strstr(text, marker); found; found = strstr(found + 1, marker))
        at = found + strlen(marker);
    for (; at && skip; skip--)
        at = strchr(at + 1, ' ');
    return at ? strtod(at, NULL) : 0;
}

static double process_start(void) { return read_field("/proc/self/stat", ")", 19) / (double)sysconf(_SC_CLK_TCK); }

/* Not getrusage, whose figure starts from that of the parent process. */
static double peak_rss_mib(void) { return read_field("/proc/self/status", "VmHWM:", 0) / 1024; }

/* Leaves the first `count` tokens in the context, and feeds only those that it cannot keep. */
static bool start_after(const Subject *subject, const int32_t *tokens, int32_t count) {
    int32_t kept = 0;
    if (count && subject->go_back) kept = subject->go_back(subject->self, count);
    if (!kept) {
        if (!subject->reset(subject->self)) return false;
    }
    if (kept == count) return true;
    return subject->feed(subject->self, tokens + kept, count - kept);
}

/* The mean rate of a test; or a negative number on failure. */
static double rate(const Subject *subject, const Workload *workload, const int32_t *tokens, Test test) {
    int32_t count = test == PREFILL ? workload->prompt : workload->generate;
    if (!count) return 0;
    int32_t step = test == PREFILL ? count : 1;
    double sum = 0;
    for (int32_t run = 0; run < workload->repetitions; run++) {
        if (!start_after(subject, tokens, workload->depth)) return -1;
        if (subject->watch) subject->watch(subject->self, test, 0);
        double start = seconds_since_boot();
        for (int32_t at = 0; at < count; at += step)
            if (!subject->feed(subject->self, tokens + workload->depth + at, step)) return -1;
        double seconds = seconds_since_boot() - start;
        if (subject->watch) subject->watch(subject->self, test, seconds);
        sum += count / seconds;
    }
    return sum / workload->repetitions;
}

static bool run_tests(const Subject *subject, const Workload *workload, const int32_t *tokens, Figures *figures) {
    if (!subject->feed(subject->self, tokens, 1)) return false;
    figures->first_token_s = seconds_since_boot() - process_start();
    if (workload->prompt && !workload->no_warm_up) {
        if (!subject->reset(subject->self)) return false;
        if (!subject->feed(subject->self, tokens, workload->prompt)) return false;
    }
    figures->prefill_tps = rate(subject, workload, tokens, PREFILL);
    if (figures->prefill_tps < 0) return false;
    figures->decode_tps = rate(subject, workload, tokens, DECODE);
    figures->peak_rss_mib = peak_rss_mib();
    return figures->decode_tps >= 0;
}

bool measure(const Subject *subject, const Workload *workload, Figures *figures) {
    size_t count = (size_t)workload->depth + (size_t)workload->prompt + (size_t)workload->generate + 1;
    int32_t *tokens = calloc(count, sizeof *tokens);
    if (!tokens) return false;
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < count; i++)
        tokens[i] = (int32_t)(nrand48(seed) % subject->vocabulary_size);
    bool measured = run_tests(subject, workload, tokens, figures);
    free(tokens);
    return measured;
}

void print_figures_json(const Workload *workload, int32_t threads, const Figures *figures) {
    printf("{\"n_prompt\": %d, \"n_gen\": %d, \"n_depth\": %d, \"threads\": %d, \"first_token_s\": %.3f, "
           "\"prefill_tps\": %.2f, \"decode_tps\": %.2f, \"peak_rss_mib\": %.1f}\n",
           workload->prompt, workload->generate, workload->depth, threads, figures->first_token_s, figures->prefill_tps,
           figures->decode_tps, figures->peak_rss_mib);
}
