#include "generate/sampler_stages.h"

#include <math.h>

#include "cache/image_spans.h"

/* ---- The caller's mask ---- */

static bool has_mask(const Sampler *sampler, const SamplerInput *input) { return input->mask != NULL; }

static void ban_all(float *logits, size_t count) {
    for (size_t i = 0; i < count; i++)
        logits[i] = -INFINITY;
}

/* Most words of a grammar's mask allow nothing, or nearly everything. */
static void apply_mask(Sampler *sampler, const SamplerInput *input, float *logits) {
    for (size_t word = 0; word < mask_word_count(sampler->width); word++) {
        size_t first = word * MASK_WORD_BITS;
        if (!input->mask[word]) {
            ban_all(logits + first, MIN(sampler->width - first, MASK_WORD_BITS));
            continue;
        }
        for (uint32_t banned = ~input->mask[word]; banned; banned &= banned - 1) {
            size_t token = first + (size_t)__builtin_ctz(banned);
            if (token < sampler->width) logits[token] = -INFINITY;
        }
    }
}

const LogitStage mask_stage = {.is_active = has_mask, .apply = apply_mask};

/* ---- Logit bias ---- */

static bool has_biases(const Sampler *sampler, const SamplerInput *input) { return sampler->biases.count > 0; }

static void add_biases(Sampler *sampler, const SamplerInput *input, float *logits) {
    for (size_t i = 0; i < sampler->biases.count; i++)
        logits[sampler->biases.at[i].token] += sampler->biases.at[i].bias;
}

const LogitStage bias_stage = {.is_active = has_biases, .apply = add_biases};

/* ---- The repeat, frequency and presence penalties ---- */

static bool has_penalties(const Sampler *sampler, const SamplerInput *input) {
    const decant_sampling *settings = &sampler->settings;
    if (settings->repeat_last_n == 0) return false;
    return settings->repeat_penalty != 1 || settings->frequency_penalty != 0 || settings->presence_penalty != 0;
}

static float penalized(const decant_sampling *settings, float logit, uint32_t occurrences) {
    float scaled = logit > 0 ? logit / settings->repeat_penalty : logit * settings->repeat_penalty;
    return scaled - ((float)occurrences * settings->frequency_penalty + settings->presence_penalty);
}

static void apply_penalties(Sampler *sampler, const SamplerInput *input, float *logits) {
    const decant_sampling *settings = &sampler->settings;
    size_t window = input->token_count;
    if (settings->repeat_last_n >= 0) window = MIN(window, (size_t)settings->repeat_last_n);
    size_t first = input->token_count - window;

    for (size_t i = first; i < input->token_count; i++) {
        if (is_image_token(input->tokens[i])) continue;
        assert((size_t)input->tokens[i] < sampler->width);
        sampler->occurrences[input->tokens[i]]++;
    }
    for (size_t i = first; i < input->token_count; i++) {
        int32_t token = input->tokens[i];
        if (is_image_token(token)) continue;
        if (!sampler->occurrences[token]) continue; /* it came up earlier, and is done */
        logits[token] = penalized(settings, logits[token], sampler->occurrences[token]);
        sampler->occurrences[token] = 0;
    }
}

const LogitStage penalty_stage = {.is_active = has_penalties, .apply = apply_penalties};

/* ---- Min-p: the tokens that are at least that share as likely as the likeliest ---- */

static bool has_min_p(const decant_sampling *settings) { return settings->min_p > 0; }

static void keep_min_p(const decant_sampling *settings, Candidates *candidates) {
    float least = candidates->max_logit + logf(settings->min_p);
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->at[i].logit >= least) candidates->at[kept++] = candidates->at[i];
    candidates->count = kept;
}

const CandidateStage min_p_stage = {.is_active = has_min_p, .apply = keep_min_p};

/* ---- Top-p: the fewest tokens that together have that probability ---- */

static bool has_top_p(const decant_sampling *settings) { return settings->top_p < 1; }

static void keep_top_p(const decant_sampling *settings, Candidates *candidates) {
    double goal = settings->top_p * candidates_total_weight(candidates, 1);
    /* What min-p is about to drop need not be sorted, and that is most of a vocabulary. */
    if (!candidates->is_sorted) keep_min_p(settings, candidates);
    candidates_sort(candidates);
    candidates->count = candidates_reach(candidates, 1, goal) + 1;
}

const CandidateStage top_p_stage = {.is_active = has_top_p, .apply = keep_top_p};
