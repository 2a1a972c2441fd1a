/* A phase of the steps between products. The threads share it by token, and each token goes through all of it while its
 * rows are in the cache. */
#include <math.h>

#include "ops/weight/run.h"

_Static_assert(STEP_EXP - STEP_GELU == FUNCTION_EXP - FUNCTION_GELU, "the functions come in one order");

/* One step for one token. `out` may be `x` where steps.def says so. */
typedef struct {
    const Step *step;
    const RowKernels *kernels;
    const float *x, *y;
    float *out;
    size_t x_width, y_width, width;
} RowCall;

/* ---- Steps on each run of a row ---- */

/* The places of the largest values, the largest first. Of equal ones the earlier wins. */
static void top_k(const float *x, size_t length, size_t count, int32_t *places) {
    for (size_t i = 0; i < length; i++) {
        size_t rank = MIN(i, count);
        for (; rank && x[i] > x[places[rank - 1]]; rank--) {
            if (rank < count) places[rank] = places[rank - 1];
        }
        if (rank < count) places[rank] = (int32_t)i;
    }
}

static void pick(const float *x, const int32_t *places, size_t count, float *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = x[places[i]];
}

static float sum(const float *x, size_t length) {
    double total = 0;
    for (size_t i = 0; i < length; i++)
        total += x[i];
    return (float)total;
}

static void run_on_runs(const RowCall *call) {
    const Step *step = call->step;
    size_t length = step->run.length;
    size_t runs = call->x_width / length;
    size_t count = call->width * length / call->x_width; /* of one run's results */
    for (size_t run = 0; run < runs; run++) {
        const float *x = call->x + run * length;
        float *out = call->out + run * count;
        switch (step->kind) {
        case STEP_RMS_NORM: call->kernels->rms_norm(x, length, step->norm.epsilon, out); break;
        case STEP_LAYER_NORM: call->kernels->layer_norm(x, length, step->norm.epsilon, out); break;
        case STEP_SOFTMAX: call->kernels->softmax(x, length, out); break;
        case STEP_SUM: *out = sum(x, length); break;
        case STEP_TOP_K: top_k(x, length, count, (int32_t *)out); break;
        case STEP_PICK: pick(x, (const int32_t *)call->y + run * count, count, out); break;
        case STEP_SLICE: memcpy(out, x + step->run.start, count * sizeof *out); break;
        default: assert(false);
        }
    }
}

/* ---- Steps on a whole row ---- */

static void compute(const RowCall *call, RowArithmetic arithmetic) {
    if (call->y_width == 1) {
        call->kernels->with_number[arithmetic](call->x, *call->y, call->width, call->out);
        return;
    }
    for (size_t at = 0; at < call->width; at += call->y_width)
        call->kernels->with_row[arithmetic](call->x + at, call->y, call->y_width, call->out + at);
}

/* A NaN stays. */
static void clamp(const RowCall *call) {
    for (size_t i = 0; i < call->width; i++) {
        float x = call->x[i];
        if (x > call->step->clamp.max) x = call->step->clamp.max;
        if (x < call->step->clamp.min) x = call->step->clamp.min;
        call->out[i] = x;
    }
}

static void spread(const RowCall *call) {
    size_t times = call->step->spread.times;
    for (size_t i = 0; i < call->x_width; i++) {
        float x = call->x[i];
        for (size_t j = 0; j < times; j++)
            call->out[i * times + j] = x;
    }
}

static void rope(const RowCall *call, const float *sin) {
    size_t head = call->step->rope.head;
    Angles angles = {.cos = call->y, .sin = sin, .pairs = call->y_width};
    size_t turned = 2 * angles.pairs;
    RowRope *turn = call->step->rope.neox ? call->kernels->rope_halves : call->kernels->rope_neighbours;
    for (size_t at = 0; at < call->width; at += head) {
        turn(call->x + at, angles, call->out + at);
        if (turned < head) memmove(call->out + at + turned, call->x + at + turned, (head - turned) * sizeof(float));
    }
}

/* ---- Steps that read ids ---- */

static int32_t id_of(const ProgramBatch *batch, size_t step, size_t token) {
    const int32_t *ids = input_of(batch, step);
    return ids[batch->first_token + token];
}

static void get_row(const ProgramBatch *batch, const Step *step, size_t token, float *out) {
    Matrix table = matrix_of(batch, step->in[GET_ROWS_TABLE]);
    size_t row = (size_t)id_of(batch, step->in[GET_ROWS_IDS], token);
    expand_weights(&batch->program->kernels, table.type, matrix_at(&table, row, 0), table.width, out);
}

static void wave(const ProgramBatch *batch, const RowCall *call, size_t token, float (*function)(float)) {
    float position = (float)id_of(batch, call->step->in[WAVE_POSITIONS], token);
    for (size_t i = 0; i < call->width; i++)
        call->out[i] = function(position * call->y[i]);
}

static void add_row(const ProgramBatch *batch, const RowCall *call, size_t token) {
    Matrix table = matrix_of(batch, call->step->in[ADD_ROW_TABLE]);
    int32_t id = id_of(batch, call->step->in[ADD_ROW_IDS], token);
    if (id < 0) {
        memmove(call->out, call->x, call->width * sizeof(float));
        return;
    }
    for (size_t at = 0; at < call->width; at += SPAN) {
        float values[SPAN];
        size_t length = MIN(call->width - at, SPAN);
        expand_weights(&batch->program->kernels, table.type, matrix_at(&table, (size_t)id, at), length, values);
        call->kernels->with_row[ARITHMETIC_ADD](call->x + at, values, length, call->out + at);
    }
}

/* ---- The phase ---- */

static bool computes(const Step *step) { return !step_is_input(step->kind) && step->kind != STEP_STORE; }

/* An operand that the step lacks is step 0, which is harmless to look up. So is a weight. */
static RowCall call_of(const ProgramBatch *batch, size_t index, size_t token) {
    const Program *program = batch->program;
    const Step *step = &program->steps[index];
    return (RowCall){.step = step,
                     .kernels = &program->kernels.rows,
                     .x = row_at(rows_of(batch, step->in[OPERAND_X]), token),
                     .y = row_at(rows_of(batch, step->in[OPERAND_Y]), token),
                     .out = row_at(rows_of(batch, index), token),
                     .x_width = program->places[step->in[OPERAND_X]].width,
                     .y_width = program->places[step->in[OPERAND_Y]].width,
                     .width = program->places[index].width};
}

static void run_step(const ProgramBatch *batch, const RowCall *call, size_t token) {
    const Step *step = call->step;
    const RowKernels *kernels = call->kernels;
    if (step_is_function(step->kind)) {
        kernels->function[step->kind - STEP_GELU](call->x, call->width, call->out);
        return;
    }
    switch (step->kind) {
    case STEP_GET_ROWS: get_row(batch, step, token, call->out); break;
    case STEP_COS: wave(batch, call, token, cosf); break;
    case STEP_SIN: wave(batch, call, token, sinf); break;
    case STEP_ADD_ROW: add_row(batch, call, token); break;
    case STEP_ADD: compute(call, ARITHMETIC_ADD); break;
    case STEP_SUB: compute(call, ARITHMETIC_SUB); break;
    case STEP_MUL: compute(call, ARITHMETIC_MUL); break;
    case STEP_DIV: compute(call, ARITHMETIC_DIV); break;
    case STEP_CLAMP: clamp(call); break;
    case STEP_SWIGLU: kernels->swiglu(call->x, call->y, call->width, call->out); break;
    case STEP_SWIGLU_OAI:
        kernels->swiglu_oai(call->x, call->y, call->width, step->glu.alpha, step->glu.limit, call->out);
        break;
    case STEP_ROPE: rope(call, row_at(rows_of(batch, step->in[ROPE_SIN]), token)); break;
    case STEP_SPREAD: spread(call); break;
    case STEP_MIX: kernels->weighted_sum(call->x, call->y, call->y_width, call->width, call->out); break;
    default: run_on_runs(call); break;
    }
}

typedef struct {
    const ProgramBatch *batch;
    StepRange steps;
} RowJob;

static void run_tokens(const void *context, size_t begin, size_t end) {
    const RowJob *job = context;
    for (size_t token = begin; token < end; token++) {
        for (size_t i = job->steps.begin; i < job->steps.end; i++) {
            if (!computes(&job->batch->program->steps[i])) continue;
            RowCall call = call_of(job->batch, i, token);
            run_step(job->batch, &call, token);
        }
    }
}

StepRange row_steps_from(const Program *program, size_t begin) {
    StepRange steps = {.begin = begin, .end = begin};
    while (steps.end < program->step_count && !step_is_product(program->steps[steps.end].kind))
        steps.end++;
    return steps;
}

void row_phase(const ProgramBatch *batch, StepRange steps) {
    size_t floats = 0;
    for (size_t i = steps.begin; i < steps.end; i++) {
        if (computes(&batch->program->steps[i])) floats += batch->program->places[i].width;
    }
    if (!floats) return;
    RowJob job = {.batch = batch, .steps = steps};
    parallel_for(batch->team, batch->tokens, divide_up(GRAIN_FLOATS, floats), run_tokens, &job);
}

/* ---- One token, by columns ---- */

/* A result elsewhere in the frame could lie over other columns of an earlier one, which another thread still needs. */
static bool goes_by_columns(const Program *program, size_t index, size_t width) {
    const Step *step = &program->steps[index];
    const Place *place = &program->places[index];
    const Place *x = &program->places[step->in[OPERAND_X]];
    if (place->width != width) return false;
    if (place->in_frame && (!x->in_frame || x->at != place->at)) return false;
    switch (step->kind) {
    case STEP_ADD:
    case STEP_SUB:
    case STEP_MUL:
    case STEP_SWIGLU:
    case STEP_SWIGLU_OAI: return program->places[step->in[OPERAND_Y]].width == width;
    default: return step_is_function(step->kind);
    }
}

bool row_steps_go_by_columns(const Program *program, StepRange steps, size_t width) {
    for (size_t i = steps.begin; i < steps.end; i++) {
        if (computes(&program->steps[i]) && !goes_by_columns(program, i, width)) return false;
    }
    return true;
}

void run_columns(const ProgramBatch *batch, StepRange steps, size_t begin, size_t end) {
    for (size_t i = steps.begin; i < steps.end; i++) {
        if (!computes(&batch->program->steps[i])) continue;
        RowCall call = call_of(batch, i, 0);
        call.x += begin;
        call.out += begin;
        if (!step_is_function(call.step->kind)) call.y += begin;
        call.x_width = call.y_width = call.width = end - begin;
        run_step(batch, &call, 0);
    }
}
