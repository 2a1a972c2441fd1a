/* The blocks of the quantized types, as GGUF files store them. They are all bytes, so any address will do. */
#ifndef KERNELS_BLOCKS_H
#define KERNELS_BLOCKS_H

#include "base/base.h"

typedef struct {
    uint8_t bytes[2];
} Half;

/* weight = d * (code - 8). Byte j holds weight j in its low nibble and weight j + 16 in its high one. */
typedef struct {
    Half d;
    uint8_t nibbles[16];
} Block_q4_0;

/* weight = d * (code - 16). As Q4_0, with the fifth bit of weight j at bit j of `fifth_bits`. */
typedef struct {
    Half d;
    uint8_t fifth_bits[4], nibbles[16];
} Block_q5_0;

/* weight = d * code */
typedef struct {
    Half d;
    int8_t codes[32];
} Block_q8_0;

/* Eight groups of 32: weight = d * scale[group] * code - dmin * min[group], with 6-bit scales and mins. */
typedef struct {
    Half d, dmin;
    uint8_t scales_and_mins[12];
} KHeader;

/* Row i of `nibbles` holds group 2i in its low nibbles and group 2i + 1 in its high ones. */
typedef struct {
    KHeader header;
    uint8_t nibbles[4][32];
} Block_q4_k;

/* As Q4_K, with the fifth bit of weight j of group g at bit g of fifth_bits[j]. */
typedef struct {
    KHeader header;
    uint8_t fifth_bits[32], nibbles[4][32];
} Block_q5_k;

/* Sixteen groups of 16: weight = d * scales[group] * (code - 32). Each half has four runs of 32 weights. Run r takes
 * nibble r / 2 of nibbles[half][r % 2], under bits 2r and 2r + 1 of top_bits[half]. */
typedef struct {
    uint8_t nibbles[2][2][32], top_bits[2][32];
    int8_t scales[16];
    Half d;
} Block_q6_k;

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) _Static_assert(sizeof(Block_##stem) == (bytes), #name);
#include "kernels/types.def"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blocks are read in place");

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

#endif
