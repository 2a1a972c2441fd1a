"""Source graphs through the public C API."""

import ctypes
import struct

import numpy as np
from native import Library
from support import ROOT

api = Library(ROOT / "build/lib/libdecant.so", sorted((ROOT / "include").iterdir()), "decant_")
DATA, TOKENS, MASK, CACHE, CACHE_ROWS, STATE = 0, 1, 3, 4, 5, 7
STATELESS, STATEFUL, GENAI = 1, 2, 3
PACKED, PORTABLE = 1, 2
LOGITS, HIDDEN = 1, 2


def sizes(*values):
    return (ctypes.c_int64 * 4)(*(*values, 1, 1, 1)[:4])


def port(value, number):
    return value | number << 32


class Binding(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("shape", ctypes.c_int64 * 4), ("data", ctypes.c_void_p)]


def bindings(arrays):
    rows = [Binding(name.encode(), sizes(*array.shape[::-1]), array.ctypes.data) for name, array in arrays.items()]
    return (Binding * len(rows))(*rows), len(rows)


def message(error):
    return ctypes.string_at(ctypes.addressof(error) + 4).decode()


class Graph:
    def __init__(self):
        self.handle = api.graph_create(None)

    def __del__(self):
        api.graph_destroy(self.handle)

    def symbol(self, name):
        return api.graph_symbol(self.handle, name.encode())

    def input(self, name, *shape, type=0, role=DATA):
        return api.graph_input(self.handle, name.encode(), type, sizes(*shape), struct.pack("i", role), 4)

    def mask(self, name, *shape, type=0, window=0, reach=0, distances=0):
        params = struct.pack("4i", MASK, window, reach, distances)
        return api.graph_input(self.handle, name.encode(), type, sizes(*shape), params, len(params))

    def weight(self, name, type, data, *shape):
        return api.graph_weight(self.handle, name.encode(), type, sizes(*shape), data)

    def op(self, name, *inputs, params=b""):
        return api.graph_op(
            self.handle, name.encode(), struct.pack(f"{len(inputs)}Q", *inputs), len(inputs), params, len(params)
        )

    def output(self, name, value, role=None):
        if role is None:
            api.graph_output(self.handle, name.encode(), value)
        else:
            api.graph_output_as(self.handle, name.encode(), value, role)

    def convert(self, folder, form=STATELESS):
        options = struct.pack("Nii???i", 24, 0, 0, False, False, False, form)
        error = ctypes.create_string_buffer(1024)
        if api.graph_convert(self.handle, bytes(folder), options, error):
            raise ValueError(message(error))
        return folder / "openvino_model.xml"

    def run(self, weights, inputs, output, shape):
        error, result = ctypes.create_string_buffer(1024), np.empty(shape, np.float32)
        runner = api.runner_create(self.handle, struct.pack("Nii", 16, weights, 0), error)
        failed = not runner or api.runner_run(runner, *bindings(inputs), *bindings({output: result}), error)
        api.runner_destroy(runner)
        if failed:
            raise ValueError(message(error))
        return result
