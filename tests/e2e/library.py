"""The text side of decant.h, as a caller in another language sees it."""

import ctypes
import json
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char, c_char_p, c_float, c_int32, c_size_t, c_uint32, c_void_p

from native import Library
from support import ROOT

BAD_INPUT, BAD_ARGUMENT, UNSUPPORTED = 1, 2, 3

api = Library(ROOT / "build/lib/libdecant.so", [ROOT / "include/decant.h", ROOT / "include/decant_images.h"], "decant_")


class Error(ctypes.Structure):
    _fields_ = [("status", c_int32), ("message", c_char * 1020)]


class TokenValue(ctypes.Structure):
    """A decant_logit_bias or a decant_logprob."""

    _fields_ = (("token", c_int32), ("value", c_float))


class Sampling(ctypes.Structure):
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
        ("logit_biases", POINTER(TokenValue)),
        ("logit_bias_count", c_size_t),
    )


class Generation(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("prompt", POINTER(c_int32)),
        ("prompt_length", c_size_t),
        ("max_tokens", c_size_t),
        ("sampling", c_void_p),
        ("stops", c_void_p),
        ("stop_count", c_size_t),
        ("user", c_void_p),
        ("on_token", CFUNCTYPE(c_bool, c_void_p, c_int32)),
        ("on_text", CFUNCTYPE(c_bool, c_void_p, POINTER(c_char), c_size_t)),
        ("cancelled", CFUNCTYPE(c_bool, c_void_p)),
        ("answer", c_void_p),
        ("fill_mask", CFUNCTYPE(c_bool, c_void_p, POINTER(c_uint32), c_size_t)),
        ("on_logprobs", CFUNCTYPE(None, c_void_p, c_int32, c_float, POINTER(TokenValue), c_size_t)),
        ("top_logprobs", c_size_t),
        ("images", c_void_p),
        ("image_count", c_size_t),
        ("adapter_scales", POINTER(c_float)),
    )

    def __init__(self, prompt, **callbacks):
        typed = {name: dict(self._fields_)[name](function) for name, function in callbacks.items()}
        super().__init__(ctypes.sizeof(self), prompt, len(prompt), **typed)


class AnswerOptions(ctypes.Structure):
    ON_TEXT = CFUNCTYPE(c_bool, c_void_p, POINTER(c_char), c_size_t)
    ON_CALL = CFUNCTYPE(c_bool, c_void_p, c_char_p, c_char_p, c_char_p)
    _fields_ = (
        ("size", c_size_t),
        ("stops", POINTER(c_char_p)),
        ("stop_count", c_size_t),
        ("user", c_void_p),
        ("on_thoughts", ON_TEXT),
        ("on_text", ON_TEXT),
        ("on_tool_call", ON_CALL),
    )


class Outcome(ctypes.Structure):
    END, CALLER, TEXT = 0, 3, 4
    _fields_ = (
        ("size", c_size_t),
        ("stop", c_int32),
        ("seed", c_uint32),
        ("reused_tokens", c_size_t),
        ("read_tokens", c_size_t),
        ("made_tokens", c_size_t),
        ("read_seconds", ctypes.c_double),
        ("made_seconds", ctypes.c_double),
        ("drafted_tokens", c_size_t),
        ("accepted_tokens", c_size_t),
    )


class Refusal(Exception):
    def __init__(self, error):
        super().__init__(error.message.decode(errors="replace"))
        self.status = error.status


def checked(function, *args):
    error = Error()
    result = function(*args, ctypes.byref(error))
    if error.status:
        raise Refusal(error)
    return result


@contextmanager
def opened(path):
    model = checked(api.model_open, bytes(path))
    try:
        yield model
    finally:
        api.model_close(model)


@contextmanager
def made(kind, model, argument=None):
    """A tokenizer, a template or a context."""
    handle = checked(getattr(api, f"{kind}_create"), model, argument)
    try:
        yield handle
    finally:
        getattr(api, f"{kind}_destroy")(handle)


def render(source, variables):
    return render_json(source, json.dumps(variables))


def render_json(source, conversation):
    function = api.template_render
    function.restype = c_void_p  # to be freed
    with made("template", None, source.encode()) as template:
        address = checked(function, template, None, conversation.encode())
    text = ctypes.string_at(address)
    api.free(address)
    return text.decode()


def encode(model, tokenizer, source, variables):
    """The tokens of a prompt. With no `source`, the model's own template makes it."""
    count = c_size_t()
    with made("template", model, source and source.encode()) as template:
        address = checked(api.template_encode, template, tokenizer, json.dumps(variables).encode(), ctypes.byref(count))
    ids = list((c_int32 * count.value).from_address(address))
    api.free(address)
    return ids
