/* Latent attention. Keys and values unfold from one short vector, and all heads share the part of a key that rotates.
 */
#include "arch/builder.h"

static Tensor queries(Builder *b, Tensor x) {
    int64_t size = b->layer.head.key_size;
    int64_t heads = b->layer.heads;
    bool low_rank = layer_has(b, "attn_q_a") || layer_has(b, "attn_q_b");
    if (low_rank) {
        int64_t rank = key_length(b->loader, "attention.q_lora_rank");
        x = norm(b, "attn_q_a_norm", linear(b, "attn_q_a", x, rank));
    }
    return sg_reshape(b->g, linear(b, low_rank ? "attn_q_b" : "attn_q", x, size * heads), size, heads, b->rows, 1);
}

/* The cache holds whole heads. `nope_size` is the length of the part of a key that does not rotate. */
static Tensor attend_unfolded(Builder *b, Tensor q, Tensor latent, Tensor rotated, int64_t nope_size) {
    decant_graph *g = b->g;
    int64_t heads = b->layer.heads;
    int64_t size = b->layer.head.value_size;
    Tensor both = linear(b, "attn_kv_b", latent, (nope_size + size) * heads);
    both = sg_reshape(g, both, nope_size + size, heads, b->rows, 1);
    Tensor copies = sg_repeat(g, rotated, sg_length(g, rotated, 0), heads, b->rows, 1);
    KeysAndValues kv = {.k = sg_concat(g, 0, sg_slice(g, both, 0, 0, nope_size), copies)};
    kv.v = sg_slice(g, both, 0, nope_size, size);
    return attend(b, rotate(b, q, nope_size), kv);
}

/* The cache holds the latent vector, as one head. The unfolding moves to the queries and the results. */
static Tensor attend_folded(Builder *b, Tensor q, Tensor latent, Tensor rotated, int64_t nope_size) {
    decant_graph *g = b->g;
    int64_t heads = b->layer.heads;
    int64_t rank = sg_length(g, latent, 0);
    int64_t size = b->layer.head.value_size;
    Tensor folded = linear_each(b, "attn_k_b", sg_slice(g, q, 0, 0, nope_size), rank);
    q = sg_concat(g, 0, folded, rotate(b, sg_slice(g, q, 0, nope_size, sg_length(g, rotated, 0)), 0));
    KeysAndValues kv = {.v = sg_reshape(g, latent, rank, 1, b->rows, 1)};
    kv.k = sg_concat(g, 0, kv.v, rotated);
    Tensor results = sg_reshape(g, attend(b, q, kv), rank, heads, b->rows, 1);
    return sg_reshape(g, linear_each(b, "attn_v_b", results, size), size * heads, b->rows, 1, 1);
}

/* Keys share such a part even in a model that rotates nothing. */
static int64_t rope_part(Builder *b) {
    if (b->arch->rope == ROPE_NONE) return key_length(b->loader, "rope.dimension_count");
    return b->layer.head.rope.dims;
}

Tensor mix_latent_attention(Builder *b, Tensor x) {
    int64_t rank = key_length(b->loader, "attention.kv_lora_rank");
    int64_t rope_size = rope_part(b);
    int64_t nope_size = b->layer.head.key_size - rope_size;
    if (!rope_size || nope_size <= 0) {
        arch_key(b->loader, "rope.dimension_count");
        refuse_key(b->loader, "latent attention rotates a part of each head");
        return x;
    }
    Tensor q = queries(b, x);
    int64_t total = rank + rope_size;
    Tensor latent = linear_part(b, "attn_kv_a_mqa", x, (Part){.first = 0, .count = rank, .total = total});
    Tensor rotated = linear_part(b, "attn_kv_a_mqa", x, (Part){.first = rank, .count = rope_size, .total = total});
    rotated = rotate(b, sg_reshape(b->g, rotated, rope_size, 1, b->rows, 1), 0);
    latent = norm(b, "attn_kv_a_norm", latent);
    Tensor heads;
    if (b->hp.folds_latent)
        heads = attend_folded(b, q, latent, rotated, nope_size);
    else
        heads = attend_unfolded(b, q, latent, rotated, nope_size);
    if (layer_uses(b, "attn_gate")) heads = with_gate(b, heads, project_gate(b, x, sg_length(b->g, heads, 0)));
    return mixer_output(b, "attn_output", heads);
}
