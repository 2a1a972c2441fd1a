#include "openvino/task_binder.h"

#include "source/graph.h"

enum { UNKNOWN = -1 };

static const Ir *ir_of(const TaskBinder *binder) { return binder->compiled->serialized.ir; }

bool task_binder_init(TaskBinder *binder, const Compiled *compiled, const decant_graph *graph,
                      const decant_options *options, Error *err) {
    const Ir *g = compiled->serialized.ir;
    *binder = (TaskBinder){.address = &binder->table, .compiled = compiled, .graph = graph};
    binder->table =
        (TaskTable){&compiled->serialized.kernels, .count = g->tasks.count, options->progress, options->user};
    if (!g->tasks.count) return true;
    binder->table.tasks = heap_array(g->tasks.count, sizeof(Task), err);
    binder->values = heap_array(g->sizes.names.count, sizeof *binder->values, err);
    return !failed(err) &&
           compiled_bind(compiled, &(Binding){TASK_TABLE_INPUT, &binder->address, 1, {sizeof(TaskTable *)}}, 1, err);
}

void task_binder_free(TaskBinder *binder) {
    free(binder->table.tasks);
    free(binder->values);
}

const decant_binding *binding_named(const decant_binding *bindings, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(bindings[i].name, name)) return &bindings[i];
    return NULL;
}

/* Any other input may happen to have a symbol's name, but never the very same string. */
static bool is_own_input(const Ir *g, const char *input, size_t symbol) {
    if (strcmp(input, g->sizes.names.at[symbol]) != 0) return false;
    Value parameter = ir_find(g, &g->parameters, input);
    return parameter.node && ir_node(g, parameter)->name == g->sizes.names.at[symbol];
}

bool task_binder_gives(const TaskBinder *binder, const char *input) {
    const Ir *g = ir_of(binder);
    for (size_t i = 0; i < g->sizes.names.count && binder->table.count; i++)
        if (is_own_input(g, input, i)) return true;
    return !strcmp(input, TASK_TABLE_INPUT);
}

/* ---- Sizes ---- */

typedef struct {
    TaskBinder *binder;
    const SizeTable *sizes;
    const decant_binding *bindings;
    size_t count;
    Error *err;
} Call;

static size_t evaluate(const Call *call, Size size) {
    if (size_is_constant(size)) return (size_t)size;
    Polynomial p = size_polynomial(call->sizes, size);
    int64_t sum = 0;
    bool overflows = false;
    for (const Term *term = p.terms; term < p.terms + MAX_TERMS && term->coefficient; term++) {
        int64_t product = term->coefficient;
        for (size_t i = 0; i < MAX_DEGREE && term->symbols[i]; i++) {
            size_t symbol = term->symbols[i] - 1U;
            if (call->binder->values[symbol] < 0)
                return fail(call->err, DECANT_BAD_ARGUMENT, "symbol %s has no binding", call->sizes->names.at[symbol]);
            overflows |= __builtin_mul_overflow(product, call->binder->values[symbol], &product);
        }
        overflows |= __builtin_add_overflow(sum, product, &sum);
    }
    if (sum >= 0 && !overflows) return (size_t)sum;
    return fail(call->err, DECANT_BAD_ARGUMENT, "the size %s is negative or too large",
                size_text(call->sizes, size).text);
}

/* From an input that has the symbol as an axis, or else from a binding of its own. */
static void read_symbols(const Call *call) {
    const Source *source = call->binder->graph;
    int64_t *values = call->binder->values;
    for (size_t i = 0; i < call->sizes->names.count; i++)
        values[i] = UNKNOWN;
    for (const SourceNode *n = source->nodes.at; n < source->nodes.at + source->nodes.count; n++) {
        for (size_t axis = 0; axis < AXES && n->op == OP_INPUT; axis++) {
            if (!size_name(call->sizes, n->shape[axis])) continue;
            int64_t *value = &values[size_polynomial(call->sizes, n->shape[axis]).terms[0].symbols[0] - 1];
            const decant_binding *binding = *value < 0 ? binding_named(call->bindings, call->count, n->name) : NULL;
            if (binding) *value = binding->shape[axis];
        }
    }
    for (size_t i = 0; i < call->sizes->names.count; i++) {
        const char *name = call->sizes->names.at[i];
        const decant_binding *own = values[i] < 0 ? binding_named(call->bindings, call->count, name) : NULL;
        if (own) values[i] = *(const int64_t *)own->data;
    }
}

static void check_inputs(const Call *call) {
    const Source *source = call->binder->graph;
    for (const SourceNode *n = source->nodes.at; n < source->nodes.at + source->nodes.count; n++) {
        const decant_binding *binding = n->op == OP_INPUT ? binding_named(call->bindings, call->count, n->name) : NULL;
        for (size_t axis = 0; axis < AXES && binding; axis++)
            if ((size_t)binding->shape[axis] != evaluate(call, n->shape[axis]))
                fail(call->err, DECANT_BAD_ARGUMENT, "the binding of %s does not have the shape %s", n->name,
                     shape_text(call->sizes, n->shape, AXES).text);
    }
}

/* ---- Tasks ---- */

static bool lies_inside(const Strided *view, size_t offset, size_t room) {
    size_t end = offset + view->type->block_bytes, reach;
    for (size_t axis = 0; axis < AXES; axis++)
        if (!view->shape[axis]) return true;
    for (size_t axis = 0; axis < AXES; axis++) {
        size_t length = axis ? view->shape[axis] : view->shape[0] / view->type->block_weights;
        if (__builtin_mul_overflow(length - 1, view->strides[axis], &reach) || __builtin_add_overflow(end, reach, &end))
            return false;
    }
    return end <= room;
}

static Operand bind_operand(const Call *call, const IrOperand *symbolic) {
    if (!symbolic->type) return (Operand){0};
    Operand operand = {{.type = symbolic->type}, symbolic->port, evaluate(call, symbolic->offset)};
    for (size_t axis = 0; axis < AXES; axis++) {
        operand.view.shape[axis] = evaluate(call, symbolic->shape[axis]);
        operand.view.strides[axis] = evaluate(call, symbolic->strides[axis]);
    }
    if (!lies_inside(&operand.view, operand.offset, evaluate(call, symbolic->room)))
        fail(call->err, DECANT_BAD_ARGUMENT, "a view of %s ends past its memory",
             symbolic->input ? symbolic->input : "a value");
    if (!symbolic->input) return operand;
    const decant_binding *binding = binding_named(call->bindings, call->count, symbolic->input);
    if (binding)
        operand.view.data = (char *)binding->data + operand.offset;
    else
        fail(call->err, DECANT_BAD_ARGUMENT, "input %s has no binding", symbolic->input);
    return operand;
}

bool task_binder_bind(TaskBinder *binder, const decant_binding *bindings, size_t count, Error *err) {
    const Ir *g = ir_of(binder);
    if (!g->tasks.count) return true;
    Call call = {binder, &g->sizes, bindings, count, err};
    read_symbols(&call);
    check_inputs(&call);
    for (size_t i = 0; i < g->tasks.count && !failed(err); i++) {
        const IrTask *symbolic = &g->tasks.at[i];
        Task *task = &binder->table.tasks[i];
        *task = (Task){symbolic->kind, .attention = symbolic->attention, .rows = evaluate(&call, symbolic->rows)};
        for (size_t j = 0; j < OPERANDS; j++)
            task->operands[j] = bind_operand(&call, &symbolic->operands[j]);
    }
    for (size_t i = 0; i < g->sizes.names.count && !failed(err); i++) {
        const char *name = g->sizes.names.at[i];
        if (!is_own_input(g, name, i)) continue;
        if (binder->values[i] < 0) fail(err, DECANT_BAD_ARGUMENT, "symbol %s has no binding", name);
        compiled_bind(binder->compiled, &(Binding){name, &binder->values[i], 1, {1}}, 1, err);
    }
    return !failed(err);
}
