"""The keys of a tiny model of each architecture that only llama.cpp builds, for the tests of the plug-in."""

from tools.recipes import ENCODER, EXPERTS, MAMBA2, NEEDED, NO_GQA, SECTIONS, WINDOWS, Keys

# An architecture ignores those that it has no use for.
COMMON: Keys = NEEDED | {
    "leading_dense_block_count": 1,
    "logit_scale": 0.8,
    "residual_scale": 0.7,
    "rope.freq_base_swa": 90.0,
    "attention.indexer.head_count": 16,
    "attention.indexer.key_length": 64,
    "attention.indexer.top_k": 8,
    "hyper_connection.count": 4,
    "hyper_connection.sinkhorn_iterations": 3,
    "hyper_connection.epsilon": 1e-6,
    "activation.situ_beta": 4.0,
    "activation.situ_linear_beta": 25.0,
}
MOE = EXPERTS | {"expert_gating_func": 2, "expert_weights_scale": 1.7, "expert_weights_norm": True}
LATENT = MOE | {
    "attention.head_count_kv": 1,
    "attention.q_lora_rank": 32,
    "attention.kv_lora_rank": 32,
    "attention.key_length": 40,
    "attention.value_length": 32,
    "attention.key_length_mla": 24,
    "attention.value_length_mla": 16,
    "rope.dimension_count": 8,
}
KDA = LATENT | {
    "attention.head_count_kv": [0, 1, 0, 1],
    "ssm.conv_kernel": 4,
    "kda.head_dim": 16,
    "kda.safe_gate": True,
    "kda.gate_lower_bound": -5.0,
}
KIMI_K3 = KDA | {"attn_res.block_size": 2, "expert_latent_length": 32}
DELTA_NET = MAMBA2 | {
    "ssm.inner_size": 64,
    "ssm.state_size": 16,
    "full_attention_interval": 2,
    "rope.dimension_sections": [3, 2, 2, 1],
}
POOLED: Keys = {
    "attention.indexer.block_size": 4,
    "attention.indexer.kpool": 4,
    "attention.indexer.kpool_select_tail": True,
    "attention.indexer.local_blocks": 1,
}
DEEPSEEK4 = MOE | {
    "attention.head_count_kv": 1,
    "attention.key_length": 64,
    "attention.value_length": 64,
    "rope.dimension_count": 8,
    "attention.q_lora_rank": 32,
    "attention.output_group_count": 2,
    "attention.output_lora_rank": 16,
    "attention.compress_ratios": [0, 0, 4, 128],
    "attention.compress_rope_freq_base": 1600.0,
    "hash_layer_count": 0,
    "swiglu_clamp_exp": 10.0,
    "expert_gating_func": 4,
}
INKLING = MOE | {
    "attention.relative_length": 4,
    "attention.relative_extent": 16,
    "attention.qk_clip": 2.0,
    "attention.relative_clip": 1.0,
    "attention.log_scale_floor": 4,
    "attention.log_scale_alpha": 0.1,
    "attention.sliding_window_pattern": [True, False, True, False],
    "attn_res.block_size": 1,
    "shortconv.l_cache": 4,
    "vocab_size_unpadded": 203,
    "final_logit_softcapping": 30.0,
}
T5: Keys = NO_GQA | {"attention.relative_buckets_count": 8}

# Left out are the drafters dflash, eagle3 and gemma4-assistant, which run only beside their target; clef and
# vllm-decision2, whose heads llama.cpp sizes from a real file; and clip and gptj, which it cannot run.
OTHERS: dict[str, Keys] = {
    "arctic": MOE,
    "beam": MOE | WINDOWS | {"expert_group_count": 4, "expert_group_used_count": 2},
    "chameleon": {"vocab_size": 8200},
    "clover_moe": MOE | DELTA_NET,
    "cogvlm": NO_GQA,
    "deepseek32": LATENT,
    "deepseek4": DEEPSEEK4 | {"attention.indexer.key_length": 128},
    "deepseek41": DEEPSEEK4
    | {
        "attention.compress_ratios": [0, 2, 1, 1],
        "attention.kv_source_layers": [1, 2],
        "attention.indexer.source_layers": [1, 2, 3],
    },
    "dots3note": LATENT
    | WINDOWS
    | {
        "attention.kv_lora_rank_swa": 32,
        "attention.key_length_swa": 40,
        "attention.value_length_swa": 32,
        "attention.key_length_mla_swa": 24,
        "attention.value_length_mla_swa": 16,
        "attention.indexer.types": [1, 0, 1, 0],
    },
    "dream": {},
    "glm-dsa": LATENT,
    "glm5-next": KDA | POOLED | {"attention.key_length": 32, "rope.dimension_count": 0},
    "graniteswitch": {
        "adapters.count": 2,
        "adapters.lora_rank": 4,
        "adapters.token_ids_activate": [172, 54],
        "adapters.token_ids_substitute": [1, 2],
    },
    "grok": MOE,
    "grovemoe": MOE | {"expert_group_scale": 0.5, "experts_per_group": 2},
    "hrm_text": NO_GQA | {"block_count": 6, "hrm.layers_per_stack": 1, "hrm.h_cycles": 2, "hrm.l_cycles": 2},
    "hy_v4": LATENT | {"hyper_connection.magnitude": 2.0, "attention.indexer.types": [1, 0, 1, 0]},
    "inkling2": INKLING,
    "inkling2_loop": INKLING
    | {"loop.start": 1, "loop.end": 2, "loop.count": 2, "loop.gate_rank": 8, "loop.varying": False},
    "kimi-k31": KIMI_K3,
    "kokoro": {},
    "limite": WINDOWS
    | {
        "attention.scale": 0.2,
        "attention.xsa_epsilon": 1e-4,
        "final_logit_sigmoid_capping": [23.0, 5.0, 7.5],
        "mudd.feed_forward_length": 8,
        "mudd.tap_count": 2,
        "mudd.tap_indices": [-1, -1, -1, -1, 0, 2, 1, 3],
    },
    "llada": {},
    "llada-moe": MOE,
    "metis16": MOE
    | MAMBA2
    | {
        "attention.head_count_kv": [2, 0, 2, 0],
        "attention.pass_lora_rank": 8,
        "metis.pass_count": 2,
        "metis.memory_length": 16,
        "metis.route_length": 8,
        "metis.continuation_logit_limit": 4.0,
        "ssm.norm_epsilon": 1e-3,
        "moe_latent_size": 32,
    },
    "minimax-m3": MOE | POOLED | {"attention.indexer.head_count": 2, "attention.indexer.top_k": 2},
    "mistral-large4": LATENT
    | {
        "attention.rope_pattern": [1, 1, 0, 0],
        "attention.indexer.types": [1, 0, 1, 1],
        "attention.kv_source_map": [0, 1, 2, 2],
    },
    "moshi": {},
    "muse-spark": MOE | WINDOWS | {"final_logit_softcapping": 30.0, "post_norm_epsilon": 1e-3, "moe_latent_size": 32},
    "pockettts": {},
    "qwen3tts": SECTIONS | {"vocab_size": 3072},
    "qwen4exp": MOE | DELTA_NET | POOLED | {"hyper_connection.low_rank": 8, "attention.compress_ratios": [4] * 4},
    "ricursive": MOE | WINDOWS | {"embedding_scale": 4.0, "swiglu_clamp": 2.0},
    "rnd1": MOE,
    "sensenova_u1": SECTIONS | {"rope.freq_base_spatial": 100.0},
    "t5": T5,
    "t5encoder": T5 | ENCODER,
    "tiny-voca": {},
    "wavtokenizer-dec": ENCODER
    | {
        "features_length": 64,
        "block_count": 6,
        "attention.group_norm_epsilon": 1e-3,
        "attention.group_norm_groups": 8,
        "posnet.embedding_length": 64,
        "posnet.block_count": 3,
        "convnext.embedding_length": 64,
        "convnext.block_count": 1,
    },
    "xing4_0": LATENT,
    "zaya1": MOE | {"expert_used_count": 1, "ssm.conv_kernel": 2, "router_hidden_size": 32},
    "zonos3": MOE | DELTA_NET | {"ssm.group_count": 4, "moe_latent_size": 32},
}
