"""Embeddings of whole texts."""

import ctypes
import threading
from array import array
from collections.abc import Iterable, Iterator, Sequence
from ctypes import c_int, c_int32, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any, Self, Unpack

from decant._native import CHOICES, DecantError, address, call, checked, create, load_openvino, number, too_long
from decant._opening import collect_notices, native_options, open_model, warn
from decant.options import Name, Options
from decant.tokens import Prompt, Tokenizer

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

# One call into the library takes about one pass over the weights, so that Ctrl-C and other threads get their turn.
BATCH_TOKENS = 512

Batch = list["array[int]"]


class Embedder:
    """A compiled model that makes a vector of each text. Threads may share it, and then take turns."""

    def __init__(self, model: Name, **options: Unpack[Options]) -> None:
        native = native_options(options)
        notices = collect_notices(native)
        opened = open_model(model, native)
        load_openvino()
        self._lock = threading.Lock()
        self._handle = create("embedder", opened, native)
        self.tokenizer = Tokenizer._of(opened, native)
        self.size = number("embedder_size", c_int32, self._handle)
        self.context_length = number("embedder_capacity", c_int32, self._handle)
        self.pooling = CHOICES["pooling"][number("embedder_pooling", c_int, self._handle) - 1]
        warn(notices)

    def embed(
        self, texts: str | Iterable[Prompt], *, normalize: bool | None = None, truncate: bool | None = None
    ) -> Any:
        """A NumPy vector for one text, or a row for each of many, of length 1 unless `normalize` is false. With no
        pooling, a text has a row for each token, and many texts give a list.

        A text that is longer than the context is refused before any is run, unless `truncate` is set."""
        import numpy as np

        if isinstance(texts, str):
            return self.embed([texts], normalize=normalize, truncate=truncate)[0]
        batches = in_batches(self._encode(texts, truncate=bool(truncate)))
        vectors = [vector for batch in batches for vector in self._run(batch)]
        if normalize is not False:
            vectors = [normalized(vector) for vector in vectors]
        if self.pooling == "none":
            return vectors
        return np.array(vectors, np.float32).reshape(len(vectors), self.size)

    def _encode(self, texts: Iterable[Prompt], *, truncate: bool) -> Batch:
        encoded: Batch = []
        for index, text in enumerate(texts):
            tokens = self.tokenizer._tokens_of(text)
            if truncate:
                self.tokenizer._truncate(tokens, self.context_length)
            if len(tokens) > self.context_length:
                way_out = "split it, or have it cut with the option truncate"
                raise too_long(f"the text at index {index}", len(tokens), self.context_length, way_out)
            if not tokens:
                raise DecantError(f"the text at index {index} has no tokens, and so no embedding", "bad_input")
            encoded.append(tokens)
        return encoded

    def _run(self, batch: Batch) -> "list[NDArray[float32]]":
        import numpy as np

        lengths = [len(tokens) for tokens in batch]
        texts = (c_void_p * len(batch))(*map(address, batch))
        counts = (c_size_t * len(batch))(*lengths)
        with self._lock:
            if not self._handle:
                raise ValueError("the embedder is closed")
            floats = checked("embedder_embed_batch", self._handle, texts, counts, c_size_t(len(batch)))
        row_count = sum(lengths) if self.pooling == "none" else len(batch)
        rows = np.empty((row_count, self.size), np.float32)
        ctypes.memmove(rows.ctypes.data, floats, rows.nbytes)
        call("free", floats)
        return np.split(rows, np.cumsum(lengths[:-1], dtype=int)) if self.pooling == "none" else list(rows)

    def close(self) -> None:
        with self._lock:
            self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def in_batches(texts: Sequence["array[int]"]) -> Iterator[Batch]:
    batch: Batch = []
    length = 0
    for tokens in texts:
        if batch and length + len(tokens) > BATCH_TOKENS:
            yield batch
            batch, length = [], 0
        batch.append(tokens)
        length += len(tokens)
    if batch:
        yield batch


def normalized(vectors: "NDArray[float32]") -> "NDArray[float32]":
    """One that is all zeros stays so."""
    import numpy as np

    lengths = np.linalg.norm(vectors.astype(np.float64), axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def embed(
    model: Name,
    texts: str | Iterable[Prompt],
    *,
    normalize: bool | None = None,
    truncate: bool | None = None,
    **options: Unpack[Options],
) -> Any:
    """As `Embedder.embed`, with a model that is loaded for this call alone."""
    with Embedder(model, **options) as embedder:
        return embedder.embed(texts, normalize=normalize, truncate=truncate)
