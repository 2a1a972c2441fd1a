/* The loops for many queries, on pairs of 16-bit integers. Every scale belongs to one row or one query, so a cell that
 * a query cannot see has no effect on its rounding. */
#ifndef KERNELS_ATTENTION_INTEGERS_H
#define KERNELS_ATTENTION_INTEGERS_H

#include <float.h>

#include "kernels/attention_tiles.h"

/* A MultiplyAdd that adds both products of each pair to a 32-bit integer. */
INLINE Floats multiply_add_pairs(Floats a, Floats b, Floats sums);

/* To the nearest. */
INLINE Words round_to_words(Floats x);

INLINE Words make_pairs(Words low, Words high) { return (low & 0xffff) | (Words)((UnsignedWords)high << 16); }

static void integer_tile(const TileProduct *product) {
    multiply_tile((Arithmetic){.accumulate = multiply_add_pairs, .has_pairs = true}, *product);
}

/* ---- Keys and queries ---- */

/* With rows of this Euclidean length no element overflows, and no dot product does, whatever their size. */
enum { ROUNDED_LENGTH = 32000 };

INLINE Floats sum_of_squares(const float *row, size_t size) {
    Floats squares = splat(0);
    for (const Floats *x = (const Floats *)row; x < (const Floats *)(row + size); x++)
        squares = multiply_add(*x, *x, squares);
    return squares;
}

/* Of a row that is not finite, it is not finite either. The addition covers squares that have underflowed. */
INLINE float scale_by_length(float squares) { return sqrtf(squares + FLT_MIN) * (1.0F / ROUNDED_LENGTH); }

/* The first half of a row is paired with the second. */
static void round_rows(float *rows, size_t count, size_t size, size_t step, float *scales) {
    for (size_t first = 0; first < count; first += 4) {
        Floats squares[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            squares[i] = sum_of_squares(rows + (first + i) * step, size);
        }
        Four sums = sum_each(squares);
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            scales[first + i] = scale_by_length(sums[i]);
        }
    }
    size_t half = size / 2 / LANES;
    for (size_t i = 0; i < count; i++) {
        Floats *row = (Floats *)(rows + i * step);
        float inverse = 1 / scales[i];
        for (size_t v = 0; v < half; v++)
            row[v] = (Floats)make_pairs(round_to_words(row[v] * inverse), round_to_words(row[half + v] * inverse));
    }
}

/* ---- Values and weights ---- */

enum {
    VALUE_BITS = 10, /* besides the sign */
    LARGEST_WEIGHT = 16000,
    SMALLEST_VALUE_EXPONENT = -40
};
_Static_assert((int64_t)TILE_COLUMNS *(LARGEST_WEIGHT + 2) << VALUE_BITS <= INT32_MAX, "no sum of values overflows");

enum { FRACTION_BITS = 23, BIAS = 127, NOT_FINITE = 255 };

/* In every lane, the power of two at or below the largest magnitude, or `least`. It is infinite if any is not finite.
 */
INLINE Floats largest_power(const Floats *x, size_t vectors, float least) {
    Floats powers = splat(least);
    for (size_t v = 0; v < vectors; v++)
        powers = larger(powers, (Floats)((Words)x[v] & NOT_FINITE << FRACTION_BITS));
    return largest_lane(powers);
}

INLINE ValueScale scale_of_values(const Floats *row, size_t vectors) {
    int32_t largest = ((Words)largest_power(row, vectors, 0))[0] >> FRACTION_BITS;
    if (largest == NOT_FINITE) return (ValueScale){.exponent = NAN, .inverse = 1};

    int32_t exponent = MAX(largest - BIAS + 1 - VALUE_BITS, SMALLEST_VALUE_EXPONENT);
    ValueScale scale = {.exponent = (float)exponent};
    memcpy(&scale.inverse, &(int32_t){(BIAS - exponent) << FRACTION_BITS}, sizeof scale.inverse);
    return scale;
}

static void round_values(float *rows, size_t count, size_t size, size_t step, ValueScale *scales) {
    for (size_t i = 0; i < count; i++)
        scales[i] = scale_of_values((const Floats *)(rows + i * step), size / LANES);
    for (size_t i = 0; i < count; i += 2) {
        Floats *even = (Floats *)(rows + i * step);
        const Floats *odd = (const Floats *)(rows + (i + 1) * step);
        float even_inverse = scales[i].inverse;
        float odd_inverse = scales[i + 1].inverse;
        for (size_t v = 0; v < size / LANES; v++)
            even[v] = (Floats)make_pairs(round_to_words(even[v] * even_inverse), round_to_words(odd[v] * odd_inverse));
    }
}

/* LARGEST_WEIGHT * 2^x for x <= 0, good to 1e-4. What it gives for a masked cell is too small to change any sum. */
INLINE Floats coarse_weights(Floats x) {
    static const float terms[] = {5.51716704e-2F * LARGEST_WEIGHT, 0.242611143F * LARGEST_WEIGHT,
                                  0.693260987F * LARGEST_WEIGHT, 0.999928072F * LARGEST_WEIGHT};
    x = larger(splat(-100), x);
    Floats rounded = x + EXPONENT_ROUNDER;
    return polynomial(terms, COUNT(terms), x - (rounded - EXPONENT_ROUNDER)) * power_of_rounded(rounded);
}

/* Turns a score into the binary logarithm of its weight times its values' scale, and gives that. */
INLINE Floats take_in_scale(Floats *score, ValueScale scale, bool guarded) {
    Floats exponents = splat(scale.exponent);
    if (guarded) exponents = (Floats)((Words)exponents & (*score != -INFINITY));
    *score = multiply_add(*score, splat(LOG2_E), exponents);
    return *score;
}

/* Gives the largest. */
INLINE Floats take_in_scales(Floats *scores, size_t count, const ValueScale *scales, bool guarded) {
    Floats maxima[4] = {splat(-FLT_MAX), splat(-FLT_MAX), splat(-FLT_MAX), splat(-FLT_MAX)};
    size_t fours = guarded ? 0 : count / 4 * 4;
    for (size_t i = 0; i < fours; i += 4) {
        UNROLLED
        for (size_t j = 0; j < 4; j++) {
            maxima[j] = larger(maxima[j], take_in_scale(&scores[(i + j) * TILE_VECTORS], scales[i + j], false));
        }
    }
    for (size_t i = fours; i < count; i++)
        maxima[0] = larger(maxima[0], take_in_scale(&scores[i * TILE_VECTORS], scales[i], guarded));
    return larger(larger(maxima[0], maxima[1]), larger(maxima[2], maxima[3]));
}

/* The weights are relative to the largest of these columns, and not to the largest so far, or else the many small ones
 * of a long text would all round to zero. */
static void integer_softmax_tile(const TileScores *tile, const ValueScale *scales, bool guarded, float *lane_scales) {
    size_t count = tile->count;
    for (size_t v = 0; v * LANES < tile->lanes; v++) {
        Floats *scores = (Floats *)tile->scores + v;
        Floats top = take_in_scales(scores, count, scales, guarded);
        if (count % 2) scores[count * TILE_VECTORS] = splat(-INFINITY);
        Floats total = splat(0);
        for (size_t i = 0; i < count; i += 2) {
            Floats even = coarse_weights(scores[i * TILE_VECTORS] - top);
            Floats odd = coarse_weights(scores[(i + 1) * TILE_VECTORS] - top);
            total += multiply_add(even, splat(scales[i].inverse), odd * scales[i + 1].inverse);
            scores[i / 2 * TILE_VECTORS] = (Floats)make_pairs(round_to_words(even), round_to_words(odd));
        }

        Floats natural_top = top * (1 / LOG2_E);
        Floats max = larger(((const Floats *)tile->maxima)[v], natural_top);
        Floats scale = exp_nonpositive(natural_top - max) * (1.0F / LARGEST_WEIGHT);
        ((Floats *)lane_scales)[v] = scale;
        advance_softmax(tile, v, max, total * scale);
    }
}

INLINE void install_integers(AttentionKernels *kernels) {
    kernels->integers.round_rows = round_rows;
    kernels->integers.round_values = round_values;
    kernels->integers.tile = integer_tile;
    kernels->integers.softmax_tile = integer_softmax_tile;
}

#endif
