/* The tokens that go through a program together. */
#ifndef OPS_WEIGHT_RUN_H
#define OPS_WEIGHT_RUN_H

#include "ops/weight/matmul.h"
#include "ops/weight/steps.h"

enum {
    MOST_EXPERT_RUNS = 64, /* in one batch */
    GRAIN_FLOATS = 4 << 10 /* that are worth handing to another thread */
};

/* The tokens of a batch that chose one expert, which is below 0 for none. */
typedef struct {
    int32_t expert;
    size_t first, count;
} ExpertRun;

/* Steps `begin` to `end` - 1 of a program. */
typedef struct {
    size_t begin, end;
} StepRange;

typedef struct {
    const Program *program;
    const Team *team;
    const ProgramBuffer *buffers;
    const Upcoming *after_program;
    char *product_scratch;
    float *frames;
    size_t first_token;
    size_t tokens;         /* at most MAX_TOKENS */
    const ExpertRun *runs; /* without experts there is one, of all the tokens */
    size_t run_count;
} ProgramBatch;

static inline Rows rows_of(const ProgramBatch *batch, size_t step) {
    const Place *place = &batch->program->places[step];
    if (place->in_frame) return (Rows){batch->frames + place->at, batch->program->frame_width};
    size_t stride = batch->program->ports[place->at].per_token ? place->width : 0;
    return (Rows){(float *)batch->buffers[place->at].data + batch->first_token * stride, stride};
}

static inline const void *input_of(const ProgramBatch *batch, size_t step) {
    return batch->buffers[batch->program->places[step].at].data;
}

static inline Matrix matrix_of(const ProgramBatch *batch, size_t index) {
    const Step *step = &batch->program->steps[index];
    return (Matrix){.type = type_of(step->input.type),
                    .data = input_of(batch, index),
                    .width = step->input.width,
                    .height = step->input.height};
}

void program_batch_run(const ProgramBatch *batch);

/* The steps from `begin` up to the next product, and a phase that runs them. */
StepRange row_steps_from(const Program *program, size_t begin);
void row_phase(const ProgramBatch *batch, StepRange steps);

/* Whether such steps give rows of that width, of which each column needs only its own; and some columns of a batch of
 * one token. */
bool row_steps_go_by_columns(const Program *program, StepRange steps, size_t width);
void run_columns(const ProgramBatch *batch, StepRange steps, size_t begin, size_t end);

/* Runs those steps, and then the products after them that read the same rows. Gives the next step. */
size_t product_phase(const ProgramBatch *batch, StepRange before);

/* Whole cache lines, for all the runs of a batch if the program is given so many tokens. */
size_t product_scratch_bytes(const Program *program, size_t tokens);

/* Runs all the tokens, in batches like this one. */
void routing_run(ProgramBatch batch, size_t tokens, void *scratch);
size_t routing_scratch_bytes(const Program *program, size_t tokens); /* whole cache lines */

#endif
