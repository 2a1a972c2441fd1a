/* Marks what must stay f32 where OpenVINO computes in bf16 or f16, as it does by default on GPUs and newer CPUs:
 * counts, choices and recurrent states. Products are never marked, as they are where a narrow type gains its speed.
 *
 * OpenVINO does not pass a mark on to an op that it puts in place of the marked one. */
#include "passes/passes.h"

/* On a GPU, OpenVINO divides the inputs of f16 products by this, so that large activations do not overflow. */
enum { ACTIVATIONS_SCALE = 8 };

static bool is_float(const Ir *g, Value x) {
    Element element = ir_element(g, x);
    return element == F32 || element == F16 || element == BF16;
}

/* Products, ops with a body, and variables. OpenVINO makes every variable f16 for a GPU, and then throws if one is
 * marked. On a CPU a variable takes the type of the nodes beside it. */
static bool stops_marks(IrOp op) {
    switch (op) {
    case IR_MAT_MUL:
    case IR_GROUPED_MAT_MUL:
    case IR_ATTENTION:
    case IR_CONVOLUTION:
    case IR_GROUP_CONVOLUTION:
    case IR_DECONVOLUTION:
    case IR_WEIGHT:
    case IR_TASK:
    case IR_PAGED_ATTENTION:
    case IR_PAGED_RECURRENCE:
    case IR_SCAN:
    case IR_LOOP:
    case IR_READ_VALUE:
    case IR_ASSIGN: return true;
    default: return false;
    }
}

static bool is_constant(const IrNode *node, const bool *constants) {
    if (node->op == IR_PARAMETER || node->op == IR_READ_VALUE) return false;
    for (uint32_t i = 0; i < node->input_count; i++)
        if (!constants[node->inputs[i].node]) return false;
    return true;
}

/* ---- Counts ---- */

static bool is_count(const Ir *g, const IrNode *node) {
    if (node->op == IR_PARAMETER) return node->input.distances;
    if (node->op != IR_CONVERT || node->outputs->element != F32) return false;
    Element from = ir_element(g, node->inputs[0]);
    return from == I64 || from == I32;
}

/* Whether it reads a precise value, and no other float that varies. */
static bool reads_only_precise(const Ir *g, const IrNode *node, const bool *constants) {
    bool found = false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        Value input = node->inputs[i];
        if (!is_float(g, input) || constants[input.node]) continue;
        if (!ir_node(g, input)->precise) return false;
        found = true;
    }
    return found;
}

/* bf16 counts exactly only to 256, and f16 to 2,048. This marks whatever comes from whole numbers and constants alone:
 * positions, their angles with the sines and cosines, ALiBi's distances, and attention's temperature. */
static void mark_counts(Ir *g, const NodeList *order, const bool *constants) {
    for (size_t i = 0; i < order->count; i++) {
        IrNode *node = &g->nodes.at[order->at[i]];
        if (constants[order->at[i]] || stops_marks(node->op)) continue;
        if (is_count(g, node) || reads_only_precise(g, node, constants)) node->precise = true;
    }
}

/* ---- Choices ---- */

/* A router's bias can be large beside the differences between its scores, which would then round to ties. This marks
 * each TopK, and all between it and the product before it. */
static void mark_choices(Ir *g, const NodeList *order, const bool *constants) {
    bool *decides = heap_array(g->nodes.count, sizeof *decides, g->err);
    if (!decides) return;
    for (size_t i = order->count; i--;) {
        IrNode *node = &g->nodes.at[order->at[i]];
        if (node->op != IR_TOP_K && !decides[order->at[i]]) continue;
        if (constants[order->at[i]] || stops_marks(node->op)) continue;
        node->precise = true;
        for (uint32_t j = 0; j < node->input_count; j++)
            if (is_float(g, node->inputs[j])) decides[node->inputs[j].node] = true;
    }
    free(decides);
}

/* ---- Recurrent states ---- */

static bool only_moves(IrOp op) {
    return op == IR_RESHAPE || op == IR_TRANSPOSE || op == IR_GATHER || op == IR_BROADCAST || op == IR_SLICE;
}

/* Marks `x`, and the nodes back to the one that computes or holds it. */
static void mark_moves(Ir *g, Value x) {
    for (; only_moves(ir_node(g, x)->op); x = ir_node(g, x)->inputs[0])
        g->nodes.at[x.node].precise = true;
    if (!stops_marks(ir_node(g, x)->op)) g->nodes.at[x.node].precise = true;
}

static Value unmoved(const Ir *g, Value x) {
    while (only_moves(ir_node(g, x)->op))
        x = ir_node(g, x)->inputs[0];
    return x;
}

static bool is_next_state(const Ir *g, Value x) {
    x = unmoved(g, x);
    return ir_node(g, x)->op == IR_SCAN && x.port == SCANNED_STATE;
}

static void mark_scan(Ir *g, IrNode *scan) {
    scan->precise = true;
    mark_moves(g, scan->inputs[SCAN_STATE_INPUT]);
    for (uint32_t i = 0; i < scan->input_count; i++) {
        bool is_decay = ir_node(g, unmoved(g, scan->inputs[i]))->op == IR_EXP; /* a slow one would round to 1 */
        if (is_decay) mark_moves(g, scan->inputs[i]);
    }
    NodeList body = ir_sources(g, SCAN_RESULT_COUNT, scan->body->results);
    for (size_t i = 0; i < body.count; i++)
        if (is_float(g, (Value){.node = body.at[i]})) g->nodes.at[body.at[i]].precise = true;
    free(body.at);
}

/* With each token, a state that fades slowly changes by less than bf16's last digit. This marks its whole way round. A
 * Loop is left out, since OpenVINO replaces it. */
static void mark_states(Ir *g, const NodeList *order) {
    for (size_t i = 0; i < order->count; i++) {
        IrNode *node = &g->nodes.at[order->at[i]];
        if (node->op == IR_SCAN) mark_scan(g, node);
        bool keeps = node->op == IR_ASSIGN || node->op == IR_RESULT;
        if (keeps && is_next_state(g, node->inputs[0])) mark_moves(g, node->inputs[0]);
    }
}

/* ---- All together ---- */

static void mark_their_constants(Ir *g, const NodeList *order, const bool *constants) {
    for (size_t i = order->count; i--;) {
        const IrNode *node = &g->nodes.at[order->at[i]];
        if (!node->precise) continue;
        for (uint32_t j = 0; j < node->input_count; j++) {
            Value input = node->inputs[j];
            if (constants[input.node] && is_float(g, input)) g->nodes.at[input.node].precise = true;
        }
    }
}

void pass_mark_precise(Ir *g, const Target *target) {
    g->activations_scale = ACTIVATIONS_SCALE;
    NodeList order = ir_order(g);
    bool *constants = heap_array(g->nodes.count, sizeof *constants, g->err);
    if (constants) {
        for (size_t i = 0; i < order.count; i++)
            constants[order.at[i]] = is_constant(&g->nodes.at[order.at[i]], constants);
        mark_counts(g, &order, constants);
        mark_choices(g, &order, constants);
        mark_states(g, &order);
        mark_their_constants(g, &order, constants);
    }
    free(constants);
    free(order.at);
}
