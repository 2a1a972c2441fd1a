"""What `embed` reads: each text gives one line of output, or a message that names it."""

import json
import os
import pty
import subprocess

import pytest
from support import DECANT, decant, write_tiny
from talkers import KEYS, SIZES, TOKENS

TEXTS = ["one", "", 'a "two"', "é\\n"]
BOS, EOS = TOKENS.index("<s>"), TOKENS.index("</s>")


def write(path, adds_bos, adds_eos):
    keys = {"llama.pooling_type": 3, "tokenizer.ggml.add_bos_token": adds_bos, "tokenizer.ggml.add_eos_token": adds_eos}
    return write_tiny(path, KEYS | keys, sizes=SIZES)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write(tmp_path_factory.mktemp("embed") / "model.gguf", True, True)


@pytest.fixture(scope="module")
def unframed(tmp_path_factory):
    return write(tmp_path_factory.mktemp("embed") / "model.gguf", False, False)


class Vector(str):
    """A line of output. The other texts of its batch can change its last digits."""

    def __eq__(self, other):
        return json.loads(self) == pytest.approx(json.loads(other), abs=1e-5)


def vectors_of(done):
    return [Vector(line) for line in done.stdout.splitlines()]


def embed(model, *flags, **options):
    return vectors_of(decant("embed", model, *flags, **options))


def of_ids(model, *parts):
    """The embedding of tokens and of the bytes of texts, which passes by all that reads and cuts them."""
    ids = []
    for part in parts:
        ids += [part] if isinstance(part, int) else [TOKENS.index(f"<0x{byte:02X}>") for byte in part.encode()]
    return embed(model, "--ids", ",".join(map(str, ids)))[0]


@pytest.fixture(scope="module")
def expected(model):
    # The tokenizer spells a space as U+2581, for which this vocabulary has only bytes.
    vectors = [of_ids(model, BOS, text.replace(" ", "▁"), EOS) for text in TEXTS]
    assert all(vectors.count(vector) == 1 for vector in vectors)
    return vectors


def test_each_line_gives_a_line(model, expected):
    assert embed(model, input="\n".join(TEXTS)) == expected
    assert embed(model, input="\ufeff" + "\r\n".join(TEXTS) + "\r\n\r\n") == [*expected, expected[1]]
    assert embed(model, input="\n") == embed(model, "-p", "") == [expected[1]]
    assert embed(model, "-f", "-", "-p", "one", input=TEXTS[2]) == [expected[2], expected[0]]


def test_more_texts_than_one_batch_keep_their_order(model, expected):
    assert embed(model, input="\n".join(TEXTS * 5)) == expected * 5


def test_no_lines_give_a_notice(model):
    done = decant("embed", model, input="")
    assert (done.stdout, done.stderr) == ("", "decant: standard input is empty, so it has no texts\n")


def test_a_separator_lets_a_text_have_lines(model, expected):
    both = [of_ids(model, BOS, "a\nb", EOS), expected[0]]
    assert embed(model, "--embd-separator", "<#>", input="a\r\nb<#>one<#>\r\n") == both
    assert embed(model, "--embd-separator", r"\n\n", "-e", input="a\nb\n\none\n") == both
    assert embed(model, "--embd-separator", "\n\n", input="a\nb\n\none\n\n") == both


def test_json_lines(model, expected, tmp_path):
    records = [json.dumps({"id": 10**30, "text": text}) for text in TEXTS]
    (tmp_path / "texts.JSONL").write_text("\n".join(records) + "\n\n")
    done = decant("embed", model, "-f", tmp_path / "texts.JSONL")
    assert vectors_of(done) == expected
    assert "from line 5 on" in done.stderr
    assert embed(model, "--input-format", "jsonl", input='"one"\n"a\\n\\u0000"') == [
        expected[0],
        of_ids(model, BOS, "a\n\0", EOS),
    ]
    assert embed(model, "--field", "body", input='{"text": "a", "body": "one"}') == expected[:1]
    assert embed(model, "--input-format", "text", input="{}") == [of_ids(model, BOS, "{}", EOS)]


JSONL = "--input-format jsonl"


@pytest.mark.parametrize(
    ("flags", "content", "message"),
    [
        ("", b'\n{"text": "a"}\nbroken', "this looks like JSON Lines; give --input-format"),
        ("", b'{"text": "a", "score": NaN}', "this looks like JSON Lines"),
        ("", b'{"text": "a", "note": "\\ud83d", "size": 1e999}\n{}', "this looks like JSON Lines"),
        ("", b'"a"\n"b"', "this looks like JSON Lines"),
        ("", b'[\n"a",\n"b"\n]', "this is one JSON value"),
        ("", b"a\r\nb\rcaf\xe9", "in line 3"),
        ("-c 8", b"a\nb\n123456789", "line 3 is too long without --truncate"),
        ("-c 8 --embd-separator ;", b"a\nb;123456789", "line 2 is too long"),
        ("", b"a\n\nb", "line 2: "),
        (JSONL, b'"a"\n\n"b"', "line 2 is blank"),
        (JSONL, b'"a"\n{"text": \x1b}', "line 2 is not JSON"),
        (JSONL, b'"a"\n["b"]', "line 2 is neither a JSON string nor an object"),
        (JSONL, b'"a"\n{"body": "b"}', 'line 2 has no field "text"; --field'),
        (JSONL, b'"a"\n{"text": null}', 'line 2: the field "text" is not a string'),
    ],
)
def test_what_cannot_be_taken_is_named_before_anything_is_printed(unframed, tmp_path, flags, content, message):
    (tmp_path / "texts").write_bytes(content)
    done = decant("embed", unframed, "-f", tmp_path / "texts", *flags.split(), status=1)
    assert done.stdout == ""
    assert done.stderr.startswith(f"decant: {tmp_path}/texts: ")
    assert message in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize(
    "flags", ["--embd-separator=", "--embd-separator ; --field a", "--field a --input-format text", f"{JSONL} -e"]
)
def test_flags_that_contradict_each_other(model, flags):
    decant("embed", model, *flags.split(), input='"a"', status=2)


def test_truncating_keeps_the_closing_token(model, unframed, expected):
    done = decant("embed", model, "-c", 6, "--truncate", input="one\n123456789\n1234")
    assert vectors_of(done) == [expected[0], *[of_ids(model, BOS, "1234", EOS)] * 2]
    assert "cut 1 of 3 texts to 6 tokens; the first is line 2" in done.stderr
    assert embed(unframed, "-c", 3, "--truncate", input="12345\n12345</s>") == [
        of_ids(unframed, "123"),
        of_ids(unframed, "12", EOS),
    ]


def test_progress_shows_only_on_a_terminal(model):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen:
        subprocess.run(
            [DECANT, "embed", model, "-p", "a\n" * 15 + "b"], stdout=subprocess.DEVNULL, stderr=theirs, check=True
        )
        os.write(theirs, b"\n")
        os.close(theirs)
        shown = screen.readline()
    assert b" 50%" in shown
    assert shown.endswith(b"   \r\r\n")
    assert decant("embed", model, "-p", "a\nb").stderr == ""
