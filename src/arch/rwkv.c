/* RWKV 6 and 7, and the transformers that were retrained with their time mix. Each product reads its own blend of a
 * token and the one before it. */
#include <math.h>

#include "arch/builder.h"
#include "source/operands.h"

/* ---- Blending ---- */

typedef struct {
    Tensor now, to_last; /* the rows, and each one's difference to the token before */
} Shifted;

/* That difference is a convolution with the filter (1, -1). */
static Shifted shift(Builder *b, const char *state_kind, Tensor x) {
    Tensor filter = sg_affine(b->g, sg_arange(b->g, 2, -2), 1, 1);
    Tensor filters = sg_repeat(b->g, filter, 2, b->hp.width, 1, 1);
    return (Shifted){.now = x, .to_last = convolve_with(b, state_kind, x, filters)};
}

static Tensor blend(Builder *b, Shifted x, Tensor share_of_last) {
    return sg_add(b->g, sg_mul(b->g, x.to_last, share_of_last), x.now);
}

/* A weight for each channel. */
static Tensor channel_weights(Builder *b, const char *stem) { return weight(b, stem, b->hp.width, 1, 1); }

static Tensor fused_shares(Builder *b, int64_t index, int64_t count) {
    int64_t width = b->hp.width;
    return load_flattened(b->loader, tensor_name(b, "time_mix_lerp_fused", ".weight"), (int64_t[]){width, 1, 1, count},
                          width, equal_part(index, count, 1));
}

/* ---- What both versions share ---- */

/* Two products with a narrow value between them. `function` is the op for that value, or NULL. */
static Tensor low_rank(Builder *b, const char *stem, const char *function, Tensor x) {
    Name down = name_of("%s1", stem);
    Name up = name_of("%s2", stem);
    x = linear(b, down.text, x, inner_width(b, down.text, up.text));
    if (function) x = sg_unary(b->g, function, x);
    return linear(b, up.text, x, b->hp.width);
}

static int64_t head_size(Builder *b) {
    int64_t size = key_length(b->loader, "wkv.head_size");
    if (b->hp.width % size == 0) return size;
    fail(&b->loader->err, DECANT_BAD_INPUT, "key %s does not divide the model's width", b->loader->key);
    return 1;
}

static Tensor as_heads(Builder *b, Tensor x) {
    int64_t size = head_size(b);
    return sg_reshape(b->g, x, size, b->hp.width / size, b->rows, 1);
}

static Tensor as_rows(Builder *b, Tensor heads) { return sg_reshape(b->g, heads, b->hp.width, b->rows, 1, 1); }

/* Takes heads, and gives rows. */
static Tensor group_norm(Builder *b, Tensor heads) {
    Tensor x = as_rows(b, sg_norm(b->g, "NORM", heads, 64e-5F));
    x = sg_mul(b->g, x, channel_weights(b, "time_mix_ln"));
    return with_bias(b, "time_mix_ln", x, whole(b->hp.width));
}

Tensor channel_mix(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Shifted shifted = shift(b, "ffn_shift", without_padding(b, x));
    shifted.now = wanted_rows(b, shifted.now);
    shifted.to_last = wanted_rows(b, shifted.to_last);

    Tensor k = blend(b, shifted, channel_weights(b, "channel_mix_lerp_k"));
    k = linear(b, "channel_mix_key", k, inner_width(b, "channel_mix_key", "channel_mix_value"));
    Tensor y = linear(b, "channel_mix_value", activate(b, k, (Tensor){0}), b->hp.width);
    if (!layer_uses(b, "channel_mix_receptance")) return y;
    Tensor r = blend(b, shifted, channel_weights(b, "channel_mix_lerp_r"));
    r = linear(b, "channel_mix_receptance", r, b->hp.width);
    return sg_mul(g, sg_unary(g, "SIGMOID", r), y);
}

/* ---- RWKV-6, whose blends depend on the token ---- */

typedef enum { V6_W, V6_K, V6_V, V6_R, V6_G, V6_BLENDS } Rwkv6Blend;

/* Older files have a tensor for each. */
static Tensor constant_shares(Builder *b, Rwkv6Blend which) {
    Name own = name_of("time_mix_lerp_%c", "wkvrg"[which]);
    bool is_split = !layer_has(b, "time_mix_lerp_fused") && layer_has(b, "time_mix_lerp_w");
    if (is_split) return channel_weights(b, own.text);
    allow_tensors(b->loader, tensor_name(b, own.text, "."));
    return fused_shares(b, which, V6_BLENDS);
}

static void blend_by_token(Builder *b, Tensor x, Tensor blends[V6_BLENDS]) {
    decant_graph *g = b->g;
    int64_t width = b->hp.width;
    int64_t rank = key_length(b->loader, "time_mix_extra_dim");
    Shifted shifted = shift(b, "shift", x);
    Tensor first_blend = blend(b, shifted, channel_weights(b, "time_mix_lerp_x"));
    Tensor narrow[V6_BLENDS];
    for (Rwkv6Blend i = 0; i < V6_BLENDS; i++)
        narrow[i] = sg_unary(g, "TANH", linear_part(b, "time_mix_w1", first_blend, equal_part(i, V6_BLENDS, rank)));
    for (Rwkv6Blend i = 0; i < V6_BLENDS; i++) {
        Tensor matrix = load_flattened(b->loader, tensor_name(b, "time_mix_w2", ".weight"),
                                       (int64_t[]){rank, width, V6_BLENDS, 1}, rank, equal_part(i, V6_BLENDS, width));
        Tensor shares = sg_mul_mat(g, matrix, narrow[i]);
        blends[i] = blend(b, shifted, sg_add(g, shares, constant_shares(b, i)));
    }
}

/* Keys or values, of which neighbouring heads may share one. A bias gives padding a value again. */
static Tensor shared_heads(Builder *b, const char *stem, Tensor x) {
    decant_graph *g = b->g;
    int64_t size = head_size(b);
    int64_t heads = b->hp.width / size;
    int64_t distinct = b->layer.kv_heads ? b->layer.kv_heads : heads;
    x = without_padding(b, linear(b, stem, x, size * distinct));
    if (distinct != heads) {
        x = sg_reshape(g, x, size, 1, distinct, b->rows);
        x = sg_repeat(g, x, size, MAX(heads / distinct, 1), distinct, b->rows);
    }
    return as_heads(b, x);
}

Tensor mix_rwkv6(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    int64_t width = b->hp.width;
    int64_t size = head_size(b);
    Tensor blends[V6_BLENDS];
    blend_by_token(b, x, blends);
    LinearHeads heads = {.q = as_heads(b, linear(b, "time_mix_receptance", blends[V6_R], width))};
    heads.k = shared_heads(b, "time_mix_key", blends[V6_K]);
    heads.v = shared_heads(b, "time_mix_value", blends[V6_V]);
    Tensor gate = linear(b, "time_mix_gate", blends[V6_G], width);
    Tensor w = low_rank(b, "time_mix_decay_w", "TANH", blends[V6_W]);
    w = sg_unary(g, "EXP", sg_add(g, w, channel_weights(b, "time_mix_decay")));
    heads.decays = as_heads(b, sg_unary(g, "EXP", sg_scale(g, w, -1)));

    Tensor y;
    if (layer_uses(b, "time_mix_first")) {
        y = attend_with_bonus(b, heads, weight(b, "time_mix_first", size, width / size, 1));
        y = sg_swiglu(g, gate, group_norm(b, y));
    } else { /* a key enters as far as the state fades */
        heads.k = sg_sub(g, heads.k, sg_mul(g, heads.k, heads.decays));
        y = as_rows(b, attend_linearly(b, heads, 1 / sqrtf((float)size)));
        y = sg_mul(g, y, sg_unary(g, "SIGMOID", gate));
    }
    return mixer_output(b, "time_mix_output", y);
}

/* ---- RWKV-7 ---- */

typedef enum { V7_R, V7_W, V7_K, V7_V, V7_A, V7_G, V7_BLENDS } Rwkv7Blend;

/* Between 0 and 1, for each channel. */
static Tensor low_rank_rate(Builder *b, const char *stem, const char *function, Tensor x) {
    x = low_rank(b, stem, function, x);
    return sg_unary(b->g, "SIGMOID", sg_add(b->g, x, channel_weights(b, name_of("%s0", stem).text)));
}

/* Later layers move theirs towards those of the first, which has the weights for that and no use for them. */
static Tensor rwkv7_values(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Tensor v = linear(b, "time_mix_value", x, b->hp.width);
    if (b->layer.index > 0) {
        Tensor rate = low_rank_rate(b, "time_mix_v", NULL, x);
        return sg_add(g, v, sg_mul(g, sg_sub(g, b->first_values, v), rate));
    }
    for (int i = 0; i <= 2; i++) {
        Name stem = name_of("time_mix_v%d", i);
        require_weight(b, stem.text);
        allow_tensors(b->loader, tensor_name(b, stem.text, "."));
    }
    b->first_values = v;
    return v;
}

/* The norm counts only with both its weight and its bias. */
static Tensor rwkv7_normed(Builder *b, Tensor heads) {
    if (layer_uses(b, "time_mix_ln") && uses_tensor(b->loader, tensor_name(b, "time_mix_ln", ".bias")))
        return group_norm(b, heads);
    allow_tensors(b->loader, tensor_name(b, "time_mix_ln", "."));
    return as_rows(b, heads);
}

/* Each head's own value, weighted by how its key meets its receptance. */
static Tensor rwkv7_bonus(Builder *b, Tensor r, Tensor k, Tensor v) {
    decant_graph *g = b->g;
    Tensor products = sg_mul(g, k, r);
    products = sg_mul(g, products, channel_weights(b, "time_mix_r_k"));
    Tensor sums = sg_unary(g, "SUM_ROWS", as_heads(b, products));
    return as_rows(b, sg_mul(g, as_heads(b, v), sums));
}

Tensor mix_rwkv7(Builder *b, Tensor x) {
    const float least_log_decay = -0.606531F; /* -e^-0.5 */
    decant_graph *g = b->g;
    int64_t width = b->hp.width;
    bool has_gate = stored_length(b, "time_mix_lerp_fused", 3) != V7_G;
    int64_t blend_count = has_gate ? V7_BLENDS : V7_G;
    Shifted shifted = shift(b, "shift", x);
    Tensor blends[V7_BLENDS] = {0};
    for (int64_t i = 0; i < blend_count; i++)
        blends[i] = blend(b, shifted, fused_shares(b, i, blend_count));

    Tensor r = linear(b, "time_mix_receptance", blends[V7_R], width);
    Tensor k = linear(b, "time_mix_key", blends[V7_K], width);
    Tensor v = rwkv7_values(b, blends[V7_V]);
    Tensor fading = low_rank_rate(b, "time_mix_w", "TANH", blends[V7_W]);
    Tensor learning = low_rank_rate(b, "time_mix_a", NULL, blends[V7_A]);

    /* The state loses what it recalls by a key of its own, and gains the value under another. */
    Tensor removing_key = unit_length(b, as_heads(b, sg_mul(g, k, channel_weights(b, "time_mix_k_k"))), 1e-24F);
    Tensor learned_part = sg_mul(g, k, channel_weights(b, "time_mix_k_a"));
    k = sg_add(g, k, sg_sub(g, sg_mul(g, learning, learned_part), learned_part));
    Tensor inputs[WKV7_STATE + 1];
    inputs[WKV7_R] = as_heads(b, r);
    inputs[WKV7_DECAY] = as_heads(b, sg_unary(g, "EXP", sg_scale(g, fading, least_log_decay)));
    inputs[WKV7_K] = as_heads(b, k);
    inputs[WKV7_V] = as_heads(b, v);
    inputs[WKV7_A] = sg_scale(g, removing_key, -1);
    inputs[WKV7_B] = sg_mul(g, removing_key, as_heads(b, learning));
    Tensor y = rwkv7_normed(b, recur_by_rows(b, "RWKV_WKV7", inputs, COUNT(inputs), NULL));

    y = sg_add(g, y, rwkv7_bonus(b, r, k, v));
    if (has_gate) y = sg_mul(g, y, low_rank(b, "time_mix_g", "SIGMOID", blends[V7_G]));
    return mixer_output(b, "time_mix_output", y);
}
