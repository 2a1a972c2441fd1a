/* The two recurrences that OpenVINO has kernels for, and can page. It finds them only as a Loop that is spelled
 * exactly like this, from the order of the inputs to each Squeeze. */
#include "translate/translator.h"

static Value sum_away(Ir *g, Value x, int axis) {
    Shape shape = ir_shape(g, x);
    if (axis == -2) shape.dims[2] = shape.dims[3];
    shape.rank = 3;
    return ir_emit(g, IR_REDUCE_SUM, (TensorType){F32, shape}, "keep_dims=\"false\"", INPUTS(x, ir_i64(g, axis)));
}

static Value outputs_then_state(Ir *g, Value outputs, Value state) {
    return ir_concat(g, 0, INPUTS(ir_flatten(g, outputs), ir_flatten(g, state)));
}

/* ---- Gated DeltaNet, on [sequences, heads, tokens, size], with a state of [sequences, heads, key, value] ---- */

enum { LOOP_Q, LOOP_K, LOOP_V, LOOP_GATE, LOOP_BETA };

static Value delta_step(Ir *g, const void *context, const Value x[], Value *state) {
    Value q = ir_unsqueeze(g, ir_squeeze(g, x[LOOP_Q], 2), -1);
    Value k = ir_unsqueeze(g, ir_squeeze(g, x[LOOP_K], 2), -1);
    Value decayed = ir_mul(g, *state, ir_unsqueeze(g, ir_unary(g, IR_EXP, x[LOOP_GATE]), -1));
    Value delta = ir_sub(g, ir_squeeze(g, x[LOOP_V], 2), sum_away(g, ir_mul(g, decayed, k), -2));
    *state = ir_add(g, decayed, ir_mul(g, k, ir_unsqueeze(g, ir_mul(g, delta, x[LOOP_BETA]), -2)));
    return ir_reduce(g, IR_REDUCE_SUM, ir_mul(g, *state, q), -2);
}

static Value by_head(Ir *g, Value x) { return ir_transpose(g, x, (int64_t[]){0, 2, 1, 3}); }

static Value scalars_by_head(Ir *g, Value x) {
    return ir_transpose(g, ir_reshape(g, x, SHAPE(ir_dim(g, x, 0), ir_dim(g, x, 1), ir_dim(g, x, 2))),
                        (int64_t[]){0, 2, 1});
}

Value delta_net_loop(Ir *g, Value q, Value k, Value v, Value gate, Value beta, Value state) {
    const int64_t *turned = (int64_t[]){0, 1, 3, 2};
    q = by_head(g, q);
    v = by_head(g, v);
    Value dims = ir_emit(g, IR_SHAPE_OF, (TensorType){I64, SHAPE(4)}, NULL, INPUTS(q));
    Value root = ir_binary(g, IR_POWER, ir_convert(g, ir_gather(g, dims, ir_i64(g, 3), 0, 0), F32), ir_f32(g, 0.5F));
    Scanned loop =
        ir_loop(g, delta_step, 2, ir_transpose(g, state, turned), ir_shape(g, v),
                INPUTS(ir_div(g, q, root), by_head(g, k), v, scalars_by_head(g, gate), scalars_by_head(g, beta)));
    return outputs_then_state(g, by_head(g, loop.outputs), ir_transpose(g, loop.state, turned));
}

/* ---- Mamba-2, on [sequences, tokens, heads, size, states] ---- */

enum { LOOP_DECAY, LOOP_UPDATE, LOOP_C };

static Value ssm_step(Ir *g, const void *context, const Value x[], Value *state) {
    *state = ir_add(g, ir_mul(g, *state, ir_squeeze(g, x[LOOP_DECAY], 1)), ir_squeeze(g, x[LOOP_UPDATE], 1));
    return ir_unsqueeze(g, sum_away(g, ir_mul(g, *state, ir_squeeze(g, x[LOOP_C], 1)), -1), 1);
}

/* B or C. The ops stay even where each head has its own. */
static Value for_each_head(Ir *g, Value x, Size heads) {
    Size copies = 1;
    size_divides(&g->sizes, ir_dim(g, x, 2), heads, &copies);
    Value raised = ir_unsqueeze(g, x, 3);
    Value tiled = ir_emit(g, IR_TILE, (TensorType){F32, shape_with(ir_shape(g, raised), 3, copies)}, NULL,
                          INPUTS(raised, ir_sizes(g, SHAPE(1, 1, 1, copies, 1))));
    return ir_reshape(g, tiled, shape_with(ir_shape(g, x), 2, heads));
}

Value ssm_loop(Ir *g, Value x, Value dt, Value a, Value b, Value c, Value state) {
    Size sequences = ir_dim(g, x, 0);
    Size tokens = ir_dim(g, x, 1);
    Size heads = ir_dim(g, x, 2);
    dt = ir_reshape(g, dt, SHAPE(sequences, tokens, heads));
    Value decay =
        ir_reshape(g, ir_unary(g, IR_EXP, ir_mul(g, ir_flatten(g, a), dt)), SHAPE(sequences, tokens, heads, 1, 1));
    Value rates = ir_mul(g, ir_unsqueeze(g, dt, -1), for_each_head(g, b, heads));
    Value update = ir_mul(g, ir_unsqueeze(g, rates, -2), ir_unsqueeze(g, x, -1));
    Scanned loop = ir_loop(g, ssm_step, 1, state, ir_shape(g, x),
                           INPUTS(decay, update, ir_unsqueeze(g, for_each_head(g, c, heads), -2)));
    return outputs_then_state(g, loop.outputs, loop.state);
}
