/* Resizing, one axis at a time. OpenVINO's Interpolate differs from ggml at the edges, so the weights are our own. */
#include <math.h>

#include "translate/translator.h"

typedef struct {
    int32_t filter;
    Size from, to;
    float ratio, centre; /* the centre of a pixel is at 0.5, or at 0 where the corners are aligned */
} ResizeAxis;

static Value nearest(Ir *g, Value x, int axis, const ResizeAxis *a) {
    int32_t *indices = ir_scratch(g, a->to);
    if (!indices) return (Value){0};
    for (Size i = 0; i < a->to; i++)
        indices[i] = (int32_t)MIN((Size)((float)i / a->ratio), a->from - 1);
    return ir_gather(g, x, ir_table(g, I32, SHAPE(a->to), indices), axis, 0);
}

static float triangle(float distance) { return fmaxf(1 - distance, 0); }

/* Keys' kernel, with a = -0.75. */
static float cubic(float distance) {
    if (distance <= 1) return (1.25F * distance - 2.25F) * distance * distance + 1;
    return distance < 2 ? -0.75F * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

/* Past the edge the last pixel repeats; but with antialiasing it is left out, and the others count for more. */
static void filter_taps(const ResizeAxis *a, Size pixel, Size taps, int32_t *indices, float *weights) {
    bool antialias = a->filter & DECANT_RESIZE_ANTIALIAS;
    float place = ((float)pixel + a->centre) / a->ratio - a->centre;
    float total = 0;
    float end = place + a->centre + fmaxf(1 / a->ratio, 1) + a->centre; /* where ggml stops, even inside the kernel */
    for (Size i = 0; i < taps; i++) {
        Size at = (Size)floorf(place) - taps / 2 + 1 + i;
        float distance = fabsf((float)at - place);
        if (antialias) distance *= fminf(a->ratio, 1);
        indices[i] = (int32_t)MIN(MAX(at, 0), a->from - 1);
        weights[i] = a->filter == DECANT_RESIZE_BICUBIC ? cubic(distance) : triangle(distance);
        if (antialias && (at != indices[i] || at >= (Size)end)) weights[i] = 0;
        total += weights[i];
    }
    if (antialias && total > 0) {
        for (Size i = 0; i < taps; i++)
            weights[i] /= total;
    }
}

static Value filtered(Ir *g, Value x, int axis, const ResizeAxis *a) {
    Size taps = a->filter == DECANT_RESIZE_BICUBIC ? 4 : 2;
    if (a->filter & DECANT_RESIZE_ANTIALIAS) taps *= (Size)ceilf(1 / a->ratio);
    int32_t *indices = ir_scratch(g, a->to * taps);
    float *weights = ir_scratch(g, a->to * taps);
    if (!indices || !weights) return (Value){0};
    for (Size i = 0; i < a->to; i++)
        filter_taps(a, i, taps, indices + i * taps, weights + i * taps);
    Value pixels = ir_gather(g, x, ir_table(g, I32, SHAPE(a->to, taps), indices), axis, 0);
    Value shares = ir_table(g, F32, axis == 3 ? SHAPE(a->to, taps) : SHAPE(a->to, taps, 1), weights);
    Value sums = ir_reduce(g, IR_REDUCE_SUM, ir_mul(g, pixels, shares), axis + 1);
    return ir_reshape(g, sums, shape_with(ir_shape(g, x), axis, a->to));
}

/* Only the first two axes are filtered. */
Value translate_resize(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    int32_t mode = n->params.resize.mode;
    Value x = in[0];
    for (int i = 0; i < AXES; i++) {
        ResizeAxis a = {
            .filter = mode & ~DECANT_RESIZE_ALIGN_CORNERS, .from = ir_dim(g, x, flipped(i)), .to = n->shape[i]};
        if (a.from == a.to) continue;
        bool is_of_image = i < 2;
        bool aligned = is_of_image && mode & DECANT_RESIZE_ALIGN_CORNERS;
        if (aligned && a.from > 1 && a.to > 1)
            a.ratio = (float)(a.to - 1) / (float)(a.from - 1);
        else
            a.ratio = (float)a.to / (float)a.from;
        a.centre = aligned ? 0 : 0.5F;
        if (is_of_image && a.filter != DECANT_RESIZE_NEAREST)
            x = filtered(g, x, flipped(i), &a);
        else
            x = nearest(g, x, flipped(i), &a);
    }
    return x;
}
