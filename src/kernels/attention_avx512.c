/* Attention with AVX-512. */
#include <immintrin.h>

enum { LANES = 16, PASS_ROWS = 8, PASS_QUERIES = 4 };

#include "kernels/attention_loops.h"
#include "kernels/blocks.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm512_max_ps(a, b); }

INLINE Floats add_pairs(Floats a, Floats b) { return _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b); }

INLINE Four sum_each(const Floats four[4]) {
    Floats front = add_pairs(four[0], four[1]), back = add_pairs(four[2], four[3]);
    Floats quarters = _mm512_shuffle_ps(front, back, 0x44) + _mm512_shuffle_ps(front, back, 0xee);
    __m256 halves = _mm512_castps512_ps256(quarters) + _mm512_extractf32x8_ps(quarters, 1);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

INLINE Floats load_f16(const char *line, size_t index) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)line + index));
}

/* Either type's block starts with its scale, as f16. */
INLINE Floats scale_of(const void *block) {
    int16_t half;
    memcpy(&half, block, sizeof half);
    return _mm512_cvtph_ps(_mm256_set1_epi16(half));
}

INLINE Floats load_q8_0(const char *line, size_t index) {
    const Block_q8_0 *block = (const Block_q8_0 *)line + index / (RUN / LANES);
    __m128i codes = _mm_loadu_si128((const __m128i *)(block->codes + index * LANES % RUN));
    return scale_of(block) * _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(codes));
}

/* The first half of a block is in the low nibbles. */
INLINE Floats load_q4_0(const char *line, size_t index) {
    const Block_q4_0 *block = (const Block_q4_0 *)line + index / (RUN / LANES);
    size_t first = index * LANES % RUN;
    __m128i bytes = _mm_loadu_si128((const __m128i *)(block->nibbles + first % (RUN / 2)));
    Words codes = (Words)_mm512_cvtepu8_epi32(bytes) >> (first < RUN / 2 ? 0 : 4) & 15;
    return scale_of(block) * _mm512_cvtepi32_ps((__m512i)(codes - 8));
}

DEFINE_LINE_KERNELS(f16, 16);
DEFINE_LINE_KERNELS(q8_0, 8);
DEFINE_LINE_KERNELS(q4_0, 4);

void install_attention_avx512(Kernels *kernels) {
    install_loops(&kernels->attention);
    kernels->attention.lines[TYPE_F16] = f16_kernels;
    kernels->attention.lines[TYPE_Q8_0] = q8_0_kernels;
    kernels->attention.lines[TYPE_Q4_0] = q4_0_kernels;
}
