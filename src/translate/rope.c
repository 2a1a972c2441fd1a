/* Rotary position embeddings. */
#include <math.h>

#include "translate/translator.h"

/* The pair that turns `rotations` times over the original context. */
static float yarn_pair(const decant_rope_params *rope, float rotations) {
    return (float)rope->dims * logf((float)rope->original_context / (rotations * 2 * (float)M_PI)) /
           (2 * logf(rope->base));
}

/* What a pair's frequency is multiplied by. YaRN leaves the fast pairs unscaled, and blends towards the slow ones. */
static float pair_scale(const decant_rope_params *rope, Size pair) {
    if (rope->yarn_mix == 0) return rope->frequency_scale;
    float fast = yarn_pair(rope, rope->yarn_beta_fast);
    float slow = yarn_pair(rope, rope->yarn_beta_slow);
    if (!rope->yarn_unrounded) {
        fast = floorf(fast);
        slow = ceilf(slow);
    }
    fast = fmaxf(fast, 0);
    slow = fminf(slow, (float)rope->dims - 1);
    float slowness = fminf(fmaxf(((float)pair - fast) / fmaxf(slow - fast, 0.001F), 0), 1);
    float unscaled = (1 - slowness) * rope->yarn_mix;
    return rope->frequency_scale * (1 - unscaled) + unscaled;
}

/* Which of its token's four positions a pair follows, and how many pairs of that section come before it. */
static int section_of(const decant_rope_params *rope, Size pair, Size *place) {
    const int32_t *sections = rope->sections;
    *place = pair % (sections[0] + sections[1] + sections[2] + sections[3]);
    if (rope->mode == DECANT_ROPE_IMROPE) { /* the first three take turns, and the fourth gets what they leave */
        int turn = (int)(*place % 3);
        return *place / 3 < sections[turn] ? turn : 3;
    }
    int section = 0;
    while (*place >= sections[section]) {
        *place -= sections[section];
        section++;
    }
    return section;
}

/* The angle of each pair at position 1. */
static Value plain_frequencies(Ir *g, const decant_rope_params *rope) {
    float *frequencies = ir_scratch(g, rope_pairs(rope));
    if (!frequencies) return (Value){0};
    float frequency = 1;
    float ratio = powf(rope->base, -2 / (float)rope->dims);
    for (Size i = 0; i < rope_pairs(rope); i++) {
        Size place = i;
        if (rope->mode == DECANT_ROPE_VISION) section_of(rope, i, &place);
        frequency = place ? frequency * ratio : 1; /* step by step, to round as ggml does */
        frequencies[i] = frequency * pair_scale(rope, i);
    }
    return ir_table(g, F32, SHAPE(1, 1, 1, rope_pairs(rope)), frequencies);
}

/* As [tokens, 1, 1, 1 or pairs]. */
static Value pair_positions(Ir *g, const decant_rope_params *rope, Value positions) {
    Size tokens;
    size_divides(&g->sizes, rope_positions(rope), ir_count(g, ir_shape(g, positions)), &tokens);
    positions = ir_convert(g, positions, F32);
    if (rope_positions(rope) == 1) return ir_reshape(g, positions, SHAPE(tokens, 1, 1, 1));
    int32_t *sections = ir_scratch(g, rope_pairs(rope));
    if (!sections) return (Value){0};
    for (Size i = 0; i < rope_pairs(rope); i++) {
        Size place;
        sections[i] = section_of(rope, i, &place);
    }
    Value by_token = ir_transpose(g, ir_reshape(g, positions, SHAPE(4, tokens, 1, 1)), (int64_t[]){1, 2, 3, 0});
    return ir_gather(g, by_token, ir_table(g, I32, SHAPE(rope_pairs(rope)), sections), 3, 0);
}

Value rope_frequencies(Ir *g, const decant_rope_params *rope, Value factors) {
    Value frequencies = plain_frequencies(g, rope);
    if (!factors.node) return frequencies;
    factors = ir_flatten(g, ir_convert(g, factors, F32));
    return ir_div(g, frequencies, ir_slice(g, factors, 0, 0, rope_pairs(rope)));
}

float rope_magnitude(const decant_rope_params *rope) {
    if (rope->yarn_mix == 0) return rope->magnitude;
    return rope->magnitude * (1 + 0.1F * logf(1 / rope->frequency_scale));
}

RopeTables rope_tables(Ir *g, const decant_rope_params *rope, Value positions, Value factors) {
    Value frequencies = rope_frequencies(g, rope, factors);
    Value angles = ir_mul(g, pair_positions(g, rope, positions), frequencies);
    float magnitude = rope_magnitude(rope);
    return (RopeTables){.cos = ir_scale(g, ir_unary(g, IR_COS, angles), magnitude),
                        .sin = ir_scale(g, ir_unary(g, IR_SIN, angles), magnitude)};
}

/* Reads the last axis as a matrix with that many rows, and transposes it. */
static Value transpose_last(Ir *g, Value x, Size rows) {
    Value matrices = ir_reshape(g, x, SHAPE(ir_dim(g, x, 0), ir_dim(g, x, 1), rows, ir_dim(g, x, 3) / rows));
    return ir_reshape(g, ir_transpose(g, matrices, (int64_t[]){0, 1, 3, 2}), ir_shape(g, x));
}

static bool has_another_rope(const Source *source, const SourceNode *n) {
    for (const SourceNode *other = source->nodes.at; other < vec_end(&source->nodes); other++) {
        if (other->op != n->op) continue;
        bool is_alike = !memcmp(&other->params.rope, &n->params.rope, sizeof n->params.rope);
        if (!is_alike || other->inputs[ROPE_FREQUENCY_FACTORS] != n->inputs[ROPE_FREQUENCY_FACTORS]) return true;
    }
    return false;
}

/* GenAI's NPU pipeline folds the layers into one function, which may hold parts of two layers' RoPEs. It throws if
 * those read one table in some calls and two in others. So where tables differ, each RoPE computes its own. A bound
 * that no position reaches, and that no other RoPE has, keeps them from being merged again. */
static Value positions_for(Ir *g, const Translation *t, const SourceNode *n, Value positions) {
    if (!t->aims.for_npu || !has_another_rope(t->source, n)) return positions;
    Value bound = ir_i64(g, INT32_MAX - (n - t->source->nodes.at));
    return ir_binary(g, IR_MINIMUM, ir_convert(g, positions, I64), bound);
}

/* The CPU plugin also fuses a form with tables of half the width, but reads those wrongly in a model from its cache. */
static Value turn_halves(Ir *g, Value x, Value cos, Value sin) {
    Value half[2];
    ir_halve(g, x, half);
    Value quarter_turn = ir_concat(g, 3, INPUTS(ir_scale(g, half[1], -1), half[0]));
    Value wide_cos = ir_concat(g, 3, INPUTS(cos, cos));
    Value wide_sin = ir_concat(g, 3, INPUTS(sin, sin));
    return ir_add(g, ir_mul(g, x, wide_cos), ir_mul(g, quarter_turn, wide_sin));
}

/* The CPU plugin fuses only the NEOX pairing, of halves, into RoPE. So neighbouring pairs are parted first, and joined
 * again after. Each token is a batch of its own, which needs no transposing and is also the paged layout. */
Value translate_rope(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const decant_rope_params *rope = &n->params.rope;
    Value positions = positions_for(g, t, n, in[ROPE_POSITIONS]);
    RopeTables tables = rope_tables(g, rope, positions, in[ROPE_FREQUENCY_FACTORS]);
    if (n->op == OP_ROPE_BACK) tables.sin = ir_scale(g, tables.sin, -1);
    Size rows = size_multiply(&g->sizes, n->shape[2], n->shape[3]);
    Size end = rope->offset + 2 * rope_pairs(rope);
    Value cos = ir_repeat(g, tables.cos, 0, rows, REPEAT_ALL);
    Value sin = ir_repeat(g, tables.sin, 0, rows, REPEAT_ALL);
    Value x = ir_reshape(g, in[ROPE_HEADS], SHAPE(rows, n->shape[1], 1, n->shape[0]));

    Value pairs = ir_slice(g, x, 3, rope->offset, end - rope->offset);
    bool neighbours = rope->mode == DECANT_ROPE_NORMAL;
    if (neighbours) pairs = transpose_last(g, pairs, rope_pairs(rope));
    Value turned = turn_halves(g, pairs, cos, sin);
    if (neighbours) turned = transpose_last(g, turned, 2);
    Value before = ir_slice(g, x, 3, 0, rope->offset);
    Value after = ir_slice(g, x, 3, end, n->shape[0] - end);
    return ir_concat(g, 3, INPUTS(before, turned, after));
}
