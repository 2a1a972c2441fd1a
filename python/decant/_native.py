"""The part of decant.h that the module uses, for ctypes."""

import ctypes
import importlib.util
import re
import weakref
from array import array
from collections.abc import Mapping, Sequence
from ctypes import (
    CFUNCTYPE,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

HOME = Path(__file__).parent

STATUSES = ("ok", "bad_input", "bad_argument", "unsupported", "no_memory", "failed", "cancelled")
# The words of each option that is an enum, counted from 1.
CHOICES = {
    "weights": ("packed", "portable"),
    "attention": ("paged", "sdpa", "packed"),
    "cache_type_k": ("f16", "q8_0", "q4_0"),
    "cache_type_v": ("f16", "q8_0", "q4_0"),
    "form": ("stateless", "stateful", "genai"),
    "zero_point": ("exact", "integer"),
    "pooling": ("none", "mean", "cls", "last", "rank"),
    "rope_scaling": ("none", "linear", "yarn"),
    "spec_type": ("none", "ngram", "draft", "mtp"),
}
# The options for which 0 is a value, and not the default. The library takes that value as DECANT_YARN_ZERO.
YARN_REALS = ("yarn_ext_factor", "yarn_attn_factor", "yarn_beta_fast", "yarn_beta_slow")
YARN_ZERO = 1e-30

Progress = CFUNCTYPE(c_bool, c_void_p, c_uint64, c_uint64)
Notice = CFUNCTYPE(None, c_void_p, c_char_p)
# In an answer's callbacks, `user` is the address of a Python object.
OnToken = CFUNCTYPE(c_bool, py_object, c_int32)
OnText = CFUNCTYPE(c_bool, py_object, c_void_p, c_size_t)
OnToolCall = CFUNCTYPE(c_bool, py_object, c_char_p, c_char_p, c_char_p)
FillMask = CFUNCTYPE(c_bool, py_object, c_void_p, c_size_t)


@dataclass(frozen=True)
class Command:
    """The `decant` command that started this process, whose library and words then stand in for the package's."""

    library: str
    flags: Mapping[str, str]  # by the name of their option


command: Command | None = None


def reword(message: str) -> str:
    """A message of the library's, with the way out as a user of the module, or of the command, takes it."""
    if "there is no chat template" in message:
        message += "; give one with the option template"
    message = message.replace("the option adapters", "the option lora")
    if command:
        flags = command.flags
        message = re.sub(r"the option (\w+)( set to)?", lambda option: flags.get(option[1], option[0]), message)
    else:
        message = re.sub(r"the option (\w+) set to (\w+)", r'\1="\2"', message)
        message = re.sub(r"the option (\w+)", r"the keyword \1", message)
    message = re.sub(r"decant_list\(DECANT_LIST_(\w+)\)", lambda kind: f"`decant list {kind[1].lower()}`", message)
    message = message.replace("use a reranker", "use decant.Reranker")
    return message.replace("use an embedder", "use decant.Embedder")


class DecantError(RuntimeError):
    """The library's refusal. `status` is a word such as "bad_input" or "unsupported"."""

    def __init__(self, message: str, status: str = "failed") -> None:
        super().__init__(message)
        self.status = status


class TooLongError(DecantError):
    """A text does not fit the context."""


def too_long(what: str, length: int, context_length: int, way_out: str) -> TooLongError:
    message = f"{what} has {length} tokens, which do not fit a context of {context_length}; {way_out}"
    return TooLongError(reword(message), "bad_input")


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1020))


def given_options(options: Mapping[str, Any], allowed: frozenset[str]) -> dict[str, Any]:
    """Those that are not None, which means the default."""
    for name in options:
        if name not in allowed:
            raise TypeError(f"unknown option '{name}'; there are {', '.join(sorted(allowed))}")
    return {name: value for name, value in options.items() if value is not None}


class Growing(ctypes.Structure):
    """A struct that starts with its own size."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)

    def update(self, settings: Mapping[str, Any], allowed: frozenset[str]) -> None:
        for name, value in given_options(settings, allowed).items():
            if name in CHOICES:
                if value not in CHOICES[name]:
                    raise ValueError(f"option '{name}' is one of {', '.join(CHOICES[name])}")
                value = 1 + CHOICES[name].index(value)
            if name in YARN_REALS and value == 0:
                value = YARN_ZERO
            setattr(self, name, value.encode() if isinstance(value, str) else value)
            stored = getattr(self, name)
            if isinstance(value, int) and isinstance(stored, int) and stored != value:  # ctypes drops the high bits
                raise ValueError(f"option '{name}' cannot be {value}")


class Adapter(ctypes.Structure):
    _fields_ = (("file", c_void_p), ("scale", c_float))


class Options(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("weights", c_int),
        ("context_length", c_int32),
        ("exact", c_bool),
        ("no_fusion", c_bool),
        ("overwrite", c_bool),
        ("form", c_int),
        ("keep_caches", c_char_p),
        ("pooling", c_int),
        ("zero_point", c_int),
        ("pretokenizer", c_char_p),
        ("attention", c_int),
        ("threads", c_int32),
        ("profile", c_bool),
        ("device", c_char_p),
        ("cpu", c_char_p),
        ("user", c_void_p),
        ("progress", Progress),
        ("dump_after", c_char_p),
        ("dump", c_void_p),
        ("pass", c_void_p),
        ("notice", Notice),
        ("override_kv", c_char_p),
        ("rope_scaling", c_int),
        ("rope_freq_base", c_float),
        ("rope_freq_scale", c_float),
        ("rope_scale", c_float),
        ("yarn_orig_ctx", c_int32),
        ("yarn_ext_factor", c_float),
        ("yarn_attn_factor", c_float),
        ("yarn_beta_fast", c_float),
        ("yarn_beta_slow", c_float),
        ("cache_type_k", c_int),
        ("cache_type_v", c_int),
        ("parallel", c_int32),
        ("cache_limit", c_size_t),
        ("spec_type", c_int),
        ("spec_draft_n_max", c_int32),
        ("draft_model", c_void_p),
        ("takes_images", c_bool),
        ("adapters", ctypes.POINTER(Adapter)),
        ("adapter_count", c_size_t),
    )

    def use_draft_model(self, model: c_void_p) -> None:
        """It then lasts as long as these options, and so as any handle that is made with them."""
        self._draft_model = model
        self.draft_model = model.value

    def use_adapters(self, adapters: Sequence[tuple[c_void_p, float]]) -> None:
        """Likewise."""
        self._adapters = adapters
        self.adapters = (Adapter * len(adapters))(*(Adapter(file.value, scale) for file, scale in adapters))
        self.adapter_count = len(adapters)


class LogitBias(ctypes.Structure):
    _fields_ = (("token", c_int32), ("bias", c_float))


class Sampling(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("repeat_penalty", c_float),
        ("repeat_last_n", c_int32),
        ("top_k", c_int32),
        ("top_p", c_float),
        ("min_p", c_float),
        ("temperature", c_float),
        ("seed", c_uint32),
        ("padding", c_uint32),
        ("presence_penalty", c_float),
        ("frequency_penalty", c_float),
        ("logit_biases", ctypes.POINTER(LogitBias)),
        ("logit_bias_count", c_size_t),
    )

    def update(self, settings: Mapping[str, Any], allowed: frozenset[str]) -> None:
        super().update({name: value for name, value in settings.items() if name != "logit_bias"}, allowed)
        if settings.get("logit_bias") is not None:
            self._set_biases(settings["logit_bias"])

    def _set_biases(self, biases: Mapping[int, float]) -> None:
        if not isinstance(biases, Mapping):
            raise TypeError("option 'logit_bias' maps token ids to biases, as {15: -1.5} does")
        for token in biases:
            if not isinstance(token, Integral):
                raise TypeError(f"option 'logit_bias' takes token ids as integers, not {token!r}")
            if c_int32(int(token)).value != token:  # ctypes drops the high bits
                raise ValueError(f"option 'logit_bias' cannot have the token {token}")
        self.logit_biases = (LogitBias * len(biases))(*(LogitBias(token, bias) for token, bias in biases.items()))
        self.logit_bias_count = len(biases)


class Logprob(ctypes.Structure):
    _fields_ = (("token", c_int32), ("logprob", c_float))


OnLogprobs = CFUNCTYPE(None, py_object, c_int32, c_float, ctypes.POINTER(Logprob), c_size_t)


class Generation(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("prompt", c_void_p),
        ("prompt_length", c_size_t),
        ("max_tokens", c_size_t),
        ("sampling", ctypes.POINTER(Sampling)),
        ("stops", ctypes.POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("user", c_void_p),
        ("on_token", OnToken),
        ("on_text", OnText),
        ("cancelled", c_void_p),
        ("answer", c_void_p),
        ("fill_mask", FillMask),
        ("on_logprobs", OnLogprobs),
        ("top_logprobs", c_size_t),
        ("images", ctypes.POINTER(c_void_p)),
        ("image_count", c_size_t),
        ("adapter_scales", ctypes.POINTER(c_float)),
    )


class Outcome(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("stop", c_int),
        ("seed", c_uint32),
        ("reused_tokens", c_size_t),
        ("read_tokens", c_size_t),
        ("made_tokens", c_size_t),
        ("read_seconds", c_double),
        ("made_seconds", c_double),
        ("drafted_tokens", c_size_t),
        ("accepted_tokens", c_size_t),
    )


class Constraint(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("holds_text", c_bool),
        ("needs_call", c_bool),
        ("has_one_call", c_bool),
        ("tools", c_char_p),
    )


class GrammarToken(ctypes.Structure):
    _fields_ = (("text", c_void_p), ("length", c_size_t), ("ends_answer", c_bool))


class AnswerOptions(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("stops", ctypes.POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("user", c_void_p),
        ("on_thoughts", OnText),
        ("on_text", OnText),
        ("on_tool_call", OnToolCall),
        ("constraint", ctypes.POINTER(Constraint)),
    )


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(command.library if command else str(HOME / "lib/libdecant.so.0"))


def openvino_libraries() -> list[Path]:
    """The library that `import openvino` would load, if that is pip's package. Importing takes much longer."""
    package = importlib.util.find_spec("openvino")
    if not package or not package.origin:
        return []
    return list(Path(package.origin).parent.glob("libs/libopenvino.so.*"))


@cache
def load_openvino() -> None:
    """Has libdecant run on this Python's OpenVINO, so that a later import brings no second one."""
    if command:  # which runs on the same one for all its commands
        return
    for library in openvino_libraries():
        ctypes.CDLL(str(library))


def _invoke(name: str, result_type: type, arguments: Sequence[Any]) -> Any:
    function = getattr(_library(), f"decant_{name}")
    function.restype = result_type
    return function(*(ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments))


def call(name: str, *arguments: Any) -> c_void_p:
    """Calls decant_NAME, with each struct by its address. The result means something only if it is a pointer."""
    return c_void_p(_invoke(name, c_void_p, arguments))


def number(name: str, result_type: type, *arguments: Any) -> int:
    """The same for a function that gives a whole number, or a bool, of that C type."""
    return int(_invoke(name, result_type, arguments))


def checked(name: str, *arguments: Any) -> c_void_p:
    """As `call`, for a function whose last argument is a decant_error."""
    error = Error()
    result = call(name, *arguments, error)
    if error.status:
        raise DecantError(reword(error.message.decode(errors="replace")), STATUSES[error.status])
    return result


def checked_text(name: str, *arguments: Any) -> bytes:
    """The same for a function that gives a text to be freed."""
    text = checked(name, *arguments)
    try:
        return ctypes.string_at(text)
    finally:
        call("free", text)


def checked_tokens(name: str, *arguments: Any) -> "array[int]":
    """The same for one that gives tokens, and has the place for their count before its error."""
    count = c_size_t()
    tokens = checked(name, *arguments, ctypes.byref(count))
    try:
        return array("i", ctypes.string_at(tokens, count.value * ctypes.sizeof(c_int32)))
    finally:
        call("free", tokens)


def address(tokens: "array[int]") -> c_void_p:
    return c_void_p(tokens.buffer_info()[0])


def handle_array(handles: Sequence[c_void_p]) -> "ctypes.Array[c_void_p]":
    return (c_void_p * len(handles))(*(handle.value for handle in handles))


def utf8(text: str) -> bytes:
    """Half of a surrogate pair becomes U+FFFD, as it does in the library's JSON."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def _release(releaser: str, pointer: c_void_p, sources: Sequence[object]) -> None:
    call(releaser, pointer)


class Handle(c_void_p):
    """Owns what decant_MAKER gives, until `close` or until the last reference goes. What it was made from lasts as
    long: the finalizer holds that, since the collector of cycles would free both in any order."""

    def __init__(self, maker: str, releaser: str, *arguments: Any) -> None:
        pointer = checked(maker, *arguments)
        super().__init__(pointer.value)
        sources = [argument for argument in arguments if isinstance(argument, Handle | ctypes.Structure)]
        self._finalizer = weakref.finalize(self, _release, releaser, pointer, sources)
        self._finalizer.atexit = False  # when a daemon thread may still use it

    def close(self) -> None:
        self._finalizer()
        self.value = None


def create(kind: str, *arguments: Any) -> Handle:
    return Handle(f"{kind}_create", f"{kind}_destroy", *arguments)
