/* Turns the caches and recurrent states that the IR lists as pairs into variables.
 *
 * A state is read whole and assigned whole. A cache becomes a variable that grows by the new rows:
 *
 *   Parameter -> SetRows -> Reshape, Transpose, Convert -> attention
 *   ReadValue -> Gather(beam_idx) -> Concat(the new rows, laid out likewise) -> attention, and Assign
 *
 * The variable takes the layout and the type in which attention reads the cache. OpenVINO fuses the two, and pages
 * them, only with nothing in between; it gets the precision to store as a hint. */
#include "passes/passes.h"

/* For each node, how often it is read, and by which node last. Nodes made later are not in it. */
typedef struct {
    uint32_t count, last;
} Readers;

static Readers *find_readers(const Ir *g) {
    NodeList order = ir_order(g);
    Readers *readers = heap_array(g->nodes.count, sizeof *readers, g->err);
    for (size_t i = 0; readers && i < order.count; i++) {
        const IrNode *node = &g->nodes.at[order.at[i]];
        for (uint32_t j = 0; j < node->input_count; j++) {
            readers[node->inputs[j].node].count++;
            readers[node->inputs[j].node].last = order.at[i];
        }
    }
    free(order.at);
    return readers;
}

/* The one node that reads `x`, or poison. */
static Value only_reader(const Readers *readers, Value x) {
    return (Value){readers && readers[x.node].count == 1 ? readers[x.node].last : 0, 0};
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

/* What the variable holds, with its sequences in the order that beam_idx asks for. It starts as zeroes. */
static Value read_variable(Ir *g, const char *name, TensorType type, Shape initial) {
    Value zeroes = ir_broadcast(g, ir_convert(g, ir_f32(g, 0), type.element), initial);
    Value beams = ir_find(g, &g->parameters, "beam_idx");
    if (!beams.node)
        beams = ir_parameter(g, "beam_idx", (TensorType){I32, SHAPE(type.shape.dims[0])}, (decant_input_params){0});
    return ir_gather(g, ir_read_value(g, name, zeroes, type.shape), beams, 0, 0);
}

/* `last` is the cache's last version. */
static void make_growing_variable(Ir *g, const Readers *readers, Value cache, Value last) {
    const char *name = ir_node(g, cache)->name;
    Value write = ir_unreshaped(g, last), read = write;
    bool written_once =
        ir_node(g, write)->op == IR_SET_ROWS && same_value(ir_unreshaped(g, ir_node(g, write)->inputs[0]), cache);
    Value rows = written_once ? ir_node(g, write)->inputs[1] : (Value){0};
    Size sequences = ir_dim(g, write, 1), cells = ir_dim(g, write, 2), tokens = ir_dim(g, rows, 2);
    while (written_once && size_name(&g->sizes, cells)) {
        Value step = only_reader(readers, read), replayed = replay(g, step, rows, cells, tokens);
        if (!replayed.node) break;
        read = step;
        rows = replayed;
    }
    TensorType past = ir_type(g, read);
    int axis = axis_of(past.shape, cells);
    if (!written_once || !size_name(&g->sizes, cells) || axis < 1 || past.shape.dims[0] != sequences) {
        ir_fail(g, DECANT_UNSUPPORTED,
                "cache %s is not written once and read whole, by sequence and with a symbolic length; keep it, or use "
                "the stateless form",
                name);
        return;
    }
    past.shape.dims[axis] = size_subtract(&g->sizes, cells, tokens);
    Value kept = read_variable(g, name, past, shape_with(past.shape, axis, 0));
    Value grown = ir_concat(g, axis, INPUTS(kept, ir_convert(g, rows, past.element)));
    ir_replace(g, read, grown);
    ir_assign(g, name, grown);
    g->cache_precision = element_info(ir_element(g, cache))->name;
}

/* A state too takes the layout in which it is read, and its next value is brought into the same. */
static void make_fixed_variable(Ir *g, const Readers *readers, Value state, Value next) {
    const char *name = ir_node(g, state)->name;
    Value read = state;
    for (;;) {
        Value step = only_reader(readers, read);
        IrNode node = *ir_node(g, step);
        if ((node.op != IR_RESHAPE && node.op != IR_TRANSPOSE) || ir_dim(g, step, 0) != ir_dim(g, state, 0) ||
            ir_shape(g, step).rank < 3)
            break;
        next = node.op == IR_RESHAPE ? ir_reshape(g, next, ir_shape(g, step))
                                     : ir_transpose(g, next, ir_node(g, node.inputs[1])->blob.bytes);
        read = step;
    }
    ir_assign(g, name, next);
    ir_replace(g, read, read_variable(g, name, ir_type(g, read), ir_shape(g, read)));
}

/* Takes the pair's two ends out of the model, and gives what went to its output. */
static Value unhook(Ir *g, const Pair *pair, Value *input) {
    *input = ir_find(g, &g->parameters, pair->input);
    Value result = ir_find(g, &g->roots, pair->output);
    node_list_remove(&g->roots, result.node);
    return result.node ? ir_node(g, result)->inputs[0] : result;
}

void pass_make_stateful(Ir *g, const Target *target) {
    size_t count = g->pairs.count;
    Value *inputs = heap_array(2 * count, sizeof *inputs, g->err), *outputs = inputs + count;
    Readers *readers = find_readers(g);
    for (size_t i = 0; i < count && inputs; i++) {
        const Pair *pair = &g->pairs.at[i];
        if (!pair->kept) outputs[i] = unhook(g, pair, &inputs[i]);
        if (!pair->kept && pair->role == DECANT_ROLE_STATE) make_fixed_variable(g, readers, inputs[i], outputs[i]);
    }
    free(readers);
    readers = find_readers(g);
    g->pairs.count = 0;
    for (size_t i = 0; i < count && !failed(g->err); i++) {
        Pair pair = g->pairs.at[i];
        if (pair.kept)
            g->pairs.at[g->pairs.count++] = pair;
        else if (pair.role == DECANT_ROLE_CACHE)
            make_growing_variable(g, readers, inputs[i], outputs[i]);
        node_list_remove(&g->parameters, inputs[i].node);
    }
    free(readers);
    free(inputs);

    /* If anything still reads these, the pipeline's check reports it. */
    for (size_t i = g->parameters.count; !g->pairs.count && i--;)
        if (g->nodes.at[g->parameters.at[i]].input.role == DECANT_ROLE_CACHE_ROWS)
            node_list_remove(&g->parameters, g->parameters.at[i]);
}
