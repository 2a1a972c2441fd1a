"""Runs Decant and its peers in turn on each model, and reports the medians."""

import argparse
import json
import math
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench import chart, report, runners
from bench.models import MODELS

HEADLINE = "Llama-3.2-1B Q4_K_M"


@dataclass(frozen=True)
class Row:
    name: str
    model: Callable[[], Path]
    runners: list[str]
    depth: int = 0


def matrix(peers: list[str]) -> list[Row]:
    def runners_of(name: str) -> list[str]:
        if name == HEADLINE:
            return [*runners.RUNNERS, *peers]
        return ["Decant", "llama.cpp", *([] if "-7B" in name else ["plug-in"])]

    rows = [Row(name, model, runners_of(name)) for name, model in MODELS.items()]
    return [*rows, Row(f"{HEADLINE} after 4096", MODELS[HEADLINE], ["Decant", "llama.cpp"], 4096)]


def describe_cpu() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    features = [flag for flag in ("avx2", "avx_vnni", "avx512_vnni") if flag in fields.get("flags", "").split()]
    return f"{fields.get('model name')} (family {fields.get('cpu family')}; {', '.join(features)})"


def work_of(model: Path) -> dict[str, float]:
    """What the weights ask of a token: bytes to read in decode, and multiplications in prefill, with no head."""
    facts = runners.printed("decant", "inspect", model, "--json")
    keys, tensors = facts["metadata"], {tensor["name"]: tensor for tensor in facts["tensors"]}
    prefix = keys["general.architecture"]
    chosen = keys.get(f"{prefix}.expert_used_count", 1) / keys.get(f"{prefix}.expert_count", 1)
    layers = [(each, chosen if "_exps" in name else 1) for name, each in tensors.items() if name.startswith("blk.")]
    head = tensors.get("output.weight") or tensors["token_embd.weight"]
    return {
        "file_bytes": facts["file_bytes"],
        "bytes": head["bytes"] + sum(share * tensor["bytes"] for tensor, share in layers),
        "multiplications": sum(share * math.prod(tensor["shape"]) for tensor, share in layers),
    }


def measure(row: Row, args: argparse.Namespace) -> dict[str, Any]:
    model = row.model()
    with model.open("rb") as file:  # into the page cache, so that no one pays for the disk
        while file.read(1 << 24):
            pass
    known = runners.RUNNERS | {name: partial(runners.llama_bench, Path(path).resolve()) for name, path in args.peer}
    runs: report.Runs = {name: {} for name in row.runners if name in (args.runner or known)}
    failures = {}
    with tempfile.TemporaryDirectory(dir=runners.BUILD) as scratch:
        trial = runners.Trial(model, args.threads, row.depth, Path(scratch))
        turns = [(name, *setting) for name in runs for setting in known[name](trial).items()]
        for index in range(args.rounds):
            print(f"{row.name}: round {index + 1} of {args.rounds}", file=sys.stderr)
            for name, setting, run in turns:
                try:
                    figures = run()
                    runs[name].setdefault(setting, []).append(figures)
                except ChildProcessError as error:
                    failures[f"{name} {setting}".strip()] = str(error)
    return {"name": row.name, "work": work_of(model), "runs": runs, "failures": failures}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a file of yours, in place of the matrix")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows of the matrix to run")
    parser.add_argument("--runner", action="append", metavar="NAME", help="run only the runners so named")
    parser.add_argument("--peer", nargs=2, action="append", default=[], metavar=("NAME", "LLAMA_BENCH"))
    parser.add_argument("--growth", type=int, default=0, metavar="DEPTH", help="also time tokens up to that depth")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--json", type=Path, default=runners.BUILD / "bench.json")
    parser.add_argument("--chart", type=Path, default=runners.BUILD / "speed.svg")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    peers = [name for name, _ in args.peer]
    rows = [Row(args.model.name, args.model.resolve, [*runners.RUNNERS, *peers])] if args.model else matrix(peers)
    runners.build()
    results = {"cpu": describe_cpu(), "threads": args.threads, "limits": runners.printed("limits", args.threads)}
    results |= {"rows": [], "growth": []}
    print(report.heading(results))
    for row in rows:
        if re.search(args.only, row.name):
            results["rows"].append(measure(row, args))
            print(report.table(results["rows"][-1], results["limits"]), flush=True)
    if args.growth:
        lines = runners.output("growth", rows[0].model(), args.threads, args.growth).splitlines()
        results["growth"] = [json.loads(line) for line in lines]
        print(report.growth(results["growth"]))
    args.json.write_text(json.dumps(results, indent=1) + "\n")
    args.chart.write_text(chart.draw(results))


if __name__ == "__main__":
    main()
