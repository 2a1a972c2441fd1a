/* The dots of quantized weights on vectors of 256 bits, for AVX2 and AVX-VNNI. The includer defines BIAS before, and
 * add_slice_products after. A vector of codes is a run, and a slice four of them. */
#ifndef KERNELS_DOTS_256_H
#define KERNELS_DOTS_256_H

#include "kernels/vectors_avx2.h"

enum { PASS_ROWS = 2 };

#include "kernels/dot_loops.h"
#include "kernels/dot_types.h"

INLINE Words vector_of_codes(BlockFormat f, const void *chunk, size_t vector) {
    return (Words)offset_run(f, chunk, vector);
}

/* The lanes are the four runs' front halves, and then their back halves. */
INLINE LaneFactors factors_of_slice(BlockFormat f, const void *chunk, size_t slice) {
    const Words half_runs = {0, 2, 4, 6, 1, 3, 5, 7};
    Words order = f.group == RUN ? half_runs / 2 + 4 * (int)slice : half_runs;
    EightFactors eight = eight_factors(f, chunk, f.group == RUN ? 0 : slice);
    return (LaneFactors){_mm256_permutevar8x32_ps(eight.scales, (__m256i)order),
                         _mm256_permutevar8x32_ps(eight.mins, (__m256i)order)};
}

#endif
