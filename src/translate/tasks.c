/* Task ops: attention, and the loads and stores of memory in place.
 *
 * OpenVINO sees none of that memory, so it would run these ops in any order. Each therefore also takes the outputs of
 * the tasks that it must come after. Tasks are made in the order of the source graph. */
#include <inttypes.h>

#include "translate/translator.h"

bool is_task(const Translation *t, const SourceNode *n) {
    if (n->op == OP_FLASH_ATTN_EXT) return t->aims.tasks;
    if (n->op == OP_GET_ROWS) return source_is_in_place(t->source, source_input(t->source, n, 0));
    return source_target(n) && source_is_in_place(t->source, n);
}

void mark_loads(const Translation *t, bool *loads) {
    for (size_t i = 0; i < t->source->outputs.count; i++)
        loads[t->source->outputs.at[i].node] = true;
    for (size_t i = 0; i < t->plan->order.count; i++) {
        const SourceNode *n = &t->source->nodes.at[t->plan->order.at[i]];
        size_t by_value = n->is_view || n->op == OP_FILL ? 0 : !is_task(t, n) ? MAX_INPUTS : source_target(n) ? 1 : 0;
        for (size_t j = 0; j < by_value; j++)
            loads[n->inputs[j]] = true;
    }
}

/* ---- Making one ---- */

typedef struct {
    Ir *g;
    const Translation *t;
    IrTask task;
    VEC(Value) inputs;
} Maker;

static Element working_element(const Type *type) { return type->is_weight ? F32 : I32; }

static size_t add_input(Maker *m, Value x) { return vec_push(&m->inputs, x, m->g->err) ? m->inputs.count - 1 : 0; }

static Maker start(Ir *g, const Translation *t, TaskKind kind) {
    Maker m = {g, t, .task.kind = kind};
    Value table = ir_find(g, &g->parameters, TASK_TABLE_INPUT);
    add_input(&m, table.node ? table
                             : ir_parameter(g, TASK_TABLE_INPUT, (TensorType){U8, SHAPE(sizeof(TaskTable *))},
                                            (decant_input_params){0}));
    return m;
}

static IrOperand operand_of(Ir *g, const Type *type, const Size shape[AXES], Layout layout, const Size whole[AXES]) {
    IrOperand operand = {type, .offset = layout.offset};
    memcpy(operand.shape, shape, sizeof operand.shape);
    memcpy(operand.strides, layout.strides, sizeof operand.strides);
    operand.room = size_multiply(&g->sizes, dense_layout(&g->sizes, type, whole).strides[AXES - 1], whole[AXES - 1]);
    return operand;
}

/* The node's elements, copied into order if they are not. */
static IrOperand by_value(Maker *m, const SourceNode *n, Element element) {
    const Type *type = type_of(element == F32 ? TYPE_F32 : TYPE_I32);
    IrOperand operand = operand_of(m->g, type, n->shape, dense_layout(&m->g->sizes, type, n->shape), n->shape);
    Value x = m->t->values[n - m->t->source->nodes.at];
    operand.port = add_input(m, ir_unreshaped(m->g, ir_convert(m->g, x, element)));
    return operand;
}

/* The node's elements where they lie, be that the caller's memory or a value's. */
static IrOperand by_strides(Maker *m, const SourceNode *n) {
    const Source *source = m->t->source;
    if (n->op == OP_NONE) return (IrOperand){0};
    const SourceNode *root = &source->nodes.at[n->root];
    IrOperand operand = operand_of(m->g, n->type, n->shape, n->layout, root->shape);
    if (source_is_in_place(source, n))
        operand.input = root->name;
    else if (n->is_view && n->type->id == TYPE_F32 && !source_is_reshape(source, &m->g->sizes, n))
        operand.port = add_input(m, ir_unreshaped(m->g, m->t->values[n->inputs[0]]));
    else
        return by_value(m, n, working_element(n->type));
    return operand;
}

static bool touches(const IrTask *task, const char *input) {
    for (size_t i = 0; i < OPERANDS; i++)
        if (task->operands[i].input == input) return true;
    return false;
}

static bool is_store(const IrTask *task) { return task->kind == TASK_STORE || task->kind == TASK_CLEAR; }

static bool stores_to(const IrTask *task, const char *input) {
    return is_store(task) && task->operands[0].input == input;
}

/* A task comes after the last store to its memory, and a store also after all who have read it since. */
static void wait_for_earlier(Maker *m, const char *input) {
    for (size_t i = m->g->tasks.count; input && i--;) {
        const IrTask *earlier = &m->g->tasks.at[i];
        if (stores_to(earlier, input) || (stores_to(&m->task, input) && touches(earlier, input)))
            add_input(m, earlier->output);
        if (stores_to(earlier, input)) return;
    }
}

/* OpenVINO copies an output whose shape it cannot foresee. So where it can, the op tells its rows from input 1. */
static Value finish(Maker *m, Element element, Size rows, Size width) {
    Ir *g = m->g;
    Size per_row = 0;
    if (m->inputs.count > 1 && !size_divides(&g->sizes, rows, ir_count(g, ir_shape(g, m->inputs.at[1])), &per_row))
        per_row = 0;
    for (size_t i = 0; i < OPERANDS; i++)
        wait_for_earlier(m, m->task.operands[i].input);
    const char *attributes =
        arena_format(&g->arena, g->err,
                     "number=\"%zu\" type=\"%s\" rows=\"%" PRId64 "\" width=\"%" PRId64 "\" per_row=\"%" PRId64 "\"",
                     g->tasks.count, element_info(element)->name, MAX(rows, -1), width, MAX(per_row, 0));
    m->task.rows = rows;
    m->task.output = ir_emit(g, IR_TASK, (TensorType){element, SHAPE(rows, width)}, attributes,
                             (uint32_t)m->inputs.count, m->inputs.at);
    free(m->inputs.at);
    return vec_push(&g->tasks, m->task, g->err) ? m->task.output : (Value){0};
}

/* The width takes the inner axes that are plain numbers, which spares a reshape before a weight op. */
static Value finish_as(Maker *m, const SourceNode *n, int inner_axes) {
    Ir *g = m->g;
    int inner = 0;
    while (inner < inner_axes && size_is_constant(n->shape[inner]))
        inner++;
    Value x = finish(m, working_element(n->type), size_product(&g->sizes, n->shape + inner, AXES - inner),
                     size_product(&g->sizes, n->shape, inner));
    return ir_reshape(g, n->type->is_weight ? x : ir_convert(g, x, element_of(g, n->type)), shape_of(n));
}

/* ---- The kinds ---- */

Value load_from_place(Ir *g, const Translation *t, const SourceNode *n) {
    Maker m = start(g, t, TASK_LOAD);
    m.task.operands[0] = by_strides(&m, n);
    return finish_as(&m, n, 1);
}

/* Zeroes need no value, so OpenVINO never learns how many there are. */
static Value store(Ir *g, const Translation *t, const SourceNode *n) {
    const Source *source = t->source;
    const SourceNode *from = source_input(source, n, 0);
    bool clears = n->op == OP_CPY && n->type->id == TYPE_F32 && from->op == OP_FILL && from->params.scale.bias == 0;
    Maker m = start(g, t, clears ? TASK_CLEAR : TASK_STORE);
    if (!clears) m.task.operands[2] = by_value(&m, from, working_element(n->type));
    m.task.operands[0] = by_strides(&m, &source->nodes.at[source_target(n)]);
    if (n->op == OP_SET_ROWS) m.task.operands[1] = by_strides(&m, source_input(source, n, 1));
    return finish(&m, I32, 1, 1);
}

Value translate_task(Ir *g, const Translation *t, const SourceNode *n) {
    if (source_target(n)) return store(g, t, n);
    bool attends = n->op == OP_FLASH_ATTN_EXT;
    Maker m = start(g, t, attends ? TASK_ATTENTION : TASK_LOAD);
    for (size_t i = 0; i < OPERANDS; i++)
        m.task.operands[i] = by_strides(&m, source_input(t->source, n, i));
    if (attends) m.task.attention = n->params.attention;
    return finish_as(&m, n, attends ? 2 : 1);
}

void await_stores(Ir *g) {
    VEC(Value) stores = {0};
    for (size_t i = 0; i < g->tasks.count; i++)
        if (is_store(&g->tasks.at[i])) (void)vec_push(&stores, g->tasks.at[i].output, g->err);
    if (stores.count) ir_result(g, "decant.stored", ir_concat(g, 0, (uint32_t)stores.count, stores.at));
    free(stores.at);
}
