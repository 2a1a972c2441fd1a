/* The MatMul may run in bf16, which holds 8 bits exactly. So each byte of a row's number goes through by itself. */
#include "passes/sampled_rows.h"

static const float shrink = 0x1p-80F;

Value row_number_product(Ir *g, Size sequences, Size tokens, Size vocabulary) {
    static const int32_t byte_masks[ROW_NUMBER_BYTES] = {0xff, 0xff00, 0xff0000};
    Value numbers = ir_convert(g, ir_range(g, 0, size_multiply(&g->sizes, sequences, tokens)), I32);
    numbers = ir_reshape(g, numbers, SHAPE(sequences, tokens, 1));
    Value bytes = ir_binary(g, IR_BITWISE_AND, numbers, ir_table(g, I32, SHAPE(ROW_NUMBER_BYTES), byte_masks));

    float *diagonal = ir_scratch(g, vocabulary * ROW_NUMBER_BYTES);
    if (!diagonal) return (Value){0};
    for (size_t i = 0; i < ROW_NUMBER_BYTES; i++)
        diagonal[i * ROW_NUMBER_BYTES + i] = shrink;
    Value weights = ir_table(g, F32, SHAPE(vocabulary, ROW_NUMBER_BYTES), diagonal);
    Value product = ir_mat_mul(g, ir_convert(g, bytes, F32), weights, TRANSPOSE_B);
    if (failed(g->err)) return (Value){0};

    Size sampled_sequences = size_symbol(&g->sizes, "sampled_sequences");
    Size sampled_tokens = size_symbol(&g->sizes, "sampled_tokens");
    g->nodes.at[product.node].outputs->shape = SHAPE(sampled_sequences, sampled_tokens, vocabulary);
    g->trimmed = product;
    return product;
}

Value sampled_rows(Ir *g, Value product) {
    Value bytes = ir_scale(g, ir_slice(g, product, 2, 0, ROW_NUMBER_BYTES), 1 / shrink);
    return ir_reduce(g, IR_REDUCE_SUM, ir_convert(g, bytes, I32), 2);
}
