"""Handing a model to OpenVINO and to GenAI: as a folder, as a pipeline, or in memory."""

import json
import os
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from decant import _genai, _native
from decant._native import DecantError, checked, checked_text, reword
from decant._opening import collect_notices, native_options, open_model, override_text, warn
from decant.hub import resolve, resolve_projector
from decant.options import Form, Name, Options, Overrides, Pooling, Rope, Weights

if TYPE_CHECKING:
    import openvino


def extension_path() -> Path:
    """The library that OpenVINO needs for packed weights."""
    return _native.HOME / "lib/libdecant_openvino.so"


def plugin_path() -> Path:
    """The backend for llama.cpp, to name in GGML_BACKEND_PATH."""
    return _native.HOME / "lib/libggml-decant.so"


def inspect(model: Name, **options: Unpack[Options]) -> dict[str, Any]:
    """What `decant inspect --json` prints."""
    opening = native_options(options)
    notices = collect_notices(opening)
    text = checked_text("model_describe", open_model(model, opening), native_options(options))
    warn(notices)
    return dict(json.loads(text))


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
    function: str,
    model: Name,
    mmproj: Name | None,
    folder: Name,
    options: Options,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[str]:
    """Gives the notices."""
    native, unwanted = native_options(options), threading.Event()
    notices = collect_notices(native)
    if function == "model_convert":  # linking is brief, and each callback would wait for the interpreter's lock
        native.progress = _native.Progress(lambda user, done, total: not unwanted.is_set())
    path = resolve(model)  # on this thread, where Ctrl-C stops a download
    projector = None if mmproj is None else resolve_projector(mmproj)

    def write() -> None:
        opened, target = open_model(path, native), os.fsencode(os.path.expanduser(folder))
        if projector is None:
            checked(function, opened, target, native)
        else:
            checked(f"{function}_vlm", opened, open_model(projector, _native.Options()), target, native)

    _run_interruptibly(write, unwanted, meanwhile)
    return notices


def convert(model: Name, folder: Name, *, mmproj: Name | None = None, **options: Unpack[Options]) -> None:
    """Writes the folder that `decant convert` does. A flaw of the file or a limit of the export is a warning.

    With `mmproj`, the model's projector, the folder is for VLMPipeline. An error or Ctrl-C leaves the folder as it
    was."""
    warn(_write_folder("model_convert", model, mmproj, folder, options))


_CHAT_OPTIONS = {"spec_type", "spec_draft_n_max", "parallel", "cache_limit"}
_PIPELINE_OPTIONS = Options.__optional_keys__ - {"overwrite", "form", "keep_caches", "device", "cpu", "threads"}
_PIPELINE_OPTIONS -= _CHAT_OPTIONS


def pipeline(model: Name, device: str | None = None, *, mmproj: Name | None = None, **properties: Any) -> Any:
    """Stock GenAI's LLMPipeline, or as the model needs its TextEmbeddingPipeline or TextRerankPipeline. With
    `mmproj`, the model's projector, it is a VLMPipeline. On the CPU it runs Decant's kernels on the mapped files.
    `model` may also be a folder that `convert` wrote.

    A keyword is one of `Options`, or else a property for GenAI, which replaces Decant's choice of it."""
    _genai.check_installed()
    device = (device or "CPU").upper()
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
        if given := sorted(options) + ([] if mmproj is None else ["mmproj"]):
            raise TypeError(f"{model} is converted already, so it takes no {', '.join(given)}")
        return _genai.load(Path(model), device, extension_path(), properties)
    if properties.pop("CACHE_DIR", ""):  # each call would add a copy of the model, and none would be found again
        warn(["CACHE_DIR is left out, as it serves only a folder; convert the model once, and name that folder"])
    options["device"] = device
    prefers_packed = device == "CPU" and "adapters" not in properties  # GenAI's own act only on its MatMuls
    is_packed = options.get("weights", "packed" if prefers_packed else "portable") == "packed"
    if is_packed:
        options.setdefault("attention", "paged")  # where the model allows it, this is safe with our scheduler
    with tempfile.TemporaryDirectory(prefix="decant-") as folder:
        function = "model_link" if is_packed else "model_convert"
        warn(_write_folder(function, model, mmproj, folder, options, meanwhile=_genai.import_genai))
        return _genai.load(Path(folder), device, extension_path(), properties)


def read_model(
    model: Name,
    form: Form | None = None,
    *,
    weights: Weights | None = None,
    exact: bool | None = None,
    context_length: int | None = None,
    keep_caches: str | None = None,
    pooling: Pooling | None = None,
    override_kv: Overrides | None = None,
    **rope: Unpack[Rope],
) -> "openvino.Model":
    """The model in memory, ready for `openvino.compile_model`. By default in the genai form, with portable weights."""
    from openvino.frontend import FrontEndManager, GeneralFailure

    _native.Options().update(rope, Rope.__optional_keys__)  # checks the names and the words
    manager = FrontEndManager()
    try:
        manager.register_front_end("decant", str(extension_path()))
    except RuntimeError as error:  # this release of OpenVINO has no bridge
        raise DecantError(str(error)) from None
    frontend = manager.load_by_framework("decant")
    options = {
        "path": resolve(model),
        "form": form or "genai",
        "weights": weights or "portable",
        "exact": exact,
        "context_length": context_length,
        "keep_caches": keep_caches,
        "pooling": pooling,
        "override_kv": override_text(override_kv),
        **rope,
    }
    given = {name: value for name, value in options.items() if value is not None}
    try:
        converted = frontend.convert(frontend.load(given))
    except GeneralFailure as error:
        raise DecantError(reword(str(error).strip().splitlines()[-1])) from None
    if converted.has_rt_info("decant_warnings"):
        warn(converted.get_rt_info("decant_warnings").astype(str).splitlines())
    return converted
