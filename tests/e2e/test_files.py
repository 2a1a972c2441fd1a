"""Files as users have them: split, linked, oddly named or oddly written."""

import json
import re
import struct

import numpy as np
import pytest
from support import TINY, decant, logits, refusal, write_tiny

import gguf
from tools import llama_file, oracle

IDS = [5, 1, 200]


@pytest.fixture(scope="module")
def expected(tiny):
    return logits(tiny, IDS)


def write_shards(folder, bare_first=False):
    """The tiny model, split by the gguf package."""
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama", split_max_tensors=7, small_first_shard=bare_first)
    for key, value in TINY.keys().items():
        kind = gguf.GGUFValueType.UINT32 if type(value) is int else gguf.GGUFValueType.get_type(value)
        writer.add_key_value(key, value, kind)
    for name, tensor in llama_file.random_tensors(TINY, 1).items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return sorted(folder.glob("model-*.gguf"))


@pytest.mark.parametrize("bare_first", [False, True])
def test_any_shard_names_the_model(tmp_path, expected, bare_first):
    shards = write_shards(tmp_path, bare_first)
    assert len(shards) == 3 + bare_first
    np.testing.assert_allclose(oracle.logits(shards[0], IDS), expected, atol=1e-2)
    for shard in shards:
        assert np.array_equal(logits(shard, IDS), expected)


def test_links_to_shards(tmp_path, expected):
    """A link may lead to a shard, or have a shard's name and lead to a blob, as in Hugging Face's cache."""
    shards = write_shards(tmp_path)
    (tmp_path / "latest").symlink_to(shards[1])
    assert np.array_equal(logits(tmp_path / "latest", IDS), expected)
    for number, shard in enumerate(shards):
        shard.symlink_to(shard.rename(tmp_path / f"blob{number}"))
    assert np.array_equal(logits(shards[2], IDS), expected)


def test_shards_that_do_not_add_up(tmp_path):
    shards = write_shards(tmp_path)
    joined = tmp_path / "joined.gguf"
    joined.write_bytes(b"".join(shard.read_bytes() for shard in shards))
    assert "joined with `cat`; keep them apart" in refusal("inspect", joined, status=1)

    shards[1].write_bytes(shards[1].read_bytes()[:-100])
    assert f"shard {shards[1]}: the file is cut off" in refusal("inspect", shards[0], status=1)
    shards[1].write_bytes(shards[2].read_bytes())
    assert "it is shard 3 of 3; download it again" in refusal("inspect", shards[0], status=1)
    shards[1].unlink()
    assert f"shard {shards[1]} is missing; download all 3" in refusal("inspect", shards[2], status=1)


@pytest.mark.parametrize("name", ["blobs/sha256-0123abcd", "my models/ü 模型 'x'.gguf", "-x/UPPER.GGUF"])
def test_any_name(tmp_path, expected, name):
    model = tmp_path / name
    model.parent.mkdir()
    assert np.array_equal(logits(write_tiny(model), IDS), expected)
    decant("convert", model, "-o", model.parent / "out ñ")
    assert (model.parent / "out ñ/openvino_model.xml").exists()


@pytest.mark.parametrize("kind", ["UINT16", "INT16", "INT32", "UINT64", "INT64"])
def test_integer_keys_of_another_width(tmp_path, expected, monkeypatch, kind):
    def add(writer, key, value):
        writer.add_key_value(key, value, gguf.GGUFValueType[kind])

    monkeypatch.setattr(gguf.GGUFWriter, "add_uint32", add)
    assert np.array_equal(logits(write_tiny(tmp_path / "model.gguf"), IDS), expected)


@pytest.mark.parametrize(
    "keys", [{"general.alignment": 8}, {"general.alignment": 4096}, {"novel.list": ["a", "b"], "llama.novel": True}]
)
def test_other_keys(tmp_path, expected, keys):
    assert np.array_equal(logits(write_tiny(tmp_path / "model.gguf", keys), IDS), expected)


def test_version_2(tmp_path, tiny, expected):
    (tmp_path / "old.gguf").write_bytes(b"GGUF" + struct.pack("<I", 2) + tiny.read_bytes()[8:])
    assert np.array_equal(logits(tmp_path / "old.gguf", IDS), expected)


def test_a_tensor_for_each_expert_is_named(tmp_path):
    """As in Mixtral's files of 2023."""
    tensors = {}
    for name, tensor in llama_file.random_tensors(TINY, 1).items():
        if re.search("ffn_(gate|up|down)", name):
            tensors |= {name: None} | {name.replace(".weight", f".{expert}.weight"): tensor for expert in range(2)}
    tensors |= {f"blk.{layer}.ffn_gate_inp.weight": np.ones((2, TINY.width), np.float32) for layer in range(2)}
    model = write_tiny(tmp_path / "old.gguf", {"llama.expert_count": 2, "llama.expert_used_count": 1}, tensors)
    message = refusal("logits", model, "--ids", 1, "-o", tmp_path / "logits", status=3)
    assert re.search("blk.0.ffn_down.0.weight holds a single expert, .* of 2023 .*; get a newer file", message)
    problems = json.loads(decant("inspect", model, "--json").stdout)["problems"]
    assert [problem["kind"] for problem in problems if "tensor" in problem["message"]] == ["unsupported"]
