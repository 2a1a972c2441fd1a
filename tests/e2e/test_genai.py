"""Exported folders in stock OpenVINO GenAI."""

import numpy as np
import openvino as ov
import pytest
import stock_genai
import vocabularies
from stock_genai import call
from support import EXTENSION, decant, logits, nmse, random_ids, slow_except

from tools import fixtures, oracle, recipes, smollm2

PROMPTS = [random_ids(40, 1), random_ids(7, 2)]
GENERATORS = [name for name, keys in recipes.LEAN.items() if "pooling_type" not in keys]
ENCODERS = [name for name in recipes.LEAN if name not in GENERATORS]
TYPICAL = ["gemma3", "qwen35", "falcon-h1", "mamba"]  # windows, and each way to keep a state
# After any other ops, GenAI computes logits for every token of a prompt.
TRIMMED_HEADS = [["MatMul"], ["Add", "MatMul"], ["Multiply", "Tanh", "Divide", "MatMul"]]
QUESTIONS = ["What is the capital of France?", "Say hello in one word, please, and then stop. 🙂"]
LIMIT = 12  # tokens. Only the second answer ends before that


def convert(model, folder, *flags):
    decant("convert", model, "-o", folder, *flags)
    return folder


def with_vocabulary(folder, name, keys):
    return fixtures.write(folder / "model.gguf", name, True, keys | {"vocab_size": len(keys["tokenizer.ggml.tokens"])})


def check_greedy_tokens(model, folder, backends=None, **settings):
    pages = "decant_not_pageable" not in (folder / "openvino_model.xml").read_text()
    backends = backends or (["SDPA", "PA", "batching"] if pages else ["default"])
    results = call(stock_genai.greedy_tokens, folder, backends, PROMPTS, 10, settings)
    ours = []
    for prompt, tokens in zip(PROMPTS, results[backends[0]], strict=False):
        rows = logits(model, prompt + tokens[:-1], "--exact", "-t", 1)
        ours.append(rows[len(prompt) - 1 :].argmax(axis=1).tolist())
    assert results == dict.fromkeys(backends, ours * 2)


def head_of(folder):
    """The types of the ops from the logits back to the last product."""
    core = ov.Core()
    core.add_extension(str(EXTENSION))
    node, types = core.read_model(folder / "openvino_model.xml").get_results()[0], []
    while "MatMul" not in types:
        node = node.input_value(0).get_node()
        types.append(node.get_type_name())
    assert node.get_input_partial_shape(0).rank.get_length() == 3
    return types


# ---- Random weights ----


@pytest.mark.parametrize("name", slow_except(GENERATORS, TYPICAL))
def test_greedy_tokens(tmp_path, fixture, name):
    check_greedy_tokens(fixture(name), convert(fixture(name), tmp_path, "--exact"))
    assert head_of(tmp_path) in TRIMMED_HEADS


@pytest.mark.parametrize(
    "name", slow_except([*TYPICAL, "lfm2", "jamba", "rwkv7", "llama4", "gemma4", "deepseek2"], ["qwen35"])
)
def test_a_chat_goes_on_from_its_cache(tmp_path, name):
    keys = vocabularies.keys_of("llama", ["▁", *map(chr, range(97, 300))], with_bytes=True)
    keys["tokenizer.chat_template"] = "{% for message in messages %}{{ message.content }}<|im_end|>{% endfor %}"
    continued, afresh = call(
        stock_genai.second_turn, convert(with_vocabulary(tmp_path, name, keys), tmp_path / "out", "--exact")
    )
    assert continued == afresh != ""


@pytest.mark.parametrize("name", ["llama", "phi2", "gemma2"])  # each kind of head
def test_suppressed_tokens_are_never_picked(tmp_path, name):
    keys = vocabularies.keys_of("llama", "abc", with_bytes=True)
    allowed = range(0, len(keys["tokenizer.ggml.tokens"]), 7)
    keys["tokenizer.ggml.suppress_tokens"] = [
        id for id in range(len(keys["tokenizer.ggml.tokens"])) if id not in allowed
    ]
    model = with_vocabulary(tmp_path, name, keys)
    folder = convert(model, tmp_path / "out", "--exact")
    results = call(stock_genai.greedy_tokens, folder, ["SDPA", "default"], PROMPTS[1:], 10, {})
    rows = logits(model, PROMPTS[1] + results["SDPA"][0][:-1], "--exact", "-t", 1)[len(PROMPTS[1]) - 1 :]
    assert results == dict.fromkeys(results, [[allowed[best] for best in rows[:, allowed].argmax(axis=1)]] * 2)
    assert head_of(folder) == ["Add", "MatMul"]


@pytest.mark.parametrize(
    "name", slow_except(["qwen35", "qwen35moe", "qwen3next", "lfm2", "lfm2moe", "lfm3"], ["qwen35"])
)
def test_recurrent_layers_page_on_request(tmp_path, name):
    model = with_vocabulary(tmp_path, name, vocabularies.keys_of("llama", "abc", with_bytes=True))
    folder = tmp_path / "out"
    assert "--attention paged" in decant("convert", model, "-o", folder).stderr
    assert "pipeline_type: LM" in (folder / "graph.pbtxt").read_text()
    done = decant("convert", model, "-o", folder, "--exact", "--attention", "paged", "--force")
    assert "prefix caching corrupts" in done.stderr
    assert "decant.pipeline(" in done.stdout.splitlines()[2]
    assert "enable_prefix_caching: false" in (folder / "graph.pbtxt").read_text()
    check_greedy_tokens(model, folder, ["SDPA", "batching"])


@pytest.mark.parametrize("name", slow_except(GENERATORS, ["gemma2", "qwen3"]))
def test_an_export_answers_alike_from_the_model_cache(tmp_path, fixture, name):
    folder = convert(fixture(name), tmp_path / "out", "--exact")
    for _ in "compiled", "from the cache":
        check_greedy_tokens(fixture(name), folder, ["SDPA"], CACHE_DIR=str(tmp_path / "cache"))
    assert list((tmp_path / "cache").iterdir())


def test_a_packed_export(tmp_path, blocky):
    oracle.quantize(blocky, model := tmp_path / "model.gguf", "Q4_K_M")
    folder = convert(model, tmp_path / "out", "--exact", "--weights", "packed")
    check_greedy_tokens(model, folder, ["SDPA", "PA"], extensions=[EXTENSION])
    assert "DecantWeight" in (folder / "openvino_model.xml").read_text()
    assert head_of(folder) == ["Add", "MatMul"]


# ---- SmolLM2 ----


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    """The folder, and our own answers."""
    model = smollm2.model("Q8_0")
    answers = [
        decant("run", model, "--exact", "--temp", 0, "-n", LIMIT, "-t", 1, "-p", each).stdout[:-1] for each in QUESTIONS
    ]
    assert "Paris" in answers[0]
    return convert(model, tmp_path_factory.mktemp("smol"), "--exact"), answers


@pytest.mark.parametrize("backend", ["SDPA", "PA"])
def test_chat(smol, backend):
    folder, answers = smol
    results = call(stock_genai.talk, folder, backend, QUESTIONS, "And that of Italy?", LIMIT)
    assert results["batch"] == answers
    assert results["streamed"] == results["turns"][0] == answers[0]
    assert "Rome" in results["turns"][1]
    assert len(set(results["beams"])) == 2
    assert all("Paris" in beam for beam in results["beams"])


def test_continuous_batching(smol):
    folder, answers = smol
    assert call(stock_genai.serve, folder, QUESTIONS, LIMIT) == [[answers[0], "LENGTH"], [answers[1], "STOP"]]


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["portable", "packed"])
def test_an_answer_ends_with_every_default(tmp_path, smol_q4, weights):
    settings = {"extensions": [EXTENSION]} if weights == "packed" else {}
    text = call(stock_genai.answer, convert(smol_q4, tmp_path, "--weights", weights), QUESTIONS[0], settings)
    assert "Paris" in text
    assert len(text) < 1000


# ---- Embeddings ----

TEXTS = ["A bad cafe faded", "Egg", "A hedge"]
POOLING_TYPES = ["CLS", "MEAN", "LAST_TOKEN"]
PADDINGS = [
    {"padding_side": "right"},
    {"padding_side": "left"},
    {"padding_side": "right", "max_length": 24, "pad_to_max_length": True},
    {"padding_side": "left", "max_length": 24, "pad_to_max_length": True, "batch_size": len(TEXTS)},
]


def embedder(folder, name):
    tokens = [mark + letter for mark in ("▁", "") for letter in "abcdefgh"]
    return with_vocabulary(folder, name, vocabularies.keys_of("bert", tokens, seperator_token_id=2))


def expected_vectors(model, pooling):
    with oracle.load(model, vocabulary_only=True) as theirs:
        return np.array([oracle.embeddings(model, oracle.tokenize(theirs, text.encode()), pooling) for text in TEXTS])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("name", slow_except(ENCODERS, ["bert"]))
def test_embeddings(tmp_path, name):
    """The file names the pooling, and GenAI has its defaults."""
    model = embedder(tmp_path, name)
    assert decant("convert", model, "-o", tmp_path / "out", "--exact").stderr == ""
    (vectors,) = call(stock_genai.embed, tmp_path / "out", TEXTS, [{}])
    assert nmse(np.array(vectors), unit(expected_vectors(model, "UNSPECIFIED"))) <= 1e-5
    pooling = {1: "MEAN", 2: "CLS", 3: "LAST"}[recipes.keys_of(name, True)[f"{name}.pooling_type"]]
    assert f"pooling: {pooling}" in (tmp_path / "out/graph.pbtxt").read_text()


@pytest.mark.parametrize("name", slow_except(["bert", "qwen3", "qwen35"], ["bert"]))
@pytest.mark.parametrize("pooling", slow_except(["mean", "cls", "last"], ["mean", "cls"]))
def test_every_setting_gives_the_models_vector(tmp_path, name, pooling):
    model = embedder(tmp_path, name)
    folder = convert(model, tmp_path / "out", "--exact", "--pooling", pooling)
    configs = [padding | {"pooling_type": kind, "normalize": False} for padding in PADDINGS for kind in POOLING_TYPES]
    expected = expected_vectors(model, pooling.upper())
    for config, vectors in zip(configs, call(stock_genai.embed, folder, TEXTS, configs), strict=True):
        assert nmse(np.array(vectors), expected) <= 1e-5, config


def test_with_no_pooling_genai_chooses(tmp_path):
    model = embedder(tmp_path, "bert")
    folder = convert(model, tmp_path / "out", "--exact", "--pooling", "none")
    results = call(stock_genai.embed, folder, TEXTS, [{"pooling_type": kind} for kind in POOLING_TYPES])
    for pooling, vectors in zip(["CLS", "MEAN", "LAST"], results, strict=True):
        assert nmse(np.array(vectors), unit(expected_vectors(model, pooling))) <= 1e-5, pooling
