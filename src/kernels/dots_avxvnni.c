/* The dots of quantized weights with AVX-VNNI. */
enum { BIAS = 128 };

#include "kernels/dots_256.h"

INLINE void add_slice_products(int bits, const Slice *rows, size_t count, const int8_t x[SLICE], Words *dots) {
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        Words codes = load_words(x + i * sizeof(Words));
        UNROLLED
        for (size_t r = 0; r < count; r++) {
            dots[r] = (Words)_mm256_dpbusd_avx_epi32((__m256i)dots[r], (__m256i)rows[r].codes[i], (__m256i)codes);
        }
    }
}

void install_dots_avxvnni(Kernels *kernels) { install_dot_types(kernels); }
