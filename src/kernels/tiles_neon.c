/* The int8 tile with NEON's dot product. */
#include <arm_neon.h>

enum { LANES = 4, VECTORS = 2, PASS_TOKENS = 4, BIAS = 0 };
#include "kernels/tile_loops.h"

INLINE Ints add_products(Ints sums, Ints weights, Ints activations) {
    return vdotq_s32(sums, vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(activations));
}

INLINE Ints add_short_products(Ints sums, Ints a, Ints b) {
    int16x8_t left = vreinterpretq_s16_s32(a);
    int16x8_t right = vreinterpretq_s16_s32(b);
    int32x4_t front = vmull_s16(vget_low_s16(left), vget_low_s16(right));
    return sums + vpaddq_s32(front, vmull_high_s16(left, right));
}

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

INLINE void transpose(const void *first, int32_t flip, Ints out[8]) {
    UNROLLED
    for (size_t half = 0; half < 2; half++) {
        int32x4x4_t rows;
        UNROLLED
        for (size_t r = 0; r < LANES; r++) {
            rows.val[r] = vreinterpretq_s32_s8(vld1q_s8((const int8_t *)first + r * sizeof(Unpacked) + 16 * half));
        }
        vst4q_s32((int32_t *)&out[4 * half], rows);
    }
}

void install_tiles_neon(Kernels *kernels) { install_tile_loops(kernels); }
