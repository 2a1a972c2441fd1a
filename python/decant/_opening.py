"""Opening a model with the module's keywords."""

import json
import os
import warnings
from collections.abc import Sequence
from numbers import Real

from decant import _native
from decant._native import Handle, reword
from decant.hub import resolve
from decant.options import Adapters, Name, Options, Overrides


def override_text(overrides: Overrides | None) -> str:
    """As the library takes it. The types have the same names there as in Python."""
    if overrides is None or isinstance(overrides, str):
        return overrides or ""
    items = []
    for key, value in overrides.items():
        kinds = [kind for kind in (bool, int, float, str) if isinstance(value, kind)]
        if not kinds:
            raise TypeError(f"the override of key {key} must be a bool, an int, a float or a str")
        text = json.dumps(value) if kinds[0] is bool else value
        item = f"{key}={kinds[0].__name__}:{text}"
        items.append('"' + item.replace('"', '""') + '"')
    return ",".join(items)


def scaled_adapters(lora: Adapters | None) -> list[tuple[Name, float]]:
    items = [lora] if isinstance(lora, str | os.PathLike) else lora or []
    pairs = [(item, 1.0) if isinstance(item, str | os.PathLike) else item for item in items]
    is_pair = (isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[1], Real) for pair in pairs)
    if not isinstance(items, Sequence) or not all(is_pair):
        raise TypeError("option 'lora' is a file, or a list of files and of pairs such as (file, 0.5)")
    return [(name, float(scale)) for name, scale in pairs]


def native_options(options: Options) -> _native.Options:
    native = _native.Options()
    override_kv = override_text(options.get("override_kv"))
    threads = None if options.get("threads") == -1 else options.get("threads")  # as llama.cpp spells the default
    native.update({**options, "override_kv": override_kv, "threads": threads, "lora": None}, Options.__optional_keys__)
    adapters = scaled_adapters(options.get("lora"))
    native.use_adapters([(open_model(name, _native.Options()), scale) for name, scale in adapters])
    if native.device:
        native.device = native.device.upper()
    return native


def collect_notices(native: _native.Options) -> list[str]:
    """A warning that is raised as an error would be lost inside a callback, so notices wait in this list."""
    notices: list[str] = []
    native.notice = _native.Notice(lambda user, text: notices.append(text.decode(errors="replace")))
    return notices


def warn(notices: Sequence[str]) -> None:
    """For a public function to call, so that the warnings name its caller's line."""
    for notice in notices:
        warnings.warn(reword(notice), stacklevel=3)


def open_model(name: Name, options: _native.Options) -> Handle:
    return Handle("model_open_with", "model_close", os.fsencode(resolve(name)), options)
