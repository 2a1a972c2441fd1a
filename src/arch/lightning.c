/* MiniMax's lightning attention: linear attention in which each head's state fades at a fixed rate. */
#include <math.h>

#include "arch/builder.h"

/* As [1, heads]. They are ALiBi's slopes, and shrink towards the last layer. */
static Tensor log_decays(Builder *b) {
    decant_graph *g = b->g;
    int64_t heads = b->layer.heads;
    float log_ratio = -8 * logf(2) / (float)heads;
    double depth = (double)b->layer.index / (double)MAX(b->hp.layers - 1, 1);
    Tensor slopes = sg_unary(g, "EXP", sg_affine(g, sg_arange(g, heads, log_ratio), 1, log_ratio));
    return sg_reshape(g, sg_scale(g, slopes, -(float)(1 - depth + 1e-5)), 1, heads, 1, 1);
}

Tensor mix_lightning_attention(Builder *b, Tensor x) {
    enum { Q, K, V, PARTS };
    decant_graph *g = b->g;
    if (!b->layer.heads) b->layer.heads = key_length(b->loader, "attention.head_count");
    int64_t size = b->layer.head.key_size;
    int64_t width = size * b->layer.heads;
    Tensor qkv = sg_unary(g, "SILU", linear(b, "attn_qkv", x, PARTS * width));
    Tensor gate = sg_unary(g, "SIGMOID", linear(b, "attn_gate", x, width));
    qkv = sg_reshape(g, qkv, PARTS * size, b->layer.heads, b->rows, 1);

    LinearHeads heads = {.q = sg_slice(g, qkv, 0, Q * size, size)};
    heads.k = sg_slice(g, qkv, 0, K * size, size);
    heads.v = sg_slice(g, qkv, 0, V * size, size);
    Tensor zeroes = sg_scale(g, heads.k, 0); /* a weight op can make these, and cannot repeat a constant */
    heads.decays = sg_unary(g, "EXP", sg_add(g, zeroes, log_decays(b)));
    Tensor y = norm(b, "attn_norm_2", sg_reshape(g, attend_linearly(b, heads, 1), width, b->rows, 1, 1));
    return mixer_output(b, "attn_output", sg_mul(g, y, gate));
}
