"""What the cache holds, the types of its rows, and the memory that a run takes."""

import ctypes
import json
import mmap
import os

import llama_cpp
import numpy as np
import pytest
from contexts import context_for
from support import decant, logits, mean_kl, nmse, peak_memory, random_ids, refusal, slow_except

from tools import fixtures, oracle, random_model, recipes

MIB = 1 << 20
OPENVINO_MIB = 45  # as docs/performance.md has it
BLOCK = 32


def predicted(model, *flags):
    return json.loads(decant("inspect", model, "--json", *flags).stdout)["memory"]


# ---- Only what is needed ----


def test_gemma3s_windows_hold_only_their_tokens(module, tmp_path):
    length, layers, row_bytes = 32768, 6, 2 * 16 * 2
    keys = {"context_length": length, "attention.sliding_window": 1024, "attention.head_count": 1}
    keys |= {"attention.head_count_kv": 1, "attention.key_length": 16, "attention.value_length": 16}
    model, ids = fixtures.write(tmp_path / "model.gguf", "gemma3", False, keys), random_ids(length)
    with context_for(module, model) as context:
        context.run([(0, ids)], rows=1)
        assert context.used() == (length + (layers - 1) * 1024) * row_bytes
        assert context.used() <= predicted(model)["cache_bytes"] <= length * layers * row_bytes / 4


def test_shared_layers_are_stored_once(module, fixture):
    keys = recipes.keys_of("gemma4", True)
    assert (keys["gemma4.block_count"], keys["gemma4.attention.shared_kv_layers"]) == (6, 2)
    used = []
    for full in True, False:  # only the full one shares
        with context_for(module, fixture("gemma4", full)) as context:
            context.run([(0, [1])])
            used.append(context.used())
    assert used[0] <= 0.7 * used[1]


def test_a_latent_vector_is_stored_once(module, fixture):
    keys = recipes.keys_of("deepseek2", True)
    width = keys["deepseek2.attention.kv_lora_rank"] + keys["deepseek2.rope.dimension_count"]
    with context_for(module, fixture("deepseek2")) as context:
        context.run([(0, random_ids(BLOCK))])
        assert context.used() == keys["deepseek2.block_count"] * BLOCK * width * 2


# ---- Quantized rows ----


@pytest.mark.parametrize(("keys", "values", "block_bytes"), [("q8_0", "q8_0", 68), ("q4_0", "f16", 82)])
def test_quantized_rows_take_their_types_size(module, blocky, keys, values, block_bytes):
    with context_for(module, blocky, cache_type_k=keys, cache_type_v=values) as context:
        context.run([(0, random_ids(2 * BLOCK))])
        assert context.used() == 2 * BLOCK * 2 * (2 * 64 // 32) * block_bytes
        assert context.used() == 2 * BLOCK * predicted(blocky, "-ctk", keys, "-ctv", values)["cache_bytes_per_token"]


def llama_cpps_logits(model, ids, kind):
    number = getattr(llama_cpp, f"GGML_TYPE_{kind.upper()}")
    return oracle.logits(model, ids, 256, flash=True, type_k=number, type_v=number)


WIDE = {
    "gemma4": {f"attention.{kind}_length{swa}": 96 for kind in ("key", "value") for swa in ("", "_swa")},
    "gpt-oss": {"attention.key_length": 32, "attention.value_length": 32},
    "deepseek2": {"attention.kv_lora_rank": 64, "rope.dimension_count": 32, "attention.key_length_mla": 48}
    | {"attention.key_length": 96, "attention.value_length": 64},
}


@pytest.mark.parametrize("name", WIDE)
def test_quantized_rows_with_shared_layers_sinks_and_latent_vectors(tmp_path, name):
    model, ids = fixtures.write(tmp_path / "model.gguf", name, True, WIDE[name]), random_ids(80)
    reference = oracle.logits(model, ids)

    def error(rows):
        return np.median([nmse(*pair) for pair in zip(rows, reference, strict=True)])

    for kind in "q8_0", "q4_0":
        theirs = llama_cpps_logits(model, ids, kind)
        flags = "-ctk", kind, "-ctv", kind, "--prefill", 60
        in_floats, in_integers = logits(model, ids, "--exact", *flags), logits(model, ids, *flags)
        for ours in in_floats, in_integers:
            assert error(theirs) / 10 <= error(ours) <= 2 * error(theirs)


@pytest.mark.parametrize("weights", slow_except(["Q4_K_M", "F32"], ["Q4_K_M"]))
@pytest.mark.parametrize("kind", slow_except(["q8_0", "q4_0"], ["q8_0"]))
def test_a_quantized_cache_diverges_no_more_than_llama_cpps(smol_f32, smol_q4, smol_q4_expanded, prose, kind, weights):
    model, expanded = (smol_f32, smol_f32) if weights == "F32" else (smol_q4, smol_q4_expanded)
    reference = oracle.logits(expanded, prose, 256)
    theirs = mean_kl(llama_cpps_logits(model, prose, kind), reference)
    ours = mean_kl(logits(model, prose, "-ctk", kind, "-ctv", kind, "--prefill", 180), reference)
    print(f"KL divergence {ours:.1e}, against llama.cpp's {theirs:.1e}")
    assert ours <= 1.25 * theirs


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-ctk", "q8_0"], "a multiple of 32, and this model has 24; leave --cache-type-k out"),
        (["-ctv", "q4_0", "--attention", "paged"], "only packed attention"),
        (["-ctk", "f16", "--exact", "--weights", "portable"], "leave --cache-type-k out"),
    ],
)
def test_a_cache_type_that_cannot_be_had_is_refused(tiny, tmp_path, flags, cause):
    assert cause in refusal("logits", tiny, "--ids", 1, "-o", tmp_path / "out", *flags, status=3)


# ---- Whole runs ----

SIZES = {"vocab_size": 4096, "embedding_length": 768, "feed_forward_length": 2048, "block_count": 6}
SIZES |= {"attention.head_count": 12, "attention.head_count_kv": 12, "context_length": 4096}
HEADS = {"attention.key_length": 64, "attention.value_length": 64}
SSM = recipes.NO_ATTENTION | {"ssm.inner_size": 1536, "ssm.conv_kernel": 4}
MODELS = {
    "qwen3": SIZES | HEADS,
    "gemma3": SIZES | HEADS | {"attention.sliding_window": 512, "block_count": 12},
    "mamba2": SIZES | SSM | {"ssm.state_size": 128, "ssm.time_step_rank": 24, "ssm.group_count": 1, "block_count": 24},
    "mamba": SIZES | SSM | {"ssm.state_size": 16, "ssm.time_step_rank": 48, "block_count": 24},
}


@pytest.mark.parametrize("name", slow_except(MODELS, ["qwen3"]))
def test_inspect_predicts_the_peak(tmp_path, name):
    model = random_model.write(tmp_path / "model.gguf", name, MODELS[name], "Q8_0", tied=True)
    peak, _ = peak_memory("bench", model, "-p", 4096, "-n", 0, "-r", 1, "-t", 2)
    expected = predicted(model)["peak_bytes"]
    print(f"{peak / MIB:.0f} MiB, for {expected / MIB:.0f} and OpenVINO's")
    assert abs(peak - OPENVINO_MIB * MIB - expected) <= 0.25 * expected


def test_mamba_takes_little_more_than_its_file(tmp_path):
    model = fixtures.write(tmp_path / "model.gguf", "mamba", False, MODELS["mamba"] | {"block_count": 8})
    peak, _ = peak_memory("bench", model, "-p", 512, "-n", 4, "-r", 1, "-t", 2)
    assert peak <= os.path.getsize(model) + 120 * MIB


@pytest.mark.parametrize("name", ["bert", "qwen3"])
def test_embedding_takes_memory_linear_in_the_length(tmp_path, name):
    """One mask of 8,192 tokens would take 256 MiB."""
    model = fixtures.write(tmp_path / "model.gguf", name, False, {"context_length": 8192, "block_count": 2})
    peaks = [
        peak_memory("embed", model, "--pooling", "mean", "--ids", ",".join(map(str, random_ids(length))))[0]
        for length in (8, 4096, 8192)
    ]
    print([peak // MIB for peak in peaks])
    assert peaks[2] - peaks[1] <= 1.25 * (peaks[1] - peaks[0]) + 2 * MIB
    assert peaks[2] - peaks[0] <= 48 * MIB


# ---- The stack ----


def stack_bytes_of(function):
    """Calls it on a thread whose stack is fresh memory, and gives how much of that was written."""
    libc, stack = ctypes.CDLL(None), mmap.mmap(-1, 8 * MIB)
    attributes, thread = (ctypes.c_long * 16)(), ctypes.c_ulong()
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstack(attributes, ctypes.byref(ctypes.c_char.from_buffer(stack)), ctypes.c_size_t(len(stack)))
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: function())
    assert libc.pthread_create(ctypes.byref(thread), attributes, start, None) == 0
    libc.pthread_join(thread, None)
    return len(stack[:].lstrip(b"\0"))


def test_running_takes_less_stack_than_the_manual_asks_for(module, blocky, tmp_path):
    oracle.quantize(blocky, tmp_path / "model.gguf", "Q4_K_M")
    with context_for(module, tmp_path / "model.gguf") as context:
        used = stack_bytes_of(lambda: context.run([(0, random_ids(100))]))
        assert context.length(0) == 100
    assert used < 384 << 10  # which leaves the caller a quarter
