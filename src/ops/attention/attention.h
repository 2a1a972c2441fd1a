/* Attention on tensors where they lie: any strides, any mask, and keys and values of any weight type. */
#ifndef OPS_ATTENTION_ATTENTION_H
#define OPS_ATTENTION_ATTENTION_H

#include "decant_ops.h"
#include "ops/strided.h"

/* The inputs of FLASH_ATTN_EXT, whose rules for shapes the caller has checked. A query that sees no key gives zeroes.
 * A cell whose bias is minus infinity has no effect on that query, whatever its key and its value hold. */
typedef struct {
    Strided q;     /* [key size, tokens, heads, streams] */
    Strided k, v;  /* [size, cells, heads, streams], where neighbouring heads or streams of `q` may share one */
    Strided mask;  /* [columns, tokens or more, heads, streams], which repeats along its last two axes; or none */
    Strided sinks; /* [heads], or none */
    Strided
        cells; /* [columns, streams]: the cell of each column, or below 0 for a hidden one. Or none: all, in order */
    decant_attention_params params;
    float *out; /* contiguous [value size, heads, tokens, streams] */
} Attention;

size_t attention_scratch_bytes(const Attention *attention, const Kernels *kernels, const Team *team);

/* Fails if a cell is past the last. */
bool attention_run(const Attention *attention, const Kernels *kernels, const Team *team, void *scratch, Error *err);

#endif
