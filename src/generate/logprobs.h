/* Log-probabilities: the log-softmax of the model's own logits, for the token that was picked and the likeliest ones.
 */
#ifndef GENERATE_LOGPROBS_H
#define GENERATE_LOGPROBS_H

#include "generate/candidates.h"

typedef struct {
    size_t width; /* of the logits */
    size_t limit; /* of `top` */
    Candidates candidates;

    /* What logprobs_compute found */
    float picked;
    decant_logprob *top; /* likeliest first */
    size_t top_count;
} Logprobs;

/* It starts out zeroed, and always needs freeing. */
bool logprobs_init(Logprobs *logprobs, size_t width, size_t top_limit, Error *err);
void logprobs_free(Logprobs *logprobs);

/* The logits have been checked: one is finite, and none is NaN or plus infinity. */
void logprobs_compute(Logprobs *logprobs, const float *logits, int32_t picked);

#endif
