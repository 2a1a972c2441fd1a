/* Small pieces that the AVX2 files share. */
#ifndef KERNELS_AVX2_H
#define KERNELS_AVX2_H

#include <immintrin.h>

#include "kernels/isa.h"

INLINE __m256i load_bytes(const void *from) { return _mm256_loadu_si256(from); }
INLINE void store_bytes(void *to, __m256i bytes) { _mm256_storeu_si256(to, bytes); }
INLINE __m256i all_bytes(int value) { return _mm256_set1_epi8((char)value); }

INLINE __m256i broadcast_word(const void *from) {
    int32_t word;
    memcpy(&word, from, sizeof word);
    return _mm256_set1_epi32(word);
}

/* (byte >> shift) & mask, in each byte */
INLINE __m256i bit_field(__m256i bytes, int shift, int mask) {
    return _mm256_and_si256(_mm256_srli_epi16(bytes, shift), all_bytes(mask));
}

/* Adds neighbouring 16-bit lanes, giving floats. */
INLINE __m256 floats_of_pairs(__m256i pairs) {
    return _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

INLINE float sum_lanes(__m256 lanes) {
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

/* For masked loads and stores of the first `count` floats; all eight if there are more. */
INLINE __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)MIN(count, 8)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* Eight of them. Moved into an f16, such a float is 256 times too small. All ones is its NaN. */
INLINE __m256 floats_of_e4m3(const void *eight) {
    __m128i words = _mm_cvtepi8_epi16(_mm_loadl_epi64(eight));
    __m128i halves = _mm_and_si128(_mm_slli_epi16(words, 7), _mm_set1_epi16((short)0xbf80));
    __m128i is_nan = _mm_cmpeq_epi16(_mm_slli_epi16(halves, 1), _mm_set1_epi16(0x7f00));
    return _mm256_mul_ps(_mm256_cvtph_ps(_mm_blendv_epi8(halves, _mm_set1_epi16(0x7e00), is_nan)), _mm256_set1_ps(256));
}

/* Transposes 8 x 8 words, from rows that lie `stride` bytes apart. */
INLINE void transpose_words(const void *first, size_t stride, __m256i out[8]) {
    UNROLLED
    for (size_t half = 0; half < 2; half++) {
        __m256i rows[4];
        UNROLLED
        for (size_t r = 0; r < 4; r++) {
            const char *at = (const char *)first + r * stride + 16 * half;
            rows[r] = _mm256_loadu2_m128i((const void *)(at + 4 * stride), (const void *)at);
        }
        __m256i pairs[4];
        UNROLLED
        for (size_t r = 0; r < 4; r += 2) {
            pairs[r] = _mm256_unpacklo_epi32(rows[r], rows[r + 1]);
            pairs[r + 1] = _mm256_unpackhi_epi32(rows[r], rows[r + 1]);
        }
        UNROLLED
        for (size_t r = 0; r < 2; r++) {
            out[4 * half + 2 * r] = _mm256_unpacklo_epi64(pairs[r], pairs[r + 2]);
            out[4 * half + 2 * r + 1] = _mm256_unpackhi_epi64(pairs[r], pairs[r + 2]);
        }
    }
}

#endif
