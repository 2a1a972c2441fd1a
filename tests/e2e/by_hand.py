"""Source graphs through the public C API."""

import ctypes
import struct

from native import Library
from support import ROOT

api = Library(ROOT / "build/lib/libdecant.so", sorted((ROOT / "include").iterdir()), "decant_")
DATA, STATE = 0, 7
STATELESS, STATEFUL = 1, 2


def sizes(*values):
    return (ctypes.c_int64 * 4)(*(*values, 1, 1, 1)[:4])


def port(value, number):
    return value | number << 32


class Graph:
    def __init__(self):
        self.handle = api.graph_create(None)

    def __del__(self):
        api.graph_destroy(self.handle)

    def symbol(self, name):
        return api.graph_symbol(self.handle, name.encode())

    def input(self, name, *shape, type=0, role=DATA):
        return api.graph_input(self.handle, name.encode(), type, sizes(*shape), struct.pack("i", role), 4)

    def op(self, name, *inputs, params=b""):
        return api.graph_op(
            self.handle, name.encode(), struct.pack(f"{len(inputs)}Q", *inputs), len(inputs), params, len(params)
        )

    def output(self, name, value):
        api.graph_output(self.handle, name.encode(), value)

    def convert(self, folder, form=STATELESS):
        options = struct.pack("Nii???i", 24, 0, 0, False, False, False, form)
        error = ctypes.create_string_buffer(1024)
        if api.graph_convert(self.handle, bytes(folder), options, error):
            raise ValueError(ctypes.string_at(ctypes.addressof(error) + 4).decode())
        return folder / "openvino_model.xml"
