/* The f32 kernels with AVX-512. */
#include "kernels/avx2.h"
#include "kernels/vectors_avx512.h"

enum { PASS_VECTORS = 4, TILE_PASS_TOKENS = 12 };

#include "kernels/float_loops.h"
#include "kernels/float_tile.h"

INLINE Floats load_bf16(const char *row, size_t index) {
    return (Floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(load_bytes((const __m256i *)row + index)), 16);
}

INLINE Floats load_f8_e4m3(const char *row, size_t index) {
    const char *weights = row + index * LANES;
    return _mm512_insertf32x8(_mm512_castps256_ps512(floats_of_e4m3(weights)), floats_of_e4m3(weights + 8), 1);
}

static void tile_f32(const FloatPanel *panel, size_t words, const FloatSpan *x, size_t tokens, PanelSums *sums) {
    float_tile_passes(multiply_add, panel, words, x, tokens, sums);
}

void install_floats_avx512(Kernels *kernels) {
    install_float_loops(kernels);
    kernels->tile_f32 = tile_f32;
}
