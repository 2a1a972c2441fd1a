/* A model's sizes and constants, from the file's keys, with llama.cpp's defaults. */
#ifndef ARCH_HPARAMS_H
#define ARCH_HPARAMS_H

#include "arch/loader.h"

typedef struct {
    int64_t key_size, value_size;
    decant_rope_params rope; /* with `dims` 0 for none */
} Heads;

typedef struct {
    int64_t experts, groups, groups_used;
    int64_t latent_width; /* of the experts' input, where a matrix narrows the stream for them */
    Gating gating;
    bool normalizes; /* the chosen experts' weights */
    float scale;
} Routing;

/* Queries are scaled by 1 + scale * ln(1 + floor((position + offset) / length)). */
typedef struct {
    float scale, offset;
    int64_t length;
    bool spares_rotated; /* in layers with RoPE they are not */
} Temperature;

/* With one, delta attention's log decay is least_log * sigmoid(sign_of_rates * ssm_a * gate). */
typedef struct {
    bool exists;
    float least_log, sign_of_rates;
} DecayBound;

/* A scale of 1, a cap or a clamp of 0, and a period of 0 do nothing. */
struct Hparams {
    int64_t layers, width, vocabulary_size, trained_context, context_length;
    int64_t original_context; /* before the file's scaling of RoPE. The options do not change this one */
    bool causal, parallel;
    int64_t loops;        /* through all layers, each with caches of its own */
    bool norms_each_loop; /* with the last norm */
    bool has_layer_norms; /* in place of RMS */
    int64_t norm_slices;  /* of the stream, each of which is normed by itself */
    float norm_epsilon, post_norm_epsilon;
    float embedding_scale, residual_scale, logit_scale, logit_cap;

    Heads full, sliding; /* for the layers that see every token, and for the others */
    int64_t window;
    int64_t window_period;   /* every so many layers, one is full. Here 0 means that none is */
    bool chunked;            /* windows lie end to end, and do not slide */
    int64_t rope_gap;        /* every so many layers, one has no RoPE */
    int64_t rotating_layers; /* so many first layers have RoPE even where only sliding ones should */
    int64_t owning_layers;   /* the layers from here on read an earlier one's keys and values */
    bool keeps_unread_kv;    /* those layers still have the weights for their own */
    bool folds_latent;       /* the cache of latent attention holds the latent vector, and not whole heads */
    float attention_scale;   /* or 0 for the inverse root of the key size */
    float attention_cap, qkv_clamp, alibi;
    bool bare_qk_norm;   /* with no weights, in the layers that have RoPE */
    bool skips_qk_norms; /* though the file has weights for them */
    float value_scale;
    float gate_sharpness; /* attention's gate is softplus(sharpness * x) / sharpness; or with 0, a sigmoid */
    Temperature temperature;

    int64_t attention_period; /* where no key says: every so many layers, one is not recurrent */
    int64_t halving_period;   /* every so many layers, the stream is halved */
    int64_t stage_layers;     /* the stream starts anew after so many, and blocks read a mix of its stages */
    DecayBound decay_bound;

    Activation activation;
    int64_t ffn_divisor;     /* of feed_forward_length */
    int64_t sparse_layers;   /* so many first layers keep only their largest gates */
    bool limits_before_silu; /* a layer's limit of SwiGLU is for the gate itself, and not for its SiLU */
    int64_t layer_input_width;
    bool projects_embeddings; /* with the tensor that is otherwise the head */
    Routing routing;
};

typedef struct {
    int64_t index, heads, kv_heads, ffn_width;
    bool recurrent, attends, slides, rotates;
    bool shares_kv; /* it reads an earlier layer's keys and values */
    Heads head;
    float dense_limit, expert_limit; /* of the two factors of SwiGLU; 0 for none */
} Layer;

/* After an error in loader->err, what must be positive still is. */
Hparams read_hparams(Loader *loader);
Layer read_layer(Loader *loader, const Hparams *hp, int64_t index); /* the MTP layer is number hp->layers */

/* ---- rope.c ---- */

/* From the file's keys, and from the options that replace them. */
void read_rope(Loader *loader, Hparams *hp);

float frequency_scale_option(const decant_options *options); /* in either of its forms; or 0 */

/* 1 + 0.1 * weight * ln(factor): how much YaRN lengthens vectors. */
float yarn_growth(const decant_rope_params *rope, float weight);

/* The divisors of a layer's frequencies, if the file has any. */
decant_value load_rope_factors(Loader *loader, const Hparams *hp, const Layer *layer);

#endif
