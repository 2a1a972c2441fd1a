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
} ViewCut;

/* The view's axes but those of length 1, each stride a multiple of the next if there is such an order. */
static int sort_axes(Ir *g, const SourceNode *view, ViewCut cuts[]) {
    int count = 0;
    for (int axis = 0; axis < AXES; axis++) {
        Size length = shape_of(view).dims[axis];
        if (length == 1) continue;
        ViewCut cut = {.axis = axis, .stride = stride_of(g, view, axis), .length = length};
        int place = count;
        while (place > 0 && !size_divides(&g->sizes, cut.stride, cuts[place - 1].stride, NULL)) {
            cuts[place] = cuts[place - 1];
            place--;
        }
        cuts[place] = cut;
        count++;
    }
    return count;
}

/* Whether an inner axis ends before the next larger stride. Of symbolic sizes that start at 0, the caller vouches. */
static bool stays_inside(Ir *g, const ViewCut *cut) {
    if (size_add(&g->sizes, cut->start, cut->length) == cut->extent) return true;
    if (!size_is_constant(cut->start)) return false;
    if (size_is_constant(cut->length) && size_is_constant(cut->extent)) return cut->start + cut->length <= cut->extent;
    return cut->start == 0 && cut->extent != 1;
}

/* Cuts memory of `total` elements along the strides. Returns false if they do not nest. */
static bool nest(Ir *g, ViewCut cuts[], int count, Size total, Size offset) {
    for (int i = 0; i < count; i++) {
        Size outer = i > 0 ? cuts[i - 1].stride : total;
        if (!size_divides(&g->sizes, cuts[i].stride, outer, &cuts[i].extent)) return false;
        cuts[i].start = size_divide(&g->sizes, offset, cuts[i].stride, &offset);
        if (i > 0 && !stays_inside(g, &cuts[i])) return false;
    }
    return true;
}

static Value cut_out(Ir *g, Value memory, const SourceNode *view) {
    ViewCut cuts[AXES + 1];
    int axes = sort_axes(g, view, cuts);
    int count = axes;
    if (!axes || cuts[axes - 1].stride != 1)
        cuts[count++] = (ViewCut){.stride = 1, .length = 1}; /* one of every few elements */
    if (!nest(g, cuts, count, ir_dim(g, memory, 0), view_start(g, view)))
        return ir_gather(g, memory, view_indices(g, view), 0, 0);

    Shape extents = {.rank = count};
    Shape lengths = {.rank = axes};
    int64_t order[AXES] = {0};
    for (int i = 0; i < count; i++)
        extents.dims[i] = cuts[i].extent;
    for (int i = 0; i < axes; i++) {
        lengths.dims[i] = cuts[i].length;
        int place = 0;
        for (int j = 0; j < axes; j++)
            if (cuts[j].axis < cuts[i].axis) place++;
        order[place] = i;
    }
    Value x = ir_reshape(g, memory, extents);
    for (int i = 0; i < count; i++)
        x = ir_slice(g, x, i, cuts[i].start, cuts[i].length);
    return ir_transpose(g, ir_reshape(g, x, lengths), order);
}

Value read_view(Ir *g, Value memory, const SourceNode *view) {
    memory = ir_flatten(g, memory);
    Value x;
    if (source_is_dense(&g->sizes, view))
        x = ir_slice(g, memory, 0, view_start(g, view), ir_count(g, shape_of(view)));
    else
        x = cut_out(g, memory, view);
    return ir_reshape(g, x, shape_of(view));
}

Value translate_view(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    return read_view(g, in[0], n);
}
