/* Builders of the ops that only move data. */
#include "ir/build.h"

Value ir_unreshaped(const Ir *g, Value x) {
    while (ir_node(g, x)->op == IR_RESHAPE)
        x = ir_node(g, x)->inputs[0];
    return x;
}

/* A constant pattern spares the model from computing sizes: -1 for one unknown, or 0 to copy each from the source. */
static Value emit_reshape(Ir *g, Value x, Shape shape) {
    int64_t inferred[MAX_RANK] = {0};
    int64_t copied[MAX_RANK] = {0};
    int unknowns = 0;
    int copies = 0;
    bool empty = false;
    for (int i = 0; i < shape.rank; i++) {
        Size length = shape.dims[i];
        if (size_is_constant(length)) {
            inferred[i] = length;
            copied[i] = length;
            if (length == 0) empty = true;
        } else {
            inferred[i] = -1;
            copied[i] = 0;
            unknowns++;
            if (length == ir_dim(g, x, i)) copies++;
        }
    }
    TensorType type = {ir_element(g, x), shape};
    if (unknowns > 1 && unknowns == copies && !empty)
        return ir_emit(g, IR_RESHAPE, type, "special_zero=\"true\"", INPUTS(x, ir_i64s(g, shape.rank, copied)));
    Value pattern;
    if (unknowns == 1 && !empty)
        pattern = ir_i64s(g, shape.rank, inferred);
    else
        pattern = ir_sizes(g, shape);
    return ir_emit(g, IR_RESHAPE, type, "special_zero=\"false\"", INPUTS(x, pattern));
}

Value ir_reshape(Ir *g, Value x, Shape shape) {
    if (ir_count(g, shape) != ir_count(g, ir_shape(g, x)))
        return ir_fail(g, DECANT_BAD_INPUT, "cannot reshape %s to %s", ir_shape_text(g, ir_shape(g, x)).text,
                       ir_shape_text(g, shape).text);
    if (same_shape(ir_shape(g, x), shape)) return x;
    x = ir_unreshaped(g, x);
    if (same_shape(ir_shape(g, x), shape)) return x;
    if (ir_node(g, x)->op == IR_CONST) return ir_blob(g, (TensorType){ir_element(g, x), shape}, ir_node(g, x)->blob);
    return emit_reshape(g, x, shape);
}

Value ir_flatten(Ir *g, Value x) { return ir_reshape(g, x, SHAPE(ir_count(g, ir_shape(g, x)))); }

Value ir_transpose(Ir *g, Value x, const int64_t *order) {
    Shape shape = ir_shape(g, x);
    int64_t joint[MAX_RANK];
    if (ir_node(g, x)->op == IR_TRANSPOSE) {
        for (int i = 0; i < shape.rank; i++)
            joint[i] = ir_transpose_order(g, x)[order[i]];
        x = ir_node(g, x)->inputs[TRANSPOSE_DATA];
        order = joint;
    }
    bool moves = false;
    for (int i = 0; i < shape.rank; i++) {
        shape.dims[i] = ir_dim(g, x, (int)order[i]);
        if (order[i] != i) moves = true;
    }
    if (!moves) return x;
    TensorType type = {ir_element(g, x), shape};
    return ir_emit(g, IR_TRANSPOSE, type, NULL, INPUTS(x, ir_i64s(g, shape.rank, order)));
}

/* Broadcasts both ways, so the pattern has a 1 wherever x is long enough. */
Value ir_broadcast(Ir *g, Value x, Shape shape) {
    if (same_shape(ir_shape(g, x), shape)) return x;
    Shape pattern = shape;
    for (int i = 0; i < shape.rank; i++)
        if (ir_dim(g, x, i - shape.rank) == shape.dims[i]) pattern.dims[i] = 1;
    TensorType type = {ir_element(g, x), ir_broadcast_shapes(g, ir_shape(g, x), shape)};
    return ir_emit(g, IR_BROADCAST, type, NULL, INPUTS(x, ir_sizes(g, pattern)));
}

/* OpenVINO's patterns want the last axis as -1. */
Value ir_concat(Ir *g, int axis, uint32_t count, Value *parts) {
    Shape shape = shape_with(ir_shape(g, parts[0]), axis, 0);
    Shape others = shape;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!same_shape(shape_with(ir_shape(g, parts[i]), axis, 0), others))
            return ir_fail(g, DECANT_BAD_INPUT, "cannot join %s to %s", ir_shape_text(g, ir_shape(g, parts[i])).text,
                           ir_shape_text(g, ir_shape(g, parts[0])).text);
        shape.dims[axis] = size_add(&g->sizes, shape.dims[axis], ir_dim(g, parts[i], axis));
        if (ir_dim(g, parts[i], axis)) parts[kept++] = parts[i];
    }
    if (kept < 2) return parts[0];
    bool is_last = axis > 0 && axis == shape.rank - 1;
    const char *attributes = arena_format(&g->arena, g->err, "axis=\"%d\"", is_last ? -1 : axis);
    return ir_emit(g, IR_CONCAT, (TensorType){ir_element(g, parts[0]), shape}, attributes, kept, parts);
}

/* If `x` is vectors joined, the one that is exactly this range; or poison. */
static Value part_at(Ir *g, Value x, Size start, Size length) {
    if (ir_node(g, x)->op != IR_CONCAT || ir_shape(g, x).rank != 1) return (Value){0};
    Size at = 0;
    for (uint32_t i = 0; i < ir_node(g, x)->input_count; i++) {
        Value part = ir_node(g, x)->inputs[i];
        if (at == start && ir_dim(g, part, 0) == length) return part;
        at = size_add(&g->sizes, at, ir_dim(g, part, 0));
    }
    return (Value){0};
}

Value ir_slice(Ir *g, Value x, int axis, Size start, Size length) {
    if (!start && length == ir_dim(g, x, axis)) return x;
    Value part = part_at(g, x, start, length);
    if (part.node) return part;
    if (ir_node(g, x)->op == IR_TRANSPOSE) { /* less to move, and what paging a convolution needs */
        const int64_t *order = ir_transpose_order(g, x);
        Value untransposed = ir_node(g, x)->inputs[TRANSPOSE_DATA];
        return ir_transpose(g, ir_slice(g, untransposed, (int)order[axis], start, length), order);
    }
    Value from = ir_sizes(g, SHAPE(start));
    Value to = ir_sizes(g, SHAPE(size_add(&g->sizes, start, length)));
    TensorType type = {ir_element(g, x), shape_with(ir_shape(g, x), axis, length)};
    return ir_emit(g, IR_SLICE, type, NULL, INPUTS(x, from, to, ir_sizes(g, SHAPE(1)), ir_sizes(g, SHAPE(axis))));
}

Value ir_pad(Ir *g, Value x, int axis, Size before, Size after, float value) {
    if (!before && !after) return x;
    TensorType type = ir_type(g, x);
    Shape none = {.rank = type.shape.rank};
    type.shape.dims[axis] = size_add(&g->sizes, type.shape.dims[axis], size_add(&g->sizes, before, after));
    Value begins = ir_sizes(g, shape_with(none, axis, before));
    Value ends = ir_sizes(g, shape_with(none, axis, after));
    return ir_emit(g, IR_PAD, type, NULL, INPUTS(x, begins, ends, ir_f32(g, value)));
}

void ir_halve(Ir *g, Value x, Value halves[2]) {
    int last = MAX(ir_shape(g, x).rank - 1, 0);
    Size half = ir_dim(g, x, last) / 2;
    TensorType type = {ir_element(g, x), shape_with(ir_shape(g, x), last, half)};
    Value inputs[] = {x, ir_i64(g, last), ir_sizes(g, SHAPE(half, half))};
    halves[0] = ir_add_node(g, (IrNode){.op = IR_SPLIT,
                                        .inputs = inputs,
                                        .input_count = COUNT(inputs),
                                        .outputs = (TensorType[]){type, type},
                                        .output_count = 2});
    halves[1] = ir_port(halves[0], 1);
}

/* `shape` with the `removed` axes from `axis` on replaced by `count` others. */
static Shape splice(Ir *g, Shape shape, int axis, int removed, const Size *dims, int count) {
    int tail = shape.rank - axis - removed;
    if (tail < 0 || count < 0 || axis + count + tail > MAX_RANK) {
        ir_fail(g, DECANT_UNSUPPORTED, "a tensor would have more than %d axes", MAX_RANK);
        return SCALAR;
    }
    memmove(shape.dims + axis + count, shape.dims + axis + removed, (size_t)tail * sizeof(Size));
    memcpy(shape.dims + axis, dims, (size_t)count * sizeof(Size));
    shape.rank += count - removed;
    return shape;
}

Value ir_squeeze(Ir *g, Value x, int axis) {
    TensorType type = {ir_element(g, x), splice(g, ir_shape(g, x), axis, 1, SCALAR.dims, 0)};
    return ir_emit(g, IR_SQUEEZE, type, NULL, INPUTS(x, ir_i64(g, axis)));
}

Value ir_unsqueeze(Ir *g, Value x, int axis) {
    int place = axis < 0 ? MAX(axis + ir_shape(g, x).rank + 1, 0) : axis;
    TensorType type = {ir_element(g, x), splice(g, ir_shape(g, x), place, 0, (Size[]){1}, 1)};
    return ir_emit(g, IR_UNSQUEEZE, type, NULL, INPUTS(x, ir_i64(g, axis)));
}

Value ir_gather(Ir *g, Value x, Value indices, int axis, int batch_axes) {
    Shape picked = ir_shape(g, indices);
    Shape shape = splice(g, ir_shape(g, x), axis, 1, picked.dims + batch_axes, picked.rank - batch_axes);
    TensorType type = {ir_element(g, x), shape};
    const char *attributes = arena_format(&g->arena, g->err, "batch_dims=\"%d\"", batch_axes);
    return ir_emit(g, IR_GATHER, type, attributes, INPUTS(x, indices, ir_i64(g, axis)));
}

/* Unsqueeze, Broadcast, Reshape: the one spelling that OpenVINO's attention takes for shared heads. */
Value ir_repeat(Ir *g, Value x, int axis, Size length, Repeat how) {
    Size times;
    Size own = ir_dim(g, x, axis);
    if (own == length) return x;
    if (!size_divides(&g->sizes, own, length, &times))
        return ir_fail(g, DECANT_BAD_INPUT, "cannot repeat %s to %s", size_text(&g->sizes, own).text,
                       size_text(&g->sizes, length).text);
    int added = how == REPEAT_EACH ? axis + 1 : axis;
    Value raised = ir_unsqueeze(g, x, added);
    Value copies = ir_broadcast(g, raised, shape_with(ir_shape(g, raised), added, times));

    /* With one unknown length after the axis, this pattern needs no sizes, which a paged cache could not give. */
    Shape shape = shape_with(ir_shape(g, x), axis, length);
    int64_t pattern[MAX_RANK] = {0};
    int unknowns = 0;
    for (int i = axis; i < shape.rank; i++) {
        pattern[i] = size_is_constant(shape.dims[i]) ? shape.dims[i] : -1;
        if (pattern[i] == -1) unknowns++;
    }
    if (unknowns != 1) return ir_reshape(g, copies, shape);
    return ir_emit(g, IR_RESHAPE, (TensorType){ir_element(g, x), shape}, "special_zero=\"true\"",
                   INPUTS(copies, ir_i64s(g, shape.rank, pattern)));
}
