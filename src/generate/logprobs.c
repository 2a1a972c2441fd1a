#include "generate/logprobs.h"

#include <math.h>

/* The likeliest token is needed in any case, for its logit. */
static size_t candidate_limit(const Logprobs *logprobs) { return MAX(logprobs->limit, 1); }

bool logprobs_init(Logprobs *logprobs, size_t width, size_t top_limit, Error *err) {
    logprobs->width = width;
    logprobs->limit = MIN(top_limit, width);
    logprobs->top = heap_array(logprobs->limit, sizeof *logprobs->top, err);
    if (!logprobs->top) return false;
    return candidates_reserve(&logprobs->candidates, width, candidate_limit(logprobs), err);
}

void logprobs_free(Logprobs *logprobs) {
    free(logprobs->candidates.at);
    free(logprobs->top);
}

static double log_sum_exp(const float *logits, size_t width, float max_logit) {
    double sum = 0;
    for (size_t i = 0; i < width; i++)
        sum += expf(logits[i] - max_logit);
    return max_logit + log(sum);
}

void logprobs_compute(Logprobs *logprobs, const float *logits, int32_t picked) {
    Candidates *candidates = &logprobs->candidates;
    candidates_choose(candidates, logits, logprobs->width, candidate_limit(logprobs));
    assert(isfinite(candidates->max_logit));
    double log_total = log_sum_exp(logits, logprobs->width, candidates->max_logit);

    logprobs->picked = (float)(logits[picked] - log_total);
    logprobs->top_count = MIN(candidates->count, logprobs->limit);
    for (size_t i = 0; i < logprobs->top_count; i++) {
        Candidate candidate = candidates->at[i];
        logprobs->top[i] = (decant_logprob){.token = candidate.token, .logprob = (float)(candidate.logit - log_total)};
    }
}
