/* The kernels that all weight types share, in plain C. */
#include <math.h>

#include "kernels/isa.h"

static void quantize_c(const float *x, size_t count, bool biased, Int8Span *out) {
    for (size_t run = 0; run < count / RUN; run++, x += RUN) {
        float largest = 0;
        for (size_t i = 0; i < RUN; i++)
            largest = fabsf(x[i]) > largest || isnan(x[i]) ? fabsf(x[i]) : largest;
        /* A run that is not finite keeps that in its scale, and so passes it on to the result. */
        bool usable = largest > SMALLEST_ACTIVATION && isfinite(largest);
        float inverse = usable ? 127 / largest : 0;
        int halves[2] = {0};
        for (size_t i = 0; i < RUN; i++) {
            int code = usable ? (int)rintf(x[i] * inverse) : 0;
            halves[i / (RUN / 2)] += code;
            out->codes[run * RUN + i] = (int8_t)(biased ? code ^ -128 : code);
        }
        finish_run(out, run, largest / 127, halves[0], halves[1]);
    }
}

static float dot_unpacked(const Type *type, const Unpacked *w, size_t count, const Int8Span *x) {
    float total = 0;
    for (size_t g = 0, at = 0; at < count; g++, at += type->group) {
        int sum = 0;
        for (size_t i = at; i < at + type->group; i++)
            sum += w->codes[i] * x->codes[i];
        total += w->scales[g] * x->scales[at / RUN] * (float)sum;
        if (type->has_min) total -= w->mins[g] * group_sum(x, type->group, g);
    }
    return total;
}

static void tile_c(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, const Int8Span *x, size_t tokens,
                   PanelSums *sums) {
    for (size_t t = 0; t < tokens; t++) {
        for (size_t r = 0; r < PANEL_ROWS; r++)
            sums[t][r] += dot_unpacked(type, &rows[r], count, &x[t]);
    }
}

/* Several partial sums keep the rounding error down, and let the compiler use vectors. */
static float dot_f32_c(const float *a, const float *b, size_t count) {
    float lanes[8] = {0};
    float total = 0;
    size_t i = 0;
    for (; i + COUNT(lanes) <= count; i += COUNT(lanes)) {
        for (size_t j = 0; j < COUNT(lanes); j++)
            lanes[j] += a[i + j] * b[i + j];
    }
    for (; i < count; i++)
        total += a[i] * b[i];
    for (size_t j = 0; j < COUNT(lanes); j++)
        total += lanes[j];
    return total;
}

static void tile_f32_c(const float *rows, size_t count, const float *x, size_t stride, size_t tokens, PanelSums *sums) {
    for (size_t t = 0; t < tokens; t++) {
        for (size_t r = 0; r < PANEL_ROWS; r++)
            sums[t][r] += dot_f32_c(rows + r * SPAN, x + t * stride, count);
    }
}

void install_tiles_c(Kernels *kernels) {
    kernels->quantize = quantize_c;
    kernels->tile = tile_c;
    kernels->dot_f32 = dot_f32_c;
    kernels->tile_f32 = tile_f32_c;
}
