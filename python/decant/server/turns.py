"""How requests for embeddings or scores share their model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from decant.embeddings import Batch, in_batches
from decant.server.errors import queue_is_full
from decant.server.metrics import Metrics

Item = TypeVar("Item")


class Turns:
    """Requests take turns batch by batch, so a long one holds up no other, and ends soon after its client leaves."""

    def __init__(self, max_queue: int, metrics: Metrics) -> None:
        self._max_queue = max_queue
        self._metrics = metrics
        self._count = 0  # of requests, the running one included
        self._thread = ThreadPoolExecutor(1, "decant-embed")
        metrics.running.set_function(lambda: min(self._count, 1))
        metrics.waiting.set_function(lambda: max(self._count - 1, 0))

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    async def take(
        self, encode: Callable[[], Batch], run: Callable[[Batch], list[Item]]
    ) -> tuple[list[Item], dict[str, int]]:
        """Gives what `run` makes of each text, and the reply's `usage`."""
        if self._count > self._max_queue:
            raise queue_is_full()
        self._count += 1
        try:
            encoded = await asyncio.to_thread(encode)
            results = []
            for batch in in_batches(encoded):
                results += await asyncio.get_running_loop().run_in_executor(self._thread, run, batch)
        finally:
            self._count -= 1
        tokens = sum(map(len, encoded))
        self._metrics.prompt_tokens.inc(tokens)
        return results, {"prompt_tokens": tokens, "total_tokens": tokens}
