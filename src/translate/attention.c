/* Attention, and the ops that make its masks. Scores are [sequences, heads, tokens, cells]. */
#include <float.h>
#include <math.h>

#include "translate/translator.h"

/* ALiBi: a geometric series over the largest power of two of the heads, and the steps between for the others. */
static Value alibi_slopes(Ir *g, Size heads, float max_bias) {
    Size power_of_two = 1;
    while (2 * power_of_two <= heads)
        power_of_two *= 2;
    float *slopes = ir_scratch(g, heads);
    if (!slopes) return (Value){0};
    for (Size h = 0; h < heads; h++) {
        float step = h < power_of_two ? (float)(h + 1) : (float)(h - power_of_two) + 0.5F;
        slopes[h] = exp2f(-max_bias * step / (float)power_of_two);
    }
    return ir_table(g, F32, SHAPE(heads, 1, 1), slopes);
}

/* What a mask adds to the scores of the queries in `x`. */
static Value mask_bias(Ir *g, const SourceNode *n, Value mask, Value x) {
    Shape shape = ir_shape(g, x);
    shape.dims[3] = ir_dim(g, mask, 3);
    mask = tiled_to(g, ir_slice(g, mask, 2, 0, shape.dims[2]), shape);
    float max_bias = n->params.attention.max_bias;
    if (max_bias > 0) mask = ir_mul(g, mask, alibi_slopes(g, shape.dims[1], max_bias));
    return mask;
}

static Value by_head(Ir *g, Value sinks) { return ir_reshape(g, sinks, SHAPE(1, ir_dim(g, sinks, 3), 1, 1)); }

/* A sink is one more score, whose share is thrown away. */
static Value soft_max(Ir *g, Value scores, Value sinks) {
    if (!sinks.node) return ir_unary(g, IR_SOFTMAX, scores);
    Value column = ir_broadcast(g, by_head(g, sinks), shape_with(ir_shape(g, scores), 3, 1));
    Value shares = ir_unary(g, IR_SOFTMAX, ir_concat(g, 3, INPUTS(scores, column)));
    return ir_slice(g, shares, 3, 0, ir_dim(g, scores, 3));
}

Value translate_soft_max(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value scores = ir_scale(g, in[SOFT_MAX_X], n->params.attention.scale);
    Value mask = in[SOFT_MAX_MASK];
    if (mask.node) scores = ir_add(g, scores, mask_bias(g, n, mask, scores));
    return soft_max(g, scores, in[SOFT_MAX_SINKS]);
}

static Value is_not_negative(Ir *g, Value index) {
    return ir_binary(g, IR_GREATER, ir_convert(g, index, I64), ir_i64(g, -1));
}

/* The CPU plugin's maximum of a row is never below -FLT_MAX, so that counts as hidden too. */
static Value is_visible(Ir *g, Value score) { return ir_binary(g, IR_GREATER, score, ir_f32(g, -FLT_MAX)); }

/* Each sequence's own rows of one shared cache. `rows` is [sequences, cells]. */
static Value pick_cells(Ir *g, Value cache, Value rows) {
    Value heads = ir_reshape(g, cache, SHAPE(ir_dim(g, cache, 1), ir_dim(g, cache, 2), ir_dim(g, cache, 3)));
    Value valid = ir_binary(g, IR_MAXIMUM, ir_convert(g, rows, I64), ir_i64(g, 0));
    return ir_transpose(g, ir_gather(g, heads, valid, 1, 0), (int64_t[]){1, 0, 2, 3});
}

/* OpenVINO's attention has no cap. */
static Value attend(Ir *g, const decant_attention_params *p, Value q, Value k, Value v, Value bias, Value sinks) {
    if (p->soft_cap == 0) {
        if (sinks.node) sinks = by_head(g, sinks);
        return ir_attention(g, q, k, v, bias, p->scale, sinks);
    }
    Value scores = ir_scale(g, ir_mat_mul(g, q, k, TRANSPOSE_B), p->scale / p->soft_cap);
    scores = ir_add(g, ir_scale(g, ir_unary(g, IR_TANH, scores), p->soft_cap), bias);
    return ir_mat_mul(g, soft_max(g, scores, sinks), v, TRANSPOSE_NEITHER);
}

/* Paged attention is causal, and keeps no more of a mask than a window that goes straight into the op. */
static const char *what_paging_loses(const SourceNode *mask) {
    if (mask->input.reach == DECANT_REACH_CHUNK) return "paged attention has no chunks";
    if (mask->input.images_both_ways) return "paged attention is causal within an image too";
    if (mask->input.distances) return "paging would drop the distances in a mask";
    bool has_cache = mask->shape[0] != mask->shape[1];
    if (mask->input.reach == DECANT_REACH_BOTH_WAYS && has_cache) return "paged attention is always causal";
    if (mask->input.window && mask->type->id != TYPE_F32) return "paging would drop a window whose mask is not f32";
    return NULL;
}

const char *obstacle_to_paging(const Source *source, const SourceNode *n) {
    const SourceNode *mask = source_input(source, n, FLASH_MASK);
    if (n->params.attention.soft_cap != 0) return "paged attention has no soft-cap";
    if (n->params.attention.max_bias > 0) return "paging would drop the ALiBi biases";
    if (mask->op == OP_INPUT && what_paging_loses(mask)) return what_paging_loses(mask);
    bool alike = source_first(source, OP_FLASH_ATTN_EXT)->shape[1] == n->shape[1];
    return alike ? NULL : "paged attention gives wrong results for layers that differ in their count of heads";
}

/* A condition with one value for each query, spread over its result. With AVX-512, OpenVINO fuses the step that follows
 * attention, and misreads an operand that has just one value for a head of 128 or more. */
static Value for_whole_head(Ir *g, Value condition, Value heads) {
    return ir_broadcast(g, condition, shape_with(ir_shape(g, condition), 3, ir_dim(g, heads, 3)));
}

/* ---- Cells that are not finite. OpenVINO gives a masked cell the weight 0, but multiplies it all the same. ---- */

/* Not by Greater, which the CPU plugin makes true for NaN. */
static Value is_finite(Ir *g, Value x) { return ir_binary(g, IR_EQUAL, ir_sub(g, x, x), ir_f32(g, 0)); }

static Value finite_or_zero(Ir *g, Value x) { return ir_select(g, is_finite(g, x), x, ir_f32(g, 0)); }

/* 1 for each cell that is not finite in some head, and else 0, as [sequences, 1, 1, cells]. */
static Value bad_cells(Ir *g, Value cache, Value q) {
    Value flags = ir_select(g, is_finite(g, cache), ir_f32(g, 0), ir_f32(g, 1));
    flags = ir_reduce(g, IR_REDUCE_MAX, ir_reduce(g, IR_REDUCE_MAX, flags, 3), 1);
    flags = ir_reshape(g, flags, SHAPE(ir_dim(g, cache, 0), 1, 1, ir_dim(g, cache, 2)));
    return shared_by(g, flags, ir_slice(g, q, 1, 0, 1));
}

/* Attends with zeroes in place of such elements, and gives NaN to each query that sees one. */
static Value attend_guarded(Ir *g, const decant_attention_params *p, Value q, Value k, Value v, Value bias,
                            Value sinks) {
    Value clean_k = shared_by(g, finite_or_zero(g, k), q);
    Value clean_v = shared_by(g, finite_or_zero(g, v), q);
    Value heads = attend(g, p, q, clean_k, clean_v, bias, sinks);
    Value bad = ir_add(g, bad_cells(g, k, q), bad_cells(g, v, q));
    Value seen = ir_reduce(g, IR_REDUCE_MAX, ir_select(g, is_visible(g, bias), bad, ir_f32(g, 0)), -1);
    Value sees_bad = for_whole_head(g, ir_binary(g, IR_GREATER, seen, ir_f32(g, 0)), heads);
    return ir_select(g, sees_bad, ir_f32(g, NAN), heads);
}

/* ---- The op ---- */

static void list_caches(Ir *g, const Source *source, const SourceNode *n) {
    const SourceNode *keys = &source->nodes.at[source_input(source, n, FLASH_K)->root];
    const SourceNode *values = &source->nodes.at[source_input(source, n, FLASH_V)->root];
    if (!source_is_written_cache(keys) || !source_is_written_cache(values)) return;
    (void)vec_push(&g->attended, keys->name, g->err);
    (void)vec_push(&g->attended, values->name, g->err);
}

Value translate_attention(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value q = in[FLASH_Q];
    Value k = in[FLASH_K];
    Value v = in[FLASH_V];
    Value mask = in[FLASH_MASK];
    Value sinks = in[FLASH_SINKS];
    Value rows = in[FLASH_CELLS];
    list_caches(g, t->source, n);

    Value bias;
    if (mask.node)
        bias = mask_bias(g, n, mask, q);
    else
        bias = ir_broadcast(g, ir_f32(g, 0), SHAPE(1, 1, ir_dim(g, q, 2), ir_dim(g, k, 2)));
    if (rows.node) {
        Size sequences = ir_dim(g, rows, 2);
        Size cells = ir_dim(g, rows, 3);
        k = pick_cells(g, k, ir_reshape(g, rows, SHAPE(sequences, cells)));
        v = pick_cells(g, v, ir_reshape(g, rows, SHAPE(sequences, cells)));
        Value has_row = is_not_negative(g, ir_reshape(g, rows, SHAPE(sequences, 1, 1, cells)));
        bias = ir_select(g, has_row, bias, ir_f32(g, -INFINITY));
    }
    const decant_attention_params *params = &n->params.attention;
    Value heads;
    if (t->aims.guards_cells && mask.node)
        heads = attend_guarded(g, params, q, k, v, bias, sinks);
    else
        heads = attend(g, params, q, shared_by(g, k, q), shared_by(g, v, q), bias, sinks);

    /* A token that sees no key gets zeroes. With a mask that adapt-to-genai makes, every token sees one. But where
     * paging would lose the mask's meaning, this second reader makes that pass refuse the model. */
    const SourceNode *given = source_input(t->source, n, FLASH_MASK);
    bool is_made = t->aims.makes_masks && given->op == OP_INPUT && given->input.role == DECANT_ROLE_MASK;
    const char *obstacle = obstacle_to_paging(t->source, n);
    if (!obstacle && !g->not_pageable) obstacle = t->aims.obstacle_to_paging;
    if (obstacle) g->not_pageable = obstacle;
    if (mask.node && (!is_made || obstacle)) {
        Value sees_any = is_visible(g, ir_reduce(g, IR_REDUCE_MAX, bias, -1));
        heads = ir_select(g, for_whole_head(g, sees_any, heads), heads, ir_f32(g, 0));
    }
    return ir_transpose(g, heads, (int64_t[]){0, 2, 1, 3});
}

/* ---- Sparse attention ---- */

/* A key's score is the weighted sum, over the heads, of what is positive of its product with the query. */
Value translate_indexer(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size cells = n->shape[0];
    Size tokens = n->shape[1];
    Size sequences = n->shape[3];
    Value keys = ir_reshape(g, in[INDEXER_K], SHAPE(sequences, 1, cells, ir_dim(g, in[INDEXER_K], 3)));
    Value products = ir_unary(g, IR_RELU, ir_mat_mul(g, in[INDEXER_Q], keys, TRANSPOSE_B));
    Value weights = ir_reshape(g, in[INDEXER_WEIGHTS], SHAPE(sequences, tokens, 1, ir_dim(g, in[INDEXER_WEIGHTS], 3)));
    Value scores = ir_reshape(g, ir_mat_mul(g, weights, products, TRANSPOSE_NEITHER), shape_of(n));
    return ir_add(g, scores, tiled_to(g, in[INDEXER_MASK], shape_of(n)));
}

static Value is_below(Ir *g, Value index, Size limit) {
    return ir_binary(g, IR_LOGICAL_AND, is_not_negative(g, index), ir_binary(g, IR_GREATER, ir_size(g, limit), index));
}

/* The cells that the picks stand for, with -1 for a pick that is out of range or has no score. */
static Value picked_cells(Ir *g, Value picks, Value scores, Value blocks) {
    if (!scores.node && !blocks.node) return picks;
    Size limit = blocks.node ? ir_dim(g, blocks, 2) : ir_dim(g, scores, 3);
    Value valid = is_below(g, picks, limit);
    picks = ir_select(g, valid, picks, ir_i64(g, 0));
    if (scores.node) valid = ir_binary(g, IR_LOGICAL_AND, valid, is_visible(g, ir_gather(g, scores, picks, 3, 3)));
    if (!blocks.node) return ir_select(g, valid, picks, ir_i64(g, -1));

    Shape shape = ir_shape(g, picks);
    Size block = ir_dim(g, blocks, 3);
    Value table = ir_reshape(g, ir_convert(g, blocks, I64), SHAPE(ir_dim(g, blocks, 2), block));
    Value cells = ir_select(g, ir_reshape(g, valid, SHAPE(ir_count(g, shape), 1)),
                            ir_gather(g, table, ir_flatten(g, picks), 0, 0), ir_i64(g, -1));
    return ir_reshape(g, cells, shape_with(shape, 3, size_multiply(&g->sizes, shape.dims[3], block)));
}

/* Keeps the mask at the picked and the extra cells. Those out of range mark one spare cell at the end. */
Value translate_top_k_mask(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size width = n->shape[0];
    Value picks = ir_convert(g, in[TOP_K_MASK_PICKS], I64);
    Value cells = picked_cells(g, picks, in[TOP_K_MASK_SCORES], in[TOP_K_MASK_BLOCKS]);
    Value extra = in[TOP_K_MASK_EXTRA_CELLS];
    if (extra.node) cells = ir_concat(g, 3, INPUTS(cells, ir_convert(g, extra, I64)));
    cells = ir_select(g, is_below(g, cells, width), cells, ir_size(g, width));
    Value hidden = ir_broadcast(g, ir_f32(g, -INFINITY), shape_with(shape_of(n), 3, size_add(&g->sizes, width, 1)));
    Value marks = ir_emit(g, IR_SCATTER_ELEMENTS, ir_type(g, hidden), NULL,
                          INPUTS(hidden, cells, ir_broadcast(g, ir_f32(g, 0), ir_shape(g, cells)), ir_i64(g, 3)));
    return ir_add(g, ir_slice(g, marks, 3, 0, width), tiled_to(g, in[TOP_K_MASK_MASK], shape_of(n)));
}
