/* Gated DeltaNet. There are fewer key heads than value heads, and files lay them out in one of two ways. Those with
 * ssm_ba keep each key head's value heads together; the others go round the key heads, as ggml's op does. */
#include <math.h>

#include "arch/builder.h"

typedef struct {
    int64_t size, key_heads, value_heads;
    bool grouped;
} Sizes;

/* From a projection that has `width` values for each key head, `count` of each head's. */
static Tensor from_each_key_head(Builder *b, const Sizes *s, Tensor x, int64_t first, int64_t count) {
    decant_graph *g = b->g;
    x = sg_reshape(g, x, sg_length(g, x, 0) / s->key_heads, s->key_heads, b->rows, 1);
    return sg_reshape(g, sg_slice(g, x, 0, first, count), count * s->key_heads, b->rows, 1, 1);
}

/* Gives Q, K and V side by side, and the gate of the result in `z`. */
static Tensor project(Builder *b, const Sizes *s, Tensor x, Tensor *z) {
    int64_t keys = s->size * s->key_heads, values = s->size * s->value_heads, own = values / s->key_heads;
    if (layer_has(b, "attn_qkv") || !layer_has(b, "ssm_in")) {
        allow_tensors(b->loader, tensor_name(b, "ssm_in", "."));
        *z = linear(b, "attn_gate", x, values);
        return linear(b, "attn_qkv", x, 2 * keys + values);
    }
    allow_tensors(b->loader, tensor_name(b, "attn_gate", "."));
    x = linear(b, "ssm_in", x, 2 * keys + 2 * values);
    *z = from_each_key_head(b, s, x, 2 * s->size + own, own);
    Tensor qk = from_each_key_head(b, s, x, 0, s->size);
    qk = sg_concat(b->g, 0, qk, from_each_key_head(b, s, x, s->size, s->size));
    return sg_concat(b->g, 0, qk, from_each_key_head(b, s, x, 2 * s->size, own));
}

/* Gives the logarithm of the state's decay, and the rate of learning in `beta`. */
static Tensor rates(Builder *b, const Sizes *s, Tensor x, Tensor *beta) {
    decant_graph *g = b->g;
    int64_t heads = s->value_heads, own = heads / s->key_heads;
    Tensor both = s->grouped ? linear(b, "ssm_ba", x, 2 * heads) : (Tensor){0};
    *beta = s->grouped ? from_each_key_head(b, s, both, 0, own) : linear(b, "ssm_beta", x, heads);
    Tensor alpha = s->grouped ? from_each_key_head(b, s, both, own, own) : linear(b, "ssm_alpha", x, heads);
    *beta = sg_unary(g, "SIGMOID", *beta);
    alpha = sg_add(g, alpha, load_tensor(b->loader, tensor_name(b, "ssm_dt", ".bias"), heads, 1, 1));
    alpha = sg_unary(g, "SOFTPLUS", alpha);
    return sg_mul(g, alpha, weight(b, "ssm_a", heads, 1, 1));
}

/* Q or K, with each head of length 1. */
static Tensor unit_heads(Builder *b, const Sizes *s, Tensor qkv, int64_t which) {
    decant_graph *g = b->g;
    int64_t width = s->size * s->key_heads;
    Tensor x = sg_reshape(g, sg_slice(g, qkv, 0, which * width, width), s->size, 1, s->key_heads, b->rows);
    x = sg_scale(g, sg_rms_norm(g, x, b->hp.norm_epsilon / (float)s->size), 1 / sqrtf((float)s->size));
    if (!s->grouped) return by_sequence(b, x, s->size, s->key_heads);
    x = sg_repeat(g, x, s->size, s->value_heads / s->key_heads, s->key_heads, b->rows);
    return by_sequence(b, x, s->size, s->value_heads);
}

Tensor mix_delta_net(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Sizes s = {.size = key_length(b->loader, "ssm.state_size"), .grouped = layer_uses(b, "ssm_ba")};
    s.key_heads = key_length(b->loader, "ssm.group_count");
    s.value_heads = key_length(b->loader, "ssm.time_step_rank");
    int64_t values = s.size * s.value_heads;

    Tensor z, beta, qkv = project(b, &s, x, &z);
    Tensor decay = rates(b, &s, x, &beta);
    qkv = sg_unary(g, "SILU", convolve(b, "ssm_conv1d", qkv, key_length(b->loader, "ssm.conv_kernel")));
    Tensor inputs[6];
    for (int i = 0; i < 2; i++)
        inputs[i] = unit_heads(b, &s, qkv, i);
    inputs[2] = by_sequence(b, sg_slice(g, qkv, 0, 2 * s.size * s.key_heads, values), s.size, s.value_heads);
    inputs[3] = by_sequence(b, decay, 1, s.value_heads);
    inputs[4] = by_sequence(b, beta, 1, s.value_heads);
    inputs[5] = read_state(b, "ssm", s.size, s.size, s.value_heads);
    Tensor y = norm(b, "ssm_norm", recur(b, "GATED_DELTA_NET", inputs, COUNT(inputs), inputs[5]));
    y = sg_swiglu(g, z, sg_reshape(g, y, values, b->rows, 1, 1));
    return linear(b, "ssm_out", wanted_rows(b, y), b->hp.width);
}
