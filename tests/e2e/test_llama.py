"""Tiny random models against llama.cpp: each thing that the builder derives from a file."""

from dataclasses import replace

import numpy as np
import pytest
from support import TINY, logits, nmse, random_ids, write_tiny

from tools import oracle

BOUND = 1e-10
rng = np.random.default_rng(2)


def noise(*shape):
    return (rng.standard_normal(shape) / np.sqrt(shape[-1])).astype(np.float32)


def factors():
    return rng.uniform(1, 8, TINY.head_size // 2).astype(np.float32)


def in_each_layer(**shapes):
    """Tensors by names such as attn_q_bias. A shape of None removes one."""
    return {
        f"blk.{layer}.{'.'.join(name.rsplit('_', 1))}": shape and noise(*shape)
        for layer in range(TINY.layers)
        for name, shape in shapes.items()
    }


def scaling(kind, **keys):
    return {f"llama.rope.scaling.{name}": value for name, value in (keys | {"type": kind}).items()}


LONG_ROPE = {
    "keys": scaling("longrope", original_context_length=512, attn_factor=1.2),
    "tensors": {"rope_factors_long.weight": factors(), "rope_factors_short.weight": factors()},
}
VARIANTS = {
    "plain": {},
    "untied head": {"tensors": {"output.weight": noise(203, 64)}},
    "no shared heads": {"sizes": replace(TINY, kv_heads=4)},
    "one shared head": {"sizes": replace(TINY, kv_heads=1)},
    "one head, one layer": {"sizes": replace(TINY, heads=1, kv_heads=1, layers=1)},
    "default head size": {
        "sizes": replace(TINY, head_size=16),
        "keys": {"llama.attention.key_length": None, "llama.attention.value_length": None},
    },
    "biases": {
        "tensors": in_each_layer(attn_q_bias=(96,), attn_k_bias=(48,), attn_v_bias=(48,), attn_output_bias=(64,))
        | in_each_layer(ffn_gate_bias=(96,), ffn_up_bias=(96,), ffn_down_bias=(64,))
    },
    "fused qkv": {
        "tensors": in_each_layer(attn_q_weight=None, attn_k_weight=None, attn_v_weight=None)
        | in_each_layer(attn_qkv_weight=(192, 64), attn_qkv_bias=(192,))
    },
    "base and epsilon": {"keys": {"llama.rope.freq_base": 500.0, "llama.attention.layer_norm_rms_epsilon": 0.1}},
    "rope factors": {"tensors": {"rope_freqs.weight": factors()}},
    "linear scaling": {"keys": scaling("linear", factor=4.0)},
    "old linear scaling": {"keys": {"llama.rope.scale_linear": 2.0}},
    "cancelled scaling": {"keys": scaling("none", factor=4.0)},
    "yarn": {"keys": scaling("yarn", factor=8.0, original_context_length=256, attn_factor=0.9)},
    "long rope": LONG_ROPE,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(tmp_path, variant):
    model, ids = write_tiny(tmp_path / "model.gguf", **VARIANTS[variant]), random_ids(45)
    reference = oracle.logits(model, ids)
    for weights in "packed", "portable":
        for attention in "paged", "sdpa":
            ours = logits(model, ids, "--exact", "--prefill", 37, "--weights", weights, "--attention", attention)
            assert nmse(ours, reference) <= BOUND, (weights, attention)


@pytest.mark.parametrize("context", [512, 513])
def test_the_context_chooses_the_rope_factors(tmp_path, context):
    model, ids = write_tiny(tmp_path / "model.gguf", **LONG_ROPE), random_ids(20)
    assert nmse(logits(model, ids, "--exact", "-c", context), oracle.logits(model, ids, context)) <= BOUND


@pytest.mark.parametrize("attention", ["packed", "paged", "sdpa"])
def test_a_prompt_of_several_chunks(tiny, attention):
    ids = random_ids(1100)
    ours = logits(tiny, ids, "--exact", "--prefill", 1090, "--attention", attention)
    assert nmse(ours, oracle.logits(tiny, ids)) <= 1e-9


def test_fusion_and_threads_change_no_bit(blocky):
    ids = random_ids(30)
    assert np.array_equal(logits(blocky, ids, "--prefill", 25, "-t", 1), logits(blocky, ids, "--prefill", 25, "-t", 2))
    assert nmse(logits(blocky, ids, "--exact"), logits(blocky, ids, "--exact", "--no-fusion")) <= BOUND
