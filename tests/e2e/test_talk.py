"""Thoughts and tool calls in `run`, `chat`, generation from C and Python, with models that recite an answer."""

import ctypes
import json
import os
import pty
import re
import subprocess

import pytest
from answering import answering, parts
from library import Generation, Outcome, Refusal, api, checked, encode, made, opened
from support import DECANT, decant, refusal
from talkers import write_reciter

QUESTION = {"role": "user", "content": "Which tide?"}
TOOLS = [{"type": "function", "function": {"name": "tide", "description": "", "parameters": {"type": "object"}}}]
ARGUMENTS = '{"n": 18446744073709551617}'
CONTROLS = ["[THINK]", "[/THINK]", "[TOOL_CALLS]", "[ARGS]"]
SCRIPT = ["[THINK]", "Hm", "m.", "[/THINK]", "Wait", "<0xC2>", "<0xA1>", "[TOOL_CALLS]", "tide", "[ARGS]", ARGUMENTS]
SAID = "[THINK]Hmm.[/THINK]Wait¡[TOOL_CALLS]tide[ARGS]" + ARGUMENTS
TEMPLATE = """\
{% for tool in tools %}{{ tool.function.name }};{% endfor %}
{% for m in messages %}
<|im_start|>{{ m.role }}{{ ' ' + m.tool_call_id if m.tool_call_id }}:
{%- if m.reasoning_content %}[THINK]{{ m.reasoning_content }}[/THINK]{% endif %}{{ m.content }}
{%- for call in m.tool_calls %}
[TOOL_CALLS]{{ call.function.name }} {{ call.id }}[ARGS]
{%- set arguments = call.function.arguments %}{{ arguments if arguments is string else arguments | tojson }}
{%- endfor %}<|im_end|>
{%- endfor %}<|im_start|>"""
QUIET = ["--temp", 0, "--no-show-timings"]


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    return write_reciter(tmp_path_factory.mktemp("talk") / "caller.gguf", SCRIPT, CONTROLS, TEMPLATE)


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    return ["--tools", tmp_path / "tools.json"]


def test_run_shows_the_parts_apart(caller, tools):
    done = decant("run", caller, "-p", "a", *QUIET, *tools)
    text, call = done.stdout.splitlines()
    assert (done.stderr, text) == ("Hmm.\n", "Wait¡")
    assert re.fullmatch(r'\{"id": "\w{9}", "name": "tide", "arguments": (.*)\}', call)[1] == ARGUMENTS
    assert decant("run", caller, "-p", "a", *QUIET).stdout == SAID.split("[/THINK]")[1] + "\n"
    assert decant("run", caller, "-p", "a", "--raw", *QUIET).stdout == SAID + "\n"


@pytest.mark.parametrize(("no_color", "shown"), [("", "\x1b[2mHm\x1b[0m\x1b[2mm.\x1b[0m\r\n"), ("1", "Hmm.\r\n")])
def test_thoughts_are_dim_on_a_terminal(caller, no_color, shown):
    ours, theirs = pty.openpty()
    command = [DECANT, "run", caller, "-p", "a", *map(str, QUIET)]
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    assert os.read(ours, 1000).decode() == shown
    assert b"\x1b" not in done.stdout
    os.close(ours)


def test_run_prints_a_chat_completion(caller, tools):
    done = decant("run", caller, "-p", "a", "--json", "--verbose-prompt", *QUIET, *tools)
    completion = json.loads(done.stdout)
    (choice,) = completion["choices"]
    call = {"type": "function", "function": {"name": "tide", "arguments": ARGUMENTS}}
    call["id"] = choice["message"]["tool_calls"][0]["id"]
    message = {"role": "assistant", "content": "Wait¡", "reasoning_content": "Hmm.", "tool_calls": [call]}
    assert choice == {"index": 0, "message": message, "logprobs": None, "finish_reason": "tool_calls"}
    read, made = len(json.loads(done.stderr.splitlines()[-1])), len(SCRIPT) + 1
    assert completion["usage"] == {"prompt_tokens": read, "completion_tokens": made, "total_tokens": read + made}
    assert (completion["object"], completion["model"]) == ("chat.completion", str(caller))
    assert "--raw" in refusal("run", caller, "-p", "a", "--json", "--raw", status=2)


@pytest.mark.parametrize(
    ("flags", "reason", "expected"),
    [
        (["-n", 0], "length", ("", "", [])),
        (["-n", 2], "length", ("Hm", "", [])),
        (["-n", 6], "length", ("Hmm.", "Wait", [])),
        (["-n", 10], "length", ("Hmm.", "Wait¡[TOOL_CALLS]tide[ARGS]", [])),
        (["--stop", "it¡"], "stop", ("Hmm.", "Wa", [])),
    ],
)
def test_the_reason_that_an_answer_ended(caller, tools, flags, reason, expected):
    (choice,) = json.loads(decant("run", caller, "-p", "a", "--json", *QUIET, *tools, *flags).stdout)["choices"]
    assert (choice["finish_reason"], parts(choice["message"])) == (reason, expected)


def test_chat_keeps_the_message_and_takes_a_calls_result(caller, tools):
    done = decant("chat", caller, "--verbose-prompt", *QUIET, *tools, input="a\nlow\n/regen\n")
    first, second, _ = re.findall(r'"id": "(\w+)"', done.stdout)
    prompts = [re.sub(r"<\|im_\w+\|>", "|", line) for line in done.stderr.splitlines() if "user:a" in line]
    answer = SAID.replace("tide", f"tide {first}")
    assert prompts[1] == prompts[2] == f"tide;|user:a||assistant:{answer}||tool {first}:low||"
    assert first != second
    assert "the next message is the result of tide" in done.stderr


def test_generation_feeds_an_answer_and_on_text(caller):
    conversation = {"messages": [QUESTION], "tools": TOOLS}
    with opened(caller) as model, made("tokenizer", model) as tokenizer, made("template", model) as template:
        ids = encode(model, tokenizer, None, conversation)
        pieces = []
        job = Generation((ctypes.c_int32 * len(ids))(*ids), on_text=lambda _, text, n: not pieces.append(text[:n]))
        outcome = Outcome(ctypes.sizeof(Outcome))

        def generate(answer):
            job.answer = answer.handle
            checked(api.context_generate, context, tokenizer, ctypes.byref(job), ctypes.byref(outcome))
            return outcome.stop, outcome.made_tokens

        with made("context", model) as context:
            with answering(template, conversation, tokenizer) as answer:
                assert generate(answer) == (Outcome.END, len(SCRIPT) + 1)
                assert [kind for kind, _ in answer.events] == ["thoughts", "thoughts", "text", "text", "call"]
                assert b"".join(pieces).decode() == SAID
                with pytest.raises(Refusal, match="has ended"):
                    generate(answer)
            with answering(template, conversation, tokenizer, stops=[b"Wait"]) as answer:
                assert generate(answer) == (Outcome.TEXT, 5)
            with answering(template, conversation, tokenizer) as answer:
                answer.goes_on = False
                assert generate(answer) == (Outcome.CALLER, 2)


def test_python_gives_the_parts_and_the_message(module, caller):
    with module.Chat(caller, threads=1) as chat:
        assert "".join(chat.stream([QUESTION], variables={"tools": TOOLS})) == SAID
        reply = chat.reply([QUESTION], variables={"tools": TOOLS})
        *pieces, call = reply
        assert pieces == [module.Thoughts("Hm"), module.Thoughts("m."), module.Text("Wait"), module.Text("¡")]
        assert call == module.ToolCall(reply.message["tool_calls"][0]["id"], "tide", ARGUMENTS)
        assert parts(reply.message) == ("Hmm.", "Wait¡", [("tide", json.loads(ARGUMENTS))])
        assert chat.reply([QUESTION], stop="¡").message["content"] == "Wait"
        failing = chat.reply([{"role": "user", "content": "a" * 9000}])
        with pytest.raises(module.DecantError, match="do not fit"):
            next(failing)
        with pytest.raises(module.DecantError, match="no message"):
            _ = failing.message
