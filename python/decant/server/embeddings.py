"""/v1/embeddings"""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.responses import Response

from decant._native import DecantError, reword
from decant.embeddings import Batch, Embedder, in_batches, normalized
from decant.server import limits, wire
from decant.server.bodies import EmbeddingBody, each_text
from decant.server.errors import bad_request, queue_is_full
from decant.server.metrics import Metrics


class EmbeddingEndpoint:
    """Requests take turns batch by batch, so a long one holds up no other, and ends soon after its client leaves."""

    def __init__(self, embedder: Embedder, name: str, max_queue: int, metrics: Metrics, *, truncate: bool) -> None:
        if embedder.pooling == "none":
            message = "the API has one vector for a text, so the model needs a pooling; see the option pooling"
            raise DecantError(reword(message), "bad_argument")
        self.embedder = embedder
        self._frame = embedder.tokenizer.encode("")
        self._name = name
        self._max_queue = max_queue
        self._metrics = metrics
        self._truncate = truncate
        self._count = 0  # of requests, the running one included
        self._thread = ThreadPoolExecutor(1, "decant-embed")
        metrics.running.set_function(lambda: min(self._count, 1))
        metrics.waiting.set_function(lambda: max(self._count - 1, 0))

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self.embedder.close()

    async def respond(self, body: EmbeddingBody) -> Response:
        texts = each_text(body.input)
        self._check(body, texts)
        if self._count > self._max_queue:
            raise queue_is_full()
        self._count += 1
        try:
            encoded = await asyncio.to_thread(self.embedder._encode, texts, truncate=self._truncate)
            vectors = []
            for batch in in_batches(encoded):
                vectors += await asyncio.get_running_loop().run_in_executor(self._thread, self._embed, batch, body)
        finally:
            self._count -= 1
        tokens = sum(map(len, encoded))
        self._metrics.prompt_tokens.inc(tokens)
        data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return await wire.list_response({"object": "list", "model": self._name, "usage": usage}, "data", data)

    def _check(self, body: EmbeddingBody, texts: list[Any]) -> None:
        if len(texts) > limits.EMBEDDING_INPUTS:
            raise bad_request("input", f"has {len(texts)} texts, and the most is {limits.EMBEDDING_INPUTS}")
        if not all(isinstance(text, str) or self._is_framed(text) for text in texts):
            cause = f"this model's texts start or end with the tokens {self._frame}, so these ids seem to be another's"
            raise bad_request("input", f"{cause}; send text, as LangChain does with check_embedding_ctx_length=False")
        if body.dimensions and body.dimensions > self.embedder.size:
            raise bad_request("dimensions", f"this model's vectors have only {self.embedder.size}")

    def _is_framed(self, tokens: list[int]) -> bool:
        """Some clients encode texts with OpenAI's vocabulary, which would give vectors of nonsense."""
        return all(token in (tokens[0], tokens[-1]) for token in self._frame)

    def _embed(self, batch: Batch, body: EmbeddingBody) -> list[Any]:
        vectors = [normalized(vector[: body.dimensions]) for vector in self.embedder._run(batch)]
        if body.encoding_format == "base64":
            return [base64.b64encode(vector.astype("<f4").tobytes()).decode() for vector in vectors]
        return [vector.tolist() for vector in vectors]
