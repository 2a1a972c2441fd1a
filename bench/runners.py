"""Decant and its peers: the command that measures each one."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tools import oracle, package
from tools.openvino_releases import RELEASES

BUILD = Path(__file__).parents[1] / "build"
PROMPT, GENERATE = 512, 64
FIRST, NEWEST = RELEASES[0], RELEASES[-1]

Figures = dict[str, float]
Settings = dict[str, Callable[[], Figures]]  # the ways to run one runner, of which the best counts


def build() -> None:
    settings = [f"-DDECANT_LLAMA_HEADERS={oracle.HEADERS}", f"-DDECANT_LLAMA_LIBRARIES={oracle.LIBRARIES}"]
    subprocess.run(["cmake", BUILD, *settings], check=True, stdout=subprocess.DEVNULL)
    targets = ["llama_peer", "openvino_peer", "newest_openvino_peer", "limits", "growth"]
    subprocess.run(["cmake", "--build", BUILD, "--target", *targets], check=True, stdout=subprocess.DEVNULL)


def output(program: str | Path, *arguments: object, **variables: str) -> str:
    """`program` is one that `build` makes, or an absolute path."""
    command = [str(BUILD / "bin" / program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False)
    if done.returncode:
        raise ChildProcessError((done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1])
    return done.stdout


def printed(program: str | Path, *arguments: object, **variables: str) -> Any:
    return json.loads(output(program, *arguments, **variables))


@dataclass(frozen=True)
class Trial:
    model: Path
    threads: int
    depth: int
    scratch: Path  # a folder

    @property
    def arguments(self) -> tuple[object, ...]:
        return self.threads, PROMPT, GENERATE, self.depth


def decant(trial: Trial) -> Settings:
    flags = "-t", trial.threads, "-p", PROMPT, "-n", GENERATE, "-d", trial.depth, "-r", 1
    return {"": partial(printed, "decant", "bench", trial.model, "--json", *flags)}


def llama_cpp(trial: Trial) -> Settings:
    return {f"-fa {flash}": partial(printed, "llama_peer", trial.model, *trial.arguments, flash) for flash in (1, 0)}


def plugin(trial: Trial) -> Settings:
    def run() -> Figures:
        stats, library = trial.scratch / "stats.json", BUILD / "lib/libggml-decant.so"
        figures: Figures = printed("llama_peer", trial.model, *trial.arguments, 1, library, DECANT_STATS=str(stats))
        if json.loads(stats.read_text())["nodes_fallback"]:
            raise ChildProcessError("some nodes ran on ggml's CPU backend")
        stats.unlink()
        return figures

    return {"": run}


def openvino_frontend(program: str, trial: Trial, **variables: str) -> Settings:
    return {"": partial(printed, program, trial.model, *trial.arguments, **variables)}


def portable_export(zero_point: str, trial: Trial) -> Settings:
    folder = trial.scratch / zero_point
    output("decant", "convert", trial.model, "-o", folder, "--zero-point", zero_point)
    return {"": partial(printed, "openvino_peer", folder / "openvino_model.xml", *trial.arguments)}


def genai(model: Path, site: Path, trial: Trial) -> Settings:
    arguments = Path(__file__).with_name("genai_peer.py"), model, trial.threads, PROMPT, GENERATE
    return {"": partial(printed, sys.executable, *arguments, PYTHONPATH=str(package.lay_out(site)))}


def pipeline(trial: Trial) -> Settings:
    return genai(trial.model, trial.scratch / "pipeline-site", trial)


def packed_folder(trial: Trial) -> Settings:
    folder = trial.scratch / "packed"
    output("decant", "convert", trial.model, "-o", folder, "--weights", "packed")
    return genai(folder, trial.scratch / "packed-site", trial)


def llama_bench(program: Path, trial: Trial) -> Settings:
    """Any fork's llama-bench. It tells neither the time to the first token nor the memory."""

    def run(*flags: object) -> Figures:
        sizes = "-t", trial.threads, "-p", PROMPT, "-n", GENERATE, "-r", 1
        tests = printed(program, "-m", trial.model, "-o", "json", *sizes, *flags)
        return {"prefill_tps" if test["n_prompt"] else "decode_tps": test["avg_ts"] for test in tests}

    usage = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout
    ways = ["-fa 1", "-fa 0", *(["-fa 1 -rtr 1"] if "-rtr" in usage else [])]
    return {way: partial(run, *way.split()) for way in ways}


RUNNERS: dict[str, Callable[[Trial], Settings]] = {
    "Decant": decant,
    "llama.cpp": llama_cpp,
    "plug-in": plugin,
    "GenAI, decant.pipeline": pipeline,
    "GenAI, packed folder": packed_folder,
    f"OpenVINO {NEWEST}'s frontend": partial(openvino_frontend, "newest_openvino_peer"),
    f"OpenVINO {FIRST}'s frontend": partial(openvino_frontend, "openvino_peer"),
    f"{FIRST}, exact zero points": partial(openvino_frontend, "openvino_peer", OV_GGUF_Q4_K_ZP_F16="1"),
    "portable export": partial(portable_export, "exact"),
    "portable, integer zero points": partial(portable_export, "integer"),
}
