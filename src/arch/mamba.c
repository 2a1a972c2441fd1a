/* Selective state spaces. In Mamba each channel is a head with a decay for each of its states; in Mamba-2 a head has
 * many channels and one decay. */
#include "arch/builder.h"
#include "source/operands.h"

typedef struct {
    int64_t inner, heads, groups, states;
} MambaSizes;

/* Under their names in the paper. */
typedef struct {
    Tensor x, dt, a, b, c, d;
} MambaOperands;

/* The convolution's bias gives padding a value again. */
static Tensor convolved(Builder *b, Tensor x) {
    x = convolve(b, "ssm_conv1d", x, key_length(b->loader, "ssm.conv_kernel"));
    return without_padding(b, sg_unary(b->g, "SILU", x));
}

/* The scan, and D * x beside it, as [inner, rows]. */
static Tensor scan(Builder *b, const MambaSizes *s, const MambaOperands *m) {
    decant_graph *g = b->g;
    int64_t size = s->inner / s->heads;
    Tensor inputs[SSM_SCAN_C + 1];
    inputs[SSM_SCAN_STATES] = read_state(b, "ssm", s->states, size, s->heads);
    inputs[SSM_SCAN_X] = by_sequence(b, m->x, size, s->heads);
    inputs[SSM_SCAN_DT] = sg_reshape(g, m->dt, s->heads, b->tokens, b->sequences, 1);
    inputs[SSM_SCAN_A] = m->a;
    inputs[SSM_SCAN_B] = by_sequence(b, m->b, s->states, s->groups);
    inputs[SSM_SCAN_C] = by_sequence(b, m->c, s->states, s->groups);
    Tensor y = recur(b, "SSM_SCAN", inputs, COUNT(inputs), inputs[SSM_SCAN_STATES]);
    Tensor skip = sg_mul(g, sg_reshape(g, m->x, size, s->heads, b->rows, 1), m->d);
    return sg_reshape(g, sg_add(g, y, skip), s->inner, b->rows, 1, 1);
}

/* One of dt, B and C, which Mamba computes from the convolved input. */
static Tensor selector(Builder *b, const char *norm_stem, Tensor x, Part part) {
    x = linear_part(b, "ssm_x", x, part);
    if (layer_uses(b, norm_stem)) return norm(b, norm_stem, x);
    if (key_flag(b->loader, "ssm.dt_b_c_rms", false)) return sg_rms_norm(b->g, x, b->hp.norm_epsilon);
    return x;
}

Tensor mix_mamba(Builder *b, Tensor x) {
    int64_t inner = key_length(b->loader, "ssm.inner_size");
    int64_t states = key_length(b->loader, "ssm.state_size");
    int64_t rank = key_length(b->loader, "ssm.time_step_rank");
    int64_t total = rank + 2 * states;
    const MambaSizes s = {.inner = inner, .heads = inner, .groups = 1, .states = states};

    Tensor z = linear_part(b, "ssm_in", x, equal_part(1, 2, inner));
    MambaOperands m;
    m.x = convolved(b, linear_part(b, "ssm_in", x, equal_part(0, 2, inner)));
    m.dt = selector(b, "ssm_dt_norm", m.x, (Part){.first = 0, .count = rank, .total = total});
    m.b = selector(b, "ssm_b_norm", m.x, (Part){.first = rank, .count = states, .total = total});
    m.c = selector(b, "ssm_c_norm", m.x, (Part){.first = rank + states, .count = states, .total = total});
    m.dt = linear(b, "ssm_dt", m.dt, inner);
    m.a = weight(b, "ssm_a", states, inner, 1);
    m.d = sg_reshape(b->g, weight(b, "ssm_d", inner, 1, 1), 1, inner, 1, 1);
    Tensor y = sg_swiglu(b->g, z, scan(b, &s, &m));
    return mixer_output(b, "ssm_out", y);
}

Tensor mix_mamba2(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    MambaSizes s = {.inner = key_length(b->loader, "ssm.inner_size")};
    s.heads = key_length(b->loader, "ssm.time_step_rank");
    s.groups = key_length(b->loader, "ssm.group_count");
    s.states = key_length(b->loader, "ssm.state_size");
    int64_t selector_width = s.groups * s.states;
    int64_t channels = s.inner + 2 * selector_width;
    int64_t total = s.inner + channels + s.heads;

    Tensor z = linear_part(b, "ssm_in", x, (Part){.first = 0, .count = s.inner, .total = total});
    MambaOperands m;
    m.dt = linear_part(b, "ssm_in", x, (Part){.first = s.inner + channels, .count = s.heads, .total = total});
    m.dt = sg_add(g, m.dt, load_tensor(b->loader, tensor_name(b, "ssm_dt", ".bias"), s.heads, 1, 1));
    Tensor xbc = convolved(b, linear_part(b, "ssm_in", x, (Part){.first = s.inner, .count = channels, .total = total}));
    m.x = sg_slice(g, xbc, 0, 0, s.inner);
    m.b = sg_slice(g, xbc, 0, s.inner, selector_width);
    m.c = sg_slice(g, xbc, 0, s.inner + selector_width, selector_width);
    m.a = weight(b, "ssm_a", 1, s.heads, 1);
    m.d = weight(b, "ssm_d", 1, s.heads, 1);
    Tensor y = sg_swiglu(g, z, scan(b, &s, &m));
    if (layer_uses(b, "ssm_norm")) {
        y = sg_reshape(g, y, s.inner / s.groups, s.groups, b->rows, 1);
        y = sg_reshape(g, norm_groups(b, "ssm_norm", y, s.groups, b->hp.norm_epsilon), s.inner, b->rows, 1, 1);
    }
    return mixer_output(b, "ssm_out", y);
}

/* PLaMo 2 has the heads of Mamba-2 and the selectors of Mamba. In ssm_in, each head's gate comes before its input. */
Tensor mix_plamo_mamba(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    MambaSizes s = {.inner = key_length(b->loader, "ssm.inner_size"), .groups = 1};
    s.heads = key_length(b->loader, "ssm.time_step_rank");
    s.states = key_length(b->loader, "ssm.state_size");
    int64_t size = MAX(s.inner / s.heads, 1);
    int64_t rank = MAX(b->hp.width / 16, 64);
    int64_t total = 2 * s.states + rank;

    Tensor both = sg_reshape(g, linear(b, "ssm_in", x, 2 * s.inner), 2 * size, s.heads, b->rows, 1);
    Tensor z = sg_reshape(g, sg_slice(g, both, 0, 0, size), s.inner, b->rows, 1, 1);
    MambaOperands m;
    m.x = convolved(b, sg_reshape(g, sg_slice(g, both, 0, size, size), s.inner, b->rows, 1, 1));
    m.b = selector(b, "ssm_b_norm", m.x, (Part){.first = 0, .count = s.states, .total = total});
    m.c = selector(b, "ssm_c_norm", m.x, (Part){.first = s.states, .count = s.states, .total = total});
    m.dt = selector(b, "ssm_dt_norm", m.x, (Part){.first = 2 * s.states, .count = rank, .total = total});
    m.dt = linear(b, "ssm_dt", m.dt, s.heads);
    m.a = sg_reshape(g, weight(b, "ssm_a", s.heads, 1, 1), 1, s.heads, 1, 1);
    m.d = sg_reshape(g, weight(b, "ssm_d", s.heads, 1, 1), 1, s.heads, 1, 1);
    Tensor y = sg_swiglu(g, z, scan(b, &s, &m));
    return mixer_output(b, "ssm_out", y);
}
