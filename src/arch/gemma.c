/* The blocks of Gemma 3n and Gemma 4. */
#include <math.h>

#include "arch/builder.h"

/* ---- An input for each layer ---- */

Tensor embed_layer_inputs(Builder *b, Tensor embedding) {
    decant_graph *g = b->g;
    int64_t size = b->hp.layer_input_width;
    int64_t width = size * b->hp.layers;
    Tensor x = sg_scale(g, linear(b, "per_layer_model_proj", embedding, width), 1 / sqrtf((float)b->hp.width));
    x = norm(b, "per_layer_proj_norm", sg_reshape(g, x, size, b->hp.layers, b->rows, 1));
    x = sg_reshape(g, x, width, b->rows, 1, 1);
    if (layer_omits(b, "per_layer_token_embd")) return x;
    Tensor looked_up = sg_get_rows(g, weight(b, "per_layer_token_embd", width, b->hp.vocabulary_size, 1), b->ids);
    looked_up = given_layer_rows(b, sg_scale(g, looked_up, sqrtf((float)size)));
    return sg_scale(g, sg_add(g, x, looked_up), (float)M_SQRT1_2);
}

Tensor layer_input(Builder *b, Tensor x) {
    int64_t size = b->hp.layer_input_width;
    Tensor own = wanted_rows(b, sg_slice(b->g, b->layer_inputs, 0, b->layer.index * size, size));
    x = sg_binary(b->g, "GEGLU", linear(b, "inp_gate", x, size), own);
    return norm(b, "post_norm", linear(b, "proj", x, b->hp.width));
}

/* ---- Feed-forward ---- */

/* A dense block beside the experts. Each of the two, and the router, norms the stream in its own way. */
Tensor two_branch_ffn(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Tensor dense = dense_ffn(b, "", norm(b, "ffn_norm", x), b->layer.ffn_width);
    dense = norm(b, "post_ffw_norm_1", dense);
    Tensor normed = norm(b, "pre_ffw_norm_2", x);
    Tensor routed = sg_scale(g, sg_rms_norm(g, x, b->hp.norm_epsilon), 1 / sqrtf((float)b->hp.width));
    routed = sg_mul(g, routed, load_tensor(b->loader, tensor_name(b, "ffn_gate_inp", ".scale"), b->hp.width, 1, 1));
    Tensor experts = norm(b, "post_ffw_norm_2", expert_ffn(b, normed, routed));
    return sg_add(g, dense, experts);
}

/* ---- Alternating updates: the blocks see the first stream, and the others follow it by prediction ---- */

enum { STREAMS = 4, LAUREL_RANK = 64 };

static Tensor stream(Builder *b, Tensor streams, int64_t index) {
    assert(index < STREAMS);
    return sg_reshape(b->g, sg_slice(b->g, streams, 1, index, 1), b->hp.width, sg_length(b->g, streams, 2), 1, 1);
}

static Tensor as_one_stream(Builder *b, Tensor x) {
    return sg_reshape(b->g, x, sg_length(b->g, x, 0), 1, sg_length(b->g, x, 1), 1);
}

/* The other streams, each through its own matrix and then as long as the first. */
static Tensor project_others(Builder *b, const char *stem, Tensor first, Tensor others) {
    decant_graph *g = b->g;
    Tensor length = sg_unary(g, "SQRT", sg_unary(g, "MEAN", sg_unary(g, "SQR", first)));
    return sg_mul(g, sg_rms_norm(g, linear_each(b, stem, others, b->hp.width), 0), length);
}

Tensor altup_spread(Builder *b, Tensor x) {
    x = as_one_stream(b, x);
    Tensor copies = sg_repeat(b->g, x, b->hp.width, STREAMS - 1, b->rows, 1);
    return sg_concat(b->g, 1, x, project_others(b, "altup_proj", x, copies));
}

Tensor altup_merge(Builder *b, Tensor streams) {
    decant_graph *g = b->g;
    int64_t width = b->hp.width;
    streams = wanted_rows(b, sg_reshape(g, streams, STREAMS * width, b->rows, 1, 1));
    streams = sg_reshape(g, streams, width, STREAMS, sg_length(g, streams, 1), 1);
    Tensor sum = stream(b, streams, 0);
    Tensor others = sg_slice(g, streams, 1, 1, STREAMS - 1);
    others = project_others(b, "altup_unembd_proj", as_one_stream(b, sum), others);
    for (int i = 0; i < STREAMS - 1; i++)
        sum = sg_add(g, sum, stream(b, others, i));
    return sg_scale(g, sum, 1.0F / STREAMS);
}

/* `count` coefficients for each token. */
static Tensor coefficients(Builder *b, const char *stem, Tensor x, int64_t count) {
    x = sg_scale(b->g, norm(b, "altup_router_norm", x), 1 / (float)b->hp.width);
    return linear(b, stem, sg_unary(b->g, "TANH", linear(b, "altup_router", x, STREAMS)), count);
}

static Tensor run_blocks(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Tensor normed = norm(b, "attn_norm", x);
    Tensor laurel = linear(b, "laurel_r", linear(b, "laurel_l", normed, LAUREL_RANK), b->hp.width);
    laurel = sg_add(g, norm(b, "laurel_post_norm", laurel), normed);
    x = sg_add(g, norm(b, "post_attention_norm", mix_attention(b, normed)), x);
    x = sg_scale(g, sg_add(g, x, laurel), (float)M_SQRT1_2);
    Tensor fed = feed_forward(b, norm(b, "ffn_norm", x));
    return sg_add(g, norm(b, "post_ffw_norm", fed), x);
}

Tensor altup_layer(Builder *b, Tensor streams) {
    decant_graph *g = b->g;
    Tensor mix = coefficients(b, "altup_predict_coef", stream(b, streams, 0), (int64_t)STREAMS * STREAMS);
    mix = sg_transpose(g, sg_reshape(g, mix, STREAMS, STREAMS, b->rows, 1));
    streams = sg_add(g, sg_binary(g, "OUT_PROD", streams, mix), streams);

    Tensor predicted = stream(b, streams, 0);
    Tensor actual = run_blocks(b, predicted);
    Tensor shares = as_one_stream(b, sg_affine(g, coefficients(b, "altup_correct_coef", actual, STREAMS), 1, 1));
    Tensor innovation = as_one_stream(b, sg_sub(g, actual, predicted));
    streams = sg_add(g, sg_binary(g, "OUT_PROD", innovation, shares), streams);

    Tensor first = stream(b, streams, 0);
    Tensor extra = layer_input(b, sg_mul(g, first, weight(b, "altup_correct_scale", b->hp.width, 1, 1)));
    Tensor others = sg_slice(g, streams, 1, 1, STREAMS - 1);
    others = sg_add(g, others, as_one_stream(b, extra));
    return sg_concat(g, 1, as_one_stream(b, first), others);
}
