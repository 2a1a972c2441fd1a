"""GPT-2 and all-MiniLM-L6-v2 with their real weights, and the embed command."""

import json

import numpy as np
import pytest
from support import ROOT, decant, embed, logits, mean_kl, nmse, random_ids, refusal

from tools import fixtures, oracle, published

LINES = ["The cat sat on the mat.", "Ça va très bien, 你好!", "A kitten is lying on the rug."]


def ids_of(model, text):
    with oracle.load(model, vocabulary_only=True) as vocabulary:
        return oracle.tokenize(vocabulary, text.encode())


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_gpt2(weights):
    model = published.gpt2()
    ids = ids_of(model, " ".join(LINES))
    assert nmse(logits(model, ids, "--exact", "--prefill", 12, "--weights", weights), oracle.logits(model, ids)) <= 1e-5


@pytest.mark.slow
def test_an_outlier_coarsens_only_its_own_run(tmp_path):
    """GPT-2 has huge activations, which cost llama.cpp dearly where 256 share a scale."""
    model, expanded = tmp_path / "model.gguf", tmp_path / "expanded.gguf"
    oracle.quantize(published.gpt2(), model, "Q4_K_M")
    oracle.quantize(model, expanded, "F32")
    ids = ids_of(model, (ROOT / "LICENSE").read_text()[:3000])[300:492]
    reference = oracle.logits(expanded, ids)
    ours, theirs = mean_kl(logits(model, ids), reference), mean_kl(oracle.logits(model, ids), reference)
    print(f"KL divergence {ours:.3f}, against llama.cpp's {theirs:.3f}")
    assert ours <= 0.25 * theirs


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_minilm(tmp_path, weights):
    model = published.minilm()
    (tmp_path / "lines").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(LINES).encode() + b"\r\n")
    printed = decant("embed", model, "-f", tmp_path / "lines", "--weights", weights).stdout
    vectors = np.array([json.loads(line) for line in printed.splitlines()])
    assert nmse(vectors, np.array([unit(oracle.embeddings(model, ids_of(model, line))) for line in LINES])) <= 1e-5
    assert vectors[0] @ vectors[2] > 0.4 > vectors[0] @ vectors[1]


def test_a_text_longer_than_the_table_of_positions():
    errors = decant("embed", published.minilm(), "-p", "word " * 600, "-c", 4096, status=1).stderr
    warning, line = errors.splitlines()
    assert "the model has only 512 positions" in warning
    assert line.endswith("602 tokens do not fit a context of 512; shorten the input")


@pytest.mark.parametrize("name", ["qwen3", "lfm2", "qwen35"])
@pytest.mark.parametrize("pooling", ["mean", "cls", "last"])
def test_any_model_embeds(fixture, name, pooling):
    model, ids = fixture(name, False), random_ids(9)
    ours = embed(model, ids, "--exact", "--pooling", pooling, "--embd-normalize", -1)
    assert nmse(ours, oracle.embeddings(model, ids, pooling.upper())) <= 1e-9


def test_qwen35_projects_its_embeddings(tmp_path):
    model = fixtures.write(tmp_path / "model.gguf", "qwen35", True, {"embedding_length_out": 24})
    ids = random_ids(9)
    ours = embed(model, ids, "--exact", "--pooling", "last", "--embd-normalize", -1)
    assert ours.shape == (24,)
    assert nmse(ours, oracle.embeddings(model, ids, "LAST")) <= 1e-9


def test_the_file_names_the_pooling(tmp_path, fixture):
    model, ids = fixture("nomic-bert", False), random_ids(9)
    assert nmse(embed(model, ids, "--exact"), unit(oracle.embeddings(model, ids))) <= 1e-9
    assert np.abs(embed(model, ids, "--embd-normalize", 1)).sum() == pytest.approx(1)
    unknown = fixtures.write(tmp_path / "model.gguf", "bert", False, {"pooling_type": 5})
    assert "key bert.pooling_type asks for a pooling that is not" in refusal("embed", unknown, "--ids", 1, status=3)
