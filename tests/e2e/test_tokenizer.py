"""Token ids against llama.cpp's."""

import json
import random

import pytest
from support import decant, refusal

import gguf
from tools import llama_file, oracle

FRAGMENTS = [
    *[
        "the",
        "The",
        "THE",
        "don't",
        "I'LL",
        "we'Re",
        "it's",
        "'m",
        "x",
        "naïve",
        "Привет",
        "你好",
        "こんにちは",
        "مرحبا",
        "हिन्दी",
        "ǅ",
        "é",
        "1",
        "12",
        "1234567",
        "٣٤",
        "½",
        "Ⅷ",
    ],
    *[
        ".",
        "...",
        "!?",
        "(",
        ")",
        "{",
        "}",
        "->",
        "_",
        "$",
        "€",
        "©",
        "🙂",
        "👩\u200d👩\u200d👧",
        "\x01",
        "\x1c",
        "\x7f",
        "\u200b",
        "\u180e",
        "\ufeff",
        "<|im_end|>",
        "<|im_start|>",
        "<|endoftext|>",
        "<|im_",
    ],
    *[" "] * 12,
    "  ",
    "     ",
    "\t",
    "\n",
    "\n\n",
    "\r\n",
    " \n ",
    "\x0b",
    "\x85",
    "\xa0",
    "\u2003",
    "\u2028",
    "\u3000",
]


def tokenize(model, tmp_path, text, *flags):
    (tmp_path / "text").write_bytes(text.encode())
    return json.loads(decant("tokenize", model, "-f", tmp_path / "text", *flags).stdout)


def write_vocabulary(path, keys):
    llama_file.write(path, keys, {})
    return path


@pytest.fixture(scope="module")
def keys(smol_f32):
    """SmolLM2's vocabulary, with merges that only some splits allow and a word that no merge makes."""
    keys = {name: field.contents() for name, field in gguf.GGUFReader(smol_f32).fields.items() if "ggml" in name}
    merges = ["1 2", "12 3", "4 5", "123 45", ". Ċ", "' L", "'L L", "( x", "ĉ x"]
    added = [merge.replace(" ", "") for merge in merges] + ["ĠÐŁÑĢÐ¸Ð²ÐµÑĤ"]
    added = [token for token in added if token not in keys["tokenizer.ggml.tokens"]]
    keys["tokenizer.ggml.merges"][:0] = merges
    keys["tokenizer.ggml.tokens"] += [*added, "->"]
    keys["tokenizer.ggml.token_type"] += [1] * len(added) + [4]
    keys["tokenizer.ggml.tokens"][keys["tokenizer.ggml.tokens"].index("->")] = "->->"
    del keys["tokenizer.ggml.add_bos_token"]
    return keys


@pytest.mark.parametrize("split", ["smollm", "llama3", "llama-bpe", "qwen2", "gpt-2"])
def test_random_text(tmp_path, keys, split):
    model = write_vocabulary(tmp_path / "vocabulary.gguf", keys | {"tokenizer.ggml.pre": split})
    text = "x" + "".join(random.Random(split).choices(FRAGMENTS, k=20000))
    with oracle.load(model, vocabulary_only=True) as theirs:
        assert tokenize(model, tmp_path, text) == oracle.tokenize(theirs, text.encode())
        assert tokenize(model, tmp_path, text, "--no-bos", "--no-parse-special") == oracle.tokenize(
            theirs, text.encode(), False, False
        )
        assert tokenize(model, tmp_path, "") == oracle.tokenize(theirs, b"")


@pytest.mark.parametrize("name", ["gpt-2", "starcoder"])
def test_published_cases(tmp_path, test_data, name):
    model = test_data / "vocabularies" / f"ggml-vocab-{name}.gguf"
    texts = model.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    answers = model.with_suffix(".gguf.out").read_text().splitlines()
    assert len(texts) > 40
    for text, answer in zip(texts, answers, strict=True):
        assert tokenize(model, tmp_path, text, "--no-bos", "--no-parse-special") == list(map(int, answer.split())), text


def test_a_very_long_word(tmp_path, smol_f32):
    text = "ab" * 100_000 + " " * 100_000 + "\n" * 50_000
    with oracle.load(smol_f32, vocabulary_only=True) as theirs:
        assert tokenize(smol_f32, tmp_path, text) == oracle.tokenize(theirs, text.encode())


def test_the_architecture_does_not_matter(tmp_path, keys, smol_f32):
    model = write_vocabulary(tmp_path / "vocabulary.gguf", keys | {"general.architecture": "novel"})
    assert tokenize(model, tmp_path, "Hello") == tokenize(smol_f32, tmp_path, "Hello")


def test_files_as_editors_save_them(tmp_path, smol_f32):
    assert tokenize(smol_f32, tmp_path, "\ufeffHello") == json.loads(decant("tokenize", smol_f32, "-p", "Hello").stdout)
    for encoding in "utf-16", "utf-16-le", "latin-1":
        (tmp_path / "text").write_text("naïve", encoding)
        assert "not UTF-8" in refusal("tokenize", smol_f32, "-f", tmp_path / "text", status=1)


@pytest.mark.parametrize(("key", "value"), [("tokenizer.ggml.pre", "novel"), ("tokenizer.ggml.model", "novel")])
def test_an_unknown_tokenizer_is_refused(tmp_path, keys, key, value):
    model = write_vocabulary(tmp_path / "vocabulary.gguf", keys | {key: value})
    assert f"'novel' (key {key})" in refusal("tokenize", model, "-p", "Hello", status=3)
