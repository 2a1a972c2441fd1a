"""ggml's weight types, and llama.cpp's quantizer with the importance matrix that its smallest presets ask for."""

import ctypes
import re

import numpy as np
from numpy.typing import NDArray

from tools import oracle

_ggml = ctypes.CDLL(str(oracle.LIBRARIES / "libggml-base.so"))
_ggml.ggml_quantize_chunk.argtypes = [ctypes.c_int, *[ctypes.c_void_p] * 2, *[ctypes.c_int64] * 3, ctypes.c_void_p]

NUMBERS = {
    name: int(number)
    for name, number in re.findall(r"^ +GGML_TYPE_(\w+) *= (\d+)", (oracle.HEADERS / "ggml.h").read_text(), re.M)
    if name != "COUNT"
}
PRESETS = re.findall(r"^ +LLAMA_FTYPE_MOSTLY_(\w+) *=", (oracle.HEADERS / "llama.h").read_text(), re.M)


def block_of(kind: str) -> tuple[int, int]:
    """The weights and the bytes of one block."""
    return _ggml.ggml_blck_size(NUMBERS[kind]), _ggml.ggml_type_size(NUMBERS[kind])


def dequantize(kind: str, blocks: bytes) -> NDArray[np.float32]:
    weights, size = block_of(kind)
    out = np.empty(len(blocks) // size * weights, np.float32)
    if kind == "F32":
        return np.frombuffer(blocks, np.float32)
    stem = {"F16": "fp16", "BF16": "bf16"}.get(kind)
    function = f"ggml_{stem}_to_fp32_row" if stem else "dequantize_row_" + kind.lower().replace("_k", "_K")
    getattr(_ggml, function)(blocks, out.ctypes.data_as(ctypes.c_void_p), ctypes.c_int64(out.size))
    return out


def quantize(kind: str, matrix: NDArray[np.float32]) -> bytes:
    """With every column equally important."""
    (weights, size), width = block_of(kind), matrix.shape[-1]
    out, importance = np.empty(matrix.size // weights * size, np.uint8), np.ones(width, np.float32)
    rows = matrix.size // width
    _ggml.ggml_quantize_chunk(
        NUMBERS[kind], matrix.ctypes.data, out.ctypes.data, 0, rows, width, importance.ctypes.data
    )
    return out.tobytes()
