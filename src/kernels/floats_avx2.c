/* The f32 kernels with AVX2. */
#include "kernels/vectors_avx2.h"

enum { PASS_VECTORS = 2, TILE_PASS_TOKENS = 6 };

#include "kernels/float_loops.h"
#include "kernels/float_tile.h"

INLINE Floats load_bf16(const char *row, size_t index) {
    return (Floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)row + index)), 16);
}

INLINE Floats load_f8_e4m3(const char *row, size_t index) { return floats_of_e4m3(row + index * LANES); }

static void dequantize_avx2(const Type *type, const Unpacked *in, size_t count, float *out) {
    for (size_t g = 0, at = 0; at < count; g++) {
        __m256 scale = _mm256_set1_ps(in->scales[g]);
        __m256 min = _mm256_set1_ps(type->has_min ? in->mins[g] : 0);
        for (size_t end = at + type->group; at < end; at += 8) {
            __m256 codes = _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)&in->codes[at])));
            _mm256_storeu_ps(out + at, _mm256_sub_ps(_mm256_mul_ps(scale, codes), min)); /* rounded as ggml does */
        }
    }
}

static float dot_f32_avx2(const float *a, const float *b, size_t count) {
    __m256 sums[4] = {0};
    size_t i = 0;
    for (; i + 32 <= count; i += 32) {
        UNROLLED
        for (size_t j = 0; j < 4; j++) {
            sums[j] = _mm256_fmadd_ps(_mm256_loadu_ps(a + i + 8 * j), _mm256_loadu_ps(b + i + 8 * j), sums[j]);
        }
    }
    for (; i < count; i += 8) {
        __m256i lanes = first_lanes(count - i);
        sums[0] = _mm256_fmadd_ps(_mm256_maskload_ps(a + i, lanes), _mm256_maskload_ps(b + i, lanes), sums[0]);
    }
    return sum_lanes(_mm256_add_ps(_mm256_add_ps(sums[0], sums[1]), _mm256_add_ps(sums[2], sums[3])));
}

static void pack_floats(const void *rows, size_t stride, size_t words, size_t top, FloatPanel *out) {
    for (size_t at = 0; at < words; at += 8) {
        __m256i columns[8];
        transpose_words((const char *)rows + at * sizeof(float), stride, columns);
        UNROLLED
        for (size_t i = 0; i < 8; i++) {
            store_bytes(&out->words[at + i][top], columns[i]);
        }
    }
}

static void tile_f32(const FloatPanel *panel, size_t words, const FloatSpan *x, size_t tokens, PanelSums *sums) {
    float_tile_passes(multiply_add, panel, words, x, tokens, sums);
}

void install_floats_avx2(Kernels *kernels) {
    install_float_loops(kernels);
    kernels->dequantize = dequantize_avx2;
    kernels->dot_f32 = dot_f32_avx2;
    kernels->pack_floats = pack_floats;
    kernels->tile_f32 = tile_f32;
}
