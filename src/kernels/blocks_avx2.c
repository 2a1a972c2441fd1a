/* An unpacker for every quantized type with AVX2. */
#include "kernels/formats_avx2.h"

INLINE void unpack_chunk(BlockFormat f, const void *chunk, size_t at, Unpacked *out) {
    UNROLLED
    for (size_t run = 0; run < CHUNK / RUN; run++) {
        store_bytes(&out->codes[at + run * RUN], codes_of_run(f, chunk, run));
    }
    UNROLLED
    for (size_t half = 0; half < RUN / f.group; half++) {
        EightFactors factors = eight_factors(f, chunk, half);
        _mm256_store_ps(&out->scales[at / f.group + 8 * half], factors.scales);
        if (f.has_min) _mm256_store_ps(&out->mins[at / f.group + 8 * half], factors.mins);
    }
    unpack_whole_mins(f.id, chunk, at, out);
}

INLINE void unpack_block(BlockFormat f, const void *block, size_t at, Unpacked *out) {
    UNROLLED
    for (size_t run = 0; run < f.weights / RUN; run++) {
        store_bytes(&out->codes[at + run * RUN], f.codes(block, run));
    }
    UNROLLED
    for (size_t g = 0; g < f.weights / f.group; g++) {
        Factors factors = factors_of_group(f, block, g);
        out->scales[at / f.group + g] = factors.scale;
        if (f.has_min) out->mins[at / f.group + g] = factors.min;
    }
}

INLINE void unpack(BlockFormat f, const void *blocks, size_t count, Unpacked *out) {
    size_t at = 0;
    for (; at + CHUNK <= count; at += CHUNK)
        unpack_chunk(f, block_of(f, blocks, at), at, out);
    if (f.weights == CHUNK) return;
    for (; at < count; at += f.weights)
        unpack_block(f, block_of(f, blocks, at), at, out);
}

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...)                           \
    static void unpack_##stem(const void *blocks, size_t count, Unpacked *out) { \
        unpack(format_##stem(), blocks, count, out);                             \
    }
#include "kernels/types.def"

void install_blocks_avx2(Kernels *kernels) {
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) kernels->unpack[number] = unpack_##stem;
#include "kernels/types.def"
}
