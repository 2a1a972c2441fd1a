/* Layouts, and the ops that only look at memory another way. */
#include "source/infer.h"

Layout dense_layout(SizeTable *sizes, const Type *type, const Size shape[AXES]) {
    Layout layout = {.strides = {type->block_bytes}};
    Size blocks;
    size_divides(sizes, type->block_weights, shape[0], &blocks);
    for (int i = 1; i < AXES; i++)
        layout.strides[i] = size_multiply(sizes, layout.strides[i - 1], i == 1 ? blocks : shape[i - 1]);
    return layout;
}

bool source_is_dense(SizeTable *sizes, const SourceNode *node) {
    Layout dense = dense_layout(sizes, node->type, node->shape);
    for (int i = 0; i < AXES; i++)
        if (node->shape[i] != 1 && node->layout.strides[i] != dense.strides[i]) return false;
    return true;
}

static bool same_count(SizeTable *sizes, const SourceNode *a, const SourceNode *b) {
    return size_product(sizes, a->shape, AXES) == size_product(sizes, b->shape, AXES);
}

bool source_is_reshape(const Source *source, SizeTable *sizes, const SourceNode *node) {
    return node->is_view && !node->layout.offset && source_is_dense(sizes, node) &&
           same_count(sizes, node, source_input(source, node, 0));
}

bool infer_cont(Source *source, SourceNode *node, const SourceNode *const in[]) {
    memcpy(node->shape, node->params.shape.shape, sizeof node->shape);
    if (!check_shape(source, node->type, node->shape)) return false;
    return same_count(&source->sizes, node, in[0]) || fail(&source->err, DECANT_BAD_INPUT, "cannot reshape %s to %s",
                                                           shape_text(&source->sizes, in[0]->shape, AXES).text,
                                                           shape_text(&source->sizes, node->shape, AXES).text);
}

bool infer_reshape(Source *source, SourceNode *node, const SourceNode *const in[]) {
    if (!infer_cont(source, node, in)) return false;
    if (!source_is_dense(&source->sizes, in[0]))
        return fail(&source->err, DECANT_BAD_INPUT, "the source is not contiguous; use CONT");
    node->is_view = true;
    node->layout = dense_layout(&source->sizes, node->type, node->shape);
    node->layout.offset = in[0]->layout.offset;
    return true;
}

bool infer_permute(Source *source, SourceNode *node, const SourceNode *const in[]) {
    unsigned seen = 0;
    for (int i = 0; i < AXES; i++) {
        uint32_t axis = (uint32_t)node->params.permute.axes[i];
        if (axis >= AXES || seen >> axis & 1)
            return fail(&source->err, DECANT_BAD_INPUT, "the axes are not an order of 0 to 3");
        seen |= 1U << axis;
        node->shape[axis] = in[0]->shape[i];
        node->layout.strides[axis] = in[0]->layout.strides[i];
    }
    node->is_view = true;
    node->layout.offset = in[0]->layout.offset;
    return true;
}

/* Only a view of known extent, on memory of known size, can be seen to overrun. */
static bool overruns(Source *source, const SourceNode *view, const SourceNode *root) {
    SizeTable *sizes = &source->sizes;
    if (!size_product(sizes, view->shape, AXES)) return false;
    Size end = size_add(sizes, view->layout.offset, view->type->block_bytes), length;
    for (int i = 0; i < AXES; i++) {
        size_divides(sizes, i ? 1 : view->type->block_weights, view->shape[i], &length);
        end = size_add(sizes, end, size_multiply(sizes, size_subtract(sizes, length, 1), view->layout.strides[i]));
    }
    Size bytes = size_multiply(sizes, root->layout.strides[AXES - 1], root->shape[AXES - 1]);
    return size_is_constant(end) && size_is_constant(bytes) && end > bytes;
}

bool infer_view(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_view_params *view = &node->params.view;
    if (!check_shape(source, node->type, view->shape) || !check_sizes(source, view->strides, AXES) ||
        !check_sizes(source, &view->offset, 1))
        return false;
    node->is_view = true;
    memcpy(node->shape, view->shape, sizeof node->shape);
    memcpy(node->layout.strides, view->strides, sizeof view->strides);
    node->layout.offset = size_add(&source->sizes, in[0]->layout.offset, view->offset);
    return !overruns(source, node, &source->nodes.at[in[0]->root]) ||
           fail(&source->err, DECANT_BAD_INPUT, "the view ends past its source's memory");
}
