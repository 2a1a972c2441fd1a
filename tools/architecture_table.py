"""`python -m tools.architecture_table` rewrites the table in docs/models.md, from what the command does."""

import re
import subprocess
import tempfile
from pathlib import Path

from tools import fixtures

ROOT = Path(__file__).parents[1]
DECANT, PAGE = ROOT / "build/bin/decant", ROOT / "docs/models.md"
REAL_WEIGHTS = {"llama": "SmolLM2-135M-Instruct", "gpt2": "GPT-2", "bert": "all-MiniLM-L6-v2, ms-marco-MiniLM-L6-v2"}


def row(architecture: str, export: Path) -> str:
    """All but the last cell. `export` is the genai form of the architecture's full fixture."""
    xml = export.read_text()
    obstacle = re.search('decant_not_pageable value="([^"]*)"', xml)
    encodes = "last_hidden_state" in xml
    paged = "" if encodes else f"no: {obstacle[1]}" if obstacle else "yes"
    checked = REAL_WEIGHTS.get(architecture, "fixtures alone")
    return f"| `{architecture}` | {'embeddings' if encodes else 'text'} | {checked} | {paged} |"


def npu_obstacle(model: Path, folder: Path) -> str:
    """What the command refuses the model for; or nothing, and then the folder holds its export for the NPU."""
    flags = "-o", folder, "--force", "--device", "NPU"
    done = subprocess.run([DECANT, "convert", model, *flags], capture_output=True, text=True)
    if refusal := re.search("model has (.*), which cannot run in GenAI's NPU pipeline", done.stderr):
        return refusal[1]
    done.check_returncode()
    return ""


def npu_cell(lean_obstacle: str, full_obstacle: str) -> str:
    if lean_obstacle:
        return f"no: {lean_obstacle}"
    return f"without {full_obstacle}" if full_obstacle else "yes"


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "export"
        for architecture in subprocess.check_output([DECANT, "list", "architectures"], text=True).split():
            lean = fixtures.write(Path(scratch) / "lean.gguf", architecture, full=False)
            full = fixtures.write(Path(scratch) / "full.gguf", architecture, full=True)
            npu = npu_cell(npu_obstacle(lean, folder), npu_obstacle(full, folder))
            flags = "-o", folder, "--force", "--attention", "paged"
            subprocess.run([DECANT, "convert", full, *flags], check=True, capture_output=True)
            rows.append(f"{row(architecture, folder / 'openvino_model.xml')} {npu} |\n")
    before, rule, _ = PAGE.read_text().rpartition("|---|\n")
    PAGE.write_text(before + rule + "".join(rows))


if __name__ == "__main__":
    main()
