"""schemathesis finds no 500 in either kind of server. Only `make test-slow` installs it, so each test imports it.

A 500 that comes too late for a stream's status leaves a traceback in the log, which `served` looks for."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest
from serving import CHAT, COMPLETIONS, EMBEDDINGS, served, user
from soak_cases import write_model

pytestmark = pytest.mark.slow

FOR_TEXT = ("-t", 1, "-n", 6)
FOR_EMBEDDINGS = ("-t", 1, "--pooling", "mean")
SMALLEST_BODIES = {CHAT: {"messages": user("[1]")}, COMPLETIONS: {"prompt": "[1]"}, EMBEDDINGS: {"input": "[1]"}}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("openapi") / "model.gguf")


def description_url(server):
    return server.url.removesuffix("/v1") + "/openapi.json"


@pytest.mark.parametrize("flags", [FOR_TEXT, FOR_EMBEDDINGS], ids=["text", "embeddings"])
def test_its_own_run(model, flags, tmp_path):
    """Each field's bounds and wrong types, and whole bodies at random. Few of those are free of contradictions."""
    with served(model, *flags) as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", description_url(server), "--seed=1", "-n100"]
        command += ["--checks=not_a_server_error", "--phases=coverage,fuzzing", "--suppress-health-check=all"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        print({status: server.metric("decant_requests_total", status=status) for status in ("200", "400")})
        assert server.metric("decant_requests_total", status="200", path="/v1/models") > 0
        assert server.metric("decant_requests_total", status="400") > 50


def open_fields():
    """Likely values for what the description leaves open, since it is the library that checks it."""
    from hypothesis import strategies as st

    def some_of(**fields):
        return st.fixed_dictionaries({}, optional=fields)

    text = st.text(st.characters(), max_size=12) | st.sampled_from(["[1]", "<|im_end|>", "<tool_call>", "\0", "\ud800"])
    number = st.integers(-2, 9) | st.integers() | st.floats()
    anything = st.recursive(
        st.none() | st.booleans() | number | text,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(text, inner, max_size=2),
        max_leaves=4,
    )
    leaf = st.one_of(
        st.fixed_dictionaries({"type": st.just("string")}, optional={"maxLength": number, "pattern": text}),
        st.fixed_dictionaries({"type": st.sampled_from(["integer", "number"]), "minimum": number, "maximum": number}),
        st.fixed_dictionaries({"enum": st.lists(anything, max_size=3)}),
        st.dictionaries(st.sampled_from(["type", "$ref", "const", "anyOf", "items", "properties"]), anything),
    )
    properties = st.dictionaries(text, leaf, max_size=3)
    schema = st.fixed_dictionaries({"type": st.just("object"), "properties": properties}) | leaf
    tool = st.fixed_dictionaries({"function": st.fixed_dictionaries({"name": text, "parameters": schema})})
    call = some_of(id=text, function=some_of(name=text, arguments=anything.map(json.dumps) | anything))
    content = text | st.lists(some_of(type=st.just("text"), text=text), max_size=2) | anything
    message = st.fixed_dictionaries(
        {"role": st.sampled_from(["user", "assistant", "system", "developer", "tool"]), "content": content},
        optional={"tool_calls": st.lists(call, max_size=2), "tool_call_id": text, "reasoning_content": text},
    )
    tools = st.lists(tool, min_size=1, max_size=2)
    texts = text | st.lists(text, min_size=1) | st.lists(st.integers(0, 400), min_size=1)
    held = [{"json_schema": schema}, {"regex": text}, {"grammar": text.map('root ::= "{}"'.format)}]
    return {
        CHAT: [
            {"messages": st.lists(message, min_size=1, max_size=3)},
            {"tools": tools, "tool_choice": st.sampled_from(["auto", "required", "none"])},
            {"chat_template_kwargs": st.dictionaries(text, anything, max_size=2)},
            *held,
        ],
        COMPLETIONS: [{"prompt": texts}, *held],
        EMBEDDINGS: [{"input": texts}],
    }


@pytest.mark.parametrize("path", list(SMALLEST_BODIES))
def test_a_few_fields_at_a_time(model, path, tmp_path, monkeypatch):
    """They go into a body that is right, so that many reach the library and are answered."""
    monkeypatch.setenv("HYPOTHESIS_STORAGE_DIRECTORY", str(tmp_path))
    import hypothesis
    import schemathesis
    from hypothesis import strategies as st

    statuses = Counter()
    with served(model, *(FOR_EMBEDDINGS if path == EMBEDDINGS else FOR_TEXT)) as server:
        generated = schemathesis.openapi.from_url(description_url(server))[path]["POST"].as_strategy()
        likely = st.one_of(st.just({}), *map(st.fixed_dictionaries, open_fields()[path]))
        streamed = st.just({}) if path == EMBEDDINGS else st.fixed_dictionaries({"stream": st.booleans()})

        @hypothesis.seed(1)
        @hypothesis.settings(
            max_examples=1000, deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck)
        )
        @hypothesis.given(generated, likely, streamed, st.data())
        def check(case, fields, stream, data):
            names = data.draw(st.lists(st.sampled_from(sorted(case.body)), max_size=3))
            body = SMALLEST_BODIES[path] | stream | fields | {name: case.body[name] for name in names}
            with closing(server.send(path, body)) as connection:
                reply = connection.getresponse()
                content = reply.read()
            assert reply.status in (200, 400), content
            assert b'"type":"server_error"' not in content
            statuses[reply.status] += 1

        check()
    print(statuses)
    assert statuses[200] > statuses.total() / 4
