/* The blocks of the quantized types, as GGUF files store them. They are all bytes, so any address will do.
 *
 * A run is 32 weights. "Spread" nibbles hold weight j of a run in the low half of byte j, and weight j + 16 in the high
 * half. In "crumbs", 32 bytes hold four runs: weight j of run r is bits 2r and 2r + 1 of byte j. */
#ifndef KERNELS_BLOCKS_H
#define KERNELS_BLOCKS_H

#include "base/base.h"

typedef struct {
    uint8_t bytes[2];
} Half;

/* ---- One scale for the whole block ---- */

/* weight = d * (2 * bit - 1), from the lowest bit of each byte up */
typedef struct {
    Half d;
    uint8_t bits[16];
} Block_q1_0;

/* weight = d * (code - 1), with four codes in each byte from its lowest bits up */
typedef struct {
    Half d;
    uint8_t pairs[16];
} Block_q2_0;

typedef struct {
    Half d;
    uint8_t pairs[32];
} Block_q2_0_long;

/* weight = d * (code - 8) */
typedef struct {
    Half d;
    uint8_t nibbles[16]; /* spread */
} Block_q4_0;

/* weight = d * code + m */
typedef struct {
    Half d, m;
    uint8_t nibbles[16];
} Block_q4_1;

/* weight = d * (code - 16). As Q4_0, with the fifth bit of weight j at bit j of `fifth_bits`. */
typedef struct {
    Half d;
    uint8_t fifth_bits[4], nibbles[16];
} Block_q5_0;

/* weight = d * code + m */
typedef struct {
    Half d, m;
    uint8_t fifth_bits[4], nibbles[16];
} Block_q5_1;

/* weight = d * code */
typedef struct {
    Half d;
    int8_t codes[32];
} Block_q8_0;

/* weight = d * (digit - 1). A byte is a fraction of 256, and its ternary digits are those after the point. Each array's
 * weights are all of its bytes' first digits, then all of their second digits, and so on. */
typedef struct {
    uint8_t fives[32], more_fives[16], fours[4];
    Half d;
} Block_tq1_0;

/* weight = d * (code - 1) */
typedef struct {
    uint8_t crumbs[2][32];
    Half d;
} Block_tq2_0;

/* ---- The K types ---- */

/* Sixteen groups: weight = d * low nibble * code - dmin * high nibble, of the group's byte. */
typedef struct {
    uint8_t scales_and_mins[16], crumbs[2][32];
    Half d, dmin;
} Block_q2_k;

/* Sixteen groups: weight = d * (scale - 32) * (code - 4). The third bit of weight j of run r is bit r of third_bits[j].
 * Group g's scale is nibble g / 8 of scale_nibbles[g % 8], under pair g / 4 of scale_tops[g % 4]. */
typedef struct {
    uint8_t third_bits[32], crumbs[2][32], scale_nibbles[8], scale_tops[4];
    Half d;
} Block_q3_k;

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

/* Sixteen groups of 16: weight = d * scales[group] * (code - 32). Each half has four runs. Run r takes nibble r / 2 of
 * nibbles[half][r % 2], under its crumb of top_bits[half]. */
typedef struct {
    uint8_t nibbles[2][2][32], top_bits[2][32];
    int8_t scales[16];
    Half d;
} Block_q6_k;

/* ---- A nibble names one of sixteen values ---- */

typedef Block_q4_0 Block_iq4_nl;

/* weight = d * (scale - 32) * value. Run r's scale is nibble r of scale_nibbles, under pair r of scale_tops. */
typedef struct {
    Half d;
    uint8_t scale_tops[2], scale_nibbles[4], nibbles[8][16];
} Block_iq4_xs;

/* weight = 2^(exponent - 127) * value, where the values are E2M1 floats */
typedef struct {
    uint8_t exponent, nibbles[16];
} Block_mxfp4;

/* Four groups, each with an unsigned E4M3 scale and with its nibbles spread over eight bytes. */
typedef struct {
    uint8_t scales[4], nibbles[4][8];
} Block_nvfp4;

/* ---- An index names eight or four weights in a code book. Of seven signs, the eighth makes the minuses even. ---- */

/* weight = d * (2 * scale + 1) * (value +- 1/8). A run's 16 bits of `tops` are the three top bits of each of its four
 * indices, a 3-bit scale, and the sign of the eighth. */
typedef struct {
    Half d;
    uint8_t indices[32], tops[8][2];
} Block_iq1_s;

/* Likewise. Each index has a nibble of `tops`, with three top bits and the sign of the eighth. Each 16 bits of `scales`
 * are four 3-bit scales and a quarter of d. */
typedef struct {
    uint8_t indices[32], tops[16], scales[4][2];
} Block_iq1_m;

/* weight = d * (scale + 1/2) / 4 * value. A run's word is four times seven signs, and a 4-bit scale. */
typedef struct {
    Half d;
    struct {
        uint8_t indices[4], word[4];
    } runs[8];
} Block_iq2_xxs;

/* Likewise, with a nibble for each group's scale. An entry's 16 bits are a 9-bit index and seven signs. */
typedef struct {
    Half d;
    uint8_t entries[32][2], scales[8];
} Block_iq2_xs;

/* Likewise, with all eight signs, and with a pair of `tops` above each index. */
typedef struct {
    Half d;
    uint8_t indices[32], signs[8][4], tops[8], scales[8];
} Block_iq2_s;

/* weight = d * (scale + 1/2) / 2 * value, with words as in IQ2_XXS */
typedef struct {
    Half d;
    uint8_t indices[64], words[8][4];
} Block_iq3_xxs;

/* weight = d * (2 * scale + 1) * value, with a bit of `tops` above each index */
typedef struct {
    Half d;
    uint8_t indices[64], tops[8], signs[8][4], scales[4];
} Block_iq3_s;

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) _Static_assert(sizeof(Block_##stem) == (bytes), #name);
#include "kernels/types.def"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blocks are read in place");

#endif
