/* vectors.h for any CPU. The compiler maps these to whatever SIMD there is, or to none. */
#ifndef KERNELS_VECTORS_C_H
#define KERNELS_VECTORS_C_H

enum { LANES = 4 };

#include "kernels/vectors.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
INLINE Floats larger(Floats a, Floats b) { return (Floats)(((Words)a & (a > b)) | ((Words)b & ~(a > b))); }

INLINE Four sum_each(const Floats four[4]) {
    Four sums = {0};
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        sums[i] = four[i][0] + four[i][1] + four[i][2] + four[i][3];
    }
    return sums;
}

INLINE Floats load_partial(const float *from, size_t count) {
    Floats x = {0};
    memcpy(&x, from, count * sizeof *from);
    return x;
}

INLINE void store_partial(float *to, size_t count, Floats x) { memcpy(to, &x, count * sizeof *to); }

#endif
