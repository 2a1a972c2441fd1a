"""The sizes of published models, as changes to the recipes of their architectures."""

from tools.recipes import Keys


def sizes(layers: int, width: int, ffn: int, heads: int, kv_heads: int, head: int, vocabulary: int) -> Keys:
    return {
        "block_count": layers,
        "context_length": 131072,
        "vocab_size": vocabulary,
        "embedding_length": width,
        "feed_forward_length": ffn,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head,
        "attention.value_length": head,
        "attention.sliding_window": 1024,
    }


def experts(count: int, used: int, width: int) -> Keys:
    widths = {"expert_feed_forward_length": width, "expert_shared_feed_forward_length": width}
    return {"expert_count": count, "expert_used_count": used} | widths


def delta_net(value_heads: int) -> Keys:
    heads = {"ssm.group_count": 16, "ssm.time_step_rank": value_heads, "ssm.inner_size": 128 * value_heads}
    return heads | {"ssm.state_size": 128, "rope.dimension_count": 64, "rope.dimension_sections": [11, 11, 10, 0]}


DEEPSEEK_V3: Keys = {
    "leading_dense_block_count": 3,
    "attention.q_lora_rank": 1536,
    "attention.kv_lora_rank": 512,
    "attention.value_length": 512,
    "attention.key_length_mla": 192,
    "attention.value_length_mla": 128,
    "rope.dimension_count": 64,
}

GEMMA_3_1B: Keys = {"attention.sliding_window": 512}

GRANITE_4_H_1B: Keys = {
    "attention.head_count_kv": [4 if layer % 10 == 5 else 0 for layer in range(40)],
    "ssm.inner_size": 3072,
    "ssm.state_size": 128,
    "ssm.time_step_rank": 48,
    "ssm.group_count": 1,
}

RWKV_7_3B: Keys = {
    "block_count": 32,
    "context_length": 1048576,
    "vocab_size": 65536,
    "embedding_length": 2560,
    "feed_forward_length": 10240,
    "attention.decay_lora_rank": 96,
    "attention.iclr_lora_rank": 96,
    "attention.value_residual_mix_lora_rank": 64,
    "attention.gate_lora_rank": 320,
}

MODELS: dict[str, tuple[str, Keys]] = {
    "Llama-3.3-70B": ("llama", sizes(80, 8192, 28672, 64, 8, 128, 128256)),
    "Llama-3.2-1B": ("llama", sizes(16, 2048, 8192, 32, 8, 64, 128256)),
    "Qwen2.5-7B": ("qwen2", sizes(28, 3584, 18944, 28, 4, 128, 152064)),
    "Qwen3-32B": ("qwen3", sizes(64, 5120, 25600, 64, 8, 128, 151936)),
    "Qwen3-235B-A22B": ("qwen3moe", sizes(94, 4096, 12288, 64, 4, 128, 151936) | experts(128, 8, 1536)),
    "OLMoE-1B-7B": ("olmoe", sizes(16, 2048, 1024, 16, 16, 128, 50304) | experts(64, 8, 1024)),
    "Qwen3.5-2B": ("qwen35", sizes(24, 2048, 6144, 8, 2, 256, 248320) | delta_net(16)),
    "Qwen3.5-27B": ("qwen35", sizes(64, 5120, 17408, 24, 4, 256, 248320) | delta_net(48)),
    "Qwen3.5-35B-A3B": ("qwen35moe", sizes(40, 2048, 512, 16, 2, 256, 248320) | delta_net(32) | experts(256, 8, 512)),
    "Gemma-3-27B": ("gemma3", sizes(62, 5376, 21504, 32, 16, 128, 262208)),
    "Gemma-3-1B": ("gemma3", sizes(26, 1152, 6912, 4, 1, 256, 262144) | GEMMA_3_1B),
    "Granite-4.0-H-1B": ("granitehybrid", sizes(40, 1536, 4096, 12, 4, 128, 100352) | GRANITE_4_H_1B),
    "RWKV-7-2.9B": ("rwkv7", RWKV_7_3B),
    "gpt-oss-120b": ("gpt-oss", sizes(36, 2880, 2880, 64, 8, 64, 201088) | experts(128, 4, 2880)),
    "Phi-4": ("phi3", sizes(40, 5120, 17920, 40, 10, 128, 100352) | {"rope.dimension_count": 128}),
    "DeepSeek-V3": ("deepseek2", sizes(61, 7168, 18432, 128, 1, 576, 129280) | experts(256, 8, 2048) | DEEPSEEK_V3),
}
