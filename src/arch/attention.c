/* Attention over a cache, and the plain way to its queries, keys and values. */
#include <inttypes.h>
#include <math.h>

#include "arch/builder.h"

/* ---- From heads to results ---- */

/* Text has the same first three positions, and 0 as its fourth. */
static Tensor four_positions(Builder *b) {
    if (exists(b->rope_positions)) return b->rope_positions;
    decant_graph *g = b->g;
    Tensor three = sg_repeat(g, b->positions, b->rows, 3, 1, 1);
    Tensor zeroes = sg_cast(g, sg_arange(g, b->rows, 0), DECANT_TYPE_I32);
    return sg_concat(g, 1, three, zeroes);
}

Tensor rotate(Builder *b, Tensor x, int64_t offset) {
    if (!b->layer.rotates) return x;
    decant_rope_params rope = b->layer.head.rope;
    rope.offset = (int32_t)offset;
    Tensor positions = b->positions;
    if (rope.mode & DECANT_ROPE_MROPE) positions = four_positions(b);
    Tensor factors = load_rope_factors(b->loader, &b->hp, &b->layer);
    return sg_rope(b->g, x, positions, factors, &rope);
}

static Tensor with_temperature(Builder *b, Tensor q) {
    decant_graph *g = b->g;
    const Temperature *t = &b->hp.temperature;
    if (t->scale == 0 || (t->spares_rotated && b->layer.rotates)) return q;
    float step = 1 / (float)t->length; /* the half keeps its rounding away from whole numbers */
    Tensor lengths = sg_affine(g, sg_cast(g, b->positions, DECANT_TYPE_F32), step, (t->offset + 0.5F) * step);
    Tensor growth = sg_unary(g, "LOG", sg_affine(g, sg_unary(g, "FLOOR", lengths), 1, 1));
    return sg_mul(g, q, sg_reshape(g, sg_affine(g, growth, t->scale, 1), 1, 1, b->rows, 1));
}

/* Stores the new rows, and gives all that there are as [size, cells, heads, sequences]. */
static Tensor through_cache(Builder *b, const char *kind, Tensor x) {
    decant_graph *g = b->g;
    int64_t size = sg_length(g, x, 0);
    int64_t heads = sg_length(g, x, 1);
    int64_t width = decant_graph_product(g, size, heads);
    if (b->cache_type) {
        Tensor cache = sg_input(g, name_of("cache_%s.%" PRId64, kind, layer_number(b)).text, DECANT_ROLE_CACHE,
                                (decant_type)b->cache_type->id, (decant_size[]){width, b->cells, b->sequences, 1});
        sg_set_rows(g, cache, sg_reshape(g, x, width, b->tokens, b->sequences, 1), b->cache_rows);
        x = cache;
    }
    return sg_swap_middle(g, sg_reshape(g, x, size, heads, b->cells, b->sequences));
}

static AttentionSpan span_of(const Layer *layer) { return layer->slides ? SLIDING_ATTENTION : FULL_ATTENTION; }

Tensor attend(Builder *b, Tensor q, KeysAndValues kv) {
    decant_graph *g = b->g;
    const Hparams *hp = &b->hp;
    int64_t heads = b->layer.heads;
    decant_attention_params params = {
        .scale = hp->attention_scale, .max_bias = hp->alibi, .soft_cap = hp->attention_cap};
    if (params.scale == 0) params.scale = 1 / sqrtf((float)b->layer.head.key_size);
    q = with_temperature(b, q);
    Tensor k = through_cache(b, "k", kv.k);
    Tensor v = through_cache(b, "v", kv.v);
    q = sg_swap_middle(g, sg_reshape(g, q, sg_length(g, q, 0), heads, b->tokens, b->sequences));
    Tensor sinks = {0};
    if (layer_uses(b, "attn_sinks")) sinks = weight(b, "attn_sinks", heads, 1, 1);
    const Tensor inputs[] = {q, k, v, b->masks[span_of(&b->layer)], sinks};
    Tensor result =
        named(b, decant_graph_op(g, "FLASH_ATTN_EXT", inputs, COUNT(inputs), &params, sizeof params), "attention");
    return sg_reshape(g, result, decant_graph_product(g, sg_length(g, v, 0), heads), b->rows, 1, 1);
}

/* ---- From the stream to heads ---- */

typedef enum { Q, K, V } Projection;

static const char *const stems[] = {[Q] = "attn_q", [K] = "attn_k", [V] = "attn_v"};

/* Where all three split matrices are absent, the one that is missing is the fused one. */
bool has_fused_qkv(const Builder *b) {
    bool has_split = layer_has(b, stems[Q]) || layer_has(b, stems[K]) || layer_has(b, stems[V]);
    return layer_uses(b, "attn_qkv") || !has_split;
}

void require_projections(Builder *b) {
    if (has_fused_qkv(b)) {
        require_weight(b, "attn_qkv");
        return;
    }
    for (Projection i = Q; i <= V; i++)
        require_weight(b, stems[i]);
}

/* A fused matrix may have one bias, or three. Fewer than three do not count. */
static Tensor project_fused(Builder *b, Tensor x, Projection which, Part part) {
    x = linear_part(b, "attn_qkv", x, part);
    bool has_three_biases = true;
    for (Projection i = Q; i <= V; i++) {
        if (!find_tensor(b->loader, tensor_name(b, stems[i], ".bias"))) has_three_biases = false;
    }
    if (has_three_biases) return with_bias(b, stems[which], x, whole(part.count));
    Name bias = tensor_name(b, stems[which], ".bias");
    if (find_tensor(b->loader, bias)) allow_tensors(b->loader, bias);
    return x;
}

/* As [size, heads, rows]. */
static Tensor project(Builder *b, Tensor x, Projection which) {
    const Layer *layer = &b->layer;
    int64_t query_size = layer->head.key_size;
    if (b->arch->traits & GATE_IN_Q) query_size *= 2;
    const int64_t heads[] = {[Q] = layer->heads, [K] = layer->kv_heads, [V] = layer->kv_heads};
    const int64_t sizes[] = {[Q] = query_size, [K] = layer->head.key_size, [V] = layer->head.value_size};
    Part part = {.count = sizes[which] * heads[which]};
    for (Projection i = Q; i <= V; i++) {
        if (i == which) part.first = part.total;
        part.total += sizes[i] * heads[i];
    }
    if (has_fused_qkv(b))
        x = project_fused(b, x, which, part);
    else if (which == V && has_value_experts(b))
        x = expert_values(b, x, part.count);
    else if (!layer->shares_kv)
        x = linear(b, stems[which], x, part.count);
    else /* a layer that shares its keys and values does not add the bias */
        x = scaled_product(b, stems[which], x, whole(part.count));
    if (b->hp.qkv_clamp > 0) x = sg_clamp(b->g, x, -b->hp.qkv_clamp, b->hp.qkv_clamp);
    return sg_reshape(b->g, x, sizes[which], heads[which], b->rows, 1);
}

/* The weight's shape tells whether the norm spans a head or all of them, and whether heads share it. */
static Tensor norm_heads(Builder *b, const char *stem, Tensor x) {
    decant_graph *g = b->g;
    int64_t size = sg_length(g, x, 0);
    int64_t heads = sg_length(g, x, 1);
    int64_t width = decant_graph_product(g, size, heads);
    if (b->hp.bare_qk_norm && b->layer.rotates) return sg_rms_norm(g, x, b->hp.norm_epsilon);
    if (b->arch->traits & BARE_QK_NORMS && !layer_uses(b, stem)) return sg_rms_norm(g, x, b->hp.norm_epsilon);
    if (b->hp.skips_qk_norms || !layer_uses(b, stem)) return x;
    if (b->arch->traits & BARE_NORMS) { /* the weight is then one gain for each head */
        x = norm(b, stem, x);
        return sg_mul(g, x, weight(b, stem, 1, heads, 1));
    }
    if (stored_length(b, stem, 0) != width) {
        int64_t groups = stored_length(b, stem, 1) > 1 ? heads : 1;
        return norm_groups(b, stem, x, groups, b->hp.norm_epsilon);
    }
    x = sg_reshape(g, x, width, b->rows, 1, 1);
    if (b->arch->traits & FLAT_QK_NORMS)
        x = norm_slices(b, stem, x, heads);
    else
        x = norm(b, stem, x);
    return sg_reshape(g, x, size, heads, b->rows, 1);
}

static Tensor norm_and_rotate(Builder *b, const char *norm_stem, Tensor x) {
    if (b->arch->traits & LATE_QK_NORM) return norm_heads(b, norm_stem, rotate(b, x, 0));
    return rotate(b, norm_heads(b, norm_stem, x), 0);
}

/* Those of an earlier layer. */
static KeysAndValues shared_keys_and_values(Builder *b) {
    if (b->hp.keeps_unread_kv) {
        require_projections(b);
        require_weight(b, "attn_k_norm");
    }
    allow_tensors(b->loader, tensor_name(b, "attn_q", ".bias"));
    allow_tensors(b->loader, tensor_name(b, "attn_k", ""));
    allow_tensors(b->loader, tensor_name(b, "attn_v", ""));
    return b->shared[span_of(&b->layer)];
}

/* A layer that shares keys and values still gets a cache of its own: OpenVINO fuses a cache with one reader only. */
static KeysAndValues keys_and_values(Builder *b, Tensor x) {
    if (b->layer.shares_kv) return shared_keys_and_values(b);
    bool v_is_k = !has_fused_qkv(b) && layer_omits(b, "attn_v");
    KeysAndValues kv = {.k = project(b, x, K)};
    if (v_is_k)
        kv.v = kv.k;
    else
        kv.v = project(b, x, V);
    kv.k = norm_and_rotate(b, "attn_k_norm", kv.k);
    if (b->arch->traits & V_NORM) kv.v = sg_rms_norm(b->g, kv.v, b->hp.norm_epsilon);
    if (b->layer.index == b->hp.owning_layers - 2) b->shared[SLIDING_ATTENTION] = kv;
    if (b->layer.index == b->hp.owning_layers - 1) b->shared[FULL_ATTENTION] = kv;
    return kv;
}

/* ---- A gate on the results. It has one value for each of their elements, or for each head. ---- */

Tensor project_gate(Builder *b, Tensor x, int64_t width) {
    bool is_for_heads = stored_length(b, "attn_gate", 1) == b->layer.heads;
    return linear(b, "attn_gate", x, is_for_heads ? b->layer.heads : width);
}

static Tensor gate_factors(Builder *b, Tensor gate) {
    decant_graph *g = b->g;
    float sharpness = b->hp.gate_sharpness;
    if (sharpness == 0) return sg_unary(g, "SIGMOID", gate);
    return sg_scale(g, sg_unary(g, "SOFTPLUS", sg_scale(g, gate, sharpness)), 1 / sharpness);
}

Tensor with_gate(Builder *b, Tensor results, Tensor gate) {
    decant_graph *g = b->g;
    int64_t width = sg_length(g, results, 0);
    int64_t heads = b->layer.heads;
    Tensor factors = gate_factors(b, gate);
    if (sg_length(g, gate, 0) == width) return sg_mul(g, results, factors);
    factors = sg_reshape(g, factors, 1, heads, b->rows, 1);
    results = sg_reshape(g, results, b->layer.head.value_size, heads, b->rows, 1);
    return sg_reshape(g, sg_mul(g, results, factors), width, b->rows, 1, 1);
}

/* ---- The whole block ---- */

Tensor mix_attention(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    int64_t size = b->layer.head.key_size;
    int64_t width = b->layer.head.value_size * b->layer.heads;
    Tensor q = project(b, x, Q);
    Tensor gate = {0};
    if (layer_uses(b, "attn_gate")) gate = project_gate(b, x, width);
    KeysAndValues kv = keys_and_values(b, x);
    if (b->arch->traits & GATE_IN_Q) {
        gate = sg_reshape(g, sg_slice(g, q, 0, size, size), width, b->rows, 1, 1);
        q = sg_slice(g, q, 0, 0, size);
    }
    Tensor heads = attend(b, norm_and_rotate(b, "attn_q_norm", q), kv);
    if (exists(gate)) heads = with_gate(b, heads, gate);
    if (layer_uses(b, "attn_sub_norm")) heads = norm(b, "attn_sub_norm", heads);
    return mixer_output(b, "attn_output", sg_scale(g, heads, b->hp.value_scale));
}
