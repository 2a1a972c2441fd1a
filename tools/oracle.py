"""The real llama.cpp, through llama-cpp-python: the oracle of the tests."""

import ctypes
import faulthandler
import multiprocessing
import os
import resource
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from numpy.typing import NDArray

LIBRARIES = Path(llama_cpp.__file__).parent / "lib"
HEADERS = Path(llama_cpp.__file__).parent.parent / "include"


def _log(level: int, text: bytes, user: Any) -> None:
    if level == _ERROR:
        _errors.append(text.decode(errors="replace"))
    for lines in _listeners:
        lines.append(text.decode(errors="replace"))


_ERROR = 4
_threads = 1 if "PYTEST_XDIST_WORKER" in os.environ else 2
_errors: list[str] = []
_listeners: list[list[str]] = []
log_callback = llama_cpp.llama_log_callback(_log)
llama_cpp.llama_log_set(log_callback, ctypes.c_void_p())
llama_cpp.llama_backend_init()


def failure(doing: str) -> ValueError:
    reasons = "".join(_errors)
    _errors.clear()
    return ValueError(f"llama.cpp cannot {doing}: {reasons}")


@contextmanager
def log() -> Iterator[list[str]]:
    """All that llama.cpp says meanwhile."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


@contextmanager
def load(path: Path, vocabulary_only: bool = False, device: int = 0, mtp: bool = False) -> Iterator[Any]:
    """On the CPU backend alone, whatever else is loaded, unless `device` is one of ggml's."""
    params = llama_cpp.llama_model_default_params()
    devices = (ctypes.c_void_p * 2)(device or None, None)
    params.devices = ctypes.addressof(devices)
    params.vocab_only = vocabulary_only
    params.load_mtp = mtp
    params.use_extra_bufts = False  # no repacking
    model = llama_cpp.llama_model_load_from_file(bytes(path), params)
    if not model:
        raise failure(f"load {path}")
    try:
        yield model
    finally:
        llama_cpp.llama_model_free(model)


class _TensorHead(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int32), ("buffer", ctypes.c_void_p), ("shape", ctypes.c_int64 * 4)]


class _GgufParams(ctypes.Structure):
    _fields_ = [("no_alloc", ctypes.c_bool), ("context", ctypes.c_void_p)]


class _NamedTensor(ctypes.Structure):
    """A std::pair of a std::string and a pointer."""

    _fields_ = [("name", ctypes.c_char_p), ("rest", ctypes.c_char * 24), ("tensor", ctypes.POINTER(_TensorHead))]


def tensor_shapes(header: Path) -> dict[str, tuple[int, ...]]:
    """Every tensor, optional ones too, of the model that a file's keys describe. Axes are in NumPy's order.

    llama.cpp's public callback hears of tensors only once they have memory, which a 70B cannot get. So this reads the
    list that llama.cpp exports for its own tests."""
    ggml, llama = ctypes.CDLL(str(LIBRARIES / "libggml-base.so")), ctypes.CDLL(str(LIBRARIES / "libllama.so"))
    ggml.gguf_init_from_file.restype = llama.llama_model_init_from_user.restype = ctypes.c_void_p
    tensors_of = llama._Z29llama_internal_get_tensor_mapB5cxx11PK11llama_model
    tensors_of.restype = ctypes.POINTER(ctypes.c_size_t * 2)
    params = llama_cpp.llama_model_default_params()
    devices = (ctypes.c_void_p * 1)(None)
    params.devices = ctypes.addressof(devices)
    params.no_alloc = params.load_mtp = True

    metadata = ctypes.c_void_p(ggml.gguf_init_from_file(bytes(header), _GgufParams(True, None)))
    model = llama.llama_model_init_from_user(metadata, None, None, params)
    shapes = {}
    if model:
        begin, end = tensors_of(ctypes.c_void_p(model)).contents
        for each in map(_NamedTensor.from_address, range(begin, end, ctypes.sizeof(_NamedTensor))):
            shapes[each.name.decode()] = tuple(reversed(each.tensor.contents.shape[: ggml.ggml_n_dims(each.tensor)]))
        llama_cpp.llama_model_free(model)
    ggml.gguf_free(metadata)
    if not model:
        raise failure(f"make a model of the keys in {header}")
    return shapes


def context_params(ids: Sequence[int], context_length: int = 0, flash: bool = False, **fields: float) -> Any:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = context_length
    params.n_batch = len(ids)
    params.n_threads = params.n_threads_batch = _threads
    params.type_k = params.type_v = llama_cpp.GGML_TYPE_F32
    params.flash_attn_type = (
        llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED if flash else llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
    )
    for name, value in fields.items():
        getattr(params, name)  # ctypes would take a misspelled name
        setattr(params, name, value)
    return params


@contextmanager
def new_context(model: Any, params: Any) -> Iterator[Any]:
    context = llama_cpp.llama_init_from_model(model, params)
    if not context:
        raise failure("make a context")
    try:
        yield context
    finally:
        llama_cpp.llama_free(context)


def use_adapters(context: Any, adapters: Sequence[tuple[Path, float]]) -> None:
    """LoRA adapters with their scales. They are freed with the model."""
    model = llama_cpp.llama_get_model(context)
    loaded = [llama_cpp.llama_adapter_lora_init(model, bytes(path)) for path, _ in adapters]
    if not all(loaded):
        raise failure("load an adapter")
    pointers = (llama_cpp.llama_adapter_lora_p_ctypes * len(loaded))(*loaded)
    scales = (ctypes.c_float * len(loaded))(*(scale for _, scale in adapters))
    llama_cpp.llama_set_adapters_lora(context, pointers, len(loaded), scales)


def _run(context: Any, ids: Sequence[int]) -> None:
    tokens = (ctypes.c_int32 * len(ids))(*ids)  # the batch only points at these
    batch = llama_cpp.llama_batch_get_one(tokens, len(ids))
    batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
    if llama_cpp.llama_decode(context, batch):
        raise failure("run the model")


def decode(context: Any, ids: Sequence[int], width: int) -> NDArray[np.float32]:
    _run(context, ids)
    return np.array(np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), (len(ids), width)))


def logits(
    path: Path,
    ids: Sequence[int],
    context_length: int = 0,
    prefill: int = 0,
    flash: bool = False,
    device: int = 0,
    adapters: Sequence[tuple[Path, float]] = (),
    **fields: float,
) -> NDArray[np.float32]:
    """A row for each id, with an f32 cache: from one batch, or from one of `prefill` ids and then one by one.

    `fields` are those of llama_context_params."""
    batches = [ids[:prefill], *([token] for token in ids[prefill:])] if prefill else [ids]
    params = context_params(ids, context_length, flash, **fields)
    with load(path, device=device) as model, new_context(model, params) as context:
        if adapters:
            use_adapters(context, adapters)
        width = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        return np.concatenate([decode(context, batch, width) for batch in batches])


def embeddings(path: Path, ids: Sequence[int], pooling: str = "UNSPECIFIED", **fields: float) -> NDArray[np.float32]:
    """One vector, pooled as the file says or as `pooling` does; or for NONE, one for each id."""
    params = context_params(ids, 0, False, **fields)
    params.embeddings = True
    params.pooling_type = getattr(llama_cpp, f"LLAMA_POOLING_TYPE_{pooling}")
    with load(path) as model, new_context(model, params) as context:
        _run(context, ids)
        width = llama_cpp.llama_model_n_embd_out(model)
        if pooling == "NONE":
            return np.array(np.ctypeslib.as_array(llama_cpp.llama_get_embeddings(context), (len(ids), width)))
        return np.array(np.ctypeslib.as_array(llama_cpp.llama_get_embeddings_seq(context, 0), (width,)))


def pair_tokens(model: Any, query: str, document: str) -> list[int]:
    """Those that llama-server gives a reranker."""
    if template := llama_cpp.llama_model_chat_template(model, b"rerank"):
        return tokenize(model, template.decode().format(query=query, document=document).encode(), add_special=False)
    vocabulary = llama_cpp.llama_model_get_vocab(model)
    bos, eos, sep = (getattr(llama_cpp, f"llama_vocab_{role}")(vocabulary) for role in ("bos", "eos", "sep"))
    opening = [bos] if llama_cpp.llama_vocab_get_add_bos(vocabulary) else []
    closing = [sep if eos < 0 else eos] if llama_cpp.llama_vocab_get_add_eos(vocabulary) else []
    middle = [*closing, sep] if llama_cpp.llama_vocab_get_add_sep(vocabulary) else closing
    first, second = (tokenize(model, text.encode(), False, False) for text in (query, document))
    return [*opening, *first, *middle, *second, *closing]


def score(model: Any, ids: Sequence[int]) -> float:
    """A reranker's, for a pair's tokens."""
    params = context_params(ids, embeddings=True, pooling_type=llama_cpp.LLAMA_POOLING_TYPE_RANK, n_ubatch=len(ids))
    with new_context(model, params) as context:
        _run(context, ids)
        return float(llama_cpp.llama_get_embeddings_seq(context, 0)[0])


def scores(path: Path, query: str, documents: Sequence[str]) -> NDArray[np.float32]:
    with load(path) as model:
        return np.array([score(model, pair_tokens(model, query, document)) for document in documents], np.float32)


def _answer_in_child(compute: Callable[[], NDArray[np.float32]], parent: Connection) -> None:
    global _threads
    _threads = 1  # OpenMP's threads do not survive a fork
    _errors.clear()
    os.environ["GGML_NO_BACKTRACE"] = "1"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    try:
        parent.send(compute())
    except ValueError as refusal:
        parent.send(refusal)


def isolated(compute: Callable[[], NDArray[np.float32]]) -> NDArray[np.float32]:
    """Computes in a child process, so that a crash of llama.cpp is a ValueError like its other refusals."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_answer_in_child, args=(compute, sender))
    child.start()
    sender.close()
    try:
        answer = receiver.recv()
    except EOFError:
        answer = None
    receiver.close()
    child.join()
    if child.exitcode and child.exitcode < 0:
        raise ValueError(f"llama.cpp ends with signal {-child.exitcode}")
    if answer is None:
        raise RuntimeError(f"the child process ends with status {child.exitcode} and no answer")
    if isinstance(answer, ValueError):
        raise answer
    return np.asarray(answer, np.float32)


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
        raise failure(f"make {preset} of {source}")
