/* Reading lines of Q8_0 and Q4_0 where they lie. The file of an instruction set includes this after attention_loops.h,
 * and then defines the three functions that are only declared here. */
#ifndef KERNELS_QUANTIZED_LINES_H
#define KERNELS_QUANTIZED_LINES_H

#include "kernels/blocks.h"

INLINE Floats splat_half(int16_t bits);

/* Each reads LANES bytes. */
INLINE Words load_signed_bytes(const int8_t *bytes);
INLINE Words load_unsigned_bytes(const uint8_t *bytes);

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

#endif
