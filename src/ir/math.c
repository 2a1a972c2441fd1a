/* Builders of the ops that compute. */
#include "ir/build.h"

Shape ir_broadcast_shapes(Ir *g, Shape a, Shape b) {
    Shape longer = a.rank >= b.rank ? a : b;
    Shape shorter = a.rank >= b.rank ? b : a;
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

/* Without AVX-512 the CPU plugin cuts bits off to make a bf16. So this rounds first, by Veltkamp's splitting. */
static Value rounded_to_bf16(Ir *g, Value x) {
    Value spread = ir_add(g, x, ir_scale(g, x, 65536));
    Value rounded = ir_sub(g, spread, ir_sub(g, spread, x));
    Value would_overflow = ir_binary(g, IR_GREATER, ir_unary(g, IR_ABS, x), ir_f32(g, 1e33F));
    return ir_select(g, would_overflow, x, rounded);
}

Value ir_convert(Ir *g, Value x, Element element) {
    if (ir_element(g, x) == element) return x;
    if (element == BF16 && ir_element(g, x) == F32) x = rounded_to_bf16(g, x);
    const char *attributes = arena_format(&g->arena, g->err, "destination_type=\"%s\"", element_info(element)->name);
    return ir_emit(g, IR_CONVERT, (TensorType){element, ir_shape(g, x)}, attributes, INPUTS(x));
}

Value ir_unary(Ir *g, IrOp op, Value x) {
    return ir_emit(g, op, (TensorType){ir_element(g, x), ir_shape(g, x)}, NULL, INPUTS(x));
}

Value ir_binary(Ir *g, IrOp op, Value a, Value b) {
    TensorType type = {common_element(g, a, b), ir_broadcast_shapes(g, ir_shape(g, a), ir_shape(g, b))};
    if (op == IR_EQUAL || op == IR_GREATER || op == IR_LESS_EQUAL) type.element = BOOLEAN;
    return ir_emit(g, op, type, NULL, INPUTS(a, b));
}

Value ir_select(Ir *g, Value condition, Value a, Value b) {
    Shape shape =
        ir_broadcast_shapes(g, ir_shape(g, condition), ir_broadcast_shapes(g, ir_shape(g, a), ir_shape(g, b)));
    return ir_emit(g, IR_SELECT, (TensorType){common_element(g, a, b), shape}, NULL, INPUTS(condition, a, b));
}

Value ir_scale(Ir *g, Value x, float factor) {
    if (factor == 1) return x;
    return ir_mul(g, x, ir_f32(g, factor));
}

Value ir_shift(Ir *g, Value x, float addend) {
    if (addend == 0) return x;
    return ir_add(g, x, ir_f32(g, addend));
}

static Shape with_last(Shape shape, Size length) { return shape_with(shape, MAX(shape.rank - 1, 0), length); }

Value ir_reduce(Ir *g, IrOp op, Value x, int axis) {
    TensorType type = ir_type(g, x);
    int place = axis < 0 ? axis + type.shape.rank : axis;
    type.shape.dims[MAX(place, 0)] = 1; /* poison has no axes */
    return ir_emit(g, op, type, NULL, INPUTS(x, ir_i64s(g, 1, (int64_t[]){axis})));
}

Value ir_range(Ir *g, Size start, Size end) {
    TensorType type = {I64, SHAPE(size_subtract(&g->sizes, end, start))};
    return ir_emit(g, IR_RANGE, type, NULL, INPUTS(ir_size(g, start), ir_size(g, end), ir_i64(g, 1)));
}

static const char *truth(bool value) { return value ? "true" : "false"; }

Value ir_mat_mul(Ir *g, Value a, Value b, Transposed which) {
    Shape left = ir_shape(g, a);
    Shape right = ir_shape(g, b);
    int inner_a = which == TRANSPOSE_A ? -2 : -1;
    int outer_a = which == TRANSPOSE_A ? -1 : -2;
    int inner_b = which == TRANSPOSE_B ? -1 : -2;
    int outer_b = which == TRANSPOSE_B ? -2 : -1;
    if (left.rank < 2 || right.rank < 2 || ir_dim(g, a, inner_a) != ir_dim(g, b, inner_b))
        return ir_fail(g, DECANT_BAD_INPUT, "cannot multiply %s by %s", ir_shape_text(g, left).text,
                       ir_shape_text(g, right).text);
    left = with_last(shape_with(left, left.rank - 2, ir_dim(g, a, outer_a)), 1);
    right = with_last(shape_with(right, right.rank - 2, 1), ir_dim(g, b, outer_b));
    const char *attributes = arena_format(&g->arena, g->err, "transpose_a=\"%s\" transpose_b=\"%s\"",
                                          truth(which == TRANSPOSE_A), truth(which == TRANSPOSE_B));
    return ir_emit(g, IR_MAT_MUL, (TensorType){common_element(g, a, b), ir_broadcast_shapes(g, left, right)},
                   attributes, INPUTS(a, b));
}

Value ir_attention(Ir *g, Value q, Value k, Value v, Value mask, float scale, Value sinks) {
    Shape scores = with_last(ir_shape(g, q), ir_dim(g, k, -2));
    ir_broadcast_shapes(g, scores, ir_shape(g, mask)); /* only as a check */
    TensorType type = {common_element(g, q, k), with_last(ir_shape(g, q), ir_dim(g, v, -1))};
    Value inputs[] = {
        [SDPA_Q] = q,        [SDPA_K] = k, [SDPA_V] = v, [SDPA_MASK] = mask, [SDPA_SCALE] = ir_f32(g, scale),
        [SDPA_SINKS] = sinks};
    uint32_t count = sinks.node ? COUNT(inputs) : SDPA_SINKS;
    return ir_emit(g, IR_ATTENTION, type, NULL, count, inputs);
}

Value ir_convolve(Ir *g, IrOp op, Value x, Value kernels, const decant_window_params *window, Shape result) {
    static const char *const names[] = {"strides", "dilations", "pads_begin", "pads_end"};
    const int32_t *lists[] = {window->stride, window->dilation, window->padding, window->padding};
    Text text = {.err = g->err};
    for (size_t i = 0; i < COUNT(names); i++) {
        text_format(&text, "%s=\"", names[i]);
        for (int axis = result.rank - 3; axis >= 0; axis--)
            text_format(&text, "%d%s", lists[i][axis], axis ? "," : "\" ");
    }
    const char *attributes = arena_format(&g->arena, g->err, "%sauto_pad=\"explicit\"", text_str(&text).data);
    free(text.at);
    return ir_emit(g, op, (TensorType){common_element(g, x, kernels), result}, attributes, INPUTS(x, kernels));
}

Sorted ir_sort(Ir *g, Value x, Size k, bool descending) {
    Shape shape = with_last(ir_shape(g, x), k);
    const char *attributes = arena_format(
        &g->arena, g->err, "axis=\"-1\" mode=\"%s\" sort=\"value\" stable=\"true\" index_element_type=\"i32\"",
        descending ? "max" : "min");
    Value sorted = ir_add_node(g, (IrNode){.op = IR_TOP_K,
                                           .inputs = (Value[]){x, ir_size(g, k)},
                                           .input_count = 2,
                                           .outputs = (TensorType[]){{ir_element(g, x), shape}, {I32, shape}},
                                           .output_count = 2,
                                           .attributes = attributes});
    return (Sorted){.values = sorted, .indices = ir_port(sorted, 1)};
}
