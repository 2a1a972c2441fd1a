"""Runs Decant and llama.cpp in turn on one model, and prints their medians side by side."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tools import llama_file, oracle
from tools.cache import cached_model

BUILD = Path(__file__).parent.parent / "build"
LLAMA_3_2_1B = llama_file.Sizes(
    layers=16, width=2048, ffn_width=8192, heads=32, kv_heads=8, head_size=64, vocabulary=128256, context=131072
)

# Each figure's heading, its decimals, and which of llama.cpp's settings Decant is compared with: the better one.
FIGURES = {
    "prefill_tps": ("prefill tok/s", 1, max),
    "decode_tps": ("decode tok/s", 1, max),
    "first_token_s": ("first token s", 2, min),
    "peak_rss_mib": ("peak MiB", 0, min),
}

Samples = list[dict[str, float]]


def make_model(path: Path) -> None:
    keys = LLAMA_3_2_1B.keys() | {"llama.rope.freq_base": 500000.0}
    with tempfile.NamedTemporaryFile(dir=path.parent) as unquantized:
        llama_file.write(Path(unquantized.name), keys, llama_file.random_tensors(LLAMA_3_2_1B, 1, np.float16))
        oracle.quantize(Path(unquantized.name), path, "Q4_K_M")


def build_peer() -> Path:
    settings = [f"-DDECANT_LLAMA_HEADERS={oracle.HEADERS}", f"-DDECANT_LLAMA_LIBRARIES={oracle.LIBRARIES}"]
    subprocess.run(["cmake", str(BUILD), *settings], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", str(BUILD), "--target", "llama_peer"], check=True, stdout=subprocess.DEVNULL)
    return BUILD / "bin" / "llama_peer"


def describe_cpu() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    features = [flag for flag in ("avx2", "avx_vnni", "avx512_vnni") if flag in fields.get("flags", "").split()]
    return f"{fields.get('model name')} (family {fields.get('cpu family')}; {', '.join(features)})"


def measure(commands: dict[str, list[str]], rounds: int) -> dict[str, Samples]:
    samples: dict[str, Samples] = {name: [] for name in commands}
    for index in range(rounds):
        print(f"Round {index + 1} of {rounds}", file=sys.stderr)
        for name, command in commands.items():
            samples[name].append(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
    return samples


def print_table(samples: dict[str, Samples]) -> None:
    rows: dict[str, list[str]] = {name: [] for name in ("median (range)", *samples, "Decant / the better")}
    for key, (heading, decimals, better) in FIGURES.items():
        medians = {}
        for name, runs in samples.items():
            values = [run[key] for run in runs]
            medians[name] = statistics.median(values)
            rows[name].append(
                "{:.{n}f} ({:.{n}f}-{:.{n}f})".format(medians[name], min(values), max(values), n=decimals)
            )
        rows["median (range)"].append(heading)
        rows["Decant / the better"].append(f"{medians.pop('Decant') / better(medians.values()):.2f}")
    for name, cells in rows.items():
        print(f"{name:<28}" + "".join(f"{cell:>22}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="default: random Q4_K_M weights in Llama-3.2-1B's shapes")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    model = args.model or cached_model("llama-3.2-1b-random-Q4_K_M", make_model)
    with model.open("rb") as file:  # into the page cache, so that no one pays for the disk
        while file.read(1 << 24):
            pass
    threads, prompt, generate = str(args.threads), "512", "64"
    ours = [str(BUILD / "bin" / "decant"), "bench", str(model), "--json"]
    peer = [str(build_peer()), str(model), threads, prompt, generate, "1"]
    commands = {
        "Decant": [*ours, "-t", threads, "-p", prompt, "-n", generate, "-r", "1"],
        "llama.cpp, flash attention": [*peer, "1"],
        "llama.cpp, plain attention": [*peer, "0"],
    }
    samples = measure(commands, args.rounds)
    print(f"\n{model.name}, {model.stat().st_size / 2**20:.0f} MiB; {prompt} prompt and {generate} generated tokens")
    print(f"{describe_cpu()}, {threads} threads, {args.rounds} rounds\n")
    print_table(samples)


if __name__ == "__main__":
    main()
