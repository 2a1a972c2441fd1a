/* Dot products with AVX-512 VNNI, for the types that most files are made of.
 *
 * A row goes by in chunks of eight runs, whose scales are decoded together, and a chunk in four pairs of runs. The
 * instruction wants unsigned weights, so a symmetric type's codes are taken with an offset, which then acts as a min.
 */
#include "kernels/codes_avx2.h"

enum { CHUNK = 8 * RUN, PAIR = 2 * RUN };

/* ---- Codes: pair_<stem> gives pair p of a chunk ---- */

INLINE __m512i bytes_of(int value) { return _mm512_set1_epi8((char)value); }
INLINE __m512i broadcast_32_to_64(const void *thirty_two) { return _mm512_broadcast_i64x4(load_bytes(thirty_two)); }
INLINE __m512i broadcast_16_to_64(const void *sixteen) { return _mm512_broadcast_i32x4(_mm_loadu_si128(sixteen)); }
INLINE __m512i by_halves(long long a, long long b) { return _mm512_setr_epi64(a, a, a, a, b, b, b, b); }
INLINE __m512i low_nibbles(__m512i bytes) { return _mm512_and_si512(bytes, bytes_of(15)); }

INLINE __m512i spread_pair(const uint8_t front[16], const uint8_t back[16]) {
    __m512i both = _mm512_mask_broadcast_i32x4(broadcast_16_to_64(front), 0xff00, _mm_loadu_si128((const void *)back));
    return low_nibbles(_mm512_srlv_epi64(both, _mm512_setr_epi64(0, 0, 4, 4, 0, 0, 4, 4)));
}

INLINE __m512i look_up_unsigned(const int8_t book[16], __m512i indices) {
    return _mm512_shuffle_epi8(_mm512_xor_si512(broadcast_16_to_64(book), bytes_of(128)), indices);
}

INLINE __m512i k_pair(const uint8_t nibbles[32]) {
    return low_nibbles(_mm512_srlv_epi64(broadcast_32_to_64(nibbles), by_halves(0, 4)));
}

/* Puts `bits` bits of each byte of `tops` above the nibbles: from bit `from` for one run, and the next for the other.
 */
INLINE __m512i with_top_bits(__m512i nibbles, const uint8_t tops[32], long long from, long long bits) {
    __m512i moved = _mm512_rolv_epi64(broadcast_32_to_64(tops), by_halves(68 - from, 68 - from - bits));
    return _mm512_ternarylogic_epi64(nibbles, moved, bytes_of(((1 << bits) - 1) << 4), 0xf8); /* a | b & c */
}

INLINE __m512i pair_q2_0(const Block_q2_0 *b, size_t p) {
    __m512i words = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)b[p].pairs));
    words = _mm512_or_si512(words, _mm512_slli_epi32(words, 12));
    return _mm512_ternarylogic_epi64(words, _mm512_slli_epi32(words, 6), bytes_of(3), 0xa8); /* (a | b) & c */
}

INLINE __m512i pair_q4_0(const Block_q4_0 *b, size_t p) { return spread_pair(b[2 * p].nibbles, b[2 * p + 1].nibbles); }

INLINE __m512i pair_q5_0(const Block_q5_0 *b, size_t p) {
    __mmask64 fifths = u32_at(b[2 * p].fifth_bits) | (uint64_t)u32_at(b[2 * p + 1].fifth_bits) << 32;
    __m512i nibbles = spread_pair(b[2 * p].nibbles, b[2 * p + 1].nibbles);
    return _mm512_mask_add_epi8(nibbles, fifths, nibbles, bytes_of(16));
}

INLINE __m512i pair_q8_0(const Block_q8_0 *b, size_t p) {
    __m512i front = _mm512_castsi256_si512(load_bytes(b[2 * p].codes));
    return _mm512_xor_si512(_mm512_inserti64x4(front, load_bytes(b[2 * p + 1].codes), 1), bytes_of(128));
}

INLINE __m512i pair_q4_k(const Block_q4_k *b, size_t p) { return k_pair(b->nibbles[p]); }

INLINE __m512i pair_q5_k(const Block_q5_k *b, size_t p) {
    return with_top_bits(k_pair(b->nibbles[p]), b->fifth_bits, 2 * (long long)p, 1);
}

INLINE __m512i pair_q6_k(const Block_q6_k *b, size_t p) {
    __m512i bytes = _mm512_loadu_si512(b->nibbles[p / 2]);
    if (p % 2) bytes = _mm512_srli_epi64(bytes, 4);
    return with_top_bits(low_nibbles(bytes), b->top_bits[p / 2], p % 2 ? 4 : 0, 2);
}

INLINE __m512i pair_iq4_nl(const Block_iq4_nl *b, size_t p) { return look_up_unsigned(book_iq4, pair_q4_0(b, p)); }

INLINE __m512i pair_iq4_xs(const Block_iq4_xs *b, size_t p) {
    return look_up_unsigned(book_iq4, spread_pair(b->nibbles[2 * p], b->nibbles[2 * p + 1]));
}

/* These values are small, so a small offset keeps the rounding error small too. */
INLINE __m512i pair_mxfp4(const Block_mxfp4 *b, size_t p) {
    return _mm512_shuffle_epi8(_mm512_add_epi8(broadcast_16_to_64(book_fp4), bytes_of(12)),
                               spread_pair(b[2 * p].nibbles, b[2 * p + 1].nibbles));
}

/* ---- Scales: scales_<stem> gives those of a chunk's runs, and then their mins; or those of its sixteen groups ---- */

/* For each of the first `runs` runs, the 16-bit word that holds its block's first byte; zero for the others. The
 * blocks' sizes are such that no two of these words are at the same place in a vector. */
INLINE __m128i first_words(const char *blocks, size_t bytes, size_t block_runs, size_t runs) {
    alignas(16) int16_t places[8];
    __mmask32 wanted[4] = {0};
    UNROLLED
    for (size_t run = 0; run < 8; run++) {
        size_t word = run / block_runs * bytes / 2;
        places[run] = (int16_t)(word % 32);
        wanted[word / 32] |= (__mmask32)(run < runs) << word % 32;
    }
    __m512i words = _mm512_setzero_si512();
    UNROLLED
    for (size_t i = 0; i <= 7 / block_runs * bytes / 64; i++) {
        words = _mm512_mask_loadu_epi16(words, wanted[i], blocks + 64 * i);
    }
    __m512i order = _mm512_castsi128_si512(_mm_load_si128((const void *)places));
    return _mm512_castsi512_si128(_mm512_permutexvar_epi16(order, words));
}

INLINE __m512 first_halves(const void *blocks, size_t bytes, size_t block_runs, size_t runs) {
    return _mm512_zextps256_ps512(_mm256_cvtph_ps(first_words(blocks, bytes, block_runs, runs)));
}

INLINE __m512 scales_q2_0(const Block_q2_0 *b, size_t runs) { return first_halves(b, sizeof *b, 2, runs); }
INLINE __m512 scales_q4_0(const Block_q4_0 *b, size_t runs) { return first_halves(b, sizeof *b, 1, runs); }
INLINE __m512 scales_q5_0(const Block_q5_0 *b, size_t runs) { return first_halves(b, sizeof *b, 1, runs); }
INLINE __m512 scales_q8_0(const Block_q8_0 *b, size_t runs) { return first_halves(b, sizeof *b, 1, runs); }
INLINE __m512 scales_iq4_nl(const Block_iq4_nl *b, size_t runs) { return scales_q4_0(b, runs); }

INLINE __m512 scales_mxfp4(const Block_mxfp4 *b, size_t runs) {
    __m256i words = _mm256_cvtepu16_epi32(first_words((const char *)b, sizeof *b, 1, runs));
    __m256i exponents =
        _mm256_and_si256(_mm256_srlv_epi32(words, _mm256_set1_epi64x(8LL << 32)), _mm256_set1_epi32(255));
    __m256 powers = _mm256_cvtepi32_ps(_mm256_sub_epi32(exponents, _mm256_set1_epi32(128)));
    return _mm512_zextps256_ps512(_mm256_maskz_scalef_ps((__mmask8)((1 << runs) - 1), _mm256_set1_ps(1), powers));
}

/* As k_factors. Each lane takes the byte with its low bits, under the byte with its top two if that is another. */
INLINE __m512 scales_k(const KHeader *header) {
#define BYTES(low, top) ((int)0x80800000 | ((top) + 4) << 8 | ((low) + 4))
    const __m512i bytes = _mm512_setr_epi32(
        BYTES(0, 0), BYTES(1, 0), BYTES(2, 0), BYTES(3, 0), BYTES(8, 0), BYTES(9, 1), BYTES(10, 2), BYTES(11, 3),
        BYTES(4, 0), BYTES(5, 0), BYTES(6, 0), BYTES(7, 0), BYTES(8, 4), BYTES(9, 5), BYTES(10, 6), BYTES(11, 7));
#undef BYTES
    __m512i all = broadcast_16_to_64(header);
    __m512i words = _mm512_shuffle_epi8(all, bytes);
    __m512i lows = _mm512_mask_srli_epi32(words, 0xf000, words, 4);
    __m512i low_bits = _mm512_mask_set1_epi32(_mm512_set1_epi32(63), 0xf0f0, 15);
    __m512i whole = _mm512_ternarylogic_epi32(lows, _mm512_srli_epi32(words, 10), low_bits, 0xe4); /* c ? a : b */
    __m256i halves = _mm256_shuffle_epi8(_mm512_castsi512_si256(all),
                                         _mm256_set_m128i(_mm_set1_epi16(0x0302), _mm_set1_epi16(0x0100)));
    return _mm512_mul_ps(_mm512_cvtepi32_ps(whole), _mm512_cvtph_ps(halves));
}

INLINE __m512 scales_q4_k(const Block_q4_k *b, size_t runs) { return scales_k(&b->header); }
INLINE __m512 scales_q5_k(const Block_q5_k *b, size_t runs) { return scales_k(&b->header); }

INLINE __m512 scales_q6_k(const Block_q6_k *b, size_t runs) {
    __m512 whole = _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)b->scales)));
    return _mm512_mul_ps(whole, _mm512_set1_ps(float_of_half(b->d)));
}

INLINE __m512 scales_iq4_xs(const Block_iq4_xs *b, size_t runs) {
    __m256i twos = _mm256_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14);
    __m256i lows = _mm256_srlv_epi32(broadcast_word(b->scale_nibbles), _mm256_add_epi32(twos, twos));
    __m256i tops = _mm256_srlv_epi32(broadcast_word(&b->d), _mm256_add_epi32(twos, _mm256_set1_epi32(12)));
    __m256i whole =
        _mm256_or_si256(_mm256_and_si256(lows, _mm256_set1_epi32(15)), _mm256_and_si256(tops, _mm256_set1_epi32(48)));
    __m256 centred = _mm256_cvtepi32_ps(_mm256_sub_epi32(whole, _mm256_set1_epi32(32)));
    return _mm512_zextps256_ps512(_mm256_mul_ps(centred, _mm256_set1_ps(float_of_half(b->d))));
}

/* ---- The dot product ---- */

/* A type, as constants that the kernel is compiled with. */
typedef struct {
    size_t weights, bytes, group;
    float offset; /* 0 for a type with mins of its own */
    __m512i (*pair)(const void *chunk, size_t p);
    __m512 (*scales)(const void *chunk, size_t runs);
} ChunkFormat;

typedef struct {
    __m512 products[2];
    __m512 mins;
} ChunkSums;

INLINE __m512 broadcast_8_floats(const float *eight) { return _mm512_broadcast_f32x8(_mm256_load_ps(eight)); }

/* The lanes of a chunk's scales that hold mins, or that act as mins once they are multiplied by the offset. */
INLINE __mmask16 lanes_of_mins(ChunkFormat f, size_t runs) {
    if (f.group < RUN) return 0xffff;
    if (f.offset == 0) return 0xff00;
    return (__mmask16)((1 << runs) - 1);
}

/* The first `runs` runs of a chunk, which is at run `run` of its span. */
INLINE void add_chunk(ChunkFormat f, const char *chunk, size_t runs, const Int8Span *x, size_t run, ChunkSums *sums) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512 factors = f.scales(chunk, runs);
    __m512 x_scales = broadcast_8_floats(&x->scales[run]);
    __m512 x_sums = broadcast_8_floats(&x->sums[run]);
    if (f.group < RUN) {
        __m512 fronts = broadcast_8_floats(&x->front_sums[run]);
        x_sums = _mm512_permutexvar_ps(_mm512_srli_epi32(lanes, 1), x_sums);
        fronts = _mm512_permutexvar_ps(_mm512_srli_epi32(lanes, 1), fronts);
        x_sums = _mm512_mask_sub_ps(fronts, 0xaaaa, x_sums, fronts);
        x_scales = _mm512_permutexvar_ps(_mm512_srli_epi32(lanes, 1), x_scales);
    }
    sums->mins = _mm512_mask3_fmadd_ps(factors, x_sums, sums->mins, lanes_of_mins(f, runs));

    __m512 scales = _mm512_mul_ps(factors, x_scales);
    UNROLLED
    for (size_t p = 0; p < runs / 2; p++) {
        __m512i codes = _mm512_load_si512(&x->codes[RUN * run + PAIR * p]);
        __m512 dots = _mm512_cvtepi32_ps(_mm512_dpbusd_epi32(_mm512_setzero_si512(), f.pair(chunk, p), codes));
        __m512i groups =
            _mm512_srli_epi32(_mm512_add_epi32(lanes, _mm512_set1_epi32(16 * (int)p)), f.group < RUN ? 2 : 3);
        sums->products[p % 2] = _mm512_fmadd_ps(dots, _mm512_permutexvar_ps(groups, scales), sums->products[p % 2]);
    }
}

INLINE float dot(ChunkFormat f, const char *chunk, size_t count, const Int8Span *x) {
    ChunkSums sums = {0};
    size_t at = 0;
    for (; at + CHUNK <= count; at += CHUNK, chunk += CHUNK / f.weights * f.bytes) {
        prefetch_ahead(chunk, CHUNK / f.weights * f.bytes);
        add_chunk(f, chunk, 8, &x[at / SPAN], at % SPAN / RUN, &sums);
    }
    /* A last, short chunk. Each length gets code of its own, in which it is a constant. */
    size_t runs = f.weights < CHUNK ? (count - at) / RUN : 0;
    UNROLLED
    for (size_t even = 2; even < 8; even += 2) {
        if (runs == even) {
            prefetch_ahead(chunk, even * RUN / f.weights * f.bytes);
            add_chunk(f, chunk, even, &x[at / SPAN], at % SPAN / RUN, &sums);
        }
    }
    __m512 products = _mm512_add_ps(sums.products[0], sums.products[1]);
    return _mm512_reduce_add_ps(_mm512_fnmadd_ps(sums.mins, _mm512_set1_ps(f.offset == 0 ? 1 : f.offset), products));
}

/* TYPE(name, stem, weights in a block, weights in a group, offset) */
#define TYPES                          \
    TYPE(Q2_0, q2_0, 64, 32, 1)        \
    TYPE(Q4_0, q4_0, 32, 32, 8)        \
    TYPE(Q5_0, q5_0, 32, 32, 16)       \
    TYPE(Q8_0, q8_0, 32, 32, 128)      \
    TYPE(Q4_K, q4_k, 256, 32, 0)       \
    TYPE(Q5_K, q5_k, 256, 32, 0)       \
    TYPE(Q6_K, q6_k, 256, 16, 32)      \
    TYPE(IQ4_NL, iq4_nl, 32, 32, 128)  \
    TYPE(IQ4_XS, iq4_xs, 256, 32, 128) \
    TYPE(MXFP4, mxfp4, 32, 32, 12)

/* A row with an odd number of runs, which no published model has, is left to AVX2. */
#define TYPE(name, stem, block_weights, group_weights, code_offset)                                        \
    INLINE __m512i any_pair_##stem(const void *chunk, size_t p) { return pair_##stem(chunk, p); }          \
    INLINE __m512 any_scales_##stem(const void *chunk, size_t runs) { return scales_##stem(chunk, runs); } \
    static float dot_##stem(const Type *type, const void *blocks, size_t count, const Int8Span *x) {       \
        ChunkFormat format = {.weights = (block_weights),                                                  \
                              .bytes = sizeof(Block_##stem),                                               \
                              .group = (group_weights),                                                    \
                              .offset = (code_offset),                                                     \
                              .pair = any_pair_##stem,                                                     \
                              .scales = any_scales_##stem};                                                \
        return count % PAIR ? dot_avx2(type, blocks, count, x) : dot(format, blocks, count, x);            \
    }
TYPES
#undef TYPE

void install_blocks_avx512(Kernels *kernels) {
#define TYPE(name, stem, ...) kernels->dot[TYPE_##name] = dot_##stem;
    TYPES
}
