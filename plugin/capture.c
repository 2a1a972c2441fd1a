/* Nodes become ops in their order. Whatever they read that no earlier node made is a weight or an input. */
#include "capture.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "params.h"

/* What is known of a tensor. */
typedef struct {
    decant_value value;
    decant_value memory; /* of a root: the same, unless its own strides are not the contiguous ones */
    decant_role role;
    int32_t readers; /* among the captured nodes */
    bool is_written, is_wanted;
    decant_size symbols[NUMBERS];
} Entry;

typedef struct {
    Capture *capture;
    decant_graph *g;
    Excerpt from;
    Entry *entries;
    size_t settled; /* no node from this one on has written to any memory */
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

static Entry *entry_of(Builder *b, const HostTensor *tensor) { return &b->entries[place_of(b->from.outline, tensor)]; }

/* ggml's names repeat, so each gets a number. */
static const char *add_port(Builder *b, Bindings *list, Port port, const char *stem, const char *suffix) {
    decant_binding *bindings = reallocarray(list->at, list->count + 1, sizeof *bindings);
    if (bindings) list->at = bindings;
    Port *ports = reallocarray(list->ports, list->count + 1, sizeof *ports);
    if (ports) list->ports = ports;
    char *name;
    if (!bindings || !ports || asprintf(&name, "%s%zu%s", stem, port.place, suffix) < 0) {
        fail(b, DECANT_NO_MEMORY, "out of memory");
        return "";
    }
    bindings[list->count] = (decant_binding){.name = name};
    ports[list->count++] = port;
    return name;
}

static const char *add_tensor_port(Builder *b, Bindings *list, const HostTensor *tensor, bool flat,
                                   const char *suffix) {
    char stem[sizeof tensor->name + 1];
    snprintf(stem, sizeof stem, "%s#", tensor->name);
    return add_port(b, list, (Port){flat ? PORT_FLAT : PORT_TENSOR, place_of(b->from.outline, tensor), 0}, stem,
                    suffix);
}

static decant_value apply(Builder *b, const char *op, decant_value x, decant_op_params params) {
    return decant_graph_op(b->g, op, &x, 1, &params, sizeof params);
}

/* ---- Sizes ---- */

static decant_size symbol_of(Builder *b, size_t number) {
    decant_size *symbol = &b->entries[number / NUMBERS].symbols[number % NUMBERS];
    if (!*symbol)
        *symbol = decant_graph_symbol(b->g, add_port(b, &b->capture->inputs, (Port){PORT_SYMBOL, number, 0}, "n", ""));
    return *symbol;
}

static decant_size size_of(Builder *b, const HostTensor *tensor, size_t at) {
    size_t number = place_of(b->from.outline, tensor) * NUMBERS + at;
    if (!b->from.formulas) return b->from.outline->numbers[number];
    decant_size sum = 0;
    for (size_t i = 0; i < TERMS; i++) {
        const Term *term = &b->from.formulas[number].terms[i];
        decant_size product = llabs(term->coefficient);
        for (size_t j = 0; j < FACTORS && product; j++)
            if (term->factors[j]) product = decant_graph_product(b->g, product, symbol_of(b, term->factors[j] - 1));
        sum = (term->coefficient < 0 ? decant_graph_difference : decant_graph_sum)(b->g, sum, product);
    }
    return sum;
}

static decant_size bytes_of(Builder *b, const HostTensor *tensor, size_t at, size_t bytes) {
    size_t unit = host.type_size(tensor->type);
    decant_size whole = decant_graph_product(b->g, size_of(b, tensor, at), (decant_size)unit);
    return decant_graph_sum(b->g, whole, (decant_size)(bytes % unit));
}

static decant_shape_params shape_of(Builder *b, const HostTensor *tensor) {
    decant_shape_params params;
    for (size_t i = 0; i < AXES; i++)
        params.shape[i] = size_of(b, tensor, AT_SHAPE + i);
    return params;
}

/* One row, from its first element to its last. */
static decant_shape_params flat_shape_of(Builder *b, const HostTensor *tensor) {
    decant_size length = 1;
    for (size_t i = 0; i < AXES; i++) {
        decant_size steps = decant_graph_difference(b->g, size_of(b, tensor, AT_SHAPE + i), 1);
        length = decant_graph_sum(b->g, length, decant_graph_product(b->g, steps, size_of(b, tensor, AT_STRIDES + i)));
    }
    return (decant_shape_params){{length, 1, 1, 1}};
}

static decant_value view_of(Builder *b, decant_value memory, const HostTensor *tensor) {
    decant_op_params params = {.view.offset = bytes_of(b, tensor, AT_OFFSET, tensor->offset)};
    for (size_t i = 0; i < AXES; i++) {
        params.view.shape[i] = size_of(b, tensor, AT_SHAPE + i);
        params.view.strides[i] = bytes_of(b, tensor, AT_STRIDES + i, tensor->strides[i]);
    }
    return apply(b, "VIEW", memory, params);
}

/* ---- What comes from outside ---- */

static bool is_captured(const Builder *b, const HostTensor *node) {
    size_t place = place_of(b->from.outline, node);
    return place >= b->from.first && place < b->from.end;
}

/* Whether a captured node has that op, and nothing that it read has been written since. */
static bool is_fresh(const Builder *b, const HostTensor *node, const char *op) {
    return is_captured(b, node) && place_of(b->from.outline, node) >= b->settled && is_op(node, op);
}

/* For flash attention llama.cpp casts a cache of f32 to f16, and an older one its masks too. Ours reads them as they
 * are. */
static const HostTensor *source_of(const Builder *b, const HostTensor *node, size_t slot) {
    const HostTensor *source = node->sources[slot];
    if (!source || source->owner || !is_op(node, "FLASH_ATTN_EXT") || !is_captured(b, source) || !is_op(source, "CPY"))
        return source;
    const HostTensor *uncast = source->sources[0];
    bool is_same = uncast->type == DECANT_TYPE_F32 && !memcmp(uncast->shape, source->shape, sizeof source->shape);
    return is_same && (uncast->flags & FLAG_INPUT || is_fresh(b, source, "CPY")) ? uncast : source;
}

/* What a leaf means follows from the nodes that read it. */
static decant_role role_for(const HostTensor *reader, size_t slot) {
    if (slot == 1 && is_op(reader, "GET_ROWS")) {
        const HostTensor *table = root_of(reader->sources[0]);
        return is_weight(table) ? DECANT_ROLE_TOKENS : table->op ? DECANT_ROLE_OUTPUT_ROWS : DECANT_ROLE_DATA;
    }
    if (slot == 1 && is_op(reader, "ROPE")) return DECANT_ROLE_POSITIONS;
    if (slot == 1 && is_op(reader, "SET_ROWS")) return DECANT_ROLE_CACHE_ROWS;
    if ((slot == 1 && is_op(reader, "SOFT_MAX")) || (slot == 3 && is_op(reader, "FLASH_ATTN_EXT")))
        return DECANT_ROLE_MASK;
    return DECANT_ROLE_DATA;
}

static bool writes(const HostTensor *node) { return node->owner && !is_view(node); }

/* llama.cpp zeroes a sequence's recurrent state at its start, through a view of one row that is empty at other times.
 */
static bool clears_state(const HostTensor *node) {
    static const int32_t zeroes[PARAM_WORDS];
    return node->owner && !node->owner->op && node->type == DECANT_TYPE_F32 &&
           (is_op(node, "FILL") || is_op(node, "SCALE")) && !memcmp(node->params, zeroes, sizeof zeroes) &&
           !node->sources[1] && node->sources[0]->owner && node->shape[1] == 1 && node->shape[2] == 1 &&
           node->shape[3] == 1;
}

bool takes_part(const HostTensor *node, bool packed) { return does_work(node) || (packed && clears_state(node)); }

/* A cache or a state is known by any node that writes to it, captured or not. */
static void find_roles(Builder *b) {
    const Outline *outline = b->from.outline;
    for (size_t i = 0; i < outline->node_count; i++) {
        const HostTensor *node = outline->tensors[i];
        if (writes(node))
            entry_of(b, node->owner)->role = is_op(node, "SET_ROWS") ? DECANT_ROLE_CACHE : DECANT_ROLE_STATE;
        if (i < b->from.first || i >= b->from.end) continue;
        if (writes(node) && takes_part(node, b->from.packed)) entry_of(b, node->owner)->is_written = true;
        for (size_t j = 0; j < MAX_SOURCES; j++) {
            if (!node->sources[j]) continue;
            entry_of(b, node->sources[j])->readers++;
            const HostTensor *source = source_of(b, node, j);
            if (!entry_of(b, root_of(source))->role) entry_of(b, root_of(source))->role = role_for(node, j);
        }
    }
}

static void loosen_row(Formula *formulas, size_t place) {
    size_t first = place * NUMBERS;
    for (size_t i = first + AT_STRIDES + 1; i < first + NUMBERS; i++)
        formulas[i] = formula_of_symbol(i);
    formulas[first + AT_SHAPE] = formula_of_symbol(first + AT_SHAPE);
    formulas[first + AT_SHAPE].may_vanish = true;
}

bool loosen_formulas(Formula *formulas, const Outline *outline) {
    bool *is_written = calloc(outline->count + 1, sizeof *is_written);
    if (!is_written) return false;
    for (size_t i = 0; i < outline->node_count; i++)
        if (writes(outline->tensors[i])) is_written[place_of(outline, outline->tensors[i]->owner)] = true;
    for (size_t i = 0; i < outline->count; i++) {
        const HostTensor *owner = outline->tensors[i]->owner;
        if (owner && !owner->op && is_written[place_of(outline, owner)])
            formulas[i * NUMBERS + AT_OFFSET] = formula_of_symbol(i * NUMBERS + AT_OFFSET);
    }
    for (size_t i = 0; i < outline->node_count; i++) {
        if (!clears_state(outline->tensors[i])) continue;
        loosen_row(formulas, i);
        loosen_row(formulas, place_of(outline, outline->tensors[i]->sources[0]));
    }
    free(is_written);
    return true;
}

/* OpenVINO would copy these, or could not hold them at all. */
static bool is_used_in_place(const HostTensor *root, decant_role role) {
    return role == DECANT_ROLE_CACHE || role == DECANT_ROLE_STATE || role == DECANT_ROLE_MASK ||
           role == DECANT_ROLE_CACHE_ROWS || host.is_quantized(root->type);
}

static decant_value import_input(Builder *b, const HostTensor *root) {
    const Entry *entry = entry_of(b, root);
    bool flat = !host.is_contiguous(root);
    decant_input_params params = {entry->role, .in_place = b->from.packed && is_used_in_place(root, entry->role)};
    if (entry->is_written && !params.in_place) add_tensor_port(b, &b->capture->outputs, root, flat, "_out");
    b->capture->has_effect |= entry->is_written;
    return decant_graph_input(b->g, add_tensor_port(b, &b->capture->inputs, root, flat, ""), root->type,
                              (flat ? flat_shape_of : shape_of)(b, root).shape, &params, sizeof params);
}

/* With portable weights no input can be quantized, so such a tensor passes for a weight if it is read whole. */
static decant_value memory_of(Builder *b, const HostTensor *root, bool whole) {
    Entry *entry = entry_of(b, root);
    if (entry->memory.node) return entry->memory;
    bool passes = !b->from.packed && whole && host.is_quantized(root->type);
    if (!(is_weight(root) || passes) || entry->is_written || !host.is_contiguous(root))
        return entry->memory = import_input(b, root);
    b->capture->may_go_stale |= !is_weight(root);
    return entry->memory = decant_graph_weight(b->g, root->name, root->type, root->shape, root->data ? root->data : "");
}

/* ---- Nodes ---- */

static decant_value emit(Builder *b, const HostTensor *node, const decant_value *inputs) {
    decant_op_params params;
    int unknown = decode_params(b->g, node, shape_of(b, node), &params);
    if (unknown >= 0) fail(b, DECANT_UNSUPPORTED, "%s: parameter %d is not supported", host.op_desc(node), unknown);
    return decant_graph_op(b->g, host.op_desc(node), inputs, MAX_SOURCES, &params, sizeof params);
}

/* A view is made only once something reads it. */
static decant_value value_of(Builder *b, const HostTensor *tensor) {
    if (!tensor) return (decant_value){0};
    const Outline *outline = b->from.outline;
    Entry *entry = entry_of(b, tensor);
    if (entry->value.node) return entry->value;
    if (host.is_empty(tensor))
        return entry->value = decant_graph_input(b->g, add_tensor_port(b, &b->capture->inputs, tensor, false, "_empty"),
                                                 tensor->type, shape_of(b, tensor).shape, NULL, 0);
    if (!tensor->owner && host.is_contiguous(tensor)) return entry->value = memory_of(b, tensor, true);

    bool follows_source = place_of(outline, tensor) < outline->node_count && is_view(tensor) && !is_op(tensor, "VIEW");
    decant_value source[MAX_SOURCES] = {follows_source ? entry_of(b, tensor->sources[0])->value : (decant_value){0}};
    entry->value = source[0].node ? emit(b, tensor, source) : view_of(b, memory_of(b, root_of(tensor), false), tensor);
    return decant_graph_name(b->g, entry->value, tensor->name);
}

static bool is_fresh_scale(const Builder *b, const HostTensor *node) {
    return is_fresh(b, node, "SCALE") && !node->params[1] && !is_adapter_scale(node);
}

/* With flash attention off, attention is MUL_MAT, perhaps a cap of SCALE, TANH and SCALE, then SOFT_MAX and MUL_MAT.
 * Gives the last of those as one FLASH_ATTN_EXT, or none. What is then unread never runs. */
static decant_value fused_attention(Builder *b, const HostTensor *node) {
    if (!is_op(node, "MUL_MAT") || !is_fresh(b, node->sources[1], "SOFT_MAX")) return (decant_value){0};
    const HostTensor *v = node->sources[0], *weights = node->sources[1], *scores = weights->sources[0];
    decant_attention_params params = {float_param(weights, 0), float_param(weights, 1), 0};
    if (is_fresh_scale(b, scores) && is_fresh(b, scores->sources[0], "TANH")) {
        params.soft_cap = params.scale * float_param(scores, 0);
        scores = scores->sources[0]->sources[0];
        bool is_scaled = is_fresh_scale(b, scores);
        params.scale = params.soft_cap * (is_scaled ? float_param(scores, 0) : 1);
        if (is_scaled) scores = scores->sources[0];
    }
    if (!is_fresh(b, scores, "MUL_MAT") || is_weight(root_of(scores->sources[0])) || is_weight(root_of(v)) ||
        host.is_quantized(v->type))
        return (decant_value){0};
    const decant_value inputs[] = {value_of(b, scores->sources[1]), value_of(b, scores->sources[0]),
                                   decant_graph_op(b->g, "TRANSPOSE", (decant_value[]){value_of(b, v)}, 1, NULL, 0),
                                   value_of(b, weights->sources[1]), value_of(b, weights->sources[2])};
    decant_value heads = decant_graph_op(b->g, "FLASH_ATTN_EXT", inputs, 5, &params, sizeof params);
    heads = apply(b, "PERMUTE", heads, (decant_op_params){.permute = {{0, 2, 1, 3}}});
    return apply(b, "CONT", heads, (decant_op_params){.shape = shape_of(b, node)});
}

/* Where a length is symbolic, the check of the same node with plain numbers has to do. */
static void check_result(Builder *b, const HostTensor *node, decant_value result) {
    decant_size shape[AXES];
    bool agrees = decant_graph_describe(b->g, result, shape) == node->type;
    for (size_t i = 0; i < AXES; i++)
        agrees &= shape[i] < 0 || shape[i] == node->shape[i];
    if (!agrees) fail(b, DECANT_UNSUPPORTED, "%s: a result of this type or shape is not supported", host.op_desc(node));
}

/* The memory of a result whose axes lie in another order, as a convolution's do if its channels are innermost. */
static decant_value laid_out(Builder *b, const HostTensor *node, decant_value result) {
    decant_op_params order = {0};
    for (int i = 0; i < AXES; i++)
        for (int j = 0; j < AXES; j++)
            order.permute.axes[i] +=
                node->strides[j] < node->strides[i] || (node->strides[j] == node->strides[i] && j < i);
    if ((size_t)host.nelements(node) * host.type_size(node->type) != host.nbytes(node))
        fail(b, DECANT_UNSUPPORTED, "%s: a result with gaps is not supported", host.op_desc(node));
    return apply(b, "CONT", apply(b, "PERMUTE", result, order), (decant_op_params){.shape = flat_shape_of(b, node)});
}

/* Up to ggml 0.14 the state may come as [size*size*heads, snapshots, sequences], and snapshots then go oldest first. */
static decant_value delta_state(Builder *b, const HostTensor *node, decant_value state) {
    const int64_t *given = node->sources[5]->shape, *values = node->sources[2]->shape;
    if (given[0] == values[0] && given[1] == values[0]) return state;
    if (given[1] > 1) fail(b, DECANT_UNSUPPORTED, "GATED_DELTA_NET: snapshots of a flat state are not supported");
    decant_shape_params symbolic = shape_of(b, node->sources[2]);
    const decant_size *v = symbolic.shape;
    return apply(b, "RESHAPE", state, (decant_op_params){.shape = {{v[0], v[0], v[1], v[3]}}});
}

/* The scale is an input, so that one compiled graph serves every value. */
static decant_value scale_adapter(Builder *b, const HostTensor *node, decant_value x) {
    Port port = {.kind = PORT_SCALE, .place = place_of(b->from.outline, node)};
    const char *name = add_port(b, &b->capture->inputs, port, "scale#", "");
    decant_value scale = decant_graph_input(b->g, name, DECANT_TYPE_F32, (decant_size[]){1, 1, 1, 1}, NULL, 0);
    return decant_graph_op(b->g, "MUL", (decant_value[]){x, scale}, 2, NULL, 0);
}

static decant_value compute(Builder *b, const HostTensor *node) {
    decant_value inputs[MAX_SOURCES] = {{0}};
    for (size_t i = 0; i < MAX_SOURCES; i++)
        if (node->sources[i] != node) inputs[i] = value_of(b, source_of(b, node, i)); /* a cast is its own target */
    if (is_op(node, "ADD") && node->type != node->sources[0]->type)
        inputs[0] = apply(b, "CPY", inputs[0], (decant_op_params){.cast.type = node->type});
    if (is_op(node, "GATED_DELTA_NET")) inputs[5] = delta_state(b, node, inputs[5]);
    decant_value result = emit(b, node, inputs); /* which refuses any parameter or source that we do not know */
    return is_adapter_scale(node) ? scale_adapter(b, node, inputs[0]) : result;
}

static void add_node(Builder *b, const HostTensor *node) {
    if (clears_state(node)) { /* scaling by 0 would keep a NaN */
        decant_value view = view_of(b, memory_of(b, node->owner, false), node);
        decant_value zeroes = decant_graph_op(b->g, "FILL", &view, 1, NULL, 0);
        decant_graph_op(b->g, "CPY", (decant_value[]){zeroes, view}, 2, NULL, 0);
        b->settled = place_of(b->from.outline, node) + 1;
        return;
    }
    decant_value result = fused_attention(b, node);
    result = decant_graph_name(b->g, result.node ? result : compute(b, node), node->name);
    check_result(b, node, result);
    Entry *entry = entry_of(b, node);
    if (!node->owner) {
        entry->memory = host.is_contiguous(node) ? result : laid_out(b, node, result);
        return;
    }
    if (!is_op(node, "CPY") && !is_op(node, "SET_ROWS"))
        result = decant_graph_op(b->g, "CPY", (decant_value[]){result, value_of(b, node->sources[0])}, 2, NULL, 0);
    entry->value = result;
    b->settled = place_of(b->from.outline, node) + 1;
}

/* A result goes to ggml's memory if it is marked as one, if a node elsewhere reads it, or if none at all does. */
static void add_outputs(Builder *b) {
    const Outline *outline = b->from.outline;
    for (size_t i = b->from.first; i < b->from.end; i++) {
        const HostTensor *node = outline->tensors[i];
        int32_t readers = outline->readers[i];
        bool is_last = readers == (node->sources[1] == node);
        if (!host.is_empty(node) && (node->flags & FLAG_OUTPUT || readers > b->entries[i].readers || is_last))
            entry_of(b, root_of(node))->is_wanted = true;
    }
    for (size_t i = b->from.first; i < b->from.end; i++) {
        if (!b->entries[i].is_wanted || !does_work(outline->tensors[i])) continue;
        decant_graph_output(b->g, add_tensor_port(b, &b->capture->outputs, outline->tensors[i], false, ""),
                            b->entries[i].memory);
        b->capture->has_effect = true;
    }
}

bool capture_nodes(Capture *capture, const Excerpt *excerpt, decant_error *error) {
    const Outline *outline = excerpt->outline;
    capture->graph = decant_graph_create(error);
    if (!capture->graph) return false;
    Builder b = {capture, capture->graph, *excerpt, calloc(outline->count, sizeof(Entry)), excerpt->first, error};
    if (b.entries) {
        find_roles(&b);
        for (size_t i = excerpt->first; i < excerpt->end; i++)
            if (takes_part(outline->tensors[i], excerpt->packed)) add_node(&b, outline->tensors[i]);
        add_outputs(&b);
    } else {
        fail(&b, DECANT_NO_MEMORY, "out of memory");
    }
    free(b.entries);
    return !error->status && !decant_graph_status(b.g, error);
}

bool can_capture(const HostTensor *node, bool packed, decant_error *error) {
    Outline outline;
    Capture capture = {0};
    *error = (decant_error){DECANT_NO_MEMORY, "out of memory"};
    bool can = outline_node(&outline, node) && capture_nodes(&capture, &(Excerpt){&outline, NULL, 0, 1, packed}, error);
    capture_free(&capture);
    outline_free(&outline);
    return can;
}

/* ---- Bindings ---- */

static void bind_list(Bindings *list, const Outline *outline) {
    for (size_t i = 0; i < list->count; i++) {
        Port *port = &list->ports[i];
        decant_binding *binding = &list->at[i];
        *binding = (decant_binding){binding->name, {1, 1, 1, 1}, &port->value};
        if (port->kind == PORT_SYMBOL) {
            port->value = outline->numbers[port->place];
            continue;
        }
        HostTensor *tensor = outline->tensors[port->place];
        if (port->kind == PORT_SCALE) {
            binding->data = tensor->params;
            continue;
        }
        binding->data = tensor->data;
        if (port->kind == PORT_FLAT)
            binding->shape[0] = (int64_t)(host.nbytes(tensor) / host.type_size(tensor->type));
        else
            memcpy(binding->shape, tensor->shape, sizeof tensor->shape);
    }
}

void capture_bind(Capture *capture, const Outline *outline) {
    bind_list(&capture->inputs, outline);
    bind_list(&capture->outputs, outline);
}

static void free_list(Bindings *list) {
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->at[i].name);
    free(list->at);
    free(list->ports);
}

void capture_free(Capture *capture) {
    decant_graph_destroy(capture->graph);
    free_list(&capture->inputs);
    free_list(&capture->outputs);
}
