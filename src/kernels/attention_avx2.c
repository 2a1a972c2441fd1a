/* Attention with AVX2. */
#include <immintrin.h>

enum { LANES = 8, PASS_ROWS = 4, PASS_QUERIES = 2 };

#include "kernels/attention_loops.h"
#include "kernels/blocks.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }

INLINE Floats add_pairs(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b); }

INLINE Four sum_each(const Floats four[4]) {
    Floats front = add_pairs(four[0], four[1]), back = add_pairs(four[2], four[3]);
    Floats halves = _mm256_shuffle_ps(front, back, 0x44) + _mm256_shuffle_ps(front, back, 0xee);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

INLINE Floats load_f16(const char *line, size_t index) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)line + index));
}

/* Either type's block starts with its scale, as f16. */
INLINE Floats scale_of(const void *block) {
    int16_t half;
    memcpy(&half, block, sizeof half);
    return _mm256_cvtph_ps(_mm_set1_epi16(half));
}

INLINE Floats load_q8_0(const char *line, size_t index) {
    const Block_q8_0 *block = (const Block_q8_0 *)line + index / (RUN / LANES);
    __m128i codes = _mm_loadl_epi64((const __m128i *)(block->codes + index * LANES % RUN));
    return scale_of(block) * _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(codes));
}

/* The first half of a block is in the low nibbles. */
INLINE Floats load_q4_0(const char *line, size_t index) {
    const Block_q4_0 *block = (const Block_q4_0 *)line + index / (RUN / LANES);
    size_t first = index * LANES % RUN;
    __m128i bytes = _mm_loadl_epi64((const __m128i *)(block->nibbles + first % (RUN / 2)));
    Words codes = (Words)_mm256_cvtepu8_epi32(bytes) >> (first < RUN / 2 ? 0 : 4) & 15;
    return scale_of(block) * _mm256_cvtepi32_ps((__m256i)(codes - 8));
}

DEFINE_LINE_KERNELS(f16, 16);
DEFINE_LINE_KERNELS(q8_0, 8);
DEFINE_LINE_KERNELS(q4_0, 4);

static void narrow(const float *x, size_t count, void *halves) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        _mm_storeu_si128((__m128i *)halves + i / LANES, _mm256_cvtps_ph(_mm256_loadu_ps(x + i), 0));
    for (; i < count; i++)
        memcpy((char *)halves + 2 * i, &(uint16_t){_cvtss_sh(x[i], 0)}, 2);
}

void install_attention_avx2(Kernels *kernels) {
    install_loops(&kernels->attention);
    kernels->attention.lines[TYPE_F16] = f16_kernels;
    kernels->attention.lines[TYPE_Q8_0] = q8_0_kernels;
    kernels->attention.lines[TYPE_Q4_0] = q4_0_kernels;
    kernels->attention.narrow = narrow;
}
