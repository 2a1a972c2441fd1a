/* Recurrent layers with AVX-512. */
#include "kernels/vectors_avx512.h"

#include "kernels/recurrent_loops.h"

void install_recurrent_avx512(Kernels *kernels) { kernels->recurrent = recurrent_loops; }
