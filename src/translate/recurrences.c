/* The ops that carry a state from token to token.
 *
 * A step sees each head's state as a matrix, in [1, sequences, heads, rows, columns], and each of a token's vectors as
 * one row or one column of that. So a step is sums and broadcast products, and needs no reshaping. */
#include <math.h>

#include "translate/translator.h"

/* Takes the state through one token, and gives that token's output. */
typedef Value RecurrenceRule(Ir *g, const Value x[], Value *state);

static Value sum(Ir *g, Value x, int axis) { return ir_reduce(g, IR_REDUCE_SUM, x, axis); }
static Value times_row(Ir *g, Value matrix, Value row) { return sum(g, ir_mul(g, matrix, row), -1); }
static Value times_column(Ir *g, Value matrix, Value column) { return sum(g, ir_mul(g, matrix, column), -2); }

/* The axes of a recurrence's two parts, in ggml's order. */
enum { Y_SIZE, Y_HEADS, Y_TOKENS, Y_SEQUENCES };
enum { STATE_COLUMNS, STATE_ROWS, STATE_HEADS };

/* Vectors in [sequences, tokens, heads, size], as the scan takes them. `n` says how many sequences and tokens. */
static Value by_token(Ir *g, const SourceNode *n, Value x, bool as_columns) {
    Size sequences = n->parts[PART_OF_OUTPUTS][Y_SEQUENCES];
    Size tokens = n->parts[PART_OF_OUTPUTS][Y_TOKENS];
    Size heads = ir_dim(g, x, 2);
    Size size = ir_dim(g, x, 3);
    x = ir_transpose(g, ir_reshape(g, x, SHAPE(sequences, tokens, heads, size)), (int64_t[]){1, 0, 2, 3});
    return ir_reshape(g, x, SHAPE(tokens, sequences, heads, as_columns ? size : 1, as_columns ? 1 : size));
}
static Value rows(Ir *g, const SourceNode *n, Value x) { return by_token(g, n, x, false); }
static Value columns(Ir *g, const SourceNode *n, Value x) { return by_token(g, n, x, true); }

/* The scan's state is the last few states, the newest first. */
static Value step_with_history(Ir *g, const void *context, const Value x[], Value *history) {
    RecurrenceRule *rule = *(RecurrenceRule *const *)context;
    Value state = ir_slice(g, *history, 0, 0, 1);
    Value y = rule(g, x, &state);
    *history = ir_concat(g, 0, INPUTS(state, ir_slice(g, *history, 0, 0, ir_dim(g, *history, 0) - 1)));
    return y;
}

/* Gives the outputs and then the states, in one row. A view of either takes just that part. */
static Value recur(Ir *g, const SourceNode *n, RecurrenceRule *rule, Value state, uint32_t count,
                   const Value *operands) {
    const Size *y = n->parts[PART_OF_OUTPUTS];
    const Size *s = n->parts[PART_OF_STATES];
    g->not_pageable = "it has a recurrence in a form that OpenVINO cannot page";
    Shape one = SHAPE(1, y[Y_SEQUENCES], s[STATE_HEADS], s[STATE_ROWS], s[STATE_COLUMNS]);
    state = ir_broadcast(g, ir_reshape(g, state, one), shape_with(one, 0, n->params.recurrence.snapshots));
    Scanned scan = ir_scan(g, step_with_history, &rule, state, count, operands);
    Value outputs = ir_reshape(g, scan.outputs, SHAPE(y[Y_TOKENS], y[Y_SEQUENCES], y[Y_HEADS], y[Y_SIZE]));
    outputs = ir_transpose(g, outputs, (int64_t[]){1, 0, 2, 3});
    return ir_concat(g, 0, INPUTS(ir_flatten(g, outputs), ir_flatten(g, scan.state)));
}

/* ---- Mamba ---- */

/* Each channel has a kernel of its own, and the input brings the tokens before it along. */
Value translate_ssm_conv(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size channels = n->shape[0];
    Size tokens = n->shape[1];
    Size sequences = n->shape[2];
    Value x = ir_reshape(g, in[SSM_CONV_X], SHAPE(sequences, channels, ir_dim(g, in[SSM_CONV_X], 3)));
    Value kernels = ir_reshape(g, in[SSM_CONV_KERNELS], SHAPE(channels, 1, 1, ir_dim(g, in[SSM_CONV_KERNELS], 3)));
    Value y = ir_convolve(g, IR_GROUP_CONVOLUTION, x, kernels, &(decant_window_params){.stride = {1}, .dilation = {1}},
                          SHAPE(sequences, channels, tokens));
    return ir_transpose(g, y, (int64_t[]){0, 2, 1});
}

static Value ssm_rule(Ir *g, const Value x[], Value *state) {
    enum { X, DT, B, C, A };
    Value decay = ir_unary(g, IR_EXP, ir_mul(g, x[DT], x[A]));
    *state = ir_add(g, ir_mul(g, *state, decay), ir_mul(g, x[B], ir_mul(g, x[X], x[DT])));
    return times_row(g, *state, x[C]);
}

Value translate_ssm_scan(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const Size *y = n->parts[PART_OF_OUTPUTS];
    Size heads = y[Y_HEADS];
    Size decays = ir_dim(g, in[SSM_SCAN_A], 3);
    Value x = in[SSM_SCAN_X];
    Value dt = ir_reshape(g, ir_unary(g, IR_SOFT_PLUS, in[SSM_SCAN_DT]), SHAPE(y[Y_SEQUENCES], y[Y_TOKENS], heads, 1));
    Value state = in[SSM_SCAN_STATES];
    if (in[SSM_SCAN_IDS].node) state = ir_gather(g, state, ir_flatten(g, in[SSM_SCAN_IDS]), 0, 0);

    /* Only paging replaces that loop. Left as it is, it holds a state for each token. */
    bool could_page = source_first(t->source, OP_FLASH_ATTN_EXT) && n->params.recurrence.snapshots == 1 && decays == 1;
    if (could_page && t->aims.pages_mamba)
        return ssm_loop(g, x, dt, in[SSM_SCAN_A], in[SSM_SCAN_B], in[SSM_SCAN_C], state);
    Value a = ir_reshape(g, in[SSM_SCAN_A], SHAPE(1, 1, heads, 1, decays));
    Value b = ir_repeat(g, in[SSM_SCAN_B], 2, heads, REPEAT_EACH);
    Value c = ir_repeat(g, in[SSM_SCAN_C], 2, heads, REPEAT_EACH);
    Value result =
        recur(g, n, ssm_rule, state, INPUTS(columns(g, n, x), rows(g, n, dt), rows(g, n, b), rows(g, n, c), a));
    if (could_page) g->not_pageable = "GenAI loses or corrupts the paged states of Mamba-2 layers";
    return result;
}

/* ---- Gated DeltaNet ---- */

static Value delta_rule(Ir *g, const Value x[], Value *state) {
    enum { Q, K, V, DECAY, BETA };
    Value decayed = ir_mul(g, *state, x[DECAY]);
    Value delta = ir_sub(g, x[V], times_row(g, decayed, x[K]));
    *state = ir_add(g, decayed, ir_mul(g, x[K], ir_mul(g, delta, x[BETA])));
    return times_row(g, *state, x[Q]);
}

/* Value head h reads key head h modulo their count. */
static Value for_each_value_head(Ir *g, Value x, Value v) {
    return ir_repeat(g, ir_repeat(g, x, 0, ir_dim(g, v, 0), REPEAT_EACH), 2, ir_dim(g, v, 2), REPEAT_ALL);
}

Value translate_delta_net(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value v = in[GATED_DELTA_V];
    Value q = for_each_value_head(g, in[GATED_DELTA_Q], v);
    Value k = for_each_value_head(g, in[GATED_DELTA_K], v);
    Value gates = in[GATED_DELTA_GATE];
    Value betas = in[GATED_DELTA_BETA];
    Value state = in[GATED_DELTA_STATE];
    if (n->params.recurrence.snapshots == 1 && ir_dim(g, gates, 3) == 1)
        return delta_net_loop(g, q, k, v, gates, betas, state);
    q = ir_scale(g, q, 1 / sqrtf((float)ir_dim(g, v, 3)));
    Value decays = ir_unary(g, IR_EXP, gates);
    return recur(g, n, delta_rule, state,
                 INPUTS(rows(g, n, q), rows(g, n, k), columns(g, n, v), rows(g, n, decays), rows(g, n, betas)));
}

/* ---- RWKV ---- */

static Value wkv6_rule(Ir *g, const Value x[], Value *state) {
    enum { K, V, R, DECAY, BONUS };
    Value kv = ir_mul(g, x[K], x[V]);
    Value y = times_column(g, ir_add(g, ir_mul(g, kv, x[BONUS]), *state), x[R]);
    *state = ir_add(g, ir_mul(g, *state, x[DECAY]), kv);
    return y;
}

Value translate_wkv6(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const Size *y = n->parts[PART_OF_OUTPUTS];
    Value bonus = ir_reshape(g, in[WKV6_BONUS], SHAPE(1, 1, y[Y_HEADS], y[Y_SIZE], 1));
    return recur(g, n, wkv6_rule, in[WKV6_STATE],
                 INPUTS(columns(g, n, in[WKV6_K]), rows(g, n, in[WKV6_V]), columns(g, n, in[WKV6_R]),
                        columns(g, n, in[WKV6_DECAY]), bonus));
}

static Value wkv7_rule(Ir *g, const Value x[], Value *state) {
    Value kv = ir_mul(g, x[WKV7_K], x[WKV7_V]);
    Value correction = ir_mul(g, times_row(g, *state, x[WKV7_A]), x[WKV7_B]);
    *state = ir_add(g, ir_add(g, ir_mul(g, *state, x[WKV7_DECAY]), kv), correction);
    return times_row(g, *state, x[WKV7_R]);
}

Value translate_wkv7(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value operands[WKV7_STATE];
    for (size_t i = 0; i < COUNT(operands); i++)
        operands[i] = by_token(g, n, in[i], i == WKV7_V);
    return recur(g, n, wkv7_rule, in[WKV7_STATE], COUNT(operands), operands);
}

static Value linear_rule(Ir *g, const Value x[], Value *state) {
    Value kv = ir_mul(g, x[GLA_K], x[GLA_V]);
    *state = ir_add(g, ir_mul(g, *state, x[GLA_GATE]), kv);
    return times_column(g, *state, x[GLA_Q]);
}

Value translate_linear_attention(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value q = ir_scale(g, in[GLA_Q], n->params.recurrence.scale);
    return recur(
        g, n, linear_rule, in[GLA_STATE],
        INPUTS(columns(g, n, in[GLA_K]), rows(g, n, in[GLA_V]), columns(g, n, q), columns(g, n, in[GLA_GATE])));
}

/* ---- Forward substitution ---- */

/* The state is the solution, in which rows not yet found are zero. */
static Value substitute(Ir *g, const void *context, const Value x[], Value *solution) {
    enum { COEFFICIENTS, WANTED, HERE };
    Value rest = ir_sub(g, x[WANTED], times_column(g, *solution, x[COEFFICIENTS]));
    Value row = ir_div(g, rest, times_column(g, x[HERE], x[COEFFICIENTS]));
    *solution = ir_add(g, *solution, ir_mul(g, x[HERE], row));
    return row;
}

Value translate_solve_tri(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Size width = n->shape[0];
    Size side = n->shape[1];
    Size count = size_multiply(&g->sizes, n->shape[2], n->shape[3]);
    const int64_t *rows_first = (int64_t[]){1, 0, 2, 3};
    Value lower = ir_select(g, compare_places(g, IR_LESS_EQUAL, side, false), in[0], ir_f32(g, 0));
    Value a = ir_transpose(g, ir_reshape(g, lower, SHAPE(count, side, side, 1)), rows_first);
    Value b = ir_transpose(g, ir_reshape(g, in[1], SHAPE(count, side, 1, width)), rows_first);
    Value here = ir_reshape(g, ir_convert(g, compare_places(g, IR_EQUAL, side, true), F32), SHAPE(side, 1, side, 1));
    Value zeroes = ir_broadcast(g, ir_f32(g, 0), SHAPE(1, count, side, width));
    return ir_scan(g, substitute, NULL, zeroes, INPUTS(a, b, here)).state;
}
