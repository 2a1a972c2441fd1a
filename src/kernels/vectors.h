/* Arithmetic on the compiler's vectors, for loops that are written once for all instruction sets. Include it through
 * vectors_c.h, vectors_avx2.h or vectors_avx512.h, which define LANES and the functions that are only declared here. */
#ifndef KERNELS_VECTORS_H
#define KERNELS_VECTORS_H

#include "kernels/isa.h"

typedef float Floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t Words __attribute__((vector_size(4 * LANES)));
typedef float Four __attribute__((vector_size(16), may_alias));

INLINE Floats multiply_add(Floats a, Floats b, Floats c);

/* Gives `b` where either is NaN. */
INLINE Floats larger(Floats a, Floats b);

/* The sum of each vector's lanes. */
INLINE Four sum_each(const Floats four[4]);

/* Of the first `count` lanes, where count < LANES. A load makes the others zero. */
INLINE Floats load_partial(const float *from, size_t count);
INLINE void store_partial(float *to, size_t count, Floats x);

INLINE Floats splat(float x) { return x - (Floats){0}; }

/* The same for count <= LANES. */
INLINE Floats load_lanes(const float *from, size_t count) {
    if (count < LANES) return load_partial(from, count);
    Floats x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store_lanes(float *to, size_t count, Floats x) {
    if (count < LANES)
        store_partial(to, count, x);
    else
        memcpy(to, &x, sizeof x);
}

/* Vector number `index` of a row, which need not be aligned. */
INLINE Floats load_f32(const char *row, size_t index) {
    Floats x;
    memcpy(&x, row + index * sizeof x, sizeof x);
    return x;
}

/* The coefficients start with that of the highest power. */
INLINE Floats polynomial(const float *coefficients, size_t count, Floats x) {
    Floats sum = splat(coefficients[0]);
    UNROLLED
    for (size_t i = 1; i < count; i++) {
        sum = multiply_add(sum, x, splat(coefficients[i]));
    }
    return sum;
}

/* e^x = 2^n * e^r, with r within +-ln(2)/2, from up to 8 terms of the series of e^r. It is zero below x = -60, where it
 * could only slow later sums down as a denormal. x must be at most 88.7. */
INLINE Floats exp_by_series(Floats x, size_t terms) {
    static const float series[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1, 1};
    const float rounder = 0x1.8p23F + 127; /* adding it leaves the exponent of 2^n in the low bits */
    Floats shifted = multiply_add(x, splat(1.44269504F), splat(rounder));
    Floats n = shifted - rounder;
    Floats r = multiply_add(n, splat(-0x1.62e4p-1F), x); /* ln(2), in two parts */
    r = multiply_add(n, splat(-0x1.7f7d1cp-20F), r);
    typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
    Floats power = (Floats)((Bits)shifted << 23);
    return (Floats)((Words)(polynomial(series + COUNT(series) - terms, terms, r) * power) & ~(x < -60));
}

/* It is infinite from x = 88.4 up. */
INLINE Floats exp_floats(Floats x) { return exp_by_series(-larger(splat(-88.7F), -x), 8); }

/* ln(1 + e^x) = max(x, 0) + ln(1 + e), with e = e^-|x|. That logarithm is 2 * atanh(z), with z = e / (2 + e). */
INLINE Floats softplus_floats(Floats x) {
    static const float series[] = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2};
    Floats e = exp_floats((Floats)((Words)x | INT32_MIN));
    Floats z = e / (2 + e);
    return multiply_add(z, polynomial(series, COUNT(series), z * z), larger(splat(0), x));
}

#endif
