"""Values that are not finite: in masked cells, in results, and in weights."""

import ctypes
import re
import struct
from contextlib import contextmanager
from functools import cache

import hosted
import live
import numpy as np
import pytest
from by_hand import Graph
from library import BAD_INPUT, Generation, Outcome, Refusal, api, checked, made, opened
from support import BLOCKY, TINY, contents, decant, logits, nmse, refusal, write_overflowing

import gguf
from tools import fixtures, fuzz_seeds, llama_file, oracle, quantizer, random_model, recipes

VOCABULARY = fuzz_seeds.vocabulary("llama", TINY.vocabulary)
BAD = VOCABULARY["tokenizer.ggml.tokens"].index("b")
VOCABULARY["tokenizer.ggml.suppress_tokens"] = [BAD]
IDS = np.random.default_rng(0).integers(BAD + 1, TINY.vocabulary, size=100).tolist()
ATTENTIONS = {"paged": 1, "sdpa": 2, "packed": 3, "default": 0}


def write_with_nan(path, architecture):
    """The embedding of BAD is NaN, and so is all that this token leaves in any cache or state."""
    keys = recipes.keys_of(architecture, False, VOCABULARY)
    every = fixtures.all_shapes(path, keys)
    shapes = fixtures.needed_shapes(path, keys, every) | {"output.weight": every["output.weight"]}
    tensors = {name: fixtures.random_tensor(name, shape) for name, shape in shapes.items()}
    tensors["token_embd.weight"][BAD] = np.nan
    llama_file.write(path, keys, tensors)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Gives the model of a matrix that overflows, or of an architecture."""
    folder = tmp_path_factory.mktemp("not_finite")

    def write(name):
        path = folder / f"{name}.gguf"
        return write_overflowing(path, VOCABULARY, name, BAD) if "attn" in name else write_with_nan(path, name)

    return cache(write)


# ---- Masked cells ----


class Context:
    def __init__(self, handle, tokenizer):
        self.handle, self.tokenizer = handle, tokenizer

    def turn(self, ids):
        """Leaves just these in the cache, and gives how many of them it held before."""
        job, outcome = Generation((ctypes.c_int32 * len(ids))(*ids)), Outcome(ctypes.sizeof(Outcome))
        job.max_tokens = 1
        checked(api.context_generate, self.handle, self.tokenizer, ctypes.byref(job), ctypes.byref(outcome))
        return outcome.reused_tokens

    def feed(self, ids, rows=1):
        out = np.empty((rows, TINY.vocabulary), np.float32)
        checked(api.context_feed, self.handle, np.int32(ids).tobytes(), len(ids), out.ctypes.data, rows)
        return out


@contextmanager
def context_of(path, attention):
    options = struct.pack("N40xii", 56, ATTENTIONS[attention], 1)
    with opened(path) as file, made("tokenizer", file) as tokenizer, made("context", file, options) as handle:
        yield Context(handle, tokenizer)


def assert_refused(call, *args):
    with pytest.raises(Refusal, match=r"\.gguf: the logits are not finite") as error:
        call(*args)
    assert error.value.status == BAD_INPUT


@pytest.mark.parametrize(
    ("name", "attention"),
    [
        *((matrix, attention) for matrix in ("attn_k", "attn_v") for attention in ("packed", "paged")),
        ("llama", "sdpa"),  # which saturates, so that nothing overflows
        ("qwen35", "default"),
        ("qwen3moe", "default"),
    ],
)
def test_a_bad_token_is_an_error_and_leaves_later_turns_alone(model, name, attention):
    expected = oracle.logits(model(name), IDS)
    with context_of(model(name), attention) as context:
        for kept, length in (40, 41), (40, 44), (32, 33), (0, 1), (0, 5):
            if kept:
                context.turn(IDS[:kept])
            assert_refused(context.turn, [*IDS[: length + 2], BAD, *IDS[:30]])
            reused = context.turn(IDS[:length])
            assert nmse(context.feed([IDS[length]]), expected[[length]]) <= 1e-4
            assert reused >= kept or name in ("llama", "qwen35")  # neither SDPA nor a state can go back

        context.feed([BAD, *IDS[:3]], rows=0)
        assert_refused(context.feed, IDS[:1])
        checked(api.context_reset, context.handle)
        assert nmse(context.feed(IDS[:3], rows=3), expected[:3]) <= 1e-4


def clients(token):
    """Sequence 1 has that token amid its first batch. It then leaves, and its cells go to a new one."""

    def script(context):
        context.feed({0: IDS[:20], 1: [*IDS[20:24], token, *IDS[24:39]]}, every=True)
        context.feed({0: [IDS[40]], 1: [IDS[41]]})
        context.forget(1)
        context.feed({1: IDS[50:52]}, every=True)
        context.feed({0: [IDS[42]], 1: [IDS[43]]})

    return script


@pytest.mark.parametrize(
    ("name", "flash", "unified", "weights"),
    [
        ("attn_k", True, True, "packed"),
        ("attn_v", True, False, "packed"),
        ("attn_v", False, True, "packed"),
        ("llama", False, True, "portable"),
        ("qwen3moe", True, True, "packed"),
        ("qwen35", True, True, "packed"),
        ("qwen35", True, True, "portable"),
    ],
)
def test_in_the_plugin_only_who_sees_a_bad_token_is_spoilt(model, name, flash, unified, weights):
    settings = {"type_k": live.F16, "type_v": live.F16, "n_seq_max": 2, "kv_unified": unified, "flash": flash}
    with live.plugin(weights=weights) as stats:
        ours = hosted.results(model(name), clients(BAD), live.DEVICE, **settings)
    assert stats["nodes_fallback"] == 0
    expected = hosted.results(model(name), clients(IDS[0]), **settings)
    seeing = [*range(24, 40), 41]
    assert not np.isfinite(ours[seeing]).any()
    assert nmse(np.delete(ours, seeing, 0), np.delete(expected, seeing, 0)) <= 1e-4


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_a_state_that_is_cleared_by_scaling_keeps_no_nan(weights):
    """That is how llama.cpp b9222 starts a sequence."""
    with live.plugin(weights=weights):
        (state,), _ = live.run(lambda g: g.scale_inplace(g.view_1d(g.given([np.nan] * 8), 4, 0), 0), live.DEVICE)
    assert not state.any()


# ---- Results ----


def test_every_command_refuses_them_and_names_the_way_out(tmp_path, model):
    path, out, text = model("attn_v"), tmp_path / "logits", tmp_path / "text"
    text.write_text("b" * 40)
    for command, *flags in (
        ["logits", "--ids", f"{IDS[0]},{BAD}", "-o", out],
        ["run", "-p", "b"],
        ["chat", "-p", "b"],
        ["perplexity", "-f", text, "-c", 16],
        ["bench", "-p", 1000, "-n", 0, "-r", 1],
    ):
        done = decant(command, path, *flags, status=1, input="")
        assert re.search(r"attn_v\.gguf: the logits are not finite .* try --exact", done.stderr), command
        assert not done.stdout.strip()
    assert not out.exists()
    assert nmse(logits(path, [IDS[0], BAD], "--exact"), oracle.logits(path, [IDS[0], BAD])) <= 1e-9


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_an_embedding_is_refused_too(model, weights):
    flags = "--ids", f"{IDS[0]},{BAD}", "--pooling", "last", "--weights", weights
    assert "the embeddings are not finite" in refusal("embed", model("qwen3moe"), *flags, status=1)


def test_python_raises_and_the_chat_goes_on(module, model):
    def answer(chat, text):
        return list(chat.stream([{"role": "user", "content": text}], max_tokens=4, temperature=0))

    with module.Chat(model("attn_v"), threads=1) as chat:
        before = answer(chat, "a")
        with pytest.raises(module.DecantError, match="the logits are not finite"):
            answer(chat, "b")
        assert answer(chat, "a") == before


def test_minus_infinity_only_rules_a_token_out(tmp_path):
    keys = recipes.keys_of("phi2", False)
    shapes = fixtures.needed_shapes(tmp_path / "m.gguf", keys, fixtures.all_shapes(tmp_path / "m.gguf", keys))
    tensors = {name: fixtures.random_tensor(name, shape) for name, shape in shapes.items()}
    tensors["output.bias"][BAD] = -np.inf
    llama_file.write(tmp_path / "m.gguf", keys, tensors)
    assert np.isneginf(logits(tmp_path / "m.gguf", IDS[:2])[:, BAD]).all()
    decant("convert", tmp_path / "m.gguf", "-o", tmp_path / "out")


# ---- Weights ----

# ggml reads every scale of NVFP4 as finite.
TYPES = [kind for kind in decant("list", "types").stdout.split() if kind != "NVFP4"]


def sound_block(kind):
    return b"\x22" * quantizer.block_of(kind)[1]


def damaged_blocks(kind):
    """Blocks that ggml reads as not finite: one for each place where a NaN or an infinity has that effect."""
    sound = sound_block(kind)
    patterns = {
        "F32": [b"\0\0\xc0\x7f", b"\0\0\x80\xff"],
        "BF16": [b"\xc0\x7f", b"\x80\x7f"],
        "F8_E4M3": [b"\x7f"],
        "MXFP4": [b"\xff"],
        "IQ1_M": [b"\xff" * 8],  # its scale is spread over these
    }
    for pattern in patterns.get(kind, [b"\0\x7e", b"\0\xfc"]):
        for at in range(0, len(sound) - len(pattern) + 1, len(pattern)):
            block = sound[:at] + pattern + sound[at + len(pattern) :]
            if not np.isfinite(quantizer.dequantize(kind, block)).all():
                yield block


def damage(path, name, block):
    """Replaces the tensor's last bytes."""
    (tensor,) = (each for each in gguf.GGUFReader(path).tensors if each.name == name)
    with path.open("r+b") as file:
        file.seek(tensor.data_offset + tensor.n_bytes - len(block))
        file.write(block)


@pytest.mark.parametrize("kind", TYPES)
def test_convert_refuses_a_bad_scale_by_its_tensor(tmp_path, monkeypatch, kind):
    # The quantizer takes seconds to start for some types.
    monkeypatch.setattr(random_model, "pool", lambda kind, width: np.uint8([list(sound_block(kind))]))
    path, name = tmp_path / "model.gguf", "blk.1.ffn_down.weight"
    shapes = dict(BLOCKY.shapes())
    shapes[name] = shapes.pop(name)  # so that it ends the file
    sound = random_model.write_typed(path, BLOCKY.keys(), shapes, {name: kind}).read_bytes()
    blocks = list(damaged_blocks(kind))
    assert blocks
    for block in blocks:
        path.write_bytes(sound[: -len(block)] + block)
        for weights in "portable", "packed":
            line = refusal("convert", path, "-o", tmp_path / "out", "--weights", weights, status=1)
            assert f"model.gguf: tensor {name} is damaged" in line
            assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("weights", ["portable", "packed"])
@pytest.mark.parametrize("name", ["blk.0.attn_k.weight", "blk.0.ffn_down.weight"])
def test_running_does_not_hide_a_bad_scale(tmp_path, name, weights):
    """A NaN must outlast int8 activations and softmax."""
    path = tmp_path / "model.gguf"
    llama_file.write(path, BLOCKY.keys(), llama_file.random_tensors(BLOCKY, 1), "Q8_0")
    damage(path, name, next(damaged_blocks("Q8_0")))
    for count in 1, 40:
        flags = "--ids", ",".join(map(str, IDS[:count])), "-o", tmp_path / "logits", "--weights", weights
        assert "the logits are not finite" in refusal("logits", path, *flags, status=1)


@pytest.mark.parametrize("weights", ["portable", "packed"])
@pytest.mark.parametrize("name", ["token_embd.weight", "blk.3.ffn_up_exps.weight", "blk.0.attn_norm.weight"])
def test_any_kind_of_tensor_is_checked_and_an_earlier_export_stays(tmp_path, fixture, name, weights):
    path, flags = tmp_path / "model.gguf", ["-o", tmp_path / "out", "--weights", weights, "--force"]
    path.write_bytes(fixture("qwen3moe", False).read_bytes())
    decant("convert", path, *flags)
    before = contents(tmp_path / "out")
    damage(path, name, struct.pack("f", np.nan))
    assert f"tensor {name} is damaged" in refusal("convert", path, *flags, status=1)
    assert contents(tmp_path / "out") == before


def test_a_graph_by_hand_may_have_any_floats(tmp_path):
    g, mask = Graph(), np.float32([[0, -np.inf], [np.inf, np.nan]]).tobytes()
    g.output("y", g.op("ADD", g.input("x", 2, 2), g.weight("mask", live.F32, mask, 2, 2)))
    assert g.convert(tmp_path).exists()
