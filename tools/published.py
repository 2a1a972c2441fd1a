"""As F32 GGUF files: GPT-2 (OpenAI, MIT licence), and all-MiniLM-L6-v2 and the reranker ms-marco-MiniLM-L6-v2 (Sentence
Transformers, Apache-2.0)."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import gguf
from tools import llama_file
from tools.cache import cached_model


def read_json(repository: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, name)).read_bytes())


def read_tensors(repository: str, architecture: gguf.MODEL_ARCH, layers: int) -> dict[str, llama_file.Tensor]:
    """Leaves out what has no name in GGUF, which is buffers and unused heads."""
    names = gguf.get_tensor_name_map(architecture, layers)
    stored = load_file(hf_hub_download(repository, "model.safetensors"))
    found = {
        names.get_name(source.removeprefix("bert."), try_suffixes=[".weight", ".bias"]): tensor
        for source, tensor in stored.items()
    }
    return {name: tensor for name, tensor in found.items() if name}


def common_keys(architecture: str, layers: int, width: int, heads: int, context: int, epsilon: float) -> dict[str, Any]:
    return {
        "general.architecture": architecture,
        f"{architecture}.block_count": layers,
        f"{architecture}.context_length": context,
        f"{architecture}.embedding_length": width,
        f"{architecture}.feed_forward_length": 4 * width,
        f"{architecture}.attention.head_count": heads,
        f"{architecture}.attention.layer_norm_epsilon": epsilon,
    }


def write_gpt2(path: Path) -> None:
    repository = "openai-community/gpt2"
    config, tokenizer = read_json(repository, "config.json"), read_json(repository, "tokenizer.json")["model"]
    sizes = (config[name] for name in ("n_layer", "n_embd", "n_head", "n_ctx", "layer_norm_epsilon"))
    keys = common_keys("gpt2", *sizes) | {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "gpt-2",
        "tokenizer.ggml.tokens": sorted(tokenizer["vocab"], key=tokenizer["vocab"].get),
        "tokenizer.ggml.merges": tokenizer["merges"],
        "tokenizer.ggml.bos_token_id": config["bos_token_id"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
    }
    tensors = read_tensors(repository, gguf.MODEL_ARCH.GPT2, config["n_layer"])
    llama_file.write(path, keys, {name: t.T if name.startswith("blk.") else t for name, t in tensors.items()})


def bert_keys(repository: str) -> dict[str, Any]:
    config, ids = read_json(repository, "config.json"), read_json(repository, "tokenizer.json")["model"]["vocab"]
    words = sorted(ids, key=ids.get)
    control = [word.startswith("[") and word.endswith("]") for word in words]
    names = ("num_hidden_layers", "hidden_size", "num_attention_heads", "max_position_embeddings", "layer_norm_eps")
    return common_keys("bert", *(config[name] for name in names)) | {
        "bert.attention.causal": False,
        "tokenizer.ggml.model": "bert",
        "tokenizer.ggml.token_type_count": config["type_vocab_size"],
        "tokenizer.ggml.tokens": [
            word if special else word[2:] if word.startswith("##") else "▁" + word
            for word, special in zip(words, control, strict=True)
        ],
        "tokenizer.ggml.token_type": [int(gguf.TokenType.CONTROL if c else gguf.TokenType.NORMAL) for c in control],
    }


def write_minilm(path: Path) -> None:
    repository = "sentence-transformers/all-MiniLM-L6-v2"
    keys = bert_keys(repository) | {"bert.pooling_type": int(gguf.PoolingType.MEAN)}
    tensors = read_tensors(repository, gguf.MODEL_ARCH.BERT, keys["bert.block_count"])
    llama_file.write(path, keys, {name: tensor for name, tensor in tensors.items() if not name.startswith("cls.")})


def write_ms_marco(path: Path) -> None:
    """As llama.cpp's converter does it, which names no pooling and leaves out the pooler."""
    repository = "cross-encoder/ms-marco-MiniLM-L6-v2"
    keys: dict[str, Any] = bert_keys(repository) | {
        "bert.classifier.output_labels": list(read_json(repository, "config.json")["id2label"].values()),
        "tokenizer.ggml.bos_token_id": 101,
        "tokenizer.ggml.eos_token_id": 102,
        "tokenizer.ggml.seperator_token_id": 102,
        "tokenizer.ggml.add_bos_token": True,
        "tokenizer.ggml.add_eos_token": True,
        "tokenizer.ggml.add_sep_token": False,
    }
    tensors = read_tensors(repository, gguf.MODEL_ARCH.BERT, keys["bert.block_count"])
    llama_file.write(path, keys, {name.replace("cls.", "cls.output."): tensor for name, tensor in tensors.items()})


def gpt2() -> Path:
    return cached_model("gpt2-F32", write_gpt2)


def minilm() -> Path:
    return cached_model("all-MiniLM-L6-v2-F32", write_minilm)


def ms_marco() -> Path:
    return cached_model("ms-marco-MiniLM-L6-v2-F32", write_ms_marco)
