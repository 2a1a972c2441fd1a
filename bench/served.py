"""`decant serve` and its clients. These share the cores with it, so they only note the time of each event."""

import json
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from typing import Any

from bench import runners
from bench.runners import Figures, Trial
from bench.streams import CLIENTS, EIGHT, LONG_PROMPT, ONE, Stream, reading_figures, total_rate

COMMAND, SCHEMA = "command_tps", "schema_tps"
QUESTION = "List some books."
NO_DRAFTS = "--spec-type", "none"  # they would guess a schema's keys, and nothing else of a random model's
TURNS = 10  # in a round. They are short, since the ratios that matter are smaller than the machine's swings

# A random model would hardly ever end a string without a bound. One with a bound also costs a mask more.
BOOK = {
    "title": {"type": "string", "maxLength": 40},
    "year": {"type": "integer", "minimum": 1450, "maximum": 2030},
    "kind": {"enum": ["novel", "poetry", "history", "science"]},
    "price": {"type": "integer", "minimum": 1, "maximum": 99999},
    "summary": {"type": "string", "maxLength": 120},
}
BOOKS = {
    "type": "array",
    "items": {"type": "object", "properties": BOOK, "required": list(BOOK), "additionalProperties": False},
    "minItems": 50,
}
HELD_TO_SCHEMA = {"response_format": {"type": "json_schema", "json_schema": {"name": "books", "schema": BOOKS}}}


@contextmanager
def server(trial: Trial) -> Iterator[int]:
    """Gives its port."""
    flags = "--port", "0", "-t", str(trial.threads), *NO_DRAFTS
    command = [str(runners.path_of("decant")), "serve", str(trial.model), *flags]
    environment = os.environ | {"DECANT_PYTHON": sys.executable}
    log = trial.scratch / "server.log"
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors, env=environment) as process:
        try:
            while not (ready := re.search(r"serving .* at http://127\.0\.0\.1:(\d+)/", log.read_text())):
                if process.poll() is not None:
                    raise ChildProcessError(log.read_text().strip())
                time.sleep(0.1)
            yield int(ready[1])
        finally:
            process.terminate()


@contextmanager
def post(port: int, path: str, body: dict[str, Any]) -> Iterator[HTTPResponse]:
    with closing(HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
        connection.request("POST", path, json.dumps({"model": "any", **body}), {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            if response.status != 200:
                raise ChildProcessError(response.read().decode())
            yield response


def events_of(port: int, fields: dict[str, Any]) -> Iterator[bytes]:
    body = {"messages": [{"role": "user", "content": QUESTION}], "stream": True, **fields}
    with post(port, "/v1/chat/completions", body) as response:
        yield from (line for line in response if line.startswith(b"data: {"))


def answer(port: int, fields: dict[str, Any]) -> Stream:
    fields = {"stream_options": {"include_usage": True}, **fields}
    timed = [(time.perf_counter(), event) for event in events_of(port, fields)]
    *chunks, last = [(moment, json.loads(event.removeprefix(b"data: "))) for moment, event in timed]
    if "error" in last[1]:
        raise ChildProcessError(last[1]["error"]["message"])
    times = [moment for moment, chunk in chunks if chunk["choices"][0]["delta"].get("content")]
    return Stream(times, tokens_per_event=last[1]["usage"]["completion_tokens"] / len(times))


def rate_of_clients(port: int, count: int, fields: dict[str, Any]) -> float:
    with ThreadPoolExecutor(count) as threads:
        return total_rate(list(threads.map(lambda _: answer(port, fields), range(count))))


def rate_of_command(trial: Trial) -> float:
    flags = "-p", QUESTION, "-n", trial.generate, "-t", trial.threads, *NO_DRAFTS
    timings = runners.complete("decant", "run", trial.model, *flags).stderr
    return float(re.findall(r"answer: \d+ tokens at ([\d.]+)/s", timings)[-1])


def take_turn(port: int, trial: Trial) -> Figures:
    """Each is timed next to what it is compared with."""
    fields = {"max_tokens": trial.generate}
    return {
        COMMAND: rate_of_command(trial),
        ONE: rate_of_clients(port, 1, fields),
        SCHEMA: rate_of_clients(port, 1, fields | HELD_TO_SCHEMA),
        EIGHT: rate_of_clients(port, CLIENTS, fields),
    }


def warm_up(port: int) -> None:
    answer(port, {"max_tokens": 8, **HELD_TO_SCHEMA})


def read_beside_streams(port: int) -> Figures:
    """The streams ask for log-probabilities, so that even a part of a character is an event."""
    all_started, is_read = threading.Barrier(CLIENTS, timeout=60), threading.Event()

    def listen() -> Stream:
        stream = Stream()
        for _ in events_of(port, {"logprobs": True, "ignore_eos": True}):
            is_last = is_read.is_set()
            stream.times.append(time.perf_counter())
            if len(stream.times) == 4:
                all_started.wait()
            if is_last:
                break
        return stream

    with ThreadPoolExecutor(CLIENTS - 1) as threads:
        streams = [threads.submit(listen) for _ in range(CLIENTS - 1)]
        try:
            all_started.wait()
            body = {"prompt": random.choices(range(1000), k=LONG_PROMPT), "max_tokens": 1}
            start = time.perf_counter()
            with post(port, "/v1/completions", body):
                end = time.perf_counter()
        finally:
            is_read.set()
        return reading_figures([stream.result() for stream in streams], start, end)
