"""Text to token ids, and back."""

import ctypes
import operator
from array import array
from collections.abc import Iterable
from ctypes import c_size_t, c_void_p
from typing import Self, Unpack

from decant._native import (
    DecantError,
    GrammarToken,
    Handle,
    address,
    call,
    checked,
    checked_tokens,
    create,
    number,
    utf8,
)
from decant._native import Options as NativeOptions
from decant._opening import collect_notices, native_options, open_model, warn
from decant.options import Name, Options

NO_BOS, NO_PARSE_SPECIAL = 1, 2  # DECANT_ENCODE_*

Prompt = str | Iterable[int]  # a text, or its token ids


class Tokenizer:
    """A model's vocabulary. It needs no weights and no OpenVINO, and threads may share it."""

    def __init__(self, model: Name, **options: Unpack[Options]) -> None:
        native = native_options(options)
        notices = collect_notices(native)
        self.handle = create("tokenizer", open_model(model, native), native)
        warn(notices)

    @classmethod
    def _of(cls, model: Handle, options: NativeOptions) -> Self:
        tokenizer = cls.__new__(cls)
        tokenizer.handle = create("tokenizer", model, options)
        return tokenizer

    def encode(self, text: str, *, add_bos: bool | None = None, parse_special: bool | None = None) -> list[int]:
        """By default with the BOS and EOS that the model asks for, and with a control token for its spelling."""
        flags = 0
        if add_bos is False:
            flags |= NO_BOS
        if parse_special is False:
            flags |= NO_PARSE_SPECIAL
        return self._encode(text, flags).tolist()

    def decode(self, tokens: Iterable[int]) -> str:
        """Their pieces, joined. A control token has none."""
        return b"".join(map(self.piece, tokens)).decode(errors="replace")

    def piece(self, token: int) -> bytes:
        """The bytes that a token stands for, which may be part of a character."""
        piece = self._find_piece(_token_array([token])[0])
        if piece is None:
            raise DecantError(f"token {token} is outside the vocabulary", "bad_input")
        return piece

    def _find_piece(self, token: int) -> bytes | None:
        length = c_size_t()
        piece = call("tokenizer_piece", self.handle, token, ctypes.byref(length))
        return ctypes.string_at(piece, length.value) if piece else None

    def _encode(self, text: str, flags: int = 0) -> "array[int]":
        if not isinstance(text, str):
            raise TypeError(f"a text is a str, and not {type(text).__name__}")
        data = utf8(text)
        return checked_tokens("tokenizer_encode", self.handle, data, c_size_t(len(data)), flags)

    def _tokens_of(self, prompt: Prompt) -> "array[int]":
        if isinstance(prompt, bytes):  # which would pass for ids
            raise TypeError("a text is a str, and not bytes")
        return self._encode(prompt) if isinstance(prompt, str) else _token_array(prompt)

    def _truncate(self, tokens: "array[int]", limit: int) -> None:
        count = c_size_t(len(tokens))
        del tokens[number("tokenizer_truncate", c_size_t, self.handle, address(tokens), count, c_size_t(limit)) :]


def _token_array(tokens: Iterable[int]) -> "array[int]":
    try:
        return array("i", map(operator.index, tokens))
    except OverflowError:
        raise DecantError("a token is outside the vocabulary, as its id has more than 31 bits", "bad_input") from None


def tokenize(
    model: Name,
    text: str,
    *,
    add_bos: bool | None = None,
    parse_special: bool | None = None,
    **options: Unpack[Options],
) -> list[int]:
    """What `decant tokenize` prints. For more than one text, keep a `Tokenizer`."""
    return Tokenizer(model, **options).encode(text, add_bos=add_bos, parse_special=parse_special)


def grammar_vocabulary(tokenizer: c_void_p, size: int) -> tuple[list[bytes], list[int]]:
    """Of the first `size` tokens: what each adds to an answer, and the ids of those that end one."""
    count = c_size_t()
    memory = checked("grammar_vocabulary", tokenizer, ctypes.byref(count))
    try:
        tokens = ctypes.cast(memory, ctypes.POINTER(GrammarToken))[: min(count.value, size)]
        pieces = [ctypes.string_at(token.text, token.length) for token in tokens]
        return pieces, [id for id, token in enumerate(tokens) if token.ends_answer]
    finally:
        call("free", memory)
