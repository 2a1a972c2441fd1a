/* Gives a stateful model the inputs and the output that OpenVINO GenAI expects: those of a text generator, or for a
 * model that keeps nothing, those of an encoder.
 *
 * SDPAToPagedAttention later feeds all tokens as [tokens, 1] and deletes attention_mask and beam_idx. So the batch and
 * token counts come from input_ids, which is why that input goes first, and whatever reads attention_mask has a form
 * that the pass knows and removes. */
#include "cache/batch.h"
#include "passes/passes.h"
#include "passes/sampled_rows.h"
#include "passes/vlm_inputs.h"

typedef struct {
    Value ids, attention_mask, positions;
    Size sequences, tokens, cells;
} GenaiInputs;

static Value find_role(Ir *g, decant_role role, const char *what) {
    for (size_t i = 0; i < g->parameters.count; i++)
        if (g->nodes.at[g->parameters.at[i]].input.role == role) return (Value){g->parameters.at[i], 0};
    return ir_fail(g, DECANT_UNSUPPORTED, "the genai form needs an input with the role of %s", what);
}

static Value cast_like(Ir *g, Value x, Value model) {
    return ir_convert(g, ir_reshape(g, x, ir_shape(g, model)), ir_element(g, model));
}

/* ---- Masks ---- */

static Value logical_and(Ir *g, Value a, Value b) { return ir_binary(g, IR_BITWISE_AND, a, b); }

/* The paging pass throws the mask away, and finds a window only in exactly this nest of ops. */
static Value in_window(Ir *g, Value keys, Value queries, int32_t window, Value causal, Value is_token) {
    Value always = ir_constant(g, (TensorType){BOOLEAN, SCALAR}, &(bool){true});
    Value near = ir_binary(g, IR_GREATER, keys, ir_add(g, queries, ir_i64(g, -window)));
    Value seen = logical_and(g, always, near);
    seen = logical_and(g, seen, causal);
    seen = logical_and(g, always, seen);
    seen = logical_and(g, seen, is_token);
    return ir_emit(g, IR_BROADCAST, ir_type(g, seen), NULL, INPUTS(seen, ir_sizes(g, SHAPE(1, 1, 1, 1))));
}

/* For each cell, how many up to it are not padding. */
static Value running_counts(Ir *g, Value attention_mask) {
    return ir_emit(g, IR_CUM_SUM, ir_type(g, attention_mask), NULL, INPUTS(attention_mask, ir_i64(g, 1)));
}

/* An input that is made by its first reader. */
static Value token_types(Ir *g, const GenaiInputs *in) {
    Value types = ir_find(g, &g->parameters, TOKEN_TYPES_INPUT);
    if (types.node) return types;
    TensorType per_token = {I64, SHAPE(in->sequences, in->tokens)};
    return ir_parameter(g, TOKEN_TYPES_INPUT, per_token, (decant_input_params){0});
}

/* Whether a key and a query are of one image, which is a run of new tokens of type 1. The count of the other tokens
 * before it tells it from the next. */
static Value in_same_image(Ir *g, const GenaiInputs *in) {
    Value types = token_types(g, in);
    Value is_image = ir_binary(g, IR_EQUAL, types, ir_i64(g, 1));
    Value images = running_counts(g, ir_sub(g, ir_i64(g, 1), types));
    Value of_keys = ir_convert(g, ir_select(g, is_image, images, ir_i64(g, -1)), F32);
    of_keys = ir_pad(g, of_keys, 1, size_subtract(&g->sizes, in->cells, in->tokens), 0, -1);
    of_keys = ir_reshape(g, of_keys, SHAPE(in->sequences, 1, 1, in->cells));
    Value of_queries = ir_convert(g, ir_select(g, is_image, images, ir_i64(g, -2)), F32);
    of_queries = ir_reshape(g, of_queries, SHAPE(in->sequences, 1, in->tokens, 1));
    return ir_binary(g, IR_EQUAL, of_keys, of_queries);
}

static Value keys_seen(Ir *g, const GenaiInputs *in, decant_input_params mask, Value keys, Value queries) {
    Value is_token = ir_reshape(g, ir_convert(g, in->attention_mask, BOOLEAN), SHAPE(in->sequences, 1, 1, in->cells));
    Value last_seen = queries;
    if (mask.images_both_ways) last_seen = ir_select(g, in_same_image(g, in), keys, queries);
    Value causal = ir_binary(g, IR_LESS_EQUAL, keys, last_seen);
    Value back = ir_sub(g, queries, keys);
    if (mask.reach == DECANT_REACH_BOTH_WAYS) {
        Value half = ir_i64(g, mask.window / 2);
        Value distance = ir_binary(g, IR_MAXIMUM, back, ir_sub(g, keys, queries));
        if (!mask.window) return is_token;
        return logical_and(g, ir_binary(g, IR_LESS_EQUAL, distance, half), is_token);
    }
    if (!mask.window) return logical_and(g, causal, is_token);
    if (mask.reach == DECANT_REACH_BACK) return in_window(g, keys, queries, mask.window, causal, is_token);
    Value positions = ir_reshape(g, in->positions, SHAPE(in->sequences, 1, in->tokens, 1));
    Value into_chunk = ir_binary(g, IR_FLOOR_MOD, positions, ir_i64(g, mask.window));
    return logical_and(g, logical_and(g, causal, is_token), ir_binary(g, IR_LESS_EQUAL, back, into_chunk));
}

/* Hidden keys get the lowest f16. ALiBi's slopes shrink that, so there it is lower still. In f16 either can become
 * minus infinity, and a row of those is NaN, which would spread from a padding token. So every token sees itself. */
static Value bias_if_hidden(Ir *g, decant_input_params mask, Value keys, Value queries, Value bias) {
    Value lowest = ir_f32(g, mask.distances ? -1e30F : -65504);
    if (mask.reach == DECANT_REACH_BOTH_WAYS && !mask.window) return lowest; /* each sees the whole text */
    return ir_select(g, ir_binary(g, IR_EQUAL, keys, queries), bias, lowest);
}

/* The places of the keys, as [sequences or 1, 1, 1, cells], and of the queries, as [sequences or 1, 1, tokens, 1]. */
typedef struct {
    Value keys, queries;
} MaskPlaces;

static MaskPlaces cell_numbers(Ir *g, const GenaiInputs *in) {
    Size past = size_subtract(&g->sizes, in->cells, in->tokens);
    return (MaskPlaces){.keys = ir_reshape(g, ir_range(g, 0, in->cells), SHAPE(1, 1, 1, in->cells)),
                        .queries = ir_reshape(g, ir_range(g, past, in->cells), SHAPE(1, 1, in->tokens, 1))};
}

/* For distances, since GenAI's NPU pipeline has padding between the cached tokens and the new ones. */
static MaskPlaces token_numbers(Ir *g, const GenaiInputs *in) {
    Value counts = running_counts(g, in->attention_mask);
    Value newest = ir_slice(g, counts, 1, size_subtract(&g->sizes, in->cells, in->tokens), in->tokens);
    return (MaskPlaces){.keys = ir_reshape(g, counts, SHAPE(in->sequences, 1, 1, in->cells)),
                        .queries = ir_reshape(g, newest, SHAPE(in->sequences, 1, in->tokens, 1))};
}

static Value make_mask(Ir *g, const GenaiInputs *in, Value mask) {
    decant_input_params params = ir_node(g, mask)->input;
    MaskPlaces cells = cell_numbers(g, in);
    MaskPlaces places = cells;
    if (params.window || params.distances) places = token_numbers(g, in);
    Value seen = keys_seen(g, in, params, places.keys, places.queries);
    Value bias = ir_f32(g, 0);
    if (params.distances) {
        Value ahead = ir_convert(g, ir_sub(g, places.keys, places.queries), F32);
        bias = ir_unary(g, IR_NEGATIVE, ir_unary(g, IR_ABS, ahead));
    }
    bias = ir_select(g, seen, bias, bias_if_hidden(g, params, cells.keys, cells.queries, bias));
    return cast_like(g, ir_broadcast(g, bias, ir_shape(g, mask)), mask);
}

/* 0 for padding and else 1, as [sequences, tokens, 1] of F32 or I32. From OpenVINO 2026.3 on, the paging pass removes a
 * product of rank 3 with this very expression, as its sequences have no padding. */
static Value padding_factor(Ir *g, const GenaiInputs *in, Element element) {
    Value is_token = ir_slice(g, in->attention_mask, 1, size_subtract(&g->sizes, in->cells, in->tokens), in->tokens);
    Value factor = ir_convert(g, ir_unsqueeze(g, is_token, 2), element);
    factor = ir_mul(g, factor, ir_convert(g, ir_f32(g, 1), element));
    return ir_add(g, factor, ir_convert(g, ir_f32(g, 0), element));
}

static bool reads_a_window(const Ir *g) {
    NodeList order = ir_order(g);
    bool found = false;
    for (size_t i = 0; i < order.count; i++) {
        const IrNode *node = &g->nodes.at[order.at[i]];
        if (node->op == IR_PARAMETER && node->input.window && node->input.reach == DECANT_REACH_BACK) found = true;
    }
    free(order.at);
    return found;
}

/* Before 2026.3, the paging pass silently drops this window, and some releases' kernels get any window wrong. Those
 * passes cannot remove this product either, which changes only the ids of padding, and so they throw. */
static Value ids_that_old_paging_refuses(Ir *g, const GenaiInputs *in) {
    Value ids = ir_unsqueeze(g, ir_convert(g, in->ids, I32), 2);
    return ir_mul(g, ids, padding_factor(g, in, I32));
}

/* GenAI pads a draft of tokens with the id -1, which a packed table would refuse. */
static Value ids_without_padding(Ir *g, Value ids) {
    return ir_binary(g, IR_MAXIMUM, ids, ir_convert(g, ir_i64(g, 0), ir_element(g, ids)));
}

static Value presence(Ir *g, const GenaiInputs *in, Value input) {
    Value factor = padding_factor(g, in, F32);
    uint32_t old_count = (uint32_t)g->nodes.count;
    for (uint32_t i = 0; i < old_count; i++) {
        if (g->nodes.at[i].op != IR_MULTIPLY || !same_value(g->nodes.at[i].inputs[1], input)) continue;
        Value product = {i, 0};
        Value x = g->nodes.at[i].inputs[0];
        x = ir_reshape(g, x, SHAPE(in->sequences, in->tokens, ir_dim(g, x, -1)));
        ir_replace(g, product, cast_like(g, ir_mul(g, x, factor), product));
    }
    return cast_like(g, factor, input);
}

/* ---- The rest ---- */

/* An encoder is given no positions. They count the tokens that are not padding. */
static Value counted_positions(Ir *g, Value attention_mask) {
    Value counts = running_counts(g, attention_mask);
    return ir_binary(g, IR_MAXIMUM, ir_sub(g, counts, ir_i64(g, 1)), ir_i64(g, 0));
}

/* Every token is an output, so picking the output rows does nothing. */
static Value all_rows(Ir *g, const GenaiInputs *in, Value output_rows) {
    Size count = size_multiply(&g->sizes, in->sequences, in->tokens);
    Size outputs = ir_dim(g, output_rows, -1);
    if (size_name(&g->sizes, outputs)) ir_substitute(g, outputs, count);
    for (uint32_t i = 0; i < g->nodes.count; i++) {
        const IrNode *node = &g->nodes.at[i];
        if (node->op == IR_GATHER && same_value(ir_unreshaped(g, node->inputs[GATHER_INDICES]), output_rows))
            ir_replace(g, (Value){i, 0}, node->inputs[GATHER_DATA]);
    }
    return cast_like(g, ir_range(g, 0, count), output_rows);
}

static Value main_output(const Ir *g) { return g->nodes.at[g->main_result].inputs[0]; }

/* For a packed head, the rows that GenAI samples. The last layer then skips the others too. */
static Value rows_for_genai(Ir *g, const GenaiInputs *in, Value output_rows, const Target *target) {
    Size outputs = ir_dim(g, output_rows, -1);
    Size vocabulary = ir_dim(g, main_output(g), -1);
    bool rows_are_free = size_name(&g->sizes, outputs) && outputs != in->tokens && outputs != in->sequences;
    bool generates = ir_find(g, &g->parameters, "position_ids").node;
    if (!target->packed || !generates || !rows_are_free || vocabulary < ROW_NUMBER_BYTES)
        return all_rows(g, in, output_rows);
    Value rows = sampled_rows(g, row_number_product(g, in->sequences, in->tokens, vocabulary));
    ir_substitute(g, outputs, ir_count(g, ir_shape(g, rows)));
    return cast_like(g, rows, output_rows);
}

/* The input of `y`, if `y` is that op; else poison. Reshapes do not count. */
static Value input_of(const Ir *g, Value y, IrOp op, uint32_t index) {
    const IrNode *node = ir_node(g, ir_unreshaped(g, y));
    return node->op == op ? node->inputs[index] : (Value){0};
}

static bool has_values(Ir *g, Value x, Size count) { return x.node && ir_count(g, ir_shape(g, x)) == count; }

/* GenAI computes the head only for the rows that it samples, if the model ends in a MatMul of rank 3: bare, with an
 * Add, or with a soft-cap that is spelled Divide, Tanh, Multiply. */
static Value head_of_rank_3(Ir *g, Value y, Shape shape) {
    Value x = input_of(g, y, IR_MAT_MUL, 0);
    Value weights = input_of(g, y, IR_MAT_MUL, 1);
    if (x.node && ir_shape(g, weights).rank == 2) {
        g->origin = ir_node(g, ir_unreshaped(g, y))->origin; /* by which GenAI's adapters find the head */
        return ir_mat_mul(g, ir_reshape(g, x, shape_with(shape, 2, ir_dim(g, x, -1))), weights, TRANSPOSE_B);
    }

    Value biased = input_of(g, y, IR_ADD, 0);
    Value bias = input_of(g, y, IR_ADD, 1);
    if (has_values(g, bias, shape.dims[2]) && ir_dim(g, bias, -1) == shape.dims[2])
        return ir_add(g, head_of_rank_3(g, biased, shape), ir_reshape(g, bias, SHAPE(1, 1, shape.dims[2])));

    Value cap = input_of(g, y, IR_MULTIPLY, 1);
    Value scaled = input_of(g, input_of(g, y, IR_MULTIPLY, 0), IR_TANH, 0);
    Value uncapped = input_of(g, scaled, IR_MULTIPLY, 0);
    Value factor = input_of(g, scaled, IR_MULTIPLY, 1);
    if (!has_values(g, cap, 1) || !has_values(g, factor, 1)) return ir_reshape(g, y, shape);
    Value divisor = ir_div(g, ir_f32(g, 1), ir_reshape(g, factor, SCALAR));
    Value squashed = ir_unary(g, IR_TANH, ir_div(g, head_of_rank_3(g, uncapped, shape), divisor));
    return ir_mul(g, squashed, ir_reshape(g, cap, SCALAR));
}

static void shape_output(Ir *g, const GenaiInputs *in, const char *name) {
    uint32_t result = g->main_result;
    Value y = main_output(g);
    if (g->trimmed.node) {
        y = ir_add(g, g->trimmed, cast_like(g, y, g->trimmed));
    } else {
        Shape shape = SHAPE(in->sequences, in->tokens, ir_dim(g, y, -1));
        y = ir_reshape(g, head_of_rank_3(g, y, shape), shape);
    }
    g->nodes.at[result].inputs[0] = y;
    g->nodes.at[result].name = name;
}

static Value replacement(Ir *g, const GenaiInputs *in, Value input, const Target *target) {
    switch (ir_node(g, input)->input.role) {
    case DECANT_ROLE_TOKENS: return cast_like(g, in->ids, input);
    case DECANT_ROLE_POSITIONS: return cast_like(g, in->positions, input);
    case DECANT_ROLE_MASK: return make_mask(g, in, input);
    case DECANT_ROLE_PRESENCE: return presence(g, in, input);
    case DECANT_ROLE_OUTPUT_ROWS:
        if (target->keep_output_rows) return input;
        return rows_for_genai(g, in, input, target);
    default: return input;
    }
}

static TextInputs text_inputs(Ir *g, const GenaiInputs *in, bool exports_window) {
    Value numbers = counted_positions(g, in->attention_mask);
    Size past = size_subtract(&g->sizes, in->cells, in->tokens);
    TextInputs text = {.positions = in->positions, .token_numbers = ir_slice(g, numbers, 1, past, in->tokens)};
    if (exports_window) text.factor = padding_factor(g, in, F32); /* as in ids_that_old_paging_refuses */
    return text;
}

void pass_adapt_to_genai(Ir *g, const Target *target) {
    Value tokens = find_role(g, DECANT_ROLE_TOKENS, "tokens");
    Value mask = find_role(g, DECANT_ROLE_MASK, "a mask");
    GenaiInputs in = {
        .sequences = ir_dim(g, tokens, -2), .tokens = ir_dim(g, tokens, -1), .cells = ir_dim(g, mask, -1)};
    bool encodes = !ir_find(g, &g->parameters, "beam_idx").node;
    if (encodes && in.cells != in.tokens) ir_fail(g, DECANT_UNSUPPORTED, "the genai form needs a cache");
    if (!g->main_result) ir_fail(g, DECANT_UNSUPPORTED, "the genai form needs an output");
    if (failed(g->err)) return;
    if (!g->cache_precision) g->not_pageable = "the model has no cache of keys and values";
    bool exports_window = target->exported && !g->not_pageable && reads_a_window(g);
    NodeList old = g->parameters;
    g->parameters = (NodeList){0};

    const decant_input_params data = {0};
    TensorType per_token = {I64, SHAPE(in.sequences, in.tokens)};
    in.ids = ir_parameter(g, "input_ids", per_token, data);
    in.attention_mask = ir_parameter(g, "attention_mask", (TensorType){I64, SHAPE(in.sequences, in.cells)}, data);
    if (encodes)
        in.positions = counted_positions(g, in.attention_mask);
    else
        in.positions = ir_parameter(g, "position_ids", per_token, data);
    if (exports_window) in.ids = ids_that_old_paging_refuses(g, &in);
    if (target->exported && target->packed) in.ids = ids_without_padding(g, in.ids);
    for (size_t i = 0; i < old.count; i++) {
        Value input = {old.at[i], 0};
        Value adapted = replacement(g, &in, input, target);
        if (same_value(adapted, input))
            (void)vec_push(&g->parameters, input.node, g->err);
        else
            ir_replace(g, input, adapted);
    }
    free(old.at);
    if (target->vlm) take_vlm_inputs(g, text_inputs(g, &in, exports_window), target->vlm);
    if (!target->keep_output_rows && !failed(g->err)) shape_output(g, &in, encodes ? "last_hidden_state" : "logits");
}
