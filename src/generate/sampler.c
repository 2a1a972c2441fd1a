#include "generate/sampler.h"

#include <math.h>
#include <sys/random.h>

#include "base/options.h"

typedef struct Candidate {
    int32_t token;
    float logit;
} Candidate;

/* ---- Settings ---- */

/* The file's keys are only advice, so one that makes no sense is passed over. */
decant_sampling sampling_defaults(const Metadata *meta) {
    Error ignored = {0};
    Range counts = {-1, INT32_MAX};
    float penalty = meta_real(meta, "general.sampling.penalty_repeat", 1, &ignored);
    return (decant_sampling){
        .repeat_penalty = penalty > 0 ? penalty : 1,
        .repeat_last_n = (int32_t)meta_integer(meta, "general.sampling.penalty_last_n", counts, 64, &ignored),
        .top_k = (int32_t)meta_integer(meta, "general.sampling.top_k", counts, 40, &ignored),
        .top_p = fminf(meta_real(meta, "general.sampling.top_p", 0.95f, &ignored), 1),
        .min_p = fminf(meta_real(meta, "general.sampling.min_p", 0.05f, &ignored), 1),
        .temperature = meta_real(meta, "general.sampling.temp", 0.8f, &ignored),
        .seed = DECANT_RANDOM_SEED,
    };
}

static bool check(const decant_sampling *s, Error *err) {
    const char *wrong = !(s->repeat_penalty > 0 && isfinite(s->repeat_penalty)) ? "the repeat penalty must be above 0"
                        : s->repeat_last_n < -1             ? "the penalty must look back over -1 or more tokens"
                        : !(s->top_p >= 0 && s->top_p <= 1) ? "top-p must be from 0 to 1"
                        : !(s->min_p >= 0 && s->min_p <= 1) ? "min-p must be from 0 to 1"
                        : !isfinite(s->temperature)         ? "the temperature must be a number"
                                                            : NULL;
    return !wrong || fail(err, DECANT_BAD_ARGUMENT, "%s", wrong);
}

/* ---- The Mersenne Twister, MT19937, which llama.cpp takes from C++ ---- */

static void twister_seed(Sampler *s, uint32_t seed) {
    s->twister[0] = seed;
    for (uint32_t i = 1; i < TWISTER_WORDS; i++)
        s->twister[i] = 1812433253u * (s->twister[i - 1] ^ s->twister[i - 1] >> 30) + i;
}

static uint32_t twister_next(Sampler *s) {
    size_t at = s->twister_at;
    s->twister_at = (at + 1) % TWISTER_WORDS;
    uint32_t x = (s->twister[at] & 0x80000000) | (s->twister[s->twister_at] & 0x7fffffff);
    x = s->twister[at] = s->twister[(at + 397) % TWISTER_WORDS] ^ x >> 1 ^ (x & 1 ? 0x9908b0df : 0);
    x ^= x >> 11;
    x ^= x << 7 & 0x9d2c5680;
    x ^= x << 15 & 0xefc60000;
    return x ^ x >> 18;
}

static double uniform(Sampler *s) {
    double low = twister_next(s);
    return (low + twister_next(s) * 0x1p32) * 0x1p-64;
}

bool sampler_init(Sampler *sampler, const Metadata *meta, const decant_sampling *settings, size_t width, Error *err) {
    decant_sampling *ours = &sampler->settings;
    *ours = sampling_defaults(meta);
    if (settings && !(struct_import(ours, sizeof *ours, settings, settings->size, err) && check(ours, err)))
        return false;
    while (ours->seed == DECANT_RANDOM_SEED)
        if (getentropy(&ours->seed, sizeof ours->seed)) return fail_with_errno(err, "cannot draw a seed");
    twister_seed(sampler, ours->seed);
    sampler->width = width;
    sampler->candidates = heap_array(width, sizeof *sampler->candidates, err);
    sampler->penalized = heap_array(width, sizeof *sampler->penalized, err);
    return !failed(err);
}

void sampler_free(Sampler *sampler) {
    free(sampler->candidates);
    free(sampler->penalized);
}

/* ---- The steps ---- */

/* Once for each token, however often it came up. */
static void penalize(Sampler *s, float *logits, const int32_t *tokens, size_t count) {
    size_t first = s->settings.repeat_last_n < 0 ? 0 : count - MIN(count, (size_t)s->settings.repeat_last_n);
    float penalty = s->settings.repeat_penalty;
    for (size_t i = first; i < count; i++) {
        float *logit = &logits[tokens[i]];
        if (!s->penalized[tokens[i]]) *logit = *logit > 0 ? *logit / penalty : *logit * penalty;
        s->penalized[tokens[i]] = true;
    }
    for (size_t i = first; i < count; i++)
        s->penalized[tokens[i]] = false;
}

/* The model's own logits have been checked, so only suppressing or penalizing can have left the best one infinite. */
static int32_t likeliest(const float *logits, size_t width, Error *err) {
    size_t best = 0;
    for (size_t i = 0; i < width; i++)
        if (logits[i] > logits[best]) best = i;
    if (!isfinite(logits[best]))
        fail(err, DECANT_BAD_INPUT,
             "no token can be picked: the file suppresses them all, or the repeat penalty is too far from 1");
    return (int32_t)best;
}

static int likelier_first(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit) : a->token - b->token;
}

/* Sorting now and then raises the bar that a token must clear, so few ever get in. With no limit they stay unsorted. */
static size_t keep_top_k(Sampler *s, const float *logits) {
    size_t k = s->settings.top_k > 0 ? (size_t)s->settings.top_k : s->width, count = 0;
    float bar = -INFINITY;
    for (size_t i = 0; i < s->width; i++) {
        if (logits[i] > bar) s->candidates[count++] = (Candidate){(int32_t)i, logits[i]};
        if (count < 2 * k) continue;
        qsort(s->candidates, count, sizeof(Candidate), likelier_first);
        count = k;
        bar = s->candidates[k - 1].logit;
    }
    if (s->settings.top_k > 0) qsort(s->candidates, count, sizeof(Candidate), likelier_first);
    return MIN(count, k);
}

static double weight_of(Candidate candidate, float best, float temperature) {
    return expf((candidate.logit - best) / temperature);
}

static double total_weight(const Sampler *s, size_t count, float best, float temperature) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of(s->candidates[i], best, temperature);
    return total;
}

/* The candidate with which the weights add up to `goal`. */
static size_t reach(const Sampler *s, size_t count, float best, float temperature, double goal) {
    size_t i = 0;
    while (i + 1 < count && (goal -= weight_of(s->candidates[i], best, temperature)) > 0)
        i++;
    return i;
}

/* Both keep the likeliest few, so min-p may go first and spare top-p most of its sorting. */
static size_t keep_top_p_and_min_p(Sampler *s, size_t count, float best) {
    double share = s->settings.top_p * total_weight(s, count, best, 1);
    float least = best + logf(s->settings.min_p);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (s->candidates[i].logit >= least) s->candidates[kept++] = s->candidates[i];
    if (s->settings.top_p == 1) return kept;
    qsort(s->candidates, kept, sizeof(Candidate), likelier_first);
    return reach(s, kept, best, 1, share) + 1;
}

int32_t sampler_pick(Sampler *s, float *logits, const int32_t *tokens, size_t count, Error *err) {
    penalize(s, logits, tokens, count);
    int32_t token = likeliest(logits, s->width, err);
    float best = logits[token], temperature = s->settings.temperature;
    if (failed(err) || temperature <= 0) return token;
    size_t kept = keep_top_p_and_min_p(s, keep_top_k(s, logits), best);
    double goal = uniform(s) * total_weight(s, kept, best, temperature);
    return s->candidates[reach(s, kept, best, temperature, goal)].token;
}
