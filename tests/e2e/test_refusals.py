"""Bad input gets one line that names the cause, and the right exit status."""

import json
import resource
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import DECANT, decant, refusal, write_tiny

import gguf


def with_bytes(change):
    return lambda path: path.write_bytes(change(write_tiny(path).read_bytes()))


def holding(data):
    return lambda path: path.write_bytes(data)


def with_keys(keys):
    return lambda path: write_tiny(path, keys=keys)


def with_tensor(name, shape):
    return lambda path: write_tiny(path, tensors={name: shape and np.zeros(shape, np.float32)})


def with_type(number):
    header = b"blk.1.ffn_up.weight" + struct.pack("<IQQ", 2, 64, 96)
    return with_bytes(lambda data: data.replace(header + bytes(4), header + struct.pack("<I", number)))


UNREADABLE = {
    "missing": (lambda path: None, 1, "No such file"),
    "folder": (Path.mkdir, 1, "a folder"),
    "empty": (Path.touch, 1, "not a GGUF file: it is empty"),
    "not gguf": (holding(b"Hello"), 1, "not a GGUF file"),
    "web page": (holding(b"\n<!DOCTYPE html>"), 1, "an HTML page; download the file itself"),
    "lfs pointer": (holding(b"version https://git-lfs.github.com/spec/v1\n"), 1, "Git LFS pointer; run `git lfs pull`"),
    "safetensors": (holding(struct.pack("<Q", 8) + b"{}      "), 1, "a safetensors file; convert it"),
    "renamed shard": (with_keys({"split.count": 2}), 1, "shard 1 of 2"),
    "cut in the header": (with_bytes(lambda data: data[:300]), 1, "cut off"),
    "cut in the data": (with_bytes(lambda data: data[:-1]), 1, "cut off: tensor blk.1.ffn_down.weight"),
    "version 1": (with_bytes(lambda data: b"GGUF\1" + data[5:]), 3, "GGUF version 1"),
    "big-endian": (with_bytes(lambda data: b"GGUF\0\0\0\3" + data[8:]), 3, "big-endian"),
}
UNUSABLE = {
    "architecture": (with_keys({"general.architecture": "novel"}), 3, "architecture 'novel'"),
    "weight type": (with_type(gguf.GGMLQuantizationType.Q8_1), 3, "blk.1.ffn_up.weight has weight type Q8_1"),
    "unknown weight type": (with_type(999), 3, "blk.1.ffn_up.weight has weight type number 999"),
    "missing tensor": (with_tensor("blk.1.attn_k.weight", None), 1, "tensor blk.1.attn_k.weight is missing"),
    "misshapen tensor": (
        with_tensor("blk.0.ffn_down.weight", (96, 64)),
        1,
        "blk.0.ffn_down.weight has shape [64, 96], but the model's keys call for [96, 64]",
    ),
    "extra tensor": (with_tensor("blk.0.novel.weight", (1,)), 3, "tensor blk.0.novel.weight is not part"),
    "missing key": (with_keys({"llama.block_count": None}), 1, "key llama.block_count is missing"),
    "mistyped key": (with_keys({"llama.block_count": "2"}), 1, "key llama.block_count has type string"),
    "no heads": (with_keys({"llama.attention.head_count": 0}), 1, "key llama.attention.head_count is 0"),
    "uneven heads": (with_keys({"llama.attention.head_count_kv": 3}), 1, "does not divide the 4 heads"),
    "rotated weights": (with_keys({"prism.hadamard.version": 1}), 3, "key prism.hadamard.version"),
    "rope scaling": (with_keys({"llama.rope.scaling.type": "novel"}), 3, "llama.rope.scaling.type is 'novel'"),
    "adapter": (with_keys({"general.type": "adapter", "adapter.type": "lora"}), 3, "this is a LoRA adapter"),
}


@pytest.mark.parametrize("case", UNREADABLE | UNUSABLE)
def test_bad_model(tmp_path, case):
    make, status, cause = (UNREADABLE | UNUSABLE)[case]
    model, out = tmp_path / "model.gguf", tmp_path / "out"
    make(model)
    commands = [["convert", "-o", out], ["logits", "--ids", 1, "-o", out], ["run", "--raw", "-p", "a"], ["bench"]]
    if case in UNREADABLE:
        commands += [["inspect"], ["tokenize", "-p", "a"]]
    else:
        assert cause in json.loads(decant("inspect", model, "--json").stdout)["problems"][0]["message"]
    for command, *flags in commands:
        line = refusal(command, model, *flags, status=status)
        assert line.startswith(f"decant: {model}: ")
        assert cause in line
    assert set(tmp_path.iterdir()) <= {model}


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--ids", "203"], 1, "token 203 is outside the vocabulary"),
        (["--ids", "-1"], 1, "token -1 is outside the vocabulary"),
        (["--ids", "1,2,3", "-c", 2], 1, "3 tokens do not fit a context of 2"),
        (["--ids", "1,,2"], 2, "--ids takes"),
        (["--ids", "1,"], 2, "--ids takes"),
        ([], 2, "usage: decant logits"),
        (["--ids"], 2, "--ids needs a value"),
        (["--ids", 1, "--force"], 2, "--force is a flag of convert, not of logits"),
        (["--ids", 1, "-t", "two"], 2, "--threads takes a whole number"),
        (["--ids", 1, "--weights", "light"], 2, "--weights takes packed|portable"),
        (["--ids", 1, "--cpu", "novel"], 2, "instruction set 'novel'"),
        (["--ids", 1, "--dump-after", "novel"], 2, "no step 'novel'"),
        (["--ids", 1, "--device", "NOVEL"], 1, "NOVEL"),
        (["--ids", 1, "--device", "GPU", "--weights", "packed"], 3, "only on the CPU"),
    ],
)
def test_bad_arguments(tmp_path, tiny, flags, status, cause):
    assert cause in refusal("logits", tiny, "-o", tmp_path / "out", *flags, status=status)
    assert not any(tmp_path.iterdir())


def test_logits_that_are_not_numbers_are_not_sampled(tmp_path):
    words = ["Ċ", *(f"w{index}" for index in range(202))]
    keys = {
        "tokenizer.ggml.token_type": [1] + [3] * 202,
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "llama3",
        "tokenizer.ggml.tokens": words,
        "tokenizer.ggml.merges": ["a b"],
    }
    model = write_tiny(tmp_path / "model.gguf", keys, {"output_norm.weight": np.full(64, np.nan, np.float32)})
    assert "not numbers" in refusal("run", model, "--raw", "-p", "", status=1)


# ---- The output folder ----


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_file_or_a_missing_parent_is_no_folder(tmp_path, tiny):
    (tmp_path / "file").write_text("mine")
    assert "Not a directory" in refusal("convert", tiny, "-o", tmp_path / "file", "--force", status=1)
    assert "No such file" in refusal("convert", tiny, "-o", tmp_path / "absent/out", status=1)
    assert contents(tmp_path) == {"file": b"mine"}


def test_a_failed_write_leaves_nothing(tmp_path, tiny):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert (
        "File too large" in decant("convert", tiny, "-o", tmp_path / "out", status=1, preexec_fn=limit_file_size).stderr
    )
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_convert_leaves_nothing(tmp_path, smol_f32, number):
    def restore_sigint():  # a shell ignores it in background jobs
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([DECANT, "convert", smol_f32, "-o", tmp_path / "out"], preexec_fn=restore_sigint) as process:
        while not is_writing(process, tmp_path):
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(number)
    assert process.returncode == -number
    assert not any(tmp_path.iterdir())


def is_writing(process, folder):
    try:
        return any(str(folder) in str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    except FileNotFoundError:
        return False
