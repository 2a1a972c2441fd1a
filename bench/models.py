"""The benchmark's models: random weights in published shapes, and one real model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gguf
from tools import fixtures, llama3_vocabulary, llama_file, random_model, random_vocabulary, smollm2
from tools.cache import cached_model
from tools.published_sizes import MODELS as SHAPES


def random(name: str, preset: str, tied: bool = False) -> Path:
    architecture, sizes = SHAPES[name]
    if architecture != "gemma3":
        sizes = sizes | {"attention.sliding_window": None}

    def make(path: Path) -> None:
        random_model.write(path, architecture, sizes, preset, tied, random_vocabulary.keys)

    return cached_model(f"{name.lower()}-random-talking-{preset}", make)


def with_real_vocabulary() -> Path:
    """The made-up one has only pieces of lower-case words, which are too easy on a grammar."""
    architecture, sizes = SHAPES["Llama-3.2-1B"]
    sizes = sizes | {"attention.sliding_window": None}

    def make(path: Path) -> None:
        random_model.write(path, architecture, sizes, "Q4_K_M", tied=True, vocabulary=llama3_vocabulary.keys)

    return cached_model("llama-3.2-1b-random-real-vocabulary-Q4_K_M", make)


def adapter(rank: int = 16) -> Path:
    """For Llama-3.2-1B: in F16, on all seven matrices of each layer."""

    def make(path: Path) -> None:
        shapes: fixtures.Shapes = {}
        for tensor in gguf.GGUFReader(random("Llama-3.2-1B", "Q4_K_M", tied=True)).tensors:
            if tensor.name.startswith("blk.") and len(tensor.shape) == 2:
                width, height = map(int, tensor.shape)
                shapes |= {f"{tensor.name}.lora_a": (rank, width), f"{tensor.name}.lora_b": (height, rank)}
        matrices = {name: (fixtures.random_tensor(name, shape) / 4).astype("f2") for name, shape in shapes.items()}
        llama_file.write(path, {"general.type": "adapter", "adapter.type": "lora"}, matrices)

    return cached_model(f"llama-3.2-1b-random-adapter-{rank}", make)


MODELS: dict[str, Callable[[], Path]] = {
    **{
        f"Llama-3.2-1B {preset}": partial(random, "Llama-3.2-1B", preset, tied=True)
        for preset in ("Q4_K_M", "Q4_0", "Q8_0", "IQ4_XS", "Q2_0", "F16", "BF16")
    },
    "Qwen2.5-7B Q4_K_M": partial(random, "Qwen2.5-7B", "Q4_K_M"),
    "OLMoE-1B-7B Q4_K_M": partial(random, "OLMoE-1B-7B", "Q4_K_M"),
    "Qwen3.5-2B Q4_K_M": partial(random, "Qwen3.5-2B", "Q4_K_M", tied=True),
    "Gemma-3-1B Q4_K_M": partial(random, "Gemma-3-1B", "Q4_K_M", tied=True),
    "Granite-4.0-H-1B Q4_K_M": partial(random, "Granite-4.0-H-1B", "Q4_K_M", tied=True),
    "SmolLM2-135M Q8_0": partial(smollm2.model, "Q8_0"),
}
