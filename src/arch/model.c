/* A whole model: its inputs, the embedding, the stack of layers, and the head. */
#include <math.h>

#include "arch/builder.h"

/* ---- What the graph is for ---- */

static decant_pooling read_pooling(Builder *b) {
    static const decant_pooling poolings[] = {DECANT_POOLING_NONE, DECANT_POOLING_MEAN, DECANT_POOLING_CLS,
                                              DECANT_POOLING_LAST, DECANT_POOLING_RANK};
    int64_t number = key_count(b->loader, "pooling_type", -1);
    if (number < 0) return looks_like_reranker(b) ? DECANT_POOLING_RANK : DECANT_POOLING_NONE;
    if (number < (int64_t)COUNT(poolings)) return poolings[number];
    fail(&b->loader->err, DECANT_UNSUPPORTED,
         "key %s asks for a pooling that is not supported; choose one with the option pooling", b->loader->key);
    return DECANT_POOLING_NONE;
}

static bool generates(const Builder *b) { return b->hp.causal && !(b->arch->traits & ENCODER); }

static void check_generates(Builder *b) {
    if (has_classifier(b) && read_pooling(b) == DECANT_POOLING_RANK)
        fail(&b->loader->err, DECANT_UNSUPPORTED, "this model scores documents, and makes no text; use a reranker");
    else if (b->arch->traits & ENCODER)
        fail(&b->loader->err, DECANT_UNSUPPORTED, "architecture '%s' makes embeddings and no text; use an embedder",
             b->arch->name);
    else if (!b->hp.causal)
        fail(&b->loader->err, DECANT_UNSUPPORTED,
             "key %s says that tokens see those after them, so the model makes no text; use an embedder",
             arch_key(b->loader, "attention.causal"));
}

static bool involves_mtp(Purpose purpose) { return purpose == FOR_HIDDEN_STATES || purpose == FOR_MTP; }

static bool is_for_vlm(Purpose purpose) { return purpose == FOR_VLM || purpose == FOR_CAUSAL_VLM; }

/* Gives the pooling for a graph of embeddings, and the default for one of logits. */
static decant_pooling choose_pooling(Builder *b, Purpose purpose, decant_pooling asked) {
    if (purpose == FOR_LOGITS || involves_mtp(purpose) || is_for_vlm(purpose) || purpose == FOR_LOOKUPS) {
        check_generates(b);
        return DECANT_POOLING_DEFAULT;
    }
    if (asked) return asked;
    decant_pooling pooling = read_pooling(b);
    if (purpose == FOR_EMBEDDINGS && pooling == DECANT_POOLING_RANK)
        fail(&b->loader->err, DECANT_UNSUPPORTED,
             "this model scores documents; use a reranker, or get its vectors anyway with the option pooling");
    bool exports_logits = purpose == FOR_EXPORT && generates(b) && pooling == DECANT_POOLING_NONE;
    return exports_logits ? DECANT_POOLING_DEFAULT : pooling;
}

/* A pair's score is that of a token which has seen all of it. */
static void prepare_to_rerank(Builder *b) {
    require_classifier(b);
    b->facts.reranks = true;
    b->facts.pooling = b->hp.causal ? DECANT_POOLING_LAST : DECANT_POOLING_CLS;
}

/* ---- Inputs. Those that no layer reads do not reach the model. ---- */

static Tensor add_mask(Builder *b, const char *name, int64_t window) {
    decant_input_params params = {.role = DECANT_ROLE_MASK, .window = (int32_t)window, .distances = b->hp.alibi > 0};
    params.images_both_ways = mask_sees_images_both_ways(b, window);
    if (!b->hp.causal)
        params.reach = DECANT_REACH_BOTH_WAYS;
    else if (window && b->hp.chunked)
        params.reach = DECANT_REACH_CHUNK;
    else
        params.reach = DECANT_REACH_BACK;
    return decant_graph_input(b->g, name, DECANT_TYPE_F32, (decant_size[]){b->cells, b->tokens, 1, b->sequences},
                              &params, sizeof params);
}

static void add_inputs(Builder *b, Purpose purpose) {
    decant_graph *g = b->g;
    b->sequences = decant_graph_symbol(g, "sequences");
    b->tokens = decant_graph_symbol(g, "tokens");
    b->cells = b->tokens;
    if (b->cache_type) b->cells = decant_graph_symbol(g, "cells");
    b->rows = decant_graph_product(g, b->tokens, b->sequences);

    const decant_size per_token[] = {b->tokens, b->sequences, 1, 1};
    b->ids = sg_reshape(g, sg_input(g, TOKENS_INPUT, DECANT_ROLE_TOKENS, DECANT_TYPE_I32, per_token), b->rows, 1, 1, 1);
    b->positions = sg_input(g, "positions", DECANT_ROLE_POSITIONS, DECANT_TYPE_I32, per_token);
    b->positions = sg_reshape(g, b->positions, b->rows, 1, 1, 1);
    bool is_for_context = purpose == FOR_LOGITS || purpose == FOR_HIDDEN_STATES;
    if (is_for_context && b->loader->options->takes_images) add_image_inputs(b);
    if (is_for_vlm(purpose)) add_vlm_inputs(b, purpose);
    b->gives_lookups = purpose == FOR_LOOKUPS;
    b->masks[FULL_ATTENTION] = add_mask(b, "mask", 0);
    if (b->hp.window) b->masks[SLIDING_ATTENTION] = add_mask(b, "window_mask", b->hp.window);
    if (b->arch->recurrent && (purpose == FOR_EXPORT || is_for_vlm(purpose)))
        b->presence = sg_input(g, "presence", DECANT_ROLE_PRESENCE, DECANT_TYPE_F32,
                               (decant_size[]){1, b->tokens, b->sequences, 1});
    if (!b->cache_type) return;
    b->cache_rows = sg_input(g, "cache_rows", DECANT_ROLE_CACHE_ROWS, DECANT_TYPE_I64, per_token);
    b->output_rows = sg_input(g, "output_rows", DECANT_ROLE_OUTPUT_ROWS, DECANT_TYPE_I32,
                              (decant_size[]){decant_graph_symbol(g, "outputs"), 1, 1, 1});
}

/* ---- Before and after the layers ---- */

static Tensor embed(Builder *b) {
    decant_graph *g = b->g;
    const Hparams *hp = &b->hp;
    uint64_t traits = b->arch->traits;
    const char *table_stem = layer_omits(b, "token_embd") ? "output" : "token_embd";
    Tensor table = weight(b, table_stem, hp->width, hp->vocabulary_size, 1);
    Tensor delta = embedding_delta(b, b->ids);
    Tensor x = with_delta(b, sg_get_rows(g, table, b->ids), delta);
    x = named(b, sg_scale(g, x, hp->embedding_scale), "embedding");
    x = with_image_rows(b, x);
    if (layer_uses(b, "token_types")) { /* every token is of the first */
        Part first = {.first = 0, .count = 1, .total = stored_length(b, "token_types", 1)};
        x = sg_add(g, x, load_rows(b->loader, name_of("token_types.weight"), hp->width, first));
        x = with_delta(b, x, first_type_delta(b));
    }
    if (layer_uses(b, "position_embd")) {
        Tensor by_position = weight(b, "position_embd", hp->width, hp->trained_context, 1);
        x = sg_add(g, x, sg_get_rows(g, by_position, b->positions));
    }
    if (traits & NORMED_EMBEDDING) x = sg_rms_norm(g, x, hp->norm_epsilon);
    if (layer_uses(b, "token_embd_norm") && !(traits & MISNAMED_LAST_NORM)) x = norm(b, "token_embd_norm", x);
    return x;
}

static Tensor run_each_layer(Builder *b, Tensor x) {
    bool altup = b->arch->traits & ALTUP;
    bool is_last_loop = b->loop == b->hp.loops - 1;
    for (int64_t i = 0; i < b->hp.layers && !failed(&b->loader->err); i++) {
        b->layer = read_layer(b->loader, &b->hp, i);
        b->trims = is_last_loop && i == b->hp.layers - 1 && !altup && !b->hp.stage_layers;
        if (altup)
            x = altup_layer(b, x);
        else
            x = build_layer(b, x);
        x = named(b, with_deepstack(b, x), "layer");
    }
    b->layer.index = -1;
    return x;
}

static const char *last_norm_stem(const Builder *b) {
    if (b->arch->traits & MISNAMED_LAST_NORM) return "token_embd_norm";
    return needs_kind(b->loader, "enc.output_norm.weight") ? "enc.output_norm" : "output_norm";
}

static Tensor run_layers(Builder *b, Tensor x) {
    bool altup = b->arch->traits & ALTUP;
    b->embedding = x;
    if (b->hp.layer_input_width) b->layer_inputs = embed_layer_inputs(b, x);
    if (altup) x = altup_spread(b, x);
    for (b->loop = 0; b->loop < b->hp.loops; b->loop++) {
        if (b->loop && b->hp.norms_each_loop) x = norm(b, "output_norm", x);
        x = run_each_layer(b, x);
    }
    b->loop = 0;
    if (b->hp.stage_layers) x = mix_stages(b, "output_res_score", x);
    b->trims = true;
    if (altup)
        x = altup_merge(b, x);
    else
        x = wanted_rows(b, x);
    b->last_stream = x;
    if (b->arch->traits & NORMS_AFTER_SUMS) return x;
    return norm(b, last_norm_stem(b), x);
}

/* The scale goes first, since GenAI skips the rows that it does not sample only in a model that ends in its head. */
static void add_logits(Builder *b, Tensor x) {
    bool is_tied = !layer_uses(b, "output");
    const char *stem = is_tied ? "token_embd" : "output";
    x = linear(b, stem, sg_scale(b->g, x, b->hp.logit_scale), b->hp.vocabulary_size);
    if (is_tied) x = with_bias(b, "output", x, whole(b->hp.vocabulary_size));
    float cap = b->hp.logit_cap;
    if (cap > 0) x = sg_scale(b->g, sg_unary(b->g, "TANH", sg_scale(b->g, x, 1 / cap)), cap);
    decant_graph_output_as(b->g, "logits", x, DECANT_OUTPUT_LOGITS);
    allow_tensors(b->loader, name_of("dense_"));
}

static void skip_head(Builder *b) {
    static const char *const kinds[] = {"output.weight", "output.bias"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (needs_kind(b->loader, kinds[i])) require_tensor(b->loader, name_of("%s", kinds[i]));
    }
    allow_tensors(b->loader, name_of("output."));
}

/* llama.cpp projects after pooling, which comes to the same. */
static void add_embeddings(Builder *b, Tensor x) {
    static const char *const projections[] = {"dense_2", "dense_3"};
    if (b->hp.projects_embeddings) x = linear(b, "output", x, stored_length(b, "output", 1));
    bool projects = b->arch->traits & CLS_PROJECTION && layer_has(b, "cls.output");
    if (projects) x = linear(b, "cls.output", x, stored_length(b, "cls.output", 1));
    for (size_t i = 0; i < COUNT(projections); i++) {
        const char *stem = projections[i];
        if (layer_has(b, stem))
            x = linear(b, stem, x, stored_length(b, stem, 1));
        else
            x = with_bias(b, stem, x, whole(sg_length(b->g, x, 0)));
    }
    decant_graph_output_as(b->g, "embeddings", x, DECANT_OUTPUT_HIDDEN);
    b->facts.embedding_size = (int32_t)sg_length(b->g, x, 0);
}

static bool gives_logits(const Builder *b) { return b->facts.pooling == DECANT_POOLING_DEFAULT; }

static void build_own_layers(Builder *b, Purpose purpose) {
    Tensor x = run_layers(b, embed(b));
    if (gives_logits(b))
        add_logits(b, x);
    else if (b->facts.reranks)
        add_scores(b, x);
    else
        add_embeddings(b, x);
    if (!gives_logits(b)) skip_head(b);
    if (purpose == FOR_HIDDEN_STATES && !failed(&b->loader->err)) add_hidden_states(b, x);
}

static ModelFacts facts_of_keys(Loader *loader, const Hparams *hp) {
    const decant_rope_params *rope = &hp->full.rope;
    ModelFacts facts = {.architecture = loader->arch->name,
                        .vocabulary_size = (int32_t)hp->vocabulary_size,
                        .context_length = (int32_t)hp->context_length,
                        .trained_context = (int32_t)hp->trained_context,
                        .stored_layers = (int32_t)key_length(loader, "block_count"),
                        .width = (int32_t)hp->width,
                        .has_rope = rope->dims > 0,
                        .has_yarn = rope->yarn_mix != 0};
    facts.context_is_fixed = has_kind(loader, "position_embd.weight") && hp->context_length == hp->trained_context;
    if (facts.has_rope && frequency_scale_option(loader->options) != 0)
        facts.stretched_context = round((double)rope->original_context / rope->frequency_scale);
    return facts;
}

void build_model(Loader *loader, Purpose purpose, ModelFacts *facts) {
    const decant_options *options = loader->options;
    Builder b = {
        .loader = loader, .arch = loader->arch, .g = loader->graph, .hp = read_hparams(loader), .layer.index = -1};
    b.facts = facts_of_keys(loader, &b.hp);
    b.facts.pooling = choose_pooling(&b, purpose, options->pooling);
    if (b.facts.pooling == DECANT_POOLING_RANK) prepare_to_rerank(&b);
    if (gives_logits(&b)) b.cache_type = type_of(options->exact ? TYPE_F32 : TYPE_F16);
    if (involves_mtp(purpose)) check_mtp(loader, purpose);
    start_adapters(&b, purpose);
    if (failed(&loader->err)) return;
    add_inputs(&b, purpose);
    if (purpose == FOR_MTP)
        build_mtp(&b);
    else
        build_own_layers(&b, purpose);
    refuse_unapplied_adapters(&b);
    allow_tensors(loader, name_of("rope_factors_")); /* those for the other length of context */
    if (!b.facts.reranks) allow_tensors(loader, name_of("cls."));
    if (!b.hp.full.rope.dims) allow_tensors(loader, name_of("rope_freqs."));
    *facts = b.facts;
}
