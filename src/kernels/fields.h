/* The scales, the mins and the code book entries of each type's blocks, for every instruction set.
 * The includer defines float_of_half. A block's groups are as long as types.def says. */
#ifndef KERNELS_FIELDS_H
#define KERNELS_FIELDS_H

#include "kernels/blocks.h"
#include "kernels/books.h"
#include "kernels/tiles.h"

static inline float float_of_half(Half half);

static inline float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t u16_at(const uint8_t bytes[2]) { return bytes[0] | (uint32_t)bytes[1] << 8; }
static inline uint32_t u32_at(const uint8_t bytes[4]) { return u16_at(bytes) | u16_at(bytes + 2) << 16; }

/* Item `index` of bytes that are read as items of `bits` bits, from the lowest up. */
static inline int item_at(const uint8_t *bytes, size_t bits, size_t index) {
    return bytes[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1);
}

/* Of its low seven bits, which are not all ones. */
static inline float magnitude_of_e4m3(uint8_t byte) {
    return byte & 0x78 ? float_of_bits(((byte & 0x7fU) + (120 << 3)) << 20) : (float)(byte & 7) * 0x1p-9F;
}

/* ---- Scales and mins ---- */

/* The eight scales and the eight mins of a KHeader, one in each byte. */
typedef struct {
    uint64_t scales, mins;
} KFactors;

/* Of three words, the first two hold scales 0-3 and mins 0-3 in their low six bits. Entries 4-7 have their low four
 * bits in the third word's nibbles, and their top two in what the first two words leave over. */
static inline KFactors k_factors(const KHeader *header) {
    uint32_t word[3];
    memcpy(word, header->scales_and_mins, sizeof word);
    uint64_t upper_scales = (word[2] & 0x0f0f0f0f) | (word[0] >> 2 & 0x30303030);
    uint64_t upper_mins = (word[2] >> 4 & 0x0f0f0f0f) | (word[1] >> 2 & 0x30303030);
    return (KFactors){(word[0] & 0x3f3f3f3f) | upper_scales << 32, (word[1] & 0x3f3f3f3f) | upper_mins << 32};
}

typedef struct {
    float scale, min;
} Factors;

static inline float times(Half d, int factor) { return float_of_half(d) * (float)factor; }

static inline Factors factors_of_k(const KHeader *header, size_t g) {
    KFactors all = k_factors(header);
    int scale = (int)(all.scales >> 8 * g & 63);
    int min = (int)(all.mins >> 8 * g & 63);
    return (Factors){times(header->d, scale), times(header->dmin, min)};
}

/* For a block that starts at weight `at` of its span. */
static inline void unpack_whole_mins(TypeId type, const void *block, size_t at, Unpacked *out) {
    if (!has_whole_mins(type)) return;
    const KHeader *header = block;
    uint64_t multiples = k_factors(header).mins;
    WholeMins *mins = &out->whole_mins[at / CHUNK];
    memcpy(mins->multiples, &multiples, sizeof multiples);
    mins->unit = float_of_half(header->dmin);
}

static inline Half d_of_iq1_m(const Block_iq1_m *b) {
    const uint8_t(*s)[2] = b->scales;
    return (Half){{(uint8_t)(s[0][1] >> 4 | (s[1][1] & 0xf0)), (uint8_t)(s[2][1] >> 4 | (s[3][1] & 0xf0))}};
}

/* Defines factors_<stem>, of group g in block b. Values that are not whole are brought to whole codes by their scale.
 */
#define FACTORS(stem, ...) \
    static inline Factors factors_##stem(const Block_##stem *b, size_t g) { return __VA_ARGS__; }
#define SCALE(stem, expression) FACTORS(stem, (Factors){.scale = (expression)})

/* clang-format off */
SCALE(q1_0, float_of_half(b->d))
SCALE(q2_0, float_of_half(b->d))
SCALE(q2_0_long, float_of_half(b->d))
SCALE(q4_0, float_of_half(b->d))
SCALE(q5_0, float_of_half(b->d))
SCALE(q8_0, float_of_half(b->d))
SCALE(tq1_0, float_of_half(b->d))
SCALE(tq2_0, float_of_half(b->d))
SCALE(iq4_nl, float_of_half(b->d))
FACTORS(q4_1, (Factors){float_of_half(b->d), -float_of_half(b->m)})
FACTORS(q5_1, (Factors){float_of_half(b->d), -float_of_half(b->m)})

FACTORS(q2_k, (Factors){times(b->d, b->scales_and_mins[g] & 15), times(b->dmin, b->scales_and_mins[g] >> 4)})
SCALE(q3_k, times(b->d, item_at(&b->scale_nibbles[g % 8], 4, g / 8) + 16 * item_at(&b->scale_tops[g % 4], 2, g / 4) - 32))
FACTORS(q4_k, factors_of_k(&b->header, g))
FACTORS(q5_k, factors_of_k(&b->header, g))
SCALE(q6_k, times(b->d, b->scales[g]))

SCALE(iq4_xs, times(b->d, item_at(b->scale_nibbles, 4, g) + 16 * item_at(b->scale_tops, 2, g) - 32))
SCALE(mxfp4, float_of_bits(b->exponent < 2 ? 0x200000U << b->exponent : (b->exponent - 1U) << 23))
SCALE(nvfp4, b->scales[g] == 0x7f ? 0 : magnitude_of_e4m3(b->scales[g]) / 2)

SCALE(iq1_s, times(b->d, 2 * (b->tops[g][1] >> 4 & 7) + 1) / 8)
SCALE(iq1_m, times(d_of_iq1_m(b), 2 * (int)(u16_at(b->scales[g / 4]) >> 3 * (g % 4) & 7) + 1) / 8)
SCALE(iq2_xxs, times(b->d, 2 * (b->runs[g].word[3] >> 4) + 1) / 8)
SCALE(iq2_xs, times(b->d, 2 * item_at(b->scales, 4, g) + 1) / 8)
SCALE(iq2_s, times(b->d, 2 * item_at(b->scales, 4, g) + 1) / 8)
SCALE(iq3_xxs, times(b->d, 2 * (b->words[g][3] >> 4) + 1) / 4)
SCALE(iq3_s, times(b->d, 2 * item_at(b->scales, 4, g) + 1))
/* clang-format on */

#undef SCALE
#undef FACTORS

/* ---- Code books. eight_<stem> gives weights 8i to 8i + 7 as bytes, and signs_<stem> a run's minus signs as bits. ----
 */

/* Each byte has seven signs, and gets the eighth. */
static inline uint32_t with_eighth_signs(uint32_t bytes) {
    uint32_t odd = bytes ^ bytes >> 4;
    odd ^= odd >> 2;
    return bytes | ((odd ^ odd >> 1) & 0x01010101) << 7;
}

static inline uint32_t signs_of_word(uint32_t word) {
    return with_eighth_signs((word & 0x7f) | (word << 1 & 0x7f00) | (word << 2 & 0x7f0000) | (word << 3 & 0x7f000000));
}

/* The bytes of this book are 8 * value + 1, plus IQ1_LIFT so that taking 2 from each borrows nothing. */
enum { IQ1_LIFT = 9 };
static inline uint64_t iq1_entry(uint32_t index, bool minus) {
    return minus ? book_iq1[index] - 0x0202020202020202 : book_iq1[index];
}

static inline uint64_t eight_iq1_s(const Block_iq1_s *b, size_t i) {
    uint32_t tops = u16_at(b->tops[i / 4]);
    return iq1_entry(b->indices[i] | (tops >> 3 * (i % 4) & 7) << 8, tops >> 15);
}
static inline uint64_t eight_iq1_m(const Block_iq1_m *b, size_t i) {
    uint32_t tops = (uint32_t)item_at(b->tops, 4, i);
    return iq1_entry(b->indices[i] | (tops & 7) << 8, tops >> 3);
}

static inline uint64_t eight_iq2_xxs(const Block_iq2_xxs *b, size_t i) {
    return book_iq2_xxs[b->runs[i / 4].indices[i % 4]];
}
static inline uint32_t signs_iq2_xxs(const Block_iq2_xxs *b, size_t run) {
    return signs_of_word(u32_at(b->runs[run].word));
}

static inline uint64_t eight_iq2_xs(const Block_iq2_xs *b, size_t i) {
    return book_iq2_xs[u16_at(b->entries[i]) & 511];
}
static inline uint32_t signs_iq2_xs(const Block_iq2_xs *b, size_t run) {
    const uint8_t(*e)[2] = &b->entries[4 * run];
    return with_eighth_signs(u32_at((uint8_t[]){e[0][1], e[1][1], e[2][1], e[3][1]}) >> 1 & 0x7f7f7f7f);
}

static inline uint64_t eight_iq2_s(const Block_iq2_s *b, size_t i) {
    return book_iq2_s[b->indices[i] | item_at(b->tops, 2, i) << 8];
}
static inline uint32_t signs_iq2_s(const Block_iq2_s *b, size_t run) { return u32_at(b->signs[run]); }

static inline uint64_t eight_iq3_xxs(const Block_iq3_xxs *b, size_t i) {
    return book_iq3_xxs[b->indices[2 * i]] | (uint64_t)book_iq3_xxs[b->indices[2 * i + 1]] << 32;
}
static inline uint32_t signs_iq3_xxs(const Block_iq3_xxs *b, size_t run) {
    return signs_of_word(u32_at(b->words[run]));
}

static inline uint64_t four_iq3_s(const Block_iq3_s *b, size_t i) {
    return book_iq3_s[b->indices[i] | item_at(b->tops, 1, i) << 8];
}
static inline uint64_t eight_iq3_s(const Block_iq3_s *b, size_t i) {
    return four_iq3_s(b, 2 * i) | four_iq3_s(b, 2 * i + 1) << 32;
}
static inline uint32_t signs_iq3_s(const Block_iq3_s *b, size_t run) { return u32_at(b->signs[run]); }

#endif
