/* What the recurrent blocks share, and the simplest of them. */
#include <inttypes.h>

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
Tensor convolve(Builder *b, const char *stem, Tensor x, int64_t length) {
    decant_graph *g = b->g;
    int64_t channels = sg_length(g, x, 0);
    Tensor state = read_state(b, "conv", length, channels, 1);
    Tensor window = sg_concat(g, 0, state, sg_transpose(g, sg_reshape(g, x, channels, b->tokens, 1, b->sequences)));
    store_state(b, state, sg_slice(g, window, 0, b->tokens, length));
    window = sg_reshape(g, window, sg_length(g, window, 0), channels, b->sequences, 1);
    Tensor y = named(b, sg_binary(g, "SSM_CONV", window, weight(b, stem, length, channels, 1)), stem);
    y = sg_reshape(g, sg_slice(g, y, 1, 1, b->tokens), channels, b->rows, 1, 1);
    return with_bias(b, stem, y, whole(channels));
}

Tensor by_sequence(Builder *b, Tensor x, int64_t size, int64_t heads) {
    return sg_reshape(b->g, x, size, heads, b->tokens, b->sequences);
}

Tensor recur(Builder *b, const char *op, const Tensor *inputs, size_t count, Tensor state) {
    decant_graph *g = b->g;
    Tensor both = named(b, decant_graph_op(g, op, inputs, count, NULL, 0), "recurrence");
    if (!exists(both)) return both;
    store_state(b, state, (Tensor){.node = both.node, .port = PORT_OF_STATES});
    Tensor outputs = {.node = both.node, .port = PORT_OF_OUTPUTS};
    int64_t size = sg_length(g, outputs, 0);
    return sg_reshape(g, outputs, size, sg_length(g, outputs, 1), b->rows, 1);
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
