/* The f32 kernels with AVX-512. */
#include "kernels/avx2.h"
#include "kernels/vectors_avx512.h"

enum { PASS_VECTORS = 4 };

#include "kernels/float_loops.h"

INLINE Floats load_f16(const char *weights) { return _mm512_cvtph_ps(load_bytes(weights)); }

INLINE Floats load_bf16(const char *weights) {
    return (Floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(load_bytes(weights)), 16);
}

INLINE Floats load_f8_e4m3(const char *weights) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(floats_of_e4m3(weights)), floats_of_e4m3(weights + 8), 1);
}

/* Twenty-four sums, six tokens and one row fit the thirty-two registers. */
enum { ROWS = 4, TOKENS = 6 };

INLINE __m256 folded(__m512 lanes) {
    return _mm256_add_ps(_mm512_castps512_ps256(lanes), _mm512_extractf32x8_ps(lanes, 1));
}

INLINE void add_sixteen(size_t tokens, const float *rows, const float *x, size_t stride, __mmask16 lanes,
                        __m512 dots[TOKENS][ROWS]) {
    __m512 xs[TOKENS];
    UNROLLED
    for (size_t t = 0; t < tokens; t++) {
        xs[t] = _mm512_maskz_loadu_ps(lanes, x + t * stride);
    }
    UNROLLED
    for (size_t r = 0; r < ROWS; r++) {
        __m512 w = _mm512_maskz_loadu_ps(lanes, rows + r * SPAN);
        __asm__("" : "+v"(w)); /* or the compiler loads it again for each token */
        UNROLLED
        for (size_t t = 0; t < tokens; t++) {
            dots[t][r] = _mm512_fmadd_ps(w, xs[t], dots[t][r]);
        }
    }
}

INLINE void block(size_t tokens, const float *rows, size_t count, const float *x, size_t stride, float *sums) {
    __m512 dots[TOKENS][ROWS] = {0};
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
        add_sixteen(tokens, rows + i, x + i, stride, 0xffff, dots);
    if (i < count) add_sixteen(tokens, rows + i, x + i, stride, (__mmask16)((1 << (count - i)) - 1), dots);
    UNROLLED
    for (size_t t = 0; t < tokens; t++) {
        __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(folded(dots[t][0]), folded(dots[t][1])),
                                       _mm256_hadd_ps(folded(dots[t][2]), folded(dots[t][3])));
        __m128 four = _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1));
        _mm_storeu_ps(sums + t * PANEL_ROWS, _mm_add_ps(_mm_loadu_ps(sums + t * PANEL_ROWS), four));
    }
}

static void tile_f32_avx512(const float *rows, size_t count, const float *x, size_t stride, size_t tokens,
                            PanelSums *sums) {
    size_t t = 0;
    for (; t + TOKENS <= tokens; t += TOKENS) {
        for (size_t r = 0; r < PANEL_ROWS; r += ROWS)
            block(TOKENS, rows + r * SPAN, count, x + t * stride, stride, (float *)(sums + t) + r);
    }
    for (; t < tokens; t++) {
        for (size_t r = 0; r < PANEL_ROWS; r += ROWS)
            block(1, rows + r * SPAN, count, x + t * stride, stride, &sums[t][r]);
    }
}

void install_floats_avx512(Kernels *kernels) {
    install_float_loops(kernels);
    kernels->tile_f32 = tile_f32_avx512;
}
