/* The driver: it walks the plan, prepares each translator's inputs, and names the model's inputs and outputs. */
#include "translate/translator.h"

static Translator *const translators[OP_COUNT] = {
    [OP_PAGED] = translate_paged,
#define OP(name, signature, rule, translator, params) [OP_##name] = translate_##translator,
#include "source/ops.def"
};

Element element_of(Ir *g, const Type *type) {
    switch (type->id) {
    case TYPE_F32: return F32;
    case TYPE_F16: return F16;
    case TYPE_BF16: return BF16;
    case TYPE_I8: return I8;
    case TYPE_I16: return I16;
    case TYPE_I32: return I32;
    case TYPE_I64: return I64;
    default: ir_fail(g, DECANT_UNSUPPORTED, "type %s is not supported here", type->name); return F32;
    }
}

static Value translate_op(Ir *g, const Translation *t, const SourceNode *n) {
    bool moves_data = n->is_view || n->op == OP_CONT || n->op == OP_CPY || n->op == OP_SET_ROWS;
    Value in[MAX_INPUTS];
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        in[i] = t->values[n->inputs[i]];
        if (!moves_data && source_input(t->source, n, i)->type->is_weight) in[i] = ir_convert(g, in[i], F32);
    }
    Value result = translators[n->op](g, t, n, in);
    if (moves_data) return result;
    return ir_convert(g, result, element_of(g, n->type));
}

static Value empty_tensor(Ir *g, const SourceNode *n) {
    Element element = F32;
    if (!n->type->bits) element = element_of(g, n->type);
    return ir_table(g, element, shape_of(n), "");
}

/* A node in place has no value unless it is to be loaded. */
static Value translate_node(Ir *g, const Translation *t, const SourceNode *n, bool is_loaded) {
    bool in_place = source_is_in_place(t->source, n);
    if (n->op == OP_INPUT && !in_place) return t->values[n->root];
    if (!ir_count(g, shape_of(n))) return empty_tensor(g, n);
    if (in_place) {
        if (is_task(t, n)) translate_task(g, t, n);
        if (!is_loaded) return (Value){0};
        return load_view(g, t, n);
    }
    if (is_task(t, n)) return translate_task(g, t, n);
    if (is_cut_by_task(g, t, n)) return load_view(g, t, n);
    if (n->op == OP_WEIGHT) return ir_reshape(g, portable_weight(g, t, n, 2), shape_of(n));
    return ir_reshape(g, translate_op(g, t, n), shape_of(n));
}

/* All inputs come first and in their order, since even an unread one may give a symbol its value. */
static void add_parameters(Ir *g, const Translation *t) {
    for (size_t i = 0; i < t->source->nodes.count && !failed(g->err); i++) {
        const SourceNode *n = &t->source->nodes.at[i];
        if (n->op != OP_INPUT) continue;
        g->origin = n->name;
        if (!n->input.in_place)
            t->values[i] = ir_parameter(g, n->name, (TensorType){element_of(g, n->type), shape_of(n)}, n->input);
        else if (!t->aims.tasks)
            fail(g->err, DECANT_UNSUPPORTED, "only a runner with packed weights can work in place");
        error_wrap(g->err, "input %s", n->name);
    }
}

/* How many nodes, from place `first` of the plan's order on, are translated together. */
static size_t count_together(const FusionPlan *plan, size_t first) {
    uint32_t group = plan->groups[plan->order.at[first]];
    if (!group) return 1;
    size_t end = first + 1;
    while (end < plan->order.count && plan->groups[plan->order.at[end]] == group)
        end++;
    return end - first;
}

static void add_nodes(Ir *g, const Translation *t) {
    const FusionPlan *plan = t->plan;
    bool *loads = heap_array(t->source->nodes.count, sizeof *loads, g->err);
    if (!loads) return;
    mark_loads(t, loads);
    size_t done = 0;
    while (done < plan->order.count && !failed(g->err)) {
        uint32_t index = plan->order.at[done];
        const SourceNode *n = &t->source->nodes.at[index];
        size_t count = count_together(plan, done);
        g->origin = *n->name ? n->name : source_op_name(n->op);
        if (plan->groups[index])
            translate_group(g, t, plan->order.at + done, count);
        else
            t->values[index] = translate_node(g, t, n, loads[index]);
        error_wrap(g->err, "%s (%s)", *n->name ? n->name : "unnamed", source_op_name(n->op));
        done += count;
    }
    free(loads);
}

static void add_results(Ir *g, const Translation *t) {
    const Source *source = t->source;
    g->origin = "";
    for (const SourceOutput *output = source->outputs.at; output < vec_end(&source->outputs); output++) {
        Value x = ir_convert(g, t->values[output->node], element_of(g, source->nodes.at[output->node].type));
        Value result = ir_result(g, output->name, x);
        if (output == source_main_output(source)) g->main_result = result.node;
    }
    for (size_t i = 0; i < source->nodes.count; i++) {
        const SourceNode *n = &source->nodes.at[i];
        if (!source_is_written_cache(n) || n->input.in_place) continue;
        Pair pair = {
            .input = n->name, .output = arena_format(&g->arena, g->err, "%s_out", n->name), .role = n->input.role};
        if (ir_find(g, &g->roots, pair.output).node)
            fail(g->err, DECANT_BAD_INPUT, "two outputs would be named %s", pair.output);
        ir_result(g, pair.output, t->values[n->newest]);
        (void)vec_push(&g->pairs, pair, g->err);
    }
    await_stores(g);
    if (!g->roots.count) fail(g->err, DECANT_BAD_INPUT, "the graph has no output, and writes no cache");
}

/* The last product before the logits. A graph whose outputs have no roles, such as llama.cpp's, ends in its head. */
static const SourceNode *find_head(const Source *source) {
    const SourceOutput *output = source_main_output(source);
    if (!output || output->role == DECANT_OUTPUT_HIDDEN) return NULL;
    size_t last = output->role == DECANT_OUTPUT_LOGITS ? output->node : source->nodes.count - 1;
    for (size_t i = last; i > 0; i--) {
        if (source->nodes.at[i].op == OP_MUL_MAT) return &source->nodes.at[i];
    }
    return NULL;
}

bool translate(Ir *g, const Source *source, const FusionPlan *plan, Aims aims) {
    Translation t = {.source = source, .plan = plan, .aims = aims, .head = find_head(source)};
    t.values = heap_array(source->nodes.count, sizeof *t.values, g->err);
    g->exact_products = aims.exact;
    if (!t.values) return false;
    add_parameters(g, &t);
    add_nodes(g, &t);
    add_results(g, &t);
    free(t.values);
    return !failed(g->err);
}
