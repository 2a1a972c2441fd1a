"""Writes GGUF files, and makes random weights for the llama architecture."""

import math
import os
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gguf

Tensor = NDArray[Any]


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    ffn_width: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    context: int

    def keys(self) -> dict[str, Any]:
        return {
            "llama.block_count": self.layers,
            "llama.embedding_length": self.width,
            "llama.feed_forward_length": self.ffn_width,
            "llama.attention.head_count": self.heads,
            "llama.attention.head_count_kv": self.kv_heads,
            "llama.attention.key_length": self.head_size,
            "llama.attention.value_length": self.head_size,
            "llama.attention.layer_norm_rms_epsilon": 1e-5,
            "llama.vocab_size": self.vocabulary,
            "llama.context_length": self.context,
            "tokenizer.ggml.model": "no_vocab",
        }

    def shapes(self) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The tensors that a model must have, with their shapes as NumPy orders them."""
        q, kv = self.heads * self.head_size, self.kv_heads * self.head_size
        yield "token_embd.weight", (self.vocabulary, self.width)
        yield "output_norm.weight", (self.width,)
        layer = {
            "attn_norm": (self.width,),
            "attn_q": (q, self.width),
            "attn_k": (kv, self.width),
            "attn_v": (kv, self.width),
            "attn_output": (self.width, q),
            "ffn_norm": (self.width,),
            "ffn_gate": (self.ffn_width, self.width),
            "ffn_up": (self.ffn_width, self.width),
            "ffn_down": (self.width, self.ffn_width),
        }
        for index in range(self.layers):
            for stem, shape in layer.items():
                yield f"blk.{index}.{stem}.weight", shape


def random_tensors(sizes: Sizes, seed: int, matrix_type: type = np.float32) -> dict[str, Tensor]:
    """Gains near 1, and matrices that keep activations near 1, so that every part of the model shows in its logits."""
    rng = np.random.default_rng(seed)
    tensors: dict[str, Tensor] = {}
    for name, shape in sizes.shapes():
        noise = rng.standard_normal(shape, np.float32)
        tensors[name] = 1 + noise / 5 if len(shape) == 1 else (noise / shape[1] ** 0.5).astype(matrix_type)
    return tensors


def start(path: Path, keys: Mapping[str, Any]) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, keys.get("general.architecture", "llama"))
    for key, value in keys.items():
        if key == "general.alignment":
            writer.add_custom_alignment(value)
        elif type(value) is int:
            writer.add_uint32(key, value)
        elif isinstance(value, bytes):
            writer.add_array(key, value)
        elif key != "general.architecture":
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    return writer


def write(
    path: Path,
    keys: Mapping[str, Any],
    tensors: Mapping[str, Tensor],
    matrix_type: str | None = None,
    keeps_type: Container[str] = (),
) -> None:
    """`matrix_type` names a type that the gguf package can make, such as Q8_0. By default matrices stay as they are,
    as those in `keeps_type` always do."""
    writer = start(path, keys)
    for name, tensor in tensors.items():
        if matrix_type and tensor.ndim == 2 and name not in keeps_type:
            kind = gguf.GGMLQuantizationType[matrix_type]
            writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
        else:
            writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()  # type: ignore[no-untyped-call, unused-ignore]


def write_sparse(
    path: Path, keys: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]], matrix_type: str = "F32"
) -> None:
    """A real header, and a hole for the weights. Matrices whose rows are whole blocks get `matrix_type`."""
    writer, total = start(path, keys), 0
    for name, shape in shapes.items():
        kind = gguf.GGMLQuantizationType[matrix_type]
        has_single_rows = len(shape) == 1 or shape[-2] == 1
        if has_single_rows or "norm" in name or "bias" in name or shape[-1] % gguf.GGML_QUANT_SIZES[kind][0]:
            kind = gguf.GGMLQuantizationType.F32
        weights, size = gguf.GGML_QUANT_SIZES[kind]
        size *= math.prod(shape) // weights
        writer.add_tensor_info(name, shape, np.dtype(np.float32), size, kind)
        total += writer.ggml_pad(size, writer.data_alignment)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()  # type: ignore[no-untyped-call, unused-ignore]
    os.truncate(path, writer.ggml_pad(path.stat().st_size, writer.data_alignment) + total)
