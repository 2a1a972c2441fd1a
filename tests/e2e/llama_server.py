"""llama-server on loopback, from another release of llama.cpp than the oracle's."""

import http.client
import json
import os
import socket
import subprocess
import time
from contextlib import closing, contextmanager

import pytest


class Client:
    def __init__(self, port):
        self.port = port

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

    def complete(self, prompt, count):
        return self.ask("/completion", prompt=prompt, n_predict=count, temperature=0, ignore_eos=True, n_probs=1)


@contextmanager
def server(program, folder, flags, variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        client = Client(probe.getsockname()[1])
    command = [program, "--host", "127.0.0.1", "--port", client.port, "-t", 1, "--no-warmup", "--offline", *flags]
    log = folder / "server.log"
    with log.open("w") as out:
        process = subprocess.Popen(map(str, command), env=os.environ | variables, stdout=out, stderr=out)
    try:
        while not client.is_ready():
            if process.poll() is not None and "the plug-in knows only" in log.read_text():
                pytest.skip(f"{program} has a ggml that the plug-in does not know")
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        yield client
    finally:
        process.terminate()
        process.wait()
