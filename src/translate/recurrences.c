/* The ops that carry a state from token to token.
 *
 * A step sees each head's state as a matrix, in [1, sequences, heads, rows, columns], and each of a token's vectors as
 * one row or one column of that. So a step is sums and broadcast products, and needs no reshaping. */
#include <math.h>

#include "translate/translator.h"

typedef Value Rule(Ir *g, const Value x[], Value *state);

static Value sum(Ir *g, Value x, int axis) { return ir_reduce(g, IR_REDUCE_SUM, x, axis); }
static Value times_row(Ir *g, Value matrix, Value row) { return sum(g, ir_mul(g, matrix, row), -1); }
static Value times_column(Ir *g, Value matrix, Value column) { return sum(g, ir_mul(g, matrix, column), -2); }

/* Vectors in [sequences, tokens, heads, size], as the scan takes them. `n` says how many sequences and tokens. */
static Value by_token(Ir *g, const SourceNode *n, Value x, bool as_columns) {
    Size sequences = n->parts[0][3], tokens = n->parts[0][2], heads = ir_dim(g, x, 2), size = ir_dim(g, x, 3);
    x = ir_transpose(g, ir_reshape(g, x, SHAPE(sequences, tokens, heads, size)), (int64_t[]){1, 0, 2, 3});
    return ir_reshape(g, x, SHAPE(tokens, sequences, heads, as_columns ? size : 1, as_columns ? 1 : size));
}
static Value rows(Ir *g, const SourceNode *n, Value x) { return by_token(g, n, x, false); }
static Value columns(Ir *g, const SourceNode *n, Value x) { return by_token(g, n, x, true); }

/* The scan's state is the last few states, the newest first. */
static Value step_with_history(Ir *g, const void *rule, const Value x[], Value *history) {
    Value state = ir_slice(g, *history, 0, 0, 1), y = (*(Rule *const *)rule)(g, x, &state);
    *history = ir_concat(g, 0, INPUTS(state, ir_slice(g, *history, 0, 0, ir_dim(g, *history, 0) - 1)));
    return y;
}

/* Gives the outputs and then the states, in one row. A view of either takes just that part. */
static Value recur(Ir *g, const SourceNode *n, Rule *rule, Value state, uint32_t count, const Value *operands) {
    const Size *y = n->parts[0], *s = n->parts[1];
    g->not_pageable = "it has a recurrence in a form that OpenVINO cannot page";
    Shape one = SHAPE(1, y[3], s[2], s[1], s[0]);
    state = ir_broadcast(g, ir_reshape(g, state, one), shape_with(one, 0, n->params.recurrence.snapshots));
    Scanned scan = ir_scan(g, step_with_history, &rule, state, count, operands);
    Value outputs =
        ir_transpose(g, ir_reshape(g, scan.outputs, SHAPE(y[2], y[3], y[1], y[0])), (int64_t[]){1, 0, 2, 3});
    return ir_concat(g, 0, INPUTS(ir_flatten(g, outputs), ir_flatten(g, scan.state)));
}

/* ---- Mamba ---- */

/* Each channel has a kernel of its own, and the input brings the tokens before it along. */
Value translate_ssm_conv(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size channels = n->shape[0];
    Value x = ir_reshape(g, in[0], SHAPE(n->shape[2], channels, ir_dim(g, in[0], 3)));
    Value kernels = ir_reshape(g, in[1], SHAPE(channels, 1, 1, ir_dim(g, in[1], 3)));
    Value y = ir_convolve(g, IR_GROUP_CONVOLUTION, x, kernels, &(decant_window_params){.stride = {1}, .dilation = {1}},
                          SHAPE(n->shape[2], channels, n->shape[1]));
    return ir_transpose(g, y, (int64_t[]){0, 2, 1});
}

static Value ssm_rule(Ir *g, const Value x[], Value *state) {
    Value input = x[0], dt = x[1], b = x[2], c = x[3], a = x[4];
    *state = ir_add(g, ir_mul(g, *state, ir_unary(g, IR_EXP, ir_mul(g, dt, a))), ir_mul(g, b, ir_mul(g, input, dt)));
    return times_row(g, *state, c);
}

Value translate_ssm_scan(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const Size *y = n->parts[0];
    Value x = in[1], dt = ir_reshape(g, ir_unary(g, IR_SOFT_PLUS, in[2]), SHAPE(y[3], y[2], y[1], 1));
    Value state = in[6].node ? ir_gather(g, in[0], ir_flatten(g, in[6]), 0, 0) : in[0];

    /* Only paging replaces that loop. Left as it is, it holds a state for each token. */
    bool could_page =
        source_first(t->source, OP_FLASH_ATTN_EXT) && n->params.recurrence.snapshots == 1 && ir_dim(g, in[3], 3) == 1;
    if (could_page && t->aims.pages_mamba) return ssm_loop(g, x, dt, in[3], in[4], in[5], state);
    Value a = ir_reshape(g, in[3], SHAPE(1, 1, y[1], 1, ir_dim(g, in[3], 3)));
    Value b = ir_repeat(g, in[4], 2, y[1], REPEAT_EACH), c = ir_repeat(g, in[5], 2, y[1], REPEAT_EACH);
    Value result =
        recur(g, n, ssm_rule, state, INPUTS(columns(g, n, x), rows(g, n, dt), rows(g, n, b), rows(g, n, c), a));
    if (could_page) g->not_pageable = "GenAI loses or corrupts the paged states of Mamba-2 layers";
    return result;
}

/* ---- Gated DeltaNet ---- */

static Value delta_rule(Ir *g, const Value x[], Value *state) {
    Value q = x[0], k = x[1], v = x[2], decay = x[3], beta = x[4], faded = ir_mul(g, *state, decay);
    *state = ir_add(g, faded, ir_mul(g, k, ir_mul(g, ir_sub(g, v, times_row(g, faded, k)), beta)));
    return times_row(g, *state, q);
}

/* Value head h reads key head h modulo their count. */
static Value for_each_value_head(Ir *g, Value x, Value v) {
    return ir_repeat(g, ir_repeat(g, x, 0, ir_dim(g, v, 0), REPEAT_EACH), 2, ir_dim(g, v, 2), REPEAT_ALL);
}

Value translate_delta_net(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value v = in[2], q = for_each_value_head(g, in[0], v), k = for_each_value_head(g, in[1], v);
    if (n->params.recurrence.snapshots == 1 && ir_dim(g, in[3], 3) == 1)
        return delta_net_loop(g, q, k, v, in[3], in[4], in[5]);
    q = ir_scale(g, q, 1 / sqrtf((float)ir_dim(g, v, 3)));
    return recur(g, n, delta_rule, in[5],
                 INPUTS(rows(g, n, q), rows(g, n, k), columns(g, n, v), rows(g, n, ir_unary(g, IR_EXP, in[3])),
                        rows(g, n, in[4])));
}

/* ---- RWKV ---- */

static Value wkv6_rule(Ir *g, const Value x[], Value *state) {
    Value kv = ir_mul(g, x[0], x[1]), r = x[2], decay = x[3], bonus = x[4];
    Value y = times_column(g, ir_add(g, ir_mul(g, kv, bonus), *state), r);
    *state = ir_add(g, ir_mul(g, *state, decay), kv);
    return y;
}

Value translate_wkv6(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value bonus = ir_reshape(g, in[3], SHAPE(1, 1, n->parts[0][1], n->parts[0][0], 1));
    return recur(g, n, wkv6_rule, in[5],
                 INPUTS(columns(g, n, in[0]), rows(g, n, in[1]), columns(g, n, in[2]), columns(g, n, in[4]), bonus));
}

static Value wkv7_rule(Ir *g, const Value x[], Value *state) {
    Value r = x[0], decay = x[1], kv = ir_mul(g, x[2], x[3]), a = x[4], b = x[5];
    *state = ir_add(g, ir_add(g, ir_mul(g, *state, decay), kv), ir_mul(g, times_row(g, *state, a), b));
    return times_row(g, *state, r);
}

Value translate_wkv7(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value operands[6];
    for (size_t i = 0; i < COUNT(operands); i++)
        operands[i] = by_token(g, n, in[i], i == 3);
    return recur(g, n, wkv7_rule, in[6], COUNT(operands), operands);
}

static Value linear_rule(Ir *g, const Value x[], Value *state) {
    Value kv = ir_mul(g, x[0], x[1]), q = x[2], decay = x[3];
    *state = ir_add(g, ir_mul(g, *state, decay), kv);
    return times_column(g, *state, q);
}

Value translate_linear_attention(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value q = ir_scale(g, in[2], n->params.recurrence.scale);
    return recur(g, n, linear_rule, in[4],
                 INPUTS(columns(g, n, in[0]), rows(g, n, in[1]), columns(g, n, q), columns(g, n, in[3])));
}

/* ---- Forward substitution ---- */

/* The state is the solution, in which rows not yet found are zero. */
static Value substitute(Ir *g, const void *context, const Value x[], Value *solution) {
    Value coefficients = x[0], wanted = x[1], here = x[2];
    Value row =
        ir_div(g, ir_sub(g, wanted, times_column(g, *solution, coefficients)), times_column(g, here, coefficients));
    *solution = ir_add(g, *solution, ir_mul(g, here, row));
    return row;
}

Value translate_solve_tri(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size width = n->shape[0], side = n->shape[1], count = size_multiply(&g->sizes, n->shape[2], n->shape[3]);
    const int64_t *rows_first = (int64_t[]){1, 0, 2, 3};
    Value lower = ir_select(g, compare_places(g, IR_LESS_EQUAL, side, false), in[0], ir_f32(g, 0));
    Value a = ir_transpose(g, ir_reshape(g, lower, SHAPE(count, side, side, 1)), rows_first);
    Value b = ir_transpose(g, ir_reshape(g, in[1], SHAPE(count, side, 1, width)), rows_first);
    Value here = ir_reshape(g, ir_convert(g, compare_places(g, IR_EQUAL, side, true), F32), SHAPE(side, 1, side, 1));
    return ir_scan(g, substitute, NULL, ir_broadcast(g, ir_f32(g, 0), SHAPE(1, count, side, width)), INPUTS(a, b, here))
        .state;
}
