/* The kernels that all weight types share, in plain C. */
#include <math.h>

#include "kernels/isa.h"

static void quantize_c(const float *x, size_t count, bool biased, Int8Span *out) {
    for (size_t run = 0; run < count / RUN; run++, x += RUN) {
        float largest = 0;
        for (size_t i = 0; i < RUN; i++) largest = fabsf(x[i]) > largest || isnan(x[i]) ? fabsf(x[i]) : largest;
        /* A run that is not finite keeps that in its scale, and so passes it on to the result. */
        bool usable = largest > SMALLEST_ACTIVATION && isfinite(largest);
        float scale = largest / 127, inverse = usable ? 127 / largest : 0;
        int halves[2] = {0};
        for (size_t i = 0; i < RUN; i++) {
            int code = usable ? (int)rintf(x[i] * inverse) : 0;
            halves[i / (RUN / 2)] += code;
            out->codes[run * RUN + i] = (int8_t)(biased ? code ^ -128 : code);
        }
        out->scales[run] = scale;
        out->sums[run] = scale * (float)(halves[0] + halves[1]);
        out->front_sums[run] = scale * (float)halves[0];
    }
}

static int plane_of(int code, Plane plane) {
    switch (plane) {
    case PLANE_CENTRED: return code - 16;
    case PLANE_HIGH: return code >> 4;
    case PLANE_LOW: return code & 15;
    default: return code;
    }
}

static void pack_c(const Type *type, const Unpacked rows[PANEL_ROWS], size_t count, Plane plane, Panel *out) {
    for (size_t r = 0; r < PANEL_ROWS; r++) {
        for (size_t g = 0; g < count / type->group; g++) {
            int halves[2] = {0};
            for (size_t i = g * type->group; i < (g + 1) * type->group; i++) {
                int code = plane_of(rows[r].codes[i], plane);
                out->codes[i / 4][r][i % 4] = (int8_t)code;
                halves[i / 2 % 2] += code;
            }
            for (size_t h = 0; h < 2; h++) out->starts[g][r][h] = (int16_t)(-128 * halves[h]); /* may wrap */
            float scale = rows[r].scales[g];
            out->scales[g][r] = plane == PLANE_HIGH ? 16 * scale : scale;
            if (type->has_min) out->mins[g][r] = rows[r].mins[g] - (plane == PLANE_CENTRED ? 16.0F : 0) * scale;
        }
    }
}

static void tile_c(const Type *type, const Panel *panel, size_t count, const Int8Span *x, size_t tokens,
                   PanelSums *sums) {
    for (size_t t = 0; t < tokens; t++) {
        for (size_t g = 0, at = 0; at < count; g++, at += type->group) {
            int dots[PANEL_ROWS] = {0};
            for (size_t i = at; i < at + type->group; i += 4)
                for (size_t r = 0; r < PANEL_ROWS; r++)
                    for (size_t j = 0; j < 4; j++)
                        dots[r] += panel->codes[i / 4][r][j] * ((uint8_t)x[t].codes[i + j] - 128);
            for (size_t r = 0; r < PANEL_ROWS; r++) {
                sums[t][r] += panel->scales[g][r] * x[t].scales[at / RUN] * (float)dots[r];
                if (type->has_min) sums[t][r] -= panel->mins[g][r] * group_sum(&x[t], type->group, g);
            }
        }
    }
}

/* Several partial sums keep the rounding error down, and let the compiler use vectors. */
static float dot_f32_c(const float *a, const float *b, size_t count) {
    float lanes[8] = {0}, total = 0;
    size_t i = 0;
    for (; i + COUNT(lanes) <= count; i += COUNT(lanes))
        for (size_t j = 0; j < COUNT(lanes); j++) lanes[j] += a[i + j] * b[i + j];
    for (; i < count; i++) total += a[i] * b[i];
    for (size_t j = 0; j < COUNT(lanes); j++) total += lanes[j];
    return total;
}

static void tile_f32_c(const float *rows, size_t count, const float *x, size_t stride, size_t tokens, PanelSums *sums) {
    for (size_t t = 0; t < tokens; t++)
        for (size_t r = 0; r < PANEL_ROWS; r++) sums[t][r] += dot_f32_c(rows + r * SPAN, x + t * stride, count);
}

static void swiglu_c(const float *gate, const float *up, size_t count, float *out) {
    for (size_t i = 0; i < count; i++) out[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}

void install_tiles_c(Kernels *kernels) {
    kernels->quantize = quantize_c;
    kernels->pack = pack_c;
    kernels->tile = tile_c;
    kernels->dot_f32 = dot_f32_c;
    kernels->tile_f32 = tile_f32_c;
    kernels->swiglu = swiglu_c;
}
