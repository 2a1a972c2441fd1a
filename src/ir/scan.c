/* Loops over a sequence. A body's nodes lie in the same graph as all others, but no root reaches them. */
#include "ir/build.h"

static Value step_input(Ir *g, TensorType type) {
    return ir_add_node(g, (IrNode){.op = IR_STEP_INPUT, .outputs = &type, .output_count = 1, .name = "step"});
}

static Scanned add_with_body(Ir *g, IrNode node, const Body *body) {
    node.output_count = 2;
    node.name = "scan";
    node.body = arena_copy(&g->arena, body, sizeof *body, g->err);
    Value outputs = ir_add_node(g, node);
    return (Scanned){outputs, ir_port(outputs, 1)};
}

Scanned ir_scan(Ir *g, ScanStep *step, const void *context, Value state, uint32_t count, const Value *operands) {
    Value inputs[MAX_BODY_INPUTS] = {state};
    Body body = {.inputs = {step_input(g, ir_type(g, state))}};
    Size length = ir_dim(g, operands[0], 0);
    for (uint32_t i = 1; i <= count; i++) {
        inputs[i] = operands[i - 1];
        TensorType slice = ir_type(g, inputs[i]);
        body.sliced[i] = slice.shape.dims[0] == length;
        slice.shape.dims[0] = 1;
        body.inputs[i] = step_input(g, slice);
    }
    Value next = body.inputs[0];
    body.results[0] = step(g, context, body.inputs + 1, &next);
    body.results[1] = next;
    if (!same_shape(ir_shape(g, next), ir_shape(g, state)))
        ir_fail(g, DECANT_BAD_INPUT, "a state of %s does not fit its operands",
                ir_shape_text(g, ir_shape(g, state)).text);

    TensorType outputs[] = {ir_type(g, body.results[0]), ir_type(g, state)};
    outputs[0].shape.dims[0] = length;
    return add_with_body(g, (IrNode){IR_SCAN, inputs, outputs, .input_count = count + 1}, &body);
}

Scanned ir_loop(Ir *g, ScanStep *step, int axis, Value state, Shape outputs, uint32_t count, const Value *operands) {
    Value go_on = ir_constant(g, (TensorType){BOOLEAN, SCALAR}, &(bool){true});
    Value inputs[MAX_BODY_INPUTS] = {ir_size(g, outputs.dims[axis]), go_on};
    Body body = {.inputs = {step_input(g, (TensorType){I64, SCALAR})}, .results = {go_on}, .axis = axis};
    uint32_t state_at = 2 + count, outputs_at = state_at + 1;
    memcpy(inputs + 2, operands, count * sizeof *operands);
    inputs[state_at] = state;
    inputs[outputs_at] = ir_broadcast(g, ir_f32(g, 0), outputs);
    for (uint32_t i = 2; i <= outputs_at; i++) {
        TensorType slice = ir_type(g, inputs[i]);
        body.sliced[i] = i < state_at;
        if (body.sliced[i]) slice.shape.dims[axis] = 1;
        body.inputs[i] = step_input(g, slice);
    }
    body.results[1] = body.inputs[state_at];
    Value y = step(g, NULL, body.inputs + 2, &body.results[1]);
    TensorType types[] = {ir_type(g, inputs[outputs_at]), ir_type(g, state)};
    body.results[2] = ir_emit(g, IR_SCATTER, types[0], NULL,
                              INPUTS(body.inputs[outputs_at], ir_unsqueeze(g, body.inputs[0], 0), y, ir_i64(g, axis)));
    return add_with_body(g, (IrNode){IR_LOOP, inputs, types, .input_count = outputs_at + 1}, &body);
}
