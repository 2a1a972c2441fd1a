/* RoPE and attention. */
#include <math.h>

#include "translate/translator.h"

/* The pair that turns `rotations` times over the original context. */
static float yarn_pair(const decant_rope_params *rope, float rotations) {
    return (float)rope->dims * logf((float)rope->original_context / (rotations * 2 * (float)M_PI)) /
           (2 * logf(rope->base));
}

/* The angle of each pair at position 1. YaRN leaves the fast pairs unscaled, and blends towards the slow ones. */
static Value rope_frequencies(Ir *g, const decant_rope_params *rope) {
    int pairs = rope->dims / 2;
    float *frequencies = arena_array(&g->arena, (size_t)pairs, sizeof(float), g->err);
    if (!frequencies) return (Value){0};
    float fast = fmaxf(floorf(yarn_pair(rope, rope->yarn_beta_fast)), 0);
    float slow = fminf(ceilf(yarn_pair(rope, rope->yarn_beta_slow)), (float)rope->dims - 1);
    float frequency = 1, ratio = powf(rope->base, -2 / (float)rope->dims);
    for (int i = 0; i < pairs; i++) {
        float slowness = fminf(fmaxf(((float)i - fast) / fmaxf(slow - fast, 0.001F), 0), 1);
        float unscaled = (1 - slowness) * rope->yarn_mix;
        frequencies[i] = frequency * (rope->frequency_scale * (1 - unscaled) + unscaled);
        frequency *= ratio; /* step by step, to round as ggml does */
    }
    return ir_blob(g, (TensorType){F32, SHAPE(1, 1, 1, pairs)}, (Blob){.bytes = frequencies});
}

RopeTables rope_tables(Ir *g, const decant_rope_params *rope, Value positions, Value factors) {
    Value frequencies = rope_frequencies(g, rope);
    if (factors.node) {
        factors = ir_reshape(g, ir_convert(g, factors, F32), SHAPE(1, 1, 1, ir_count(g, ir_shape(g, factors))));
        frequencies = ir_div(g, frequencies, ir_slice(g, factors, 3, 0, rope->dims / 2));
    }
    positions = ir_reshape(g, positions, SHAPE(ir_count(g, ir_shape(g, positions)), 1, 1, 1));
    Value angles = ir_mul(g, ir_convert(g, positions, F32), frequencies);
    RopeTables tables = {ir_unary(g, IR_COS, angles), ir_unary(g, IR_SIN, angles)};
    float magnitude = rope->magnitude * (rope->yarn_mix != 0 ? 1 + 0.1F * logf(1 / rope->frequency_scale) : 1);
    if (magnitude == 1) return tables;
    return (RopeTables){ir_mul(g, tables.cos, ir_f32(g, magnitude)), ir_mul(g, tables.sin, ir_f32(g, magnitude))};
}

/* Reads the last axis as a matrix with that many rows, and transposes it. */
static Value transpose_last(Ir *g, Value x, Size rows) {
    Value matrices = ir_reshape(g, x, SHAPE(ir_dim(g, x, 0), ir_dim(g, x, 1), rows, ir_dim(g, x, 3) / rows));
    return ir_reshape(g, ir_transpose(g, matrices, (int64_t[]){0, 1, 3, 2}), ir_shape(g, x));
}

/* The CPU plugin fuses only the NEOX pairing, of halves, into RoPE. So neighbouring pairs are parted first, and joined
 * again after. Each token is a batch of its own, which needs no transposing and is also the paged layout. */
Value translate_rope(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const decant_rope_params *rope = &n->params.rope;
    RopeTables tables = rope_tables(g, rope, in[1], in[2]);
    Size rows = size_multiply(&g->sizes, n->shape[2], n->shape[3]);
    Value cos = ir_repeat(g, tables.cos, 0, rows, REPEAT_ALL), sin = ir_repeat(g, tables.sin, 0, rows, REPEAT_ALL);
    Value x = ir_reshape(g, in[0], SHAPE(rows, n->shape[1], 1, n->shape[0]));

    Value pairs = ir_slice(g, x, 3, 0, rope->dims), half[2];
    bool neighbours = rope->mode == DECANT_ROPE_NORMAL;
    ir_halve(g, neighbours ? transpose_last(g, pairs, rope->dims / 2) : pairs, half);
    Value first = ir_add(g, ir_mul(g, half[0], cos), ir_mul(g, ir_mul(g, half[1], sin), ir_f32(g, -1)));
    Value second = ir_add(g, ir_mul(g, half[1], cos), ir_mul(g, half[0], sin));
    Value turned = ir_concat(g, 3, INPUTS(first, second));
    if (neighbours) turned = transpose_last(g, turned, 2);
    if (rope->dims == n->shape[0]) return turned;
    return ir_concat(g, 3, INPUTS(turned, ir_slice(g, x, 3, rope->dims, n->shape[0] - rope->dims)));
}

static Value shared_heads(Ir *g, Value x, Value q) {
    return ir_repeat(g, ir_repeat(g, x, 0, ir_dim(g, q, 0), REPEAT_EACH), 1, ir_dim(g, q, 1), REPEAT_EACH);
}

Value translate_attention(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value q = in[0],
          mask = in[3].node ? in[3] : ir_broadcast(g, ir_f32(g, 0), SHAPE(1, 1, ir_dim(g, q, 2), ir_dim(g, in[1], 2)));
    for (int axis = 0; axis < 2; axis++)
        if (ir_dim(g, mask, axis) != 1) mask = ir_repeat(g, mask, axis, ir_dim(g, q, axis), REPEAT_ALL);
    Value heads =
        ir_attention(g, q, shared_heads(g, in[1], q), shared_heads(g, in[2], q), mask, n->params.attention.scale);
    return ir_transpose(g, heads, (int64_t[]){0, 2, 1, 3});
}
