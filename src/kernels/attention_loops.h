/* The loops of attention.h, written once on the compiler's vectors. The file of an instruction set first includes its
 * own vectors_*.h, and defines PASS_ROWS and PASS_QUERIES: how many rows of a tile, and how many queries of a group,
 * its registers have room for. */
#ifndef KERNELS_ATTENTION_LOOPS_H
#define KERNELS_ATTENTION_LOOPS_H

#include <math.h>

#include "kernels/vectors.h"

/* sums + elements * factors, where the elements are the cache's. */
typedef Floats MultiplyAdd(Floats elements, Floats factors, Floats sums);

INLINE Floats guarded_multiply_add(Floats elements, Floats factors, Floats sums) {
    return multiply_add((Floats)((Words)elements & (factors != 0)), factors, sums);
}

/* For x <= 0, which needs no bound on x. Weights also do with one term fewer. */
INLINE Floats exp_nonpositive(Floats x) { return exp_by_series(x, 7); }

static void cap_scores(float *scores, size_t count, float cap) {
    for (Floats *x = (Floats *)scores; x < (Floats *)(scores + count); x++) {
        Words sign = (Words)*x & INT32_MIN;
        Floats e = exp_nonpositive(-2 * (Floats)((Words)*x ^ sign));
        *x = (Floats)((Words)(cap * (1 - e) / (1 + e)) ^ sign);
    }
}

/* ---- Many queries ---- */

enum { PASS_VECTORS = 3, TILE_VECTORS = QUERY_LANES / LANES };

INLINE void tile_pass(MultiplyAdd *accumulate, const Scalars *a, const float *scalars, const Floats *b, bool add,
                      Floats *out) {
    Floats sums[PASS_ROWS][PASS_VECTORS];
    UNROLLED
    for (size_t r = 0; r < PASS_ROWS; r++) {
        UNROLLED
        for (size_t v = 0; v < PASS_VECTORS; v++) {
            sums[r][v] = add ? out[r * TILE_VECTORS + v] : splat(0);
        }
    }
    for (size_t k = 0; k < a->depth; k++, scalars += a->depth_step, b += TILE_VECTORS) {
        UNROLLED
        for (size_t r = 0; r < PASS_ROWS; r++) {
            Floats x = splat(scalars[r * a->row_step]);
            UNROLLED
            for (size_t v = 0; v < PASS_VECTORS; v++) {
                sums[r][v] = accumulate(x, b[v], sums[r][v]);
            }
        }
    }
    UNROLLED
    for (size_t r = 0; r < PASS_ROWS; r++) {
        UNROLLED
        for (size_t v = 0; v < PASS_VECTORS; v++) {
            out[r * TILE_VECTORS + v] = sums[r][v];
        }
    }
}

INLINE void tile_passes(MultiplyAdd *accumulate, const Scalars *a, const Queries *b, bool add, Queries *out) {
    for (size_t v = 0; v < TILE_VECTORS; v += PASS_VECTORS) {
        for (size_t r = 0; r < a->rows; r += PASS_ROWS)
            tile_pass(accumulate, a, a->data + r * a->row_step, (const Floats *)b + v, add, (Floats *)out[r] + v);
    }
}

static void tile(const Scalars *a, const Queries *b, bool add, Queries *out) {
    if (a->guarded)
        tile_passes(guarded_multiply_add, a, b, add, out);
    else
        tile_passes(multiply_add, a, b, add, out);
}

INLINE void softmax_pass(Floats *scores, size_t count, Floats *maxima, Floats *totals, Floats *sums, size_t size) {
    Floats max[PASS_VECTORS], total[PASS_VECTORS], factor[PASS_VECTORS];
    UNROLLED
    for (size_t v = 0; v < PASS_VECTORS; v++) {
        max[v] = maxima[v];
    }
    for (size_t i = 0; i < count * TILE_VECTORS; i += TILE_VECTORS) {
        UNROLLED
        for (size_t v = 0; v < PASS_VECTORS; v++) {
            max[v] = larger(max[v], scores[i + v]);
        }
    }
    UNROLLED
    for (size_t v = 0; v < PASS_VECTORS; v++) {
        factor[v] = exp_nonpositive(maxima[v] - max[v]);
        total[v] = totals[v] * factor[v];
    }
    for (size_t i = 0; i < count * TILE_VECTORS; i += TILE_VECTORS) {
        UNROLLED
        for (size_t v = 0; v < PASS_VECTORS; v++) {
            Floats weights = exp_nonpositive(scores[i + v] - max[v]);
            scores[i + v] = weights;
            total[v] += weights;
        }
    }
    for (size_t i = 0; i < size * TILE_VECTORS; i += TILE_VECTORS) {
        UNROLLED
        for (size_t v = 0; v < PASS_VECTORS; v++) {
            sums[i + v] *= factor[v];
        }
    }
    memcpy(maxima, max, sizeof max);
    memcpy(totals, total, sizeof total);
}

static void softmax_tile(Queries *scores, size_t count, float *maxima, float *totals, Queries *sums, size_t size) {
    for (size_t v = 0; v < TILE_VECTORS; v += PASS_VECTORS)
        softmax_pass((Floats *)scores + v, count, (Floats *)maxima + v, (Floats *)totals + v, (Floats *)sums + v, size);
}

/* ---- Few queries ---- */

INLINE Floats biased(Floats scores, Floats biases, float slope) {
    Words masked = biases == -INFINITY;
    return multiply_add(biases, splat(slope), (Floats)((Words)scores & ~masked));
}

static void softmax_row(float *scores, const float *biases, float slope, size_t count, OnlineSoftmax *softmax,
                        float *sums, size_t size) {
    Floats *x = (Floats *)scores;
    Floats maxima = splat(softmax->max);
    for (size_t i = 0; i < count / LANES; i++) {
        x[i] = biased(x[i], ((const Floats *)biases)[i], slope);
        maxima = larger(maxima, x[i]);
    }
    float max = softmax->max;
    for (size_t lane = 0; lane < LANES; lane++)
        max = MAX(max, maxima[lane]);

    Floats totals = splat(0);
    for (size_t i = 0; i < count / LANES; i++) {
        x[i] = exp_nonpositive(x[i] - max);
        totals += x[i];
    }
    Floats factor = exp_nonpositive(splat(softmax->max - max));
    for (size_t i = 0; i < size / LANES; i++)
        ((Floats *)sums)[i] *= factor;
    softmax->max = max;
    softmax->sum = softmax->sum * factor[0] + sum_each((Floats[4]){totals})[0];
}

/* How a type's lines are read. It is a constant wherever it is used, so that its function is inlined. */
typedef struct {
    Floats (*load)(const char *line, size_t index); /* the vector of that number */
    size_t vector_bytes;                            /* roughly, for prefetching */
} LineFormat;

INLINE Floats load_and_prefetch(LineFormat format, const char *line, size_t index, ptrdiff_t ahead) {
    size_t offset = index * format.vector_bytes;
    if (offset % 64 == 0) __builtin_prefetch((const void *)((uintptr_t)line + offset + (uintptr_t)ahead), 0, 2);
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

/* Defines the LineKernels NAME_kernels on the function load_NAME, for elements of about so many bits. */
#define DEFINE_LINE_KERNELS(name, bits)                                                            \
    static void dots_##name(const Lines *lines, const QueryGroup *group) {                         \
        in_passes(dots_pass, (LineFormat){load_##name, (bits)*LANES / 8}, *lines, *group);         \
    }                                                                                              \
    static void weighted_sum_##name(const Lines *lines, const QueryGroup *group) {                 \
        in_passes(weighted_sum_pass, (LineFormat){load_##name, (bits)*LANES / 8}, *lines, *group); \
    }                                                                                              \
    static const LineKernels name##_kernels = {.dots = dots_##name, .weighted_sum = weighted_sum_##name}

INLINE Floats load_f32(const char *line, size_t index) {
    Floats x;
    memcpy(&x, line + index * sizeof x, sizeof x);
    return x;
}

DEFINE_LINE_KERNELS(f32, 32);

static void install_loops(AttentionKernels *kernels) {
    kernels->tile = tile;
    kernels->softmax_tile = softmax_tile;
    kernels->softmax_row = softmax_row;
    kernels->cap = cap_scores;
    kernels->lines[TYPE_F32] = f32_kernels;
}

#endif
