/* The int8 tile with AVX-VNNI. */
#include "kernels/avx2.h"

enum { LANES = 8, VECTORS = 2, PASS_TOKENS = 4, BIAS = 128 };
#include "kernels/tile_loops.h"

/* Not the intrinsic, around which GCC copies the sums from register to register. */
INLINE Ints add_products(Ints sums, Ints weights, Ints activations) {
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(weights), "x"(activations));
    return sums;
}

INLINE Ints add_short_products(Ints sums, Ints a, Ints b) {
    return (Ints)_mm256_dpwssd_avx_epi32((__m256i)sums, (__m256i)a, (__m256i)b);
}

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

INLINE void transpose(const void *first, int32_t flip, Ints out[8]) {
    __m256i words[8];
    transpose_words(first, sizeof(Unpacked), words);
    UNROLLED
    for (size_t i = 0; i < 8; i++) {
        out[i] = (Ints)words[i] ^ flip;
    }
}

void install_tiles_avxvnni(Kernels *kernels) { install_tile_loops(kernels); }
