/* Packed weights: one group of source nodes becomes one weight op, with a step for each. */
#include "ops/weight/steps.h"
#include "translate/translator.h"

_Static_assert(5 * MAX_GROUP_NODES <= MAX_STEPS, "every group must fit a program");

typedef struct {
    Ir *g;
    const Translation *t;
    const uint32_t *nodes;
    size_t node_count;
    Size tokens;

    uint32_t results[MAX_GROUP_NODES]; /* the step of each node that is done */
    bool done[MAX_GROUP_NODES];
    Step steps[MAX_STEPS];
    Value values[MAX_STEPS]; /* of the steps that are inputs */
    uint32_t step_count;
} Group;

static const SourceNode *node_at(const Group *group, size_t member) {
    return &group->t->source->nodes.at[group->nodes[member]];
}

/* Equal steps are made once. */
static uint32_t add_step(Group *group, Step step, Value input) {
    uint32_t i = 0;
    while (i < group->step_count &&
           !(same_value(group->values[i], input) && !memcmp(&group->steps[i], &step, sizeof step)))
        i++;
    group->steps[i] = step;
    group->values[i] = input;
    group->step_count = MAX(group->step_count, i + 1);
    return i;
}

static uint32_t compute(Group *group, Step step) { return add_step(group, step, (Value){0}); }

static uint32_t load(Group *group, Value x, Size width) {
    x = ir_reshape(group->g, ir_convert(group->g, x, F32), SHAPE(group->tokens, width));
    return add_step(group, (Step){STEP_LOAD, .input.width = (uint32_t)width}, x);
}

/* The step that has input `index` of `n`, as rows of that width. */
static uint32_t rows(Group *group, const SourceNode *n, size_t index, Size width) {
    for (size_t member = 0; member < group->node_count; member++)
        if (group->nodes[member] == n->inputs[index]) return group->results[member];
    return load(group, group->t->values[n->inputs[index]], width);
}

static uint32_t rows_or_vector(Group *group, const SourceNode *n, size_t index, Size width) {
    const SourceNode *operand = source_input(group->t->source, n, index);
    if (same_shape(shape_of(operand), shape_of(n))) return rows(group, n, index, width);
    Value vector =
        ir_reshape(group->g, ir_convert(group->g, group->t->values[n->inputs[index]], F32), SHAPE(operand->shape[0]));
    return add_step(group, (Step){STEP_VECTOR, .input.width = (uint32_t)operand->shape[0]}, vector);
}

static uint32_t weight(Group *group, const SourceNode *n) {
    Matrix matrix = matrix_of(group->t, source_input(group->t->source, n, 0));
    TensorType bytes = {U8, SHAPE((Size)matrix.height, (Size)type_bytes(matrix.type, matrix.width))};
    Step step = {STEP_WEIGHT, .input = {(uint32_t)matrix.width, (uint32_t)matrix.height, matrix.type->id}};
    return add_step(group, step, ir_blob(group->g, bytes, (Blob){.bytes = matrix.data, .source = matrix}));
}

static uint32_t ids(Group *group, const SourceNode *n, size_t index) {
    Value x = ir_convert(group->g, group->t->values[n->inputs[index]], I32);
    return add_step(group, (Step){.kind = STEP_IDS}, ir_reshape(group->g, x, SHAPE(group->tokens)));
}

static bool is_exact(const Group *group, const SourceNode *n) {
    return group->t->aims.exact || n->params.product.exact;
}

/* Here a "token" is one choice of one token. The rows that several choices share are copied for each. */
static uint32_t experts_step(Group *group, const SourceNode *n) {
    const SourceNode *matrices = source_input(group->t->source, n, 0), *input = source_input(group->t->source, n, 1);
    uint32_t x = input->shape[1] == n->shape[1]
                     ? rows(group, n, 1, input->shape[0])
                     : load(group, ir_repeat(group->g, group->t->values[n->inputs[1]], 2, n->shape[1], REPEAT_ALL),
                            input->shape[0]);
    uint32_t chosen = ids(group, n, 2);
    return compute(group, (Step){STEP_EXPERTS,
                                 {weight(group, n), x, chosen},
                                 .product = {is_exact(group, n), (uint32_t)matrices->shape[2]}});
}

/* A program's first input must be one that has a row for each token, so weights come after the other operand. */
static uint32_t weight_step(Group *group, const SourceNode *n) {
    if (n->op == OP_MUL_MAT) {
        uint32_t x = rows(group, n, 1, source_input(group->t->source, n, 1)->shape[0]);
        return compute(group, (Step){STEP_PRODUCT, {weight(group, n), x}, .product.exact = is_exact(group, n)});
    }
    uint32_t loaded = ids(group, n, 1);
    return compute(group, (Step){.kind = STEP_GET_ROWS, .in = {weight(group, n), loaded}});
}

static uint32_t rope_step(Group *group, const SourceNode *n, uint32_t x) {
    const decant_rope_params *rope = &n->params.rope;
    RopeTables tables = rope_tables(group->g, rope, group->t->values[n->inputs[1]], group->t->values[n->inputs[2]]);
    uint32_t cos = load(group, tables.cos, rope_pairs(rope)), sin = load(group, tables.sin, rope_pairs(rope));
    return compute(group,
                   (Step){STEP_ROPE, {x, cos, sin}, .rope = {(uint32_t)n->shape[0], rope->mode != DECANT_ROPE_NORMAL}});
}

static uint32_t step_for(Group *group, const SourceNode *n) {
    if (n->op == OP_MUL_MAT || n->op == OP_GET_ROWS) return weight_step(group, n);
    if (n->op == OP_MUL_MAT_ID) return experts_step(group, n);
    Size width = row_width(&group->g->sizes, n, group->tokens);
    uint32_t x = rows(group, n, 0, width);
    switch (n->op) {
    case OP_RMS_NORM:
        return compute(group, (Step){STEP_RMS_NORM, {x}, .norm = {(uint32_t)n->shape[0], n->params.norm.epsilon}});
    case OP_ADD: return compute(group, (Step){.kind = STEP_ADD, .in = {x, rows_or_vector(group, n, 1, width)}});
    case OP_MUL: return compute(group, (Step){.kind = STEP_MUL, .in = {x, rows_or_vector(group, n, 1, width)}});
    case OP_SCALE: {
        Value factor = ir_reshape(group->g, ir_f32(group->g, n->params.scale.scale), SHAPE(1));
        return compute(
            group, (Step){.kind = STEP_MUL, .in = {x, add_step(group, (Step){STEP_VECTOR, .input.width = 1}, factor)}});
    }
    case OP_SWIGLU: return compute(group, (Step){.kind = STEP_SWIGLU, .in = {x, rows(group, n, 1, width)}});
    case OP_ROPE: return rope_step(group, n, x);
    default: return x; /* a reshape */
    }
}

/* Products of the same rows go next to each other, where they share one quantization and one round of the threads. */
static void add_steps(Group *group) {
    for (size_t first = 0; first < group->node_count; first++) {
        const SourceNode *n = node_at(group, first);
        for (size_t i = first; i < group->node_count; i++) {
            const SourceNode *other = node_at(group, i);
            bool sibling = n->op == OP_MUL_MAT && other->op == OP_MUL_MAT && other->inputs[1] == n->inputs[1];
            if (group->done[i] || (i != first && !sibling)) continue;
            group->results[i] = step_for(group, other);
            group->done[i] = true;
        }
    }
}

static Value emit_op(Group *group, TensorType *outputs, uint32_t output_count) {
    Ir *g = group->g;
    Value inputs[MAX_STEPS];
    IrNode op = {.op = IR_WEIGHT, .inputs = inputs, .outputs = outputs, .output_count = output_count};
    for (uint32_t i = 0; i < group->step_count; i++)
        if (step_is_input(group->steps[i].kind)) inputs[op.input_count++] = group->values[i];
    Text program = {.err = g->err};
    steps_print(&program, group->steps, group->step_count);
    if (!failed(g->err))
        program_destroy(program_parse(PROGRAM_FORMAT, program.at, NULL, g->err)); /* as it will be on loading */
    op.attributes =
        arena_format(&g->arena, g->err, "format=\"%d\" program=\"%s\"", PROGRAM_FORMAT, text_str(&program).data);
    free(program.at);
    return ir_add_node(g, op);
}

void translate_group(Ir *g, const Translation *t, const uint32_t *nodes, size_t count) {
    Group group = {.g = g,
                   .t = t,
                   .nodes = nodes,
                   .node_count = count,
                   .tokens = t->plan->tokens.at[t->plan->groups[nodes[0]] - 1]};
    add_steps(&group);

    uint32_t first_store = group.step_count, ports[MAX_GROUP_NODES] = {0};
    TensorType outputs[MAX_GROUP_NODES];
    for (size_t i = 0; i < count; i++) {
        if (!t->plan->escapes[nodes[i]]) continue;
        ports[i] = compute(&group, (Step){.kind = STEP_STORE, .in = {group.results[i]}}) - first_store;
        outputs[ports[i]] =
            (TensorType){F32, SHAPE(group.tokens, row_width(&g->sizes, node_at(&group, i), group.tokens))};
    }
    Value op = emit_op(&group, outputs, group.step_count - first_store);
    for (size_t i = 0; i < count && op.node; i++)
        if (t->plan->escapes[nodes[i]])
            t->values[nodes[i]] = ir_reshape(g, (Value){op.node, ports[i]}, shape_of(node_at(&group, i)));
}
