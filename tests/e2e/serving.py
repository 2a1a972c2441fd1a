"""`decant serve` as a process on loopback, and the ways to talk to it."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import openai
from prometheus_client.parser import text_string_to_metric_families
from support import DECANT

CHAT, COMPLETIONS, EMBEDDINGS = "/v1/chat/completions", "/v1/completions", "/v1/embeddings"
ENVIRONMENT = os.environ | {"DECANT_PYTHON": os.environ.get("DECANT_TEST_PYTHON", sys.executable)}
PATIENCE = 120  # seconds, after which a test takes the server for hung


def wait_until(condition):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def user(text):
    return [{"role": "user", "content": text}]


@dataclass
class Server:
    process: subprocess.Popen
    log_file: Path
    url: str = ""  # which ends in /v1

    def log(self):
        return self.log_file.read_text()

    def client(self, api_key="none", strict=True):
        """The official one. If strict it checks every reply against its types, which have no room for two things that
        OpenAI sends too: vectors in base64, and the null `finish_reason` in a completion's stream."""
        return openai.OpenAI(base_url=self.url, api_key=api_key, max_retries=0, _strict_response_validation=strict)

    def send(self, path, body=None, headers=None):
        """Gives the connection, with its reply unread. The body may be bytes, or chunks of them."""
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(self.url).port, timeout=PATIENCE)
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection

    def ask(self, path, body=None, headers=None):
        """The status, and the reply's JSON."""
        with closing(self.send(path, body, headers)) as connection:
            reply = connection.getresponse()
            return reply.status, json.load(reply)

    def metric(self, name, **labels):
        with closing(self.send("/metrics")) as connection:
            families = text_string_to_metric_families(connection.getresponse().read().decode())
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextmanager
def served(model, *flags, command=DECANT, status=0, **options):
    """At the end it gets SIGTERM, and must leave with that status and no traceback in its log."""
    options.setdefault("env", ENVIRONMENT)
    with tempfile.NamedTemporaryFile() as log:
        words = [command, "serve", model, "--port", 0, *flags]
        with subprocess.Popen(list(map(str, words)), stderr=log, **options) as process:
            server = Server(process, Path(log.name))
            try:
                wait_until(lambda: "decant: serving" in server.log() or process.poll() is not None)
                assert process.poll() is None, server.log()
                server.url = wait_until(lambda: re.search(r" at (http://\S+/v1)\n", server.log()))[1]
                yield server
                process.terminate()
                assert process.wait(PATIENCE) == status, server.log()
                assert "Traceback" not in server.log(), server.log()
            finally:
                process.kill()
