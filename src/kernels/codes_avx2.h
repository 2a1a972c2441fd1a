/* Each type's codes with AVX2: codes_<stem> gives one run of a block. */
#ifndef KERNELS_CODES_AVX2_H
#define KERNELS_CODES_AVX2_H

#include "kernels/avx2.h"
#include "kernels/fields.h"

static inline float float_of_half(Half half) { return _cvtsh_ss((uint16_t)u16_at(half.bytes)); }

/* ---- Pieces ---- */

INLINE __m256i broadcast_16_to_32(const void *sixteen) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(sixteen)); }
INLINE __m256i minus(__m256i codes, int offset) { return _mm256_sub_epi8(codes, all_bytes(offset)); }
INLINE __m256i look_up(const int8_t book[16], __m256i indices) {
    return _mm256_shuffle_epi8(broadcast_16_to_32(book), indices);
}

INLINE __m256i spread_nibbles(const uint8_t nibbles[16]) {
    return _mm256_and_si256(_mm256_srlv_epi64(broadcast_16_to_32(nibbles), _mm256_setr_epi64x(0, 0, 4, 4)),
                            all_bytes(15));
}

/* Byte i is all ones if bit i is set. */
INLINE __m256i bytes_of_bits(uint32_t bits) {
    const __m256i byte_of_weight = _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
    const __m256i bit_of_weight = _mm256_set1_epi64x((int64_t)0x8040201008040201);
    __m256i bytes = _mm256_shuffle_epi8(_mm256_set1_epi32((int)bits), byte_of_weight);
    return _mm256_cmpeq_epi8(_mm256_and_si256(bytes, bit_of_weight), bit_of_weight);
}

INLINE __m256i five_bits(const uint8_t nibbles[16], const uint8_t fifth_bits[4]) {
    return _mm256_or_si256(spread_nibbles(nibbles), _mm256_and_si256(bytes_of_bits(u32_at(fifth_bits)), all_bytes(16)));
}

/* Each of eight bytes as its four pairs of bits, which masking leaves at one of two places in a nibble. */
INLINE __m256i pairs_in_order(const uint8_t pairs[8]) {
    static const int8_t codes[16] = {-1, 0, 1, 2, [4] = 0, [8] = 1, [12] = 2};
    __m256i words = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)pairs));
    words = _mm256_or_si256(words, _mm256_slli_epi32(words, 12));
    return look_up(
        codes, _mm256_and_si256(_mm256_or_si256(words, _mm256_slli_epi32(words, 8)), _mm256_set1_epi32(0x0c030c03)));
}

INLINE __m256i crumbs_of(const uint8_t crumbs[2][32], size_t run) {
    return bit_field(load_bytes(crumbs[run / 4]), (int)(run % 4 * 2), 3);
}

/* The bits of each byte from `from` up, moved to bit `to` and masked. */
INLINE __m256i moved_bits(const uint8_t bytes[32], size_t from, int to, int mask) {
    __m256i bits = load_bytes(bytes);
    int up = to - (int)from;
    return bit_field(up > 0 ? _mm256_slli_epi16(bits, up) : bits, MAX(-up, 0), mask << to);
}

INLINE __m256i k_nibbles(const uint8_t nibbles[4][32], size_t run) {
    return bit_field(load_bytes(nibbles[run / 2]), (int)(run % 2 * 4), 15);
}

INLINE __m256i unsigned_q6_k(const void *block, size_t run) {
    const Block_q6_k *b = block;
    __m256i low = bit_field(load_bytes(b->nibbles[run / 4][run % 2]), (int)(run % 4 / 2 * 4), 15);
    return _mm256_or_si256(low, moved_bits(b->top_bits[run / 4], run % 4 * 2, 4, 3));
}

/* The next ternary digit of each byte times its power of 3, less 1. */
INLINE __m256i digits(__m256i bytes, __m256i powers) {
    __m256i even = _mm256_and_si256(_mm256_mullo_epi16(bytes, powers), _mm256_set1_epi16(0xff));
    __m256i odd = _mm256_mullo_epi16(_mm256_andnot_si256(_mm256_set1_epi16(0xff), bytes), powers);
    __m256i signed_bytes = minus(_mm256_or_si256(even, odd), 128);
    return _mm256_sub_epi8(_mm256_cmpgt_epi8(all_bytes(86 - 128), signed_bytes),
                           _mm256_cmpgt_epi8(signed_bytes, all_bytes(170 - 128)));
}

INLINE __m256i ternary_run(const Block_tq1_0 *b, size_t run) {
    static const short powers[] = {1, 3, 9, 27, 81};
    if (run < 5) return digits(load_bytes(b->fives), _mm256_set1_epi16(powers[run]));
    __m128i front = _mm_set1_epi16(powers[2 * (run - 5)]);
    if (run < 7)
        return digits(broadcast_16_to_32(b->more_fives), _mm256_set_m128i(_mm_set1_epi16(powers[2 * run - 9]), front));
    return digits(_mm256_blend_epi32(broadcast_16_to_32(b->more_fives), broadcast_word(b->fours), 0xf0),
                  _mm256_set_m128i(_mm_setr_epi16(1, 1, 3, 3, 9, 9, 27, 27), front));
}

INLINE __m256i negated_where(__m256i magnitudes, uint32_t signs) {
    return _mm256_sign_epi8(magnitudes, _mm256_or_si256(bytes_of_bits(signs), all_bytes(1)));
}

/* ---- The types ---- */

/* Defines codes_<stem>, of run r in block b. */
#define CODES(stem, expression)                                \
    INLINE __m256i codes_##stem(const void *block, size_t r) { \
        const Block_##stem *b = block;                         \
        return expression;                                     \
    }
#define ENTRY(stem, i) (long long)eight_##stem(b, 4 * r + (i))
#define ENTRIES(stem) _mm256_setr_epi64x(ENTRY(stem, 0), ENTRY(stem, 1), ENTRY(stem, 2), ENTRY(stem, 3))
#define SIGNED_ENTRIES(stem) CODES(stem, negated_where(ENTRIES(stem), signs_##stem(b, r)))

/* clang-format off */
CODES(q1_0, _mm256_or_si256(bytes_of_bits(~u32_at(&b->bits[4 * r])), all_bytes(1)))
CODES(q2_0, pairs_in_order(&b->pairs[8 * r]))
CODES(q2_0_long, pairs_in_order(&b->pairs[8 * r]))
CODES(q4_0, minus(spread_nibbles(b->nibbles), 8))
CODES(q4_1, spread_nibbles(b->nibbles))
CODES(q5_0, minus(five_bits(b->nibbles, b->fifth_bits), 16))
CODES(q5_1, five_bits(b->nibbles, b->fifth_bits))
CODES(q8_0, load_bytes(b->codes))
CODES(tq1_0, ternary_run(b, r))
CODES(tq2_0, minus(crumbs_of(b->crumbs, r), 1))

CODES(q2_k, crumbs_of(b->crumbs, r))
CODES(q3_k, minus(_mm256_or_si256(crumbs_of(b->crumbs, r), moved_bits(b->third_bits, r, 2, 1)), 4))
CODES(q4_k, k_nibbles(b->nibbles, r))
CODES(q5_k, _mm256_or_si256(k_nibbles(b->nibbles, r), moved_bits(b->fifth_bits, r, 4, 1)))
CODES(q6_k, minus(unsigned_q6_k(b, r), 32))

CODES(iq4_nl, look_up(book_iq4, spread_nibbles(b->nibbles)))
CODES(iq4_xs, look_up(book_iq4, spread_nibbles(b->nibbles[r])))
CODES(mxfp4, look_up(book_fp4, spread_nibbles(b->nibbles)))
CODES(nvfp4, look_up(book_fp4, _mm256_permute4x64_epi64(spread_nibbles((const uint8_t *)b->nibbles + 16 * r), 0xd8)))

CODES(iq1_s, minus(ENTRIES(iq1_s), IQ1_LIFT))
CODES(iq1_m, minus(ENTRIES(iq1_m), IQ1_LIFT))
SIGNED_ENTRIES(iq2_xxs)
SIGNED_ENTRIES(iq2_xs)
SIGNED_ENTRIES(iq2_s)
SIGNED_ENTRIES(iq3_xxs)
SIGNED_ENTRIES(iq3_s)
/* clang-format on */

#endif
