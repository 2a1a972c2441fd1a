"""Every architecture that llama.cpp builds, through the plug-in with fallback off, against the CPU backend."""

import hosted
import numpy as np
import pytest
from support import nmse, random_ids

from tools import fixtures, recipes
from tools.other_recipes import OTHERS

IDS = random_ids(30)

# One of each kind of graph. The others are slow tests.
QUICK = {"bert", "bloom", "deepseek2", "gemma2", "gemma4", "gpt-oss", "granitehybrid", "lfm2", "mamba", "qwen3next"}
QUICK |= {"chameleon", "deepseek32", "dream", "grok", "kimi-linear", "minimax-01", "modern-bert", "rwkv7", "t5"}


def cases(names):
    return [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in names]


def check(name, keys, model, weights):
    encodes = "pooling_type" in keys

    def script(context):
        if name == "t5":
            context.encode(IDS[:7])
        for ids in [IDS[:19], IDS[19:24]] if encodes else [IDS[:19], IDS[19:20], IDS[20:21], IDS[21:26]]:
            context.feed(ids, every=True)

    settings = {"embeddings": True, "pooling_type": 0} if encodes else {}
    ours, theirs, stats = hosted.on_both(model, script, {"weights": weights}, **settings)
    banned = theirs < -1e30  # chameleon's tokens for images
    assert np.array_equal(ours[banned], theirs[banned])
    assert nmse(ours[~banned], theirs[~banned]) <= 1e-5
    assert stats["compilations"] <= 3


@pytest.mark.parametrize("weights", ["packed", "portable"])
@pytest.mark.parametrize("name", cases(recipes.LEAN))
def test_a_full_model_of_the_builders(fixture, name, weights):
    check(name, recipes.LEAN[name], fixture(name), weights)


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["packed", "portable"])
@pytest.mark.parametrize("name", recipes.LEAN)
def test_a_lean_model_of_the_builders(fixture, name, weights):
    check(name, recipes.LEAN[name], fixture(name, False), weights)


@pytest.mark.parametrize("name", cases(OTHERS))
def test_a_model_that_the_builder_lacks(tmp_path, name):
    check(name, OTHERS[name], fixtures.write_other(tmp_path / "model.gguf", name), "packed")
