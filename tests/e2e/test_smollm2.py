"""Real weights, against llama.cpp, at the bounds of docs/accuracy.md."""

from functools import cache

import pytest
from support import decant, logits, mean_kl, nmse

from tools import oracle, smollm2

lowerings = pytest.mark.parametrize("weights", ["packed", "portable"])
feeds = pytest.mark.parametrize("feed", [(), ("--prefill", 0)], ids=["batch", "singly"])


@pytest.fixture(scope="module")
def reference(prose):
    return cache(lambda model: oracle.logits(model, prose, 256))


@lowerings
@feeds
@pytest.mark.parametrize(("flags", "bound"), [(["--exact"], 1e-8), ([], 1e-5)], ids=["exact", "default"])
def test_f32(smol_f32, prose, reference, weights, feed, flags, bound):
    error = nmse(logits(smol_f32, prose[:64], "--weights", weights, *flags, *feed), reference(smol_f32)[:64])
    print(f"normalized MSE {error:.1e}")
    assert error <= bound


@lowerings
@feeds
def test_quantized_exact(smol_q4, smol_q4_expanded, prose, reference, weights, feed):
    error = nmse(logits(smol_q4, prose[:64], "--weights", weights, "--exact", *feed), reference(smol_q4_expanded)[:64])
    print(f"normalized MSE {error:.1e}")
    assert error <= 1e-8


@lowerings
@feeds
def test_quantized_default(smol_q4, smol_q4_expanded, prose, reference, weights, feed):
    ours = mean_kl(logits(smol_q4, prose, "--weights", weights, *feed), reference(smol_q4_expanded))
    theirs = mean_kl(reference(smol_q4), reference(smol_q4_expanded))
    print(f"KL divergence {ours:.1e}, against llama.cpp's {theirs:.1e}")
    assert ours <= 1.25 * theirs


def test_greedy_text_is_llama_cpps(smol_f32):
    prompt = "Paris — «la ville lumière» 🗼 — is"
    with oracle.load(smol_f32, vocabulary_only=True) as model:
        ids, expected = oracle.tokenize(model, prompt.encode()), b""
        for _ in range(8):
            ids.append(int(oracle.logits(smol_f32, ids, 256)[-1].argmax()))
            expected += oracle.piece(model, ids[-1])
    done = decant("run", smol_f32, "--raw", "--exact", "--temp", 0, "-p", prompt, "-n", 8)
    assert done.stdout == expected.decode() + "\n"


def test_an_answer_ends_by_itself():
    done = decant("run", smollm2.model("Q8_0"), "--temp", 0, "-c", 512, "-p", "What is the capital of France?")
    assert done.stdout.startswith("The capital of France is Paris.")
    assert "<|" not in done.stdout
    assert "is full" not in done.stderr
