/* The inner loops of attention, which has two ways to fill a vector:
 *
 *   many queries:  each lane is a query, so that keys and values are only broadcast and the softmax stays in its lane
 *   few queries:   the lanes go along a line of the cache, which is read where it lies
 *
 * Either way the softmax is an online one: scores come a block at a time, and each is weighed against the largest so
 * far. attention_loops.h has the loops, for vectors of any length.
 *
 * A masked cell has the weight 0, but 0 times an infinity or a NaN is NaN. So the products also have a slower, guarded
 * form, in which an element of the cache times 0 is always 0. On finite elements both forms give the same bits. */
#ifndef KERNELS_ATTENTION_H
#define KERNELS_ATTENTION_H

#include "kernels/types.h"

enum {
    QUERY_LANES = 48, /* the queries of a tile */
    TILE_ROWS = 8,
    LINE_STEP = 16 /* a multiple of every vector */
};

/* One number for each query of a tile. Like all floats below but those of Lines, it is aligned to LINE_STEP of them. */
typedef float Queries[QUERY_LANES];

/* Element (row, k) is at data[row * row_step + k * depth_step]. `rows` is a multiple of TILE_ROWS. */
typedef struct {
    const float *data;
    size_t rows, depth, row_step, depth_step;
    bool guarded;
} Scalars;

/* `count` lines of `length` elements, a multiple of LINE_STEP and of their type's block. */
typedef struct {
    const char *data;
    size_t count, length;
    size_t stride;   /* in bytes */
    ptrdiff_t ahead; /* what lies so many bytes from a line is fetched while the line is read */
    bool guarded;
} Lines;

/* For some queries: `rows` inputs that lie `in_step` floats apart, and as many outputs. */
typedef struct {
    size_t rows;
    const float *in;
    size_t in_step;
    float *out;
    size_t out_step;
} QueryGroup;

/* The largest score so far, and the sum of the weights. */
typedef struct {
    float max, sum;
} OnlineSoftmax;

typedef struct {
    /* out[i] += lines[i] . in, for i up to a multiple of 4 */
    void (*dots)(const Lines *lines, const QueryGroup *group);

    /* out += the sum of in[i] * lines[i] */
    void (*weighted_sum)(const Lines *lines, const QueryGroup *group);
} LineKernels;

typedef struct {
    /* out = a * b, or with `add` out += a * b */
    void (*tile)(const Scalars *a, const Queries *b, bool add, Queries *out);

    /* Turns `count` scores into weights, and scales `size` earlier sums of values to the new maxima. */
    void (*softmax_tile)(Queries *scores, size_t count, float *maxima, float *totals, Queries *sums, size_t size);

    /* The same for one query, with slope * biases added first. A bias of minus infinity gives the weight 0, whatever
     * the score. Both lengths are multiples of LINE_STEP. */
    void (*softmax_row)(float *scores, const float *biases, float slope, size_t count, OnlineSoftmax *softmax,
                        float *sums, size_t size);

    /* x = cap * tanh(x), for a multiple of LINE_STEP */
    void (*cap)(float *x, size_t count, float cap);

    LineKernels lines[TYPE_LIMIT]; /* by the type of the lines; only those of F32 are always there */

    /* Any number of floats as f16, rounded to the nearest even. */
    void (*narrow)(const float *x, size_t count, void *halves);
} AttentionKernels;

#endif
