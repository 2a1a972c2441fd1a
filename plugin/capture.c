/* Nodes become ops in their order. Whatever they read that no earlier node made is a weight or an input.
 *
 * ggml marks only some of the results that are read later. So, like the CPU backend, we leave in memory every result
 * that no later node overwrites. */
#include "capture.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "params.h"

typedef struct {
    const Tensor *tensor;
    decant_value value;
    decant_value memory; /* of a root: the same, unless its own strides are not the contiguous ones */
    decant_role written; /* CACHE or STATE, if a node writes to it */
} Entry;

typedef struct {
    Capture *capture;
    decant_graph *g;
    Entry *entries; /* a hash table that is never more than half full */
    size_t capacity;
    decant_error *error;
} Builder;

__attribute__((format(printf, 3, 4))) static void fail(Builder *b, decant_status status, const char *format, ...) {
    if (b->error->status || decant_graph_status(b->g, b->error)) return;
    va_list args;
    va_start(args, format);
    b->error->status = status;
    vsnprintf(b->error->message, sizeof b->error->message, format, args);
    va_end(args);
}

static Entry *entry_of(Builder *b, const Tensor *tensor) {
    size_t i = (uintptr_t)tensor / 16 % b->capacity;
    while (b->entries[i].tensor && b->entries[i].tensor != tensor) i = (i + 1) % b->capacity;
    b->entries[i].tensor = tensor;
    return &b->entries[i];
}

/* ggml's names repeat, so each gets a number. */
static const char *add_port(Builder *b, Bindings *list, const Tensor *root, const int64_t shape[AXES],
                            const char *format, size_t number) {
    decant_binding *binding = &list->at[list->count];
    char *name;
    if (asprintf(&name, format, root->name, number) < 0) {
        fail(b, DECANT_NO_MEMORY, "out of memory");
        return "";
    }
    *binding = (decant_binding){name, {shape[0], shape[1], shape[2], shape[3]}, root->data};
    list->count++;
    return name;
}

static decant_value apply(Builder *b, const char *op, decant_value x, decant_op_params params) {
    return decant_graph_op(b->g, op, &x, 1, &params, sizeof params);
}

static decant_value view_of(Builder *b, decant_value memory, const Tensor *tensor) {
    decant_op_params params = {.view.offset = (decant_size)tensor->offset};
    memcpy(params.view.shape, tensor->shape, sizeof tensor->shape);
    memcpy(params.view.strides, tensor->strides, sizeof tensor->strides);
    return apply(b, "VIEW", memory, params);
}

/* ---- What comes from outside ---- */

bool is_weight(const Tensor *tensor) {
    return !tensor->op && !(tensor->flags & FLAG_INPUT) && tensor->buffer &&
           host.backend_buffer_get_usage(tensor->buffer) == USAGE_WEIGHTS;
}

/* What a leaf means follows from the first node that reads it. */
static decant_role role_for(const Tensor *reader, int slot) {
    if (is_op(reader, "GET_ROWS") && slot == 1) {
        const Tensor *table = root_of(reader->sources[0]);
        return is_weight(table) ? DECANT_ROLE_TOKENS : table->op ? DECANT_ROLE_OUTPUT_ROWS : DECANT_ROLE_DATA;
    }
    if (is_op(reader, "ROPE") && slot == 1) return DECANT_ROLE_POSITIONS;
    if (is_op(reader, "SET_ROWS") && slot == 1) return DECANT_ROLE_CACHE_ROWS;
    if ((is_op(reader, "SOFT_MAX") && slot == 1) || (is_op(reader, "FLASH_ATTN_EXT") && slot == 3))
        return DECANT_ROLE_MASK;
    return DECANT_ROLE_DATA;
}

static decant_value import_input(Builder *b, const Entry *entry, decant_role role) {
    const Tensor *root = entry->tensor;
    const int64_t flat[AXES] = {(int64_t)(host.nbytes(root) / host.type_size(root->type)), 1, 1, 1};
    const int64_t *shape = host.is_contiguous(root) || host.is_empty(root) ? root->shape : flat;
    size_t number = b->capture->inputs.count;
    const char *name = add_port(b, &b->capture->inputs, root, shape, "%s#%zu", number);
    if (entry->written) add_port(b, &b->capture->outputs, root, shape, "%s#%zu_out", number);
    decant_input_params params = {.role = entry->written ? entry->written : role};
    return decant_graph_input(b->g, name, root->type, shape, &params, sizeof params);
}

/* An input cannot be quantized, so such a tensor passes for a weight if it is read whole. A view of one is a cache. */
static decant_value memory_of(Builder *b, const Tensor *root, bool whole, decant_role role) {
    Entry *entry = entry_of(b, root);
    if (entry->memory.node) return entry->memory;
    bool constant = (is_weight(root) || (whole && host.is_quantized(root->type))) && !entry->written;
    if (!constant || !host.is_contiguous(root) || host.is_empty(root))
        return entry->memory = import_input(b, entry, role);
    b->capture->may_go_stale |= !is_weight(root);
    return entry->memory = decant_graph_weight(b->g, root->name, root->type, root->shape, root->data ? root->data : "");
}

/* ---- Nodes ---- */

static decant_value emit(Builder *b, const Tensor *node, const decant_value *inputs) {
    decant_op_params params;
    int unknown = decode_params(b->g, node, &params);
    if (unknown >= 0) fail(b, DECANT_UNSUPPORTED, "%s: parameter %d is not supported", host.op_desc(node), unknown);
    return decant_graph_op(b->g, host.op_desc(node), inputs, MAX_SOURCES, &params, sizeof params);
}

/* A view is made only once something reads it. */
static decant_value value_of(Builder *b, const Tensor *tensor, decant_role role) {
    Entry *entry = entry_of(b, tensor);
    if (entry->value.node) return entry->value;
    if (host.is_empty(tensor)) return entry->value = import_input(b, &(Entry){.tensor = tensor}, DECANT_ROLE_DATA);
    if (!tensor->owner && host.is_contiguous(tensor)) return entry->value = memory_of(b, tensor, true, role);

    decant_value memory = memory_of(b, root_of(tensor), false, role);
    decant_value source[MAX_SOURCES] = {is_view(tensor) ? entry_of(b, tensor->sources[0])->value : (decant_value){0}};
    entry->value = source[0].node ? emit(b, tensor, source) : view_of(b, memory, tensor);
    return decant_graph_name(b->g, entry->value, tensor->name);
}

static void check_result(Builder *b, const Tensor *node, decant_value result) {
    decant_size shape[AXES];
    if (decant_graph_describe(b->g, result, shape) != node->type || memcmp(shape, node->shape, sizeof shape) != 0)
        fail(b, DECANT_UNSUPPORTED, "%s: a result of this type or shape is not supported", host.op_desc(node));
}

/* The memory of a result whose axes lie in another order, as a convolution's do if its channels are innermost. */
static decant_value laid_out(Builder *b, const Tensor *node, decant_value result) {
    decant_op_params order = {0},
                     flat = {.shape = {{node->shape[0] * node->shape[1] * node->shape[2] * node->shape[3], 1, 1, 1}}};
    for (int i = 0; i < AXES; i++)
        for (int j = 0; j < AXES; j++)
            order.permute.axes[i] +=
                node->strides[j] < node->strides[i] || (node->strides[j] == node->strides[i] && j < i);
    if ((size_t)flat.shape.shape[0] * host.type_size(node->type) != host.nbytes(node))
        fail(b, DECANT_UNSUPPORTED, "%s: a result with gaps is not supported", host.op_desc(node));
    return apply(b, "CONT", apply(b, "PERMUTE", result, order), flat);
}

static void add_node(Builder *b, const Tensor *node) {
    decant_value inputs[MAX_SOURCES] = {{0}};
    for (int i = 0; i < MAX_SOURCES; i++)
        if (node->sources[i] && node->sources[i] != node) /* a cast has itself for a target */
            inputs[i] = value_of(b, node->sources[i], role_for(node, i));
    if (is_op(node, "ADD") && node->type != node->sources[0]->type)
        inputs[0] = apply(b, "CPY", inputs[0], (decant_op_params){.cast.type = node->type});

    decant_value result = decant_graph_name(b->g, emit(b, node, inputs), node->name);
    check_result(b, node, result);
    Entry *entry = entry_of(b, node);
    if (!node->owner) {
        entry->memory = host.is_contiguous(node) ? result : laid_out(b, node, result);
    } else if (is_op(node, "CPY") || is_op(node, "SET_ROWS")) {
        entry->value = result;
    } else {
        entry->value = decant_graph_op(b->g, "CPY", (decant_value[]){result, inputs[0]}, 2, NULL, 0);
    }
}

/* ---- Results ---- */

static bool overlap(const Tensor *a, const Tensor *b) {
    uintptr_t from_a = (uintptr_t)a->data, from_b = (uintptr_t)b->data;
    return from_a < from_b + host.nbytes(b) && from_b < from_a + host.nbytes(a);
}

static void add_outputs(Builder *b, Tensor *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool survives = !nodes[i]->owner;
        for (size_t later = i + 1; later < count && survives; later++)
            survives = nodes[later]->owner || !overlap(nodes[i], nodes[later]);
        if (survives)
            decant_graph_output(b->g, add_port(b, &b->capture->outputs, nodes[i], nodes[i]->shape, "%s@%zu", i),
                                entry_of(b, nodes[i])->memory);
    }
}

bool capture_nodes(Capture *capture, Tensor *const *nodes, size_t count, decant_error *error) {
    size_t most_tensors = count * (MAX_SOURCES + 1) * 3; /* each with its owner and the source of its view */
    Builder b = {capture, decant_graph_create(error), calloc(2 * most_tensors, sizeof(Entry)), 2 * most_tensors, error};
    *capture = (Capture){
        b.g, {calloc(most_tensors, sizeof(decant_binding)), 0}, {calloc(2 * count, sizeof(decant_binding)), 0}, false};
    if (b.g && !(b.entries && capture->inputs.at && capture->outputs.at)) fail(&b, DECANT_NO_MEMORY, "out of memory");
    if (b.g && b.entries && capture->inputs.at && capture->outputs.at) {
        for (size_t i = 0; i < count; i++)
            if (nodes[i]->owner)
                entry_of(&b, nodes[i]->owner)->written =
                    is_op(nodes[i], "SET_ROWS") ? DECANT_ROLE_CACHE : DECANT_ROLE_STATE;
        for (size_t i = 0; i < count; i++) add_node(&b, nodes[i]);
        add_outputs(&b, nodes, count);
    }
    free(b.entries);
    return !error->status && !decant_graph_status(b.g, error);
}

static void free_bindings(Bindings *list) {
    for (size_t i = 0; i < list->count; i++) free((char *)list->at[i].name);
    free(list->at);
}

void capture_free(Capture *capture) {
    decant_graph_destroy(capture->graph);
    free_bindings(&capture->inputs);
    free_bindings(&capture->outputs);
}

bool can_capture(const Tensor *node, decant_error *error) {
    Capture capture = {0};
    bool can = capture_nodes(&capture, (Tensor *const *)&node, 1, error);
    capture_free(&capture);
    return can;
}
