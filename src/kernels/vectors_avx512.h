/* vectors.h with AVX-512. */
#ifndef KERNELS_VECTORS_AVX512_H
#define KERNELS_VECTORS_AVX512_H

#include <immintrin.h>

enum { LANES = 16 };

#include "kernels/vectors.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }

INLINE Floats add_pairs(Floats a, Floats b) { return _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b); }

INLINE Four sum_each(const Floats four[4]) {
    Floats front = add_pairs(four[0], four[1]);
    Floats back = add_pairs(four[2], four[3]);
    Floats quarters = _mm512_shuffle_ps(front, back, 0x44) + _mm512_shuffle_ps(front, back, 0xee);
    __m256 halves = _mm512_castps512_ps256(quarters) + _mm512_extractf32x8_ps(quarters, 1);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

INLINE __mmask16 mask_of(size_t count) { return (__mmask16)((1U << count) - 1); }
INLINE Floats load_partial(const float *from, size_t count) { return _mm512_maskz_loadu_ps(mask_of(count), from); }
INLINE void store_partial(float *to, size_t count, Floats x) { _mm512_mask_storeu_ps(to, mask_of(count), x); }

/* As load_f32. */
INLINE Floats load_f16(const char *row, size_t index) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)row + index));
}

/* Transposes 4 x 4 words within each 128 bits. */
INLINE void transpose_fours(Words four[4]) {
    __m512i front_lows = _mm512_unpacklo_epi32((__m512i)four[0], (__m512i)four[1]);
    __m512i front_highs = _mm512_unpackhi_epi32((__m512i)four[0], (__m512i)four[1]);
    __m512i back_lows = _mm512_unpacklo_epi32((__m512i)four[2], (__m512i)four[3]);
    __m512i back_highs = _mm512_unpackhi_epi32((__m512i)four[2], (__m512i)four[3]);
    four[0] = (Words)_mm512_unpacklo_epi64(front_lows, back_lows);
    four[1] = (Words)_mm512_unpackhi_epi64(front_lows, back_lows);
    four[2] = (Words)_mm512_unpacklo_epi64(front_highs, back_highs);
    four[3] = (Words)_mm512_unpackhi_epi64(front_highs, back_highs);
}

#endif
