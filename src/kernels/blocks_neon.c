/* An unpacker and dots with NEON, for the types that most files are made of. */
#include <arm_neon.h>

#include "kernels/fields.h"
#include "kernels/vectors_c.h"

enum { PASS_ROWS = 4, BIAS = 0 };

INLINE void transpose_fours(Words four[4]) {
    int64x2_t front_lows = vreinterpretq_s64_s32(vzip1q_s32(four[0], four[1]));
    int64x2_t front_highs = vreinterpretq_s64_s32(vzip2q_s32(four[0], four[1]));
    int64x2_t back_lows = vreinterpretq_s64_s32(vzip1q_s32(four[2], four[3]));
    int64x2_t back_highs = vreinterpretq_s64_s32(vzip2q_s32(four[2], four[3]));
    four[0] = vreinterpretq_s32_s64(vzip1q_s64(front_lows, back_lows));
    four[1] = vreinterpretq_s32_s64(vzip2q_s64(front_lows, back_lows));
    four[2] = vreinterpretq_s32_s64(vzip1q_s64(front_highs, back_highs));
    four[3] = vreinterpretq_s32_s64(vzip2q_s64(front_highs, back_highs));
}

#include "kernels/dot_loops.h"

static inline float float_of_half(Half half) {
    __fp16 value;
    memcpy(&value, &half, sizeof value);
    return value;
}

/* ---- sixteen_<stem> gives weights i to i + 15 of a block ---- */

INLINE uint8x16_t bit_field(const uint8_t bytes[16], size_t shift, uint8_t mask) {
    return vandq_u8(vshlq_u8(vld1q_u8(bytes), vdupq_n_s8((int8_t)(0 - shift))), vdupq_n_u8(mask));
}

INLINE uint8x16_t spread(const uint8_t nibbles[16], size_t i) { return bit_field(nibbles, i % RUN / 4, 15); }
INLINE uint8x16_t k_nibbles(const uint8_t nibbles[4][32], size_t i) {
    return bit_field(&nibbles[i / 64][i % RUN], i / RUN % 2 * 4, 15);
}

INLINE uint8x16_t fifth_bits(const uint8_t bits[2]) {
    uint8x16_t bytes = vcombine_u8(vdup_n_u8(bits[0]), vdup_n_u8(bits[1]));
    return vshrq_n_u8(vtstq_u8(bytes, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201))), 7);
}

INLINE uint8x16_t with_top_bits(uint8x16_t nibbles, uint8x16_t tops) { return vsliq_n_u8(nibbles, tops, 4); }
INLINE int8x16_t minus(uint8x16_t codes, int8_t offset) {
    return vsubq_s8(vreinterpretq_s8_u8(codes), vdupq_n_s8(offset));
}
INLINE int8x16_t look_up(const int8_t book[16], uint8x16_t indices) { return vqtbl1q_s8(vld1q_s8(book), indices); }

/* TYPE(name, stem, weights in a block, weights in a group, has a min, sixteen codes) */
/* clang-format off */
#define TYPES \
    TYPE(Q4_0, q4_0, 32, 32, false, minus(spread(b->nibbles, i), 8)) \
    TYPE(Q5_0, q5_0, 32, 32, false, \
         minus(with_top_bits(spread(b->nibbles, i), fifth_bits(&b->fifth_bits[i / 8])), 16)) \
    TYPE(Q8_0, q8_0, 32, 32, false, vld1q_s8(&b->codes[i])) \
    TYPE(Q4_K, q4_k, 256, 32, true, minus(k_nibbles(b->nibbles, i), 0)) \
    TYPE(Q5_K, q5_k, 256, 32, true, \
         minus(with_top_bits(k_nibbles(b->nibbles, i), bit_field(&b->fifth_bits[i % RUN], i / RUN, 1)), 0)) \
    TYPE(Q6_K, q6_k, 256, 16, false, \
         minus(with_top_bits(bit_field(&b->nibbles[i / 128][i / RUN % 2][i % RUN], i / 64 % 2 * 4, 15), \
                             bit_field(&b->top_bits[i / 128][i % RUN], i / RUN % 4 * 2, 3)), 32)) \
    TYPE(IQ4_NL, iq4_nl, 32, 32, false, look_up(book_iq4, spread(b->nibbles, i))) \
    TYPE(IQ4_XS, iq4_xs, 256, 32, false, look_up(book_iq4, spread(b->nibbles[i / RUN], i))) \
    TYPE(MXFP4, mxfp4, 32, 32, false, look_up(book_fp4, spread(b->nibbles, i)))
/* clang-format on */

/* ---- The kernels ---- */

/* A type, as constants that the two kernels are compiled with. */
typedef struct {
    TypeId id;
    size_t weights, bytes, group;
    bool has_min;
    int8x16_t (*sixteen)(const void *block, size_t i);
    Factors (*factors)(const void *block, size_t group);
} NeonFormat;

INLINE void unpack(NeonFormat f, const char *block, size_t count, Unpacked *out) {
    for (size_t at = 0; at < count; at += f.weights, block += f.bytes) {
        UNROLLED
        for (size_t i = 0; i < f.weights; i += 16) {
            vst1q_s8(&out->codes[at + i], f.sixteen(block, i));
        }
        UNROLLED
        for (size_t i = 0; i < f.weights; i += f.group) {
            Factors factors = f.factors(block, i / f.group);
            out->scales[(at + i) / f.group] = factors.scale;
            if (f.has_min) out->mins[(at + i) / f.group] = factors.min;
        }
        unpack_whole_mins(f.id, block, at, out);
    }
}

INLINE void add_slice_products(int bits, const Slice *rows, size_t count, const int8_t x[SLICE], Words *dots) {
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        Words codes = load_words(x + i * sizeof(Words));
        UNROLLED
        for (size_t r = 0; r < count; r++) {
            dots[r] = vdotq_s32(dots[r], vreinterpretq_s8_s32(rows[r].codes[i]), vreinterpretq_s8_s32(codes));
        }
    }
}

INLINE const char *block_of(NeonFormat f, const void *chunk, size_t weight) {
    return (const char *)chunk + weight / f.weights * f.bytes;
}

INLINE Words vector_of_codes(NeonFormat f, const void *chunk, size_t vector) {
    size_t weight = vector * MIN_GROUP;
    return vreinterpretq_s32_s8(f.sixteen(block_of(f, chunk, weight), weight % f.weights));
}

INLINE LaneFactors factors_of_slice(NeonFormat f, const void *chunk, size_t slice) {
    LaneFactors lanes = {0};
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t weight = slice * SLICE + lane * MIN_GROUP;
        Factors factors = f.factors(block_of(f, chunk, weight), weight % f.weights / f.group);
        lanes.scales[lane] = factors.scale;
        lanes.mins[lane] = factors.min;
    }
    return lanes;
}

#define TYPE(name, stem, block_weights, group_weights, with_min, sixteen_codes)                                    \
    INLINE int8x16_t sixteen_##stem(const void *block, size_t i) {                                                 \
        const Block_##stem *b = block;                                                                             \
        return sixteen_codes;                                                                                      \
    }                                                                                                              \
    INLINE Factors any_##stem(const void *block, size_t g) { return factors_##stem(block, g); }                    \
    INLINE NeonFormat format_##stem(void) {                                                                        \
        return (NeonFormat){.id = TYPE_##name,                                                                     \
                            .weights = (block_weights),                                                            \
                            .bytes = sizeof(Block_##stem),                                                         \
                            .group = (group_weights),                                                              \
                            .has_min = (with_min),                                                                 \
                            .sixteen = sixteen_##stem,                                                             \
                            .factors = any_##stem};                                                                \
    }                                                                                                              \
    static void unpack_##stem(const void *blocks, size_t count, Unpacked *out) {                                   \
        unpack(format_##stem(), blocks, count, out);                                                               \
    }                                                                                                              \
    INLINE Words vector_##stem(const void *chunk, size_t i) { return vector_of_codes(format_##stem(), chunk, i); } \
    INLINE LaneFactors slice_##stem(const void *chunk, size_t i) {                                                 \
        return factors_of_slice(format_##stem(), chunk, i);                                                        \
    }                                                                                                              \
    INLINE void pass_##stem(const DotJob *job, const RowGroup *group) {                                            \
        DotFormat format = {.weights = (block_weights),                                                            \
                            .bytes = sizeof(Block_##stem),                                                         \
                            .bits = 8,                                                                             \
                            .has_min = (with_min),                                                                 \
                            .codes = vector_##stem,                                                                \
                            .factors = slice_##stem};                                                              \
        quantized_pass(format, job, group);                                                                        \
    }                                                                                                              \
    static void dots_##stem(const DotJob *job) { for_each_group(pass_##stem, *job); }
TYPES
#undef TYPE

void install_blocks_neon(Kernels *kernels) {
    install_arrangement(kernels);
#define TYPE(name, stem, ...)                     \
    kernels->unpack[TYPE_##name] = unpack_##stem; \
    kernels->dots[TYPE_##name] = dots_##stem;
    TYPES
}
