/* What the two plans of attention share: reading the operands, and finishing a query. */
#ifndef OPS_ATTENTION_JOB_H
#define OPS_ATTENTION_JOB_H

#include <float.h>

#include "ops/attention/attention.h"

#define NO_SCORE_YET ((OnlineSoftmax){.max = -FLT_MAX, .sum = 0})

typedef struct {
    const Attention *a;
    const Kernels *kernels;
    size_t threads;
    size_t tokens, heads, streams, columns;
    size_t group;                  /* so many neighbouring heads share both their keys and their values */
    size_t key_width, value_width; /* the sizes, rounded up to LINE_STEP */
    bool values_transposed;        /* the cells lie next to each other, and are read in order */
    bool guarded;                  /* masked cells may be infinite or NaN, which takes slower loops */
} AttentionJob;

AttentionJob attention_job(const Attention *a, const Kernels *kernels, size_t threads);

/* A plan cuts a job into items, which threads take one at a time. Each thread has `worker_floats` to work in, and the
 * items may leave `shared_floats` for the end. Both are multiples of LINE_STEP.
 * An item gives whether its sums of values are all finite, and may be run again. */
typedef struct AttentionPlan AttentionPlan;
struct AttentionPlan {
    size_t item_count, worker_floats, shared_floats;
    bool (*run_item)(const AttentionJob *job, const AttentionPlan *plan, size_t item, float *own, float *shared);
    void (*finish)(const AttentionJob *job, const AttentionPlan *plan, const float *shared); /* or NULL */
    union {
        struct {
            size_t tiles, chunks; /* in an item, and the items of one group */
        } prefill;
        struct {
            size_t first, end, span, parts; /* the columns that any query sees, in parts of `span` */
            size_t slices, slice_heads;
        } decode;
    };
};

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

/* The bytes from the first of the columns to the first of those after them, which is what to prefetch. */
ptrdiff_t distance_to_next(const AttentionJob *job, const Strided *cache, Columns columns);

/* The columns' keys or values as rows of `width` floats, which end in zeroes. */
void read_cells(const AttentionJob *job, const Strided *cache, const char *cells, Columns columns, size_t width,
                float *out);

/* The query, scaled as its scores need to be. It ends in zeroes too. */
void read_query(const AttentionJob *job, size_t token, size_t head, size_t stream, float *out);

/* ---- Masks ---- */

/* One query's mask. */
typedef struct {
    const char *biases; /* of a mask that is a tensor */
    size_t position;    /* under a rule */
    CellRange visible;  /* it sees no column outside these */
} MaskRow;

MaskRow mask_row(const AttentionJob *job, size_t token, size_t head, size_t stream);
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

#endif
