"""SmolLM2 in the three forms, from the frontend and from `decant convert`, in the stock openvino package."""

import json
import subprocess
import sys

import exported
import numpy as np
import openvino as ov
import openvino_tokenizers  # noqa: F401, as it gives its extension to every frontend
import pytest
import rerankers
from openvino.frontend import FrontEndManager
from support import EXTENSION, ROOT, TINY, decant, nmse, random_ids, refusal

from tools import oracle

BOUND = 1e-9
STEPS = [(0, 9), (9, 10), (10, 14)]


def frontend():
    manager = FrontEndManager()
    manager.register_front_end("decant", str(EXTENSION))
    return manager.load_by_framework("decant")


def convert(model, **options):
    converter = frontend()
    return converter.convert(converter.load({"path": str(model), "exact": True} | options))


def names(ports):
    return [port.get_any_name() for port in ports]


def feed(model, ids):
    return exported.feed(model, ids, STEPS)


@pytest.fixture(scope="module")
def expected(smol_f32, prose):
    return oracle.logits(smol_f32, prose[:14], 256)


@pytest.mark.parametrize("weights", ["portable", "packed"])
def test_the_stateless_form(smol_f32, prose, expected, weights):
    model = convert(smol_f32, weights=weights)
    assert len(exported.info(model, "decant_caches")) == 60
    assert len(json.loads(model.get_rt_info("decant_tokenizer").astype(str))["tokenizer.ggml.tokens"]) == 49152
    assert all(port.get_target_inputs() for port in model.inputs)
    assert nmse(feed(model, prose), expected) <= BOUND


def test_the_stateful_form(smol_f32, prose, expected):
    model = convert(smol_f32, form="stateful")
    assert names(model.inputs) == ["tokens", "positions", "mask", "output_rows", "beam_idx"]
    assert names(model.outputs) == ["logits"]
    assert nmse(feed(model, prose), expected) <= BOUND


def test_chosen_caches_are_left_alone(tmp_path, tiny):
    decant("convert", tiny, "-o", tmp_path, "--form", "stateful", "--exact", "--keep-caches", "cache_k.1,cache_v.1")
    model, ids = ov.Core().read_model(tmp_path / "openvino_model.xml"), random_ids(14)
    assert names(model.outputs) == ["logits", "cache_k.1_out", "cache_v.1_out"]
    assert len(model.get_variables()) == 2
    assert nmse(feed(model, ids), oracle.logits(tiny, ids)) <= BOUND
    assert "no cache 'novel' to keep" in refusal(
        "convert", tiny, "-o", tmp_path / "out", "--keep-caches", "novel", status=2
    )


# Two sequences of different lengths. Then they change places, and each gets one more token.
@pytest.fixture(scope="module")
def two(smol_f32, prose):
    long, short = prose[:8], prose[20:25]
    return long, short, oracle.logits(smol_f32, long, 256), oracle.logits(smol_f32, short, 256)


@pytest.mark.parametrize("weights", ["portable", "packed"])
@pytest.mark.parametrize("way", [exported.two_padded, exported.two_paged])
def test_the_genai_form(smol_f32, two, weights, way):
    model = convert(smol_f32, form="genai", weights=weights)
    assert names(model.inputs) == ["input_ids", "attention_mask", "position_ids", "beam_idx"]
    for ours, theirs in zip(way(model, *two[:2]), two[2:], strict=True):
        assert nmse(ours, theirs) <= BOUND


# ---- The frontend ----


def test_the_manuals_python_runs(tmp_path, smol_f32):
    code = (ROOT / "docs/frontend.md").read_text().split("```python\n")[1].split("```")[0]
    (tmp_path / "model.gguf").symlink_to(smol_f32)
    (tmp_path / "build").symlink_to(ROOT / "build")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert int(printed) == oracle.logits(smol_f32, [6403, 1980, 253], 256)[-1].argmax()


def test_a_plain_path_gives_the_stateless_form(tiny):
    converter = frontend()
    for path in tiny, str(tiny):
        assert len(converter.convert(converter.load(path)).outputs) == 1 + 2 * TINY.layers


@pytest.mark.parametrize(
    ("options", "pooling"), [({}, "LAST"), ({"pooling": "mean"}, "MEAN"), ({"pooling": "none"}, "NONE")]
)
def test_the_frontend_pools(fixture, options, pooling):
    model = fixture("llama-embed", False)
    texts = random_ids(9, 1), random_ids(4, 2)
    results = exported.two_encoded(convert(model, form="genai", **options), *texts)
    for ids, rows in zip(texts, results, strict=True):
        assert nmse(rows, np.broadcast_to(oracle.embeddings(model, ids, pooling), rows.shape)) <= BOUND


def test_the_frontend_ranks(tmp_path):
    model = rerankers.write(tmp_path / "model.gguf", rerankers.FAMILIES["XLM-RoBERTa"], {"pooling_type": 2})
    ids = [1, 7, 8, 2, 2, 9, 2]
    _, infer = exported.request_for(convert(model, form="genai", pooling="rank"))
    scores = infer({"input_ids": [ids], "attention_mask": [[1] * len(ids)]})["logits"]
    with oracle.load(model) as loaded:
        assert scores.tolist() == [[pytest.approx(oracle.score(loaded, ids), abs=1e-3)]]


def test_a_text_of_no_tokens_pools_to_zeroes(fixture):
    model = fixture("llama-embed", False)
    ids = random_ids(4)
    _, infer = exported.request_for(convert(model, form="genai"))
    rows = infer({"input_ids": [ids, ids], "attention_mask": [[1] * 4, [0] * 4]})["last_hidden_state"]
    assert nmse(rows[0, 0], oracle.embeddings(model, ids)) <= BOUND
    assert not rows[1].any()


def test_the_frontend_takes_no_part_in_detecting_a_format(tiny):
    assert not frontend().supported(str(tiny))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "novel"}, "option 'form' is one of stateless stateful genai"),
        ({"novel": 1}, "unknown option 'novel'"),
        ({"path": "absent.gguf"}, "absent.gguf: cannot open"),
        ({"context_length": -1}, "context_length is out of range"),
    ],
)
def test_the_frontend_refuses(tiny, options, message):
    with pytest.raises(Exception, match=message):
        convert(tiny, **options)


# ---- A caller's own pass. Each program writes cache_k.1 with a ScatterUpdate, which no built-in pass makes here. ----


@pytest.mark.parametrize("form", ["stateless", "stateful"])
@pytest.mark.parametrize("program", ["own_pass", "own_frontend_pass"])
def test_a_pass_takes_over_a_write(tmp_path, tiny, program, form):
    subprocess.run([ROOT / "build/bin" / program, tiny, tmp_path, form, EXTENSION], check=True)
    model, ids = ov.Core().read_model(tmp_path / "openvino_model.xml"), random_ids(14)
    kinds = [node.get_type_name() for node in model.get_ops()]
    assert kinds.count("ScatterUpdate") == 1
    assert kinds.count("ScatterElementsUpdate" if form == "stateless" else "ReadValue") == 2 * TINY.layers - 1
    assert model.output("cache_k.1_out").node.input_value(0).node.get_type_name() == "ScatterUpdate"
    assert nmse(feed(model, ids), oracle.logits(tiny, ids)) <= BOUND
