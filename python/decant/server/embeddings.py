"""/v1/embeddings"""

import base64
from functools import partial
from typing import Any

from starlette.responses import Response

from decant._native import DecantError, reword
from decant.embeddings import Batch, Embedder, normalized
from decant.server import limits, wire
from decant.server.bodies import EmbeddingBody, each_text
from decant.server.errors import bad_request
from decant.server.metrics import Metrics
from decant.server.turns import Turns


class EmbeddingEndpoint:
    def __init__(self, embedder: Embedder, name: str, max_queue: int, metrics: Metrics, *, truncate: bool) -> None:
        if embedder.pooling == "none":
            message = "the API has one vector for a text, so the model needs a pooling; see the option pooling"
            raise DecantError(reword(message), "bad_argument")
        self.embedder = embedder
        self._frame = embedder.tokenizer.encode("")
        self._name = name
        self._truncate = truncate
        self._turns = Turns(max_queue, metrics)

    def close(self) -> None:
        self._turns.close()
        self.embedder.close()

    async def respond(self, body: EmbeddingBody) -> Response:
        texts = each_text(body.input)
        self._check(body, texts)
        encode = partial(self.embedder._encode, texts, truncate=self._truncate)
        vectors, usage = await self._turns.take(encode, partial(self._embed, body=body))
        data = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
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
