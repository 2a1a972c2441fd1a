/* An unpacker and a dot product for every quantized type with AVX2, from its codes and its factors alone. */
#include "kernels/codes_avx2.h"

/* A type, as constants that the two kernels are compiled with. */
typedef struct {
    size_t weights, bytes, group;
    bool has_min;
    __m256i (*codes)(const void *block, size_t run);
    Factors (*factors)(const void *block, size_t group);
} BlockFormat;

INLINE void unpack(BlockFormat f, const char *block, size_t count, Unpacked *out) {
    size_t step = MIN(f.group, RUN);
    for (size_t at = 0; at < count; at += f.weights, block += f.bytes) {
        UNROLLED
        for (size_t i = 0; i < f.weights; i += RUN) {
            store_bytes(&out->codes[at + i], f.codes(block, i / RUN));
        }
        UNROLLED
        for (size_t i = 0; i < f.weights; i += step) {
            Factors factors = f.factors(block, i / f.group);
            out->scales[(at + i) / step] = factors.scale;
            if (f.has_min) out->mins[(at + i) / step] = factors.min;
        }
    }
}

typedef struct {
    __m256 products;
    float mins;
} BlockSums;

/* Adds run `run` of a block, which is run `place` of the span. vpmaddubsw wants one side unsigned, so the sign of a
 * weight moves over to its activation. */
INLINE void add_run(BlockFormat f, const char *block, size_t run, const Int8Span *x, size_t place, BlockSums *sums) {
    __m256i w = f.codes(block, run);
    __m256i codes = load_bytes(&x->codes[RUN * place]);
    __m256i pairs = f.has_min ? _mm256_maddubs_epi16(w, codes)
                              : _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(codes, w));
    Factors front = f.factors(block, RUN * run / f.group);
    Factors back = f.factors(block, (RUN * run + RUN / 2) / f.group);
    __m256 scales = f.group < RUN ? _mm256_set_m128(_mm_set1_ps(back.scale), _mm_set1_ps(front.scale))
                                  : _mm256_set1_ps(front.scale);
    scales = _mm256_mul_ps(scales, _mm256_set1_ps(x->scales[place]));
    sums->products = _mm256_fmadd_ps(floats_of_pairs(pairs), scales, sums->products);
    if (f.has_min) sums->mins += back.min * x->sums[place];
    if (f.has_min && f.group < RUN) sums->mins += (front.min - back.min) * x->front_sums[place];
}

/* Two sums take the runs in turn, so that neither waits for the other. */
INLINE float dot(BlockFormat f, const char *block, size_t count, const Int8Span *x) {
    BlockSums sums[2] = {0};
    size_t runs = f.weights / RUN;
    size_t step = MAX(runs, 2);
    for (size_t at = 0; at < count; at += SPAN, x++) {
        size_t end = MIN(count - at, SPAN) / RUN;
        size_t place = 0;
        for (; place + step <= end; place += step, block += step / runs * f.bytes) {
            prefetch_ahead(block, step / runs * f.bytes);
            UNROLLED
            for (size_t i = 0; i < step; i++) {
                add_run(f, block + i / runs * f.bytes, i % runs, x, place + i, &sums[i % 2]);
            }
        }
        if (runs == 1 && place < end) add_run(f, block, 0, x, place, &sums[0]);
    }
    return sum_lanes(_mm256_add_ps(sums[0].products, sums[1].products)) - (sums[0].mins + sums[1].mins);
}

#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, block_weights, block_bytes, stem, bits, group_weights, offset)           \
    INLINE Factors any_##stem(const void *block, size_t g) { return factors_##stem(block, g); }      \
    INLINE BlockFormat format_##stem(void) {                                                         \
        return (BlockFormat){.weights = (block_weights),                                             \
                             .bytes = (block_bytes),                                                 \
                             .group = (group_weights),                                               \
                             .has_min = (offset) == WITH_MIN,                                        \
                             .codes = codes_##stem,                                                  \
                             .factors = any_##stem};                                                 \
    }                                                                                                \
    static void unpack_##stem(const void *blocks, size_t count, Unpacked *out) {                     \
        unpack(format_##stem(), blocks, count, out);                                                 \
    }                                                                                                \
    static float dot_##stem(const Type *type, const void *blocks, size_t count, const Int8Span *x) { \
        return dot(format_##stem(), blocks, count, x);                                               \
    }
#include "kernels/types.def"

float dot_avx2(const Type *type, const void *blocks, size_t count, const Int8Span *x) {
    static Dot *const dots[TYPE_LIMIT] = {
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) [number] = dot_##stem,
#include "kernels/types.def"
    };
    return dots[type->id](type, blocks, count, x);
}

void install_blocks_avx2(Kernels *kernels) {
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) \
    kernels->unpack[number] = unpack_##stem;           \
    kernels->dot[number] = dot_##stem;
#include "kernels/types.def"
    install_k_blocks_avx2(kernels);
}
