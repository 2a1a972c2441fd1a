/* Selective state spaces. In Mamba each channel is a head with a decay for each of its states; in Mamba-2 a head has
 * many channels and one decay. */
#include "arch/builder.h"

typedef struct {
    int64_t inner, heads, groups, states;
} Sizes;

/* The convolution's bias gives padding a value again. */
static Tensor convolved(Builder *b, Tensor x) {
    x = convolve(b, "ssm_conv1d", x, key_length(b->loader, "ssm.conv_kernel"));
    return without_padding(b, sg_unary(b->g, "SILU", x));
}

/* The scan, and D * x beside it, as [inner, rows]. */
static Tensor scan(Builder *b, const Sizes *s, Tensor x, Tensor dt, Tensor a, const Tensor bc[2], Tensor d) {
    decant_graph *g = b->g;
    int64_t size = s->inner / s->heads;
    Tensor inputs[6] = {read_state(b, "ssm", s->states, size, s->heads)};
    inputs[1] = by_sequence(b, x, size, s->heads);
    inputs[2] = sg_reshape(g, dt, s->heads, b->tokens, b->sequences, 1);
    inputs[3] = a;
    for (int i = 0; i < 2; i++)
        inputs[4 + i] = by_sequence(b, bc[i], s->states, s->groups);
    Tensor y = recur(b, "SSM_SCAN", inputs, COUNT(inputs), inputs[0]);
    y = sg_add(g, y, sg_mul(g, sg_reshape(g, x, size, s->heads, b->rows, 1), d));
    return sg_reshape(g, y, s->inner, b->rows, 1, 1);
}

/* One of dt, B and C, which Mamba computes from the convolved input. */
static Tensor selector(Builder *b, const char *norm_stem, Tensor x, Part part) {
    x = linear_part(b, "ssm_x", x, part);
    if (layer_uses(b, norm_stem)) return norm(b, norm_stem, x);
    return key_flag(b->loader, "ssm.dt_b_c_rms", false) ? sg_rms_norm(b->g, x, b->hp.norm_epsilon) : x;
}

Tensor mix_mamba(Builder *b, Tensor x) {
    int64_t inner = key_length(b->loader, "ssm.inner_size"), states = key_length(b->loader, "ssm.state_size");
    int64_t rank = key_length(b->loader, "ssm.time_step_rank"), selectors = rank + 2 * states;
    Tensor z = linear_part(b, "ssm_in", x, (Part){inner, inner, 2 * inner}), bc[2];
    x = convolved(b, linear_part(b, "ssm_in", x, (Part){0, inner, 2 * inner}));
    Tensor dt = selector(b, "ssm_dt_norm", x, (Part){0, rank, selectors});
    bc[0] = selector(b, "ssm_b_norm", x, (Part){rank, states, selectors});
    bc[1] = selector(b, "ssm_c_norm", x, (Part){rank + states, states, selectors});
    dt = linear(b, "ssm_dt", dt, inner);
    Tensor a = weight(b, "ssm_a", states, inner, 1);
    Tensor d = sg_reshape(b->g, weight(b, "ssm_d", inner, 1, 1), 1, inner, 1, 1);
    Tensor y = sg_swiglu(b->g, z, scan(b, &(Sizes){inner, inner, 1, states}, x, dt, a, bc, d));
    return linear(b, "ssm_out", wanted_rows(b, y), b->hp.width);
}

Tensor mix_mamba2(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Sizes s = {.inner = key_length(b->loader, "ssm.inner_size")};
    s.heads = key_length(b->loader, "ssm.time_step_rank");
    s.groups = key_length(b->loader, "ssm.group_count");
    s.states = key_length(b->loader, "ssm.state_size");
    int64_t selector_width = s.groups * s.states, channels = s.inner + 2 * selector_width;
    int64_t total = s.inner + channels + s.heads;

    Tensor z = linear_part(b, "ssm_in", x, (Part){0, s.inner, total}), bc[2];
    Tensor dt = linear_part(b, "ssm_in", x, (Part){s.inner + channels, s.heads, total});
    dt = sg_add(g, dt, load_tensor(b->loader, tensor_name(b, "ssm_dt", ".bias"), s.heads, 1, 1));
    Tensor xbc = convolved(b, linear_part(b, "ssm_in", x, (Part){s.inner, channels, total}));
    x = sg_slice(g, xbc, 0, 0, s.inner);
    for (int i = 0; i < 2; i++)
        bc[i] = sg_slice(g, xbc, 0, s.inner + i * selector_width, selector_width);
    Tensor a = weight(b, "ssm_a", 1, s.heads, 1);
    Tensor y = sg_swiglu(g, z, scan(b, &s, x, dt, a, bc, weight(b, "ssm_d", 1, s.heads, 1)));
    if (layer_uses(b, "ssm_norm")) {
        y = sg_reshape(g, y, s.inner / s.groups, s.groups, b->rows, 1);
        y = sg_reshape(g, norm_groups(b, "ssm_norm", y, s.groups, b->hp.norm_epsilon), s.inner, b->rows, 1, 1);
    }
    return linear(b, "ssm_out", wanted_rows(b, y), b->hp.width);
}
