/* Reading each weight type, in plain C. */
#include "kernels/blocks.h"
#include "kernels/isa.h"

static float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of_half(Half half) { return half.bytes[0] | (uint32_t)half.bytes[1] << 8; }

static float float_of_half(Half half) {
    uint32_t bits = bits_of_half(half), exponent = bits >> 10 & 31, mantissa = bits & 1023;
    float magnitude = exponent == 0 ? (float)mantissa * 0x1p-24F
                                    : float_of_bits((exponent == 31 ? 255 : exponent + 112) << 23 | mantissa << 13);
    return bits >> 15 ? -magnitude : magnitude;
}

static void widen_f32_c(const void *weights, size_t count, float *out) { memcpy(out, weights, count * sizeof *out); }

static void widen_f16_c(const void *weights, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) out[i] = float_of_half(((const Half *)weights)[i]);
}

static void widen_bf16_c(const void *weights, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) out[i] = float_of_bits(bits_of_half(((const Half *)weights)[i]) << 16);
}

static int nibble(uint8_t byte, size_t which) { return byte >> 4 * which & 15; }

static void unpack_q4_0_c(const void *blocks, size_t count, Unpacked *out) {
    const Block_q4_0 *block = blocks;
    for (size_t b = 0; b < count / 32; b++, block++) {
        out->scales[b] = float_of_half(block->d);
        for (size_t j = 0; j < 32; j++) out->codes[32 * b + j] = (int8_t)(nibble(block->nibbles[j % 16], j / 16) - 8);
    }
}

static void unpack_q5_0_c(const void *blocks, size_t count, Unpacked *out) {
    const Block_q5_0 *block = blocks;
    for (size_t b = 0; b < count / 32; b++, block++) {
        out->scales[b] = float_of_half(block->d);
        for (size_t j = 0; j < 32; j++) {
            int fifth = block->fifth_bits[j / 8] >> j % 8 & 1;
            out->codes[32 * b + j] = (int8_t)(16 * fifth + nibble(block->nibbles[j % 16], j / 16) - 16);
        }
    }
}

static void unpack_q8_0_c(const void *blocks, size_t count, Unpacked *out) {
    const Block_q8_0 *block = blocks;
    for (size_t b = 0; b < count / 32; b++, block++) {
        out->scales[b] = float_of_half(block->d);
        memcpy(&out->codes[32 * b], block->codes, 32);
    }
}

/* Block number `b` of a span, but for any fifth bits. */
static void unpack_k_block(const KHeader *header, const uint8_t nibbles[4][32], size_t b, Unpacked *out) {
    KFactors factors = k_factors(header);
    for (size_t g = 0; g < 8; g++) {
        out->scales[8 * b + g] = float_of_half(header->d) * (float)(factors.scales >> 8 * g & 63);
        out->mins[8 * b + g] = float_of_half(header->dmin) * (float)(factors.mins >> 8 * g & 63);
        for (size_t j = 0; j < 32; j++) out->codes[256 * b + 32 * g + j] = (int8_t)nibble(nibbles[g / 2][j], g % 2);
    }
}

static void unpack_q4_k_c(const void *blocks, size_t count, Unpacked *out) {
    const Block_q4_k *block = blocks;
    for (size_t b = 0; b < count / 256; b++, block++) unpack_k_block(&block->header, block->nibbles, b, out);
}

static void unpack_q5_k_c(const void *blocks, size_t count, Unpacked *out) {
    const Block_q5_k *block = blocks;
    for (size_t b = 0; b < count / 256; b++, block++) {
        unpack_k_block(&block->header, block->nibbles, b, out);
        int8_t *codes = &out->codes[256 * b];
        for (size_t i = 0; i < 256; i++) codes[i] = (int8_t)(codes[i] + 16 * (block->fifth_bits[i % 32] >> i / 32 & 1));
    }
}

static void unpack_q6_k_c(const void *blocks, size_t count, Unpacked *out) {
    const Block_q6_k *block = blocks;
    for (size_t b = 0; b < count / 256; b++, block++) {
        for (size_t g = 0; g < 16; g++) out->scales[16 * b + g] = float_of_half(block->d) * (float)block->scales[g];
        for (size_t i = 0; i < 256; i++) {
            size_t half = i / 128, run = i / 32 % 4, j = i % 32;
            int top = block->top_bits[half][j] >> 2 * run & 3;
            out->codes[256 * b + i] = (int8_t)(16 * top + nibble(block->nibbles[half][run % 2][j], run / 2) - 32);
        }
    }
}

static void dequantize_c(const Type *type, const Unpacked *in, size_t count, float *out) {
    for (size_t g = 0; g < count / type->group; g++) {
        float scale = in->scales[g], min = type->has_min ? in->mins[g] : 0;
        for (size_t i = g * type->group; i < (g + 1) * type->group; i++) out[i] = scale * (float)in->codes[i] - min;
    }
}

static float dot_unpacked(const Type *type, const Unpacked *w, size_t count, const Int8Span *x) {
    float total = 0;
    for (size_t g = 0, at = 0; at < count; g++, at += type->group) {
        int sum = 0;
        for (size_t i = at; i < at + type->group; i++) sum += w->codes[i] * x->codes[i];
        total += w->scales[g] * x->scales[at / RUN] * (float)sum;
        if (type->has_min) total -= w->mins[g] * x->sums[g];
    }
    return total;
}

static Unpack *const unpackers[TYPE_LIMIT] = {
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, bits, group, offset) [number] = unpack_##stem##_c,
#include "kernels/types.def"
};

static float dot_c(const Type *type, const void *blocks, size_t count, const Int8Span *x) {
    float total = 0;
    for (size_t at = 0; at < count; at += SPAN) {
        Unpacked unpacked;
        size_t length = MIN(count - at, SPAN);
        unpackers[type->id]((const uint8_t *)blocks + type_bytes(type, at), length, &unpacked);
        total += dot_unpacked(type, &unpacked, length, x++);
    }
    return total;
}

void install_blocks_c(Kernels *kernels) {
#define FLOAT(name, number, bytes, stem) kernels->widen[number] = widen_##stem##_c;
#define OTHER(...)
#define QUANT(name, number, ...) kernels->unpack[number] = unpackers[number], kernels->dot[number] = dot_c;
#include "kernels/types.def"
    kernels->dequantize = dequantize_c;
}
