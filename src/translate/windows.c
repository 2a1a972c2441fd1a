/* The ops that slide a window over an image. */
#include <float.h>

#include "translate/translator.h"

/* `x`, whose last `axes` are an image's, as [batch, channels, those]. */
static Shape as_images(Ir *g, Value x, int axes, Size channels) {
    Shape shape = {.rank = 2 + axes, .dims = {1, channels}};
    for (int i = 1; i <= axes; i++)
        shape.dims[shape.rank - i] = ir_dim(g, x, -i);
    size_divides(&g->sizes, ir_count(g, shape), ir_count(g, ir_shape(g, x)), shape.dims);
    return shape;
}

static Value images_of(Ir *g, Value x, int axes, Size channels) {
    return ir_reshape(g, x, as_images(g, x, axes, channels));
}

static Value convolve(Ir *g, IrOp op, const SourceNode *n, Value x, Value kernels, Size channels) {
    Shape shape = shape_with(ir_shape(g, x), 1, channels);
    for (int i = 0; i < window_axes(n); i++)
        shape.dims[shape.rank - 1 - i] = n->shape[i];
    return ir_convolve(g, op, x, kernels, &n->params.window, shape);
}

Value translate_convolution(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    int axes = window_axes(n);
    Size channels = axes == 3 ? n->params.window.channels : ir_dim(g, in[CONV_IMAGE], 1);
    Value x = images_of(g, in[CONV_IMAGE], axes, channels);
    Value kernels = in[CONV_KERNELS];
    if (n->op == OP_CONV_2D_DW) {
        kernels = ir_reshape(g, kernels, SHAPE(channels, 1, 1, ir_dim(g, kernels, 2), ir_dim(g, kernels, 3)));
        return convolve(g, IR_GROUP_CONVOLUTION, n, x, kernels, channels);
    }
    kernels = images_of(g, kernels, axes, channels);
    return convolve(g, IR_CONVOLUTION, n, x, kernels, ir_dim(g, kernels, 0));
}

Value translate_deconvolution(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    int axes = window_axes(n);
    Value kernels = images_of(g, in[CONV_KERNELS], axes, n->shape[axes]);
    Value x = images_of(g, in[CONV_IMAGE], axes, ir_dim(g, kernels, 0));
    return convolve(g, IR_DECONVOLUTION, n, x, kernels, n->shape[axes]);
}

/* Each channel is a deconvolution of its taps with the identity. */
Value translate_col2im(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size channels = n->shape[1];
    Size taps = ir_dim(g, in[0], 3) / channels;
    Value x = ir_transpose(g, ir_reshape(g, in[0], SHAPE(ir_dim(g, in[0], 2), channels, taps)), (int64_t[]){1, 2, 0});
    Value identity = ir_convert(g, compare_places(g, IR_EQUAL, taps, true), F32);
    return convolve(g, IR_DECONVOLUTION, n, x, ir_reshape(g, identity, SHAPE(taps, 1, taps)), 1);
}

/* ---- Windows, laid out one by one ---- */

/* Every sum of one of `count` multiples of `step` and one of `inner`, with the multiples outermost. */
static Value nest_steps(Ir *g, Size count, Size step, Value inner) {
    Value outer = ir_reshape(g, ir_mul(g, ir_range(g, 0, count), ir_size(g, step)), SHAPE(count, 1));
    return ir_flatten(g, ir_add(g, outer, inner));
}

/* From [batch, channels, image] to [batch, channels, places, taps]. `places` and `taps` are in ggml's order. */
static Value windows(Ir *g, const SourceNode *n, Value x, const Size *places, const Size *taps, float padding) {
    const decant_window_params *window = &n->params.window;
    int last = ir_shape(g, x).rank - 1;
    Value starts = ir_i64(g, 0);
    Value offsets = starts;
    Size stride = 1;
    for (int i = 0; i < window_axes(n); i++) {
        x = ir_pad(g, x, last - i, window->padding[i], window->padding[i], padding);
        starts = nest_steps(g, places[i], size_multiply(&g->sizes, stride, window->stride[i]), starts);
        offsets = nest_steps(g, taps[i], size_multiply(&g->sizes, stride, window->dilation[i]), offsets);
        stride = size_multiply(&g->sizes, stride, ir_dim(g, x, last - i));
    }
    Value indices = ir_add(g, ir_reshape(g, starts, SHAPE(ir_dim(g, starts, 0), 1)), offsets);
    return ir_gather(g, ir_reshape(g, x, SHAPE(ir_dim(g, x, 0), ir_dim(g, x, 1), stride)), indices, 2, 0);
}

Value translate_im2col(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    int axes = window_axes(n);
    Size channels = axes == 3 ? n->params.window.channels : ir_dim(g, in[CONV_IMAGE], flipped(axes));
    Value x = images_of(g, in[CONV_IMAGE], axes, channels);
    Size places[] = {n->shape[1], n->shape[2], 1};
    size_divides(&g->sizes, ir_dim(g, x, 0), n->shape[3], &places[2]);
    const Size *taps = source_input(t->source, n, CONV_KERNELS)->shape;
    return ir_transpose(g, windows(g, n, x, places, taps, 0), (int64_t[]){0, 2, 1, 3});
}

static Value pool(Ir *g, IrOp op, const SourceNode *n, Value x, float padding) {
    const int32_t *size = n->params.window.size;
    const Size taps[] = {size[0], size[1]};
    x = images_of(g, x, window_axes(n), 1);
    return ir_reduce(g, op, windows(g, n, x, n->shape, taps, padding), -1);
}

/* An average counts the padding in two dimensions, but not in one. */
Value translate_pool(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    if (!n->params.window.average) return pool(g, IR_REDUCE_MAX, n, in[0], -FLT_MAX);
    if (n->op == OP_POOL_2D) return pool(g, IR_REDUCE_MEAN, n, in[0], 0);
    Value counts = pool(g, IR_REDUCE_SUM, n, ir_broadcast(g, ir_f32(g, 1), SHAPE(ir_dim(g, in[0], 3))), 0);
    return ir_div(g, pool(g, IR_REDUCE_SUM, n, in[0], 0), ir_binary(g, IR_MAXIMUM, counts, ir_f32(g, 1)));
}

/* ---- Tiles, and relative positions in them ---- */

static Size tiles_along(const SourceNode *n, Size length) {
    return (length + n->params.tiles.side - 1) / n->params.tiles.side;
}

Value translate_to_tiles(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size side = n->params.tiles.side;
    Size height = ir_dim(g, in[0], 1);
    Size width = ir_dim(g, in[0], 2);
    Size down = tiles_along(n, height);
    Size across = tiles_along(n, width);
    Value x = ir_pad(g, in[0], 1, 0, down * side - height, 0);
    x = ir_pad(g, x, 2, 0, across * side - width, 0);
    return ir_transpose(g, ir_reshape(g, x, SHAPE(down, side, across, side, n->shape[0])), (int64_t[]){0, 2, 1, 3, 4});
}

Value translate_from_tiles(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size side = n->params.tiles.side;
    Size down = tiles_along(n, n->shape[2]);
    Size across = tiles_along(n, n->shape[1]);
    Value x = ir_reshape(g, in[0], SHAPE(down, across, side, side, n->shape[0]));
    x = ir_transpose(g, x, (int64_t[]){0, 2, 1, 3, 4});
    x = ir_reshape(g, x, SHAPE(down * side, across * side, n->shape[0]));
    return ir_slice(g, ir_slice(g, x, 0, 0, n->shape[2]), 1, 0, n->shape[1]);
}

/* A query and a key get the row for their distance, counted from the most negative. */
Value translate_get_rel_pos(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size side = n->shape[1];
    Value queries = ir_reshape(g, ir_range(g, side - 1, 2 * side - 1), SHAPE(side, 1));
    return ir_gather(g, in[0], ir_sub(g, queries, ir_range(g, 0, side)), 2, 0);
}

/* A query's scores are a square of keys, with one bias for each column and one for each row. */
Value translate_add_rel_pos(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size side = ir_dim(g, in[REL_POS_BY_COLUMN], 3);
    Size queries = size_multiply(&g->sizes, n->shape[1], n->shape[2]);
    Value scores = ir_reshape(g, in[REL_POS_SCORES], SHAPE(queries, side, side));
    scores = ir_add(g, scores, ir_reshape(g, in[REL_POS_BY_ROW], SHAPE(queries, side, 1)));
    return ir_add(g, scores, ir_reshape(g, in[REL_POS_BY_COLUMN], SHAPE(queries, 1, side)));
}
