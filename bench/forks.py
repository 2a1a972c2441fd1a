"""Any fork of llama.cpp, through its llama-bench. That tells neither the time to the first token nor the memory."""

import json
import re
import statistics
import subprocess
from functools import cache, partial
from pathlib import Path

from bench.runners import TEXT_LENGTH, Figures, Settings, Trial, complete, flash_settings, printed

SWEEP_STEP = 512  # the tokens that llama-sweep-bench prefills at each depth


@cache
def has_flag(program: Path, flag: str) -> bool:
    usage = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout
    return f" {flag}," in usage


def samples(program: Path, trial: Trial, *flags: object) -> dict[str, list[float]]:
    """The rates of each test's repetitions. Without -v, it would not say why it cannot load a file."""
    tests = printed(program, "-m", trial.model, "-t", trial.threads, "-o", "json", "-v", *flags)
    return {"prefill_tps" if test["n_prompt"] else "decode_tps": test["samples_ts"] for test in tests}


def run(program: Path, flags: list[str], trial: Trial) -> Figures:
    """A fork may warm up with a single token, so a first repetition is its warm-up."""
    repetitions = 2 if trial.warm_up and trial.prompt else 1
    depth = ["-d", trial.depth] if trial.depth else []
    rates = samples(program, trial, "-p", trial.prompt, "-n", trial.generate, "-r", repetitions, *depth, *flags)
    return {key: each[-1] for key, each in rates.items()}


def embed(program: Path, flags: list[str], trial: Trial) -> Figures:
    count = trial.prompt // TEXT_LENGTH
    rates = samples(program, trial, "-embd", 1, "-p", TEXT_LENGTH, "-n", 0, "-r", 2 * count, *flags)
    return {"prefill_tps": statistics.harmonic_mean(rates["prefill_tps"][count:])}


def sweep(program: Path, flags: list[str], trial: Trial) -> Figures:
    """For a llama-bench with no -d. This program logs to its working folder, and prints to standard error."""
    sizes = "-c", trial.depth + SWEEP_STEP, "-ub", SWEEP_STEP, "-n", trial.generate
    lines = "--sweep-stride", trial.depth // SWEEP_STEP, "--output-format", "jsonl"
    done = complete(program, "-m", trial.model, "-t", trial.threads, *sizes, *lines, *flags, folder=trial.scratch)
    deepest = json.loads(re.findall(r'\{"n_kv_max".*\}', done.stderr)[-1])
    return {"prefill_tps": deepest["speed_pp"], "decode_tps": deepest["speed_tg"]}


def llama_bench(program: Path, trial: Trial, flags: str = "") -> Settings:
    if trial.texts > 1:
        raise ChildProcessError("its llama-bench embeds only one text at a time")
    if trial.depth and not has_flag(program, "-d"):
        sweeper = program.with_name("llama-sweep-bench")
        if not sweeper.exists():
            raise ChildProcessError(f"its llama-bench has no -d, and there is no {sweeper}")
        return {"-fa 1": partial(sweep, sweeper, f"-fa 1 {flags}".split())}
    ways = flash_settings(trial)
    if has_flag(program, "-rtr"):
        ways.append("-fa 1 -rtr 1")
    return {way: partial(embed if trial.texts else run, program, f"{way} {flags}".split()) for way in ways}
