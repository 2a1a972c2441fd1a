"""LoRA adapters in the plug-in. test_server.py changes their scales with each request."""

import ctypes

import adapters
import hosted
import live
import llama_cpp
import numpy as np
import pytest
from support import nmse, random_ids

IDS = random_ids(9)


def at_scales(paths, settings):
    """A script that answers one prompt again for each setting, which has a scale for each adapter."""

    def script(context):
        model = llama_cpp.llama_get_model(context.pointer)
        loaded = [llama_cpp.llama_adapter_lora_init(model, bytes(path)) for path in paths]
        assert all(loaded)
        for scales in settings:
            pointers = (llama_cpp.llama_adapter_lora_p_ctypes * len(paths))(*loaded)
            floats = (ctypes.c_float * len(paths))(*scales)
            assert llama_cpp.llama_set_adapters_lora(context.pointer, pointers, len(paths), floats) == 0
            context.forget(0)
            context.feed(IDS)
            context.feed([1])

    return script


def compilations(model, paths, settings, weights="packed", bound=1e-9):
    ours, theirs, stats = hosted.on_both(model, at_scales(paths, settings), {"weights": weights})
    assert max(map(nmse, ours, theirs)) <= bound
    assert nmse(theirs[2], theirs[0]) > 1e-2  # the scale shows
    return stats["compilations"]


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("llama", "packed"),
        pytest.param("qwen3moe", "packed", marks=pytest.mark.slow),
        pytest.param("llama", "portable", marks=pytest.mark.slow),
    ],
)
def test_a_changed_scale_compiles_nothing(tmp_path, fixture, name, weights):
    model = fixture(name)
    adapter = adapters.write(tmp_path / "adapter.gguf", model)
    assert compilations(model, [adapter], [[1], [0.25], [-2], [1]], weights) == 2


@pytest.mark.parametrize("weights", ["packed", pytest.param("portable", marks=pytest.mark.slow)])
def test_a_quantized_adapter(tmp_path, blocky, weights):
    """ggml rounds the other operand to 8 bits."""
    adapter = adapters.write(tmp_path / "adapter.gguf", blocky, "Q8_0")
    assert compilations(blocky, [adapter], [[1], [0.25]], weights, 1e-3) == 2


def test_a_scale_of_zero_and_back(tmp_path, tiny):
    """At 0 llama.cpp leaves an adapter out of its graphs. So there are those with none, and those with either one."""
    paths = [adapters.write(tmp_path / f"{name}.gguf", tiny) for name in "ab"]
    assert compilations(tiny, paths, [[1, 0], [0, 0], [0.5, 0], [0, 0], [0, 2]]) == 4


def test_scores_that_look_like_an_adapter_follow_their_scale():
    """Attention is fused with the scale of its cap, which must then not be one that changes."""

    def attention(g, scale):
        scores = g.scale(g.mul_mat(g.x(8, 6), g.mul_mat(g.x(4, 8), g.x(4, 3))), scale)
        return g.mul_mat(g.x(6, 8), g.soft_max(g.scale(g.tanh(scores), 5)))

    builds = [lambda g, scale=scale: attention(g, scale) for scale in (0.1, 0.7)]
    with live.plugin() as stats, live.backend(live.DEVICE) as backend:
        ours = np.array([live.run_on(backend, build)[0] for build in builds])
    assert nmse(ours, np.array([live.run(build)[0] for build in builds])) <= 1e-9
    assert stats["compilations"] == 1
