/* The inner loops of attention, which has two ways to fill a vector:
 *
 *   many queries:  each lane is a query, so that keys and values are only broadcast and the softmax stays in its lane
 *   few queries:   the lanes go along a line of the cache, which is read where it lies. A query's bits do not depend
 *                  on the other queries of its group. Transposed keys take a weighted sum in place of dots
 *
 * Either way the softmax is an online one: scores come a block at a time, and each is weighed against the largest so
 * far. The headers attention_*.h have the loops, for vectors of any length.
 *
 * A masked cell has the weight 0, but 0 times an infinity or a NaN is NaN. So the products also have a slower, guarded
 * form, in which an element of the cache times 0 is always 0. On finite elements both forms give the same bits.
 *
 * A quantized cache can be multiplied in 16-bit integers, two to a word, at twice the speed of floats. Their rounding
 * is far finer than the cache's own. Such pairs lie in memory that is declared as floats. */
#ifndef KERNELS_ATTENTION_H
#define KERNELS_ATTENTION_H

#include "kernels/types.h"

enum {
    QUERY_LANES = 48, /* the queries of a tile */
    TILE_ROWS = 8,
    TILE_COLUMNS = 128, /* the most that go through a tile's softmax at once */
    LINE_STEP = 16      /* a multiple of every vector */
};

/* Unless said otherwise, floats below are aligned to LINE_STEP of them, and so are the steps between their rows. */

/* ---- Many queries ---- */

typedef float Queries[QUERY_LANES]; /* one number for each query of a tile */

/* Element (row, k) is at data[row * row_step + k * depth_step], with any alignment. `rows` is a multiple of
 * TILE_ROWS. */
typedef struct {
    const float *data;
    size_t rows, depth, row_step, depth_step;
    bool guarded;
} Scalars;

/* out = a * b + kept * out, for the first `lanes` queries and the rest of their last vector. */
typedef struct {
    Scalars a;
    const Queries *b;
    const float *kept; /* for each lane, or NULL for none */
    Queries *out;
    size_t lanes;

    /* Only for pairs: the factors of a * b. Those of the rows may be NULL. */
    const float *lane_scales, *row_scales;
} TileProduct;

/* The scores of some columns of a tile, and the state of its softmax. */
typedef struct {
    Queries *scores;
    size_t count, lanes;
    float *maxima, *totals;
    float *kept; /* receives the factors that bring earlier sums of values to the new maxima */
} TileScores;

/* The power of two that one row of rounded values is to be multiplied by. */
typedef struct {
    float exponent; /* NaN if the row is not finite */
    float inverse;
} ValueScale;

/* ---- Few queries ---- */

/* `count` lines of `length` elements, a multiple of LINE_STEP and of their type's block. They have any alignment. */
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

    /* The same for queries from round_query, and i up to a multiple of LINE_STEP. So many lines must be readable, and
     * lie end to end. Only quantized types have it. */
    void (*integer_dots)(const Lines *lines, const QueryGroup *group);

    /* out += the sum of in[i] * lines[i] */
    void (*weighted_sum)(const Lines *lines, const QueryGroup *group);

    /* The same in integers. It reads RUN lines and weights, whatever the count, and is always guarded. Only
     * Q8_0 has it. */
    void (*integer_weighted_sum)(const Lines *lines, const QueryGroup *group);

    /* The lines as rows of floats. */
    void (*widen)(const Lines *lines, float *out, size_t out_step);
} LineKernels;

/* ---- The table ---- */

/* Each size is a multiple of RUN, and rounding is in place. */
typedef struct {
    /* Makes size / 2 pairs of each row of keys or queries, and gives its scale. `count` is a multiple of 4. */
    void (*round_rows)(float *rows, size_t count, size_t size, size_t step, float *scales);

    /* Pairs each even row of values with the next. `count` is even. */
    void (*round_values)(float *rows, size_t count, size_t size, size_t step, ValueScale *scales);

    /* For integer_dots: size / 2 pairs, and then their scale. */
    void (*round_query)(float *query, size_t size);

    void (*tile)(const TileProduct *product);

    /* As softmax_tile, but the weights include the scales of their values, and those of two columns make one row of
     * pairs. Gives their own scale in each lane. */
    void (*softmax_tile)(const TileScores *tile, const ValueScale *scales, bool guarded, float *lane_scales);
} IntegerKernels;

typedef struct {
    void (*tile)(const TileProduct *product);

    /* Turns scores into weights. */
    void (*softmax_tile)(const TileScores *tile);

    /* Adds slopes[lane] * biases[lane][column] to each score, up to a multiple of 4 columns, where the rows of biases
     * lie TILE_COLUMNS apart. A bias of minus infinity gives just that, whatever the score. */
    void (*bias_tile)(const TileScores *tile, const float *biases, const float *slopes);

    /* Transposes LINE_STEP rows of `size` words, a multiple of 4, into the lanes from `first_lane` on. */
    void (*fill_lanes)(const float *rows, size_t size, size_t step, Queries *out, size_t first_lane);

    /* results[lane][i] = factors[lane] * sums[i][lane], where the sums go on to a multiple of LINE_STEP rows and the
     * results have any alignment. Gives whether those are all finite. */
    bool (*write_lanes)(const Queries *sums, size_t size, const float *factors, float *const *results, size_t lanes);

    /* Turns one query's scores into weights, and scales `size` earlier sums of values to the new maximum. Any biases
     * are added first, as by bias_tile. Both lengths are multiples of LINE_STEP. */
    void (*softmax_row)(float *scores, const float *biases, float slope, size_t count, OnlineSoftmax *softmax,
                        float *sums, size_t size);

    /* x = cap * tanh(x), for a multiple of LINE_STEP */
    void (*cap)(float *x, size_t count, float cap);

    LineKernels lines[TYPE_LIMIT]; /* by the type of the lines; only those of F32 are always there */
    IntegerKernels integers;       /* all NULL where floats are as fast */

    /* These take any alignment. */

    /* Any number of floats as f16, rounded to the nearest even. */
    void (*narrow)(const float *x, size_t count, void *halves);

    /* Whole blocks of Q8_0 or Q4_0, with ggml's rounding. */
    void (*quantize)(const Type *type, const float *x, size_t count, void *blocks);

    /* The Hadamard transform of each `width` elements, a power of two from LINE_STEP up. `out` may be `x`. */
    void (*rotate)(const float *x, size_t count, size_t width, float *out);
} AttentionKernels;

#endif
