/* The int8 tile with NEON's dot product. */
#include <arm_neon.h>

enum { LANES = 4, VECTORS = 2, BIAS = 0 };
#include "kernels/dot_tile.h"

INLINE Ints add_products(Ints sums, Ints weights, Ints activations) {
    return vdotq_s32(sums, vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(activations));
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

void install_tiles_neon(Kernels *kernels) { kernels->tile = tile; }
