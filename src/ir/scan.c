/* Loops over a sequence. A body's nodes lie in the same graph as all others, but no root reaches them. */
#include "ir/build.h"

static Value step_input(Ir *g, TensorType type) {
    return ir_add_node(g, (IrNode){.op = IR_STEP_INPUT, .outputs = &type, .output_count = 1, .name = "step"});
}

static Scanned add_with_body(Ir *g, IrNode node, const Body *body) {
    node.output_count = SCANNED_PORT_COUNT;
    node.name = "scan";
    node.body = arena_copy(&g->arena, body, sizeof *body, g->err);
    Value outputs = ir_add_node(g, node);
    return (Scanned){.outputs = outputs, .state = ir_port(outputs, SCANNED_STATE)};
}

Scanned ir_scan(Ir *g, ScanStep *step, const void *context, Value state, uint32_t count, const Value *operands) {
    uint32_t input_count = SCAN_FIRST_OPERAND + count;
    assert(count > 0 && input_count <= MAX_BODY_INPUTS);
    Value inputs[MAX_BODY_INPUTS] = {[SCAN_STATE_INPUT] = state};
    memcpy(inputs + SCAN_FIRST_OPERAND, operands, count * sizeof *operands);

    Body body = {0};
    body.inputs[SCAN_STATE_INPUT] = step_input(g, ir_type(g, state));
    Size length = ir_dim(g, operands[0], 0);
    for (uint32_t i = SCAN_FIRST_OPERAND; i < input_count; i++) {
        TensorType slice = ir_type(g, inputs[i]);
        body.sliced[i] = slice.shape.dims[0] == length;
        slice.shape.dims[0] = 1;
        body.inputs[i] = step_input(g, slice);
    }
    Value next = body.inputs[SCAN_STATE_INPUT];
    Value y = step(g, context, body.inputs + SCAN_FIRST_OPERAND, &next);
    body.results[SCAN_OUTPUT] = y;
    body.results[SCAN_NEXT_STATE] = next;
    if (!same_shape(ir_shape(g, next), ir_shape(g, state)))
        ir_fail(g, DECANT_BAD_INPUT, "a state of %s does not fit its operands",
                ir_shape_text(g, ir_shape(g, state)).text);

    TensorType types[] = {[SCANNED_OUTPUTS] = ir_type(g, y), [SCANNED_STATE] = ir_type(g, state)};
    types[SCANNED_OUTPUTS].shape.dims[0] = length;
    IrNode scan = {.op = IR_SCAN, .inputs = inputs, .input_count = input_count, .outputs = types};
    return add_with_body(g, scan, &body);
}

Scanned ir_loop(Ir *g, ScanStep *step, int axis, Value state, Shape outputs, uint32_t count, const Value *operands) {
    uint32_t state_at = LOOP_FIRST_OPERAND + count;
    uint32_t outputs_at = state_at + 1;
    assert(outputs_at < MAX_BODY_INPUTS);
    Value go_on = ir_constant(g, (TensorType){BOOLEAN, SCALAR}, &(bool){true});
    Value inputs[MAX_BODY_INPUTS] = {
        [LOOP_STEP_INPUT] = ir_size(g, outputs.dims[axis]), [LOOP_CONDITION_INPUT] = go_on};
    memcpy(inputs + LOOP_FIRST_OPERAND, operands, count * sizeof *operands);
    inputs[state_at] = state;
    inputs[outputs_at] = ir_broadcast(g, ir_f32(g, 0), outputs);

    Body body = {.axis = axis};
    body.inputs[LOOP_STEP_INPUT] = step_input(g, (TensorType){I64, SCALAR});
    for (uint32_t i = LOOP_FIRST_OPERAND; i <= outputs_at; i++) {
        TensorType slice = ir_type(g, inputs[i]);
        body.sliced[i] = i < state_at;
        if (body.sliced[i]) slice.shape.dims[axis] = 1;
        body.inputs[i] = step_input(g, slice);
    }
    Value next = body.inputs[state_at];
    Value y = step(g, NULL, body.inputs + LOOP_FIRST_OPERAND, &next);
    TensorType types[] = {[SCANNED_OUTPUTS] = ir_type(g, inputs[outputs_at]), [SCANNED_STATE] = ir_type(g, state)};
    Value place = ir_unsqueeze(g, body.inputs[LOOP_STEP_INPUT], 0);
    body.results[LOOP_CONDITION] = go_on;
    body.results[LOOP_NEXT_STATE] = next;
    body.results[LOOP_OUTPUTS] = ir_emit(g, IR_SCATTER, types[SCANNED_OUTPUTS], NULL,
                                         INPUTS(body.inputs[outputs_at], place, y, ir_i64(g, axis)));
    IrNode loop = {.op = IR_LOOP, .inputs = inputs, .input_count = outputs_at + 1, .outputs = types};
    return add_with_body(g, loop, &body);
}
