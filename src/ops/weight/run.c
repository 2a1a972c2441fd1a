/* Running a program. Tokens go through it in batches. Within a batch it alternates between two kinds of phase:
 * products that read the same rows, shared among threads by weight rows, and all other steps, shared by token. */
#include "ops/weight/run.h"

#include <math.h>

enum { GRAIN_FLOATS = 16 << 10 };

static Rows rows_of(const ProgramBatch *batch, size_t step) {
    const Place *place = &batch->program->places[step];
    if (place->in_frame) return (Rows){batch->frames + place->at, batch->program->frame_width};
    size_t stride = batch->program->ports[place->at].per_token ? place->width : 0;
    return (Rows){(float *)batch->buffers[place->at].data + batch->first_token * stride, stride};
}

static const void *input_of(const ProgramBatch *batch, size_t step) {
    return batch->buffers[batch->program->places[step].at].data;
}

static Matrix matrix_of(const ProgramBatch *batch, size_t index) {
    const Step *step = &batch->program->steps[index];
    return (Matrix){.type = type_of(step->input.type),
                    .data = input_of(batch, index),
                    .width = step->input.width,
                    .height = step->input.height};
}

/* ---- One token's steps. `out` may be the first operand. ---- */

static void rms_norm(const Kernels *kernels, const float *x, size_t length, float epsilon, float *out) {
    float scale = 1 / sqrtf(kernels->dot_f32(x, x, length) / (float)length + epsilon);
    for (size_t i = 0; i < length; i++)
        out[i] = x[i] * scale;
}

static void add(const float *a, const float *b, size_t length, float *out) {
    for (size_t i = 0; i < length; i++)
        out[i] = a[i] + b[i];
}

static void multiply(const float *a, const float *b, size_t length, float *out) {
    for (size_t i = 0; i < length; i++)
        out[i] = a[i] * b[i];
}

/* Turns `pairs` pairs, which are `step` apart and whose members are `gap` apart. */
static inline void rotate(const float *x, const float *cos, const float *sin, size_t pairs, size_t step, size_t gap,
                          float *out) {
    for (size_t i = 0; i < pairs; i++) {
        float a = x[i * step];
        float b = x[i * step + gap];
        out[i * step] = a * cos[i] - b * sin[i];
        out[i * step + gap] = a * sin[i] + b * cos[i];
    }
}

static void rope(const Step *step, const float *x, const float *cos, const float *sin, size_t pairs, float *out) {
    if (step->rope.neox)
        rotate(x, cos, sin, pairs, 1, pairs, out);
    else
        rotate(x, cos, sin, pairs, 2, 1, out);
    memmove(out + 2 * pairs, x + 2 * pairs, (step->rope.head - 2 * pairs) * sizeof *out);
}

static void run_step(const ProgramBatch *batch, size_t index, size_t token) {
    const Step *step = &batch->program->steps[index];
    if (step_is_input(step->kind) || step->kind == STEP_STORE) return;
    size_t width = batch->program->places[index].width;
    float *out = row_at(rows_of(batch, index), token);
    if (step->kind == STEP_GET_ROWS) {
        Matrix table = matrix_of(batch, step->in[GET_ROWS_TABLE]);
        const int32_t *ids = input_of(batch, step->in[GET_ROWS_IDS]);
        int32_t id = ids[batch->first_token + token];
        expand_weights(&batch->program->kernels, table.type, matrix_at(&table, (size_t)id, 0), width, out);
        return;
    }

    /* An operand that the step lacks is step 0, which is harmless to look up. */
    const float *a = row_at(rows_of(batch, step->in[OPERAND_X]), token);
    const float *b = row_at(rows_of(batch, step->in[OPERAND_Y]), token);
    size_t b_width = batch->program->places[step->in[OPERAND_Y]].width;
    switch (step->kind) {
    case STEP_RMS_NORM:
        for (size_t at = 0; at < width; at += step->norm.length)
            rms_norm(&batch->program->kernels, a + at, step->norm.length, step->norm.epsilon, out + at);
        break;
    case STEP_ADD:
        for (size_t at = 0; at < width; at += b_width)
            add(a + at, b, b_width, out + at);
        break;
    case STEP_MUL:
        for (size_t at = 0; at < width; at += b_width)
            multiply(a + at, b, b_width, out + at);
        break;
    case STEP_SWIGLU: batch->program->kernels.swiglu(a, b, width, out); break;
    case STEP_ROPE: /* whose second operand is the cosines */
        for (size_t at = 0; at < width; at += step->rope.head)
            rope(step, a + at, b, row_at(rows_of(batch, step->in[ROPE_SIN]), token), b_width, out + at);
        break;
    default: break;
    }
}

static void run_tokens(const void *context, size_t begin, size_t end) {
    const ProgramBatch *batch = context;
    for (size_t token = begin; token < end; token++) {
        for (size_t i = batch->begin; i < batch->end; i++)
            run_step(batch, i, token);
    }
}

/* ---- Phases. Each starts at batch->begin, and sets batch->end. ---- */

static void token_phase(ProgramBatch *batch) {
    const Program *program = batch->program;
    size_t floats = 0;
    for (; batch->end < program->step_count; batch->end++) {
        StepKind kind = program->steps[batch->end].kind;
        if (step_is_product(kind)) break;
        if (!step_is_input(kind) && kind != STEP_STORE) floats += program->places[batch->end].width;
    }
    if (floats) parallel_for(batch->team, batch->tokens, GRAIN_FLOATS / floats + 1, run_tokens, batch);
}

static Product product_of(const ProgramBatch *batch, size_t index) {
    const Step *step = &batch->program->steps[index];
    Product product = {
        .weights = matrix_of(batch, step->in[PRODUCT_WEIGHT]),
        .exact = step->product.exact,
        .out = rows_of(batch, index),
    };
    if (step->kind == STEP_PRODUCT) return product;
    Matrix *matrix = &product.weights;
    matrix->height /= step->product.experts;
    if (batch->expert >= 0) {
        matrix->data = matrix_at(matrix, (size_t)batch->expert * matrix->height, 0);
        return product;
    }
    /* Tokens that chose no expert get zeroes, which leaves no row to compute. */
    for (size_t t = 0; t < batch->tokens; t++)
        memset(row_at(product.out, t), 0, matrix->height * sizeof(float));
    matrix->height = 0;
    return product;
}

static void product_phase(ProgramBatch *batch) {
    const Program *program = batch->program;
    Product products[8];
    size_t count = 0;
    size_t x = program->steps[batch->begin].in[PRODUCT_X];
    for (; batch->end < program->step_count && count < COUNT(products); batch->end++) {
        const Step *step = &program->steps[batch->end];
        if (step_is_input(step->kind)) continue;
        if (!step_is_product(step->kind) || step->in[PRODUCT_X] != x) break;
        products[count++] = product_of(batch, batch->end);
    }
    products_run(&program->kernels, batch->team, products, count, rows_of(batch, x), batch->tokens, batch->spans);
}

void program_batch_run(ProgramBatch *batch) {
    const Program *program = batch->program;
    assert(batch->tokens <= MAX_TOKENS);
    batch->end = 0;
    while (batch->end < program->step_count) {
        batch->begin = batch->end;
        if (step_is_product(program->steps[batch->begin].kind))
            product_phase(batch);
        else
            token_phase(batch);
        assert(batch->end > batch->begin);
    }
}

/* ---- All of the tokens ---- */

static bool check_sizes(const ProgramBatch *batch, size_t tokens, Error *err) {
    const Program *program = batch->program;
    for (size_t i = 0; i < program->input_count + program->output_count; i++) {
        size_t wanted = program->ports[i].width * (program->ports[i].per_token ? tokens : 1);
        if (batch->buffers[i].elements != wanted)
            return fail(err, DECANT_BAD_INPUT, "port %zu of a packed op has %zu elements instead of %zu", i,
                        batch->buffers[i].elements, wanted);
    }
    return true;
}

static bool refuse_id(int32_t id, uint32_t rows, Error *err) {
    return fail(err, DECANT_BAD_INPUT, "id %d is outside a table of %u rows", id, rows);
}

static bool check_row_ids(const ProgramBatch *batch, const Step *step, size_t tokens, Error *err) {
    const int32_t *ids = input_of(batch, step->in[GET_ROWS_IDS]);
    uint32_t rows = batch->program->steps[step->in[GET_ROWS_TABLE]].input.height;
    for (size_t t = 0; t < tokens; t++)
        if ((uint32_t)ids[t] >= rows) return refuse_id(ids[t], rows, err);
    return true;
}

/* An id below 0 chooses no expert. */
static bool check_expert_ids(const ProgramBatch *batch, const Step *step, size_t tokens, Error *err) {
    const int32_t *ids = input_of(batch, step->in[PRODUCT_EXPERT_IDS]);
    uint32_t experts = step->product.experts;
    for (size_t t = 0; t < tokens; t++)
        if (ids[t] >= 0 && (uint32_t)ids[t] >= experts) return refuse_id(ids[t], experts, err);
    return true;
}

static bool check_ids(const ProgramBatch *batch, size_t tokens, Error *err) {
    const Program *program = batch->program;
    for (const Step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (step->kind == STEP_GET_ROWS && !check_row_ids(batch, step, tokens, err)) return false;
        if (step == program->routing && !check_expert_ids(batch, step, tokens, err)) return false;
    }
    return true;
}

/* Scratch memory holds what routing needs, then the products' spans, and then the frames. */
static size_t routing_bytes(const Program *program, size_t tokens) {
    return program->routing ? routing_scratch_bytes(program, tokens) : 0;
}

size_t program_scratch_bytes(const Program *program, size_t tokens) {
    size_t batch = MIN(tokens, MAX_TOKENS);
    return CACHE_LINE + routing_bytes(program, tokens) + matmul_scratch_bytes(program->widest_product, batch) +
           batch * program->frame_width * sizeof(float);
}

bool program_run(const Program *program, const Team *team, const ProgramBuffer *buffers, size_t tokens, void *scratch,
                 Error *err) {
    char *aligned = (char *)scratch + -(uintptr_t)scratch % CACHE_LINE;
    char *spans = aligned + routing_bytes(program, tokens);
    size_t span_bytes = matmul_scratch_bytes(program->widest_product, MIN(tokens, MAX_TOKENS));
    ProgramBatch batch = {
        .program = program,
        .team = team,
        .buffers = buffers,
        .spans = spans,
        .frames = (float *)(spans + span_bytes),
    };
    if (!check_sizes(&batch, tokens, err)) return false;
    if (!check_ids(&batch, tokens, err)) return false;
    if (program->routing) {
        routing_run(batch, tokens, aligned);
        return true;
    }
    for (batch.first_token = 0; batch.first_token < tokens; batch.first_token += MAX_TOKENS) {
        batch.tokens = MIN(tokens - batch.first_token, MAX_TOKENS);
        program_batch_run(&batch);
    }
    return true;
}
