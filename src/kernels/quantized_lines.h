/* Reading lines of Q8_0 and Q4_0 where they lie. */
#ifndef KERNELS_QUANTIZED_LINES_H
#define KERNELS_QUANTIZED_LINES_H

#include "kernels/attention_integers.h"
#include "kernels/attention_lines.h"
#include "kernels/blocks.h"

INLINE Floats splat_half(int16_t bits);
INLINE Floats load_f16(const char *line, size_t index);

/* Each reads LANES bytes. */
INLINE Words load_signed_bytes(const int8_t *bytes);
INLINE Words load_unsigned_bytes(const uint8_t *bytes);

/* ---- In floats ---- */

INLINE Floats scaled(Half scale, Words codes) {
    int16_t bits;
    memcpy(&bits, &scale, sizeof bits);
    return splat_half(bits) * __builtin_convertvector(codes, Floats);
}

INLINE Floats load_q8_0(const char *line, size_t index) {
    const Block_q8_0 *block = (const Block_q8_0 *)line + index / (RUN / LANES);
    return scaled(block->d, load_signed_bytes(block->codes + index * LANES % RUN));
}

/* The first half of a block is in the low nibbles. */
INLINE Floats load_q4_0(const char *line, size_t index) {
    const Block_q4_0 *block = (const Block_q4_0 *)line + index / (RUN / LANES);
    size_t first = index * LANES % RUN;
    Words bytes = load_unsigned_bytes(block->nibbles + first % (RUN / 2));
    Words codes = first < RUN / 2 ? bytes & 15 : bytes >> 4;
    return scaled(block->d, codes - 8);
}

DEFINE_LINE_KERNELS(q8_0, 8);
DEFINE_LINE_KERNELS(q4_0, 4);

/* ---- In integers ---- */

/* Each lane is a line here, so that no sum goes across lanes. The codes of a block are widened once for all queries,
 * and four neighbouring ones make the pairs (0, 2) and (1, 3). */

typedef int16_t Shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t UnsignedShorts __attribute__((vector_size(4 * LANES)));

enum { BLOCK_PAIRS = RUN / 2, COLUMN_BYTES = 16 /* that load_columns reads of a row */ };

static void round_query(float *query, size_t size) {
    Floats squares = sum_of_squares(query, size);
    float scale = scale_by_length(sum_each((Floats[4]){squares})[0]);
    for (size_t i = 0; i < size; i += LANES) {
        Words codes = round_to_words(*(const Floats *)(query + i) * (1 / scale));
        Words pairs = make_pairs(codes, (Words)exchange_lanes((Floats)codes, 2));
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane += 4) {
            memcpy(query + (i + lane) / 2, (const char *)&pairs + lane * sizeof(int32_t), 2 * sizeof(int32_t));
        }
    }
    query[size / 2] = scale;
}

typedef void ReadPairs(const char *blocks, size_t stride, Floats pairs[BLOCK_PAIRS]);

INLINE void read_q8_0_pairs(const char *blocks, size_t stride, Floats pairs[BLOCK_PAIRS]) {
    UNROLLED
    for (size_t half = 0; half < 2; half++) {
        Floats columns[4];
        load_columns(blocks + offsetof(Block_q8_0, codes) + half * COLUMN_BYTES, stride, columns);
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            pairs[8 * half + 2 * i] = (Floats)((Shorts)((UnsignedShorts)columns[i] << 8) >> 8);
            pairs[8 * half + 2 * i + 1] = (Floats)((Shorts)columns[i] >> 8);
        }
    }
}

INLINE Floats centred_nibbles(Floats bytes, int shift) {
    return (Floats)((Shorts)((UnsignedShorts)bytes >> shift & 15) - 8);
}

INLINE void read_q4_0_pairs(const char *blocks, size_t stride, Floats pairs[BLOCK_PAIRS]) {
    Floats columns[4];
    load_columns(blocks + offsetof(Block_q4_0, nibbles), stride, columns);
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        pairs[2 * i] = centred_nibbles(columns[i], 0);
        pairs[2 * i + 1] = centred_nibbles(columns[i], 8);
        pairs[8 + 2 * i] = centred_nibbles(columns[i], 4);
        pairs[8 + 2 * i + 1] = centred_nibbles(columns[i], 12);
    }
}

/* A block of either type starts with its scale. */
INLINE Floats read_block_scales(const char *blocks, size_t stride) {
    Half scales[LANES];
    UNROLLED
    for (size_t i = 0; i < LANES; i++) {
        memcpy(&scales[i], blocks + i * stride, sizeof(Half));
    }
    return load_f16((const char *)scales, 0);
}

INLINE Floats dot_pairs(const Floats pairs[BLOCK_PAIRS], const float *query) {
    Floats sums[2] = {0};
    UNROLLED
    for (size_t i = 0; i < BLOCK_PAIRS; i++) {
        sums[i % 2] = multiply_add_pairs(pairs[i], broadcast_bits(query + i), sums[i % 2]);
    }
    return __builtin_convertvector((Words)sums[0] + (Words)sums[1], Floats);
}

INLINE void integer_dots(ReadPairs *read_pairs, size_t block_bytes, Lines lines, QueryGroup group) {
    for (size_t i = 0; i < lines.count; i += LANES) {
        for (size_t block = 0; block < lines.length / RUN; block++) {
            const char *first_line = lines.data + i * lines.stride;
            UNROLLED
            for (size_t at = 0; at < LANES * block_bytes; at += 64) {
                prefetch_ahead(first_line + block * LANES * block_bytes + at, lines.ahead);
            }
            const char *blocks = first_line + block * block_bytes;
            Floats scales = read_block_scales(blocks, lines.stride);
            Floats pairs[BLOCK_PAIRS];
            read_pairs(blocks, lines.stride, pairs);
            for (size_t r = 0; r < group.rows; r++) {
                const float *query = input_of(&group, r);
                Floats *scores = (Floats *)(output_of(&group, r) + i);
                Floats dots = dot_pairs(pairs, query + block * BLOCK_PAIRS);
                *scores = multiply_add(dots, scales * query[lines.length / 2], *scores);
            }
        }
    }
}

static void integer_dots_q8_0(const Lines *lines, const QueryGroup *group) {
    integer_dots(read_q8_0_pairs, sizeof(Block_q8_0), *lines, *group);
}

static void integer_dots_q4_0(const Lines *lines, const QueryGroup *group) {
    integer_dots(read_q4_0_pairs, sizeof(Block_q4_0), *lines, *group);
}

INLINE void install_quantized_lines(AttentionKernels *kernels) {
    kernels->lines[TYPE_Q8_0] = q8_0_kernels;
    kernels->lines[TYPE_Q8_0].integer_dots = integer_dots_q8_0;
    kernels->lines[TYPE_Q4_0] = q4_0_kernels;
    kernels->lines[TYPE_Q4_0].integer_dots = integer_dots_q4_0;
    kernels->integers.round_query = round_query;
}

#endif
