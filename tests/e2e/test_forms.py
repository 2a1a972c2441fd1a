"""SmolLM2 in the three forms, from the frontend and from `decant convert`, in the stock openvino package."""

import subprocess
import sys

import numpy as np
import openvino as ov
import pytest
from openvino._offline_transformations import paged_attention_transformation
from openvino.frontend import FrontEndManager
from support import EXTENSION, F32, ROOT, TINY, decant, nmse, random_ids, refusal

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


def feed(model, ids, cells=16):
    """Logits from the stateless or stateful form, with whatever caches it has as inputs."""
    request, rows = ov.compile_model(model, "CPU", F32).create_infer_request(), []
    pairs = {
        name: value.astype(str) if hasattr(value, "astype") else value for name, value in cache_pairs(model).items()
    }
    caches = {name: np.zeros((1, 1, 0, model.input(name).partial_shape[3].get_length()), np.float32) for name in pairs}
    for start, end in STEPS:
        cells = end if model.get_variables() else cells
        positions = np.arange(start, end, dtype=np.int32)
        inputs = {
            "tokens": np.array(ids[start:end], np.int32),
            "positions": positions,
            "mask": np.where(np.arange(cells) <= positions[:, None], 0, -np.inf).astype(np.float32),
            "output_rows": positions - np.int32(start),
            "cache_rows": positions.astype(np.int64),
        }
        inputs = {name: value.reshape(1, 1, -1, value.shape[-1]) for name, value in inputs.items()}
        inputs |= {
            name: np.pad(cache, [(0, 0), (0, 0), (0, cells - cache.shape[2]), (0, 0)]) for name, cache in caches.items()
        }
        inputs["beam_idx"] = np.zeros(1, np.int32)
        out = request.infer({name: inputs[name] for name in names(model.inputs)})
        caches = {name: out[output] for name, output in pairs.items()}
        rows.append(out["logits"][0, 0])
    return np.concatenate(rows)


def cache_pairs(model):
    return model.get_rt_info("decant_caches").astype(dict) if model.has_rt_info("decant_caches") else {}


@pytest.fixture(scope="module")
def expected(smol_f32, prose):
    return oracle.logits(smol_f32, prose[:14], 256)


@pytest.mark.parametrize("weights", ["portable", "packed"])
def test_the_stateless_form(smol_f32, prose, expected, weights):
    model = convert(smol_f32, weights=weights)
    assert len(cache_pairs(model)) == 60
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
def test_the_genai_form_as_sdpa(smol_f32, two, weights):
    long, short, long_logits, short_logits = two
    model = convert(smol_f32, form="genai", weights=weights)
    assert names(model.inputs) == ["input_ids", "attention_mask", "position_ids", "beam_idx"]
    infer = ov.compile_model(model, "CPU", F32).create_infer_request().infer

    mask = np.array([[1] * 7, [0] * 3 + [1] * 4])
    ids, positions = np.array([long[:-1], [0] * 3 + short[:-1]]), np.maximum(mask.cumsum(1) - 1, 0)
    first = infer([ids, mask, positions, np.array([0, 1], np.int32)])["logits"]
    mask = np.hstack([mask[::-1], [[1], [1]]])
    second = infer([np.array([short[-1:], long[-1:]]), mask, np.array([[4], [7]]), np.array([1, 0], np.int32)])[
        "logits"
    ]
    assert nmse(np.vstack([first[0], second[1]]), long_logits) <= BOUND
    assert nmse(np.vstack([first[1, 3:], second[0]]), short_logits) <= BOUND


@pytest.mark.parametrize("weights", ["portable", "packed"])
def test_the_genai_form_paged(smol_f32, two, weights):
    """Paged attention joins the sequences instead of padding them, and reorders them by their blocks."""
    long, short, long_logits, short_logits = two
    model = convert(smol_f32, form="genai", weights=weights)
    paged_attention_transformation(model)
    compiled = ov.compile_model(model, "CPU", F32 | {"KV_CACHE_PRECISION": "f32"})
    request = compiled.create_infer_request()
    for port in compiled.inputs:
        if "_cache." in port.get_any_name():
            request.set_tensor(
                port, ov.Tensor(port.element_type, [2, *(dim.get_length() for dim in list(port.partial_shape)[1:])])
            )

    def infer(ids, past, blocks):
        positions = np.concatenate([np.arange(len(each)) + start for each, start in zip(ids, past, strict=True)])
        tables = {"past_lens": past, "subsequence_begins": np.cumsum([0, *map(len, ids)]), "max_context_len": 8}
        tables |= {"block_indices": blocks, "block_indices_begins": [0, 1, 2]}
        inputs = {"input_ids": np.concatenate(ids), "position_ids": positions}
        return request.infer(inputs | {name: np.array(value, np.int32) for name, value in tables.items()})["logits"][
            :, 0
        ]

    first = infer([long[:-1], short[:-1]], [0, 0], [0, 1])
    second = infer([short[-1:], long[-1:]], [4, 7], [1, 0])
    assert nmse(np.vstack([first[:7], second[1]]), long_logits) <= BOUND
    assert nmse(np.vstack([first[7:], second[0]]), short_logits) <= BOUND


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
