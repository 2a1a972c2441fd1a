/* What rules share, and the rules of the plainer ops. They are ggml's, but for sizes that may be symbolic. */
#include "source/infer.h"

#include <math.h>

#include "source/signature.h"

bool check_sizes(Source *source, const Size *sizes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!size_is_valid(&source->sizes, sizes[i]))
            return fail(&source->err, DECANT_BAD_INPUT, "a size is negative, or from another graph");
    return !failed(&source->err);
}

bool check_shape(Source *source, const Type *type, const Size shape[AXES]) {
    if (!check_sizes(source, shape, AXES)) return false;
    for (int i = 0; i < AXES; i++)
        if (size_exceeds(&source->sizes, 0, shape[i]))
            return fail(&source->err, DECANT_BAD_INPUT, "the shape %s is negative",
                        shape_text(&source->sizes, shape, AXES).text);
    return size_divides(&source->sizes, type->block_weights, shape[0], NULL) ||
           fail(&source->err, DECANT_BAD_INPUT, "rows of %s are not whole %s blocks",
                size_text(&source->sizes, shape[0]).text, type->name);
}

bool misfit(Source *source, const SourceNode *a, const SourceNode *b) {
    return fail(&source->err, DECANT_BAD_INPUT, "%s %s%s does not fit %s %s%s", a->name, a->type->name,
                shape_text(&source->sizes, a->shape, AXES).text, b->name, b->type->name,
                shape_text(&source->sizes, b->shape, AXES).text);
}

bool require(Source *source, bool condition, const char *what) {
    return condition || fail(&source->err, DECANT_BAD_INPUT, "it needs %s", what);
}

bool gives(Source *source, SourceNode *node, Size n0, Size n1, Size n2, Size n3) {
    memcpy(node->shape, (Size[]){n0, n1, n2, n3}, sizeof node->shape);
    return check_shape(source, node->type, node->shape);
}

bool gives_type(Source *source, SourceNode *node, decant_type number) {
    const Type *type = type_of(number);
    if (!type || !type_is_plain(type))
        return fail(&source->err, DECANT_UNSUPPORTED, "only a weight can be of type %s", type ? type->name : "unknown");
    node->type = type;
    return true;
}

bool infer_none(Source *source, SourceNode *node, const SourceNode *const in[]) { return true; }

/* ---- Rearranging ---- */

bool infer_repeat(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *shape = node->params.shape.shape;
    if (!gives(source, node, shape[0], shape[1], shape[2], shape[3])) return false;
    for (int i = 0; i < AXES; i++)
        if (!size_divides(&source->sizes, in[0]->shape[i], shape[i], NULL)) return misfit(source, in[0], node);
    return true;
}

bool infer_concat(Source *source, SourceNode *node, const SourceNode *const in[]) {
    int axis = node->params.concat.axis;
    if (!require(source, axis >= 0 && axis < AXES, "an axis from 0 to 3")) return false;
    for (int i = 0; i < AXES; i++)
        if (in[0]->type != in[1]->type || (i != axis && in[0]->shape[i] != in[1]->shape[i]))
            return misfit(source, in[1], in[0]);
    node->shape[axis] = size_add(&source->sizes, in[0]->shape[axis], in[1]->shape[axis]);
    return true;
}

bool infer_pad(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_pad_params *pad = &node->params.pad;
    SizeTable *sizes = &source->sizes;
    for (int i = 0; i < AXES; i++) {
        Size most = i ? 0 : size_subtract(sizes, node->shape[0], 1);
        bool too_wide = size_exceeds(sizes, pad->before[i], most) || size_exceeds(sizes, pad->after[i], most);
        if (node->op == OP_PAD_REFLECT_1D && !require(source, !too_wide, "padding on axis 0 alone, shorter than a row"))
            return false;
        node->shape[i] = size_add(sizes, node->shape[i], size_add(sizes, pad->before[i], pad->after[i]));
    }
    return check_shape(source, node->type, node->shape);
}

bool infer_tri(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return require(source, (uint32_t)node->params.tri.part <= DECANT_TRI_LOWER, "one of the four parts");
}

bool infer_get_rows(Source *source, SourceNode *node, const SourceNode *const in[]) {
    if (!in[0]->type->is_weight) node->type = in[0]->type;
    return true;
}

/* ---- Arithmetic ---- */

bool infer_arange(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return gives(source, node, node->params.arange.count, 1, 1, 1);
}

bool infer_timestep(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_timestep_params *p = &node->params.timestep;
    return require(source, p->width >= 2 && p->max_period > 0, "a width of 2 or more, and a period") &&
           gives_type(source, node, TYPE_F32) && gives(source, node, p->width, in[0]->shape[0], 1, 1);
}

bool infer_glu(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return in[1]->op != OP_NONE ||
           require(source, size_divides(&source->sizes, 2, in[0]->shape[0], node->shape), "rows of even length");
}

bool infer_norm(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return node->params.norm.epsilon >= 0 || fail(&source->err, DECANT_BAD_INPUT, "epsilon is negative");
}

bool infer_group_norm(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return infer_norm(source, node, in) &&
           require(source, node->params.norm.groups > 0 && node->shape[2] > 0, "groups, and a plain count of channels");
}

bool infer_top_k(Source *source, SourceNode *node, const SourceNode *const in[]) {
    Size k = node->params.top_k.k;
    return require(source, !size_exceeds(&source->sizes, k, in[0]->shape[0]), "a k of at most the length of a row") &&
           gives(source, node, k, node->shape[1], node->shape[2], node->shape[3]);
}

/* ---- Hyper-connections, of H streams ---- */

/* A token has H weights before, H after, and then the H * H that are mixed here. */
bool infer_hyper_mix(Source *source, SourceNode *node, const SourceNode *const in[]) {
    Size width = in[0]->shape[0], streams = width > 0 ? (Size)sqrt((double)width) : 1;
    int32_t iterations = node->params.hyper.iterations;
    return require(source, streams * (streams + 2) == width && in[1]->shape[0] >= 3,
                   "H * (H + 2) mixes, and 3 scales") &&
           require(source, iterations > 0 && iterations <= 1000, "from 1 to 1000 iterations") &&
           gives(source, node, streams, streams, in[0]->shape[1], 1);
}

bool infer_hyper_pre(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *x = in[0]->shape, per_stream[AXES] = {x[1], x[2], 1, 1};
    return !memcmp(in[1]->shape, node->params.hyper.gated ? x : per_stream, sizeof per_stream) ||
           misfit(source, in[1], in[0]);
}
