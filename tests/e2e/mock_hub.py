"""As much of Hugging Face's hub as its client needs to list and download files, on loopback."""

import hashlib
import json
import os
import re
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def commit_of(files):
    """It changes with any file, as a repository's does."""
    return hashlib.sha1(
        b"".join(name.encode() + hashlib.sha1(data).digest() for name, data in files.items())
    ).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/(tree|resolve)/\w+/?(.*)", path)
        files = hub.repositories.get(found[1]) if found else None
        if hub.down:
            self.fail(hub.down)
        elif files is None or (hub.token and self.headers["Authorization"] != f"Bearer {hub.token}"):
            self.reply(401, headers={"X-Error-Code": "RepoNotFound"})
        elif found[2] == "tree":
            listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
            self.reply(200, json.dumps(listing).encode())
        elif self.command == "GET" and hub.refuses_files:
            self.reply(403)
        elif found[3] in files:
            hub.downloads += [found[3]] * (self.command == "GET")
            data = files[found[3]]
            self.reply(200, data, {"X-Repo-Commit": commit_of(files), "ETag": f'"{hashlib.sha256(data).hexdigest()}"'})
        else:
            self.reply(404, headers={"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def fail(self, how):
        if how == "stall":
            self.server.closing.wait()
        elif how == "drip":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not self.server.closing.wait(0.1):
                    self.wfile.write(b"z")
        elif how != "hang up":
            self.reply(403 if how is True else how)

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *args):
        pass


class MockHub(ThreadingHTTPServer):
    """Serves `repositories`, a map from names to files, to the clients that are run with `environment`.

    `down` is False, True, a status to answer with, "hang up", "stall" or "drip"."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories, self.downloads, self.token, self.down = {}, [], None, False
        self.refuses_files, self.closing = False, threading.Event()
        self.environment = {
            name: value for name, value in os.environ.items() if not re.search(r"(?i)^hf_|^hugging|_proxy$", name)
        }
        self.environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "DECANT_PYTHON": sys.executable,
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()
