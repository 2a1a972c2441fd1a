/* Turns the caches and recurrent states that the IR lists as pairs into variables.
 *
 * A state is read whole and assigned whole. A cache becomes a variable that grows by the new rows:
 *
 *   Parameter -> SetRows -> Reshape, Transpose, Convert -> attention
 *   ReadValue -> Gather(beam_idx) -> Concat(the new rows, laid out likewise) -> attention, and Assign
 *
 * The variable takes the layout and the type in which attention reads the cache. OpenVINO fuses the two, and pages
 * them, only with nothing in between; it gets the precision to store as a hint. With several readers, the variable has
 * the last layout that they share. */
#include "passes/passes.h"

/* For each node, how often it is read, and by which node last. Nodes made later are not in it. */
typedef struct {
    uint32_t count, last;
} Readers;

static Readers *find_readers(const Ir *g) {
    NodeList order = ir_order(g);
    Readers *readers = heap_array(g->nodes.count, sizeof *readers, g->err);
    for (size_t i = 0; i < order.count && !failed(g->err); i++) {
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
    if (!readers || readers[x.node].count != 1) return (Value){0};
    return (Value){.node = readers[x.node].last};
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
    if (node.op == IR_TRANSPOSE) return ir_transpose(g, rows, ir_transpose_order(g, step));
    if (node.op != IR_RESHAPE) return (Value){0};
    Shape before = ir_shape(g, node.inputs[0]);
    Shape after = ir_shape(g, step);
    int axis = axis_of(after, cells);
    if (axis < 0) return (Value){0};
    Size outer_after = size_product(&g->sizes, after.dims, axis);
    Size outer_before = size_product(&g->sizes, before.dims, axis_of(before, cells));
    if (outer_after != outer_before) return (Value){0};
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

/* A write's result is [1, sequences, cells, width], and a variable has its sequences first. */
static Value swap_outer_axes(Ir *g, Value x) { return ir_transpose(g, x, (int64_t[]){1, 0, 2, 3}); }

/* Appends `rows` to the variable along `axis`, and gives all that it then holds, which is of the type `whole`. */
static Value append_rows(Ir *g, const char *name, TensorType whole, int axis, Value rows) {
    TensorType past = whole;
    past.shape.dims[axis] = size_subtract(&g->sizes, whole.shape.dims[axis], ir_dim(g, rows, axis));
    Value kept = read_variable(g, name, past, shape_with(past.shape, axis, 0));
    Value grown = ir_concat(g, axis, INPUTS(kept, ir_convert(g, rows, past.element)));
    ir_assign(g, name, grown);
    return grown;
}

static bool is_first_write(const Ir *g, Value write, Value cache) {
    const IrNode *node = ir_node(g, write);
    return node->op == IR_SET_ROWS && same_value(ir_unreshaped(g, node->inputs[WRITE_TARGET]), cache);
}

static void refuse_cache(Ir *g, const char *name) {
    ir_fail(g, DECANT_UNSUPPORTED,
            "cache %s is not written once and read whole, by sequence and with a symbolic length; keep it, or use "
            "the stateless form",
            name);
}

/* `last` is the cache's last version. */
static void make_growing_variable(Ir *g, const Readers *readers, Value cache, Value last) {
    const char *name = ir_node(g, cache)->name;
    Value write = ir_unreshaped(g, last);
    if (!is_first_write(g, write, cache) || !size_name(&g->sizes, ir_dim(g, write, 2))) {
        refuse_cache(g, name);
        return;
    }
    g->cache_precision = element_info(ir_element(g, cache))->name;
    Value written_rows = ir_node(g, write)->inputs[WRITE_ROWS];
    Value read = write;
    Value rows = written_rows;
    Size sequences = ir_dim(g, write, 1);
    Size cells = ir_dim(g, write, 2);
    Size tokens = ir_dim(g, rows, 2);
    for (;;) {
        Value step = only_reader(readers, read);
        Value replayed = replay(g, step, rows, cells, tokens);
        if (!replayed.node) break;
        read = step;
        rows = replayed;
    }

    int axis = axis_of(ir_shape(g, read), cells);
    if (axis >= 1 && ir_dim(g, read, 0) == sequences) {
        ir_replace(g, read, append_rows(g, name, ir_type(g, read), axis, rows));
    } else if (ir_dim(g, write, 0) == 1) {
        TensorType whole = {.element = ir_element(g, write), .shape = SHAPE(sequences, 1, cells, ir_dim(g, write, 3))};
        Value grown = append_rows(g, name, whole, 2, swap_outer_axes(g, written_rows));
        ir_replace(g, write, swap_outer_axes(g, grown));
    } else {
        refuse_cache(g, name);
    }
}

/* A state too takes the layout in which it is read, and its next value is brought into the same. */
static void make_fixed_variable(Ir *g, const Readers *readers, Value state, Value next) {
    const char *name = ir_node(g, state)->name;
    Value read = state;
    for (;;) {
        Value step = only_reader(readers, read);
        IrOp op = ir_node(g, step)->op;
        if (op != IR_RESHAPE && op != IR_TRANSPOSE) break;
        if (ir_dim(g, step, 0) != ir_dim(g, state, 0) || ir_shape(g, step).rank < 3) break;
        if (op == IR_RESHAPE)
            next = ir_reshape(g, next, ir_shape(g, step));
        else
            next = ir_transpose(g, next, ir_transpose_order(g, step));
        read = step;
    }
    ir_assign(g, name, next);
    ir_replace(g, read, read_variable(g, name, ir_type(g, read), ir_shape(g, read)));
}

/* ---- Initial values ---- */

/* The first input of `y`, if `y` is that op and has so many readers; else poison. */
static Value input_of(const Ir *g, const Readers *readers, Value y, IrOp op, uint32_t reader_count) {
    const IrNode *node = ir_node(g, y);
    return node->op == op && readers[y.node].count == reader_count ? node->inputs[0] : (Value){0};
}

/* The ReadValue behind an attention's keys or values, if nothing else reads that cache and at most its heads are
 * repeated on the way; else poison. */
static Value own_variable(const Ir *g, const Readers *readers, Value operand) {
    Value copies = input_of(g, readers, operand, IR_RESHAPE, 1);
    Value raised = input_of(g, readers, copies, IR_BROADCAST, 1);
    Value grown = copies.node ? input_of(g, readers, raised, IR_UNSQUEEZE, 1) : operand;
    Value kept = input_of(g, readers, grown, IR_CONCAT, 2); /* the other reader is the Assign */
    Value variable = input_of(g, readers, kept, IR_GATHER, 1);
    return ir_node(g, variable)->op == IR_READ_VALUE ? variable : (Value){0};
}

static bool fuses_with_attention(const Ir *g, const Readers *readers, const NodeList *order, Value variable) {
    for (size_t i = 0; i < order->count; i++) {
        const IrNode *node = &g->nodes.at[order->at[i]];
        if (node->op != IR_ATTENTION) continue;
        Value keys = own_variable(g, readers, node->inputs[SDPA_K]);
        Value values = own_variable(g, readers, node->inputs[SDPA_V]);
        if (keys.node && values.node && (same_value(keys, variable) || same_value(values, variable))) return true;
    }
    return false;
}

/* One sequence serves for any number, as beam_idx has nothing to gather from it. */
static Value empty_constant(Ir *g, const char *name, TensorType type) {
    if (!size_is_constant(type.shape.dims[0])) type.shape.dims[0] = 1;
    for (int axis = 1; axis < type.shape.rank; axis++) {
        if (!size_is_constant(type.shape.dims[axis]))
            return ir_fail(g, DECANT_UNSUPPORTED,
                           "cache %s has rows of a symbolic width; keep it, or use the stateless form", name);
    }
    return ir_table(g, type.element, type.shape, "");
}

/* OpenVINO's CPU plugin moves the making of an initial value into its ReadValue, if no other reads it, and such a
 * variable can neither grow nor be reset. So those caches start from a constant. One that fuses with attention is not
 * affected, and must start with the right count of sequences. */
static void make_lone_initial_values_constant(Ir *g) {
    NodeList order = ir_order(g);
    Readers *readers = find_readers(g);
    for (size_t i = 0; i < order.count && !failed(g->err); i++) {
        Value variable = {.node = order.at[i]};
        if (ir_node(g, variable)->op != IR_READ_VALUE) continue;
        Value initial = ir_node(g, variable)->inputs[0];
        bool is_cache = ir_count(g, ir_shape(g, initial)) == 0;
        bool is_lone = readers[initial.node].count == 1;
        if (!is_cache || !is_lone || fuses_with_attention(g, readers, &order, variable)) continue;
        Value constant = empty_constant(g, ir_node(g, variable)->name, ir_type(g, initial));
        g->nodes.at[variable.node].inputs[0] = constant;
    }
    free(readers);
    free(order.at);
}

/* ---- The pass ---- */

/* What a pair's input gave, and what went to its output. */
typedef struct {
    Value input, output;
} PairEnds;

/* Takes the pair's output out of the model. */
static PairEnds unhook(Ir *g, const Pair *pair) {
    PairEnds ends = {.input = ir_find(g, &g->parameters, pair->input)};
    Value result = ir_find(g, &g->roots, pair->output);
    node_list_remove(&g->roots, result.node);
    if (result.node) ends.output = ir_node(g, result)->inputs[0];
    return ends;
}

/* Unhooks every pair that is not kept, and fills in its `ends`. */
static void make_state_variables(Ir *g, PairEnds *ends) {
    Readers *readers = find_readers(g);
    for (size_t i = 0; i < g->pairs.count; i++) {
        const Pair *pair = &g->pairs.at[i];
        if (pair->kept) continue;
        ends[i] = unhook(g, pair);
        if (pair->role == DECANT_ROLE_STATE) make_fixed_variable(g, readers, ends[i].input, ends[i].output);
    }
    free(readers);
}

/* Leaves only the kept pairs, and their inputs. */
static void make_cache_variables(Ir *g, const PairEnds *ends) {
    Readers *readers = find_readers(g);
    size_t kept = 0;
    for (size_t i = 0; i < g->pairs.count && !failed(g->err); i++) {
        Pair pair = g->pairs.at[i];
        if (pair.kept) {
            g->pairs.at[kept++] = pair;
            continue;
        }
        if (pair.role == DECANT_ROLE_CACHE) make_growing_variable(g, readers, ends[i].input, ends[i].output);
        node_list_remove(&g->parameters, ends[i].input.node);
    }
    g->pairs.count = kept;
    free(readers);
}

/* If anything still reads these, the pipeline's check reports it. */
static void remove_cache_row_inputs(Ir *g) {
    for (size_t i = g->parameters.count; i--;) {
        uint32_t input = g->parameters.at[i];
        if (g->nodes.at[input].input.role == DECANT_ROLE_CACHE_ROWS) node_list_remove(&g->parameters, input);
    }
}

void pass_make_stateful(Ir *g, const Target *target) {
    PairEnds *ends = heap_array(g->pairs.count, sizeof *ends, g->err);
    if (!ends) return;
    make_state_variables(g, ends);
    make_cache_variables(g, ends);
    free(ends);
    if (!g->pairs.count) remove_cache_row_inputs(g);
    make_lone_initial_values_constant(g);
}
