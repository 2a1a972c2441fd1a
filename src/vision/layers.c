/* The layers of a vision transformer. */
#include <inttypes.h>
#include <math.h>

#include "vision/stages.h"

/* ---- Rotating heads, which are [size, heads, patches] ---- */

static decant_rope_params rope_of(const Encoder *e, int32_t mode) {
    int32_t quarter = (int32_t)e->head_size / 4;
    return (decant_rope_params){.mode = mode,
                                .dims = 2 * quarter,
                                .base = e->kind->rope_base,
                                .frequency_scale = 1,
                                .magnitude = 1,
                                .sections = {quarter, quarter, quarter, quarter}};
}

/* From one of a whole head's frequencies to the next. */
static float frequency_ratio(const Encoder *e) { return powf(e->kind->rope_base, -2 / (float)e->head_size); }

/* A vector that is `first` in its first half, and `second` in the other. */
static Tensor halves_of(decant_graph *g, int64_t length, float first, float second) {
    Tensor past_middle = sg_affine(g, sg_arange(g, length, 1), 1, (float)(1 - length) / 2);
    return sg_affine(g, sg_unary(g, "STEP", past_middle), second - first, first);
}

static Tensor rotate_sections(EncoderBuilder *b, Tensor x, Tensor factors) {
    Tensor two = sg_concat(b->g, 1, b->rows, b->columns);
    decant_rope_params rope = rope_of(b->encoder, DECANT_ROPE_VISION);
    return sg_rope(b->g, x, sg_concat(b->g, 1, two, two), factors, &rope);
}

/* Turns both halves of each head as heads of their own, and keeps those that `kept` has ones for. A RoPE with an offset
 * would do less work, but is no step of a weight op. */
static Tensor rotate_half(EncoderBuilder *b, Tensor x, Tensor positions, decant_rope_params rope, Tensor kept) {
    decant_graph *g = b->g;
    decant_size shape[4];
    decant_graph_describe(g, x, shape);
    Tensor halves = sg_reshape(g, x, rope.dims, 2 * shape[1], shape[2], 1);
    halves = sg_rope(g, halves, positions, (Tensor){0}, &rope);
    return sg_mul(g, sg_reshape(g, halves, shape[0], shape[1], shape[2], 1), kept);
}

static Tensor rotate_halves(EncoderBuilder *b, Tensor x, int32_t mode, const Tensor positions[2], float second_scale) {
    int64_t size = b->encoder->head_size;
    decant_rope_params rope = rope_of(b->encoder, mode);
    Tensor first = rotate_half(b, x, positions[0], rope, halves_of(b->g, size, 1, 0));
    rope.frequency_scale = second_scale;
    Tensor second = rotate_half(b, x, positions[1], rope, halves_of(b->g, size, 0, 1));
    return sg_add(b->g, first, second);
}

static Tensor rotate(EncoderBuilder *b, Tensor x) {
    const Encoder *e = b->encoder;
    switch (e->rope) {
    case PATCH_ROPE_SECTIONS: return rotate_sections(b, x, (Tensor){0});
    case PATCH_ROPE_STAGGERED:
        return rotate_sections(b, x, halves_of(b->g, e->head_size / 2, 1, 1 / frequency_ratio(e)));
    case PATCH_ROPE_NEIGHBOURS:
        return rotate_halves(b, x, DECANT_ROPE_NORMAL, (Tensor[]){b->rows, b->columns}, frequency_ratio(e));
    case PATCH_ROPE_HALVES: return rotate_halves(b, x, DECANT_ROPE_NEOX, (Tensor[]){b->columns, b->rows}, 1);
    default: return x;
    }
}

/* ---- Attention ---- */

typedef enum { Q, K, V } HeadRole;

static Tensor optional_norm(EncoderBuilder *b, const char *stem, Tensor x) {
    return encoder_uses(b, stem, ".weight") ? encoder_norm(b, stem, x) : x;
}

static Tensor heads_of(EncoderBuilder *b, Tensor x, HeadRole role) {
    static const char *const stems[] = {[Q] = "attn_q", [K] = "attn_k", [V] = "attn_v"};
    const Encoder *e = b->encoder;
    int64_t q = e->heads * e->head_size;
    int64_t kv = e->kv_heads * e->head_size;
    const int64_t firsts[] = {[Q] = 0, [K] = q, [V] = q + kv};
    Part rows = {.first = firsts[role], .count = role == Q ? q : kv, .total = q + 2 * kv};
    if (encoder_uses(b, "attn_qkv", ".weight"))
        x = encoder_linear_part(b, "attn_qkv", x, rows);
    else
        x = encoder_linear_part(b, stems[role], x, all_of(rows.count));
    return sg_reshape(b->g, x, e->head_size, rows.count / e->head_size, sg_length(b->g, x, 1), 1);
}

static Tensor mask_of_layer(const EncoderBuilder *b) {
    int64_t period = b->encoder->window_period;
    bool sees_all = !period || (b->layer + 1) % period == 0;
    return sees_all ? b->mask : b->window_mask;
}

static Tensor attention(EncoderBuilder *b, Tensor x) {
    decant_graph *g = b->g;
    const Encoder *e = b->encoder;
    Tensor q = heads_of(b, x, Q);
    Tensor k = heads_of(b, x, K);
    Tensor v = heads_of(b, x, V);
    q = rotate(b, optional_norm(b, "attn_q_norm", q));
    k = rotate(b, optional_norm(b, "attn_k_norm", k));
    if (e->kind->traits & HAS_V_NORM) v = sg_rms_norm(g, v, e->epsilon);

    Tensor inputs[] = {[Q] = q, [K] = k, [V] = v, mask_of_layer(b)};
    for (HeadRole role = Q; role <= V; role++)
        inputs[role] = sg_swap_middle(g, inputs[role]);
    decant_attention_params params = {.scale = e->kind->traits & HAS_RAW_SCORES ? 1 : 1 / sqrtf((float)e->head_size)};
    Tensor heads = decant_graph_op(g, "FLASH_ATTN_EXT", inputs, COUNT(inputs), &params, sizeof params);
    heads = decant_graph_name(g, heads, encoder_tensor_name(b, "attention", "").text);
    heads = sg_reshape(g, heads, e->heads * e->head_size, sg_length(g, x, 1), 1, 1);
    return encoder_linear_part(b, "attn_out", heads, all_of(e->width));
}

/* ---- The feed-forward block ---- */

/* Quick GELU is spelled out, as those ops are steps of a weight op. */
static Tensor activate(EncoderBuilder *b, Tensor x) {
    switch (b->encoder->activation) {
    case ENCODER_GELU: return sg_unary(b->g, "GELU", x);
    case ENCODER_SILU: return sg_unary(b->g, "SILU", x);
    default: return sg_mul(b->g, x, sg_unary(b->g, "SIGMOID", sg_scale(b->g, x, 1.702F)));
    }
}

/* Old files have wrong widths in their keys too, so the matrices tell. */
static Tensor feed_forward(EncoderBuilder *b, Tensor x) {
    const Encoder *e = b->encoder;
    bool is_swapped = e->kind->traits & MAY_SWAP_FFN && encoder_stored_length(b, "ffn_down", 0) == e->width;
    const char *up_stem = is_swapped ? "ffn_down" : "ffn_up";
    const char *down_stem = is_swapped ? "ffn_up" : "ffn_down";
    Part inner = all_of(MAX(encoder_stored_length(b, up_stem, 1), encoder_stored_length(b, down_stem, 0)));
    Tensor up = encoder_linear_part(b, up_stem, x, inner);
    if (encoder_uses(b, "ffn_gate", ".weight"))
        x = sg_mul(b->g, activate(b, encoder_linear_part(b, "ffn_gate", x, inner)), up);
    else
        x = activate(b, up);
    return encoder_linear_part(b, down_stem, x, all_of(e->width));
}

/* ---- The stack ---- */

static Tensor run_layer(EncoderBuilder *b, Tensor x) {
    Tensor attended = attention(b, encoder_norm(b, "ln1", x));
    x = sg_add(b->g, optional_norm(b, "attn_post_norm", attended), x);
    Tensor fed = feed_forward(b, encoder_norm(b, "ln2", x));
    x = sg_add(b->g, optional_norm(b, "ffn_post_norm", fed), x);
    if (!encoder_uses(b, "out_scale", ".weight")) return x;
    return sg_mul(b->g, x, load_tensor(b->loader, encoder_tensor_name(b, "out_scale", ".weight"), 1, 1, 1));
}

static bool feeds_deepstack(const EncoderBuilder *b, int64_t layer) {
    if (!(b->encoder->kind->traits & HAS_DEEPSTACK)) return false;
    return find_tensor(b->loader, name_of("v.deepstack.%" PRId64 ".fc1.weight", layer));
}

Tensor run_encoder_layers(EncoderBuilder *b, Tensor x) {
    Error *err = &b->loader->err;
    x = optional_norm(b, "v.pre_ln", x);
    for (int64_t layer = 0; layer < b->encoder->layers && !failed(err); layer++) {
        b->layer = layer;
        x = run_layer(b, x);
        b->layer = -1;
        if (!feeds_deepstack(b, layer)) continue;
        Tensor part = project_deepstack(b, layer, x);
        (void)vec_push(&b->deepstack, part, err);
    }
    return optional_norm(b, "v.post_ln", x);
}
