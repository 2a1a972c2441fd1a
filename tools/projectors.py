"""Tiny projectors with random weights, of each kind, and tiny models that read them.

`python -m tools.projectors FAMILY full|lean FOLDER` writes such a pair.

A *full* projector has every optional tensor and key of its kind. A *lean* one has only what libmtmd cannot do without.
"""

import math
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gguf
from tools import fixtures, llama_file, random_vocabulary, recipes
from tools.fixtures import Shapes
from tools.recipes import Keys

Tensors = dict[str, llama_file.Tensor]

MODEL_WIDTH: int = recipes.NEEDED["embedding_length"]
DEEPSTACK_LAYERS = (0, 2)
TABLE_SIDE = 6  # of a position table that is resized

# These follow "clip.vision.", unless they start with "clip.".
NEEDED: Keys = {
    "block_count": 3,
    "embedding_length": 96,
    "feed_forward_length": 160,
    "projection_dim": MODEL_WIDTH,
    "attention.head_count": 4,
    "attention.layer_norm_epsilon": 1e-3,
    "image_size": 64,
    "patch_size": 8,
    "image_mean": [0.48, 0.46, 0.41],
    "image_std": [0.27, 0.26, 0.28],
}


@dataclass(frozen=True)
class Family:
    kind: str
    architecture: str
    markers: list[str]
    lean: Keys = field(default_factory=dict)  # what it adds to the needed keys
    full: Keys = field(default_factory=dict)  # and a full projector besides
    deepstack: tuple[int, ...] = ()  # the layers of the encoder that feed the model's first ones


def grid_of(marker: str, side: int) -> list[str]:
    return [marker.format(row, column) for row in range(1, side + 1) for column in range(1, side + 1)]


GELU: Keys = {"clip.use_gelu": True}
SILU: Keys = {"clip.use_silu": True}
QWEN_MARKERS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
QWEN_LIMITS: Keys = {"spatial_merge_size": 2, "image_min_pixels": 3000, "image_max_pixels": 60000}

FAMILIES = {
    "idefics3": Family(
        "idefics3",
        "llama",
        ["<fake_token_around_image>", "<global-img>", *grid_of("<row_{}_col_{}>", 6)],
        lean={"projector.scale_factor": 2, "preproc_image_size": 128},
        full=GELU | {"projector.scale_factor": 4, "preproc_image_size": 192},
    ),
    "qwen3vl": Family("qwen3vl_merger", "qwen3vl", QWEN_MARKERS, full=GELU | QWEN_LIMITS, deepstack=DEEPSTACK_LAYERS),
    "qwen35": Family("qwen3vl_merger", "qwen35", QWEN_MARKERS, lean=GELU, full=QWEN_LIMITS),
    "qwen2.5vl": Family(
        "qwen2.5vl_merger",
        "qwen2vl",
        QWEN_MARKERS,
        lean={"patch_size": 14, "n_wa_pattern": 0},
        full=SILU | QWEN_LIMITS | {"n_wa_pattern": 2},
    ),
    "gemma3": Family(
        "gemma3",
        "gemma3",
        ["<start_of_image>", "<end_of_image>", "<image_soft_token>"],
        lean={"patch_size": 14, "image_size": 168},
        full=GELU | {"projector.scale_factor": 2},
    ),
    "gemma4": Family(
        "gemma4v",
        "gemma4",
        ["<|image>", "<image|>", "<|image|>", "<|video|>"],
        lean={"image_mean": [0.0] * 3, "image_std": [1.0] * 3},
        full={"projector.scale_factor": 2, "attention.head_count_kv": 2, "attention.head_dim": 32},
    ),
    "pixtral": Family(
        "pixtral",
        "mistral3",
        ["[IMG_BREAK]", "[IMG_END]"],
        lean={"patch_size": 14},
        full=SILU | {"spatial_merge_size": 2, "preproc_image_size": 168},
    ),
    "lfm2": Family(
        "lfm2",
        "lfm2",
        ["<|image_start|>", "<|image_end|>", "<|img_thumbnail|>", *grid_of("<|img_row_{}_col_{}|>", 10)],
        lean={"projector.scale_factor": 2},
        full=GELU | {"preproc_tile_size": 128, "preproc_max_tiles": 4},
    ),
}


# ---- Projectors ----


def keys_of(family: str, full: bool, changes: Keys | None = None) -> Keys:
    """Without "clip.vision." in front. A change to None removes a key."""
    own = FAMILIES[family]
    general = {"clip.has_vision_encoder": True, "clip.projector_type": own.kind}
    keys = general | NEEDED | own.lean | (own.full if full else {}) | (changes or {})
    return {name: value for name, value in keys.items() if value is not None}


def as_in_a_file(keys: Keys) -> Keys:
    general = {"general.architecture": "clip", "general.type": "mmproj"}
    whole = ("clip.", "general.")
    return general | {name if name.startswith(whole) else f"clip.vision.{name}": value for name, value in keys.items()}


def linear(stem: str, inputs: int, outputs: int, bias: bool = True) -> Shapes:
    return {f"{stem}.weight": (outputs, inputs)} | ({f"{stem}.bias": (outputs,)} if bias else {})


def norm(stem: str, width: int, bias: bool = False) -> Shapes:
    return {f"{stem}.weight": (width,)} | ({f"{stem}.bias": (width,)} if bias else {})


def has_layer_norms(kind: str) -> bool:
    return kind in ("idefics3", "gemma3", "lfm2", "qwen3vl_merger")


def stem_shapes(kind: str, keys: Keys, full: bool) -> Shapes:
    width, patch = keys["embedding_length"], keys["patch_size"]
    shapes: Shapes = {"v.patch_embd.weight": (width, 3, patch, patch)}
    if kind.startswith("qwen"):
        shapes["v.patch_embd.weight.1"] = shapes["v.patch_embd.weight"]
    if kind == "qwen3vl_merger" or (full and kind not in ("qwen2.5vl_merger", "gemma4v")):
        shapes["v.patch_embd.bias"] = (width,)
    if kind in ("idefics3", "gemma3"):
        shapes["v.position_embd.weight"] = ((keys["image_size"] // patch) ** 2, width)
    elif kind in ("lfm2", "qwen3vl_merger"):
        shapes["v.position_embd.weight"] = (TABLE_SIDE**2, width)
    elif kind == "gemma4v":
        shapes["v.position_embd.weight"] = (2, 512, width)
    if full:
        shapes |= norm("v.pre_ln", width, has_layer_norms(kind)) | norm("v.post_ln", width, has_layer_norms(kind))
    return shapes


def layer_shapes(kind: str, keys: Keys, full: bool) -> Shapes:
    width, inner, heads = keys["embedding_length"], keys["feed_forward_length"], keys["attention.head_count"]
    head = keys.get("attention.head_dim", width // heads)
    q, kv = heads * head, keys.get("attention.head_count_kv", heads) * head
    if kind == "qwen3vl_merger":
        shapes = linear("attn_qkv", width, 3 * q)
    else:
        bias = full or kind == "qwen2.5vl_merger"
        shapes = (
            linear("attn_q", width, q, bias) | linear("attn_k", width, kv, bias) | linear("attn_v", width, kv, bias)
        )
    shapes |= linear("attn_out", q, width, full) | linear("ffn_up", width, inner, full)
    shapes |= linear("ffn_down", inner, width, full)
    for stem in "ln1", "ln2":
        shapes |= norm(stem, width, full and has_layer_norms(kind))
    if full and not has_layer_norms(kind):
        shapes |= linear("ffn_gate", width, inner)
    if kind == "gemma4v":  # it does not scale its scores, so they would be large without these
        shapes |= norm("attn_q_norm", head) | norm("attn_k_norm", head)
    if full and kind == "gemma4v":
        shapes |= norm("attn_post_norm", width) | norm("ffn_post_norm", width) | {"out_scale.weight": (1,)}
    return shapes


def head_shapes(kind: str, keys: Keys, full: bool) -> Shapes:
    width, out = keys["embedding_length"], keys["projection_dim"]
    joined = width * keys.get("projector.scale_factor", 2) ** 2
    if kind == "idefics3":
        return linear("mm.model.fc", joined, out, bias=False)
    if kind == "lfm2":
        input_norm = norm("mm.input_norm", joined, bias=True) if full else {}
        return input_norm | linear("mm.1", joined, 128) | linear("mm.2", 128, out)
    if kind == "gemma3":
        return norm("mm.soft_emb_norm", width) | {"mm.input_projection.weight": (width, out)}
    if kind == "gemma4v":
        standardizing: Shapes = {"v.std_bias": (width,), "v.std_scale": (width,)} if full else {}
        return standardizing | linear("mm.input_projection", width, out, bias=False)
    if kind == "pixtral":
        merger = norm("mm.input_norm", width) | linear("mm.patch_merger", joined, width, bias=False) if full else {}
        row_break: Shapes = {"v.token_embd.img_break": (out,)}
        return merger | linear("mm.1", width, out, full) | linear("mm.2", out, out, full) | row_break
    return linear("mm.0", joined, joined) | linear("mm.2", joined, out)


def shapes_of(family: str, keys: Keys, full: bool) -> Shapes:
    kind = FAMILIES[family].kind
    shapes = stem_shapes(kind, keys, full) | head_shapes(kind, keys, full)
    for layer in range(keys["block_count"]):
        shapes |= {f"v.blk.{layer}.{name}": shape for name, shape in layer_shapes(kind, keys, full).items()}
    for layer in (layer for layer in FAMILIES[family].deepstack if layer < keys["block_count"]):
        joined, stem = 4 * keys["embedding_length"], f"v.deepstack.{layer}"
        shapes |= norm(f"{stem}.norm", joined, full) | linear(f"{stem}.fc1", joined, joined, full)
        shapes |= linear(f"{stem}.fc2", joined, keys["projection_dim"], full)
    return shapes


def random_tensor(name: str, shape: tuple[int, ...]) -> llama_file.Tensor:
    if "patch_embd.weight" in name:
        return fixtures.random_tensor(name, (shape[0], math.prod(shape[1:]))).reshape(shape)
    if "position_embd" in name or "img_break" in name or "std_bias" in name:
        return fixtures.random_tensor(name, shape) * np.float32(shape[-1] ** 0.5 / 2)
    if "attn_q_norm" in name:
        return fixtures.random_tensor(name, shape) / 4
    if len(shape) == 1 and name.endswith(".weight"):
        return fixtures.random_tensor(f"{name}.norm", shape)
    return fixtures.random_tensor(name, shape)


def clamps(shapes: Shapes) -> Tensors:
    """Gemma 4's limits on what enters and leaves each product of a layer. They are narrow enough to show."""
    limits = {"input_min": -1.5, "input_max": 1.8, "output_min": -1.7, "output_max": 1.4}
    stems = [name.removesuffix(".weight") for name, shape in shapes.items() if ".blk." in name and len(shape) == 2]
    return {f"{stem}.{end}": np.array([limit], np.float32) for stem in stems for end, limit in limits.items()}


def tensors_of(family: str, keys: Keys, full: bool) -> Tensors:
    shapes = shapes_of(family, keys, full)
    tensors = {name: random_tensor(name, shape) for name, shape in shapes.items()}
    return tensors | (clamps(shapes) if full and family == "gemma4" else {})


def write_tensors(path: Path, keys: Keys, tensors: Tensors, matrix_type: str | None = None) -> Path:
    """As llama.cpp's converter has it, tables stay F32, and so do the patches' kernels in all but an F16 file. Gemma
    3's transposed matrix is F16 in a narrow file, as are rows that are not whole blocks."""
    block = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[matrix_type or "F32"]][0]
    tables = {name for name in tensors if "position_embd" in name}
    halved = {name for name, tensor in tensors.items() if tensor.ndim == 2 and tensor.shape[-1] % block} - tables
    if matrix_type and "mm.soft_emb_norm.weight" in tensors:
        halved.add("mm.input_projection.weight")
    if matrix_type == "F16":
        halved |= {name for name in tensors if "patch_embd.weight" in name}
    tensors = tensors | {name: tensors[name].astype(np.float16) for name in halved}
    kept = tables | halved
    llama_file.write(path, as_in_a_file(keys), tensors, matrix_type, kept)
    return path


def write_projector(
    path: Path, family: str, full: bool, changes: Keys | None = None, matrix_type: str | None = None
) -> Path:
    keys = keys_of(family, full, changes)
    return write_tensors(path, keys, tensors_of(family, keys, full), matrix_type)


# ---- Models ----


def vocabulary(markers: list[str]) -> Keys:
    """Single bytes, a pair of line breaks, and the markers as control tokens. The chat template is ChatML."""
    letters = gguf.vocab.bytes_to_unicode()
    line_break = letters[ord("\n")]
    plain = [*letters.values(), 2 * line_break]
    size = len(plain) + len(markers) + len(random_vocabulary.CONTROL)
    keys = random_vocabulary.keys_of(plain, [f"{line_break} {line_break}"], size)
    return keys | {"tokenizer.ggml.tokens": plain + markers + random_vocabulary.CONTROL, "vocab_size": size}


def write_model(
    path: Path, family: str, full: bool = False, changes: Keys | None = None, architecture: str | None = None
) -> Path:
    """`full` and `changes` are those of tools.fixtures. `architecture` is another one that takes such a projector."""
    own = FAMILIES[family]
    keys = vocabulary(own.markers) | {"context_length": 4096}
    if own.deepstack:
        keys["n_deepstack_layers"] = len(own.deepstack)
    return fixtures.write(path, architecture or own.architecture, full, keys | (changes or {}))


class Pair(NamedTuple):
    model: Path
    mmproj: Path


def write(folder: Path, family: str, full: bool) -> Pair:
    """The model is lean either way."""
    name = f"{family}-{'full' if full else 'lean'}.gguf"
    return Pair(write_model(folder / name, family), write_projector(folder / f"mmproj-{name}", family, full))


if __name__ == "__main__":
    print(*write(Path(sys.argv[3]), sys.argv[1], sys.argv[2] == "full"), sep="\n")
