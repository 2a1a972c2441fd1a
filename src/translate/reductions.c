/* The ops that look at a whole row: sums, norms and orders. */
#include <float.h>

#include "translate/translator.h"

Value translate_sum(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value x = in[0];
    if (n->op == OP_SUM) x = ir_flatten(g, x);
    return ir_reduce(g, IR_REDUCE_SUM, x, -1);
}

Value translate_mean(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_reduce(g, IR_REDUCE_MEAN, in[0], -1);
}

Value translate_cumsum(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_emit(g, IR_CUM_SUM, ir_type(g, in[0]), NULL, INPUTS(in[0], ir_i64(g, 3)));
}

/* The CPU plugin compares as f32, in which large neighbours are equal but their difference is not zero. */
Value translate_count_equal(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value difference = ir_sub(g, ir_convert(g, in[0], I64), ir_convert(g, in[1], I64));
    Value equal = ir_binary(g, IR_EQUAL, difference, ir_i64(g, 0));
    return ir_reduce(g, IR_REDUCE_SUM, ir_flatten(g, ir_convert(g, equal, I64)), -1);
}

/* ---- Norms ---- */

/* x / sqrt(mean(x^2) + epsilon), spelled so that OpenVINO fuses it, and a gain after it, into RMS. */
static Value rms_norm(Ir *g, Value x, float epsilon) {
    Value power = ir_reduce(g, IR_REDUCE_MEAN, ir_binary(g, IR_POWER, x, ir_f32(g, 2)), -1);
    Value root = ir_unary(g, IR_SQRT, ir_add(g, power, ir_f32(g, epsilon)));
    return ir_mul(g, x, ir_binary(g, IR_POWER, root, ir_f32(g, -1)));
}

static Value layer_norm(Ir *g, Value x, float epsilon) {
    return rms_norm(g, ir_sub(g, x, ir_reduce(g, IR_REDUCE_MEAN, x, -1)), epsilon);
}

Value translate_rms_norm(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return rms_norm(g, in[0], n->params.norm.epsilon);
}

Value translate_norm(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return layer_norm(g, in[0], n->params.norm.epsilon);
}

Value translate_l2_norm(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value length = ir_unary(g, IR_SQRT, ir_reduce(g, IR_REDUCE_SUM, ir_mul(g, in[0], in[0]), -1));
    return ir_div(g, in[0], ir_binary(g, IR_MAXIMUM, length, ir_f32(g, n->params.norm.epsilon)));
}

/* Normalizes `groups` groups of `size` channels, from channel `first` on. */
static Value norm_groups(Ir *g, const SourceNode *n, Value x, Size first, Size groups, Size size) {
    Value channels = ir_slice(g, x, 1, first, groups * size);
    Size each = size_product(&g->sizes, (Size[]){size, n->shape[1], n->shape[0]}, 3);
    Value normed = layer_norm(g, ir_reshape(g, channels, SHAPE(n->shape[3], groups, each)), n->params.norm.epsilon);
    return ir_reshape(g, normed, ir_shape(g, channels));
}

/* The last group may be short. */
Value translate_group_norm(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size channels = n->shape[2];
    Size size = (channels + n->params.norm.groups - 1) / n->params.norm.groups;
    Size rest = channels % size;
    Value whole = norm_groups(g, n, in[0], 0, channels / size, size);
    if (!rest) return whole;
    Value last = norm_groups(g, n, in[0], channels - rest, 1, rest);
    return ir_concat(g, 1, INPUTS(whole, last));
}

/* ---- Orders ---- */

/* Of equal values ggml takes the last. */
Value translate_argmax(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value x = ir_binary(g, IR_MAXIMUM, in[0], ir_f32(g, -FLT_MAX)); /* where the CPU plugin's maximum starts */
    Value is_largest = ir_binary(g, IR_EQUAL, x, ir_reduce(g, IR_REDUCE_MAX, x, -1));
    Value places = ir_range(g, 0, ir_dim(g, in[0], -1));
    return ir_reduce(g, IR_REDUCE_MAX, ir_select(g, is_largest, places, ir_i64(g, 0)), -1);
}

/* A sort is the top k of a whole row. */
Value translate_sort(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_sort(g, in[0], n->shape[0], n->op == OP_TOP_K || n->params.sort.descending).indices;
}
