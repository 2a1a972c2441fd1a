/* What the files of kernels share. Each has one function that enters its kernels into the table. */
#ifndef KERNELS_ISA_H
#define KERNELS_ISA_H

#include "kernels/kernels.h"

/* A run of activations that are all below this is taken for zeroes: 127 over it would overflow. */
#define SMALLEST_ACTIVATION 1e-36F

void install_blocks_c(Kernels *kernels);
void install_tiles_c(Kernels *kernels);

void install_blocks_avx2(Kernels *kernels);
void install_k_blocks_avx2(Kernels *kernels);
void install_tiles_avx2(Kernels *kernels);
void install_floats_avx2(Kernels *kernels);

#endif
