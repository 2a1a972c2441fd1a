/* Weights times activations: how the kernels are driven, and shared among threads. */
#ifndef OPS_WEIGHT_PRODUCT_H
#define OPS_WEIGHT_PRODUCT_H

#include "kernels/kernels.h"
#include "ops/team.h"

enum {
    MAX_TOKENS = 256, /* in one call */
    CACHE_LINE = 64
};

/* One row of floats for each token. */
typedef struct {
    float *data;
    size_t stride; /* in floats */
} Rows;

static inline float *row_at(Rows rows, size_t token) { return rows.data + token * rows.stride; }

typedef struct {
    Matrix weights;
    bool exact; /* keep the activations in f32, as float weights always do */
    Rows out;
} Product;

/* The scratch memory for activations of that width. */
size_t product_scratch_spans(size_t width, size_t tokens);

/* out[token][row] = weights[row] . x[token], for several products that read the same `x`, and so share its
 * quantization and one round of the threads. */
void products_run(const Kernels *kernels, const Team *team, const Product *products, size_t count, Rows x,
                  size_t tokens, Int8Span *scratch);

#endif
