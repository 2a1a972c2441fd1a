"""examples/ray_serve.py, on loopback. Ray is in a virtual environment of its own, which `make test-slow` makes."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import openai
import pytest
from serving import CHAT, PATIENCE, Server, user, wait_until
from support import ROOT, decant
from talkers import write_babbler

from tools import cache

EXAMPLE = ROOT / "examples/ray_serve.py"
RAY_PYTHON = cache.folder() / "ray-venv/bin/python"
KEY = "open-sesame"
PROMPT = "a-private-matter"
# 127.0.0.1, ::1 and ::ffff:127.0.0.1, as /proc/net spells them.
LOOPBACK = {"0100007F", "00000000000000000000000001000000", "0000000000000000FFFF00000100007F"}


@pytest.mark.parametrize("flag", ["--host=0.0.0.0", "--address=auto"])
def test_other_machines_need_a_key(site, flag):
    """It gets no further than its flags, so this needs no Ray."""
    command = [sys.executable, EXAMPLE, "model.gguf", flag]
    done = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": site})
    assert done.returncode == 2
    assert "give --api-key KEY, or --no-api-key" in done.stderr


@contextmanager
def example(model, site, home):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    variables = {"PATH": os.defpath, "PYTHONPATH": site, "HOME": home, "RAY_TMPDIR": home, "DECANT_API_KEY": KEY}
    command = [RAY_PYTHON, EXAMPLE, model, "--replicas", "2", "--threads", "1", "--port", str(port)]
    with (
        (home / "output.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=variables, cwd=home) as process,
    ):
        server = Server(process, Path(log.name), f"http://127.0.0.1:{port}/v1")
        try:
            wait_until(lambda: "is ready at" in server.log() or process.poll() is not None)
            assert process.poll() is None, server.log()
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()
    assert process.returncode == 0, server.log()


def family(pid):
    """The process and all that descend from it."""
    children = (child for file in Path(f"/proc/{pid}").glob("task/*/children") for child in file.read_text().split())
    return {pid}.union(*(family(int(child)) for child in children))


def addresses_of(pids):
    """Both ends of their sockets for TCP and UDP."""
    files = {os.path.realpath(fd).rpartition("/")[2] for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir()}
    addresses = set()
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{row[9]}]" in files:
                addresses.add(row[1].split(":")[0])
                addresses |= {address for address, port in [row[2].split(":")] if port != "0000"}
    return addresses


def replica_of(request_id, home):
    """The id of the process that logged the request. Ray names a worker's log after it."""
    for file in home.glob("ray/session_latest/logs/worker-*.err"):
        if re.search(f"decant_model .* {request_id} -- POST {CHAT} 200", file.read_text()):
            return int(file.stem.rpartition("-")[2])
    return None


@pytest.mark.slow
def test_two_replicas_answer_and_one_goes_on_without_the_other(tmp_path, site):
    model = write_babbler(tmp_path / "babbler.gguf")
    expected = decant("run", model, "-p", PROMPT, "-n", 4, "--temp", 0).stdout.strip()

    # The path of a Unix socket must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, example(model, site, home := Path(folder)) as server:
        client = server.client(KEY).with_options(max_retries=3, timeout=PATIENCE)  # Ray may not yet know of a death

        def ask(_):
            request = {"model": "any", "messages": user(PROMPT), "max_tokens": 4, "temperature": 0}
            with client.chat.completions.create(**request, stream=True) as stream:
                assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == expected
                request_id = stream.response.headers["x-request-id"]
            return wait_until(lambda: replica_of(request_id, home))

        def answerers():
            with ThreadPoolExecutor(16) as clients:
                return set(clients.map(ask, range(48)))

        first, second = answerers()
        processes = family(server.process.pid)
        assert {first, second} < processes
        assert addresses_of(processes) <= LOOPBACK
        assert "0100007F" in addresses_of(processes)

        with pytest.raises(openai.AuthenticationError):
            server.client("another").models.list()
        authorized = {"Authorization": f"Bearer {KEY}"}
        assert server.ask("/v1/models", headers=authorized | {"Origin": "http://localhost:1"})[0] == 403
        assert server.ask(CHAT, {"messages": user(PROMPT), "n": PROMPT}, authorized)[0] == 400

        os.kill(first, signal.SIGKILL)
        survivors = answerers()
        assert second in survivors
        assert first not in survivors
        wait_until(lambda: answerers() - {second})  # a new one

        logs = [home / "output.log", *home.glob("ray/session_latest/logs/**/*")]
        written = b"".join(file.read_bytes() for file in logs if file.is_file())
        assert PROMPT.encode() not in written
        assert KEY.encode() not in written
        assert not list(home.glob("ray/session_latest/logs/dashboard.*"))  # of the process that would call out
