/* The dots of every quantized type on x86. The includer has included dot_loops.h, and defines the two functions that
 * are only declared here, which are a DotFormat's. */
#ifndef KERNELS_DOT_TYPES_H
#define KERNELS_DOT_TYPES_H

#include "kernels/formats_avx2.h"

INLINE Words vector_of_codes(BlockFormat f, const void *chunk, size_t vector);
INLINE LaneFactors factors_of_slice(BlockFormat f, const void *chunk, size_t slice);

/* What makes a narrow type's codes unsigned. */
INLINE int code_offset(BlockFormat f) {
    if (f.has_min || f.bits > MOST_UNSIGNED_BITS) return 0;
    bool starts_at_minus_one = f.id == TYPE_Q2_0 || f.id == TYPE_Q2_0_LONG || f.id == TYPE_TQ2_0;
    return starts_at_minus_one ? 1 : 1 << (f.bits - 1);
}

INLINE __m256i offset_run(BlockFormat f, const void *chunk, size_t run) {
    return minus(codes_of_run(f, chunk, run), -code_offset(f));
}

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, block_weights, block_bytes, stem, ...)                                                 \
    INLINE Words vector_##stem(const void *chunk, size_t i) { return vector_of_codes(format_##stem(), chunk, i); } \
    INLINE LaneFactors slice_##stem(const void *chunk, size_t i) {                                                 \
        return factors_of_slice(format_##stem(), chunk, i);                                                        \
    }                                                                                                              \
    INLINE void pass_##stem(const DotJob *job, const RowGroup *group) {                                            \
        BlockFormat f = format_##stem();                                                                           \
        DotFormat format = {.weights = f.weights,                                                                  \
                            .bytes = f.bytes,                                                                      \
                            .bits = f.bits,                                                                        \
                            .offset = code_offset(f),                                                              \
                            .has_min = f.has_min,                                                                  \
                            .codes = vector_##stem,                                                                \
                            .factors = slice_##stem};                                                              \
        quantized_pass(format, job, group);                                                                        \
    }                                                                                                              \
    static void dots_##stem(const DotJob *job) { for_each_group(pass_##stem, *job); }
#include "kernels/types.def"

static void install_dot_types(Kernels *kernels) {
    install_arrangement(kernels);
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) kernels->dots[number] = dots_##stem;
#include "kernels/types.def"
}

#endif
