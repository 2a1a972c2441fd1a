"""Graphs built by hand, with sizes that are known only at run time. The oracle is the same graph in ggml."""

import struct
import subprocess

import live
import numpy as np
import openvino as ov
import pytest
from by_hand import STATE, STATEFUL, Graph, port
from support import F32, ROOT, nmse

rng = np.random.default_rng(0)


def test_the_manuals_c_program():
    assert (ROOT / "examples/graph.c").read_text() in (ROOT / "docs/graphs.md").read_text()
    printed = np.loadtxt(subprocess.check_output([ROOT / "build/bin/graph"], text=True).splitlines())
    (expected,), _ = live.run(
        lambda g: g.soft_max(g.mul_mat(g.given([[1, 0, -1], [0, 2, 0]]), g.given([[1, 0, 1], [3, 1, 0]])))
    )
    np.testing.assert_allclose(printed, expected[0, 0], atol=1e-3)


def test_top_k_takes_its_k_at_run_time(tmp_path):
    g = Graph()
    x = g.input("x", g.symbol("width"), 3)
    g.output("top", g.op("TOP_K", x, params=struct.pack("q", g.symbol("k"))))
    g.output("order", g.op("ARGSORT", x))
    model = ov.compile_model(g.convert(tmp_path), "CPU", F32)
    for width, k in (9, 2), (9, 9), (40, 7):
        values = rng.random((1, 1, 3, width), np.float32)
        (top, order), _ = live.run(lambda g, v=values, k=k: [g.argsort_top_k(g.given(v), k), g.argsort(g.given(v), 0)])
        out = model({"x": values, "k": np.array([k])})
        assert np.array_equal(out["top"], top)
        assert np.array_equal(out["order"], order)


SHAPES = {"q": (8, 2), "k": (8, 2), "v": (8, 4), "decay": (1, 4), "beta": (1, 4)}


def delta_net():
    g = Graph()
    tokens, sequences = g.symbol("tokens"), g.symbol("sequences")
    operands = [g.input(name, *shape, tokens, sequences) for name, shape in SHAPES.items()]
    g.input("unread", 3)
    state = g.input("state", 8, 8, 4, sequences, role=STATE)
    both = g.op("GATED_DELTA_NET", *operands, state)
    g.op("CPY", port(both, 2), state)
    g.output("y", port(both, 1))
    return g


@pytest.fixture(scope="module")
def recurrence():
    """Operands for 2 sequences of 9 tokens, and ggml's outputs from a state of zeroes."""
    operands = {name: rng.uniform(-0.5, 0.5, (2, 9, *shape[::-1])).astype(np.float32) for name, shape in SHAPES.items()}
    (both,), _ = live.run(
        lambda g: g.gated_delta_net(*map(g.given, operands.values()), g.given(np.zeros((2, 4, 8, 8))), 1)
    )
    return operands, both.ravel()[: operands["v"].size].reshape(operands["v"].shape)


def test_a_recurrent_state_is_an_input_and_an_output(tmp_path, recurrence):
    operands, expected = recurrence
    model = ov.Core().read_model(delta_net().convert(tmp_path))
    assert [each.any_name for each in model.inputs] == [*SHAPES, "state"]
    assert model.get_rt_info(["decant_states", "state"]).astype(str) == "state_out"
    compiled, state = ov.compile_model(model, "CPU", F32), np.zeros((2, 4, 8, 8), np.float32)
    for part in slice(0, 5), slice(5, 6), slice(6, 9):
        out = compiled({name: values[:, part] for name, values in operands.items()} | {"state": state})
        state = out["state_out"]
        assert nmse(out["y"], expected[:, part]) <= 1e-10


def test_a_recurrent_state_becomes_a_variable_that_follows_the_beams(tmp_path, recurrence):
    operands, expected = recurrence
    compiled = ov.compile_model(delta_net().convert(tmp_path, STATEFUL), "CPU", F32)
    assert [each.any_name for each in (*compiled.inputs, *compiled.outputs)] == [*SHAPES, "beam_idx", "y"]
    request = compiled.create_infer_request()
    for part, beams, order in (
        (slice(0, 5), [0, 1], [0, 1]),
        (slice(5, 6), [1, 0], [1, 0]),
        (slice(6, 9), [0, 0], [1, 1]),
    ):
        out = request.infer(
            {name: values[order, part] for name, values in operands.items()} | {"beam_idx": np.array(beams, np.int32)}
        )
        assert nmse(out["y"], expected[order, part]) <= 1e-10


@pytest.mark.parametrize(
    ("op", "shapes", "params", "message"),
    [
        ("MUL_MAT", [(8, 3), (7, 3)], b"", r"MUL_MAT: 1 F32\[7,3,1,1\] does not fit 0 F32\[8,3,1,1\]"),
        ("MUL_MAT", [(8, 3)], b"", "input 1 is missing"),
        ("NEG", [(8,), (8,)], b"", "input 1 is not supported"),
        ("GET_ROWS", [(8, 3), (2,)], b"", r"input 1 \(1\) is F32, but must be I32 or I64"),
        ("DIAG", [(8, 3)], b"", "axis 1 of 0.* must be 1"),
        ("SWIGLU", [(7,)], b"", "rows of even length"),
        ("TOP_K", [(7,)], struct.pack("q", 8), "a k of at most"),
        ("TOP_K", [(7,)], struct.pack("q", -5), "a size is negative, or from another graph"),
        ("CONCAT", [(7,), (7,)], struct.pack("i", 4), "an axis from 0 to 3"),
        ("CONCAT", [(7,), (7,)], struct.pack("ii", 0, 1), "the setting at byte 4 is unknown"),
        ("CONV_2D", [(3, 3), (2, 2)], b"", "an image at least as large as its window"),
        ("POOL_2D", [(3, 3)], b"", "a window of plain size"),
    ],
)
def test_a_bad_op_is_refused(tmp_path, op, shapes, params, message):
    g = Graph()
    g.output("y", g.op(op, *(g.input(str(i), *shape) for i, shape in enumerate(shapes)), params=params))
    with pytest.raises(ValueError, match=message):
        g.convert(tmp_path)
