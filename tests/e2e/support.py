"""What the end-to-end tests share: the command, tiny models, and the measures of accuracy."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import gguf
from tools import llama_file

ROOT = Path(__file__).parents[2]
DECANT = ROOT / "build/bin/decant"
EXTENSION = ROOT / "build/lib/libdecant_openvino.so"
PLUGIN = ROOT / "build/lib/libggml-decant.so"
F32 = {"INFERENCE_PRECISION_HINT": "f32"}

# The heads are not width / heads wide, and the vocabulary ends inside a panel.
TINY = llama_file.Sizes(
    layers=2, width=64, ffn_width=96, heads=4, kv_heads=2, head_size=24, vocabulary=203, context=2048
)
# Rows are whole blocks of 256, and those of ffn_down end inside a span.
BLOCKY = llama_file.Sizes(
    layers=2, width=256, ffn_width=768, heads=4, kv_heads=2, head_size=64, vocabulary=203, context=256
)


def decant(*args, status=0, **options):
    done = subprocess.run([DECANT, *map(str, args)], capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == status, done.stderr
    return done


def slow_except(names, quick):
    """As the cases of a test."""
    return [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


def refusal(*args, status):
    """The one line that a refused command prints."""
    done = decant(*args, status=status)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


def logits(model, ids, *flags):
    with tempfile.NamedTemporaryFile() as out:
        decant("logits", model, "--ids", ",".join(map(str, ids)), "-o", out.name, *flags)
        return np.fromfile(out.name, np.float32).reshape(len(ids), -1)


def embed(model, ids, *flags):
    return np.array(json.loads(decant("embed", model, "--ids", ",".join(map(str, ids)), *flags).stdout))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def search_paths(file):
    """The entries of a binary's RUNPATH or RPATH."""
    dynamic = subprocess.check_output(["readelf", "--dynamic", file], text=True)
    return re.search(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic)[1].split(":")


def keys_and_tensors(model):
    """Of a file of floats, as `llama_file.write` takes them."""
    reader = gguf.GGUFReader(model)
    keys = {name: field.contents() for name, field in reader.fields.items() if not name.startswith("GGUF.")}
    return keys, {tensor.name: np.array(tensor.data) for tensor in reader.tensors}


def random_ids(count, seed=0):
    return np.random.default_rng(seed).integers(TINY.vocabulary, size=count).tolist()


def write_tiny(path, keys=None, tensors=None, sizes=TINY):
    """A random model, with these keys and tensors added, replaced or, where they are None, removed."""

    def merged(base, changes):
        return {name: value for name, value in (base | (changes or {})).items() if value is not None}

    llama_file.write(path, merged(sizes.keys(), keys), merged(llama_file.random_tensors(sizes, 1), tensors))
    return path


def write_overflowing(path, keys, matrix, token):
    """Only that token has the first feature, which that matrix of the first layer lifts beyond f16."""
    tensors = llama_file.random_tensors(TINY, 1)
    tensors["token_embd.weight"][:, 0] = np.arange(TINY.vocabulary) == token
    tensors[f"blk.0.{matrix}.weight"][:, 0] = 1e6
    return write_tiny(path, keys, tensors)


def nmse(actual, reference):
    assert actual.shape == reference.shape
    reference = reference.astype(np.float64)
    return np.square(actual - reference).sum() / np.square(reference).sum()


def log_softmax(rows):
    rows = rows.astype(np.float64) - rows.max(axis=1, keepdims=True)
    return rows - np.log(np.exp(rows).sum(axis=1, keepdims=True))


def mean_kl(actual, reference):
    p, q = log_softmax(reference), log_softmax(actual)
    return (np.exp(p) * (p - q)).sum(axis=1).mean()


def peak_memory(*args, **options):
    """The command's largest resident size in bytes, and its messages. A small parent keeps ours out of the count."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    command = [sys.executable, "-S", "-c", script, DECANT, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    return 1024 * int(done.stdout.split()[-1]), done.stderr
