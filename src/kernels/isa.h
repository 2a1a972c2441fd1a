/* What the files of kernels share. Each has one function that enters its kernels into the table. */
#ifndef KERNELS_ISA_H
#define KERNELS_ISA_H

#include "kernels/kernels.h"

/* A run of activations that are all below this is taken for zeroes: 127 over it would overflow. */
#define SMALLEST_ACTIVATION 1e-36F

/* For helpers whose arrays must become registers, and whose constant arguments must fold. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED /* GCC takes minutes to compile unrolled loops with checks */
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* All of a quantized run but its codes, from the sums of the codes of its two halves. */
static inline void finish_run(Int8Span *x, size_t run, float scale, int front, int back) {
    x->scales[run] = scale;
    x->sums[run] = scale * (float)(front + back);
    x->front_sums[run] = scale * (float)front;
    x->starts[0][run] = -128 * (front + back);
    x->starts[1][run] = -128 * front;
    x->starts[2][run] = -128 * back;
}

void install_blocks_c(Kernels *kernels);
void install_dots_c(Kernels *kernels);
void install_tiles_c(Kernels *kernels);
void install_attention_c(Kernels *kernels);
void install_recurrent_c(Kernels *kernels);
void install_rows_c(Kernels *kernels);

void install_blocks_avx2(Kernels *kernels);
void install_dots_avx2(Kernels *kernels);
void install_tiles_avx2(Kernels *kernels);
void install_attention_avx2(Kernels *kernels);
void install_recurrent_avx2(Kernels *kernels);
void install_rows_avx2(Kernels *kernels);
void install_floats_avx2(Kernels *kernels);

void install_dots_avxvnni(Kernels *kernels);
void install_tiles_avxvnni(Kernels *kernels);

void install_dots_avx512(Kernels *kernels);
void install_tiles_avx512(Kernels *kernels);
void install_attention_avx512(Kernels *kernels);
void install_recurrent_avx512(Kernels *kernels);
void install_rows_avx512(Kernels *kernels);
void install_floats_avx512(Kernels *kernels);

void install_blocks_neon(Kernels *kernels);
void install_tiles_neon(Kernels *kernels);

#endif
