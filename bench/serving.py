"""The row that sets `decant serve` beside GenAI's continuous batching and llama.cpp's batched decoding."""

import sys
from dataclasses import replace
from pathlib import Path

from bench import report, runners, served
from bench.rounds import DECODE, values
from bench.runners import Figures, Trial
from bench.served import COMMAND, SCHEMA
from bench.streams import CLIENTS, EIGHT, LONG_PROMPT, ONE, PAUSE, READING
from tools import package

DECANT = "Decant"

Runs = dict[str, list[Figures]]  # by runner


def decant_round(port: int, trial: Trial) -> list[Figures]:
    turns = [served.take_turn(port, trial) for _ in range(served.TURNS)]
    return [*turns, served.read_beside_streams(port)]


def genai_round(trial: Trial) -> list[Figures]:
    folder, site = trial.scratch / "packed", trial.scratch / "site"
    if not folder.exists():
        runners.output("decant", "convert", trial.model, "-o", folder, "--weights", "packed")
        package.lay_out(site)
    command = Path(sys.executable), "-m", "bench.genai_batches"
    return [runners.printed(*command, folder, trial.threads, trial.generate, PYTHONPATH=str(site))]


def llama_cpp_round(trial: Trial) -> list[Figures]:
    def rate(sequences: int) -> float:
        flags = ["-fa", "1", "--sequences", str(sequences)]
        return sequences * float(runners.run_llama_cpp(flags, {}, replace(trial, prompt=0))[DECODE])

    return [{ONE: rate(1), EIGHT: rate(CLIENTS)}]


def ratios(runs: list[Figures], key: str, base: str) -> list[float]:
    """Each is of two figures that were timed one after the other."""
    return [figures[key] / figures[base] for figures in runs if key in figures]


def table(name: str, runs: Runs) -> str:
    beside = f"beside {CLIENTS - 1} streams"
    rates = ["one, tok/s", f"{CLIENTS} in all, tok/s", f"{CLIENTS} / one"]
    rows = [[name, *rates, "longest pause, s", f"{LONG_PROMPT} tokens read {beside}, tok/s"]]
    for runner, figures in runs.items():
        one, eight, reading = (report.spread(values(figures, key)) for key in (ONE, EIGHT, READING))
        gain, pause = report.spread(ratios(figures, EIGHT, ONE), 2), report.spread(values(figures, PAUSE), 2)
        rows.append([runner, one, eight, gain, pause, reading])
    text = report.markdown(rows)
    if ours := runs.get(DECANT):
        text += f"One client gets {report.spread(ratios(ours, ONE, COMMAND), 2)} times the speed of `decant run`.\n"
        text += f"Under a JSON schema it gets {report.spread(ratios(ours, SCHEMA, ONE), 2)} times that without.\n"
    return text
