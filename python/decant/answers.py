"""The parts of an answer, and the whole."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Literal, Self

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


@dataclass(frozen=True, slots=True)
class Logprob:
    """A token, and the natural logarithm of the probability that the model gave it, before any mask or sampling."""

    id: int
    piece: bytes  # which may be part of a character
    logprob: float
    top: "tuple[Logprob, ...]" = ()  # the likeliest tokens in its place, in order

    @property
    def text(self) -> str:
        return self.piece.decode(errors="replace")


Part = Thoughts | Text | ToolCall | Logprob
Stop = Literal["end", "max_tokens", "context_full", "cancelled", "stop_text"]  # in the order of decant_stop


@dataclass(frozen=True)
class Result:
    """A whole answer."""

    message: Message  # as OpenAI's API has it, fit to be added to the conversation
    stop: Stop
    seed: int  # with which the answer can be repeated
    prompt_tokens: int
    cached_tokens: int  # of the prompt, which were not read again
    completion_tokens: int  # counting one that ended the answer
    prompt_seconds: float
    completion_seconds: float
    logprobs: list[Logprob]  # if they were asked for

    @property
    def text(self) -> str:
        return self.message["content"] or ""

    @property
    def thoughts(self) -> str:
        return str(self.message.get("reasoning_content", ""))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [ToolCall(id=call["id"], **call["function"]) for call in self.message.get("tool_calls", [])]

    @property
    def finish_reason(self) -> Literal["stop", "length", "tool_calls"]:
        """As OpenAI's API has it."""
        if self.stop in ("max_tokens", "context_full", "cancelled"):
            return "length"
        return "tool_calls" if "tool_calls" in self.message else "stop"


class Reply:
    """An iterator over the parts of one answer, which the model starts on when it is first asked for one."""

    def __init__(self, pieces: Generator[Part | Result, None, None]) -> None:
        self._pieces = pieces
        self._result: Result | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Part:
        piece = next(self._pieces)
        if isinstance(piece, Result):
            self._result = piece
            self._pieces.close()
            raise StopIteration
        return piece

    @property
    def result(self) -> Result:
        """Waits for the answer's end."""
        for _ in self:
            pass
        if self._result is None:
            raise DecantError("this answer failed or was interrupted, so it has no message")
        return self._result

    @property
    def message(self) -> Message:
        return self.result.message
