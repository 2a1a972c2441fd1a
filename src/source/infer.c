/* The rules of the ops that compute. They are ggml's, but for sizes that may be symbolic. */
#include "source/infer.h"

#include <math.h>

static bool misfit(Source *source, const SourceNode *a, const SourceNode *b) {
    return fail(&source->err, DECANT_BAD_INPUT, "%s %s%s does not fit %s %s%s", a->name, a->type->name,
                shape_text(&source->sizes, a->shape, AXES).text, b->name, b->type->name,
                shape_text(&source->sizes, b->shape, AXES).text);
}

static bool wrong_type(Source *source, const SourceNode *node, const char *wanted) {
    return fail(&source->err, DECANT_UNSUPPORTED, "input %s is %s, but must be %s", node->name, node->type->name,
                wanted);
}

static bool is_float(Source *source, const SourceNode *node) {
    return (node->type->is_weight && !node->type->bits) || wrong_type(source, node, "a float type");
}

static bool is_numeric(Source *source, const SourceNode *node) {
    return node->type->is_weight || wrong_type(source, node, "one of `decant list types`");
}

static bool is_index(Source *source, const SourceNode *node) {
    return node->type->id == TYPE_I32 || node->type->id == TYPE_I64 || wrong_type(source, node, "an integer type");
}

/* From axis `first` on, `part` goes into `whole` a whole number of times. */
static bool repeats(Source *source, const SourceNode *part, const SourceNode *whole, int first) {
    for (int i = first; i < AXES; i++)
        if (part->shape[i] != whole->shape[i] && !size_divides(&source->sizes, part->shape[i], whole->shape[i], NULL))
            return false;
    return true;
}

static bool gives_f32(SourceNode *node, Size n0, Size n1, Size n2, Size n3) {
    node->type = type_of(TYPE_F32);
    memcpy(node->shape, (Size[]){n0, n1, n2, n3}, sizeof node->shape);
    return true;
}

bool infer_repeating(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return is_float(source, node) && is_float(source, in[1]) &&
           (repeats(source, in[1], in[0], 0) || misfit(source, in[1], in[0]));
}

bool infer_glu(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return is_float(source, node) && is_float(source, in[1]) &&
           (!memcmp(in[0]->shape, in[1]->shape, sizeof node->shape) || misfit(source, in[1], in[0]));
}

bool infer_norm(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return is_float(source, in[0]) &&
           (node->params.norm.epsilon >= 0 || fail(&source->err, DECANT_BAD_INPUT, "epsilon is negative"));
}

bool infer_mul_mat(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *w = in[0], *x = in[1];
    if (!is_numeric(source, w) || !is_float(source, x)) return false;
    if (w->shape[0] != x->shape[0] || !repeats(source, w, x, 2)) return misfit(source, w, x);
    return gives_f32(node, w->shape[1], x->shape[1], x->shape[2], x->shape[3]);
}

bool infer_get_rows(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *table = in[0], *ids = in[1];
    if (!is_numeric(source, table) || !is_index(source, ids)) return false;
    if (table->shape[2] != ids->shape[1] || table->shape[3] != ids->shape[2] || ids->shape[3] != 1)
        return misfit(source, ids, table);
    return gives_f32(node, table->shape[0], ids->shape[0], ids->shape[1], ids->shape[2]);
}

bool infer_set_rows(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *rows = node, *ids = in[1], *target = in[2];
    if (!is_float(source, in[0]) || !is_index(source, ids) || !is_float(source, target)) return false;
    if (rows->shape[0] != target->shape[0] || rows->shape[2] != target->shape[2] || rows->shape[3] != target->shape[3])
        return misfit(source, in[0], target);
    SourceNode one_each = {.shape = {1, ids->shape[0], ids->shape[1], ids->shape[2]}};
    return (ids->shape[0] == rows->shape[1] && ids->shape[3] == 1 && repeats(source, &one_each, rows, 2)) ||
           misfit(source, ids, in[0]);
}

bool infer_rope(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_rope_params *rope = &node->params.rope;
    const SourceNode *x = in[0], *positions = in[1], *factors = in[2];
    if (rope->mode != DECANT_ROPE_NORMAL && rope->mode != DECANT_ROPE_NEOX)
        return fail(&source->err, DECANT_UNSUPPORTED, "mode %d is not supported", rope->mode);
    if (rope->dims < 2 || rope->dims % 2 || rope->dims > x->shape[0])
        return fail(&source->err, DECANT_BAD_INPUT, "cannot rotate %d of %s values in pairs", rope->dims,
                    size_text(&source->sizes, x->shape[0]).text);
    if (!isgreater(rope->base, 0) || !isgreater(rope->frequency_scale, 0))
        return fail(&source->err, DECANT_BAD_INPUT, "the base and the frequency scale must be positive");
    if (!is_float(source, x) || !is_index(source, positions)) return false;
    if (size_product(&source->sizes, positions->shape, AXES) != x->shape[2]) return misfit(source, positions, x);
    if (factors->op == OP_NONE) return true;
    return is_float(source, factors) &&
           (size_product(&source->sizes, factors->shape, AXES) >= rope->dims / 2 || misfit(source, factors, x));
}

/* q is [size, tokens, heads, sequences]; k and v are [size, cells, fewer heads, sequences]. */
bool infer_attention(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *q = in[0], *k = in[1], *v = in[2], *mask = in[3];
    if (!is_float(source, q) || !is_numeric(source, k) || !is_numeric(source, v) || !is_float(source, mask))
        return false;
    if (k->shape[0] != q->shape[0] || !repeats(source, k, q, 2)) return misfit(source, k, q);
    if (v->shape[1] != k->shape[1] || !repeats(source, v, q, 2)) return misfit(source, v, k);
    if (mask->op != OP_NONE &&
        (mask->shape[0] != k->shape[1] || mask->shape[1] != q->shape[1] || !repeats(source, mask, q, 2)))
        return misfit(source, mask, q);
    return gives_f32(node, v->shape[0], q->shape[2], q->shape[1], q->shape[3]);
}
