/* Nodes become ops in their order. Whatever they read that no earlier node made is a weight or an input. */
#include "capture.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "params.h"

/* The sources of ggml's ops that are not just the first or the second. */
enum { ATTENTION_MASK = 3 };
enum { SOFT_MAX_SCORES, SOFT_MAX_MASK, SOFT_MAX_SINKS };
enum { DELTA_NET_V = 2, DELTA_NET_STATE = 5 };

/* What is known of a tensor. */
typedef struct {
    decant_value value;
    decant_value memory; /* of a root: the same, unless its own strides are not the contiguous ones */
    decant_role role;
    int32_t readers; /* among the captured nodes */
    bool is_written, is_wanted;
    decant_size symbols[NUMBERS];
} CapturedTensor;

typedef struct {
    Capture *capture;
    decant_graph *g;
    Excerpt from;
    CapturedTensor *entries;
    size_t settled; /* no node from this one on has written to any memory */
    decant_error *error;
} Capturer;

__attribute__((format(printf, 3, 4))) static void fail(Capturer *c, decant_status status, const char *format, ...) {
    if (c->error->status) return;
    if (decant_graph_status(c->g, c->error)) return; /* the graph's own error came first */
    va_list args;
    va_start(args, format);
    c->error->status = status;
    vsnprintf(c->error->message, sizeof c->error->message, format, args);
    va_end(args);
}

static CapturedTensor *entry_of(Capturer *c, const HostTensor *tensor) {
    return &c->entries[place_of(c->from.outline, tensor)];
}

static bool make_room_for_port(Bindings *list) {
    decant_binding *bindings = reallocarray(list->at, list->count + 1, sizeof *bindings);
    if (!bindings) return false;
    list->at = bindings;
    CapturePort *ports = reallocarray(list->ports, list->count + 1, sizeof *ports);
    if (!ports) return false;
    list->ports = ports;
    return true;
}

/* Gives its name. ggml's names repeat, so each gets a number. */
static const char *add_port(Capturer *c, Bindings *list, CapturePort port, const char *stem, const char *suffix) {
    char *name = NULL;
    int length = -1;
    if (make_room_for_port(list)) length = asprintf(&name, "%s%zu%s", stem, port.place, suffix);
    if (length < 0) {
        fail(c, DECANT_NO_MEMORY, "out of memory");
        return "";
    }
    list->at[list->count] = (decant_binding){.name = name};
    list->ports[list->count] = port;
    list->count++;
    return name;
}

static const char *add_tensor_port(Capturer *c, Bindings *list, const HostTensor *tensor, bool flat,
                                   const char *suffix) {
    char stem[sizeof tensor->name + 1];
    snprintf(stem, sizeof stem, "%s#", tensor->name);
    CapturePort port = {.kind = flat ? PORT_FLAT : PORT_TENSOR, .place = place_of(c->from.outline, tensor)};
    return add_port(c, list, port, stem, suffix);
}

static decant_value apply(Capturer *c, const char *op, decant_value x, decant_op_params params) {
    return decant_graph_op(c->g, op, &x, 1, &params, sizeof params);
}

/* ---- Sizes ---- */

static decant_size symbol_of(Capturer *c, size_t number) {
    decant_size *symbol = &c->entries[number / NUMBERS].symbols[number % NUMBERS];
    if (*symbol) return *symbol;
    const char *name = add_port(c, &c->capture->inputs, (CapturePort){.kind = PORT_SYMBOL, .place = number}, "n", "");
    *symbol = decant_graph_symbol(c->g, name);
    return *symbol;
}

/* Without its sign, as a negative number is no size. */
static decant_size magnitude_of(Capturer *c, const FormulaTerm *term) {
    decant_size product = llabs(term->coefficient);
    if (!product) return 0;
    for (size_t i = 0; i < FACTORS; i++)
        if (term->factors[i]) product = decant_graph_product(c->g, product, symbol_of(c, term->factors[i] - 1));
    return product;
}

static decant_size size_of(Capturer *c, const HostTensor *tensor, size_t at) {
    size_t number = place_of(c->from.outline, tensor) * NUMBERS + at;
    if (!c->from.formulas) return c->from.outline->numbers[number];
    decant_size sum = 0;
    for (size_t i = 0; i < TERMS; i++) {
        const FormulaTerm *term = &c->from.formulas[number].terms[i];
        if (term->coefficient < 0)
            sum = decant_graph_difference(c->g, sum, magnitude_of(c, term));
        else
            sum = decant_graph_sum(c->g, sum, magnitude_of(c, term));
    }
    return sum;
}

static decant_size bytes_of(Capturer *c, const HostTensor *tensor, size_t at, size_t bytes) {
    size_t unit = host.type_size(tensor->type);
    decant_size whole = decant_graph_product(c->g, size_of(c, tensor, at), (decant_size)unit);
    return decant_graph_sum(c->g, whole, (decant_size)(bytes % unit));
}

static decant_shape_params shape_of(Capturer *c, const HostTensor *tensor) {
    decant_shape_params params;
    for (size_t i = 0; i < AXES; i++)
        params.shape[i] = size_of(c, tensor, AT_SHAPE + i);
    return params;
}

/* One row, from its first element to its last. */
static decant_shape_params flat_shape_of(Capturer *c, const HostTensor *tensor) {
    decant_size length = 1;
    for (size_t i = 0; i < AXES; i++) {
        decant_size steps = decant_graph_difference(c->g, size_of(c, tensor, AT_SHAPE + i), 1);
        length = decant_graph_sum(c->g, length, decant_graph_product(c->g, steps, size_of(c, tensor, AT_STRIDES + i)));
    }
    return (decant_shape_params){{length, 1, 1, 1}};
}

static decant_value view_of(Capturer *c, decant_value memory, const HostTensor *tensor) {
    decant_op_params params = {.view.offset = bytes_of(c, tensor, AT_OFFSET, tensor->offset)};
    for (size_t i = 0; i < AXES; i++) {
        params.view.shape[i] = size_of(c, tensor, AT_SHAPE + i);
        params.view.strides[i] = bytes_of(c, tensor, AT_STRIDES + i, tensor->strides[i]);
    }
    return apply(c, "VIEW", memory, params);
}

/* ---- What comes from outside ---- */

static bool is_captured(const Capturer *c, const HostTensor *node) {
    size_t place = place_of(c->from.outline, node);
    return place >= c->from.first && place < c->from.end;
}

/* Whether a captured node has that op, and nothing that it read has been written since. */
static bool is_fresh(const Capturer *c, const HostTensor *node, const char *op) {
    return is_captured(c, node) && place_of(c->from.outline, node) >= c->settled && is_op(node, op);
}

/* For flash attention llama.cpp casts a cache of f32 to f16, and an older one its masks too. Ours reads them as they
 * are. */
static const HostTensor *source_of(const Capturer *c, const HostTensor *node, size_t slot) {
    const HostTensor *source = node->sources[slot];
    if (!source || source->owner || !is_op(node, "FLASH_ATTN_EXT") || !is_captured(c, source) || !is_op(source, "CPY"))
        return source;
    const HostTensor *uncast = source->sources[0];
    bool is_same = uncast->type == DECANT_TYPE_F32 && !memcmp(uncast->shape, source->shape, sizeof source->shape);
    bool is_unchanged = uncast->flags & FLAG_INPUT || is_fresh(c, source, "CPY");
    return is_same && is_unchanged ? uncast : source;
}

/* What a leaf means follows from the nodes that read it. */
static decant_role role_for(const HostTensor *reader, size_t slot) {
    if (slot == 1 && is_op(reader, "GET_ROWS")) {
        const HostTensor *table = root_of(reader->sources[0]);
        if (is_weight(table)) return DECANT_ROLE_TOKENS;
        return table->op ? DECANT_ROLE_OUTPUT_ROWS : DECANT_ROLE_DATA;
    }
    if (slot == 1 && is_op(reader, "ROPE")) return DECANT_ROLE_POSITIONS;
    if (slot == 1 && is_op(reader, "SET_ROWS")) return DECANT_ROLE_CACHE_ROWS;
    if (slot == SOFT_MAX_MASK && is_op(reader, "SOFT_MAX")) return DECANT_ROLE_MASK;
    if (slot == ATTENTION_MASK && is_op(reader, "FLASH_ATTN_EXT")) return DECANT_ROLE_MASK;
    return DECANT_ROLE_DATA;
}

static bool writes(const HostTensor *node) { return node->owner && !is_view(node); }

/* llama.cpp zeroes a sequence's recurrent state at its start, through a view of one row that is otherwise empty. */
static bool clears_state(const HostTensor *node) {
    static const int32_t zeroes[PARAM_WORDS];
    if (!node->owner || node->owner->op || node->type != DECANT_TYPE_F32) return false;
    if (!is_op(node, "FILL") && !is_op(node, "SCALE")) return false;
    if (memcmp(node->params, zeroes, sizeof zeroes) != 0 || node->sources[1] || !node->sources[0]->owner) return false;
    return node->shape[1] == 1 && node->shape[2] == 1 && node->shape[3] == 1;
}

bool takes_part(const HostTensor *node, bool packed) { return does_work(node) || (packed && clears_state(node)); }

/* A cache or a state is known by any node that writes to it, captured or not. */
static void find_roles(Capturer *c) {
    const Outline *outline = c->from.outline;
    for (size_t i = 0; i < outline->node_count; i++) {
        const HostTensor *node = outline->tensors[i];
        if (writes(node))
            entry_of(c, node->owner)->role = is_op(node, "SET_ROWS") ? DECANT_ROLE_CACHE : DECANT_ROLE_STATE;
        if (i < c->from.first || i >= c->from.end) continue;
        if (writes(node) && takes_part(node, c->from.packed)) entry_of(c, node->owner)->is_written = true;
        for (size_t j = 0; j < MAX_SOURCES; j++) {
            if (!node->sources[j]) continue;
            entry_of(c, node->sources[j])->readers++;
            CapturedTensor *root = entry_of(c, root_of(source_of(c, node, j)));
            if (!root->role) root->role = role_for(node, j);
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

static decant_value import_input(Capturer *c, const HostTensor *root) {
    const CapturedTensor *entry = entry_of(c, root);
    bool flat = !host.is_contiguous(root);
    decant_input_params params = {.role = entry->role,
                                  .in_place = c->from.packed && is_used_in_place(root, entry->role)};
    if (entry->is_written && !params.in_place) add_tensor_port(c, &c->capture->outputs, root, flat, "_out");
    if (entry->is_written) c->capture->has_effect = true;
    decant_shape_params shape = flat ? flat_shape_of(c, root) : shape_of(c, root);
    const char *name = add_tensor_port(c, &c->capture->inputs, root, flat, "");
    return decant_graph_input(c->g, name, root->type, shape.shape, &params, sizeof params);
}

static decant_value import_weight(Capturer *c, const HostTensor *root) {
    if (!is_weight(root)) c->capture->may_go_stale = true;
    return decant_graph_weight(c->g, root->name, root->type, root->shape, root->data ? root->data : "");
}

static decant_value import_empty(Capturer *c, const HostTensor *tensor) {
    decant_shape_params shape = shape_of(c, tensor);
    const char *name = add_tensor_port(c, &c->capture->inputs, tensor, false, "_empty");
    return decant_graph_input(c->g, name, tensor->type, shape.shape, NULL, 0);
}

/* With portable weights no input can be quantized, so such a tensor passes for a weight if it is read whole. */
static decant_value memory_of(Capturer *c, const HostTensor *root, bool whole) {
    CapturedTensor *entry = entry_of(c, root);
    if (entry->memory.node) return entry->memory;
    bool passes_for_weight = !c->from.packed && whole && host.is_quantized(root->type);
    if ((is_weight(root) || passes_for_weight) && !entry->is_written && host.is_contiguous(root))
        entry->memory = import_weight(c, root);
    else
        entry->memory = import_input(c, root);
    return entry->memory;
}

/* ---- Nodes ---- */

static decant_value emit(Capturer *c, const HostTensor *node, const decant_value *inputs) {
    decant_op_params params;
    int unknown = decode_params(c->g, node, shape_of(c, node), &params);
    if (unknown >= 0) fail(c, DECANT_UNSUPPORTED, "%s: parameter %d is not supported", host.op_desc(node), unknown);
    return decant_graph_op(c->g, host.op_desc(node), inputs, MAX_SOURCES, &params, sizeof params);
}

/* A RESHAPE, PERMUTE or TRANSPOSE of what has a value stays that op. Any other view goes by its strides. */
static decant_value make_view(Capturer *c, const HostTensor *view) {
    const Outline *outline = c->from.outline;
    if (place_of(outline, view) < outline->node_count && is_view(view) && !is_op(view, "VIEW")) {
        decant_value inputs[MAX_SOURCES] = {entry_of(c, view->sources[0])->value};
        if (inputs[0].node) return emit(c, view, inputs);
    }
    return view_of(c, memory_of(c, root_of(view), false), view);
}

/* A view is made only once something reads it. */
static decant_value value_of(Capturer *c, const HostTensor *tensor) {
    if (!tensor) return (decant_value){0};
    CapturedTensor *entry = entry_of(c, tensor);
    if (entry->value.node) return entry->value;
    if (host.is_empty(tensor))
        entry->value = import_empty(c, tensor);
    else if (!tensor->owner && host.is_contiguous(tensor))
        entry->value = memory_of(c, tensor, true);
    else
        entry->value = decant_graph_name(c->g, make_view(c, tensor), tensor->name);
    return entry->value;
}

static bool is_fresh_scale(const Capturer *c, const HostTensor *node) {
    return is_fresh(c, node, "SCALE") && !node->params[1] && !is_adapter_scale(node);
}

/* With flash attention off, attention is MUL_MAT, perhaps a cap of SCALE, TANH and SCALE, then SOFT_MAX and MUL_MAT.
 * Gives the last of those as one FLASH_ATTN_EXT, or none. What is then unread never runs. */
static decant_value fused_attention(Capturer *c, const HostTensor *node) {
    if (!is_op(node, "MUL_MAT") || !is_fresh(c, node->sources[1], "SOFT_MAX")) return (decant_value){0};
    const HostTensor *v = node->sources[0];
    const HostTensor *soft_max = node->sources[1];
    const HostTensor *scores = soft_max->sources[SOFT_MAX_SCORES];
    decant_attention_params params = {.scale = float_param(soft_max, 0), .max_bias = float_param(soft_max, 1)};
    if (is_fresh_scale(c, scores) && is_fresh(c, scores->sources[0], "TANH")) {
        params.soft_cap = params.scale * float_param(scores, 0);
        scores = scores->sources[0]->sources[0];
        params.scale = params.soft_cap;
        if (is_fresh_scale(c, scores)) {
            params.scale *= float_param(scores, 0);
            scores = scores->sources[0];
        }
    }
    if (!is_fresh(c, scores, "MUL_MAT")) return (decant_value){0};
    const HostTensor *k = scores->sources[0];
    const HostTensor *q = scores->sources[1];
    if (is_weight(root_of(k)) || is_weight(root_of(v)) || host.is_quantized(v->type)) return (decant_value){0};

    decant_value queries = value_of(c, q);
    decant_value keys = value_of(c, k);
    decant_value values = value_of(c, v);
    values = decant_graph_op(c->g, "TRANSPOSE", &values, 1, NULL, 0);
    decant_value mask = value_of(c, soft_max->sources[SOFT_MAX_MASK]);
    decant_value sinks = value_of(c, soft_max->sources[SOFT_MAX_SINKS]);
    const decant_value inputs[] = {queries, keys, values, mask, sinks};
    decant_value heads =
        decant_graph_op(c->g, "FLASH_ATTN_EXT", inputs, sizeof inputs / sizeof *inputs, &params, sizeof params);
    heads = apply(c, "PERMUTE", heads, (decant_op_params){.permute = {{0, 2, 1, 3}}});
    return apply(c, "CONT", heads, (decant_op_params){.shape = shape_of(c, node)});
}

/* Where a length is symbolic, the check of the same node with plain numbers has to do. */
static void check_result(Capturer *c, const HostTensor *node, decant_value result) {
    decant_size shape[AXES];
    bool agrees = decant_graph_describe(c->g, result, shape) == node->type;
    for (size_t i = 0; i < AXES; i++)
        if (shape[i] >= 0 && shape[i] != node->shape[i]) agrees = false;
    if (!agrees) fail(c, DECANT_UNSUPPORTED, "%s: a result of this type or shape is not supported", host.op_desc(node));
}

/* How many of a tensor's axes lie further inside than this one. */
static int32_t rank_by_stride(const HostTensor *tensor, int axis) {
    const size_t *strides = tensor->strides;
    int32_t rank = 0;
    for (int other = 0; other < AXES; other++)
        if (strides[other] < strides[axis] || (strides[other] == strides[axis] && other < axis)) rank++;
    return rank;
}

/* The memory of a result whose axes lie in another order, as a convolution's do if its channels are innermost. */
static decant_value laid_out(Capturer *c, const HostTensor *node, decant_value result) {
    decant_op_params order = {0};
    for (int axis = 0; axis < AXES; axis++)
        order.permute.axes[axis] = rank_by_stride(node, axis);
    if ((size_t)host.nelements(node) * host.type_size(node->type) != host.nbytes(node))
        fail(c, DECANT_UNSUPPORTED, "%s: a result with gaps is not supported", host.op_desc(node));
    return apply(c, "CONT", apply(c, "PERMUTE", result, order), (decant_op_params){.shape = flat_shape_of(c, node)});
}

/* Up to ggml 0.14 the state may come as [size*size*heads, snapshots, sequences], and snapshots then go oldest first. */
static decant_value delta_state(Capturer *c, const HostTensor *node, decant_value state) {
    const int64_t *given = node->sources[DELTA_NET_STATE]->shape;
    const int64_t *values = node->sources[DELTA_NET_V]->shape;
    if (given[0] == values[0] && given[1] == values[0]) return state;
    if (given[1] > 1) fail(c, DECANT_UNSUPPORTED, "GATED_DELTA_NET: snapshots of a flat state are not supported");
    decant_shape_params symbolic = shape_of(c, node->sources[DELTA_NET_V]);
    const decant_size *v = symbolic.shape;
    return apply(c, "RESHAPE", state, (decant_op_params){.shape = {{v[0], v[0], v[1], v[3]}}});
}

/* The scale is an input, so that one compiled graph serves every value. */
static decant_value scale_adapter(Capturer *c, const HostTensor *node, decant_value x) {
    CapturePort port = {.kind = PORT_SCALE, .place = place_of(c->from.outline, node)};
    const char *name = add_port(c, &c->capture->inputs, port, "scale#", "");
    decant_value scale = decant_graph_input(c->g, name, DECANT_TYPE_F32, (decant_size[]){1, 1, 1, 1}, NULL, 0);
    return decant_graph_op(c->g, "MUL", (decant_value[]){x, scale}, 2, NULL, 0);
}

static decant_value compute(Capturer *c, const HostTensor *node) {
    decant_value inputs[MAX_SOURCES] = {{0}};
    for (size_t i = 0; i < MAX_SOURCES; i++)
        if (node->sources[i] != node) inputs[i] = value_of(c, source_of(c, node, i)); /* a cast is its own target */
    if (is_op(node, "ADD") && node->type != node->sources[0]->type)
        inputs[0] = apply(c, "CPY", inputs[0], (decant_op_params){.cast.type = node->type});
    if (is_op(node, "GATED_DELTA_NET")) inputs[DELTA_NET_STATE] = delta_state(c, node, inputs[DELTA_NET_STATE]);
    decant_value result = emit(c, node, inputs); /* which refuses any parameter or source that we do not know */
    if (is_adapter_scale(node)) return scale_adapter(c, node, inputs[0]);
    return result;
}

static void add_node(Capturer *c, const HostTensor *node) {
    if (clears_state(node)) { /* scaling by 0 would keep a NaN */
        decant_value view = view_of(c, memory_of(c, node->owner, false), node);
        decant_value zeroes = decant_graph_op(c->g, "FILL", &view, 1, NULL, 0);
        decant_graph_op(c->g, "CPY", (decant_value[]){zeroes, view}, 2, NULL, 0);
        c->settled = place_of(c->from.outline, node) + 1;
        return;
    }
    decant_value result = fused_attention(c, node);
    if (!result.node) result = compute(c, node);
    decant_graph_name(c->g, result, node->name);
    check_result(c, node, result);
    CapturedTensor *entry = entry_of(c, node);
    if (!node->owner) {
        entry->memory = host.is_contiguous(node) ? result : laid_out(c, node, result);
        return;
    }
    if (!is_op(node, "CPY") && !is_op(node, "SET_ROWS"))
        result = decant_graph_op(c->g, "CPY", (decant_value[]){result, value_of(c, node->sources[0])}, 2, NULL, 0);
    entry->value = result;
    c->settled = place_of(c->from.outline, node) + 1;
}

/* A result goes to ggml's memory if it is marked as one, if a node elsewhere reads it, or if none at all does. */
static void add_outputs(Capturer *c) {
    const Outline *outline = c->from.outline;
    for (size_t i = c->from.first; i < c->from.end; i++) {
        const HostTensor *node = outline->tensors[i];
        int32_t readers = outline->readers[i];
        int32_t own_reads = node->sources[1] == node ? 1 : 0; /* a cast is its own target */
        bool is_last = readers == own_reads;
        if (!host.is_empty(node) && (node->flags & FLAG_OUTPUT || readers > c->entries[i].readers || is_last))
            entry_of(c, root_of(node))->is_wanted = true;
    }
    for (size_t i = c->from.first; i < c->from.end; i++) {
        if (!c->entries[i].is_wanted || !does_work(outline->tensors[i])) continue;
        decant_graph_output(c->g, add_tensor_port(c, &c->capture->outputs, outline->tensors[i], false, ""),
                            c->entries[i].memory);
        c->capture->has_effect = true;
    }
}

bool capture_nodes(Capture *capture, const Excerpt *excerpt, decant_error *error) {
    const Outline *outline = excerpt->outline;
    capture->graph = decant_graph_create(error);
    if (!capture->graph) return false;
    Capturer c = {.capture = capture,
                  .g = capture->graph,
                  .from = *excerpt,
                  .entries = calloc(outline->count, sizeof(CapturedTensor)),
                  .settled = excerpt->first,
                  .error = error};
    if (!c.entries) {
        fail(&c, DECANT_NO_MEMORY, "out of memory");
        return false;
    }
    find_roles(&c);
    for (size_t i = excerpt->first; i < excerpt->end; i++)
        if (takes_part(outline->tensors[i], excerpt->packed)) add_node(&c, outline->tensors[i]);
    add_outputs(&c);
    free(c.entries);
    if (error->status) return false;
    return decant_graph_status(c.g, error) == DECANT_OK;
}

bool can_capture(const HostTensor *node, bool packed, decant_error *error) {
    Outline outline;
    Capture capture = {0};
    bool can = false;
    if (outline_node(&outline, node))
        can = capture_nodes(&capture, &(Excerpt){.outline = &outline, .end = 1, .packed = packed}, error);
    else
        *error = (decant_error){DECANT_NO_MEMORY, "out of memory"};
    capture_free(&capture);
    outline_free(&outline);
    return can;
}

/* ---- Bindings ---- */

static void bind_list(Bindings *list, const Outline *outline) {
    for (size_t i = 0; i < list->count; i++) {
        CapturePort *port = &list->ports[i];
        decant_binding *binding = &list->at[i];
        *binding = (decant_binding){.name = binding->name, .shape = {1, 1, 1, 1}, .data = &port->value};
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
