"""`decant serve`: its flags, whom it lets in, what it refuses, and how it treats clients that leave or stall."""

import json
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from serving import CHAT, COMPLETIONS, ENVIRONMENT, PATIENCE, served, user, wait_until
from support import DECANT, decant
from talkers import TOKENS, write_babbler, write_scripted

HI = {"messages": user("count"), "max_tokens": 2}
ENDLESS = {"messages": user("sing")}
MIB = 1 << 20


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its context is so long that an answer to "sing" does not end while a test runs."""
    return write_scripted(tmp_path_factory.mktemp("serving") / "model.gguf", {"llama.context_length": 1 << 20})


@pytest.fixture(scope="module")
def server(model):
    with served(model, "--temp", 0, "-t", 1, "-np", 2, "--max-queue", 2) as running:
        yield running


def content(reply):
    status, completion = reply
    assert status == 200, completion
    return completion["choices"][0]["message"]["content"]


def error_of(reply, status):
    assert reply[0] == status, reply
    assert reply[1]["error"].keys() == {"message", "type", "param", "code"}
    return reply[1]["error"]


def refused_start(*args, status):
    done = decant("serve", *args, status=status, env=ENVIRONMENT, timeout=PATIENCE)
    (line,) = done.stderr.splitlines()
    return line


def wait_for_load(server, running, waiting=0):
    wait_until(lambda: (server.metric("decant_running"), server.metric("decant_waiting")) == (running, waiting))


# ---- Flags ----


def test_the_flags_of_run_are_the_defaults(tmp_path):
    model = write_babbler(tmp_path / "babbler.gguf")
    (tmp_path / "template").write_bytes(
        b"\xef\xbb\xbf{{ mood }}{{ enable_thinking }}\r\n{% for m in messages %}{{ m.role }}{{ m.content }}{% endfor %}"
    )
    (tmp_path / "system").write_bytes(b"\xef\xbb\xbf[9]\r\n")
    flags = [
        *("--chat-template-file", tmp_path / "template", "-sysf", tmp_path / "system", "--reasoning", "off"),
        *("--chat-template-kwargs", '{"mood": "[8]"}', "--override-kv", "llama.rope.freq_base=float:50"),
        *("-n", 24, "-s", 5, "--temp", 1.3, "--top-k", 0, "--min-p", 0, "--repeat-penalty", 1.2, "--stop", "[39][39]"),
        *("-l", f"{TOKENS.index('[3]')}-inf", "-l", f"{TOKENS.index('[4]')}+1", "-l", f"{TOKENS.index('[4]')}+1"),
        *("--exact", "--rope-scaling", "yarn", "--rope-scale", 2, "--yarn-beta-slow", 0, "-ngl", 99, "--jinja"),
    ]

    def run(*more):
        return json.loads(decant("run", model, "-p", "[1]", "--json", *flags, *more).stdout)["choices"][0]["message"][
            "content"
        ]

    with served(model, *flags, "--alias", "named") as server:
        assert content(server.ask(CHAT, {"messages": user("[1]"), "max_tokens": 99})) == run()
        assert content(server.ask(CHAT, {"messages": user("[1]"), "seed": 6, "max_tokens": 5})) == run("-s", 6, "-n", 5)
        own_variable = {"messages": user("[1]"), "chat_template_kwargs": {"mood": "[7]"}}
        assert content(server.ask(CHAT, own_variable)) == run("--chat-template-kwargs", '{"mood": "[7]"}') != run()
        assert server.ask("/v1/models")[1]["data"][0]["id"] == "named"


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--host", "0.0.0.0"], 2, "give --api-key KEY, or --no-api-key"),
        (["--host", "::"], 2, "give --api-key KEY, or --no-api-key"),
        (["--api-key", ""], 2, "--api-key is empty"),
        (["--port", 65536], 2, "--port takes"),
        (["--top-p", 2], 2, "top-p must be from 0 to 1"),
        (["-np", 999], 2, "--parallel"),
        (["--embeddings"], 2, "see --pooling"),
        (["--chat-template", "{% if"], 1, "template"),
        (["--tools", "x"], 2, "a flag of run and chat"),
    ],
)
def test_a_wrong_flag_stops_it_from_starting(model, flags, status, words):
    assert words in refused_start(model, "--port", 0, *flags, status=status)


def test_a_missing_model_and_a_taken_port_are_named(tmp_path, model, server):
    assert "absent.gguf: cannot open" in refused_start(tmp_path / "absent.gguf", "--port", 0, status=1)
    port = urlsplit(server.url).port
    assert f"cannot listen on 127.0.0.1, port {port}" in refused_start(model, "--port", port, status=1)


def test_a_python_that_is_not_there_is_named(model):
    done = subprocess.run([DECANT, "serve", model], env={"DECANT_PYTHON": "/absent"}, capture_output=True, text=True)
    assert done.returncode == 1 and re.search("cannot run /absent.*DECANT_PYTHON", done.stderr)


# ---- Who may use it ----


def test_it_listens_on_loopback(server):
    assert urlsplit(server.url).hostname == "127.0.0.1"


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST", "127.0.0.1:9", "[::1]:80"])
def test_its_own_names_are_let_in(server, host):
    assert content(server.ask(CHAT, HI, {"Host": host})) == " one two"


@pytest.mark.parametrize(
    ("headers", "way_out"),
    [
        ({"Host": "rebound.example"}, "--allow-host"),
        ({"Host": "localhost.example:8080"}, "--allow-host"),
        ({"Host": "[oops"}, "--allow-host"),
        ({"Origin": "https://page.example", "Content-Type": "text/plain"}, "--allow-origin"),
        ({"Origin": "http://localhost:3000"}, "--allow-origin"),
        ({"Origin": "null"}, "--allow-origin"),
    ],
)
def test_a_web_page_is_kept_out(server, headers, way_out):
    for path, body in (CHAT, HI), ("/v1/models", None), ("/metrics", None):
        assert way_out in error_of(server.ask(path, body, headers), 403)["message"]


def test_a_key_and_allowed_pages(model):
    site, key = "https://page.example", {"Authorization": "Bearer sesame"}
    flags = ["--api-key", "sesame", "--allow-host", "Proxy.example", "--allow-origin", site + "/", "--temp", 0]
    with served(model, *flags) as server:
        for wrong in {}, {"Authorization": "Bearer sesam"}, {"Authorization": "sesame"}, {"Authorization": "Bearer é"}:
            for path, body in (CHAT, HI), ("/v1/models", None), ("/metrics", None):
                assert error_of(server.ask(path, body, wrong), 401)["code"] == "invalid_api_key"
        assert server.ask("/health") == (200, {"status": "ok"})
        assert content(server.ask(CHAT, HI, key | {"Host": "proxy.example"})) == " one two"
        error_of(server.ask(CHAT, HI, key | {"Host": "other.example"}), 403)
        error_of(server.ask(CHAT, HI, key | {"Origin": "https://other.example"}), 403)

        with closing(server.send(CHAT, HI, key | {"Origin": site})) as connection:
            reply = connection.getresponse()
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, site)
            reply.read()
            asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
            connection.request("OPTIONS", CHAT, headers=asks | {"Origin": site})
            assert connection.getresponse().status == 200
        with open(f"/proc/{server.process.pid}/cmdline") as command_line:
            assert "sesame" not in command_line.read()


def test_the_key_may_be_in_the_environment(model):
    with served(model, env=ENVIRONMENT | {"DECANT_API_KEY": "sesame"}) as server:
        error_of(server.ask("/v1/models"), 401)
        assert server.client("sesame").models.list().data


def test_it_fetches_and_opens_nothing_that_a_request_names(server, tmp_path):
    (tmp_path / "schema.json").write_text('{"const": "secret"}')
    with socket.create_server(("127.0.0.1", 0)) as trap:
        trap.setblocking(False)
        for url in f"http://127.0.0.1:{trap.getsockname()[1]}/x", (tmp_path / "schema.json").as_uri():
            assert "$ref" in error_of(server.ask(CHAT, HI | {"json_schema": {"$ref": url}}), 400)["message"]
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_no_prompt_is_logged_and_no_path_is_shown(server, model):
    server.ask(CHAT, HI | {"messages": user("a secret count")})
    server.ask(CHAT, HI | {"messages": [{"role": "user", "content": [{"type": "secret"}]}], "secret": 1})
    server.ask(CHAT + "?secret", b"{secret")
    message = error_of(server.ask(COMPLETIONS, {"prompt": [10**6]}), 400)["message"]
    assert message.startswith("token 1000000 is outside") and str(model.parent) not in message
    assert "answer: 2 tokens" in server.log() and "secret" not in server.log()


# ---- What it refuses ----


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"content": "a"}]}, "messages[0].role"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"n": 5}, "n"),
        ({"stop": ["a"] * 65}, "stop"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"mirostat": 2}, "mirostat"),
        ({"cache_prompt": False}, "cache_prompt"),
        ({"audio": None, "mirostat": 2, "typical_p": 0.5}, "mirostat"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"verbosity": "low"}, "verbosity"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"modalities": ["audio"]}, "modalities[0]"),
        ({"reasoning_effort": "high"}, "reasoning_effort"),
        ({"chat_template_kwargs": {"messages": []}}, "chat_template_kwargs"),
        ({"tools": [{"type": "custom", "custom": {"name": "f"}}]}, "tools[0].type"),
        ({"tools": [{"function": {"name": "f"}}] * 2}, "tools"),
        ({"tools": [{"function": {"name": str(name)}} for name in range(129)]}, "tools"),
        ({"logit_bias": dict.fromkeys(range(4097), "wrong")}, "logit_bias"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tool_choice": {"type": "function", "function": {"name": "f"}}}, "tool_choice"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"response_format": {"type": "json_object"}, "regex": "a"}, "response_format"),
        ({"json_schema": {"description": "a" * (128 << 10)}}, "json_schema"),
    ],
)
def test_a_field_is_refused_by_name(server, fields, param):
    error = error_of(server.ask(CHAT, HI | fields), 400)
    assert error["param"] == param and error["message"].startswith(param + ": ")


@pytest.mark.parametrize("fields", [{"suffix": "a"}, {"best_of": 2}, {"echo": True, "logprobs": 1}])
def test_a_field_of_a_completion_is_refused_by_name(server, fields):
    assert error_of(server.ask(COMPLETIONS, {"prompt": "a"} | fields), 400)["param"] == next(iter(fields))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"json_schema": {"type": "array", "uniqueItems": True}}, "uniqueItems"),
        ({"logit_bias": {"1000000": 1}}, "token 1000000"),
        ({"stop": "a\0"}, "U+0000"),
    ],
)
def test_a_stream_that_cannot_start_gets_a_status(server, fields, words):
    assert words in error_of(server.ask(CHAT, HI | fields | {"stream": True}), 400)["message"]


def nested(depth):
    return json.dumps(HI | {"metadata": "HERE"}).replace('"HERE"', "[" * (depth - 1) + "]" * (depth - 1)).encode()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "must be a JSON object"),
        (b"[]", "must be a JSON object"),
        (b'{"messages": [}', "line 1 column 15"),
        ('{"prompt": "é"}'.encode("latin-1"), "not JSON in UTF-8"),
        (nested(65), "more than 64"),
        (nested(90_000), "more than 64"),
        (HI | {"metadata": ["\\", [[]] * 100_000]}, "more than 100000 arrays, objects and keys"),
        (HI | {"metadata": ['"', [0] * 500_000]}, "more than 500000 values"),
        (HI | {"metadata": [""] * 700_000}, "more than 500000 values"),
    ],
    ids=range(9),
)
def test_a_body_that_is_no_request(server, body, words):
    assert words in error_of(server.ask(CHAT, body), 400)["message"]


def test_a_body_as_people_send_it(server):
    text = json.dumps(HI, indent=1).replace("\n", "\r\n")
    json_in_a_text = HI | {"metadata": '{"a": [0, "\\"]}' * 100_000}
    for body in text.encode("utf-8-sig"), text.encode("utf-16"), nested(64), json_in_a_text:
        assert content(server.ask(CHAT, body, {"Content-Type": "application/x-www-form-urlencoded"})) == " one two"


def test_a_large_body_is_refused_before_it_is_sent(server):
    error_of(server.ask(CHAT, b"", {"Content-Length": str(8 * MIB + 1)}), 413)
    error_of(server.ask(CHAT, iter([b" " * MIB] * 9)), 413)
    assert content(server.ask(CHAT, json.dumps(HI).encode().ljust(8 * MIB))) == " one two"


def test_the_memory_of_large_requests_is_given_back(model):
    with served(model) as server:
        server.ask(CHAT, HI | {"max_tokens": 1})
        before = server.metric("process_resident_memory_bytes")
        for size in 7, 6:
            error_of(server.ask(CHAT, {"messages": user("a" * (size << 20))}), 400)
        wait_until(lambda: server.metric("process_resident_memory_bytes") - before < 32 << 20)


def test_a_prompt_that_does_not_fit_gets_both_lengths(model):
    with served(model, "-c", 32) as server:
        error = error_of(server.ask(COMPLETIONS, {"prompt": [5] * 33, "stream": True}), 400)
        assert re.search("33 tokens.* context of 32; .* --ctx-size", error["message"])
        assert error["code"] == "context_length_exceeded"
        assert server.ask(COMPLETIONS, {"prompt": [5] * 32})[0] == 200


def test_other_paths_and_methods(server):
    assert "ends in /v1" in error_of(server.ask("/chat/completions", HI), 404)["message"]
    error_of(server.ask(CHAT), 405)
    assert server.metric("decant_requests_total", path="other", status="404") >= 1


# ---- Clients that wait, leave or stall ----


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_is_a_503_until_its_clients_leave(server, stream):
    cancelled = server.metric("decant_answers_total", stop="cancelled")
    with ExitStack() as clients:
        for _ in range(4):
            clients.enter_context(closing(server.send(CHAT, ENDLESS | {"stream": stream})))
        wait_for_load(server, running=2, waiting=2)
        assert error_of(server.ask(CHAT, HI), 503)["code"] == "queue_full"
    wait_for_load(server, running=0)
    assert wait_until(lambda: server.metric("decant_answers_total", stop="cancelled") == cancelled + 4)
    assert content(server.ask(CHAT, HI)) == " one two"


def test_a_client_that_reads_nothing_holds_up_nobody(server):
    """Its answer is some MB, which is more than the system buffers."""
    answers = server.metric("decant_answers_total", stop="max_tokens")
    body = ENDLESS | {"stream": True, "max_tokens": 6000, "logprobs": True, "top_logprobs": 20}
    with closing(server.send(CHAT, body)) as stalled:
        wait_until(lambda: server.metric("decant_answers_total", stop="max_tokens") == answers + 1)
        assert content(server.ask(CHAT, HI)) == " one two"
        events = stalled.getresponse().read()
    assert len(events) > 6 * MIB and events.endswith(b"data: [DONE]\n\n")


def test_a_failed_request_harms_no_other(server):
    """It may neither end nor go on, which shows only in a step that it shares with the other."""
    with closing(server.send(CHAT, ENDLESS | {"stream": True})) as other:
        stream = other.getresponse()
        failing = HI | {"regex": "count", "ignore_eos": True, "max_tokens": 99}
        error_of(server.ask(CHAT, failing), 400)
        assert server.metric("decant_running") == 1
        assert b"error" not in stream.read(100_000)
    wait_for_load(server, running=0)


def test_sigterm_lets_running_answers_end(model):
    with served(model, "--temp", 0, "--spec-type", "none") as server:
        with (
            closing(server.send(CHAT, ENDLESS | {"max_tokens": 2000})) as whole,
            closing(server.send(CHAT, ENDLESS | {"stream": True})) as endless,
        ):
            stream = endless.getresponse()
            wait_for_load(server, running=2)
            server.process.terminate()
            assert json.load(whole.getresponse())["usage"]["completion_tokens"] == 2000
            wait_until(lambda: is_refused(server))
            assert stream.read(1000) and server.process.poll() is None
        assert server.process.wait(PATIENCE) == 0


def is_refused(server):
    try:
        server.ask("/health")
    except ConnectionError:
        return True
    return False


def test_a_second_ctrl_c_ends_them(model):
    with served(model, "--temp", 0, status=-signal.SIGINT) as server, closing(server.send(CHAT, ENDLESS)):
        wait_for_load(server, running=1)
        server.process.send_signal(signal.SIGINT)
        wait_until(lambda: is_refused(server))
        server.process.send_signal(signal.SIGINT)
        server.process.wait(PATIENCE)
