"""What /metrics shows, and the log's line for each answer. Neither holds a word of any request."""

import logging
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from decant.answers import Result

SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)

log = logging.getLogger("decant.server")


class Metrics:
    """Each application has a registry of its own, so that a process can hold several."""

    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("decant_requests", "Requests answered", ["path", "status"], registry=registry)
        self.request_seconds = Histogram(
            "decant_request_seconds", "Time to a request's end", ["path"], buckets=SECONDS, registry=registry
        )
        self.first_token_seconds = Histogram(
            "decant_first_token_seconds", "Time to an answer's first part", buckets=SECONDS, registry=registry
        )
        self.answers = Counter("decant_answers", "Answers, by why they ended", ["stop"], registry=registry)
        self.prompt_tokens = Counter(
            "decant_prompt_tokens", "Tokens of prompts and of embedded texts", registry=registry
        )
        self.cached_tokens = Counter("decant_cached_tokens", "Of those, the ones not read again", registry=registry)
        self.completion_tokens = Counter("decant_completion_tokens", "Tokens made", registry=registry)
        self.running = Gauge("decant_running", "Answers or embeddings being made", registry=registry)
        self.waiting = Gauge("decant_waiting", "Those that wait for their turn", registry=registry)
        self.cache_bytes = Gauge("decant_cache_bytes", "Memory that the cache holds", registry=registry)

    def count_answer(self, result: Result) -> None:
        self.answers.labels(result.stop).inc()
        self.prompt_tokens.inc(result.prompt_tokens)
        self.cached_tokens.inc(result.cached_tokens)
        self.completion_tokens.inc(result.completion_tokens)
        log.info(
            "prompt: %d tokens, %d cached, in %.2f s | answer: %d tokens in %.2f s | %s | seed %d",
            result.prompt_tokens,
            result.cached_tokens,
            result.prompt_seconds,
            result.completion_tokens,
            result.completion_seconds,
            result.stop,
            result.seed,
        )


class RequestCounter:
    """A path that is no endpoint counts as "other", since each label takes memory for good."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status = 500
        start = time.monotonic()

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            path = scope["route"].path if "route" in scope else "other"
            self._metrics.requests.labels(path, status).inc()
            self._metrics.request_seconds.labels(path).observe(time.monotonic() - start)
