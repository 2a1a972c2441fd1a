"""Graphs built by hand, with sizes that are known only at run time. The oracle is the same graph in ggml."""

import struct
import subprocess

import live
import numpy as np
import openvino as ov
import pytest
from by_hand import CACHE, CACHE_ROWS, MASK, STATE, STATEFUL, Graph, port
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


class Caches(Graph):
    """A graph whose caches have two heads, and grow by the inputs of their names."""

    def __init__(self):
        super().__init__()
        self.tokens, self.cells, self.sequences = map(self.symbol, ("tokens", "cells", "sequences"))
        self.rows = self.input("rows", self.tokens, self.sequences, type=live.I64, role=CACHE_ROWS)
        self.mask = self.input("mask", self.cells, self.tokens, 1, self.sequences, role=MASK)

    def cache(self, name, width):
        cache = self.input(f"cache_{name}", width, self.cells, self.sequences, role=CACHE)
        self.op("SET_ROWS", self.input(name, width, self.tokens, self.sequences), self.rows, cache)
        return cache

    def split(self, cache, width):
        return self.op("RESHAPE", cache, params=struct.pack("4q", width // 2, 2, self.cells, self.sequences))

    def heads(self, cache, width):
        return self.op("PERMUTE", self.split(cache, width), params=struct.pack("4i", 0, 2, 1, 3))


def heads_in_ggml(g, rows):
    sequences, cells, width = rows.shape
    return g.cont(g.permute(g.given(rows.reshape(sequences, cells, 2, width // 2)), 0, 2, 1, 3))


# Each has a reader of a cache of 16, and the same in ggml.
READERS = {
    "rows": (lambda g, cache: g.op("SUM_ROWS", cache), lambda g, rows: g.sum_rows(g.given(rows))),
    "split rows": (
        lambda g, cache: g.op("SUM_ROWS", g.split(cache, 16)),
        lambda g, rows: g.sum_rows(g.given(rows.reshape(2, -1, 2, 8))),
    ),
    "heads": (lambda g, cache: g.op("NEG", g.heads(cache, 16)), lambda g, rows: g.neg(heads_in_ggml(g, rows))),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("read", "widths"),
    [
        ("x", {"x": 16}),
        ("k", {"k": 16, "v": 16}),
        ("x", {"k": 16, "v": 16, "x": 16}),
        ("x", {"k": 16, "v": 8, "x": 16}),
    ],
    ids=["alone", "with attention", "beside attention", "beside narrower values"],
)
def test_a_cache_of_any_reader_grows_follows_the_beams_and_is_reset(tmp_path, reader, read, widths):
    ours, theirs = READERS[reader]
    g = Caches()
    caches = {name: g.cache(name, width) for name, width in widths.items()}
    g.output("read", ours(g, caches[read]))
    if "k" in caches:
        q, (k, v) = g.input("q", 8, g.tokens, 2, g.sequences), (g.heads(caches[name], widths[name]) for name in "kv")
        g.output("attended", g.op("FLASH_ATTN_EXT", q, k, v, g.mask, params=struct.pack("f", 0.5)))
    model = ov.compile_model(g.convert(tmp_path, STATEFUL), "CPU", F32)
    request = model.create_infer_request()

    def in_ggml(g):
        results = [theirs(g, held[read])]
        if "k" in held:
            k, v = (heads_in_ggml(g, held[name]) for name in "kv")
            results.append(g.flash_attn_ext(g.given(inputs["q"]), k, v, None, 0.5, 0, 0))
        return results

    for _ in range(2):
        held = {name: np.zeros((2, 0, width), np.float32) for name, width in widths.items()}
        for tokens, beams in (3, [0, 1]), (1, [1, 0]), (3, [0, 1]):
            inputs = {name: rng.random((1, 2, tokens, width), np.float32) for name, width in widths.items()}
            held = {name: np.concatenate([rows[beams], inputs[name][0]], axis=1) for name, rows in held.items()}
            cells = held[read].shape[1]
            inputs |= {
                "q": rng.random((2, 2, tokens, 8), np.float32),
                "mask": np.zeros((2, 1, tokens, cells), np.float32),
                "beam_idx": np.int32(beams),
                "cells": np.int64([cells]),
            }
            results = request.infer({each.any_name: inputs[each.any_name] for each in model.inputs})
            for actual, expected in zip(results.to_tuple(), live.run(in_ggml)[0], strict=True):
                assert nmse(actual, expected) <= 1e-10
        request.reset_state()


def test_a_cache_that_cannot_be_a_variable_is_refused_by_name(tmp_path):
    g = Caches()
    g.output("sums", g.op("SUM_ROWS", g.cache("x", g.symbol("width"))))
    with pytest.raises(ValueError, match="cache cache_x has rows of a symbolic width; keep it"):
        g.convert(tmp_path, STATEFUL)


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
