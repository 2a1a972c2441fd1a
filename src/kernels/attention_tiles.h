/* The loops for many queries. The file of an instruction set first defines PASS_ROWS: how many rows of a tile its
 * registers have room for. */
#ifndef KERNELS_ATTENTION_TILES_H
#define KERNELS_ATTENTION_TILES_H

#include "kernels/attention_vectors.h"

enum { PASS_VECTORS = 3, TILE_VECTORS = QUERY_LANES / LANES };

/* ---- Products ---- */

/* It is a constant wherever it is used, so that its function is inlined. */
typedef struct {
    MultiplyAdd *accumulate;
    bool has_pairs;
} Arithmetic;

INLINE void scale_integer_sums(const TileProduct *p, size_t row, size_t first, size_t vectors,
                               Floats sums[PASS_ROWS][PASS_VECTORS]) {
    const Floats *lane_scales = (const Floats *)p->lane_scales + first;
    UNROLLED
    for (size_t r = 0; r < PASS_ROWS; r++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            sums[r][v] = __builtin_convertvector((Words)sums[r][v], Floats) * lane_scales[v];
        }
    }
    if (!p->row_scales) return;
    UNROLLED
    for (size_t r = 0; r < PASS_ROWS; r++) {
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            sums[r][v] *= p->row_scales[row + r];
        }
    }
}

/* PASS_ROWS rows from `row` on, for some vectors of queries from number `first` on. */
INLINE void tile_pass(Arithmetic arithmetic, const TileProduct *p, size_t row, size_t first, size_t vectors) {
    const float *scalars = p->a.data + row * p->a.row_step;
    const Floats *b = (const Floats *)p->b + first;
    Floats sums[PASS_ROWS][PASS_VECTORS] = {0};
    for (size_t k = 0; k < p->a.depth; k++, scalars += p->a.depth_step, b += TILE_VECTORS) {
        UNROLLED
        for (size_t r = 0; r < PASS_ROWS; r++) {
            Floats x = broadcast_bits(scalars + r * p->a.row_step);
            UNROLLED
            for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = arithmetic.accumulate(x, b[v], sums[r][v]);
            }
        }
    }
    if (arithmetic.has_pairs) scale_integer_sums(p, row, first, vectors, sums);
    UNROLLED
    for (size_t r = 0; r < PASS_ROWS; r++) {
        Floats *out = (Floats *)p->out[row + r] + first;
        UNROLLED
        for (size_t v = 0; v < vectors; v++) {
            out[v] = p->kept ? multiply_add(out[v], ((const Floats *)p->kept)[first + v], sums[r][v]) : sums[r][v];
        }
    }
}

INLINE void tile_passes(Arithmetic arithmetic, const TileProduct *p, size_t first, size_t vectors) {
    for (size_t row = 0; row < p->a.rows; row += PASS_ROWS)
        tile_pass(arithmetic, p, row, first, vectors);
}

/* The copy keeps the compiler from reading its fields again after each store. */
INLINE void multiply_tile(Arithmetic arithmetic, TileProduct product) {
    size_t vectors = divide_up(product.lanes, LANES);
    size_t first = 0;
    for (; first + PASS_VECTORS <= vectors; first += PASS_VECTORS)
        tile_passes(arithmetic, &product, first, PASS_VECTORS);
    if (vectors - first == 2) tile_passes(arithmetic, &product, first, 2);
    if (vectors - first == 1) tile_passes(arithmetic, &product, first, 1);
}

/* The guarded form is seldom needed, so it takes one vector at a time, which keeps its code small. */
static void tile(const TileProduct *product) {
    if (!product->a.guarded) {
        multiply_tile((Arithmetic){.accumulate = multiply_add}, *product);
        return;
    }
    for (size_t v = 0; v * LANES < product->lanes; v++)
        tile_passes((Arithmetic){.accumulate = guarded_multiply_add}, product, v, 1);
}

/* ---- The softmax ---- */

/* Four maxima are kept apart, so that none waits for another. */
INLINE Floats largest_score(const Floats *scores, size_t count, Floats start) {
    Floats maxima[4] = {start, start, start, start};
    for (size_t i = 0; i < count / 4 * 4; i += 4) {
        UNROLLED
        for (size_t j = 0; j < 4; j++) {
            maxima[j] = larger(maxima[j], scores[(i + j) * TILE_VECTORS]);
        }
    }
    for (size_t i = count / 4 * 4; i < count; i++)
        maxima[0] = larger(maxima[0], scores[i * TILE_VECTORS]);
    return larger(larger(maxima[0], maxima[1]), larger(maxima[2], maxima[3]));
}

/* Takes the maxima of vector `v` up to `max`, and adds weights that are already relative to that. */
INLINE void advance_softmax(const TileScores *tile, size_t v, Floats max, Floats total) {
    Floats *maxima = (Floats *)tile->maxima;
    Floats *totals = (Floats *)tile->totals;
    Floats kept = exp_nonpositive(maxima[v] - max);
    ((Floats *)tile->kept)[v] = kept;
    totals[v] = multiply_add(totals[v], kept, total);
    maxima[v] = max;
}

static void softmax_tile(const TileScores *tile) {
    size_t count = tile->count;
    for (size_t v = 0; v * LANES < tile->lanes; v++) {
        Floats *scores = (Floats *)tile->scores + v;
        Floats max = largest_score(scores, count, ((const Floats *)tile->maxima)[v]);
        Floats total = splat(0);
        for (size_t i = 0; i < count * TILE_VECTORS; i += TILE_VECTORS) {
            scores[i] = exp_nonpositive(scores[i] - max);
            total += scores[i];
        }
        advance_softmax(tile, v, max, total);
    }
}

static void bias_tile(const TileScores *tile, const float *biases, const float *slopes) {
    size_t count = tile->count;
    for (size_t v = 0; v * LANES < tile->lanes; v++) {
        Floats *scores = (Floats *)tile->scores + v;
        Floats slope = ((const Floats *)slopes)[v];
        for (size_t i = 0; i < count; i += 4) {
            Floats columns[4];
            load_columns(biases + v * LANES * TILE_COLUMNS + i, TILE_COLUMNS * sizeof *biases, columns);
            UNROLLED
            for (size_t j = 0; j < 4; j++) {
                Floats *score = &scores[(i + j) * TILE_VECTORS];
                *score = biased(*score, columns[j], slope);
            }
        }
    }
}

/* ---- From rows to lanes, and back ---- */

static void fill_lanes(const float *rows, size_t size, size_t step, Queries *out, size_t first_lane) {
    for (size_t row = 0; row < LINE_STEP; row += LANES) {
        for (size_t i = 0; i < size; i += 4) {
            Floats columns[4];
            load_columns(rows + row * step + i, step * sizeof *rows, columns);
            UNROLLED
            for (size_t j = 0; j < 4; j++) {
                *(Floats *)&out[i + j][first_lane + row] = columns[j];
            }
        }
    }
}

static bool write_lanes(const Queries *sums, size_t size, const float *factors, float *const *results, size_t lanes) {
    Words not_finite = {0};
    for (size_t lane = 0; lane < lanes; lane += 4) {
        for (size_t i = 0; i < size; i += LANES) {
            Floats columns[4];
            load_columns(&sums[i][lane], sizeof(Queries), columns);
            UNROLLED
            for (size_t j = 0; j < 4; j++) {
                if (lane + j >= lanes) break;
                Floats result = columns[j] * factors[lane + j];
                not_finite |= ~(magnitudes(result) < INFINITY);
                store_lanes(results[lane + j] + i, MIN(size - i, LANES), result);
            }
        }
    }
    return largest_lane((Floats)(not_finite & (Words)splat(1)))[0] == 0;
}

INLINE void install_tiles(AttentionKernels *kernels) {
    kernels->tile = tile;
    kernels->softmax_tile = softmax_tile;
    kernels->bias_tile = bias_tile;
    kernels->fill_lanes = fill_lanes;
    kernels->write_lanes = write_lanes;
}

#endif
