/* The stages of a sampler's chain, each with the test of whether it would change anything. sampler.c has their order.
 */
#ifndef GENERATE_SAMPLER_STAGES_H
#define GENERATE_SAMPLER_STAGES_H

#include "generate/sampler.h"

/* Changes the logits of the whole vocabulary. */
typedef struct {
    bool (*is_active)(const Sampler *sampler, const SamplerInput *input);
    void (*apply)(Sampler *sampler, const SamplerInput *input, float *logits);
} LogitStage;

/* Drops candidates, but never the likeliest. */
typedef struct {
    bool (*is_active)(const decant_sampling *settings);
    void (*apply)(const decant_sampling *settings, Candidates *candidates);
} CandidateStage;

extern const LogitStage mask_stage;
extern const LogitStage bias_stage;
extern const LogitStage penalty_stage;
extern const CandidateStage top_p_stage;
extern const CandidateStage min_p_stage;

#endif
