"""`python -m tools.code_books` writes src/kernels/books/, from what ggml makes of blocks that name one entry each."""

import struct
import textwrap
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tools import quantizer

FOLDER = Path(__file__).parents[1] / "src/kernels/books"
ONE = struct.pack("<e", 1)
IQ1_LIFT = 9


def entries(kind: str, count: int, size: int, block: Callable[[int], bytes], gain: int, lift: int = 0) -> list[str]:
    """`block` gives the start of a block whose first `size` weights are an entry, over `gain`."""
    blocks = b"".join(block(index).ljust(quantizer.block_of(kind)[1], b"\0") for index in range(count))
    codes = quantizer.dequantize(kind, blocks).reshape(count, -1)[:, :size] * gain + lift
    assert np.array_equal(codes, codes.round())
    return [str(int(row[0])) if size == 1 else "0x" + row.astype(np.uint8)[::-1].tobytes().hex() for row in codes]


def split(index: int, gap: int) -> bytes:
    """The low byte of an index, and its top bits `gap` bytes on."""
    return ONE + bytes([index & 255]).ljust(gap, b"\0") + bytes([index >> 8])


def books() -> dict[str, str]:
    lists = {
        "iq1": entries("IQ1_S", 2048, 8, lambda index: split(index, 32), 8, IQ1_LIFT),
        "iq2_xxs": entries("IQ2_XXS", 256, 8, lambda index: split(index, 1), 8),
        "iq2_xs": entries("IQ2_XS", 512, 8, lambda index: split(index, 1), 8),
        "iq2_s": entries("IQ2_S", 1024, 8, lambda index: split(index, 64), 8),
        "iq3_xxs": entries("IQ3_XXS", 256, 4, lambda index: split(index, 1), 4),
        "iq3_s": entries("IQ3_S", 512, 4, lambda index: split(index, 64), 1),
        "iq4": entries("IQ4_NL", 16, 1, lambda index: split(index, 1), 1),
    }
    head = "/* A code book of ggml's, written by tools/code_books.py. */\n"
    return {f"{name}.def": head + textwrap.fill(", ".join(words), 120) + "\n" for name, words in lists.items()}


if __name__ == "__main__":
    for file_name, text in books().items():
        (FOLDER / file_name).write_text(text)
