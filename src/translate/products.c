/* Products of matrices. */
#include "translate/translator.h"

Value shared_by(Ir *g, Value x, Value by) {
    x = ir_repeat(g, x, 0, ir_dim(g, by, 0), REPEAT_EACH);
    return ir_repeat(g, x, 1, ir_dim(g, by, 1), REPEAT_EACH);
}

/* A single matrix must have rank 2 to become FullyConnected. Of several, each serves consecutive batches. */
static Value batched(Ir *g, Value w, Value x) {
    if (ir_dim(g, w, 0) == 1 && ir_dim(g, w, 1) == 1) return ir_reshape(g, w, SHAPE(ir_dim(g, w, 2), ir_dim(g, w, 3)));
    for (int axis = 0; axis < 2; axis++)
        if (ir_dim(g, w, axis) != 1) w = ir_repeat(g, w, axis, ir_dim(g, x, axis), REPEAT_EACH);
    return w;
}

/* Whether a product is with one stored matrix, and is no head. That must stay a plain MatMul for GenAI, and may share
 * its matrix with the embedding. */
static bool is_in_a_layer(const Translation *t, const SourceNode *n) {
    const SourceNode *weight = source_input(t->source, n, MUL_MAT_MATRIX);
    return weight->op == OP_WEIGHT && weight->shape[2] == 1 && weight->shape[3] == 1 && n != t->head;
}

/* Not where nothing is multiplied in int8 anyway. */
static bool takes_mins_apart(const Translation *t, const SourceNode *n) {
    const Type *type = source_input(t->source, n, MUL_MAT_MATRIX)->type;
    return type->has_min && type->group == RUN && !t->aims.exact && !n->params.product.exact &&
           !t->aims.whole_zero_points;
}

Value translate_mul_mat(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value x = in[MUL_MAT_X];
    if (n->params.product.exact) g->exact_products = true;
    if (is_in_a_layer(t, n)) {
        const SourceNode *weight = source_input(t->source, n, MUL_MAT_MATRIX);
        if (takes_mins_apart(t, n)) return product_with_mins_apart(g, t, weight, x);
        if (is_transposed_for_npu(t, weight)) return product_without_mins(g, t, weight, x);
    }
    return ir_mat_mul(g, x, batched(g, in[MUL_MAT_MATRIX], x), TRANSPOSE_B);
}

Value translate_out_prod(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value x = in[MUL_MAT_X];
    return ir_mat_mul(g, x, batched(g, in[MUL_MAT_MATRIX], x), TRANSPOSE_A);
}

/* ---- Experts. An id of -1 chooses none. ---- */

static Value valid_ids(Ir *g, Value ids) { return ir_binary(g, IR_MAXIMUM, ir_convert(g, ids, I64), ir_i64(g, 0)); }

/* `rows` is [ids, width]. */
static Value unless_skipped(Ir *g, Value ids, Value rows) {
    Value column = ir_reshape(g, ir_convert(g, ids, I64), SHAPE(ir_dim(g, rows, 0), 1));
    return ir_select(g, ir_binary(g, IR_GREATER, column, ir_i64(g, -1)), rows, ir_f32(g, 0));
}

/* A GroupedMatMul expands narrow floats to f32, but a plain one does not. One that gets no rows is skipped. */
static Value product_for_each(Ir *g, const Translation *t, const SourceNode *experts, Value sorted, Value lengths) {
    uint32_t count = (uint32_t)experts->shape[2];
    TensorType *shares = arena_array(&g->arena, count, sizeof *shares, g->err);
    Value *products = arena_array(&g->arena, count, sizeof *products, g->err);
    if (failed(g->err)) return (Value){0};
    Size share = size_symbol(&g->sizes, "expert's rows");
    for (uint32_t i = 0; i < count; i++)
        shares[i] = (TensorType){F32, SHAPE(share, experts->shape[0])};
    Value inputs[] = {sorted, ir_i64(g, 0), lengths};
    Value split = ir_add_node(
        g,
        (IrNode){
            .op = IR_SPLIT, .inputs = inputs, .input_count = COUNT(inputs), .outputs = shares, .output_count = count});

    SourceNode expert = *experts;
    expert.shape[2] = 1;
    Matrix all = matrix_of(t, experts);
    for (uint32_t i = 0; i < count; i++) {
        expert.data = matrix_at(&all, i * (size_t)expert.shape[1], 0);
        products[i] = ir_mat_mul(g, ir_port(split, i), portable_weight(g, t, &expert, 2), TRANSPOSE_B);
    }
    TensorType joined = {F32, SHAPE(ir_dim(g, sorted, 0), expert.shape[1])};
    return ir_emit(g, IR_CONCAT, joined, "axis=\"0\"", count, products);
}

/* Only the chosen experts run, and stay compressed, in a GroupedMatMul. That wants the rows sorted by expert. Counting
 * through a table of who chose whom sorts them, where OpenVINO's stable sort would take quadratic time. */
static Value grouped_product(Ir *g, const Translation *t, const SourceNode *experts, Value rows, Value ids) {
    Size count = ir_dim(g, ids, 0);
    Size expert_count = experts->shape[2];
    Value each_expert = ir_reshape(g, ir_range(g, 0, expert_count), SHAPE(expert_count, 1));
    Value chose = ir_convert(g, ir_binary(g, IR_EQUAL, ids, each_expert), I32);
    Value flat = ir_flatten(g, chose);
    Value counted = ir_emit(g, IR_CUM_SUM, ir_type(g, flat), NULL, INPUTS(flat, ir_i64(g, 0)));
    counted = ir_reshape(g, counted, ir_shape(g, chose));
    Value places = ir_flatten(g, ir_reduce(g, IR_REDUCE_SUM, ir_mul(g, counted, chose), 0));
    places = ir_sub(g, ir_convert(g, places, I64), ir_i64(g, 1));
    Value sorted = ir_emit(g, IR_SCATTER, ir_type(g, rows), NULL, INPUTS(rows, places, rows, ir_i64(g, 0)));
    Value products;
    if (experts->type->bits || experts->type->id == TYPE_F32) {
        Value matrices = portable_weight(g, t, experts, 3);
        Value ends = ir_gather(g, counted, ir_i64(g, -1), 1, 0);
        TensorType type = {F32, SHAPE(count, experts->shape[1])};
        products = ir_emit(g, IR_GROUPED_MAT_MUL, type, NULL, INPUTS(sorted, matrices, ends));
    } else {
        Value lengths = ir_flatten(g, ir_reduce(g, IR_REDUCE_SUM, chose, 1));
        products = product_for_each(g, t, experts, sorted, lengths);
    }
    return ir_gather(g, products, places, 0, 0);
}

/* For matrices that the graph computes, of which each row gets a copy. */
static Value gathered_product(Ir *g, Value matrices, Value rows, Value ids) {
    Size count = ir_dim(g, rows, 0);
    Size height = ir_dim(g, matrices, 2);
    Size width = ir_dim(g, matrices, 3);
    matrices = ir_reshape(g, matrices, SHAPE(ir_dim(g, matrices, 1), height, width));
    Value each = ir_gather(g, matrices, ids, 0, 0);
    Value products = ir_mat_mul(g, ir_reshape(g, rows, SHAPE(count, 1, width)), each, TRANSPOSE_B);
    return ir_reshape(g, products, SHAPE(count, height));
}

Value translate_mul_mat_id(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    if (n->params.product.exact) g->exact_products = true;
    const SourceNode *matrices = source_input(t->source, n, MUL_MAT_MATRIX);
    Size width = matrices->shape[0];
    Size count = size_multiply(&g->sizes, n->shape[1], n->shape[2]);
    Value ids = ir_flatten(g, valid_ids(g, in[MUL_MAT_EXPERT_IDS]));
    Value rows = ir_reshape(g, ir_repeat(g, in[MUL_MAT_X], 2, n->shape[1], REPEAT_ALL), SHAPE(count, width));
    Value products;
    if (matrices->shape[2] == 1)
        products = ir_mat_mul(g, rows, batched(g, in[MUL_MAT_MATRIX], rows), TRANSPOSE_B);
    else if (matrices->op == OP_WEIGHT)
        products = grouped_product(g, t, matrices, rows, ids);
    else
        products = gathered_product(g, in[MUL_MAT_MATRIX], rows, ids);
    return unless_skipped(g, in[MUL_MAT_EXPERT_IDS], products);
}

Value translate_add_id(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value table = in[ADD_ID_BIASES];
    Value ids = in[ADD_ID_IDS];
    table = ir_reshape(g, table, SHAPE(ir_dim(g, table, 2), n->shape[0]));
    Value biases = ir_gather(g, table, ir_flatten(g, valid_ids(g, ids)), 0, 0);
    biases = unless_skipped(g, ids, biases);
    return ir_add(g, in[ADD_ID_X], ir_reshape(g, biases, SHAPE(n->shape[2], n->shape[1], n->shape[0])));
}

/* ---- Hyper-connections ---- */

static Value normalized(Ir *g, Value x, int axis, float epsilon) {
    return ir_div(g, x, ir_shift(g, ir_reduce(g, IR_REDUCE_SUM, x, axis), epsilon));
}

/* Sinkhorn's iteration, towards matrices whose rows and columns all sum to 1. */
Value translate_hyper_mix(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    const decant_hyper_params *p = &n->params.hyper;
    Size streams = n->shape[0];
    Size first = 2 * streams;
    Size count = streams * streams;
    Value mixes = ir_slice(g, in[HC_COMB_MIXES], 3, first, count);
    Value scale = ir_slice(g, in[HC_COMB_SCALES], 3, 2, 1);
    Value bases = ir_slice(g, in[HC_COMB_BASES], 3, first, count);
    Value logits = ir_add(g, ir_mul(g, mixes, scale), bases);
    Value mix = ir_shift(g, ir_unary(g, IR_SOFTMAX, ir_reshape(g, logits, shape_of(n))), p->epsilon);
    for (int32_t i = 0; i < p->iterations; i++) {
        if (i > 0) mix = normalized(g, mix, -1, p->epsilon); /* at first the softmax has done that */
        mix = normalized(g, mix, -2, p->epsilon);
    }
    return mix;
}

Value translate_hyper_pre(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value streams = in[HC_PRE_STREAMS];
    Value weights = in[HC_PRE_WEIGHTS];
    if (n->params.hyper.gated)
        weights = ir_unary(g, IR_SIGMOID, weights);
    else
        weights = ir_reshape(g, weights, SHAPE(n->shape[1], ir_dim(g, streams, 2), 1));
    return ir_scale(g, ir_reduce(g, IR_REDUCE_SUM, ir_mul(g, streams, weights), -2), n->params.hyper.scale);
}

Value translate_hyper_post(Ir *g, const Translation *t, const SourceNode *n, const Value in[]) {
    Value x = ir_reshape(g, in[HC_POST_X], SHAPE(n->shape[2], 1, n->shape[0]));
    Value spread = ir_mul(g, x, ir_reshape(g, in[HC_POST_WEIGHTS], SHAPE(n->shape[2], n->shape[1], 1)));
    Value streams = in[HC_POST_STREAMS];
    if (in[HC_POST_MIX].node) streams = ir_mat_mul(g, in[HC_POST_MIX], streams, TRANSPOSE_A);
    return ir_add(g, spread, streams);
}
