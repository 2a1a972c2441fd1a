"""The Python module, over the libraries of the build tree."""

import ctypes
import gc
import json
import os
import re
import signal
import subprocess
import sys
import threading
import tomllib
import typing

import numpy as np
import openvino as ov
import pytest
from support import F32, ROOT, decant, logits, nmse

HELLO = [{"role": "user", "content": "a ab"}]


@pytest.fixture(scope="module")
def chat(module, talker):
    with module.Chat(talker, threads=1) as opened:
        yield opened


def test_the_structs_and_enums_are_the_headers(tmp_path, module):
    native, facts = module._native, []
    for struct in (
        native.Error,
        native.Options,
        native.LogitBias,
        native.Sampling,
        native.Logprob,
        native.Generation,
        native.Outcome,
        native.AnswerOptions,
        native.Constraint,
        native.GrammarToken,
    ):
        name = "decant" + re.sub("(?=[A-Z])", "_", struct.__name__).lower()
        for field, kind in struct._fields_:
            facts += [f"offsetof({name}, {field}) == {getattr(struct, field).offset}"]
            facts += [f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}"]
    facts += [f"DECANT_{word.upper()} == {number}" for number, word in enumerate(native.STATUSES)]
    stops = ("END", "MAX_TOKENS", "CONTEXT_FULL", "CALLER", "TEXT")
    assert typing.get_args(module.answers.Stop) == ("end", "max_tokens", "context_full", "cancelled", "stop_text")
    facts += [f"DECANT_STOP_{word} == {number}" for number, word in enumerate(stops)]
    header = (ROOT / "include/decant.h").read_text()
    for option, words in native.CHOICES.items():
        prefix = re.sub("_TYPE(_[KV])?", "", f"DECANT_{option.upper()}")
        assert len(re.findall(rf"(?m)^    {prefix}_", header)) == len(["default", *words])
        assert typing.get_args(typing.get_args(module.Options.__annotations__[option])[0]) == words
        facts += [f"{prefix}_{word} == {number}".upper() for number, word in enumerate(words, 1)]
    source = '#include "decant.h"\n' + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    subprocess.run(["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"], input=source, text=True, check=True)
    assert module.Options.__optional_keys__ - {"lora"} <= dict(native.Options._fields_).keys()
    assert module.Sampling.__optional_keys__ - {"logit_bias"} <= dict(native.Sampling._fields_).keys()


def test_the_package_has_the_version_of_the_command():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert decant("--version").stdout == f"decant {settings['project']['version']}\n"


def test_inspect_and_convert_do_as_the_command(tmp_path, module, talker):
    assert module.inspect(talker, context_length=9) == json.loads(decant("inspect", talker, "--json", "-c", 9).stdout)
    module.convert(talker, tmp_path / "ours", weights="packed", exact=True)
    decant("convert", talker, "-o", tmp_path / "its", "--weights", "packed", "--exact")
    subprocess.run(["diff", "-r", tmp_path / "ours", tmp_path / "its"], check=True)


def test_a_limit_of_an_export_is_a_warning(tmp_path, module, tiny):
    with pytest.warns(UserWarning, match="the folder has no tokenizer|no token ends an answer") as caught:
        module.convert(tiny, tmp_path / "out")
    assert len(caught) == 2


@pytest.mark.parametrize("weights", ["portable", "packed"])
def test_read_model_gives_the_commands_logits(module, talker, weights):
    model = module.read_model(talker, weights=weights, exact=True)
    gc.collect()
    ids = np.array([[5, 9, 77]])
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": np.int64([[0, 1, 2]]),
        "beam_idx": np.int32([0]),
    }
    rows = ov.compile_model(model, "CPU", F32).create_infer_request().infer(inputs)["logits"][0]
    assert nmse(rows[-1], logits(talker, ids[0], "--exact")[-1]) < 1e-9


@pytest.mark.parametrize(("pooling", "distinct_rows"), [("mean", 1), ("none", 3)])
def test_read_model_pools_as_it_is_told(module, talker, pooling, distinct_rows):
    compiled = ov.compile_model(module.read_model(talker, pooling=pooling), "CPU", F32)
    rows = compiled([np.array([[5, 6, 7]]), np.ones((1, 3), np.int64)])["last_hidden_state"][0]
    assert len(np.unique(rows, axis=0)) == distinct_rows


def test_read_model_has_every_form(module, talker):
    stateless, stateful = (module.read_model(talker, form) for form in ("stateless", "stateful"))
    assert (len(stateless.get_variables()), len(stateful.get_variables())) == (0, 4)
    assert "input_ids" not in {port.any_name for port in stateful.inputs}


def test_the_libraries_are_found(module):
    ov.Core().add_extension(str(module.extension_path()))
    assert ctypes.CDLL(module.plugin_path()).ggml_backend_init


def test_errors_are_exceptions(tmp_path, module, tiny, talker, chat):
    for function in module.inspect, module.read_model, module.Chat:
        with pytest.raises(module.DecantError, match=r"absent\.gguf: cannot open the file"):
            function(tmp_path / "absent.gguf")
    with pytest.raises(module.DecantError, match="tokenizer 'no_vocab'") as refusal:
        module.Chat(tiny)
    assert refusal.value.status == "unsupported"
    with pytest.raises(module.DecantError, match="do not fit"):
        list(chat.stream([{"role": "user", "content": "b " * 3000}]))
    with pytest.raises(TypeError, match="unknown option 'colour'"):
        module.inspect(talker, colour=1)
    with pytest.raises(ValueError, match="one of packed, portable"):
        module.inspect(talker, weights="light")
    with pytest.raises(ValueError, match="cannot be -1"):
        list(chat.stream(HELLO, max_tokens=-1))


def test_a_chat_streams_the_commands_answer(talker, chat):
    pieces = list(chat.stream(HELLO, max_tokens=20, temperature=0.9, seed=3))
    theirs = subprocess.check_output(
        [ROOT / "build/bin/decant", "run", talker, "-p", "a ab", "-n", "20", "--temp", "0.9", "--seed", "3", "-t", "1"]
    )
    assert len(pieces) > 5
    assert "".join(pieces).strip() == theirs.decode().strip()
    stopped = "".join(chat.stream(HELLO, max_tokens=20, temperature=0.9, seed=3, stop=[pieces[4]]))
    assert stopped == "".join(pieces).split(pieces[4])[0]


def test_penalties_and_biases_are_the_commands(module, talker, chat):
    def answer(**sampling):
        return "".join(chat.stream(HELLO, max_tokens=30, seed=3, **sampling)).strip()

    settings = {"presence_penalty": -1.5, "frequency_penalty": 0.7, "logit_bias": {70: 4, np.int64(71): -np.inf}}
    flags = ["--presence-penalty", -1.5, "--frequency-penalty", 0.7, "-l", "70+4", "-l", "71-inf"]
    assert answer(**settings) == decant("run", talker, "-p", "a ab", "-n", 30, "-s", 3, "-t", 1, *flags).stdout.strip()
    assert len({answer(), *(answer(**{name: value}) for name, value in settings.items())}) == 4

    for biases, error in [
        ({"70": 1}, TypeError),
        ([70], TypeError),
        ({2**32: 1}, ValueError),
        ({-1: 1}, module.DecantError),
    ]:
        with pytest.raises(error, match=r"logit.bias"):
            answer(logit_bias=biases)


def test_an_unfinished_answer_gives_way(module, talker):
    threads = threading.active_count()
    with module.Chat(talker, threads=1, exact=True) as chat:
        whole = list(chat.stream(HELLO, max_tokens=8, temperature=0))
        unfinished = chat.stream(HELLO, temperature=0)
        assert next(unfinished) == whole[0]
        assert list(chat.stream(HELLO, max_tokens=8, temperature=0)) == whole
        unfinished = chat.stream(HELLO, temperature=0)
        next(unfinished)
    assert threading.active_count() <= threads
    with pytest.raises(ValueError, match="closed"):
        next(chat.stream(HELLO))


def test_the_launcher_becomes_the_command(site):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "decant", "list", "ops"]
    assert subprocess.check_output(command, cwd=site, text=True) == decant("list", "ops").stdout
    assert subprocess.run(command, cwd=site, stdout=writer).returncode == -signal.SIGPIPE
    os.close(writer)
