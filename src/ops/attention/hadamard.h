/* Rotating rows before they are quantized. A few large elements would set a block's scale for all others; a Hadamard
 * transform spreads them out. It keeps dot products, and it is its own inverse. */
#ifndef OPS_ATTENTION_HADAMARD_H
#define OPS_ATTENTION_HADAMARD_H

#include <stddef.h>

enum { WIDEST_ROTATION = 256 };

/* The widest rotation that cuts a row of that length evenly. */
size_t rotation_for(size_t length);

/* Rotates each `width` elements, a power of two, by themselves. A width of 0 does nothing. */
void hadamard(float *x, size_t count, size_t width);

#endif
