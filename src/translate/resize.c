/* Resizing, one axis at a time. OpenVINO's Interpolate differs from ggml at the edges, so the weights are our own. */
#include "source/resize_taps.h"
#include "translate/translator.h"

static Value nearest(Ir *g, Value x, int axis, const ResizeAxis *a) {
    int32_t *indices = ir_scratch(g, a->to);
    if (!indices) return (Value){0};
    for (Size i = 0; i < a->to; i++)
        indices[i] = (int32_t)MIN((Size)((float)i / a->ratio), a->from - 1);
    return ir_gather(g, x, ir_table(g, I32, SHAPE(a->to), indices), axis, 0);
}

static Value filtered(Ir *g, Value x, int axis, const ResizeAxis *a) {
    Size taps = resize_tap_count(a);
    int32_t *indices = ir_scratch(g, a->to * taps);
    float *weights = ir_scratch(g, a->to * taps);
    if (!indices || !weights) return (Value){0};
    for (Size i = 0; i < a->to; i++)
        resize_taps(a, i, indices + i * taps, weights + i * taps);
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
        bool is_of_image = i < 2;
        Size from = ir_dim(g, x, flipped(i));
        if (from == n->shape[i]) continue;
        ResizeAxis a = resize_axis(is_of_image ? mode : DECANT_RESIZE_NEAREST, from, n->shape[i]);
        if (a.filter != DECANT_RESIZE_NEAREST)
            x = filtered(g, x, flipped(i), &a);
        else
            x = nearest(g, x, flipped(i), &a);
    }
    return x;
}
