/* The tokens that go through a program together. */
#ifndef OPS_WEIGHT_RUN_H
#define OPS_WEIGHT_RUN_H

#include "ops/weight/product.h"
#include "ops/weight/steps.h"

typedef struct {
    const Program *program;
    const Team *team;
    const ProgramBuffer *buffers;
    void *spans; /* scratch memory for the products */
    float *frames;
    size_t first_token;
    size_t tokens;     /* at most MAX_TOKENS */
    int32_t expert;    /* that all of them chose; below 0 for none */
    size_t begin, end; /* the steps of the phase that is running */
} ProgramBatch;

void program_batch_run(ProgramBatch *batch);

/* Runs all the tokens, in batches like this one. */
void routing_run(ProgramBatch batch, size_t tokens, void *scratch);
size_t routing_scratch_bytes(const Program *program, size_t tokens); /* whole cache lines */

#endif
