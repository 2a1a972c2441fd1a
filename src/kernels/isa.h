/* What the files of kernels share. Each has one function that enters its kernels into the table. */
#ifndef KERNELS_ISA_H
#define KERNELS_ISA_H

#include "kernels/kernels.h"

/* A run of activations that are all below this is taken for zeroes: 127 over it would overflow. */
#define SMALLEST_ACTIVATION 1e-36F

/* How many floats ahead to ask for a row of activations: a prompt's rows do not fit the caches. */
enum { ROW_PREFETCH = 1024 };

/* For helpers whose arrays must become registers, and whose constant arguments must fold. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED /* GCC takes minutes to compile unrolled loops with checks */
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* All of an Int8Chunk but its codes, from the first chunk of a span. */
INLINE void arrange_factors(const Int8Span *span, size_t lanes, Int8Chunk *out) {
    UNROLLED
    for (size_t i = 0; i < CHUNK_GROUPS; i++) {
        size_t group = i / lanes * lanes + group_of_lane(i % lanes, lanes);
        out->scales[i] = span->scales[group / 2];
        out->negated_sums[i] = span->starts[1 + group % 2][group / 2] / 128;
        out->sums[i] = out->scales[i] * (float)-out->negated_sums[i];
    }
}

void install_blocks_c(Kernels *kernels);
void install_dots_c(Kernels *kernels);
void install_tiles_c(Kernels *kernels);
void install_attention_c(Kernels *kernels);
void install_recurrent_c(Kernels *kernels);
void install_rows_c(Kernels *kernels);

void install_blocks_avx2(Kernels *kernels);
void install_dots_avx2(Kernels *kernels);
void install_quantize_avx2(Kernels *kernels);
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
void install_tiles_avx512bf16(Kernels *kernels);

void install_blocks_neon(Kernels *kernels);
void install_tiles_neon(Kernels *kernels);

#endif
