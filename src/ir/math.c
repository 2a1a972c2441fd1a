/* Builders of the ops that compute. */
#include "ir/build.h"

Shape ir_broadcast_shapes(Ir *g, Shape a, Shape b) {
    Shape longer = a.rank >= b.rank ? a : b, shorter = a.rank >= b.rank ? b : a;
    for (int i = 0; i < shorter.rank; i++) {
        Size *dim = &longer.dims[longer.rank - shorter.rank + i];
        if (*dim == 1) *dim = shorter.dims[i];
        if (shorter.dims[i] != *dim && shorter.dims[i] != 1)
            ir_fail(g, DECANT_BAD_INPUT, "cannot broadcast %s with %s", ir_shape_text(g, a).text,
                    ir_shape_text(g, b).text);
    }
    return longer;
}

static Element common_element(Ir *g, Value a, Value b) {
    if (ir_element(g, a) != ir_element(g, b))
        ir_fail(g, DECANT_BAD_INPUT, "cannot combine %s with %s", element_info(ir_element(g, a))->name,
                element_info(ir_element(g, b))->name);
    return ir_element(g, a);
}

Value ir_convert(Ir *g, Value x, Element element) {
    if (ir_element(g, x) == element) return x;
    const char *attributes = arena_format(&g->arena, g->err, "destination_type=\"%s\"", element_info(element)->name);
    return ir_emit(g, IR_CONVERT, (TensorType){element, ir_shape(g, x)}, attributes, INPUTS(x));
}

Value ir_unary(Ir *g, IrOp op, Value x) {
    return ir_emit(g, op, (TensorType){ir_element(g, x), ir_shape(g, x)}, NULL, INPUTS(x));
}

Value ir_binary(Ir *g, IrOp op, Value a, Value b) {
    TensorType type = {common_element(g, a, b), ir_broadcast_shapes(g, ir_shape(g, a), ir_shape(g, b))};
    if (op == IR_LESS_EQUAL) type.element = BOOLEAN;
    return ir_emit(g, op, type, NULL, INPUTS(a, b));
}

Value ir_select(Ir *g, Value condition, Value a, Value b) {
    Shape shape =
        ir_broadcast_shapes(g, ir_shape(g, condition), ir_broadcast_shapes(g, ir_shape(g, a), ir_shape(g, b)));
    return ir_emit(g, IR_SELECT, (TensorType){common_element(g, a, b), shape}, NULL, INPUTS(condition, a, b));
}

static Shape with_last(Shape shape, Size length) {
    if (shape.rank) shape.dims[shape.rank - 1] = length;
    return shape;
}

Value ir_mean(Ir *g, Value x) {
    TensorType type = {ir_element(g, x), with_last(ir_shape(g, x), 1)};
    return ir_emit(g, IR_REDUCE_MEAN, type, "keep_dims=\"true\"", INPUTS(x, ir_i64s(g, 1, (int64_t[]){-1})));
}

Value ir_mat_mul(Ir *g, Value a, Value b) {
    Shape left = ir_shape(g, a), right = ir_shape(g, b);
    if (left.rank < 2 || right.rank < 2 || ir_dim(g, a, -1) != ir_dim(g, b, -1))
        return ir_fail(g, DECANT_BAD_INPUT, "cannot multiply %s by %s", ir_shape_text(g, left).text,
                       ir_shape_text(g, right).text);
    right.dims[right.rank - 2] = 1;
    Shape shape = ir_broadcast_shapes(g, with_last(left, 1), with_last(right, ir_dim(g, b, -2)));
    return ir_emit(g, IR_MAT_MUL, (TensorType){common_element(g, a, b), shape},
                   "transpose_a=\"false\" transpose_b=\"true\"", INPUTS(a, b));
}

Value ir_attention(Ir *g, Value q, Value k, Value v, Value mask, float scale) {
    ir_broadcast_shapes(g, with_last(ir_shape(g, q), ir_dim(g, k, -2)), ir_shape(g, mask));
    TensorType type = {common_element(g, q, k), with_last(ir_shape(g, q), ir_dim(g, v, -1))};
    return ir_emit(g, IR_ATTENTION, type, "causal=\"false\"", INPUTS(q, k, v, mask, ir_f32(g, scale)));
}

Value ir_range(Ir *g, Size start, Size end) {
    TensorType type = {I64, SHAPE(size_subtract(&g->sizes, end, start))};
    return ir_emit(g, IR_RANGE, type, "output_type=\"i64\"", INPUTS(ir_size(g, start), ir_size(g, end), ir_i64(g, 1)));
}
