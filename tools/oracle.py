"""The real llama.cpp, through llama-cpp-python: the oracle of the tests."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

LIBRARIES = Path(llama_cpp.__file__).parent / "lib"
HEADERS = Path(llama_cpp.__file__).parent.parent / "include"

_quiet = llama_cpp.llama_log_callback(lambda level, text, user: None)
llama_cpp.llama_log_set(_quiet, ctypes.c_void_p())
llama_cpp.llama_backend_init()


@contextmanager
def load(path: Path, vocabulary_only: bool = False) -> Iterator[Any]:
    params = llama_cpp.llama_model_default_params()
    params.vocab_only = vocabulary_only
    params.use_extra_bufts = False  # no repacking
    model = llama_cpp.llama_model_load_from_file(bytes(path), params)
    if not model:
        raise ValueError(f"llama.cpp cannot load {path}")
    try:
        yield model
    finally:
        llama_cpp.llama_model_free(model)


def logits(path: Path, ids: Sequence[int], context_length: int = 0) -> NDArray[np.float32]:
    """A row for each id, from one batch, with an f32 cache and no flash attention."""
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = context_length
    params.n_batch = len(ids)
    params.n_threads = params.n_threads_batch = 2
    params.type_k = params.type_v = llama_cpp.GGML_TYPE_F32
    params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
    with load(path) as model:
        context = llama_cpp.llama_init_from_model(model, params)
        if not context:
            raise ValueError(f"llama.cpp cannot make a context for {path}")
        tokens = (ctypes.c_int32 * len(ids))(*ids)  # the batch only points at these
        batch = llama_cpp.llama_batch_get_one(tokens, len(ids))
        batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
        try:
            if llama_cpp.llama_decode(context, batch):
                raise ValueError(f"llama.cpp cannot run {path}")
            width = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
            return np.array(np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), (len(ids), width)))
        finally:
            llama_cpp.llama_free(context)


def tokenize(model: Any, text: bytes, add_special: bool = True, parse_special: bool = True) -> list[int]:
    ids = (ctypes.c_int32 * (6 * len(text) + 2))()
    vocabulary = llama_cpp.llama_model_get_vocab(model)
    return list(ids[: llama_cpp.llama_tokenize(vocabulary, text, len(text), ids, len(ids), add_special, parse_special)])


def piece(model: Any, token: int) -> bytes:
    text = ctypes.create_string_buffer(1024)
    length = llama_cpp.llama_token_to_piece(llama_cpp.llama_model_get_vocab(model), token, text, len(text), 0, False)
    return text.raw[:length]


def quantize(source: Path, target: Path, preset: str, pure: bool = False) -> None:
    """`preset` is a name such as Q4_K_M, or F32 to expand a file. `pure` gives every matrix the preset's main type."""
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, "LLAMA_FTYPE_ALL_F32" if preset == "F32" else f"LLAMA_FTYPE_MOSTLY_{preset}")
    params.allow_requantize = True
    params.pure = pure
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.pointer(params)):
        raise ValueError(f"llama.cpp cannot make {preset} of {source}")
