/* The loops for few queries. The file of an instruction set first defines PASS_QUERIES: how many queries of a group its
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

/* How a type's lines are read. It is a constant wherever it is used, so that its function is inlined. */
typedef struct {
    Floats (*load)(const char *line, size_t index); /* the vector of that number */
    size_t vector_bytes;                            /* roughly, for prefetching */
} LineFormat;

INLINE void prefetch_ahead(const char *at, ptrdiff_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)at + (uintptr_t)ahead), 0, 2);
}

INLINE Floats load_and_prefetch(LineFormat format, const char *line, size_t index, ptrdiff_t ahead) {
    size_t offset = index * format.vector_bytes;
    if (offset % 64 == 0) prefetch_ahead(line + offset, ahead);
    return format.load(line, index);
}

INLINE const float *input_of(const QueryGroup *group, size_t row) { return group->in + row * group->in_step; }
INLINE float *output_of(const QueryGroup *group, size_t row) { return group->out + row * group->out_step; }

INLINE void dots_pass(MultiplyAdd *accumulate, LineFormat format, size_t rows, const Lines *lines,
                      const QueryGroup *group) {
    const size_t vectors = lines->length / LANES;
    for (size_t i = 0; i < lines->count; i += 4) {
        const char *line[4];
        UNROLLED
        for (size_t j = 0; j < 4; j++) {
            line[j] = lines->data + MIN(i + j, lines->count - 1) * lines->stride;
        }
        Floats sums[PASS_QUERIES][4] = {0};
        for (size_t v = 0; v < vectors; v++) {
            UNROLLED
            for (size_t j = 0; j < 4; j++) {
                Floats x = load_and_prefetch(format, line[j], v, lines->ahead);
                UNROLLED
                for (size_t r = 0; r < rows; r++) {
                    const Floats *query = (const Floats *)input_of(group, r);
                    sums[r][j] = accumulate(x, query[v], sums[r][j]);
                }
            }
        }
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
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            Floats x = load_and_prefetch(format, line, first + v, lines->ahead);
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
    for (size_t four = 0; four < vectors / 4; four++)
        weighted_sum_of_vectors(accumulate, format, rows, lines, group, 4 * four, 4);
    for (size_t v = vectors / 4 * 4; v < vectors; v++)
        weighted_sum_of_vectors(accumulate, format, rows, lines, group, v, 1);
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
INLINE void in_passes(LinePass *pass, LineFormat format, Lines lines, QueryGroup group) {
    if (lines.guarded) {
        for (; group.rows; drop_queries(&group, 1))
            pass(guarded_multiply_add, format, 1, &lines, &group);
        return;
    }
    for (; group.rows >= PASS_QUERIES; drop_queries(&group, PASS_QUERIES))
        pass(multiply_add, format, PASS_QUERIES, &lines, &group);
    UNROLLED
    for (size_t rows = 1; rows < PASS_QUERIES; rows++) {
        if (group.rows == rows) pass(multiply_add, format, rows, &lines, &group);
    }
}

INLINE void widen_lines(LineFormat format, Lines lines, float *out, size_t out_step) {
    for (size_t i = 0; i < lines.count; i++, out += out_step) {
        const char *line = lines.data + i * lines.stride;
        size_t v = 0;
        for (; v + 4 <= lines.length / LANES; v += 4) {
            UNROLLED
            for (size_t j = 0; j < 4; j++) {
                ((Floats *)out)[v + j] = load_and_prefetch(format, line, v + j, lines.ahead);
            }
        }
        for (; v < lines.length / LANES; v++)
            ((Floats *)out)[v] = load_and_prefetch(format, line, v, lines.ahead);
    }
}

/* Defines the LineKernels NAME_kernels on the function load_NAME, for elements of about so many bits. */
#define DEFINE_LINE_KERNELS(name, bits)                                                            \
    static void dots_##name(const Lines *lines, const QueryGroup *group) {                         \
        in_passes(dots_pass, (LineFormat){load_##name, (bits)*LANES / 8}, *lines, *group);         \
    }                                                                                              \
    static void weighted_sum_##name(const Lines *lines, const QueryGroup *group) {                 \
        in_passes(weighted_sum_pass, (LineFormat){load_##name, (bits)*LANES / 8}, *lines, *group); \
    }                                                                                              \
    static void widen_##name(const Lines *lines, float *out, size_t out_step) {                    \
        widen_lines((LineFormat){load_##name, (bits)*LANES / 8}, *lines, out, out_step);           \
    }                                                                                              \
    static const LineKernels name##_kernels = {                                                    \
        .dots = dots_##name, .weighted_sum = weighted_sum_##name, .widen = widen_##name}

INLINE Floats load_f32(const char *line, size_t index) {
    Floats x;
    memcpy(&x, line + index * sizeof x, sizeof x);
    return x;
}

DEFINE_LINE_KERNELS(f32, 32);

INLINE void install_lines(AttentionKernels *kernels) {
    kernels->softmax_row = softmax_row;
    kernels->cap = cap_scores;
    kernels->lines[TYPE_F32] = f32_kernels;
}

#endif
