/* Copies and writes. A write gives the next version of its target's whole memory. */
#include "translate/translator.h"

/* Every value is contiguous already. */
Value translate_copy(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) { return in[0]; }

/* The memory, with the elements that `view` shows replaced. */
static Value write_view(Ir *g, Value memory, const SourceNode *view, Value x) {
    memory = ir_flatten(g, memory);
    x = ir_flatten(g, ir_convert(g, x, ir_element(g, memory)));
    if (!source_is_dense(&g->sizes, view))
        return ir_emit(g, IR_SCATTER, ir_type(g, memory), NULL,
                       INPUTS(memory, ir_flatten(g, view_indices(g, view)), x, ir_i64(g, 0)));
    Size start = view_start(g, view);
    Size end = size_add(&g->sizes, start, ir_dim(g, x, 0));
    Size rest = size_subtract(&g->sizes, ir_dim(g, memory, 0), end);
    return ir_concat(g, 0, INPUTS(ir_slice(g, memory, 0, 0, start), x, ir_slice(g, memory, 0, end, rest)));
}

static Value write_target(Ir *g, const Translation *t, const SourceNode *n, Value x) {
    uint32_t target = source_target(n);
    assert(target);
    return write_view(g, t->values[source_version(t->source, target)], &t->source->nodes.at[target], x);
}

Value translate_cpy(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    if (source_target(n)) return write_target(g, t, n, in[CPY_FROM]);
    return ir_convert(g, in[CPY_FROM], element_of(g, n->type));
}

Value translate_set(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    SourceNode region = source_region(n, source_input(t->source, n, SET_PART));
    Value part = in[SET_PART];
    if (n->op == OP_ACC) part = ir_add(g, read_view(g, in[SET_WHOLE], &region), part);
    return write_view(g, in[SET_WHOLE], &region, part);
}

/* The write itself is left for a pass, which may make it state. */
Value translate_set_rows(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const SourceNode *root = &t->source->nodes.at[n->root];
    Value target = in[SET_ROWS_TARGET];
    Value rows = in[SET_ROWS_NEW];
    Value ids = in[SET_ROWS_IDS];
    ids = ir_reshape(g, ids, SHAPE(ir_dim(g, ids, 1), ir_dim(g, ids, 2), ir_dim(g, ids, 3), 1));
    ids = tiled_to(g, ids, ir_shape(g, rows));
    Value inputs[] = {[WRITE_TARGET] = target, [WRITE_ROWS] = rows, [WRITE_IDS] = ids};
    TensorType type = ir_type(g, target);
    IrNode write = {.op = IR_SET_ROWS,
                    .inputs = inputs,
                    .input_count = COUNT(inputs),
                    .outputs = &type,
                    .output_count = 1,
                    .cache = source_is_written_cache(root) ? root->name : NULL};
    return write_target(g, t, n, ir_add_node(g, write));
}
