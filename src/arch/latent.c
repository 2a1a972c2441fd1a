/* Latent attention. Keys and values unfold from one short vector, and all heads share the part of a key that rotates.
 */
#include "arch/builder.h"

static Tensor queries(Builder *b, Tensor x) {
    int64_t size = b->layer.head.key_size, heads = b->layer.heads;
    bool low_rank = layer_has(b, "attn_q_a") || layer_has(b, "attn_q_b");
    if (low_rank)
        x = norm(b, "attn_q_a_norm", linear(b, "attn_q_a", x, key_length(b->loader, "attention.q_lora_rank")));
    return sg_reshape(b->g, linear(b, low_rank ? "attn_q_b" : "attn_q", x, size * heads), size, heads, b->rows, 1);
}

/* The cache holds whole heads. `fixed` is the length of the part of a key that does not rotate. */
static Tensor attend_unfolded(Builder *b, Tensor q, Tensor latent, Tensor rotated, int64_t fixed) {
    decant_graph *g = b->g;
    int64_t heads = b->layer.heads, size = b->layer.head.value_size;
    Tensor both =
        sg_reshape(g, linear(b, "attn_kv_b", latent, (fixed + size) * heads), fixed + size, heads, b->rows, 1);
    Tensor copies = sg_repeat(g, rotated, sg_length(g, rotated, 0), heads, b->rows, 1);
    KeysAndValues kv = {.k = sg_concat(g, 0, sg_slice(g, both, 0, 0, fixed), copies)};
    kv.v = sg_slice(g, both, 0, fixed, size);
    return attend(b, rotate(b, q, fixed), kv);
}

/* The cache holds the latent vector, as one head. The unfolding moves to the queries and the results. */
static Tensor attend_folded(Builder *b, Tensor q, Tensor latent, Tensor rotated, int64_t fixed) {
    decant_graph *g = b->g;
    int64_t heads = b->layer.heads, rank = sg_length(g, latent, 0), size = b->layer.head.value_size;
    Tensor folded = linear_each(b, "attn_k_b", sg_slice(g, q, 0, 0, fixed), rank);
    q = sg_concat(g, 0, folded, rotate(b, sg_slice(g, q, 0, fixed, sg_length(g, rotated, 0)), 0));
    KeysAndValues kv = {.v = sg_reshape(g, latent, rank, 1, b->rows, 1)};
    kv.k = sg_concat(g, 0, kv.v, rotated);
    Tensor results = sg_reshape(g, attend(b, q, kv), rank, heads, b->rows, 1);
    return sg_reshape(g, linear_each(b, "attn_v_b", results, size), size * heads, b->rows, 1, 1);
}

Tensor mix_latent_attention(Builder *b, Tensor x) {
    int64_t rank = key_length(b->loader, "attention.kv_lora_rank"), turning = b->layer.head.rope.dims;
    int64_t fixed = b->layer.head.key_size - turning;
    if (!turning || !fixed) {
        arch_key(b->loader, "rope.dimension_count");
        refuse_key(b->loader, "latent attention rotates a part of each head");
        return x;
    }
    Tensor q = queries(b, x);
    Tensor latent = linear_part(b, "attn_kv_a_mqa", x, (Part){0, rank, rank + turning});
    Tensor rotated = linear_part(b, "attn_kv_a_mqa", x, (Part){rank, turning, rank + turning});
    rotated = rotate(b, sg_reshape(b->g, rotated, turning, 1, b->rows, 1), 0);
    latent = norm(b, "attn_kv_a_norm", latent);
    Tensor heads = (b->hp.folds_latent ? attend_folded : attend_unfolded)(b, q, latent, rotated, fixed);
    return linear(b, "attn_output", wanted_rows(b, heads), b->hp.width);
}
