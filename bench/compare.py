"""Runs Decant and its peers in turn on each row of the benchmark, and reports the medians."""

import argparse
import json
import re
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from bench import chart, report, rows, runners
from bench.models import MODELS
from bench.rows import HEADLINE, Plan, Row


def describe_cpu() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    features = [flag for flag in ("avx2", "avx_vnni", "avx512_vnni") if flag in fields.get("flags", "").split()]
    return f"{fields.get('model name')} (family {fields.get('cpu family')}; {', '.join(features)})"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    fork: dict[str, Any] = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "LLAMA_BENCH")}
    parser.add_argument("--quick", action="store_true", help="only the main rows and runners, in shorter rounds")
    parser.add_argument("--model", type=Path, help="a file of yours, in place of the matrix")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to run")
    parser.add_argument("--list", action="store_true", help="print the names of those rows, and run nothing")
    parser.add_argument("--runner", action="append", default=[], metavar="NAME", help="run only the runners so named")
    parser.add_argument("--peer", **fork, help="a fork of llama.cpp")
    parser.add_argument("--avx2-peer", **fork, help="one that is built for AVX2, for that row")
    parser.add_argument("--avx2-libraries", type=Path, metavar="DIR", help="has libggml-cpu, built for AVX2")
    parser.add_argument("--growth", type=int, default=0, metavar="DEPTH", help="also time tokens up to that depth")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prompt", type=int, default=512, metavar="TOKENS")
    parser.add_argument("--generate", type=int, default=64, metavar="TOKENS")
    parser.add_argument("--depth", type=int, default=8192, metavar="TOKENS", help="of the deep row")
    parser.add_argument("--json", type=Path, default=runners.BUILD / "bench.json")
    parser.add_argument("--chart", type=Path, default=runners.BUILD / "speed.svg")
    if parser.parse_args().quick:
        parser.set_defaults(rounds=2, generate=32)
    args = parser.parse_args()
    for _, program in args.peer + args.avx2_peer:
        if not Path(program).is_file():
            parser.error(f"there is no program {program}")
    return args


def chosen_rows(args: argparse.Namespace) -> list[Row]:
    if args.model:
        model = args.model.resolve
        every = [Row(args.model.name, partial(rows.with_every_runner, model), quick=True)]
    else:
        model = MODELS[HEADLINE]
        every = rows.matrix(args.depth)
    chosen = [row for row in every if re.search(args.only, row.name) and (row.quick or not args.quick)]
    if args.growth:
        chosen.append(Row("Growth", partial(rows.growth, args.growth, model)))
    return chosen


def plan_of(args: argparse.Namespace) -> Plan:
    return Plan(
        threads=args.threads,
        rounds=args.rounds,
        prompt=args.prompt,
        generate=args.generate,
        depth=args.depth,
        quick=args.quick,
        runner_names=args.runner,
        peers={name: Path(program).resolve() for name, program in args.peer},
        avx2_peers={name: Path(program).resolve() for name, program in args.avx2_peer},
        avx2_libraries=args.avx2_libraries,
        limits=runners.printed("limits", args.threads),
    )


def measure(row: Row, plan: Plan) -> dict[str, Any]:
    """Prints the row. One that fails does not end the others."""
    print(row.name, file=sys.stderr)
    start = time.monotonic()
    try:
        figures, text = row.measure(row.name, plan)
    except ChildProcessError as error:
        figures, text = {"failure": str(error)}, f"{row.name} failed: {error}\n"
    print(text, flush=True)
    return {"name": row.name, "seconds": round(time.monotonic() - start), **figures}


def main() -> None:
    args = parse_arguments()
    chosen = chosen_rows(args)
    if not chosen:
        sys.exit("No row matches --only; --list gives their names.")
    if args.list:
        print(*(row.name for row in chosen), sep="\n")
        return
    plan = plan_of(args)
    results: dict[str, Any] = {"cpu": describe_cpu(), "threads": plan.threads, "limits": plan.limits}
    results |= {"prompt": plan.prompt, "generate": plan.generate, "rows": []}
    print(report.heading(results), flush=True)
    charted = args.model.name if args.model else HEADLINE
    for row in chosen:
        figures = measure(row, plan)
        results["rows"].append(figures)
        args.json.write_text(json.dumps(results, indent=1) + "\n")
        if row.name == charted and "runs" in figures:
            args.chart.write_text(chart.draw(results))


if __name__ == "__main__":
    main()
