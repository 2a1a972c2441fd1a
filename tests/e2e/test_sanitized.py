"""The command, the library, the bridge and the plug-in at real work, under ASan and UBSan and with assertions."""

import json
import subprocess
from functools import cache

import adapters
import checked
import mtp_models
import numpy as np
import pytest
import rerankers
from support import decant, nmse, random_ids, slow_except

from tools import fixtures, fuzz_seeds, oracle, projectors, random_model
from tools.pictures import drawn, saved
from tools.published_sizes import experts, sizes

KINDS = {"dense": "llama", "windowed": "gemma3", "experts": "qwen3moe", "DeltaNet": "qwen35", "Mamba-2": "falcon-h1"}
ATTENTIONS = ["packed", "paged", "sdpa"]
IDS, PREFILL = random_ids(68), 62  # both the prompt and the single tokens cross into a new block of the cache
BOUND = 1e-5


def cases(attentions, quick):
    """Each kind under each attention. All but these pairs are slow."""
    return [
        pytest.param(kind, attention, marks=[] if (kind, attention) in quick else pytest.mark.slow)
        for kind in KINDS
        for attention in attentions
    ]


def command(verb, model, *flags):
    """OpenVINO never frees a graph in which it has fused SDPA with its cache. Windows prevent that fusion."""
    may_leak = "sdpa" in flags and model.stem != "windowed"
    return checked.run(checked.DECANT, verb, model, *flags, "-t", 2, may_leak=may_leak)


def logits(tmp_path, model, *flags):
    command("logits", model, "--ids", ",".join(map(str, IDS)), "--prefill", PREFILL, "-o", tmp_path / "out", *flags)
    return np.fromfile(tmp_path / "out", np.float32).reshape(len(IDS), -1)


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sanitized")
    keys = fuzz_seeds.vocabulary("llama", 203) | {"tokenizer.ggml.suppress_tokens": None}
    return cache(lambda kind: fixtures.write(folder / f"{kind}.gguf", KINDS[kind], True, keys))


@pytest.mark.parametrize("file", ["bin/decant", "lib/libdecant.so", "lib/libdecant_bridge_*", "lib/libggml-decant.so"])
def test_the_build_has_the_checks(file):
    (path,) = checked.BUILD.glob(file)
    needs = subprocess.check_output(["nm", "--dynamic", "--undefined-only", path], text=True)
    assert "__asan_report_load" in needs
    assert "__ubsan_handle" in needs
    if file.startswith("lib/libdecant"):
        assert "__assert_fail" in needs


@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_logits(tmp_path, model_of, kind, attention):
    model = model_of(kind)
    assert nmse(logits(tmp_path, model, "--exact", "--attention", attention), oracle.logits(model, IDS)) <= BOUND


def test_logits_with_an_adapter(tmp_path, model_of):
    """Its rows are no whole number of vectors."""
    model = model_of("experts")
    adapter = adapters.write(tmp_path / "adapter.gguf", model, only=r"\.weight$", rank=5)
    expected = oracle.logits(model, IDS, adapters=[(adapter, 1)])
    assert nmse(logits(tmp_path, model, "--exact", "--lora", adapter), expected) <= BOUND


@pytest.mark.parametrize(
    ("kind", "attention"), cases(ATTENTIONS, {("windowed", "packed"), ("DeltaNet", "paged"), ("dense", "sdpa")})
)
def test_a_greedy_answer(model_of, kind, attention):
    model, prompt, expected = model_of(kind), "a ab 12 b " * 4, b""
    with oracle.load(model, vocabulary_only=True) as vocabulary:
        ids = oracle.tokenize(vocabulary, prompt.encode())
        for _ in range(8):
            ids.append(int(oracle.logits(model, ids)[-1].argmax()))
            expected += oracle.piece(vocabulary, ids[-1])
    flags = "--exact", "--attention", attention, "--temp", 0, "-n", 8
    answer = command("run", model, "--raw", "-p", prompt, *flags).decode()
    assert answer == expected.decode(errors="replace") + "\n"


@pytest.mark.parametrize(
    ("kind", "attention"), cases(["packed", "sdpa"], {("Mamba-2", "packed"), ("experts", "packed"), ("dense", "sdpa")})
)
def test_embeddings(model_of, kind, attention):
    model = model_of(kind)
    flags = "--exact", "--attention", attention, "--pooling", "mean", "--embd-normalize", -1
    vector = np.array(json.loads(command("embed", model, "--ids", ",".join(map(str, IDS)), *flags)))
    assert nmse(vector, oracle.embeddings(model, IDS, "MEAN")) <= BOUND


@pytest.mark.parametrize("name", slow_except(["ModernBERT", "Qwen3"], ["ModernBERT"]))
def test_a_ranking(tmp_path, name):
    model, documents = rerankers.write(tmp_path / "model.gguf", rerankers.FAMILIES[name]), ["the x", "", "12 " * 300]
    (tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, documents)))
    printed = command("rerank", model, "-p", "x", "-f", tmp_path / "lines.jsonl", "--truncate")
    scores = {line["index"]: line["score"] for line in map(json.loads, printed.splitlines())}
    assert [scores[0], scores[1]] == pytest.approx(oracle.scores(model, "x", documents[:2]), abs=1e-4)


def test_quantized_weights_and_cache(tmp_path):
    shape = sizes(1, 256, 256, 4, 2, 64, 203) | experts(4, 4, 256) | {"attention.sliding_window": None}
    model = random_model.write(tmp_path / "model.gguf", "qwen3moe", shape, "Q4_K_M")
    ours = logits(tmp_path, model, "-c", 256, "-ctk", "q8_0", "-ctv", "q8_0")
    assert nmse(ours, oracle.logits(model, IDS, 256)) <= 2e-3  # each side rounds to int8 in its own way


def test_drafts_from_an_mtp_layer(tmp_path):
    model = mtp_models.write_predictable(tmp_path / "model.gguf", "qwen35moe", say=200)
    flags = "--raw", "-p", "a ab 12 b " * 4, "--temp", 0, "-n", 24, "--spec-type"
    assert command("run", model, *flags, "mtp").decode() == decant("run", model, *flags, "none").stdout


def test_two_contexts_on_two_threads(tmp_path, talker):
    result = json.loads(checked.run(checked.compile_program("stress", tmp_path), "threads", talker, 1))
    assert min(result["tokens"]) > 1
    assert result["differences"] == 0


@pytest.mark.parametrize(("kind", "cache_limit"), [("windowed", 0), ("Mamba-2", 1 << 20)])
def test_a_crowd_of_requests(tmp_path, model_of, kind, cache_limit):
    model = model_of(kind)
    lines = checked.run(checked.compile_program("crowd", tmp_path), model, cache_limit).decode().splitlines()
    turns = [[list(map(int, part.split())) for part in line.split(":")] for line in lines]
    assert sum(len(answer) == 30 for _, answer in turns) >= 10
    for prompt, answer in turns:
        rows = oracle.logits(model, prompt + answer)[len(prompt) - 1 : -1]
        assert np.allclose(rows[np.arange(len(answer)), answer], rows.max(axis=1), atol=1e-2)


@pytest.fixture(scope="module")
def llama_host(tmp_path_factory):
    flags = f"-I{oracle.HEADERS}", f"-L{oracle.LIBRARIES}", f"-Wl,-rpath,{oracle.LIBRARIES}", "-lllama", "-lggml"
    return checked.compile_program("llama_host", tmp_path_factory.mktemp("host"), *flags)


@pytest.mark.parametrize(
    ("kind", "flash", "weights"),
    [
        ("dense", 0, "portable"),
        ("windowed", 1, "packed"),
        ("experts", 0, "packed"),
        ("DeltaNet", 1, "packed"),
        ("Mamba-2", 0, "packed"),
    ],
)
def test_the_plugin_in_llama_cpp(tmp_path, monkeypatch, llama_host, model_of, kind, flash, weights):
    monkeypatch.setenv("DECANT_STATS", str(tmp_path / "stats.json"))
    monkeypatch.setenv("DECANT_WEIGHTS", weights)
    model = model_of(kind)
    rows = np.frombuffer(checked.run(llama_host, checked.PLUGIN, model, flash, PREFILL, *IDS), np.float32)
    assert nmse(rows.reshape(len(IDS), -1), oracle.logits(model, IDS, 256, PREFILL, bool(flash))) <= BOUND
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert stats["nodes_openvino"] > 0
    assert stats["nodes_fallback"] == 0


@pytest.mark.parametrize("family", slow_except(projectors.FAMILIES, quick=["qwen3vl", "gemma4"]))
def test_an_image_and_its_misuses(tmp_path, family):
    (tmp_path / "image.png").write_bytes(saved(drawn(150, 90)))
    files = *projectors.write(tmp_path, family, True), tmp_path / "image.png"
    lines = checked.run(checked.compile_program("images", tmp_path), *files).decode().splitlines()
    causes = [
        "done",
        "only a generation can continue it",
        "outside the vocabulary",
        "none of the generation's images",
        "only a part of an image",
        "the option takes_images",
        "have 1 images, but 2 are given",
    ]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True)), lines
