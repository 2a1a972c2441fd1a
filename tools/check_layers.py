"""Checks that includes point one way: along the pipeline, and from the programs only to the public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent

# A folder of src/ may include only from itself and from those before it.
LAYERS = [
    "json",
    "base",
    "kernels",
    "ops",
    "cache",
    "gguf",
    "tokenizer",
    "jinja",
    "prompt",
    "minja",
    "answer",
    "source",
    "arch",
    "image",
    "vision",
    "ir",
    "translate",
    "passes",
    "serialize",
    "vlm",
    "bundle",
    "openvino",
    "runtime",
    "generate",
    "api",
]
# What of src/ the other folders may see.
OUTSIDE: dict[str, list[str]] = {"cli": ["json"], "include": [], "plugin": [], "bridge": ["base", "ops", "api"]}


def faults(folder: Path, allowed: list[str]) -> Iterator[str]:
    for path in sorted(folder.rglob("*.*")):
        for layer in re.findall(r'^#include "([^/"]+)/', path.read_text(), re.MULTILINE):
            if layer not in allowed:
                yield f"{path.relative_to(ROOT)} must not include from {layer}/"


def main() -> None:
    rules = {ROOT / name: allowed for name, allowed in OUTSIDE.items()}
    rules |= {folder: LAYERS[: LAYERS.index(folder.name) + 1] for folder in (ROOT / "src").iterdir() if folder.is_dir()}
    sys.exit("\n".join(fault for rule in rules.items() for fault in faults(*rule)) or None)


if __name__ == "__main__":
    main()
