/* A chain is a stretch of Decant's own ops that OpenVINO runs as one node. For each node that it does not know, and
 * each input of that, it spends microseconds of every inference on one thread, and more where a shape is dynamic. So a
 * chain holds its constants by their addresses, keeps the values between its links to itself, and forks once. In a
 * paged model it also takes the model's inputs and gives its results by address.
 *
 * Chains exist only in models that are compiled from memory: no IR file can have one. This header is also the bridge's.
 */
#ifndef OPS_CHAIN_H
#define OPS_CHAIN_H

#include "ops/weight/program.h"

#define CHAIN_OP_TYPE "DecantChain"

typedef struct Chain Chain;

/* An output is [rows, width]. Unless `rows` is fixed, it has `rows_each` rows for every `elements_each` elements of the
 * input `guide`; and if those are 0, only a run can tell. */
typedef struct {
    PortType type;
    size_t width;
    int64_t rows; /* or -1 */
    size_t guide, rows_each, elements_each;
} ChainOutput;

const ChainOutput *chain_outputs(const Chain *chain, size_t *count);

/* A run has two stages. The first takes the inputs, and gives the rows of each output. It fails for want of memory. */
bool chain_begin(Chain *chain, const ProgramBuffer *inputs, size_t *rows, decant_error *err);
bool chain_run(Chain *chain, void *const *outputs, const Team *team, Scratch *scratch, decant_error *err);

#endif
