"""Real weights, against llama.cpp, at the bounds of docs/accuracy.md."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, decant, log_softmax, logits, mean_kl, nmse

from tools import oracle, smollm2
from tools.cache import cached_model

lowerings = pytest.mark.parametrize("weights", ["packed", "portable"])
feeds = pytest.mark.parametrize("feed", [(), ("--prefill", 0)], ids=["batch", "singly"])
quick_feeds = pytest.mark.parametrize(
    "feed", [(), pytest.param(("--prefill", 0), marks=pytest.mark.slow)], ids=["batch", "singly"]
)


@pytest.fixture(scope="module")
def reference(prose):
    return cache(lambda model: oracle.logits(model, prose, 256))


@lowerings
@quick_feeds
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


def their_perplexity(model, text, length, chunks):
    """llama.cpp scores the second half of each chunk."""
    with oracle.load(model, vocabulary_only=True) as loaded:
        ids = oracle.tokenize(loaded, text.read_bytes().removesuffix(b"\n"), parse_special=False)
    surprises = []
    for chunk in np.reshape(ids[: chunks * length], (chunks, length)):
        scores = log_softmax(oracle.logits(model, chunk.tolist(), length)[length // 2 : -1])
        surprises.append(-scores[np.arange(len(scores)), chunk[length // 2 + 1 :]])
    return np.exp(np.mean(surprises))


def test_perplexity(smol_f32):
    ours = float(decant("perplexity", smol_f32, "-f", ROOT / "LICENSE", "--exact", "-c", 64, "--chunks", 3).stdout)
    assert ours == pytest.approx(their_perplexity(smol_f32, ROOT / "LICENSE", 64, 3), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["Q8_0", "Q4_K_M", "IQ4_XS"])
def test_quantized_perplexity(smol_f32, preset):
    """Rounding activations moves the perplexity of 1,000 tokens by about 0.5% either way, so this needs more."""
    text = Path("/usr/share/common-licenses/GPL-3")
    if not text.exists():
        pytest.skip(f"there is no {text}")
    model = cached_model(f"smollm2-135m-llama.cpp-{preset}", lambda path: oracle.quantize(smol_f32, path, preset))
    ours = float(decant("perplexity", model, "-f", text, "--chunks", 14).stdout)
    theirs = their_perplexity(model, text, 512, 14)
    print(f"perplexity {ours:.4f}, against llama.cpp's {theirs:.4f}")
    assert ours == pytest.approx(theirs, rel=0.005)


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
