"""The stated limits, and damaged headers within 2 GiB of memory and 10 seconds of CPU time."""

import itertools
import json
import os
import re
import resource
import struct
import subprocess

import pytest
from support import DECANT, ROOT, refusal, write_tiny

import gguf
from tools import fuzz_seeds, llama_file

STATED = {
    name: int(value.replace(",", "")) << {"": 0, " KiB": 10, " MiB": 20}[unit]
    for name, value, unit in re.findall(r"(?m)^\| ([^|]+) \| ([\d,]+)( .iB|) \|", (ROOT / "docs/limits.md").read_text())
}
TENSORS, KEYS, LAYERS = STATED["Tensors"], STATED["Keys"], STATED["Layers"]
NAME, STRING, ITEMS = STATED["The name of a key or a tensor"], STATED["A string"], STATED["Items in an array"]
U8, STRING_TYPE, ARRAY = 0, 8, 9


def string(text):
    return struct.pack("<Q", len(text)) + text


def write(path, *parts, tensors=0, keys=1):
    """A part that is a number stands for so many zeroes."""
    with path.open("wb") as file:
        file.write(b"GGUF" + struct.pack("<IQQ", 3, tensors, keys))
        for part in parts:
            file.seek(part, os.SEEK_CUR) if isinstance(part, int) else file.write(part)
        file.truncate(file.tell() + 64)
    return path


def long_string(key, length):
    return string(key) + struct.pack("<IQ", STRING_TYPE, length), length


def many_keys(path, count):
    return write(path, b"".join(string(b"%d" % i) + struct.pack("<IB", U8, 0) for i in range(count)), keys=count)


def many_tensors(path, count):
    entries = b"".join(string(b"%d" % i) + struct.pack("<IQIQ", 1, 1, 0, 32 * i) for i in range(count))
    return write(path, entries, 32 * count, tensors=count, keys=0)


def much_metadata(path, size):
    overhead = 3 * len(long_string(b"a", 0)[0])
    lengths = [size // 3, size // 3, size - 2 * (size // 3) - overhead]
    return write(path, *(part for i in range(3) for part in long_string(b"%d" % i, lengths[i])), keys=3)


SIZED = {
    "tensors": (TENSORS, many_tensors),
    "keys": (KEYS, many_keys),
    "bytes in a name": (NAME, lambda path, n: write(path, string(b"k" * n), struct.pack("<IB", U8, 0))),
    "bytes in a string": (STRING, lambda path, n: write(path, *long_string(b"k", n))),
    "items in an array": (ITEMS, lambda path, n: write(path, string(b"k"), struct.pack("<IIQ", ARRAY, 8, n), 8 * n)),
    "bytes of keys and values": (STATED["All keys and values"], much_metadata),
}


def capped(*args):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    done = subprocess.run([DECANT, *args], capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode in (0, 1, 3), args
    assert "out of memory" not in done.stderr
    return done


@pytest.mark.parametrize("what", SIZED)
def test_a_file_at_a_limit_opens_and_one_past_it_does_not(tmp_path, what):
    limit, make = SIZED[what]
    assert "GGUF version 3" in capped("inspect", make(tmp_path / "at.gguf", limit)).stdout
    line = refusal("inspect", make(tmp_path / "past.gguf", limit + 1), status=1)
    assert f"{limit + 1} {what} are past the limit of {limit}" in line


@pytest.mark.parametrize(("key", "limit"), [("llama.block_count", LAYERS), ("split.count", STATED["Shards"])])
def test_a_key_past_its_limit_is_refused(tmp_path, key, limit):
    line = refusal("convert", write_tiny(tmp_path / "model.gguf", {key: limit + 1}), "-o", tmp_path / "out", status=1)
    assert re.search(rf"key {key} is {limit + 1}, but must be from \d to {limit}$", line)


def test_a_model_of_the_most_layers_converts(tmp_path):
    sizes = llama_file.Sizes(LAYERS, 32, 32, 2, 1, 16, 32, 64)
    llama_file.write_sparse(tmp_path / "deep.gguf", sizes.keys(), dict(sizes.shapes()))
    assert capped("convert", tmp_path / "deep.gguf", "-o", tmp_path / "out", "--form", "stateful").returncode == 0


@pytest.mark.parametrize(
    ("keys", "what"),
    [
        (
            {"tokenizer.ggml.tokens": [*"0123", *("a" * (20_000 + i) for i in range(199))]},
            "merges of tokenizer.ggml.tokens",
        ),
        ({"tokenizer.note": "\1" * (24 << 20)}, "the file's keys as JSON"),
    ],
    ids=["long tokens", "many escapes"],
)
def test_a_vocabulary_that_would_swell_in_an_export_is_refused(tmp_path, keys, what):
    model = write_tiny(tmp_path / "model.gguf", fuzz_seeds.vocabulary("llama", 203) | keys)
    assert f"{what} are past the limit" in capped("convert", model, "-o", tmp_path / "out").stderr


def test_a_huge_string_shows_only_its_start(tmp_path):
    model = write(tmp_path / "model.gguf", *long_string(b"huge", STRING), *long_string(b"small", 100), keys=2)
    metadata = json.loads(capped("inspect", model, "--json").stdout)["metadata"]
    assert metadata == {"huge": {"type": "byte", "count": STRING, "first": "\0" * 64}, "small": "\0" * 100}


def test_tensors_must_not_overlap(tmp_path):
    entries = [string(name) + struct.pack("<IQIQ", 1, 16, 0, offset) for name, offset in ((b"a", 0), (b"b", 32))]
    model = write(tmp_path / "model.gguf", *entries, 128, tensors=2, keys=0)
    assert "tensor b starts before the end of tensor a" in refusal("inspect", model, status=1)


def test_a_name_must_not_hold_nul(tmp_path):
    assert "holds a NUL byte" in refusal("inspect", write(tmp_path / "model.gguf", *long_string(b"a\0b", 1)), status=1)


def numbers_in(fields, parts):
    """The place and size of each count, length, type and value in these parts of each field."""
    for field in fields:
        places = itertools.accumulate((part.nbytes for part in field.parts), initial=field.offset)
        for at, part in list(zip(places, field.parts, strict=False))[parts]:
            yield from ((at + i * part.itemsize, part.itemsize) for i in range(part.size) if part.itemsize >= 4)


def damages(numbers):
    values = [0, 511, 1 << 16, (1 << 22) - 1, 1 << 24, 1 << 29, (1 << 31) - 1, (1 << 32) - 1, 1 << 40, (1 << 64) - 1]
    return [(at, value.to_bytes(size, "little")) for at, size in numbers for value in values if value < 256**size]


@pytest.mark.parametrize(
    ("architecture", "stride"),
    [("llama", 5), *(pytest.param(name, 1, marks=pytest.mark.slow) for name in fuzz_seeds.FEW)],
)
def test_no_damaged_number_crashes_or_takes_long(tmp_path, fixture, architecture, stride):
    """The file is as long as a real one, so that a wrong length still ends inside it."""
    model, sound = tmp_path / "model.gguf", fixture(architecture).read_bytes()
    reader = gguf.GGUFReader(fixture(architecture))
    keys, tensors = list(reader.fields.values()), [tensor.field for tensor in reader.tensors]
    of_values = damages(numbers_in(keys, slice(-1, None)))
    of_framing = damages(numbers_in(keys + tensors, slice(7)))
    statuses = set()
    for at, damage in of_values[::stride] + of_framing[::97]:
        model.write_bytes(sound[:at] + damage + sound[at + len(damage) :])
        os.truncate(model, 1 << 30)
        capped("inspect", model)
        statuses.add(capped("convert", model, "-o", tmp_path / "out", "--force").returncode)
    assert statuses >= {0, 1}
