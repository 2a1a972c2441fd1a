/* What the two ways to run attention share: reading the operands, and finishing a query. */
#ifndef OPS_ATTENTION_JOB_H
#define OPS_ATTENTION_JOB_H

#include <float.h>

#include "ops/attention/attention.h"

enum { MOST_SIGHTED = 64 }; /* columns that sight_of takes at once */

#define NO_SCORE_YET ((OnlineSoftmax){-FLT_MAX, 0})

typedef struct {
    const Attention *a;
    const Kernels *kernels;
    size_t threads;
    size_t tokens, heads, streams, columns;
    size_t group;                  /* so many neighbouring heads share both their keys and their values */
    size_t key_width, value_width; /* the sizes, rounded up to LINE_STEP */
    bool values_transposed;        /* the cells lie next to each other, and are read in order */
    bool guarded;                  /* masked cells may be infinite or NaN, which takes slower loops */
} Job;

/* A way cuts a job into items, which threads take one at a time. Each thread has `own` floats to work in, and the
 * items may leave `shared` floats for the end. Both are multiples of LINE_STEP.
 * An item gives whether its sums of values are all finite, and may be run again. */
typedef struct Way {
    size_t items, own, shared;
    bool (*run_item)(const Job *job, const struct Way *way, size_t item, float *own, float *shared);
    void (*finish)(const Job *job, const struct Way *way, const float *shared); /* or NULL */
    union {
        struct {
            size_t tiles, chunks; /* in an item, and the items of one group */
        } many;
        struct {
            size_t first, end, span, parts; /* the columns that any query sees, in parts of `span` */
            size_t slices, slice_heads;
        } few;
    };
} Way;

Way plan_prefill(const Job *job);
Way plan_decode(const Job *job);

/* Cell 0 of the keys or the values that a head reads. */
static inline const char *cells_of(const Job *job, const Strided *cache, size_t head, size_t stream) {
    return strided_row(cache, 0, head / (job->heads / cache->shape[2]), stream / (job->streams / cache->shape[3]));
}

/* Some columns of one stream's scores. */
typedef struct {
    size_t stream, first, count;
} Columns;

/* The first cell of the columns if the others follow it, or else -1. */
int64_t first_cell_in_order(const Job *job, Columns columns);

/* The columns' keys or values as rows of `width` floats, which end in zeroes. */
void read_cells(const Job *job, const Strided *cache, const char *cells, Columns columns, size_t width, float *out);

/* The query, scaled as its scores need to be. It ends in zeroes too. */
void read_query(const Job *job, size_t token, size_t head, size_t stream, float *out);

const char *mask_of(const Job *job, size_t token, size_t head, size_t stream); /* NULL without a mask */
float slope_of(const Job *job, size_t head);                                   /* that the mask is multiplied by */
void read_biases(const Job *job, const char *mask, Columns columns, float *out);

/* What a query sees of some columns. SEES_SOME is always a right answer. The sight of several queries is their union.
 */
typedef enum { SEES_NONE = 1, SEES_ALL = 2, SEES_SOME = SEES_NONE | SEES_ALL } MaskCoverage;
MaskCoverage sight_of(const Job *job, const char *mask, Columns columns);

/* What turns a query's weighted sum of values into its result, and where that goes. */
float final_factor(const Job *job, size_t head, OnlineSoftmax running);
static inline float *result_of(const Job *job, size_t token, size_t head, size_t stream) {
    return job->a->out + ((stream * job->tokens + token) * job->heads + head) * job->a->v.shape[0];
}

#endif
