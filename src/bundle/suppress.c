#include "bundle/suppress.h"

#include "ir/build.h"

/* The product under the head's bias or soft-cap; or the logits themselves, if the head is of another kind. */
static Value product_under(const Ir *g, Value logits) {
    for (Value x = logits;; x = ir_node(g, x)->inputs[0]) {
        IrOp op = ir_node(g, x)->op;
        if (op == IR_MAT_MUL) return x;
        if (op != IR_ADD && op != IR_MULTIPLY && op != IR_DIVIDE && op != IR_TANH) return logits;
    }
}

/* GenAI skips the head for the tokens of a prompt only if at most one Add follows its product. So all that the head
 * does after the product is written as one more term of that Add. */
void suppress_tokens(Ir *g, const Vocabulary *vocabulary) {
    const float lowest_f16 = -65504;
    int32_t first = 0;
    while (first < vocabulary->count && !vocabulary->tokens[first].suppressed)
        first++;
    if (first == vocabulary->count || failed(g->err)) return;

    uint32_t result = g->main_result;
    Value logits = g->nodes.at[result].inputs[0];
    Size count = ir_dim(g, logits, -1);
    float *penalties = ir_scratch(g, count);
    if (!penalties) return;
    for (int32_t id = first; id < MIN(count, vocabulary->count); id++)
        if (vocabulary->tokens[id].suppressed) penalties[id] = lowest_f16;

    Value product = product_under(g, logits);
    Value addend = ir_table(g, F32, SHAPE(1, 1, count), penalties);
    if (!same_value(product, logits)) addend = ir_add(g, ir_sub(g, logits, product), addend);
    Value lowered = ir_add(g, product, addend);
    g->nodes.at[result].inputs[0] = lowered;
}
