"""Files that lack a key. What llama.cpp runs, we run alike. What it refuses, we refuse too, unless the file still
shows the value: then we give the results of the whole file."""

import hashlib
import json
import subprocess
from functools import partial

import numpy as np
import pytest
import vocabularies
from support import DECANT, decant, embed, keys_and_tensors, nmse, slow_except
from test_architectures import EXACT, IDS, NAMES, bound, encodes, expected, ours

from tools import fixtures, llama_file, oracle


def answer_of(compute):
    """None if llama.cpp refuses, crashes, or gives what is not finite."""
    try:
        answer = oracle.isolated(compute)
    except ValueError:
        return None
    return answer if np.isfinite(answer).all() else None


class Sweep:
    def __init__(self, name, model, folder):
        self.name, self.path, self.export = name, folder / "incomplete.gguf", folder / "export"
        self.keys, self.tensors = keys_and_tensors(model)
        self.whole = expected(name, model, IDS)
        self.results = {}

    def our_answer(self):
        """Most keys do not change the graph. Converting is much quicker than compiling, so it tells which do."""
        flags = ["--form", "stateless", "--weights", "packed", "--exact", "--force"]
        decant("convert", self.path, "-o", self.export, *flags)
        graph = b"".join((self.export / f"openvino_model.{suffix}").read_bytes() for suffix in ("xml", "bin"))
        digest = hashlib.sha1(graph).digest()
        if digest not in self.results:
            self.results[digest] = ours(self.name, self.path)
        return self.results[digest]

    def problems(self):
        report = json.loads(decant("inspect", self.path, "--json").stdout)
        return [problem["message"] for problem in report["problems"] if problem["part"] == "model"]

    def check(self, dropped):
        llama_file.write(
            self.path, {key: value for key, value in self.keys.items() if key not in dropped}, self.tensors
        )
        reference = answer_of(partial(expected, self.name, self.path, IDS))
        if reference is not None:
            assert nmse(self.our_answer(), reference) <= bound(self.name), "the results differ"
        elif problems := self.problems():
            assert any(key in problems[0] for key in dropped) or problems[0].startswith("tensor "), problems[0]
        else:
            assert nmse(self.our_answer(), self.whole) <= bound(self.name), "we made up a value"

    def cases(self):
        """A model of RMS norms takes the other epsilon if it has only that, so those two go together."""
        own = {key for key in self.keys if not key.startswith("general.") and key != "tokenizer.ggml.model"}
        epsilons = {key for key in own if key.endswith("_epsilon")}
        return [epsilons if key.endswith("rms_epsilon") else {key} for key in sorted(own)]

    def run(self, cases):
        """Tries every case before it fails."""
        disagreements = []
        for dropped in cases:
            try:
                self.check(dropped)
            except AssertionError as error:
                disagreements.append(f"without {sorted(dropped)}: {str(error).splitlines()[:1]}")
        assert cases
        assert not disagreements, "\n".join(disagreements)


@pytest.mark.parametrize("name", slow_except(NAMES, ["granitemoe"]))
@pytest.mark.parametrize("size", slow_except(["lean", "full"], ["lean"]))
def test_a_model_without_each_key(tmp_path, fixture, name, size):
    sweep = Sweep(name, fixture(name, size == "full"), tmp_path)
    sweep.run(sweep.cases())


# Keys that llama.cpp reads for some architecture, and that most recipes lack.
RARE = {
    "attention.causal": False,
    "attention.key_length_swa": 8,
    "attention.rope_pattern": [True, False],
    "attention.shared_kv_layers": 1,
    "attention.sliding_window_pattern": [False, True],
    "deepstack_mapping": [0, -1],
    "expert_gating_func": 2,
    "expert_weights_norm": False,
    "n_deepstack_layers": 2,
    "rope.dimension_count": 4,
    "rope.dimension_count_swa": 4,
    "rope.dimension_sections": [1, 1, 1, 1],
    "rope.scale_linear": 3.0,
    "rope.scaling.finetuned": False,
    "ssm.dt_b_c_rms": True,
    "swiglu_clamp_exp": 0.5,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_model_with_each_rare_key(tmp_path, fixture, name):
    """We may refuse a value, but we never ignore one that llama.cpp obeys, nor obey one that it ignores."""
    sweep, disagreements = Sweep(name, fixture(name, False), tmp_path), []
    layers = sweep.keys[f"{name}.block_count"]
    for key, value in RARE.items():
        for_layers = (value * layers)[:layers] if isinstance(value, list) and len(value) == 2 else value
        llama_file.write(sweep.path, sweep.keys | {f"{name}.{key}": for_layers}, sweep.tensors)
        if sweep.problems():
            continue
        if key == "attention.causal":
            reference = answer_of(partial(oracle.embeddings, sweep.path, IDS, "MEAN"))
            result = embed(sweep.path, IDS, *EXACT, "--pooling", "mean", "--embd-normalize", -1).ravel()
        else:
            reference, result = answer_of(partial(expected, name, sweep.path, IDS)), sweep.our_answer()
        if reference is not None and nmse(result, reference) > bound(name):
            disagreements.append(key)
    assert not disagreements


@pytest.mark.parametrize("name", slow_except(filter(encodes, NAMES), ["bert", "llama-embed"]))
@pytest.mark.parametrize("causal", [None, True])
def test_which_way_an_encoder_looks(tmp_path, name, causal):
    model = fixtures.write(tmp_path / "model.gguf", name, False, {"attention.causal": causal, "pooling_type": None})
    assert nmse(embed(model, IDS, *EXACT, "--embd-normalize", -1), oracle.embeddings(model, IDS, "NONE")) <= bound(name)


# ---- The tokenizer's keys ----

TEXT = vocabularies.random_text(5, 150, vocabularies.PLAIN + vocabularies.CONTROL)
ENDS = {
    "tokenizer.ggml.add_bos_token": True,
    "tokenizer.ggml.add_eos_token": True,
    "tokenizer.ggml.add_sep_token": False,
}


def their_tokens(path):
    with oracle.load(path, vocabulary_only=True) as model:
        return np.array(oracle.tokenize(model, TEXT), np.float32)


@pytest.mark.slow
@pytest.mark.parametrize("kind", vocabularies.KINDS)
def test_a_vocabulary_without_each_key(tmp_path, kind):
    """Where llama.cpp gives no tokens, we refuse or warn."""
    keys, path, text = ENDS | vocabularies.KINDS[kind](), tmp_path / "vocabulary.gguf", tmp_path / "text"
    text.write_bytes(TEXT)
    compared = 0
    for dropped in None, *keys:
        vocabularies.write_vocabulary(path, {key: value for key, value in keys.items() if key != dropped})
        reference = answer_of(partial(their_tokens, path))
        done = subprocess.run([DECANT, "tokenize", path, "-f", text], capture_output=True, text=True, errors="replace")
        if reference is None or reference.min() < 0:  # it gives -1 for an unknown token that no key names
            assert done.returncode in (0, 1, 3) and "key tokenizer.ggml." in done.stderr, dropped
        else:
            assert done.returncode == 0, (dropped, done.stderr)
            assert json.loads(done.stdout) == reference.tolist(), dropped
            compared += 1
    assert compared > len(keys) / 2


@pytest.mark.parametrize("key", ["fim_pre_token_id", "prefix_token_id", "unread_token_id"])
def test_a_key_in_place_of_a_spelling(tmp_path, key):
    """Only where no key names the token does "<PRE>" become a control token."""
    keys = vocabularies.keys_of("llama", ["<PRE>", "▁"], with_bytes=True, **{key: 3})
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", keys)
    with oracle.load(path, vocabulary_only=True) as model, vocabularies.our_tokenizer(path) as tokenizer:
        assert tokenizer.encode(b"a<PRE>") == oracle.tokenize(model, b"a<PRE>")
