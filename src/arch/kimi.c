/* Kimi's delta attention, which is DeltaNet with a decay for each channel of a key; and its attention over depth. */
#include "arch/builder.h"
#include "source/operands.h"

/* ---- Delta attention ---- */

typedef enum { Q, K, V, PROJECTIONS } Projection;

/* Each has a matrix and a convolution of its own. Gives [size, heads, rows]. */
static Tensor convolved_heads(Builder *b, Tensor x, Projection which, int64_t size) {
    char letter = "qkv"[which];
    int64_t width = size * b->layer.heads;
    if (has_fused_qkv(b))
        x = linear_part(b, "attn_qkv", x, equal_part(which, PROJECTIONS, width));
    else
        x = linear(b, name_of("attn_%c", letter).text, x, width);

    int64_t length = key_length(b->loader, "ssm.conv_kernel");
    Name name = tensor_name(b, name_of("ssm_conv1d_%c", letter).text, ".weight");
    Tensor filters = load_flattened(b->loader, name, (int64_t[]){length, 1, width, 1}, length, whole(width));
    x = sg_unary(b->g, "SILU", convolve_with(b, name_of("conv_%c", letter).text, x, filters));
    return sg_reshape(b->g, x, size, b->layer.heads, b->rows, 1);
}

/* A gate for each channel, from one matrix or from two with a head's size between them. */
static Tensor channel_gates(Builder *b, const char *stem, Tensor x, int64_t size) {
    Name first = name_of("%s_a", stem);
    Name second = name_of("%s_b", stem);
    int64_t width = size * b->layer.heads;
    if (layer_uses(b, stem)) return linear(b, stem, x, width);
    if (!layer_uses(b, second.text)) return linear(b, first.text, x, width);
    return linear(b, second.text, linear(b, first.text, x, size), width);
}

/* As [1, heads], whichever way the file has it. */
static Tensor head_rates(Builder *b) {
    int64_t heads = b->layer.heads;
    if (stored_length(b, "ssm_a", 0) == 1) return weight(b, "ssm_a", 1, heads, 1);
    return sg_reshape(b->g, weight(b, "ssm_a", heads, 1, 1), 1, heads, 1, 1);
}

static Tensor log_decays(Builder *b, Tensor x, int64_t size) {
    decant_graph *g = b->g;
    const DecayBound *bound = &b->hp.decay_bound;
    int64_t heads = b->layer.heads;
    x = channel_gates(b, "ssm_f", x, size);
    x = sg_add(g, x, load_tensor(b->loader, tensor_name(b, "ssm_dt", ".bias"), size * heads, 1, 1));
    x = sg_reshape(g, x, size, heads, b->rows, 1);
    Tensor rates = head_rates(b);
    if (!bound->exists) return sg_mul(g, sg_unary(g, "SOFTPLUS", x), rates);
    x = sg_mul(g, x, sg_scale(g, rates, bound->sign_of_rates));
    return sg_scale(g, sg_unary(g, "SIGMOID", x), bound->least_log);
}

Tensor mix_delta_attention(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    int64_t size = key_length(b->loader, "kda.head_dim");
    if (!b->layer.heads) b->layer.heads = key_length(b->loader, "attention.head_count");
    int64_t heads = b->layer.heads;
    Tensor projected[PROJECTIONS];
    for (Projection i = Q; i <= V; i++)
        projected[i] = convolved_heads(b, x, i, size);

    Tensor inputs[GATED_DELTA_STATE + 1];
    inputs[GATED_DELTA_Q] = by_sequence(b, unit_length(b, projected[Q], b->hp.norm_epsilon), size, heads);
    inputs[GATED_DELTA_K] = by_sequence(b, unit_length(b, projected[K], b->hp.norm_epsilon), size, heads);
    inputs[GATED_DELTA_V] = by_sequence(b, projected[V], size, heads);
    inputs[GATED_DELTA_GATE] = by_sequence(b, log_decays(b, x, size), size, heads);
    inputs[GATED_DELTA_BETA] = by_sequence(b, sg_unary(g, "SIGMOID", linear(b, "ssm_beta", x, heads)), 1, heads);
    inputs[GATED_DELTA_STATE] = read_state(b, "ssm", size, size, heads);
    Tensor gate = sg_unary(g, "SIGMOID", channel_gates(b, "ssm_g", x, size));
    Tensor y = norm(b, "ssm_norm", recur(b, "GATED_DELTA_NET", inputs, COUNT(inputs), inputs[GATED_DELTA_STATE]));
    y = sg_mul(g, sg_reshape(g, y, size * heads, b->rows, 1, 1), gate);
    return mixer_output(b, "attn_output", y);
}

/* ---- Attention over depth. The stream starts anew every few layers, and a block reads a mix of its stages. ---- */

static Tensor with_stage(Builder *b, Tensor x) {
    x = sg_reshape(b->g, x, b->hp.width, 1, b->rows, 1);
    if (!exists(b->stages)) return x;
    return sg_concat(b->g, 1, b->stages, x);
}

void end_stage(Builder *b, Tensor x) { b->stages = with_stage(b, x); }

Tensor mix_stages(Builder *b, const char *query_stem, Tensor x) {
    decant_graph *g = b->g;
    Tensor query = weight(b, query_stem, b->hp.width, 1, 1);
    if (!exists(b->stages)) return x;
    Tensor stages = with_stage(b, x);
    int64_t count = sg_length(g, stages, 1);
    Tensor scores = sg_unary(g, "SUM_ROWS", sg_mul(g, sg_rms_norm(g, stages, b->hp.norm_epsilon), query));
    Tensor shares = sg_soft_max(g, sg_reshape(g, scores, count, b->rows, 1, 1));
    shares = sg_reshape(g, shares, 1, count, b->rows, 1);
    return sg_reshape(g, sg_binary(g, "OUT_PROD", stages, shares), b->hp.width, b->rows, 1, 1);
}
