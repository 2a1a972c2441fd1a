/* Feed-forward blocks. */

#include "arch/builder.h"

/* Where both are absent, the one that is surely missing is the up matrix. */
static bool has_gate_in_up(const Builder *b, const char *gate_stem, const char *up_stem, int64_t inner) {
    if (!layer_has(b, up_stem)) return !layer_has(b, gate_stem);
    return stored_length(b, up_stem, 1) == 2 * inner;
}

/* What Jina's BERT has in a layer with no gate. */
static Tensor ungated_ffn(Builder *b, Tensor x, int64_t inner) {
    x = sg_unary(b->g, "GELU", linear(b, "ffn_up", x, inner));
    return linear(b, "ffn_down", x, b->hp.width);
}

Tensor dense_ffn(Builder *b, const char *suffix, Tensor x, int64_t inner) {
    Name gate_stem = name_of("ffn_gate%s", suffix);
    Name up_stem = name_of("ffn_up%s", suffix);
    Tensor gate;
    Tensor up = {0};
    if (!is_gated(b)) {
        gate = linear(b, up_stem.text, x, inner);
    } else if (has_gate_in_up(b, gate_stem.text, up_stem.text, inner)) {
        gate = linear_part(b, up_stem.text, x, equal_part(0, 2, inner));
        up = linear_part(b, up_stem.text, x, equal_part(1, 2, inner));
    } else if (layer_omits(b, gate_stem.text)) {
        return ungated_ffn(b, x, inner);
    } else {
        gate = linear(b, gate_stem.text, x, inner);
        up = linear(b, up_stem.text, x, inner);
    }
    if (b->layer.index < b->hp.sparse_layers) gate = gaussian_top_k(b, gate);
    x = activate_within(b, gate, up, b->layer.dense_limit);
    if (layer_uses(b, "ffn_sub_norm")) x = norm(b, "ffn_sub_norm", x);
    if (layer_has(b, "ffn.act.scales")) x = sg_binary(b->g, "DIV", x, weight(b, "ffn.act.scales", inner, 1, 1));
    return linear(b, name_of("ffn_down%s", suffix).text, x, b->hp.width);
}

/* An up matrix that is there alone holds the gate too. */
static int64_t shared_width(const Builder *b) {
    int64_t width = inner_width(b, "ffn_up_shexp", "ffn_down_shexp");
    bool up_is_alone = !layer_has(b, "ffn_down_shexp") && !layer_has(b, "ffn_gate_shexp");
    return is_gated(b) && up_is_alone ? MAX(width / 2, 1) : width;
}

static Tensor shared_expert(Builder *b, Tensor x) {
    Tensor y = dense_ffn(b, "_shexp", x, shared_width(b));
    if (!layer_uses(b, "ffn_gate_inp_shexp")) return y;
    return sg_mul(b->g, y, sg_unary(b->g, "SIGMOID", linear(b, "ffn_gate_inp_shexp", x, 1)));
}

/* The experts' input, which may be narrower than the stream. */
static Tensor narrowed(Builder *b, Tensor x) {
    const char *stem = layer_uses(b, "ffn_routed_down") ? "ffn_routed_down" : "ffn_latent_down";
    if (!layer_uses(b, stem)) return x;
    return linear(b, stem, x, b->hp.routing.latent_width);
}

/* Their result, back in the stream's width. */
static Tensor widened(Builder *b, Tensor y) {
    const char *stem = layer_uses(b, "ffn_routed_up") ? "ffn_routed_up" : "ffn_latent_up";
    if (layer_has(b, "ffn_routed_norm")) y = norm(b, "ffn_routed_norm", y);
    if (!layer_uses(b, stem)) return y;
    return linear(b, stem, y, b->hp.width);
}

bool has_experts(const Builder *b) {
    return layer_has(b, "ffn_gate_inp") || layer_has(b, "ffn_down_exps") || !b->layer.ffn_width;
}

Tensor feed_forward(Builder *b, Tensor x) {
    if (!has_experts(b)) return dense_ffn(b, "", x, b->layer.ffn_width);
    Tensor shared = {0};
    if (layer_uses(b, "ffn_up_shexp")) shared = shared_expert(b, x);
    Tensor routed = x;
    if (b->arch->traits & EARLY_ROUTER) routed = wanted_rows(b, b->untrimmed.stream);
    Tensor y = widened(b, expert_ffn(b, narrowed(b, x), routed));
    if (!exists(shared)) return y;
    return sg_scale(b->g, sg_add(b->g, y, shared), b->arch->traits & AVERAGED_EXPERTS ? 0.5F : 1);
}
