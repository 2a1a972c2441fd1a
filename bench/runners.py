"""Decant and its peers: the command that measures each one."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from tools import oracle, package
from tools.openvino_releases import RELEASES

BUILD = Path(__file__).parents[1] / "build"
FIRST, NEWEST = RELEASES[0], RELEASES[-1]
TEXT_LENGTH = 32  # in tokens, of a text to embed
Q8_0_CACHE = ", q8_0 cache"  # ends a runner's name


@dataclass(frozen=True)
class Trial:
    """The work that each runner of a row does. A prompt or a `generate` of 0 leaves that test out."""

    model: Path
    scratch: Path  # a folder
    threads: int
    prompt: int
    generate: int
    depth: int = 0
    texts: int = 0  # in a batch, if the prompt is cut into texts to embed
    avx2: bool = False
    warm_up: bool = True  # whether llama.cpp and its forks do. Decant always does
    flash_only: bool = False  # they do not also try without flash attention

    @property
    def arguments(self) -> tuple[object, ...]:
        return self.threads, self.prompt, self.generate, self.depth


Figures = dict[str, float]
Settings = dict[str, Callable[[Trial], Figures]]  # the ways to run one runner, of which the best counts
Runner = Callable[[Trial], Settings]


@cache
def configure() -> None:
    settings = [f"-DDECANT_LLAMA_HEADERS={oracle.HEADERS}", f"-DDECANT_LLAMA_LIBRARIES={oracle.LIBRARIES}"]
    subprocess.run(["cmake", BUILD, *settings], check=True, stdout=subprocess.DEVNULL)


@cache
def path_of(program: str | Path) -> Path:
    """A name is that of a program of the benchmark's, which is built on first use, or of the command."""
    if isinstance(program, Path):
        return program
    if program != "decant":
        configure()
        if subprocess.run(
            ["cmake", "--build", BUILD, "--target", program], check=False, stdout=subprocess.DEVNULL
        ).returncode:
            raise ChildProcessError(f"cannot build {program}")
    return BUILD / "bin" / program


def reason_of(failed: subprocess.CompletedProcess[str]) -> str:
    lines = failed.stderr.strip().splitlines()
    for line in lines:
        if re.search(r"error loading|GGML_ASSERT|invalid type", line):
            return line
    if failed.returncode < 0:
        return f"it ends with {signal.Signals(-failed.returncode).name}"
    return lines[-1] if lines else f"exit status {failed.returncode}"


def complete(
    program: str | Path, *arguments: object, folder: Path | None = None, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs it in that folder, and raises ChildProcessError if it fails."""
    command = [str(path_of(program)), *map(str, arguments)]
    environment = os.environ | variables
    done = subprocess.run(command, capture_output=True, errors="replace", cwd=folder, env=environment, check=False)
    if done.returncode:
        raise ChildProcessError(reason_of(done))
    return done


def output(program: str | Path, *arguments: object, **variables: str) -> str:
    return complete(program, *arguments, folder=None, **variables).stdout


def printed(program: str | Path, *arguments: object, **variables: str) -> Any:
    return json.loads(output(program, *arguments, **variables))


def printed_lines(program: str, *arguments: object) -> list[Figures]:
    return [json.loads(line) for line in output(program, *arguments).splitlines()]


def run_decant(trial: Trial) -> Any:
    if trial.texts:
        return printed("embedder", trial.model, trial.threads, trial.prompt, TEXT_LENGTH, trial.texts)
    flags = "-t", trial.threads, "-p", trial.prompt, "-n", trial.generate, "-d", trial.depth, "-r", 1
    if trial.avx2:  # OpenVINO's own ops too
        return printed("decant", "bench", trial.model, "--json", *flags, "--cpu", "avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    return printed("decant", "bench", trial.model, "--json", *flags)


def decant(_: Trial) -> Settings:
    return {"": run_decant}


def flash_settings(trial: Trial) -> list[str]:
    return ["-fa 1"] if trial.flash_only else ["-fa 1", "-fa 0"]


def run_llama_cpp(flags: list[str], variables: dict[str, str], trial: Trial) -> Any:
    work: list[object] = [*trial.arguments]
    if trial.texts:
        work += ["--text-length", TEXT_LENGTH, "--texts", trial.texts]
    if trial.avx2:
        work.append("--avx2-only")
    if not trial.warm_up:
        work.append("--no-warmup")
    return printed("llama_peer", trial.model, *work, *flags, **variables)


def llama_cpp(trial: Trial, flags: str = "", libraries: Path | None = None) -> Settings:
    """`libraries` is a folder whose libraries take the place of llama-cpp-python's."""
    variables = {"LD_LIBRARY_PATH": str(libraries.resolve())} if libraries else {}
    return {way: partial(run_llama_cpp, f"{way} {flags}".split(), variables) for way in flash_settings(trial)}


def run_plugin(trial: Trial) -> Any:
    stats = trial.scratch / "stats.json"
    flags = "-fa", 1, "--backend", BUILD / "lib/libggml-decant.so"
    figures = printed("llama_peer", trial.model, *trial.arguments, *flags, DECANT_STATS=str(stats))
    if json.loads(stats.read_text())["nodes_fallback"]:
        raise ChildProcessError("some nodes ran on ggml's CPU backend")
    stats.unlink()
    return figures


def plugin(_: Trial) -> Settings:
    return {"": run_plugin}


def openvino_frontend(program: str, _: Trial, **variables: str) -> Settings:
    return {"": lambda trial: printed(program, trial.model, *trial.arguments, **variables)}


def portable_export(zero_point: str, first: Trial) -> Settings:
    folder = first.scratch / zero_point
    output("decant", "convert", first.model, "-o", folder, "--zero-point", zero_point)
    return {"": lambda trial: printed("openvino_peer", folder / "openvino_model.xml", *trial.arguments)}


def genai(model: Path, site: Path) -> Settings:
    command = Path(sys.executable), Path(__file__).with_name("genai_peer.py"), model
    path = str(package.lay_out(site))
    return {"": lambda trial: printed(*command, trial.threads, trial.prompt, trial.generate, PYTHONPATH=path)}


def pipeline(trial: Trial) -> Settings:
    return genai(trial.model, trial.scratch / "pipeline-site")


def packed_folder(trial: Trial) -> Settings:
    folder = trial.scratch / "packed"
    output("decant", "convert", trial.model, "-o", folder, "--weights", "packed")
    return genai(folder, trial.scratch / "packed-site")


ON_OPENVINO: dict[str, Runner] = {
    "GenAI, decant.pipeline": pipeline,
    "GenAI, packed folder": packed_folder,
    f"OpenVINO {NEWEST}'s frontend": partial(openvino_frontend, "newest_openvino_peer"),
    f"OpenVINO {FIRST}'s frontend": partial(openvino_frontend, "openvino_peer"),
    f"{FIRST}, exact zero points": partial(openvino_frontend, "openvino_peer", OV_GGUF_Q4_K_ZP_F16="1"),
    "portable export": partial(portable_export, "exact"),
    "portable, integer zero points": partial(portable_export, "integer"),
}
