/* Picking a token from logits, by a chain of stages. With the same settings and seed it picks what llama.cpp does. */
#ifndef GENERATE_SAMPLER_H
#define GENERATE_SAMPLER_H

#include "generate/candidates.h"
#include "generate/twister.h"
#include "gguf/metadata.h"
#include "tokenizer/vocabulary.h"

enum { MASK_WORD_BITS = 32 };

static inline size_t mask_word_count(size_t width) { return divide_up(width, MASK_WORD_BITS); }

/* It points to nothing that it does not own, and may be moved. Only `random` carries over from pick to pick. */
typedef struct {
    decant_sampling settings;      /* with a real seed, and without the biases */
    VEC(decant_logit_bias) biases; /* the caller's, and a ban for each token that the file suppresses */
    size_t width;                  /* of the logits */
    Twister random;

    /* Scratch */
    float *adjusted;       /* the logits, once a stage changes them */
    uint32_t *occurrences; /* of each token, for the penalties; all zero between picks */
    Candidates candidates;
} Sampler;

/* What one pick depends on. None of it is changed or kept. */
typedef struct {
    const float *logits;   /* the model's own, checked: one is finite, and none is NaN or plus infinity */
    const int32_t *tokens; /* the whole sequence so far */
    size_t token_count;
    const uint32_t *mask; /* a bit for each token that is allowed, in mask_word_count words; NULL allows all */
} SamplerInput;

/* What a file recommends, and else llama.cpp's defaults. */
decant_sampling sampling_defaults(const Metadata *meta);

/* A sampler starts out zeroed, and always needs freeing. `settings` are a caller's, or NULL for those of `meta`. */
bool sampler_init(Sampler *sampler, const decant_sampling *settings, const Metadata *meta, const Vocabulary *vocabulary,
                  size_t width, Error *err);
void sampler_free(Sampler *sampler);

/* The next token; or -1 with an error, if none is left to pick. */
int32_t sampler_pick(Sampler *sampler, const SamplerInput *input, Error *err);

#endif
