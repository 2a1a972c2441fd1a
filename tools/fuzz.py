"""Runs the fuzzers of tests/fuzz, for `make fuzz`: `python -m tools.fuzz [SECONDS]`.

With no time given each makes a short run from a fixed seed. Otherwise what they find is kept for the next run.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tools import fuzz_seeds

BUILD = Path(__file__).parent.parent / "build/fuzz"
SHORT_RUNS = {"model": 400, "projector": 400, "tokenizer": 5000, "template": 4000, "answer": 3000, "image": 2000}


def run(name: str, corpus: Path, flags: list[str]) -> bool:
    """Prints the count of runs, or else the finding and where its input is."""
    command = [str(BUILD / f"bin/fuzz_{name}"), str(corpus), f"-artifact_prefix={BUILD}/", "-reload=0", *flags]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    log = re.sub(r"(?m)^#\d+\t.*\n", "", done.stderr)
    print(log if done.returncode else f"fuzz_{name}: {log.splitlines()[-1]}", flush=True)
    return not done.returncode


def main(seconds: str = "") -> None:
    corpora = BUILD / ("corpus" if seconds else "seeds")
    if not seconds:
        shutil.rmtree(corpora, ignore_errors=True)
    fuzz_seeds.write(corpora, few=not seconds)
    results = []
    for name, runs in SHORT_RUNS.items():
        flags = [f"-max_total_time={seconds}"] if seconds else [f"-runs={runs}", "-seed=1", "-use_cmp=0"]
        results.append(run(name, corpora / name, flags))
    sys.exit(not all(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
