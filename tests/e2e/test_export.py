"""What `decant convert` writes, in the stock openvino package."""

import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import openvino as ov
import pytest
from support import EXTENSION, F32, TINY, decant, logits, nmse

import gguf
from tools import oracle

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
    return folder / "openvino_model.xml"


def compiled_nodes(xml):
    graph = ov.compile_model(xml, "CPU", F32).get_runtime_model()
    return [(node.get_rt_info()["layerType"].astype(str), node) for node in graph.get_ordered_ops()]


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
    with_mins = sum(tensor.tensor_type.name == "Q4_K" for tensor in gguf.GGUFReader(smol_q4).tensors)
    assert counts["FullyConnected"] == 7 * layers + 1 + with_mins
    assert counts["RMS"] == 2 * layers + 1
    assert counts["RoPE"] == 2 * layers
    assert counts["ScaledDotProductAttention"] == layers
    assert not counts["MatMul"] + counts["Softmax"]
    attention = [node for kind, node in nodes if kind == "ScaledDotProductAttention"]
    assert all(node.get_output_size() == 3 for node in attention)  # with its two caches
    weights = {node.get_input_element_type(1).get_type_name() for kind, node in nodes if kind == "FullyConnected"}
    assert weights == {"i8", "i4", "f32"}  # the last are the mins


@pytest.mark.parametrize("form", ["stateless", "stateful", "genai"])
def test_our_shapes_are_openvinos(tmp_path, tiny, form):
    xml = export(tiny, tmp_path / "out", "--form", form)
    inferred = {node.get_friendly_name(): node for node in ov.Core().read_model(xml).get_ops()}
    for layer in ElementTree.parse(xml).iter("layer"):
        for port, output in zip(layer.findall("output/port"), inferred[layer.get("name")].outputs(), strict=False):
            ours = ov.PartialShape([int(dim.text) for dim in port])
            assert ours.compatible(output.get_partial_shape()), layer.get("name")


def test_a_packed_export_has_one_op_for_each_layer_and_a_format(tmp_path, tiny):
    xml = export(tiny, tmp_path / "out", "--weights", "packed")
    assert xml.read_text().count('type="DecantWeight"') == TINY.layers + 1
    xml.write_text(xml.read_text().replace('format="1"', 'format="3"'))
    core = ov.Core()
    core.add_extension(str(EXTENSION))
    with pytest.raises(RuntimeError, match="format 3, but this Decant reads formats 1 to 2"):
        core.read_model(xml)
