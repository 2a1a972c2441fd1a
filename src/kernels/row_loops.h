/* The loops of rows.h, written once. The file of an instruction set first includes its own vectors_*.h. */
#ifndef KERNELS_ROW_LOOPS_H
#define KERNELS_ROW_LOOPS_H

#include <math.h>

#include "kernels/vectors.h"

/* ---- Going along a row. The function that each of these takes is inlined. ---- */

/* The numbers that are the same along the row, for a function that has any. */
typedef struct {
    float first, second;
} Constants;

typedef Floats LaneFunction(Floats x, Floats y, Constants constants);

INLINE void map_pairs(LaneFunction *function, const float *x, const float *y, Constants constants, size_t count,
                      float *out) {
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        __builtin_prefetch(x + at + ROW_PREFETCH);
        __builtin_prefetch(y + at + ROW_PREFETCH);
        store_lanes(out + at, LANES, function(load_lanes(x + at, LANES), load_lanes(y + at, LANES), constants));
    }
    size_t left = count % LANES;
    if (left)
        store_partial(out + at, left, function(load_partial(x + at, left), load_partial(y + at, left), constants));
}

INLINE void map(LaneFunction *function, const float *x, Constants constants, size_t count, float *out) {
    map_pairs(function, x, x, constants, count, out);
}

/* Four sums run side by side, since each addition must wait for the last. */
INLINE float sum_of(LaneFunction *function, const float *x, Constants constants, size_t count) {
    Floats sums[4] = {0};
    size_t at = 0;
    for (; at + 4 * LANES <= count; at += 4 * LANES) {
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            Floats values = load_lanes(x + at + i * LANES, LANES);
            sums[i] += function(values, values, constants);
        }
    }
    for (; at + LANES <= count; at += LANES) {
        Floats values = load_lanes(x + at, LANES);
        sums[0] += function(values, values, constants);
    }
    Four totals = sum_each(sums);
    float total = totals[0] + totals[1] + totals[2] + totals[3];
    for (; at < count; at++)
        total += function(splat(x[at]), splat(x[at]), constants)[0];
    return total;
}

/* ---- Functions of one value ---- */

INLINE Floats choose(Words condition, Floats if_true, Floats if_false) {
    return (Floats)((condition & (Words)if_true) | (~condition & (Words)if_false));
}

INLINE Floats magnitude(Floats x) { return (Floats)((Words)x & INT32_MAX); }

/* x * sigmoid(z) */
INLINE Floats times_sigmoid(Floats x, Floats z) { return x / (1 + exp_floats(-z)); }

/* (1 + tanh(u)) / 2 is sigmoid(2 * u). */
INLINE Floats gelu_lanes(Floats x, Floats y, Constants unused) {
    const float twice_root_of_2_over_pi = 1.5957691216F;
    return times_sigmoid(x, twice_root_of_2_over_pi * x * multiply_add(0.044715F * x, x, splat(1)));
}

/* erfc(z) is from formula 7.1.26 of Abramowitz and Stegun, and errs by less than 1.5e-7. */
INLINE Floats gelu_erf_lanes(Floats x, Floats y, Constants unused) {
    static const float series[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0};
    Floats z = magnitude(x) * 0.70710678F;
    Floats t = 1 / multiply_add(z, splat(0.3275911F), splat(1));
    Floats tail = 0.5F * polynomial(series, COUNT(series), t) * exp_floats(-z * z);
    return x * choose(x < 0, tail, 1 - tail);
}

/* Near zero the quotient would lose its digits, so a series stands in. */
INLINE Floats tanh_lanes(Floats x, Floats y, Constants unused) {
    static const float series[] = {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    Floats near_zero = x * polynomial(series, COUNT(series), x * x);
    return choose(magnitude(x) < 0.25F, near_zero, 1 - 2 / (1 + exp_floats(2 * x)));
}

INLINE Floats silu_lanes(Floats x, Floats y, Constants unused) { return times_sigmoid(x, x); }
INLINE Floats sigmoid_lanes(Floats x, Floats y, Constants unused) { return times_sigmoid(splat(1), x); }
INLINE Floats softplus_lanes(Floats x, Floats y, Constants unused) { return softplus_floats(x); }
INLINE Floats exp_lanes(Floats x, Floats y, Constants unused) { return exp_floats(x); }
INLINE Floats relu_lanes(Floats x, Floats y, Constants unused) { return larger(splat(0), x); }

static void gelu(const float *x, size_t count, float *out) { map(gelu_lanes, x, (Constants){0}, count, out); }
static void gelu_erf(const float *x, size_t count, float *out) { map(gelu_erf_lanes, x, (Constants){0}, count, out); }
static void silu(const float *x, size_t count, float *out) { map(silu_lanes, x, (Constants){0}, count, out); }
static void sigmoid(const float *x, size_t count, float *out) { map(sigmoid_lanes, x, (Constants){0}, count, out); }
static void softplus(const float *x, size_t count, float *out) { map(softplus_lanes, x, (Constants){0}, count, out); }
static void tanh_row(const float *x, size_t count, float *out) { map(tanh_lanes, x, (Constants){0}, count, out); }
static void exp_row(const float *x, size_t count, float *out) { map(exp_lanes, x, (Constants){0}, count, out); }
static void relu(const float *x, size_t count, float *out) { map(relu_lanes, x, (Constants){0}, count, out); }

/* ---- Arithmetic ---- */

INLINE Floats add_lanes(Floats x, Floats y, Constants unused) { return x + y; }
INLINE Floats sub_lanes(Floats x, Floats y, Constants unused) { return x - y; }
INLINE Floats mul_lanes(Floats x, Floats y, Constants unused) { return x * y; }
INLINE Floats div_lanes(Floats x, Floats y, Constants unused) { return x / y; }
INLINE Floats plus_first(Floats x, Floats y, Constants constants) { return x + constants.first; }
INLINE Floats times_first(Floats x, Floats y, Constants constants) { return x * constants.first; }
INLINE Floats over_first(Floats x, Floats y, Constants constants) { return x / constants.first; }

static void add_row(const float *x, const float *y, size_t count, float *out) {
    map_pairs(add_lanes, x, y, (Constants){0}, count, out);
}

static void sub_row(const float *x, const float *y, size_t count, float *out) {
    map_pairs(sub_lanes, x, y, (Constants){0}, count, out);
}

static void mul_row(const float *x, const float *y, size_t count, float *out) {
    map_pairs(mul_lanes, x, y, (Constants){0}, count, out);
}

static void div_row(const float *x, const float *y, size_t count, float *out) {
    map_pairs(div_lanes, x, y, (Constants){0}, count, out);
}

static void add_number(const float *x, float y, size_t count, float *out) {
    map(plus_first, x, (Constants){.first = y}, count, out);
}

static void sub_number(const float *x, float y, size_t count, float *out) { add_number(x, -y, count, out); }

static void mul_number(const float *x, float y, size_t count, float *out) {
    map(times_first, x, (Constants){.first = y}, count, out);
}

static void div_number(const float *x, float y, size_t count, float *out) {
    map(over_first, x, (Constants){.first = y}, count, out);
}

static void weighted_sum(const float *x, const float *weights, size_t rows, size_t count, float *out) {
    for (size_t at = 0; at < count; at += LANES) {
        size_t lanes = MIN(count - at, LANES);
        Floats sum = {0};
        for (size_t row = 0; row < rows; row++)
            sum = multiply_add(load_lanes(x + row * count + at, lanes), splat(weights[row]), sum);
        store_lanes(out + at, lanes, sum);
    }
}

/* ---- Gated units ---- */

INLINE Floats swiglu_lanes(Floats gate, Floats up, Constants unused) { return times_sigmoid(gate, gate) * up; }

INLINE Floats swiglu_oai_lanes(Floats gate, Floats up, Constants alpha_and_limit) {
    Floats least = splat(-alpha_and_limit.second);
    gate = -larger(least, -gate);
    up = larger(least, -larger(least, -up));
    return times_sigmoid(gate, alpha_and_limit.first * gate) * (up + 1);
}

static void swiglu(const float *gate, const float *up, size_t count, float *out) {
    map_pairs(swiglu_lanes, gate, up, (Constants){0}, count, out);
}

static void swiglu_oai(const float *gate, const float *up, size_t count, float alpha, float limit, float *out) {
    map_pairs(swiglu_oai_lanes, gate, up, (Constants){.first = alpha, .second = limit}, count, out);
}

/* ---- Norms ---- */

INLINE Floats itself(Floats x, Floats y, Constants unused) { return x; }
INLINE Floats exp_beyond_first(Floats x, Floats y, Constants constants) { return exp_floats(x - constants.first); }

static void rms_norm(const float *x, size_t count, float epsilon, float *out) {
    float mean_square = sum_of(mul_lanes, x, (Constants){0}, count) / (float)count;
    mul_number(x, 1 / sqrtf(mean_square + epsilon), count, out);
}

static void layer_norm(const float *x, size_t count, float epsilon, float *out) {
    float mean = sum_of(itself, x, (Constants){0}, count) / (float)count;
    add_number(x, -mean, count, out);
    rms_norm(out, count, epsilon, out);
}

static void softmax(const float *x, size_t count, float *out) {
    float max = x[0];
    for (size_t i = 1; i < count; i++)
        max = MAX(max, x[i]);
    map(exp_beyond_first, x, (Constants){.first = max}, count, out);
    div_number(out, sum_of(itself, out, (Constants){0}, count), count, out);
}

/* ---- RoPE ---- */

INLINE void turn_halves(const float *x, Angles angles, size_t at, size_t count, float *out) {
    Floats cos = load_lanes(angles.cos + at, count);
    Floats sin = load_lanes(angles.sin + at, count);
    Floats a = load_lanes(x + at, count);
    Floats b = load_lanes(x + angles.pairs + at, count);
    store_lanes(out + at, count, a * cos - b * sin);
    store_lanes(out + angles.pairs + at, count, a * sin + b * cos);
}

static void rope_halves(const float *x, Angles angles, float *out) {
    size_t at = 0;
    for (; at + LANES <= angles.pairs; at += LANES)
        turn_halves(x, angles, at, LANES, out);
    if (at < angles.pairs) turn_halves(x, angles, at, angles.pairs % LANES, out);
}

/* Two neighbouring lanes as one integer, whose low half is the first. Shifts then move them in any instruction set. */
enum { LANE_PAIRS = LANES / 2 };
typedef uint64_t LanePairs __attribute__((vector_size(4 * LANES)));

/* Each of `count` floats twice. */
INLINE LanePairs load_twice(const float *from, size_t count) {
    typedef uint32_t HalfVector __attribute__((vector_size(2 * LANES)));
    HalfVector half = {0};
    memcpy(&half, from, count * sizeof *from);
    LanePairs low = __builtin_convertvector(half, LanePairs);
    return low | low << 32;
}

INLINE void turn_neighbours(const float *x, Angles angles, size_t at, size_t count, float *out) {
    const uint64_t sign_of_first = 0x80000000;
    Floats cos = (Floats)load_twice(angles.cos + at, count);
    Floats sin = (Floats)(load_twice(angles.sin + at, count) ^ sign_of_first);
    Floats values = load_lanes(x + 2 * at, 2 * count);
    Floats swapped = (Floats)((LanePairs)values << 32 | (LanePairs)values >> 32);
    store_lanes(out + 2 * at, 2 * count, values * cos + swapped * sin);
}

static void rope_neighbours(const float *x, Angles angles, float *out) {
    size_t at = 0;
    for (; at + LANE_PAIRS <= angles.pairs; at += LANE_PAIRS)
        turn_neighbours(x, angles, at, LANE_PAIRS, out);
    if (at < angles.pairs) turn_neighbours(x, angles, at, angles.pairs % LANE_PAIRS, out);
}

static const RowKernels row_loops = {
    .function = {[FUNCTION_GELU] = gelu,
                 [FUNCTION_GELU_ERF] = gelu_erf,
                 [FUNCTION_SILU] = silu,
                 [FUNCTION_SIGMOID] = sigmoid,
                 [FUNCTION_SOFTPLUS] = softplus,
                 [FUNCTION_TANH] = tanh_row,
                 [FUNCTION_EXP] = exp_row,
                 [FUNCTION_RELU] = relu},
    .softmax = softmax,
    .rms_norm = rms_norm,
    .layer_norm = layer_norm,
    .rope_neighbours = rope_neighbours,
    .rope_halves = rope_halves,
    .with_row = {[ARITHMETIC_ADD] = add_row,
                 [ARITHMETIC_SUB] = sub_row,
                 [ARITHMETIC_MUL] = mul_row,
                 [ARITHMETIC_DIV] = div_row},
    .with_number = {[ARITHMETIC_ADD] = add_number,
                    [ARITHMETIC_SUB] = sub_number,
                    [ARITHMETIC_MUL] = mul_number,
                    [ARITHMETIC_DIV] = div_number},
    .swiglu = swiglu,
    .swiglu_oai = swiglu_oai,
    .weighted_sum = weighted_sum,
};

#endif
