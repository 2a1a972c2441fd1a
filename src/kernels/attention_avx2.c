/* Attention with AVX2. */
#include "kernels/vectors_avx2.h"

enum { PASS_ROWS = 4, PASS_QUERIES = 2 };

#include "kernels/attention_loops.h"
#include "kernels/quantized_lines.h"

INLINE Floats splat_half(int16_t bits) { return _mm256_cvtph_ps(_mm_set1_epi16(bits)); }

INLINE Words load_signed_bytes(const int8_t *bytes) {
    return (Words)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

INLINE Words load_unsigned_bytes(const uint8_t *bytes) {
    return (Words)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bytes));
}

INLINE Floats load_f16(const char *line, size_t index) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)line + index));
}

DEFINE_LINE_KERNELS(f16, 16);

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
