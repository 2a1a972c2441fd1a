"""`decant bench --json` for stock OpenVINO GenAI: on a GGUF file through decant.pipeline, or on a packed folder with
the lines that `decant convert` prints.

    genai_peer.py MODEL THREADS PROMPT GENERATE

The first token answers a text, so it waits for Python, the tokenizer and the template too. Until then, this imports
only what those lines of a user's do.
"""

import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

import decant


def seconds_since_start() -> float:
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def peak_rss_mib() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def load(model: str, threads: int) -> Any:
    if not Path(model).is_dir():
        return decant.pipeline(model, threads=threads)
    import openvino_genai as genai

    return genai.LLMPipeline(
        model,
        "CPU",
        extensions=[str(decant.extension_path())],
        INFERENCE_PRECISION_HINT="f32",
        INFERENCE_NUM_THREADS=threads,
        ENABLE_HYPER_THREADING=True,
    )


def seconds_to_generate(pipeline: Any, prompt_length: int, steps: int) -> float:
    """Each prompt is new, as GenAI would not read one again."""
    import numpy as np
    import openvino as ov

    ids = ov.Tensor(np.random.default_rng().integers(1000, size=(1, prompt_length)))
    start = time.perf_counter()
    pipeline.generate(ids, max_new_tokens=steps, ignore_eos=True)
    return time.perf_counter() - start


def main(model: str, threads: int, prompt: int, generate: int) -> None:
    pipeline = load(model, threads)
    pipeline.generate("Why is the sky blue?", max_new_tokens=1)
    figures = {"first_token_s": seconds_since_start()}
    seconds_to_generate(pipeline, prompt, 1)
    figures["prefill_tps"] = prompt / seconds_to_generate(pipeline, prompt, 1)
    figures["decode_tps"] = generate / seconds_to_generate(pipeline, 1, generate)
    figures["peak_rss_mib"] = peak_rss_mib()
    print(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
