"""Tiny models with random weights, of any architecture. llama.cpp itself says which tensors each one has.

`python -m tools.fixtures ARCHITECTURE full|lean FILE` writes one.

A *full* model has every optional tensor, with split matrices and a head of its own. A *lean* one has only those that
llama.cpp cannot load it without, with its head tied and its matrices fused wherever llama.cpp allows that.
"""

import re
import sys
import zlib
from pathlib import Path

import numpy as np

from tools import llama_file, oracle
from tools.other_recipes import COMMON, OTHERS
from tools.recipes import Keys, as_in_a_file, keys_of

Shapes = dict[str, tuple[int, ...]]

# Tensors that llama.cpp may be able to do without.
OPTIONAL = re.compile(
    r"(?<!ssm_conv1d)\.(bias|\w*scales?)$|^(output|position_embd|token_types)\.|^(rope_|cls|dense_)"
    r"|\.(attn_[qk]_norm|attn_norm_2|attn_sinks|layer_output_scale|ffn_norm|ffn_latent_\w+|ssm_norm|exp_probs_b)\b"
    r"|\.nextn\.(embed_tokens|shared_head)"
)
# Tensors that make a model another variant, if they are there at all.
OTHER_VARIANTS = {"mistral3": r"ada_", "qwen35": r"indexer", "qwen35moe": r"indexer", "rwkv6qwen2": r"time_mix_first"}
# llama.cpp takes both kinds of FFN in each layer of these, and a real file has one. Every fourth layer is dense.
OTHER_FFN = r"^blk\.[048]\.(ffn_gate_inp|exp_probs_b|\w+_(exps|shexp))|^blk\.[^048]\.ffn_(gate|up|down)\."
OTHER_VARIANTS |= {"hy_v3": OTHER_FFN, "step35": OTHER_FFN, "mimo2": OTHER_FFN + r"|^blk\.[02]\.attn_sinks"}

# llama.cpp loads the scales of these matrices, and forgets to apply them.
FORGOTTEN_SCALES = r"(^output|attn_\w+|ssm_\w+|eh_proj)\.scale$"
OTHER_VARIANTS |= {"bailingmoe3": FORGOTTEN_SCALES, "kimi-linear": FORGOTTEN_SCALES}
OTHER_VARIANTS["kimi-k3"] = FORGOTTEN_SCALES + r"|ffn_(gate|up|down)(_shexp)?\.scale$"
# It loads fused matrices for these, and crashes on them.
NEVER_FUSED = {"bailingmoe3", "kimi-k3"}


def kind_of(name: str) -> str:
    return re.sub(r"^blk\.\d+\.", "", name)


def random_tensor(name: str, shape: tuple[int, ...]) -> llama_file.Tensor:
    """Gains near 1, and matrices that keep activations near 1, so that every part of the model shows in its logits."""
    noise = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape, np.float32)
    if name.endswith("ssm_a"):
        return -np.exp(noise / 2) / 4
    if "rope_" in name:
        return 1 + np.abs(noise)
    if name.endswith(".bias"):
        return noise / 5
    if "_lerp_" in name:  # shares of the token before
        return 0.5 + noise / 5
    if re.search(r"time_mix_(w0|decay)\.", name):  # states that last some tokens
        return noise - 2
    if re.search(r"norm|scale|ssm_d$|time_mix_(ln|k_k|k_a)\.", name):
        return 1 + noise / 5
    return noise if "sinks" in name else noise / np.float32(shape[-1] ** 0.5)


def write_random(path: Path, keys: Keys, shapes: Shapes) -> None:
    tensors = {name: random_tensor(name, shape) for name, shape in shapes.items()}
    if keys["general.architecture"] in ("gemma3n", "gemma4", "gemma-embedding2"):  # they scale queries, and not scores
        tensors |= {name: tensor / 4 for name, tensor in tensors.items() if "attn_q_norm" in name}
    if keys["general.architecture"] == "wavtokenizer-dec":  # a kernel's inputs lie on two axes
        tensors |= {
            name: tensor / np.float32(tensor.shape[1] ** 0.5) for name, tensor in tensors.items() if tensor.ndim == 3
        }
    llama_file.write(path, keys, tensors)


def all_shapes(path: Path, keys: Keys) -> Shapes:
    """Every tensor that llama.cpp would take, as NumPy orders its axes. `path` is scratch space."""
    llama_file.write(path, keys, {})
    unwanted = OTHER_VARIANTS.get(keys["general.architecture"], "$^")
    if keys.get("nanbeige.num_loops"):  # it would take scales for the layers of later loops, which no file has
        stored = "|".join(map(str, range(keys["nanbeige.block_count"])))
        unwanted = rf"^blk\.(?!({stored})\.)"
    return {name: shape for name, shape in oracle.tensor_shapes(path).items() if not re.search(unwanted, name)}


def with_fused_qkv(shapes: Shapes) -> Shapes:
    fused = dict(shapes)
    for prefix in {name.removesuffix("attn_v.weight") for name in shapes if name.endswith("attn_v.weight")}:
        for suffix in ".weight", ".bias":
            parts = [fused.pop(name) for part in "qkv" if (name := f"{prefix}attn_{part}{suffix}") in fused]
            if parts:
                fused[f"{prefix}attn_qkv{suffix}"] = (sum(shape[0] for shape in parts), *parts[0][1:])
    return fused


def complaint(path: Path, keys: Keys, shapes: Shapes) -> str:
    """Why llama.cpp cannot load a model of these tensors; or nothing."""
    llama_file.write_sparse(path, keys, shapes)
    try:
        with oracle.load(path, mtp=True):
            return ""
    except ValueError as error:
        return str(error)


def needed_shapes(path: Path, keys: Keys, shapes: Shapes) -> Shapes:
    dropped = {kind_of(name) for name in shapes if OPTIONAL.search(name)}
    while problem := complaint(path, keys, kept := {n: s for n, s in shapes.items() if kind_of(n) not in dropped}):
        missing = re.search(r"tensor '([^']+)'", problem)
        if not missing or kind_of(missing[1]) not in dropped:
            raise ValueError(problem)
        dropped.remove(kind_of(missing[1]))
    return kept


def write(path: Path, architecture: str, full: bool, changes: Keys | None = None) -> Path:
    keys = keys_of(architecture, full, changes)
    shapes = all_shapes(path, keys)
    if not full:
        shapes = needed_shapes(path, keys, shapes)
        if architecture not in NEVER_FUSED and not complaint(path, keys, with_fused_qkv(shapes)):
            shapes = with_fused_qkv(shapes)
    write_random(path, keys, shapes)
    return path


def write_with_mtp(path: Path, architecture: str, full: bool, changes: Keys | None = None) -> Path:
    """With an MTP layer after the model's own. The full one has its own embeddings, last norm and head."""
    keys = keys_of(architecture, full)
    more = {"block_count": keys[f"{architecture}.block_count"] + 1, "nextn_predict_layers": 1}
    for key, value in keys.items():  # in lists for each layer, it is like the last
        if isinstance(value, list) and "sections" not in key:
            more[key.removeprefix(f"{architecture}.")] = [*value, value[-1]]
    if recurrent := keys.get(f"{architecture}.attention.recurrent_layers"):
        more["attention.recurrent_layers"] = [*recurrent, False]
    return write(path, architecture, full, more | (changes or {}))


def write_other(path: Path, architecture: str) -> Path:
    """A full model of an architecture that Decant's own builder lacks."""
    keys = as_in_a_file(architecture, COMMON | OTHERS[architecture])
    write_random(path, keys, all_shapes(path, keys))
    return path


if __name__ == "__main__":
    write(Path(sys.argv[3]), sys.argv[1], sys.argv[2] == "full")
