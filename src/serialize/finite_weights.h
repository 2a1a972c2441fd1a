/* Refusing weights that are NaN or infinite, which nothing that runs an export would notice. */
#ifndef SERIALIZE_FINITE_WEIGHTS_H
#define SERIALIZE_FINITE_WEIGHTS_H

#include "ir/ir.h"

/* Checks the same share of the source's rows as bytes `at` to `at` + `size` are of the blob. 0 threads means one for
 * each core. */
bool check_finite(const Blob *blob, const Kernels *kernels, int threads, size_t at, size_t size, Error *err);

#endif
