/* Views, from their strides alone. Where the strides nest, a view is Reshape, Slice and Transpose, which OpenVINO can
 * often skip or fuse. Any other view gathers its elements one by one. */
#include "translate/translator.h"

static Size in_elements(Ir *g, const Type *type, Size bytes) {
    Size blocks;
    if (!size_divides(&g->sizes, type->block_bytes, bytes, &blocks))
        ir_fail(g, DECANT_UNSUPPORTED, "a stride or offset of %s bytes is not a whole number of %s elements",
                size_text(&g->sizes, bytes).text, type->name);
    return size_multiply(&g->sizes, blocks, type->block_weights);
}

/* The step of an axis, in elements. `axis` is OpenVINO's. */
static Size stride_of(Ir *g, const SourceNode *view, int axis) {
    Size bytes = view->layout.strides[flipped(axis)];
    if (axis < AXES - 1 || view->type->block_weights == 1) return in_elements(g, view->type, bytes);
    if (bytes != view->type->block_bytes)
        ir_fail(g, DECANT_UNSUPPORTED, "a view must keep the rows of %s in order", view->type->name);
    return 1;
}

Size view_start(Ir *g, const SourceNode *view) { return in_elements(g, view->type, view->layout.offset); }

Value view_indices(Ir *g, const SourceNode *view) {
    Value indices = ir_reshape(g, ir_size(g, view_start(g, view)), SHAPE(1, 1, 1, 1));
    for (int axis = 0; axis < AXES; axis++) {
        Shape along = SHAPE(1, 1, 1, 1);
        along.dims[axis] = shape_of(view).dims[axis];
        if (along.dims[axis] == 1) continue;
        Value steps = ir_reshape(g, ir_range(g, 0, along.dims[axis]), along);
        indices = ir_add(g, indices, ir_mul(g, steps, ir_size(g, stride_of(g, view, axis))));
    }
    return indices;
}

/* An axis of the view, as a part of an axis of the memory. */
typedef struct {
    int axis;
    Size stride, length, start, extent;
} Cut;

/* The view's axes but those of length 1, each stride a multiple of the next if there is such an order. */
static int sort_axes(Ir *g, const SourceNode *view, Cut cuts[]) {
    int count = 0;
    for (int axis = 0; axis < AXES; axis++) {
        Size length = shape_of(view).dims[axis];
        if (length == 1) continue;
        Cut cut = {.axis = axis, .stride = stride_of(g, view, axis), .length = length};
        int i = count++;
        for (; i && !size_divides(&g->sizes, cut.stride, cuts[i - 1].stride, NULL); i--)
            cuts[i] = cuts[i - 1];
        cuts[i] = cut;
    }
    return count;
}

/* Whether an inner axis ends before the next larger stride. Of symbolic sizes that start at 0, the caller vouches. */
static bool stays_inside(Ir *g, const Cut *cut) {
    if (size_add(&g->sizes, cut->start, cut->length) == cut->extent) return true;
    if (!size_is_constant(cut->start)) return false;
    if (size_is_constant(cut->length) && size_is_constant(cut->extent)) return cut->start + cut->length <= cut->extent;
    return cut->start == 0 && cut->extent != 1;
}

/* Cuts memory of `total` elements along the strides. Returns false if they do not nest. */
static bool nest(Ir *g, Cut cuts[], int count, Size total, Size offset) {
    for (int i = 0; i < count; i++) {
        if (!size_divides(&g->sizes, cuts[i].stride, i ? cuts[i - 1].stride : total, &cuts[i].extent)) return false;
        cuts[i].start = size_divide(&g->sizes, offset, cuts[i].stride, &offset);
        if (i && !stays_inside(g, &cuts[i])) return false;
    }
    return true;
}

static Value cut_out(Ir *g, Value memory, const SourceNode *view) {
    Cut cuts[AXES + 1];
    int axes = sort_axes(g, view, cuts), count = axes;
    if (!axes || cuts[axes - 1].stride != 1)
        cuts[count++] = (Cut){.stride = 1, .length = 1}; /* one of every few elements */
    if (!nest(g, cuts, count, ir_dim(g, memory, 0), view_start(g, view)))
        return ir_gather(g, memory, view_indices(g, view), 0, 0);

    Shape extents = {.rank = count}, lengths = {.rank = axes};
    int64_t order[AXES] = {0};
    for (int i = 0; i < count; i++)
        extents.dims[i] = cuts[i].extent;
    for (int i = 0; i < axes; i++) {
        lengths.dims[i] = cuts[i].length;
        int place = 0;
        for (int j = 0; j < axes; j++)
            place += cuts[j].axis < cuts[i].axis;
        order[place] = i;
    }
    Value x = ir_reshape(g, memory, extents);
    for (int i = 0; i < count; i++)
        x = ir_slice(g, x, i, cuts[i].start, cuts[i].length);
    return ir_transpose(g, ir_reshape(g, x, lengths), order);
}

Value read_view(Ir *g, Value memory, const SourceNode *view) {
    memory = ir_flatten(g, memory);
    Value x = source_is_dense(&g->sizes, view)
                  ? ir_slice(g, memory, 0, view_start(g, view), ir_count(g, shape_of(view)))
                  : cut_out(g, memory, view);
    return ir_reshape(g, x, shape_of(view));
}

Value translate_view(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return read_view(g, in[0], n);
}
