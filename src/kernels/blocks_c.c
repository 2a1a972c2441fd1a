/* Reading each weight type, in plain C. */
#include <math.h>

#include "kernels/fields.h"
#include "kernels/isa.h"

/* ---- Floats ---- */

static inline float float_of_half(Half half) {
    uint32_t bits = u16_at(half.bytes);
    uint32_t exponent = bits >> 10 & 31;
    uint32_t mantissa = bits & 1023;
    float magnitude;
    if (exponent == 0)
        magnitude = (float)mantissa * 0x1p-24F;
    else
        magnitude = float_of_bits((exponent == 31 ? 255 : exponent + 112) << 23 | mantissa << 13);
    return bits >> 15 ? -magnitude : magnitude;
}

static inline float float_of_e4m3(uint8_t byte) {
    if ((byte & 0x7f) == 0x7f) return NAN;
    return byte >> 7 ? -magnitude_of_e4m3(byte) : magnitude_of_e4m3(byte);
}

static void widen_f32_c(const void *weights, size_t count, float *out) { memcpy(out, weights, count * sizeof *out); }

static void widen_f16_c(const void *weights, size_t count, float *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = float_of_half(((const Half *)weights)[i]);
}

static void widen_bf16_c(const void *weights, size_t count, float *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = float_of_bits(u16_at(((const Half *)weights)[i].bytes) << 16);
}

static void widen_f8_e4m3_c(const void *weights, size_t count, float *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = float_of_e4m3(((const uint8_t *)weights)[i]);
}

/* ---- Codes ---- */

static int spread(const uint8_t *nibbles, size_t bytes, size_t i) { return item_at(&nibbles[i % bytes], 4, i / bytes); }
static int crumb(const uint8_t crumbs[2][32], size_t i) { return item_at(&crumbs[i / 128][i % 32], 2, i / 32 % 4); }
static int bit_of_run(const uint8_t bytes[32], size_t i) { return item_at(&bytes[i % 32], 1, i / 32); }
static int k_nibble(const uint8_t nibbles[4][32], size_t i) { return spread(nibbles[i / 64], 32, i % 64); }

static int digit(const uint8_t *bytes, size_t count, size_t i) {
    static const uint8_t powers[] = {1, 3, 9, 27, 81};
    return (uint8_t)(bytes[i % count] * powers[i / count]) * 3 >> 8;
}

static int ternary_code(const Block_tq1_0 *b, size_t i) {
    int code;
    if (i < 160)
        code = digit(b->fives, 32, i) - 1;
    else if (i < 240)
        code = digit(b->more_fives, 16, i - 160) - 1;
    else
        code = digit(b->fours, 4, i - 240) - 1;
    return code;
}

static int byte_of(uint64_t eight, size_t i) { return (uint8_t)(eight >> i % 8 * 8); }
static int with_sign(int magnitude, uint32_t signs, size_t i) { return signs >> i % 32 & 1 ? -magnitude : magnitude; }

/* Defines code_<stem>, of weight i in block b. */
#define CODE(stem, expression) \
    static int code_##stem(const Block_##stem *b, size_t i) { return expression; }
#define SIGNED_ENTRY(stem) CODE(stem, with_sign(byte_of(eight_##stem(b, i / 8), i), signs_##stem(b, i / 32), i))

/* clang-format off */
CODE(q1_0, 2 * item_at(b->bits, 1, i) - 1)
CODE(q2_0, item_at(b->pairs, 2, i) - 1)
CODE(q2_0_long, item_at(b->pairs, 2, i) - 1)
CODE(q4_0, spread(b->nibbles, 16, i) - 8)
CODE(q4_1, spread(b->nibbles, 16, i))
CODE(q5_0, spread(b->nibbles, 16, i) + 16 * item_at(b->fifth_bits, 1, i) - 16)
CODE(q5_1, spread(b->nibbles, 16, i) + 16 * item_at(b->fifth_bits, 1, i))
CODE(q8_0, b->codes[i])
CODE(tq1_0, ternary_code(b, i))
CODE(tq2_0, crumb(b->crumbs, i) - 1)

CODE(q2_k, crumb(b->crumbs, i))
CODE(q3_k, crumb(b->crumbs, i) + 4 * bit_of_run(b->third_bits, i) - 4)
CODE(q4_k, k_nibble(b->nibbles, i))
CODE(q5_k, k_nibble(b->nibbles, i) + 16 * bit_of_run(b->fifth_bits, i))
CODE(q6_k, item_at(&b->nibbles[i / 128][i / 32 % 2][i % 32], 4, i / 64 % 2) + 16 * crumb(b->top_bits, i) - 32)

CODE(iq4_nl, book_iq4[spread(b->nibbles, 16, i)])
CODE(iq4_xs, book_iq4[spread(b->nibbles[i / 32], 16, i % 32)])
CODE(mxfp4, book_fp4[spread(b->nibbles, 16, i)])
CODE(nvfp4, book_fp4[spread(b->nibbles[i / 16], 8, i % 16)])

CODE(iq1_s, byte_of(eight_iq1_s(b, i / 8), i) - IQ1_LIFT)
CODE(iq1_m, byte_of(eight_iq1_m(b, i / 8), i) - IQ1_LIFT)
SIGNED_ENTRY(iq2_xxs)
SIGNED_ENTRY(iq2_xs)
SIGNED_ENTRY(iq2_s)
SIGNED_ENTRY(iq3_xxs)
SIGNED_ENTRY(iq3_s)
/* clang-format on */

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, bits, group, offset)               \
    static void unpack_##stem##_c(const void *blocks, size_t count, Unpacked *out) { \
        const Block_##stem *block = blocks;                                          \
        for (size_t at = 0; at < count; at += (weights), block++) {                  \
            for (size_t i = 0; i < (weights); i++)                                   \
                out->codes[at + i] = (int8_t)code_##stem(block, i);                  \
            unpack_whole_mins(TYPE_##name, block, at, out);                          \
            size_t step = MIN(group, RUN);                                           \
            for (size_t i = 0; i < (weights); i += step) {                           \
                Factors factors = factors_##stem(block, i / (group));                \
                out->scales[(at + i) / step] = factors.scale;                        \
                if ((offset) == WITH_MIN) out->mins[(at + i) / step] = factors.min;  \
            }                                                                        \
        }                                                                            \
    }
#include "kernels/types.def"

/* ---- Scales that are not finite ---- */

/* MXFP4's NaN reads as this, which overflows with any code but the smallest. */
#define MXFP4_NAN 0x1p127F

static bool factors_are_finite(Factors factors) { return fabsf(factors.scale) < MXFP4_NAN && isfinite(factors.min); }

/* A block's groups have small whole multiples of the same floats, so its first speaks for all. NVFP4's have floats of
 * their own, but ggml reads each of those as finite. */
bool scales_are_finite(const Type *type, const void *blocks, size_t count) {
    bool finite = true;
    switch (type->id) {
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...)                                         \
    case TYPE_##name:                                                                          \
        for (size_t i = 0; i < count / (weights); i++)                                         \
            finite &= factors_are_finite(factors_##stem((const Block_##stem *)blocks + i, 0)); \
        break;
#include "kernels/types.def"
    default: break;
    }
    return finite;
}

/* ---- What all types share ---- */

static void dequantize_c(const Type *type, const Unpacked *in, size_t count, float *out) {
    for (size_t g = 0; g < count / type->group; g++) {
        float scale = in->scales[g];
        float min = type->has_min ? in->mins[g] : 0;
        for (size_t i = g * type->group; i < (g + 1) * type->group; i++)
            out[i] = scale * (float)in->codes[i] - min;
    }
}

void install_blocks_c(Kernels *kernels) {
#define FLOAT(name, number, bytes, stem) kernels->widen[number] = widen_##stem##_c;
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) kernels->unpack[number] = unpack_##stem##_c;
#include "kernels/types.def"
    kernels->dequantize = dequantize_c;
}
