"""A made-up byte-level BPE vocabulary, with as many merges for each token as Llama 3's."""

import random
import string
from typing import Any

import gguf

CONTROL = ["<|begin_of_text|>", "<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
MERGES_PER_TOKEN = 2.2


def words(count: int) -> list[str]:
    """The pieces of random words, shortest first. Every piece of a word is there, so each can be made in many ways."""
    generator = random.Random(0)
    letters = gguf.vocab.bytes_to_unicode()
    found = dict.fromkeys(letters.values())
    while len(found) < count:
        word = letters[ord(" ")] + "".join(generator.choices(string.ascii_lowercase, k=generator.randint(3, 16)))
        found.update(dict.fromkeys(word[start:end] for end in range(len(word) + 1) for start in range(end)))
    return sorted(found, key=len)[:count]


def keys(size: int) -> dict[str, Any]:
    tokens = words(size - len(CONTROL))
    merges = [f"{token[:-1]} {token[-1]}" for token in tokens if len(token) > 1]
    others = [f"{token[:cut]} {token[cut:]}" for token in tokens for cut in range(1, len(token) - 1)]
    merges += random.Random(0).sample(others, int(MERGES_PER_TOKEN * size) - len(merges))
    ids = {token: id for id, token in enumerate(tokens)}
    merges.sort(key=lambda merge: ids[merge.replace(" ", "")])
    return keys_of(tokens, merges, size)


def keys_of(tokens: list[str], merges: list[str], size: int) -> dict[str, Any]:
    """Control tokens fill what `tokens` leaves of that size."""
    reserved = [f"<|reserved_{index}|>" for index in range(size - len(tokens) - len(CONTROL))]
    control = reserved + CONTROL
    kinds = [gguf.TokenType.NORMAL] * len(tokens) + [gguf.TokenType.CONTROL] * len(control)
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "llama-bpe",
        "tokenizer.ggml.tokens": tokens + control,
        "tokenizer.ggml.token_type": [int(kind) for kind in kinds],
        "tokenizer.ggml.merges": merges,
        "tokenizer.ggml.bos_token_id": size - len(CONTROL),
        "tokenizer.ggml.eos_token_id": size - 1,
        "tokenizer.chat_template": TEMPLATE,
    }
