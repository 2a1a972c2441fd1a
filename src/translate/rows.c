/* The ops that rearrange elements, or pick them by number. */
#include "translate/translator.h"

Value translate_repeat(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_broadcast(g, tiled_to(g, in[0], shape_of(n)), shape_of(n));
}

/* Without the axes of length 1, a convolution's window is the Concat that OpenVINO pages. */
Value translate_concat(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    int along = flipped(n->params.concat.axis);
    int axis = 0;
    Shape shape = SCALAR;
    for (int i = 0; i < AXES; i++) {
        if (i == along) axis = shape.rank;
        if (i == along || shape_of(n).dims[i] != 1) shape.dims[shape.rank++] = shape_of(n).dims[i];
    }
    Value parts[2];
    for (int i = 0; i < 2; i++)
        parts[i] = ir_reshape(g, in[i], shape_with(shape, axis, ir_dim(g, in[i], along)));
    return ir_concat(g, axis, COUNT(parts), parts);
}

/* `length` elements from `before` ahead of the first on, going round. */
static Value wrapped(Ir *g, Value x, int axis, Size before, Size length) {
    if (!before && length == ir_dim(g, x, axis)) return x;
    Value places = ir_sub(g, ir_range(g, 0, length), ir_size(g, before));
    return ir_gather(g, x, ir_binary(g, IR_FLOOR_MOD, places, ir_size(g, ir_dim(g, x, axis))), axis, 0);
}

Value translate_pad(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const decant_pad_params *pad = &n->params.pad;
    Value x = in[0];
    if (n->op == OP_PAD_REFLECT_1D) {
        Value begins = ir_sizes(g, SHAPE(0, 0, 0, pad->before[0]));
        Value ends = ir_sizes(g, SHAPE(0, 0, 0, pad->after[0]));
        return ir_emit(g, IR_REFLECT, (TensorType){F32, shape_of(n)}, NULL, INPUTS(x, begins, ends));
    }
    for (int i = 0; i < AXES; i++) {
        if (pad->circular)
            x = wrapped(g, x, flipped(i), pad->before[i], n->shape[i]);
        else
            x = ir_pad(g, x, flipped(i), pad->before[i], pad->after[i], 0);
    }
    return x;
}

Value translate_roll(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value x = in[0];
    for (int i = 0; i < AXES; i++)
        x = wrapped(g, x, flipped(i), size_of_integer(&g->sizes, n->params.roll.shifts[i]), n->shape[i]);
    return x;
}

Value compare_places(Ir *g, IrOp comparison, Size side, bool row_first) {
    Value columns = ir_range(g, 0, side);
    Value rows = ir_reshape(g, columns, SHAPE(side, 1));
    if (row_first) return ir_binary(g, comparison, rows, columns);
    return ir_binary(g, comparison, columns, rows);
}

Value translate_diag(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return ir_select(g, compare_places(g, IR_EQUAL, n->shape[0], true), in[0], ir_f32(g, 0));
}

Value translate_tri(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    static const struct {
        IrOp comparison;
        bool row_first;
    } parts[] = {
        [DECANT_TRI_UPPER_DIAG] = {.comparison = IR_LESS_EQUAL, .row_first = true},
        [DECANT_TRI_UPPER] = {.comparison = IR_GREATER, .row_first = false},
        [DECANT_TRI_LOWER_DIAG] = {.comparison = IR_LESS_EQUAL, .row_first = false},
        [DECANT_TRI_LOWER] = {.comparison = IR_GREATER, .row_first = true},
    };
    size_t part = (size_t)n->params.tri.part;
    assert(part < COUNT(parts));
    Value kept = compare_places(g, parts[part].comparison, n->shape[0], parts[part].row_first);
    return ir_select(g, kept, in[0], ir_f32(g, 0));
}

Value translate_get_rows(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value table = in[LOOKUP_TABLE];
    Value ids = in[LOOKUP_IDS];
    if (n->shape[2] == 1 && n->shape[3] == 1) /* at rank 2, a compressed table stays compressed */
        return ir_gather(g, ir_reshape(g, table, SHAPE(ir_dim(g, table, 2), n->shape[0])), ir_flatten(g, ids), 0, 0);
    return ir_gather(g, table, ir_reshape(g, ids, SHAPE(n->shape[3], n->shape[2], n->shape[1])), 2, 2);
}
