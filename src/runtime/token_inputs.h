/* The inputs that every executor gives a model: a batch's tokens, their positions, and the rows to compute. */
#ifndef RUNTIME_TOKEN_INPUTS_H
#define RUNTIME_TOKEN_INPUTS_H

#include "runtime/executor.h"

/* A list of numbers for an input of i32 or of i64. */
typedef struct {
    const BridgeInput *input; /* or NULL */
    VEC(uint8_t) bytes;
} IntegerInput;

/* It starts out zeroed, and always needs freeing. */
typedef struct {
    IntegerInput tokens, token_types, positions, output_rows;
} TokenInputs;

void token_inputs_init(TokenInputs *inputs, const Compiled *compiled, const decant_graph *graph);
void token_inputs_free(TokenInputs *inputs);

bool token_inputs_bind(TokenInputs *inputs, const Compiled *compiled, const Batch *batch, const BlockTables *tables,
                       Error *err);

#endif
