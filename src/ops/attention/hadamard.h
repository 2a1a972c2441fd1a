/* Rotating rows before they are quantized. A few large elements would set a block's scale for all others; a Hadamard
 * transform spreads them out. It keeps dot products, and it is its own inverse. The kernel `rotate` computes it. */
#ifndef OPS_ATTENTION_HADAMARD_H
#define OPS_ATTENTION_HADAMARD_H

#include <stddef.h>

enum { WIDEST_ROTATION = 256 };

/* The widest rotation that cuts a row of that length evenly. */
static inline size_t rotation_for(size_t length) {
    size_t width = WIDEST_ROTATION;
    while (length % width)
        width /= 2;
    return width;
}

#endif
