/* Turns each cache into a variable that grows by the new rows:
 *
 *   Parameter -> SetRows -> Reshape, Transpose, Convert -> attention
 *   ReadValue -> Gather(beam_idx) -> Concat(the new rows, laid out likewise) -> attention, and Assign
 *
 * The variable takes the layout and the type in which attention reads the cache. OpenVINO fuses the two, and pages
 * them, only with nothing in between; it gets the precision to store as a hint. */
#include "passes/passes.h"

/* The one node that reads `x`, or poison. */
static Value only_reader(const Ir *g, const NodeList *order, Value x) {
    Value reader = {0};
    for (size_t i = 0; i < order->count; i++) {
        const IrNode *node = &g->nodes.at[order->at[i]];
        for (uint32_t j = 0; j < node->input_count; j++) {
            if (!same_value(node->inputs[j], x)) continue;
            if (reader.node) return (Value){0};
            reader.node = order->at[i];
        }
    }
    return reader;
}

static int axis_of(Shape shape, Size length) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == length) return axis;
    return -1;
}

/* Does to the new rows what `step` does to the cache. Gives poison unless the step leaves each cell whole. */
static Value replay(Ir *g, Value step, Value rows, Size cells, Size tokens) {
    IrNode node = *ir_node(g, step);
    if (node.op == IR_CONVERT) return rows;
    if (node.op == IR_TRANSPOSE) return ir_transpose(g, rows, ir_node(g, node.inputs[1])->blob.bytes);
    if (node.op != IR_RESHAPE) return (Value){0};
    Shape before = ir_shape(g, node.inputs[0]), after = ir_shape(g, step);
    int axis = axis_of(after, cells);
    if (axis < 0 ||
        size_product(&g->sizes, after.dims, axis) != size_product(&g->sizes, before.dims, axis_of(before, cells)))
        return (Value){0};
    after.dims[axis] = tokens;
    return ir_reshape(g, rows, after);
}

static void make_variable(Ir *g, const NodeList *order, Value write, Value cache, Value *beams) {
    const char *name = ir_node(g, cache)->name;
    Size sequences = ir_dim(g, write, 1), cells = ir_dim(g, write, 2);
    Value read = write, rows = ir_node(g, write)->inputs[1];
    Size tokens = ir_dim(g, rows, 2);
    while (size_name(&g->sizes, cells)) {
        Value step = only_reader(g, order, read), replayed = replay(g, step, rows, cells, tokens);
        if (!replayed.node) break;
        read = step;
        rows = replayed;
    }
    Shape past = ir_shape(g, read), empty = past;
    int axis = axis_of(past, cells);
    if (!size_name(&g->sizes, cells) || axis < 1 || past.dims[0] != sequences) {
        ir_fail(g, DECANT_UNSUPPORTED,
                "cache %s is not read whole, by sequence and with a symbolic length; use the stateless form", name);
        return;
    }
    past.dims[axis] = size_subtract(&g->sizes, cells, tokens);
    empty.dims[axis] = 0;

    if (!beams->node)
        *beams = ir_parameter(g, "beam_idx", (TensorType){I32, SHAPE(sequences)}, (decant_input_params){0});
    Element element = ir_element(g, read);
    Value kept = ir_read_value(g, name, ir_broadcast(g, ir_convert(g, ir_f32(g, 0), element), empty), past);
    Value grown = ir_concat(g, axis, INPUTS(ir_gather(g, kept, *beams, 0, 0), ir_convert(g, rows, element)));
    ir_replace(g, read, grown);
    ir_assign(g, name, grown);
    g->cache_precision = element_info(ir_element(g, cache))->name;
}

void pass_make_stateful(Ir *g, const Target *target) {
    for (size_t i = g->roots.count; i--;)
        if (g->nodes.at[g->roots.at[i]].cache) node_list_remove(&g->roots, g->roots.at[i]);

    NodeList order = ir_order(g);
    Value beams = {0};
    for (size_t i = 0; i < order.count && !failed(g->err); i++) {
        Value write = {order.at[i], 0};
        if (ir_node(g, write)->op != IR_SET_ROWS) continue;
        Value cache = ir_unreshaped(g, ir_node(g, write)->inputs[0]);
        if (ir_node(g, cache)->op == IR_PARAMETER && ir_node(g, cache)->input.role == DECANT_ROLE_CACHE)
            make_variable(g, &order, write, cache, &beams);
    }
    free(order.at);

    /* If anything still reads one of these, the pipeline's check reports it. */
    for (size_t i = g->parameters.count; i--;) {
        decant_role role = g->nodes.at[g->parameters.at[i]].input.role;
        if (role == DECANT_ROLE_CACHE || role == DECANT_ROLE_CACHE_ROWS)
            node_list_remove(&g->parameters, g->parameters.at[i]);
    }
}
