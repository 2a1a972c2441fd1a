"""Graphs built with the real ggml, and run on its CPU backend and on the plug-in."""

import ctypes
import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from native import Library
from support import PLUGIN

from tools import oracle

F32, F16, Q4_0, Q8_0, Q2_K, Q4_K, I16, I32, I64, BF16 = 0, 1, 2, 8, 10, 12, 25, 26, 27, 30
DTYPES = {F32: np.float32, F16: np.float16, BF16: np.uint16, I16: np.int16, I32: np.int32, I64: np.int64}


class InitParams(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("memory", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_int32),
        ("buffer", ctypes.c_void_p),
        ("ne", ctypes.c_int64 * 4),
        ("nb", ctypes.c_size_t * 4),
        ("op", ctypes.c_int32),
        ("params", ctypes.c_int32 * 16),
        ("flags", ctypes.c_int32),
        ("sources", ctypes.c_void_p * 10),
    )


headers = [oracle.HEADERS / name for name in ("ggml.h", "ggml-alloc.h", "ggml-backend.h")]
ggml = Library(oracle.LIBRARIES / "libggml.so", headers, "ggml_", {"ggml_init_params": InitParams})
assert ggml.backend_load(bytes(PLUGIN))
DEVICE = ggml.backend_dev_by_name(b"DECANT")
fields = Tensor.from_address


@contextmanager
def plugin(**settings):
    """Sets DECANT_ variables, with fallback off by default. Gives a dict that has the counts once the block ends."""
    stats = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stats.json"
        variables = {
            f"DECANT_{name.upper()}": str(value) for name, value in ({"fallback": 0, "stats": path} | settings).items()
        }
        with mock.patch.dict(os.environ, variables):
            yield stats
        stats |= json.loads(path.read_text())


def await_stats(path, condition):
    """The counts of a backend that is still alive, once they meet the condition."""
    deadline = time.monotonic() + 10
    while not condition(stats := json.loads(path.read_text())):
        assert time.monotonic() < deadline, stats
        time.sleep(0.01)
    return stats


class Graph:
    """`graph.add(a, b)` is ggml_add. Shapes are in ggml's order, and the leaves have seeded random values."""

    def __init__(self, seed, is_oracle=False):
        self.rng, self.is_oracle = np.random.default_rng(seed), is_oracle
        self.context, self.weights = (ggml.init(InitParams(1 << 20, None, True)) for _ in range(2))
        self.contents = {}

    def __getattr__(self, name):
        return lambda *arguments: getattr(ggml, name)(self.context, *arguments)

    def given(self, values, type=F32, weight=False):
        """A leaf with those values, whose axes are in NumPy's order."""
        shape = (*np.shape(values)[::-1], 1, 1, 1)[:4]
        tensor = ggml.new_tensor_4d(self.weights if weight else self.context, type, *shape)
        if type in DTYPES and type != BF16:
            self.contents[tensor] = np.ascontiguousarray(values, DTYPES[type])
        else:
            floats, blocks = np.ascontiguousarray(values, np.float32), np.empty(ggml.nbytes(tensor), np.uint8)
            ggml.quantize_chunk(
                type, floats.ctypes.data, blocks.ctypes.data, 0, floats.size // shape[0], shape[0], None
            )
            self.contents[tensor] = blocks
        return tensor

    def x(self, *shape, low=-1, high=1, **options):
        return self.given(self.rng.uniform(low, high, shape[::-1]), **options)

    def ids(self, *shape, low=0, high, type=I32):
        return self.given(self.rng.integers(low, high, shape[::-1]), type)

    def gappy(self, *shape, **options):
        """Contiguous rows, with gaps on every axis and an offset."""
        shape = (*shape, 1, 1, 1)[:4]
        whole = self.x(*(length + 2 for length in shape), **options)
        strides = fields(whole).nb
        return self.view_4d(whole, *shape, *strides[1:], sum(strides))

    def spaced(self, *shape, **options):
        """Gaps between the rows alone."""
        shape = (*shape, 1, 1, 1)[:4]
        whole = self.x(shape[0] + 3, *shape[1:], **options)
        return self.view_4d(whole, *shape, *fields(whole).nb[1:], fields(whole).nb[0])

    def permuted(self, *shape, axes=(0, 2, 1, 3), **options):
        shape = (*shape, 1, 1, 1)[:4]
        return self.permute(self.x(*(shape[axis] for axis in axes), **options), *axes)


def read(tensor):
    t = fields(tensor)
    memory = (ctypes.c_char * ggml.nbytes(tensor)).from_address(ggml.get_data(tensor))
    values = np.ndarray(t.ne[::-1], DTYPES[t.type], memory, 0, t.nb[::-1]).copy()
    return (values.astype(np.uint32) << 16).view(np.float32) if t.type == BF16 else values


@contextmanager
def backend(device=None):
    made = ggml.backend_dev_init(device or ggml.backend_dev_by_name(b"CPU"), None)
    try:
        yield made
    finally:
        ggml.backend_free(made)


def run(build, device=None, seed=0, status=0):
    """The values of the tensors that `build` gives, in order; and the names of the graph's ops."""
    with backend(device) as made:
        return run_on(made, build, seed, status)


def run_on(backend, build, seed=0, status=0):
    g = Graph(seed, ggml.backend_name(backend) == b"CPU")
    results = build(g)
    results = results if isinstance(results, list) else [results]
    graph = g.new_graph()
    for result in results:
        ggml.set_output(result)
        ggml.build_forward_expand(graph, result)
    buffers = [ggml.backend_alloc_ctx_tensors(context, backend) for context in (g.context, g.weights)]
    try:
        ggml.backend_buffer_clear(buffers[0], 0)
        if buffers[1]:
            ggml.backend_buffer_set_usage(buffers[1], 1)
        for tensor, values in g.contents.items():
            ggml.backend_tensor_set(tensor, values.ctypes.data, 0, values.nbytes)
        assert ggml.backend_graph_compute(backend, graph) == status
        ops = [ggml.op_desc(ggml.graph_node(graph, i)).decode() for i in range(ggml.graph_n_nodes(graph))]
        return [read(result) for result in results], ops
    finally:
        for buffer, context in zip(buffers, (g.context, g.weights), strict=True):
            ggml.backend_buffer_free(buffer)
            ggml.free(context)
