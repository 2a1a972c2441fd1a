/* The graph has the form of llama.cpp's own: the tokens of all sequences form one axis, except inside attention, and
 * attention reads views of the cache. Biases, a fused QKV, a tied head and RoPE factors follow from which tensors
 * exist.
 *
 * Each call that adds a node is a statement of its own, so that nodes come in the same order from every compiler. */
#include "arch/decoder.h"

#include <math.h>

#include "arch/hparams.h"
#include "arch/ops.h"

typedef struct {
    Loader *loader;
    decant_graph *g;
    Hparams hp;
    decant_size sequences, tokens, cells; /* tokens and cells of one sequence */
    decant_size rows;                     /* the tokens of all of them */
    Tensor positions, mask, cache_rows, rope_factors;
    const Type *cache_type;
    int64_t cache_bytes_per_token;

    int layer;
    LayerHparams layer_hp;
} Decoder;

static Name layer_tensor(const Decoder *d, const char *stem, const char *suffix) {
    return name_of("blk.%d.%s.%s", d->layer, stem, suffix);
}
static Tensor named(const Decoder *d, Tensor x, const char *stem) {
    return decant_graph_name(d->g, x, name_of("%s-%d", stem, d->layer).text);
}

static Tensor norm(Decoder *d, Tensor x, Name weight) {
    Tensor gain = load_tensor(d->loader, weight, d->hp.width, 1);
    return sg_mul(d->g, sg_rms_norm(d->g, x, d->hp.norm_epsilon), gain);
}

static Tensor linear(Decoder *d, const char *stem, Tensor x, int64_t in, int64_t out) {
    Tensor y = named(d, sg_mul_mat(d->g, load_tensor(d->loader, layer_tensor(d, stem, "weight"), in, out), x), stem);
    Tensor bias = load_optional(d->loader, layer_tensor(d, stem, "bias"), out, 1);
    return exists(bias) ? sg_add(d->g, y, bias) : y;
}

/* ---- Attention ---- */

enum { Q, K, V };

static void project_qkv(Decoder *d, Tensor x, Tensor qkv[3]) {
    static const char *const stems[] = {"attn_q", "attn_k", "attn_v"};
    int64_t kv_width = d->hp.head_size * d->layer_hp.kv_heads,
            widths[] = {d->hp.head_size * d->layer_hp.heads, kv_width, kv_width};
    if (!file_tensor(d->loader->file, layer_tensor(d, "attn_qkv", "weight").text)) {
        for (int i = Q; i <= V; i++) qkv[i] = linear(d, stems[i], x, d->hp.width, widths[i]);
        return;
    }
    const int64_t total = widths[Q] + 2 * kv_width, bytes = sizeof(float);
    Tensor fused = linear(d, "attn_qkv", x, d->hp.width, total);
    for (int64_t i = Q, start = 0; i <= V; start += widths[i++]) {
        decant_view_params part = {
            .shape = {widths[i], d->rows, 1, 1}, .strides = {bytes, bytes * total}, .offset = bytes * start};
        qkv[i] = sg_cont(d->g, sg_view(d->g, fused, part), widths[i], d->rows);
    }
}

static Tensor rotate(Decoder *d, Tensor x, int64_t heads) {
    return sg_rope(d->g, sg_reshape(d->g, x, d->hp.head_size, heads, d->rows, 1), d->positions, d->rope_factors,
                   &d->hp.rope);
}

/* Stores the new rows, and gives the whole cache as [head size, cells, heads, sequences]. */
static Tensor through_cache(Decoder *d, const char *kind, Tensor rows) {
    int64_t heads = d->layer_hp.kv_heads, width = heads * d->hp.head_size;
    d->cache_bytes_per_token += width * d->cache_type->block_bytes;
    Tensor cache = sg_input(d->g, name_of("cache_%s.%d", kind, d->layer).text, DECANT_ROLE_CACHE,
                            (decant_type)d->cache_type->id, (decant_size[]){width, d->cells, d->sequences, 1});
    sg_set_rows(d->g, cache, sg_reshape(d->g, rows, width, d->tokens, d->sequences, 1), d->cache_rows);
    return sg_swap_middle(d->g, sg_reshape(d->g, cache, d->hp.head_size, heads, d->cells, d->sequences));
}

/* Gives the heads' results side by side, before the output projection. */
static Tensor attend(Decoder *d, Tensor x) {
    int64_t heads = d->layer_hp.heads, size = d->hp.head_size;
    Tensor qkv[3];
    project_qkv(d, x, qkv);
    Tensor q = rotate(d, qkv[Q], heads);
    Tensor k = through_cache(d, "k", rotate(d, qkv[K], d->layer_hp.kv_heads));
    Tensor v = through_cache(d, "v", qkv[V]);
    q = sg_swap_middle(d->g, sg_reshape(d->g, q, size, heads, d->tokens, d->sequences));
    Tensor result = named(d, sg_attention(d->g, q, k, v, d->mask, 1 / sqrtf((float)size)), "attention");
    return sg_reshape(d->g, result, size * heads, d->rows, 1, 1);
}

/* ---- Layers ---- */

static Tensor feed_forward(Decoder *d, Tensor x) {
    int64_t width = d->hp.width, inner = d->layer_hp.ffn_width;
    Tensor gate = linear(d, "ffn_gate", x, width, inner);
    Tensor up = linear(d, "ffn_up", x, width, inner);
    return linear(d, "ffn_down", sg_swiglu(d->g, gate, up), inner, width);
}

/* Past the last attention only the rows in `output_rows` matter, so the last layer is given those. */
static Tensor build_layer(Decoder *d, Tensor x, Tensor output_rows) {
    Tensor heads = attend(d, named(d, norm(d, x, layer_tensor(d, "attn_norm", "weight")), "attn_norm"));
    if (exists(output_rows)) {
        heads = sg_get_rows(d->g, heads, output_rows);
        x = sg_get_rows(d->g, x, output_rows);
    }
    x = sg_add(d->g, linear(d, "attn_output", heads, d->hp.head_size * d->layer_hp.heads, d->hp.width), x);
    Tensor normed = named(d, norm(d, x, layer_tensor(d, "ffn_norm", "weight")), "ffn_norm");
    return named(d, sg_add(d->g, feed_forward(d, normed), x), "layer");
}

static Tensor load_rope_factors(Decoder *d) {
    int64_t pairs = MAX(d->hp.head_size / 2, 1);
    if (!d->hp.long_rope) return load_optional(d->loader, name_of("rope_freqs.weight"), pairs, 1);
    Tensor for_long = load_optional(d->loader, name_of("rope_factors_long.weight"), pairs, 1);
    Tensor for_short = load_optional(d->loader, name_of("rope_factors_short.weight"), pairs, 1);
    /* llama.cpp decides by the context that it allocates, which it rounds up. */
    return (int64_t)round_up((size_t)d->hp.context_length, 256) > d->hp.rope.original_context ? for_long : for_short;
}

void build_decoder(Loader *loader, const decant_options *options, ModelFacts *facts) {
    decant_graph *g = loader->graph;
    Decoder d = {.loader = loader,
                 .g = g,
                 .hp = read_hparams(loader, options->context_length),
                 .cache_type = type_of(options->exact ? TYPE_F32 : TYPE_F16)};
    d.sequences = decant_graph_symbol(g, "sequences");
    d.tokens = decant_graph_symbol(g, "tokens");
    d.cells = decant_graph_symbol(g, "cells");
    d.rows = decant_graph_product(g, d.tokens, d.sequences);

    const decant_size per_token[] = {d.tokens, d.sequences, 1, 1};
    Tensor tokens = sg_input(g, "tokens", DECANT_ROLE_TOKENS, DECANT_TYPE_I32, per_token);
    d.positions = sg_input(g, "positions", DECANT_ROLE_POSITIONS, DECANT_TYPE_I32, per_token);
    d.mask = sg_input(g, "mask", DECANT_ROLE_MASK, DECANT_TYPE_F32, (decant_size[]){d.cells, d.tokens, 1, d.sequences});
    d.cache_rows = sg_input(g, "cache_rows", DECANT_ROLE_CACHE_ROWS, DECANT_TYPE_I64, per_token);
    Tensor output_rows = sg_input(g, "output_rows", DECANT_ROLE_OUTPUT_ROWS, DECANT_TYPE_I32,
                                  (decant_size[]){decant_graph_symbol(g, "outputs"), 1, 1, 1});
    d.rope_factors = load_rope_factors(&d);

    Tensor table = load_tensor(loader, name_of("token_embd.weight"), d.hp.width, d.hp.vocabulary_size);
    Tensor x = decant_graph_name(g, sg_get_rows(g, table, sg_reshape(g, tokens, d.rows, 1, 1, 1)), "embedding");
    for (; d.layer < d.hp.layers && !failed(&loader->err); d.layer++) {
        d.layer_hp = read_layer_hparams(loader, (size_t)d.layer);
        x = build_layer(&d, x, d.layer == d.hp.layers - 1 ? output_rows : (Tensor){0});
    }
    x = decant_graph_name(g, norm(&d, x, name_of("output_norm.weight")), "output_norm");
    Tensor head = load_optional(loader, name_of("output.weight"), d.hp.width, d.hp.vocabulary_size);
    decant_graph_output(g, "logits", decant_graph_name(g, sg_mul_mat(g, exists(head) ? head : table, x), "head"));

    *facts = (ModelFacts){(int32_t)d.hp.vocabulary_size, (int32_t)d.hp.context_length, d.cache_bytes_per_token};
}
