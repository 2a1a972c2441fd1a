/* The loops that prepare rows for a quantized cache. */
#ifndef KERNELS_ATTENTION_ROWS_H
#define KERNELS_ATTENTION_ROWS_H

#include "kernels/attention_vectors.h"
#include "kernels/blocks.h"

/* Rounded to the nearest even. */
INLINE uint16_t half_of_float(float x);

/* ---- The Hadamard transform ---- */

/* The rounds whose pairs lie within one vector. */
INLINE Floats rotate_lanes(Floats x) {
    static const int32_t lane_numbers[LINE_STEP] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Words lanes;
    memcpy(&lanes, lane_numbers, sizeof lanes);
    UNROLLED
    for (int distance = 1; distance < LANES; distance *= 2) {
        Words signs = ((lanes & distance) != 0) & INT32_MIN;
        x = exchange_lanes(x, distance) + (Floats)((Words)x ^ signs);
    }
    return x;
}

static void rotate(const float *x, size_t count, size_t width, float *out) {
    assert(width >= LINE_STEP && count % width == 0);
    float scale = 1 / sqrtf((float)width);
    for (size_t i = 0; i < count; i += LANES)
        store_lanes(out + i, LANES, rotate_lanes(load_lanes(x + i, LANES) * scale));
    for (size_t half = LANES; half < width; half *= 2) {
        for (size_t first = 0; first < count; first += 2 * half) {
            for (size_t i = first; i < first + half; i += LANES) {
                Floats front = load_lanes(out + i, LANES);
                Floats back = load_lanes(out + i + half, LANES);
                store_lanes(out + i, LANES, front + back);
                store_lanes(out + i + half, LANES, front - back);
            }
        }
    }
}

/* ---- Quantizing. The compiler makes vectors of the loops over codes. ---- */

/* It passes over NaN. */
INLINE float largest_magnitude(const float *x) {
    Floats largest = splat(0);
    UNROLLED
    for (size_t i = 0; i < RUN; i += LANES) {
        largest = larger(magnitudes(load_lanes(x + i, LANES)), largest);
    }
    return largest_lane(largest)[0];
}

/* Gives what turns values into codes. */
INLINE float store_scale(float scale, Half *half) {
    memcpy(half, &(uint16_t){half_of_float(scale)}, sizeof *half);
    float inverse = 1 / scale;
    return isfinite(inverse) ? inverse : 0;
}

INLINE void quantize_q8_0(const float *restrict x, Block_q8_0 *restrict block) {
    float inverse = store_scale(largest_magnitude(x) / 127, &block->d);
    for (size_t i = 0; i < RUN; i++)
        block->codes[i] = (int8_t)(int)(x[i] * inverse + copysignf(0.5F, x[i]));
}

/* The first of the values that are furthest from 0. */
INLINE float furthest_value(const float *x) {
    float largest = largest_magnitude(x);
    if (largest == 0) return 0;
    while (fabsf(*x) != largest)
        x++;
    return *x;
}

/* That value becomes -8. */
INLINE void quantize_q4_0(const float *restrict x, Block_q4_0 *restrict block) {
    float inverse = store_scale(furthest_value(x) / -8, &block->d);
    int nibbles[RUN];
    for (size_t i = 0; i < RUN; i++)
        nibbles[i] = MIN((int)(x[i] * inverse + 8.5F), 15) & 15;
    for (size_t i = 0; i < RUN / 2; i++)
        block->nibbles[i] = (uint8_t)(nibbles[i] | nibbles[i + RUN / 2] << 4);
}

static void quantize(const Type *type, const float *x, size_t count, void *blocks) {
    assert(type->id == TYPE_Q8_0 || type->id == TYPE_Q4_0);
    for (size_t i = 0; i < count / RUN; i++) {
        if (type->id == TYPE_Q8_0)
            quantize_q8_0(x + i * RUN, (Block_q8_0 *)blocks + i);
        else
            quantize_q4_0(x + i * RUN, (Block_q4_0 *)blocks + i);
    }
}

INLINE void install_rows(AttentionKernels *kernels) {
    kernels->rotate = rotate;
    kernels->quantize = quantize;
}

#endif
