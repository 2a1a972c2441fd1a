/* A phase of products that read the same rows. Each expert's tokens make a matmul of their own, and the threads share
 * the items of all those at once. */
#include "ops/weight/run.h"

enum {
    MOST_SIBLINGS = 8,    /* products in one phase */
    GRAIN_WORK = 16 << 10 /* multiplications that are worth handing to another thread */
};

typedef struct {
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

static void run_part(RangeBody *stage, const Matmul *matmul, size_t first, size_t count, size_t begin, size_t end) {
    size_t from = MAX(begin, first);
    size_t to = MIN(end, first + count);
    if (from < to) stage(matmul, from - first, to - first);
}

static void prepare(const void *job, int worker, size_t begin, size_t end) {
    const Matmuls *all = job;
    size_t first = 0;
    for (const Matmul *matmul = all->matmuls; first < end; matmul++) {
        run_part(matmul_prepare, matmul, first, matmul->rows_to_prepare, begin, end);
        first += matmul->rows_to_prepare;
    }
}

static void multiply(const void *job, int worker, size_t begin, size_t end) {
    const Matmuls *all = job;
    size_t first = 0;
    for (const Matmul *matmul = all->matmuls; first < end; matmul++) {
        run_part(matmul_multiply, matmul, first, matmul->panels, begin, end);
        first += matmul->panels;
    }
}

static void run_matmuls(const Team *team, const Matmuls *all, size_t width, const Upcoming *upcoming) {
    Phase preparing = {.grain = GRAIN_FLOATS / width, .run = prepare, .job = all};
    Phase multiplying = {.run = multiply, .job = all, .upcoming = upcoming};
    for (const Matmul *matmul = all->matmuls; matmul < all->matmuls + all->count; matmul++) {
        preparing.count += matmul->rows_to_prepare;
        multiplying.count += matmul->panels;
        multiplying.grain = GRAIN_WORK / (matmul->panel_rows * width * matmul->tokens);
    }
    team_run(team, (Phase[]){preparing, multiplying}, 2);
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
    /* Tokens that chose no expert get zeroes, which leaves no row to compute. */
    for (size_t t = 0; t < run->count; t++)
        memset(row_at(product.out, t), 0, matrix->height * sizeof(float));
    matrix->height = 0;
    return product;
}

/* Gives their count. */
static size_t take_siblings(ProgramBatch *batch, size_t x, size_t siblings[MOST_SIBLINGS]) {
    const Program *program = batch->program;
    size_t count = 0;
    for (; batch->end < program->step_count && count < MOST_SIBLINGS; batch->end++) {
        const Step *step = &program->steps[batch->end];
        if (step_is_input(step->kind)) continue;
        if (!step_is_product(step->kind) || step->in[PRODUCT_X] != x) break;
        siblings[count++] = batch->end;
    }
    return count;
}

/* The weights of the first phase of products from batch.end on; those after the program if it has none. Experts are not
 * foreseen. */
static Upcoming next_weights(ProgramBatch batch) {
    const Program *program = batch.program;
    Upcoming upcoming = {0};
    while (batch.end < program->step_count && !step_is_product(program->steps[batch.end].kind))
        batch.end++;
    if (batch.end == program->step_count) return *batch.after_program;
    if (program->routing) return upcoming;

    size_t siblings[MOST_SIBLINGS];
    size_t count = take_siblings(&batch, program->steps[batch.end].in[PRODUCT_X], siblings);
    for (size_t i = 0; i < MIN(count, MOST_UPCOMING); i++) {
        Matrix matrix = matrix_of(&batch, program->steps[siblings[i]].in[PRODUCT_WEIGHT]);
        upcoming.matrices[i].data = (const char *)matrix.data;
        upcoming.matrices[i].rows = matrix.height;
        upcoming.matrices[i].row_bytes = type_bytes(matrix.type, matrix.width);
    }
    return upcoming;
}

Upcoming program_first_weights(const Program *program, const ProgramBuffer *buffers) {
    const Upcoming none = {0};
    return next_weights((ProgramBatch){.program = program, .buffers = buffers, .after_program = &none});
}

void product_phase(ProgramBatch *batch) {
    const Program *program = batch->program;
    size_t x = program->steps[batch->begin].in[PRODUCT_X];
    size_t width = program->places[x].width;
    size_t siblings[MOST_SIBLINGS];
    size_t sibling_count = take_siblings(batch, x, siblings);

    Matmuls all;
    all.count = batch->run_count;
    char *scratch = batch->product_scratch;
    for (size_t r = 0; r < batch->run_count; r++) {
        const ExpertRun *run = &batch->runs[r];
        for (size_t i = 0; i < sibling_count; i++)
            all.products[r][i] = product_of(batch, siblings[i], run);
        Rows rows = rows_of_run(batch, x, run);
        all.matmuls[r] = matmul_plan(&program->kernels, all.products[r], sibling_count, rows, run->count, scratch);
        scratch += matmul_scratch_bytes(width, run->count, program->has_float_products);
    }
    Upcoming upcoming = next_weights(*batch);
    run_matmuls(batch->team, &all, width, &upcoming);
}
