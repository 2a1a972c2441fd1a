/* The kernels that all weight types share, in plain C. */
#include <math.h>

#include "kernels/isa.h"

static float largest_magnitude(const float *x, size_t count) {
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fabsf(x[i]) > largest || isnan(x[i]) ? fabsf(x[i]) : largest;
    return largest;
}

static int32_t bits_of(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* What is not finite stays so in its scale, which passes that on to the result. */
static void quantize_run(const float *x, float largest, int doublings, size_t run, Int8Span *out) {
    bool usable = largest > SMALLEST_ACTIVATION && isfinite(largest);
    float inverse = usable ? 127 / largest : 0;
    int halves[2] = {0};
    for (size_t i = 0; i < RUN; i++) {
        int code = usable ? (int)rintf(x[i] * inverse) : 0;
        halves[i / (RUN / 2)] += code;
        out->codes[run * RUN + i] = (int8_t)(out->form.biased ? code ^ -128 : code);
    }
    int sum = halves[0] + halves[1];
    out->origins[run] = out->form.wide ? ldexpf(SMALLEST_ORIGIN, doublings) : 0;
    out->code_sums[run] = (int16_t)(sum * (1 << doublings));
    out->starts[0][run] = bits_of(out->origins[run]) - 128 * sum;
    out->starts[1][run] = bits_of(out->origins[run]) - 128 * halves[0];
    out->starts[2][run] = bits_of(out->origins[run]) - 128 * halves[1];
    out->scales[run] = largest / 127;
    out->sums[run] = out->scales[run] * (float)sum;
    out->front_sums[run] = out->scales[run] * (float)halves[0];
}

static void quantize_wide_chunk(const float *x, size_t chunk, Int8Span *out) {
    float largest = largest_magnitude(x, CHUNK);
    out->chunk_scales[chunk] = largest / (127 << MOST_DOUBLINGS);
    for (size_t at = 0; at < CHUNK; at += RUN) {
        int halvings = MIN((bits_of(largest) - bits_of(largest_magnitude(x + at, RUN))) / (1 << 23), MOST_DOUBLINGS);
        halvings = MAX(halvings, 0); /* between two NaN */
        quantize_run(x + at, ldexpf(largest, -halvings), MOST_DOUBLINGS - halvings, (chunk * CHUNK + at) / RUN, out);
    }
}

static void quantize_c(const float *x, size_t count, Int8Form form, Int8Span *out) {
    out->form = form;
    if (form.wide) {
        assert(count % CHUNK == 0);
        for (size_t at = 0; at < count; at += CHUNK)
            quantize_wide_chunk(x + at, at / CHUNK, out);
    } else {
        for (size_t at = 0; at < count; at += RUN)
            quantize_run(x + at, largest_magnitude(x + at, RUN), 0, at / RUN, out);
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

static void pack_c(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, Panel *out) {
    memcpy(out, rows, PANEL_ROWS * sizeof *rows);
}

static void tile_c(const Type *type, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                   PanelSums *sums) {
    const Unpacked *rows = (const Unpacked *)panel;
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

static void pack_floats_c(const void *rows, size_t stride, size_t words, size_t top, FloatPanel *out) {
    for (size_t i = 0; i < words; i++) {
        for (size_t r = 0; r < PACK_ROWS; r++)
            memcpy(&out->words[i][top + r], (const char *)rows + r * stride + i * sizeof(float), sizeof(float));
    }
}

static void tile_f32_c(const FloatPanel *panel, size_t words, const FloatSpan *x, size_t tokens, PanelSums *sums) {
    for (size_t t = 0; t < tokens; t++) {
        PanelSums totals = {0};
        for (size_t i = 0; i < words; i++) {
            for (size_t r = 0; r < PANEL_ROWS; r++)
                totals[r] += panel->words[i][r] * x[t].words[i];
        }
        for (size_t r = 0; r < PANEL_ROWS; r++)
            sums[t][r] += totals[r];
    }
}

void install_tiles_c(Kernels *kernels) {
    kernels->quantize = quantize_c;
    kernels->pack = pack_c;
    kernels->tile = tile_c;
    kernels->dot_f32 = dot_f32_c;
    kernels->pack_floats = pack_floats_c;
    kernels->tile_f32 = tile_f32_c;
}
