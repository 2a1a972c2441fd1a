"""A llama.cpp context, to drive in the same way on the CPU backend and on the plug-in."""

import ctypes
from contextlib import contextmanager

import live
import llama_cpp
import numpy as np

from tools import oracle

DEFAULTS = {"n_ctx": 512, "n_threads": 1, "n_threads_batch": 1, "type_k": live.F32, "type_v": live.F32}


class Context:
    def __init__(self, model, pointer, embeds):
        self.pointer, self.embeds, self.memory = pointer, embeds, llama_cpp.llama_get_memory(pointer)
        vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        self.width = llama_cpp.llama_model_n_embd_out(model) if embeds else vocabulary
        self.rows = []

    def length(self, sequence):
        return llama_cpp.llama_memory_seq_pos_max(self.memory, sequence) + 1 if self.memory else 0

    def feed(self, ids, every=False, status=0):
        """Takes a list, or one for each of some sequences. Keeps the results of the last tokens, or of every one."""
        lists = ids if isinstance(ids, dict) else {0: ids}
        tokens = [
            (token, self.length(sequence) + i, sequence, every or self.embeds or i == len(each) - 1)
            for sequence, each in lists.items()
            for i, token in enumerate(each)
        ]
        batch = llama_cpp.llama_batch_init(len(tokens), 0, 1)
        batch.n_tokens = len(tokens)
        for i, token in enumerate(tokens):
            batch.token[i], batch.pos[i], batch.seq_id[i][0], batch.logits[i] = token
            batch.n_seq_id[i] = 1
        given = llama_cpp.llama_decode(self.pointer, batch)
        llama_cpp.llama_batch_free(batch)
        assert given == status, given
        row = llama_cpp.llama_get_embeddings_ith if self.embeds else llama_cpp.llama_get_logits_ith
        wanted = [i for i, token in enumerate(tokens) if token[3] and not status]
        self.rows += [np.ctypeslib.as_array(row(self.pointer, i), (self.width,)).copy() for i in wanted]

    def encode(self, ids):
        tokens = (ctypes.c_int32 * len(ids))(*ids)
        assert not llama_cpp.llama_encode(self.pointer, llama_cpp.llama_batch_get_one(tokens, len(ids)))

    def forget(self, sequence, first=0, end=-1):
        assert llama_cpp.llama_memory_seq_rm(self.memory, sequence, first, end)

    def save(self, sequence):
        state = (ctypes.c_uint8 * llama_cpp.llama_state_seq_get_size(self.pointer, sequence))()
        assert llama_cpp.llama_state_seq_get_data(self.pointer, state, len(state), sequence)
        return state

    def restore(self, sequence, state):
        assert llama_cpp.llama_state_seq_set_data(self.pointer, state, len(state), sequence)


def results(path, script, device=0, flash=False, **settings):
    """All rows that `script(context)` gives rise to. The settings are fields of llama_context_params."""
    params = llama_cpp.llama_context_default_params()
    for name, value in (DEFAULTS | {"flash_attn_type": int(flash)} | settings).items():
        assert hasattr(params, name)
        setattr(params, name, value)
    with oracle.load(path, device=device) as model, opened(model, params) as pointer:
        context = Context(model, pointer, params.embeddings)
        script(context)
        return np.array(context.rows)


@contextmanager
def opened(model, params):
    pointer = llama_cpp.llama_init_from_model(model, params)
    if not pointer:
        raise ValueError("llama.cpp cannot make a context")
    try:
        yield pointer
    finally:
        llama_cpp.llama_free(pointer)


def on_both(path, script, variables=None, **settings):
    """Our rows, the CPU backend's, and our counts. Every node must have run on OpenVINO."""
    with live.plugin(**variables or {}) as stats:
        ours = results(path, script, live.DEVICE, **settings)
    assert stats["nodes_openvino"] > 0
    assert stats["nodes_fallback"] == 0
    return ours, results(path, script, **settings), stats
