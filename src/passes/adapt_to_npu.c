/* Gives an export what GenAI's NPU pipeline needs. None of it changes what another device computes.
 *
 * That pipeline turns the variables into inputs and outputs of a fixed length, which it finds by their names. It cuts
 * the head off as a model of its own, and folds the layers into one function that it calls for each.
 *
 * Every portable export gets what keeps the pipeline from being silently wrong. What only keeps it from throwing, and
 * could slow another device, is for an export that names the NPU. */
#include "base/options.h"
#include "passes/passes.h"
#include "source/graph.h"

/* ---- What it cannot run ---- */

bool is_for_npu(const Target *target) {
    return target->exported && target->form == DECANT_FORM_GENAI && names_an_npu(target->options);
}

/* NULL if there is none. A recurrent state would take in the padding between the chunks of a prompt, and the pipeline
 * has no product in which each row chooses its matrix. */
static const char *find_obstacle(const Source *source) {
    if (source_first(source, OP_SSM_CONV) || source_first(source, OP_GATED_LINEAR_ATTN)) return "recurrent layers";
    if (!source_first(source, OP_MUL_MAT_ID)) return NULL;
    bool routes = source_first(source, OP_TOP_K) || source_first(source, OP_ARGSORT);
    return routes ? "experts" : "stacked matrices";
}

void check_for_npu(const decant_graph *graph, const Target *target, Error *err) {
    const char *obstacle = find_obstacle(graph);
    if (obstacle)
        fail(err, DECANT_UNSUPPORTED,
             "this %s model has %s, which cannot run in GenAI's NPU pipeline; use the option device set to CPU",
             target->architecture ? target->architecture : "hand-built", obstacle);
}

/* ---- Variables ---- */

/* A cache's name is that of its input and that of its output, joined. The pipeline would resize any other variable as
 * it does a cache, and give wrong results. But it throws for one with "cache_position" in its name, whose rank it takes
 * to be 1. */
static const char *name_for_npu(Ir *g, const char *name) {
    for (size_t i = 0; i < g->attended.count; i++) {
        if (strcmp(g->attended.at[i], name) != 0) continue;
        size_t attention = i / 2;
        const char *kind = i % 2 ? "value" : "key";
        return arena_format(&g->arena, g->err, "past_key_values.%zu.%spresent.%zu.%s", attention, kind, attention,
                            kind);
    }
    return arena_format(&g->arena, g->err, "%s.without_cache_position", name);
}

static void name_variables(Ir *g) {
    for (IrNode *node = g->nodes.at; node < vec_end(&g->nodes); node++) {
        if (node->op != IR_READ_VALUE && node->op != IR_ASSIGN) continue;
        const char *name = name_for_npu(g, node->name);
        if (!failed(g->err)) node->name = name;
    }
}

/* The pipeline transposes the cached values whose new rows come from a Transpose, and then assumes that all are so.
 * Rows of one head have needed none. */
static void transpose_single_heads(Ir *g) {
    for (size_t i = 0; i < g->roots.count; i++) {
        const IrNode *root = &g->nodes.at[g->roots.at[i]];
        Value grown = root->inputs[0];
        if (root->op != IR_ASSIGN || ir_node(g, grown)->op != IR_CONCAT) continue;
        Value rows = ir_node(g, grown)->inputs[GROWN_NEW_ROWS];
        if (ir_shape(g, rows).rank != 4 || ir_dim(g, rows, 1) != 1) continue;
        Value by_token = ir_unsqueeze(g, ir_squeeze(g, rows, 1), 2);
        Value by_head = ir_transpose(g, by_token, (int64_t[]){0, 2, 1, 3});
        g->nodes.at[grown.node].inputs[GROWN_NEW_ROWS] = by_head;
    }
}

/* ---- Attention ---- */

static bool has_several_masks(const Ir *g, const NodeList *order) {
    Value first = {0};
    for (size_t i = 0; i < order->count; i++) {
        const IrNode *node = &g->nodes.at[order->at[i]];
        if (node->op != IR_ATTENTION) continue;
        if (!first.node) first = node->inputs[SDPA_MASK];
        if (!same_value(node->inputs[SDPA_MASK], first)) return true;
    }
    return false;
}

/* Whether a later layer adds to its stream something from before the first attention, such as the embedding. */
static bool has_long_skip(Ir *g, const NodeList *order) {
    uint32_t *depths = heap_array(g->nodes.count, sizeof *depths, g->err); /* in attentions */
    bool found = false;
    for (size_t i = 0; i < order->count && !found && !failed(g->err); i++) {
        const IrNode *node = &g->nodes.at[order->at[i]];
        uint32_t least = UINT32_MAX;
        uint32_t most = 0;
        for (uint32_t j = 0; j < node->input_count; j++) {
            least = MIN(least, depths[node->inputs[j].node]);
            most = MAX(most, depths[node->inputs[j].node]);
        }
        depths[order->at[i]] = node->op == IR_ATTENTION ? most + 1 : most;
        if (node->op == IR_ADD && least == 0 && most > 1)
            found = same_shape(ir_shape(g, node->inputs[0]), ir_shape(g, node->inputs[1]));
    }
    free(depths);
    return found;
}

/* This one changes nothing, and so other devices drop it. */
static void follow_with_convert(Ir *g, Value heads) {
    Value same = ir_emit(g, IR_CONVERT, ir_type(g, heads), "destination_type=\"f32\"", INPUTS(heads));
    ir_replace(g, heads, same);
    if (!failed(g->err)) g->nodes.at[same.node].inputs[0] = heads; /* which was replaced as well */
}

/* For a prompt in chunks, the pipeline runs all attentions that it recognizes with the mask of the first, and
 * throws if a skip goes around them. It does not recognize one that is followed by a Convert. */
static void hide_attentions(Ir *g, const Target *target) {
    NodeList order = ir_order(g);
    if (has_several_masks(g, &order) || (is_for_npu(target) && has_long_skip(g, &order))) {
        for (size_t i = 0; i < order.count; i++)
            if (g->nodes.at[order.at[i]].op == IR_ATTENTION) follow_with_convert(g, (Value){.node = order.at[i]});
    }
    free(order.at);
}

/* ---- Constants ---- */

static Value deep_copy(Ir *g, Value x) {
    Value copy = ir_copy(g, x);
    for (uint32_t i = 0; i < ir_node(g, copy)->input_count; i++) {
        Value input = deep_copy(g, ir_node(g, copy)->inputs[i]);
        g->nodes.at[copy.node].inputs[i] = input;
    }
    return copy;
}

enum { MOST_COPIED_NODES = 32 }; /* a weight has at most ten */

/* The count of nodes in a copy, given those of the node's inputs; 0 if it is not constant, or is too large. */
static uint32_t size_of_copy(const IrNode *node, const uint32_t *sizes) {
    if (node->op == IR_PARAMETER || node->op == IR_READ_VALUE) return 0;
    uint32_t size = 1;
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t part = sizes[node->inputs[i].node];
        if (!part) return 0;
        size += part;
    }
    return size <= MOST_COPIED_NODES ? size : 0;
}

/* Gives each reader of a constant expression a copy of its own. The pipeline throws if the head has a node in common
 * with the rest, as a tied one has, and it confuses layers that have a constant in common with another part. */
static void unshare_constants(Ir *g) {
    NodeList order = ir_order(g);
    uint32_t *sizes = heap_array(g->nodes.count, sizeof *sizes, g->err);
    for (size_t i = 0; i < order.count && !failed(g->err); i++) {
        uint32_t reader = order.at[i];
        sizes[reader] = size_of_copy(&g->nodes.at[reader], sizes);
        if (sizes[reader]) continue;
        for (uint32_t j = 0; j < g->nodes.at[reader].input_count; j++) {
            Value input = g->nodes.at[reader].inputs[j];
            if (!sizes[input.node]) continue;
            Value copy = deep_copy(g, input);
            g->nodes.at[reader].inputs[j] = copy;
        }
    }
    free(sizes);
    free(order.at);
}

/* ---- The pass ---- */

void pass_adapt_to_npu(Ir *g, const Target *target) {
    if (!target->exported) return;
    name_variables(g);
    if (target->packed) return;
    if (is_for_npu(target)) {
        g->keeps_unread_inputs = true; /* the pipeline wants position_ids of a model without RoPE too */
        transpose_single_heads(g);
    }
    hide_attentions(g, target);
    unshare_constants(g);
    if (g->is_regrouped && !failed(g->err))
        notify(target->options, "4-bit weights are regrouped for the NPU, and keep their values; embeddings, the head "
                                "and any matrix whose rows are no multiple of 64 in number then take 8 bits");
}
