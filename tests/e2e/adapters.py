"""LoRA adapters with random weights, in llama.cpp's format."""

import re

from support import keys_and_tensors

import gguf
from tools import fixtures, llama_file

RANK = 32
ALPHA = 8.0


def random_matrices(path, model, only="", rank=RANK):
    """For every matrix of the model whose name the pattern `only` finds: the embeddings, experts and head too."""
    _, tensors = keys_and_tensors(model)
    is_tied = "output.weight" not in tensors  # llama.cpp cannot adapt such embeddings
    shapes = {}
    for name, tensor in tensors.items():
        if tensor.ndim == 1 or (name == "token_embd.weight" and is_tied) or not re.search(only, name):
            continue
        *experts, height, width = tensor.shape
        if name == "token_embd.weight":
            down, up = (height, rank), (width, rank)
        else:
            down, up = (*experts, rank, width), (*experts, height, rank)
        shapes |= {f"{name}.lora_a": down, f"{name}.lora_b": up}
    return {name: fixtures.random_tensor(path.name + name, shape) for name, shape in shapes.items()}


def write_matrices(path, architecture, matrices, matrix_type=None, keys=None):
    own_keys = {
        "general.architecture": architecture,
        "general.type": "adapter",
        "adapter.type": "lora",
        "adapter.lora.alpha": ALPHA,
    }
    llama_file.write(path, own_keys | (keys or {}), matrices, matrix_type)
    return path


def write(path, model, matrix_type=None, only="", rank=RANK):
    architecture = keys_and_tensors(model)[0]["general.architecture"]
    return write_matrices(path, architecture, random_matrices(path, model, only, rank), matrix_type)


def expanded_matrices(adapter):
    return {each.name: gguf.dequantize(each.data, each.tensor_type) for each in gguf.GGUFReader(adapter).tensors}


def write_merged(path, model, adapter, scale):
    """The model with the adapter in its weights, for the matrices where llama.cpp would ignore an adapter."""
    keys, tensors = keys_and_tensors(model)
    _, matrices = keys_and_tensors(adapter)
    for name in tensors:
        if (a := matrices.get(f"{name}.lora_a")) is not None:
            b = matrices[f"{name}.lora_b"]
            tensors[name] += scale * ALPHA / b.shape[-1] * (a @ b.T if name == "token_embd.weight" else b @ a)
    llama_file.write(path, keys, tensors)
    return path
