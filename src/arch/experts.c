/* Mixtures of experts: choosing a few for each token, and running only those. */
#include <math.h>

#include "arch/builder.h"

typedef struct {
    int64_t experts, used;
    decant_size rows;
    Tensor ids, weights; /* each [used, rows] */
} ExpertChoice;

/* ---- Routing ---- */

/* From each row of `x`, the elements that the same row of `ids` names. */
static Tensor pick(decant_graph *g, Tensor x, Tensor ids) {
    decant_size outer = sg_length(g, x, 2);
    decant_size rows = sg_length(g, x, 1);
    Tensor picked = sg_get_rows(g, sg_reshape(g, x, 1, sg_length(g, x, 0), rows, outer), ids);
    return sg_reshape(g, picked, sg_length(g, ids, 0), rows, outer, 1);
}

static Tensor gating_scores(decant_graph *g, Gating gating, Tensor logits) {
    switch (gating) {
    case GATING_SIGMOID: return sg_unary(g, "SIGMOID", logits);
    case GATING_OF_CHOSEN: return logits;
    case GATING_SQRT_SOFTPLUS: return sg_unary(g, "SQRT", sg_unary(g, "SOFTPLUS", logits));
    default: return sg_soft_max(g, logits);
    }
}

/* A group is as good as its two best experts. Those outside the best groups get minus infinity. */
static Tensor in_best_groups(decant_graph *g, const Routing *routing, const ExpertChoice *choice, Tensor ranking) {
    Tensor groups = sg_reshape(g, ranking, choice->experts / routing->groups, routing->groups, choice->rows, 1);
    Tensor sums = sg_unary(g, "SUM_ROWS", pick(g, groups, sg_top_k(g, groups, 2)));
    Tensor best = sg_top_k(g, sg_reshape(g, sums, routing->groups, choice->rows, 1, 1), routing->groups_used);
    Tensor mask = sg_binary(g, "TOP_K_MASK", sg_arange(g, routing->groups, 0), best);
    ranking = sg_add(g, groups, sg_reshape(g, mask, 1, routing->groups, choice->rows, 1));
    return sg_reshape(g, ranking, choice->experts, choice->rows, 1, 1);
}

/* None if the layer has none. Some files give it no suffix. */
static Tensor selection_bias(Builder *b, const char *stem, int64_t experts) {
    Name name = tensor_name(b, stem, has_kind(b->loader, stem) ? "" : ".bias");
    if (!uses_tensor(b->loader, name)) return (Tensor){0};
    return load_tensor(b->loader, name, experts, 1, 1);
}

/* What the experts are chosen by. A bias counts only here. With none, the logits have the scores' order and no ties
 * from rounding. */
static Tensor selection_scores(Builder *b, const ExpertChoice *choice, Tensor logits, Tensor scores) {
    const Routing *routing = &b->hp.routing;
    Tensor bias = selection_bias(b, "exp_probs_b", choice->experts);
    if (b->arch->traits & BIASED_LOGITS) return sg_add(b->g, logits, bias);
    bool grouped = routing->groups > 1;
    bool on_logits = !exists(bias) && (!grouped || b->arch->traits & WEIGHT_FIRST);
    Tensor ranking = on_logits ? logits : scores;
    if (exists(bias)) ranking = sg_add(b->g, scores, bias);
    if (grouped) ranking = in_best_groups(b->g, routing, choice, ranking);
    return ranking;
}

static Tensor weights_of_chosen(decant_graph *g, const Routing *routing, const ExpertChoice *choice, Tensor scores) {
    Tensor weights = pick(g, scores, choice->ids);
    if (routing->gating == GATING_OF_CHOSEN) weights = gating_scores(g, GATING_SOFTMAX, weights);
    if (routing->normalizes) {
        const float least_normal_f16 = 0x1p-14F;
        Tensor sum = sg_clamp(g, sg_unary(g, "SUM_ROWS", weights), least_normal_f16, INFINITY);
        weights = sg_binary(g, "DIV", weights, sum);
    }
    return sg_reshape(g, sg_scale(g, weights, routing->scale), 1, choice->used, choice->rows, 1);
}

static ExpertChoice route(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Loader *loader = b->loader;
    const Routing *routing = &b->hp.routing;
    ExpertChoice choice = {.experts = key_length(loader, "expert_count"), .rows = sg_length(g, x, 1)};
    if (b->arch->traits & ONE_BLOCK && layer_has(b, "ffn_gate_inp"))
        choice.experts = MIN(choice.experts, stored_length(b, "ffn_gate_inp", 1));
    choice.used = meta_layer_integer(loader->meta, required_key(loader, "expert_used_count"), (size_t)b->layer.index,
                                     (Range){1, choice.experts}, 1, &loader->err);
    Tensor logits = linear(b, "ffn_gate_inp", x, choice.experts);
    Tensor scores = gating_scores(g, routing->gating, logits);

    Tensor ranking = selection_scores(b, &choice, logits, scores);
    choice.ids = named(b, sg_top_k(g, ranking, choice.used), "ids");
    choice.weights = weights_of_chosen(g, routing, &choice, scores);
    return choice;
}

/* As above, with a router and counts of their own, and no groups. */
static ExpertChoice route_values(Builder *b, Tensor x) {
    decant_graph *g = b->g;
    Loader *loader = b->loader;
    ExpertChoice choice = {.experts = key_length(loader, "attention.value_expert_count"), .rows = sg_length(g, x, 1)};
    choice.used = meta_integer(loader->meta, required_key(loader, "attention.value_expert_used_count"),
                               (Range){1, choice.experts}, 1, &loader->err);
    Tensor logits = scaled_product(b, "attn_v_gate", x, whole(choice.experts));
    Tensor scores = gating_scores(g, b->hp.routing.gating, logits);

    Tensor bias = selection_bias(b, "attn_v_gate", choice.experts);
    Tensor ranking = logits;
    if (exists(bias)) ranking = sg_add(g, scores, bias);
    choice.ids = named(b, sg_top_k(g, ranking, choice.used), "value_ids");
    choice.weights = weights_of_chosen(g, &b->hp.routing, &choice, scores);
    return choice;
}

/* ---- Running ---- */

/* Gives [out, used, rows], with the scales and the biases that the file may have. */
static Tensor expert_linear(Builder *b, const char *stem, const ExpertChoice *choice, Tensor x, int64_t out) {
    decant_graph *g = b->g;
    Tensor matrices = weight(b, stem, sg_length(g, x, 0), out, choice->experts);
    Tensor delta = experts_delta(b, tensor_name(b, stem, ".weight"), x, choice->ids, out);
    Tensor y = named(b, sg_mul_mat_id(g, matrices, x, choice->ids), stem);
    Name scale = tensor_name(b, stem, ".scale");
    Name bias = tensor_name(b, stem, ".bias");
    if (find_tensor(b->loader, scale)) {
        Tensor scales = sg_reshape(g, load_tensor(b->loader, scale, choice->experts, 1, 1), 1, choice->experts, 1, 1);
        Tensor ids = sg_reshape(g, choice->ids, decant_graph_product(g, choice->used, choice->rows), 1, 1, 1);
        y = sg_mul(g, y, sg_reshape(g, sg_get_rows(g, scales, ids), 1, choice->used, choice->rows, 1));
    }
    y = with_delta(b, y, delta);
    if (!uses_tensor(b->loader, bias)) return y;
    Tensor biases = load_tensor(b->loader, bias, out, choice->experts, 1);
    return decant_graph_op(g, "ADD_ID", (Tensor[]){y, biases, choice->ids}, 3, NULL, 0);
}

/* Where the experts have only their last matrix, the one that is missing is the fused one. */
static bool has_fused_gate_up(const Builder *b) {
    if (layer_has(b, "ffn_gate_up_exps")) return true;
    return layer_has(b, "ffn_down_exps") && !layer_has(b, "ffn_gate_exps") && !layer_has(b, "ffn_up_exps");
}

static int64_t expert_width(const Builder *b) {
    if (layer_has(b, "ffn_gate_up_exps")) return MAX(stored_length(b, "ffn_gate_up_exps", 1) / 2, 1);
    return inner_width(b, "ffn_up_exps", "ffn_down_exps");
}

/* What the experts' last matrix reads. */
static Tensor expert_activations(Builder *b, const ExpertChoice *choice, Tensor x) {
    const Tensor none = {0};
    int64_t inner = expert_width(b);
    if (!is_gated(b)) return activate(b, expert_linear(b, "ffn_up_exps", choice, x, inner), none);
    if (has_fused_gate_up(b)) return activate(b, expert_linear(b, "ffn_gate_up_exps", choice, x, 2 * inner), none);
    if (layer_omits(b, "ffn_gate_exps"))
        return sg_unary(b->g, "SILU", expert_linear(b, "ffn_up_exps", choice, x, inner));
    Tensor gate = expert_linear(b, "ffn_gate_exps", choice, x, inner);
    Tensor up = expert_linear(b, "ffn_up_exps", choice, x, inner);
    return activate_within(b, gate, up, b->layer.expert_limit);
}

/* From [width, used, rows] to [width, rows]. */
static Tensor weighted_sum(decant_graph *g, const ExpertChoice *choice, Tensor each) {
    return sg_reshape(g, sg_binary(g, "OUT_PROD", each, choice->weights), sg_length(g, each, 0), choice->rows, 1, 1);
}

Tensor expert_ffn(Builder *b, Tensor x, Tensor routed) {
    decant_graph *g = b->g;
    ExpertChoice choice = route(b, routed);
    int64_t width = sg_length(g, x, 0);
    x = sg_reshape(g, x, width, 1, choice.rows, 1);
    if (b->arch->traits & WEIGHT_FIRST) {
        x = sg_mul(g, sg_repeat(g, x, width, choice.used, choice.rows, 1), choice.weights);
        choice.weights = sg_affine(g, choice.weights, 0, 1);
    }
    Tensor activations = expert_activations(b, &choice, x);
    Tensor each = expert_linear(b, "ffn_down_exps", &choice, activations, width);
    return weighted_sum(g, &choice, each);
}

bool has_value_experts(const Builder *b) { return layer_has(b, "attn_v_gate") || layer_has(b, "attn_v_exps"); }

Tensor expert_values(Builder *b, Tensor x, int64_t out) {
    decant_graph *g = b->g;
    ExpertChoice choice = route_values(b, x);
    x = sg_reshape(g, x, sg_length(g, x, 0), 1, choice.rows, 1);
    return weighted_sum(g, &choice, sg_unary(g, "SILU", expert_linear(b, "attn_v_exps", &choice, x, out)));
}
