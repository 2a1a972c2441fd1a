/* The int8 tile with AVX-512 VNNI. */
#include "kernels/avx2.h"

enum { LANES = 16, VECTORS = 2, PASS_TOKENS = 6, BIAS = 128 };
#include "kernels/tile_loops.h"

/* Not the intrinsic, around which GCC copies the sums from register to register. */
INLINE Ints add_products(Ints sums, Ints weights, Ints activations) {
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(activations));
    return sums;
}

INLINE Ints add_short_products(Ints sums, Ints a, Ints b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

/* Vector r starts with rows r and r + 4 in its halves, and vector r + 4 with rows r + 8 and r + 12. */
INLINE void transpose(const void *first, int32_t flip, Ints out[8]) {
    __m512i rows[8];
    UNROLLED
    for (size_t r = 0; r < 8; r++) {
        const char *at = (const char *)first + (r + r / 4 * 4) * sizeof(Unpacked);
        rows[r] = _mm512_inserti64x4(_mm512_castsi256_si512(load_bytes(at)), load_bytes(at + 4 * sizeof(Unpacked)), 1);
    }
    __m512i pairs[8];
    UNROLLED
    for (size_t r = 0; r < 8; r += 2) {
        pairs[r] = _mm512_unpacklo_epi32(rows[r], rows[r + 1]);
        pairs[r + 1] = _mm512_unpackhi_epi32(rows[r], rows[r + 1]);
    }
    __m512i fours[8];
    UNROLLED
    for (size_t r = 0; r < 8; r += 2) {
        size_t from = r / 4 * 4 + r % 4 / 2;
        fours[r] = _mm512_unpacklo_epi64(pairs[from], pairs[from + 2]);
        fours[r + 1] = _mm512_unpackhi_epi64(pairs[from], pairs[from + 2]);
    }
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        out[i] = (Ints)_mm512_shuffle_i32x4(fours[i], fours[i + 4], 0x88) ^ flip;
        out[i + 4] = (Ints)_mm512_shuffle_i32x4(fours[i], fours[i + 4], 0xdd) ^ flip;
    }
}

void install_tiles_avx512(Kernels *kernels) { install_tile_loops(kernels); }
