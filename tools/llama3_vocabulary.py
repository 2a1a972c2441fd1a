"""Llama 3's 128,256 tokens, from Meta's package on PyPI and under its Llama licence. The control tokens and the chat
template are those of the made-up vocabulary."""

import base64
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import gguf
from tools import random_vocabulary

PACKAGE = "llama-models==0.3.0"


def download_pieces() -> list[bytes]:
    """In the order of their ranks. The package is only read, and not installed."""
    with tempfile.TemporaryDirectory() as folder:
        flags = "--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder
        if subprocess.run([sys.executable, "-m", "pip", "download", *flags, PACKAGE], check=False).returncode:
            raise ChildProcessError(f"cannot download {PACKAGE}")
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            lines = wheel.read("llama_models/llama3/tokenizer.model").splitlines()
    return [base64.b64decode(line.split()[0]) for line in lines]


def merges_of(tokens: list[str]) -> list[str]:
    """Every way to make a token of two others."""
    known = set(tokens)
    pairs = ((token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token)))
    return [f"{left} {right}" for left, right in pairs if left in known and right in known]


def keys(size: int) -> dict[str, Any]:
    letters = gguf.vocab.bytes_to_unicode()
    tokens = ["".join(letters[byte] for byte in piece) for piece in download_pieces()]
    return random_vocabulary.keys_of(tokens, merges_of(tokens), size)
