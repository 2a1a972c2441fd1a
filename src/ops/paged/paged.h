/* The ops that keep what a sequence needs in a context's cache: attention and the recurrent layers. Each takes a ragged
 * batch. The cache's stores are inputs of bytes, which the op writes in place, and the tables of cache/batch.h say
 * where.
 *
 * These ops exist only as links of chains. */
#ifndef OPS_PAGED_PAGED_H
#define OPS_PAGED_PAGED_H

#include "ops/weight/program.h"

#define ATTENTION_OP_TYPE "DecantAttention"
#define RECURRENCE_OP_TYPE "DecantRecurrence"

typedef struct PagedOp PagedOp;

enum { MOST_PAGED_INPUTS = 13 };

/* How many elements the first input has for each token. */
size_t paged_op_first_width(const PagedOp *op);

/* Fails only for want of memory. */
bool paged_op_run(const PagedOp *op, const struct Kernels *kernels, const Team *team, const ProgramBuffer *inputs,
                  float *out, Scratch *scratch, decant_error *err);

#endif
