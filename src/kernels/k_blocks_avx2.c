/* Faster kernels for the three types that most files are made of. They take eight runs at a time, as unsigned codes. */
#include "kernels/codes_avx2.h"

INLINE __m256 broadcast_half(const Half *half) {
    int16_t bits;
    memcpy(&bits, half, sizeof bits);
    return _mm256_cvtph_ps(_mm_set1_epi16(bits));
}

typedef __m256i RunCodes(const void *block, size_t run);

INLINE __m256 floats_of_bytes(__m128i bytes) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes)); }

INLINE __m256 scaled_factors(uint64_t factors, const Half *by) {
    return _mm256_mul_ps(floats_of_bytes(_mm_cvtsi64_si128((int64_t)factors)), broadcast_half(by));
}

/* Runs `run` and `run` + 1 times their activations, as 16-bit sums of four products. In each half of the vector, the
 * 32-bit lanes belong to the two runs in turn. */
INLINE __m256i two_runs(RunCodes *codes, const void *block, size_t run, const int8_t *x) {
    __m256i a = _mm256_maddubs_epi16(codes(block, run), load_bytes(x + run * RUN));
    __m256i b = _mm256_maddubs_epi16(codes(block, run + 1), load_bytes(x + (run + 1) * RUN));
    return _mm256_add_epi16(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

/* The dot products of four runs: the front halves' in lanes 0-3, the back halves' in lanes 4-7. Sums of eight products
 * of up to five bits still fit 16 bits; `widen` moves to 32 bits before adding, and the result is then 32-bit too. */
INLINE __m256i four_runs(RunCodes *codes, const void *block, size_t run, const int8_t *x, bool widen) {
    __m256i a = two_runs(codes, block, run, x);
    __m256i b = two_runs(codes, block, run + 2, x);
    if (!widen) return _mm256_add_epi16(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    a = _mm256_madd_epi16(a, _mm256_set1_epi16(1));
    b = _mm256_madd_epi16(b, _mm256_set1_epi16(1));
    return _mm256_add_epi32(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
}

INLINE void unpack_k(RunCodes *codes, size_t bytes, const char *block, size_t count, Unpacked *out) {
    for (size_t b = 0; b < count / 256; b++, block += bytes) {
        const KHeader *header = (const KHeader *)block;
        KFactors factors = k_factors(header);
        _mm256_store_ps(&out->scales[8 * b], scaled_factors(factors.scales, &header->d));
        _mm256_store_ps(&out->mins[8 * b], scaled_factors(factors.mins, &header->dmin));
        UNROLLED
        for (size_t run = 0; run < 8; run++) {
            store_bytes(&out->codes[256 * b + RUN * run], codes(block, run));
        }
    }
}

INLINE float dot_k(RunCodes *codes, size_t bytes, const char *block, size_t count, const Int8Span *spans) {
    __m256 total = _mm256_setzero_ps();
    __m256 mins = _mm256_setzero_ps();
    for (size_t at = 0; at < count; at += 256, block += bytes) {
        prefetch_ahead(block, bytes);
        const Int8Span *x = &spans[at / SPAN];
        size_t run = at % SPAN / RUN;
        __m256i a = four_runs(codes, block, 0, &x->codes[run * RUN], false);
        __m256i b = four_runs(codes, block, 4, &x->codes[run * RUN], false);
        __m256i straight = _mm256_blend_epi32(a, b, 0xf0);
        __m256i crossed = _mm256_permute2x128_si256(a, b, 0x21);
        bool is_wide = codes == codes_q5_k; /* then the two halves' sum could overflow */
        __m256 dots = is_wide ? _mm256_add_ps(floats_of_pairs(straight), floats_of_pairs(crossed))
                              : floats_of_pairs(_mm256_add_epi16(straight, crossed));

        const KHeader *header = (const KHeader *)block;
        KFactors factors = k_factors(header);
        __m256 scales = _mm256_mul_ps(scaled_factors(factors.scales, &header->d), _mm256_load_ps(&x->scales[run]));
        total = _mm256_fmadd_ps(dots, scales, total);
        mins = _mm256_fmadd_ps(scaled_factors(factors.mins, &header->dmin), _mm256_load_ps(&x->sums[run]), mins);
    }
    return sum_lanes(_mm256_sub_ps(total, mins));
}

static void unpack_q6_k(const void *blocks, size_t count, Unpacked *out) {
    const Block_q6_k *block = blocks;
    for (size_t b = 0; b < count / 256; b++, block++) {
        for (size_t half = 0; half < 2; half++) {
            __m256 scales = floats_of_bytes(_mm_loadl_epi64((const void *)&block->scales[8 * half]));
            _mm256_store_ps(&out->scales[16 * b + 8 * half], _mm256_mul_ps(scales, broadcast_half(&block->d)));
        }
        UNROLLED
        for (size_t run = 0; run < 8; run++) {
            store_bytes(&out->codes[256 * b + RUN * run], codes_q6_k(block, run));
        }
    }
}

static float dot_q6_k(const Type *type, const void *blocks, size_t count, const Int8Span *spans) {
    const __m128i fronts_then_backs = _mm_setr_epi8(0, 2, 4, 6, 1, 3, 5, 7, 0, 0, 0, 0, 0, 0, 0, 0);
    const Block_q6_k *block = blocks;
    __m256 total = _mm256_setzero_ps();
    for (size_t at = 0; at < count; at += 256, block++) {
        prefetch_ahead(block, sizeof *block);
        const Int8Span *x = &spans[at / SPAN];
        __m256 sum = _mm256_setzero_ps();
        UNROLLED
        for (size_t half = 0; half < 2; half++) {
            size_t run = at % SPAN / RUN + 4 * half;
            __m256 dots = _mm256_cvtepi32_ps(four_runs(unsigned_q6_k, block, 4 * half, &x->codes[at % SPAN], true));
            dots = _mm256_mul_ps(dots, _mm256_broadcast_ps((const __m128 *)&x->scales[run]));
            /* The codes were taken as unsigned, so each group is over by 32 times its activations' sum. */
            __m128 fronts = _mm_load_ps(&x->front_sums[run]);
            __m128 backs = _mm_sub_ps(_mm_load_ps(&x->sums[run]), fronts);
            dots = _mm256_fnmadd_ps(_mm256_set_m128(backs, fronts), _mm256_set1_ps(32), dots);
            __m128i scales =
                _mm_shuffle_epi8(_mm_loadl_epi64((const void *)&block->scales[8 * half]), fronts_then_backs);
            sum = _mm256_fmadd_ps(dots, floats_of_bytes(scales), sum);
        }
        total = _mm256_fmadd_ps(sum, broadcast_half(&block->d), total);
    }
    return sum_lanes(total);
}

/* Defines the two kernels of a type with a KHeader. */
#define KERNELS(stem)                                                                                \
    static void unpack_##stem(const void *blocks, size_t count, Unpacked *out) {                     \
        unpack_k(codes_##stem, sizeof(Block_##stem), blocks, count, out);                            \
    }                                                                                                \
    static float dot_##stem(const Type *type, const void *blocks, size_t count, const Int8Span *x) { \
        return dot_k(codes_##stem, sizeof(Block_##stem), blocks, count, x);                          \
    }

KERNELS(q4_k)
KERNELS(q5_k)

void install_k_blocks_avx2(Kernels *kernels) {
    kernels->unpack[TYPE_Q4_K] = unpack_q4_k;
    kernels->unpack[TYPE_Q5_K] = unpack_q5_k;
    kernels->unpack[TYPE_Q6_K] = unpack_q6_k;
    kernels->dot[TYPE_Q4_K] = dot_q4_k;
    kernels->dot[TYPE_Q5_K] = dot_q5_k;
    kernels->dot[TYPE_Q6_K] = dot_q6_k;
}
