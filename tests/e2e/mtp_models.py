"""Tiny models that have a vocabulary and an MTP layer, which is number 4."""

import re

import numpy as np
from support import keys_and_tensors

from tools import fixtures, fuzz_seeds, llama_file, recipes

VOCABULARY = fuzz_seeds.vocabulary("llama", 203) | {"tokenizer.ggml.suppress_tokens": None}
# llama.cpp builds an MTP graph for no other kind of deepseek2.
OWN_KEYS = {"deepseek2": recipes.FOLDED_LATENT | {"attention.temperature_scale": None}}
# cohere2moe's published files list only the model's own layers.
OWN_KEYS["cohere2moe"] = {"block_count": 5, "attention.sliding_window_pattern": [False, True, True, False]}
OWN_KEYS["bailingmoe3"] = {"attention.head_count_kv": [0, 1, 0, 0, 1]}
# An MTP layer slides only if a list says so.
SLIDING_MTP = {"attention.sliding_window_pattern": [True, True, False, True, True]}


def write_random(path, name, full, keys=None):
    fixtures.write_with_mtp(path, name, full, VOCABULARY | OWN_KEYS.get(name, {}) | (keys or {}))
    if name == "mimo2":  # llama.cpp takes only a fused matrix in its MTP layer
        written, tensors = keys_and_tensors(path)
        shapes = {name: tensor.shape for name, tensor in tensors.items() if not re.search(r"attn_[qkv]\..*scale", name)}
        fixtures.write_random(path, written, fixtures.with_fused_qkv(shapes))
    return path


def write_predictable(path, name, say=8):
    """The last token has the most say in the model and in its MTP layer, so many guesses are right, but not all."""
    keys, tensors = keys_and_tensors(write_random(path, name, False, SLIDING_MTP if name == "mellum" else {}))
    tensors["token_embd.weight"] *= 8 * say
    tensors["output.weight"] = say / 3 * fixtures.random_tensor("output.weight", tensors["token_embd.weight"].shape)
    tensors["blk.4.nextn.eh_proj.weight"] += say * np.eye(64, 128, dtype=np.float32)
    tensors["blk.4.nextn.enorm.weight"][:] = 1
    llama_file.write(path, keys, tensors)
    return path
