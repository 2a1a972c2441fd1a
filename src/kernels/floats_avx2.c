/* The f32 kernels with AVX2. */
#include "kernels/vectors_avx2.h"

enum { PASS_VECTORS = 2 };

#include "kernels/float_loops.h"

INLINE Floats load_f16(const char *weights) { return _mm256_cvtph_ps(_mm_loadu_si128((const void *)weights)); }

INLINE Floats load_bf16(const char *weights) {
    return (Floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)weights)), 16);
}

INLINE Floats load_f8_e4m3(const char *weights) { return floats_of_e4m3(weights); }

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

/* Twelve sums, three tokens and one row fill the sixteen registers. */
enum { F32_ROWS = 4, F32_TOKENS = 3 };

INLINE void block_f32(size_t tokens, const float *rows, size_t count, const float *x, size_t stride, float *sums) {
    __m256 dots[F32_TOKENS][F32_ROWS] = {0};
    for (size_t i = 0; i < count; i += 8) {
        __m256 xs[F32_TOKENS];
        UNROLLED
        for (size_t t = 0; t < tokens; t++) {
            xs[t] = _mm256_loadu_ps(x + t * stride + i);
        }
        UNROLLED
        for (size_t r = 0; r < F32_ROWS; r++) {
            __m256 w = _mm256_loadu_ps(rows + r * SPAN + i);
            __asm__("" : "+x"(w)); /* or the compiler loads it again for each token */
            UNROLLED
            for (size_t t = 0; t < tokens; t++) {
                dots[t][r] = _mm256_fmadd_ps(w, xs[t], dots[t][r]);
            }
        }
    }
    UNROLLED
    for (size_t t = 0; t < tokens; t++) {
        __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(dots[t][0], dots[t][1]), _mm256_hadd_ps(dots[t][2], dots[t][3]));
        __m128 four = _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1));
        _mm_storeu_ps(sums + t * PANEL_ROWS, _mm_add_ps(_mm_loadu_ps(sums + t * PANEL_ROWS), four));
    }
}

static void tile_f32_avx2(const float *rows, size_t count, const float *x, size_t stride, size_t tokens,
                          PanelSums *sums) {
    size_t whole = count / 8 * 8;
    size_t t = 0;
    for (; t + F32_TOKENS <= tokens; t += F32_TOKENS) {
        for (size_t r = 0; r < PANEL_ROWS; r += F32_ROWS)
            block_f32(F32_TOKENS, rows + r * SPAN, whole, x + t * stride, stride, (float *)(sums + t) + r);
    }
    for (; t < tokens; t++) {
        for (size_t r = 0; r < PANEL_ROWS; r += F32_ROWS)
            block_f32(1, rows + r * SPAN, whole, x + t * stride, stride, &sums[t][r]);
    }
    for (size_t i = whole; i < count; i++) {
        for (t = 0; t < tokens; t++) {
            for (size_t r = 0; r < PANEL_ROWS; r++)
                sums[t][r] += rows[r * SPAN + i] * x[t * stride + i];
        }
    }
}

void install_floats_avx2(Kernels *kernels) {
    install_float_loops(kernels);
    kernels->dequantize = dequantize_avx2;
    kernels->dot_f32 = dot_f32_avx2;
    kernels->tile_f32 = tile_f32_avx2;
}
