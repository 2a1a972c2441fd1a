"""The kernels of each instruction set that this CPU has, and not only of its best, against llama.cpp.

tests/kernels/harness.c holds every weight type to plain C, and test_weights.py holds plain C to llama.cpp."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import decant, logits, mean_kl, nmse, random_ids

from tools import oracle, random_model
from tools.published_sizes import sizes

FEATURES = {"scalar": "", "avx2": "avx2", "avxvnni": "avx_vnni", "avx512": "avx512_vnni", "neon": "asimddp"}
CPU = Path("/proc/cpuinfo").read_text()
SETS = [name for name in decant("list", "cpus").stdout.split() if re.search(rf"\b{FEATURES[name]}\b", CPU)]
IDS, PREFILL = random_ids(72), 56
SHAPE = sizes(2, 256, 512, 4, 2, 64, 203) | {"attention.sliding_window": None, "context_length": 256}


def in_each_set(model, *flags):
    return {name: logits(model, IDS, "--prefill", PREFILL, "-t", 2, "--cpu", name, *flags) for name in SETS}


def assert_exact(model, reference):
    results = in_each_set(model, "--exact")
    for name, rows in results.items():
        assert nmse(rows, reference) <= 1e-9, name
    # Each width of vector sums in another order, which shows that the flag chose the kernels. AVX-VNNI has no floats.
    distinct = [rows.tobytes() for name, rows in results.items() if name != "avxvnni"]
    assert len(set(distinct)) == len(distinct)


def with_reference(tmp_path, preset):
    model = random_model.write(tmp_path / "model.gguf", "llama", SHAPE, preset)
    oracle.quantize(model, tmp_path / "expanded.gguf", "F32")
    return model, oracle.logits(tmp_path / "expanded.gguf", IDS)


@pytest.mark.parametrize("preset", ["Q4_K_M", "Q4_0", "Q8_0", "IQ4_XS"])
def test_quantized_weights(tmp_path, preset):
    model, reference = with_reference(tmp_path, preset)
    assert_exact(model, reference)
    theirs = oracle.logits(model, IDS)
    for name, rows in in_each_set(model).items():
        for part in np.s_[:PREFILL], np.s_[PREFILL:]:
            assert mean_kl(rows[part], reference[part]) <= 1.25 * mean_kl(theirs[part], reference[part]), name


@pytest.mark.parametrize("preset", ["F16", "BF16"])
def test_float_weights(tmp_path, preset):
    model, reference = with_reference(tmp_path, preset)
    for name, rows in in_each_set(model).items():
        bound = 1e-6  # from the f16 cache
        if (preset, name) == ("BF16", "avx512"):  # which may round a prompt's activations to bf16, as llama.cpp does
            bound = 1.25 * nmse(oracle.logits(model, IDS), reference)
        assert nmse(rows, reference) <= bound, name


@pytest.mark.parametrize("name", ["qwen35", "mamba", "falcon-h1", "kimi-linear", "rwkv6", "rwkv7"])
def test_recurrent_layers(fixture, name):
    assert_exact(fixture(name), oracle.logits(fixture(name), IDS))
