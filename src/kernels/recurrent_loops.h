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

/* ---- The delta rule, of Gated DeltaNet and RWKV-7 ---- */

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

/* Each is compiled by itself. */
typedef enum { ONE_DECAY, COLUMN_DECAYS, COLUMN_DECAYS_AND_B } DeltaForm;

/* What a pass keeps in registers. */
typedef struct {
    const float *q, *k, *next_k, *decays, *b;
    Floats decay, changes[PASS_ROWS], recalled_before[PASS_ROWS];
    Floats out[PASS_ROWS], recalled[PASS_ROWS];
} DeltaPass;

INLINE void delta_patch(const StateStrip *strip, Patch patch, DeltaForm form, DeltaPass *pass) {
    Floats q = load_columns(pass->q, patch);
    Floats k = load_columns(pass->k, patch);
    Floats next_k = load_columns(pass->next_k, patch);
    Floats decay = form == ONE_DECAY ? pass->decay : load_columns(pass->decays, patch);
    Floats b = form == COLUMN_DECAYS_AND_B ? load_columns(pass->b, patch) : splat(0);
    UNROLLED
    for (size_t r = 0; r < patch.rows; r++) {
        Floats state = multiply_add(pass->changes[r], k, decay * load_state(strip, patch, r));
        if (form == COLUMN_DECAYS_AND_B) state = multiply_add(pass->recalled_before[r], b, state);
        store_state(strip, patch, r, state);
        pass->out[r] = multiply_add(state, q, pass->out[r]);
        pass->recalled[r] = multiply_add(state, next_k, pass->recalled[r]);
    }
}

INLINE void delta_pass(StateStrip strip, size_t first_row, size_t rows, DeltaForm form, DeltaStep *step) {
    DeltaPass pass = {.q = step->q,
                      .k = step->k,
                      .next_k = step->next_k,
                      .decays = step->decays,
                      .b = step->b,
                      .decay = splat(step->decay)};
    UNROLLED
    for (size_t r = 0; r < rows; r++) {
        pass.changes[r] = splat(step->changes[first_row + r]);
        pass.recalled_before[r] = splat(step->recalled[first_row + r]);
    }
    Patch patch = {.first_row = first_row, .rows = rows, .count = LANES};
    for (; patch.column + LANES <= strip.size; patch.column += LANES)
        delta_patch(&strip, patch, form, &pass);
    patch.count = strip.size % LANES;
    if (patch.count) delta_patch(&strip, patch, form, &pass);
    store_sums(pass.out, patch, step->out);
    store_sums(pass.recalled, patch, step->recalled);
}

INLINE void delta_strip(const StateStrip *strip, DeltaForm form, DeltaStep *step) {
    size_t row = 0;
    for (; row + PASS_ROWS <= strip->rows; row += PASS_ROWS)
        delta_pass(*strip, row, PASS_ROWS, form, step);
    for (; row < strip->rows; row++)
        delta_pass(*strip, row, 1, form, step);
}

static void delta_step(const StateStrip *strip, DeltaStep *step) {
    if (step->b)
        delta_strip(strip, COLUMN_DECAYS_AND_B, step);
    else if (step->decays)
        delta_strip(strip, COLUMN_DECAYS, step);
    else
        delta_strip(strip, ONE_DECAY, step);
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

/* ---- Linear attention. Its sums run down the columns, so one vector of those goes through all rows. ---- */

INLINE void linear_attention_patch(const LinearAttentionStep *step, Patch patch, bool has_bonus, Floats v,
                                   Floats sums[PASS_ROWS]) {
    StateStrip state = {.size = step->size, .from = step->from, .to = step->to};
    UNROLLED
    for (size_t r = 0; r < patch.rows; r++) {
        size_t row = patch.first_row + r;
        Floats kv = step->k[row] * v;
        Floats before = load_state(&state, patch, r);
        Floats after = multiply_add(splat(step->decays[row]), before, kv);
        Floats seen = has_bonus ? multiply_add(splat(step->bonus[row]), kv, before) : after;
        sums[r] = multiply_add(splat(step->q[row]), seen, sums[r]);
        store_state(&state, patch, r, after);
    }
}

INLINE void linear_attention_columns(const LinearAttentionStep *step, size_t column, size_t count, bool has_bonus) {
    Floats sums[PASS_ROWS] = {0};
    Patch patch = {.rows = PASS_ROWS, .column = column, .count = count};
    Floats v = load_columns(step->v, patch);
    for (; patch.first_row + PASS_ROWS <= step->size; patch.first_row += PASS_ROWS)
        linear_attention_patch(step, patch, has_bonus, v, sums);
    for (patch.rows = 1; patch.first_row < step->size; patch.first_row++)
        linear_attention_patch(step, patch, has_bonus, v, sums);
    store_lanes(step->out + column, count, (sums[0] + sums[1] + sums[2] + sums[3]) * step->scale);
}

INLINE void linear_attention_head(LinearAttentionStep step, bool has_bonus) {
    size_t column = 0;
    for (; column + LANES <= step.size; column += LANES)
        linear_attention_columns(&step, column, LANES, has_bonus);
    if (column < step.size) linear_attention_columns(&step, column, step.size % LANES, has_bonus);
}

static void linear_attention_step(const LinearAttentionStep *step) {
    if (step->bonus)
        linear_attention_head(*step, true);
    else
        linear_attention_head(*step, false);
}

static const RecurrentKernels recurrent_loops = {
    .recall = recall, .delta_step = delta_step, .scan_step = scan_step, .linear_attention_step = linear_attention_step};

#endif
