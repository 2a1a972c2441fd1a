/* Attention with AVX-512. */
#include "kernels/vectors_avx512.h"

enum { PASS_ROWS = 8, PASS_QUERIES = 4 };

#include "kernels/attention_loops.h"
#include "kernels/quantized_lines.h"

INLINE Floats splat_half(int16_t bits) { return _mm512_cvtph_ps(_mm256_set1_epi16(bits)); }

INLINE Words load_signed_bytes(const int8_t *bytes) {
    return (Words)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)bytes));
}

INLINE Words load_unsigned_bytes(const uint8_t *bytes) {
    return (Words)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
}

INLINE Floats load_f16(const char *line, size_t index) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)line + index));
}

DEFINE_LINE_KERNELS(f16, 16);

void install_attention_avx512(Kernels *kernels) {
    install_loops(&kernels->attention);
    kernels->attention.lines[TYPE_F16] = f16_kernels;
    kernels->attention.lines[TYPE_Q8_0] = q8_0_kernels;
    kernels->attention.lines[TYPE_Q4_0] = q4_0_kernels;
}
