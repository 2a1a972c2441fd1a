/* What the loops of attention need beyond vectors.h. The file of an instruction set includes its own vectors_*.h, then
 * the loops, and then defines the functions that their headers only declare. */
#ifndef KERNELS_ATTENTION_VECTORS_H
#define KERNELS_ATTENTION_VECTORS_H

#include <math.h>

#include "kernels/vectors.h"

typedef uint32_t UnsignedWords __attribute__((vector_size(4 * LANES)));

/* Lane i gets lane i ^ distance. */
INLINE Floats exchange_lanes(Floats x, int distance);

/* Reads four words from each of LANES rows that lie `stride` bytes apart, and gives them as columns. */
INLINE void load_columns(const void *rows, size_t stride, Floats columns[4]);

#define LOG2_E 1.44269504F

/* Adding this to a small number rounds it to an integer n, and leaves the exponent of 2^n in the low bits. */
#define EXPONENT_ROUNDER (0x1.8p23F + 127)

INLINE Floats power_of_rounded(Floats rounded) { return (Floats)((UnsignedWords)rounded << 23); }

/* e^x = 2^n * 2^r for x <= 0, with r within +-1/2 and a minimax polynomial that is good to 1e-7. It is exactly 1 at 0,
 * and zero below -60, where it could only slow later sums down as a denormal. */
INLINE Floats exp_nonpositive(Floats x) {
    static const float terms[] = {1.32647274e-3F, 9.67151297e-3F, 5.55073375e-2F, 0.240222421F, 0.693146978F, 1};
    Floats rounded = multiply_add(x, splat(LOG2_E), splat(EXPONENT_ROUNDER));
    Floats r = multiply_add(x, splat(LOG2_E), EXPONENT_ROUNDER - rounded);
    Floats result = polynomial(terms, COUNT(terms), r) * power_of_rounded(rounded);
    return (Floats)((Words)result & ~(x < -60));
}

INLINE Floats magnitudes(Floats x) { return (Floats)((Words)x & INT32_MAX); }

/* In every lane. */
INLINE Floats largest_lane(Floats x) {
    UNROLLED
    for (int distance = 1; distance < LANES; distance *= 2) {
        x = larger(x, exchange_lanes(x, distance));
    }
    return x;
}

/* Keeps every bit, so that it also serves for pairs of integers. */
INLINE Floats broadcast_bits(const float *word) {
    int32_t bits;
    memcpy(&bits, word, sizeof bits);
    return (Floats)(bits + (Words){0});
}

/* A bias of minus infinity wins even over a score that is infinite or NaN. */
INLINE Floats biased(Floats scores, Floats biases, Floats slopes) {
    Words masked = biases == -INFINITY;
    return multiply_add(biases, slopes, (Floats)((Words)scores & ~masked));
}

/* sums + elements * factors, where the elements are the cache's. */
typedef Floats MultiplyAdd(Floats elements, Floats factors, Floats sums);

INLINE Floats guarded_multiply_add(Floats elements, Floats factors, Floats sums) {
    return multiply_add((Floats)((Words)elements & (factors != 0)), factors, sums);
}

#endif
