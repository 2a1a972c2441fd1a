/* A phase of products that read the same rows. Each expert's tokens make a matmul of their own, and the threads share
 * the items of all those at once. */
#include "ops/weight/run.h"

enum {
    MOST_SIBLINGS = 8, /* products in one phase */
    GRAIN_COLUMNS = 4 * CHUNK,
    GRAIN_WORK = 16 << 10 /* multiplications that are worth handing to another thread */
};

typedef struct {
    const ProgramBatch *batch;
    StepRange before; /* the steps that make the rows */
    Product products[MOST_EXPERT_RUNS][MOST_SIBLINGS];
    Matmul matmuls[MOST_EXPERT_RUNS];
    size_t count;
} Matmuls;

size_t product_scratch_bytes(const Program *program, size_t tokens) {
    size_t bytes = matmul_scratch_bytes(program->widest_product, MIN(tokens, MAX_TOKENS), program->has_float_products);
    if (!program->routing) return bytes;
    return bytes + MIN(tokens, MOST_EXPERT_RUNS) *
                       matmul_scratch_bytes(program->widest_product, 1, program->has_float_products);
}

/* ---- Sharing. The items of each stage are numbered through all the matmuls. ---- */

typedef struct {
    size_t (*count)(const Matmul *matmul);
    RangeBody *run;
} Stage;

static size_t row_count(const Matmul *matmul) { return matmul->rows_to_prepare; }
static size_t panel_count(const Matmul *matmul) { return matmul->panels; }

static void run_items(Stage stage, const Matmuls *all, size_t begin, size_t end) {
    size_t first = 0;
    for (const Matmul *matmul = all->matmuls; first < end; matmul++) {
        size_t from = MAX(begin, first);
        size_t to = MIN(end, first + stage.count(matmul));
        if (from < to) stage.run(matmul, from - first, to - first);
        first += stage.count(matmul);
    }
}

static void prepare(const void *job, int worker, size_t begin, size_t end) {
    run_items((Stage){.count = row_count, .run = matmul_prepare}, job, begin, end);
}

static void multiply(const void *job, int worker, size_t begin, size_t end) {
    run_items((Stage){.count = panel_count, .run = matmul_multiply}, job, begin, end);
}

static void make_and_prepare_columns(const void *job, int worker, size_t begin, size_t end) {
    const Matmuls *all = job;
    run_columns(all->batch, all->before, begin, end);
    matmul_prepare_columns(all->matmuls, begin, end);
}

/* Runs the steps before, or leaves them to the phase. A lone token's row would be one thread's work, so it is shared by
 * columns where its steps allow. */
static Phase first_stage(const Matmuls *all, size_t width) {
    if (all->batch->tokens == 1 && row_steps_go_by_columns(all->batch->program, all->before, width))
        return (Phase){.count = width, .grain = GRAIN_COLUMNS, .run = make_and_prepare_columns, .job = all};
    row_phase(all->batch, all->before);
    Phase phase = {.grain = GRAIN_FLOATS / width, .run = prepare, .job = all};
    for (size_t i = 0; i < all->count; i++)
        phase.count += all->matmuls[i].rows_to_prepare;
    return phase;
}

static Phase second_stage(const Matmuls *all, size_t width, const Upcoming *upcoming) {
    Phase phase = {.run = multiply, .job = all, .upcoming = upcoming};
    for (const Matmul *matmul = all->matmuls; matmul < all->matmuls + all->count; matmul++) {
        phase.count += matmul->panels;
        phase.grain = GRAIN_WORK / (matmul->panel_rows * width * matmul->tokens);
    }
    return phase;
}

/* ---- Planning ---- */

static Rows rows_of_run(const ProgramBatch *batch, size_t step, const ExpertRun *run) {
    Rows rows = rows_of(batch, step);
    rows.data = row_at(rows, run->first);
    return rows;
}

static Product product_of(const ProgramBatch *batch, size_t index, const ExpertRun *run) {
    const Step *step = &batch->program->steps[index];
    Product product = {
        .weights = matrix_of(batch, step->in[PRODUCT_WEIGHT]),
        .exact = step->product.exact,
        .out = rows_of_run(batch, index, run),
    };
    if (step->kind == STEP_PRODUCT) return product;
    Matrix *matrix = &product.weights;
    matrix->height /= step->product.experts;
    if (run->expert >= 0) {
        matrix->data = matrix_at(matrix, (size_t)run->expert * matrix->height, 0);
        return product;
    }
    matrix->height = 0; /* which leaves no row to compute */
    return product;
}

/* The products of one phase. */
typedef struct {
    size_t steps[MOST_SIBLINGS];
    size_t count;
    size_t x, end; /* the step that they read, and the one after them */
} Siblings;

static Siblings siblings_from(const Program *program, size_t first) {
    Siblings siblings = {.x = program->steps[first].in[PRODUCT_X], .end = first};
    for (; siblings.end < program->step_count && siblings.count < MOST_SIBLINGS; siblings.end++) {
        const Step *step = &program->steps[siblings.end];
        if (step_is_input(step->kind)) continue;
        if (!step_is_product(step->kind) || step->in[PRODUCT_X] != siblings.x) break;
        siblings.steps[siblings.count++] = siblings.end;
    }
    return siblings;
}

/* Tokens that chose no expert get zeroes. */
static void clear_unrouted(const ProgramBatch *batch, const Siblings *siblings) {
    for (const ExpertRun *run = batch->runs; run < batch->runs + batch->run_count && run->expert < 0; run++) {
        for (size_t i = 0; i < siblings->count; i++) {
            size_t step = siblings->steps[i];
            if (batch->program->steps[step].kind != STEP_EXPERTS) continue;
            for (size_t t = 0; t < run->count; t++)
                memset(row_at(rows_of_run(batch, step, run), t), 0, batch->program->places[step].width * sizeof(float));
        }
    }
}

/* The weights of the first phase of products from that step on; those after the program if it has none. Experts are not
 * foreseen. */
static Upcoming next_weights(const ProgramBatch *batch, size_t step) {
    const Program *program = batch->program;
    size_t first = row_steps_from(program, step).end;
    if (first == program->step_count) return *batch->after_program;
    Upcoming upcoming = {0};
    if (program->routing) return upcoming;

    Siblings siblings = siblings_from(program, first);
    for (size_t i = 0; i < MIN(siblings.count, MOST_UPCOMING); i++) {
        Matrix matrix = matrix_of(batch, program->steps[siblings.steps[i]].in[PRODUCT_WEIGHT]);
        upcoming.matrices[i].data = (const char *)matrix.data;
        upcoming.matrices[i].rows = matrix.height;
        upcoming.matrices[i].row_bytes = type_bytes(matrix.type, matrix.width);
    }
    return upcoming;
}

Upcoming program_first_weights(const Program *program, const ProgramBuffer *buffers) {
    const Upcoming none = {0};
    return next_weights(&(ProgramBatch){.program = program, .buffers = buffers, .after_program = &none}, 0);
}

size_t product_phase(const ProgramBatch *batch, StepRange before) {
    const Program *program = batch->program;
    Siblings siblings = siblings_from(program, before.end);
    size_t width = program->places[siblings.x].width;

    Matmuls all;
    all.batch = batch;
    all.before = before;
    all.count = batch->run_count;
    char *scratch = batch->product_scratch;
    for (size_t r = 0; r < batch->run_count; r++) {
        const ExpertRun *run = &batch->runs[r];
        for (size_t i = 0; i < siblings.count; i++)
            all.products[r][i] = product_of(batch, siblings.steps[i], run);
        Rows x = rows_of_run(batch, siblings.x, run);
        all.matmuls[r] = matmul_plan(&program->kernels, all.products[r], siblings.count, x, run->count, scratch);
        scratch += matmul_scratch_bytes(width, run->count, program->has_float_products);
    }
    Upcoming upcoming = next_weights(batch, siblings.end);
    Phase stages[] = {first_stage(&all, width), second_stage(&all, width, &upcoming)};
    team_run(batch->team, stages, COUNT(stages));
    clear_unrouted(batch, &siblings);
    return siblings.end;
}
