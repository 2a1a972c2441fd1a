/* Recurrent layers with AVX2. */
#include "kernels/vectors_avx2.h"

#include "kernels/recurrent_loops.h"

void install_recurrent_avx2(Kernels *kernels) { kernels->recurrent = recurrent_loops; }
