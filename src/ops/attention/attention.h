/* Attention on tensors where they lie: any strides, any mask, and keys and values of any weight type. */
#ifndef OPS_ATTENTION_ATTENTION_H
#define OPS_ATTENTION_ATTENTION_H

#include "decant_ops.h"
#include "ops/attention/mask_rule.h"
#include "ops/strided.h"

/* The inputs of FLASH_ATTN_EXT, whose rules for shapes the caller has checked. A query that sees no key gives zeroes.
 * A cell whose bias is minus infinity has no effect on that query, whatever its key and its value hold. */
typedef struct {
    Strided q;     /* [key size, tokens, heads, streams] */
    Strided k, v;  /* [size, cells, heads, streams], where neighbouring heads or streams of `q` may share one */
    Strided mask;  /* [columns, tokens or more, heads, streams], which repeats along its last two axes; or none */
    Strided sinks; /* [heads], or none */

    /* [columns, streams]: the cell of each column, or below 0 for a hidden one. Or none: all, in order. */
    Strided cells;

    decant_attention_params params;
    float *out; /* contiguous [value size, heads, tokens, streams] */

    /* In place of `mask`, where the queries are those of the last cells; or NULL. */
    const MaskRule *rule;
    bool sees_ahead; /* under a rule, each query also sees all later cells */

    /* For one stream in a cache of blocks: the block of each BLOCK_TOKENS cells, or -1 where no query sees them. The
     * last stride of `k` and `v` then leads from block to block. Or NULL. Quantized rows lie end to end in a block,
     * and float keys may be transposed there. */
    const int32_t *blocks;

    /* The widths of the Hadamard transforms that the keys and the values have been through, or 0. The queries go
     * through the first, and the results back through the second. */
    size_t key_rotation, value_rotation;

    bool allows_integers; /* for the products with quantized keys and values */
} Attention;

enum {
    MOST_ATTENTIONS = 16,

    /* In a cache of blocks, a token's result is the same to the bit among any number of tokens up to this, whatever
     * else runs with it and on however many threads. */
    MOST_INVARIANT_TOKENS = 16
};

/* Runs up to so many at once, on one fork of the team. Fails if a cell is past the last, or without memory. */
bool attention_run(const Attention *list, size_t count, const Kernels *kernels, const Team *team, Scratch *scratch,
                   Error *err);

/* The same, after a phase that may write the keys and values. */
bool attention_run_after(Phase before, const Attention *list, size_t count, const Kernels *kernels, const Team *team,
                         Scratch *scratch, Error *err);

#endif
