/* Reading lines of Q8_0 and Q4_0 where they lie. */
#ifndef KERNELS_QUANTIZED_LINES_H
#define KERNELS_QUANTIZED_LINES_H

#include "kernels/attention_integers.h"
#include "kernels/attention_lines.h"
#include "kernels/blocks.h"

INLINE Floats splat_half(int16_t bits);

/* Each reads LANES bytes. */
INLINE Words load_signed_bytes(const int8_t *bytes);
INLINE Words load_unsigned_bytes(const uint8_t *bytes);

/* Pairs 2 * LANES bytes with as many others, in whatever order of lanes is fastest. */
INLINE void load_byte_pairs(const int8_t *low, const int8_t *high, Floats pairs[2]);

/* One half of two vectors in that order, in the order of the bytes. */
INLINE Floats lanes_in_order(const Floats x[2], size_t half);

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

/* ---- Keys in integers ---- */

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
    Floats sums[4] = {0};
    UNROLLED
    for (size_t i = 0; i < BLOCK_PAIRS; i++) {
        sums[i % 4] = multiply_add_pairs(pairs[i], broadcast_bits(query + i), sums[i % 4]);
    }
    return __builtin_convertvector((Words)sums[0] + (Words)sums[1] + (Words)sums[2] + (Words)sums[3], Floats);
}

/* The work on each block of some lines fetches an equal share of those ahead. */
INLINE void dot_blocks(ReadPairs *read_pairs, size_t block_bytes, size_t length, Lines lines, QueryGroup group) {
    size_t stride = length / RUN * block_bytes;
    assert(lines.stride == stride);
    for (size_t i = 0; i < lines.count; i += LANES) {
        const char *first_line = lines.data + i * stride;
        for (size_t block = 0; block < length / RUN; block++) {
            prefetch_bytes(address_ahead(&lines, i * stride + block * LANES * block_bytes), LANES * block_bytes);
            const char *blocks = first_line + block * block_bytes;
            Floats scales = read_block_scales(blocks, stride);
            Floats pairs[BLOCK_PAIRS];
            read_pairs(blocks, stride, pairs);
            for (size_t r = 0; r < group.rows; r++) {
                const float *query = input_of(&group, r);
                Floats *scores = (Floats *)(output_of(&group, r) + i);
                Floats dots = dot_pairs(pairs, query + block * BLOCK_PAIRS);
                *scores = multiply_add(dots, scales * query[length / 2], *scores);
            }
        }
    }
}

/* With a constant length, the addresses of the lines need no registers. */
INLINE void integer_dots(ReadPairs *read_pairs, size_t block_bytes, const Lines *lines, const QueryGroup *group) {
    switch (lines->length) {
    case 64: dot_blocks(read_pairs, block_bytes, 64, *lines, *group); break;
    case 128: dot_blocks(read_pairs, block_bytes, 128, *lines, *group); break;
    default: dot_blocks(read_pairs, block_bytes, lines->length, *lines, *group);
    }
}

static void integer_dots_q8_0(const Lines *lines, const QueryGroup *group) {
    integer_dots(read_q8_0_pairs, sizeof(Block_q8_0), lines, group);
}

static void integer_dots_q4_0(const Lines *lines, const QueryGroup *group) {
    integer_dots(read_q4_0_pairs, sizeof(Block_q4_0), lines, group);
}

/* ---- Values in integers ---- */

/* The codes are multiplied as they are, and their scales go into the weights. Line i is paired with line i + 16. */

enum {
    RUN_VECTORS = RUN / LANES,
    WEIGHT_BITS = 13, /* that the largest has at least */
    PASS_BLOCKS = 4,
    ROUNDED_QUERIES = 4 * PASS_QUERIES
};

typedef struct {
    Floats pairs[RUN_VECTORS / 2];
    Floats scale; /* in every lane */
} RoundedWeights;

INLINE void round_weights(const Floats *weights, const Floats scales[RUN_VECTORS], RoundedWeights *rounded) {
    Floats x[RUN_VECTORS];
    UNROLLED
    for (size_t v = 0; v < RUN_VECTORS; v++) {
        x[v] = weights[v] * (Floats)((Words)scales[v] & (weights[v] != 0));
    }
    Floats power = largest_power(x, RUN_VECTORS, 0x1p-100F);
    Floats inverse = (Floats)(((2U * BIAS + WEIGHT_BITS) << FRACTION_BITS) - (UnsignedWords)power);
    rounded->scale = power * (1.0F / (1 << WEIGHT_BITS));
    UNROLLED
    for (size_t v = 0; v < RUN_VECTORS / 2; v++) {
        Words high = round_to_words(x[RUN_VECTORS / 2 + v] * inverse);
        rounded->pairs[v] = (Floats)make_pairs(round_to_words(x[v] * inverse), high);
    }
}

/* One block of each of RUN lines. */
typedef struct {
    const Block_q8_0 *first;
    size_t stride;
    uintptr_t to_fetch; /* as many bytes as the blocks have */
} BlockColumn;

/* For 2 * LANES codes of each block, from number `first` on. Prefetches are spread out, since a burst would stall. */
INLINE void weighted_sum_of_codes(BlockColumn blocks, size_t first, const RoundedWeights *weights, size_t rows,
                                  float *out, size_t out_step) {
    Floats sums[PASS_QUERIES][2] = {0};
    const int8_t *codes = blocks.first->codes + first;
    prefetch_address(blocks.to_fetch);
    for (size_t i = 0; i < BLOCK_PAIRS; i++, codes += blocks.stride) {
        prefetch_address(blocks.to_fetch + (i + 1) * CACHE_LINE);
        Floats pairs[2];
        load_byte_pairs(codes, codes + BLOCK_PAIRS * blocks.stride, pairs);
        UNROLLED
        for (size_t r = 0; r < rows; r++) {
            Floats pair = broadcast_bits((const float *)weights[r].pairs + i);
            sums[r][0] = multiply_add_pairs(pairs[0], pair, sums[r][0]);
            sums[r][1] = multiply_add_pairs(pairs[1], pair, sums[r][1]);
        }
    }
    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        Floats *results = (Floats *)(out + r * out_step + first);
        UNROLLED
        for (size_t half = 0; half < 2; half++) {
            Floats sum = __builtin_convertvector((Words)lanes_in_order(sums[r], half), Floats);
            results[half] = multiply_add(sum, weights[r].scale, results[half]);
        }
    }
}

INLINE void weighted_sum_of_block(BlockColumn blocks, const RoundedWeights *weights, size_t rows, float *out,
                                  size_t out_step) {
    for (size_t i = 0; i < RUN; i += 2 * LANES) {
        size_t r = 0;
        for (; r + PASS_QUERIES <= rows; r += PASS_QUERIES)
            weighted_sum_of_codes(blocks, i, weights + r, PASS_QUERIES, out + r * out_step, out_step);
        UNROLLED
        for (size_t rest = 1; rest < PASS_QUERIES; rest++) {
            if (rows - r == rest) weighted_sum_of_codes(blocks, i, weights + r, rest, out + r * out_step, out_step);
        }
    }
}

/* Rounding takes long to give its results, so that of several blocks and queries is done side by side. */
INLINE void weighted_sum_of_blocks(const Lines *lines, size_t stride, size_t first, size_t count, QueryGroup group) {
    const Block_q8_0 *blocks = (const Block_q8_0 *)lines->data + first;
    Floats scales[PASS_BLOCKS][RUN_VECTORS];
    for (size_t block = 0; block < count; block++) {
        UNROLLED
        for (size_t v = 0; v < RUN_VECTORS; v++) {
            scales[block][v] = read_block_scales((const char *)&blocks[block] + v * LANES * stride, stride);
        }
    }
    while (group.rows) {
        size_t rows = MIN(group.rows, ROUNDED_QUERIES);
        RoundedWeights weights[PASS_BLOCKS][ROUNDED_QUERIES];
        for (size_t block = 0; block < count; block++) {
            for (size_t r = 0; r < rows; r++)
                round_weights((const Floats *)input_of(&group, r), scales[block], &weights[block][r]);
        }
        for (size_t block = 0; block < count; block++) {
            size_t share = (first + block) * RUN * sizeof *blocks;
            BlockColumn column = {.first = &blocks[block], .stride = stride, .to_fetch = address_ahead(lines, share)};
            float *out = group.out + (first + block) * RUN;
            weighted_sum_of_block(column, weights[block], rows, out, group.out_step);
        }
        drop_queries(&group, rows);
    }
}

INLINE void weighted_sum_of_lines(size_t stride, Lines lines, QueryGroup group) {
    size_t count = lines.length / RUN;
    for (size_t first = 0; first < count; first += PASS_BLOCKS)
        weighted_sum_of_blocks(&lines, stride, first, MIN(count - first, PASS_BLOCKS), group);
}

static void integer_weighted_sum_q8_0(const Lines *lines, const QueryGroup *group) {
    switch (lines->stride) {
    case 2 * sizeof(Block_q8_0): weighted_sum_of_lines(2 * sizeof(Block_q8_0), *lines, *group); break;
    case 4 * sizeof(Block_q8_0): weighted_sum_of_lines(4 * sizeof(Block_q8_0), *lines, *group); break;
    default: weighted_sum_of_lines(lines->stride, *lines, *group);
    }
}

INLINE void install_quantized_lines(AttentionKernels *kernels) {
    kernels->lines[TYPE_Q8_0] = q8_0_kernels;
    kernels->lines[TYPE_Q8_0].integer_dots = integer_dots_q8_0;
    kernels->lines[TYPE_Q8_0].integer_weighted_sum = integer_weighted_sum_q8_0;
    kernels->lines[TYPE_Q4_0] = q4_0_kernels;
    kernels->lines[TYPE_Q4_0].integer_dots = integer_dots_q4_0;
    kernels->integers.round_query = round_query;
}

#endif
