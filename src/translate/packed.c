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
} WeightOpBuilder;

static const SourceNode *node_at(const WeightOpBuilder *w, size_t member) {
    return &w->t->source->nodes.at[w->nodes[member]];
}

/* Equal steps are made once. */
static uint32_t add_step(WeightOpBuilder *w, Step step, Value input) {
    for (uint32_t i = 0; i < w->step_count; i++)
        if (same_value(w->values[i], input) && !memcmp(&w->steps[i], &step, sizeof step)) return i;
    assert(w->step_count < MAX_STEPS);
    uint32_t index = w->step_count++;
    w->steps[index] = step;
    w->values[index] = input;
    return index;
}

static uint32_t compute(WeightOpBuilder *w, Step step) { return add_step(w, step, (Value){0}); }

static uint32_t compute_binary(WeightOpBuilder *w, StepKind kind, uint32_t x, uint32_t y) {
    return compute(w, (Step){.kind = kind, .in = {[OPERAND_X] = x, [OPERAND_Y] = y}});
}

static uint32_t load_step(WeightOpBuilder *w, Value x, Size width) {
    x = ir_reshape(w->g, ir_convert(w->g, x, F32), SHAPE(w->tokens, width));
    return add_step(w, (Step){.kind = STEP_LOAD, .input.width = (uint32_t)width}, x);
}

/* The step that has input `index` of `n`, as rows of that width. */
static uint32_t rows_step(WeightOpBuilder *w, const SourceNode *n, size_t index, Size width) {
    for (size_t member = 0; member < w->node_count; member++)
        if (w->nodes[member] == n->inputs[index]) return w->results[member];
    return load_step(w, w->t->values[n->inputs[index]], width);
}

static uint32_t vector_step(WeightOpBuilder *w, Value x, Size width) {
    x = ir_reshape(w->g, ir_convert(w->g, x, F32), SHAPE(width));
    return add_step(w, (Step){.kind = STEP_VECTOR, .input.width = (uint32_t)width}, x);
}

static uint32_t rows_or_vector_step(WeightOpBuilder *w, const SourceNode *n, size_t index, Size width) {
    const SourceNode *operand = source_input(w->t->source, n, index);
    if (same_shape(shape_of(operand), shape_of(n))) return rows_step(w, n, index, width);
    return vector_step(w, w->t->values[n->inputs[index]], operand->shape[0]);
}

static uint32_t weight_step(WeightOpBuilder *w, const SourceNode *n, size_t index) {
    Matrix matrix = matrix_of(w->t, source_input(w->t->source, n, index));
    TensorType bytes = {U8, SHAPE((Size)matrix.height, (Size)type_bytes(matrix.type, matrix.width))};
    Step step = {
        .kind = STEP_WEIGHT,
        .input = {.width = (uint32_t)matrix.width, .height = (uint32_t)matrix.height, .type = matrix.type->id}};
    return add_step(w, step, ir_blob(w->g, bytes, (Blob){.bytes = matrix.data, .source = matrix}));
}

static uint32_t ids_step(WeightOpBuilder *w, const SourceNode *n, size_t index) {
    Value x = ir_convert(w->g, w->t->values[n->inputs[index]], I32);
    return add_step(w, (Step){.kind = STEP_IDS}, ir_reshape(w->g, x, SHAPE(w->tokens)));
}

static bool is_exact(const WeightOpBuilder *w, const SourceNode *n) {
    return w->t->aims.exact || n->params.product.exact;
}

/* ---- The ops with weights. A program's first input must have a row for each token, so weights come last. ---- */

/* Here a "token" is one choice of one token. The rows that several choices share are copied for each. */
static uint32_t experts_step(WeightOpBuilder *w, const SourceNode *n) {
    const SourceNode *matrices = source_input(w->t->source, n, MUL_MAT_MATRIX);
    const SourceNode *x = source_input(w->t->source, n, MUL_MAT_X);
    Step step = {.kind = STEP_EXPERTS, .product = {.exact = is_exact(w, n), .experts = (uint32_t)matrices->shape[2]}};
    if (x->shape[1] == n->shape[1]) {
        step.in[PRODUCT_X] = rows_step(w, n, MUL_MAT_X, x->shape[0]);
    } else {
        Value copies = ir_repeat(w->g, w->t->values[n->inputs[MUL_MAT_X]], 2, n->shape[1], REPEAT_ALL);
        step.in[PRODUCT_X] = load_step(w, copies, x->shape[0]);
    }
    step.in[PRODUCT_EXPERT_IDS] = ids_step(w, n, MUL_MAT_EXPERT_IDS);
    step.in[PRODUCT_WEIGHT] = weight_step(w, n, MUL_MAT_MATRIX);
    return compute(w, step);
}

static uint32_t product_step(WeightOpBuilder *w, const SourceNode *n) {
    Step step = {.kind = STEP_PRODUCT, .product.exact = is_exact(w, n)};
    step.in[PRODUCT_X] = rows_step(w, n, MUL_MAT_X, source_input(w->t->source, n, MUL_MAT_X)->shape[0]);
    step.in[PRODUCT_WEIGHT] = weight_step(w, n, MUL_MAT_MATRIX);
    return compute(w, step);
}

static uint32_t get_rows_step(WeightOpBuilder *w, const SourceNode *n) {
    Step step = {.kind = STEP_GET_ROWS};
    step.in[GET_ROWS_IDS] = ids_step(w, n, LOOKUP_IDS);
    step.in[GET_ROWS_TABLE] = weight_step(w, n, LOOKUP_TABLE);
    return compute(w, step);
}

/* ---- The others. `x` is the step of the first input. ---- */

static uint32_t rms_norm_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    Step step = {.kind = STEP_RMS_NORM, .norm = {.length = (uint32_t)n->shape[0], .epsilon = n->params.norm.epsilon}};
    step.in[OPERAND_X] = x;
    return compute(w, step);
}

static uint32_t rope_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    const decant_rope_params *rope = &n->params.rope;
    Value positions = w->t->values[n->inputs[ROPE_POSITIONS]];
    Value factors = w->t->values[n->inputs[ROPE_FREQUENCY_FACTORS]];
    RopeTables tables = rope_tables(w->g, rope, positions, factors);
    Step step = {.kind = STEP_ROPE, .rope = {.head = (uint32_t)n->shape[0], .neox = rope->mode != DECANT_ROPE_NORMAL}};
    step.in[ROPE_X] = x;
    step.in[ROPE_COS] = load_step(w, tables.cos, rope_pairs(rope));
    step.in[ROPE_SIN] = load_step(w, tables.sin, rope_pairs(rope));
    return compute(w, step);
}

/* ---- The group ---- */

static uint32_t step_for(WeightOpBuilder *w, const SourceNode *n) {
    if (n->op == OP_MUL_MAT) return product_step(w, n);
    if (n->op == OP_MUL_MAT_ID) return experts_step(w, n);
    if (n->op == OP_GET_ROWS) return get_rows_step(w, n);
    Size width = row_width(&w->g->sizes, n, w->tokens);
    uint32_t x = rows_step(w, n, 0, width);
    switch (n->op) {
    case OP_RMS_NORM: return rms_norm_step(w, n, x);
    case OP_ADD: return compute_binary(w, STEP_ADD, x, rows_or_vector_step(w, n, 1, width));
    case OP_MUL: return compute_binary(w, STEP_MUL, x, rows_or_vector_step(w, n, 1, width));
    case OP_SCALE: return compute_binary(w, STEP_MUL, x, vector_step(w, ir_f32(w->g, n->params.scale.scale), 1));
    case OP_SWIGLU: return compute_binary(w, STEP_SWIGLU, x, rows_step(w, n, GLU_UP, width));
    case OP_ROPE: return rope_step(w, n, x);
    default: assert(n->is_view); return x; /* a reshape */
    }
}

/* Products of the same rows go next to each other, where they share one quantization and one round of the threads. */
static void add_steps(WeightOpBuilder *w) {
    for (size_t first = 0; first < w->node_count; first++) {
        const SourceNode *n = node_at(w, first);
        for (size_t i = first; i < w->node_count; i++) {
            const SourceNode *other = node_at(w, i);
            bool sibling =
                n->op == OP_MUL_MAT && other->op == OP_MUL_MAT && other->inputs[MUL_MAT_X] == n->inputs[MUL_MAT_X];
            if (w->done[i] || (i != first && !sibling)) continue;
            w->results[i] = step_for(w, other);
            w->done[i] = true;
        }
    }
}

static Value emit_op(WeightOpBuilder *w, TensorType *outputs, uint32_t output_count) {
    Ir *g = w->g;
    Value inputs[MAX_STEPS];
    IrNode op = {.op = IR_WEIGHT, .inputs = inputs, .outputs = outputs, .output_count = output_count};
    for (uint32_t i = 0; i < w->step_count; i++)
        if (step_is_input(w->steps[i].kind)) inputs[op.input_count++] = w->values[i];
    Text program = {.err = g->err};
    steps_print(&program, w->steps, w->step_count);
    if (!failed(g->err))
        program_destroy(program_parse(PROGRAM_FORMAT, program.at, NULL, g->err)); /* as it will be on loading */
    op.attributes =
        arena_format(&g->arena, g->err, "format=\"%d\" program=\"%s\"", PROGRAM_FORMAT, text_str(&program).data);
    free(program.at);
    return ir_add_node(g, op);
}

void translate_group(Ir *g, const Translation *t, const uint32_t *nodes, size_t count) {
    assert(count > 0 && count <= MAX_GROUP_NODES);
    WeightOpBuilder w = {.g = g,
                         .t = t,
                         .nodes = nodes,
                         .node_count = count,
                         .tokens = t->plan->tokens.at[t->plan->groups[nodes[0]] - 1]};
    add_steps(&w);

    uint32_t first_store = w.step_count;
    uint32_t ports[MAX_GROUP_NODES] = {0};
    TensorType outputs[MAX_GROUP_NODES];
    for (size_t i = 0; i < count; i++) {
        if (!t->plan->escapes[nodes[i]]) continue;
        uint32_t store = compute(&w, (Step){.kind = STEP_STORE, .in = {w.results[i]}});
        ports[i] = store - first_store;
        outputs[ports[i]] = (TensorType){F32, SHAPE(w.tokens, row_width(&g->sizes, node_at(&w, i), w.tokens))};
    }
    Value op = emit_op(&w, outputs, w.step_count - first_store);
    if (!op.node) return;
    for (size_t i = 0; i < count; i++) {
        if (t->plan->escapes[nodes[i]])
            t->values[nodes[i]] = ir_reshape(g, (Value){op.node, ports[i]}, shape_of(node_at(&w, i)));
    }
}
