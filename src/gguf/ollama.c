/* The dialects of the blobs in Ollama's library, in the order of their architectures' names. */
#include "gguf/ollama_fixes.h"

/* clang-format off */
#define RENAME_KEY(old, new) {.action = RULE_RENAME_KEY, .from = (old), .name = (new)}
#define COPY_KEY(source, key) {.action = RULE_COPY_KEY, .from = (source), .name = (key)}
#define REMOVE_KEY(key) {.action = RULE_REMOVE_KEY, .name = (key)}
#define SET_INTEGER(key, n) {.action = RULE_SET_KEY, .name = (key), .kind = META_INTEGER, .value.number = (n)}
#define SET_STRING(key, s) {.action = RULE_SET_KEY, .name = (key), .kind = META_STRING, .value.string = (s)}
#define FILL_REAL(key, x) {.action = RULE_FILL_KEY, .name = (key), .kind = META_REAL, .value.number = (x)}
#define FILL_BOOL(key, b) {.action = RULE_FILL_KEY, .name = (key), .kind = META_BOOL, .value.number = (b)}
#define FILL_STRING(key, s) {.action = RULE_FILL_KEY, .name = (key), .kind = META_STRING, .value.string = (s)}
#define RENAME_TENSOR(old, new) {.action = RULE_RENAME_TENSOR, .from = (old), .name = (new)}
#define CALL(fix) {.action = RULE_CALL, .call = (fix)}
#define END {.action = RULE_END}

/* Rules that several lists share. */
#define GEMMA_TOKENIZER \
    CALL(fix_gemma_tokenizer), \
    FILL_BOOL("tokenizer.ggml.add_space_prefix", false)
#define GEMMA3_KEYS \
    RENAME_KEY("rope.global.freq_base", "rope.freq_base"), \
    RENAME_KEY("rope.local.freq_base", "rope.freq_base_swa"), \
    FILL_REAL("rope.freq_base", 1e6), \
    FILL_REAL("attention.layer_norm_rms_epsilon", 1e-6), \
    CALL(drop_tokens_without_rows)
#define ROPE_SECTIONS \
    RENAME_KEY("mrope_sections", "rope.dimension_sections"), \
    RENAME_KEY("rope.mrope_section", "rope.dimension_sections"), \
    CALL(pad_rope_sections)

static const DialectRule bert[] = {CALL(decode_character_map), END};

static const DialectRule deepseekocr[] = {
    FILL_REAL("attention.layer_norm_rms_epsilon", 1e-6),
    FILL_STRING("tokenizer.ggml.pre", "deepseek-v3"),
    FILL_BOOL("tokenizer.ggml.add_bos_token", true),
    END};

static const DialectRule embeddinggemma[] = {
    GEMMA_TOKENIZER,
    GEMMA3_KEYS,
    REMOVE_KEY("attention.sliding_window_pattern"),
    RENAME_TENSOR("dense.0.", "dense_2."),
    RENAME_TENSOR("dense.1.", "dense_3."),
    RENAME_TENSOR("norm.", "output_norm."),
    END};

static const DialectRule gemma3[] = {GEMMA_TOKENIZER, GEMMA3_KEYS, CALL(fix_gemma3_sizes), END};

static const DialectRule gemma3n[] = {
    GEMMA_TOKENIZER,
    RENAME_KEY("rope.freq_base_local", "rope.freq_base_swa"),
    CALL(drop_tokens_without_rows),
    END};

static const DialectRule gemma4[] = {
    GEMMA_TOKENIZER,
    RENAME_TENSOR("ffn_gate_inp.per_expert_scale", "ffn_down_exps.scale"),
    END};

/* Ollama's plain keys describe a head, and those with _mla the latent cache: the reverse of a plain file. */
static const DialectRule glm4moelite[] = {
    COPY_KEY("attention.key_length", "attention.key_length_mla"),
    COPY_KEY("attention.value_length", "attention.value_length_mla"),
    SET_INTEGER("attention.head_count_kv", 1),
    SET_STRING("tokenizer.ggml.pre", "glm4"),
    CALL(name_end_tokens),
    END};

static const DialectRule glmocr[] = {
    ROPE_SECTIONS,
    SET_STRING("tokenizer.ggml.pre", "chatglm-bpe"),
    CALL(name_end_tokens),
    RENAME_TENSOR("attn_out.", "attn_output."),
    RENAME_TENSOR("post_attn_norm.", "post_attention_norm."),
    RENAME_TENSOR("post_ffn_norm.", "post_ffw_norm."),
    END};

static const DialectRule gptoss[] = {
    FILL_STRING("rope.scaling.type", "yarn"),
    SET_STRING("tokenizer.ggml.pre", "gpt-4o"),
    RENAME_TENSOR("attn_out.", "attn_output."),
    RENAME_TENSOR("attn_sinks", "attn_sinks.weight"),
    RENAME_TENSOR("ffn_norm.", "post_attention_norm."),
    CALL(refuse_interleaved_experts),
    END};

static const DialectRule lfm2[] = {
    SET_STRING("tokenizer.ggml.pre", "lfm2"),
    RENAME_TENSOR("output_norm.", "token_embd_norm."),
    CALL(measure_dense_ffn),
    END};

static const DialectRule llama4[] = {FILL_STRING("tokenizer.ggml.pre", "llama4"), END};

static const DialectRule mistral3[] = {
    RENAME_KEY("rope.scaling.beta_fast", "rope.scaling.yarn_beta_fast"),
    RENAME_KEY("rope.scaling.beta_slow", "rope.scaling.yarn_beta_slow"),
    RENAME_KEY("rope.scaling.mscale_all_dim", "rope.scaling.yarn_log_multiplier"),
    RENAME_KEY("rope.scaling_beta", "attention.temperature_scale"),
    FILL_STRING("rope.scaling.type", "linear"),
    FILL_STRING("tokenizer.ggml.pre", "tekken"),
    END};

static const DialectRule nemotron_h[] = {
    RENAME_TENSOR("ffn_latent_in.", "ffn_latent_down."),
    RENAME_TENSOR("ffn_latent_out.", "ffn_latent_up."),
    CALL(measure_latent_experts),
    END};

static const DialectRule olmo3[] = {
    FILL_STRING("tokenizer.ggml.pre", "dbrx"),
    FILL_BOOL("tokenizer.ggml.add_bos_token", false),
    END};

static const DialectRule qwen25vl[] = {
    ROPE_SECTIONS,
    CALL(fill_qwen25vl_sections),
    FILL_STRING("tokenizer.ggml.pre", "qwen2"),
    END};

static const DialectRule qwen35[] = {ROPE_SECTIONS, RENAME_TENSOR("ssm_dt", "ssm_dt.bias"), END};

static const DialectRule qwen3next[] = {RENAME_TENSOR("ssm_dt", "ssm_dt.bias"), END};

static const DialectRule qwen3vl[] = {
    ROPE_SECTIONS,
    CALL(fill_qwen3vl_sections),
    CALL(count_deepstack_layers),
    FILL_STRING("tokenizer.ggml.pre", "qwen2"),
    END};

#define VISION "v. mm. "
#define AUDIO "a. "
#define DRAFT "mtp. "
#define QWEN35_KEYS "vision.block_count ssm.v_head_reordered rope.mrope_interleaved"

static const Dialect dialects[] = {
    {.architecture = "bert", .is_marked = has_base64_character_map, .rules = bert},
    {.architecture = "deepseekocr", .plain = "deepseek2-ocr", .by_name = true, .bundled = VISION "s. ",
        .rules = deepseekocr},
    {.architecture = "gemma3", .plain = "gemma-embedding", .tensor = "dense.0.weight", .rules = embeddinggemma},
    {.architecture = "gemma3", .bundled = VISION, .rules = gemma3,
        .keys = "mm.tokens_per_image vision.block_count rope.global.freq_base rope.local.freq_base "
                "tokenizer.ggml.add_padding_token tokenizer.ggml.add_unknown_token"},
    {.architecture = "gemma3n", .keys = "rope.freq_base_local altup.correct_scale", .rules = gemma3n},
    {.architecture = "gemma4", .bundled = VISION AUDIO "model.vision_tower. ",
        .tensor = "ffn_gate_inp.per_expert_scale", .is_marked = has_gemma4_merges, .rules = gemma4},
    {.architecture = "glm4moelite", .plain = "deepseek2", .by_name = true, .rules = glm4moelite},
    {.architecture = "glmocr", .plain = "glm4", .by_name = true, .bundled = VISION, .rules = glmocr},
    {.architecture = "gptoss", .plain = "gpt-oss", .by_name = true, .rules = gptoss},
    {.architecture = "lfm2", .bundled = VISION, .tensor = "output_norm.weight", .rules = lfm2},
    {.architecture = "lfm2moe", .tensor = "output_norm.weight", .rules = lfm2},
    {.architecture = "llama4", .bundled = VISION, .rules = llama4},
    {.architecture = "mistral3", .bundled = VISION, .rules = mistral3,
        .keys = "rope.scaling.beta_fast rope.scaling.mscale_all_dim rope.scaling_beta"},
    {.architecture = "nemotron_h_moe", .bundled = DRAFT, .tensor = "ffn_latent_in.weight", .rules = nemotron_h},
    {.architecture = "nemotron_h_omni", .plain = "nemotron_h_moe", .by_name = true, .bundled = VISION AUDIO DRAFT,
        .rules = nemotron_h},
    {.architecture = "olmo3", .plain = "olmo2", .by_name = true, .rules = olmo3},
    {.architecture = "qwen25vl", .plain = "qwen2vl", .by_name = true, .bundled = VISION, .rules = qwen25vl},
    {.architecture = "qwen35", .bundled = VISION DRAFT, .keys = QWEN35_KEYS, .tensor = "ssm_dt", .rules = qwen35},
    {.architecture = "qwen35moe", .bundled = VISION DRAFT, .keys = QWEN35_KEYS, .tensor = "ssm_dt", .rules = qwen35},
    {.architecture = "qwen3next", .bundled = DRAFT, .tensor = "ssm_dt", .rules = qwen3next},
    {.architecture = "qwen3vl", .bundled = VISION, .keys = "vision.block_count", .rules = qwen3vl},
    {.architecture = "qwen3vlmoe", .bundled = VISION, .keys = "vision.block_count", .rules = qwen3vl},
};
/* clang-format on */

const Dialect *dialect_at(size_t index) { return index < COUNT(dialects) ? &dialects[index] : NULL; }
