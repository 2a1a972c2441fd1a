"""llama.cpp's libmtmd, through llama-cpp-python: the oracle for images.

A prompt is text in which each `MARKER` stands for the next image, and an image is the bytes of a file."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp import mtmd_cpp as mtmd
from numpy.typing import NDArray

from tools import oracle

MARKER = "<__media__>"
mtmd.mtmd_helper_log_set(oracle.log_callback, ctypes.c_void_p())


@dataclass
class Slice:
    """One run of the encoder."""

    pixels: NDArray[np.float32]  # normalised: [3, height, width]
    embeddings: NDArray[np.float32]  # [tokens, width]


Chunk = list[int] | Slice  # text, with the markers of the images beside it; or a part of an image


@dataclass
class Answer:
    chunks: list[Chunk] = field(default_factory=list)
    prompt_logits: list[NDArray[np.float32]] = field(default_factory=list)  # of each chunk of text: [tokens, words]
    tokens: list[int] = field(default_factory=list)  # greedy; they go on past the end of the turn
    logits: list[NDArray[np.float32]] = field(default_factory=list)  # those that each of them was picked from


class _Tensor(ctypes.Structure):
    """The start of a ggml_tensor."""


_Tensor._fields_ = [
    ("type", ctypes.c_int32),
    ("buffer", ctypes.c_void_p),
    ("shape", ctypes.c_int64 * 4),
    ("strides", ctypes.c_size_t * 4),
    ("op_params_and_flags", ctypes.c_int32 * 18),
    ("sources", ctypes.POINTER(_Tensor) * 10),
    ("view", ctypes.c_void_p * 2),
    ("data", ctypes.POINTER(ctypes.c_float)),
    ("name", ctypes.c_char * 64),
]


class Projector:
    """A model and its mmproj, loaded once: see `load`."""

    def __init__(self, model: Any, mmproj: Path, **fields: int) -> None:
        self.model = model
        self._pixels: NDArray[np.float32] | None = None
        self._stops_at_pixels = False
        params = mtmd.mtmd_context_params_default()
        params.use_gpu = params.print_timings = params.warmup = False
        params.n_threads = oracle.context_params([]).n_threads
        params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        self._callback = params.cb_eval = llama_cpp.ggml_backend_sched_eval_callback(self._watch)
        for name, value in fields.items():
            getattr(params, name)  # ctypes would take a misspelled name
            setattr(params, name, value)
        self.context = mtmd.mtmd_init_from_file(bytes(mmproj), model, params)
        if not self.context:
            raise oracle.failure(f"load {mmproj}")

    def _watch(self, node: int, is_asking: bool, user: Any) -> bool:
        """No function gives the pixels, so they are read from the encoder's input. ggml asks about each node whether
        to show its result, and stops if it is then told no."""
        if not is_asking or self._pixels is not None:
            return False
        for source in filter(None, _Tensor.from_address(node).sources):
            if source.contents.name == b"inp_raw":
                width, height, channels, _ = source.contents.shape
                self._pixels = np.array(np.ctypeslib.as_array(source.contents.data, (channels, height, width)))
                return self._stops_at_pixels
        return False

    @contextmanager
    def _bitmap(self, image: bytes) -> Iterator[Any]:
        data = (ctypes.c_uint8 * len(image)).from_buffer_copy(image)
        bitmap = mtmd.mtmd_helper_bitmap_init_from_buf(self.context, data, len(image), False)
        if not bitmap:
            raise oracle.failure("decode an image")
        try:
            yield bitmap
        finally:
            mtmd.mtmd_bitmap_free(bitmap)

    @contextmanager
    def cut(self, prompt: str, images: Sequence[bytes], add_special: bool) -> Iterator[list[Any]]:
        with ExitStack() as stack:
            bitmaps = (ctypes.c_void_p * len(images))(*(stack.enter_context(self._bitmap(each)) for each in images))
            chunks = mtmd.mtmd_input_chunks_init()
            assert chunks
            stack.callback(mtmd.mtmd_input_chunks_free, chunks)
            text = mtmd.mtmd_input_text(prompt.encode(), len(prompt.encode()), add_special, True)
            if mtmd.mtmd_tokenize(self.context, chunks, ctypes.pointer(text), bitmaps, len(images)):
                raise oracle.failure("cut a prompt into chunks")
            yield [mtmd.mtmd_input_chunks_get(chunks, i) for i in range(mtmd.mtmd_input_chunks_size(chunks))]

    def _read(self, chunk: Any, encode: bool = True) -> Chunk:
        count = mtmd.mtmd_input_chunk_get_n_tokens(chunk)
        if mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT:
            tokens: Any = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(ctypes.c_size_t()))
            return list(tokens[:count])
        self._pixels, self._stops_at_pixels = None, not encode
        if mtmd.mtmd_encode_chunk(self.context, chunk) or self._pixels is None:
            raise oracle.failure("encode an image")
        shape = count, llama_cpp.llama_model_n_embd_inp(self.model)
        rows = np.ctypeslib.as_array(mtmd.mtmd_get_output_embd(self.context), shape)
        return Slice(self._pixels, np.array(rows if encode else rows[:, :0]))

    def chunks(
        self, prompt: str, images: Sequence[bytes], add_special: bool = False, encode: bool = True
    ) -> list[Chunk]:
        """Without `encode` this is quick, and the embeddings have no width."""
        with self.cut(prompt, images, add_special) as chunks:
            return [self._read(chunk, encode) for chunk in chunks]

    def embeddings(self, image: bytes) -> NDArray[np.float32]:
        """Of all its slices in order."""
        return np.concatenate([each.embeddings for each in self.chunks(MARKER, [image]) if isinstance(each, Slice)])

    def _decode_text(self, context: Any, ids: list[int], position: int) -> NDArray[np.float32]:
        """The positions are given, since under M-RoPE they do not follow from the cache."""
        tokens = (ctypes.c_int32 * len(ids))(*ids)  # the batch only points at these
        batch = llama_cpp.llama_batch_get_one(tokens, len(ids))
        batch.pos = (ctypes.c_int32 * len(ids))(*range(position, position + len(ids)))
        batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
        if llama_cpp.llama_decode(context, batch):
            raise oracle.failure("run the model")
        words = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(self.model))
        return np.array(np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), (len(ids), words)))

    def _decode_slice(self, context: Any, chunk: Any, rows: NDArray[np.float32], position: int) -> None:
        data: Any = rows.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        after = ctypes.pointer(ctypes.c_int32())
        no_callback: Any = mtmd.mtmd_helper_post_decode_callback()
        if mtmd.mtmd_helper_decode_image_chunk(
            self.context, context, chunk, data, position, 0, len(rows), after, no_callback, None
        ):
            raise oracle.failure("run the model on an image")

    def answer(
        self, prompt: str, images: Sequence[bytes], count: int = 1, add_special: bool = True, **fields: float
    ) -> Answer:
        """Runs the model on a prompt that ends in text, with an f32 cache and each chunk in one batch, and picks
        `count` tokens. `fields` are those of llama_context_params."""
        with self.cut(prompt, images, add_special) as chunks:
            answer = Answer([self._read(chunk) for chunk in chunks])
            length = sum(map(mtmd.mtmd_input_chunk_get_n_tokens, chunks)) + count
            params = oracle.context_params(range(length), length, False, **{"n_ubatch": length} | fields)
            with oracle.new_context(self.model, params) as context:
                position = 0
                for chunk, content in zip(chunks, answer.chunks, strict=True):
                    if isinstance(content, Slice):
                        self._decode_slice(context, chunk, content.embeddings, position)
                    else:
                        answer.prompt_logits.append(self._decode_text(context, content, position))
                    position += mtmd.mtmd_input_chunk_get_n_pos(chunk)
                logits = answer.prompt_logits[-1][-1]
                for step in range(count):
                    answer.logits.append(logits)
                    answer.tokens.append(int(logits.argmax()))
                    logits = self._decode_text(context, answer.tokens[-1:], position + step)[0]
        return answer


@contextmanager
def load(model: Path, mmproj: Path, **fields: int) -> Iterator[Projector]:
    """On the CPU, without flash attention. `fields` are those of mtmd_context_params."""
    with oracle.load(model) as loaded:
        projector = Projector(loaded, mmproj, **fields)
        try:
            yield projector
        finally:
            mtmd.mtmd_free(projector.context)
