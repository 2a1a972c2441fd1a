/* The loops of recurrent.h, written once. The file of an instruction set first includes its own vectors_*.h.
 *
 * Each kernel has three levels: a strip, a pass over four of its rows or over one, and one vector of those rows. */
#ifndef KERNELS_RECURRENT_LOOPS_H
#define KERNELS_RECURRENT_LOOPS_H

#include "kernels/vectors.h"

enum { PASS_ROWS = 4 };

/* `count` <= LANES columns of some rows of a strip. */
typedef struct {
    size_t first_row, rows;
    size_t column, count;
} Patch;

INLINE Floats load_state(const StateStrip *strip, Patch patch, size_t r) {
    return load_lanes(strip->from + (patch.first_row + r) * strip->size + patch.column, patch.count);
}

INLINE void store_state(const StateStrip *strip, Patch patch, size_t r, Floats x) {
    store_lanes(strip->to + (patch.first_row + r) * strip->size + patch.column, patch.count, x);
}

INLINE Floats load_columns(const float *vector, Patch patch) { return load_lanes(vector + patch.column, patch.count); }

INLINE void store_sums(const Floats sums[PASS_ROWS], Patch patch, float *out) {
    Four totals = sum_each(sums);
    memcpy(out + patch.first_row, &totals, patch.rows * sizeof *out);
}

/* ---- Gated DeltaNet ---- */

INLINE void recall_patch(const StateStrip *strip, Patch patch, const float *k, Floats sums[PASS_ROWS]) {
    Floats keys = load_columns(k, patch);
    UNROLLED
    for (size_t r = 0; r < patch.rows; r++) {
        sums[r] = multiply_add(load_state(strip, patch, r), keys, sums[r]);
    }
}

INLINE void recall_pass(StateStrip strip, size_t first_row, size_t rows, const float *k, float *recalled) {
    Floats sums[PASS_ROWS] = {0};
    Patch patch = {.first_row = first_row, .rows = rows, .count = LANES};
    for (; patch.column + LANES <= strip.size; patch.column += LANES)
        recall_patch(&strip, patch, k, sums);
    patch.count = strip.size % LANES;
    if (patch.count) recall_patch(&strip, patch, k, sums);
    store_sums(sums, patch, recalled);
}

static void recall(const StateStrip *strip, const float *k, float *recalled) {
    size_t row = 0;
    for (; row + PASS_ROWS <= strip->rows; row += PASS_ROWS)
        recall_pass(*strip, row, PASS_ROWS, k, recalled);
    for (; row < strip->rows; row++)
        recall_pass(*strip, row, 1, k, recalled);
}

/* What a pass keeps in registers. */
typedef struct {
    const float *q, *k, *next_k;
    Floats decay, changes[PASS_ROWS];
    Floats out[PASS_ROWS], recalled[PASS_ROWS];
} DeltaPass;

INLINE void delta_patch(const StateStrip *strip, Patch patch, DeltaPass *pass) {
    Floats q = load_columns(pass->q, patch);
    Floats k = load_columns(pass->k, patch);
    Floats next_k = load_columns(pass->next_k, patch);
    UNROLLED
    for (size_t r = 0; r < patch.rows; r++) {
        Floats state = multiply_add(pass->changes[r], k, pass->decay * load_state(strip, patch, r));
        store_state(strip, patch, r, state);
        pass->out[r] = multiply_add(state, q, pass->out[r]);
        pass->recalled[r] = multiply_add(state, next_k, pass->recalled[r]);
    }
}

INLINE void delta_pass(StateStrip strip, size_t first_row, size_t rows, DeltaStep *step) {
    DeltaPass pass = {.q = step->q, .k = step->k, .next_k = step->next_k, .decay = splat(step->decay)};
    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        pass.changes[r] = splat(step->changes[first_row + r]);
    }
    Patch patch = {.first_row = first_row, .rows = rows, .count = LANES};
    for (; patch.column + LANES <= strip.size; patch.column += LANES)
        delta_patch(&strip, patch, &pass);
    patch.count = strip.size % LANES;
    if (patch.count) delta_patch(&strip, patch, &pass);
    store_sums(pass.out, patch, step->out);
    store_sums(pass.recalled, patch, step->recalled);
}

static void delta_step(const StateStrip *strip, DeltaStep *step) {
    size_t row = 0;
    for (; row + PASS_ROWS <= strip->rows; row += PASS_ROWS)
        delta_pass(*strip, row, PASS_ROWS, step);
    for (; row < strip->rows; row++)
        delta_pass(*strip, row, 1, step);
}

/* ---- Mamba's selective scan ---- */

/* One for each row of a strip. */
typedef struct {
    float steps[STRIP_ROWS];  /* softplus(dt) */
    float inputs[STRIP_ROWS]; /* step * x */
    float decays[STRIP_ROWS]; /* e^(step * a), unless each state has its own */
} ScanFactors;

INLINE void find_scan_factors(size_t rows, const SelectiveScanStep *step, bool for_each_state, ScanFactors *factors) {
    if (!for_each_state) {
        for (size_t row = 0; row < rows; row++)
            factors->decays[row] = *step->a[row];
    }
    for (size_t row = 0; row < rows; row += LANES) {
        size_t count = MIN(rows - row, LANES);
        Floats steps = softplus_floats(load_lanes(step->dt + row, count));
        store_lanes(factors->steps + row, LANES, steps);
        store_lanes(factors->inputs + row, LANES, steps * load_lanes(step->x + row, count));
        if (!for_each_state)
            store_lanes(factors->decays + row, LANES, exp_floats(steps * load_lanes(factors->decays + row, count)));
    }
}

INLINE void scan_patch(const StateStrip *strip, Patch patch, const SelectiveScanStep *step, const ScanFactors *factors,
                       bool for_each_state, Floats sums[PASS_ROWS]) {
    Floats b = load_columns(step->b, patch);
    Floats c = load_columns(step->c, patch);
    UNROLLED
    for (size_t r = 0; r < patch.rows; r++) {
        size_t row = patch.first_row + r;
        Floats decay = for_each_state ? exp_floats(factors->steps[row] * load_columns(step->a[row], patch))
                                      : splat(factors->decays[row]);
        Floats state = multiply_add(splat(factors->inputs[row]), b, decay * load_state(strip, patch, r));
        store_state(strip, patch, r, state);
        sums[r] = multiply_add(state, c, sums[r]);
    }
}

INLINE void scan_pass(StateStrip strip, size_t first_row, size_t rows, const SelectiveScanStep *step,
                      const ScanFactors *factors, bool for_each_state) {
    Floats sums[PASS_ROWS] = {0};
    Patch patch = {.first_row = first_row, .rows = rows, .count = LANES};
    for (; patch.column + LANES <= strip.size; patch.column += LANES)
        scan_patch(&strip, patch, step, factors, for_each_state, sums);
    patch.count = strip.size % LANES;
    if (patch.count) scan_patch(&strip, patch, step, factors, for_each_state, sums);
    store_sums(sums, patch, step->out);
}

INLINE void scan_strip(const StateStrip *strip, const SelectiveScanStep *restrict step, bool for_each_state) {
    ScanFactors factors;
    find_scan_factors(strip->rows, step, for_each_state, &factors);
    size_t row = 0;
    for (; row + PASS_ROWS <= strip->rows; row += PASS_ROWS)
        scan_pass(*strip, row, PASS_ROWS, step, &factors, for_each_state);
    for (; row < strip->rows; row++)
        scan_pass(*strip, row, 1, step, &factors, for_each_state);
}

/* Each case is compiled by itself. */
static void scan_step(const StateStrip *strip, const SelectiveScanStep *step) {
    if (step->decay_for_each_state)
        scan_strip(strip, step, true);
    else
        scan_strip(strip, step, false);
}

static const RecurrentKernels recurrent_loops = {.recall = recall, .delta_step = delta_step, .scan_step = scan_step};

#endif
