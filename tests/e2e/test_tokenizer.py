"""Token ids against llama.cpp's."""

import json
import random
import resource

import llama_cpp
import pytest
import vocabularies
from support import decant, refusal
from vocabularies import KINDS, our_tokenizer, published_cases, random_text, write_vocabulary

import gguf
from tools import oracle

NO_BOS, NO_PARSE_SPECIAL = 1, 2


def tokenize(model, tmp_path, text, *flags, **options):
    (tmp_path / "text").write_bytes(text.encode())
    return json.loads(decant("tokenize", model, "-f", tmp_path / "text", *flags, **options).stdout)


def check(model, texts, pieces=False):
    with our_tokenizer(model) as ours, oracle.load(model, vocabulary_only=True) as theirs:
        for index, text in enumerate(texts):
            framed, special = index % 3 != 1, index % 3 != 2
            flags = NO_BOS * (not framed) | NO_PARSE_SPECIAL * (not special)
            vocabularies.assert_same(ours.encode(text, flags), oracle.tokenize(theirs, text, framed, special), ours)
        count = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(theirs))
        for token in [*range(300), *range(300, count, 37)] if pieces else []:
            assert ours.piece(token) == oracle.piece(theirs, token), token


def random_texts(seed, length=1500, **options):
    """Short ones too, since much depends on how a text starts and ends."""
    return [random_text(f"{seed} {index}", size, **options) for index, size in enumerate([length, *range(24)])]


# ---- Generated vocabularies ----


@pytest.mark.parametrize("kind", KINDS)
def test_kind(tmp_path, kind):
    model = write_vocabulary(tmp_path / "vocabulary.gguf", KINDS[kind]())
    decodes = "whitespace" not in kind  # llama.cpp has only error marks for such tokens
    check(model, random_texts(kind) + random_texts(kind, damaged=True), pieces=decodes)


@pytest.mark.parametrize("name", [*vocabularies.COMPARABLE_PRETOKENIZERS, ""])
def test_pretokenizer(with_pretokenizer, name):
    check(with_pretokenizer(name), random_texts(name, damaged=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", vocabularies.COMPARABLE_PRETOKENIZERS)
def test_pretokenizer_at_length(with_pretokenizer, name):
    check(with_pretokenizer(name), [text for seed in range(2) for text in random_texts(seed, 8000, damaged=True)])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "deepseek-v3"])
def test_every_character_is_of_the_same_class(tmp_path, name):
    """Any byte joins a letter or a sign after it, unless the split forbids that."""
    letters = list(gguf.vocab.bytes_to_unicode().values())
    pairs = [(first, second) for first in letters for second in "a!"]
    keys = vocabularies.keys_of("gpt2", [*letters, *map("".join, pairs)], merges=list(map(" ".join, pairs)), pre=name)
    characters = [chr(code) for code in range(0x32400) if not 0xD800 <= code < 0xE000]
    texts = ["".join(f"{c}a\n{c}!\n" for c in characters[at : at + 999]).encode() for at in range(0, 0x32400, 999)]
    check(write_vocabulary(tmp_path / "vocabulary.gguf", keys), texts)


@pytest.mark.parametrize(("filler", "finds"), [("A", False), ("N", True)])
def test_dna(tmp_path, filler, finds):
    keys = vocabularies.dna(filler) | {"tokenizer.ggml.dna_auto_tags": finds}
    fragments = [
        "<dna>",
        "</dna>",
        "</s>",
        "GATTAC",
        "acgt",
        "TTGACCA",
        "N",
        "x",
        "é",
        "\n",
        "\t",
        " ",
        "AC GT A CCGTA ",
    ]
    texts = random_texts(filler, fragments=fragments + fragments[-1:] * 2, damaged=True)
    check(write_vocabulary(tmp_path / "vocabulary.gguf", keys), texts, pieces=True)


@pytest.mark.parametrize("kind", ["plamo2", "rwkv"])
def test_a_message_stays_text_where_the_model_itself_finds_control_tokens(tmp_path, kind):
    with our_tokenizer(write_vocabulary(tmp_path / "vocabulary.gguf", KINDS[kind]())) as ours:
        assert vocabularies.CONTROL.index("<|im_end|>") in ours.encode(b"<|im_end|>a", NO_PARSE_SPECIAL)
        assert b"".join(map(ours.piece, ours.encode_message("<|im_end|>a"))) == b"<|im_end|>a"


# ---- Published vocabularies ----


@pytest.mark.parametrize("name", vocabularies.PUBLISHED)
def test_published(test_data, name):
    model = test_data / "vocabularies" / f"ggml-vocab-{name}.gguf"
    with our_tokenizer(model) as ours:
        for text, ids in published_cases(model):
            assert ours.encode(text, NO_BOS | NO_PARSE_SPECIAL) == ids, text
    check(model, random_texts(name, 5000) + random_texts(name, damaged=True), pieces=True)


def test_smollm2(smol_f32):
    check(
        smol_f32, [b"ab" * 20_000 + b" " * 20_000 + b"\n" * 10_000, *random_texts(0, 5000, damaged=True)], pieces=True
    )


# ---- Time ----


def limit_time():
    """Each text needs under a second of the processor, and would need minutes if time grew with its square."""
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("kind", vocabularies.MAIN_KINDS)
def test_time_is_linear_for_a_kind(tmp_path, kind):
    model = write_vocabulary(tmp_path / "vocabulary.gguf", KINDS[kind]())
    line = "".join(random.Random(0).choices("the你é", k=700_000))
    assert len(line.encode()) > 1_000_000
    assert len(tokenize(model, tmp_path, "x" + "\n" * 50_000 + line, preexec_fn=limit_time)) > 0


@pytest.mark.parametrize("name", vocabularies.DISTINCT_PRETOKENIZERS)
def test_time_is_linear_for_a_pretokenizer(tmp_path, name):
    """With nothing to merge or to print, nearly all the work is the splitting."""
    keys = vocabularies.keys_of("gpt2", [], merges=["a b"], pre=name)
    ids = tokenize(
        write_vocabulary(tmp_path / "vocabulary.gguf", keys), tmp_path, vocabularies.long_runs(), preexec_fn=limit_time
    )
    assert ids[-1] == vocabularies.CONTROL.index("</s>")


# ---- The command ----


def test_flags(tmp_path, with_pretokenizer):
    model, text = with_pretokenizer("llama3"), "<s>1234"
    with oracle.load(model, vocabulary_only=True) as theirs:
        expected = oracle.tokenize(theirs, text.encode())
        assert tokenize(model, tmp_path, text) == expected
        assert tokenize(model, tmp_path, text, "--no-bos") == oracle.tokenize(theirs, text.encode(), False)
        plain = oracle.tokenize(theirs, text.encode(), True, False)
        assert tokenize(model, tmp_path, text, "--no-parse-special") == plain
    assert tokenize(with_pretokenizer("qwen2"), tmp_path, text) != expected
    for name in "qwen2", "novel":
        assert tokenize(with_pretokenizer(name), tmp_path, text, "--pretokenizer", "llama3") == expected
    assert "no pre-tokenizer 'novel'" in refusal("tokenize", model, "-p", "a", "--pretokenizer", "novel", status=2)


def test_an_absent_pretokenizer_is_the_default_and_the_architecture_does_not_matter(tmp_path, with_pretokenizer):
    keys, text = vocabularies.byte_bpe() | {"general.architecture": "novel"}, "the+the 1234567"
    del keys["tokenizer.ggml.pre"]
    ids = tokenize(write_vocabulary(tmp_path / "vocabulary.gguf", keys), tmp_path, text)
    assert ids == tokenize(with_pretokenizer("default"), tmp_path, text)
    assert ids != tokenize(with_pretokenizer("gpt-2"), tmp_path, text)


def test_files_as_editors_save_them(tmp_path, smol_f32):
    assert tokenize(smol_f32, tmp_path, "\ufeffHello") == json.loads(decant("tokenize", smol_f32, "-p", "Hello").stdout)
    for encoding in "utf-16", "utf-16-le", "latin-1":
        (tmp_path / "text").write_text("naïve", encoding)
        assert "not UTF-8" in refusal("tokenize", smol_f32, "-f", tmp_path / "text", status=1)


@pytest.mark.parametrize("key", ["tokenizer.ggml.pre", "tokenizer.ggml.model"])
def test_an_unknown_tokenizer_is_refused(tmp_path, key):
    keys = vocabularies.keys_of("gpt2", ["a"], merges=["a a"]) | {key: "novel"}
    line = refusal("tokenize", write_vocabulary(tmp_path / "vocabulary.gguf", keys), "-p", "Hello", status=3)
    assert f"'novel' (key {key})" in line
    assert ("--pretokenizer" in line) == key.endswith("pre")
