/* Attention with AVX-512. */
#include "kernels/vectors_avx512.h"

enum { PASS_ROWS = 8, PASS_SUMS = 16 };

#include "kernels/attention_rows.h"
#include "kernels/quantized_lines.h"

INLINE uint16_t half_of_float(float x) { return (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(x), 0)); }

INLINE __m128 load_four(const char *row) { return _mm_castsi128_ps(_mm_loadu_si128((const void *)row)); }

INLINE Words round_to_words(Floats x) { return (Words)_mm512_cvtps_epi32(x); }

INLINE void load_columns(const void *rows, size_t stride, Floats columns[4]) {
    Words joined[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        const char *row = (const char *)rows + i * stride;
        Floats quarters = _mm512_castps128_ps512(load_four(row));
        quarters = _mm512_insertf32x4(quarters, load_four(row + 4 * stride), 1);
        quarters = _mm512_insertf32x4(quarters, load_four(row + 8 * stride), 2);
        joined[i] = (Words)_mm512_insertf32x4(quarters, load_four(row + 12 * stride), 3);
    }
    transpose_fours(joined);
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        columns[i] = (Floats)joined[i];
    }
}

INLINE Floats exchange_lanes(Floats x, int distance) {
    switch (distance) {
    case 1: return _mm512_permute_ps(x, 0xb1);
    case 2: return _mm512_permute_ps(x, 0x4e);
    case 4: return _mm512_shuffle_f32x4(x, x, 0xb1);
    default: return _mm512_shuffle_f32x4(x, x, 0x4e);
    }
}

/* Not the intrinsic, around which GCC copies the sums from register to register. */
INLINE Floats multiply_add_pairs(Floats a, Floats b, Floats sums) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

INLINE void load_byte_pairs(const int8_t *low, const int8_t *high, Floats pairs[2]) {
    __m512i a = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)low));
    __m512i b = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)high));
    pairs[0] = (Floats)_mm512_unpacklo_epi16(a, b);
    pairs[1] = (Floats)_mm512_unpackhi_epi16(a, b);
}

INLINE Floats lanes_in_order(const Floats x[2], size_t half) {
    Words front = {0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23};
    return _mm512_permutex2var_ps(x[0], (__m512i)(half ? front + 8 : front), x[1]);
}

INLINE Floats splat_half(int16_t bits) { return _mm512_cvtph_ps(_mm256_set1_epi16(bits)); }

INLINE Words load_signed_bytes(const int8_t *bytes) {
    return (Words)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)bytes));
}

INLINE Words load_unsigned_bytes(const uint8_t *bytes) {
    return (Words)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
}

DEFINE_LINE_KERNELS(f16, 16);

void install_attention_avx512(Kernels *kernels) {
    AttentionKernels *attention = &kernels->attention;
    install_tiles(attention);
    install_lines(attention);
    install_rows(attention);
    install_integers(attention);
    install_quantized_lines(attention);
    attention->lines[TYPE_F16] = f16_kernels;
}
