#include "openvino/task_binder.h"

#include "source/graph.h"

enum { UNKNOWN = -1 };

static const Ir *ir_of(const TaskBinder *binder) { return binder->compiled->serialized.ir; }

bool task_binder_init(TaskBinder *binder, const Compiled *compiled, const decant_graph *graph,
                      const decant_options *options, Error *err) {
    const Ir *g = compiled->serialized.ir;
    *binder = (TaskBinder){.address = &binder->table, .compiled = compiled, .graph = graph};
    binder->table = (TaskTable){.kernels = &compiled->serialized.kernels,
                                .count = g->tasks.count,
                                .progress = options->progress,
                                .user = options->user};
    if (!g->tasks.count) return true;
    binder->table.tasks = heap_array(g->tasks.count, sizeof(Task), err);
    binder->values = heap_array(g->sizes.names.count, sizeof *binder->values, err);
    if (failed(err)) return false;
    const BridgeInput *input = compiled_input(compiled, TASK_TABLE_INPUT);
    return compiled_bind_list(compiled, input, &binder->address, sizeof(TaskTable *), err);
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
    if (!strcmp(input, TASK_TABLE_INPUT)) return true;
    if (!binder->table.count) return false;
    const Ir *g = ir_of(binder);
    for (size_t i = 0; i < g->sizes.names.count; i++)
        if (is_own_input(g, input, i)) return true;
    return false;
}

/* ---- Sizes ---- */

/* The arguments of one task_binder_bind. */
typedef struct {
    TaskBinder *binder;
    const SizeTable *sizes;
    const decant_binding *bindings;
    size_t count;
    Error *err;
} BinderCall;

static const decant_binding *find_binding(const BinderCall *call, const char *name) {
    return binding_named(call->bindings, call->count, name);
}

/* 0 after a failure. */
static size_t evaluate(const BinderCall *call, Size size) {
    if (size_is_constant(size)) return (size_t)size;
    Polynomial p = size_polynomial(call->sizes, size);
    int64_t sum = 0;
    bool overflows = false;
    for (const Term *term = p.terms; term < p.terms + MAX_TERMS && term->coefficient; term++) {
        int64_t product = term->coefficient;
        for (size_t i = 0; i < MAX_DEGREE && term->symbols[i]; i++) {
            size_t symbol = term->symbols[i] - 1U;
            if (call->binder->values[symbol] < 0) {
                fail(call->err, DECANT_BAD_ARGUMENT, "symbol %s has no binding", call->sizes->names.at[symbol]);
                return 0;
            }
            overflows |= __builtin_mul_overflow(product, call->binder->values[symbol], &product);
        }
        overflows |= __builtin_add_overflow(sum, product, &sum);
    }
    if (sum >= 0 && !overflows) return (size_t)sum;
    fail(call->err, DECANT_BAD_ARGUMENT, "the size %s is negative or too large", size_text(call->sizes, size).text);
    return 0;
}

static void read_symbols_of_input(const BinderCall *call, const SourceNode *input) {
    for (size_t axis = 0; axis < AXES; axis++) {
        if (!size_name(call->sizes, input->shape[axis])) continue;
        size_t symbol = size_polynomial(call->sizes, input->shape[axis]).terms[0].symbols[0] - 1U;
        if (call->binder->values[symbol] >= 0) continue;
        const decant_binding *binding = find_binding(call, input->name);
        if (binding) call->binder->values[symbol] = binding->shape[axis];
    }
}

/* From an input that has the symbol as an axis, or else from a binding of its own. */
static void read_symbols(const BinderCall *call) {
    const Source *source = call->binder->graph;
    int64_t *values = call->binder->values;
    for (size_t i = 0; i < call->sizes->names.count; i++)
        values[i] = UNKNOWN;
    for (const SourceNode *n = source->nodes.at; n < source->nodes.at + source->nodes.count; n++)
        if (n->op == OP_INPUT) read_symbols_of_input(call, n);
    for (size_t i = 0; i < call->sizes->names.count; i++) {
        if (values[i] >= 0) continue;
        const decant_binding *own = find_binding(call, call->sizes->names.at[i]);
        if (own) values[i] = *(const int64_t *)own->data;
    }
}

static void check_inputs(const BinderCall *call) {
    const Source *source = call->binder->graph;
    for (const SourceNode *n = source->nodes.at; n < source->nodes.at + source->nodes.count; n++) {
        if (n->op != OP_INPUT) continue;
        const decant_binding *binding = find_binding(call, n->name);
        if (!binding) continue;
        for (size_t axis = 0; axis < AXES; axis++) {
            if ((size_t)binding->shape[axis] != evaluate(call, n->shape[axis]))
                fail(call->err, DECANT_BAD_ARGUMENT, "the binding of %s does not have the shape %s", n->name,
                     shape_text(call->sizes, n->shape, AXES).text);
        }
    }
}

/* For the symbols that the compiled model takes as inputs. */
static void bind_symbols(const BinderCall *call) {
    const Ir *g = ir_of(call->binder);
    for (size_t i = 0; i < g->sizes.names.count && !failed(call->err); i++) {
        const char *name = g->sizes.names.at[i];
        if (!is_own_input(g, name, i)) continue;
        if (call->binder->values[i] < 0) fail(call->err, DECANT_BAD_ARGUMENT, "symbol %s has no binding", name);
        const Compiled *compiled = call->binder->compiled;
        compiled_bind_list(compiled, compiled_input(compiled, name), &call->binder->values[i], 1, call->err);
    }
}

/* ---- Tasks ---- */

static bool lies_inside(const Strided *view, size_t offset, size_t room) {
    for (size_t axis = 0; axis < AXES; axis++)
        if (!view->shape[axis]) return true;
    size_t end = offset + view->type->block_bytes;
    for (size_t axis = 0; axis < AXES; axis++) {
        size_t length = axis ? view->shape[axis] : view->shape[0] / view->type->block_weights;
        size_t reach;
        if (__builtin_mul_overflow(length - 1, view->strides[axis], &reach)) return false;
        if (__builtin_add_overflow(end, reach, &end)) return false;
    }
    return end <= room;
}

static Operand bind_operand(const BinderCall *call, const IrOperand *symbolic) {
    if (!symbolic->type) return (Operand){0};
    Operand operand = {.view.type = symbolic->type, .port = symbolic->port, .offset = evaluate(call, symbolic->offset)};
    for (size_t axis = 0; axis < AXES; axis++) {
        operand.view.shape[axis] = evaluate(call, symbolic->shape[axis]);
        operand.view.strides[axis] = evaluate(call, symbolic->strides[axis]);
    }
    if (!lies_inside(&operand.view, operand.offset, evaluate(call, symbolic->room)))
        fail(call->err, DECANT_BAD_ARGUMENT, "a view of %s ends past its memory",
             symbolic->input ? symbolic->input : "a value");
    if (!symbolic->input) return operand;
    const decant_binding *binding = find_binding(call, symbolic->input);
    if (binding)
        operand.view.data = (char *)binding->data + operand.offset;
    else
        fail(call->err, DECANT_BAD_ARGUMENT, "input %s has no binding", symbolic->input);
    return operand;
}

static Task bind_task(const BinderCall *call, const IrTask *symbolic) {
    Task task = {.kind = symbolic->kind, .params = symbolic->params};
    for (size_t i = 0; i < MOST_TASK_OUTPUTS; i++)
        task.rows[i] = evaluate(call, symbolic->rows[i]);
    for (size_t i = 0; i < OPERANDS; i++)
        task.operands[i] = bind_operand(call, &symbolic->operands[i]);
    return task;
}

bool task_binder_bind(TaskBinder *binder, const decant_binding *bindings, size_t count, Error *err) {
    const Ir *g = ir_of(binder);
    if (!g->tasks.count) return true;
    BinderCall call = {.binder = binder, .sizes = &g->sizes, .bindings = bindings, .count = count, .err = err};
    read_symbols(&call);
    check_inputs(&call);
    for (size_t i = 0; i < g->tasks.count && !failed(err); i++)
        binder->table.tasks[i] = bind_task(&call, &g->tasks.at[i]);
    bind_symbols(&call);
    return !failed(err);
}
