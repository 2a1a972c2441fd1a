"""Loading one of Decant's folders into stock OpenVINO GenAI, with the settings that GenAI would not choose itself."""

import contextlib
import ctypes
import html
import importlib.util
import json
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from decant._native import DecantError, number, reword

# GenAI would read a prompt in one step, in memory that grows with its length.
STEP_TOKENS = 512


@dataclass(frozen=True)
class Export:
    """What GenAI needs to be told of a folder."""

    folder: Path
    is_packed: bool
    embeds: bool
    reranks: bool
    takes_images: bool
    is_recurrent: bool
    takes_adapters: bool  # GenAI's own
    obstacle_to_paging: str
    needs_paging: bool

    @classmethod
    def read(cls, folder: Path) -> Self:
        files = folder / "openvino_model.xml", folder / "openvino_language_model.xml"
        model = next((xml.read_bytes() for xml in files if xml.is_file()), b"")
        takes_images = b'names="inputs_embeds"' in model
        if b'<net name="decant"' not in model or not (takes_images or b'names="input_ids"' in model):
            raise DecantError(
                f"{folder}: this folder holds no export of Decant's in the genai form; name a .gguf file", "bad_input"
            )
        is_recurrent = b'type="GroupConvolution"' in model
        obstacle = ""
        if marked := re.search(rb'<decant_not_pageable value="([^"]*)"', model):
            obstacle = reword(html.unescape(marked[1].decode()))
        elif is_recurrent and "prefix_caching" not in json.loads((folder / "config.json").read_bytes()):
            obstacle = "GenAI could corrupt its recurrent states; convert it again"
        return cls(
            folder=folder,
            is_packed=b'version="decant"' in model,
            embeds=b'names="last_hidden_state"' in model,
            reranks=b'names="logits"' in model and b'names="beam_idx"' not in model,
            takes_images=takes_images,
            is_recurrent=is_recurrent,
            takes_adapters=b".self_attn.q_proj/MatMul" in model,
            obstacle_to_paging=obstacle,
            needs_paging=b'element_type="i64" shape="3,?,?"' in model,  # the position_ids of M-RoPE
        )


def check_installed() -> None:
    if not importlib.util.find_spec("openvino_genai"):
        raise ModuleNotFoundError(
            "decant.pipeline needs OpenVINO GenAI; install Decant with the extra [genai], as in `pip install .[genai]`",
            name="openvino_genai",
        )


def import_genai() -> ModuleType:
    """This takes as long as linking a model, so the two can overlap."""
    with contextlib.suppress(ModuleNotFoundError):  # only GenAI's pip package needs it, and then imports it late
        importlib.import_module("openvino_tokenizers")
    return importlib.import_module("openvino_genai")


def cpu_settings(threads: int) -> dict[str, Any]:
    """Those of the command. The default precision is bf16 on some CPUs, and pinned processes would share a core."""
    settings: dict[str, Any] = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    if threads > 0:
        settings.update(INFERENCE_NUM_THREADS=threads, ENABLE_HYPER_THREADING=True)
    elif limit := number("thread_limit", ctypes.c_int32):
        settings.update(INFERENCE_NUM_THREADS=limit)
    return settings


def refuse_wrong_answers(export: Export, properties: dict[str, Any]) -> None:
    if "adapters" in properties and not export.takes_adapters:
        raise DecantError(
            "GenAI's LoRA adapters would not act on this model, as they need portable weights and an architecture "
            "that docs/adapters.md lists; convert the adapter to GGUF, and give it with the keyword lora",
            "unsupported",
        )
    if export.needs_paging and properties.get("ATTENTION_BACKEND") == "SDPA":
        raise DecantError(
            "under SDPA, GenAI gives this model wrong positions after a conversation's first image; leave the choice "
            "of attention out",
            "unsupported",
        )
    scheduler = properties.get("scheduler_config")
    if export.is_recurrent and scheduler and scheduler.enable_prefix_caching:
        raise DecantError(
            "GenAI's prefix caching would corrupt this model's recurrent states; turn enable_prefix_caching off in the "
            "scheduler_config",
            "unsupported",
        )


def asks_for_paging(device: str, properties: dict[str, Any]) -> bool:
    if device.startswith("NPU"):  # whose pipeline has ways of its own
        return False
    features = "scheduler_config", "prompt_lookup", "draft_model"
    return properties.get("ATTENTION_BACKEND") == "PA" or any(map(properties.get, features))


def attention_settings(export: Export, device: str, properties: dict[str, Any]) -> dict[str, Any]:
    if export.obstacle_to_paging and asks_for_paging(device, properties):
        raise DecantError(
            f"schedulers and drafts need paged attention, and this model cannot be paged: {export.obstacle_to_paging}",
            "unsupported",
        )
    if export.obstacle_to_paging:
        return {"ATTENTION_BACKEND": "SDPA"}  # GenAI would get there too, but after a warning and a second read
    if properties.get("ATTENTION_BACKEND") == "SDPA" or (device != "CPU" and not export.is_recurrent):
        return {}
    scheduler = import_genai().SchedulerConfig()
    scheduler.max_num_batched_tokens = STEP_TOKENS
    may_change_scales = "adapters" in properties
    scheduler.enable_prefix_caching = not export.is_recurrent and not may_change_scales
    return {"scheduler_config": scheduler}


def load_generator(export: Export, device: str, extensions: list[Any], properties: dict[str, Any]) -> Any:
    genai = import_genai()
    refuse_wrong_answers(export, properties)
    settings = attention_settings(export, device, properties)
    if extensions:
        settings["extensions"] = extensions
    kind = genai.VLMPipeline if export.takes_images else genai.LLMPipeline
    return kind(export.folder, device, **(settings | properties))


def encoder_properties(
    export: Export, device: str, extensions: list[Any], properties: dict[str, Any]
) -> dict[str, Any]:
    """The pipelines for embeddings and reranking have only SDPA, and take no extensions. But all share one Core, and a
    generator adds them to it before it fails."""
    if extensions:
        with contextlib.suppress(RuntimeError):
            import_genai().LLMPipeline(export.folder / "nothing", device, extensions=extensions)
    return {name: value for name, value in properties.items() if name != "ATTENTION_BACKEND"}


def load_embedder(export: Export, device: str, extensions: list[Any], properties: dict[str, Any]) -> Any:
    genai = import_genai()
    # A model that pools by itself gives its vector for every token. For the others, GenAI would take the first token's.
    settings = {"pooling_type": genai.TextEmbeddingPipeline.PoolingType.MEAN}
    others = encoder_properties(export, device, extensions, properties)
    return genai.TextEmbeddingPipeline(export.folder, device, **(settings | others))


def load_reranker(export: Export, device: str, extensions: list[Any], properties: dict[str, Any]) -> Any:
    others = encoder_properties(export, device, extensions, properties)
    return import_genai().TextRerankPipeline(export.folder, device, **others)


def load(folder: Path, device: str, extension: Path, properties: dict[str, Any]) -> Any:
    export = Export.read(folder)
    if export.is_packed and device != "CPU":
        raise DecantError(
            f"packed weights run only on the CPU; for {device}, name the .gguf file and leave the keyword weights out",
            "unsupported",
        )
    others = dict(properties)
    extensions = list(others.pop("extensions", []))
    if export.is_packed:
        extensions.append(str(extension))
    if export.reranks:
        return load_reranker(export, device, extensions, others)
    load_kind = load_embedder if export.embeds else load_generator
    return load_kind(export, device, extensions, others)
