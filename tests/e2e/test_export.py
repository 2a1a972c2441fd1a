"""What `decant convert` writes, in the stock openvino package."""

import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import openvino as ov
import pytest
from support import BLOCKY, EXTENSION, TINY, decant, logits, nmse, random_ids

from tools import oracle

F32 = {"INFERENCE_PRECISION_HINT": "f32"}

# A process of its own, to be sure that none of our code is in it.
STOCK = """
import sys, numpy as np, openvino as ov
ids = np.array([sys.argv[3:]], np.int64)
request = ov.compile_model(sys.argv[1], "CPU", {"INFERENCE_PRECISION_HINT": "f32"}).create_infer_request()
rows = []
for start, end in (0, 40), *((i, i + 1) for i in range(40, ids.size)):
    inputs = {"input_ids": ids[:, start:end], "position_ids": np.arange(start, end)[None]}
    inputs |= {"attention_mask": np.ones((1, end), np.int64), "beam_idx": np.zeros(1, np.int32)}
    rows.append(request.infer(inputs)["logits"][0])
assert "libdecant" not in open("/proc/self/maps").read()
np.save(sys.argv[2], np.concatenate(rows))
"""


def export(model, folder, *flags):
    decant("convert", model, "-o", folder, *flags)
    assert sorted(path.name for path in folder.iterdir()) == ["openvino_model.bin", "openvino_model.xml"]
    return folder / "openvino_model.xml"


def compiled_nodes(xml):
    graph = ov.compile_model(xml, "CPU", F32).get_runtime_model()
    return [(node.get_rt_info()["layerType"].astype(str), node) for node in graph.get_ordered_ops()]


def largest_f32_constant(nodes):
    outputs = [node.output(0) for kind, node in nodes if kind == "Const"]
    return max(np.prod(output.get_shape()) for output in outputs if output.get_element_type() == ov.Type.f32)


def test_a_portable_export_needs_nothing_of_ours(tmp_path, smol_q4, smol_q4_expanded, prose):
    ids = prose[:48]
    xml = export(smol_q4, tmp_path / "out", "--exact")
    subprocess.run([sys.executable, "-c", STOCK, xml, tmp_path / "logits.npy", *map(str, ids)], check=True)
    stock = np.load(tmp_path / "logits.npy")
    assert nmse(stock, logits(smol_q4, ids, "--exact")) <= 1e-8
    assert nmse(stock, oracle.logits(smol_q4_expanded, ids, 256)) <= 1e-8


def test_a_portable_export_fuses(tmp_path, smol_q4):
    nodes, layers = compiled_nodes(export(smol_q4, tmp_path / "out")), 30
    counts = Counter(kind for kind, _ in nodes)
    assert counts["FullyConnected"] == 7 * layers + 1
    assert counts["RMS"] == 2 * layers + 1
    assert counts["RoPE"] == 2 * layers
    assert counts["ScaledDotProductAttention"] == layers
    assert not counts["MatMul"] + counts["Softmax"]
    attention = [node for kind, node in nodes if kind == "ScaledDotProductAttention"]
    assert all(node.get_output_size() == 3 for node in attention)  # with its two caches
    weights = {node.get_input_element_type(1).get_type_name() for kind, node in nodes if kind == "FullyConnected"}
    assert weights == {"i8", "u4"}


@pytest.mark.parametrize("preset", ["Q4_0", "Q5_0", "Q8_0", "Q4_K_S", "Q5_K_S", "Q6_K"])
def test_no_matrix_is_expanded(tmp_path, blocky, preset):
    oracle.quantize(blocky, tmp_path / "model.gguf", preset, pure=True)
    nodes = compiled_nodes(export(tmp_path / "model.gguf", tmp_path / "out"))
    assert largest_f32_constant(nodes) <= BLOCKY.width * BLOCKY.ffn_width / 16


@pytest.mark.parametrize("form", ["stateless", "stateful", "genai"])
def test_our_shapes_are_openvinos(tmp_path, tiny, form):
    xml = export(tiny, tmp_path / "out", "--form", form)
    inferred = {node.get_friendly_name(): node for node in ov.Core().read_model(xml).get_ops()}
    for layer in ElementTree.parse(xml).iter("layer"):
        for port, output in zip(layer.findall("output/port"), inferred[layer.get("name")].outputs(), strict=False):
            ours = ov.PartialShape([int(dim.text) for dim in port])
            assert ours.compatible(output.get_partial_shape()), layer.get("name")


def ggml_inputs(ids, start, end, cells):
    """The inputs of the stateless and stateful forms, for one sequence."""
    positions = np.arange(start, end, dtype=np.int32)
    inputs = {
        "tokens": np.array(ids[start:end], np.int32),
        "positions": positions,
        "mask": np.where(np.arange(cells) <= positions[:, None], 0, -np.inf).astype(np.float32),
        "output_rows": positions - np.int32(start),
    }
    return {name: value.reshape(1, 1, -1, value.shape[-1]) for name, value in inputs.items()}


STEPS = [(0, 9), (9, 10), (10, 14)]


def test_the_stateless_form(tmp_path, tiny):
    model, ids = ov.compile_model(export(tiny, tmp_path / "out", "--form", "stateless", "--exact"), "CPU", F32), random_ids(14)
    names = [f"cache_{kind}.{layer}" for layer in range(TINY.layers) for kind in "kv"]
    caches, rows = {name: np.zeros((1, 1, 16, TINY.kv_heads * TINY.head_size), np.float32) for name in names}, []
    for start, end in STEPS:
        out = model(ggml_inputs(ids, start, end, 16) | caches | {"cache_rows": np.arange(start, end).reshape(1, 1, 1, -1)})
        caches = {name: out[f"{name}_out"] for name in names}
        rows.append(out["logits"][0, 0])
    assert nmse(np.concatenate(rows), oracle.logits(tiny, ids)) <= 1e-10


def test_the_stateful_form(tmp_path, tiny):
    xml, ids = export(tiny, tmp_path / "out", "--form", "stateful", "--exact"), random_ids(14)
    request = ov.compile_model(xml, "CPU", F32).create_infer_request()
    beam = {"beam_idx": np.zeros(1, np.int32)}
    rows = [request.infer(ggml_inputs(ids, start, end, end) | beam)["logits"][0, 0] for start, end in STEPS]
    assert nmse(np.concatenate(rows), oracle.logits(tiny, ids)) <= 1e-10


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_the_genai_form_takes_padding_and_beams(tmp_path, tiny, weights):
    core = ov.Core()
    core.add_extension(str(EXTENSION))
    model = core.compile_model(export(tiny, tmp_path / "out", "--exact", "--weights", weights), "CPU", F32)
    assert [port.get_any_name() for port in model.inputs] == ["input_ids", "attention_mask", "position_ids", "beam_idx"]
    request, long, short = model.create_infer_request(), random_ids(7, 1), random_ids(4, 2)

    mask = np.array([[1] * 7, [0] * 3 + [1] * 4])
    first = request.infer([np.array([long, [0] * 3 + short]), mask, np.maximum(mask.cumsum(1) - 1, 0), np.array([0, 1], np.int32)])["logits"]
    mask = np.hstack([mask[::-1], [[1], [1]]])
    second = request.infer([np.array([[5], [6]]), mask, np.array([[4], [7]]), np.array([1, 0], np.int32)])["logits"]
    assert nmse(np.vstack([first[0], second[1]]), oracle.logits(tiny, [*long, 6])) <= 1e-10
    assert nmse(np.vstack([first[1, 3:], second[0]]), oracle.logits(tiny, [*short, 5])) <= 1e-10


def test_a_packed_export_has_one_op_for_each_layer_and_a_format(tmp_path, tiny):
    xml = export(tiny, tmp_path / "out", "--weights", "packed")
    assert xml.read_text().count('type="DecantWeight"') == TINY.layers + 1
    xml.write_text(xml.read_text().replace('format="1"', 'format="2"'))
    core = ov.Core()
    core.add_extension(str(EXTENSION))
    with pytest.raises(RuntimeError, match="format 2, but this Decant reads format 1"):
        core.read_model(xml)
