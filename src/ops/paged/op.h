/* The inside of a paged op, for those who make and run one. */
#ifndef OPS_PAGED_OP_H
#define OPS_PAGED_OP_H

#include "ops/attention/attention.h"
#include "ops/paged/paged.h"
#include "ops/recurrent.h"

typedef enum {
    PAGED_ATTENTION,
    PAGED_CONVOLUTION,
    PAGED_SELECTIVE_SCAN,
    PAGED_DELTA_NET,
    PAGED_WKV7,
    PAGED_LINEAR_ATTENTION
} PagedKind;

/* The operands of each kind. All are f32, and all but the weights have a row for each token. */
enum { ATTEND_Q, ATTEND_K, ATTEND_V, ATTEND_SINKS, ATTEND_AFTER /* only makes the op wait for another */ };
enum { CONVOLVE_X, CONVOLVE_FILTERS };
enum { SCAN_X, SCAN_DT, SCAN_A, SCAN_B, SCAN_C };
enum { DELTA_Q, DELTA_K, DELTA_V, DELTA_LOG_DECAYS, DELTA_RATES };
enum { WKV_R, WKV_DECAYS, WKV_K, WKV_V, WKV_A, WKV_B };
enum { LINEAR_K, LINEAR_V, LINEAR_Q, LINEAR_DECAYS, LINEAR_BONUS /* may be left out */ };

/* An op's inputs are those of these ports that it has, in this order. */
enum {
    PAGED_OPERANDS = 6,
    PAGED_STORE = PAGED_OPERANDS, /* the keys, or the states */
    PAGED_VALUE_STORE,
    PAGED_TOKEN_BEGINS,
    PAGED_PAST_LENGTHS,
    PAGED_ENTRIES, /* the blocks, or the slots */
    PAGED_ENTRY_BEGINS,
    PAGED_TOKEN_TYPES, /* 1 for a token of an image that sees both ways. A segment has only such tokens, or none */
    PAGED_PORTS
};
_Static_assert((int)PAGED_PORTS <= (int)MOST_PAGED_INPUTS, "a chain has room for all ports");

/* One head's keys or values. A block of a store is [heads, BLOCK_TOKENS] such rows. */
typedef struct {
    const Type *type;
    size_t size, heads;
    size_t rotation; /* the width of the Hadamard transform that the rows have been through, or 0 */
    bool transposed; /* a block is [heads, size, BLOCK_TOKENS] floats, so that scores need no sums across lanes */
} CacheRows;

static inline size_t cache_row_bytes(const CacheRows *rows) { return type_bytes(rows->type, rows->size); }
static inline size_t cache_block_bytes(const CacheRows *rows) {
    return rows->heads * BLOCK_TOKENS * cache_row_bytes(rows);
}

/* The op stores the new keys and values that it is given, and attends to all that the stores have. With no new ones, it
 * reads the stores of an earlier layer. With no store of values, they are the start of the keys. With no stores at all,
 * each segment is a whole text and sees only itself. */
typedef struct {
    size_t heads;
    CacheRows keys, values;
    MaskRule rule;
    decant_attention_params params;
    bool exact; /* compute in f32 even on quantized rows */
} PagedAttention;

struct PagedOp {
    PagedKind kind;
    bool has_port[PAGED_PORTS];
    size_t width, first_width;
    size_t state_floats; /* of a recurrence */
    union {              /* a recurrence has only its sizes here */
        PagedAttention attention;
        Convolution convolution;
        SelectiveScan scan;
        DeltaNet delta_net;
        Wkv7 wkv7;
        LinearAttention linear_attention;
    };
};

/* One run of an op. */
typedef struct {
    const PagedOp *op;
    const Kernels *kernels;
    const Team *team;
    const float *operands[PAGED_OPERANDS];
    char *store, *value_store;
    size_t segment_count;
    const int32_t *token_begins, *past_lengths, *entries, *entry_begins, *token_types;
    float *out;
} PagedCall;

bool paged_attention_run(const PagedCall *call, Scratch *scratch, Error *err);
void paged_recurrence_run(const PagedCall *call);

#endif
