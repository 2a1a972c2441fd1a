#include "source/token_rows.h"

/* How many inner axes make up one of `tokens` rows, or 0. */
static int row_axes(SizeTable *sizes, const SourceNode *node, Size tokens) {
    for (int inner = 1; inner <= AXES && node->shape[inner - 1] > 0; inner++) {
        if (size_product(sizes, node->shape + inner, AXES - inner) == tokens) return inner;
    }
    return 0;
}

int64_t row_width(SizeTable *sizes, const SourceNode *node, Size tokens) {
    int inner = row_axes(sizes, node, tokens);
    if (!inner) return 0;
    Size width = size_product(sizes, node->shape, inner);
    return width <= INT32_MAX ? width : 0;
}

Size symbolic_rows(SizeTable *sizes, const SourceNode *node) {
    int inner = 0;
    while (inner < AXES && size_is_constant(node->shape[inner]))
        inner++;
    return size_product(sizes, node->shape + inner, AXES - inner);
}

/* ---- Operands that are stretched ---- */

/* The first axis from `axis` to `end` that is not 1 long, or `end`. */
static int skip_ones(const SourceNode *node, int axis, int end) {
    while (axis < end && node->shape[axis] == 1)
        axis++;
    return axis;
}

/* The same for the first at which two nodes differ. */
static int skip_equal(const SourceNode *a, const SourceNode *b, int axis, int end) {
    while (axis < end && a->shape[axis] == b->shape[axis])
        axis++;
    return axis;
}

RowStretch row_stretch(SizeTable *sizes, const SourceNode *operand, const SourceNode *node, Size tokens) {
    int inner = row_axes(sizes, node, tokens);
    bool per_token = skip_equal(operand, node, inner, AXES) == AXES;
    if (!per_token && skip_ones(operand, inner, AXES) < AXES) return (RowStretch){0};

    int first = skip_ones(operand, 0, inner);
    if (first == inner) return (RowStretch){.width = 1, .times = 1, .per_token = per_token};
    int end = skip_equal(operand, node, first, inner);
    if (skip_ones(operand, end, inner) < inner) return (RowStretch){0};
    return (RowStretch){.width = size_product(sizes, operand->shape, inner),
                        .times = size_product(sizes, node->shape, first),
                        .per_token = per_token};
}

/* ---- Views ---- */

/* The first axis from `axis` to `end` that does not carry on evenly from items of so many floats, or `end`. */
static int skip_dense(SizeTable *sizes, const SourceNode *view, int axis, int end, Size floats) {
    Size stride = size_multiply(sizes, floats, sizeof(float));
    for (; axis < end; axis++) {
        if (view->shape[axis] != 1 && view->layout.strides[axis] != stride) break;
        stride = size_multiply(sizes, stride, view->shape[axis]);
    }
    return axis;
}

RowSlice row_slice(const Source *source, SizeTable *sizes, const SourceNode *view, Size tokens) {
    const SourceNode *whole = source_input(source, view, 0);
    int64_t whole_width = row_width(sizes, whole, tokens);
    int inner = row_axes(sizes, view, tokens);
    Size offset = view->layout.offset;
    if (!whole_width || !inner || whole->type->id != TYPE_F32) return (RowSlice){0};
    if (!size_is_constant(offset) || offset % (Size)sizeof(float)) return (RowSlice){0};
    if (skip_dense(sizes, view, inner, AXES, whole_width) < AXES) return (RowSlice){0};

    int gap = skip_dense(sizes, view, 0, inner, 1);
    int64_t runs = size_product(sizes, view->shape + gap, inner - gap);
    if (whole_width % runs) return (RowSlice){0};
    RowSlice slice = {.length = whole_width / runs,
                      .start = offset / (Size)sizeof(float),
                      .count = size_product(sizes, view->shape, gap)};
    if (skip_dense(sizes, view, gap, inner, slice.length) < inner) return (RowSlice){0};
    return slice.count <= slice.length - slice.start ? slice : (RowSlice){0};
}
