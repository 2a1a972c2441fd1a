/* What rules share, and the rules of the plainer ops. They are ggml's, but for sizes that may be symbolic. */
#include "source/infer.h"

#include <math.h>

#include "source/operands.h"
#include "source/signature.h"

bool check_sizes(Source *source, const Size *sizes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!size_is_valid(&source->sizes, sizes[i]))
            return fail(&source->err, DECANT_BAD_INPUT, "a size is negative, or from another graph");
    }
    return !failed(&source->err);
}

bool check_shape(Source *source, const Type *type, const Size shape[AXES]) {
    if (!check_sizes(source, shape, AXES)) return false;
    for (int i = 0; i < AXES; i++) {
        if (size_exceeds(&source->sizes, 0, shape[i]))
            return fail(&source->err, DECANT_BAD_INPUT, "the shape %s is negative",
                        shape_text(&source->sizes, shape, AXES).text);
    }
    if (size_divides(&source->sizes, type->block_weights, shape[0], NULL)) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "rows of %s are not whole %s blocks",
                size_text(&source->sizes, shape[0]).text, type->name);
}

bool misfit(Source *source, const SourceNode *a, const SourceNode *b) {
    return fail(&source->err, DECANT_BAD_INPUT, "%s %s%s does not fit %s %s%s", a->name, a->type->name,
                shape_text(&source->sizes, a->shape, AXES).text, b->name, b->type->name,
                shape_text(&source->sizes, b->shape, AXES).text);
}

bool require(Source *source, bool condition, const char *what) {
    if (condition) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "it needs %s", what);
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
    for (int i = 0; i < AXES; i++) {
        if (in[0]->type != in[1]->type || (i != axis && in[0]->shape[i] != in[1]->shape[i]))
            return misfit(source, in[1], in[0]);
    }
    node->shape[axis] = size_add(&source->sizes, in[0]->shape[axis], in[1]->shape[axis]);
    return true;
}

bool infer_pad(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_pad_params *pad = &node->params.pad;
    SizeTable *sizes = &source->sizes;
    for (int i = 0; i < AXES; i++) {
        Size most = i == 0 ? size_subtract(sizes, node->shape[0], 1) : 0;
        bool can_reflect = !size_exceeds(sizes, pad->before[i], most) && !size_exceeds(sizes, pad->after[i], most);
        bool fits = node->op != OP_PAD_REFLECT_1D || can_reflect;
        if (!require(source, fits, "padding on axis 0 alone, shorter than a row")) return false;
        node->shape[i] = size_add(sizes, node->shape[i], size_add(sizes, pad->before[i], pad->after[i]));
    }
    return check_shape(source, node->type, node->shape);
}

bool infer_tri(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return require(source, (uint32_t)node->params.tri.part <= DECANT_TRI_LOWER, "one of the four parts");
}

bool infer_get_rows(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Type *type = in[LOOKUP_TABLE]->type;
    if (!type->is_weight) node->type = type;
    return true;
}

/* ---- Arithmetic ---- */

bool infer_arange(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return gives(source, node, node->params.arange.count, 1, 1, 1);
}

bool infer_timestep(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_timestep_params *p = &node->params.timestep;
    if (!require(source, p->width >= 2 && p->max_period > 0, "a width of 2 or more, and a period")) return false;
    if (!gives_type(source, node, TYPE_F32)) return false;
    return gives(source, node, p->width, in[0]->shape[0], 1, 1);
}

bool infer_glu(Source *source, SourceNode *node, const SourceNode *const in[]) {
    if (in[GLU_UP]->op != OP_NONE) return true;
    bool is_even = size_divides(&source->sizes, 2, in[GLU_GATE]->shape[0], &node->shape[0]);
    return require(source, is_even, "rows of even length");
}

bool infer_norm(Source *source, SourceNode *node, const SourceNode *const in[]) {
    if (node->params.norm.epsilon >= 0) return true;
    return fail(&source->err, DECANT_BAD_INPUT, "epsilon is negative");
}

bool infer_group_norm(Source *source, SourceNode *node, const SourceNode *const in[]) {
    if (!infer_norm(source, node, in)) return false;
    return require(source, node->params.norm.groups > 0 && node->shape[2] > 0, "groups, and a plain count of channels");
}

bool infer_top_k(Source *source, SourceNode *node, const SourceNode *const in[]) {
    Size k = node->params.top_k.k;
    bool fits = !size_exceeds(&source->sizes, k, in[0]->shape[0]);
    if (!require(source, fits, "a k of at most the length of a row")) return false;
    return gives(source, node, k, node->shape[1], node->shape[2], node->shape[3]);
}

/* ---- Hyper-connections, of H streams ---- */

/* A token has H weights before, H after, and then the H * H that are mixed here. */
bool infer_hyper_mix(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *mixes = in[HC_COMB_MIXES];
    Size width = mixes->shape[0];
    Size streams = width > 0 ? (Size)sqrt((double)width) : 1;
    bool fits = streams * (streams + 2) == width && in[HC_COMB_SCALES]->shape[0] >= 3;
    if (!require(source, fits, "H * (H + 2) mixes, and 3 scales")) return false;
    int32_t iterations = node->params.hyper.iterations;
    if (!require(source, iterations > 0 && iterations <= 1000, "from 1 to 1000 iterations")) return false;
    return gives(source, node, streams, streams, mixes->shape[1], 1);
}

bool infer_hyper_pre(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *streams = in[HC_PRE_STREAMS];
    const SourceNode *weights = in[HC_PRE_WEIGHTS];
    const Size per_stream[AXES] = {streams->shape[1], streams->shape[2], 1, 1};
    const Size *wanted = node->params.hyper.gated ? streams->shape : per_stream;
    if (memcmp(weights->shape, wanted, sizeof per_stream) != 0) return misfit(source, weights, streams);
    return true;
}
