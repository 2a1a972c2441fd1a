/* What the recurrent blocks share, and the simplest of them. */
#include <inttypes.h>
#include <math.h>

#include "arch/builder.h"
#include "source/operands.h"

Tensor read_state(Builder *b, const char *kind, int64_t n0, int64_t n1, int64_t n2) {
    decant_graph *g = b->g;
    if (!b->cache_type) return sg_repeat(g, sg_arange(g, 1, 0), n0, n1, n2, b->sequences);
    return sg_input(g, name_of("%s_state.%" PRId64, kind, b->layer.index).text, DECANT_ROLE_STATE, DECANT_TYPE_F32,
                    (decant_size[]){n0, n1, n2, b->sequences});
}

void store_state(Builder *b, Tensor state, Tensor next) {
    if (b->cache_type) sg_binary(b->g, "CPY", next, state);
}

Tensor without_padding(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    int64_t width = sg_length(g, x, 0);
    if (!exists(b->presence)) return x;
    x = sg_reshape(g, x, width, b->tokens, b->sequences, 1);
    return sg_reshape(g, sg_mul(g, x, b->presence), width, b->rows, 1, 1);
}

/* The state is one token longer than it needs to be, and so gives one result too many: OpenVINO pages no other form. */
Tensor convolve_with(Builder *b, const char *state_kind, Tensor x, Tensor filters) {
    decant_graph *g = b->g;
    int64_t channels = sg_length(g, x, 0);
    int64_t length = sg_length(g, filters, 0);
    Tensor state = read_state(b, state_kind, length, channels, 1);
    Tensor window = sg_concat(g, 0, state, sg_transpose(g, sg_reshape(g, x, channels, b->tokens, 1, b->sequences)));
    store_state(b, state, sg_slice(g, window, 0, b->tokens, length));
    window = sg_reshape(g, window, sg_length(g, window, 0), channels, b->sequences, 1);
    Tensor y = named(b, sg_binary(g, "SSM_CONV", window, filters), state_kind);
    return sg_reshape(g, sg_slice(g, y, 1, 1, b->tokens), channels, b->rows, 1, 1);
}

Tensor convolve(Builder *b, const char *stem, Tensor x, int64_t length) {
    int64_t channels = sg_length(b->g, x, 0);
    x = convolve_with(b, "conv", x, weight(b, stem, length, channels, 1));
    return with_bias(b, stem, x, whole(channels));
}

Tensor unit_length(Builder *b, Tensor x, float epsilon) {
    float length = (float)sg_length(b->g, x, 0);
    return sg_scale(b->g, sg_rms_norm(b->g, x, epsilon / length), 1 / sqrtf(length));
}

Tensor by_sequence(Builder *b, Tensor x, int64_t size, int64_t heads) {
    return sg_reshape(b->g, x, size, heads, b->tokens, b->sequences);
}

/* `both` is a recurrence's outputs and its next state. */
static Tensor finish_recurrence(Builder *b, Tensor both, Tensor state) {
    decant_graph *g = b->g;
    both = named(b, both, "recurrence");
    if (!exists(both)) return both;
    store_state(b, state, (Tensor){.node = both.node, .port = PORT_OF_STATES});
    Tensor outputs = {.node = both.node, .port = PORT_OF_OUTPUTS};
    int64_t size = sg_length(g, outputs, 0);
    return sg_reshape(g, outputs, size, sg_length(g, outputs, 1), b->rows, 1);
}

Tensor recur(Builder *b, const char *op, const Tensor *inputs, size_t count, Tensor state) {
    return finish_recurrence(b, decant_graph_op(b->g, op, inputs, count, NULL, 0), state);
}

Tensor recur_by_rows(Builder *b, const char *op, Tensor *inputs, size_t count, const decant_recurrence_params *params) {
    decant_graph *g = b->g;
    int64_t size = sg_length(g, inputs[0], 0);
    int64_t heads = sg_length(g, inputs[0], 1);
    Tensor state = read_state(b, "wkv", size, size, heads);
    int64_t floats = decant_graph_product(g, size, decant_graph_product(g, size, heads));
    inputs[count - 1] = sg_reshape(g, state, floats, b->sequences, 1, 1);
    return finish_recurrence(b, decant_graph_op(g, op, inputs, count, params, params ? sizeof *params : 0), state);
}

Tensor attend_linearly(Builder *b, LinearHeads heads, float scale) {
    Tensor inputs[GLA_STATE + 1] = {[GLA_K] = heads.k, [GLA_V] = heads.v, [GLA_Q] = heads.q, [GLA_GATE] = heads.decays};
    return recur_by_rows(b, "GATED_LINEAR_ATTN", inputs, COUNT(inputs), &(decant_recurrence_params){.scale = scale});
}

Tensor attend_with_bonus(Builder *b, LinearHeads heads, Tensor bonus) {
    Tensor inputs[WKV6_STATE + 1] = {
        [WKV6_K] = heads.k, [WKV6_V] = heads.v, [WKV6_R] = heads.q, [WKV6_BONUS] = bonus, [WKV6_DECAY] = heads.decays};
    return recur_by_rows(b, "RWKV_WKV6", inputs, COUNT(inputs), NULL);
}

/* C * convolution(B * X) */
Tensor mix_short_convolution(Builder *b, Tensor x) {
    enum { B, C, X, PARTS };
    int64_t width = b->hp.width;
    Tensor parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = linear_part(b, "shortconv.in_proj", x, equal_part(i, PARTS, width));
    int64_t length = key_length(b->loader, "shortconv.l_cache");
    x = convolve(b, "shortconv.conv", sg_mul(b->g, parts[B], parts[X]), length);
    return mixer_output(b, "shortconv.out_proj", sg_mul(b->g, x, parts[C]));
}
