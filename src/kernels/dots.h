/* Products of weights with a few tokens, which are bound by reading the weights.
 *
 * A kernel decodes a piece of some rows into registers, once, and then takes the tokens one after another through the
 * same instructions. So a token's result is the same to the bit, whichever others share its product.
 * dot_loops.h and float_loops.h have the loops, for vectors of any length. */
#ifndef KERNELS_DOTS_H
#define KERNELS_DOTS_H

#include <stdalign.h>

#include "kernels/types.h"

struct Kernels;

enum { FEW_TOKENS = 16, CHUNK_GROUPS = CHUNK / MIN_GROUP };

/* A chunk of one token's activations, arranged for vectors in which each 32-bit lane keeps to one group of 16.
 * A slice is as many groups as a vector has lanes. Its codes are four vectors, with the first, second, third and fourth
 * word of each group. The other arrays have an item for each lane. */
typedef struct {
    alignas(64) int8_t codes[CHUNK];
    float scales[CHUNK_GROUPS];
    float sums[CHUNK_GROUPS];           /* of the activations */
    int32_t negated_sums[CHUNK_GROUPS]; /* of their codes */
} Int8Chunk;

/* The order that a transposition within each 128 bits gives. */
static inline size_t group_of_lane(size_t lane, size_t lanes) { return lane % 4 * (lanes / 4) + lane / 4; }

/* Where a row's chunk starts. The last one ends with the row, so that no kernel needs code for a short one, and the
 * activations that it shares with the chunk before are zeroes in it. */
static inline size_t chunk_start(size_t chunk, size_t width) { return MIN(chunk * CHUNK, width - CHUNK); }

/* out[token * out_stride + row] = weights[row] . x[token], for up to FEW_TOKENS. */
typedef struct {
    const struct Kernels *kernels;
    Matrix weights; /* quantized ones are at least a chunk wide */
    size_t tokens;
    const Int8Chunk *chunks; /* [chunk][token], for quantized weights */
    const float *x;          /* for float weights */
    size_t x_stride;
    float *out;
    size_t out_stride;
} DotJob;

typedef void Dots(const DotJob *job);

#endif
