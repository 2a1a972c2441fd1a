"""SDPAToPagedAttention keeps an export's meaning or throws, in every release of OpenVINO."""

import struct
import subprocess

import by_hand
import exported
import numpy as np
import openvino as ov
import other_openvino
import pytest
from support import ROOT, decant, nmse, slow_except

from tools import cache, oracle

OLD = [
    "2024.6.0",
    "2025.0.0",
    "2025.1.0",
    "2025.2.0",
    "2025.3.0",
    "2025.4.0",
    "2025.4.1",
    "2026.0.0",
    "2026.1.0",
    "2026.2.1",
]
NEW = ["2026.3.1", "2026.4.1", "2026.5.1"]
# The releases that page each: a plain model, two with windows, one with recurrent layers, and one with ALiBi.
PAGED_BY = {"llama": OLD + NEW, "gemma3": NEW, "cohere2": NEW, "qwen35": NEW, "bloom": []}
F16, I32, I64 = 1, 26, 27
CHUNK, BOTH_WAYS = 1, 2


@pytest.mark.parametrize("version", slow_except(OLD + NEW, ["2026.2.1"]))
def test_a_release_is_right_or_throws(tmp_path, fixture, version):
    release = cache.folder() / f"openvino-{version}"
    subprocess.run([ROOT / "tools/install.sh", "openvino", release], check=True)
    for name in PAGED_BY:
        decant("convert", fixture(name, False), "-o", tmp_path / name, "--exact", "--attention", "paged")
    outcomes = other_openvino.outcomes(release, [tmp_path / name for name in PAGED_BY])
    for name, outcome in zip(PAGED_BY, outcomes, strict=True):
        expected = oracle.logits(fixture(name, False), other_openvino.IDS.tolist())
        for way, rows in outcome.items():
            assert rows is None or nmse(np.array(rows), expected) <= 1e-5, (name, way)
        assert outcome["sdpa"] is not None, name
        assert (outcome["paged"] is not None) == (version in PAGED_BY[name]), name


def one_attention(folder, outputs=lambda g, x, y: g.output("logits", y), **mask):
    """The genai form of a graph in which each token's vector is its query, its key and its value."""
    g, table = by_hand.Graph(), np.ones((8, 16), np.float32).tobytes()
    sequences, tokens, cells = map(g.symbol, ["sequences", "tokens", "cells"])

    def reshape(x, *shape):
        return g.op("RESHAPE", x, params=bytes(by_hand.sizes(*shape)))

    def by_head(x, length):
        return g.op("PERMUTE", reshape(x, 16, 1, length, sequences), params=struct.pack("4i", 0, 2, 1, 3))

    ids = g.input("tokens", tokens, sequences, type=I32, role=by_hand.TOKENS)
    ids = reshape(ids, by_hand.api.graph_product(g.handle, tokens, sequences))
    x = reshape(g.op("GET_ROWS", g.weight("table", 0, table, 16, 8), ids), 16, tokens, sequences)
    rows = g.input("rows", tokens, sequences, type=I64, role=by_hand.CACHE_ROWS)
    caches = [g.input(name, 16, cells, sequences, role=by_hand.CACHE) for name in "kv"]
    for each in caches:
        g.op("SET_ROWS", x, rows, each)
    inputs = by_head(x, tokens), *(by_head(each, cells) for each in caches)
    y = g.op("FLASH_ATTN_EXT", *inputs, g.mask("mask", cells, tokens, 1, sequences, **mask), params=struct.pack("f", 1))
    outputs(g, x, y)
    return ov.Core().read_model(g.convert(folder, by_hand.GENAI))


@pytest.mark.parametrize("mask", [{}, {"window": 3}, {"type": F16}], ids=str)
def test_a_mask_that_paging_keeps(tmp_path, mask):
    model = one_attention(tmp_path, **mask)
    exported.paged_attention_transformation(model)
    assert not model.has_rt_info("decant_not_pageable")


@pytest.mark.parametrize(
    "mask", [{"window": 3, "reach": CHUNK}, {"reach": BOTH_WAYS}, {"distances": 1}, {"window": 3, "type": F16}], ids=str
)
def test_a_mask_that_paging_would_lose(tmp_path, mask):
    model = one_attention(tmp_path, **mask)
    assert model.has_rt_info("decant_not_pageable")
    with pytest.raises(RuntimeError, match="attention_mask"):
        exported.paged_attention_transformation(model)


@pytest.mark.parametrize(("name", "role"), [("logits", None), ("scores", by_hand.LOGITS)])
def test_the_genai_form_gives_the_output_that_has_the_role(tmp_path, name, role):
    def outputs(g, x, y):
        g.output("vectors", x)
        g.output(name, g.op("CONCAT", y, y, params=struct.pack("i", 0)), role)

    model = one_attention(tmp_path, outputs)
    assert model.output("logits").partial_shape[2] == 32
    assert model.output("vectors").partial_shape[3] == 16


def test_only_one_output_has_a_role(tmp_path):
    def outputs(g, x, y):
        g.output("vectors", x, by_hand.HIDDEN)
        g.output("logits", y)

    with pytest.raises(ValueError, match="outputs vectors and logits both have a role"):
        one_attention(tmp_path, outputs)
