"""The images of a conversation: taking them out of its messages, and encoding each once."""

import base64
import ctypes
import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from ctypes import c_bool, c_float, c_size_t
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from decant import _native
from decant._native import DecantError, Handle, call, create, number, too_long
from decant._opening import open_model
from decant.hub import HubError, is_remote, projector_beside, resolve_projector
from decant.options import Name

PART_TYPES = ("image_url", "input_image", "image")

# Of the embeddings that are kept for later turns. Those of the latest conversation stay whatever their size.
KEPT_BYTES = 512 << 20

Message = Mapping[str, Any]


# ---- Messages ----


def _is_image(part: object) -> bool:
    return isinstance(part, Mapping) and part.get("type") in PART_TYPES


def _parts(message: object) -> list[Any]:
    content = message.get("content") if isinstance(message, Mapping) else None
    return list(content) if isinstance(content, list | tuple) else [content]


def has_images(messages: Iterable[Message]) -> bool:
    return any(_is_image(part) for message in messages for part in _parts(message))


def _decode_url(url: object) -> bytes:
    head, _, data = url.strip().partition(",") if isinstance(url, str) else ("", "", "")
    if not head.lower().startswith("data:") or not head.lower().endswith(";base64"):
        raise DecantError(
            "Decant fetches no URL and opens no file that a text names; give the image itself, as "
            '{"type": "image_url", "image_url": {"url": "data:image/png;base64,..."}}',
            "bad_input",
        )
    try:
        return base64.b64decode(unquote(data).replace("-", "+").replace("_", "/") + "==")
    except ValueError:
        raise DecantError("its data: URL is not valid base64", "bad_input") from None


def _file_of(part: Mapping[str, Any]) -> bytes:
    """A str is never a path, since messages often come from strangers."""
    source = part.get("image_url", part.get("image"))
    if isinstance(source, Mapping):
        source = source.get("url")
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, os.PathLike):
        return Path(source).expanduser().read_bytes()
    return _decode_url(source)


def take_images(messages: Iterable[Message]) -> tuple[list[Message], list[Mapping[str, Any]]]:
    """The messages with an empty part in place of each image, and the parts that were there."""
    bare_messages: list[Message] = []
    images = []
    for message in messages:
        parts = _parts(message)
        found = [part for part in parts if _is_image(part)]
        bare_parts = [{"type": "image"} if _is_image(part) else part for part in parts]
        bare_messages.append({**message, "content": bare_parts} if found else message)
        images += found
    return bare_messages, images


# ---- Which projector ----


def _needs_a_name(options: Mapping[str, Any]) -> bool:
    """OpenVINO cannot page a Gemma that takes images. So where it pages, only a projector that is named counts."""
    return options.get("attention") == "paged" or options.get("weights") == "portable"


def projector_name(model: Name, mmproj: Name | None, options: Mapping[str, Any]) -> Name | None:
    """The one that is given, or else that in the repository of an hf: model which has been resolved."""
    if mmproj or _needs_a_name(options):
        return mmproj
    return projector_beside(model)


def has_own_projector(model: Handle, options: Mapping[str, Any]) -> bool:
    return not _needs_a_name(options) and bool(number("model_has_projector", c_bool, model))


# ---- Encoding ----


@dataclass(frozen=True)
class Image:
    handle: Handle
    tokens: int
    size: int  # of its embeddings, in bytes


class Projector:
    """Any thread may use one. A projector that has to be downloaded, or that the model's own file holds, is loaded for
    the first image."""

    def __init__(self, model: Handle, mmproj: Name | None, options: _native.Options) -> None:
        self._model = model
        self._mmproj = mmproj
        self._options = options
        self._path: str | None = None
        self._handle: Handle | None = None
        self._kept: OrderedDict[bytes, Image] = OrderedDict()  # by a digest of the file; the latest come last
        self._kept_lock = threading.Lock()
        self._encoder_lock = threading.Lock()
        if mmproj is not None and not is_remote(mmproj):
            self._handle = self._load()

    def encode(self, parts: Iterable[Mapping[str, Any]], context_length: int) -> list[Handle]:
        """It stops at the first image that the context has no room for."""
        images: list[Image] = []
        tokens = 0
        try:
            for index, part in enumerate(parts):
                images.append(self._image(part, index))
                tokens += images[-1].tokens
                if tokens > context_length:
                    way_out = "give fewer or smaller images, or see the option context_length"
                    raise too_long(f"the prompt, up to image {index + 1},", tokens, context_length, way_out)
        finally:
            self._forget_old(spared=len(images))
        return [image.handle for image in images]

    def _load(self) -> Handle:
        if self._mmproj is None:
            return create("projector", self._model, None, self._options)
        self._path = resolve_projector(self._mmproj)
        return create("projector", self._model, open_model(self._path, _native.Options()), self._options)

    def _image(self, part: Mapping[str, Any], index: int) -> Image:
        try:
            file = _file_of(part)
            digest = hashlib.sha256(file).digest()
            return self._recall(digest) or self._encode_file(file, digest)
        except (DecantError, HubError) as error:
            message = str(error).replace(f"{self._path}: ", "the projector: ")  # a server shows this to its client
            raise DecantError(f"image {index + 1}: {message}", getattr(error, "status", "failed")) from None

    def _recall(self, digest: bytes) -> Image | None:
        with self._kept_lock:
            if digest in self._kept:
                self._kept.move_to_end(digest)
            return self._kept.get(digest)

    def _encode_file(self, file: bytes, digest: bytes) -> Image:
        with self._encoder_lock:
            image = self._recall(digest)  # another thread may have had the same file
            if image:
                return image
            if not self._handle:
                self._handle = self._load()
            handle = create("image", self._handle, file, c_size_t(len(file)))
            rows, width = c_size_t(), c_size_t()
            call("image_embeddings", handle, ctypes.byref(rows), ctypes.byref(width))
            image = Image(handle, tokens=rows.value, size=rows.value * width.value * ctypes.sizeof(c_float))
            with self._kept_lock:
                self._kept[digest] = image
            return image

    def _forget_old(self, spared: int) -> None:
        with self._kept_lock:
            size = sum(image.size for image in self._kept.values())
            while size > KEPT_BYTES and len(self._kept) > spared:
                size -= self._kept.popitem(last=False)[1].size
