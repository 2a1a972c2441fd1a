/* Gives a stateful model the inputs and the output that OpenVINO GenAI expects.
 *
 * SDPAToPagedAttention later feeds all tokens as [tokens, 1] and deletes attention_mask and beam_idx. So the batch and
 * token counts come from input_ids, which is why that input goes first, and only the mask reads attention_mask. */
#include "passes/passes.h"

typedef struct {
    Value ids, attention_mask, positions;
    Size sequences, tokens;
} GenaiInputs;

static Value find_role(Ir *g, decant_role role, const char *what) {
    for (size_t i = 0; i < g->parameters.count; i++)
        if (g->nodes.at[g->parameters.at[i]].input.role == role) return (Value){g->parameters.at[i], 0};
    return ir_fail(g, DECANT_UNSUPPORTED, "the genai form needs an input with the role of %s", what);
}

static Value like(Ir *g, Value x, Value model) {
    return ir_convert(g, ir_reshape(g, x, ir_shape(g, model)), ir_element(g, model));
}

/* A token sees the keys up to its own, but for padding. Hidden keys get the lowest f16 and not minus infinity, which
 * would turn the row of a padding token into NaN. */
static Value causal_mask(Ir *g, const GenaiInputs *in, Value mask) {
    if (ir_node(g, mask)->input.window)
        return ir_fail(g, DECANT_UNSUPPORTED, "mask %s has a window; use the stateful form", ir_node(g, mask)->name);
    Size cells = ir_dim(g, in->attention_mask, 1);
    Value keys = ir_reshape(g, ir_range(g, 0, cells), SHAPE(1, 1, 1, cells));
    Value queries =
        ir_reshape(g, ir_range(g, size_subtract(&g->sizes, cells, in->tokens), cells), SHAPE(1, 1, in->tokens, 1));
    Value real = ir_reshape(g, ir_convert(g, in->attention_mask, BOOLEAN), SHAPE(in->sequences, 1, 1, cells));
    Value seen = ir_binary(g, IR_LOGICAL_AND, ir_binary(g, IR_LESS_EQUAL, keys, queries), real);
    return like(g, ir_select(g, seen, ir_f32(g, 0), ir_f32(g, -65504)), mask);
}

/* Every token is an output, so picking the output rows does nothing. */
static Value all_rows(Ir *g, const GenaiInputs *in, Value output_rows) {
    Size count = size_multiply(&g->sizes, in->sequences, in->tokens), outputs = ir_dim(g, output_rows, -1);
    if (size_name(&g->sizes, outputs)) ir_substitute(g, outputs, count);
    for (uint32_t i = 0; i < g->nodes.count; i++) {
        const IrNode *node = &g->nodes.at[i];
        if (node->op == IR_GATHER && same_value(ir_unreshaped(g, node->inputs[1]), output_rows))
            ir_replace(g, (Value){i, 0}, node->inputs[0]);
    }
    return like(g, ir_range(g, 0, count), output_rows);
}

/* GenAI computes the head only for the rows that it samples, if the model ends in a MatMul of rank 3. */
static void shape_logits(Ir *g, const GenaiInputs *in) {
    uint32_t result = g->roots.at[0];
    Value logits = ir_unreshaped(g, g->nodes.at[result].inputs[0]);
    Size vocabulary = ir_dim(g, g->nodes.at[result].inputs[0], -1);
    const Value *head = ir_node(g, logits)->inputs;
    if (ir_node(g, logits)->op == IR_MAT_MUL && ir_shape(g, head[1]).rank == 2)
        logits = ir_mat_mul(g, ir_reshape(g, head[0], SHAPE(in->sequences, in->tokens, ir_dim(g, head[0], -1))),
                            head[1], TRANSPOSE_B);
    logits = ir_reshape(g, logits, SHAPE(in->sequences, in->tokens, vocabulary));
    g->nodes.at[result].inputs[0] = logits;
    g->nodes.at[result].name = "logits";
}

static Value replacement(Ir *g, const GenaiInputs *in, Value input, const Target *target) {
    switch (ir_node(g, input)->input.role) {
    case DECANT_ROLE_TOKENS: return like(g, in->ids, input);
    case DECANT_ROLE_POSITIONS: return like(g, in->positions, input);
    case DECANT_ROLE_MASK: return causal_mask(g, in, input);
    case DECANT_ROLE_OUTPUT_ROWS: return target->keep_output_rows ? input : all_rows(g, in, input);
    default: return input;
    }
}

void pass_adapt_to_genai(Ir *g, const Target *target) {
    Value tokens = find_role(g, DECANT_ROLE_TOKENS, "tokens"), mask = find_role(g, DECANT_ROLE_MASK, "a mask");
    if (!g->cache_precision) ir_fail(g, DECANT_UNSUPPORTED, "the genai form needs a cache");
    if (failed(g->err)) return;
    NodeList old = g->parameters;
    g->parameters = (NodeList){0};

    GenaiInputs in = {.sequences = ir_dim(g, tokens, -2), .tokens = ir_dim(g, tokens, -1)};
    const decant_input_params data = {0};
    in.ids = ir_parameter(g, "input_ids", (TensorType){I64, SHAPE(in.sequences, in.tokens)}, data);
    in.attention_mask =
        ir_parameter(g, "attention_mask", (TensorType){I64, SHAPE(in.sequences, ir_dim(g, mask, -1))}, data);
    in.positions = ir_parameter(g, "position_ids", (TensorType){I64, SHAPE(in.sequences, in.tokens)}, data);
    for (size_t i = 0; i < old.count; i++) {
        Value input = {old.at[i], 0}, adapted = replacement(g, &in, input, target);
        if (same_value(adapted, input))
            (void)vec_push(&g->parameters, input.node, g->err);
        else
            ir_replace(g, input, adapted);
    }
    free(old.at);
    if (!target->keep_output_rows && !failed(g->err)) shape_logits(g, &in);
}
