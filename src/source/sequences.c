/* The rules of the ops that work along a sequence: RoPE, attention and the recurrences. */
#include <math.h>

#include "source/infer.h"
#include "source/operands.h"

static bool check_rope_mode(Source *source, const decant_rope_params *rope, Size head) {
    if (rope->mode == DECANT_ROPE_NORMAL || rope->mode == DECANT_ROPE_NEOX) return true;
    if (rope->mode != DECANT_ROPE_MROPE && rope->mode != DECANT_ROPE_IMROPE && rope->mode != DECANT_ROPE_VISION)
        return fail(&source->err, DECANT_UNSUPPORTED, "mode %d is not supported", rope->mode);
    int64_t total = 0;
    for (size_t i = 0; i < COUNT(rope->sections); i++)
        total += (uint32_t)rope->sections[i];
    if (!require(source, total > 0 && total <= head, "sections that fit a head")) return false;
    if (rope->mode != DECANT_ROPE_VISION) return true;
    return require(source, 2 * (Size)rope->dims == head, "half a head as its dims");
}

bool infer_rope(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const decant_rope_params *rope = &node->params.rope;
    const SourceNode *x = in[ROPE_HEADS];
    const SourceNode *positions = in[ROPE_POSITIONS];
    const SourceNode *factors = in[ROPE_FREQUENCY_FACTORS];
    if (!check_rope_mode(source, rope, x->shape[0])) return false;
    if (rope->dims < 2 || rope->dims % 2 || rope->offset < 0 || rope->offset + 2 * rope_pairs(rope) > x->shape[0])
        return fail(&source->err, DECANT_BAD_INPUT, "cannot rotate %d of %s values in pairs", rope->dims,
                    size_text(&source->sizes, x->shape[0]).text);
    if (!isgreater(rope->base, 0) || !isgreater(rope->frequency_scale, 0))
        return fail(&source->err, DECANT_BAD_INPUT, "the base and the frequency scale must be positive");
    if (count_of(source, positions) != size_multiply(&source->sizes, x->shape[2], rope_positions(rope)))
        return misfit(source, positions, x);
    if (factors->op != OP_NONE && count_of(source, factors) < rope_pairs(rope)) return misfit(source, factors, x);
    return true;
}

/* A mask may have rows to spare. `x` has tokens on axis 1 and heads on axis 2. */
static bool check_mask(Source *source, const SourceNode *node, const SourceNode *x, const SourceNode *mask) {
    bool has_mask = mask->op != OP_NONE;
    if (node->params.attention.max_bias > 0) {
        if (!require(source, has_mask && x->shape[2] > 0, "a mask and a plain count of heads for ALiBi")) return false;
    }
    if (!has_mask || mask->shape[1] == x->shape[1]) return true;
    if (size_exceeds(&source->sizes, mask->shape[1], x->shape[1])) return true;
    return misfit(source, mask, x);
}

bool infer_soft_max(Source *source, SourceNode *node, const SourceNode *const in[]) {
    if (!require(source, node->params.attention.soft_cap == 0, "no cap")) return false;
    return check_mask(source, node, in[SOFT_MAX_X], in[SOFT_MAX_MASK]);
}

bool infer_attention(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const SourceNode *k = in[FLASH_K];
    const SourceNode *v = in[FLASH_V];
    const SourceNode *mask = in[FLASH_MASK];
    const SourceNode *rows = in[FLASH_CELLS];
    bool has_mask = mask->op != OP_NONE;
    if (rows->op != OP_NONE) {
        bool has_one_cache = k->shape[3] == 1 && v->shape[3] == 1;
        if (!require(source, has_mask && has_one_cache, "a mask and one cache for its rows")) return false;
        if (mask->shape[0] != rows->shape[0]) return misfit(source, mask, rows);
    } else if (has_mask && mask->shape[0] != k->shape[1]) {
        return misfit(source, mask, k);
    }
    return check_mask(source, node, in[FLASH_Q], mask);
}

/* ---- Recurrences ---- */

bool infer_ssm_conv(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *x = in[SSM_CONV_X]->shape;
    Size kernel = in[SSM_CONV_KERNELS]->shape[0];
    if (!require(source, kernel > 0, "a kernel of plain length")) return false;
    if (!gives_type(source, node, TYPE_F32)) return false;
    return gives(source, node, x[1], size_subtract(&source->sizes, x[0], kernel - 1), x[2], 1);
}

/* The result is all outputs and then all states, in rows of `width` or, for 0, in one. */
static bool gives_parts(Source *source, SourceNode *node, const Size output[AXES], const Size state[AXES], Size width) {
    SizeTable *sizes = &source->sizes;
    int32_t *snapshots = &node->params.recurrence.snapshots;
    if (!require(source, *snapshots >= 0, "snapshots that are not negative")) return false;
    *snapshots = MAX(*snapshots, 1);
    Size *states = node->parts[PART_OF_STATES];
    memcpy(node->parts[PART_OF_OUTPUTS], output, AXES * sizeof *output);
    memcpy(states, state, AXES * sizeof *state);
    states[3] = size_multiply(sizes, state[3], *snapshots);
    node->part_count = COUNT(node->parts);

    Size total = size_add(sizes, size_product(sizes, output, AXES), size_product(sizes, states, AXES));
    if (!gives_type(source, node, TYPE_F32)) return false;
    if (!width) return gives(source, node, total, 1, 1, 1);
    Size rows = 1;
    size_divides(sizes, width, total, &rows);
    return gives(source, node, width, rows, 1, 1);
}

bool infer_ssm_scan(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *state = in[SSM_SCAN_STATES]->shape;
    const Size *x = in[SSM_SCAN_X]->shape;
    Size decays = in[SSM_SCAN_A]->shape[0];
    bool has_ids = in[SSM_SCAN_IDS]->op != OP_NONE;
    if (!require(source, decays == 1 || decays == state[0], "one decay for each head, or one for each state"))
        return false;
    if (!require(source, has_ids || state[3] == x[3], "ids, or a state for each sequence")) return false;
    return gives_parts(source, node, x, (Size[]){state[0], state[1], state[2], x[3]}, 0);
}

bool infer_delta_net(Source *source, SourceNode *node, const SourceNode *const in[]) {
    const Size *v = in[GATED_DELTA_V]->shape;
    Size gates = in[GATED_DELTA_GATE]->shape[0];
    bool fits = v[0] > 0 && (gates == 1 || gates == v[0]);
    if (!require(source, fits, "a plain head size, and as many gates or one")) return false;
    return gives_parts(source, node, v, in[GATED_DELTA_STATE]->shape, size_multiply(&source->sizes, v[0], v[1]));
}

static size_t place_of_state(SourceOp op) {
    switch (op) {
    case OP_RWKV_WKV6: return WKV6_STATE;
    case OP_RWKV_WKV7: return WKV7_STATE;
    default: assert(op == OP_GATED_LINEAR_ATTN); return GLA_STATE;
    }
}

/* The tokens of all sequences share one axis. The state, which is the last input, says how many sequences there are. */
bool infer_rwkv(Source *source, SourceNode *node, const SourceNode *const in[]) {
    SizeTable *sizes = &source->sizes;
    const SourceNode *first = in[0];
    const SourceNode *state = in[place_of_state(node->op)];
    Size size = first->shape[0];
    Size heads = first->shape[1];
    Size sequences = state->shape[1];
    Size width = size_multiply(sizes, size, heads);
    Size state_shape[AXES] = {size, size, heads, sequences};
    if (count_of(source, state) != size_product(sizes, state_shape, AXES)) return misfit(source, state, first);
    Size tokens;
    if (!size_divides(sizes, sequences, first->shape[2], &tokens)) return misfit(source, state, first);
    if (node->op == OP_RWKV_WKV6 && count_of(source, in[WKV6_BONUS]) != width)
        return misfit(source, in[WKV6_BONUS], first);
    return gives_parts(source, node, (Size[]){size, heads, tokens, sequences}, state_shape, width);
}
