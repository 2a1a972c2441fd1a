/* Layouts, and the rules of the ops that look at memory another way or copy to it. */
#include "source/infer.h"
#include "source/operands.h"

Layout dense_layout(SizeTable *sizes, const Type *type, const Size shape[AXES]) {
    Layout layout = {.strides = {type->block_bytes}};
    Size blocks;
    size_divides(sizes, type->block_weights, shape[0], &blocks);
    layout.strides[1] = size_multiply(sizes, layout.strides[0], blocks);
    for (int i = 2; i < AXES; i++)
        layout.strides[i] = size_multiply(sizes, layout.strides[i - 1], shape[i - 1]);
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
    if (same_count(&source->sizes, node, in[0])) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "cannot reshape %s to %s",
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
    bool seen[AXES] = {false};
    for (int i = 0; i < AXES; i++) {
        uint32_t axis = (uint32_t)node->params.permute.axes[i];
        if (axis >= AXES || seen[axis])
            return fail(&source->err, DECANT_BAD_INPUT, "the axes are not an order of 0 to 3");
        seen[axis] = true;
        node->shape[axis] = in[0]->shape[i];
        node->layout.strides[axis] = in[0]->layout.strides[i];
    }
    node->is_view = true;
    node->layout.offset = in[0]->layout.offset;
    return true;
}

bool infer_transpose(Source *source, SourceNode *node, const SourceNode *const in[]) {
    node->params.permute = (decant_permute_params){{1, 0, 2, 3}};
    return infer_permute(source, node, in);
}

/* With symbolic sizes, only some overruns can be seen. */
static bool check_inside(Source *source, const SourceNode *view, const SourceNode *root) {
    SizeTable *sizes = &source->sizes;
    if (!count_of(source, view)) return true;
    bool backwards = size_exceeds(sizes, 0, view->layout.offset);
    for (int i = 0; i < AXES; i++)
        if (size_exceeds(sizes, 0, view->layout.strides[i])) backwards = true;
    if (!require(source, !backwards, "strides and an offset that are not negative")) return false;
    Size end = size_add(sizes, view->layout.offset, view->type->block_bytes);
    for (int i = 0; i < AXES; i++) {
        Size length = view->shape[i];
        if (i == 0) size_divides(sizes, view->type->block_weights, view->shape[0], &length);
        end = size_add(sizes, end, size_multiply(sizes, size_subtract(sizes, length, 1), view->layout.strides[i]));
    }
    Layout whole = dense_layout(sizes, root->type, root->shape);
    Size bytes = size_multiply(sizes, whole.strides[AXES - 1], root->shape[AXES - 1]);
    if (!size_exceeds(sizes, end, bytes)) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "the view ends past its source's memory");
}

bool infer_view(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_view_params *view = &node->params.view;
    if (!check_shape(source, node->type, view->shape)) return false;
    node->is_view = true;
    memcpy(node->shape, view->shape, sizeof node->shape);
    memcpy(node->layout.strides, view->strides, sizeof view->strides);
    node->layout.offset = size_add(&source->sizes, in[0]->layout.offset, view->offset);
    return check_inside(source, node, &source->nodes.at[in[0]->root]);
}

bool infer_cpy(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *from = in[CPY_FROM];
    const SourceNode *target = in[CPY_TARGET];
    if (target->op == OP_NONE) return gives_type(source, node, node->params.cast.type);
    if (!same_count(&source->sizes, from, target)) return misfit(source, from, target);
    return true;
}

SourceNode source_region(const SourceNode *node, const SourceNode *part) {
    const decant_view_params *view = &node->params.view;
    Layout layout = {.strides = {node->type->block_bytes, view->strides[1], view->strides[2], view->strides[3]},
                     .offset = view->offset};
    SourceNode region = {.type = node->type, .is_view = true, .layout = layout};
    memcpy(region.shape, part->shape, sizeof region.shape);
    return region;
}

bool infer_region(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *whole = in[SET_WHOLE];
    const SourceNode *part = in[SET_PART];
    if (whole->type != part->type) return misfit(source, part, whole);
    SourceNode region = source_region(node, part);
    return check_inside(source, &region, node);
}
