/* Attention with AVX2. */
#include <immintrin.h>

enum { LANES = 8, PASS_ROWS = 4, PASS_QUERIES = 2 };

#include "kernels/attention_loops.h"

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

static void dots_f16(const Lines *lines, const QueryGroup *group) { in_passes(dots_pass, load_f16, 2, *lines, *group); }
static void blend_f16(const Lines *lines, const QueryGroup *group) {
    in_passes(blend_pass, load_f16, 2, *lines, *group);
}

static void narrow(const float *x, size_t count, void *halves) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        _mm_storeu_si128((__m128i *)halves + i / LANES, _mm256_cvtps_ph(_mm256_loadu_ps(x + i), 0));
    for (; i < count; i++)
        memcpy((char *)halves + 2 * i, &(uint16_t){_cvtss_sh(x[i], 0)}, 2);
}

void install_attention_avx2(Kernels *kernels) {
    install_loops(&kernels->attention);
    kernels->attention.f16 = (LineKernels){dots_f16, blend_f16};
    kernels->attention.narrow = narrow;
}
