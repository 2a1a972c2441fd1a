/* Pools an encoder's vectors, and gives the result for every token.
 *
 * GenAI reads no pooling from a folder. It takes the first row, the last one or their mean, as its caller says, and by
 * default the first. When all rows hold the model's own vector, each of these is right, wherever the padding is.
 * A reranker gives only that one row, as logits of shape [pairs, 1], of which GenAI takes the sigmoid. */
#include "passes/passes.h"

/* Which tokens count. `mask` is 1 for a token and 0 for padding, as [sequences, tokens, 1], and so is the result. */
static Value pooled_tokens(Ir *g, Value mask, decant_pooling pooling) {
    if (pooling == DECANT_POOLING_MEAN) return mask;
    Value ordinals = ir_emit(g, IR_CUM_SUM, ir_type(g, mask), NULL, INPUTS(mask, ir_i64(g, 1)));
    Value wanted;
    if (pooling == DECANT_POOLING_CLS)
        wanted = ir_i64(g, 1);
    else
        wanted = ir_reduce(g, IR_REDUCE_SUM, mask, 1);
    Value is_wanted = ir_binary(g, IR_EQUAL, ordinals, wanted);
    return ir_mul(g, mask, ir_convert(g, is_wanted, I64));
}

/* The other rows have no effect, whatever they hold. A sequence with no tokens gives zeroes. */
static Value mean_of_rows(Ir *g, Value rows, Value chosen) {
    Value count = ir_reduce(g, IR_REDUCE_SUM, chosen, 1);
    Value divisor = ir_binary(g, IR_MAXIMUM, count, ir_i64(g, 1));
    Value shares = ir_div(g, rows, ir_convert(g, divisor, F32)); /* first, since the sum could overflow f16 */
    Value is_chosen = ir_convert(g, chosen, BOOLEAN);
    Value terms = ir_select(g, is_chosen, shares, ir_f32(g, 0));
    return ir_reduce(g, IR_REDUCE_SUM, terms, 1);
}

void pass_pool(Ir *g, const Target *target) {
    if (target->pooling == DECANT_POOLING_DEFAULT || target->pooling == DECANT_POOLING_NONE) return;
    Value result = ir_find(g, &g->roots, "last_hidden_state");
    if (!result.node) {
        ir_fail(g, DECANT_UNSUPPORTED,
                "there is no output last_hidden_state to pool; convert with the option pooling set to none");
        return;
    }
    Value rows = ir_node(g, result)->inputs[0];
    Value mask = ir_unsqueeze(g, ir_find(g, &g->parameters, "attention_mask"), 2);
    Value vector = mean_of_rows(g, rows, pooled_tokens(g, mask, target->pooling));
    Value output;
    if (target->reranks)
        output = ir_squeeze(g, vector, 1);
    else
        output = ir_broadcast(g, vector, ir_shape(g, rows));
    g->nodes.at[result.node].inputs[0] = output;
    if (target->reranks) g->nodes.at[result.node].name = "logits";
}
