/* Short names for decant_graph_op, so that a model reads like its formula. */
#ifndef ARCH_OPS_H
#define ARCH_OPS_H

#include "base/base.h"
#include "decant_graph.h"

typedef decant_value Tensor;

static inline bool exists(Tensor t) { return t.node != 0; }

static inline decant_size sg_length(decant_graph *g, Tensor x, int axis) {
    decant_size shape[4];
    decant_graph_describe(g, x, shape);
    return shape[axis];
}

static inline Tensor sg_input(decant_graph *g, const char *name, decant_role role, decant_type type,
                              const decant_size shape[4]) {
    return decant_graph_input(g, name, type, shape, &(decant_input_params){.role = role}, sizeof(decant_input_params));
}

/* ---- Arithmetic ---- */

static inline Tensor sg_unary(decant_graph *g, const char *op, Tensor x) {
    return decant_graph_op(g, op, &x, 1, NULL, 0);
}
static inline Tensor sg_binary(decant_graph *g, const char *op, Tensor a, Tensor b) {
    return decant_graph_op(g, op, (Tensor[]){a, b}, 2, NULL, 0);
}
static inline Tensor sg_add(decant_graph *g, Tensor a, Tensor b) { return sg_binary(g, "ADD", a, b); }
static inline Tensor sg_sub(decant_graph *g, Tensor a, Tensor b) { return sg_binary(g, "SUB", a, b); }
static inline Tensor sg_mul(decant_graph *g, Tensor a, Tensor b) { return sg_binary(g, "MUL", a, b); }
static inline Tensor sg_mul_mat(decant_graph *g, Tensor weight, Tensor x) { return sg_binary(g, "MUL_MAT", weight, x); }
static inline Tensor sg_swiglu(decant_graph *g, Tensor gate, Tensor up) { return sg_binary(g, "SWIGLU", gate, up); }

/* Each row of `x` meets the matrix that its id names. */
static inline Tensor sg_mul_mat_id(decant_graph *g, Tensor matrices, Tensor x, Tensor ids) {
    return decant_graph_op(g, "MUL_MAT_ID", (Tensor[]){matrices, x, ids}, 3, NULL, 0);
}

/* scale * x + bias */
static inline Tensor sg_affine(decant_graph *g, Tensor x, float scale, float bias) {
    if (scale == 1 && bias == 0) return x;
    return decant_graph_op(g, "SCALE", &x, 1, &(decant_scale_params){scale, bias}, sizeof(decant_scale_params));
}
static inline Tensor sg_scale(decant_graph *g, Tensor x, float scale) { return sg_affine(g, x, scale, 0); }

static inline Tensor sg_clamp(decant_graph *g, Tensor x, float min, float max) {
    return decant_graph_op(g, "CLAMP", &x, 1, &(decant_clamp_params){min, max}, sizeof(decant_clamp_params));
}

static inline Tensor sg_norm(decant_graph *g, const char *op, Tensor x, float epsilon) {
    return decant_graph_op(g, op, &x, 1, &(decant_norm_params){.epsilon = epsilon}, sizeof(decant_norm_params));
}
static inline Tensor sg_rms_norm(decant_graph *g, Tensor x, float epsilon) {
    return sg_norm(g, "RMS_NORM", x, epsilon);
}

static inline Tensor sg_soft_max(decant_graph *g, Tensor x) {
    return decant_graph_op(g, "SOFT_MAX", &x, 1, &(decant_attention_params){.scale = 1},
                           sizeof(decant_attention_params));
}

static inline Tensor sg_top_k(decant_graph *g, Tensor x, decant_size k) {
    return decant_graph_op(g, "TOP_K", &x, 1, &(decant_top_k_params){k}, sizeof(decant_top_k_params));
}

/* 0, step, 2 * step, ... */
static inline Tensor sg_arange(decant_graph *g, decant_size count, float step) {
    decant_arange_params params = {.count = count, .start = 0, .step = step};
    return decant_graph_op(g, "ARANGE", NULL, 0, &params, sizeof params);
}

static inline Tensor sg_rope(decant_graph *g, Tensor x, Tensor positions, Tensor factors,
                             const decant_rope_params *rope) {
    return decant_graph_op(g, "ROPE", (Tensor[]){x, positions, factors}, 3, rope, sizeof *rope);
}

/* ---- Moving data ---- */

static inline Tensor sg_shaped(decant_graph *g, const char *op, Tensor x, decant_shape_params shape) {
    return decant_graph_op(g, op, &x, 1, &shape, sizeof shape);
}
static inline Tensor sg_reshape(decant_graph *g, Tensor x, decant_size n0, decant_size n1, decant_size n2,
                                decant_size n3) {
    return sg_shaped(g, "RESHAPE", x, (decant_shape_params){{n0, n1, n2, n3}});
}
static inline Tensor sg_repeat(decant_graph *g, Tensor x, decant_size n0, decant_size n1, decant_size n2,
                               decant_size n3) {
    return sg_shaped(g, "REPEAT", x, (decant_shape_params){{n0, n1, n2, n3}});
}

/* A view with axes 0 and 1 exchanged; and one with axes 1 and 2, which are heads and tokens. */
static inline Tensor sg_transpose(decant_graph *g, Tensor x) { return sg_unary(g, "TRANSPOSE", x); }
static inline Tensor sg_swap_middle(decant_graph *g, Tensor x) {
    return decant_graph_op(g, "PERMUTE", &x, 1, &(decant_permute_params){{0, 2, 1, 3}}, sizeof(decant_permute_params));
}

/* A copy of `count` places along one axis of contiguous floats. */
static inline Tensor sg_slice(decant_graph *g, Tensor x, int axis, decant_size first, decant_size count) {
    assert(axis >= 0 && axis < 4);
    decant_view_params view = {.strides = {sizeof(float)}};
    decant_graph_describe(g, x, view.shape);
    for (int i = 1; i < 4; i++)
        view.strides[i] = decant_graph_product(g, view.strides[i - 1], view.shape[i - 1]);
    view.shape[axis] = count;
    view.offset = decant_graph_product(g, first, view.strides[axis]);
    return sg_unary(g, "DUP", decant_graph_op(g, "VIEW", &x, 1, &view, sizeof view));
}

static inline Tensor sg_concat(decant_graph *g, int axis, Tensor a, Tensor b) {
    return decant_graph_op(g, "CONCAT", (Tensor[]){a, b}, 2, &(decant_concat_params){axis},
                           sizeof(decant_concat_params));
}

static inline Tensor sg_cast(decant_graph *g, Tensor x, decant_type type) {
    return decant_graph_op(g, "CPY", &x, 1, &(decant_cast_params){type}, sizeof(decant_cast_params));
}

static inline Tensor sg_get_rows(decant_graph *g, Tensor table, Tensor ids) {
    return sg_binary(g, "GET_ROWS", table, ids);
}
static inline Tensor sg_set_rows(decant_graph *g, Tensor target, Tensor rows, Tensor ids) {
    return decant_graph_op(g, "SET_ROWS", (Tensor[]){rows, ids, target}, 3, NULL, 0);
}

#endif
