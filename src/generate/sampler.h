/* Picking a token from logits. With the same settings and seed it picks what llama.cpp does. */
#ifndef GENERATE_SAMPLER_H
#define GENERATE_SAMPLER_H

#include "gguf/metadata.h"

enum { TWISTER_WORDS = 624 };

typedef struct {
    decant_sampling settings; /* with a real seed */
    size_t width;             /* of the logits */
    struct Candidate *candidates;
    bool *penalized;
    uint32_t twister[TWISTER_WORDS];
    size_t twister_at;
} Sampler;

/* What a file recommends, and else llama.cpp's defaults. */
decant_sampling sampling_defaults(const Metadata *meta);

/* A sampler starts out zeroed, and always needs freeing. `settings` are a caller's, or NULL for the model's. */
bool sampler_init(Sampler *sampler, const Metadata *meta, const decant_sampling *settings, size_t width, Error *err);
void sampler_free(Sampler *sampler);

/* The token that follows `count` others. This changes the logits. */
int32_t sampler_pick(Sampler *sampler, float *logits, const int32_t *tokens, size_t count, Error *err);

#endif
