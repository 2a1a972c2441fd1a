#include "generate/sampler.h"

#include <math.h>
#include <sys/random.h>

#include "base/options.h"
#include "generate/sampler_stages.h"

/* The chain, in llama.cpp's order. Between the two lists, top-k makes candidates of the logits. After them, one
 * candidate is drawn at the temperature. */
static const LogitStage *const logit_stages[] = {&mask_stage, &bias_stage, &penalty_stage};
static const CandidateStage *const candidate_stages[] = {&top_p_stage, &min_p_stage};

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

static bool is_probability(float value) { return value >= 0 && value <= 1; }

/* NULL if all are in range. */
static const char *wrong_setting(const decant_sampling *s) {
    if (!isfinite(s->repeat_penalty) || s->repeat_penalty <= 0) return "the repeat penalty must be above 0";
    if (s->repeat_last_n < -1) return "the penalty must look back over -1 or more tokens";
    if (!isfinite(s->presence_penalty)) return "the presence penalty must be a finite number";
    if (!isfinite(s->frequency_penalty)) return "the frequency penalty must be a finite number";
    if (!is_probability(s->top_p)) return "top-p must be from 0 to 1";
    if (!is_probability(s->min_p)) return "min-p must be from 0 to 1";
    if (!isfinite(s->temperature)) return "the temperature must be a number";
    if (s->logit_bias_count && !s->logit_biases) return "logit_bias_count is set, but logit_biases is NULL";
    return NULL;
}

static bool import_settings(decant_sampling *ours, const decant_sampling *theirs, Error *err) {
    if (!struct_import(ours, sizeof *ours, theirs, theirs->size, err)) return false;
    const char *wrong = wrong_setting(ours);
    if (wrong) return fail(err, DECANT_BAD_ARGUMENT, "%s", wrong);
    return true;
}

static bool check_bias(decant_logit_bias bias, size_t width, Error *err) {
    if (bias.token < 0 || (size_t)bias.token >= width)
        return fail(err, DECANT_BAD_ARGUMENT, "a logit bias is for token %d, but the vocabulary has tokens 0 to %zu",
                    bias.token, width - 1);
    if (isnan(bias.bias) || bias.bias == INFINITY)
        return fail(err, DECANT_BAD_ARGUMENT,
                    "the logit bias of token %d must be a finite number, or minus infinity to ban it", bias.token);
    return true;
}

/* Copies them out of the caller's memory. */
static bool take_biases(Sampler *sampler, Error *err) {
    decant_sampling *settings = &sampler->settings;
    for (size_t i = 0; i < settings->logit_bias_count; i++) {
        if (!check_bias(settings->logit_biases[i], sampler->width, err)) return false;
        if (!vec_push(&sampler->biases, settings->logit_biases[i], err)) return false;
    }
    settings->logit_biases = NULL;
    settings->logit_bias_count = 0;
    return true;
}

static bool ban_suppressed_tokens(Sampler *sampler, const Vocabulary *vocabulary, Error *err) {
    int32_t count = MIN((int32_t)sampler->width, vocabulary->count);
    for (int32_t token = 0; token < count; token++) {
        if (!vocabulary->tokens[token].suppressed) continue;
        decant_logit_bias ban = {.token = token, .bias = -INFINITY};
        if (!vec_push(&sampler->biases, ban, err)) return false;
    }
    return true;
}

static bool seed_generator(Sampler *sampler, Error *err) {
    uint32_t *seed = &sampler->settings.seed;
    while (*seed == DECANT_RANDOM_SEED)
        if (getentropy(seed, sizeof *seed)) return fail_with_errno(err, "cannot draw a seed");
    twister_seed(&sampler->random, *seed);
    return true;
}

static bool is_greedy(const decant_sampling *settings) { return settings->temperature <= 0; }

/* How many tokens become candidates, or 0 for all. */
static size_t candidate_limit(const decant_sampling *settings) {
    if (is_greedy(settings)) return 1;
    return (size_t)MAX(settings->top_k, 0);
}

bool sampler_init(Sampler *sampler, const decant_sampling *settings, const Metadata *meta, const Vocabulary *vocabulary,
                  size_t width, Error *err) {
    sampler->width = width;
    sampler->settings = sampling_defaults(meta);
    if (settings && !import_settings(&sampler->settings, settings, err)) return false;
    if (!take_biases(sampler, err)) return false;
    if (!ban_suppressed_tokens(sampler, vocabulary, err)) return false;
    if (!seed_generator(sampler, err)) return false;

    sampler->adjusted = heap_array(width, sizeof *sampler->adjusted, err);
    sampler->occurrences = heap_array(width, sizeof *sampler->occurrences, err);
    if (failed(err)) return false;
    return candidates_reserve(&sampler->candidates, width, candidate_limit(&sampler->settings), err);
}

void sampler_free(Sampler *sampler) {
    free(sampler->biases.at);
    free(sampler->adjusted);
    free(sampler->occurrences);
    free(sampler->candidates.at);
}

/* ---- Picking ---- */

/* The input's own logits if no stage is active, and else the sampler's changed copy. */
static const float *run_logit_stages(Sampler *sampler, const SamplerInput *input) {
    const float *logits = input->logits;
    for (size_t i = 0; i < COUNT(logit_stages); i++) {
        if (!logit_stages[i]->is_active(sampler, input)) continue;
        if (logits != sampler->adjusted) memcpy(sampler->adjusted, logits, sampler->width * sizeof *logits);
        logits = sampler->adjusted;
        logit_stages[i]->apply(sampler, input, sampler->adjusted);
    }
    return logits;
}

static void run_candidate_stages(Sampler *sampler) {
    for (size_t i = 0; i < COUNT(candidate_stages); i++) {
        const CandidateStage *stage = candidate_stages[i];
        if (stage->is_active(&sampler->settings)) stage->apply(&sampler->settings, &sampler->candidates);
    }
}

static bool allows_any_token(const uint32_t *mask, size_t width) {
    for (size_t token = 0; token < width; token++)
        if ((mask[token / MASK_WORD_BITS] >> (token % MASK_WORD_BITS)) & 1) return true;
    return false;
}

/* The model's own logits have been checked, so only a stage can have left the greatest one infinite. */
static bool check_candidates(const Sampler *sampler, const SamplerInput *input, Error *err) {
    float max_logit = sampler->candidates.max_logit;
    if (isfinite(max_logit)) return true;
    if (max_logit > 0)
        return fail(err, DECANT_BAD_INPUT,
                    "no token can be picked: a penalty or a logit bias is so strong that a logit became infinite");
    if (!input->mask)
        return fail(err, DECANT_BAD_INPUT,
                    "no token can be picked: all are suppressed by the file, or banned by a logit bias or a penalty");
    if (!allows_any_token(input->mask, sampler->width))
        return fail(err, DECANT_BAD_ARGUMENT, "no token can be picked: the mask allows none");
    return fail(err, DECANT_BAD_ARGUMENT,
                "no token can be picked: all that the mask allows are ruled out by the model, suppressed by the file, "
                "or banned by a logit bias or a penalty");
}

static int32_t draw(Sampler *sampler) {
    const Candidates *candidates = &sampler->candidates;
    float temperature = sampler->settings.temperature;
    double goal = twister_uniform(&sampler->random) * candidates_total_weight(candidates, temperature);
    return candidates->at[candidates_reach(candidates, temperature, goal)].token;
}

int32_t sampler_pick(Sampler *sampler, const SamplerInput *input, Error *err) {
    const float *logits = run_logit_stages(sampler, input);
    candidates_choose(&sampler->candidates, logits, sampler->width, candidate_limit(&sampler->settings));
    if (!check_candidates(sampler, input, err)) return -1;
    if (is_greedy(&sampler->settings)) return sampler->candidates.at[0].token;
    run_candidate_stages(sampler);
    return draw(sampler);
}
