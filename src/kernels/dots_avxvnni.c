/* The dots of quantized weights with AVX-VNNI. */
enum { BIAS = 128 };

#include "kernels/dots_256.h"

INLINE Words add_slice_products(Words sums, int bits, const Words codes[4], const Words x[4]) {
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        sums = (Words)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)codes[i], (__m256i)x[i]);
    }
    return sums;
}

void install_dots_avxvnni(Kernels *kernels) { install_dot_types(kernels); }
