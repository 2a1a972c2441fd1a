"""Answers to conversations, and continuations of texts."""

import queue
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Self, TypeVar, Unpack

from decant._engine import Conversation, Engine
from decant._job import Event, Job, is_last
from decant._native import DecantError, reword
from decant._opening import warn
from decant.answers import Part, Reply, Result, Text
from decant.options import Name, Options, Settings
from decant.tokens import Prompt, Tokenizer

Input = TypeVar("Input")

# A signal that goes to another thread does not end a wait.
WAIT_SECONDS = 0.1


class Chat:
    """A compiled model with its tokenizer, its chat template and one cache. It makes one answer, or one batch, at a
    time: starting another ends an unfinished one."""

    def __init__(
        self,
        model: Name,
        template: str | None = None,
        *,
        draft_model: Name | None = None,
        mmproj: Name | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`template` is Jinja source, in place of the model's own. `draft_model` is a small one that drafts for it.
        `mmproj` is its projector, for images."""
        self._jobs: list[Job] = []
        self._engine: Engine | None = Engine(model, template, draft_model, mmproj, options)
        self.context_length = self._engine.context_length
        warn(self._engine.notices)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._open_engine().tokenizer

    def reply(self, messages: Conversation, **settings: Unpack[Settings]) -> Reply:
        """The answer to a whole conversation, in its thoughts, text and tool calls. A plain string is a user's message.
        Turns that the cache holds are not read again."""
        messages = messages if isinstance(messages, str) else list(messages)
        return Reply(self._answer(lambda engine: engine.chat_jobs(messages, settings)))

    def stream(self, messages: Conversation, **settings: Unpack[Settings]) -> Iterator[str]:
        """Yields all that the model says to the same, piece by piece, with its markers of thoughts and calls."""
        with closing(self._answer(lambda engine: engine.chat_jobs(messages, settings, in_parts=False))) as pieces:
            yield from (piece.text for piece in pieces if isinstance(piece, Text))

    def complete(self, prompt: Prompt, **settings: Unpack[Settings]) -> Reply:
        """What follows a text, or its token ids, with no chat template."""
        return Reply(self._answer(lambda engine: engine.completion_jobs(prompt, settings)))

    def batch(self, conversations: Iterable[Conversation], **settings: Unpack[Settings]) -> list[Result]:
        """The answers to many conversations, in their order. They share their passes over the weights."""
        return self._results(conversations, partial(self._open_engine().chat_jobs, settings=settings))

    def complete_batch(self, prompts: Iterable[Prompt], **settings: Unpack[Settings]) -> list[Result]:
        """The same for texts to continue."""
        return self._results(prompts, partial(self._open_engine().completion_jobs, settings=settings))

    def _open_engine(self) -> Engine:
        if not self._engine:
            raise ValueError("the chat is closed")
        return self._engine

    def _answer(self, make_jobs: Callable[[Engine], list[Job]]) -> Generator[Part | Result, None, None]:
        with closing(self._events(make_jobs(self._open_engine()))) as events:
            for _, event in events:
                if isinstance(event, Exception):
                    raise event
                yield event

    def _results(self, inputs: Iterable[Input], make_jobs: Callable[[Input], list[Job]]) -> list[Result]:
        """All are checked before the first is run, so that a long batch does not fail near its end."""
        if isinstance(inputs, str):
            raise TypeError("a batch is a list, and not one string")
        jobs = []
        for index, item in enumerate(inputs):
            try:
                jobs += make_jobs(item)
            except DecantError as error:
                raise _blamed(error, index) from None
        results = {}
        with closing(self._events(jobs)) as events:
            for index, event in events:
                if isinstance(event, Exception):
                    raise _blamed(event, index)
                if isinstance(event, Result):
                    results[index] = event
        return [results[index] for index in range(len(jobs))]

    def _events(self, jobs: list[Job]) -> Generator[tuple[int, Event], None, None]:
        """Runs the jobs, and yields each event with the index of its own. To close this cancels them."""
        scheduler = self._open_engine().scheduler
        inbox: queue.SimpleQueue[tuple[int, list[Event]]] = queue.SimpleQueue()
        for index, job in enumerate(jobs):
            job.listener = partial(_post, inbox, index)
        _cancel(self._jobs)
        self._jobs = jobs
        try:
            scheduler.add(jobs)
            unfinished = len(jobs)
            while unfinished:
                scheduler.check_process()
                try:
                    index, events = inbox.get(timeout=WAIT_SECONDS)
                except queue.Empty:
                    continue
                if is_last(events[-1]):
                    unfinished -= 1
                for event in events:
                    self._warn_if_cut_off(event)
                    yield index, event
        finally:
            _cancel(jobs)

    def _warn_if_cut_off(self, event: Event) -> None:
        if isinstance(event, Result) and event.stop == "context_full":
            notice = f"the answer stopped, as the context of {self.context_length} tokens is full"
            warnings.warn(reword(f"{notice}; the option context_length sets its length"), stacklevel=1)

    def close(self) -> None:
        engine, self._engine = self._engine, None
        self._jobs = []
        if engine:
            engine.scheduler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _post(inbox: queue.SimpleQueue[tuple[int, list[Event]]], index: int, events: list[Event]) -> None:
    inbox.put((index, events))


def _cancel(jobs: Iterable[Job]) -> None:
    for job in jobs:
        job.cancel()


def _blamed(error: Exception, index: int) -> Exception:
    if not isinstance(error, DecantError):
        return error
    return DecantError(f"item {index} of the batch: {error}", error.status)
