/* What the two plans of attention share: reading the operands, and finishing a query. */
#ifndef OPS_ATTENTION_JOB_H
#define OPS_ATTENTION_JOB_H

#include <float.h>

#include "ops/attention/attention.h"

#define NO_SCORE_YET ((OnlineSoftmax){.max = -FLT_MAX, .sum = 0})

typedef struct {
    const Attention *a;
    const Kernels *kernels;
    size_t threads; /* its share of the team's */
    size_t grain;   /* the work that is worth one of them */
    size_t tokens, heads, streams, columns;
    size_t group;                            /* so many neighbouring heads share both their keys and their values */
    size_t key_width, value_width;           /* the sizes, rounded up to LINE_STEP */
    bool keys_transposed, values_transposed; /* the cells lie next to each other, and are read in order */
    bool integer_keys, integer_values;
    bool guarded; /* masked cells may be infinite or NaN, which takes slower loops */
} AttentionJob;

AttentionJob attention_job(const Attention *a, const Kernels *kernels, size_t threads, size_t grain);

/* A plan cuts a job into items, which threads take one at a time. Each thread has `worker_floats` to work in, and the
 * items may leave `shared_floats` for merging. Both are multiples of LINE_STEP.
 * An item gives whether its sums of values are all finite, and may be run again. */
typedef struct AttentionPlan AttentionPlan;
struct AttentionPlan {
    size_t item_count, worker_floats, shared_floats;
    bool (*run_item)(const AttentionJob *job, const AttentionPlan *plan, size_t item, float *own, float *shared);

    /* Once all items are done, `merge` finishes each of so many queries. */
    size_t merge_count;
    void (*merge)(const AttentionJob *job, const AttentionPlan *plan, size_t query, float *own, const float *shared);
    union {
        struct {
            size_t tiles, chunks; /* in an item, and the items of one group */
        } prefill;
        struct {
            CellRange seen;      /* the columns that any query sees */
            size_t parts;        /* that those lie in */
            size_t runs;         /* of parts, each of which goes to one item */
            size_t groups, rows; /* the most in an item */
        } decode;
    };
};

/* Roughly, in multiplications. */
size_t work_of(const AttentionJob *job);

AttentionPlan plan_prefill(const AttentionJob *job);
AttentionPlan plan_decode(const AttentionJob *job);

/* ---- Keys, values and queries ---- */

/* Some columns of one stream's scores. */
typedef struct {
    size_t stream, first, count;
} Columns;

int64_t cell_at(const AttentionJob *job, size_t stream, size_t column); /* below 0 for none */

/* Cell 0 of the keys or the values that a head reads. */
static inline const char *cells_of(const AttentionJob *job, const Strided *cache, size_t head, size_t stream) {
    return strided_row(cache, 0, head / (job->heads / cache->shape[2]), stream / (job->streams / cache->shape[3]));
}

/* The bytes from there to another cell. */
static inline size_t cell_offset(const AttentionJob *job, const Strided *cache, size_t cell) {
    if (!job->a->blocks) return cell * cache->strides[1];
    return cell / BLOCK_TOKENS * cache->strides[3] + cell % BLOCK_TOKENS * cache->strides[1];
}

/* The first cell of the columns if the others follow it at even steps, or else -1. */
int64_t first_cell_in_order(const AttentionJob *job, Columns columns);

/* The kernels that can read lines of that form where they lie, or NULL. */
const LineKernels *kernels_for(const AttentionJob *job, const Type *type, size_t element_stride, size_t length);

/* The columns' keys or values as rows that lie `step` floats apart, with zeroes up to a multiple of LINE_STEP. */
void read_cells(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns, size_t step,
                float *out);

/* The same for a transposed cache, which stays so: each row has one element of all the columns. In a cache of blocks
 * those start with a block, and the rows go on with anything to a multiple of LINE_STEP. */
void read_transposed_cells(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns,
                           size_t step, float *out);

/* The query, scaled as its scores need to be. It ends in zeroes too. */
void read_query(const AttentionJob *job, size_t token, size_t head, size_t stream, float *out);

/* The queries of a group are its rows: those of its heads, token after token. */
static inline size_t rows_in_group(const AttentionJob *job) { return job->tokens * job->group; }

/* ---- Masks ---- */

/* One query's mask. */
typedef struct {
    const char *biases; /* of a mask that is a tensor */
    size_t position;    /* under a rule */
    CellRange visible;  /* it sees no column outside these */
} MaskRow;

MaskRow mask_row(const AttentionJob *job, size_t token, size_t head, size_t stream);
static inline bool is_same_mask(const MaskRow *a, const MaskRow *b) {
    return a->biases == b->biases && a->position == b->position;
}

float slope_of(const AttentionJob *job, size_t head); /* that the mask is multiplied by */
void read_biases(const AttentionJob *job, const MaskRow *mask, Columns columns, float *out);

/* What a query sees of some columns. SEES_SOME is always a right answer. That of several queries is their union. */
typedef enum { SEES_NONE = 1, SEES_ALL = 2, SEES_SOME = SEES_NONE | SEES_ALL } MaskCoverage;
MaskCoverage coverage_of(const AttentionJob *job, const MaskRow *mask, Columns columns);

/* ---- Results ---- */

/* What turns a query's weighted sum of values into its result, and where that goes. */
float final_factor(const AttentionJob *job, size_t head, OnlineSoftmax softmax);
static inline float *result_of(const AttentionJob *job, size_t token, size_t head, size_t stream) {
    return job->a->out + ((stream * job->tokens + token) * job->heads + head) * job->a->v.shape[0];
}

/* A weighted sum of rotated values is the rotated result. */
void rotate_back(const AttentionJob *job, float *result);

#endif
