/* Where values enter and leave a model: parameters, results, variables and constants. */
#include "ir/build.h"

Value ir_emit(Ir *g, IrOp op, TensorType type, const char *attributes, uint32_t input_count, Value *inputs) {
    return ir_add_node(g, (IrNode){.op = op,
                                   .inputs = inputs,
                                   .input_count = input_count,
                                   .outputs = &type,
                                   .output_count = 1,
                                   .attributes = attributes});
}

static Value add_to_list(Ir *g, NodeList *list, Value v) {
    if (!v.node) return v;
    if (!vec_push(list, v.node, g->err)) return (Value){0};
    return v;
}

Value ir_parameter(Ir *g, const char *name, TensorType type, decant_input_params role) {
    if (ir_find(g, &g->parameters, name).node)
        return ir_fail(g, DECANT_BAD_INPUT, "two inputs would be named %s", name);
    IrNode node = {.op = IR_PARAMETER, .outputs = &type, .output_count = 1, .name = name, .input = role};
    return add_to_list(g, &g->parameters, ir_add_node(g, node));
}

Value ir_result(Ir *g, const char *name, Value x) {
    IrNode node = {.op = IR_RESULT, .inputs = &x, .input_count = 1, .name = name};
    return add_to_list(g, &g->roots, ir_add_node(g, node));
}

Value ir_read_value(Ir *g, const char *variable, Value initial, Shape shape) {
    TensorType type = {ir_element(g, initial), shape};
    return ir_add_node(g, (IrNode){.op = IR_READ_VALUE,
                                   .inputs = &initial,
                                   .input_count = 1,
                                   .outputs = &type,
                                   .output_count = 1,
                                   .name = variable});
}

void ir_assign(Ir *g, const char *variable, Value x) {
    TensorType type = {ir_element(g, x), ir_shape(g, x)};
    IrNode node = {
        .op = IR_ASSIGN, .inputs = &x, .input_count = 1, .outputs = &type, .output_count = 1, .name = variable};
    add_to_list(g, &g->roots, ir_add_node(g, node));
}

static size_t bytes_of(Ir *g, TensorType type) {
    return divide_up((size_t)ir_count(g, type.shape) * element_info(type.element)->bits, 8);
}

Value ir_blob(Ir *g, TensorType type, Blob blob) {
    blob.size = bytes_of(g, type);
    return ir_add_node(g, (IrNode){.op = IR_CONST, .outputs = &type, .output_count = 1, .blob = blob});
}

Value ir_constant(Ir *g, TensorType type, const void *data) {
    if (failed(g->err)) return (Value){0};
    const void *copy = arena_copy(&g->arena, data, bytes_of(g, type), g->err);
    return ir_blob(g, type, (Blob){.bytes = copy});
}

Value ir_f32(Ir *g, float value) { return ir_constant(g, (TensorType){F32, SCALAR}, &value); }
Value ir_i64(Ir *g, int64_t value) { return ir_constant(g, (TensorType){I64, SCALAR}, &value); }
Value ir_i64s(Ir *g, int count, const int64_t *values) {
    return ir_constant(g, (TensorType){I64, SHAPE(count)}, values);
}

Value ir_sizes(Ir *g, Shape sizes) {
    TensorType type = {I64, SHAPE(sizes.rank)};
    for (int i = 0; i < sizes.rank; i++) {
        if (!size_is_constant(sizes.dims[i]))
            return ir_add_node(g, (IrNode){.op = IR_SIZES, .outputs = &type, .output_count = 1, .sizes = sizes});
    }
    return ir_i64s(g, sizes.rank, sizes.dims);
}

Value ir_size(Ir *g, Size size) { return ir_reshape(g, ir_sizes(g, SHAPE(size)), SCALAR); }
