"""The plug-in inside llama.cpp, and what it does with nodes that it cannot translate."""

import live
import numpy as np
import pytest
from live import DEVICE, Q2_K, Q8_0, fields, ggml
from support import nmse, random_ids

from tools import oracle


@pytest.mark.parametrize("flash", [False, True], ids=["plain", "flash"])
def test_llama_cpp_runs_smollm2(tmp_path, smol_f32, prose, flash):
    ids, options = prose[:42], {"context_length": 256, "prefill": 32, "flash": flash}
    with live.plugin(dump=tmp_path / "graphs") as stats:
        ours = oracle.logits(smol_f32, ids, device=DEVICE, **options)
    error = nmse(ours, oracle.logits(smol_f32, ids, **options))
    print(f"normalized MSE {error:.1e}, {stats}")
    assert error <= 1e-5
    assert stats["nodes_fallback"] == 0
    assert stats["nodes_openvino"] > 11 * 30 * 15

    dumps = [path.read_text() for path in (tmp_path / "graphs").iterdir()]
    assert len(dumps) == stats["compilations"] == 2
    for dump in dumps:
        assert dump.count("= SET_ROWS") == dump.count("role=cache ") == 60
        assert dump.count("= FLASH_ATTN_EXT") == 30
        assert all(f"role={role} " in dump for role in ("tokens", "positions", "mask", "cache_rows", "output_rows"))


@pytest.mark.parametrize("fallback", [0, 1])
def test_a_weight_type_that_we_lack_runs_on_the_cpu(tmp_path, blocky, fallback):
    """With fallback off llama.cpp parts the graph itself, and does not mark the values that cross."""
    model, ids = tmp_path / "model.gguf", random_ids(12)
    oracle.quantize(blocky, model, "Q2_K", pure=True)
    with live.plugin(fallback=fallback) as stats:
        ours = oracle.logits(model, ids, prefill=11, device=DEVICE)
    assert nmse(ours, oracle.logits(model, ids, prefill=11)) <= 1e-4
    assert stats["nodes_openvino"] > 0
    assert (stats["nodes_fallback"] > 0) == bool(fallback)


def unknown_parameter(g):
    y = g.rms_norm(g.x(8, 3), 0.1)
    fields(y).params[9] = 1
    return y


@pytest.mark.parametrize(
    "node",
    [
        unknown_parameter,
        lambda g: g.silu_back(g.x(8, 3), g.x(8, 3)),
        lambda g: g.get_rows(g.x(256, 3, type=Q2_K, weight=True), g.ids(2, high=3)),
        lambda g: g.get_rows(g.view_2d(g.x(64, 3, type=Q8_0), 32, 3, 68, 0), g.ids(2, high=3)),
    ],
    ids=["parameter", "op", "type", "quantized cache"],
)
def test_a_node_that_we_cannot_translate(node):
    def build(g):
        return [g.neg(g.x(5)), g.abs(node(g))]

    with live.plugin(fallback=1) as stats:
        ours, _ = live.run(build, DEVICE)
    assert all(map(np.array_equal, ours, live.run(build)[0]))
    assert stats == {"nodes_openvino": 2, "nodes_fallback": 1, "compilations": 2}

    with live.plugin(fallback=0):
        assert not ggml.backend_dev_supports_op(DEVICE, node(live.Graph(0)))
        live.run(build, DEVICE, status=-1)
