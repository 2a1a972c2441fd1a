"""What a stream does at moments that no real connection can choose. The application is called as a server would."""

import asyncio
import importlib
import json

import pytest
from serving import COMPLETIONS
from talkers import write_babbler


@pytest.fixture
def app(module, tmp_path):
    return importlib.import_module("decant.server").create_app(write_babbler(tmp_path / "babbler.gguf"))


async def stream(app, on_event):
    """The events of a long answer. The client leaves once `on_event` gives true."""
    body = json.dumps({"prompt": "[1]", "max_tokens": 100, "stream": True}).encode()
    unread = [{"type": "http.request", "body": body}]
    has_left = asyncio.Event()
    events = []

    async def receive():
        if unread:
            return unread.pop()
        await has_left.wait()
        return {"type": "http.disconnect"}

    async def send(message):
        if message.get("body"):
            events.append(message["body"].decode())
            if await on_event():
                has_left.set()

    scope = {"type": "http", "method": "POST", "path": COMPLETIONS, "headers": [], "query_string": b""}
    async with app.router.lifespan_context(app):
        await app(scope, receive, send)
    return events


def test_a_backlog_is_not_written_to_a_client_that_left(app, caplog):
    caplog.set_level("INFO", "decant.server")

    async def leave_once_the_answer_is_made():
        while "max_tokens" not in caplog.text:
            await asyncio.sleep(0.01)
        return True

    assert len(asyncio.run(stream(app, leave_once_the_answer_is_made))) < 5  # after which asyncio would log each


def test_a_fault_in_a_stream_is_its_last_event_and_is_logged(app, caplog, monkeypatch):
    async def break_the_writer():
        monkeypatch.setattr("decant.server.completions.CompletionWriter.chunks", lambda *args: 1 / 0)

    _, last = asyncio.run(stream(app, break_the_writer))
    assert json.loads(last.removeprefix("data: "))["error"]["type"] == "server_error"
    assert "ZeroDivisionError" in caplog.text
