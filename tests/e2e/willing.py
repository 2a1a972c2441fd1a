"""A tiny model that says what a test wants, as far as a mask lets it. It knows nothing: biases are all its will."""

from dataclasses import replace

import numpy as np
from talkers import KEYS, KINDS, SIZES, USER_DEFINED, write_without_layers

END = "<halt>"
UNUSED = 5


class Willing:
    """Its vocabulary has every byte, the `markers` as tokens of one `kind` unless that is None, and the `words`."""

    def __init__(self, path, words, markers=(), kind=None):
        kinds = KINDS | {word: USER_DEFINED for word in words if word not in KINDS}
        if kind:
            kinds |= dict.fromkeys(markers, kind)
        kinds |= {f"[PAD{index}]": UNUSED for index in range(45)}
        self.ids = {token: id for id, token in enumerate(kinds)}
        sizes = replace(SIZES, layers=1, vocabulary=len(kinds))
        keys = KEYS | {
            "tokenizer.ggml.tokens": list(kinds),
            "tokenizer.ggml.token_type": list(kinds.values()),
            "llama.context_length": 16384,
        }
        embeddings = np.ones((sizes.vocabulary, sizes.width), np.float32)
        self.path = write_without_layers(path, keys, embeddings, np.zeros_like(embeddings), sizes)

    def saying(self, *words):
        """The settings for it to say each of these once, in order, and to end. What a mask forbids waits its turn."""
        biases = {self.ids[word]: 10.0 * (len(words) + 1 - place) for place, word in enumerate([*words, END])}
        return {
            "logit_bias": biases,
            "presence_penalty": 1e4,
            "repeat_last_n": -1,
            "temperature": 0,
            "max_tokens": 400,
        }

    def babbling(self, seed, fond_of=()):
        """The settings for it to pick any allowed token, but more often ASCII, some words, and what closes things."""
        biases = {self.ids[f"<0x{byte:02X}>"]: 2.0 for byte in range(128)}
        biases |= {self.ids[f"<0x{byte:02X}>"]: 5.5 for byte in b'"]},'}
        biases |= {self.ids[word]: 6.0 for word in (*fond_of, END)}
        return {
            "logit_bias": biases,
            "temperature": 1,
            "top_k": 0,
            "top_p": 1,
            "min_p": 0,
            "seed": seed,
            "max_tokens": 900,
        }
