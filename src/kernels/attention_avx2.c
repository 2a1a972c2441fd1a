/* Attention with AVX2. */
#include "kernels/vectors_avx2.h"

enum { PASS_ROWS = 4, PASS_SUMS = 8 };

#include "kernels/attention_rows.h"
#include "kernels/quantized_lines.h"

INLINE uint16_t half_of_float(float x) { return (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(x), 0)); }

INLINE __m128 load_four(const char *row) { return _mm_castsi128_ps(_mm_loadu_si128((const void *)row)); }

INLINE Words round_to_words(Floats x) { return (Words)_mm256_cvtps_epi32(x); }

INLINE void load_columns(const void *rows, size_t stride, Floats columns[4]) {
    Words joined[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        const char *row = (const char *)rows + i * stride;
        joined[i] = (Words)_mm256_set_m128(load_four(row + 4 * stride), load_four(row));
    }
    transpose_fours(joined);
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        columns[i] = (Floats)joined[i];
    }
}

INLINE Floats exchange_lanes(Floats x, int distance) {
    switch (distance) {
    case 1: return _mm256_permute_ps(x, 0xb1);
    case 2: return _mm256_permute_ps(x, 0x4e);
    default: return _mm256_permute2f128_ps(x, x, 1);
    }
}

INLINE Floats multiply_add_pairs(Floats a, Floats b, Floats sums) {
    return (Floats)_mm256_add_epi32((__m256i)sums, _mm256_madd_epi16((__m256i)a, (__m256i)b));
}

INLINE void load_byte_pairs(const int8_t *low, const int8_t *high, Floats pairs[2]) {
    __m256i a = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)low));
    __m256i b = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)high));
    pairs[0] = (Floats)_mm256_unpacklo_epi16(a, b);
    pairs[1] = (Floats)_mm256_unpackhi_epi16(a, b);
}

INLINE Floats lanes_in_order(const Floats x[2], size_t half) {
    return half ? _mm256_permute2f128_ps(x[0], x[1], 0x31) : _mm256_permute2f128_ps(x[0], x[1], 0x20);
}

INLINE Floats splat_half(int16_t bits) { return _mm256_cvtph_ps(_mm_set1_epi16(bits)); }

INLINE Words load_signed_bytes(const int8_t *bytes) {
    return (Words)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

INLINE Words load_unsigned_bytes(const uint8_t *bytes) {
    return (Words)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

DEFINE_LINE_KERNELS(f16, 16);

static void narrow(const float *x, size_t count, void *halves) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        _mm_storeu_si128((__m128i *)halves + i / LANES, _mm256_cvtps_ph(_mm256_loadu_ps(x + i), 0));
    for (; i < count; i++)
        memcpy((char *)halves + 2 * i, &(uint16_t){half_of_float(x[i])}, 2);
}

void install_attention_avx2(Kernels *kernels) {
    AttentionKernels *attention = &kernels->attention;
    install_tiles(attention);
    install_lines(attention);
    install_rows(attention);
    install_integers(attention);
    install_quantized_lines(attention);
    attention->lines[TYPE_F16] = f16_kernels;
    attention->narrow = narrow;
}
