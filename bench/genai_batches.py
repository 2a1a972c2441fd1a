"""The figures of streams.py for stock OpenVINO GenAI's ContinuousBatchingPipeline, on a packed folder.

python -m bench.genai_batches FOLDER THREADS GENERATE
"""

import itertools
import json
import sys
import time
from typing import Any

import decant
import numpy as np
import openvino as ov
import openvino_genai as genai

from bench.streams import CLIENTS, EIGHT, LONG_PROMPT, ONE, Stream, reading_figures, total_rate

SHORT_PROMPT = 16  # about as long as the server's


class Batcher:
    """Its scheduler has GenAI's defaults, and it picks greedily."""

    def __init__(self, folder: str, threads: int) -> None:
        properties = {
            "extensions": [str(decant.extension_path())],
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
        }
        self.pipeline = genai.ContinuousBatchingPipeline(folder, genai.SchedulerConfig(), "CPU", properties)
        self.requests: list[tuple[Any, Stream]] = []
        self.ids = itertools.count()

    def add(self, prompt_length: int, tokens: int) -> Stream:
        prompt = ov.Tensor(np.random.default_rng().integers(1000, size=(1, prompt_length)))
        config = genai.GenerationConfig(max_new_tokens=tokens, ignore_eos=True)
        stream = Stream()
        self.requests.append((self.pipeline.add_request(next(self.ids), prompt, config), stream))
        return stream

    def step(self) -> None:
        self.pipeline.step()
        for handle, stream in self.requests:
            while handle.can_read():
                if any(output.generated_ids for output in handle.read().values()):
                    stream.times.append(time.perf_counter())

    def rate_of_clients(self, count: int, tokens: int) -> float:
        streams = [self.add(SHORT_PROMPT, tokens) for _ in range(count)]
        while self.pipeline.has_non_finished_requests():
            self.step()
        return total_rate(streams)

    def read_beside_streams(self) -> dict[str, float]:
        streams = [self.add(SHORT_PROMPT, LONG_PROMPT) for _ in range(CLIENTS - 1)]
        while not all(stream.times for stream in streams):
            self.step()
        start = time.perf_counter()
        reader = self.add(LONG_PROMPT, 1)
        while not reader.times:
            self.step()
        self.step()
        return reading_figures(streams, start, reader.times[0])


def main(folder: str, threads: int, generate: int) -> None:
    batcher = Batcher(folder, threads)
    batcher.rate_of_clients(CLIENTS, 4)  # to warm up
    figures = {ONE: batcher.rate_of_clients(1, generate), EIGHT: batcher.rate_of_clients(CLIENTS, generate)}
    print(json.dumps(figures | batcher.read_beside_streams()))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
