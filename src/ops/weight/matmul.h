/* Weights times activations, in two stages whose items any thread may take: prepare each token's row, and then multiply
 * each panel of the weights by all of them. A result never depends on how the items were shared. */
#ifndef OPS_WEIGHT_MATMUL_H
#define OPS_WEIGHT_MATMUL_H

#include "kernels/kernels.h"

enum { MAX_TOKENS = 512 }; /* in one product */

/* One row of floats for each token. */
typedef struct {
    float *data;
    size_t stride; /* in floats */
} Rows;

static inline float *row_at(Rows rows, size_t token) { return rows.data + token * rows.stride; }

typedef struct {
    Matrix weights;
    bool exact; /* keep the activations in f32 */
    Rows out;
} Product;

/* out[token][row] = weights[row] . x[token], for several products that read the same `x`. */
typedef struct {
    size_t rows_to_prepare; /* the items of the first stage, which may be none */
    size_t panels;          /* those of the second, numbered through all the products */
    size_t panel_rows;

    const Kernels *kernels;
    const Product *products;
    size_t count;
    size_t width, tokens; /* of x */
    Rows x;
    bool tiled;
    void *quantized;   /* x in int8, or NULL if no product needs that */
    FloatSpan *floats; /* likewise for the float tiles */
    Int8Form form;
    bool in_bf16;
} Matmul;

/* Whole cache lines. It never shrinks as `width` or `tokens` grows. `has_floats` is whether any product may have float
 * weights or be exact. */
size_t matmul_scratch_bytes(size_t width, size_t tokens, bool has_floats);

/* Borrows `products`, and `scratch`, which starts a cache line. */
Matmul matmul_plan(const Kernels *kernels, const Product *products, size_t count, Rows x, size_t tokens, void *scratch);

/* The two stages, for items `begin` to `end` - 1 of a Matmul. The second may read all that the first has written. */
void matmul_prepare(const void *context, size_t begin, size_t end);
void matmul_multiply(const void *context, size_t begin, size_t end);

/* For one token, the first stage can go by columns instead. `begin` is a multiple of CHUNK, and so is `end` unless it
 * is the width. */
void matmul_prepare_columns(const Matmul *job, size_t begin, size_t end);

#endif
