/* Reading each quantized type with AVX2. A type's unpacker and its dot product share the code that extracts codes. */
#include "kernels/avx2.h"
#include "kernels/blocks.h"

/* A dot product streams from memory, and the hardware's own prefetching stops at each page. */
enum { PREFETCH_BYTES = 2048, CACHE_LINE = 64 };

INLINE void prefetch_ahead(const void *block, size_t bytes) {
    UNROLLED for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const char *)block + PREFETCH_BYTES + at);
}

INLINE __m256 broadcast_half(const Half *half) {
    int16_t bits;
    memcpy(&bits, half, sizeof bits);
    return _mm256_cvtph_ps(_mm_set1_epi16(bits));
}

/* ---- Blocks of 32 with one scale, which comes first ---- */

typedef __m256i SmallCodes(const void *block);

INLINE __m256i spread_nibbles(const uint8_t nibbles[16]) {
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)nibbles));
    return _mm256_and_si256(_mm256_srlv_epi64(twice, _mm256_setr_epi64x(0, 0, 4, 4)), all_bytes(15));
}

INLINE __m256i codes_q4_0(const void *block) {
    return _mm256_sub_epi8(spread_nibbles(((const Block_q4_0 *)block)->nibbles), all_bytes(8));
}

INLINE __m256i codes_q5_0(const void *bytes) {
    const Block_q5_0 *block = bytes;
    const __m256i byte_of_weight = _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
    const __m256i bit_of_weight = _mm256_set1_epi64x((int64_t)0x8040201008040201);
    __m256i fifth =
        _mm256_and_si256(_mm256_shuffle_epi8(broadcast_word(block->fifth_bits), byte_of_weight), bit_of_weight);
    __m256i minus_16 = _mm256_and_si256(_mm256_cmpeq_epi8(fifth, _mm256_setzero_si256()), all_bytes(-16));
    return _mm256_or_si256(spread_nibbles(block->nibbles), minus_16);
}

INLINE __m256i codes_q8_0(const void *block) { return load_bytes(((const Block_q8_0 *)block)->codes); }

INLINE void unpack_small(SmallCodes *codes, size_t bytes, const char *block, size_t count, Unpacked *out) {
    for (size_t b = 0; b < count / 32; b++, block += bytes) {
        out->scales[b] = _mm256_cvtss_f32(broadcast_half((const Half *)block));
        store_bytes(&out->codes[32 * b], codes(block));
    }
}

/* vpmaddubsw wants one side unsigned, so the weight's sign moves over to the activation. */
INLINE __m256 add_small(__m256 total, __m256i w, const char *block, const Int8Span *x, size_t run) {
    __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(load_bytes(&x->codes[RUN * run]), w));
    __m256 scale = _mm256_mul_ps(broadcast_half((const Half *)block), _mm256_set1_ps(x->scales[run]));
    return _mm256_fmadd_ps(floats_of_pairs(pairs), scale, total);
}

INLINE float dot_small(SmallCodes *codes, size_t bytes, const char *block, size_t count, const Int8Span *x) {
    __m256 even = _mm256_setzero_ps(), odd = even;
    for (size_t at = 0; at < count; at += SPAN, x++) {
        size_t runs = MIN(count - at, SPAN) / RUN, run = 0;
        for (; run + 2 <= runs; run += 2, block += 2 * bytes) {
            prefetch_ahead(block, 2 * bytes);
            even = add_small(even, codes(block), block, x, run);
            odd = add_small(odd, codes(block + bytes), block + bytes, x, run + 1);
        }
        if (run < runs) even = add_small(even, codes(block), block, x, run);
    }
    return sum_lanes(_mm256_add_ps(even, odd));
}

/* ---- Blocks of 256, as eight runs of 32 unsigned codes ---- */

typedef __m256i RunCodes(const void *block, int run);

INLINE __m256i codes_q4_k(const void *block, int run) {
    return bit_field(load_bytes(((const Block_q4_k *)block)->nibbles[run / 2]), run % 2 * 4, 15);
}

/* The bits of each byte from `from` up, moved to bit 4 and masked. */
INLINE __m256i over_nibble(const uint8_t bytes[32], int from, int mask) {
    __m256i bits = load_bytes(bytes);
    return bit_field(from < 4 ? _mm256_slli_epi16(bits, 4 - from) : bits, MAX(from - 4, 0), mask << 4);
}

INLINE __m256i codes_q5_k(const void *bytes, int run) {
    const Block_q5_k *block = bytes;
    __m256i low = bit_field(load_bytes(block->nibbles[run / 2]), run % 2 * 4, 15);
    return _mm256_or_si256(low, over_nibble(block->fifth_bits, run, 1));
}

INLINE __m256i codes_q6_k(const void *bytes, int run) {
    const Block_q6_k *block = bytes;
    __m256i low = bit_field(load_bytes(block->nibbles[run / 4][run % 2]), run % 4 / 2 * 4, 15);
    return _mm256_or_si256(low, over_nibble(block->top_bits[run / 4], run % 4 * 2, 3));
}

INLINE __m256 floats_of_bytes(__m128i bytes) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes)); }

INLINE __m256 scaled_factors(uint64_t factors, const Half *by) {
    return _mm256_mul_ps(floats_of_bytes(_mm_cvtsi64_si128((int64_t)factors)), broadcast_half(by));
}

/* Runs `run` and `run` + 1 times their activations, as 16-bit sums of four products. In each half of the vector, the
 * 32-bit lanes belong to the two runs in turn. */
INLINE __m256i two_runs(RunCodes *codes, const void *block, int run, const int8_t *x) {
    __m256i a = _mm256_maddubs_epi16(codes(block, run), load_bytes(x + (ptrdiff_t)run * RUN));
    __m256i b = _mm256_maddubs_epi16(codes(block, run + 1), load_bytes(x + (ptrdiff_t)(run + 1) * RUN));
    return _mm256_add_epi16(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

/* The dot products of four runs: the front halves' in lanes 0-3, the back halves' in lanes 4-7. Sums of eight products
 * of up to five bits still fit 16 bits; `widen` moves to 32 bits before adding, and the result is then 32-bit too. */
INLINE __m256i four_runs(RunCodes *codes, const void *block, int run, const int8_t *x, bool widen) {
    __m256i a = two_runs(codes, block, run, x), b = two_runs(codes, block, run + 2, x);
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
        UNROLLED for (size_t run = 0; run < 8; run++)
            store_bytes(&out->codes[256 * b + RUN * run], codes(block, (int)run));
    }
}

INLINE float dot_k(RunCodes *codes, size_t bytes, const char *block, size_t count, const Int8Span *spans) {
    __m256 total = _mm256_setzero_ps(), mins = total;
    for (size_t at = 0; at < count; at += 256, block += bytes) {
        prefetch_ahead(block, bytes);
        const Int8Span *x = &spans[at / SPAN];
        size_t run = at % SPAN / RUN;
        __m256i a = four_runs(codes, block, 0, &x->codes[run * RUN], false);
        __m256i b = four_runs(codes, block, 4, &x->codes[run * RUN], false);
        __m256i straight = _mm256_blend_epi32(a, b, 0xf0), crossed = _mm256_permute2x128_si256(a, b, 0x21);
        bool five_bits = codes == codes_q5_k; /* then the two halves' sum could overflow */
        __m256 dots = five_bits ? _mm256_add_ps(floats_of_pairs(straight), floats_of_pairs(crossed))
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
        UNROLLED for (size_t run = 0; run < 8; run++)
            store_bytes(&out->codes[256 * b + RUN * run], _mm256_sub_epi8(codes_q6_k(block, (int)run), all_bytes(32)));
    }
}

static float dot_q6_k(const Type *type, const void *blocks, size_t count, const Int8Span *spans) {
    (void)type;
    const __m128i fronts_then_backs = _mm_setr_epi8(0, 2, 4, 6, 1, 3, 5, 7, 0, 0, 0, 0, 0, 0, 0, 0);
    const Block_q6_k *block = blocks;
    __m256 total = _mm256_setzero_ps();
    for (size_t at = 0; at < count; at += 256, block++) {
        prefetch_ahead(block, sizeof *block);
        const Int8Span *x = &spans[at / SPAN];
        __m256 sum = _mm256_setzero_ps();
        UNROLLED for (size_t half = 0; half < 2; half++) {
            size_t run = at % SPAN / RUN + 4 * half;
            __m256 dots = _mm256_cvtepi32_ps(four_runs(codes_q6_k, block, 4 * (int)half, &x->codes[at % SPAN], true));
            dots = _mm256_mul_ps(dots, _mm256_broadcast_ps((const __m128 *)&x->scales[run]));
            /* The codes were taken as unsigned, so each group is over by 32 times its activations' sum. */
            __m128 fronts = _mm_load_ps(&x->front_sums[run]), backs = _mm_sub_ps(_mm_load_ps(&x->sums[run]), fronts);
            dots = _mm256_fnmadd_ps(_mm256_set_m128(backs, fronts), _mm256_set1_ps(32), dots);
            __m128i scales =
                _mm_shuffle_epi8(_mm_loadl_epi64((const void *)&block->scales[8 * half]), fronts_then_backs);
            sum = _mm256_fmadd_ps(dots, floats_of_bytes(scales), sum);
        }
        total = _mm256_fmadd_ps(sum, broadcast_half(&block->d), total);
    }
    return sum_lanes(total);
}

/* Defines a type's two kernels from the functions of its family. */
#define KERNELS(stem, family)                                                                        \
    static void unpack_##stem(const void *blocks, size_t count, Unpacked *out) {                     \
        unpack_##family(codes_##stem, sizeof(Block_##stem), blocks, count, out);                     \
    }                                                                                                \
    static float dot_##stem(const Type *type, const void *blocks, size_t count, const Int8Span *x) { \
        (void)type;                                                                                  \
        return dot_##family(codes_##stem, sizeof(Block_##stem), blocks, count, x);                   \
    }

KERNELS(q4_0, small)
KERNELS(q5_0, small)
KERNELS(q8_0, small)
KERNELS(q4_k, k)
KERNELS(q5_k, k)

void install_blocks_avx2(Kernels *kernels) {
#define FLOAT(...)
#define OTHER(...)
#define QUANT(name, number, weights, bytes, stem, ...) \
    kernels->unpack[number] = unpack_##stem, kernels->dot[number] = dot_##stem;
#include "kernels/types.def"
}
