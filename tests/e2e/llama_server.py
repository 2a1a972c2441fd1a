"""llama-server on loopback, from another release of llama.cpp than the oracle's."""

import fcntl
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from tools import cache, fixtures, recipes

VOCABULARY = {
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": [
        "<unk>",
        "<s>",
        "</s>",
        *(f"<0x{i:02X}>" for i in range(128)),
        *(f"w{i}" for i in range(72)),
    ],
}


def programs(release):
    """The folder of that release's llama-server, llama-cli and the others."""
    prefix = cache.folder() / f"llama.cpp-{release}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:  # tests run side by side
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin/llama-server").exists():
            if not shutil.which("micromamba"):
                pytest.skip("llama.cpp's programs come from micromamba, which is not on PATH")
            package = f"llama.cpp={release}=cpu*"
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package], check=True)
    return prefix / "bin"


def write_model(path, architecture, changes=None):
    """A tiny one that older releases load too, with a vocabulary."""
    keys = recipes.keys_of(architecture, False, VOCABULARY | (changes or {}))
    fixtures.write_random(path, keys, fixtures.needed_shapes(path, keys, fixtures.all_shapes(path, keys)))
    return path


def all_logprobs(reply):
    """A row for each new token, in the order of the ids."""
    rows = [sorted(token["top_logprobs"], key=lambda each: each["id"]) for token in reply["completion_probabilities"]]
    return np.array([[each["logprob"] for each in row] for row in rows])


class Client:
    def __init__(self, port):
        self.port = port
        self.pid = None

    def peak_mib(self):
        """The most memory that the server has had so far."""
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) / 1024

    @contextmanager
    def request(self, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body))
            with connection.getresponse() as response:
                yield response

    def ask(self, path, **body):
        with self.request(path, body) as response:
            assert response.status == 200, response.read()
            return json.load(response)

    def is_ready(self):
        try:
            with self.request("/health") as response:
                return response.status == 200
        except ConnectionError:
            return False

    def prompt(self, conversation):
        """None if the server refuses."""
        with self.request("/apply-template", conversation) as response:
            return json.load(response).get("prompt")

    def complete(self, prompt, count, **options):
        options = {"temperature": 0, "ignore_eos": True, "n_probs": 1} | options
        return self.ask("/completion", prompt=prompt, n_predict=count, **options)


@contextmanager
def server(program, folder, flags, variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        client = Client(probe.getsockname()[1])
    command = [program, "--host", "127.0.0.1", "--port", client.port, "-t", 1, "--no-warmup", "--offline", *flags]
    log = folder / "server.log"
    with log.open("w") as out:
        process = subprocess.Popen(map(str, command), env=os.environ | variables, stdout=out, stderr=out)
    client.pid = process.pid
    try:
        while not client.is_ready():
            if process.poll() is not None and "The plug-in needs ggml" in log.read_text():
                pytest.skip(f"{program} has a ggml that the plug-in declines")
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        yield client
    finally:
        process.terminate()
        process.wait()
