"""Runners take turns, so that a change in the machine's speed touches all alike."""

import statistics
import sys
from dataclasses import replace

from bench.runners import Figures, Runner, Settings, Trial

Rounds = dict[str, list[Figures]]  # of one runner, by setting
Runs = dict[str, Rounds]  # by runner
PREFILL, DECODE = "prefill_tps", "decode_tps"
NOISE = 0.2  # how much one run may lose by chance


def values(rounds: list[Figures], key: str) -> list[float]:
    return [figures[key] for figures in rounds if figures.get(key)]


def fastest(rounds: Rounds, test: str, least_rounds: int = 1) -> str | None:
    """The setting with the best median, of those that ran the test so often."""
    rates = {setting: values(each, test) for setting, each in rounds.items()}
    medians = {setting: statistics.median(each) for setting, each in rates.items() if len(each) >= least_rounds}
    return max(medians, key=medians.__getitem__, default=None)


def contenders(rounds: Rounds, test: str) -> set[str]:
    """The fastest setting so far. The first one, which is the usual, stays too unless noise cannot explain its loss."""
    best = fastest(rounds, test)
    if best is None:
        return set()
    usual = next(iter(rounds))
    usual_rate, best_rate = (statistics.median(values(rounds[setting], test)) for setting in (usual, best))
    return {best, usual} if usual_rate >= (1 - NOISE) * best_rate else {best}


def later_turns(rounds: Rounds, trial: Trial) -> dict[str, Trial]:
    """After the first round, each test runs only under the settings that contend at it."""
    prefill, decode = contenders(rounds, PREFILL), contenders(rounds, DECODE)
    return {
        setting: replace(
            trial, prompt=trial.prompt if setting in prefill else 0, generate=trial.generate if setting in decode else 0
        )
        for setting in rounds
        if setting in prefill | decode
    }


def take_turns(runners: dict[str, Runner], trial: Trial, count: int) -> tuple[Runs, dict[str, str]]:
    """Gives the figures, and why any runner failed. A setting that fails in the first round is not tried again."""
    runs: Runs = {name: {} for name in runners}
    settings: dict[str, Settings] = {}
    failures: dict[str, str] = {}
    for index in range(count):
        print(f"round {index + 1} of {count}", file=sys.stderr)
        for name, runner in runners.items():
            if index == 0:
                try:
                    settings[name] = runner(trial)
                except ChildProcessError as error:
                    failures[name] = str(error)
                    continue
            turns = later_turns(runs[name], trial) if index else dict.fromkeys(settings[name], trial)
            for setting, work in turns.items():
                try:
                    figures = settings[name][setting](work)
                except ChildProcessError as error:
                    failures[f"{name} {setting}".strip()] = str(error)
                else:
                    runs[name].setdefault(setting, []).append(figures)
    return runs, failures
