/* Turns each write that is left into a scatter, which gives a new tensor. */
#include "passes/passes.h"

static Value scatter(Ir *g, Value target, Value rows, Value ids) {
    TensorType type = ir_type(g, target);
    rows = ir_convert(g, rows, type.element);
    if (ir_dim(g, ids, 0) == 1 && ir_dim(g, ids, 1) == 1)
        return ir_emit(g, IR_SCATTER, type, NULL, INPUTS(target, ir_flatten(g, ids), rows, ir_i64(g, 2)));

    /* Each sequence has ids of its own, and OpenVINO can then only scatter element by element. */
    return ir_emit(g, IR_SCATTER_ELEMENTS, type, NULL,
                   INPUTS(target, ir_broadcast(g, ids, ir_shape(g, rows)), rows, ir_i64(g, 2)));
}

void pass_lower_set_rows(Ir *g, const Target *target) {
    NodeList order = ir_order(g);
    for (size_t i = 0; i < order.count; i++) {
        const IrNode *node = &g->nodes.at[order.at[i]];
        if (node->op != IR_SET_ROWS) continue;
        if (node->cache && target->keep_cache_writes) continue;
        Value written = scatter(g, node->inputs[WRITE_TARGET], node->inputs[WRITE_ROWS], node->inputs[WRITE_IDS]);
        ir_replace(g, (Value){order.at[i], 0}, written);
    }
    free(order.at);
}
