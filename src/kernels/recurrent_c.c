/* Recurrent layers for any CPU. */
#include "kernels/vectors_c.h"

#include "kernels/recurrent_loops.h"

void install_recurrent_c(Kernels *kernels) { kernels->recurrent = recurrent_loops; }
