"""Exports where OpenVINO computes in a type narrower than f32."""

import re
from collections import Counter

import exported
import numpy as np
import openvino as ov
import pytest
from narrow_floats import compile_in, has_bf16, median_error, rows_at, run
from openvino import opset13 as ops
from support import decant, keys_and_tensors, nmse, random_ids, slow_except

from tools import fixtures, llama_file, recipes

VOCABULARY = 1003  # with ids that bf16 cannot hold
LONG = {"context_length": 4096, "vocab_size": VOCABULARY}
# A full model's temperature would make late scores 4 times as large, and the products' own rounding with them.
MILD = {"attention.temperature_scale": 0.1}
MODELS = [f"{name} {size}" for name in recipes.LEAN for size in ("lean", "full")]
# Partial RoPE, its sections, a temperature, a window and learned positions.
TYPICAL = ["phi2 lean", "qwen35 lean", "mistral3 full", "cohere2 lean", "gpt2 lean"]
PRODUCTS = {"MatMul", "GroupedMatMul", "GroupConvolution", "ScaledDotProductAttention"}


@pytest.fixture
def bf16():
    if not has_bf16():
        pytest.skip("OpenVINO cannot compute in bf16 on this CPU")


def export(model, folder, *flags):
    decant("convert", model, "-o", folder / "out", "--force", *flags)
    return ov.Core().read_model(folder / "out/openvino_model.xml")


def with_changed(model, folder, suffix, change):
    keys, tensors = keys_and_tensors(model)
    changed = {name: change(tensor) for name, tensor in tensors.items() if name.endswith(suffix)}
    assert changed
    llama_file.write(folder / "changed.gguf", keys, tensors | changed)
    return folder / "changed.gguf"


# ---- In bf16 ----


@pytest.mark.parametrize("model", slow_except(MODELS, TYPICAL))
def test_late_positions_are_as_good_as_early_ones(tmp_path, bf16, model):
    name, size = model.split()
    keys = LONG | MILD if size == "full" else LONG
    per_token = ["--pooling", "none"] if "pooling_type" in recipes.LEAN[name] else []
    model = export(fixtures.write(tmp_path / "model.gguf", name, size == "full", keys), tmp_path, *per_token)
    narrow, wide = compile_in(model, "bf16"), compile_in(model, "f32")
    early, late = (median_error(rows_at(narrow, at, VOCABULARY), rows_at(wide, at, VOCABULARY)) for at in (0, 4000))
    print(f"{early:.1e} at 0, {late:.1e} at 4,000")
    assert 1e-7 < early < 2e-2  # so bf16 is in use, and the tokens are the right ones
    assert late <= 3 * early


def test_a_large_bias_does_not_blunt_the_router(tmp_path, bf16, fixture):
    model = export(
        with_changed(fixture("glm4moe", False), tmp_path, "exp_probs_b.bias", lambda x: x / 10 + 8), tmp_path
    )
    narrow, wide = (rows_at(compile_in(model, precision), 0, 200) for precision in ("bf16", "f32"))
    assert median_error(narrow, wide) < 1e-3


SLOWED = {
    "mamba": ("ssm_a", lambda x: x / 100),
    "mamba2": ("ssm_a", lambda x: x / 100),
    "rwkv6": ("time_mix_decay.weight", lambda x: x - 5),
    "rwkv7": ("time_mix_w0.weight", lambda x: x - 5),
}


@pytest.mark.parametrize("name", slow_except(SLOWED, ["mamba2"]))
def test_a_slow_state_does_not_drift_from_token_to_token(tmp_path, bf16, fixture, name):
    model = export(with_changed(fixture(name, False), tmp_path, *SLOWED[name]), tmp_path)
    ids = np.array([random_ids(600)])
    narrow, wide = run(compile_in(model, "bf16"), ids, step=1), run(compile_in(model, "f32"), ids)
    assert median_error(narrow[-48:], wide[-48:]) <= 3 * median_error(narrow[:48], wide[:48])


@pytest.mark.parametrize("name", slow_except(["phi2", "qwen3", "glm4moe", "falcon-h1", "bloom"], ["qwen3", "glm4moe"]))
def test_products_run_in_bf16_and_ops_still_fuse(tmp_path, bf16, fixture, name):
    nodes = compile_in(export(fixture(name, False), tmp_path), "bf16").get_runtime_model().get_ordered_ops()
    kinds = [(node.get_rt_info()["layerType"].astype(str), node) for node in nodes]
    products = [node for kind, node in kinds if re.search("FullyConnected|Mat[Mm]ul|Convolution", kind)]
    assert {node.get_input_element_type(0).get_type_name() for node in products} == {"bf16"}
    counts = Counter(kind for kind, _ in kinds)
    assert counts["FullyConnected"] > 4
    assert counts["ScaledDotProductAttention"] == 4
    assert name != "qwen3" or counts["RoPE"] == 8


# ---- On any CPU ----


def is_precise(node):
    return any(key.startswith("DisablePrecisionConversion") for key in node.get_rt_info())


def float_sources(node):
    """The node, and all that its floats come from since the last product or variable."""
    yield node
    for value in node.input_values():
        if value.get_element_type().is_real() and value.get_node().get_type_name() not in PRODUCTS | {"ReadValue"}:
            yield from float_sources(value.get_node())


@pytest.mark.parametrize("form", ["genai", "stateful", "stateless"])
@pytest.mark.parametrize(
    ("name", "delicate"),
    [
        ("phi2", {"Sin", "Cos"}),
        ("qwen35", {"Sin", "Cos"}),
        ("deepseek2", {"Sin", "Cos", "Log", "TopK"}),
        ("jamba", {"TopK"}),
    ],
)
def test_what_is_marked(tmp_path, fixture, name, delicate, form):
    nodes = export(fixture(name), tmp_path, "--form", form).get_ordered_ops()
    ends = [node for node in nodes if node.get_type_name() in delicate]
    assert {node.get_type_name() for node in ends} == delicate
    assert [source for node in ends for source in float_sources(node) if not is_precise(source)] == []
    assert not {node.get_type_name() for node in nodes if is_precise(node)} & (PRODUCTS | {"ReadValue", "Assign"})


@pytest.mark.parametrize("form", ["genai", "stateful"])
def test_alibi_is_marked(tmp_path, fixture, form):
    nodes = export(fixture("bloom"), tmp_path, "--form", form).get_ordered_ops()
    biases = [node.input_value(3).get_node() for node in nodes if node.get_type_name() == "ScaledDotProductAttention"]
    assert biases
    assert all(map(is_precise, biases))


def test_a_state_is_marked_all_the_way_round(tmp_path, fixture):
    nodes = export(fixture("mamba2"), tmp_path).get_ordered_ops()
    stores = [node for node in nodes if node.get_type_name() == "Assign" and "ssm_state" in node.get_variable_id()]
    assert stores
    for store in stores:
        node, way = store.input_value(0).get_node(), []
        while node.get_type_name() != "ReadValue":
            way.append(node)
            node = node.input_value(0).get_node()
        assert "TensorIterator" in {node.get_type_name() for node in way}
        assert all(map(is_precise, way))


def test_padding_does_no_harm_where_hidden_scores_overflow(tmp_path, fixture):
    """As they can in f16. It takes an encoder to show, since the CPU's attention over a cache bears such rows."""
    model, long, short = export(fixture("gemma-embedding"), tmp_path, "--exact"), random_ids(14), random_ids(5, 1)
    expected = np.vstack(exported.two_encoded(model, long, short))
    scalars = [node for node in model.get_ordered_ops() if node.get_type_name() == "Constant" and not node.shape]
    lowest = [node for node in scalars if node.data == -65504]
    assert lowest
    for node in lowest:
        node.output(0).replace(ops.constant(np.float32(-np.inf)).output(0))
    assert nmse(np.vstack(exported.two_encoded(model, long, short)), expected) <= 1e-10


def test_a_gpu_is_told_to_scale_activations(tmp_path, talker):
    assert exported.info(export(talker, tmp_path), "runtime_options")["ACTIVATIONS_SCALE_FACTOR"] == "8"
    assert "runtime_options" not in (tmp_path / "out/openvino_tokenizer.xml").read_text()
