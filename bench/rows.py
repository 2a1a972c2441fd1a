"""The rows of the benchmark: what each one measures, and who runs in it."""

import math
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from bench import forks, report, runners, served, serving
from bench.models import MODELS, adapter, with_real_vocabulary
from bench.rounds import take_turns
from bench.runners import Q8_0_CACHE, Figures, Runner, Trial
from tools import pictures, published, smolvlm

HEADLINE, DENSE_7B, EXPERTS = "Llama-3.2-1B Q4_K_M", "Qwen2.5-7B Q4_K_M", "OLMoE-1B-7B Q4_K_M"
QUICK_MODELS = HEADLINE, "Llama-3.2-1B F16", "Llama-3.2-1B BF16", "SmolLM2-135M Q8_0"
REPACKED = "Q4_K_M", "Q4_0"  # the presets of the matrix that llama.cpp repacks by default
TEXTS = 128  # to embed, in a round

AnyRunner = TypeVar("AnyRunner")


@dataclass(frozen=True)
class Plan:
    """What the command line asks of every row."""

    threads: int
    rounds: int
    prompt: int
    generate: int
    depth: int
    quick: bool
    runner_names: list[str]  # or none, for all
    peers: dict[str, Path]
    avx2_peers: dict[str, Path]
    avx2_libraries: Path | None
    limits: dict[str, float]

    def chosen(self, candidates: dict[str, AnyRunner]) -> dict[str, AnyRunner]:
        return {name: runner for name, runner in candidates.items() if name in (self.runner_names or candidates)}


Result = tuple[dict[str, Any], str]  # the figures, and the same in Markdown
Model = Callable[[], Path]


@dataclass(frozen=True)
class Row:
    name: str
    measure: Callable[[str, Plan], Result]  # is given the name
    quick: bool = False  # whether the quick form has it


def in_page_cache(model: Model) -> Path:
    """So that no one pays for the disk."""
    path = model()
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
    return path


@contextmanager
def trial_of(model: Model, plan: Plan) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory(dir=runners.BUILD) as scratch:
        yield Trial(in_page_cache(model), Path(scratch), plan.threads, plan.prompt, plan.generate)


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


def fork_runners(peers: dict[str, Path]) -> dict[str, Runner]:
    return {name: partial(forks.llama_bench, program) for name, program in peers.items()}


def llama_runners(repacks: bool, libraries: Path | None = None) -> dict[str, Runner]:
    """Repacking makes llama.cpp's decode faster and may make its prefill slower, so both ways have a line."""
    default = partial(runners.llama_cpp, libraries=libraries)
    if not repacks:
        return {"llama.cpp": default}
    return {"llama.cpp": default, "llama.cpp --no-repack": partial(default, flags="--no-repack")}


def compare(name: str, plan: Plan, trial: Trial, candidates: dict[str, Runner]) -> Result:
    runs, failures = take_turns(plan.chosen(candidates), trial, plan.rounds)
    figures = {"work": work_of(trial.model), "runs": runs, "failures": failures}
    return figures, report.speeds(name, figures, plan.limits)


def with_every_runner(model: Model, name: str, plan: Plan) -> Result:
    candidates = {"Decant": runners.decant, **llama_runners(repacks=True), **fork_runners(plan.peers)}
    if not plan.quick:
        candidates |= {"plug-in": runners.plugin, **runners.ON_OPENVINO}
    with trial_of(model, plan) as trial:
        return compare(name, plan, trial, candidates)


def with_llama_cpp(name: str, plan: Plan) -> Result:
    """The peers take so long over a dense 7B's prompt that their first use of memory does not show."""
    large = "-7B" in name
    candidates = {"Decant": runners.decant, **llama_runners(name.endswith(REPACKED)), **fork_runners(plan.peers)}
    if not plan.quick and not large:
        candidates["plug-in"] = runners.plugin
    with trial_of(MODELS[name], plan) as trial:
        flash_only = large or name.startswith("Llama-3.2-1B")  # the first row tries both ways on this attention
        return compare(name, plan, replace(trial, warm_up=name != DENSE_7B, flash_only=flash_only), candidates)


def with_avx2(name: str, plan: Plan) -> Result:
    llama = llama_runners(repacks=True, libraries=plan.avx2_libraries)
    candidates = {"Decant": runners.decant, **llama, **fork_runners(plan.avx2_peers)}
    with trial_of(MODELS[HEADLINE], plan) as trial:
        return compare(name, plan, replace(trial, avx2=True, flash_only=plan.quick), candidates)


def embeddings(texts: int, name: str, plan: Plan) -> Result:
    candidates = {"Decant": runners.decant, **llama_runners(repacks=False), **fork_runners(plan.peers)}
    with trial_of(published.minilm, plan) as trial:
        work = replace(trial, prompt=TEXTS * runners.TEXT_LENGTH, generate=0, texts=texts)
        runs, failures = take_turns(plan.chosen(candidates), work, plan.rounds)
    figures = {"runs": runs, "failures": failures}
    return figures, report.embeddings(name, figures)


def image(matrix_type: str, name: str, plan: Plan) -> Result:
    """The model and its projector are of one type. The image becomes a tile and an overview."""
    runs: dict[str, list[Figures]] = {}
    with trial_of(partial(smolvlm.model, matrix_type), plan) as trial:
        photo = trial.scratch / "photo.jpg"
        photo.write_bytes(pictures.saved(pictures.drawn(1024, 768), "JPEG"))
        mmproj = in_page_cache(partial(smolvlm.mmproj, matrix_type, smolvlm.ONE_TILE))
        work = trial.model, mmproj, photo, plan.threads
        peer = Path(sys.executable), "-m", "bench.mtmd_peer", *work
        commands: dict[str, tuple[Any, ...]] = {"Decant": ("images", *work)}
        commands |= {f"llama.cpp -fa {flash}": (*peer, flash) for flash in (1, 0)}
        for index in range(plan.rounds):
            print(f"round {index + 1} of {plan.rounds}", file=sys.stderr)
            for runner, command in plan.chosen(commands).items():
                runs.setdefault(runner, []).append(runners.printed(*command))
    return {"images": runs}, report.images(name, runs)


def peers_at_depth(plan: Plan) -> dict[str, Runner]:
    peers = llama_runners(repacks=True)
    peers["llama.cpp" + Q8_0_CACHE] = partial(runners.llama_cpp, flags="--q8_0-cache")
    for name, program in plan.peers.items():
        peers[name] = partial(forks.llama_bench, program)
        peers[name + Q8_0_CACHE] = partial(forks.llama_bench, program, flags="-ctk q8_0 -ctv q8_0")
    return peers


def at_depth(name: str, plan: Plan) -> Result:
    """To fill a context takes long, so each runner does it once. For a peer that makes one round."""
    with trial_of(MODELS[HEADLINE], plan) as shallow:
        trial = replace(shallow, depth=plan.depth, warm_up=False, flash_only=True)
        runs, failures = take_turns({} if plan.quick else plan.chosen(peers_at_depth(plan)), trial, 1)
        if plan.chosen({"Decant": runners.decant}):
            turns = runners.printed_lines("caches", trial.model, *trial.arguments, plan.rounds)
            runs = {"Decant": {"": turns[0::2]}, "Decant" + Q8_0_CACHE: {"": turns[1::2]}} | runs
    figures = {"work": work_of(trial.model), "runs": runs, "failures": failures}
    return figures, report.speeds(name, figures, plan.limits) + report.cache_gain(runs)


def with_adapter(name: str, plan: Plan) -> Result:
    files = in_page_cache(MODELS[HEADLINE]), in_page_cache(adapter)
    turns = runners.printed_lines("adapter", *files, plan.threads, plan.prompt, plan.generate, plan.rounds)
    plain, adapted = turns[0::2], turns[1::2]
    return {"plain": plain, "adapted": adapted}, report.adapter_cost(name, plain, adapted)


def step_costs(name: str, plan: Plan) -> Result:
    """Its rounds are short, so there are more."""
    rounds = runners.printed_lines("steps", in_page_cache(MODELS[HEADLINE]), plan.threads, 3 * plan.rounds)
    return {"milliseconds": rounds}, report.step_costs(name, rounds)


def serve(name: str, plan: Plan) -> Result:
    """The server stays up, and is idle in its peers' turns."""
    runs: serving.Runs = {}
    failures: dict[str, str] = {}
    with trial_of(with_real_vocabulary, plan) as trial, served.server(trial) as port:
        served.warm_up(port)
        candidates: dict[str, Callable[[Trial], list[Figures]]] = {
            serving.DECANT: partial(serving.decant_round, port),
            "GenAI": serving.genai_round,
            "llama.cpp": serving.llama_cpp_round,
        }
        for index in range(plan.rounds):
            print(f"round {index + 1} of {plan.rounds}", file=sys.stderr)
            for runner, run_round in plan.chosen(candidates).items():
                try:
                    runs[runner] = runs.get(runner, []) + run_round(trial)
                except ChildProcessError as error:
                    failures[runner] = str(error)
    figures = {"runs": runs, "failures": failures}
    return figures, serving.table(name, runs) + report.notes(figures)


def serial_percents(model: Path, plan: Plan) -> list[float]:
    """Without waits, and with them. A prompt comes first, so that the experts are mapped in before the steps."""
    flags = "-t", plan.threads, "-p", 256, "-n", plan.generate, "-r", 1, "--profile"
    found = re.findall(r"^serial.* ([\d.]+)%$", runners.output("decant", "bench", model, *flags), re.MULTILINE)
    if not found:
        raise ChildProcessError("`decant bench --profile` gives no serial share")
    return [float(percent) for percent in found]


def serial_shares(name: str, plan: Plan) -> Result:
    percents = {}
    lines = []
    for model in HEADLINE, EXPERTS:
        path = in_page_cache(MODELS[model])
        percents[model] = [serial_percents(path, plan) for _ in range(plan.rounds)]
        lines.append([model, *(f"{median(column):.1f}%" for column in zip(*percents[model], strict=True))])
    return {"percents": percents}, report.markdown([[name, "of a decode step", "with waits"], *lines])


def drafts(_: str, plan: Plan) -> Result:
    table = runners.output(Path(sys.executable), "-m", "bench.drafts", "--threads", plan.threads)
    return {"table": table}, table


def growth(deepest: int, model: Model, name: str, plan: Plan) -> Result:
    points = runners.printed_lines("growth", in_page_cache(model), plan.threads, deepest)
    return {"points": points}, report.growth(points)


def matrix(depth: int) -> list[Row]:
    return [
        Row(HEADLINE, partial(with_every_runner, MODELS[HEADLINE]), quick=True),
        Row("Steps", step_costs, quick=True),
        Row("Adapter of rank 16", with_adapter, quick=True),
        Row("Serving", serve),
        Row("Serial share", serial_shares, quick=True),
        Row("Drafts", drafts, quick=True),
        Row("AVX2", with_avx2, quick=True),
        *(Row(name, with_llama_cpp, quick=name in QUICK_MODELS) for name in MODELS if name != HEADLINE),
        Row("MiniLM, 8 texts at a time", partial(embeddings, 8), quick=True),
        Row("MiniLM, one text at a time", partial(embeddings, 1)),
        Row("SmolVLM Q8_0, an image", partial(image, "Q8_0"), quick=True),
        Row("SmolVLM F16, an image", partial(image, "F16")),
        Row(f"After {depth} tokens", at_depth, quick=True),
    ]
