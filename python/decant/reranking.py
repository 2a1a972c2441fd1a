"""Scores for how well documents answer a query."""

import ctypes
import threading
from collections.abc import Iterable, Sequence
from ctypes import c_bool, c_float, c_int32, c_size_t, c_void_p
from typing import Self, Unpack

from decant._native import address, call, checked, checked_tokens, create, load_openvino, number, too_long, utf8
from decant._opening import collect_notices, native_options, open_model, warn
from decant.embeddings import Batch, in_batches
from decant.options import Name, Options

Ranking = list[tuple[int, float]]  # documents' indexes and their scores, best first


class Reranker:
    """A compiled model that scores pairs of a query and a document. Threads may share it, and then take turns."""

    def __init__(self, model: Name, **options: Unpack[Options]) -> None:
        native = native_options(options)
        notices = collect_notices(native)
        opened = open_model(model, native)
        load_openvino()
        self._encoding = threading.Lock()  # apart, so that one thread's texts do not wait for another's scores
        self._scoring = threading.Lock()
        self._handle = create("reranker", opened, native)
        self.context_length = number("reranker_capacity", c_int32, self._handle)
        warn(notices)

    def score(self, query: str, documents: Iterable[str], *, truncate: bool | None = None) -> list[float]:
        """llama.cpp's score for each document, in their order: a logit, or for Qwen3 a probability.

        A pair that is longer than the context is refused before any is run, unless `truncate` is set."""
        if isinstance(documents, str):
            raise TypeError("the documents are a list of texts, and not one str")
        pairs = self._encode(query, documents, truncate=bool(truncate))
        return [score for batch in in_batches(pairs) for score in self._run(batch)]

    def rerank(
        self, query: str, documents: Iterable[str], *, top_n: int | None = None, truncate: bool | None = None
    ) -> Ranking:
        """The index and the score of the best `top_n` documents, or of all, best first."""
        if top_n is not None and top_n < 0:
            raise ValueError(f"top_n cannot be {top_n}")
        return ranking(self.score(query, documents, truncate=truncate))[:top_n]

    def _open_handle(self) -> c_void_p:
        """For one who holds either lock."""
        if not self._handle:
            raise ValueError("the reranker is closed")
        return self._handle

    def _encode(self, query: str, documents: Iterable[str], *, truncate: bool) -> Batch:
        query_arguments = _text_arguments(query)
        pairs: Batch = []
        for index, document in enumerate(documents):
            texts = *query_arguments, *_text_arguments(document)
            with self._encoding:
                tokens = checked_tokens("reranker_encode", self._open_handle(), *texts, c_bool(truncate))
            if len(tokens) > self.context_length:
                what = f"the query with the document at index {index}"
                raise too_long(what, len(tokens), self.context_length, "have them cut with the option truncate")
            pairs.append(tokens)
        return pairs

    def _run(self, batch: Batch) -> list[float]:
        pairs = (c_void_p * len(batch))(*map(address, batch))
        counts = (c_size_t * len(batch))(*map(len, batch))
        with self._scoring:
            floats = checked("reranker_score", self._open_handle(), pairs, counts, c_size_t(len(batch)))
        scores: list[float] = ctypes.cast(floats, ctypes.POINTER(c_float))[: len(batch)]
        call("free", floats)
        return scores

    def close(self) -> None:
        with self._encoding, self._scoring:
            self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _text_arguments(text: str) -> tuple[bytes, c_size_t]:
    if not isinstance(text, str):
        raise TypeError(f"a text is a str, and not {type(text).__name__}")
    data = utf8(text)
    return data, c_size_t(len(data))


def ranking(scores: Sequence[float]) -> Ranking:
    """Equal scores keep their order."""
    return sorted(enumerate(scores), key=lambda ranked: -ranked[1])


def rerank(
    model: Name,
    query: str,
    documents: Iterable[str],
    *,
    top_n: int | None = None,
    truncate: bool | None = None,
    **options: Unpack[Options],
) -> Ranking:
    """As `Reranker.rerank`, with a model that is loaded for this call alone."""
    with Reranker(model, **options) as reranker:
        return reranker.rerank(query, documents, top_n=top_n, truncate=truncate)
