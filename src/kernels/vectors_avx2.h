/* vectors.h with AVX2. */
#ifndef KERNELS_VECTORS_AVX2_H
#define KERNELS_VECTORS_AVX2_H

#include "kernels/avx2.h"

enum { LANES = 8 };

#include "kernels/vectors.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }

INLINE Floats add_pairs(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b); }

INLINE Four sum_each(const Floats four[4]) {
    Floats front = add_pairs(four[0], four[1]);
    Floats back = add_pairs(four[2], four[3]);
    Floats halves = _mm256_shuffle_ps(front, back, 0x44) + _mm256_shuffle_ps(front, back, 0xee);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

INLINE Floats load_partial(const float *from, size_t count) { return _mm256_maskload_ps(from, first_lanes(count)); }
INLINE void store_partial(float *to, size_t count, Floats x) { _mm256_maskstore_ps(to, first_lanes(count), x); }

#endif
