/* Paged ops. Their stores and tables become inputs of the model, whose lengths OpenVINO learns only when it runs. */
#include "source/page.h"
#include "translate/translator.h"

/* An input of rank 1, which is made by its first reader. */
static Value shared_input(Ir *g, const char *name, Element element) {
    Value input = ir_find(g, &g->parameters, name);
    if (input.node) return input;
    Size length = size_symbol(&g->sizes, "any length");
    return ir_parameter(g, name, (TensorType){element, SHAPE(length)}, (decant_input_params){0});
}

static Value port_value(Ir *g, const PagedNode *paged, size_t port, const Value in[]) {
    bool attends = paged->op.kind == PAGED_ATTENTION;
    switch (port) {
    case PAGED_STORE: return shared_input(g, paged->store, U8);
    case PAGED_VALUE_STORE: return shared_input(g, paged->value_store, U8);
    case PAGED_TOKEN_BEGINS: return shared_input(g, paged->segments ? paged->segments : TOKEN_BEGINS_INPUT, I32);
    case PAGED_PAST_LENGTHS: return shared_input(g, PAST_LENGTHS_INPUT, I32);
    case PAGED_ENTRIES: return shared_input(g, attends ? blocks_input(paged->group) : SLOTS_INPUT, I32);
    case PAGED_ENTRY_BEGINS: return shared_input(g, attends ? BLOCK_BEGINS_INPUT : SLOT_BEGINS_INPUT, I32);
    case PAGED_TOKEN_TYPES: return shared_input(g, TOKEN_TYPES_INPUT, I32);
    default: return ir_unreshaped(g, in[port]);
    }
}

Value translate_paged(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const PagedOp *op = &n->paged->op;
    Value inputs[PAGED_PORTS];
    uint32_t count = 0;
    for (size_t port = 0; port < PAGED_PORTS; port++) {
        if (op->has_port[port]) inputs[count++] = port_value(g, n->paged, port, in);
    }
    Size tokens = 1;
    size_divides(&g->sizes, (Size)op->width, ir_count(g, shape_of(n)), &tokens);
    TensorType type = {F32, SHAPE(tokens, (Size)op->width)};
    const char *attributes = arena_format(&g->arena, g->err, "number=\"%zu\"", g->paged_ops.count);
    IrNode node = {.op = op->kind == PAGED_ATTENTION ? IR_PAGED_ATTENTION : IR_PAGED_RECURRENCE,
                   .inputs = inputs,
                   .input_count = count,
                   .outputs = &type,
                   .output_count = 1,
                   .attributes = attributes,
                   .number = g->paged_ops.count};
    if (!vec_push(&g->paged_ops, op, g->err)) return (Value){0};
    return ir_add_node(g, node);
}
