/* The dots of quantized weights with AVX2. */
enum { BIAS = 0 };

#include "kernels/dots_256.h"

/* vpmaddubsw wants one side unsigned, so the sign of a weight moves over to its activation. */
INLINE __m256i pairs_of_products(int bits, __m256i codes, __m256i x) {
    if (bits <= MOST_UNSIGNED_BITS) return _mm256_maddubs_epi16(codes, x);
    return _mm256_maddubs_epi16(_mm256_abs_epi8(codes), _mm256_sign_epi8(x, codes));
}

/* How many vectors of such pairs can be summed in 16 bits. */
INLINE size_t vectors_that_fit(int bits) {
    if (bits <= 5) return 4;
    return bits == 6 ? 2 : 1;
}

INLINE Words add_row_products(Words sums, int bits, const Words codes[4], const int8_t x[SLICE]) {
    __m256i pairs = _mm256_setzero_si256();
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        pairs = _mm256_add_epi16(pairs, pairs_of_products(bits, (__m256i)codes[i], load_bytes(x + i * sizeof(Words))));
        if ((i + 1) % vectors_that_fit(bits)) continue;
        sums += (Words)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
        pairs = _mm256_setzero_si256();
    }
    return sums;
}

INLINE void add_slice_products(int bits, const Slice *rows, size_t count, const int8_t x[SLICE], Words *dots) {
    UNROLLED
    for (size_t r = 0; r < count; r++) {
        dots[r] = add_row_products(dots[r], bits, rows[r].codes, x);
    }
}

void install_dots_avx2(Kernels *kernels) { install_dot_types(kernels); }
