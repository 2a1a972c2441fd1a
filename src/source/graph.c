/* Building a source graph: the public API, and the versions of written memory. */
#include "base/limits.h"
#include "base/options.h"
#include "ops/strided.h"
#include "source/infer.h"
#include "source/operands.h"
#include "source/signature.h"

decant_graph *decant_graph_create(decant_error *error) {
    Error *err = ERROR_BEGIN(error);
    Source *source = heap_array(1, sizeof *source, err);
    if (!source) return NULL;
    source->sizes.err = &source->err;
    SourceNode none = {.name = "", .type = type_of(TYPE_F32), .shape = {1, 1, 1, 1}};
    if (vec_push(&source->nodes, none, err)) return source;
    decant_graph_destroy(source);
    return NULL;
}

void decant_graph_destroy(decant_graph *graph) {
    if (!graph) return;
    arena_free(&graph->arena);
    sizes_free(&graph->sizes);
    map_free(&graph->weight_names);
    free(graph->nodes.at);
    free(graph->outputs.at);
    free(graph);
}

decant_status decant_graph_status(const decant_graph *graph, decant_error *error) {
    if (error) *error = graph->err;
    return graph->err.status;
}

static const char *keep_name(Source *source, const char *name) {
    return arena_format(&source->arena, &source->err, "%s", name ? name : "");
}

/* ---- Sizes ---- */

decant_size decant_graph_symbol(decant_graph *graph, const char *name) {
    if (!name || !*name) fail(&graph->err, DECANT_BAD_INPUT, "a symbol needs a name");
    return size_symbol(&graph->sizes, keep_name(graph, name));
}

decant_size decant_graph_sum(decant_graph *graph, decant_size a, decant_size b) {
    if (!check_sizes(graph, (Size[]){a, b}, 2)) return 1;
    return size_add(&graph->sizes, a, b);
}

decant_size decant_graph_difference(decant_graph *graph, decant_size a, decant_size b) {
    if (!check_sizes(graph, (Size[]){a, b}, 2)) return 1;
    return size_subtract(&graph->sizes, a, b);
}

decant_size decant_graph_product(decant_graph *graph, decant_size a, decant_size b) {
    if (!check_sizes(graph, (Size[]){a, b}, 2)) return 1;
    return size_multiply(&graph->sizes, a, b);
}

/* ---- Nodes ---- */

/* Gives 0 after any failure. A node that has no root yet becomes one. */
static uint32_t append(Source *source, SourceNode node) {
    uint32_t index = (uint32_t)source->nodes.count;
    within_limit(index, MAX_SOURCE_NODES, "nodes in a graph", &source->err);
    if (!node.root) {
        node.root = index;
        node.newest = index;
    }
    if (!node.is_view) node.layout = dense_layout(&source->sizes, node.type, node.shape);
    if (failed(&source->err)) return 0;
    if (!vec_push(&source->nodes, node, &source->err)) return 0;
    return index;
}

/* A port after the first is a view of the node's result. */
static uint32_t node_of(Source *source, decant_value value) {
    if (value.node >= source->nodes.count || value.port > source->nodes.at[value.node].part_count) {
        fail(&source->err, DECANT_BAD_INPUT, "a value is not from this graph");
        return 0;
    }
    if (!value.port) return value.node;
    const SourceNode *whole = &source->nodes.at[value.node];
    SourceNode part = {.op = OP_VIEW,
                       .name = whole->name,
                       .type = whole->type,
                       .inputs = {value.node},
                       .is_view = true,
                       .root = value.node};
    memcpy(part.shape, whole->parts[value.port - 1], sizeof part.shape);
    part.layout = dense_layout(&source->sizes, part.type, part.shape);
    if (value.port == PORT_OF_STATES) {
        Size outputs = size_product(&source->sizes, whole->parts[PART_OF_OUTPUTS], AXES);
        part.layout.offset = size_multiply(&source->sizes, outputs, part.type->block_bytes);
    }
    return append(source, part);
}

/* The node for what a node's memory holds now, after all the writes so far. */
static uint32_t current_version(Source *source, uint32_t index) {
    SourceNode node = source->nodes.at[index];
    uint32_t newest = source->nodes.at[node.root].newest;
    if (!node.is_view) return newest;
    if (node.inputs[0] == newest) return index;
    node.inputs[0] = newest;
    return append(source, node);
}

static bool names_input_or_output(const Source *source, const char *name) {
    for (size_t i = 0; i < source->nodes.count; i++)
        if (source->nodes.at[i].op == OP_INPUT && !strcmp(source->nodes.at[i].name, name)) return true;
    for (size_t i = 0; i < source->outputs.count; i++)
        if (!strcmp(source->outputs.at[i].name, name)) return true;
    return false;
}

static bool check_name_is_free(Source *source, const char *name) {
    if (*name && !names_input_or_output(source, name)) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "'%s': each input and output needs a name of its own", name);
}

static bool check_leaf(Source *source, SourceNode *leaf, decant_type type) {
    if (!leaf->type) return fail(&source->err, DECANT_UNSUPPORTED, "unknown type %d", type);
    bool may_be_quantized = leaf->op == OP_WEIGHT || (leaf->input.in_place && leaf->type->is_weight);
    if (!may_be_quantized && !gives_type(source, leaf, type)) return false;
    return check_shape(source, leaf->type, leaf->shape);
}

static decant_value add_leaf(Source *source, SourceNode leaf, decant_type type, const Size shape[AXES]) {
    assert(leaf.op == OP_INPUT || leaf.op == OP_WEIGHT);
    leaf.type = type_of(type);
    memcpy(leaf.shape, shape, sizeof leaf.shape);
    decant_value value = {0};
    if (check_leaf(source, &leaf, type)) value.node = append(source, leaf);
    error_wrap(&source->err, "%s", leaf.name);
    return value;
}

decant_value decant_graph_input(decant_graph *graph, const char *name, decant_type type, const decant_size shape[4],
                                const decant_input_params *params, size_t params_size) {
    if (failed(&graph->err)) return (decant_value){0};
    SourceNode input = {.op = OP_INPUT, .name = keep_name(graph, name)};
    if (!check_name_is_free(graph, input.name)) return (decant_value){0};
    struct_import(&input.input, sizeof input.input, params, params_size, &graph->err);
    if ((unsigned)input.input.role > DECANT_ROLE_PRESENCE)
        fail(&graph->err, DECANT_UNSUPPORTED, "unknown role %d", input.input.role);
    if ((unsigned)input.input.reach > DECANT_REACH_BOTH_WAYS || input.input.window < 0)
        fail(&graph->err, DECANT_UNSUPPORTED, "unknown reach %d, or a negative window", input.input.reach);
    return add_leaf(graph, input, type, shape);
}

decant_value decant_graph_weight(decant_graph *graph, const char *name, decant_type type, const int64_t shape[4],
                                 const void *data) {
    if (failed(&graph->err)) return (decant_value){0};
    if (!data || shape[0] < 1 || shape[1] < 1 || shape[2] < 1 || shape[3] < 1)
        fail(&graph->err, DECANT_BAD_INPUT, "a weight needs data and a shape of plain, positive numbers");

    /* A tied weight comes twice, and becomes one constant only if its name has one address too. */
    name = keep_name(graph, name);
    int32_t namesake = map_get(&graph->weight_names, str_of(name));
    if (namesake != MAP_ABSENT) name = graph->nodes.at[namesake].name;
    decant_value weight = add_leaf(graph, (SourceNode){.op = OP_WEIGHT, .name = name, .data = data}, type, shape);
    if (weight.node) map_put(&graph->weight_names, str_of(name), (int32_t)weight.node, &graph->err);
    return weight;
}

static bool check_output_role(Source *source, const SourceOutput *output) {
    if ((unsigned)output->role > DECANT_OUTPUT_HIDDEN)
        return fail(&source->err, DECANT_UNSUPPORTED, "output %s has the unknown role %d", output->name, output->role);
    const SourceOutput *other = source_main_output(source);
    if (output->role == DECANT_OUTPUT_DATA || !other || other->role == DECANT_OUTPUT_DATA) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "outputs %s and %s both have a role; make one of them data",
                other->name, output->name);
}

void decant_graph_output_as(decant_graph *graph, const char *name, decant_value value, decant_output_role role) {
    SourceOutput output = {.name = keep_name(graph, name), .role = role};
    output.node = current_version(graph, node_of(graph, value));
    if (!output.node) fail(&graph->err, DECANT_BAD_INPUT, "output %s has no value", output.name);
    if (failed(&graph->err)) return;
    if (!check_name_is_free(graph, output.name)) return;
    if (!check_output_role(graph, &output)) return;
    (void)vec_push(&graph->outputs, output, &graph->err);
}

void decant_graph_output(decant_graph *graph, const char *name, decant_value value) {
    bool is_logits = name && !strcmp(name, "logits");
    decant_graph_output_as(graph, name, value, is_logits ? DECANT_OUTPUT_LOGITS : DECANT_OUTPUT_DATA);
}

const SourceOutput *source_main_output(const Source *source) {
    for (size_t i = 0; i < source->outputs.count; i++) {
        if (source->outputs.at[i].role != DECANT_OUTPUT_DATA) return &source->outputs.at[i];
    }
    return source->outputs.count ? source->outputs.at : NULL;
}

const SourceNode *source_input_with_role(const Source *source, decant_role role) {
    for (const SourceNode *node = source->nodes.at; node < vec_end(&source->nodes); node++) {
        if (node->op == OP_INPUT && node->input.role == role) return node;
    }
    return NULL;
}

decant_type decant_graph_describe(decant_graph *graph, decant_value value, decant_size shape[4]) {
    uint32_t index = node_of(graph, value);
    memcpy(shape, graph->nodes.at[index].shape, AXES * sizeof *shape);
    return (decant_type)graph->nodes.at[index].type->id;
}

decant_value decant_graph_name(decant_graph *graph, decant_value value, const char *name) {
    SourceNode *node = &graph->nodes.at[node_of(graph, (decant_value){value.node, 0})];
    if (node->op >= OP_FIRST) node->name = keep_name(graph, name);
    return value;
}

uint32_t source_target(const SourceNode *node) {
    switch (node->op) {
    case OP_SET_ROWS: return node->inputs[SET_ROWS_TARGET];
    case OP_CPY: return node->inputs[CPY_TARGET];
    default: return 0;
    }
}

/* A write becomes the newest version of its target's memory, in that memory's own shape. The caller gets the target. */
static uint32_t add_write(Source *source, SourceNode write, uint32_t target) {
    write.root = source->nodes.at[target].root;
    const SourceNode *root = &source->nodes.at[write.root];
    if (root->op == OP_WEIGHT)
        fail(&source->err, DECANT_UNSUPPORTED, "%s is a weight, so it cannot be written", root->name);
    if (source_is_in_place(source, root) && !type_is_writable(root->type))
        fail(&source->err, DECANT_UNSUPPORTED, "%s is %s, which cannot be written", root->name, root->type->name);
    write.type = root->type;
    memcpy(write.shape, root->shape, sizeof write.shape);
    uint32_t index = append(source, write);
    if (!index) return 0;
    source->nodes.at[write.root].newest = index;
    return current_version(source, target);
}

static bool set_inputs(Source *source, SourceNode *node, const decant_value *inputs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t input = current_version(source, node_of(source, inputs[i]));
        if (!input) continue;
        if (i >= MAX_INPUTS) return fail(&source->err, DECANT_UNSUPPORTED, "input %zu is not supported", i);
        node->inputs[i] = input;
    }
    return !failed(&source->err);
}

static uint32_t add_op(Source *source, SourceNode node, const decant_value *inputs, size_t count) {
    if (!set_inputs(source, &node, inputs, count)) return 0;
    const SourceNode *in[MAX_INPUTS];
    for (size_t i = 0; i < MAX_INPUTS; i++)
        in[i] = source_input(source, &node, i);
    const OpInfo *op = op_info(node.op);
    if (!signature_apply(source, op->signature, &node, in)) return 0;
    if (!op->infer(source, &node, in)) return 0;

    if (source_target(&node)) return add_write(source, node, source_target(&node));
    if (node.is_view) {
        node.root = in[0]->root;
        node.inputs[0] = source_version(source, node.inputs[0]);
    }
    return append(source, node);
}

decant_value decant_graph_op(decant_graph *graph, const char *op, const decant_value *inputs, size_t input_count,
                             const void *params, size_t params_size) {
    if (failed(&graph->err)) return (decant_value){0};
    SourceNode node = {.op = op_named(op), .name = ""};
    uint32_t index = 0;
    if (node.op == OP_NONE)
        fail(&graph->err, DECANT_UNSUPPORTED,
             "this op is not supported; decant_list(DECANT_LIST_OPS) names those that are");
    else if (params_import(graph, &node, params, params_size))
        index = add_op(graph, node, inputs, input_count);
    error_wrap(&graph->err, "%s", op);
    return (decant_value){index, 0};
}
