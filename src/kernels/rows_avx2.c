/* The steps between products, with AVX2. */
#include "kernels/vectors_avx2.h"

#include "kernels/row_loops.h"

void install_rows_avx2(Kernels *kernels) { kernels->rows = row_loops; }
