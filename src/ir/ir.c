#include "ir/ir.h"

#include "base/limits.h"
#include "ops/chain.h"

static const ElementInfo elements[] = {
    /* name, precision, bits */
    [F32] = {"f32", "FP32", 32},
    [F16] = {"f16", "FP16", 16},
    [BF16] = {"bf16", "BF16", 16},
    [I64] = {"i64", "I64", 64},
    [I32] = {"i32", "I32", 32},
    [I16] = {"i16", "I16", 16},
    [I8] = {"i8", "I8", 8},
    [U8] = {"u8", "U8", 8},
    [I4] = {"i4", "I4", 4},
    [U4] = {"u4", "U4", 4},
    [BOOLEAN] = {"boolean", "BOOL", 8},
    [STRING] = {"string", "STRING", 0},
};

static const struct {
    OpName name;
    const char *attributes;
} ops[] = {
    [IR_POISON] = {.name = {"Poison", NULL}, .attributes = ""},
#define IR_OP(id, type, opset, defaults) [IR_##id] = {.name = {type, opset}, .attributes = (defaults)},
#include "ir/ops.def"
};

const ElementInfo *element_info(Element element) { return &elements[element]; }
OpName ir_op_name(const IrNode *node) { return node->op == IR_FOREIGN ? node->foreign : ops[node->op].name; }

Ir *ir_create(const SizeTable *sizes, Error *err) {
    Ir *g = heap_array(1, sizeof *g, err);
    if (!g) return NULL;
    *g = (Ir){.err = err, .sizes.err = err, .origin = ""};
    sizes_copy(&g->sizes, sizes);
    IrNode poison = {.outputs = arena_array(&g->arena, 1, sizeof(TensorType), err), .output_count = 1};
    if (!failed(err)) (void)vec_push(&g->nodes, poison, err);
    if (!failed(err)) return g;
    ir_destroy(g);
    return NULL;
}

void ir_destroy(Ir *g) {
    if (!g) return;
    arena_free(&g->arena);
    sizes_free(&g->sizes);
    map_free(&g->known);
    free(g->nodes.at);
    free(g->parameters.at);
    free(g->roots.at);
    free(g->pairs.at);
    free(g->attended.at);
    free(g->notes.at);
    free(g->tasks.at);
    free(g->paged_ops.at);
    free(g);
}

Size ir_dim(const Ir *g, Value v, int axis) {
    Shape shape = ir_shape(g, v);
    if (axis < 0) axis += shape.rank;
    return axis >= 0 && axis < shape.rank ? shape.dims[axis] : 1;
}

Size ir_count(Ir *g, Shape shape) { return size_product(&g->sizes, shape.dims, shape.rank); }
bool same_shape(Shape a, Shape b) { return a.rank == b.rank && !memcmp(a.dims, b.dims, (size_t)a.rank * sizeof(Size)); }
SizeText ir_shape_text(const Ir *g, Shape shape) { return shape_text(&g->sizes, shape.dims, shape.rank); }

void ir_note(Ir *g, const char *key, Str value) { (void)vec_push(&g->notes, ((Note){key, value}), g->err); }

Value ir_fail(Ir *g, decant_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fail_with_list(g->err, status, format, args);
    va_end(args);
    return (Value){0};
}

/* ---- Adding nodes ---- */

enum { SMALL_CONSTANT = 1024 };

static void key_add(Text *key, const void *bytes, size_t size) { text_append(key, (Str){size ? bytes : "", size}); }

static void key_add_shape(Text *key, const Shape *shape) {
    key_add(key, &shape->rank, sizeof shape->rank);
    key_add(key, shape->dims, (size_t)shape->rank * sizeof(Size));
}

/* Bytes that are equal exactly for nodes that compute the same. A large constant counts by its address. */
static void make_key(Text *key, const IrNode *node) {
    key_add(key, (uint32_t[]){node->op, node->input_count, node->output_count}, 3 * sizeof(uint32_t));
    key_add(key, node->inputs, node->input_count * sizeof(Value));
    for (uint32_t i = 0; i < node->output_count; i++) {
        key_add(key, &node->outputs[i].element, sizeof(Element));
        key_add_shape(key, &node->outputs[i].shape);
    }
    if (node->op == IR_SIZES) key_add_shape(key, &node->sizes);
    if (node->op == IR_CONST) {
        const Blob *blob = &node->blob;
        bool by_value = blob->bytes && blob->size <= SMALL_CONSTANT;
        key_add(key, &by_value, sizeof by_value);
        if (by_value)
            key_add(key, blob->bytes, blob->size);
        else
            key_add(key, blob, sizeof *blob);
    }
    text_append(key, str_of(node->attributes));
}

/* Gives 0 after any failure. */
static uint32_t append_node(Ir *g, IrNode node, Str key) {
    if (failed(g->err)) return 0;
    if (!within_limit(g->nodes.count, MAX_IR_NODES, "OpenVINO ops in a model", g->err)) return 0;
    node.origin = g->origin;
    node.inputs = arena_copy(&g->arena, node.inputs, node.input_count * sizeof(Value), g->err);
    node.outputs = arena_copy(&g->arena, node.outputs, node.output_count * sizeof(TensorType), g->err);
    key.data = arena_copy(&g->arena, key.data, key.length, g->err);
    if (failed(g->err)) return 0;

    uint32_t index = (uint32_t)g->nodes.count;
    if (!vec_push(&g->nodes, node, g->err)) return 0;
    if (!node.name) map_put(&g->known, key, (int32_t)index, g->err);
    return index;
}

static uint32_t find_or_append(Ir *g, IrNode node, Str key) {
    if (!node.name) {
        int32_t equal = map_get(&g->known, key);
        if (equal != MAP_ABSENT) return (uint32_t)equal;
    }
    return append_node(g, node, key);
}

Value ir_add_node(Ir *g, IrNode node) {
    for (uint32_t i = 0; i < node.input_count; i++)
        if (!node.inputs[i].node) return ir_fail(g, DECANT_FAILED, "%s lacks input %u", ir_op_name(&node).type, i);
    if (!node.attributes) node.attributes = ops[node.op].attributes;
    Text key = {.err = g->err};
    make_key(&key, &node);
    uint32_t index = find_or_append(g, node, text_str(&key));
    free(key.at);
    if (failed(g->err)) return (Value){0};
    return (Value){index, 0};
}

Value ir_copy(Ir *g, Value x) {
    IrNode node = *ir_node(g, x);
    node.name = node.origin;
    return ir_port(ir_add_node(g, node), x.port);
}

/* ---- Walking and rewriting ---- */

typedef struct {
    uint32_t node, next_input;
} Visit;

/* Depth first, without recursion: a graph is as deep as its model. `stack` and `order` have room for every node. */
static void walk(const Ir *g, uint32_t root, bool *seen, Visit *stack, NodeList *order) {
    if (seen[root]) return;
    seen[root] = true;
    size_t depth = 0;
    stack[depth++] = (Visit){.node = root};
    while (depth) {
        Visit *top = &stack[depth - 1];
        const IrNode *node = &g->nodes.at[top->node];
        if (top->next_input == node->input_count) {
            order->at[order->count++] = top->node;
            depth--;
            continue;
        }
        uint32_t input = node->inputs[top->next_input++].node;
        if (seen[input]) continue;
        seen[input] = true;
        assert(depth < g->nodes.count);
        stack[depth++] = (Visit){.node = input};
    }
}

NodeList ir_sources(const Ir *g, size_t count, const Value *values) {
    NodeList order = {0};
    bool *seen = heap_array(g->nodes.count, sizeof *seen, g->err);
    Visit *stack = heap_array(g->nodes.count, sizeof *stack, g->err);
    if (!failed(g->err)) (void)vec_reserve(&order, g->nodes.count, g->err);
    for (size_t i = 0; i < count && !failed(g->err); i++)
        walk(g, values[i].node, seen, stack, &order);
    free(seen);
    free(stack);
    return order;
}

NodeList ir_order(const Ir *g) {
    Value *roots = heap_array(g->roots.count, sizeof *roots, g->err);
    for (size_t i = 0; i < g->roots.count && !failed(g->err); i++)
        roots[i].node = g->roots.at[i];
    NodeList reached = ir_sources(g, g->roots.count, roots);
    NodeList order = {0};
    for (size_t i = 0; i < g->parameters.count; i++) {
        if (g->keeps_unread_inputs || node_list_has(&reached, g->parameters.at[i]))
            (void)vec_push(&order, g->parameters.at[i], g->err);
    }
    for (size_t i = 0; i < reached.count; i++) {
        const IrNode *node = &g->nodes.at[reached.at[i]];
        if (node->op != IR_PARAMETER)
            (void)vec_push(&order, reached.at[i], g->err);
        else if (!node_list_has(&g->parameters, reached.at[i]))
            fail(g->err, DECANT_UNSUPPORTED, "input %s is read in a way that only the stateless form allows",
                 node->name);
    }
    free(roots);
    free(reached.at);
    if (failed(g->err)) order.count = 0;
    return order;
}

Value ir_find(const Ir *g, const NodeList *list, const char *name) {
    for (size_t i = 0; i < list->count; i++) {
        const IrNode *node = &g->nodes.at[list->at[i]];
        if (node->op != IR_ASSIGN && !strcmp(node->name, name)) return (Value){list->at[i], 0};
    }
    return (Value){0};
}

void ir_replace(Ir *g, Value old, Value new) {
    if (ir_element(g, old) != ir_element(g, new) || !same_shape(ir_shape(g, old), ir_shape(g, new)))
        ir_fail(g, DECANT_UNSUPPORTED, "%s is %s%s where %s%s is needed", ir_node(g, old)->origin,
                element_info(ir_element(g, old))->name, ir_shape_text(g, ir_shape(g, old)).text,
                element_info(ir_element(g, new))->name, ir_shape_text(g, ir_shape(g, new)).text);
    for (size_t n = 0; n < g->nodes.count && !failed(g->err); n++) {
        for (uint32_t i = 0; i < g->nodes.at[n].input_count; i++)
            if (same_value(g->nodes.at[n].inputs[i], old)) g->nodes.at[n].inputs[i] = new;
    }
}

static void substitute_in(Ir *g, Shape *shape, Size symbol, Size size) {
    for (int i = 0; i < shape->rank; i++)
        shape->dims[i] = size_substitute(&g->sizes, shape->dims[i], symbol, size);
}

void ir_substitute(Ir *g, Size symbol, Size size) {
    for (IrNode *node = g->nodes.at; node < g->nodes.at + g->nodes.count; node++) {
        for (uint32_t i = 0; i < node->output_count; i++)
            substitute_in(g, &node->outputs[i].shape, symbol, size);
        if (node->op == IR_SIZES) substitute_in(g, &node->sizes, symbol, size);
    }
}

bool node_list_has(const NodeList *list, uint32_t node) {
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i] == node) return true;
    return false;
}

void node_list_remove(NodeList *list, uint32_t node) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i] != node) list->at[kept++] = list->at[i];
    list->count = kept;
}
