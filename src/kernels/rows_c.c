/* The steps between products, for any CPU. */
#include "kernels/vectors_c.h"

#include "kernels/row_loops.h"

void install_rows_c(Kernels *kernels) { kernels->rows = row_loops; }
