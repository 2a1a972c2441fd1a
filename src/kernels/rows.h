/* The inner loops of the steps between products, each on one row of any length. A value's result never depends on its
 * place in the row. */
#ifndef KERNELS_ROWS_H
#define KERNELS_ROWS_H

#include "base/base.h"

typedef enum {
    FUNCTION_GELU, /* the form with tanh */
    FUNCTION_GELU_ERF,
    FUNCTION_SILU,
    FUNCTION_SIGMOID,
    FUNCTION_SOFTPLUS,
    FUNCTION_TANH,
    FUNCTION_RELU,
    FUNCTION_EXP, /* zero below -60 */
    FUNCTION_COUNT
} RowFunction;

typedef enum { ARITHMETIC_ADD, ARITHMETIC_SUB, ARITHMETIC_MUL, ARITHMETIC_DIV, ARITHMETIC_COUNT } RowArithmetic;

/* The cosines and sines by which the first pairs of a head turn. */
typedef struct {
    const float *cos, *sin;
    size_t pairs;
} Angles;

/* `out` may be an input of the same length. */
typedef void RowMap(const float *x, size_t count, float *out);
typedef void RowNorm(const float *x, size_t count, float epsilon, float *out);
typedef void RowRope(const float *x, Angles angles, float *out);

typedef struct {
    RowMap *function[FUNCTION_COUNT];
    RowMap *softmax;
    RowNorm *rms_norm, *layer_norm;
    RowRope *rope_neighbours, *rope_halves;
    void (*with_row[ARITHMETIC_COUNT])(const float *x, const float *y, size_t count, float *out);
    void (*with_number[ARITHMETIC_COUNT])(const float *x, float y, size_t count, float *out);
    void (*swiglu)(const float *gate, const float *up, size_t count, float *out);
    void (*swiglu_oai)(const float *gate, const float *up, size_t count, float alpha, float limit, float *out);

    /* The sum of `rows` rows of `count` values, each times its weight. */
    void (*weighted_sum)(const float *x, const float *weights, size_t rows, size_t count, float *out);
} RowKernels;

#endif
