"""Holding an answer to a grammar, with llguidance."""

from collections.abc import Mapping
from ctypes import c_void_p
from dataclasses import dataclass
from typing import Any, Protocol

from decant._native import DecantError


@dataclass(frozen=True)
class Constraint:
    schema: Mapping[str, Any] | None = None
    regex: str | None = None
    grammar: str | None = None  # GBNF
    tool_choice: str | Mapping[str, Any] = "auto"
    parallel_tool_calls: bool = True


class Matcher(Protocol):
    def copy(self) -> "Matcher": ...
    def fill_mask(self, address: int, word_count: int) -> bool: ...
    def accept(self, token: int) -> None: ...


class Grammars:
    def __init__(self, tokenizer: c_void_p, vocabulary_size: int) -> None:
        self._tokenizer = tokenizer
        self._vocabulary_size = vocabulary_size

    def prepare(self) -> None:
        """Does now what the first grammar would have to."""

    def compile(self, constraint: Constraint, template: c_void_p | None, conversation: bytes | None) -> Matcher | None:
        if constraint != Constraint():
            raise DecantError("an answer cannot be held to a grammar", "unsupported")
        return None
