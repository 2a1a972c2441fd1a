/* The code books of the IQ types, which are the work of the ggml authors. Each byte of an entry is a weight. */
#ifndef KERNELS_BOOKS_H
#define KERNELS_BOOKS_H

#include <stdint.h>

extern const uint64_t book_iq1[2048], book_iq2_xxs[256], book_iq2_xs[512], book_iq2_s[1024];
extern const uint32_t book_iq3_xxs[256], book_iq3_s[512];
extern const int8_t book_iq4[16];

/* Twice the E2M1 floats */
static const int8_t book_fp4[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

#endif
