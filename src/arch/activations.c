/* The activations of feed-forward blocks, dense or of experts. */
#include <math.h>

#include "arch/builder.h"

/* These keys have no architecture in their names. */
static float xielu_key(Builder *b, const char *key) {
    meta_require(b->loader->meta, key, &b->loader->err);
    return meta_layer_real(b->loader->meta, key, (size_t)b->layer.index, &b->loader->err);
}

static float softplus(float x) { return x > 20 ? x : log1pf(expf(x)); }

static Tensor xielu(Builder *b, Tensor x) {
    decant_xielu_params params = {.beta = xielu_key(b, "xielu.beta")};
    params.alpha_negative = params.beta + softplus(xielu_key(b, "xielu.alpha_n"));
    params.alpha_positive = softplus(xielu_key(b, "xielu.alpha_p"));
    params.epsilon = xielu_key(b, "xielu.eps");
    return decant_graph_op(b->g, "XIELU", &x, 1, &params, sizeof params);
}

static Tensor soft_capped(Builder *b, Tensor x, float cap) {
    return sg_scale(b->g, sg_unary(b->g, "TANH", sg_scale(b->g, x, 1 / cap)), cap);
}

static float situ_cap(Builder *b, const char *suffix) {
    return meta_real(b->loader->meta, required_key(b->loader, suffix), 1, &b->loader->err);
}

/* SwiGLU with both of its linear factors capped. */
static Tensor situ(Builder *b, Tensor gate, Tensor up) {
    decant_graph *g = b->g;
    if (!exists(up)) {
        int64_t inner = sg_length(g, gate, 0) / 2;
        up = sg_slice(g, gate, 0, inner, inner);
        gate = sg_slice(g, gate, 0, 0, inner);
    }
    float up_cap = situ_cap(b, "activation.situ_linear_beta");
    if (up_cap > 0) up = soft_capped(b, up, up_cap);
    Tensor capped = soft_capped(b, gate, situ_cap(b, "activation.situ_beta"));
    return sg_mul(g, sg_mul(g, capped, sg_unary(g, "SIGMOID", gate)), up);
}

Tensor activate(Builder *b, Tensor gate, Tensor up) {
    static const decant_glu_params oai = {.alpha = 1.702F, .limit = 7};
    assert(is_gated(b) || !exists(up));
    switch (b->hp.activation) {
    case SWIGLU: return sg_swiglu(b->g, gate, up);
    case GEGLU: return sg_binary(b->g, "GEGLU", gate, up);
    case GEGLU_ERF: return sg_binary(b->g, "GEGLU_ERF", gate, up);
    case REGLU: return sg_mul(b->g, sg_unary(b->g, "RELU", gate), up);
    case SITU: return situ(b, gate, up);
    case SWIGLU_OAI: return decant_graph_op(b->g, "SWIGLU_OAI", (Tensor[]){gate, up}, 2, &oai, sizeof oai);
    case GELU: return sg_unary(b->g, "GELU", gate);
    case RELU_SQUARED: return sg_unary(b->g, "SQR", sg_unary(b->g, "RELU", gate));
    default: return xielu(b, gate);
    }
}

Tensor activate_within(Builder *b, Tensor gate, Tensor up, float limit) {
    decant_graph *g = b->g;
    if (limit == 0) return activate(b, gate, up);
    up = sg_clamp(g, up, -limit, limit);
    if (b->hp.limits_before_silu) return sg_swiglu(g, sg_clamp(g, gate, -INFINITY, limit), up);
    return sg_mul(g, sg_clamp(g, sg_unary(g, "SILU", gate), -INFINITY, limit), up);
}

Tensor gaussian_top_k(Builder *b, Tensor gate) {
    const float deviations_to_95th_percentile = 1.6448533535F;
    decant_graph *g = b->g;
    Tensor centred = sg_sub(g, gate, sg_unary(g, "MEAN", gate));
    Tensor squares = sg_unary(g, "SUM_ROWS", sg_unary(g, "SQR", centred));
    Tensor deviation = sg_unary(g, "SQRT", sg_scale(g, squares, 1 / (float)(sg_length(g, gate, 0) - 1)));
    Tensor cutoff = sg_scale(g, deviation, deviations_to_95th_percentile);
    return sg_unary(g, "RELU", sg_sub(g, centred, cutoff));
}
