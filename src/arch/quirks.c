/* What only one or two architectures do. Several go by the count of layers, as their files have no key for it. */
#include <math.h>

#include "arch/hparams.h"

/* The 13B has ALiBi, and only the 7B has RoPE. */
void quirks_of_baichuan(Loader *loader, Hparams *hp) {
    if (hp->layers == 40) hp->alibi = 8;
    if (hp->layers != 32) hp->full.rope.dims = 0;
}

void quirks_of_bailingmoe(Loader *loader, Hparams *hp) { hp->attention_scale = 1 / sqrtf((float)hp->full.rope.dims); }

/* The epsilon that the file has tells the kind of its norms. */
void quirks_of_cohere2moe(Loader *loader, Hparams *hp) {
    float rms_epsilon = key_real(loader, "attention.layer_norm_rms_epsilon", 0);
    hp->has_layer_norms = rms_epsilon == 0;
    if (hp->has_layer_norms)
        required_key(loader, "attention.layer_norm_epsilon");
    else
        hp->norm_epsilon = rms_epsilon;
    required_key(loader, "leading_dense_block_count");
    hp->rotating_layers = key_count(loader, "leading_dense_block_count", 0);
}

void quirks_of_command_r(Loader *loader, Hparams *hp) {
    if (hp->layers >= 64) need_kinds(loader, QK_NORMS);
}

void quirks_of_exaone4(Loader *loader, Hparams *hp) {
    if (hp->layers != 64) hp->window = 0;
}

void quirks_of_gptneox(Loader *loader, Hparams *hp) {
    hp->parallel = meta_bool(loader->meta, required_key(loader, "use_parallel_residual"), false, &loader->err);
}

/* Each layer may name a part of an image's embedding to add. Text has zeroes there, except in part 0. */
void quirks_of_granite(Loader *loader, Hparams *hp) {
    const MetaEntry *parts =
        meta_array(loader->meta, arch_key(loader, "deepstack_mapping"), META_INTEGER, &loader->err);
    if (!parts) return;
    Reader items = meta_items(parts, &loader->err);
    for (size_t layer = 0; layer < parts->count; layer++) {
        int64_t part = meta_next(parts, &items).integer;
        if (layer > 0 && part == 0) refuse_key(loader, "a later layer adds the tokens' embedding again");
    }
}

void quirks_of_jais(Loader *loader, Hparams *hp) { hp->attention_scale = 1 / (float)hp->full.key_size; }

void quirks_of_k2_horizon(Loader *loader, Hparams *hp) {
    hp->gate_sharpness = (float)M_LN2;
    hp->norm_slices = MAX(key_count(loader, "attention.group_norm_groups", 1), 1);
    if (hp->width % hp->norm_slices)
        fail(&loader->err, DECANT_BAD_INPUT, "key %s does not divide the model's width", loader->key);
}

void quirks_of_lfm2(Loader *loader, Hparams *hp) {
    hp->window = key_count(loader, "attention.sliding_window", 0);
    if (key_count(loader, "decision.block_count", 0)) refuse_key(loader, "a decision head");
}

void quirks_of_llama4(Loader *loader, Hparams *hp) {
    hp->chunked = true;
    hp->window = loader->arch->sliding.length;
    hp->rope_gap = 4;
    hp->temperature = (Temperature){.scale = 0.1F, .offset = 1, .length = 8192, .spares_rotated = true};
    hp->bare_qk_norm = hp->routing.experts != 128;
}

void quirks_of_mimo2(Loader *loader, Hparams *hp) {
    float scale = key_real(loader, "attention.value_scale", 0);
    if (scale != 0) hp->value_scale = scale;
}

/* The norm of K counts only together with that of Q. */
void quirks_of_mpt(Loader *loader, Hparams *hp) {
    if (has_kind(loader, "attn_q_norm.weight")) {
        need_kinds(loader, QK_NORMS);
        return;
    }
    hp->skips_qk_norms = true;
    for (int layer = 0; layer < hp->layers; layer++) {
        allow_tensors(loader, name_of("blk.%d.attn_q_norm.", layer));
        allow_tensors(loader, name_of("blk.%d.attn_k_norm.", layer));
    }
}

void quirks_of_nanbeige(Loader *loader, Hparams *hp) {
    Range loops = {1, MAX_LAYERS / hp->layers};
    hp->loops = meta_integer(loader->meta, arch_key(loader, "num_loops"), loops, 1, &loader->err);
    hp->norms_each_loop = !key_flag(loader, "skip_loop_final_norm", false);
}

void quirks_of_nemotron_h(Loader *loader, Hparams *hp) {
    int64_t latent_width = key_count(loader, "moe_latent_size", 0);
    if (!latent_width || latent_width == hp->width) return;
    hp->routing.latent_width = latent_width;
    need_kinds(loader, LATENT_EXPERTS);
}

/* The key only says whether there are windows. With them, every fourth layer of a longer model lacks RoPE. */
void quirks_of_smallthinker(Loader *loader, Hparams *hp) {
    if (!hp->window) return;
    hp->window = 4096;
    if (hp->layers != 4) hp->rope_gap = 4;
}

void quirks_of_afmoe(Loader *loader, Hparams *hp) { hp->rope_gap = 4; }
void quirks_of_domynedge(Loader *loader, Hparams *hp) { required_key(loader, "rope.dimension_count_swa"); }
void quirks_of_flint(Loader *loader, Hparams *hp) { required_key(loader, "expert_weights_norm"); }
void quirks_of_laguna(Loader *loader, Hparams *hp) { hp->gate_sharpness = 1; }
void quirks_of_maion_coder(Loader *loader, Hparams *hp) {
    hp->routing.latent_width = key_length(loader, "moe_latent_size");
}
void quirks_of_maple(Loader *loader, Hparams *hp) { hp->limits_before_silu = true; }
void quirks_of_muse_glimmer(Loader *loader, Hparams *hp) { hp->post_norm_epsilon = 1e-8F; }
void quirks_of_olmo2(Loader *loader, Hparams *hp) { hp->sliding.rope.base = hp->full.rope.base; }
void quirks_of_qwen(Loader *loader, Hparams *hp) { hp->ffn_divisor = 2; }
void quirks_of_smollm3(Loader *loader, Hparams *hp) { hp->rope_gap = 4; }
void quirks_of_step35(Loader *loader, Hparams *hp) { hp->full.rope.dims /= 2; }

/* ---- DeepSeek and Mistral, which move YaRN's growth from the vectors to the scores ---- */

static bool uses_yarn(const Hparams *hp) { return hp->full.rope.yarn_mix != 0 && hp->full.rope.frequency_scale < 1; }

/* `kept` is the weight of the growth that stays in the vectors. */
static void grow_scores(Hparams *hp, float weight, float kept) {
    decant_rope_params *rope = &hp->full.rope;
    if (uses_yarn(hp) && weight != 0)
        rope->magnitude *= yarn_growth(rope, kept) / yarn_growth(rope, weight) / yarn_growth(rope, 1);
    float growth = rope->magnitude * yarn_growth(rope, 1) * yarn_growth(rope, weight);
    hp->attention_scale = growth * growth / sqrtf((float)hp->full.key_size);
}

static void read_temperature(Loader *loader, Hparams *hp, int64_t length) {
    hp->temperature.scale = key_real(loader, "attention.temperature_scale", 0);
    if (hp->temperature.scale == 0) return;
    if (!length) length = key_length(loader, "attention.temperature_length");
    hp->temperature.length = length;
}

void quirks_of_deepseek2(Loader *loader, Hparams *hp) {
    float weight = key_real(loader, "rope.scaling.yarn_log_multiplier", 0) / 0.1F;
    grow_scores(hp, weight, weight);
    read_temperature(loader, hp, 0);
    bool is_glm = (hp->layers == 47 || hp->layers == 48) && hp->vocabulary_size == 154880;
    if (is_glm && !key_count(loader, "expert_gating_func", 0)) hp->routing.gating = GATING_SIGMOID;
}

void quirks_of_deepseek2_ocr(Loader *loader, Hparams *hp) {
    grow_scores(hp, 0, 1);
    decant_rope_params *rope = &hp->full.rope;
    *rope = (decant_rope_params){.mode = DECANT_ROPE_NEOX,
                                 .dims = (int32_t)hp->full.key_size,
                                 .base = rope->base,
                                 .frequency_scale = 1,
                                 .magnitude = 1};
}

void quirks_of_mistral4(Loader *loader, Hparams *hp) {
    grow_scores(hp, key_real(loader, "rope.scaling.yarn_log_multiplier", 0) / 0.1F, 1);
    read_temperature(loader, hp, 0);
}

void quirks_of_mistral3(Loader *loader, Hparams *hp) {
    decant_rope_params *rope = &hp->full.rope;
    if (uses_yarn(hp)) rope->magnitude /= yarn_growth(rope, key_real(loader, "rope.scaling.yarn_log_multiplier", 0));
    read_temperature(loader, hp, hp->original_context);
}

/* ---- Recurrent models ---- */

static DecayBound read_decay_bound(Loader *loader, float sign_of_rates) {
    const char *key = arch_key(loader, "kda.gate_lower_bound");
    return (DecayBound){.exists = meta_find(loader->meta, key) != NULL,
                        .least_log = meta_layer_real(loader->meta, key, 0, &loader->err),
                        .sign_of_rates = sign_of_rates};
}

void quirks_of_bailingmoe3(Loader *loader, Hparams *hp) {
    hp->decay_bound = read_decay_bound(loader, 1);
    if (!key_flag(loader, "kda.safe_gate", true)) refuse_key(loader, "decays with no lower bound");
}

void quirks_of_kimi_k3(Loader *loader, Hparams *hp) {
    hp->decay_bound = read_decay_bound(loader, -1);
    hp->stage_layers = key_count(loader, "attn_res.block_size", 0);
    int64_t latent_width = key_count(loader, "expert_latent_length", 0);
    if (!latent_width) return;
    hp->routing.latent_width = latent_width;
    need_kinds(loader, "ffn_routed_down.weight ffn_routed_up.weight ");
}

void quirks_of_lfm3(Loader *loader, Hparams *hp) {
    if (has_kind(loader, "post_attention_norm.weight")) need_kinds(loader, "post_ffw_norm.weight ");
}

void quirks_of_minimax_01(Loader *loader, Hparams *hp) {
    hp->attention_period = 8;
    hp->residual_scale = key_real(loader, "residual_scale", 1);
}

void quirks_of_plamo2(Loader *loader, Hparams *hp) { hp->attention_scale = 1 / sqrtf((float)hp->full.value_size); }

void quirks_of_rwkv6(Loader *loader, Hparams *hp) {
    hp->halving_period = key_count(loader, "rescale_every_n_layers", 0);
}

/* ---- Gemma ---- */

/* The 27B scales its scores by a head size that it does not have. */
static void scale_as_27b(Loader *loader, Hparams *hp) {
    int64_t heads = key_layer_count(loader, "attention.head_count", 0, 1);
    int64_t share = hp->width / MAX(heads, 1);
    hp->attention_scale = 1 / sqrtf((float)MAX(share, 1));
}

void quirks_of_gemma2(Loader *loader, Hparams *hp) {
    if (hp->layers == 46) scale_as_27b(loader, hp);
}

void quirks_of_gemma3(Loader *loader, Hparams *hp) {
    hp->logit_cap = key_real(loader, "final_logit_softcapping", 0);
    if (hp->layers == 62) scale_as_27b(loader, hp);
}

void quirks_of_gemma3n(Loader *loader, Hparams *hp) {
    hp->attention_scale = 1;
    hp->logit_cap = 30;
    hp->owning_layers = 20;
    hp->keeps_unread_kv = true;
    hp->sparse_layers = 10;
    hp->layer_input_width = 256;
}

void quirks_of_gemma4(Loader *loader, Hparams *hp) {
    hp->attention_scale = 1;
    hp->owning_layers -= meta_integer(loader->meta, arch_key(loader, "attention.shared_kv_layers"),
                                      (Range){0, MAX(hp->layers - 2, 0)}, 0, &loader->err);
    hp->layer_input_width = key_count(loader, "embedding_length_per_layer_input", 0);
}

void quirks_of_gemma_embedding2(Loader *loader, Hparams *hp) {
    hp->attention_scale = 1;
    hp->layer_input_width = key_length(loader, "embedding_length_per_layer_input");
    hp->projects_embeddings = true;
}

/* ---- BERT ---- */

/* The bias of a norm that has no weight does not count. */
void quirks_of_jina_bert_v2(Loader *loader, Hparams *hp) {
    static const char *const stems[] = {"attn_q_norm", "attn_k_norm", "attn_norm_2"};
    for (int layer = 0; layer < hp->layers; layer++) {
        for (size_t i = 0; i < COUNT(stems); i++)
            allow_tensors(loader, name_of("blk.%d.%s.bias", layer, stems[i]));
    }
}

void quirks_of_modern_bert(Loader *loader, Hparams *hp) {
    static const struct {
        const char *names;
        Activation activation;
    } activations[] = {{"gelu gelu_python", GEGLU_ERF},
                       {"geglu gelu_accurate gelu_fast gelu_new gelu_python_tanh gelu_pytorch_tanh", GEGLU},
                       {"silu swiglu swish", SWIGLU},
                       {"reglu", REGLU}};
    if (key_count(loader, "decision.block_count", 0)) refuse_key(loader, "a decision head");
    Str name = meta_string(loader->meta, arch_key(loader, "hidden_activation"), "gelu", &loader->err);
    for (size_t i = 0; i < COUNT(activations); i++) {
        if (!str_is_among(name, activations[i].names)) continue;
        hp->activation = activations[i].activation;
        return;
    }
    refuse_key(loader, "the known activations are GELU, SiLU and ReGLU");
}

/* ---- MiniCPM ---- */

void quirks_of_minicpm(Loader *loader, Hparams *hp) {
    float embedding = key_real(loader, "embedding_scale", 12);
    float residual = key_real(loader, "residual_scale", 1.4F / sqrtf((float)hp->layers));
    hp->embedding_scale = embedding == 0 ? 1 : embedding;
    hp->residual_scale = residual == 0 ? 1 : residual;
    hp->logit_scale = 1 / key_real(loader, "logit_scale", 256 / (float)hp->width);
    if (isinf(hp->logit_scale)) refuse_key(loader, "the logits are divided by it");
}

void quirks_of_minicpm3(Loader *loader, Hparams *hp) {
    hp->embedding_scale = 12;
    hp->residual_scale = 1.4F / sqrtf((float)hp->layers);
    hp->logit_scale = 256 / (float)hp->width;
}
