"""`decant serve`, from where the command has read its flags and become this Python process."""

import ctypes
import ipaddress
import logging
import signal
import socket
import sys
import warnings
from collections import defaultdict
from types import FrameType
from typing import Any

import uvicorn

from decant import _native
from decant._images import projector_name
from decant._native import DecantError
from decant.hub import HubError, resolve
from decant.server import limits
from decant.server.app import create_app, model_name
from decant.server.metrics import log

EXIT_STATUSES = {"bad_argument": 2, "unsupported": 3}  # and otherwise 1

# The thread that steps the model needs the interpreter for a moment in each step, and would wait so long for it.
SWITCH_SECONDS = 0.0005

# Larger blocks go back to the system when they are freed. Left to itself, glibc raises this to the largest that it has
# seen, and then each thread keeps the room of a large request for good.
M_MMAP_THRESHOLD = -3  # of malloc.h
LARGE_BLOCK_BYTES = 1 << 20


def _say(text: object) -> None:
    print(f"decant: {text}", file=sys.stderr, flush=True)


def _listen(host: str, port: int, is_protected: bool) -> socket.socket:
    """The connections inherit its options."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM))
        if not is_protected and not ipaddress.ip_address(address[0]).is_loopback:
            raise DecantError(
                f"--host {host} lets other machines use the model; give --api-key KEY, or --no-api-key to let anyone",
                "bad_argument",
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise DecantError(f"cannot listen on {host}, port {port}: {error}; see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limits.UNREAD_SECONDS * 1000)
    return listener


def _own_names(host: str, listener: socket.socket, has_key: bool) -> list[str]:
    """Other machines know this one by names that we cannot guess. With a key, a web page gains nothing by using one."""
    if ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        return [host]
    return ["*"] if has_key else [host, socket.gethostname()]


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    return f"http://[{address}]:{port}/v1" if listener.family == socket.AF_INET6 else f"http://{address}:{port}/v1"


class _Server(uvicorn.Server):
    announcement = ""

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Answers may take long to end, so the next Ctrl-C ends the process."""
        self.should_exit = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Whoever waits for this line may signal at once, so it comes when the handlers are in place."""
        await super().startup(sockets)
        _say(self.announcement)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self.server_state.tasks:
            _say("stopping when the running answers have ended; Ctrl-C stops now")
        await super().shutdown(sockets)


def _keywords(handover: dict[str, Any]) -> dict[str, Any]:
    biases: defaultdict[int, float] = defaultdict(float)
    for token, bias in handover["logit_biases"]:
        biases[token] += float(bias)
    keywords: dict[str, Any] = {**handover["keywords"], "override_kv": ",".join(handover["overrides"])}
    keywords["defaults"]["logit_bias"] = biases
    return keywords


def _serve(model: str, draft_model: str | None, handover: dict[str, Any]) -> None:
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)
    keywords = _keywords(handover)
    has_key = keywords["api_key"] is not None
    listener = _listen(handover["host"], handover["port"], is_protected=has_key or handover["no_api_key"])
    keywords["allow_hosts"] += _own_names(handover["host"], listener, has_key)
    path = resolve(model, _say)
    keywords["mmproj"] = projector_name(model, keywords["mmproj"], keywords)
    keywords["lora"] = [(resolve(name, _say), scale) for name, scale in handover["lora"]]
    app = create_app(path, draft_model=draft_model and resolve(draft_model, _say), **keywords)

    config = uvicorn.Config(app, ws="none", log_config=None, access_log=False, proxy_headers=False, server_header=False)
    server = _Server(config)
    server.announcement = f"serving {model_name(path, keywords['alias'])} at {_url(listener)}"
    sys.setswitchinterval(SWITCH_SECONDS)
    server.run([listener])


def main(handover: dict[str, Any], library: str, model: str, draft_model: str | None = None) -> int:
    """Gives the exit status."""
    _native.command = _native.Command(library=library, flags=handover["flags"])
    warnings.showwarning = lambda message, *place, **more: _say(message)
    logging.basicConfig(format="decant: %(message)s")
    log.setLevel(logging.INFO if handover["logs_answers"] else logging.WARNING)
    try:
        _serve(model, draft_model, handover)
    except (DecantError, HubError) as error:
        _say(error)
        return EXIT_STATUSES.get(getattr(error, "status", ""), 1)
    return 0
