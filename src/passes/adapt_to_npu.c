/* Gives an exported generator what GenAI's NPU pipeline looks for. None of it changes what other devices compute.
 *
 * That pipeline turns the variables into inputs and outputs of a fixed length, which it finds by their names, and cuts
 * the head off as a model of its own. */
#include "passes/passes.h"

/* ---- Variables ---- */

static void rename_variable(Ir *g, const char *old_name, const char *new_name) {
    for (IrNode *node = g->nodes.at; node < vec_end(&g->nodes); node++) {
        bool is_variable = node->op == IR_READ_VALUE || node->op == IR_ASSIGN;
        if (is_variable && !strcmp(node->name, old_name)) node->name = new_name;
    }
}

/* A variable's name is that of its input and that of its output, joined. */
static void name_variables(Ir *g) {
    for (size_t i = 0; i < g->attended.count; i++) {
        const char *kind = i % 2 ? "value" : "key";
        const char *name =
            arena_format(&g->arena, g->err, "past_key_values.%zu.%spresent.%zu.%s", i / 2, kind, i / 2, kind);
        if (failed(g->err)) return;
        rename_variable(g, g->attended.at[i], name);
    }
}

/* ---- The head ---- */

static bool has_only_constants(const Ir *g, const NodeList *nodes) {
    for (size_t i = 0; i < nodes->count; i++) {
        const IrNode *node = &g->nodes.at[nodes->at[i]];
        if (node->op != IR_CONST && !node->input_count) return false;
    }
    return true;
}

/* The same value from nodes of its own, if it is a constant expression; else itself. */
static Value unshared(Ir *g, Value x) {
    NodeList sources = ir_sources(g, 1, &x);
    uint32_t *copies = heap_array(g->nodes.count, sizeof *copies, g->err);
    bool copies_all = copies && has_only_constants(g, &sources);
    for (size_t i = 0; copies_all && i < sources.count; i++) {
        IrNode node = g->nodes.at[sources.at[i]];
        node.name = "head"; /* a node with a name is never shared */
        node.inputs = arena_copy(&g->arena, node.inputs, node.input_count * sizeof(Value), g->err);
        if (failed(g->err)) break;
        for (uint32_t j = 0; j < node.input_count; j++) node.inputs[j].node = copies[node.inputs[j].node];
        copies[sources.at[i]] = ir_add_node(g, node).node;
    }
    if (copies_all) x.node = copies[x.node];
    free(copies);
    free(sources.at);
    return x;
}

static bool follows_head_product(IrOp op) {
    return op == IR_ADD || op == IR_MULTIPLY || op == IR_DIVIDE || op == IR_TANH;
}

/* A node can be in one model only, but a tied head has the embedding's constants, and any head may have a shape or a
 * number in common with a layer. */
static void unshare_head(Ir *g, Value logits) {
    for (Value y = logits; !failed(g->err); y = ir_node(g, y)->inputs[0]) {
        IrOp op = ir_node(g, y)->op;
        if (op != IR_MAT_MUL && !follows_head_product(op)) return;
        if (op != IR_TANH) {
            Value operand = unshared(g, ir_node(g, y)->inputs[1]);
            g->nodes.at[y.node].inputs[1] = operand;
        }
        if (op == IR_MAT_MUL) return;
    }
}

/* ---- The pass ---- */

void pass_adapt_to_npu(Ir *g, const Target *target) {
    Value result = ir_find(g, &g->roots, "logits");
    if (!target->exported || !result.node) return;
    name_variables(g);
    unshare_head(g, ir_node(g, result)->inputs[0]);
}
