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

/* As load_f32. */
INLINE Floats load_f16(const char *row, size_t index) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)row + index));
}

/* Transposes 4 x 4 words within each 128 bits. */
INLINE void transpose_fours(Words four[4]) {
    __m256i front_lows = _mm256_unpacklo_epi32((__m256i)four[0], (__m256i)four[1]);
    __m256i front_highs = _mm256_unpackhi_epi32((__m256i)four[0], (__m256i)four[1]);
    __m256i back_lows = _mm256_unpacklo_epi32((__m256i)four[2], (__m256i)four[3]);
    __m256i back_highs = _mm256_unpackhi_epi32((__m256i)four[2], (__m256i)four[3]);
    four[0] = (Words)_mm256_unpacklo_epi64(front_lows, back_lows);
    four[1] = (Words)_mm256_unpackhi_epi64(front_lows, back_lows);
    four[2] = (Words)_mm256_unpacklo_epi64(front_highs, back_highs);
    four[3] = (Words)_mm256_unpackhi_epi64(front_highs, back_highs);
}

#endif
