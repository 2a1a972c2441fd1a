/* Reading and writing rows by number. */
#include "translate/translator.h"

Value translate_get_rows(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value table = in[0], ids = in[1];
    if (n->shape[2] == 1 && n->shape[3] == 1) /* at rank 2, a compressed table stays compressed */
        return ir_gather(g, ir_reshape(g, table, SHAPE(ir_dim(g, table, 2), n->shape[0])),
                         ir_reshape(g, ids, SHAPE(n->shape[1])), 0, 0);
    return ir_gather(g, table, ir_reshape(g, ids, SHAPE(n->shape[3], n->shape[2], n->shape[1])), 2, 2);
}

/* Gives the next version of the target's whole memory. The write itself is left for a pass, which may make it state. */
Value translate_set_rows(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const SourceNode *view = source_input(t->source, n, 2);
    Value target = in[2], written = ir_emit(g, IR_SET_ROWS, (TensorType){ir_element(g, target), ir_shape(g, target)},
                                            NULL, INPUTS(target, in[0], in[1]));
    if (!view->is_view || source_is_reshape(t->source, &g->sizes, view)) return written;

    Shape flat = SHAPE(ir_count(g, shape_of(n)));
    Value memory = ir_reshape(g, t->values[view->inputs[0]], flat);
    return ir_emit(g, IR_SCATTER, (TensorType){ir_element(g, memory), flat}, NULL,
                   INPUTS(memory, view_indices(g, view), written, ir_i64(g, 0)));
}
