"""SmolLM2-135M-Instruct and SmolLM2-360M-Instruct as GGUF files, with neither llama.cpp nor PyTorch.

`python -m tools.smollm2 Q8_0 [360M]` prints the file's path.
The models are Hugging Face's, under the Apache-2.0 licence.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

import gguf
from tools import llama_file
from tools.cache import cached_model


def download(repository: str, name: str) -> bytes:
    return Path(hf_hub_download(repository, name)).read_bytes()


def tokenizer_keys(repository: str, config: dict[str, Any]) -> dict[str, Any]:
    tokenizer = json.loads(download(repository, "tokenizer.json"))
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [int(kind) for kind in kinds],
        "tokenizer.ggml.merges": merges,
        "tokenizer.ggml.bos_token_id": config["bos_token_id"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.chat_template": json.loads(download(repository, "tokenizer_config.json"))["chat_template"],
    }


def read_checkpoint(repository: str) -> dict[str, llama_file.Tensor]:
    """As F32, under Transformers' names."""
    tensors = {}
    for name, stored in sorted(safetensors.deserialize(download(repository, "model.safetensors"))):  # type: ignore[no-untyped-call]
        if stored["dtype"] != "BF16":
            raise ValueError(f"{repository} has a tensor that is not BF16: {name}")
        bits = np.frombuffer(stored["data"], np.uint16).astype(np.uint32) << 16
        tensors[name] = bits.view(np.float32).reshape(stored["shape"])
    return tensors


def gguf_name(names: gguf.TensorNameMap, source: str) -> str:
    name = names.get_name(source, try_suffixes=[".weight", ".bias"])
    if name is None:
        raise ValueError(f"the checkpoint has an unexpected tensor: {source}")
    return name


def llama_tensors(checkpoint: dict[str, llama_file.Tensor], sizes: llama_file.Sizes) -> dict[str, llama_file.Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, sizes.layers)
    tensors = {gguf_name(names, source): tensor for source, tensor in checkpoint.items()}
    for name, tensor in tensors.items():
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            # Transformers rotates the two halves of a head together, and GGUF neighbouring rows.
            halves = tensor.reshape(-1, 2, sizes.head_size // 2, sizes.width)
            tensors[name] = halves.swapaxes(1, 2).reshape(tensor.shape)
    return tensors


def write_llama(
    path: Path, repository: str, config: dict[str, Any], checkpoint: dict[str, llama_file.Tensor], matrix_type: str
) -> None:
    sizes = llama_file.Sizes(
        layers=config["num_hidden_layers"],
        width=config["hidden_size"],
        ffn_width=config["intermediate_size"],
        heads=config["num_attention_heads"],
        kv_heads=config["num_key_value_heads"],
        head_size=config["hidden_size"] // config["num_attention_heads"],
        vocabulary=config["vocab_size"],
        context=config["max_position_embeddings"],
    )
    keys = sizes.keys() | tokenizer_keys(repository, config)
    keys["general.name"] = repository
    keys["llama.rope.freq_base"] = float(config["rope_theta"])
    keys["llama.attention.layer_norm_rms_epsilon"] = config["rms_norm_eps"]
    llama_file.write(path, keys, llama_tensors(checkpoint, sizes), matrix_type)


def write(path: Path, repository: str, matrix_type: str) -> None:
    config = json.loads(download(repository, "config.json"))
    write_llama(path, repository, config, read_checkpoint(repository), matrix_type)


def model(matrix_type: str, size: str = "135M") -> Path:
    repository = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
    return cached_model(f"smollm2-{size.lower()}-{matrix_type}", lambda path: write(path, repository, matrix_type))


if __name__ == "__main__":
    print(model(*sys.argv[1:]))
