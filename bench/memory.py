"""`python -m bench.memory [TYPE...]` prints the peak memory of an expert model in each weight type and lowering."""

import sys
import tempfile
from pathlib import Path

from bench import report, runners
from tools import fixtures, random_model, recipes
from tools.published_sizes import MODELS

LAYERS = 4  # which make 1 GiB at 4.5 bits a weight


def write(path: Path, kind: str) -> None:
    architecture, sizes = MODELS["OLMoE-1B-7B"]
    keys = recipes.keys_of(architecture, False, sizes | {"block_count": LAYERS})
    shapes = fixtures.needed_shapes(path, keys, fixtures.all_shapes(path, keys))
    matrices = [name for name, shape in shapes.items() if len(shape) > 1 and "gate_inp" not in name]
    random_model.write_typed(path, keys, shapes, dict.fromkeys(matrices, kind))


def peak_mib(model: Path, weights: str) -> float:
    flags = "--weights", weights, "-p", 64, "-n", 1, "-r", 1
    return float(runners.printed("decant", "bench", model, "--json", *flags)["peak_rss_mib"])


def main(kinds: list[str]) -> None:
    rows = [["Type", "File, MiB", "Packed", "Portable"]]
    with tempfile.TemporaryDirectory(dir=runners.BUILD) as scratch:
        model = Path(scratch) / "model.gguf"
        for kind in kinds or runners.output("decant", "list", "types").split():
            write(model, kind)
            figures = model.stat().st_size / 2**20, peak_mib(model, "packed"), peak_mib(model, "portable")
            rows.append([kind, *(f"{figure:.0f}" for figure in figures)])
            print(*rows[-1], file=sys.stderr)
    print(report.markdown(rows))


if __name__ == "__main__":
    main(sys.argv[1:])
