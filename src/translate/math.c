/* Element-wise ops, norms and products. */
#include "translate/translator.h"

/* ggml tiles the second operand; OpenVINO only stretches axes of length 1. */
static Value tiled_like(Ir *g, Value x, Value like) {
    for (int axis = 0; axis < AXES; axis++)
        if (ir_dim(g, x, axis) != 1) x = ir_repeat(g, x, axis, ir_dim(g, like, axis), REPEAT_ALL);
    return x;
}

Value translate_add(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_add(g, in[0], tiled_like(g, in[1], in[0]));
}

Value translate_mul(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_mul(g, in[0], tiled_like(g, in[1], in[0]));
}

Value translate_swiglu(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_mul(g, ir_unary(g, IR_SWISH, in[0]), in[1]);
}

/* x / sqrt(mean(x^2) + epsilon), spelled so that OpenVINO fuses it, and a gain after it, into RMS. */
Value translate_rms_norm(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value power = ir_mean(g, ir_binary(g, IR_POWER, in[0], ir_f32(g, 2)));
    Value root = ir_unary(g, IR_SQRT, ir_add(g, power, ir_f32(g, n->params.norm.epsilon)));
    return ir_mul(g, in[0], ir_binary(g, IR_POWER, root, ir_f32(g, -1)));
}

/* A single matrix must have rank 2 to become FullyConnected. Of several, each serves consecutive batches. */
Value translate_mul_mat(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value w = in[0], x = in[1];
    if (ir_dim(g, w, 0) == 1 && ir_dim(g, w, 1) == 1)
        return ir_mat_mul(g, x, ir_reshape(g, w, SHAPE(ir_dim(g, w, 2), ir_dim(g, w, 3))));
    for (int axis = 0; axis < 2; axis++)
        if (ir_dim(g, w, axis) != 1) w = ir_repeat(g, w, axis, ir_dim(g, x, axis), REPEAT_EACH);
    return ir_mat_mul(g, x, w);
}
