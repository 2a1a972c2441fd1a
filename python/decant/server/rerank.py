"""/v1/rerank, in the form of Jina and Cohere, and in that of Text Embeddings Inference, as llama-server has them."""

from functools import partial
from typing import Any

from starlette.responses import Response

from decant.reranking import Reranker, ranking
from decant.server import limits, wire
from decant.server.bodies import Passage, RerankBody
from decant.server.errors import bad_request
from decant.server.metrics import Metrics
from decant.server.turns import Turns

RERANK_PATHS = "/v1/rerank", "/v1/reranking", "/rerank", "/reranking", "/v2/rerank"


def _text_of(passage: str | Passage) -> str:
    return passage if isinstance(passage, str) else passage.text


def _read_texts(body: RerankBody) -> tuple[str, list[str]]:
    """The query and the documents."""
    if body.documents and body.texts:
        raise bad_request("texts", "is another name for documents; give only one of the two")
    query = _text_of(body.query)
    documents = [_text_of(passage) for passage in body.documents or body.texts or ()]
    if not documents:
        raise bad_request("documents", "is required")
    if len(query) * len(documents) > limits.QUERY_CHARACTERS:
        raise bad_request("query", f"is read with each document, which makes over {limits.QUERY_CHARACTERS} characters")
    return query, documents


class RerankEndpoint:
    def __init__(self, reranker: Reranker, name: str, max_queue: int, metrics: Metrics, *, truncate: bool) -> None:
        self.reranker = reranker
        self._name = name
        self._truncate = truncate
        self._turns = Turns(max_queue, metrics)

    def close(self) -> None:
        self._turns.close()
        self.reranker.close()

    async def respond(self, body: RerankBody) -> Response:
        query, documents = _read_texts(body)
        truncate = self._truncate if body.truncate is None else body.truncate
        encode = partial(self.reranker._encode, query, documents, truncate=truncate)
        scores, usage = await self._turns.take(encode, self.reranker._run)

        results = []
        for index, score in ranking(scores)[: body.top_n]:
            result: dict[str, Any] = {"index": index, "score" if body.texts else "relevance_score": score}
            if body.return_text:
                result["text"] = documents[index]
            if body.return_documents:
                result["document"] = {"text": documents[index]}
            results.append(result)
        if body.texts:
            return wire.json_response(results)
        return await wire.list_response({"object": "list", "model": self._name, "usage": usage}, "results", results)
