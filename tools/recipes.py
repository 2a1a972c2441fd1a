"""The keys of a tiny model of each architecture.

A *full* model has every optional key that any architecture reads, with a value that shows in the logits, so it also
proves that the others ignore it. A *lean* one has only what it needs, and so reaches every default.
"""

from typing import Any

Keys = dict[str, Any]

NEEDED: Keys = {
    "block_count": 4,
    "context_length": 1024,
    "vocab_size": 203,
    "embedding_length": 64,
    "feed_forward_length": 96,
    "attention.head_count": 4,
    "attention.head_count_kv": 2,
    "attention.layer_norm_rms_epsilon": 1e-3,
    "attention.layer_norm_epsilon": 2e-3,
    "attention.sliding_window": 5,
}
OPTIONAL: Keys = {
    "rope.freq_base": 500.0,
    "rope.freq_base_swa": 90.0,
    "rope.scaling.type": "yarn",
    "rope.scaling.factor": 4.0,
    "rope.scaling.original_context_length": 16,
    "rope.scaling.attn_factor": 0.9,
    "rope.scaling.yarn_beta_fast": 2.0,
    "rope.scaling.yarn_log_multiplier": 0.07,
    "rope.scaling.alpha": 3.0,
    "attention.sliding_window_pattern": 3,
    "attention.scale": 0.4,
    "attention.clamp_kqv": 1.5,
    "attention.max_alibi_bias": 6.0,
    "attention.temperature_scale": 0.5,
    "attention.temperature_length": 7,
    "attn_logit_softcapping": 2.0,
    "final_logit_softcapping": 3.0,
    "embedding_scale": 5.0,
    "residual_scale": 0.7,
    "logit_scale": 0.6,
}

EXPERTS: Keys = {
    "expert_count": 8,
    "expert_used_count": 2,
    "expert_feed_forward_length": 32,
    "expert_shared_feed_forward_length": 32,
    "expert_shared_count": 1,
}
ROUTING: Keys = {
    "expert_used_count": 3,
    "expert_group_count": 4,
    "expert_group_used_count": 2,
    "expert_gating_func": 2,
    "expert_weights_norm": True,
    "expert_weights_scale": 1.7,
}
DENSE_FIRST = EXPERTS | {"leading_dense_block_count": 1}
GATED = DENSE_FIRST | {"expert_gating_func": 1}

NO_GQA: Keys = {"attention.head_count_kv": 4}
WIDE_HEADS: Keys = {"attention.key_length": 24, "attention.value_length": 24}
PARTIAL_ROPE: Keys = {"rope.dimension_count": 8}
SECTIONS: Keys = {"rope.dimension_sections": [3, 2, 2, 1]}
NO_EPSILON: Keys = {"attention.layer_norm_rms_epsilon": None, "attention.layer_norm_epsilon": None}
LOGIT_SCALE: Keys = {"logit_scale": 0.8}
WINDOWS: Keys = {"attention.sliding_window_pattern": [False, True, False, True]}
ROTATED: Keys = {"attention.rope_pattern": [True, True, False, False]}
UNEVEN_HEADS = WIDE_HEADS | {"attention.head_count": [4, 6, 4, 6]}
YARN_BETAS: Keys = {"rope.scaling.yarn_beta_slow": 0.2}
ENCODER: Keys = {"attention.causal": False, "pooling_type": 1}
BERT = ENCODER | NO_GQA | {"tokenizer.ggml.token_type_count": 2}

MAMBA: Keys = {"ssm.conv_kernel": 4, "ssm.inner_size": 128, "ssm.state_size": 8, "ssm.time_step_rank": 4}
MAMBA2 = MAMBA | {"ssm.group_count": 2}
NO_ATTENTION: Keys = {"attention.head_count": 0, "attention.head_count_kv": None, "feed_forward_length": 0}
HYBRID: Keys = {"attention.head_count_kv": [0, 2, 0, 0]}
DELTA_NET = MAMBA2 | WIDE_HEADS | PARTIAL_ROPE | {"ssm.inner_size": 96, "ssm.state_size": 16, "ssm.time_step_rank": 6}
NEMOTRON_H = MAMBA2 | HYBRID | {"feed_forward_length": [0, 0, 96, 0]}
QWEN35 = DELTA_NET | {"rope.dimension_sections": [2, 1, 1, 0]}

LATENT = NO_GQA | PARTIAL_ROPE | {"attention.q_lora_rank": 32, "attention.kv_lora_rank": 32, "attention.key_length": 24}
FOLDED_LATENT = LATENT | {
    "attention.head_count_kv": 1,
    "attention.key_length": 40,
    "attention.value_length": 32,
    "attention.key_length_mla": 24,
    "attention.value_length_mla": 16,
}
DELTA_ATTENTION = (
    GATED
    | FOLDED_LATENT
    | {
        "attention.head_count_kv": [0, 1, 0, 0],
        "attention.q_lora_rank": None,
        "ssm.conv_kernel": 4,
        "kda.head_dim": 20,
    }
)
DECAY_BOUND: Keys = {"kda.gate_lower_bound": -1.5}
RWKV: Keys = {  # ggml's kernels want heads of 64
    "embedding_length": 128,
    "wkv.head_size": 64,
    "attention.head_count": 0,
    "attention.head_count_kv": None,
}
RWKV6 = RWKV | {"time_mix_extra_dim": 8, "time_decay_extra_dim": 12}
RWKV7 = RWKV | {
    "attention.decay_lora_rank": 8,
    "attention.iclr_lora_rank": 12,
    "attention.value_residual_mix_lora_rank": 6,
    "attention.gate_lora_rank": 16,
}
GEMMA4 = WIDE_HEADS | {
    "block_count": 6,
    "attention.key_length_swa": 16,
    "attention.value_length_swa": 16,
    "rope.dimension_count_swa": 16,
    "attention.sliding_window_pattern": [True, False, True, False, True, False],
    "embedding_length_per_layer_input": 0,
}

# What each architecture adds to the needed keys, or with None removes.
LEAN: dict[str, Keys] = {
    "afmoe": DENSE_FIRST | WIDE_HEADS,
    "apertus": {
        "xielu.alpha_n": [0.3, -0.5, 0.8, 0.1],
        "xielu.alpha_p": [0.2, 0.9, -0.4, 0.6],
        "xielu.beta": [0.5] * 4,
        "xielu.eps": [-1e-6] * 4,
    },
    "arcee": {},
    "arwkv7": RWKV7 | {"token_shift_count": 1},
    "baichuan": {"block_count": 32},
    "bailingmoe": EXPERTS,
    "bailingmoe2": GATED | PARTIAL_ROPE,
    "bailingmoe3": DELTA_ATTENTION | DECAY_BOUND,
    "bert": BERT,
    "bitnet": {},
    "bloom": NO_GQA,
    "chatglm": PARTIAL_ROPE,
    "codeshell": {},
    "cohere2": LOGIT_SCALE,
    "cohere2moe": DENSE_FIRST
    | LOGIT_SCALE
    | {"block_count": 5, "attention.layer_norm_rms_epsilon": None, "expert_shared_count": None},
    "command-r": {},
    "dbrx": EXPERTS | {"attention.clamp_kqv": 1.2},
    "deci": {
        "block_count": 5,
        "attention.head_count": [4, 0, 4, 4, 4],
        "attention.head_count_kv": [2, 0, 0, 1, 2],
        "feed_forward_length": [96, 64, 32, 0, 96],
    },
    "deepseek": DENSE_FIRST,
    "deepseek2": DENSE_FIRST | LATENT,
    "deepseek2-ocr": DENSE_FIRST | NO_GQA,
    "domynedge": ROTATED
    | WIDE_HEADS
    | {"attention.key_length_swa": 16, "attention.value_length_swa": 16, "rope.dimension_count_swa": 8}
    | {"attention.sliding_window_pattern": [True, True, True, False]},
    "dots1": GATED | NO_GQA,
    "ernie4_5": WIDE_HEADS,
    "ernie4_5-moe": DENSE_FIRST | {"interleave_moe_layer_step": 1},
    "eurobert": ENCODER,
    "exaone": {},
    "exaone-moe": GATED,
    "exaone4": {},
    "falcon": {},
    "falcon-h1": MAMBA2,
    "flint": GATED | WINDOWS | ROTATED | {"expert_weights_norm": False},
    "gemma": WIDE_HEADS,
    "gemma-embedding": ENCODER | {"block_count": 6},
    "gemma-embedding2": ENCODER | {"block_count": 6, "embedding_length_per_layer_input": 16},
    "gemma2": WIDE_HEADS,
    "gemma3": WIDE_HEADS | {"block_count": 6},
    "gemma3n": {"block_count": 20},
    "gemma4": GEMMA4,
    "glm4": PARTIAL_ROPE,
    "glm4moe": DENSE_FIRST | PARTIAL_ROPE,
    "gpt-oss": EXPERTS | WIDE_HEADS,
    "gpt2": NO_GQA,
    "gptneox": NO_GQA | PARTIAL_ROPE | {"use_parallel_residual": False},
    "granite": LOGIT_SCALE,
    "granite_swa": WINDOWS | LOGIT_SCALE,
    "granitehybrid": MAMBA2 | HYBRID | {"rope.scaling.finetuned": False},
    "granitemoe": EXPERTS | LOGIT_SCALE | {"expert_shared_feed_forward_length": None},
    "hunyuan-dense": {},
    "hunyuan-moe": EXPERTS,
    "hunyuan_vl": {},
    "hy_v3": EXPERTS | WIDE_HEADS,
    "internlm2": {},
    "jais": NO_GQA,
    "jais2": NO_GQA,
    "jamba": MAMBA | HYBRID,
    "jina-bert-v2": BERT,
    "jina-bert-v3": BERT,
    "k2-horizon": PARTIAL_ROPE,
    "kimi-k3": DELTA_ATTENTION
    | {"attn_res.block_size": 3, "activation.situ_beta": 1.5, "activation.situ_linear_beta": 0.0},
    "kimi-linear": DELTA_ATTENTION,
    "kolibri1": EXPERTS | WINDOWS | {"expert_gating_func": 2, "expert_weights_norm": False},
    "laguna": DENSE_FIRST | UNEVEN_HEADS | PARTIAL_ROPE | {"rope.dimension_count_swa": 16},
    "lfm2": HYBRID | {"shortconv.l_cache": 3, "attention.sliding_window": None},
    "lfm2moe": HYBRID | GATED | {"shortconv.l_cache": 3},
    "lfm3": WIDE_HEADS
    | {
        "attention.head_count_kv": [0, 2, 2, 0],
        "attention.sliding_window_pattern": [False, False, True, False],
        "rope.freq_base_swa": 70.0,
        "shortconv.l_cache": 3,
    },
    "llama": WIDE_HEADS,
    "llama-embed": {"pooling_type": 3},
    "llama4": EXPERTS | {"interleave_moe_layer_step": 2, "expert_used_count": 1},
    "maincoder": {},
    "maion-coder": EXPERTS | WINDOWS | {"interleave_moe_layer_step": 2, "moe_latent_size": 32},
    "mamba": MAMBA | NO_ATTENTION,
    "mamba2": MAMBA2 | NO_ATTENTION,
    "maple": EXPERTS | WINDOWS | PARTIAL_ROPE | {"swiglu_clamp_exp": [0.5, 1.0, 0.0, 0.7]},
    "mellum": EXPERTS,
    "mimo2": EXPERTS | WINDOWS | PARTIAL_ROPE | {"attention.head_count_kv": [1, 2, 1, 2], "attention.key_length": 24},
    "minicpm": {},
    "minicpm3": LATENT,
    "minimax-01": EXPERTS | WIDE_HEADS | PARTIAL_ROPE | {"block_count": 8, "residual_scale": 1.3},
    "minimax-m2": EXPERTS | PARTIAL_ROPE | {"expert_gating_func": 4},
    "mistral3": {},
    "mistral4": EXPERTS | LATENT,
    "modern-bert": ENCODER | NO_GQA,
    "mpt": NO_GQA,
    "muse-glimmer": LOGIT_SCALE,
    "nanbeige": WIDE_HEADS,
    "nemotron": PARTIAL_ROPE,
    "nemotron_h": NEMOTRON_H,
    "nemotron_h_moe": NEMOTRON_H | EXPERTS,
    "neo-bert": ENCODER | {"pooling_type": 2},
    "nomic-bert": BERT | {"pooling_type": 2},
    "nomic-bert-moe": BERT | EXPERTS | {"moe_every_n_layers": 2},
    "olmo": {},
    "olmo2": {},
    "olmoe": EXPERTS | NO_GQA,
    "openelm": {
        "attention.head_count": [4, 4, 6, 6],
        "attention.head_count_kv": [2, 1, 3, 2],
        "feed_forward_length": [32, 64, 96, 128],
    },
    "orion": {},
    "paddleocr": SECTIONS,
    "pangu-embedded": {},
    "phi2": PARTIAL_ROPE,
    "phi3": PARTIAL_ROPE,
    "phimoe": EXPERTS,
    "plamo": {},
    "plamo2": MAMBA | HYBRID | WIDE_HEADS | {"ssm.group_count": 0},
    "plamo3": {"block_count": 8},
    "plm": LATENT | {"attention.q_lora_rank": None},
    "qwen": NO_GQA,
    "qwen2": {},
    "qwen2moe": EXPERTS,
    "qwen2vl": SECTIONS | NO_EPSILON,  # llama.cpp would not read one, and Decant would
    "qwen3": WIDE_HEADS,
    "qwen35": QWEN35,
    "qwen35moe": QWEN35 | EXPERTS,
    "qwen3moe": EXPERTS | WIDE_HEADS,
    "qwen3next": DELTA_NET | EXPERTS,
    "qwen3vl": SECTIONS,
    "qwen3vlmoe": SECTIONS | EXPERTS,
    "refact": {},
    "rwkv6": RWKV6,
    "rwkv6qwen2": RWKV6 | {"token_shift_count": 1},
    "rwkv7": RWKV7,
    "seed_oss": WIDE_HEADS,
    "smallthinker": EXPERTS | {"block_count": 5, "expert_gating_func": 1},
    "smollm3": {},
    "spark2_5": WINDOWS | PARTIAL_ROPE | {"rope.dimension_count_swa": 16},
    "stablelm": PARTIAL_ROPE,
    "starcoder": {},
    "starcoder2": {},
    "step35": EXPERTS | WINDOWS | UNEVEN_HEADS,
    "talkie": LOGIT_SCALE,
    "xverse": {},
}

# What a full model changes besides.
FULL: dict[str, Keys] = {
    "bailingmoe3": {
        "attention.q_lora_rank": 32,
        "rope.dimension_sections": [2, 1, 1, 0],
        "swiglu_clamp_exp": [0.0, 0.5, 0.0, 0.8],
        "swiglu_clamp_shexp": [0.9, 0.0, 0.6, 0.4],
    },
    "cohere2moe": {"attention.layer_norm_rms_epsilon": 1e-3, "expert_shared_count": 1},
    "deepseek2": FOLDED_LATENT,
    "deepseek2-ocr": {"rope.freq_base": None},
    "gemma-embedding2": GEMMA4 | {"embedding_length_per_layer_input": 16, "embedding_length_out": 48},
    "gemma3n": {"block_count": 22, "attention.sliding_window_pattern": None},
    "gemma4": EXPERTS | {"attention.shared_kv_layers": 2, "embedding_length_per_layer_input": 16},
    "glm4": SECTIONS | {"rope.dimension_count": None},
    "glm4moe": SECTIONS | {"rope.dimension_count": None},
    "gptneox": {"use_parallel_residual": True},
    "granite_swa": EXPERTS | ROTATED,
    "granitehybrid": EXPERTS | {"rope.scaling.finetuned": True},
    "granitemoe": EXPERTS,
    "hunyuan_vl": SECTIONS,
    "jamba": EXPERTS,
    "k2-horizon": DENSE_FIRST
    | YARN_BETAS
    | {"attention.group_norm_groups": 4, "attention.value_expert_count": 4, "attention.value_expert_used_count": 2},
    "kimi-k3": DECAY_BOUND
    | {
        "attention.q_lora_rank": 32,
        "attn_res.block_size": 2,
        "expert_latent_length": 32,
        "activation.situ_linear_beta": 2.5,
    },
    "laguna": YARN_BETAS,
    "lfm2": {"attention.sliding_window": 5},
    "llama": EXPERTS | {"expert_shared_feed_forward_length": None},
    "llama-embed": ENCODER,
    "mamba": {"ssm.dt_b_c_rms": True},
    "mimo2": {"attention.value_scale": 0.7},
    "minimax-01": {"block_count": 4, "full_attention_interval": 3},
    "mistral4": FOLDED_LATENT,
    "modern-bert": {"hidden_activation": "silu", "attention.sliding_window_pattern": 2},
    "nanbeige": {"num_loops": 2},
    "nemotron_h_moe": {"moe_latent_size": 32},
    "plamo2": {"attention.value_length": 16},
    "qwen35": {"full_attention_interval": 2},
    "qwen35moe": {"attention.recurrent_layers": [True, False, True, True]},
    "rwkv6": {"rescale_every_n_layers": 2},
    "rwkv6qwen2": {"embedding_length": 256, "attention.head_count_kv": 2, "rescale_every_n_layers": 2},
    "step35": {"swiglu_clamp_exp": [0.0, 0.5, 0.0, 0.8], "swiglu_clamp_shexp": [0.9, 0.0, 0.6, 0.4]},
}


def keys_of(architecture: str, full: bool, changes: Keys | None = None) -> Keys:
    own = LEAN[architecture] | (FULL.get(architecture, {}) if full else {})
    routing = ROUTING if full and "expert_count" in own else {}
    return as_in_a_file(architecture, NEEDED | (OPTIONAL if full else {}) | own | routing | (changes or {}))


def as_in_a_file(architecture: str, keys: Keys) -> Keys:
    """With the architecture's name in front, where a file has it."""
    general = {"general.architecture": architecture, "tokenizer.ggml.model": "no_vocab"}
    return general | {
        name if name.startswith(("tokenizer.", "general.", "xielu.")) else f"{architecture}.{name}": value
        for name, value in keys.items()
        if value is not None
    }
