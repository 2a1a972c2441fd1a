/* The tile of BF16 weights with AVX-512's dot product of pairs. It rounds the activations to bf16, as llama.cpp does.
 */
#include "kernels/vectors_avx512.h"

enum { TILE_PASS_TOKENS = 12 };

#include "kernels/float_tile.h"

INLINE Floats add_products_of_pairs(Floats weights, Floats x, Floats sums) {
    return _mm512_dpbf16_ps(sums, (__m512bh)weights, (__m512bh)x);
}

static void tile_bf16(const FloatPanel *panel, size_t words, const FloatSpan *x, size_t tokens, PanelSums *sums) {
    float_tile_passes(add_products_of_pairs, panel, words, x, tokens, sums);
}

static void round_to_bf16(const float *x, size_t count, FloatSpan *out) {
    for (size_t at = 0; at < count; at += LANES) {
        __m256bh rounded = _mm512_cvtneps_pbh(load_lanes(x + at, MIN(count - at, LANES)));
        memcpy(&out->words[at / 2], &rounded, sizeof rounded);
    }
}

void install_tiles_avx512bf16(Kernels *kernels) {
    kernels->tile_bf16 = tile_bf16;
    kernels->round_to_bf16 = round_to_bf16;
}
