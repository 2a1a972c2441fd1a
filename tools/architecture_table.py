"""`python -m tools.architecture_table` rewrites the table in docs/models.md, from what the command does."""

import re
import subprocess
import tempfile
from pathlib import Path

from tools import fixtures

ROOT = Path(__file__).parents[1]
DECANT, PAGE = ROOT / "build/bin/decant", ROOT / "docs/models.md"
REAL_WEIGHTS = {"llama": "SmolLM2-135M-Instruct", "gpt2": "GPT-2", "bert": "all-MiniLM-L6-v2"}


def row(architecture: str, export: Path) -> str:
    """`export` is the genai form of the architecture's full fixture."""
    xml = export.read_text()
    obstacle = re.search('decant_not_pageable value="([^"]*)"', xml)
    encodes = "last_hidden_state" in xml
    paged = "" if encodes else f"no: {obstacle[1]}" if obstacle else "yes"
    checked = REAL_WEIGHTS.get(architecture, "fixtures alone")
    return f"| `{architecture}` | {'embeddings' if encodes else 'text'} | {checked} | {paged} |\n"


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for architecture in subprocess.check_output([DECANT, "list", "architectures"], text=True).split():
            model = fixtures.write(Path(folder) / "model.gguf", architecture, full=True)
            flags = "-o", folder, "--force", "--attention", "paged"
            subprocess.run([DECANT, "convert", model, *flags], check=True, capture_output=True)
            rows.append(row(architecture, Path(folder) / "openvino_model.xml"))
    before, rule, _ = PAGE.read_text().rpartition("|---|\n")
    PAGE.write_text(before + rule + "".join(rows))


if __name__ == "__main__":
    main()
