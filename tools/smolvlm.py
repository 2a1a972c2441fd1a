"""SmolVLM-256M-Instruct as a llama file and an idefics3 projector, with neither llama.cpp nor PyTorch.

`python -m tools.smolvlm model|mmproj F32|F16|Q8_0 [LONGEST_SIDE]` prints a file's path.
The model is Hugging Face's, under the Apache-2.0 licence.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
from tools import llama_file, smollm2
from tools.cache import cached_model

REPOSITORY = "HuggingFaceTB/SmolVLM-256M-Instruct"
ONE_TILE = 512  # as the longest side, this makes a square image two runs of the encoder
PUBLISHED_SIDE = 2048  # and this 17


def settings(name: str) -> Any:
    return json.loads(smollm2.download(REPOSITORY, name))


def is_for_vision(name: str) -> bool:
    return name.startswith(("model.vision_model.", "model.connector."))


def write_model(path: Path, matrix_type: str) -> None:
    config = settings("config.json")["text_config"]
    config["eos_token_id"] = settings("generation_config.json")["eos_token_id"]
    checkpoint = smollm2.read_checkpoint(REPOSITORY)
    tensors = {name.replace("text_model.", ""): checkpoint[name] for name in checkpoint if not is_for_vision(name)}
    smollm2.write_llama(path, REPOSITORY, config, tensors, matrix_type)


def projector_keys(longest_side: int) -> dict[str, Any]:
    config, preprocessor = settings("config.json"), settings("preprocessor_config.json")
    vision = config["vision_config"]
    return {
        "general.architecture": "clip",
        "general.type": "mmproj",
        "general.name": REPOSITORY,
        "clip.has_vision_encoder": True,
        "clip.projector_type": "idefics3",
        "clip.use_gelu": True,
        "clip.vision.projection_dim": config["text_config"]["hidden_size"],
        "clip.vision.image_size": vision["image_size"],
        "clip.vision.patch_size": vision["patch_size"],
        "clip.vision.embedding_length": vision["hidden_size"],
        "clip.vision.feed_forward_length": vision["intermediate_size"],
        "clip.vision.block_count": vision["num_hidden_layers"],
        "clip.vision.attention.head_count": vision["num_attention_heads"],
        "clip.vision.attention.layer_norm_epsilon": vision["layer_norm_eps"],
        "clip.vision.image_mean": preprocessor["image_mean"],
        "clip.vision.image_std": preprocessor["image_std"],
        "clip.vision.projector.scale_factor": config["scale_factor"],
        "clip.vision.preproc_image_size": longest_side,
    }


def write_projector(path: Path, matrix_type: str, longest_side: int) -> None:
    keys = projector_keys(longest_side)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, keys["clip.vision.block_count"])
    checkpoint = smollm2.read_checkpoint(REPOSITORY)
    tensors = {smollm2.gguf_name(names, name): checkpoint[name] for name in checkpoint if is_for_vision(name)}
    llama_file.write(path, keys, tensors, matrix_type, keeps_type={"v.position_embd.weight"})


def model(matrix_type: str) -> Path:
    return cached_model(f"smolvlm-256m-{matrix_type}", lambda path: write_model(path, matrix_type))


def mmproj(matrix_type: str, longest_side: int = PUBLISHED_SIDE) -> Path:
    name = f"mmproj-smolvlm-256m-{longest_side}-{matrix_type}"
    return cached_model(name, lambda path: write_projector(path, matrix_type, longest_side))


if __name__ == "__main__":
    part, matrix_type, *side = sys.argv[1:]
    print(model(matrix_type) if part == "model" else mmproj(matrix_type, *map(int, side)))
