"""What stays in Decant's own ops, and that a token's logits do not depend on the short step that it is in."""

import re

import exported
import live
import numpy as np
import openvino as ov
import pytest
from contexts import context_for
from live import DEVICE
from op_cases import IN_F16, TABLED, call
from support import EXTENSION, decant, nmse, random_ids, slow_except

from tools import fixtures, oracle, recipes

DECODERS = [name for name in decant("list", "architectures").stdout.split() if "pooling_type" not in recipes.LEAN[name]]

# ---- Steps after a product, against ggml ----

WIDTH = 83  # four vectors of AVX-512, one more, and a part of one


def rows(g, high, width=WIDTH):
    """Random rows, which have been through a product that changes nothing."""
    return g.mul_mat(g.given(np.eye(width), weight=True), g.x(width, 5, low=-high, high=high))


def gate_and_up(g, op, high):
    x = g.x(WIDTH, 5, low=-high, high=high)
    gate, up = (g.mul_mat(g.given(np.eye(WIDTH)[::order], weight=True), x) for order in (1, -1))
    return g.swiglu_oai(gate, up, 1.702, 7) if op == "SWIGLU_OAI" else call(g, f"{op}_split", gate, up)


def biased_experts(g):
    ids = g.ids(3, 5, high=4)
    each = g.mul_mat_id(g.x(8, 600, 4, weight=True), g.x(8, 1, 5), ids)
    return g.add_id(each, g.x(600, 4, weight=True), ids)


STEPS = {
    "GELU": lambda g, high: g.gelu(rows(g, high)),
    "GELU_ERF": lambda g, high: g.gelu_erf(rows(g, high)),
    "NORM": lambda g, high: g.norm(g.add(rows(g, high), g.given([high])), 1e-5),
    "NORM of heads": lambda g, high: g.norm(g.reshape_3d(rows(g, high, 21), 7, 3, 5), 1e-5),
    "GEGLU": lambda g, high: gate_and_up(g, "GEGLU", high),
    "GEGLU_ERF": lambda g, high: gate_and_up(g, "GEGLU_ERF", high),
    "SWIGLU_OAI": lambda g, high: gate_and_up(g, "SWIGLU_OAI", high),
    "SWIGLU in halves": lambda g, high: g.swiglu(rows(g, high, 2 * WIDTH)),
    "GEGLU_ERF in swapped halves": lambda g, high: g.geglu_erf_swapped(rows(g, high, 2 * WIDTH)),
    "ADD_ID": lambda g, high: biased_experts(g),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_step_after_a_product(name):
    def build(g):
        return [STEPS[name](g, high) for high in (1, 10, 500)]

    expected, _ = live.run(build)
    with live.plugin():
        actual, _ = live.run(build, DEVICE)
    for ours, theirs in zip(actual, expected, strict=True):
        assert nmse(ours, theirs) <= (IN_F16 if name in TABLED else 1e-10)


# ---- What is fused ----


@pytest.mark.parametrize("name", ["gemma3", "gpt2", "gpt-oss", "bert"])
def test_a_packed_export_takes_the_second_format_for_the_steps_that_need_it(tmp_path, fixture, name):
    model, ids = fixture(name, False), random_ids(14)
    decant("convert", model, "-o", tmp_path, "--exact", "--weights", "packed", "--form", "stateless")
    xml = tmp_path / "openvino_model.xml"
    assert not re.search('type="(Gelu|MVN|Swish)"', xml.read_text())
    programs = re.findall(r'format="(\d)" program="(.*?)"', xml.read_text())
    for format, program in programs:
        assert format == ("2" if re.search("gelu|layer_norm|swiglu_oai|add_row", program) else "1")

    core = ov.Core()
    core.add_extension(str(EXTENSION))
    expected = oracle.embeddings(model, ids, "NONE") if name == "bert" else oracle.logits(model, ids)
    assert nmse(exported.feed(core.read_model(xml), ids, [(0, 14)]), expected) <= 1e-5


CHAINED = ["qwen3", "gemma2", "gpt2", "gpt-oss", "olmoe", "qwen35moe", "falcon-h1", "mamba"]
CHAINED += ["lfm3", "minimax-01", "plamo2", "rwkv6", "rwkv7"]


@pytest.mark.parametrize("name", CHAINED)
def test_a_context_runs_all_layers_as_one_node(tmp_path, fixture, name):
    dump = decant("logits", fixture(name, False), "--ids", 1, "-o", tmp_path / "o", "--dump-after", "chain").stderr
    assert dump.count("= DecantChain") == 1


@pytest.mark.parametrize("name", slow_except(["k2-horizon", "nanbeige", "step35"], ["step35"]))
def test_so_it_does_with_experts_for_values_loops_and_limits(tmp_path, name):
    model = fixtures.write(tmp_path / "model.gguf", name, False, recipes.FULL[name])
    dump = decant("logits", model, "--ids", 1, "-o", tmp_path / "o", "--dump-after", "chain").stderr
    assert dump.count("= DecantChain") == 1


# ---- The same bits in any short step ----


def check_short_steps(context):
    """Alone, then in steps of each length, then beside another sequence. It all takes more than a window or a block."""
    ids, other_ids = random_ids(sum(range(17))), random_ids(sum(range(17)), 1)
    expected = np.vstack([context.run([(0, [token])])[0] for token in ids])
    context.rewind(0, 0)
    for shares_steps in False, True:
        sequence, other, done = context.fork(0, 0), context.fork(0, 0), 0
        for count in range(16, 0, -1) if shares_steps else range(1, 17):
            feeds = [(other, other_ids[done:][: 16 - count if shares_steps else 0]), (sequence, ids[done:][:count])]
            rows = context.run(feeds, undoable=3 if shares_steps else 0)[1]
            np.testing.assert_array_equal(rows, expected[done:][:count], f"a step of {count} after {done}")
            done += count
        context.release(sequence)


KINDS = ["llama", "gemma3", "gpt-oss", "deepseek2", "qwen35moe", "mamba", "falcon-h1", "lfm2", "kimi-linear", "rwkv7"]


@pytest.mark.parametrize("name", slow_except(DECODERS, KINDS))
def test_a_token_has_the_same_logits_in_any_short_step(module, fixture, name):
    with context_for(module, fixture(name)) as context:
        check_short_steps(context)


@pytest.mark.parametrize("options", [{}, {"cache_type_k": "q8_0", "cache_type_v": "q8_0"}, {"exact": True}], ids=str)
def test_so_it_has_on_quantized_weights(module, blocky, tmp_path, options):
    oracle.quantize(blocky, tmp_path / "model.gguf", "Q4_K_M")
    with context_for(module, tmp_path / "model.gguf", **options) as context:
        check_short_steps(context)
