/* The common forms of a span of quantized weights, and of the activations that meet it in a tile. */
#ifndef KERNELS_SPANS_H
#define KERNELS_SPANS_H

#include <stdalign.h>

#include "kernels/types.h"

enum {
    SPAN = 512,     /* a multiple of every block; a panel of one span fits the L1 cache */
    MIN_GROUP = 16, /* the fewest weights that share a scale */
};

/* weight[i] = scales[i / group] * codes[i] - mins[i / group]. Types without a min leave `mins` unset. */
typedef struct {
    alignas(32) int8_t codes[SPAN];
    float scales[SPAN / MIN_GROUP], mins[SPAN / MIN_GROUP];
} Unpacked;

/* `count` is at most SPAN, and a whole number of blocks. */
typedef void Unpack(const void *blocks, size_t count, Unpacked *out);

#endif
