/* Gated DeltaNet. There are fewer key heads than value heads, and files lay them out in one of two ways. Those with
 * ssm_ba keep each key head's value heads together; the others go round the key heads, as ggml's op does. */
#include "arch/builder.h"
#include "source/operands.h"

typedef struct {
    int64_t size, key_heads, value_heads;
    bool grouped;
} DeltaNetSizes;

/* From a projection that has `width` values for each key head, `count` of each head's. */
static Tensor from_each_key_head(Builder *b, const DeltaNetSizes *s, Tensor x, int64_t first, int64_t count) {
    decant_graph *g = b->g;
    x = sg_reshape(g, x, sg_length(g, x, 0) / s->key_heads, s->key_heads, b->rows, 1);
    return sg_reshape(g, sg_slice(g, x, 0, first, count), count * s->key_heads, b->rows, 1, 1);
}

/* Gives Q, K and V side by side, and the gate of the result in `z`. */
static Tensor project(Builder *b, const DeltaNetSizes *s, Tensor x, Tensor *z) {
    int64_t keys = s->size * s->key_heads;
    int64_t values = s->size * s->value_heads;
    int64_t per_key_head = values / s->key_heads;
    if (layer_has(b, "attn_qkv") || !layer_has(b, "ssm_in")) {
        allow_tensors(b->loader, tensor_name(b, "ssm_in", "."));
        *z = linear(b, "attn_gate", x, values);
        return linear(b, "attn_qkv", x, 2 * keys + values);
    }
    allow_tensors(b->loader, tensor_name(b, "attn_gate", "."));
    x = linear(b, "ssm_in", x, 2 * keys + 2 * values);
    *z = from_each_key_head(b, s, x, 2 * s->size + per_key_head, per_key_head);
    Tensor qk = from_each_key_head(b, s, x, 0, s->size);
    qk = sg_concat(b->g, 0, qk, from_each_key_head(b, s, x, s->size, s->size));
    return sg_concat(b->g, 0, qk, from_each_key_head(b, s, x, 2 * s->size, per_key_head));
}

typedef struct {
    Tensor log_decay; /* of the state */
    Tensor beta;      /* the rate of learning */
} DeltaNetGates;

static DeltaNetGates compute_gates(Builder *b, const DeltaNetSizes *s, Tensor x) {
    decant_graph *g = b->g;
    int64_t heads = s->value_heads;
    Tensor beta;
    Tensor alpha;
    if (s->grouped) {
        int64_t per_key_head = heads / s->key_heads;
        Tensor both = linear(b, "ssm_ba", x, 2 * heads);
        beta = from_each_key_head(b, s, both, 0, per_key_head);
        alpha = from_each_key_head(b, s, both, per_key_head, per_key_head);
    } else {
        beta = linear(b, "ssm_beta", x, heads);
        alpha = linear(b, "ssm_alpha", x, heads);
    }
    beta = sg_unary(g, "SIGMOID", beta);
    alpha = sg_add(g, alpha, load_tensor(b->loader, tensor_name(b, "ssm_dt", ".bias"), heads, 1, 1));
    alpha = sg_unary(g, "SOFTPLUS", alpha);
    Tensor log_decay = sg_mul(g, alpha, weight(b, "ssm_a", heads, 1, 1));
    return (DeltaNetGates){.log_decay = log_decay, .beta = beta};
}

/* Q or K, which starts at `first` in each row of `qkv`, with each head of length 1. */
static Tensor l2_normed_heads(Builder *b, const DeltaNetSizes *s, Tensor qkv, int64_t first) {
    decant_graph *g = b->g;
    int64_t width = s->size * s->key_heads;
    Tensor x = sg_reshape(g, sg_slice(g, qkv, 0, first, width), s->size, 1, s->key_heads, b->rows);
    x = unit_length(b, x, b->hp.norm_epsilon);
    if (!s->grouped) return by_sequence(b, x, s->size, s->key_heads);
    x = sg_repeat(g, x, s->size, s->value_heads / s->key_heads, s->key_heads, b->rows);
    return by_sequence(b, x, s->size, s->value_heads);
}

Tensor mix_delta_net(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    DeltaNetSizes s = {.size = key_length(b->loader, "ssm.state_size"), .grouped = layer_uses(b, "ssm_ba")};
    s.key_heads = key_length(b->loader, "ssm.group_count");
    s.value_heads = key_length(b->loader, "ssm.time_step_rank");
    int64_t keys = s.size * s.key_heads;
    int64_t values = s.size * s.value_heads;

    Tensor z;
    Tensor qkv = project(b, &s, x, &z);
    DeltaNetGates gates = compute_gates(b, &s, x);
    qkv = sg_unary(g, "SILU", convolve(b, "ssm_conv1d", qkv, key_length(b->loader, "ssm.conv_kernel")));
    Tensor inputs[GATED_DELTA_STATE + 1];
    inputs[GATED_DELTA_Q] = l2_normed_heads(b, &s, qkv, 0);
    inputs[GATED_DELTA_K] = l2_normed_heads(b, &s, qkv, keys);
    inputs[GATED_DELTA_V] = by_sequence(b, sg_slice(g, qkv, 0, 2 * keys, values), s.size, s.value_heads);
    inputs[GATED_DELTA_GATE] = by_sequence(b, gates.log_decay, 1, s.value_heads);
    inputs[GATED_DELTA_BETA] = by_sequence(b, gates.beta, 1, s.value_heads);
    inputs[GATED_DELTA_STATE] = read_state(b, "ssm", s.size, s.size, s.value_heads);
    Tensor y = norm(b, "ssm_norm", recur(b, "GATED_DELTA_NET", inputs, COUNT(inputs), inputs[GATED_DELTA_STATE]));
    y = sg_swiglu(g, z, sg_reshape(g, y, values, b->rows, 1, 1));
    return mixer_output(b, "ssm_out", y);
}
