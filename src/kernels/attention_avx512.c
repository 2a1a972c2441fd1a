/* Attention with AVX-512. */
#include <immintrin.h>

enum { LANES = 16, PASS_ROWS = 8, PASS_QUERIES = 4 };

#include "kernels/attention_loops.h"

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

static void dots_f16(const Lines *lines, const QueryGroup *group) { in_passes(dots_pass, load_f16, 2, *lines, *group); }
static void blend_f16(const Lines *lines, const QueryGroup *group) {
    in_passes(blend_pass, load_f16, 2, *lines, *group);
}

void install_attention_avx512(Kernels *kernels) {
    install_loops(&kernels->attention);
    kernels->attention.f16 = (LineKernels){dots_f16, blend_f16};
}
