/* Task ops: attention, recurrent layers, and the loads and stores of memory in place.
 *
 * OpenVINO sees none of that memory, so it would run these ops in any order. Each therefore also takes the outputs of
 * the tasks that it must come after. Tasks are made in the order of the source graph. */
#include "ops/recurrent.h"
#include "translate/translator.h"

/* ---- Which nodes are tasks ---- */

/* A task may read what an earlier node would have. By then, memory in place might have been written. */
static bool can_read_later(const Source *source, const SourceNode *n) {
    return n->type->id == TYPE_F32 && n->shape[0] != 0 && !source_is_in_place(source, n);
}

static bool joins_tokens(const Source *source, const SourceNode *n) {
    return n->op == OP_CONCAT && n->params.concat.axis == 0 && n->shape[3] == 1 &&
           can_read_later(source, source_input(source, n, 0)) && can_read_later(source, source_input(source, n, 1));
}

/* The nodes that one task of convolution stands for. */
typedef struct {
    const SourceNode *convolution; /* NULL if there is no such task */
    const SourceNode *biases;      /* or NULL */
} ConvolutionNodes;

/* A SILU takes in the SSM_CONV before it, and any biases between them. That spares a layer's widest value. */
static ConvolutionNodes find_convolution(const Source *source, const SourceNode *n) {
    if (n->op == OP_SSM_CONV) return (ConvolutionNodes){.convolution = n};
    assert(n->op == OP_SILU);
    const SourceNode *x = source_input(source, n, 0);
    const SourceNode *biases = NULL;
    if (x->op == OP_ADD) {
        biases = source_input(source, x, 1);
        x = source_input(source, x, 0);
        if (biases->op != OP_WEIGHT || !is_vector(biases) || biases->shape[0] != x->shape[0])
            return (ConvolutionNodes){0};
    }
    if (x->op != OP_SSM_CONV) return (ConvolutionNodes){0};
    if (!can_read_later(source, source_input(source, x, SSM_CONV_X))) return (ConvolutionNodes){0};
    if (!can_read_later(source, source_input(source, x, SSM_CONV_KERNELS))) return (ConvolutionNodes){0};
    return (ConvolutionNodes){.convolution = x, .biases = biases};
}

bool is_task(const Translation *t, const SourceNode *n) {
    switch (n->op) {
    case OP_SILU: return t->aims.tasks && find_convolution(t->source, n).convolution;
    case OP_FLASH_ATTN_EXT:
    case OP_SSM_CONV:
    case OP_SSM_SCAN:
    case OP_RWKV_WKV6:
    case OP_RWKV_WKV7:
    case OP_GATED_LINEAR_ATTN: return t->aims.tasks;
    case OP_GATED_DELTA_NET:
        return t->aims.tasks && source_input(t->source, n, GATED_DELTA_GATE)->shape[0] <= MOST_HEAD_DECAYS;
    case OP_GET_ROWS: return source_is_in_place(t->source, source_input(t->source, n, LOOKUP_TABLE));
    default: return source_target(n) && source_is_in_place(t->source, n);
    }
}

/* How many of its first inputs a node needs as values of OpenVINO's. */
static size_t inputs_read_by_value(const Translation *t, const SourceNode *n) {
    if (n->is_view || n->op == OP_FILL) return 0;
    if (!is_task(t, n)) return MAX_INPUTS;
    return source_target(n) ? 1 : 0; /* a store reads its new elements */
}

void mark_loads(const Translation *t, bool *loads) {
    for (size_t i = 0; i < t->source->outputs.count; i++)
        loads[t->source->outputs.at[i].node] = true;
    for (size_t i = 0; i < t->plan->order.count; i++) {
        const SourceNode *n = &t->source->nodes.at[t->plan->order.at[i]];
        for (size_t j = 0; j < inputs_read_by_value(t, n); j++)
            loads[n->inputs[j]] = true;
    }
}

/* ---- Operands ---- */

typedef struct {
    Ir *g;
    const Translation *t;
    IrTask task;
    VEC(Value) inputs;
    TensorType outputs[MOST_TASK_OUTPUTS];
    uint32_t output_count;
} TaskBuilder;

static Element working_element(const Type *type) { return type->is_weight ? F32 : I32; }

/* Gives its port. */
static size_t add_input(TaskBuilder *b, Value x) {
    if (!vec_push(&b->inputs, x, b->g->err)) return 0;
    return b->inputs.count - 1;
}

static TaskBuilder start_task(Ir *g, const Translation *t, TaskKind kind) {
    Value table = ir_find(g, &g->parameters, TASK_TABLE_INPUT);
    if (!table.node) {
        TensorType address = {U8, SHAPE(sizeof(TaskTable *))};
        table = ir_parameter(g, TASK_TABLE_INPUT, address, (decant_input_params){0});
    }
    TaskBuilder b = {.g = g, .t = t, .task.kind = kind};
    add_input(&b, table);
    return b;
}

/* `whole` is the shape of the memory that it lies in. */
static IrOperand operand_of(Ir *g, const Type *type, const Size shape[AXES], Layout layout, const Size whole[AXES]) {
    IrOperand operand = {.type = type, .offset = layout.offset};
    memcpy(operand.shape, shape, sizeof operand.shape);
    memcpy(operand.strides, layout.strides, sizeof operand.strides);
    operand.room = size_multiply(&g->sizes, dense_layout(&g->sizes, type, whole).strides[AXES - 1], whole[AXES - 1]);
    return operand;
}

static Value value_of(const Translation *t, const SourceNode *n) { return t->values[n - t->source->nodes.at]; }

/* The node's elements, which are those of `x`, in order. */
static IrOperand by_value(TaskBuilder *b, const SourceNode *n, Value x, Element element) {
    const Type *type = type_of(element == F32 ? TYPE_F32 : TYPE_I32);
    IrOperand operand = operand_of(b->g, type, n->shape, dense_layout(&b->g->sizes, type, n->shape), n->shape);
    operand.port = add_input(b, ir_unreshaped(b->g, ir_convert(b->g, x, element)));
    return operand;
}

/* The node's elements where they lie, be that the caller's memory or a value's. */
static IrOperand by_strides(TaskBuilder *b, const SourceNode *n) {
    const Source *source = b->t->source;
    if (n->op == OP_NONE) return (IrOperand){0};
    const SourceNode *root = &source->nodes.at[n->root];
    IrOperand operand = operand_of(b->g, n->type, n->shape, n->layout, root->shape);
    if (source_is_in_place(source, n))
        operand.input = root->name;
    else if (n->is_view && n->type->id == TYPE_F32 && !source_is_reshape(source, &b->g->sizes, n))
        operand.port = add_input(b, ir_unreshaped(b->g, b->t->values[n->inputs[0]]));
    else
        return by_value(b, n, value_of(b->t, n), working_element(n->type));
    return operand;
}

/* For a task whose operands are the inputs of its node. */
static void take_inputs(TaskBuilder *b, const SourceNode *n) {
    for (size_t i = 0; i < OPERANDS; i++)
        b->task.operands[i] = by_strides(b, source_input(b->t->source, n, i));
}

/* ---- Order ---- */

static bool touches(const IrTask *task, const char *input) {
    for (size_t i = 0; i < OPERANDS; i++)
        if (task->operands[i].input == input) return true;
    return false;
}

static bool is_store(const IrTask *task) { return task->kind == TASK_STORE || task->kind == TASK_CLEAR; }

static bool stores_to(const IrTask *task, const char *input) {
    return is_store(task) && task->operands[COPY_VIEW].input == input;
}

/* A task comes after the last store to its memory, and a store also after all who have read it since. */
static void wait_for_earlier(TaskBuilder *b, const char *input) {
    for (size_t i = b->g->tasks.count; i--;) {
        const IrTask *earlier = &b->g->tasks.at[i];
        if (stores_to(earlier, input)) {
            add_input(b, earlier->output);
            return;
        }
        if (stores_to(&b->task, input) && touches(earlier, input)) add_input(b, earlier->output);
    }
}

void await_stores(Ir *g) {
    VEC(Value) stores = {0};
    for (size_t i = 0; i < g->tasks.count; i++)
        if (is_store(&g->tasks.at[i])) (void)vec_push(&stores, g->tasks.at[i].output, g->err);
    if (stores.count) ir_result(g, "decant.stored", ir_concat(g, 0, (uint32_t)stores.count, stores.at));
    free(stores.at);
}

/* ---- Outputs ---- */

/* The width takes those of the first `inner_axes` that are plain numbers, which spares a reshape before a weight op. */
static void add_output(TaskBuilder *b, Element element, const Size shape[AXES], int inner_axes) {
    assert(b->output_count < MOST_TASK_OUTPUTS);
    SizeTable *sizes = &b->g->sizes;
    int inner = 0;
    while (inner < inner_axes && size_is_constant(shape[inner]))
        inner++;
    Size rows = size_product(sizes, shape + inner, AXES - inner);
    b->task.rows[b->output_count] = rows;
    b->outputs[b->output_count] = (TensorType){element, SHAPE(rows, size_product(sizes, shape, inner))};
    b->output_count++;
}

/* Gives its first output. */
static Value finish_task(TaskBuilder *b) {
    Ir *g = b->g;
    const char *attributes = arena_format(&g->arena, g->err, "number=\"%zu\"", g->tasks.count);
    for (size_t i = 0; i < OPERANDS; i++)
        if (b->task.operands[i].input) wait_for_earlier(b, b->task.operands[i].input);
    b->task.output = ir_add_node(g, (IrNode){.op = IR_TASK,
                                             .attributes = attributes,
                                             .inputs = b->inputs.at,
                                             .input_count = (uint32_t)b->inputs.count,
                                             .outputs = b->outputs,
                                             .output_count = b->output_count,
                                             .number = g->tasks.count});
    free(b->inputs.at);
    if (!vec_push(&g->tasks, b->task, g->err)) return (Value){0};
    return b->task.output;
}

/* For a task whose one output is the node's value. */
static Value finish_as(TaskBuilder *b, const SourceNode *n, int inner_axes) {
    Ir *g = b->g;
    add_output(b, working_element(n->type), n->shape, inner_axes);
    Value x = finish_task(b);
    if (!n->type->is_weight) x = ir_convert(g, x, element_of(g, n->type));
    return ir_reshape(g, x, shape_of(n));
}

/* ---- Recurrent layers ----
 *
 * llama.cpp transposes the new tokens of a convolution and puts its state before them. It convolves that, and stores
 * the end of it as the next state. Both tasks read the two parts where they lie, and so the joining never runs. */

static void take_parts(TaskBuilder *b, const SourceNode *joined) {
    b->task.operands[CONVOLUTION_PAST] = by_strides(b, source_input(b->t->source, joined, 0));
    b->task.operands[CONVOLUTION_X] = by_strides(b, source_input(b->t->source, joined, 1));
}

static Value convolve(Ir *g, const Translation *t, const SourceNode *n) {
    ConvolutionNodes nodes = find_convolution(t->source, n);
    const SourceNode *input = source_input(t->source, nodes.convolution, SSM_CONV_X);
    const SourceNode *filters = source_input(t->source, nodes.convolution, SSM_CONV_KERNELS);
    TaskBuilder b = start_task(g, t, TASK_CONVOLUTION);
    b.task.params.ends_in_silu = n->op == OP_SILU;
    if (joins_tokens(t->source, input) && source_input(t->source, input, 0)->shape[0] == filters->shape[0] - 1)
        take_parts(&b, input);
    else
        b.task.operands[CONVOLUTION_X] = by_strides(&b, input);
    b.task.operands[CONVOLUTION_FILTERS] = by_strides(&b, filters);
    if (nodes.biases) b.task.operands[CONVOLUTION_BIASES] = by_strides(&b, nodes.biases);
    return finish_as(&b, n, 1);
}

/* If the view is some neighbouring tokens of joined ones, in all channels and sequences, how many come after them.
 * Otherwise a negative number. */
static int64_t tokens_after_window(Ir *g, const Source *source, const SourceNode *view) {
    if (!view->is_view || !size_is_constant(view->shape[0])) return -1;
    const SourceNode *joined = source_input(source, view, 0);
    if (!joins_tokens(source, joined)) return -1;
    for (int axis = 0; axis < AXES; axis++) {
        if (axis > 0 && view->shape[axis] != joined->shape[axis]) return -1;
        if (view->shape[axis] != 1 && view->layout.strides[axis] != joined->layout.strides[axis]) return -1;
    }
    Size first;
    if (!size_divides(&g->sizes, sizeof(float), view->layout.offset, &first)) return -1;
    return size_subtract(&g->sizes, joined->shape[0], size_add(&g->sizes, first, view->shape[0]));
}

static Value read_window(Ir *g, const Translation *t, const SourceNode *view, size_t later_tokens) {
    TaskBuilder b = start_task(g, t, TASK_WINDOW);
    b.task.params.window.tokens = (size_t)view->shape[0];
    b.task.params.window.later_tokens = later_tokens;
    take_parts(&b, source_input(t->source, view, 0));
    return finish_as(&b, view, 2);
}

/* RWKV_WKV6 is linear attention with a bonus, and has its inputs in another order. */
static void take_wkv6_inputs(TaskBuilder *b, const SourceNode *n) {
    static const size_t inputs[] = {
        [GATED_K] = WKV6_K,          [GATED_V] = WKV6_V,          [GATED_Q] = WKV6_R,
        [GATED_DECAYS] = WKV6_DECAY, [GATED_STATES] = WKV6_STATE, [GATED_BONUS] = WKV6_BONUS};
    for (size_t i = 0; i < COUNT(inputs); i++)
        b->task.operands[i] = by_strides(b, source_input(b->t->source, n, inputs[i]));
}

/* The node is its outputs and then its states. A view of either takes just that output of the op. */
static Value recur(Ir *g, const Translation *t, const SourceNode *n, TaskKind kind) {
    TaskBuilder b = start_task(g, t, kind);
    b.task.params.recurrence.snapshots = (size_t)n->params.recurrence.snapshots;
    b.task.params.recurrence.scale = n->op == OP_GATED_LINEAR_ATTN ? n->params.recurrence.scale : 1;
    if (n->op == OP_RWKV_WKV6)
        take_wkv6_inputs(&b, n);
    else
        take_inputs(&b, n);
    const Size *y = n->parts[PART_OF_OUTPUTS];
    Size state_floats = size_product(&g->sizes, n->parts[PART_OF_STATES], AXES - 1);
    add_output(&b, F32, y, 2);
    add_output(&b, F32, (Size[]){state_floats, n->params.recurrence.snapshots, y[3], 1}, 2);
    Value op = finish_task(&b);
    Value outputs = ir_flatten(g, ir_port(op, RECURRENCE_Y));
    Value states = ir_flatten(g, ir_port(op, RECURRENCE_STATES));
    return ir_reshape(g, ir_concat(g, 0, INPUTS(outputs, states)), shape_of(n));
}

/* ---- The other kinds ---- */

/* That is a part of each row, such as the queries of a joint product; or a stretch that grows with the tokens, such as
 * one of RWKV's blends. OpenVINO's Slice can keep two indices for each element: four times the view's own memory, for
 * as long as the model lives. A view of one token has no gaps, and a part of a recurrence needs no Slice. */
bool is_cut_by_task(Ir *g, const Translation *t, const SourceNode *n) {
    enum { SHORTEST_ROW = 4 };
    if (!t->aims.tasks || !n->is_view || n->type->id != TYPE_F32) return false;
    if (n->layout.strides[0] != sizeof(float) || n->shape[0] < SHORTEST_ROW) return false;
    const SourceNode *whole = source_input(t->source, n, 0);
    Size count = ir_count(g, shape_of(n));
    if (count == ir_count(g, shape_of(whole))) return false;
    if (!source_is_dense(&g->sizes, n)) return true;
    return !size_is_constant(count) && !whole->part_count;
}

Value load_view(Ir *g, const Translation *t, const SourceNode *n) {
    TaskBuilder b = start_task(g, t, TASK_LOAD);
    b.task.operands[COPY_VIEW] = by_strides(&b, n);
    return finish_as(&b, n, 1);
}

static Value load_rows(Ir *g, const Translation *t, const SourceNode *n) {
    TaskBuilder b = start_task(g, t, TASK_LOAD);
    take_inputs(&b, n);
    return finish_as(&b, n, 1);
}

static Value elements_to_store(Ir *g, const Translation *t, const SourceNode *from) {
    int64_t later_tokens = tokens_after_window(g, t->source, from);
    return later_tokens < 0 ? value_of(t, from) : read_window(g, t, from, (size_t)later_tokens);
}

/* Zeroes need no value, so OpenVINO never learns how many there are. */
static Value store(Ir *g, const Translation *t, const SourceNode *n) {
    const Source *source = t->source;
    const SourceNode *from = source_input(source, n, 0);
    bool clears = n->op == OP_CPY && n->type->id == TYPE_F32 && from->op == OP_FILL && from->params.scale.bias == 0;
    TaskBuilder b = start_task(g, t, clears ? TASK_CLEAR : TASK_STORE);
    IrOperand *operands = b.task.operands;
    if (!clears) operands[COPY_ELEMENTS] = by_value(&b, from, elements_to_store(g, t, from), working_element(n->type));
    operands[COPY_VIEW] = by_strides(&b, &source->nodes.at[source_target(n)]);
    if (n->op == OP_SET_ROWS) operands[COPY_IDS] = by_strides(&b, source_input(source, n, SET_ROWS_IDS));
    add_output(&b, I32, (Size[]){1, 1, 1, 1}, 1);
    return finish_task(&b);
}

static Value attend(Ir *g, const Translation *t, const SourceNode *n) {
    TaskBuilder b = start_task(g, t, TASK_ATTENTION);
    b.task.params.attention = n->params.attention;
    take_inputs(&b, n);
    return finish_as(&b, n, 2);
}

Value translate_task(Ir *g, const Translation *t, const SourceNode *n) {
    assert(is_task(t, n));
    switch (n->op) {
    case OP_FLASH_ATTN_EXT: return attend(g, t, n);
    case OP_SILU:
    case OP_SSM_CONV: return convolve(g, t, n);
    case OP_SSM_SCAN: return recur(g, t, n, TASK_SELECTIVE_SCAN);
    case OP_GATED_DELTA_NET: return recur(g, t, n, TASK_DELTA_NET);
    case OP_RWKV_WKV7: return recur(g, t, n, TASK_WKV7);
    case OP_RWKV_WKV6:
    case OP_GATED_LINEAR_ATTN: return recur(g, t, n, TASK_LINEAR_ATTENTION);
    case OP_GET_ROWS: return load_rows(g, t, n);
    default: return store(g, t, n);
    }
}
