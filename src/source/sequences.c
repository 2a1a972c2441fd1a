/* The rules of the ops that work along a sequence: RoPE, attention and the recurrences. */
#include <math.h>

#include "source/infer.h"

static bool check_rope_mode(Source *source, const decant_rope_params *rope, Size head) {
    if (rope->mode == DECANT_ROPE_NORMAL || rope->mode == DECANT_ROPE_NEOX) return true;
    if (rope->mode != DECANT_ROPE_MROPE && rope->mode != DECANT_ROPE_IMROPE && rope->mode != DECANT_ROPE_VISION)
        return fail(&source->err, DECANT_UNSUPPORTED, "mode %d is not supported", rope->mode);
    int64_t total = 0;
    for (size_t i = 0; i < COUNT(rope->sections); i++)
        total += (uint32_t)rope->sections[i];
    return require(source, total > 0 && total <= head, "sections that fit a head") &&
           require(source, rope->mode != DECANT_ROPE_VISION || 2 * (Size)rope->dims == head, "half a head as its dims");
}

bool infer_rope(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_rope_params *rope = &node->params.rope;
    const SourceNode *x = in[0], *positions = in[1], *factors = in[2];
    if (!check_rope_mode(source, rope, x->shape[0])) return false;
    if (rope->dims < 2 || rope->dims % 2 || rope->offset < 0 || rope->offset + 2 * rope_pairs(rope) > x->shape[0])
        return fail(&source->err, DECANT_BAD_INPUT, "cannot rotate %d of %s values in pairs", rope->dims,
                    size_text(&source->sizes, x->shape[0]).text);
    if (!isgreater(rope->base, 0) || !isgreater(rope->frequency_scale, 0))
        return fail(&source->err, DECANT_BAD_INPUT, "the base and the frequency scale must be positive");
    if (count_of(source, positions) != size_multiply(&source->sizes, x->shape[2], rope_positions(rope)))
        return misfit(source, positions, x);
    return factors->op == OP_NONE || count_of(source, factors) >= rope_pairs(rope) || misfit(source, factors, x);
}

/* A mask may have rows to spare. `x` has tokens on axis 1 and heads on axis 2. */
static bool check_mask(Source *source, const SourceNode *node, const SourceNode *x, const SourceNode *mask) {
    if (node->params.attention.max_bias > 0 &&
        !require(source, mask->op != OP_NONE && x->shape[2] > 0, "a mask and a plain count of heads for ALiBi"))
        return false;
    return mask->op == OP_NONE || mask->shape[1] == x->shape[1] ||
           size_exceeds(&source->sizes, mask->shape[1], x->shape[1]) || misfit(source, mask, x);
}

bool infer_soft_max(Source *source, SourceNode *node, const SourceNode *const in[]) {
    return require(source, node->params.attention.soft_cap == 0, "no cap") && check_mask(source, node, in[0], in[1]);
}

bool infer_attention(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *k = in[1], *v = in[2], *mask = in[3], *rows = in[5];
    if (rows->op != OP_NONE && !require(source, mask->op != OP_NONE && k->shape[3] == 1 && v->shape[3] == 1,
                                        "a mask and one cache for its rows"))
        return false;
    if (mask->op != OP_NONE && mask->shape[0] != (rows->op != OP_NONE ? rows->shape[0] : k->shape[1]))
        return misfit(source, mask, rows->op != OP_NONE ? rows : k);
    return check_mask(source, node, in[0], mask);
}

/* ---- Recurrences ---- */

bool infer_ssm_conv(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *x = in[0]->shape, kernel = in[1]->shape[0];
    return require(source, kernel > 0, "a kernel of plain length") && gives_type(source, node, TYPE_F32) &&
           gives(source, node, x[1], size_subtract(&source->sizes, x[0], kernel - 1), x[2], 1);
}

/* The result is all outputs and then all states, in rows of `width` or, for 0, in one. */
static bool gives_parts(Source *source, SourceNode *node, const Size output[AXES], const Size state[AXES], Size width) {
    SizeTable *sizes = &source->sizes;
    int32_t *snapshots = &node->params.recurrence.snapshots;
    if (!require(source, *snapshots >= 0, "snapshots that are not negative")) return false;
    *snapshots = MAX(*snapshots, 1);
    memcpy(node->parts[0], output, sizeof node->parts[0]);
    memcpy(node->parts[1], state, sizeof node->parts[1]);
    node->parts[1][3] = size_multiply(sizes, state[3], *snapshots);
    node->part_count = 2;
    Size total = size_add(sizes, size_product(sizes, output, AXES), size_product(sizes, node->parts[1], AXES)),
         rows = 1;
    if (width) size_divides(sizes, width, total, &rows);
    return gives_type(source, node, TYPE_F32) && gives(source, node, width ? width : total, rows, 1, 1);
}

bool infer_ssm_scan(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *state = in[0]->shape, *x = in[1]->shape, decays = in[3]->shape[0];
    return require(source, decays == 1 || decays == state[0], "one decay for each head, or one for each state") &&
           require(source, in[6]->op != OP_NONE || state[3] == x[3], "ids, or a state for each sequence") &&
           gives_parts(source, node, x, (Size[]){state[0], state[1], state[2], x[3]}, 0);
}

bool infer_delta_net(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *v = in[2]->shape, gates = in[3]->shape[0];
    return require(source, v[0] > 0 && (gates == 1 || gates == v[0]), "a plain head size, and as many gates or one") &&
           gives_parts(source, node, v, in[5]->shape, size_multiply(&source->sizes, v[0], v[1]));
}

/* The tokens of all sequences share one axis. The state, which is the last input, says how many sequences there are. */
bool infer_rwkv(Source *source, SourceNode *node, const SourceNode *const in[]) {
    SizeTable *sizes = &source->sizes;
    const SourceNode *state = in[node->op == OP_RWKV_WKV7 ? 6 : node->op == OP_RWKV_WKV6 ? 5 : 4];
    Size size = in[0]->shape[0], heads = in[0]->shape[1], sequences = state->shape[1], tokens;
    Size width = size_multiply(sizes, size, heads), state_shape[AXES] = {size, size, heads, sequences};
    if (count_of(source, state) != size_product(sizes, state_shape, AXES) ||
        !size_divides(sizes, sequences, in[0]->shape[2], &tokens))
        return misfit(source, state, in[0]);
    if (node->op == OP_RWKV_WKV6 && count_of(source, in[3]) != width) return misfit(source, in[3], in[0]);
    return gives_parts(source, node, (Size[]){size, heads, tokens, sequences}, state_shape, width);
}
