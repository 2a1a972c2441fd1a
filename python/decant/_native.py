"""The part of decant.h that the module uses, for ctypes."""

import ctypes
import importlib.util
import re
from collections.abc import Mapping
from ctypes import CFUNCTYPE, c_bool, c_char, c_char_p, c_float, c_int, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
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
    "pooling": ("none", "mean", "cls", "last"),
    "rope_scaling": ("none", "linear", "yarn"),
    "spec_type": ("none", "ngram", "draft", "mtp"),
}
# The options for which 0 is a value, and not the default. The library takes that value as DECANT_YARN_ZERO.
YARN_REALS = ("yarn_ext_factor", "yarn_attn_factor", "yarn_beta_fast", "yarn_beta_slow")
YARN_ZERO = 1e-30

Progress = CFUNCTYPE(c_bool, c_void_p, c_uint64, c_uint64)
Notice = CFUNCTYPE(None, c_void_p, c_char_p)
OnText = CFUNCTYPE(c_bool, c_void_p, c_void_p, c_size_t)
OnToolCall = CFUNCTYPE(c_bool, c_void_p, c_char_p, c_char_p, c_char_p)
Cancelled = CFUNCTYPE(c_bool, c_void_p)


def reword(message: str) -> str:
    """A message of the library's, with the way out as a user of the module takes it."""
    message = re.sub(r"the option (\w+) set to (\w+)", r'\1="\2"', message)
    message = re.sub(r"the option (\w+)", r"the keyword \1", message)
    message = re.sub(r"decant_list\(DECANT_LIST_(\w+)\)", lambda kind: f"`decant list {kind[1].lower()}`", message)
    message = message.replace("use an embedder", "use read_model or convert")
    if "there is no chat template" in message:
        message += "; give one with the keyword template"
    return message


class DecantError(RuntimeError):
    """The library's refusal. `status` is a word such as "bad_input" or "unsupported"."""

    def __init__(self, message: str, status: str = "failed") -> None:
        super().__init__(message)
        self.status = status


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1020))


class Growing(ctypes.Structure):
    """A struct that starts with its own size."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)

    def update(self, settings: Mapping[str, Any], allowed: frozenset[str]) -> None:
        for name, value in settings.items():
            if name not in allowed:
                raise TypeError(f"unknown option '{name}'; there are {', '.join(sorted(allowed))}")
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
    )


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
        if "logit_bias" in settings:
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
        ("on_token", c_void_p),
        ("on_text", OnText),
        ("cancelled", Cancelled),
        ("answer", c_void_p),
    )


class AnswerOptions(Growing):
    _fields_ = (
        ("size", c_size_t),
        ("stops", ctypes.POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("user", c_void_p),
        ("on_thoughts", OnText),
        ("on_text", OnText),
        ("on_tool_call", OnToolCall),
    )


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(HOME / "lib/libdecant.so.0"))


def thread_limit() -> int:
    return int(_library().decant_thread_limit())


def openvino_libraries() -> list[Path]:
    """The library that `import openvino` would load, if that is pip's package. Importing takes much longer."""
    package = importlib.util.find_spec("openvino")
    if not package or not package.origin:
        return []
    return list(Path(package.origin).parent.glob("libs/libopenvino.so.*"))


@cache
def load_openvino() -> None:
    """Has libdecant run on this Python's OpenVINO, so that a later import brings no second one."""
    for library in openvino_libraries():
        ctypes.CDLL(str(library))


def call(name: str, *arguments: Any) -> c_void_p:
    """Calls decant_NAME, whose arguments are all pointers. The result means something only if it is a pointer too."""
    function = getattr(_library(), f"decant_{name}")
    function.restype = c_void_p
    return c_void_p(function(*(ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments)))


def checked(name: str, *arguments: Any) -> c_void_p:
    """The same for a function whose last argument is a decant_error."""
    error = Error()
    result = call(name, *arguments, error)
    if error.status:
        raise DecantError(reword(error.message.decode(errors="replace")), STATUSES[error.status])
    return result
