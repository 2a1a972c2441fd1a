"""ggml's weight types, and llama.cpp's quantizer with the importance matrix that its smallest presets ask for."""

import ctypes
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import llama_cpp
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
PRESETS = {
    name: int(number)
    for name, number in re.findall(
        r"^ +LLAMA_FTYPE_MOSTLY_(\w+) *= (\d+)", (oracle.HEADERS / "llama.h").read_text(), re.M
    )
}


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


def _run(source: Path, target: Path, preset: str, **settings: Any) -> str:
    """Gives the quantizer's log."""
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = PRESETS[preset]
    params.nthread = 1
    for name, value in settings.items():
        setattr(params, name, value)
    with oracle.log() as lines:
        if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.pointer(params)):
            raise ValueError(f"llama.cpp cannot make {preset} of {source}: {lines[-1]}")
    return "".join(lines)


def quantize_file(source: Path, shapes: Mapping[str, tuple[int, ...]], target: Path, preset: str) -> None:
    """With every column of the tensors in `shapes` equally important."""
    sizes = {name: shape[-1] * (shape[0] if len(shape) == 3 else 1) for name, shape in shapes.items()}
    ones = np.ones(max(sizes.values()), np.float32)
    row, data = llama_cpp.llama_model_imatrix_data, ones.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
    rows = (row * (len(sizes) + 1))(*(row(name.encode(), data, size) for name, size in sizes.items()))
    _run(source, target, preset, imatrix=rows)


def choices(source: Path, preset: str) -> dict[str, str]:
    """The type that a preset gives each tensor that it changes. No weight is read."""
    log = _run(source, source.with_suffix(".unused"), preset, dry_run=True)
    return {name: kind.upper() for name, kind in re.findall(r"\] (\S+) +- \[.*MiB \((\w+)\)$", log, re.M)}
