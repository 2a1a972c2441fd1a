"""Every weight type and every preset of llama.cpp's quantizer, in both lowerings."""

import json
import subprocess
import time
from functools import cache
from pathlib import Path

import numpy as np
import openvino as ov
import pytest
from by_hand import PACKED, PORTABLE, Graph
from support import DECANT, F32, decant, logits, nmse, peak_memory, random_ids, slow_except

import gguf
from tools import code_books, fixtures, llama_file, oracle, quantizer, random_model, recipes
from tools.published_sizes import MODELS, experts, sizes

MIB = 1 << 20
BOUND = 1e-10
TYPES = decant("list", "types").stdout.split()
FLOATS = {"F32", "F16", "BF16", "F8_E4M3"}
SHAPES = {
    "dense": ("llama", sizes(2, 256, 768, 4, 2, 64, 203)),
    "experts": ("qwen3moe", sizes(1, 256, 256, 4, 2, 64, 203) | experts(4, 2, 256)),
    "uneven": ("llama", sizes(1, 384, 256, 6, 2, 64, 203)),
}


def layout(path, architecture, changes):
    """The keys and tensors of a model with a tied head."""
    keys = recipes.keys_of(architecture, False, changes | {"attention.sliding_window": None})
    shapes = fixtures.needed_shapes(path, keys, fixtures.all_shapes(path, keys))
    return keys, shapes


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    return cache(lambda name: layout(tmp_path_factory.mktemp(name) / "scratch.gguf", *SHAPES[name]))


def write_pure(path, keys, shapes, kind):
    matrices = [name for name, shape in shapes.items() if len(shape) > 1 and "gate_inp" not in name]
    return random_model.write_typed(path, keys, shapes, dict.fromkeys(matrices, kind))


def types_in(model):
    return {tensor["type"] for tensor in json.loads(decant("inspect", model, "--json").stdout)["tensors"]}


def expanded(model):
    oracle.quantize(model, model.with_suffix(".f32"), "F32")
    return model.with_suffix(".f32")


def test_every_weight_type_of_ggml_is_listed():
    assert set(TYPES) == quantizer.NUMBERS.keys() - {"Q8_1", "Q8_K", "I8", "I16", "I32", "I64", "F64"}


def test_the_code_books_are_ggmls():
    assert {path.name: path.read_text() for path in code_books.FOLDER.iterdir()} == code_books.books()


# ---- Single blocks ----


def sample_blocks(kind, width):
    """Rows of quantized noise, of quantized zeroes, of zero bytes, and of random bytes that give finite weights."""
    rng, (weights, size) = np.random.default_rng(0), quantizer.block_of(kind)
    rows = rng.standard_normal((4, width), np.float32) * np.float32([[1], [0.01], [30], [0]])
    noise = rng.integers(256, size=(256 * width // weights, size), dtype=np.uint8)
    finite = (np.abs(quantizer.dequantize(kind, noise.tobytes())).reshape(len(noise), -1) < 1e30).all(axis=1)
    random = noise[finite][: 64 * width // weights]
    return quantizer.quantize(kind, rows) + bytes(width // weights * size) + random.tobytes()


@pytest.mark.parametrize("kind", TYPES)
def test_unpacking_equals_ggmls(kind):
    width = 768
    blocks = sample_blocks(kind, width)
    expected = quantizer.dequantize(kind, blocks).reshape(-1, width)
    ids = np.arange(len(expected), dtype=np.int32)
    g = Graph()
    table = g.weight("table", quantizer.NUMBERS[kind], blocks, width, len(ids))
    g.output("rows", g.op("GET_ROWS", table, g.input("ids", len(ids), type=quantizer.NUMBERS["I32"])))

    assert np.array_equal(g.run(PACKED, {"ids": ids}, "rows", expected.shape), expected)
    # A zero point is min / scale, which rounds once more. OpenVINO flushes what is below the normal floats.
    error = np.abs(g.run(PORTABLE, {"ids": ids}, "rows", expected.shape) - expected).reshape(-1, 256)
    assert (error <= 2e-6 * np.abs(expected).reshape(-1, 256).max(axis=1, keepdims=True) + 1e-36).all()


# ---- Whole models ----


@pytest.mark.parametrize("kind", TYPES)
def test_weight_type(tmp_path, layouts, kind):
    model, ids = write_pure(tmp_path / "model.gguf", *layouts("dense"), kind), random_ids(24)
    assert types_in(model) == {kind, "F32"}
    reference = oracle.logits(expanded(model), ids, 256)

    # With int8 or bf16 activations llama.cpp's own error is the yardstick. Floats leave only the f16 cache's.
    theirs = nmse(oracle.logits(model, ids, 256), reference)
    for flags in ["--cpu", "scalar"], [], ["--weights", "portable"]:
        may_be_rounded = kind not in FLOATS or (kind == "BF16" and not flags)
        rounding = 1.5 * theirs if may_be_rounded else 1e-6
        assert nmse(logits(model, ids, "--prefill", 19, "--exact", *flags), reference) <= BOUND, flags
        assert nmse(logits(model, ids, "--prefill", 19, *flags), reference) <= rounding, flags


# The quantizer makes neither of these two from floats.
PRESETS = [preset for preset in quantizer.PRESETS if preset not in ("NVFP4", "F8_E4M3")]
# One of each family. test_weight_type has every type, and test_no_matrix_is_expanded has it in experts.
QUICK_PRESETS = ["BF16", "Q4_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K_M", "Q4_K_M", "IQ2_M", "IQ4_XS", "TQ2_0", "MXFP4_MOE"]


@pytest.mark.parametrize(
    "shape", ["experts", *(pytest.param(name, marks=pytest.mark.slow) for name in ("dense", "uneven"))]
)
@pytest.mark.parametrize("preset", slow_except(PRESETS, QUICK_PRESETS))
def test_preset(tmp_path, layouts, shape, preset):
    source, model, ids = tmp_path / "source.gguf", tmp_path / "model.gguf", random_ids(24)
    keys, shapes = layouts(shape)
    fixtures.write_random(source, keys, shapes)
    quantizer.quantize_file(source, shapes, model, preset)
    assert types_in(model) != {"F32"}
    reference = oracle.logits(expanded(model), ids, 256)
    for weights in "packed", "portable":
        assert nmse(logits(model, ids, "--prefill", 19, "--exact", "--weights", weights), reference) <= BOUND, weights


@pytest.mark.parametrize("preset", slow_except(["TQ1_0", "TQ2_0"], ["TQ2_0"]))
def test_a_ternary_bitnet(tmp_path, preset):
    model = tmp_path / "model.gguf"
    oracle.quantize(fixtures.write(tmp_path / "source.gguf", "bitnet", False, SHAPES["dense"][1]), model, preset)
    assert preset in types_in(model)
    ids = random_ids(24)
    reference = oracle.logits(expanded(model), ids, 256)
    for weights in "packed", "portable":
        assert nmse(logits(model, ids, "--prefill", 19, "--exact", "--weights", weights), reference) <= BOUND, weights
    assert nmse(logits(model, ids, "--prefill", 19), reference) <= nmse(oracle.logits(model, ids, 256), reference)


@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_groups_with_a_min_but_no_scale(tmp_path, layouts, weights):
    """Such a group has no zero point, which is min / scale."""
    model, ids = write_pure(tmp_path / "model.gguf", *layouts("dense"), "Q4_K"), random_ids(8)
    for tensor in gguf.GGUFReader(model, "r+").tensors:
        if tensor.name.endswith(("ffn_up.weight", "token_embd.weight")):
            tensor.data[::3, 4] &= 0xC0
    assert nmse(logits(model, ids, "--exact", "--weights", weights), oracle.logits(expanded(model), ids, 256)) <= BOUND


def test_the_older_layout_of_q2_0(tmp_path, layouts, monkeypatch):
    """One of its blocks is two of today's that share a scale."""
    keys, shapes = layouts("dense")
    pairs = random_model.pool("Q2_0", 256).reshape(-1, 2, 18).copy()
    pairs[:, 1, :2] = pairs[:, 0, :2]
    files = []
    for name, blocks in ("today", pairs.reshape(-1, 36)), ("older", np.hstack([pairs[:, 0], pairs[:, 1, 2:]])):
        block = (128, blocks.shape[1])
        monkeypatch.setattr(random_model, "pool", lambda kind, width, blocks=blocks: blocks)
        monkeypatch.setattr(quantizer, "block_of", lambda kind, block=block: (1, 4) if kind == "F32" else block)
        files.append(write_pure(tmp_path / f"{name}.gguf", keys, shapes, "Q2_0"))
    ids = random_ids(12)
    reference = oracle.logits(expanded(files[0]), ids, 256)
    assert files[1].stat().st_size < files[0].stat().st_size
    for weights in "packed", "portable":
        assert nmse(logits(files[1], ids, "--prefill", 9, "--exact", "--weights", weights), reference) <= BOUND


def test_whole_zero_points_stay_close(tmp_path, layouts):
    model, ids = write_pure(tmp_path / "model.gguf", *layouts("dense"), "Q4_K"), random_ids(12)
    rounded = logits(model, ids, "--exact", "--weights", "portable", "--zero-point", "integer")
    assert 1e-6 < nmse(rounded, oracle.logits(expanded(model), ids, 256)) < 0.1


# ---- Memory ----


@pytest.mark.parametrize("kind", [kind for kind in TYPES if kind != "F32"])
def test_no_matrix_is_expanded(tmp_path, layouts, kind):
    """The model has a tied head and experts. Its smallest matrix has 128 rows of 256, and its experts 1,024."""
    decant("convert", write_pure(tmp_path / "model.gguf", *layouts("experts"), kind), "-o", tmp_path / "out")
    graph = ov.compile_model(tmp_path / "out/openvino_model.xml", "CPU", F32).get_runtime_model()
    outputs = [output for node in graph.get_ops() for output in node.outputs()]
    floats = [
        np.prod(output.get_shape())
        for output in outputs
        if output.get_element_type() == ov.Type.f32 and output.get_partial_shape().is_static
    ]
    assert 0 < max(floats) < 128 * 256


def test_an_expert_model_takes_little_more_than_its_file(tmp_path):
    architecture, shape = MODELS["OLMoE-1B-7B"]
    model = random_model.write(tmp_path / "model.gguf", architecture, shape | {"block_count": 4}, "Q4_K_M")
    size = model.stat().st_size
    peak, errors = peak_memory("bench", model, "-p", 512, "-n", 4, "-r", 1)
    model.unlink()
    assert errors == ""
    assert size > 1024 * MIB
    assert size / 2 < peak <= size + 250 * MIB


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_converting_streams(tmp_path, weights):
    model = tmp_path / "model.gguf"
    llama_file.write_sparse(model, *layout(model, *MODELS["Qwen2.5-7B"]), "Q5_K")
    assert model.stat().st_size > 4096 * MIB
    peak = 0
    with subprocess.Popen([DECANT, "convert", model, "-o", tmp_path / "out", "--weights", weights]) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(1024 * int(line.split()[1]) for line in status if line.startswith("RssAnon"))])
            time.sleep(0.005)
    assert process.returncode == 0
    assert (tmp_path / "out/openvino_model.bin").stat().st_size > 4096 * MIB
    (tmp_path / "out/openvino_model.bin").unlink()
    print(f"anonymous memory {peak / MIB:.0f} MiB")
    assert 0 < peak <= 300 * MIB
