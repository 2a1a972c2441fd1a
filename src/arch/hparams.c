#include "arch/hparams.h"

#include <inttypes.h>
#include <math.h>

static const Range sizes = {1, 1 << 24};
static const Range token_counts = {1, INT32_MAX};

static bool reads(const Loader *loader, OptionalKey key) { return loader->arch->keys & key; }

/* ---- The whole model ---- */

static int64_t read_vocabulary_size(Loader *loader) {
    const MetaEntry *tokens = meta_find(loader->meta, "tokenizer.ggml.tokens");
    if (tokens && tokens->is_array && tokens->count) return (int64_t)MIN(tokens->count, INT32_MAX);
    const FileTensor *table = file_tensor(loader->file, "token_embd.weight");
    int64_t rows = length_or_one(table, 1);
    return meta_integer(loader->meta, arch_key(loader, "vocab_size"), token_counts, rows, &loader->err);
}

static float read_epsilon(Loader *loader) {
    const char *rms = "attention.layer_norm_rms_epsilon";
    const char *plain = "attention.layer_norm_epsilon";
    bool stands_in =
        !meta_find(loader->meta, arch_key(loader, rms)) && meta_find(loader->meta, arch_key(loader, plain));
    bool is_plain = loader->arch->traits & LAYER_NORM || stands_in;
    const char *suffix = is_plain ? plain : rms;
    if (!(loader->arch->traits & OPTIONAL_EPSILON)) required_key(loader, suffix);

    /* Without the key llama.cpp has 0. This one only keeps a row of zeroes from turning into NaN. */
    return key_real(loader, suffix, 1e-30F);
}

/* For a key whose 0 means "off". */
static float read_factor(Loader *loader, const char *suffix) {
    float factor = key_real(loader, suffix, 0);
    return factor == 0 ? 1 : factor;
}

static void read_scales(Loader *loader, Hparams *hp) {
    hp->embedding_scale = loader->arch->traits & SCALED_EMBEDDING ? sqrtf((float)hp->width) : 1;
    hp->residual_scale = 1;
    hp->logit_scale = 1;
    if (reads(loader, KEY_SCALES)) {
        hp->embedding_scale = read_factor(loader, "embedding_scale");
        hp->residual_scale = read_factor(loader, "residual_scale");
        hp->logit_scale = 1 / read_factor(loader, "logit_scale");
    }
    if (reads(loader, KEY_LOGIT_FACTOR)) hp->logit_scale = read_factor(loader, "logit_scale");
    if (reads(loader, KEY_LOGIT_CAP)) hp->logit_cap = key_real(loader, "final_logit_softcapping", 30);
    if (reads(loader, KEY_ATTENTION_SCALE)) hp->attention_scale = key_real(loader, "attention.scale", 0);
    if (reads(loader, KEY_ATTENTION_CAP)) hp->attention_cap = key_real(loader, "attn_logit_softcapping", 50);
    if (reads(loader, KEY_CLAMP)) hp->qkv_clamp = key_real(loader, "attention.clamp_kqv", 0);
    hp->alibi = loader->arch->traits & ALIBI ? 8.0F : 0;
    if (reads(loader, KEY_ALIBI)) hp->alibi = key_real(loader, "attention.max_alibi_bias", 0);
}

/* Only the first size counts in a model with no heads, and Mamba's files give it as 0. */
static int64_t read_head_size(Loader *loader, const char *suffix, int64_t fallback) {
    Range range = {loader->arch->recurrent ? 0 : 1, sizes.most};
    int64_t size = meta_integer(loader->meta, arch_key(loader, suffix), range, fallback, &loader->err);
    return size ? size : fallback;
}

static void read_heads(Loader *loader, Hparams *hp) {
    int64_t heads = key_layer_count(loader, "attention.head_count", 0, 0);
    int64_t share = MAX(hp->width / MAX(heads, 1), 1);
    hp->full.key_size = read_head_size(loader, "attention.key_length", share);
    hp->full.value_size = read_head_size(loader, "attention.value_length", share);
    hp->folds_latent = has_kind(loader, "attn_k_b.weight");
    if (reads(loader, KEY_FOLDED_LATENT) && key_count(loader, "attention.key_length_mla", 0)) hp->folds_latent = true;
    if (hp->folds_latent) { /* the plain keys then describe the latent cache */
        hp->full.key_size = key_length(loader, "attention.key_length_mla");
        hp->full.value_size = key_length(loader, "attention.value_length_mla");
    }
    hp->sliding.key_size = read_head_size(loader, "attention.key_length_swa", hp->full.key_size);
    hp->sliding.value_size = read_head_size(loader, "attention.value_length_swa", hp->full.value_size);
}

static void read_window(Loader *loader, Hparams *hp) {
    const Sliding *sliding = &loader->arch->sliding;
    if (!sliding->period) return;
    if (sliding->length == WINDOW_FROM_KEY)
        hp->window = key_length(loader, "attention.sliding_window");
    else
        hp->window = key_count(loader, "attention.sliding_window", sliding->length);
    if (!hp->window && sliding->length) refuse_key(loader, "a window of no tokens");
    const MetaEntry *pattern = meta_find(loader->meta, arch_key(loader, "attention.sliding_window_pattern"));
    if (pattern && pattern->is_array) return;
    if (sliding->period != LISTED_LAYERS) {
        hp->window_period = key_count(loader, "attention.sliding_window_pattern", sliding->period);
        return;
    }
    required_key(loader, "attention.sliding_window_pattern");
    fail(&loader->err, DECANT_BAD_INPUT, "key %s must list the layers that slide", loader->key);
}

/* One of Gating; or 0 if the file names none. */
static int64_t read_gating(Loader *loader) {
    if (loader->arch->gating == GATING_FROM_KEY) return key_length(loader, "expert_gating_func");
    return key_count(loader, "expert_gating_func", 0);
}

static void read_expert_groups(Loader *loader, Routing *routing) {
    routing->groups = key_count(loader, "expert_group_count", 0);
    if (routing->groups < 2) return;
    if (routing->experts % routing->groups || routing->experts == routing->groups)
        fail(&loader->err, DECANT_BAD_INPUT, "key %s does not part the experts into equal groups of two or more",
             loader->key);
    routing->groups_used = meta_integer(loader->meta, required_key(loader, "expert_group_used_count"),
                                        (Range){1, routing->groups}, 1, &loader->err);
}

static Routing read_routing(Loader *loader, int64_t width) {
    const Arch *arch = loader->arch;
    Routing routing = {.gating = arch->gating ? arch->gating : GATING_SOFTMAX, .latent_width = width, .scale = 1};
    routing.experts =
        meta_integer(loader->meta, arch_key(loader, "expert_count"), (Range){0, 1 << 16}, 0, &loader->err);
    if (!routing.experts) return routing;
    routing.normalizes = !(arch->traits & RAW_WEIGHTS);
    if (reads(loader, KEY_EXPERT_NORM))
        routing.normalizes = key_flag(loader, "expert_weights_norm", routing.normalizes);
    if (reads(loader, KEY_EXPERT_SCALE)) routing.scale = read_factor(loader, "expert_weights_scale");
    if (reads(loader, KEY_GATING)) {
        int64_t named = read_gating(loader);
        if (named > GATING_SQRT_SOFTPLUS) refuse_key(loader, "the known gating functions are 1 to 4");
        if (named) routing.gating = (Gating)named;
    }
    if (reads(loader, KEY_SHARED_EXPERT) && key_count(loader, "expert_shared_feed_forward_length", 0))
        need_kinds(loader, SHARED_EXPERT);
    if (reads(loader, KEY_SHARED_COUNT) && key_count(loader, "expert_shared_count", 0))
        need_kinds(loader, SHARED_EXPERT);
    read_expert_groups(loader, &routing);
    return routing;
}

/* In llama.cpp a decoder's window would then limit only the way back, and we have no such mask. */
static void check_direction(Loader *loader, const Hparams *hp) {
    if (hp->causal || loader->arch->traits & BIDIRECTIONAL) return;
    arch_key(loader, "attention.causal");
    if (loader->arch->recurrent) refuse_key(loader, "a recurrent model can only look back");
    if (hp->window) refuse_key(loader, "this architecture's windows can only look back");
}

Hparams read_hparams(Loader *loader) {
    int32_t context_length = loader->options->context_length;
    const Metadata *meta = loader->meta;
    if (meta_find(meta, "prism.hadamard.version"))
        fail(&loader->err, DECANT_UNSUPPORTED,
             "key prism.hadamard.version says that the weights are rotated, which is not supported; use another file "
             "of the model");
    Hparams hp = {.layers = loader->layers,
                  .owning_layers = loader->layers,
                  .attention_period = 4,
                  .ffn_divisor = 1,
                  .loops = 1,
                  .value_scale = 1};
    hp.width = key_length(loader, "embedding_length");
    hp.vocabulary_size = read_vocabulary_size(loader);
    hp.trained_context = meta_integer(meta, required_key(loader, "context_length"), token_counts, 1, &loader->err);
    hp.context_length = context_length ? context_length : hp.trained_context;
    if (has_kind(loader, "position_embd.weight")) hp.context_length = MIN(hp.context_length, hp.trained_context);
    if (loader->arch->required_key) required_key(loader, loader->arch->required_key);
    hp.causal = key_flag(loader, "attention.causal", true) && !(loader->arch->traits & BIDIRECTIONAL);
    hp.parallel = loader->arch->traits & PARALLEL;
    hp.activation = loader->arch->activation;
    hp.has_layer_norms = loader->arch->traits & LAYER_NORM;
    hp.norm_epsilon = read_epsilon(loader);
    hp.post_norm_epsilon = hp.norm_epsilon;
    read_scales(loader, &hp);
    read_heads(loader, &hp);
    read_window(loader, &hp);
    read_rope(loader, &hp);
    hp.routing = read_routing(loader, hp.width);
    if (loader->arch->quirk && !failed(&loader->err)) loader->arch->quirk(loader, &hp);
    check_direction(loader, &hp);
    return hp;
}

/* ---- One layer ---- */

static bool ends_period(int64_t index, int64_t period) { return period && (index + 1) % period == 0; }

/* Whether the layer is the odd one of its period, which sees all tokens or has no RoPE. */
static bool stands_out(const Arch *arch, int64_t index, int64_t period) {
    if (arch->sliding.full_first) return period && index % period == 0;
    return ends_period(index, period);
}

static bool is_mtp_layer(const Hparams *hp, int64_t index) { return index == hp->layers; }

static bool is_ffn_alone(const Arch *arch, const Layer *layer) { return arch->traits & ONE_BLOCK && layer->ffn_width; }

static bool is_recurrent(Loader *loader, const Hparams *hp, const Layer *layer) {
    const Arch *arch = loader->arch;
    if (!arch->recurrent || is_mtp_layer(hp, layer->index)) return false;
    if (arch->traits & (TWO_MIXERS | NO_ATTENTION)) return true;
    if (!reads(loader, KEY_RECURRENT)) return !layer->kv_heads && !is_ffn_alone(arch, layer);
    bool by_interval = !ends_period(layer->index, key_count(loader, "full_attention_interval", hp->attention_period));
    return meta_layer_bool(loader->meta, arch_key(loader, "attention.recurrent_layers"), (size_t)layer->index,
                           by_interval, &loader->err);
}

static bool attends(const Arch *arch, const Layer *layer) {
    if (arch->traits & PRUNED) return layer->kv_heads != 0;
    if (arch->traits & TWO_MIXERS) return true;
    return !layer->recurrent && !is_ffn_alone(arch, layer);
}

static bool slides(Loader *loader, const Hparams *hp, int64_t index) {
    const MetaEntry *pattern = meta_find(loader->meta, arch_key(loader, "attention.sliding_window_pattern"));
    if (!hp->window) return false;
    if (!pattern || !pattern->is_array)
        return !stands_out(loader->arch, index, hp->window_period) && !is_mtp_layer(hp, index);
    if (is_mtp_layer(hp, index) && pattern->count == (size_t)hp->layers) return false;
    return meta_layer_bool(loader->meta, loader->key, (size_t)index, false, &loader->err);
}

/* For a count that this layer cannot do without. */
static int64_t required_layer_count(Loader *loader, const char *suffix, int64_t index) {
    return meta_layer_integer(loader->meta, required_key(loader, suffix), (size_t)index, sizes, 1, &loader->err);
}

static void require_heads(Loader *loader, Layer *layer) {
    if (!layer->heads) layer->heads = required_layer_count(loader, "attention.head_count", layer->index);
    if (!layer->kv_heads) layer->kv_heads = required_layer_count(loader, "attention.head_count_kv", layer->index);
    if (layer->heads % layer->kv_heads)
        fail(&loader->err, DECANT_BAD_INPUT, "key %s is %" PRId64 ", which does not divide the %" PRId64 " heads",
             arch_key(loader, "attention.head_count_kv"), layer->kv_heads, layer->heads);
}

static bool rotates(Loader *loader, const Hparams *hp, const Layer *layer) {
    const Arch *arch = loader->arch;
    if (!layer->head.rope.dims || stands_out(arch, layer->index, hp->rope_gap)) return false;
    if (reads(loader, KEY_ROPE_PATTERN))
        return meta_layer_bool(loader->meta, arch_key(loader, "attention.rope_pattern"), (size_t)layer->index, true,
                               &loader->err);
    if (layer->index < hp->rotating_layers || is_mtp_layer(hp, layer->index)) return true;
    if (hp->window && arch->sliding.rope_only_here) return layer->slides;
    return true;
}

static float read_swiglu_limit(Loader *loader, const char *suffix, int64_t index) {
    if (!reads(loader, KEY_SWIGLU_LIMITS)) return 0;
    float limit = meta_layer_real(loader->meta, arch_key(loader, suffix), (size_t)index, &loader->err);
    return limit > 1e-6F ? limit : 0;
}

Layer read_layer(Loader *loader, const Hparams *hp, int64_t index) {
    assert(index >= 0 && index <= hp->layers);
    const Arch *arch = loader->arch;
    Layer layer = {.index = index, .slides = slides(loader, hp, index)};
    layer.shares_kv = index >= hp->owning_layers && !is_mtp_layer(hp, index);
    layer.heads = key_layer_count(loader, "attention.head_count", index, 0);
    layer.kv_heads = key_layer_count(loader, "attention.head_count_kv", index, layer.heads);
    layer.ffn_width = key_layer_count(loader, "feed_forward_length", index, 0) / hp->ffn_divisor;
    bool may_lack_dense_ffn = hp->routing.experts || arch->recurrent || arch->traits & PRUNED;
    if (!layer.ffn_width && !may_lack_dense_ffn) required_layer_count(loader, "feed_forward_length", index);

    layer.recurrent = is_recurrent(loader, hp, &layer);
    layer.attends = attends(arch, &layer);
    if (layer.attends) require_heads(loader, &layer);
    layer.head = layer.slides ? hp->sliding : hp->full;
    layer.rotates = rotates(loader, hp, &layer);
    layer.dense_limit = read_swiglu_limit(loader, "swiglu_clamp_shexp", index);
    layer.expert_limit = read_swiglu_limit(loader, "swiglu_clamp_exp", index);
    return layer;
}
