/* The delta rule, for each instruction set to compile. Its loops go across a strip, so the compiler makes vectors. */
#ifndef KERNELS_DELTA_LOOPS_H
#define KERNELS_DELTA_LOOPS_H

#include "kernels/isa.h"

static void delta_rule(Strip *restrict state, size_t size, const DeltaStep *step, Strip *restrict recalled,
                       Strip *restrict out) {
    const float *q = step->q, *k = step->k, *next_k = step->next_k, decay = step->decay;
    Strip change = step->change, next = {0}, y = {0};
    for (size_t row = 0; row < size; row++) {
        for (size_t i = 0; i < STRIP; i++) {
            float s = state[row].at[i] = decay * state[row].at[i] + k[row] * change.at[i];
            next.at[i] += s * next_k[row];
            y.at[i] += s * q[row];
        }
    }
    *recalled = next;
    *out = y;
}

#endif
