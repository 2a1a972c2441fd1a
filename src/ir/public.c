/* The IR, as a caller's pass sees it. */
#include "decant_pass.h"
#include "ir/build.h"

_Static_assert(MAX_RANK <= COUNT(((decant_ir_type){0}).dims), "every shape must fit the public type");

static decant_ir_value handed_out(Value v) { return (decant_ir_value){v.node, v.port}; }

static bool is_ours(const Ir *g, decant_ir_value v) {
    return v.node && v.node < g->nodes.count && v.port < g->nodes.at[v.node].output_count;
}

static Value taken_in(Ir *g, decant_ir_value v) {
    if (!is_ours(g, v)) return ir_fail(g, DECANT_BAD_INPUT, "a value is not from this graph");
    return (Value){v.node, v.port};
}

/* Callers have no strings. */
static bool find_element(const char *name, Element *found) {
    for (Element element = F32; element < STRING; element++) {
        if (strcmp(element_info(element)->name, name) != 0) continue;
        *found = element;
        return true;
    }
    return false;
}

static TensorType type_from(Ir *g, const decant_ir_type *theirs) {
    TensorType type = {.shape.rank = (int)MIN(theirs->rank, MAX_RANK)};
    bool is_known = find_element(theirs->element, &type.element);
    if (!is_known || theirs->rank > MAX_RANK)
        ir_fail(g, DECANT_UNSUPPORTED, "a tensor of %s with %zu axes is not supported", theirs->element, theirs->rank);
    for (int i = 0; i < type.shape.rank; i++) {
        type.shape.dims[i] = theirs->dims[i];
        if (!size_is_valid(&g->sizes, theirs->dims[i])) ir_fail(g, DECANT_BAD_INPUT, "a size is not from this graph");
    }
    return failed(g->err) ? (TensorType){0} : type;
}

bool decant_ir_cache_write(const decant_ir *ir, size_t index, decant_ir_write *write) {
    size_t passed = 0;
    for (uint32_t i = 0; i < ir->nodes.count; i++) {
        const IrNode *node = &ir->nodes.at[i];
        if (node->op != IR_SET_ROWS || !node->cache) continue;
        if (passed < index) {
            passed++;
            continue;
        }
        *write = (decant_ir_write){.cache = node->cache,
                                   .target = handed_out(node->inputs[WRITE_TARGET]),
                                   .rows = handed_out(node->inputs[WRITE_ROWS]),
                                   .ids = handed_out(node->inputs[WRITE_IDS]),
                                   .result = {.node = i}};
        return true;
    }
    return false;
}

decant_ir_type decant_ir_type_of(const decant_ir *ir, decant_ir_value value) {
    TensorType ours = ir_type(ir, is_ours(ir, value) ? (Value){value.node, value.port} : (Value){0});
    decant_ir_type type = {.element = element_info(ours.element)->name, .rank = (size_t)ours.shape.rank};
    memcpy(type.dims, ours.shape.dims, type.rank * sizeof *type.dims);
    return type;
}

decant_ir_value decant_ir_constant(decant_ir *ir, const decant_ir_type *type, const void *data) {
    TensorType ours = type_from(ir, type);
    if (!size_is_constant(ir_count(ir, ours.shape))) ir_fail(ir, DECANT_BAD_INPUT, "a constant needs a plain shape");
    return handed_out(ir_constant(ir, ours, data));
}

/* A name that can stand in XML as it is. */
static const char *keep_word(Ir *g, const char *word) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    if (!*word || word[strspn(word, allowed)]) ir_fail(g, DECANT_BAD_INPUT, "'%s' is not a valid name", word);
    return arena_format(&g->arena, g->err, "%s", word);
}

static const char *join_attributes(Ir *g, const char *const *attributes) {
    if (!attributes) return "";
    Text text = {.err = g->err};
    for (const char *const *pair = attributes; pair[0] && pair[1]; pair += 2) {
        const char *name = keep_word(g, pair[0]);
        const char *value = pair[1];
        text_format(&text, "%s%s=\"", text.count ? " " : "", name);
        text_append_xml(&text, str_of(value));
        text_format(&text, "\"");
    }
    const char *joined = arena_format(&g->arena, g->err, "%s", text_str(&text).data);
    free(text.at);
    return joined;
}

decant_ir_value decant_ir_op(decant_ir *ir, const char *op, const char *opset, const char *const *attributes,
                             const decant_ir_value *inputs, size_t input_count, const decant_ir_type *type) {
    TensorType output = type_from(ir, type);
    IrNode node = {.op = IR_FOREIGN,
                   .inputs = arena_array(&ir->arena, input_count, sizeof(Value), ir->err),
                   .outputs = &output,
                   .output_count = 1,
                   .attributes = join_attributes(ir, attributes),
                   .name = ir->origin,
                   .foreign = {keep_word(ir, op), keep_word(ir, opset)}};
    for (; node.input_count < input_count && !failed(ir->err); node.input_count++)
        node.inputs[node.input_count] = taken_in(ir, inputs[node.input_count]);
    return handed_out(ir_add_node(ir, node));
}

void decant_ir_replace(decant_ir *ir, decant_ir_value old, decant_ir_value replacement) {
    Value from = taken_in(ir, old);
    Value to = taken_in(ir, replacement);
    NodeList sources = ir_sources(ir, 1, &to);
    if (node_list_has(&sources, from.node))
        ir_fail(ir, DECANT_BAD_INPUT, "a replacement is computed from the value that it replaces");
    free(sources.at);
    ir_replace(ir, from, to);
}
