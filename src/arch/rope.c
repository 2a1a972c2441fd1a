/* The keys and tensors of rotary position embeddings. */
#include <math.h>

#include "arch/hparams.h"

static void read_scaling(Loader *loader, const Hparams *hp, decant_rope_params *rope) {
    Str type = meta_string(loader->meta, arch_key(loader, "rope.scaling.type"), "linear", &loader->err);
    if (!str_is(type, "longrope") && !str_is(type, "none") && !str_is(type, "linear") && !str_is(type, "yarn"))
        fail(&loader->err, DECANT_UNSUPPORTED, "key %s is '%.*s'; none, linear, yarn and longrope are supported",
             loader->key, STR_ARGS(type));
    float factor = key_real(loader, "rope.scaling.factor", key_real(loader, "rope.scale_linear", 0));
    int64_t original = key_count(loader, "rope.scaling.original_context_length", 0);
    rope->original_context = (int32_t)(original ? original : hp->trained_context);
    rope->frequency_scale = factor == 0 || str_is(type, "none") ? 1 : 1 / factor;
    rope->magnitude = key_real(loader, "rope.scaling.attn_factor", 1);
    rope->yarn_mix = str_is(type, "yarn") ? 1 : 0;
    rope->yarn_beta_fast = 32;
    rope->yarn_beta_slow = 1;
}

static void read_mode(Loader *loader, decant_rope_params *rope) {
    static const int32_t modes[] = {[ROPE_NEOX] = DECANT_ROPE_NEOX,
                                    [ROPE_NORMAL] = DECANT_ROPE_NORMAL,
                                    [ROPE_MROPE] = DECANT_ROPE_MROPE,
                                    [ROPE_IMROPE] = DECANT_ROPE_IMROPE};
    rope->mode = modes[loader->arch->rope];
    if (rope->mode & DECANT_ROPE_MROPE)
        required_key(loader, "rope.dimension_sections");
    else if (!(loader->arch->keys & KEY_SECTIONS))
        return;
    for (size_t i = 0; i < COUNT(rope->sections); i++)
        rope->sections[i] = (int32_t)key_layer_count(loader, "rope.dimension_sections", (int64_t)i, 0);
    if (rope->sections[0] && rope->sections[1] && !(rope->mode & DECANT_ROPE_MROPE)) rope->mode = DECANT_ROPE_MROPE;
    if (!str_is(meta_string(loader->meta, arch_key(loader, "rope.section_order"), "tyxz", &loader->err), "tyxz"))
        refuse_key(loader, "the known order is tyxz");
}

static decant_rope_params sliding_rope(Loader *loader, decant_rope_params rope) {
    SlidingRope kind = loader->arch->sliding.rope;
    if (rope.dims) rope.dims = (int32_t)key_count(loader, "rope.dimension_count_swa", rope.dims);
    if (kind != SLIDING_SAME)
        rope.base = key_real(loader, "rope.freq_base_swa", kind == SLIDING_OWN_BASE ? 10000 : rope.base);
    if (kind >= SLIDING_UNSCALED) rope.frequency_scale = 1;
    if (kind == SLIDING_PLAIN) rope.magnitude = 1;
    return rope;
}

void read_rope(Loader *loader, Hparams *hp) {
    decant_rope_params *rope = &hp->full.rope;
    read_scaling(loader, hp, rope);
    read_mode(loader, rope);
    rope->base = key_real(loader, "rope.freq_base", 10000);
    bool switched_off = loader->arch->keys & KEY_ROPE_SWITCH && !key_flag(loader, "rope.scaling.finetuned", true);
    if (loader->arch->rope != ROPE_NONE && !switched_off)
        rope->dims = (int32_t)meta_integer(loader->meta, arch_key(loader, "rope.dimension_count"),
                                           (Range){0, hp->full.key_size}, hp->full.key_size, &loader->err);
    hp->sliding.rope = sliding_rope(loader, *rope);
}

float yarn_growth(const decant_rope_params *rope, float weight) {
    return 1 + 0.1F * weight * logf(1 / rope->frequency_scale);
}

decant_value load_rope_factors(Loader *loader, const Hparams *hp, const Layer *layer) {
    /* llama.cpp decides by the context that it allocates, which it rounds up. */
    bool is_long = (int64_t)round_up((size_t)hp->context_length, 256) > layer->head.rope.original_context;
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
