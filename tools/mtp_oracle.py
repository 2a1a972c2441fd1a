"""The real llama.cpp's MTP layer, fed as its speculative decoding feeds it."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from tools import oracle

Rows = NDArray[np.float32]


def _row(floats: Any, length: int) -> Rows:
    return np.array(np.ctypeslib.as_array(floats, (1, length)))


class Guesser:
    """It keeps nothing from one call to the next."""

    def __init__(self, model: Any, main: Any, mtp: Any) -> None:
        self.main, self.mtp = main, mtp
        self.width = llama_cpp.llama_model_n_embd(model)
        self.vocabulary_size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        llama_cpp.llama_set_embeddings_nextn(main, True, False)
        llama_cpp.llama_set_embeddings_nextn(mtp, True, True)

    def logits(self, past: Sequence[int], guessed: Sequence[int]) -> Rows:
        """A row for the token after `past`, and one more after each token of `guessed`.

        Each token goes with the hidden state before it: zeroes, then the model's, and then the MTP layer's own."""
        for context in self.main, self.mtp:
            llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), True)
        oracle.decode(self.main, past, self.vocabulary_size)
        states = np.ctypeslib.as_array(llama_cpp.llama_get_embeddings_nextn(self.main), (len(past), self.width))
        before = np.vstack([np.zeros_like(states[0]), states[:-1]])
        self._feed(past[:-1], before, 0, outputs=False)
        state = before[-1:]
        rows = []
        for position, token in enumerate([past[-1], *guessed], len(past) - 1):
            self._feed([token], state, position, outputs=True)
            rows.append(_row(llama_cpp.llama_get_logits_ith(self.mtp, 0), self.vocabulary_size))
            state = _row(llama_cpp.llama_get_embeddings_nextn_ith(self.mtp, 0), self.width)
        return np.vstack(rows)

    def _feed(self, ids: Sequence[int], states: Rows, first_position: int, outputs: bool) -> None:
        batch: Any = llama_cpp.llama_batch_ext_init(self.mtp)
        for index, token in enumerate(ids):
            state = llama_cpp.llama_embd(states[index].ctypes.data_as(ctypes.POINTER(ctypes.c_float)), 1, self.width)
            llama_cpp.llama_batch_ext_add_token(batch, 0, token)
            llama_cpp.llama_batch_ext_set_pos(batch, index, (ctypes.c_int32 * 4)(first_position + index))
            llama_cpp.llama_batch_ext_set_embd_state(batch, index, state)
            llama_cpp.llama_batch_ext_set_output_logits(batch, index, outputs)
        status = llama_cpp.llama_process(self.mtp, llama_cpp.LLAMA_PROCESS_TYPE_DECODE, batch)
        llama_cpp.llama_batch_ext_free(batch)
        if status:
            raise oracle.failure("run the MTP layer")


@contextmanager
def guesser(path: Path) -> Iterator[Guesser]:
    """With f32 caches, for texts up to the trained context."""
    with oracle.load(path, mtp=True) as model:
        longest = range(llama_cpp.llama_model_n_ctx_train(model))
        mtp_params = oracle.context_params(longest, ctx_type=llama_cpp.LLAMA_CONTEXT_TYPE_MTP)
        with (
            oracle.new_context(model, oracle.context_params(longest)) as main,
            oracle.new_context(model, mtp_params) as mtp,
        ):
            yield Guesser(model, main, mtp)
