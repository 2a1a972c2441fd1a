"""Large quantized models with random weights, made in seconds: each matrix is drawn from a small pool of blocks."""

import math
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tools import fixtures, llama_file, quantizer, recipes

POOL_WEIGHTS = 1 << 17

Vocabulary = Callable[[int], dict[str, Any]]  # gives the keys of one with so many tokens, and of a chat template


@cache
def pool(kind: str, width: int) -> NDArray[np.uint8]:
    """Blocks that keep activations near 1 in rows of that width."""
    noise = np.random.default_rng(width).standard_normal((POOL_WEIGHTS // 256, 256), np.float32)
    blocks = quantizer.quantize(kind, noise / np.float32(width**0.5))
    return np.frombuffer(blocks, np.uint8).reshape(-1, quantizer.block_of(kind)[1])


def draw(name: str, shape: tuple[int, ...], kind: str) -> NDArray[Any]:
    if kind == "F32":
        return fixtures.random_tensor(name, shape)
    blocks, count = pool(kind, shape[-1]), math.prod(shape) // quantizer.block_of(kind)[0]
    return blocks[np.random.default_rng(zlib.crc32(name.encode())).integers(len(blocks), size=count)]


def write_typed(path: Path, keys: recipes.Keys, shapes: fixtures.Shapes, kinds: Mapping[str, str]) -> Path:
    """A tensor that `kinds` does not name is F32."""
    writer: Any = llama_file.start(path, keys)
    for name, shape in shapes.items():
        kind = kinds.get(name, "F32")
        weights, size = quantizer.block_of(kind)
        writer.add_tensor_info(name, shape, np.float32, math.prod(shape) // weights * size, quantizer.NUMBERS[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("ab") as file:
        for name, shape in shapes.items():
            file.write(bytes(-file.tell() % writer.data_alignment))
            file.write(draw(name, shape, kinds.get(name, "F32")).data)
        file.write(bytes(-file.tell() % writer.data_alignment))
    return path


def write(
    path: Path,
    architecture: str,
    sizes: recipes.Keys,
    preset: str,
    tied: bool = False,
    vocabulary: Vocabulary | None = None,
) -> Path:
    """With the types that llama.cpp's quantizer would choose. It can talk only with a vocabulary."""
    keys = recipes.keys_of(architecture, False, sizes)
    every = fixtures.all_shapes(path, keys)
    shapes = fixtures.needed_shapes(path, keys, every) | ({} if tied else {"output.weight": every["output.weight"]})
    llama_file.write_sparse(path, keys, shapes)
    kinds = quantizer.choices(path, preset)
    if vocabulary:
        keys |= vocabulary(shapes["token_embd.weight"][0])
    return write_typed(path, keys, shapes, kinds)
