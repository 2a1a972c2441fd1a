/* The loops for few queries. The file of an instruction set first defines PASS_SUMS: how many vectors of sums its
 * registers have room for. */
#ifndef KERNELS_ATTENTION_LINES_H
#define KERNELS_ATTENTION_LINES_H

#include "kernels/attention_vectors.h"

/* ---- Scores ---- */

static void cap_scores(float *scores, size_t count, float cap) {
    for (Floats *x = (Floats *)scores; x < (Floats *)(scores + count); x++) {
        Words sign = (Words)*x & INT32_MIN;
        Floats e = exp_nonpositive(-2 * magnitudes(*x));
        *x = (Floats)((Words)(cap * (1 - e) / (1 + e)) ^ sign);
    }
}

static void softmax_row(float *scores, const float *biases, float slope, size_t count, OnlineSoftmax *softmax,
                        float *sums, size_t size) {
    Floats *x = (Floats *)scores;
    Floats max = splat(softmax->max);
    for (size_t i = 0; i < count / LANES; i++) {
        if (biases) x[i] = biased(x[i], ((const Floats *)biases)[i], splat(slope));
        max = larger(max, x[i]);
    }
    max = largest_lane(max);

    Floats totals = splat(0);
    for (size_t i = 0; i < count / LANES; i++) {
        x[i] = exp_nonpositive(x[i] - max);
        totals += x[i];
    }
    Floats factor = exp_nonpositive(softmax->max - max);
    for (size_t i = 0; i < size / LANES; i++)
        ((Floats *)sums)[i] *= factor;
    softmax->max = max[0];
    softmax->sum = softmax->sum * factor[0] + sum_each((Floats[4]){totals})[0];
}

/* ---- Lines ---- */

enum { PASS_QUERIES = 4 };

/* How a type's lines are read. It is a constant wherever it is used, so that its function is inlined. */
typedef struct {
    Floats (*load)(const char *line, size_t index); /* the vector of that number */
    size_t vector_bytes;                            /* roughly, for prefetching */
} LineFormat;

/* Such an address need not lie in any object. */
INLINE uintptr_t address_ahead(const Lines *lines, size_t offset) {
    return (uintptr_t)lines->data + (uintptr_t)lines->ahead + offset;
}

INLINE void prefetch_address(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 2); }

INLINE void prefetch_bytes(uintptr_t address, size_t count) {
    UNROLLED
    for (size_t at = 0; at < count; at += CACHE_LINE) {
        prefetch_address(address + at);
    }
}

/* For some vectors of a line, from number `first` on. */
INLINE void prefetch_vectors(LineFormat format, const char *line, size_t first, size_t vectors, ptrdiff_t ahead) {
    prefetch_bytes((uintptr_t)line + (uintptr_t)ahead + first * format.vector_bytes, vectors * format.vector_bytes);
}

INLINE const float *input_of(const QueryGroup *group, size_t row) { return group->in + row * group->in_step; }
INLINE float *output_of(const QueryGroup *group, size_t row) { return group->out + row * group->out_step; }

/* Of four lines with some queries, for the vectors from number `first` on. */
INLINE void dot_vectors(MultiplyAdd *accumulate, LineFormat format, size_t rows, const char *const line[4],
                        ptrdiff_t ahead, const QueryGroup *group, size_t first, size_t vectors,
                        Floats sums[PASS_QUERIES][4]) {
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        UNROLLED
        for (size_t j = 0; j < 4; j++) {
            if (v == 0) prefetch_vectors(format, line[j], first, vectors, ahead);
            Floats x = format.load(line[j], first + v);
            UNROLLED
            for (size_t r = 0; r < rows; r++) {
                sums[r][j] = accumulate(x, ((const Floats *)input_of(group, r))[first + v], sums[r][j]);
            }
        }
    }
}

INLINE void dots_pass(MultiplyAdd *accumulate, LineFormat format, size_t rows, const Lines *lines,
                      const QueryGroup *group) {
    const size_t vectors = lines->length / LANES;
    const char *last = lines->data + (lines->count - 1) * lines->stride;
    for (size_t i = 0; i < lines->count; i += 4) {
        const char *line[4] = {lines->data + i * lines->stride};
        UNROLLED
        for (size_t j = 1; j < 4; j++) {
            line[j] = line[j - 1] == last ? last : line[j - 1] + lines->stride;
        }
        Floats sums[PASS_QUERIES][4] = {0};
        for (size_t two = 0; two < vectors / 2; two++)
            dot_vectors(accumulate, format, rows, line, lines->ahead, group, 2 * two, 2, sums);
        if (vectors % 2) dot_vectors(accumulate, format, rows, line, lines->ahead, group, vectors - 1, 1, sums);
        UNROLLED
        for (size_t r = 0; r < rows; r++) {
            Four *scores = (Four *)(output_of(group, r) + i);
            *scores += sum_each(sums[r]);
        }
    }
}

/* For up to four vectors of each line, from number `first` on. */
INLINE void weighted_sum_of_vectors(MultiplyAdd *accumulate, LineFormat format, size_t rows, const Lines *lines,
                                    const QueryGroup *group, size_t first, size_t vectors) {
    Floats sums[PASS_QUERIES][4] = {0};
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->data + i * lines->stride;
        prefetch_vectors(format, line, first, vectors, lines->ahead);
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            Floats x = format.load(line, first + v);
            UNROLLED
            for (size_t r = 0; r < rows; r++) {
                sums[r][v] = accumulate(x, splat(input_of(group, r)[i]), sums[r][v]);
            }
        }
    }
    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        Floats *out = (Floats *)output_of(group, r) + first;
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            out[v] += sums[r][v];
        }
    }
}

INLINE void weighted_sum_pass(MultiplyAdd *accumulate, LineFormat format, size_t rows, const Lines *lines,
                              const QueryGroup *group) {
    size_t vectors = lines->length / LANES;
    size_t fours = 4 * rows <= PASS_SUMS ? vectors / 4 : 0;
    for (size_t four = 0; four < fours; four++)
        weighted_sum_of_vectors(accumulate, format, rows, lines, group, 4 * four, 4);
    for (size_t two = 2 * fours; two < vectors / 2; two++)
        weighted_sum_of_vectors(accumulate, format, rows, lines, group, 2 * two, 2);
    if (vectors % 2) weighted_sum_of_vectors(accumulate, format, rows, lines, group, vectors - 1, 1);
}

typedef void LinePass(MultiplyAdd *accumulate, LineFormat format, size_t rows, const Lines *lines,
                      const QueryGroup *group);

INLINE void drop_queries(QueryGroup *group, size_t count) {
    group->rows -= count;
    group->in += count * group->in_step;
    group->out += count * group->out_step;
}

/* The copies keep the compiler from reading their fields again after each store. The guarded form is seldom needed, so
 * it takes one query at a time, which keeps its code small. */
INLINE void in_passes(LinePass *pass, size_t most_rows, LineFormat format, Lines lines, QueryGroup group) {
    if (lines.guarded) {
        for (; group.rows; drop_queries(&group, 1))
            pass(guarded_multiply_add, format, 1, &lines, &group);
        return;
    }
    for (; group.rows >= most_rows; drop_queries(&group, most_rows))
        pass(multiply_add, format, most_rows, &lines, &group);
    UNROLLED
    for (size_t rows = 1; rows < most_rows; rows++) {
        if (group.rows == rows) pass(multiply_add, format, rows, &lines, &group);
    }
}

INLINE void widen_vectors(LineFormat format, const char *line, size_t first, size_t vectors, ptrdiff_t ahead,
                          Floats *out) {
    prefetch_vectors(format, line, first, vectors, ahead);
    UNROLLED
    for (size_t v = 0; v < vectors; v++) {
        out[first + v] = format.load(line, first + v);
    }
}

INLINE void widen_lines(LineFormat format, Lines lines, float *out, size_t out_step) {
    for (size_t i = 0; i < lines.count; i++, out += out_step) {
        const char *line = lines.data + i * lines.stride;
        size_t vectors = lines.length / LANES;
        for (size_t four = 0; four < vectors / 4; four++)
            widen_vectors(format, line, 4 * four, 4, lines.ahead, (Floats *)out);
        for (size_t v = vectors / 4 * 4; v < vectors; v++)
            widen_vectors(format, line, v, 1, lines.ahead, (Floats *)out);
    }
}

/* Defines the LineKernels NAME_kernels on the function load_NAME, for elements of about so many bits. */
#define DEFINE_LINE_KERNELS(name, bits)                                                                          \
    static void dots_##name(const Lines *lines, const QueryGroup *group) {                                       \
        in_passes(dots_pass, PASS_SUMS / 4, (LineFormat){load_##name, (bits)*LANES / 8}, *lines, *group);        \
    }                                                                                                            \
    static void weighted_sum_##name(const Lines *lines, const QueryGroup *group) {                               \
        in_passes(weighted_sum_pass, PASS_QUERIES, (LineFormat){load_##name, (bits)*LANES / 8}, *lines, *group); \
    }                                                                                                            \
    static void widen_##name(const Lines *lines, float *out, size_t out_step) {                                  \
        widen_lines((LineFormat){load_##name, (bits)*LANES / 8}, *lines, out, out_step);                         \
    }                                                                                                            \
    static const LineKernels name##_kernels = {                                                                  \
        .dots = dots_##name, .weighted_sum = weighted_sum_##name, .widen = widen_##name}

DEFINE_LINE_KERNELS(f32, 32);

INLINE void install_lines(AttentionKernels *kernels) {
    kernels->softmax_row = softmax_row;
    kernels->cap = cap_scores;
    kernels->lines[TYPE_F32] = f32_kernels;
}

#endif
