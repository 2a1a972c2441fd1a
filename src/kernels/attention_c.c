/* Attention for any CPU, on vectors that the compiler can map to any SIMD or to none. */
#include "kernels/vectors_c.h"

enum { PASS_ROWS = 4, PASS_SUMS = 8 };

#include "kernels/attention_lines.h"
#include "kernels/attention_rows.h"
#include "kernels/attention_tiles.h"

INLINE Floats exchange_lanes(Floats x, int distance) {
    return (Floats){x[distance], x[1 ^ distance], x[2 ^ distance], x[3 ^ distance]};
}

INLINE void load_columns(const void *rows, size_t stride, Floats columns[4]) {
    Floats x[LANES];
    for (size_t i = 0; i < LANES; i++)
        memcpy(&x[i], (const char *)rows + i * stride, sizeof x[i]);
    for (size_t i = 0; i < 4; i++)
        columns[i] = (Floats){x[0][i], x[1][i], x[2][i], x[3][i]};
}

INLINE uint16_t half_of_float(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    uint32_t magnitude = bits & INT32_MAX;
    uint32_t half;
    if (isnan(x))
        half = 0x7e00;
    else if (fabsf(x) < 0x1p-14F)
        half = (uint32_t)lrintf(fabsf(x) * 0x1p24F);
    else
        half = MIN((magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13, 0x7c00);
    return (uint16_t)((bits >> 16 & 0x8000) | half);
}

static void narrow(const float *x, size_t count, void *halves) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)halves + 2 * i, &(uint16_t){half_of_float(x[i])}, 2);
}

void install_attention_c(Kernels *kernels) {
    install_tiles(&kernels->attention);
    install_lines(&kernels->attention);
    install_rows(&kernels->attention);
    kernels->attention.narrow = narrow;
}
