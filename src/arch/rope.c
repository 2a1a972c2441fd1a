/* The keys, options and tensors of rotary position embeddings. */
#include <math.h>

#include "arch/hparams.h"

/* ---- What the file says ---- */

static decant_rope_scaling read_scaling(Loader *loader) {
    Str type = meta_string(loader->meta, arch_key(loader, "rope.scaling.type"), "linear", &loader->err);
    if (str_is(type, "none")) return DECANT_ROPE_SCALING_NONE;
    if (str_is(type, "yarn")) return DECANT_ROPE_SCALING_YARN;
    if (!str_is(type, "linear") && !str_is(type, "longrope"))
        fail(&loader->err, DECANT_UNSUPPORTED, "key %s is '%.*s'; none, linear, yarn and longrope are supported",
             loader->key, STR_ARGS(type));
    return DECANT_ROPE_SCALING_LINEAR;
}

static float read_base(Loader *loader, const Hparams *hp) {
    float base = key_real(loader, "rope.freq_base", 10000);
    if (!(loader->arch->keys & KEY_ROPE_ALPHA)) return base;
    float alpha = key_real(loader, "rope.scaling.alpha", 0);
    float size = (float)hp->full.key_size;
    return alpha > 0 ? base * powf(alpha, size / (size - 2)) : base;
}

static void read_mode(Loader *loader, decant_rope_params *rope) {
    static const int32_t modes[] = {[ROPE_NEOX] = DECANT_ROPE_NEOX,
                                    [ROPE_NORMAL] = DECANT_ROPE_NORMAL,
                                    [ROPE_MROPE] = DECANT_ROPE_MROPE,
                                    [ROPE_IMROPE] = DECANT_ROPE_IMROPE};
    rope->mode = modes[loader->arch->rope];
    bool needs_sections = rope->mode & DECANT_ROPE_MROPE;
    if (!needs_sections && !(loader->arch->keys & KEY_SECTIONS)) return;
    if (needs_sections) required_key(loader, "rope.dimension_sections");
    for (size_t i = 0; i < COUNT(rope->sections); i++)
        rope->sections[i] = (int32_t)key_layer_count(loader, "rope.dimension_sections", (int64_t)i, 0);
    if (!needs_sections && rope->sections[0] && rope->sections[1]) rope->mode = DECANT_ROPE_MROPE;
    Str order = meta_string(loader->meta, arch_key(loader, "rope.section_order"), "tyxz", &loader->err);
    if (!str_is(order, "tyxz")) refuse_key(loader, "the known order is tyxz");
}

/* 0 for a model with no RoPE. */
static int32_t read_dims(Loader *loader, const Hparams *hp) {
    bool switched_off = loader->arch->keys & KEY_ROPE_SWITCH && !key_flag(loader, "rope.scaling.finetuned", true);
    if (loader->arch->rope == ROPE_NONE || switched_off) return 0;
    return (int32_t)meta_integer(loader->meta, arch_key(loader, "rope.dimension_count"), (Range){0, hp->full.key_size},
                                 hp->full.key_size, &loader->err);
}

/* All but what the kind of scaling decides. */
static decant_rope_params read_trained(Loader *loader, const Hparams *hp) {
    decant_rope_params rope = {
        .original_context = (int32_t)hp->original_context, .yarn_beta_fast = 32, .yarn_beta_slow = 1};
    float old_factor = key_real(loader, "rope.scale_linear", 0);
    float factor = key_real(loader, "rope.scaling.factor", old_factor);
    rope.frequency_scale = factor == 0 ? 1 : 1 / factor;
    rope.magnitude = key_real(loader, "rope.scaling.attn_factor", 1);
    rope.base = read_base(loader, hp);
    rope.dims = read_dims(loader, hp);
    read_mode(loader, &rope);
    if (loader->arch->keys & KEY_YARN_BETAS) {
        rope.yarn_beta_fast = key_real(loader, "rope.scaling.yarn_beta_fast", rope.yarn_beta_fast);
        rope.yarn_beta_slow = key_real(loader, "rope.scaling.yarn_beta_slow", rope.yarn_beta_slow);
    }
    return rope;
}

/* ---- What the options make of it ---- */

float frequency_scale_option(const decant_options *options) {
    return options->rope_scale != 0 ? 1 / options->rope_scale : options->rope_freq_scale;
}

static float yarn_option(float value, float fallback) {
    if (value <= 0) return fallback;
    return value <= DECANT_YARN_ZERO ? 0 : value;
}

static decant_rope_params with_options(decant_rope_params rope, decant_rope_scaling scaling,
                                       const decant_options *options) {
    if (options->rope_scaling) scaling = options->rope_scaling;
    if (options->rope_freq_base != 0) rope.base = options->rope_freq_base;
    if (frequency_scale_option(options) != 0) rope.frequency_scale = frequency_scale_option(options);
    if (scaling == DECANT_ROPE_SCALING_NONE) rope.frequency_scale = 1;
    if (options->yarn_orig_ctx) rope.original_context = options->yarn_orig_ctx;
    rope.yarn_mix = yarn_option(options->yarn_ext_factor, scaling == DECANT_ROPE_SCALING_YARN ? 1 : 0);
    rope.yarn_beta_fast = yarn_option(options->yarn_beta_fast, rope.yarn_beta_fast);
    rope.yarn_beta_slow = yarn_option(options->yarn_beta_slow, rope.yarn_beta_slow);

    /* YaRN sets the magnitude by itself. Where it shortens the context, vectors keep their length. */
    if (rope.yarn_mix == 0)
        rope.magnitude *= yarn_option(options->yarn_attn_factor, 1);
    else if (rope.frequency_scale > 1)
        rope.magnitude /= yarn_growth(&rope, 1);
    return rope;
}

/* The full layers' count is the default, where it fits. */
static int32_t read_sliding_dims(Loader *loader, const Hparams *hp) {
    const char *key = arch_key(loader, "rope.dimension_count_swa");
    if (hp->full.rope.dims > hp->sliding.key_size) meta_require(loader->meta, key, &loader->err);
    return (int32_t)meta_integer(loader->meta, key, (Range){0, hp->sliding.key_size}, hp->full.rope.dims, &loader->err);
}

/* Layers that have a base and a scale of their own take them from the file, whatever the options say. */
static decant_rope_params sliding_rope(Loader *loader, const Hparams *hp, const decant_rope_params *trained) {
    decant_rope_params rope = hp->full.rope;
    SlidingRope kind = loader->arch->sliding.rope;
    if (rope.dims) rope.dims = read_sliding_dims(loader, hp);
    if (kind == SLIDING_SAME) return rope;
    rope.base = trained->base;
    rope.frequency_scale = trained->frequency_scale;
    if (kind == SLIDING_TRAINED) return rope;
    rope.base = key_real(loader, "rope.freq_base_swa", kind == SLIDING_OWN_BASE ? 10000 : trained->base);
    if (kind != SLIDING_SCALED) rope.frequency_scale = 1;
    if (kind == SLIDING_PLAIN) rope.magnitude = 1;
    return rope;
}

void read_rope(Loader *loader, Hparams *hp) {
    decant_rope_scaling scaling = read_scaling(loader);
    int64_t original = key_count(loader, "rope.scaling.original_context_length", 0);
    hp->original_context = original ? original : hp->trained_context;
    decant_rope_params trained = read_trained(loader, hp);
    hp->full.rope = with_options(trained, scaling, loader->options);
    hp->sliding.rope = sliding_rope(loader, hp, &trained);
}

/* ---- For the quirks and the layers ---- */

float yarn_growth(const decant_rope_params *rope, float weight) {
    return 1 + 0.1F * weight * logf(1 / rope->frequency_scale);
}

decant_value load_rope_factors(Loader *loader, const Hparams *hp, const Layer *layer) {
    /* llama.cpp decides by the context that it allocates, which it rounds up. */
    bool is_long = (int64_t)round_up((size_t)hp->context_length, 256) > hp->original_context;
    Name name = name_of("rope_freqs.weight");
    if (!uses_tensor(loader, name)) name = name_of("rope_factors_%s.weight", is_long ? "long" : "short");
    if (!uses_tensor(loader, name)) return (decant_value){0};

    /* Where sliding layers have heads of another kind, the factors are for the others. */
    if (layer->slides && loader->arch->sliding.rope == SLIDING_OWN_BASE) return (decant_value){0};
    const FileTensor *factors = find_tensor(loader, name);
    int64_t length = MAX(layer->head.rope.dims / 2, 1);
    if (factors) length = MAX(length, factors->shape[0]);
    return load_tensor(loader, name, length, 1, 1);
}
