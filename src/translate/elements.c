/* The ops that work element by element. */
#include <math.h>

#include "translate/translator.h"

Value tiled_to(Ir *g, Value x, Shape shape) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (ir_dim(g, x, axis) != 1) x = ir_repeat(g, x, axis, shape.dims[axis], REPEAT_ALL);
    return x;
}

Value translate_arithmetic(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    static const IrOp ops[OP_COUNT] = {
        [OP_ADD] = IR_ADD, [OP_SUB] = IR_SUBTRACT, [OP_MUL] = IR_MULTIPLY, [OP_DIV] = IR_DIVIDE};
    return ir_binary(g, ops[n->op], in[0], tiled_to(g, in[1], shape_of(n)));
}

Value translate_scale(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_shift(g, ir_scale(g, in[0], n->params.scale.scale), n->params.scale.bias);
}

static Value at_most(Ir *g, Value x, float max) { return ir_binary(g, IR_MINIMUM, x, ir_f32(g, max)); }
static Value clamp(Ir *g, Value x, float min, float max) {
    return ir_binary(g, IR_MAXIMUM, at_most(g, x, max), ir_f32(g, min));
}
static Value is_positive(Ir *g, Value x) { return ir_binary(g, IR_GREATER, x, ir_f32(g, 0)); }

Value translate_clamp(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return clamp(g, in[0], n->params.clamp.min, n->params.clamp.max);
}

Value translate_fill(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_broadcast(g, ir_f32(g, n->params.scale.bias), shape_of(n));
}

Value translate_arange(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value counts = ir_convert(g, ir_range(g, 0, n->shape[0]), F32);
    return ir_shift(g, ir_scale(g, counts, n->params.arange.step), n->params.arange.start);
}

/* Cosines, sines, and a zero if the width is odd. */
Value translate_timestep(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    int half = n->params.timestep.width / 2;
    float *frequencies = ir_scratch(g, half);
    if (!frequencies) return (Value){0};
    for (int i = 0; i < half; i++)
        frequencies[i] = expf(-logf((float)n->params.timestep.max_period) * (float)i / (float)half);
    Value angles = ir_mul(g, ir_reshape(g, in[0], SHAPE(n->shape[1], 1)), ir_table(g, F32, SHAPE(half), frequencies));
    Value waves = ir_concat(g, 1, INPUTS(ir_unary(g, IR_COS, angles), ir_unary(g, IR_SIN, angles)));
    return ir_pad(g, waves, 1, 0, n->shape[0] % 2, 0);
}

/* ---- Functions of one value ---- */

/* x * sigmoid(slope * x) */
static Value swish(Ir *g, Value x, float slope) {
    return ir_emit(g, IR_SWISH, ir_type(g, x), NULL, INPUTS(x, ir_f32(g, slope)));
}

static Value truncated(Ir *g, Value x) {
    return ir_select(g, is_positive(g, x), ir_unary(g, IR_FLOOR, x), ir_unary(g, IR_CEILING, x));
}

/* The CPU plugin's own Round adds a half first, which is off by one for 0.49999997 and for large odd numbers. */
static Value rounded(Ir *g, Value x) {
    Value whole = truncated(g, x);
    return ir_add(g, whole, truncated(g, ir_scale(g, ir_sub(g, x, whole), 2)));
}

/* The function that an op is, or that a gated unit applies to its gate. */
static Value apply(Ir *g, SourceOp op, Value x) {
    static const IrOp direct[OP_COUNT] = {
        [OP_ABS] = IR_ABS,
        [OP_SGN] = IR_SIGN,
        [OP_NEG] = IR_NEGATIVE,
        [OP_FLOOR] = IR_FLOOR,
        [OP_CEIL] = IR_CEILING,

        [OP_SQRT] = IR_SQRT,
        [OP_EXP] = IR_EXP,
        [OP_LOG] = IR_LOG,
        [OP_SIN] = IR_SIN,
        [OP_COS] = IR_COS,
        [OP_TANH] = IR_TANH,
        [OP_SIGMOID] = IR_SIGMOID,
        [OP_HARDSIGMOID] = IR_HARD_SIGMOID,
        [OP_SOFTPLUS] = IR_SOFT_PLUS,
        [OP_RELU] = IR_RELU,
        [OP_REGLU] = IR_RELU,
        [OP_ELU] = IR_ELU,
        [OP_GELU] = IR_GELU_TANH,
        [OP_GEGLU] = IR_GELU_TANH,
        [OP_GELU_ERF] = IR_GELU_ERF,
        [OP_GEGLU_ERF] = IR_GELU_ERF,
        [OP_SILU] = IR_SWISH,
        [OP_SWIGLU] = IR_SWISH,
        [OP_SWIGLU_CLAMP] = IR_SWISH,
        [OP_HARDSWISH] = IR_HARD_SWISH,
    };
    switch (op) {
    case OP_STEP: return ir_convert(g, is_positive(g, x), F32);
    case OP_TRUNC: return truncated(g, x);
    case OP_ROUND: return rounded(g, x);
    case OP_SQR: return ir_mul(g, x, x);
    case OP_EXPM1: return ir_shift(g, ir_unary(g, IR_EXP, x), -1);
    case OP_GELU_QUICK:
    case OP_GEGLU_QUICK: return swish(g, x, 1.702F);
    default: assert(direct[op] != IR_POISON); return ir_unary(g, direct[op], x);
    }
}

Value translate_function(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return apply(g, n->op, in[0]);
}

Value translate_leaky_relu(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_select(g, is_positive(g, in[0]), in[0], ir_scale(g, in[0], n->params.scale.scale));
}

Value translate_xielu(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const decant_xielu_params *p = &n->params.xielu;
    Value x = in[0];
    Value above = ir_mul(g, ir_scale(g, x, p->alpha_positive), x);
    Value below = ir_scale(g, ir_sub(g, apply(g, OP_EXPM1, at_most(g, x, p->epsilon)), x), p->alpha_negative);
    return ir_add(g, ir_select(g, is_positive(g, x), above, below), ir_scale(g, x, p->beta));
}

Value translate_glu(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const decant_glu_params *p = &n->params.glu;
    Value gate = in[GLU_GATE];
    Value up = in[GLU_UP];
    if (!up.node) {
        Value both = gate;
        Size half = n->shape[0];
        gate = ir_slice(g, both, 3, p->swapped ? half : 0, half);
        up = ir_slice(g, both, 3, p->swapped ? 0 : half, half);
    }
    if (n->op == OP_SWIGLU_OAI || n->op == OP_SWIGLU_CLAMP) {
        gate = at_most(g, gate, p->limit);
        up = clamp(g, up, -p->limit, p->limit);
    }
    if (n->op == OP_SWIGLU_OAI) return ir_mul(g, swish(g, gate, p->alpha), ir_shift(g, up, 1));
    return ir_mul(g, apply(g, n->op, gate), up);
}
