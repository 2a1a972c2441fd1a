"""Warnings about a flawed vocabulary or a long context, and what `inspect` says of the template."""

import json
import warnings
from functools import partial

import numpy as np
import pytest
import talkers
import vocabularies
from support import decant, slow_except
from talkers import write_babbler

from gguf import TokenType
from tools import oracle

LETTERS = [*"abcdefghijkl", "Ċ"]


def bpe(normal=LETTERS, **changes):
    keys = vocabularies.keys_of("gpt2", normal, merges=["a b"], pre="gpt-2")
    keys |= {f"tokenizer.ggml.{name}": value for name, value in changes.items()}
    return {key: value for key, value in keys.items() if value is not None}


def with_token(keys, spelling, kind=TokenType.NORMAL):
    return keys | {
        "tokenizer.ggml.tokens": [*keys["tokenizer.ggml.tokens"], spelling],
        "tokenizer.ggml.token_type": [*keys["tokenizer.ggml.token_type"], int(kind)],
    }


def respelled(keys, old, new):
    return keys | {"tokenizer.ggml.tokens": [new if text == old else text for text in keys["tokenizer.ggml.tokens"]]}


def warnings_of(*args, **options):
    return decant(*args, **options).stderr.splitlines()


def report_on(model, *flags):
    return json.loads(decant("inspect", model, "--json", *flags).stdout)


def load_vocabulary(path):
    with oracle.load(path, vocabulary_only=True):
        return np.zeros(1, np.float32)


# ---- Vocabularies ----

# The keys, a part of our warning, and a part of llama.cpp's.
FLAWS = {
    "no pre-tokenizer": (bpe(pre=None), "key tokenizer.ggml.pre is missing", "missing pre-tokenizer"),
    "a bad id": (bpe(bos_token_id=99), "key tokenizer.ggml.bos_token_id is 99", "bad special token"),
    "an id of -1": (bpe(padding_token_id=2**32 - 1), "padding_token_id is 4294967295", "bad special token"),
    "an unmarked end": (with_token(bpe(), "<|eot_id|>"), "'<|eot_id|>' looks like a control", "control-looking"),
    "no types": (bpe(token_type=None), "token 2 '</s>', like 1 more, looks like a control", "control-looking"),
    "an ordinary EOS": (bpe(eos_token_id=12), "answers end at token 12 'c'", "is not in special_eog_ids"),
    "the default EOS": (bpe(eos_token_id=None), "the default for key tokenizer.ggml.eos", "is not in special_eog_ids"),
    "an empty token": (with_token(bpe(), ""), "token 23 '' is empty", "empty token"),
    "no line break": (bpe(LETTERS[:-1]), "a text that has one loses it", "missing newline"),
    "no bytes": (
        vocabularies.keys_of("llama", ["▁", "a"]),
        "a text that has one is refused",
        "newline token not found",
    ),
    "no mask": (respelled(bpe(pre="jina-v2-de"), "<mask>", "<x>"), "lacks <mask>", "Mask token is missing"),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_gets_one_warning_as_in_llama_cpp(tmp_path, flaw):
    keys, ours, theirs = FLAWS[flaw]
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", keys)
    with oracle.log() as log:
        load_vocabulary(path)
    assert theirs in "".join(log)
    (line,) = warnings_of("tokenize", path, "-p", "a")
    (listed,) = report_on(path)["warnings"]
    assert ours in line and ours in listed


def test_a_repeated_token_on_which_llama_cpp_aborts(tmp_path):
    keys = with_token(respelled(bpe(), "c", "\x1b[2J"), "\x1b[2J")
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", keys)
    with pytest.raises(ValueError, match="ends with signal"):
        oracle.isolated(partial(load_vocabulary, path))
    (line,) = warnings_of("tokenize", path, "-p", "a")
    assert "token 12 ' [2J' comes again" in line


def test_a_missing_byte_for_which_llama_cpp_refuses_plamo(tmp_path):
    keys = respelled(vocabularies.keys_of("plamo2", ["a"], with_bytes=True), "<0xE2>", "<other>")
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", keys)
    with pytest.raises(ValueError, match="Byte token"):
        load_vocabulary(path)
    (line,) = warnings_of("tokenize", path, "-p", "a")
    assert "no token for 1 of the 256 bytes" in line


HEALTHY = {
    "plain": bpe(),
    "</s> as text, as in Qwen": with_token(respelled(bpe(), "</s>", "<|endoftext|>"), "</s>"),
    "an end that is user-defined": with_token(bpe(), "<|eot_id|>", TokenType.USER_DEFINED),
    "an EOS of a novel spelling": respelled(bpe(), "</s>", "<|END_OF_TURN_TOKEN|>"),
}


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_vocabulary_gets_none(tmp_path, case):
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", HEALTHY[case])
    assert warnings_of("tokenize", path, "-p", "a") == []


@pytest.mark.parametrize("kind", slow_except(vocabularies.KINDS, []))
def test_no_kind_of_tokenizer_gets_one(tmp_path, kind):
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", vocabularies.KINDS[kind]())
    assert warnings_of("tokenize", path, "-p", "a") == []


@pytest.mark.parametrize("name", vocabularies.PUBLISHED)
def test_a_published_vocabulary_gets_none(test_data, name):
    assert warnings_of("tokenize", test_data / f"vocabularies/ggml-vocab-{name}.gguf", "-p", "a") == []


def test_smollm2_gets_none(smol_f32):
    report = report_on(smol_f32)
    assert report["warnings"] == report["problems"] == []


def test_choosing_a_pretokenizer_ends_that_warning(tmp_path):
    path = vocabularies.write_vocabulary(tmp_path / "vocabulary.gguf", bpe(pre=None))
    assert "--pretokenizer" in warnings_of("tokenize", path, "-p", "a")[0]
    assert warnings_of("tokenize", path, "-p", "a", "--pretokenizer", "llama3") == []


# ---- Each door ----

BAD_ID, TOO_LONG = "key tokenizer.ggml.padding_token_id is 9999", "a context of 4096 tokens is past the 2048"


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    return write_babbler(tmp_path_factory.mktemp("flawed") / "model.gguf", {"tokenizer.ggml.padding_token_id": 9999})


@pytest.mark.parametrize(
    "words",
    [
        ["run", "-p", "a", "-n", 1],
        ["chat", "-n", 1],
        ["embed", "-p", "a\nb"],
        ["convert", "-o", "out"],
        ["inspect"],
        ["inspect", "--json"],
    ],
    ids=lambda words: words[0],
)
def test_each_command_warns_once(tmp_path, flawed, words):
    done = decant(words[0], flawed, *words[1:], "-c", 4096, cwd=tmp_path, input="a\nb\n" * (words[0] == "chat"))
    said = done.stdout if words[0] == "inspect" else done.stderr
    assert (said.count(BAD_ID), said.count(TOO_LONG)) == (1, 1)


def test_the_module_warns_once(tmp_path, module, flawed):
    doors = [
        (lambda: module.Chat(flawed, context_length=4096).close(), [BAD_ID, TOO_LONG]),
        (lambda: module.convert(flawed, tmp_path / "out", context_length=4096), [BAD_ID, TOO_LONG]),
        (lambda: module.read_model(flawed, context_length=4096), [TOO_LONG]),
    ]
    for use, starts in doors:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            use()
        assert len(caught) == len(starts)
        for warning, start in zip(caught, starts, strict=True):
            assert str(warning.message).startswith(start) and warning.filename == __file__


# ---- Options ----


@pytest.mark.parametrize(
    ("name", "flags", "part"),
    [
        ("llama", ["-c", 1024], None),
        ("llama", ["-c", 1025], "past the 1024 that the model was trained on"),
        ("llama", ["-c", 3072, "--rope-scale", 3], None),
        ("llama", ["-c", 3072, "--rope-scale", 4, "--yarn-orig-ctx", 512], "past the 2048 that RoPE is scaled to"),
        ("llama", ["-c", 3072, "--rope-scale", 3, "--rope-scaling", "none"], "past the 1024"),
        ("llama", ["--yarn-attn-factor", 2], None),
        ("llama", ["--yarn-attn-factor", 2, "--rope-scaling", "yarn"], "changes nothing while YaRN is on"),
        ("gpt2", ["-c", 2048], "the model has only 1024 positions"),
        ("gpt2", ["--rope-scale", 2], "this model has no RoPE"),
    ],
)
def test_options_that_do_not_suit_the_model(fixture, name, flags, part):
    listed = report_on(fixture(name, False), *flags)["warnings"]
    assert [part in line for line in listed] == ([True] if part else [])


# ---- What would stop `run` ----

NO_CHAT = {
    "none": (
        {"tokenizer.chat_template": None, "tokenizer.ggml.tokens": [t.replace("im_", "in_") for t in talkers.TOKENS]}
    ),
    "bad syntax": {"tokenizer.chat_template": "{% if %}"},
    "an error in rendering": {"tokenizer.chat_template": "{{ raise_exception('never') }}"},
}


@pytest.mark.parametrize("case", NO_CHAT)
def test_inspect_lists_a_template_that_stops_run(tmp_path, case):
    model = write_babbler(tmp_path / "model.gguf", NO_CHAT[case])
    (problem,) = report_on(model)["problems"]
    assert problem["part"] == "template"
    done = decant("run", model, "-p", "a", status=3 if problem["kind"] == "unsupported" else 1)
    assert done.stderr.startswith(f"decant: {model}: {problem['message'][:40]}")
    assert "but not `run --raw`" in decant("inspect", model).stdout
    decant("run", model, "-p", "a", "-n", 1, "--raw")


def test_a_model_for_embeddings_needs_no_template(tmp_path):
    model = write_babbler(tmp_path / "model.gguf", NO_CHAT["none"] | {"llama.pooling_type": 1})
    assert report_on(model)["problems"] == []


def test_inspect_lists_a_tokenizer_that_stops_run(tmp_path):
    model = write_babbler(tmp_path / "model.gguf", {"tokenizer.ggml.model": "novel"})
    assert [problem["part"] for problem in report_on(model)["problems"]] == ["tokenizer"]
    assert "run --raw" not in decant("inspect", model).stdout
