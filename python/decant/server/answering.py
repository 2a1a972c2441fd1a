"""Running one request's jobs from the event loop, and sending what they give, whole or as a stream."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from decant._engine import Engine
from decant._job import Event, Job
from decant.answers import Logprob, Part, Result, Text, Thoughts, ToolCall
from decant.server import wire
from decant.server.bodies import GenerationBody
from decant.server.errors import api_error, bad_request, queue_is_full
from decant.server.metrics import Metrics, log

Json = dict[str, Any]

# These make prompts and grammars, so that a long one holds up neither the event loop nor a step.
PREPARING_THREADS = 4


class Writer(Protocol):
    """Writes the choices of one request, in an endpoint's form."""

    id_prefix: str
    whole_object: str
    chunk_object: str

    def whole(self, index: int, result: Result) -> Json: ...

    def chunks(self, index: int, parts: Sequence[Part], result: Result | None) -> list[Json]:
        """For some parts of an answer, with the result if they are the last."""


def with_logprobs(parts: Sequence[Part]) -> Iterator[tuple[Text | Thoughts | ToolCall | None, list[Logprob]]]:
    """Each part that is said, with the tokens that came before it. Tokens whose text is held back come with None."""
    tokens: list[Logprob] = []
    for part in parts:
        if isinstance(part, Logprob):
            tokens.append(part)
        else:
            yield part, tokens
            tokens = []
    if tokens:
        yield None, tokens


class Answers:
    """The jobs of one request. Their events wait here, so a slow reader holds up no step."""

    def __init__(self, jobs: list[Job], count_per_prompt: int, metrics: Metrics) -> None:
        self.results: dict[int, Result] = {}
        self._jobs = jobs
        self._count_per_prompt = count_per_prompt
        self._metrics = metrics
        self._inbox: asyncio.Queue[tuple[int, list[Event]]] = asyncio.Queue()
        self._start = time.monotonic()
        self._unheard = set(range(len(jobs)))
        for index, job in enumerate(jobs):
            job.listener = partial(self._receive, index)

    def _receive(self, index: int, events: list[Event]) -> None:
        if index in self._unheard:
            self._unheard.remove(index)
            self._metrics.first_token_seconds.observe(time.monotonic() - self._start)
        if isinstance(events[-1], Result):
            self._metrics.count_answer(events[-1])
        self._inbox.put_nowait((index, events))

    def are_done(self) -> bool:
        return len(self.results) == len(self._jobs)

    async def take(self) -> tuple[int, list[Part], Result | None]:
        """One job's next parts. Raises its error."""
        index, events = await self._inbox.get()
        parts = [event for event in events if not isinstance(event, Result | Exception)]
        if isinstance(events[-1], Exception):
            raise events[-1]
        if isinstance(events[-1], Result):
            self.results[index] = events[-1]
        return index, parts, self.results.get(index)

    def cancel(self) -> None:
        for job in self._jobs:
            job.cancel()

    def usage(self) -> Json:
        """A prompt counts once, however many answers it has."""
        firsts = [result for index, result in self.results.items() if index % self._count_per_prompt == 0]
        prompt_tokens = sum(result.prompt_tokens for result in firsts)
        completion_tokens = sum(result.completion_tokens for result in self.results.values())
        return {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
            "prompt_tokens_details": {"cached_tokens": sum(result.cached_tokens for result in firsts)},
        }


class EventStream(StreamingResponse):
    """However it ends, its answers do."""

    def __init__(self, events: AsyncIterator[str], answers: Answers) -> None:
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # so that no proxy holds events back
        super().__init__(events, headers=headers, media_type="text/event-stream")
        self._answers = answers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._answers.cancel()


class Answerer:
    """Serves one event loop."""

    def __init__(
        self, engine: Engine, name: str, max_queue: int, metrics: Metrics, private_paths: Sequence[str]
    ) -> None:
        self.engine = engine
        self._name = name
        self._metrics = metrics
        self._private_paths = private_paths
        self._capacity = engine.scheduler.parallel + max_queue
        self._preparing = 0  # answers
        self._threads = ThreadPoolExecutor(PREPARING_THREADS, "decant-prepare")
        self._image_threads = ThreadPoolExecutor(PREPARING_THREADS, "decant-images")  # may all wait for the encoder
        metrics.running.set_function(lambda: engine.scheduler.running_count)
        metrics.waiting.set_function(lambda: engine.scheduler.waiting_count + self._preparing)
        metrics.cache_bytes.set_function(lambda: engine.scheduler.cache_bytes)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._image_threads.shutdown(cancel_futures=True)
        self.engine.scheduler.close()

    async def respond(
        self,
        body: GenerationBody,
        prompt_count: int,
        make_jobs: Callable[[], list[Job]],
        writer: Writer,
        *,
        with_images: bool = False,
    ) -> Response:
        """`make_jobs` gives `n` of them for each prompt."""
        count_per_prompt = body.n or 1
        threads = self._image_threads if with_images else self._threads
        jobs = await self._prepare(threads, make_jobs, prompt_count * count_per_prompt)
        answers = Answers(jobs, count_per_prompt, self._metrics)
        head = {"id": writer.id_prefix + secrets.token_hex(12), "created": int(time.time()), "model": self._name}
        try:
            self.engine.scheduler.dispatch = partial(_call_in_loop, asyncio.get_running_loop())
            self.engine.scheduler.add(jobs)
            if not body.stream:
                return await self._respond_whole(answers, head, writer)
            wants_usage = bool(body.stream_options and body.stream_options.include_usage)
            return await self._respond_in_chunks(answers, head, writer, wants_usage)
        except BaseException:
            answers.cancel()
            raise

    async def _prepare(self, threads: ThreadPoolExecutor, make_jobs: Callable[[], list[Job]], count: int) -> list[Job]:
        scheduler = self.engine.scheduler
        if count > self._capacity:
            raise bad_request("n", f"that makes {count} answers, and this server holds {self._capacity} at most")
        if scheduler.running_count + scheduler.waiting_count + self._preparing + count > self._capacity:
            raise queue_is_full()
        self._preparing += count
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, make_jobs)
        finally:
            self._preparing -= count

    async def _respond_whole(self, answers: Answers, head: Json, writer: Writer) -> Response:
        while not answers.are_done():
            await answers.take()
        fields = {**head, "object": writer.whole_object, "usage": answers.usage()}
        choices = (writer.whole(index, result) for index, result in sorted(answers.results.items()))
        return await wire.list_response(fields, "choices", choices)

    async def _respond_in_chunks(self, answers: Answers, head: Json, writer: Writer, wants_usage: bool) -> Response:
        """The status waits for the first events, so that a failure up to then still gets its own."""
        head = {**head, "object": writer.chunk_object}
        if wants_usage:
            head["usage"] = None

        async def next_events() -> str:
            choices = writer.chunks(*await answers.take())
            return "".join(wire.event({**head, "choices": [choice]}) for choice in choices)

        async def all_events(first: str) -> AsyncIterator[str]:
            yield first
            try:
                while not answers.are_done():
                    await asyncio.sleep(0)  # or a backlog would hold the loop, which would not notice a client leave
                    yield await next_events()
            except Exception as error:
                failure = api_error(error, self._private_paths)
                if failure.status_code == 500:
                    log.exception("a stream failed")
                yield wire.event(failure.body())
                return
            if wants_usage:
                yield wire.event({**head, "choices": [], "usage": answers.usage()})
            yield wire.END_OF_STREAM

        return EventStream(all_events(await next_events()), answers)


def _call_in_loop(loop: asyncio.AbstractEventLoop, deliver: Callable[[], None]) -> None:
    with suppress(RuntimeError):  # the loop was closed with answers running
        loop.call_soon_threadsafe(deliver)
