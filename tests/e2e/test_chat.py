"""Prompts, stopping, and the run and chat commands."""

import ctypes
import json
import os
import pty
import re
import select
import signal
import subprocess
import termios
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle

import pytest
from jinja_cases import CONVERSATIONS, FRAME
from library import Generation, Outcome, api, checked, encode, made, opened, render
from support import DECANT, decant, peak_memory, refusal
from talkers import BABBLER_KEYS, ENDS, KEYS, SIZES, TOKENS, write_babbler, write_scripted

from tools import fixtures, llama_file, oracle


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return write_scripted(tmp_path_factory.mktemp("chat") / "scripted.gguf", {"llama.context_length": 131072})


@pytest.fixture(scope="module")
def babbler(tmp_path_factory):
    return write_babbler(tmp_path_factory.mktemp("chat") / "babbler.gguf")


def prompts(errors):
    """The text of each prompt that --verbose-prompt printed."""
    return re.findall(r"(?ms)^(<\|im_start\|>.*?)\n\[\d", errors)


def shown_prompt(model, *flags, **options):
    return decant("run", model, "-n", 0, "--verbose-prompt", *flags, **options).stderr.rsplit("\n", 2)[0]


# ---- The tokens of a prompt ----


def spell(ids):
    """Runs of bytes come as text, and other tokens in a list each."""
    parts = []
    for token in (TOKENS[id] for id in ids):
        if not token.startswith("<0x"):
            parts.append([token])
        elif parts and isinstance(parts[-1], str):
            parts[-1] += chr(int(token[3:5], 16))
        else:
            parts.append(chr(int(token[3:5], 16)))
    return parts


def prompt_ids(path, source, variables):
    with opened(path) as model, made("tokenizer", model) as tokenizer:
        return encode(model, tokenizer, source, variables)


@pytest.mark.parametrize("adds_bos", [True, False])
@pytest.mark.parametrize("start", ["", "{{ bos_token }}", "<s>", "{{ bos_token }}<s>"])
def test_there_is_one_bos_at_most(tmp_path, adds_bos, start):
    keys = KEYS | {"tokenizer.ggml.add_bos_token": adds_bos, "tokenizer.ggml.add_eos_token": True}
    llama_file.write(tmp_path / "vocabulary.gguf", keys, {})
    ids = prompt_ids(tmp_path / "vocabulary.gguf", start + "{{ 'a' }}", {})
    assert spell(ids) == [["<s>"]] * bool(adds_bos or start) + ["a"]


@pytest.mark.parametrize(
    "expression",
    [
        "text",
        "(' ' + text) | trim",
        "text[:5] ~ text[5:]",
        "text | upper | lower",
        "'%s' % text",
        "(text | tojson)[1:-1]",
        "tools[0].name",
    ],
)
def test_a_typed_control_token_stays_text(scripted, expression):
    """llama.cpp takes <|channel|> for a plain word, whatever the file says."""
    typed = "<s>a<|im_end|><|channel|></s>"
    source = f"{{% set text = messages[0].content %}}<|im_start|>{{{{ {expression} }}}}<|channel|>"
    variables = {"messages": [{"role": "user", "content": typed}]}
    if "tools" in expression:
        variables = {"messages": [{"role": "user"}], "tools": [{"name": typed}]}
    assert spell(prompt_ids(scripted, source, variables)) == [["<s>"], ["<|im_start|>"], typed, ["<|channel|>"]]


def test_a_template_may_spell_a_token_around_a_role(scripted):
    ids = prompt_ids(scripted, "{{ '<|im_' + messages[0].role + '|>' }}", {"messages": [{"role": "end"}]})
    assert spell(ids) == [["<s>"], ["<|im_end|>"]]


def test_published_prompts_have_llama_cpps_tokens_and_one_bos(test_data):
    path = test_data / "vocabularies/ggml-vocab-llama-spm.gguf"
    variables = FRAME | CONVERSATIONS["question"]
    with opened(path) as model, made("tokenizer", model) as tokenizer, oracle.load(path, True) as theirs:
        for template in (test_data / "templates").glob("*.jinja"):
            source = template.read_text().replace("strftime_now(", "(")  # the date may change meanwhile
            expected = oracle.tokenize(theirs, render(source, variables).removeprefix("<s>").encode())
            assert encode(model, tokenizer, source, variables) == expected, template.name
            assert expected[0] == 1 != expected[1]


def test_tools_choose_the_template_for_them(tmp_path):
    llama_file.write(tmp_path / "vocabulary.gguf", KEYS | {"tokenizer.chat_template.tool_use": "{{ 'tools' }}"}, {})
    assert spell(prompt_ids(tmp_path / "vocabulary.gguf", None, {"tools": [{}]})) == [["<s>"], "tools"]
    assert spell(prompt_ids(tmp_path / "vocabulary.gguf", None, {"tools": []})) == [["<s>"]]


# ---- Flags and files ----


def test_the_flags_reach_the_template(tmp_path, scripted):
    (tmp_path / "template").write_text("{{ [messages, tools, enable_thinking, mood, bos_token] | tojson }}")
    (tmp_path / "tools").write_text('[{"z": 0.1, "a": 2.0}]')
    (tmp_path / "messages").write_text('[{"role": "tool", "content": "21"}]')
    flags = ["--chat-template-file", "template", "--tools", "tools", "--messages", "messages", "--reasoning", "off"]
    flags += ["-sys", "Be brief.", "--chat-template-kwargs", '{"mood": "calm"}', "-p", "Hé"]
    messages = [("system", "Be brief."), ("tool", "21"), ("user", "Hé")]
    expected = [[{"role": r, "content": c} for r, c in messages], [{"z": 0.1, "a": 2.0}], False, "calm", "<s>"]
    assert shown_prompt(scripted, *flags, cwd=tmp_path) == json.dumps(expected, ensure_ascii=False)


FILES = {
    "-f": "é\nb\n",
    "--system-prompt-file": "é\nb\n",
    "--chat-template-file": "{% if 1 %}\né\n{% endif %}\nb{{ messages }}{{ tools }}\n",
    "--messages": '[\n{"role": "user", "content": "é"}\n]\n',
    "--tools": '[\n{"name": "é"}\n]\n',
}


def file_flags(tmp_path, encoded):
    for flag, text in FILES.items():
        (tmp_path / flag.strip("-")).write_bytes(encoded(flag, text))
    return [word for flag in FILES for word in (flag, tmp_path / flag.strip("-"))]


def test_files_as_windows_saves_them(tmp_path, scripted):
    flags = file_flags(tmp_path, lambda flag, text: text.replace("\n", "\r\n").encode("utf-8-sig"))
    messages = [{"role": r, "content": c} for r, c in [("system", "é\nb"), ("user", "é"), ("user", "é\nb")]]
    ids = json.loads(decant("run", scripted, "-n", 0, "--verbose-prompt", *flags).stderr.splitlines()[-1])
    assert spell(ids) == [["<s>"], f"é\nb{messages}{[{'name': 'é'}]}".replace(" ", "▁").encode().decode("latin-1")]


@pytest.mark.parametrize(("wrong", "encoding"), [*zip(FILES, cycle(["latin-1", "utf-16", "utf-16-le"]))])
def test_a_file_that_is_not_utf8_is_named(tmp_path, scripted, wrong, encoding):
    flags = file_flags(tmp_path, lambda flag, text: text.encode(encoding if flag == wrong else "utf-8"))
    assert f"/{wrong.strip('-')}: this is not UTF-8" in refusal("run", scripted, *flags, status=1)


@pytest.mark.parametrize("flags", [["-f"], ["-p", "a", "--chat-template-file"], ["-p", "a", "-sysf"]])
def test_an_empty_file_is_refused(tmp_path, scripted, flags):
    (tmp_path / "empty").write_text("\ufeff \r\n")
    assert "empty: the file has no text" in refusal("run", scripted, *flags, tmp_path / "empty", status=1)


def test_standard_input_is_read_for_one_thing(scripted):
    assert "there is no text" in decant("run", scripted, "-sysf", "-", input="count", status=2).stderr
    assert "as an earlier flag does" in decant("run", scripted, "-sysf", "-", "-f", "-", input="count", status=2).stderr


def test_an_empty_history_is_not_answered(scripted):
    assert "there is no message to answer" in decant("run", scripted, "--messages", "-", input="[]", status=1).stderr


def test_run_reads_standard_input(scripted):
    done = decant("run", scripted, input="\ufeffcount\r\n")
    assert done.stdout == " one two three\n"
    assert re.fullmatch(r"\[prompt: 0 tokens cached, 8 read at .* answer: 4 tokens at .* seed \d+\]\n", done.stderr)
    assert "there is no text" in decant("run", scripted, input="", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--temp", "0,5"], "--temp takes a number"),
        (["--top-p", 1.5], "top-p must be from 0 to 1"),
        (["--seed", 2**32], "--seed takes"),
        (["--stop", ""], "must not be empty"),
        (["--chat-template-kwargs", "a=1"], "takes a JSON object"),
        (["--raw", "-sys", "a"], "--raw uses no chat template"),
    ],
)
def test_wrong_usage(scripted, flags, cause):
    assert cause in refusal("run", scripted, "-p", "count", *flags, status=2)


def test_a_templates_troubles_reach_the_user(tmp_path):
    model = write_scripted(tmp_path / "a.gguf", {"tokenizer.chat_template": "{{ raise_exception('No system role') }}"})
    assert refusal("run", model, "-p", "a", status=1).endswith("refuses this conversation: No system role")
    (tmp_path / "own").write_text("\n{% if %}")
    assert "own: the chat template: line 2" in refusal(
        "chat", model, "--chat-template-file", tmp_path / "own", status=1
    )
    without_chatml = [token.replace("<|im_start|>", "<start>") for token in TOKENS]
    model = write_scripted(
        tmp_path / "b.gguf", {"tokenizer.chat_template": None, "tokenizer.ggml.tokens": without_chatml}
    )
    assert "there is no chat template" in refusal("run", model, "-p", "a", status=3)


# ---- Where an answer ends ----


def test_every_end_token_ends_an_answer(scripted):
    done = decant("chat", scripted, "-n", 9, input="".join(f"end{index}\n" for index in range(len(ENDS))))
    assert done.stdout.split() == [f"last{index}" for index in range(len(ENDS))]


@pytest.mark.parametrize(
    ("flags", "answer"),
    [
        (["-n", 2], " one two"),
        (["--stop", "ne t"], " o"),
        (["-r", "three", "--reverse-prompt", "wo", "--stop", "four"], " one t"),
        (["--stop", " two four", "--stop", "three!"], " one two three"),
    ],
)
def test_stops(scripted, flags, answer):
    assert decant("run", scripted, "-p", "count", *flags).stdout == answer + "\n"


def test_a_long_prompt_is_an_error_and_a_full_context_a_notice(scripted):
    assert "21 tokens do not fit a context of 16" in refusal(
        "run", scripted, "--raw", "-p", "a" * 20, "-c", 16, status=1
    )
    done = decant("run", scripted, "--raw", "-p", "sing", "-c", 16)
    assert done.stdout == " la" * 15 + "\n"
    assert "the context of 16 tokens is full" in done.stderr


@pytest.mark.parametrize("attention", ["paged", "sdpa"])
def test_a_long_context_costs_nothing_until_it_is_used(tmp_path, attention):
    """The whole cache would take 2 GiB."""
    sizes = replace(SIZES, heads=16, kv_heads=16, head_size=128, context=131072)
    flags = [
        "run",
        write_scripted(tmp_path / "model.gguf", sizes=sizes),
        "-p",
        "sing",
        "-n",
        40,
        "--attention",
        attention,
    ]
    (long, errors), (short, _) = peak_memory(*flags), peak_memory(*flags, "-c", 64)
    assert "answer: 40 tokens" in errors
    assert long < short + (16 << 20)


# ---- The library's callbacks ----


@pytest.fixture(scope="module")
def generate(scripted):
    with opened(scripted) as model, made("tokenizer", model) as tokenizer, made("context", model) as context:

        def run(words, **callbacks):
            ids = (ctypes.c_int32 * len(words))(*map(TOKENS.index, words))
            job, outcome = Generation(ids, **callbacks), Outcome(ctypes.sizeof(Outcome))
            checked(api.context_generate, context, tokenizer, ctypes.byref(job), ctypes.byref(outcome))
            return outcome

        yield run


def test_text_streams_in_whole_characters(generate):
    parts = []
    outcome = generate(["price"], on_text=lambda user, text, length: not parts.append(text[:length].decode()))
    assert parts == ["€", "\ufffdfive"]
    assert (outcome.stop, outcome.made_tokens) == (Outcome.END, 7)


def test_a_caller_can_stop_an_answer_and_the_reading_of_a_prompt(generate):
    tokens = []
    outcome = generate(["sing"], on_token=lambda user, token: tokens.append(token) or len(tokens) < 3)
    assert (outcome.stop, tokens) == (Outcome.CALLER, [TOKENS.index(" la")] * 3)

    prompt, verdicts = ["[1]"] * 1200 + ["count"], iter([False, True])
    stopped = generate(prompt, cancelled=lambda user: next(verdicts))
    assert (stopped.stop, stopped.made_tokens) == (Outcome.CALLER, 0)
    resumed = generate(prompt)
    assert 0 < stopped.read_tokens == resumed.reused_tokens < len(prompt)
    assert (resumed.stop, resumed.made_tokens) == (Outcome.END, 4)


# ---- Conversations ----

# It rewrites the past, as templates do that drop an answer's thoughts.
FORGETFUL = "{% for m in messages %}<|im_start|>{{ '~' if m.role == 'assistant' }}{{ m.content }}{% endfor %}"


def converse(tmp_path, model, template, flags):
    """Checks that each answer is that of a fresh process, and gives the tokens that each turn found in the cache."""
    (tmp_path / "template").write_text(template)
    flags = ["--chat-template-file", tmp_path / "template", "--exact", "-n", 12, "-s", 1, *flags]
    first, second = "[1][2][3]" * 15, "[4][5]"
    done = decant("chat", model, *flags, input=f"{first}\n{second}\n/regen\n/clear\n{first}\n")
    answers = done.stdout.splitlines()
    history = [{"role": "user", "content": first}, {"role": "assistant", "content": answers[0]}]
    (tmp_path / "messages").write_text(json.dumps(history))
    fresh = decant("run", model, *flags, "--messages", tmp_path / "messages", "-p", second).stdout.rstrip("\n")
    assert answers == [answers[0], fresh, fresh, answers[0]]
    return [int(count) for count in re.findall(r"(\d+) tokens cached", done.stderr)]


@pytest.mark.parametrize("attention", ["paged", "sdpa"])
def test_a_turn_reuses_the_cache(tmp_path, babbler, attention):
    template = "{% for m in messages %}{{ m.content }}{% endfor %}"
    cached = converse(tmp_path, babbler, template, ["--attention", attention])
    assert cached == ([0, 57, 59, 45] if attention == "paged" else [0, 57, 0, 0])


@pytest.mark.parametrize(("architecture", "kept"), [("gemma3", 47), ("mamba2", 0), ("lfm2", 31), ("qwen35", 31)])
def test_a_rewritten_past_is_read_again(tmp_path, architecture, kept):
    model = fixtures.write(tmp_path / "model.gguf", architecture, True, BABBLER_KEYS | {"vocab_size": len(TOKENS)})
    assert converse(tmp_path, model, FORGETFUL, [])[1] >= kept


def test_piped_lines_are_messages(scripted):
    lines = "\ufeffa\\\r\ncount\r\n \r\n/clear\nponder\nend0\n/exit\ncount\n"
    done = decant("chat", scripted, "-sys", "S", "--verbose-prompt", "--no-show-timings", input=lines)
    assert done.stdout == " one two three\ndone\nlast0\n"
    assert [re.sub(r"<\|im_\w+\|>", "|", prompt) for prompt in prompts(done.stderr)] == [
        "|system:S||user:a\ncount",
        "|system:S||user:ponder",
        "|system:S||user:ponder||assistant:done||user:end0",
    ]
    assert "do not fit" in decant("chat", scripted, "-c", 12, input="a long message\ncount\n", status=1).stderr


PROMPT = "\x1b[?2004h> "


class Terminal:
    def __init__(self, descriptor):
        self.descriptor, self.unread = descriptor, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, text):
        """All up to `text`."""
        while text.encode() not in self.unread:
            assert select.select([self.descriptor], [], [], 60)[0], self.unread[-200:]
            self.unread += os.read(self.descriptor, 1 << 16)
        before, self.unread = self.unread.split(text.encode(), 1)
        return before.decode()

    def expect_prompt(self):
        """libedit leaves line mode only after it prompts, and a Ctrl-D from before that is lost."""
        before, deadline = self.expect(PROMPT), time.monotonic() + 60
        while termios.tcgetattr(self.descriptor)[3] & termios.ICANON:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        return before


@contextmanager
def chat_at_a_terminal(*args):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", DECANT, "chat", *map(str, args)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        try:
            yield Terminal(ours)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)


def test_a_chat_at_a_terminal(scripted):
    with chat_at_a_terminal(scripted, "--verbose-prompt") as terminal:
        terminal.expect_prompt()
        terminal.type("né coux\x7fnt\r")
        terminal.expect("user:né count\r\n")
        terminal.expect(" one two three\r\n")
        terminal.expect_prompt()
        terminal.type("\x1b[A\r")  # the line before
        terminal.expect("assistant: one two three<|im_end|><|im_start|>user:né count\r\n")
        terminal.expect_prompt()
        terminal.type("a\x1b[200~b\r\tc\x1b[201~count\r")  # pasted lines
        terminal.expect("user:ab\r\n\tccount\r\n")
        terminal.expect("three\r\n")
        terminal.expect_prompt()
        terminal.type("sing\r")
        terminal.expect(" la la")
        terminal.type("\x03")
        assert "is full" not in terminal.expect_prompt()
        terminal.type("end1\r")
        terminal.expect(" la<|im_end|><|im_start|>user:end1\r\n")
        terminal.expect("last1\r\n")
        terminal.expect_prompt()
        terminal.type("\x04")


def test_a_chat_at_a_terminal_outlives_a_message_that_does_not_fit(scripted):
    with chat_at_a_terminal(scripted, "-c", 16, "-p", "a" * 20) as terminal:
        terminal.expect("27 tokens do not fit a context of 16")
        terminal.expect_prompt()
        terminal.type("count\r")
        terminal.expect(" one two three\r\n")
        terminal.expect_prompt()
        terminal.type("/exit\r")


def test_an_interrupt_stops_a_piped_answer_too(scripted):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([DECANT, "chat", scripted, "-p", "sing"], **pipes) as process:
        assert os.read(process.stdout.fileno(), 3) == b" la"
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(b"/clear\ncount\n")
    assert output.endswith(b"\n one two three\n")
    assert b"is full" not in errors
    assert process.returncode == 0
