"""Command lines as people type them, or copy them from llama.cpp's."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import pytest
from support import DECANT, decant, refusal
from talkers import write_scripted

IGNORED = "standard input is ignored"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_scripted(tmp_path_factory.mktemp("flags") / "scripted.gguf")


def ids(*words, **options):
    return json.loads(decant("tokenize", *words, **options).stdout)


def prompt(model, *flags, **options):
    return decant("run", model, "-n", 0, "--verbose-prompt", *flags, **options).stderr.rsplit("\n", 2)[0]


# ---- Spellings ----


def test_the_ways_to_spell_a_command_line(model):
    expected = ids(model, "-p", "-a=b", "--no-bos")
    assert expected != ids(model, "-p", "-a=b")
    assert ids("-m", model, "--prompt=-a=b", "--no_bos") == expected
    assert ids(f"--model={model}", "-prompt", "-a=b", "--no-bos", "--ids", "--log-disable") == expected
    assert ids("-p", "-a=b", "--no-bos", "--", model) == expected


def test_flags_that_change_nothing_are_accepted_with_their_values(model):
    flags = "-ngl 99 -fa on --jinja -st -cnv -b 512 --no-mmap -t -1 --dry-multiplier 0.0 --color --top_k 1 -fa"
    assert decant("run", *flags.split(), model, "-p", "count").stdout == " one two three\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run m --exa", "unknown flag --exa; did you mean --exact?"),
        ("run m --tmep 0", "unknown flag --tmep; did you mean --temp?"),
        ("run m -n5", "unknown flag -n5; did you mean -n 5?"),
        ("run m --novel", "unknown flag --novel; see `decant run --help`"),
        ("run m -z", "unknown flag -z; see `decant run --help`"),
        ("run m --exact=no", "--exact takes no value"),
        ("run m -ngl", "-ngl needs a value"),
        ("run m -ngl -p a", "lacks llama.cpp's -ngl -p;"),
        ("run m --dry-multiplier 1.5", "`decant run` lacks llama.cpp's --dry-multiplier 1.5; leave it out"),
        *(
            (f"run m -l {bias}", f"or 15-inf, not '{bias}'")
            for bias in ["5", "5+", "5=1", "a+1", "5+1x", "5+inf", "5-nan"]
        ),
        ("run m -ctk q5_1", "f16|q8_0|q4_0"),
        ("run m -i", "lacks llama.cpp's -i; `decant chat`"),
        ("bench m -ub 16", "`decant bench` lacks llama.cpp's -ub"),
        ("embed m -n 5", "-n is a flag of run, bench, chat and serve, not of embed"),
        ("run m hello", "unexpected argument 'hello'; a text goes after -p"),
        ("run m -m other", "the model is given twice"),
        ("run -m m -hf a/b", "the model is given twice"),
        ("run m -hff a.gguf", "--hf-file needs -hf"),
        ("run m --chat-template a --chat-template-file b", "not both"),
        ("rnu m", "unknown command 'rnu'; did you mean run?"),
        ("embedd m", "did you mean embed?"),
        ("version", "did you mean --version?"),
        ("-hf a/b", "a command comes first, as in `decant run -hf ...`"),
        ("model.gguf", "a command comes first"),
    ],
)
def test_a_wrong_command_line_is_told_what_is_wrong(line, message):
    assert message in refusal(*line.split(), status=2)


@pytest.mark.parametrize(
    ("program", "command"),
    [
        ("cli", "run"),
        *(
            pytest.param(*pair, marks=pytest.mark.slow)
            for pair in [("completion", "chat"), ("embedding", "embed"), ("perplexity",) * 2, ("bench",) * 2]
        ),
    ],
)
def test_no_flag_of_llama_cpp_is_unknown(llama_programs, program, command):
    listing = subprocess.run([llama_programs / f"llama-{program}", "--help"], capture_output=True, text=True).stdout
    heads = re.findall(r"(?m)^ {0,2}((?:--?[a-zA-Z][\w-]*,? *)+)", listing)
    flags = {flag for head in heads for flag in re.findall(r"[\w-]+", head) if flag[0] == "-"}
    assert "-ngl" in flags
    errors = [subprocess.run([DECANT, command, flag], capture_output=True, text=True).stderr for flag in flags]
    assert [error for error in errors if "unknown flag" in error] == []


# ---- Texts ----

ESCAPED = r"a\nb\tc\rd\\n\'\"\x41\xc3\xa9\q\x4z\x4" + "\\"


def test_escapes_are_llama_cpps_and_off_by_default(llama_programs, model, tmp_path):
    def theirs(*flags):
        command = [llama_programs / "llama-tokenize", "-m", model, "--ids", "--log-disable", "-p", ESCAPED, *flags]
        return json.loads(subprocess.check_output(command))

    (tmp_path / "text").write_text(ESCAPED)
    assert ids(model, "-p", ESCAPED, "-e") == ids(model, "-f", tmp_path / "text", "-e") == theirs()
    assert ids(model, "-p", ESCAPED) == ids(model, "-p", ESCAPED, "-e", "--no-escape") == theirs("--no-escape")
    assert "the text that -e made: this is not UTF-8" in refusal("tokenize", model, "-e", "-p", r"\xff", status=1)


def test_escapes_reach_the_prompt_and_the_stops_but_not_the_system_prompt(model):
    done = decant("run", model, "-e", "-sys", r"a\n", "-p", r"b\ncount", "-r", r"\x20two", "--verbose-prompt")
    assert "system:a\\n<|im_end|><|im_start|>user:b\ncount" in done.stderr
    assert done.stdout == " one\n"


def test_p_and_f_are_joined_in_the_order_given(model, tmp_path):
    (tmp_path / "text").write_text("file\n")
    assert prompt(model, "-p", "flag", "-f", tmp_path / "text") == "<|im_start|>user:flag\n\nfile"
    assert prompt(model, "-f", "-", "-p", "flag", input="piped\n") == "<|im_start|>user:piped\n\nflag"
    assert "only the last counts" in decant("tokenize", model, "-p", "a", "-p", "b").stderr


def test_a_template_and_reasoning_from_flags(model):
    flags = ["-p", "a", "--chat-template", "{{ messages[0].content }} {{ enable_thinking is defined }}"]
    assert prompt(model, *flags, "--reasoning", "auto") == "a False"
    assert prompt(model, *flags, "-rea", "off") == "a True"


@contextmanager
def open_pipe(content):
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as reader, open(writing, "wb", buffering=0) as writer:
        writer.write(content)
        yield reader


def test_ignored_input_gets_a_notice_and_stays_unread(model):
    with open_pipe(b"diff") as pipe:
        assert decant("tokenize", model, "-p", "a", stdin=pipe, timeout=60).stderr.count(IGNORED) == 1
        assert pipe.read(100) == b"diff"
    with open(__file__) as file:
        assert IGNORED in prompt(model, "-p", "a", stdin=file)


def test_input_that_is_empty_or_read_gets_no_notice(model):
    with open_pipe(b"") as pipe:
        assert decant("tokenize", model, "-p", "a", stdin=pipe, timeout=60).stderr == ""
    assert decant("tokenize", model, "-f", "/dev/stdin", input="a").stderr == ""
    assert IGNORED not in prompt(model, "-p", "a", "-sysf", "-", input="b")


# ---- The commands of chat ----


def test_only_messages_reach_the_model(model):
    lines = ["/help", "/claer", "/novel a", "/clear all", "/usr/bin is", "//novel", "/exit", "late"]
    errors = decant("chat", model, "-n", 0, "--verbose-prompt", input="\n".join(lines)).stderr
    assert re.findall(r"(?m)^(/[a-z]+)  ", errors) == ["/image", "/regen", "/clear", "/exit", "/help"]
    assert "unknown command /claer; did you mean /clear?" in errors
    assert "unknown command /novel; /help lists them" in errors
    assert set(re.findall(r"user:([^<\n]*)", errors)) == {"/usr/bin is", "/novel"}


def test_a_single_turn_ends_a_chat(model):
    assert decant("chat", model, "-st", input="/help\ncount\ncount\n").stdout == " one two three\n"
