/* The loops of dots.h for float weights, which are multiplied straight from the file. The file of an instruction set
 * first includes its own vectors_*.h, and defines PASS_VECTORS, how many vectors of each of four rows its registers
 * have room for, and the functions that are only declared here. */
#ifndef KERNELS_FLOAT_LOOPS_H
#define KERNELS_FLOAT_LOOPS_H

#include "kernels/dot_rows.h"

/* As load_f32. */
INLINE Floats load_bf16(const char *row, size_t index);
INLINE Floats load_f8_e4m3(const char *row, size_t index);

/* A type, as constants that the kernels are compiled with. */
typedef struct {
    size_t bytes;
    Floats (*load)(const char *row, size_t index);
} FloatFormat;

/* For count <= LANES. The other lanes are zero. */
INLINE Floats load_weights(const FloatFormat *f, const char *weights, size_t count) {
    if (count == LANES) return f->load(weights, 0);
    char padded[sizeof(Floats)] = {0};
    memcpy(padded, weights, count * f->bytes);
    return f->load(padded, 0);
}

INLINE void widen(const FloatFormat *f, const char *weights, size_t count, float *out) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        store_lanes(out + at, LANES, f->load(weights, at / LANES));
    if (at < count) store_partial(out + at, count - at, load_weights(f, weights + at * f->bytes, count - at));
}

/* So many vectors of each row from column `at`, each of `lanes` weights. */
INLINE void add_columns(const FloatFormat *f, const DotJob *job, const RowGroup *group, size_t at, size_t vectors,
                        size_t lanes) {
    Floats weights[MOST_STREAMS][PASS_VECTORS];
    UNROLLED
    for (size_t r = 0; r < group->count; r++) {
        prefetch_ahead(group, group->rows[r] + at * f->bytes, vectors * LANES * f->bytes);
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            weights[r][v] = load_weights(f, group->rows[r] + (at + v * LANES) * f->bytes, lanes);
        }
    }
    for (size_t t = 0; t < group->tokens; t++) {
        Floats x[PASS_VECTORS];
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            x[v] = load_lanes(job->x + t * job->x_stride + at + v * LANES, lanes);
        }
        UNROLLED
        for (size_t r = 0; r < group->count; r++) {
            /* The sum in memory comes last, as it takes longest to arrive. */
            Floats sum = weights[r][0] * x[0];
            UNROLLED
            for (size_t v = 1; v < vectors; v++) {
                sum = multiply_add(weights[r][v], x[v], sum);
            }
            group->sums[t][r] += sum;
        }
    }
}

INLINE void float_pass(const FloatFormat *f, const DotJob *job, const RowGroup *group) {
    size_t width = job->weights.width;
    size_t at = 0;
    for (; at + PASS_VECTORS * LANES <= width; at += PASS_VECTORS * LANES)
        add_columns(f, job, group, at, PASS_VECTORS, LANES);
    for (; at < width; at += LANES)
        add_columns(f, job, group, at, 1, MIN(width - at, LANES));
}

/* ---- Short rows, as in an adapter's second matrix. Adding up a row's lanes is most of its work, so four neighbours
 * share that. A row's last vector reaches into the next row, and a mask drops those lanes. ---- */

enum { SHORT_ROW = 64, SHORT_GROUP = 4 };

/* A vector's bytes after the group's last row must be readable. Only `count` of the rows have results. */
INLINE void dot_short_group(const FloatFormat *f, const DotJob *job, const char *rows, size_t first, size_t count,
                            Words last_lanes) {
    size_t width = job->weights.width;
    size_t whole_vectors = width / LANES;
    for (size_t t = 0; t < job->tokens; t++) {
        const float *x = job->x + t * job->x_stride;
        Floats sums[SHORT_GROUP] = {0};
        for (size_t v = 0; v < whole_vectors; v++) {
            Floats values = load_lanes(x + v * LANES, LANES);
            UNROLLED
            for (size_t r = 0; r < SHORT_GROUP; r++) {
                sums[r] = multiply_add(f->load(rows + r * width * f->bytes, v), values, sums[r]);
            }
        }
        if (width % LANES) {
            Floats values = load_partial(x + whole_vectors * LANES, width % LANES);
            UNROLLED
            for (size_t r = 0; r < SHORT_GROUP; r++) {
                Words weights = (Words)f->load(rows + r * width * f->bytes, whole_vectors) & last_lanes;
                sums[r] = multiply_add((Floats)weights, values, sums[r]);
            }
        }
        Four results = sum_each(sums);
        memcpy(job->out + t * job->out_stride + first, &results, count * sizeof(float));
    }
}

/* The last few rows are copied to where there is room after them. */
INLINE void dot_short_rows(const FloatFormat *f, DotJob job) {
    Words last_lanes;
    for (size_t i = 0; i < LANES; i++)
        last_lanes[i] = i < job.weights.width % LANES ? -1 : 0;
    size_t row_bytes = job.weights.width * f->bytes;
    size_t group_bytes = SHORT_GROUP * row_bytes;
    size_t overrun = job.weights.width % LANES ? LANES * f->bytes : 0;
    size_t height = job.weights.height;
    const char *rows = (const char *)job.weights.data;
    size_t first = 0;
    for (; (height - first) * row_bytes >= group_bytes + overrun; first += SHORT_GROUP, rows += group_bytes) {
        for (size_t at = 0; at < group_bytes; at += CACHE_LINE)
            __builtin_prefetch(rows + BYTES_IN_FLIGHT + at);
        dot_short_group(f, &job, rows, first, SHORT_GROUP, last_lanes);
    }
    for (; first < height; first += SHORT_GROUP) {
        size_t count = MIN(height - first, SHORT_GROUP);
        char copy[(SHORT_GROUP * SHORT_ROW + LANES) * sizeof(float)];
        memset(copy, 0, group_bytes + overrun);
        memcpy(copy, job.weights.data + first * row_bytes, count * row_bytes);
        dot_short_group(f, &job, copy, first, count, last_lanes);
    }
}

/* ---- The kernels of each type ---- */

INLINE void float_dots(const FloatFormat *f, GroupPass *pass, const DotJob *job) {
    if (job->weights.width <= SHORT_ROW)
        dot_short_rows(f, *job);
    else
        for_each_group(pass, *job);
}

#define QUANT(...)
#define OTHER(...)
#define FLOAT(name, number, weight_bytes, stem)                                                                   \
    static const FloatFormat format_##stem = {.bytes = (weight_bytes), .load = load_##stem};                      \
    static void widen_##stem(const void *weights, size_t count, float *out) {                                     \
        widen(&format_##stem, weights, count, out);                                                               \
    }                                                                                                             \
    INLINE void pass_##stem(const DotJob *job, const RowGroup *group) { float_pass(&format_##stem, job, group); } \
    static void dots_##stem(const DotJob *job) { float_dots(&format_##stem, pass_##stem, job); }
#include "kernels/types.def"

static void install_float_loops(Kernels *kernels) {
#define QUANT(...)
#define OTHER(...)
#define FLOAT(name, number, bytes, stem)   \
    kernels->widen[number] = widen_##stem; \
    kernels->dots[number] = dots_##stem;
#include "kernels/types.def"
}

#endif
