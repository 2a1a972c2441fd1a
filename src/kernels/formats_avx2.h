/* Each quantized type as constants that a kernel is compiled with, and its factors eight at a time, with AVX2. */
#ifndef KERNELS_FORMATS_AVX2_H
#define KERNELS_FORMATS_AVX2_H

#include "kernels/codes_avx2.h"

typedef struct {
    TypeId id;
    size_t weights, bytes; /* of a block */
    size_t stored_group, group;
    int bits;
    bool has_min;
    __m256i (*codes)(const void *block, size_t run);
    Factors (*factors)(const void *block, size_t group);
} BlockFormat;

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, block_weights, block_bytes, stem, code_bits, group_weights, offset) \
    INLINE Factors any_##stem(const void *block, size_t g) { return factors_##stem(block, g); } \
    INLINE BlockFormat format_##stem(void) {                                                    \
        return (BlockFormat){.id = TYPE_##name,                                                 \
                             .weights = (block_weights),                                        \
                             .bytes = (block_bytes),                                            \
                             .stored_group = (group_weights),                                   \
                             .group = MIN(group_weights, RUN),                                  \
                             .bits = (code_bits),                                               \
                             .has_min = (offset) == WITH_MIN,                                   \
                             .codes = codes_##stem,                                             \
                             .factors = any_##stem};                                            \
    }
#include "kernels/types.def"

/* The block that holds a weight. */
INLINE const uint8_t *block_of(BlockFormat f, const void *blocks, size_t weight) {
    return (const uint8_t *)blocks + weight / f.weights * f.bytes;
}

INLINE __m256i codes_of_run(BlockFormat f, const void *blocks, size_t run) {
    return f.codes(block_of(f, blocks, run * RUN), run % (f.weights / RUN));
}

INLINE Factors factors_of_group(BlockFormat f, const void *blocks, size_t group) {
    size_t weight = group * f.group;
    return f.factors(block_of(f, blocks, weight), weight % f.weights / f.stored_group);
}

/* ---- Eight groups' factors, with the very bits that fields.h gives ---- */

typedef struct {
    __m256 scales, mins;
} EightFactors;

INLINE __m256 broadcast_half(const Half *half) {
    int16_t bits;
    memcpy(&bits, half, sizeof bits);
    return _mm256_cvtph_ps(_mm_set1_epi16(bits));
}

INLINE __m256 times_unit(__m256i multiples, const Half *unit) {
    return _mm256_mul_ps(_mm256_cvtepi32_ps(multiples), broadcast_half(unit));
}

INLINE __m256i eight_bytes(const void *bytes) { return _mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes)); }
INLINE __m256i low_bits(__m256i words, int bits) { return _mm256_and_si256(words, _mm256_set1_epi32((1 << bits) - 1)); }

/* Items of so many bits, from the lowest of four bytes up. */
INLINE __m256i eight_items(const void *bytes, int bits) {
    __m256i shifts = _mm256_setr_epi32(0, bits, 2 * bits, 3 * bits, 4 * bits, 5 * bits, 6 * bits, 7 * bits);
    return low_bits(_mm256_srlv_epi32(broadcast_word(bytes), shifts), bits);
}

/* Six bits, less 32. */
INLINE __m256i centred_scales(__m256i nibbles, __m256i tops) {
    return _mm256_sub_epi32(_mm256_or_si256(nibbles, _mm256_slli_epi32(tops, 4)), _mm256_set1_epi32(32));
}

INLINE __m256i twice_plus_one(__m256i words) {
    return _mm256_or_si256(_mm256_add_epi32(words, words), _mm256_set1_epi32(1));
}

/* The f16 at that offset in the block of each of eight runs. */
INLINE __m256 halves_of_runs(BlockFormat f, const void *blocks, size_t offset) {
    uint64_t fours[2] = {0};
    UNROLLED
    for (size_t run = 0; run < 8; run++) {
        fours[run / 4] |= (uint64_t)u16_at(block_of(f, blocks, run * RUN) + offset) << run % 4 * 16;
    }
    return _mm256_cvtph_ps(_mm_set_epi64x((long long)fours[1], (long long)fours[0]));
}

INLINE EightFactors eight_of_k(const KHeader *header) {
    KFactors all = k_factors(header);
    return (EightFactors){times_unit(eight_bytes(&all.scales), &header->d),
                          times_unit(eight_bytes(&all.mins), &header->dmin)};
}

INLINE EightFactors eight_of_q2_k(const Block_q2_k *b, size_t half) {
    __m256i bytes = low_bits(eight_bytes(&b->scales_and_mins[8 * half]), 8);
    return (EightFactors){times_unit(low_bits(bytes, 4), &b->d), times_unit(_mm256_srli_epi32(bytes, 4), &b->dmin)};
}

INLINE __m256 scales_of_q3_k(const Block_q3_k *b, size_t half) {
    __m256i nibbles = low_bits(_mm256_srli_epi32(eight_bytes(b->scale_nibbles), 4 * (int)half), 4);
    __m256i tops = _mm256_srlv_epi32(broadcast_word(b->scale_tops), _mm256_setr_epi32(0, 8, 16, 24, 2, 10, 18, 26));
    return times_unit(centred_scales(nibbles, low_bits(_mm256_srli_epi32(tops, 4 * (int)half), 2)), &b->d);
}

INLINE __m256 scales_of_q6_k(const Block_q6_k *b, size_t half) {
    return times_unit(eight_bytes(&b->scales[8 * half]), &b->d);
}

INLINE __m256 scales_of_iq4_xs(const Block_iq4_xs *b) {
    return times_unit(centred_scales(eight_items(b->scale_nibbles, 4), eight_items(b->scale_tops, 2)), &b->d);
}

/* d * (2 * nibble + 1) / divisor, for a block that starts with d. */
INLINE __m256 odd_scales(const uint8_t *block, size_t nibbles_at, float divisor) {
    __m256 scales = times_unit(twice_plus_one(eight_items(block + nibbles_at, 4)), (const Half *)block);
    return _mm256_mul_ps(scales, _mm256_set1_ps(1 / divisor));
}

INLINE EightFactors eight_one_by_one(BlockFormat f, const void *chunk, size_t half) {
    Factors g[8];
    UNROLLED
    for (size_t i = 0; i < 8; i++) {
        g[i] = factors_of_group(f, chunk, 8 * half + i);
    }
    return (EightFactors){
        {g[0].scale, g[1].scale, g[2].scale, g[3].scale, g[4].scale, g[5].scale, g[6].scale, g[7].scale},
        {g[0].min, g[1].min, g[2].min, g[3].min, g[4].min, g[5].min, g[6].min, g[7].min}};
}

/* Those of a chunk's runs, or for groups of 16, those of its first or second half. */
INLINE EightFactors eight_factors(BlockFormat f, const void *chunk, size_t half) {
    switch (f.id) {
    case TYPE_Q2_0:
    case TYPE_Q4_0:
    case TYPE_Q5_0:
    case TYPE_Q8_0:
    case TYPE_IQ4_NL: return (EightFactors){.scales = halves_of_runs(f, chunk, 0)};
    case TYPE_Q4_1:
    case TYPE_Q5_1: return (EightFactors){halves_of_runs(f, chunk, 0), -halves_of_runs(f, chunk, sizeof(Half))};
    case TYPE_Q2_K: return eight_of_q2_k(chunk, half);
    case TYPE_Q3_K: return (EightFactors){.scales = scales_of_q3_k(chunk, half)};
    case TYPE_Q4_K:
    case TYPE_Q5_K: return eight_of_k(chunk);
    case TYPE_Q6_K: return (EightFactors){.scales = scales_of_q6_k(chunk, half)};
    case TYPE_IQ4_XS: return (EightFactors){.scales = scales_of_iq4_xs(chunk)};
    case TYPE_IQ2_XS: return (EightFactors){.scales = odd_scales(chunk, offsetof(Block_iq2_xs, scales) + 4 * half, 8)};
    case TYPE_IQ2_S: return (EightFactors){.scales = odd_scales(chunk, offsetof(Block_iq2_s, scales) + 4 * half, 8)};
    case TYPE_IQ3_S: return (EightFactors){.scales = odd_scales(chunk, offsetof(Block_iq3_s, scales), 1)};
    default: return eight_one_by_one(f, chunk, half);
    }
}

#endif
