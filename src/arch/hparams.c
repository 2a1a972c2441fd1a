#include "arch/hparams.h"

#include <inttypes.h>

static const Range length = {1, 1 << 24}, token_count = {1, INT32_MAX}, any_count = {0, INT32_MAX};

LayerHparams read_layer_hparams(Loader *loader, size_t layer) {
    const Metadata *meta = loader->meta;
    Error *err = &loader->err;
    LayerHparams hp;
    hp.heads = meta_layer_integer(meta, required_key(loader, "attention.head_count"), layer, length, 1, err);
    hp.ffn_width = meta_layer_integer(meta, required_key(loader, "feed_forward_length"), layer, length, 1, err);
    hp.kv_heads = meta_layer_integer(meta, arch_key(loader, "attention.head_count_kv"), layer, length, hp.heads, err);
    if (hp.heads % hp.kv_heads)
        fail(err, DECANT_BAD_INPUT, "key %s is %" PRId64 ", which does not divide the %" PRId64 " heads", loader->key,
             hp.kv_heads, hp.heads);
    return hp;
}

/* Keys that llama.cpp acts on, in ways that we do not. */
static void refuse_variants(Loader *loader) {
    const Metadata *meta = loader->meta;
    Error *err = &loader->err;
    const char *key = NULL;
    if (meta_integer(meta, arch_key(loader, "expert_count"), any_count, 0, err) ||
        meta_integer(meta, arch_key(loader, "nextn_predict_layers"), any_count, 0, err) ||
        !meta_bool(meta, arch_key(loader, "attention.causal"), true, err))
        key = loader->key;
    else if (meta_find(meta, "prism.hadamard.version"))
        key = "prism.hadamard.version";
    if (key)
        fail(err, DECANT_UNSUPPORTED,
             "key %s asks for a variant of %s that is not supported; only dense, causal models are", key,
             loader->arch->name);
}

/* A key that repeats the head size, as the architecture has no room for another value. */
static void expect_head_size(Loader *loader, const char *suffix, int64_t fallback, int64_t head_size) {
    int64_t value = meta_integer(loader->meta, arch_key(loader, suffix), length, fallback, &loader->err);
    if (value != head_size)
        fail(&loader->err, DECANT_BAD_INPUT, "key %s is %" PRId64 ", but must equal the head size, %" PRId64,
             loader->key, value, head_size);
}

static void read_rope(Loader *loader, Hparams *hp, int64_t trained_context) {
    const Metadata *meta = loader->meta;
    Error *err = &loader->err;
    Str scaling = meta_string(meta, arch_key(loader, "rope.scaling.type"), "linear", err);
    hp->long_rope = str_is(scaling, "longrope");
    if (!hp->long_rope && !str_is(scaling, "none") && !str_is(scaling, "linear") && !str_is(scaling, "yarn"))
        fail(err, DECANT_UNSUPPORTED, "key %s is '%.*s'; none, linear, yarn and longrope are supported", loader->key,
             STR_ARGS(scaling));

    float factor = meta_real(meta, arch_key(loader, "rope.scale_linear"), 0, err);
    factor = meta_real(meta, arch_key(loader, "rope.scaling.factor"), factor, err);
    int64_t original = meta_integer(meta, arch_key(loader, "rope.scaling.original_context_length"), any_count, 0, err);
    hp->rope = (decant_rope_params){
        .mode = loader->arch->rope_mode,
        .dims = (int32_t)hp->head_size,
        .original_context = (int32_t)(original ? original : trained_context),
        .frequency_scale = factor == 0 || str_is(scaling, "none") ? 1 : 1 / factor,
        .yarn_mix = str_is(scaling, "yarn") ? 1 : 0,
        .yarn_beta_fast = 32,
        .yarn_beta_slow = 1,
    };
    hp->rope.base = meta_real(meta, arch_key(loader, "rope.freq_base"), 10000, err);
    hp->rope.magnitude = meta_real(meta, arch_key(loader, "rope.scaling.attn_factor"), 1, err);
}

static int64_t read_vocabulary_size(Loader *loader) {
    const MetaEntry *tokens = meta_find(loader->meta, "tokenizer.ggml.tokens");
    if (tokens && tokens->is_array && tokens->count) return (int64_t)MIN(tokens->count, INT32_MAX);
    const FileTensor *table = file_tensor(loader->file, "token_embd.weight");
    int64_t rows = table ? MIN(MAX(table->shape[1], 1), INT32_MAX) : 1;
    return meta_integer(loader->meta, arch_key(loader, "vocab_size"), token_count, rows, &loader->err);
}

Hparams read_hparams(Loader *loader, int32_t context_length) {
    const Metadata *meta = loader->meta;
    Error *err = &loader->err;
    refuse_variants(loader);
    Hparams hp = {0};
    hp.layers = meta_integer(meta, required_key(loader, "block_count"), (Range){1, 1024}, 1, err);
    hp.width = meta_integer(meta, required_key(loader, "embedding_length"), length, 1, err);
    hp.vocabulary_size = read_vocabulary_size(loader);
    hp.norm_epsilon = meta_real(meta, required_key(loader, "attention.layer_norm_rms_epsilon"), 0, err);
    int64_t trained_context = meta_integer(meta, required_key(loader, "context_length"), token_count, 1, err);
    hp.context_length = context_length ? context_length : trained_context;

    int64_t even_share = MAX(hp.width / read_layer_hparams(loader, 0).heads, 1);
    hp.head_size = meta_integer(meta, arch_key(loader, "attention.key_length"), length, even_share, err);
    expect_head_size(loader, "attention.value_length", even_share, hp.head_size);
    expect_head_size(loader, "rope.dimension_count", hp.head_size, hp.head_size);
    read_rope(loader, &hp, trained_context);
    return hp;
}
