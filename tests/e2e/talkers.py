"""Tiny models that have a vocabulary and a chat template."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from support import TINY, write_tiny

NORMAL, CONTROL, USER_DEFINED, BYTE = 1, 3, 4, 6
ENDS = ["</s>", "<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<halt>"]
CONTROLS = ["<|im_start|>", "<|channel|>", "<|message|>", *ENDS[1:]]
EURO = [f"<0x{byte:02X}>" for byte in "€".encode()]

# What follows each token in the scripted model.
SCRIPTS = [
    ["count", " one", " two", " three", "<|im_end|>"],
    ["price", *EURO, "<0xFF>", "<|im_start|>", "five", "</s>"],
    ["sing", " la", " la"],
    ["ponder", "<|channel|>", "final", "<|message|>", "done", "</s>"],
    *([f"end{index}", f"last{index}", end, " la"] for index, end in enumerate(ENDS)),
]
KINDS = {"<unk>": 2, "<s>": CONTROL, "</s>": CONTROL} | {f"<0x{byte:02X}>": BYTE for byte in range(256)}
KINDS |= dict.fromkeys(CONTROLS, CONTROL)
WORDS = [f"[{index}]" for index in range(40)] + [word for script in SCRIPTS for word in script]
KINDS |= {word: USER_DEFINED for word in WORDS if word not in KINDS}
TOKENS = list(KINDS)
SIZES = replace(TINY, vocabulary=len(TOKENS), width=128)

# The prompt ends in the user's last word, which chooses the script.
TEMPLATE = """\
{% for m in messages %}
<|im_start|>{{ m.role }}:{{ m.content }}{{ '<|im_end|>' if not loop.last }}{% endfor %}"""

KEYS = {
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": TOKENS,
    "tokenizer.ggml.token_type": list(KINDS.values()),
    "tokenizer.ggml.add_space_prefix": False,
    "tokenizer.ggml.eot_token_id": TOKENS.index("<halt>"),
    "tokenizer.chat_template": TEMPLATE,
}
# A babbler says only the numbered words.
BABBLER_KEYS = KEYS | {"tokenizer.ggml.suppress_tokens": [id for id, token in enumerate(TOKENS) if token[0] != "["]}


def write_babbler(path, keys=None):
    """A random model, whose every word depends on all before it."""
    output = np.random.default_rng(2).standard_normal((SIZES.vocabulary, SIZES.width), np.float32) / 6
    return write_tiny(path, BABBLER_KEYS | (keys or {}), {"output.weight": output}, SIZES)


def write_scripted(path, keys=None, sizes=SIZES):
    """A model whose layers add nothing, so that each token decides the next."""
    embeddings = np.random.default_rng(3).choice(np.float32([-1, 1]), (sizes.vocabulary, sizes.width))
    output = np.zeros_like(embeddings)
    for token, following in {pair for script in SCRIPTS for pair in pairwise(script)}:
        output[TOKENS.index(following)] += embeddings[TOKENS.index(token)]
    return write_without_layers(path, keys, embeddings, output, sizes)


def write_without_layers(path, keys, embeddings, output, sizes):
    tensors = {"token_embd.weight": embeddings, "output.weight": output}
    for name, shape in sizes.shapes():
        if "attn_output" in name or "ffn_down" in name:
            tensors[name] = np.zeros(shape, np.float32)
    return write_tiny(path, KEYS | (keys or {}), tensors, sizes)


def write_reciter(path, script, controls, template):
    """A model that answers any prompt with the tokens of `script`, which are all different, and then ends."""
    kinds = KINDS | {word: NORMAL for word in script if word not in KINDS} | dict.fromkeys(controls, CONTROL)
    tokens = list(kinds)
    sizes = replace(SIZES, vocabulary=len(tokens))
    steps = np.eye(sizes.width, dtype=np.float32)
    embeddings = np.tile(steps[0], (len(tokens), 1))
    output = np.zeros_like(embeddings)
    for step, word in enumerate([*script, "<halt>"]):
        output[tokens.index(word)] = 9 * steps[step]
        embeddings[tokens.index(word)] = steps[step + 1]
    keys = {
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": list(kinds.values()),
        "tokenizer.chat_template": template,
        "llama.context_length": 8192,
    }
    return write_without_layers(path, keys, embeddings, output, sizes)
