#include "ops/attention/hadamard.h"

#include <math.h>

#include "base/base.h"

size_t rotation_for(size_t length) {
    size_t width = WIDEST_ROTATION;
    while (length % width)
        width /= 2;
    return width;
}

/* The first two rounds, which are too short for the loop of the others to use vectors. */
static void transform_four(float *x, float scale) {
    float front_sum = x[0] + x[1];
    float front_difference = x[0] - x[1];
    float back_sum = x[2] + x[3];
    float back_difference = x[2] - x[3];
    x[0] = scale * (front_sum + back_sum);
    x[1] = scale * (front_difference + back_difference);
    x[2] = scale * (front_sum - back_sum);
    x[3] = scale * (front_difference - back_difference);
}

static void butterflies(float *restrict front, float *restrict back, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float sum = front[i] + back[i];
        back[i] = front[i] - back[i];
        front[i] = sum;
    }
}

void hadamard(float *x, size_t count, size_t width) {
    if (!width) return;
    assert(width >= 4 && count % width == 0);
    float scale = 1 / sqrtf((float)width);
    for (size_t at = 0; at < count; at += 4)
        transform_four(x + at, scale);
    for (size_t half = 4; half < width; half *= 2) {
        for (size_t at = 0; at < count; at += 2 * half)
            butterflies(x + at, x + at + half, half);
    }
}
