"""One answer in the making: a decant_request, and what its callbacks have given."""

import ctypes
import json
import typing
from array import array
from collections.abc import Callable
from ctypes import c_bool
from dataclasses import dataclass
from typing import Any

from decant import _native
from decant._grammar import Matcher
from decant._native import Handle, address, checked, checked_text, create, handle_array, number
from decant.answers import Logprob, Message, Part, Result, Stop, Text, Thoughts, ToolCall
from decant.tokens import Tokenizer

STOPS = typing.get_args(Stop)

Event = Part | Result | Exception  # a job's last one is its result, or its error


def is_last(event: Event) -> bool:
    return isinstance(event, Result | Exception)


@dataclass(frozen=True)
class Plan:
    """What all answers to one prompt have in common."""

    tokenizer: Tokenizer
    prompt: "array[int]"
    images: list[Handle]
    max_tokens: int
    stops: list[bytes]
    top_logprobs: int | None  # None for no log-probabilities at all
    matcher: Matcher | None
    template: Handle | None  # with the conversation, to part the answer; or None to leave it as it is said
    conversation: bytes | None
    adapter_scales: "array[float] | None"  # None for the model's own


class Job:
    """Any thread may make one, or cancel it. Once it is queued, the rest is for the scheduler's thread."""

    def __init__(self, plan: Plan, sampling: _native.Sampling) -> None:
        self.is_cancelled = False
        self.events: list[Event] = []  # that the listener has not had
        self.listener: Callable[[list[Event]], object] | None = None
        self._plan = plan
        self._sampling = sampling
        self._matcher = plan.matcher.copy() if plan.matcher else None
        self._request: Handle | None = None
        self._failure: Exception | None = None  # of the matcher, since a callback cannot raise
        self._texts: list[str] = []
        self._logprobs: list[Logprob] = []
        self._answer: Handle | None = None
        if plan.template:
            callbacks = _native.AnswerOptions(
                user=id(self), on_thoughts=_on_thoughts, on_text=_on_text, on_tool_call=_on_tool_call
            )
            if plan.matcher:
                callbacks.constraint = ctypes.pointer(plan.matcher.constraint)
            self._answer = create("answer", plan.template, plan.tokenizer.handle, plan.conversation, callbacks)

    def cancel(self) -> None:
        """It ends within a moment, once the running step has."""
        self.is_cancelled = True

    def tell(self, events: list[Event]) -> None:
        listener = self.listener
        if is_last(events[-1]):
            self.listener = None  # which refers to this job, so both would wait for the collector of cycles
        if listener:
            listener(events)

    def submit(self, context: Handle) -> None:
        plan = self._plan
        generation = _native.Generation(
            prompt=address(plan.prompt),
            prompt_length=len(plan.prompt),
            images=handle_array(plan.images),
            image_count=len(plan.images),
            max_tokens=plan.max_tokens,
            sampling=ctypes.pointer(self._sampling),
            stops=(ctypes.c_char_p * len(plan.stops))(*plan.stops),
            stop_count=len(plan.stops),
            user=id(self),
        )
        if self._answer:
            generation.answer = self._answer.value
        else:
            generation.on_text = _on_text
        if self._matcher:
            generation.fill_mask = _fill_mask
            generation.on_token = _on_token
        if plan.top_logprobs is not None:
            generation.on_logprobs = _on_logprobs
            generation.top_logprobs = plan.top_logprobs
        if plan.adapter_scales:
            generation.adapter_scales = (ctypes.c_float * len(plan.adapter_scales))(*plan.adapter_scales)
        self._request = Handle("context_submit", "request_destroy", context, plan.tokenizer.handle, generation)

    def is_done(self) -> bool:
        return bool(number("request_done", c_bool, self._request))

    def end(self, failure: Exception | None = None) -> None:
        """Gives up its place in the context, and adds the last event."""
        try:
            last = failure or self._failure or self._result()
        except Exception as error:
            last = error.with_traceback(None)
        self.events.append(last)
        if self._request:
            self._request.close()
        self._answer = self._matcher = None

    def _result(self) -> Result:
        outcome = _native.Outcome(seed=self._sampling.seed)
        stop: Stop = "cancelled"
        if self._request:
            checked("request_outcome", self._request, outcome)
            if self.is_done():
                stop = STOPS[outcome.stop]
        return Result(
            message=self._message(),
            stop=stop,
            seed=outcome.seed,
            prompt_tokens=len(self._plan.prompt),
            cached_tokens=outcome.reused_tokens,
            completion_tokens=outcome.made_tokens,
            prompt_seconds=outcome.read_seconds,
            completion_seconds=outcome.made_seconds,
            logprobs=self._logprobs,
        )

    def _message(self) -> Message:
        if self._answer:
            return dict(json.loads(checked_text("answer_finish", self._answer)))
        return {"role": "assistant", "content": "".join(self._texts)}

    # ---- The library's callbacks ----

    def _add_thoughts(self, text: int, length: int) -> bool:
        self.events.append(Thoughts(ctypes.string_at(text, length).decode(errors="replace")))
        return True

    def _add_text(self, text: int, length: int) -> bool:
        self._texts.append(ctypes.string_at(text, length).decode(errors="replace"))
        self.events.append(Text(self._texts[-1]))
        return True

    def _add_tool_call(self, id: bytes, name: bytes, arguments: bytes) -> bool:
        self.events.append(ToolCall(id.decode(), name.decode(), arguments.decode()))
        return True

    def _add_logprobs(self, token: int, logprob: float, top: Any, top_count: int) -> None:
        likeliest = tuple(self._logprob(entry.token, entry.logprob) for entry in top[:top_count])
        self._logprobs.append(self._logprob(token, logprob, likeliest))
        self.events.append(self._logprobs[-1])

    def _logprob(self, token: int, logprob: float, top: tuple[Logprob, ...] = ()) -> Logprob:
        """A model may have more logits than its vocabulary has tokens."""
        return Logprob(id=token, piece=self._plan.tokenizer._find_piece(token) or b"", logprob=logprob, top=top)

    def _give_mask(self, mask: int, word_count: int) -> bool:
        assert self._matcher
        try:
            return self._matcher.fill_mask(mask, word_count)
        except Exception as error:
            self._failure = error
            return False

    def _accept_token(self, token: int) -> bool:
        assert self._matcher
        try:
            if not self._failure:
                self._matcher.accept(token)
        except Exception as error:
            self._failure = error
        return not self._failure


# Each is given its job as `user`.
_on_thoughts = _native.OnText(Job._add_thoughts)
_on_text = _native.OnText(Job._add_text)
_on_tool_call = _native.OnToolCall(Job._add_tool_call)
_on_logprobs = _native.OnLogprobs(Job._add_logprobs)
_fill_mask = _native.FillMask(Job._give_mask)
_on_token = _native.OnToken(Job._accept_token)
