/* One layer: how its blocks and norms are wired to the residual stream. */
#include "arch/builder.h"

static bool has_ffn(const Builder *b) {
    return b->layer.ffn_width || (b->hp.routing.experts && !(b->arch->traits & ONE_BLOCK));
}

/* Each block's result has a norm of its own. */
static bool has_sandwich_norms(const Builder *b) { return layer_uses(b, "post_ffw_norm"); }

static Tensor pre_norm(Builder *b, const char *stem, Tensor x) {
    if (b->arch->traits & NO_PRE_NORMS) return x;
    if (b->layer.index == 0 && layer_omits(b, stem)) return x; /* the embedding has just been normed */
    return norm(b, stem, x);
}

static const char *ffn_norm_stem(const Builder *b) {
    if (b->arch->traits & ONE_BLOCK) return "attn_norm";
    if (has_sandwich_norms(b)) return "ffn_norm";
    if (needs_kind(b->loader, "post_attention_norm.weight")) return "post_attention_norm";
    return needs_kind(b->loader, "attn_output_norm.weight") ? "attn_output_norm" : "ffn_norm";
}

/* A pruned layer with heads but no keys has just the last product of attention. */
static bool has_mixer(const Builder *b) {
    return b->layer.attends || b->layer.recurrent || (b->arch->traits & PRUNED && b->layer.heads);
}

/* Its bias does not count. */
static Tensor last_product_alone(Builder *b, Tensor x) {
    x = wanted_rows(b, x);
    return scaled_product(b, "attn_output", x, whole(b->hp.width));
}

static Tensor attention_block(Builder *b, Tensor x) {
    if (layer_uses(b, "attn_kv_a_mqa")) return mix_latent_attention(b, x);
    return mix_attention(b, x);
}

static Tensor mix(Builder *b, Tensor x) {
    Tensor recurrent = {0};
    if (b->layer.recurrent) recurrent = b->arch->recurrent(b, without_padding(b, x));
    if (b->layer.attends) {
        Tensor attention = attention_block(b, x);
        if (!exists(recurrent)) return attention;
        return sg_add(b->g, attention, recurrent);
    }
    if (exists(recurrent)) return recurrent;
    return last_product_alone(b, x);
}

typedef struct {
    const char *of_block, *of_sum;
} PostNorms;

static Tensor add_block(Builder *b, Tensor x, Tensor block, PostNorms norms) {
    if (has_sandwich_norms(b)) block = norm_groups(b, norms.of_block, block, 1, b->hp.post_norm_epsilon);
    x = sg_add(b->g, sg_scale(b->g, block, b->hp.residual_scale), x);
    if (b->arch->traits & NORMS_AFTER_SUMS) x = norm(b, norms.of_sum, x);
    return x;
}

static const PostNorms after_mixer = {.of_block = "post_attention_norm", .of_sum = "attn_output_norm"};
static const PostNorms after_ffn = {.of_block = "post_ffw_norm", .of_sum = "layer_output_norm"};

static bool has_parallel_blocks(const Builder *b) { return b->hp.parallel || layer_omits(b, "ffn_norm"); }

static Tensor finish_parallel_blocks(Builder *b, Tensor x, Tensor mixed) {
    x = wanted_rows(b, x);
    Tensor ffn_input;
    if (layer_uses(b, "ffn_norm"))
        ffn_input = norm(b, "ffn_norm", x);
    else
        ffn_input = wanted_rows(b, b->untrimmed.normed);
    Tensor fed = feed_forward(b, ffn_input);
    return sg_add(b->g, sg_add(b->g, fed, x), mixed);
}

/* Either block may have a norm of its own. The bias of one that has no weight does not count. */
static Tensor parallel_blocks(Builder *b, Tensor x) {
    allow_tensors(b->loader, tensor_name(b, "attn_norm_2", ".bias"));
    allow_tensors(b->loader, tensor_name(b, "ffn_norm", ".bias"));
    b->untrimmed.normed = norm(b, "attn_norm", x);
    Tensor mixer_input = b->untrimmed.normed;
    if (layer_uses(b, "attn_norm_2")) mixer_input = norm(b, "attn_norm_2", x);
    return finish_parallel_blocks(b, x, mix(b, mixer_input));
}

static Tensor ffn_block(Builder *b, Tensor x) {
    if (has_experts(b) && layer_uses(b, "pre_ffw_norm_2")) return two_branch_ffn(b, x);
    return feed_forward(b, pre_norm(b, ffn_norm_stem(b), x));
}

static bool adds_input_twice(const Builder *b) {
    return b->arch->traits & NORMS_AFTER_SUMS && layer_has(b, "attn_norm_2");
}

static Tensor finish_serial_blocks(Builder *b, Tensor x, Tensor mixed) {
    Tensor input = wanted_rows(b, x);
    x = input;
    if (exists(mixed)) x = add_block(b, x, mixed, after_mixer);
    if (adds_input_twice(b)) x = norm(b, "attn_norm_2", sg_add(b->g, x, input));
    if (!has_ffn(b)) return x;
    return add_block(b, x, ffn_block(b, x), after_ffn);
}

static Tensor serial_blocks(Builder *b, Tensor x) {
    Tensor mixed = {0};
    if (has_mixer(b)) mixed = mix(b, pre_norm(b, "attn_norm", x));
    return finish_serial_blocks(b, x, mixed);
}

Tensor finish_layer_again(Builder *b) {
    Tensor mixed = mixer_output(b, b->untrimmed.stem, b->untrimmed.mixed);
    if (has_parallel_blocks(b)) return finish_parallel_blocks(b, b->untrimmed.stream, mixed);
    return finish_serial_blocks(b, b->untrimmed.stream, mixed);
}

/* RWKV's FFN mixes tokens too, so no rows are left behind before it. */
static Tensor rwkv_blocks(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    bool trims = b->trims;
    b->trims = false;
    x = sg_add(g, mix(b, norm(b, "attn_norm", x)), x);
    b->trims = trims;
    Tensor fed = channel_mix(b, norm(b, "attn_norm_2", x));
    x = sg_add(g, fed, wanted_rows(b, x));
    int64_t period = b->hp.halving_period;
    if (period && (b->layer.index + 1) % period == 0) x = sg_scale(g, x, 0.5F);
    return x;
}

static Tensor blocks_on_normed_residuals(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    x = norm(b, "attn_norm", x);
    Tensor mixed = mix(b, x);
    x = norm(b, "ffn_norm", sg_add(g, mixed, sg_scale(g, wanted_rows(b, x), b->hp.residual_scale)));
    Tensor fed = feed_forward(b, x);
    return sg_add(g, fed, sg_scale(g, x, b->hp.residual_scale));
}

static Tensor blocks_on_stages(Builder *b, Tensor x) {
    Tensor mixed = mix(b, norm(b, "attn_norm", mix_stages(b, "attn_res_score", x)));
    if (b->layer.index % b->hp.stage_layers == 0) {
        end_stage(b, x);
        x = mixed;
    } else {
        x = sg_add(b->g, x, mixed);
    }
    return sg_add(b->g, x, feed_forward(b, norm(b, "ffn_norm", mix_stages(b, "ffn_res_score", x))));
}

/* A pruned layer with no FFN does not run at all, but keeps the weights of its attention. */
static void skip_layer(Builder *b) {
    allow_tensors(b->loader, tensor_name(b, "", ""));
    if (!has_mixer(b)) return;
    require_weight(b, "attn_norm");
    if (b->layer.attends) require_projections(b);
    require_weight(b, "attn_output");
}

static Tensor add_embedding(Builder *b, Tensor x) {
    Tensor embedding = wanted_rows(b, b->embedding);
    return sg_add(b->g, sg_mul(b->g, embedding, weight(b, "layer_output_scale", 1, 1, 1)), x);
}

Tensor build_layer(Builder *b, Tensor x) {
    if (b->arch->traits & PRUNED && !b->layer.ffn_width) {
        skip_layer(b);
        return x;
    }
    if (b->arch->traits & PRUNED && !b->layer.attends) allow_tensors(b->loader, tensor_name(b, "attn_output", ".bias"));
    b->untrimmed.stream = x;
    if (has_parallel_blocks(b))
        x = parallel_blocks(b, x);
    else if (needs_kind(b->loader, "channel_mix_key.weight"))
        x = rwkv_blocks(b, x);
    else if (b->arch->traits & NORMED_RESIDUALS)
        x = blocks_on_normed_residuals(b, x);
    else if (b->hp.stage_layers)
        x = blocks_on_stages(b, x);
    else
        x = serial_blocks(b, x);
    if (exists(b->layer_inputs)) x = sg_add(b->g, layer_input(b, x), x);
    if (b->arch->traits & EMBEDDING_SKIP) return add_embedding(b, x);
    if (layer_uses(b, "layer_output_scale")) x = sg_mul(b->g, x, weight(b, "layer_output_scale", 1, 1, 1));
    return x;
}
