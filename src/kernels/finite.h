/* Looking for infinities and NaN. */
#ifndef KERNELS_FINITE_H
#define KERNELS_FINITE_H

#include <float.h>
#include <math.h>

#include "base/base.h"

/* The loop never ends early, so that the compiler can use vectors. */
static inline bool all_finite(const float *x, size_t count) {
    int finite = 1;
    for (size_t i = 0; i < count; i++)
        finite &= fabsf(x[i]) <= FLT_MAX;
    return finite;
}

#endif
