/* The steps between products, with AVX-512. */
#include "kernels/vectors_avx512.h"

#include "kernels/row_loops.h"

void install_rows_avx512(Kernels *kernels) { kernels->rows = row_loops; }
