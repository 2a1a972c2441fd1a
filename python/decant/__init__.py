"""Turns GGUF models into OpenVINO models, and runs them: a thin layer over libdecant.

A model is named by a path, or as hf:OWNER/REPO[:QUANT].
"""

import ctypes
import json
import os
import queue
import tempfile
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack, cast

from decant import _genai, _native
from decant._native import DecantError, call, checked, reword
from decant.answers import Message, Part, Reply, Text, Thoughts, ToolCall
from decant.hub import HubError, resolve

if TYPE_CHECKING:
    import openvino

__all__ = [
    "Chat",
    "DecantError",
    "HubError",
    "Message",
    "Options",
    "Part",
    "Reply",
    "Rope",
    "Sampling",
    "Text",
    "Thoughts",
    "ToolCall",
    "convert",
    "extension_path",
    "inspect",
    "pipeline",
    "plugin_path",
    "read_model",
    "resolve",
]

Name = str | os.PathLike[str]
Form = Literal["stateless", "stateful", "genai"]
Weights = Literal["packed", "portable"]
Pooling = Literal["none", "mean", "cls", "last"]
Overrides = str | Mapping[str, bool | int | float | str]


class Rope(TypedDict, total=False):
    """The options of RoPE and YaRN, as in llama.cpp. One that is left out comes from the file."""

    rope_scaling: Literal["none", "linear", "yarn"]
    rope_freq_base: float
    rope_freq_scale: float
    rope_scale: float
    yarn_orig_ctx: int
    yarn_ext_factor: float
    yarn_attn_factor: float
    yarn_beta_fast: float
    yarn_beta_slow: float


class Options(Rope, total=False):
    """The fields of decant_options. One that is left out has its default."""

    weights: Weights
    context_length: int
    exact: bool
    no_fusion: bool
    overwrite: bool
    form: Form
    keep_caches: str
    pooling: Pooling
    zero_point: Literal["exact", "integer"]
    pretokenizer: str
    attention: Literal["paged", "sdpa", "packed"]
    cache_type_k: Literal["f16", "q8_0", "q4_0"]
    cache_type_v: Literal["f16", "q8_0", "q4_0"]
    spec_type: Literal["none", "ngram", "draft", "mtp"]
    spec_draft_n_max: int
    threads: int
    device: str
    cpu: str
    override_kv: Overrides


class Sampling(TypedDict, total=False):
    """The fields of decant_sampling. One that is left out is as the file recommends, or else as in llama.cpp."""

    repeat_penalty: float
    presence_penalty: float
    frequency_penalty: float
    repeat_last_n: int
    logit_bias: Mapping[int, float]  # by token id; -math.inf bans a token
    top_k: int
    top_p: float
    min_p: float
    temperature: float
    seed: int


def extension_path() -> Path:
    """The library that OpenVINO needs for packed weights."""
    return _native.HOME / "lib/libdecant_openvino.so"


def plugin_path() -> Path:
    """The backend for llama.cpp, to name in GGML_BACKEND_PATH."""
    return _native.HOME / "lib/libggml-decant.so"


def _override_text(overrides: Overrides) -> str:
    """As the library takes it. The types have the same names there as in Python."""
    if isinstance(overrides, str):
        return overrides
    items = []
    for key, value in overrides.items():
        kinds = [kind for kind in (bool, int, float, str) if isinstance(value, kind)]
        if not kinds:
            raise TypeError(f"the override of key {key} must be a bool, an int, a float or a str")
        text = json.dumps(value) if kinds[0] is bool else value
        item = f"{key}={kinds[0].__name__}:{text}"
        items.append('"' + item.replace('"', '""') + '"')
    return ",".join(items)


def _options(options: Options) -> _native.Options:
    native = _native.Options()
    override_kv = _override_text(options.get("override_kv", ""))
    threads = 0 if options.get("threads") == -1 else options.get("threads", 0)  # as llama.cpp spells the default
    native.update({**options, "override_kv": override_kv, "threads": threads}, Options.__optional_keys__)
    if native.device:
        native.device = native.device.upper()
    return native


def _collect_notices(native: _native.Options) -> list[str]:
    """A warning that is raised as an error would be lost inside a callback, so notices wait in this list."""
    notices: list[str] = []
    native.notice = _native.Notice(lambda user, text: notices.append(text.decode(errors="replace")))
    return notices


def _warn(notices: Sequence[str]) -> None:
    for notice in notices:
        warnings.warn(reword(notice), stacklevel=3)


def _open(name: Name, options: _native.Options, owner: ExitStack) -> ctypes.c_void_p:
    path = ctypes.create_string_buffer(os.fsencode(resolve(name)))
    model = checked("model_open_with", path, options)
    owner.callback(call, "model_close", model)
    return model


def inspect(model: Name, **options: Unpack[Options]) -> dict[str, Any]:
    """What `decant inspect --json` prints."""
    opening = _options(options)
    notices = _collect_notices(opening)
    with ExitStack() as owner:
        text = checked("model_describe", _open(model, opening, owner), _options(options))
        owner.callback(call, "free", text)
        _warn(notices)
        return dict(json.loads(ctypes.string_at(text)))


def _run_interruptibly(work: Callable[[], None], unwanted: threading.Event, meanwhile: Callable[[], object]) -> None:
    """Python handles a signal only between calls into C, so `work` gets a thread. If the wait for it is interrupted,
    this sets `unwanted`, and lets it clean up."""
    failures: list[Exception] = []
    started, finished = threading.Event(), threading.Event()

    def run() -> None:
        started.set()
        try:
            if not unwanted.is_set():
                work()
        except Exception as error:
            failures.append(error)
        finally:
            finished.set()

    try:
        threading.Thread(target=run).start()
        meanwhile()
        while not finished.wait(0.05):  # a signal that goes to another thread does not end a wait
            pass
    finally:
        unwanted.set()
        if started.is_set():
            finished.wait()
    if failures:
        raise failures[0]


def _write_folder(
    function: str, model: Name, folder: Name, options: Options, meanwhile: Callable[[], object] = lambda: None
) -> list[str]:
    """Gives the notices."""
    native, unwanted = _options(options), threading.Event()
    notices = _collect_notices(native)
    if function == "model_convert":  # linking is brief, and each callback would wait for the interpreter's lock
        native.progress = _native.Progress(lambda user, done, total: not unwanted.is_set())
    path = resolve(model)  # on this thread, where Ctrl-C stops a download

    def write() -> None:
        with ExitStack() as owner:
            checked(function, _open(path, native, owner), os.fsencode(os.path.expanduser(folder)), native)

    _run_interruptibly(write, unwanted, meanwhile)
    return notices


def convert(model: Name, folder: Name, **options: Unpack[Options]) -> None:
    """Writes the folder that `decant convert` does. A flaw of the file or a limit of the export is a warning.

    An error or Ctrl-C leaves the folder as it was."""
    _warn(_write_folder("model_convert", model, folder, options))


_CHAT_OPTIONS = {"spec_type", "spec_draft_n_max"}
_PIPELINE_OPTIONS = Options.__optional_keys__ - {"overwrite", "form", "keep_caches", "device", "cpu", "threads"}
_PIPELINE_OPTIONS -= _CHAT_OPTIONS


def pipeline(model: Name, device: str = "CPU", **properties: Any) -> Any:
    """Stock GenAI's LLMPipeline, or for a model that makes embeddings its TextEmbeddingPipeline. On the CPU it runs
    Decant's kernels on the mapped file. `model` may also be a folder that `convert` wrote.

    A keyword is one of `Options`, or else a property for GenAI, which replaces Decant's choice of it."""
    _genai.check_installed()
    device = device.upper()
    properties = {name: value for name, value in properties.items() if value is not None}
    options = cast(Options, {name: properties.pop(name) for name in _PIPELINE_OPTIONS & properties.keys()})
    if device == "CPU":
        properties = _genai.cpu_settings(properties.pop("threads", 0)) | properties
    elif options.get("exact") and not device.startswith("NPU"):  # which has no f32
        properties.setdefault("INFERENCE_PRECISION_HINT", "f32")
    if options.get("attention") == "sdpa":
        properties.setdefault("ATTENTION_BACKEND", "SDPA")

    model = resolve(model)
    if os.path.isdir(model):
        if options:
            raise TypeError(f"{model} is converted already, so it takes no {', '.join(sorted(options))}")
        return _genai.load(Path(model), device, extension_path(), properties)
    if properties.pop("CACHE_DIR", ""):  # each call would add a copy of the model, and none would be found again
        _warn(["CACHE_DIR is left out, as it serves only a folder; convert the model once, and name that folder"])
    options["device"] = device
    is_packed = options.get("weights", "packed" if device == "CPU" else "portable") == "packed"
    if is_packed:
        options.setdefault("attention", "paged")  # where the model allows it, this is safe with our scheduler
    with tempfile.TemporaryDirectory(prefix="decant-") as folder:
        function = "model_link" if is_packed else "model_convert"
        _warn(_write_folder(function, model, folder, options, meanwhile=_genai.import_genai))
        return _genai.load(Path(folder), device, extension_path(), properties)


def read_model(
    model: Name,
    form: Form = "genai",
    *,
    weights: Weights = "portable",
    exact: bool = False,
    context_length: int = 0,
    keep_caches: str = "",
    pooling: Pooling | None = None,
    override_kv: Overrides = "",
    **rope: Unpack[Rope],
) -> "openvino.Model":
    """The model in memory, ready for `openvino.compile_model`."""
    from openvino.frontend import FrontEndManager, GeneralFailure

    _native.Options().update(rope, Rope.__optional_keys__)  # checks the names and the words
    manager = FrontEndManager()
    try:
        manager.register_front_end("decant", str(extension_path()))
    except RuntimeError as error:  # this release of OpenVINO has no bridge
        raise DecantError(str(error)) from None
    frontend = manager.load_by_framework("decant")
    options: dict[str, object] = {"form": form, "weights": weights, "exact": exact, "context_length": context_length}
    options.update(rope, override_kv=_override_text(override_kv))
    if pooling:
        options["pooling"] = pooling
    try:
        converted = frontend.convert(frontend.load({"path": resolve(model), "keep_caches": keep_caches} | options))
    except GeneralFailure as error:
        raise DecantError(reword(str(error).strip().splitlines()[-1])) from None
    if converted.has_rt_info("decant_warnings"):
        _warn(converted.get_rt_info("decant_warnings").astype(str).splitlines())
    return converted


_Pieces = queue.SimpleQueue[Part | Message | DecantError | None]


def _sender(pieces: _Pieces, kind: type[Text | Thoughts]) -> object:
    def send(user: int, text: int, length: int) -> bool:
        pieces.put(kind(ctypes.string_at(text, length).decode(errors="replace")))
        return True

    return _native.OnText(send)


def _part_senders(pieces: _Pieces) -> _native.AnswerOptions:
    def send_call(user: int, id: bytes, name: bytes, arguments: bytes) -> bool:
        pieces.put(ToolCall(id.decode(), name.decode(), arguments.decode()))
        return True

    return _native.AnswerOptions(
        on_thoughts=_sender(pieces, Thoughts), on_text=_sender(pieces, Text), on_tool_call=_native.OnToolCall(send_call)
    )


class _Answer(threading.Thread):
    """The library calls back, so a generator needs a thread to feed it. The last piece is an error, or None."""

    def __init__(self, generate: Callable[[], None], job: _native.Generation, pieces: _Pieces) -> None:
        super().__init__(target=generate)
        self.pieces = pieces
        unwanted = self.unwanted = threading.Event()
        self._process = os.getpid()
        job.cancelled = _native.Cancelled(lambda user: unwanted.is_set() or not threading.main_thread().is_alive())

    def run(self) -> None:
        try:
            super().run()
        except DecantError as error:
            self.pieces.put(error)
        finally:
            self.pieces.put(None)

    def next_piece(self) -> Part | Message | DecantError | None:
        if os.getpid() != self._process:
            return DecantError("this answer was begun before a fork, and only the parent process can finish it")
        return self.pieces.get()


class Chat:
    """A compiled model with its tokenizer, its chat template and one cache. It makes one answer at a time."""

    def __init__(
        self, model: Name, template: str | None = None, *, draft_model: Name | None = None, **options: Unpack[Options]
    ) -> None:
        """`template` is Jinja source, in place of the model's own. `draft_model` is a small one that drafts for it."""
        self._owner, self._closed = ExitStack(), False
        self._answer: _Answer | None = None
        native = _options(options)
        notices = _collect_notices(native)
        self._model = _open(model, native, self._owner)
        if draft_model is not None:
            native.draft_model = _open(draft_model, _native.Options(), self._owner)
        self._tokenizer = self._create("tokenizer", native)
        self._template = self._create("template", None if template is None else template.encode())
        _native.load_openvino()
        self._context = self._create("context", native)
        _warn(notices)

    def _create(self, kind: str, argument: object) -> ctypes.c_void_p:
        handle = checked(f"{kind}_create", self._model, argument)
        self._owner.callback(call, f"{kind}_destroy", handle)
        return handle

    def stream(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        max_tokens: int = 0,
        stop: Sequence[str] = (),
        variables: Mapping[str, Any] | None = None,
        **sampling: Unpack[Sampling],
    ) -> Iterator[str]:
        """Yields all that the model says to a whole conversation, piece by piece, with its markers of thoughts and
        calls. Turns that the cache holds are not read again.

        `variables` are the template's others, such as `tools`. Starting an answer ends an unfinished one."""
        with closing(self._pieces(messages, max_tokens, stop, variables, sampling, in_parts=False)) as pieces:
            yield from (piece.text for piece in pieces if isinstance(piece, Text))

    def reply(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        max_tokens: int = 0,
        stop: Sequence[str] = (),
        variables: Mapping[str, Any] | None = None,
        **sampling: Unpack[Sampling],
    ) -> Reply:
        """As `stream`, but parts the answer into thoughts, text and tool calls, and gives the message at the end."""
        return Reply(self._pieces(list(messages), max_tokens, stop, variables, sampling, in_parts=True))

    def _pieces(
        self,
        messages: Sequence[Mapping[str, Any]],
        max_tokens: int,
        stop: Sequence[str],
        variables: Mapping[str, Any] | None,
        sampling: Sampling,
        *,
        in_parts: bool,
    ) -> Generator[Part | Message, None, None]:
        self._end_answer()
        if self._closed:
            raise ValueError("the chat is closed")
        settings = _native.Sampling()
        call("sampling_defaults", self._model, settings)
        settings.update(sampling, Sampling.__optional_keys__)
        stops = [text.encode() for text in ([stop] if isinstance(stop, str) else stop)]
        job = _native.Generation(
            sampling=ctypes.pointer(settings), stops=(ctypes.c_char_p * len(stops))(*stops), stop_count=len(stops)
        )
        job.update({"max_tokens": max_tokens}, frozenset({"max_tokens"}))
        conversation = json.dumps({**(variables or {}), "messages": messages}).encode()

        pieces = _Pieces()
        generate = self._generate_parts if in_parts else self._generate_text
        answer = self._answer = _Answer(lambda: generate(conversation, job, pieces), job, pieces)
        answer.start()
        try:
            while (piece := answer.next_piece()) is not None:
                if isinstance(piece, DecantError):
                    raise piece
                yield piece
        finally:
            answer.unwanted.set()

    def _generate_text(self, conversation: bytes, job: _native.Generation, pieces: _Pieces) -> None:
        job.on_text = _sender(pieces, Text)
        self._generate(conversation, job)

    def _generate_parts(self, conversation: bytes, job: _native.Generation, pieces: _Pieces) -> None:
        senders = _part_senders(pieces)
        with ExitStack() as owner:
            answer = job.answer = checked("answer_create", self._template, self._tokenizer, conversation, senders)
            owner.callback(call, "answer_destroy", answer)
            self._generate(conversation, job)
            message = checked("answer_finish", answer)
            owner.callback(call, "free", message)
            pieces.put(json.loads(ctypes.string_at(message)))

    def _generate(self, conversation: bytes, job: _native.Generation) -> None:
        count = ctypes.c_size_t()
        prompt = checked("template_encode", self._template, self._tokenizer, conversation, ctypes.byref(count))
        job.prompt, job.prompt_length = prompt, count
        try:
            checked("context_generate", self._context, self._tokenizer, job, None)
        finally:
            call("free", prompt)

    def _end_answer(self) -> None:
        if self._answer and self._answer is not threading.current_thread():  # which may drop the last reference
            self._answer.unwanted.set()
            self._answer.join()

    def close(self) -> None:
        self._closed = True
        self._end_answer()
        self._owner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()
