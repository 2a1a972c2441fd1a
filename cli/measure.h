/* How speed and memory are measured. The benchmark's llama.cpp peer runs this same code. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { PREFILL, DECODE, TESTS } Test;

typedef struct {
    void *self;
    int32_t vocabulary_size;
    bool (*feed)(void *self, const int32_t *tokens, int32_t count); /* with the logits of the last token */
    bool (*reset)(void *self);
    int32_t (*go_back)(void *self, int32_t length); /* or NULL. Gives how many of the first tokens it could keep */
    void (*watch)(void *self, Test test, double seconds); /* or NULL. Called before each run with 0, and after it */
} Subject;

typedef struct {
    int32_t prompt, generate, depth, repetitions;
    bool no_warm_up;
} Workload;

typedef struct {
    double first_token_s; /* from the start of the process to the logits of a prompt of one token */
    double prefill_tps, decode_tps, peak_rss_mib;
} Figures;

/* Call it as soon as the model is loaded. Fails if the subject does, or there is no memory. */
bool measure(const Subject *subject, const Workload *workload, Figures *figures);

void print_figures_json(const Workload *workload, int32_t threads, const Figures *figures);

double seconds_since_boot(void);

#endif
