"""The parts of an answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from decant._native import DecantError

Message = dict[str, Any]


@dataclass(frozen=True)
class Thoughts:
    """A piece of the model's reasoning."""

    text: str


@dataclass(frozen=True)
class Text:
    """A piece of what the model says to the user."""

    text: str


@dataclass(frozen=True)
class ToolCall:
    """A whole call. `arguments` is a JSON object, as text."""

    id: str
    name: str
    arguments: str


Part = Thoughts | Text | ToolCall


class Reply:
    """An iterator over the parts of one answer, which the model starts on when it is first asked for one."""

    def __init__(self, pieces: Iterator[Part | Message]) -> None:
        self._pieces = pieces
        self._message: Message | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Part:
        piece = next(self._pieces)
        if isinstance(piece, dict):
            self._message = piece
            raise StopIteration
        return piece

    @property
    def message(self) -> Message:
        """The whole answer as OpenAI's API has it, fit to be added to the conversation. Waits for its end."""
        for _ in self:
            pass
        if self._message is None:
            raise DecantError("this answer failed or was interrupted, so it has no message")
        return self._message
