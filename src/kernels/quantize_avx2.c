/* Quantizing activations with AVX2. Eight runs go together, so that one vector holds a figure of each. */
#include "kernels/avx2.h"

enum { RUNS = CHUNK / RUN };

/* Compared as integers, magnitudes keep their order and NaN is the largest. */
INLINE __m256i largest_in_lanes(const float x[RUN]) {
    __m256i most = _mm256_setzero_si256();
    UNROLLED
    for (size_t at = 0; at < RUN; at += 8) {
        if (at % 16 == 0) __builtin_prefetch(x + at + ROW_PREFETCH);
        most = _mm256_max_epi32(most, _mm256_and_si256(load_bytes(x + at), _mm256_set1_epi32(INT32_MAX)));
    }
    return most;
}

INLINE __m256i larger_of_pairs(__m256i a, __m256i b) {
    return _mm256_max_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
}

/* In each half of the result, the largest in that half of each of four vectors. */
INLINE __m256i largest_of_four(const __m256i four[4]) {
    __m256i front = larger_of_pairs(four[0], four[1]);
    __m256i back = larger_of_pairs(four[2], four[3]);
    return _mm256_max_epi32(_mm256_unpacklo_epi64(front, back), _mm256_unpackhi_epi64(front, back));
}

/* Those of the first `runs` runs, and zeroes. */
INLINE __m256 largest_magnitudes(const float *x, size_t runs) {
    __m256i lanes[RUNS];
    UNROLLED
    for (size_t run = 0; run < RUNS; run++) {
        lanes[run] = run < runs ? largest_in_lanes(x + run * RUN) : _mm256_setzero_si256();
    }
    __m256i front = largest_of_four(lanes);
    __m256i back = largest_of_four(lanes + 4);
    __m256i most =
        _mm256_max_epi32(_mm256_blend_epi32(front, back, 0xf0), _mm256_permute2x128_si256(front, back, 0x21));
    return _mm256_castsi256_ps(most);
}

/* For each run, the magnitude that becomes the code 127, and the rest of the wide form. */
typedef struct {
    __m256 largest;
    __m256i doublings, origins;
} RunRanges;

INLINE __m256i exponents_of(__m256i powers) { return _mm256_slli_epi32(powers, 23); }

INLINE RunRanges wide_ranges(__m256 largest, float *chunk_scale) {
    __m256i runs = _mm256_castps_si256(largest);
    __m256i most = _mm256_max_epi32(runs, _mm256_permute2x128_si256(runs, runs, 1));
    most = _mm256_max_epi32(most, _mm256_shuffle_epi32(most, 0x4e));
    most = _mm256_max_epi32(most, _mm256_shuffle_epi32(most, 0xb1));
    *chunk_scale = _mm256_cvtss_f32(_mm256_castsi256_ps(most)) / (127 << MOST_DOUBLINGS);

    __m256i limit = _mm256_set1_epi32(MOST_DOUBLINGS);
    __m256i halvings = _mm256_min_epi32(_mm256_srli_epi32(_mm256_sub_epi32(most, runs), 23), limit);
    __m256i doublings = _mm256_sub_epi32(limit, halvings);
    __m256i factors = _mm256_sub_epi32(_mm256_castps_si256(_mm256_set1_ps(1)), exponents_of(halvings));
    __m256i smallest_origin = _mm256_castps_si256(_mm256_set1_ps(SMALLEST_ORIGIN));
    return (RunRanges){.largest = _mm256_mul_ps(_mm256_castsi256_ps(most), _mm256_castsi256_ps(factors)),
                       .doublings = doublings,
                       .origins = _mm256_add_epi32(smallest_origin, exponents_of(doublings))};
}

INLINE __m256i codes_of_run(const float x[RUN], __m256 inverse) {
    __m256i words[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        words[i] = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(x + 8 * i), inverse));
    }
    __m256i codes = _mm256_packs_epi16(_mm256_packs_epi32(words[0], words[1]), _mm256_packs_epi32(words[2], words[3]));
    return _mm256_permutevar8x32_epi32(codes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* From four runs' sums of eight biased codes: the sums of their front halves, and then of their back halves. */
INLINE __m256i sums_of_halves(const __m256i eighths[4]) {
    __m256i shorts =
        _mm256_packs_epi32(_mm256_packs_epi32(eighths[0], eighths[1]), _mm256_packs_epi32(eighths[2], eighths[3]));
    return _mm256_sub_epi32(_mm256_madd_epi16(shorts, _mm256_set1_epi16(1)), _mm256_set1_epi32(128 * RUN / 2));
}

INLINE void store_sums(__m256 scales, RunRanges ranges, const __m256i eighths[RUNS], size_t first, Int8Span *out) {
    __m256i low = sums_of_halves(eighths);
    __m256i high = sums_of_halves(eighths + 4);
    __m256i fronts = _mm256_permute2x128_si256(low, high, 0x20);
    __m256i backs = _mm256_permute2x128_si256(low, high, 0x31);
    __m256i sums = _mm256_add_epi32(fronts, backs);
    __m256i doubled = _mm256_sllv_epi32(sums, ranges.doublings);
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(doubled), _mm256_extracti128_si256(doubled, 1));
    _mm_storeu_si128((void *)&out->code_sums[first], shorts);
    store_bytes(&out->origins[first], ranges.origins);
    store_bytes(&out->starts[0][first], _mm256_sub_epi32(ranges.origins, _mm256_slli_epi32(sums, 7)));
    store_bytes(&out->starts[1][first], _mm256_sub_epi32(ranges.origins, _mm256_slli_epi32(fronts, 7)));
    store_bytes(&out->starts[2][first], _mm256_sub_epi32(ranges.origins, _mm256_slli_epi32(backs, 7)));
    _mm256_store_ps(&out->sums[first], _mm256_mul_ps(scales, _mm256_cvtepi32_ps(sums)));
    _mm256_store_ps(&out->front_sums[first], _mm256_mul_ps(scales, _mm256_cvtepi32_ps(fronts)));
}

/* Up to eight runs, which start with run `first` of the span. The figures of any missing ones are zeroes. */
INLINE void quantize_runs(const float *x, size_t runs, Int8Form form, size_t first, Int8Span *out) {
    RunRanges ranges = {.largest = largest_magnitudes(x, runs)};
    if (form.wide) ranges = wide_ranges(ranges.largest, &out->chunk_scales[first / RUNS]);
    __m256 largest = ranges.largest;
    __m256 usable = _mm256_cmp_ps(largest, _mm256_set1_ps(SMALLEST_ACTIVATION), _CMP_GT_OQ);
    __m256 inverses = _mm256_and_ps(_mm256_div_ps(_mm256_set1_ps(127), largest), usable);
    __m256 scales = _mm256_div_ps(largest, _mm256_set1_ps(127));
    _mm256_store_ps(&out->scales[first], scales);

    __m256i eighths[RUNS];
    UNROLLED
    for (size_t run = 0; run < RUNS; run++) {
        __m256i codes = _mm256_setzero_si256();
        if (run < runs) {
            codes = codes_of_run(x + run * RUN, _mm256_permutevar8x32_ps(inverses, _mm256_set1_epi32((int)run)));
            store_bytes(&out->codes[(first + run) * RUN], _mm256_xor_si256(codes, all_bytes(form.biased ? 128 : 0)));
        }
        eighths[run] = _mm256_sad_epu8(_mm256_xor_si256(codes, all_bytes(128)), _mm256_setzero_si256());
    }
    store_sums(scales, ranges, eighths, first, out);
}

static void quantize_avx2(const float *x, size_t count, Int8Form form, Int8Span *out) {
    out->form = form;
    size_t at = 0;
    for (; at + CHUNK <= count; at += CHUNK)
        quantize_runs(x + at, RUNS, form, at / RUN, out);
    if (at < count) quantize_runs(x + at, (count - at) / RUN, form, at / RUN, out);
}

void install_quantize_avx2(Kernels *kernels) { kernels->quantize = quantize_avx2; }
