/* Learning from GenAI which rows of logits it will sample, in a model whose head is a packed op.
 *
 * GenAI finds the MatMul behind the logits, also through one Add, and cuts that MatMul's input down to the rows that it
 * samples. It can do that to no other op. So we give it a MatMul whose rows hold their own numbers, and run the head on
 * the rows whose numbers come out. */
#ifndef PASSES_SAMPLED_ROWS_H
#define PASSES_SAMPLED_ROWS_H

#include "ir/build.h"

enum { ROW_NUMBER_BYTES = 3 }; /* each takes a column, so the vocabulary must be at least this large */

/* That MatMul, as [sampled_sequences, sampled_tokens, vocabulary]. The logits must be its sum with the head's, in that
 * order. Its values are too small to change them. */
Value row_number_product(Ir *g, Size sequences, Size tokens, Size vocabulary);

/* The numbers of the rows that are left in it, as I32 [sampled_sequences, sampled_tokens, 1]. */
Value sampled_rows(Ir *g, Value product);

#endif
