/* The loops of dots.h for quantized weights. The file of an instruction set first includes its own vectors_*.h, with
 * a transpose_fours, and defines the functions that are only declared here, and:
 *
 *   PASS_ROWS  how many rows' slices its registers have room for, at six vectors each
 *   BIAS       128 if it multiplies only unsigned weights, else 0 */
#ifndef KERNELS_DOT_LOOPS_H
#define KERNELS_DOT_LOOPS_H

#include "kernels/dot_rows.h"

enum { SLICE = LANES * MIN_GROUP, SLICES = CHUNK / SLICE, MOST_UNSIGNED_BITS = 6 };

/* Those of each lane's group. */
typedef struct {
    Floats scales, mins;
} LaneFactors;

/* A type, as constants that the kernel is compiled with. Its codes are unsigned numbers of so many bits, to which
 * `offset` has been added; or with more than MOST_UNSIGNED_BITS, signed ones. */
typedef struct {
    size_t weights, bytes; /* of a block */
    int bits, offset;
    bool has_min;
    Words (*codes)(const void *chunk, size_t vector); /* in the order of the row */
    LaneFactors (*factors)(const void *chunk, size_t slice);
} DotFormat;

INLINE bool is_signed(DotFormat f) { return f.bits > MOST_UNSIGNED_BITS; }

typedef struct {
    Words codes[4];
    LaneFactors factors;
} Slice;

/* Adds to each lane of dots[r] the products of its sixteen codes in rows[r] and in `x`. */
INLINE void add_slice_products(int bits, const Slice *rows, size_t count, const int8_t x[SLICE], Words *dots);

INLINE Slice decode_slice(DotFormat f, const void *chunk, size_t index) {
    Slice slice = {.factors = f.factors(chunk, index)};
    UNROLLED
    for (size_t i = 0; i < 4; i++) {
        slice.codes[i] = f.codes(chunk, 4 * index + i);
        if (is_signed(f) && BIAS != 0) slice.codes[i] ^= (int32_t)0x80808080;
    }
    transpose_fours(slice.codes);
    return slice;
}

INLINE Words load_words(const void *from) {
    Words words;
    memcpy(&words, from, sizeof words);
    return words;
}

INLINE void add_token(DotFormat f, const Slice *rows, size_t count, const Int8Chunk *x, size_t slice, Floats *sums) {
    int offset = is_signed(f) ? BIAS : f.offset;
    Words dots[PASS_ROWS];
    UNROLLED
    for (size_t r = 0; r < count; r++) {
        dots[r] = load_words(&x->negated_sums[slice * LANES]) * offset;
    }
    add_slice_products(f.bits, rows, count, &x->codes[slice * SLICE], dots);

    Floats x_scales = ((const Floats *)x->scales)[slice];
    Floats x_sums = ((const Floats *)x->sums)[slice];
    UNROLLED
    for (size_t r = 0; r < count; r++) {
        Floats sum = multiply_add(__builtin_convertvector(dots[r], Floats), rows[r].factors.scales * x_scales, sums[r]);
        if (f.has_min) sum = multiply_add(-rows[r].factors.mins, x_sums, sum);
        sums[r] = sum;
    }
}

/* `chunks` are those of rows `first` and up of the group. */
INLINE void add_slice(DotFormat f, const void *const *chunks, size_t slice, const Int8Chunk *x, const RowGroup *group,
                      size_t first) {
    size_t count = MIN(group->count, PASS_ROWS);
    Slice rows[PASS_ROWS];
    UNROLLED
    for (size_t r = 0; r < count; r++) {
        rows[r] = decode_slice(f, chunks[r], slice);
    }
    for (size_t t = 0; t < group->tokens; t++)
        add_token(f, rows, count, &x[t], slice, &group->sums[t][first]);
}

INLINE void quantized_pass(DotFormat f, const DotJob *job, const RowGroup *group) {
    size_t width = job->weights.width;
    size_t chunk_bytes = CHUNK / f.weights * f.bytes;
    for (size_t c = 0; c * CHUNK < width; c++) {
        size_t start = chunk_start(c, width);
        size_t offset = start / f.weights * f.bytes;
        size_t repeated = f.weights < CHUNK ? c * CHUNK - start : 0;
        const Int8Chunk *x = job->chunks + c * group->tokens;
        const void *chunks[MOST_STREAMS];
        UNROLLED
        for (size_t r = 0; r < group->count; r++) {
            chunks[r] = group->rows[r] + offset;
            prefetch_ahead(group, chunks[r], chunk_bytes);
        }
        _Pragma("GCC unroll 1") for (size_t first = 0; first < group->count; first += PASS_ROWS) {
            UNROLLED
            for (size_t slice = 0; slice < SLICES; slice++) {
                if ((slice + 1) * SLICE <= repeated) continue;
                add_slice(f, chunks + first, slice, x, group, first);
            }
        }
    }
}

static void arrange(const Int8Span *restrict span, Int8Chunk *restrict out) {
    UNROLLED
    for (size_t at = 0; at < CHUNK; at += SLICE) {
        Words four[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            four[i] = load_words(&span->codes[at + i * sizeof(Words)]);
        }
        transpose_fours(four);
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            memcpy(&out->codes[at + i * sizeof(Words)], &four[i], sizeof(Words));
        }
    }
    arrange_factors(span, LANES, out);
}

static void install_arrangement(Kernels *kernels) {
    kernels->dot_lanes = LANES;
    kernels->arrange = arrange;
}

#endif
