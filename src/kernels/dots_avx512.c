/* The dots of quantized weights with AVX-512 VNNI. A vector of codes is a pair of runs, and a slice a whole chunk. */
#include "kernels/vectors_avx512.h"

enum { PASS_ROWS = 4, BIAS = 128 };

#include "kernels/dot_loops.h"
#include "kernels/dot_types.h"

/* Not the intrinsic, with which GCC finishes one row before the next, and loads the activations for each. */
INLINE void add_slice_products(int bits, const Slice *rows, size_t count, const int8_t x[SLICE], Words *dots) {
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        Words codes = load_words(x + i * sizeof(Words));
        UNROLLED
        for (size_t r = 0; r < count; r++) {
            __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(dots[r]) : "v"(rows[r].codes[i]), "v"(codes));
        }
    }
}

/* ---- Codes: pair_<stem> gives pair p of a chunk, for the types that most files are made of ---- */

INLINE __m512i bytes_of(int value) { return _mm512_set1_epi8((char)value); }
INLINE __m512i broadcast_32_to_64(const void *thirty_two) { return _mm512_broadcast_i64x4(load_bytes(thirty_two)); }
INLINE __m512i broadcast_16_to_64(const void *sixteen) { return _mm512_broadcast_i32x4(_mm_loadu_si128(sixteen)); }
INLINE __m512i by_halves(long long a, long long b) { return _mm512_setr_epi64(a, a, a, a, b, b, b, b); }
INLINE __m512i low_nibbles(__m512i bytes) { return _mm512_and_si512(bytes, bytes_of(15)); }

INLINE __m512i spread_pair(const uint8_t front[16], const uint8_t back[16]) {
    __m512i both = _mm512_mask_broadcast_i32x4(broadcast_16_to_64(front), 0xff00, _mm_loadu_si128((const void *)back));
    return low_nibbles(_mm512_srlv_epi64(both, _mm512_setr_epi64(0, 0, 4, 4, 0, 0, 4, 4)));
}

INLINE __m512i look_up_pair(const int8_t book[16], __m512i indices) {
    return _mm512_shuffle_epi8(broadcast_16_to_64(book), indices);
}

INLINE __m512i k_pair(const uint8_t nibbles[32]) {
    return low_nibbles(_mm512_srlv_epi64(broadcast_32_to_64(nibbles), by_halves(0, 4)));
}

/* Puts `bits` bits of each byte of `tops` above the nibbles: from bit `from` for one run, and the next for the other.
 */
INLINE __m512i with_top_bits(__m512i nibbles, const uint8_t tops[32], long long from, long long bits) {
    __m512i moved = _mm512_rolv_epi64(broadcast_32_to_64(tops), by_halves(68 - from, 68 - from - bits));
    return _mm512_ternarylogic_epi64(nibbles, moved, bytes_of(((1 << bits) - 1) << 4), 0xf8); /* a | b & c */
}

INLINE __m512i pair_q2_0(const Block_q2_0 *b, size_t p) {
    __m512i words = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)b[p].pairs));
    words = _mm512_or_si512(words, _mm512_slli_epi32(words, 12));
    return _mm512_ternarylogic_epi64(words, _mm512_slli_epi32(words, 6), bytes_of(3), 0xa8); /* (a | b) & c */
}

INLINE __m512i pair_q4_0(const Block_q4_0 *b, size_t p) { return spread_pair(b[2 * p].nibbles, b[2 * p + 1].nibbles); }

INLINE __m512i pair_q5_0(const Block_q5_0 *b, size_t p) {
    __mmask64 fifths = u32_at(b[2 * p].fifth_bits) | (uint64_t)u32_at(b[2 * p + 1].fifth_bits) << 32;
    __m512i nibbles = spread_pair(b[2 * p].nibbles, b[2 * p + 1].nibbles);
    return _mm512_mask_add_epi8(nibbles, fifths, nibbles, bytes_of(16));
}

INLINE __m512i crumb_pair(const uint8_t crumbs[2][32], size_t p) {
    __m512i moved = _mm512_srlv_epi64(broadcast_32_to_64(crumbs[p / 2]), p % 2 ? by_halves(4, 6) : by_halves(0, 2));
    return _mm512_and_si512(moved, bytes_of(3));
}

INLINE __m512i pair_q2_k(const Block_q2_k *b, size_t p) { return crumb_pair(b->crumbs, p); }

INLINE __m512i pair_q3_k(const Block_q3_k *b, size_t p) {
    long long from = 2 * (long long)p;
    __m512i moved = _mm512_rolv_epi64(broadcast_32_to_64(b->third_bits), by_halves(66 - from, 65 - from));
    return _mm512_ternarylogic_epi64(crumb_pair(b->crumbs, p), moved, bytes_of(4), 0xf8); /* a | b & c */
}

INLINE __m512i pair_q4_k(const Block_q4_k *b, size_t p) { return k_pair(b->nibbles[p]); }

INLINE __m512i pair_q5_k(const Block_q5_k *b, size_t p) {
    return with_top_bits(k_pair(b->nibbles[p]), b->fifth_bits, 2 * (long long)p, 1);
}

INLINE __m512i pair_q6_k(const Block_q6_k *b, size_t p) {
    __m512i bytes = _mm512_loadu_si512(b->nibbles[p / 2]);
    if (p % 2) bytes = _mm512_srli_epi64(bytes, 4);
    return with_top_bits(low_nibbles(bytes), b->top_bits[p / 2], p % 2 ? 4 : 0, 2);
}

INLINE __m512i pair_iq4_nl(const Block_iq4_nl *b, size_t p) { return look_up_pair(book_iq4, pair_q4_0(b, p)); }

INLINE __m512i pair_iq4_xs(const Block_iq4_xs *b, size_t p) {
    return look_up_pair(book_iq4, spread_pair(b->nibbles[2 * p], b->nibbles[2 * p + 1]));
}

INLINE __m512i pair_mxfp4(const Block_mxfp4 *b, size_t p) {
    return _mm512_shuffle_epi8(_mm512_add_epi8(broadcast_16_to_64(book_fp4), bytes_of(16)),
                               spread_pair(b[2 * p].nibbles, b[2 * p + 1].nibbles));
}

INLINE __m512i joined(__m256i front, __m256i back) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(front), back, 1);
}

INLINE Words vector_of_codes(BlockFormat f, const void *chunk, size_t p) {
    switch (f.id) {
    case TYPE_Q2_0: return (Words)pair_q2_0(chunk, p);
    case TYPE_Q4_0: return (Words)pair_q4_0(chunk, p);
    case TYPE_Q5_0: return (Words)pair_q5_0(chunk, p);
    case TYPE_Q2_K: return (Words)pair_q2_k(chunk, p);
    case TYPE_Q3_K: return (Words)pair_q3_k(chunk, p);
    case TYPE_Q4_K: return (Words)pair_q4_k(chunk, p);
    case TYPE_Q5_K: return (Words)pair_q5_k(chunk, p);
    case TYPE_Q6_K: return (Words)pair_q6_k(chunk, p);
    case TYPE_IQ4_NL: return (Words)pair_iq4_nl(chunk, p);
    case TYPE_IQ4_XS: return (Words)pair_iq4_xs(chunk, p);
    case TYPE_MXFP4: return (Words)pair_mxfp4(chunk, p);
    default: return (Words)joined(offset_run(f, chunk, 2 * p), offset_run(f, chunk, 2 * p + 1));
    }
}

/* ---- Factors ---- */

/* Gives each lane the factor of its group, of those that start at lane `first`. */
INLINE Floats spread_factors(Floats factors, size_t group, int first) {
    const Words half_runs = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_ps((__m512i)(half_runs / (int)(group / MIN_GROUP) + first), factors);
}

/* For each lane, the 16-bit word that holds its block's first byte. The blocks' sizes are such that no two of these
 * words are at the same place in a vector. */
INLINE __m256i first_words(const char *blocks, size_t bytes, size_t block_runs) {
    alignas(32) int16_t places[LANES];
    __mmask32 wanted[4] = {0};
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t word = group_of_lane(lane, LANES) / 2 / block_runs * bytes / 2;
        places[lane] = (int16_t)(word % 32);
        wanted[word / 32] |= 1U << word % 32;
    }
    __m512i words = _mm512_setzero_si512();
    UNROLLED
    for (size_t i = 0; i <= 7 / block_runs * bytes / 64; i++) {
        words = _mm512_mask_loadu_epi16(words, wanted[i], blocks + 64 * i);
    }
    return _mm512_castsi512_si256(_mm512_permutexvar_epi16(_mm512_castsi256_si512(load_bytes(places)), words));
}

/* For blocks of so many runs that start with their scale. */
INLINE LaneFactors first_halves(const void *blocks, size_t bytes, size_t block_runs) {
    return (LaneFactors){.scales = _mm512_cvtph_ps(first_words(blocks, bytes, block_runs))};
}

/* The blocks of odd runs, which have the upper eight lanes, start in the middle of a word. */
INLINE LaneFactors lane_factors_mxfp4(const Block_mxfp4 *b) {
    __m512i words = _mm512_cvtepu16_epi32(first_words((const char *)b, sizeof *b, 1));
    Words exponents = (Words)_mm512_mask_srli_epi32(words, 0xff00, words, 8) & 255;
    return (LaneFactors){.scales = _mm512_scalef_ps(splat(1), __builtin_convertvector(exponents - 128, Floats))};
}

/* As k_factors. Each lane takes the byte with its low bits, under the byte with its top two if that is another. */
INLINE LaneFactors lane_factors_k(const KHeader *header) {
#define BYTES(low, top) ((int)0x80800000 | ((top) + 4) << 8 | ((low) + 4))
    const __m512i bytes = _mm512_setr_epi32(
        BYTES(0, 0), BYTES(1, 0), BYTES(2, 0), BYTES(3, 0), BYTES(8, 0), BYTES(9, 1), BYTES(10, 2), BYTES(11, 3),
        BYTES(4, 0), BYTES(5, 0), BYTES(6, 0), BYTES(7, 0), BYTES(8, 4), BYTES(9, 5), BYTES(10, 6), BYTES(11, 7));
#undef BYTES
    __m512i all = broadcast_16_to_64(header);
    __m512i words = _mm512_shuffle_epi8(all, bytes);
    __m512i lows = _mm512_mask_srli_epi32(words, 0xf000, words, 4);
    __m512i low_bits = _mm512_mask_set1_epi32(_mm512_set1_epi32(63), 0xf0f0, 15);
    __m512i whole = _mm512_ternarylogic_epi32(lows, _mm512_srli_epi32(words, 10), low_bits, 0xe4); /* c ? a : b */
    __m256i halves = _mm256_shuffle_epi8(_mm512_castsi512_si256(all),
                                         _mm256_set_m128i(_mm_set1_epi16(0x0302), _mm_set1_epi16(0x0100)));
    Floats both = _mm512_mul_ps(_mm512_cvtepi32_ps(whole), _mm512_cvtph_ps(halves));
    return (LaneFactors){spread_factors(both, RUN, 0), spread_factors(both, RUN, 8)};
}

INLINE LaneFactors lane_factors_q6_k(const Block_q6_k *b) {
    Floats whole = _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)b->scales)));
    return (LaneFactors){.scales = spread_factors(whole, MIN_GROUP, 0) * float_of_half(b->d)};
}

INLINE Floats spread_halves(__m256 front, __m256 back, size_t group) {
    Floats both = _mm512_castps256_ps512(front);
    if (group < RUN) both = _mm512_insertf32x8(both, back, 1);
    return spread_factors(both, group, 0);
}

INLINE LaneFactors lane_factors_of_any(BlockFormat f, const void *chunk) {
    EightFactors front = eight_factors(f, chunk, 0);
    EightFactors back = f.group < RUN ? eight_factors(f, chunk, 1) : front;
    return (LaneFactors){spread_halves(front.scales, back.scales, f.group),
                         spread_halves(front.mins, back.mins, f.group)};
}

INLINE LaneFactors factors_of_slice(BlockFormat f, const void *chunk, size_t slice) {
    switch (f.id) {
    case TYPE_Q2_0:
    case TYPE_Q4_0:
    case TYPE_Q5_0:
    case TYPE_Q8_0:
    case TYPE_IQ4_NL: return first_halves(chunk, f.bytes, f.weights / RUN);
    case TYPE_Q4_K:
    case TYPE_Q5_K: return lane_factors_k(chunk);
    case TYPE_Q6_K: return lane_factors_q6_k(chunk);
    case TYPE_MXFP4: return lane_factors_mxfp4(chunk);
    default: return lane_factors_of_any(f, chunk);
    }
}

void install_dots_avx512(Kernels *kernels) { install_dot_types(kernels); }
