"""Files that lack tensors. What llama.cpp refuses, we refuse by the tensor's name; what it runs, we run alike."""

import json
import re
from functools import partial

import numpy as np
import pytest
from support import decant, embed, keys_and_tensors, nmse, refusal, slow_except
from test_architectures import EXACT, IDS, NAMES, bound, encodes, expected, ours

from tools import fixtures, llama_file, oracle, recipes
from tools.fixtures import kind_of

# Kinds that are dropped together as well, since a file with none of them looks like a simpler model.
FAMILIES = [
    r"attn_[qk]_norm\.",
    r"post_(attention|ffw)_norm",
    r"attn_[qk]_norm\.|post_(attention|ffw)_norm",
    r"\.bias$",
    r"token_embd_norm\.",
    r"attn_norm_2\.",
    r"ffn_norm\b",
    r"_shexp\.",
    r"ffn_latent_",
    r"attn_[kv]_b\.",
    r"ssm_(dt|b|c)_norm\.",
    r"^rope_",
]
# These only say how llama.cpp may round. There is one for each matrix, so they count as one kind.
ROUNDING = r"\.(input|k|v)_scale$"
# llama.cpp loads these without any matrix of an FFN, and computes something else in its place. We must refuse that.
UNCHECKED_FFNS = {"hy_v3", "kimi-k3", "kimi-linear", "mimo2", "step35"}
MISSING = re.compile(r"tensor (\S+) is missing; download or make the GGUF file again$")


class Model:
    """A file's keys and tensors, and the two programs that are compared on it."""

    def __init__(self, name, path):
        self.keys, self.tensors = keys_and_tensors(path)
        self.bound = bound(name)
        self.unchecked = self.matching(r"ffn_(gate|up|down)\w*\.weight") if name in UNCHECKED_FFNS else frozenset()
        self.theirs = partial(expected, name, ids=IDS)
        self.ours = partial(ours, name)
        self.command = "embed" if encodes(name) else "logits"

    def matching(self, pattern):
        return frozenset(name for name in self.tensors if re.search(pattern, name))

    def of_kind(self, kind):
        """A matrix takes its scales with it, or llama.cpp would refuse the file for those."""
        names = frozenset(name for name in self.tensors if kind_of(name) == kind)
        stems = [name.removesuffix(".weight") for name in names if name.endswith(".weight")]
        scales = {f"{stem}.{suffix}" for stem in stems for suffix in ("scale", "input_scale")}
        return names | (scales & self.tensors.keys())

    def kinds(self):
        return {kind_of(name) for name in self.tensors if not re.search(ROUNDING, name)}

    def telling_layers(self):
        """The first layer with each set of tensors, and the last layer. Each is given as the start of its names."""
        layers = {}
        for name in self.matching(r"^blk\."):
            layers.setdefault(int(name.split(".")[1]), set()).add(kind_of(name))
        firsts = {}
        for index in sorted(layers):
            firsts.setdefault(frozenset(layers[index]), index)
        return {f"blk.{index}." for index in (*firsts.values(), max(layers))}


def from_all_layers(model):
    """The sets of names to drop."""
    return {*map(model.of_kind, model.kinds()), *map(model.matching, [*FAMILIES, ROUNDING])}


def from_one_layer(model):
    return {
        frozenset(name for name in names if name.startswith(layer))
        for names in map(model.of_kind, model.kinds())
        for layer in model.telling_layers()
    }


def check_refusal(model, path, dropped):
    flags = ["-o", path.with_suffix(".out")] if model.command == "logits" else []
    line = refusal(model.command, path, "--ids", 1, *flags, status=1)
    problems = [problem["message"] for problem in json.loads(decant("inspect", path, "--json").stdout)["problems"]]
    assert line == f"decant: {path}: {problems[0]}"
    for problem in problems:
        if "tokenizer" not in problem:
            missing = MISSING.match(problem)
            assert missing and missing[1] in dropped, problem


def check(model, path, dropped):
    llama_file.write(path, model.keys, {name: data for name, data in model.tensors.items() if name not in dropped})
    try:
        reference = oracle.isolated(partial(model.theirs, path))
    except ValueError:
        reference = None
    if reference is None or dropped & model.unchecked:
        assert dropped, "llama.cpp refuses the whole model"
        check_refusal(model, path, dropped)
    else:
        assert nmse(model.ours(path), reference) <= model.bound


def sweep(model, folder, cases):
    """Tries every case before it fails."""
    disagreements = []
    for dropped in sorted(filter(None, cases), key=sorted):
        try:
            check(model, folder / "incomplete.gguf", dropped)
        except AssertionError as error:
            disagreements.append(f"without {len(dropped)} such as {min(dropped)}: {str(error).splitlines()[:1]}")
    assert any(cases)
    assert not disagreements, "\n".join(disagreements)


@pytest.mark.parametrize("name", slow_except(NAMES, NAMES[::6]))
def test_a_lean_model_without_each_kind(tmp_path, fixture, name):
    model = Model(name, fixture(name, False))
    sweep(model, tmp_path, from_all_layers(model))


@pytest.mark.parametrize("name", slow_except(NAMES, ["llama"]))
def test_a_full_model_without_each_kind(tmp_path, fixture, name):
    model = Model(name, fixture(name))
    sweep(model, tmp_path, from_all_layers(model))


@pytest.mark.parametrize("name", slow_except(NAMES, ["qwen3", "stablelm"]))
@pytest.mark.parametrize("size", slow_except(["lean", "full"], ["lean"]))
def test_one_layer_without_each_kind(tmp_path, fixture, name, size):
    model = Model(name, fixture(name, size == "full"))
    sweep(model, tmp_path, from_one_layer(model))


# ---- What only some sizes, layouts and commands need ----

NO_SHARED_EXPERT = {"expert_shared_feed_forward_length": None}
VARIANTS = {
    "command-r with norms of Q and K": ("command-r", {"block_count": 64}),
    "deepseek2 lite": ("deepseek2", {"block_count": 26}),
    "ernie4_5-moe with no shared expert": ("ernie4_5-moe", NO_SHARED_EXPERT),
    "granite with experts": ("granite", recipes.EXPERTS),
    "llama-embed with experts": ("llama-embed", recipes.EXPERTS),
    "minicpm with experts": ("minicpm", recipes.EXPERTS),
    "mistral3 with experts": ("mistral3", recipes.EXPERTS),
}


@pytest.mark.parametrize("variant", slow_except(VARIANTS, ["command-r with norms of Q and K"]))
def test_a_variant_without_each_kind(tmp_path, variant):
    name, changes = VARIANTS[variant]
    model = Model(name, fixtures.write(tmp_path / "model.gguf", name, False, changes))
    check(model, tmp_path / "whole.gguf", frozenset())
    sweep(model, tmp_path, from_all_layers(model))


def test_glm4moe_with_no_shared_expert(tmp_path, fixture):
    """llama.cpp adds the SiLU of the input in that expert's place, so its model has an expert of zeroes."""
    twin = Model("glm4moe", fixture("glm4moe", False))
    zeroes = {name: np.zeros_like(twin.tensors[name]) for name in twin.of_kind("ffn_down_shexp.weight")}
    llama_file.write(tmp_path / "twin.gguf", twin.keys, twin.tensors | zeroes)
    model = fixtures.write(tmp_path / "model.gguf", "glm4moe", False, {"expert_shared_count": 0})
    assert nmse(twin.ours(model), twin.theirs(tmp_path / "twin.gguf")) <= twin.bound


def test_refact_with_experts(tmp_path):
    """llama.cpp loads the experts and does not run them, so its model has a dense FFN that equals each of ours."""
    model = Model("refact", fixtures.write(tmp_path / "model.gguf", "refact", False, recipes.EXPERTS))
    dense = {name: data for name, data in model.tensors.items() if not re.search("_exps|ffn_gate_inp", name)}
    for name in model.matching("_exps"):
        model.tensors[name][:] = model.tensors[name][0]
        dense[name.replace("_exps", "")] = model.tensors[name][0]
    llama_file.write(tmp_path / "equal.gguf", model.keys, model.tensors)
    llama_file.write(tmp_path / "twin.gguf", recipes.keys_of("refact", False), dense)
    assert nmse(model.ours(tmp_path / "equal.gguf"), model.theirs(tmp_path / "twin.gguf")) <= model.bound


def test_a_fused_matrix_without_one_of_three_biases(tmp_path, fixture):
    model = Model("qwen2", fixture("qwen2", False))
    split = Model("qwen2", fixture("qwen2"))
    model.tensors |= {name: split.tensors[name] for name in split.matching(r"attn_[qkv]\.bias")}
    check(model, tmp_path / "whole.gguf", frozenset())
    sweep(model, tmp_path, [model.of_kind("attn_q.bias"), model.matching(r"blk\.1\.attn_v\.bias")])


@pytest.mark.parametrize("name", ["phi2", "qwen3", "qwen35"])
def test_embeddings_without_the_head_or_the_projection(tmp_path, fixture, name):
    model = Model(name, fixture(name))
    model.command = "embed"
    model.theirs = lambda path: oracle.embeddings(path, IDS, "MEAN")
    model.ours = lambda path: embed(path, IDS, *EXACT, "--pooling", "mean", "--embd-normalize", -1).ravel()
    kinds = [kind for kind in model.kinds() if kind.startswith(("output.", "dense_", "cls."))]
    sweep(model, tmp_path, [model.of_kind(kind) for kind in kinds])
