/* The loops of attention.h, written once on the compiler's vectors. The file of an instruction set first defines:
 *
 *   LANES                 the floats in a vector
 *   PASS_ROWS, PASS_QUERIES   how many rows of a tile, and how many queries of a group, its registers have room for
 *
 * and afterwards the three functions that are only declared here. */
#ifndef KERNELS_ATTENTION_LOOPS_H
#define KERNELS_ATTENTION_LOOPS_H

#include <math.h>

#include "kernels/isa.h"

typedef float Floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t Words __attribute__((vector_size(4 * LANES)));
typedef float Four __attribute__((vector_size(16), may_alias));

INLINE Floats multiply_add(Floats a, Floats b, Floats c);
INLINE Floats larger(Floats a, Floats b);
INLINE Four sum_each(const Floats four[4]);

INLINE Floats all(float x) { return x - (Floats){0}; }

/* sums + elements * factors, where the elements are the cache's. */
typedef Floats MultiplyAdd(Floats elements, Floats factors, Floats sums);

INLINE Floats guarded_multiply_add(Floats elements, Floats factors, Floats sums) {
    return multiply_add((Floats)((Words)elements & (factors != 0)), factors, sums);
}

/* Vector number `index` of a line. */
typedef Floats Load(const char *line, size_t index);

INLINE Floats load_f32(const char *line, size_t index) {
    Floats x;
    memcpy(&x, line + index * sizeof x, sizeof x);
    return x;
}

/* e^x for x <= 0, as 2^n * e^r with r within +-ln(2)/2. What could only slow the sums down as a denormal is zero. */
INLINE Floats decay(Floats x) {
    const float whole = 0x1.8p23F + 127; /* adding it leaves the exponent of 2^n in the low bits */
    Floats shifted = multiply_add(x, all(1.44269504F), all(whole)), n = shifted - whole;
    Floats r = multiply_add(n, all(-0x1.7f7d1cp-20F), multiply_add(n, all(-0x1.62e4p-1F), x));
    static const float series[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1, 1};
    Floats sum = all(series[0]);
    UNROLLED for (size_t i = 1; i < COUNT(series); i++) sum = multiply_add(sum, r, all(series[i]));
    return (Floats)((Words)(sum * (Floats)((Words)shifted << 23)) & ~(x < -60));
}

static void cap_scores(float *scores, size_t count, float cap) {
    for (Floats *x = (Floats *)scores; x < (Floats *)(scores + count); x++) {
        Words sign = (Words)*x & INT32_MIN;
        Floats e = decay(-2 * (Floats)((Words)*x ^ sign));
        *x = (Floats)((Words)(cap * (1 - e) / (1 + e)) ^ sign);
    }
}

/* ---- Many queries ---- */

enum { PASS_VECTORS = 3, TILE_VECTORS = QUERY_LANES / LANES };

INLINE void tile_pass(MultiplyAdd *accumulate, const Scalars *a, const float *scalars, const Floats *b, bool add,
                      Floats *out) {
    Floats sums[PASS_ROWS][PASS_VECTORS];
    UNROLLED for (size_t r = 0; r < PASS_ROWS; r++) UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) sums[r][v] =
        add ? out[r * TILE_VECTORS + v] : all(0);
    for (size_t k = 0; k < a->depth; k++, scalars += a->depth_step, b += TILE_VECTORS) {
        UNROLLED for (size_t r = 0; r < PASS_ROWS; r++) {
            Floats x = all(scalars[r * a->row_step]);
            UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) sums[r][v] = accumulate(x, b[v], sums[r][v]);
        }
    }
    UNROLLED for (size_t r = 0; r < PASS_ROWS; r++) UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++)
        out[r * TILE_VECTORS + v] = sums[r][v];
}

INLINE void tile_passes(MultiplyAdd *accumulate, const Scalars *a, const Queries *b, bool add, Queries *out) {
    for (size_t v = 0; v < TILE_VECTORS; v += PASS_VECTORS)
        for (size_t r = 0; r < a->rows; r += PASS_ROWS)
            tile_pass(accumulate, a, a->data + r * a->row_step, (const Floats *)b + v, add, (Floats *)out[r] + v);
}

static void tile(const Scalars *a, const Queries *b, bool add, Queries *out) {
    if (a->guarded)
        tile_passes(guarded_multiply_add, a, b, add, out);
    else
        tile_passes(multiply_add, a, b, add, out);
}

INLINE void softmax_pass(Floats *scores, size_t count, Floats *peaks, Floats *totals, Floats *sums, size_t size) {
    Floats peak[PASS_VECTORS], total[PASS_VECTORS], factor[PASS_VECTORS];
    UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) peak[v] = peaks[v];
    for (size_t i = 0; i < count * TILE_VECTORS; i += TILE_VECTORS)
        UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) peak[v] = larger(peak[v], scores[i + v]);
    UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) {
        factor[v] = decay(peaks[v] - peak[v]);
        total[v] = totals[v] * factor[v];
    }
    for (size_t i = 0; i < count * TILE_VECTORS; i += TILE_VECTORS)
        UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) total[v] += scores[i + v] = decay(scores[i + v] - peak[v]);
    for (size_t i = 0; i < size * TILE_VECTORS; i += TILE_VECTORS)
        UNROLLED for (size_t v = 0; v < PASS_VECTORS; v++) sums[i + v] *= factor[v];
    memcpy(peaks, peak, sizeof peak);
    memcpy(totals, total, sizeof total);
}

static void softmax_tile(Queries *scores, size_t count, float *peaks, float *totals, Queries *sums, size_t size) {
    for (size_t v = 0; v < TILE_VECTORS; v += PASS_VECTORS)
        softmax_pass((Floats *)scores + v, count, (Floats *)peaks + v, (Floats *)totals + v, (Floats *)sums + v, size);
}

/* ---- Few queries ---- */

INLINE Floats biased(Floats scores, Floats biases, float slope) {
    Words masked = biases == -INFINITY;
    return multiply_add(biases, all(slope), (Floats)((Words)scores & ~masked));
}

static void softmax_row(float *scores, const float *biases, float slope, size_t count, OnlineSoftmax *running,
                        float *sums, size_t size) {
    Floats *x = (Floats *)scores, peaks = all(running->peak), totals = all(0);
    for (size_t i = 0; i < count / LANES; i++) {
        x[i] = biased(x[i], ((const Floats *)biases)[i], slope);
        peaks = larger(peaks, x[i]);
    }
    float peak = running->peak;
    for (size_t lane = 0; lane < LANES; lane++)
        peak = MAX(peak, peaks[lane]);
    for (size_t i = 0; i < count / LANES; i++)
        totals += x[i] = decay(x[i] - peak);
    Floats factor = decay(all(running->peak - peak));
    for (size_t i = 0; i < size / LANES; i++)
        ((Floats *)sums)[i] *= factor;
    *running = (OnlineSoftmax){peak, running->total * factor[0] + sum_each((Floats[4]){totals})[0]};
}

INLINE void dots_pass(MultiplyAdd *accumulate, Load *load, size_t element_bytes, size_t rows, const Lines *lines,
                      const QueryGroup *group) {
    const size_t vectors = lines->length / LANES, vector_bytes = LANES * element_bytes;
    for (size_t i = 0; i < lines->count; i += 4) {
        const char *line[4];
        UNROLLED for (size_t j = 0; j < 4; j++) line[j] = lines->data + MIN(i + j, lines->count - 1) * lines->stride;
        Floats sums[PASS_QUERIES][4] = {0};
        for (size_t v = 0; v < vectors; v++) {
            UNROLLED for (size_t j = 0; j < 4; j++) {
                if (v * vector_bytes % 64 == 0) __builtin_prefetch(line[j] + v * vector_bytes + lines->ahead, 0, 2);
                Floats x = load(line[j], v);
                UNROLLED for (size_t r = 0; r < rows; r++) sums[r][j] =
                    accumulate(x, ((const Floats *)(group->in + r * group->in_step))[v], sums[r][j]);
            }
        }
        UNROLLED for (size_t r = 0; r < rows; r++) * (Four *)(group->out + r * group->out_step + i) +=
            sum_each(sums[r]);
    }
}

INLINE void blend_vectors(MultiplyAdd *accumulate, Load *load, size_t element_bytes, size_t rows, const Lines *lines,
                          const QueryGroup *group, size_t first, size_t vectors) {
    const size_t vector_bytes = LANES * element_bytes;
    Floats sums[PASS_QUERIES][4] = {0};
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->data + i * lines->stride + first * vector_bytes;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            if (v * vector_bytes % 64 == 0) __builtin_prefetch(line + v * vector_bytes + lines->ahead, 0, 2);
            Floats x = load(line, v);
            UNROLLED for (size_t r = 0; r < rows; r++) sums[r][v] =
                accumulate(x, all(group->in[r * group->in_step + i]), sums[r][v]);
        }
    }
    UNROLLED for (size_t r = 0; r < rows; r++)
        UNROLLED for (size_t v = 0; v < vectors; v++)((Floats *)(group->out + r * group->out_step))[first + v] +=
        sums[r][v];
}

INLINE void blend_pass(MultiplyAdd *accumulate, Load *load, size_t element_bytes, size_t rows, const Lines *lines,
                       const QueryGroup *group) {
    size_t v = 0, vectors = lines->length / LANES;
    for (; v + 4 <= vectors; v += 4)
        blend_vectors(accumulate, load, element_bytes, rows, lines, group, v, 4);
    for (; v < vectors; v++)
        blend_vectors(accumulate, load, element_bytes, rows, lines, group, v, 1);
}

typedef void Pass(MultiplyAdd *accumulate, Load *load, size_t element_bytes, size_t rows, const Lines *lines,
                  const QueryGroup *group);

INLINE void drop_queries(QueryGroup *group, size_t count) {
    group->rows -= count;
    group->in += count * group->in_step;
    group->out += count * group->out_step;
}

/* The copies keep the compiler from reading their fields again after each store. The guarded form is seldom needed, so
 * it takes one query at a time, which keeps its code small. */
INLINE void in_passes(Pass *pass, Load *load, size_t element_bytes, Lines lines, QueryGroup group) {
    if (lines.guarded) {
        for (; group.rows; drop_queries(&group, 1))
            pass(guarded_multiply_add, load, element_bytes, 1, &lines, &group);
        return;
    }
    for (; group.rows >= PASS_QUERIES; drop_queries(&group, PASS_QUERIES))
        pass(multiply_add, load, element_bytes, PASS_QUERIES, &lines, &group);
    UNROLLED for (size_t rows = 1; rows < PASS_QUERIES; rows++) if (group.rows == rows)
        pass(multiply_add, load, element_bytes, rows, &lines, &group);
}

static void dots_f32(const Lines *lines, const QueryGroup *group) { in_passes(dots_pass, load_f32, 4, *lines, *group); }
static void blend_f32(const Lines *lines, const QueryGroup *group) {
    in_passes(blend_pass, load_f32, 4, *lines, *group);
}

static void install_loops(AttentionKernels *kernels) {
    kernels->tile = tile;
    kernels->softmax_tile = softmax_tile;
    kernels->softmax_row = softmax_row;
    kernels->cap = cap_scores;
    kernels->f32 = (LineKernels){dots_f32, blend_f32};
}

#endif
