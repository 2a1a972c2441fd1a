/* Packed weights: one group of source nodes becomes one weight op, with a step for each. */
#include "ops/weight/steps.h"
#include "translate/translator.h"

_Static_assert(6 * MAX_GROUP_NODES <= MAX_STEPS, "every group must fit a program");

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

static uint32_t spread_step(WeightOpBuilder *w, uint32_t x, Size times) {
    return compute(w, (Step){.kind = STEP_SPREAD, .in = {x}, .spread.times = (uint32_t)times});
}

/* The second input of an arithmetic op, as rows or a vector that can be repeated along the first. */
static uint32_t operand_step(WeightOpBuilder *w, const SourceNode *n, Size width) {
    const SourceNode *operand = source_input(w->t->source, n, 1);
    Value value = w->t->values[n->inputs[1]];
    if (same_shape(shape_of(operand), shape_of(n))) return rows_step(w, n, 1, width);
    if (is_vector(operand)) return vector_step(w, value, operand->shape[0]);
    RowStretch stretch = row_stretch(&w->g->sizes, operand, n, w->tokens);
    uint32_t y = stretch.per_token ? rows_step(w, n, 1, stretch.width) : vector_step(w, value, stretch.width);
    if (stretch.times == 1) return y;
    return spread_step(w, y, stretch.times);
}

/* All of input `index`. */
static uint32_t input_step(WeightOpBuilder *w, const SourceNode *n, size_t index) {
    return rows_step(w, n, index, row_width(&w->g->sizes, source_input(w->t->source, n, index), w->tokens));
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

static Value emit_op(WeightOpBuilder *w, TensorType *outputs, uint32_t output_count) {
    Ir *g = w->g;
    Value inputs[MAX_STEPS];
    IrNode op = {.op = IR_WEIGHT, .inputs = inputs, .outputs = outputs, .output_count = output_count};
    for (uint32_t i = 0; i < w->step_count; i++)
        if (step_is_input(w->steps[i].kind)) inputs[op.input_count++] = w->values[i];
    Text program = {.err = g->err};
    steps_print(&program, w->steps, w->step_count);
    int format = steps_format(w->steps, w->step_count);
    if (!failed(g->err))
        program_destroy(program_parse(format, program.at, NULL, g->err)); /* as it will be on loading */
    op.program = arena_format(&g->arena, g->err, "%s", text_str(&program).data);
    op.attributes = arena_format(&g->arena, g->err, "format=\"%d\" program=\"%s\"", format, op.program);
    free(program.at);
    return ir_add_node(g, op);
}

static bool is_exact(const WeightOpBuilder *w, const SourceNode *n) {
    return w->t->aims.exact || n->params.product.exact;
}

/* ---- The ops with weights. A program's first input must have a row for each token, so weights come last. ---- */

/* Here a "token" is one choice of one token. An export copies the rows that several choices share, which keeps it
 * in the first format. */
static uint32_t experts_step(WeightOpBuilder *w, const SourceNode *n) {
    const SourceNode *matrices = source_input(w->t->source, n, MUL_MAT_MATRIX);
    const SourceNode *x = source_input(w->t->source, n, MUL_MAT_X);
    Step step = {.kind = STEP_EXPERTS, .product = {.exact = is_exact(w, n), .experts = (uint32_t)matrices->shape[2]}};
    if (x->shape[1] == n->shape[1]) {
        step.in[PRODUCT_X] = rows_step(w, n, MUL_MAT_X, x->shape[0]);
    } else if (w->t->aims.is_for_chains && x->shape[1] == 1 && size_is_constant(n->shape[1])) {
        ids_step(w, n, MUL_MAT_EXPERT_IDS); /* the first input */
        Step shared = {.kind = STEP_SHARED,
                       .shared = {.width = (uint32_t)x->shape[0], .sharers = (uint32_t)n->shape[1]}};
        step.in[PRODUCT_X] = add_step(w, shared, ir_convert(w->g, w->t->values[n->inputs[MUL_MAT_X]], F32));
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

static uint32_t compute_unary(WeightOpBuilder *w, StepKind kind, uint32_t x) {
    return compute(w, (Step){.kind = kind, .in = {[OPERAND_X] = x}});
}

/* A step on each innermost row of the node's first input. */
static Step on_runs(const WeightOpBuilder *w, StepKind kind, const SourceNode *n, uint32_t x) {
    Size length = source_input(w->t->source, n, 0)->shape[0];
    return (Step){.kind = kind, .in = {[OPERAND_X] = x}, .run.length = (uint32_t)length};
}

static uint32_t norm_step(WeightOpBuilder *w, StepKind kind, const SourceNode *n, uint32_t x) {
    Step step = on_runs(w, kind, n, x);
    step.norm.epsilon = n->params.norm.epsilon;
    return compute(w, step);
}

static uint32_t top_k_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    Step step = on_runs(w, STEP_TOP_K, n, x);
    step.run.count = (uint32_t)n->shape[0];
    return compute(w, step);
}

static uint32_t pick_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    Size length = source_input(w->t->source, n, LOOKUP_TABLE)->shape[1];
    return compute(w,
                   (Step){.kind = STEP_PICK, .in = {x, input_step(w, n, LOOKUP_IDS)}, .run.length = (uint32_t)length});
}

static uint32_t clamp_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    return compute(
        w, (Step){.kind = STEP_CLAMP, .in = {x}, .clamp = {.min = n->params.clamp.min, .max = n->params.clamp.max}});
}

static uint32_t add_row_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    Step step = {.kind = STEP_ADD_ROW, .in = {[ADD_ROW_X] = x}};
    step.in[ADD_ROW_IDS] = ids_step(w, n, ADD_ID_IDS);
    step.in[ADD_ROW_TABLE] = weight_step(w, n, ADD_ID_BIASES);
    return compute(w, step);
}

static uint32_t slice_step(WeightOpBuilder *w, RowSlice slice, uint32_t x) {
    Step step = {.kind = STEP_SLICE, .in = {[OPERAND_X] = x}};
    step.run.length = (uint32_t)slice.length;
    step.run.count = (uint32_t)slice.count;
    step.run.start = (uint32_t)slice.start;
    return compute(w, step);
}

static uint32_t view_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    if (source_is_reshape(w->t->source, &w->g->sizes, n)) return x;
    return slice_step(w, row_slice(w->t->source, &w->g->sizes, n, w->tokens), x);
}

static uint32_t half_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x, bool is_second) {
    Size half = n->shape[0];
    return slice_step(w, (RowSlice){.length = 2 * half, .start = is_second ? half : 0, .count = half}, x);
}

/* With one input, that has both the gates and what they gate. */
static uint32_t gated_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    const decant_glu_params *params = &n->params.glu;
    uint32_t gate = n->inputs[GLU_UP] ? x : half_step(w, n, x, params->swapped);
    uint32_t up = n->inputs[GLU_UP] ? input_step(w, n, GLU_UP) : half_step(w, n, x, !params->swapped);
    if (n->op == OP_SWIGLU) return compute_binary(w, STEP_SWIGLU, gate, up);
    if (n->op == OP_SWIGLU_OAI)
        return compute(
            w,
            (Step){.kind = STEP_SWIGLU_OAI, .in = {gate, up}, .glu = {.alpha = params->alpha, .limit = params->limit}});
    uint32_t activated = compute_unary(w, n->op == OP_GEGLU ? STEP_GELU : STEP_GELU_ERF, gate);
    return compute_binary(w, STEP_MUL, activated, up);
}

/* The tables as a weight op of their own, which all layers share, so that a chain needs none of OpenVINO's ops. */
static RopeTables rope_tables_by_steps(const WeightOpBuilder *reader, const SourceNode *n) {
    WeightOpBuilder w = {.g = reader->g, .t = reader->t, .tokens = reader->tokens};
    const decant_rope_params *rope = &n->params.rope;
    Value factors = w.t->values[n->inputs[ROPE_FREQUENCY_FACTORS]];
    uint32_t positions = ids_step(&w, n, ROPE_POSITIONS);
    uint32_t frequencies = vector_step(&w, rope_frequencies(w.g, rope, factors), rope_pairs(rope));
    uint32_t magnitude = vector_step(&w, ir_f32(w.g, rope_magnitude(rope)), 1);
    for (StepKind kind = STEP_COS; kind <= STEP_SIN; kind++) {
        uint32_t wave = compute_binary(&w, kind, positions, frequencies);
        compute_unary(&w, STEP_STORE, compute_binary(&w, STEP_MUL, wave, magnitude));
    }
    TensorType table = {F32, SHAPE(w.tokens, rope_pairs(rope))};
    Value op = emit_op(&w, (TensorType[]){table, table}, 2);
    return (RopeTables){.cos = op, .sin = ir_port(op, 1)};
}

static uint32_t rope_step(WeightOpBuilder *w, const SourceNode *n, uint32_t x) {
    const decant_rope_params *rope = &n->params.rope;
    Value positions = w->t->values[n->inputs[ROPE_POSITIONS]];
    Value factors = w->t->values[n->inputs[ROPE_FREQUENCY_FACTORS]];
    bool by_steps = w->t->aims.is_for_chains && rope_positions(rope) == 1;
    RopeTables tables = by_steps ? rope_tables_by_steps(w, n) : rope_tables(w->g, rope, positions, factors);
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
    if (n->op == OP_GET_ROWS && source_input(w->t->source, n, LOOKUP_TABLE)->op == OP_WEIGHT)
        return get_rows_step(w, n);
    Size width = row_width(&w->g->sizes, n, w->tokens);
    uint32_t x = input_step(w, n, 0);
    if (n->is_view) return view_step(w, n, x);
    switch (n->op) {
    case OP_ADD: return compute_binary(w, STEP_ADD, x, operand_step(w, n, width));
    case OP_SUB: return compute_binary(w, STEP_SUB, x, operand_step(w, n, width));
    case OP_MUL: return compute_binary(w, STEP_MUL, x, operand_step(w, n, width));
    case OP_DIV: return compute_binary(w, STEP_DIV, x, operand_step(w, n, width));
    case OP_SCALE: return compute_binary(w, STEP_MUL, x, vector_step(w, ir_f32(w->g, n->params.scale.scale), 1));
    case OP_SQR: return compute_binary(w, STEP_MUL, x, x);
    case OP_ADD_ID: return add_row_step(w, n, x);
    case OP_CLAMP: return clamp_step(w, n, x);
    case OP_REPEAT: return spread_step(w, x, width);
    case OP_ROPE: return rope_step(w, n, x);

    case OP_GELU: return compute_unary(w, STEP_GELU, x);
    case OP_GELU_ERF: return compute_unary(w, STEP_GELU_ERF, x);
    case OP_SILU: return compute_unary(w, STEP_SILU, x);
    case OP_SIGMOID: return compute_unary(w, STEP_SIGMOID, x);
    case OP_SOFTPLUS: return compute_unary(w, STEP_SOFTPLUS, x);
    case OP_TANH: return compute_unary(w, STEP_TANH, x);
    case OP_EXP: return compute_unary(w, STEP_EXP, x);
    case OP_RELU: return compute_unary(w, STEP_RELU, x);
    case OP_SWIGLU:
    case OP_SWIGLU_OAI:
    case OP_GEGLU:
    case OP_GEGLU_ERF: return gated_step(w, n, x);

    case OP_RMS_NORM: return norm_step(w, STEP_RMS_NORM, n, x);
    case OP_NORM: return norm_step(w, STEP_LAYER_NORM, n, x);
    case OP_SOFT_MAX: return compute(w, on_runs(w, STEP_SOFTMAX, n, x));
    case OP_SUM_ROWS: return compute(w, on_runs(w, STEP_SUM, n, x));
    case OP_TOP_K: return top_k_step(w, n, x);
    case OP_GET_ROWS: return pick_step(w, n, x);
    case OP_OUT_PROD: return compute_binary(w, STEP_MIX, x, input_step(w, n, MUL_MAT_X));
    default: assert(n->op == OP_CONT); return x;
    }
}

static bool are_siblings(const SourceNode *a, const SourceNode *b) {
    if (a->op != OP_MUL_MAT && a->op != OP_MUL_MAT_ID) return false;
    return b->op == a->op && b->inputs[MUL_MAT_X] == a->inputs[MUL_MAT_X];
}

/* Products of the same rows go next to each other, where they share one quantization and one round of the threads. */
static void add_steps(WeightOpBuilder *w) {
    for (size_t first = 0; first < w->node_count; first++) {
        const SourceNode *n = node_at(w, first);
        for (size_t i = first; i < w->node_count; i++) {
            const SourceNode *other = node_at(w, i);
            if (w->done[i] || (i != first && !are_siblings(n, other))) continue;
            w->results[i] = step_for(w, other);
            w->done[i] = true;
        }
    }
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
        const SourceNode *n = node_at(&w, i);
        outputs[ports[i]] = (TensorType){element_of(g, n->type), SHAPE(w.tokens, row_width(&g->sizes, n, w.tokens))};
    }
    Value op = emit_op(&w, outputs, w.step_count - first_store);
    if (!op.node) return;
    for (size_t i = 0; i < count; i++) {
        if (t->plan->escapes[nodes[i]])
            t->values[nodes[i]] = ir_reshape(g, (Value){op.node, ports[i]}, shape_of(node_at(&w, i)));
    }
}
