/* Short names for decant_graph_op, so that a model reads like its formula. */
#ifndef ARCH_OPS_H
#define ARCH_OPS_H

#include "decant_graph.h"

typedef decant_value Tensor;

static inline bool exists(Tensor t) { return t.node; }

static inline Tensor sg_binary(decant_graph *g, const char *op, Tensor a, Tensor b) {
    return decant_graph_op(g, op, (Tensor[]){a, b}, 2, NULL, 0);
}
static inline Tensor sg_add(decant_graph *g, Tensor a, Tensor b) { return sg_binary(g, "ADD", a, b); }
static inline Tensor sg_mul(decant_graph *g, Tensor a, Tensor b) { return sg_binary(g, "MUL", a, b); }
static inline Tensor sg_mul_mat(decant_graph *g, Tensor weight, Tensor x) { return sg_binary(g, "MUL_MAT", weight, x); }
static inline Tensor sg_get_rows(decant_graph *g, Tensor table, Tensor ids) {
    return sg_binary(g, "GET_ROWS", table, ids);
}
static inline Tensor sg_swiglu(decant_graph *g, Tensor gate, Tensor up) { return sg_binary(g, "SWIGLU", gate, up); }

static inline Tensor sg_input(decant_graph *g, const char *name, decant_role role, decant_type type,
                              const decant_size shape[4]) {
    return decant_graph_input(g, name, type, shape, &(decant_input_params){.role = role}, sizeof(decant_input_params));
}

static inline Tensor sg_reshape(decant_graph *g, Tensor x, decant_size n0, decant_size n1, decant_size n2,
                                decant_size n3) {
    return decant_graph_op(g, "RESHAPE", &x, 1, &(decant_shape_params){{n0, n1, n2, n3}}, sizeof(decant_shape_params));
}

static inline Tensor sg_cont(decant_graph *g, Tensor x, decant_size n0, decant_size n1) {
    return decant_graph_op(g, "CONT", &x, 1, &(decant_shape_params){{n0, n1, 1, 1}}, sizeof(decant_shape_params));
}

static inline Tensor sg_view(decant_graph *g, Tensor x, decant_view_params view) {
    return decant_graph_op(g, "VIEW", &x, 1, &view, sizeof view);
}

/* Exchanges axes 1 and 2: heads and tokens. */
static inline Tensor sg_swap_middle(decant_graph *g, Tensor x) {
    return decant_graph_op(g, "PERMUTE", &x, 1, &(decant_permute_params){{0, 2, 1, 3}}, sizeof(decant_permute_params));
}

static inline Tensor sg_rms_norm(decant_graph *g, Tensor x, float epsilon) {
    return decant_graph_op(g, "RMS_NORM", &x, 1, &(decant_norm_params){.epsilon = epsilon}, sizeof(decant_norm_params));
}

static inline Tensor sg_rope(decant_graph *g, Tensor x, Tensor positions, Tensor factors,
                             const decant_rope_params *rope) {
    return decant_graph_op(g, "ROPE", (Tensor[]){x, positions, factors}, 3, rope, sizeof *rope);
}

static inline Tensor sg_set_rows(decant_graph *g, Tensor target, Tensor rows, Tensor ids) {
    return decant_graph_op(g, "SET_ROWS", (Tensor[]){rows, ids, target}, 3, NULL, 0);
}

static inline Tensor sg_attention(decant_graph *g, Tensor q, Tensor k, Tensor v, Tensor mask, float scale) {
    return decant_graph_op(g, "FLASH_ATTN_EXT", (Tensor[]){q, k, v, mask}, 4,
                           &(decant_attention_params){.scale = scale}, sizeof(decant_attention_params));
}

#endif
