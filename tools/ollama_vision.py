"""A tiny projector of tools.projectors as Ollama's converter would bundle it with its model."""

import re
from dataclasses import dataclass, field

import numpy as np

from tools import projectors
from tools.projectors import Tensors
from tools.recipes import Keys


@dataclass(frozen=True)
class Dialect:
    architecture: str
    names: dict[str, str]  # for each pattern in a plain name, what Ollama has there
    keys: Keys = field(default_factory=dict)  # what a plain projector has, where Ollama's engine needs no key


HALVES: Keys = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
CLIP: Keys = {"image_mean": [0.48145466, 0.4578275, 0.40821073], "image_std": [0.26862954, 0.26130258, 0.27577711]}
NO_LIMITS: Keys = {"image_min_pixels": None, "image_max_pixels": None}
QWEN3 = {
    r"^v.position_embd": "v.pos_embed",
    r"^v.patch_embd": "v.patch_embed",
    r"^v.post_ln": "v.merger.norm",
    r"^mm.0": "v.merger.linear_fc1",
    r"^mm.2": "v.merger.linear_fc2",
    r"\.fc(\d)": r".linear_fc\1",
    r"^v.deepstack.0": "v.deepstack_merger.0",
    r"^v.deepstack.2": "v.deepstack_merger.1",
    r"ffn_up": "mlp.linear_fc1",
    r"ffn_down": "mlp.linear_fc2",
    r"\.ln(\d)": r".norm\1",
}
FAMILIES = {
    "gemma3": Dialect(
        "gemma3",
        {
            r"_embd": "_embedding",
            r"post_ln": "post_layernorm",
            r"\.ln(\d)": r".layer_norm\1",
            r"attn_out": "attn_output",
            r"ffn_up": "mlp.fc1",
            r"ffn_down": "mlp.fc2",
            r"^mm\.": "mm.mm_",
        },
        HALVES,
    ),
    "gemma4": Dialect("gemma4", {}, {"image_mean": [0.0] * 3, "image_std": [1.0] * 3}),
    "lfm2": Dialect("lfm2", {r"^mm.input_norm": "mm.layer_norm"}),
    "pixtral": Dialect(
        "mistral3",
        {
            r"patch_embd": "patch_conv",
            r"pre_ln": "encoder_norm",
            r"attn_out": "attn_output",
            r"\.ln1": ".attn_norm",
            r"\.ln2": ".ffn_norm",
            r"^mm\.(\d)": r"mm.linear_\1",
            r"patch_merger": "patch_merger.merging_layer",
            r"mm.input_norm": "mm.norm",
        },
        CLIP | {"attention.layer_norm_epsilon": 1e-5, "preproc_image_size": None},
    ),
    "qwen2.5vl": Dialect(
        "qwen25vl",
        {
            r"patch_embd.weight.1": "patch_embd_1.weight",
            r"patch_embd.weight": "patch_embd_0.weight",
            r"post_ln": "merger.ln_q",
            r"^mm\.": "v.merger.mlp.",
        },
        CLIP | NO_LIMITS,
    ),
    "qwen3vl": Dialect("qwen3vl", QWEN3, NO_LIMITS),
    "qwen35": Dialect("qwen35", QWEN3, HALVES | NO_LIMITS | {"attention.layer_norm_epsilon": 1e-6}),
}


def bundled_keys(family: str, plain: Keys) -> Keys:
    dialect = FAMILIES[family]
    keys = {}
    for name, value in plain.items():
        if name == "n_wa_pattern":
            keys["vision.fullatt_block_indexes"] = [value - 1]
        elif name == "spatial_merge_size" and family == "pixtral":
            keys[name] = value
        elif not name.startswith("clip.") and name not in dialect.keys:
            keys["vision." + name.removeprefix("preproc_")] = value
    if layers := projectors.FAMILIES[family].deepstack:
        keys["vision.deepstack_visual_indexes"] = list(layers)
    named = {f"{dialect.architecture}.{name}": value for name, value in keys.items()}
    return {"general.architecture": dialect.architecture} | named


def as_in_transformers(family: str, keys: Keys, plain: Tensors) -> Tensors:
    """Undoes what llama.cpp's converter does to the values, and parts Q, K and V."""
    tensors = dict(plain)
    if projectors.FAMILIES[family].kind == "qwen3vl_merger":
        frames = np.stack([tensors["v.patch_embd.weight"], tensors.pop("v.patch_embd.weight.1")], axis=2)
        tensors["v.patch_embd.weight"] = frames.reshape(-1, *frames.shape[2:])
    for name, tensor in plain.items():
        if "attn_qkv" in name:
            parts = np.split(tensors.pop(name), 3)
            tensors |= {name.replace("qkv", role): part for role, part in zip("qkv", parts, strict=True)}
        if family == "pixtral" and re.search(r"attn_[qk]\.", name):
            pairs = tensor.reshape(keys["attention.head_count"], -1, 2, *tensor.shape[1:])
            tensors[name] = pairs.swapaxes(1, 2).reshape(tensor.shape)
    tensors.pop("v.token_embd.img_break", None)
    return tensors


def bundled(family: str, keys: Keys, tensors: Tensors) -> tuple[Keys, Tensors]:
    """What a blob has beside its model's keys and tensors."""
    renamed = {}
    for name, tensor in as_in_transformers(family, keys, tensors).items():
        for pattern, replacement in FAMILIES[family].names.items():
            name = re.sub(pattern, replacement, name)
        renamed[name] = tensor
    if family == "gemma4":
        renamed["v.clamp_data"] = np.zeros(4, np.float32)
    return bundled_keys(family, keys), renamed
