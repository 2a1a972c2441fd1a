/* Loops over a sequence. A body's nodes lie in the same graph as all others, but no root reaches them. */
#include "ir/build.h"

static Value step_input(Ir *g, TensorType type) {
    return ir_add_node(g, (IrNode){.op = IR_STEP_INPUT, .outputs = &type, .output_count = 1, .name = "step"});
}

Scanned ir_scan(Ir *g, ScanStep *step, const void *context, Value state, uint32_t count, const Value *operands) {
    Value inputs[MAX_SCAN_INPUTS] = {state};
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
    body.outputs[0] = step(g, context, body.inputs + 1, &next);
    body.outputs[1] = next;
    if (!same_shape(ir_shape(g, next), ir_shape(g, state)))
        ir_fail(g, DECANT_BAD_INPUT, "a state of %s does not fit its operands",
                ir_shape_text(g, ir_shape(g, state)).text);

    TensorType outputs[] = {ir_type(g, body.outputs[0]), ir_type(g, state)};
    outputs[0].shape.dims[0] = length;
    Value scan = ir_add_node(g, (IrNode){.op = IR_SCAN,
                                         .inputs = inputs,
                                         .input_count = count + 1,
                                         .outputs = outputs,
                                         .output_count = 2,
                                         .name = "scan",
                                         .body = arena_copy(&g->arena, &body, sizeof body, g->err)});
    return (Scanned){scan, ir_port(scan, 1)};
}
