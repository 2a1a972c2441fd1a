"""Every architecture, on tiny random models, against llama.cpp."""

import re

import exported
import hosted
import numpy as np
import openvino as ov
import pytest
from support import decant, embed, keys_and_tensors, logits, nmse, random_ids, refusal, slow_except

import gguf
from tools import architecture_table, fixtures, llama_file, oracle, recipes

NAMES = decant("list", "architectures").stdout.split()
IDS = random_ids(14)
EXACT = "--exact", "-t", 1


def encodes(name):
    return "pooling_type" in recipes.LEAN[name]


def bound(name):
    """ggml takes GELU from a table of f16."""
    takes_gelu = re.search("gemma|bert|bloom|codeshell|falcon$|gpt2|gptneox|mpt|phi2|spark2_5|starcoder", name)
    return 1e-5 if takes_gelu else 1e-9


def expected(name, model, ids):
    return oracle.embeddings(model, ids, "NONE") if encodes(name) else oracle.logits(model, ids)


def ours(name, model, *flags):
    if encodes(name):
        return embed(model, IDS, *EXACT, "--pooling", "none", "--embd-normalize", -1, *flags[:2])
    return logits(model, IDS, *EXACT, *flags)


def convert(model, folder, *flags):
    notice = decant("convert", model, "-o", folder, "--exact", "--force", *flags).stderr
    return ov.Core().read_model(folder / "openvino_model.xml"), notice


def test_each_has_a_recipe_and_enough_generate():
    assert sorted(recipes.LEAN) == NAMES
    assert sum(not encodes(name) for name in NAMES) >= 80
    assert re.findall(r"^\| `(\w.*)`", architecture_table.PAGE.read_text(), re.MULTILINE) == NAMES


def convert_to_page(name, model, folder):
    return convert(model, folder, "--attention", "paged", *(["--pooling", "none"] if encodes(name) else []))


def check_two_texts(name, file, model, drive):
    both = np.vstack([expected(name, file, IDS), expected(name, file, IDS[5:])])
    assert nmse(np.vstack(drive(model, IDS, IDS[5:])), both) <= bound(name)


@pytest.mark.parametrize("name", NAMES)
def test_architecture(tmp_path, fixture, name):
    """With packed weights in Decant, and with portable ones as an export."""
    lean, full, encoder = fixture(name, False), fixture(name), encodes(name)
    assert nmse(ours(name, lean, "--weights", "packed"), expected(name, lean, IDS)) <= bound(name)
    assert nmse(ours(name, full, "--weights", "packed", "--prefill", 9), expected(name, full, IDS)) <= bound(name)

    model, notice = convert_to_page(name, full, tmp_path)
    assert architecture_table.row(name, tmp_path / "openvino_model.xml") in architecture_table.PAGE.read_text()
    pages = not model.has_rt_info("decant_not_pageable")
    if encoder:
        check_two_texts(name, full, model, exported.two_encoded)
    else:
        check_two_texts(name, full, model, exported.two_paged if pages else exported.two_padded)
    assert ("SDPA only" in notice) == (not pages and not encoder)
    if not pages and not encoder:
        with pytest.raises(RuntimeError):
            exported.paged_attention_transformation(model)
        if "Mamba-2" not in notice:  # which Decant itself does page
            flags = "--ids", 1, "-o", tmp_path / "o", "--attention", "paged"
            assert "cannot be paged" in refusal("logits", full, *flags, status=3)


# One of each kind of mask, attention, state and block.
KINDS = ["bert", "bloom", "deepseek2", "falcon-h1", "gemma3", "gemma4", "gpt-oss", "gpt2", "lfm2", "llama4", "mamba"]
KINDS += ["gemma-embedding", "phi3", "qwen35", "qwen3vl"]


@pytest.mark.parametrize("name", slow_except(NAMES, KINDS))
def test_the_other_forms_of_an_architecture(tmp_path, fixture, name):
    lean, full = fixture(name, False), fixture(name)
    steps = [(0, 14)] if encodes(name) else [(0, 9), (9, 10), (10, 14)]

    reference = expected(name, lean, IDS)
    assert nmse(ours(name, lean, "--weights", "portable", "--prefill", 9), reference) <= bound(name)
    assert nmse(exported.feed(convert(lean, tmp_path, "--form", "stateless")[0], IDS, steps), reference) <= bound(name)

    reference = expected(name, full, IDS)
    assert nmse(ours(name, full, "--weights", "portable"), reference) <= bound(name)
    assert nmse(exported.feed(convert(full, tmp_path, "--form", "stateful")[0], IDS, steps), reference) <= bound(name)
    if not encodes(name):
        check_two_texts(name, full, convert_to_page(name, full, tmp_path)[0], exported.two_padded)


@pytest.mark.parametrize("name", slow_except(NAMES, ["qwen3", "qwen35", "lfm2", "falcon-h1"]))
def test_an_export_pools_a_padded_text(tmp_path, fixture, name):
    model = fixture(name)
    texts = IDS, IDS[5:]
    results = exported.two_encoded(convert(model, tmp_path, "--pooling", "mean")[0], *texts)
    for ids, rows in zip(texts, results, strict=True):
        vector = oracle.embeddings(model, ids, "MEAN")
        assert nmse(rows, np.tile(vector, (len(ids), 1))) <= bound(name)


# ---- Rules that only some sizes or layouts reach ----

NO_WINDOW = {"attention.sliding_window": None}
VARIANTS = {
    "baichuan 13B": ("baichuan", {"block_count": 40}),
    "command-r with norms of Q and K": ("command-r", {"block_count": 64}),
    "exaone4 32B": ("exaone4", {"block_count": 64}),
    "gemma2 27B": ("gemma2", {"block_count": 46}),
    "gemma3 27B": ("gemma3", {"block_count": 62}),
    "gemma3 with no window": ("gemma3", NO_WINDOW),
    "every layer slides": ("gemma3", {"attention.sliding_window_pattern": 0}),
    "llama4 with 128 experts": ("llama4", {"expert_count": 128}),
    "deepseek2 lite": ("deepseek2", {"block_count": 26}),
    "deepseek2 with plain YaRN": ("deepseek2", {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0}),
    "granite with layers for images": ("granite", {"deepstack_mapping": [0, -1, 1, 2], "embedding_scale": 5.0}),
    "granite with no RoPE": ("granite", {"rope.scaling.finetuned": False}),
    "laguna with no window": ("laguna", NO_WINDOW),
    "mimo2 with its windows listed as integers": ("mimo2", {"attention.sliding_window_pattern": [0, 1, 1, 0]}),
    "nanbeige with no norm between loops": ("nanbeige", {"num_loops": 3, "skip_loop_final_norm": True}),
    "smallthinker with no window": ("smallthinker", NO_WINDOW),
    "smallthinker with one period": ("smallthinker", {"block_count": 4}),
    "softmax over the chosen": ("dots1", {"expert_gating_func": 3}),
    "one group of Mamba heads": ("falcon-h1", {"ssm.group_count": 1}),
    "as many key heads as value heads": ("qwen35", {"ssm.group_count": 6}),
    "kimi-k3 with one stream": ("kimi-k3", {"attn_res.block_size": 0}),
    "heads that differ over equal caches": ("openelm", {"attention.head_count_kv": 2}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(tmp_path, variant):
    name, changes = VARIANTS[variant]
    model = fixtures.write(tmp_path / "model.gguf", name, False, changes)
    assert nmse(logits(model, IDS, *EXACT, "--prefill", 9), oracle.logits(model, IDS)) <= max(bound(name), 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["afmoe", "cohere2moe", "glm4moe", "hy_v3", "k2-horizon", "laguna", "step35"])
def test_a_softmax_where_the_default_is_a_sigmoid(tmp_path, name):
    model = fixtures.write(tmp_path / "model.gguf", name, True, {"expert_gating_func": 1})
    assert nmse(logits(model, IDS, *EXACT), oracle.logits(model, IDS)) <= bound(name)


@pytest.mark.parametrize("name", slow_except(["qwen3", "gemma2", "bloom", "llama4", "gpt-oss", "bert"], ["gemma2"]))
def test_heads_as_wide_as_published_ones_under_openvinos_attention(tmp_path, name):
    """With AVX-512, OpenVINO cuts such heads in parts, and then misreads an operand that it fuses behind them."""
    keys = {
        "embedding_length": 256,
        "attention.head_count": 2,
        "attention.head_count_kv": 2,
        "rope.dimension_count": 128,
    }
    model = fixtures.write(
        tmp_path / "model.gguf", name, False, keys | {"attention.key_length": 128, "attention.value_length": 128}
    )
    reference, folder = expected(name, model, IDS), tmp_path / "out"
    assert nmse(ours(name, model, "--weights", "portable"), reference) <= bound(name)
    for form in "stateless", "stateful":
        steps = [(0, 14)] if encodes(name) else [(0, 9), (9, 10), (10, 14)]
        assert nmse(exported.feed(convert(model, folder, "--form", form)[0], IDS, steps), reference) <= bound(name)
    if not encodes(name):
        assert nmse(exported.two_padded(convert(model, folder)[0], IDS, IDS[5:])[0], reference) <= bound(name)
    for flash in False, True:
        script, settings = (
            lambda context: context.feed(IDS, every=True),
            {"embeddings": encodes(name), "pooling_type": 0},
        )
        rows, theirs, _ = hosted.on_both(model, script, {"weights": "portable"}, flash=flash, **settings)
        assert nmse(rows, theirs) <= 1e-4


def rewritten(path, model, change, keys=None):
    """`change` takes and gives the shapes of the tensors."""
    reader = gguf.GGUFReader(model)
    shapes = {tensor.name: tuple(int(n) for n in reversed(tensor.shape)) for tensor in reader.tensors}
    kept = {name: field.contents() for name, field in reader.fields.items() if not name.startswith("GGUF.")}
    fixtures.write_random(path, kept | (keys or {}), change(shapes))
    return path


def without(pattern):
    return lambda shapes: {name: shape for name, shape in shapes.items() if not re.search(pattern, name)}


def wide_gates(shapes):
    return shapes | {name: (24 * shape[0], shape[1]) for name, shape in shapes.items() if "attn_gate.weight" in name}


def flat_norms(shapes):
    return shapes | {name: (shape[0] * shape[1],) for name, shape in shapes.items() if re.search("attn_._norm", name)}


def split_experts(shapes):
    halves = {
        name.replace("gate_up", part): (shape[0], shape[1] // 2, shape[2])
        for name, shape in shapes.items()
        if "gate_up_exps" in name
        for part in ("gate", "up")
    }
    return without("gate_up_exps")(shapes) | halves


def without_rwkv_gate(shapes):
    fewer_blends = {name: (5, *shape[1:]) for name, shape in shapes.items() if "lerp_fused" in name}
    return without(r"time_mix_(g[12]|ln)\.")(shapes) | fewer_blends


LAYOUTS = {
    "arwkv7 with no gate": ("arwkv7", without_rwkv_gate),
    "rwkv6 with fused blends alone": ("rwkv6", without(r"time_mix_lerp_[wkvrg]\.")),
    "old qwen3next": ("qwen3next", without(r"blk\.[012]\.attn_(qkv|gate)\.")),
    "split experts": ("qwen35moe", split_experts),
    "gemma4 with no V": ("gemma4", without(r"blk\.[13]\.attn_v\.|blk\.[45]\.attn_[kv]")),
    "a table that is only the head": ("codeshell", without("token_embd")),
    "laguna with a gate for each element": ("laguna", wide_gates),
    "k2-horizon with the norms of all heads in one row": ("k2-horizon", flat_norms),
    "long and short factors": ("phi3", without("^$")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(tmp_path, fixture, layout):
    name, change = LAYOUTS[layout]
    model = rewritten(tmp_path / "model.gguf", fixture(name, name != "qwen35moe" and name != "qwen3next"), change)
    assert nmse(logits(model, IDS, *EXACT), oracle.logits(model, IDS)) <= bound(name)


def with_gate_in_up(shapes):
    """And with the biases that are as long."""
    doubled = {name: (2 * shape[0], *shape[1:]) for name, shape in shapes.items() if re.search(r"ffn_up\.[wb]", name)}
    return without(r"ffn_gate\.")(shapes) | doubled


ENCODER_VARIANTS = {
    "Jina with its gate in the up matrix": ("jina-bert-v2", with_gate_in_up, {}),
    "ModernBERT with no first norm": ("modern-bert", without(r"blk\.0\.attn_norm"), {}),
    "ModernBERT with the exact GELU": ("modern-bert", dict, {"modern-bert.hidden_activation": "gelu"}),
    "ModernBERT with the other GELU": ("modern-bert", dict, {"modern-bert.hidden_activation": "gelu_new"}),
    "ModernBERT with ReGLU": ("modern-bert", dict, {"modern-bert.hidden_activation": "reglu"}),
}


@pytest.mark.parametrize("variant", ENCODER_VARIANTS)
def test_an_encoders_variant(tmp_path, fixture, variant):
    name, change, keys = ENCODER_VARIANTS[variant]
    model = rewritten(tmp_path / "model.gguf", fixture(name), change, keys)
    limit = 1e-9 if "exact" in variant else bound(name)  # which the other GELU would miss
    assert nmse(ours(name, model), expected(name, model, IDS)) <= limit


def test_plamo2_with_no_heads_in_its_recurrent_layers(tmp_path, fixture):
    """So its converter lists them. llama.cpp crashes on that, and so runs the file with one count."""
    model = fixture("plamo2", False)
    heads = [4 if count else 0 for count in recipes.LEAN["plamo2"]["attention.head_count_kv"]]
    listed = rewritten(tmp_path / "model.gguf", model, dict, {"plamo2.attention.head_count": heads})
    assert nmse(ours("plamo2", listed), expected("plamo2", model, IDS)) <= bound("plamo2")


def test_layers_that_only_draft_do_not_run(tmp_path, fixture):
    def with_draft_layer(shapes):
        extra = {"eh_proj": (64, 128), "enorm": (64,), "hnorm": (64,)}
        copy = {name.replace("blk.3.", "blk.4."): shape for name, shape in shapes.items() if "blk.3." in name}
        return shapes | copy | {f"blk.4.nextn.{stem}.weight": shape for stem, shape in extra.items()}

    keys = {"glm4moe.block_count": 5, "glm4moe.nextn_predict_layers": 1}
    model = rewritten(tmp_path / "model.gguf", fixture("glm4moe", False), with_draft_layer, keys)
    assert nmse(logits(model, IDS, *EXACT), oracle.logits(model, IDS)) <= 1e-9


def test_qwen2vl_uses_the_epsilon_of_its_file(tmp_path):
    """llama.cpp does not, but with no fourth section it computes the same model on text under the name qwen2."""
    keys = {"attention.layer_norm_rms_epsilon": 0.01, "rope.dimension_sections": [3, 3, 2, 0]}
    model, twin = (fixtures.write(tmp_path / f"{name}.gguf", name, False, keys) for name in ("qwen2vl", "qwen2"))
    assert nmse(logits(model, IDS, *EXACT), oracle.logits(twin, IDS)) <= 1e-9


def test_llama4_past_its_first_chunk(tmp_path):
    model, ids = fixtures.write(tmp_path / "model.gguf", "llama4", False, {"context_length": 8448}), random_ids(8230)
    assert nmse(logits(model, ids, "--exact")[8180:], oracle.logits(model, ids)[8180:]) <= 1e-5


@pytest.mark.slow
def test_smallthinker_past_its_window(tmp_path):
    """That is 4096 tokens long, whatever the key says."""
    model = fixtures.write(tmp_path / "model.gguf", "smallthinker", False, {"context_length": 4352})
    ids = random_ids(4300)
    assert nmse(logits(model, ids, "--exact")[4090:], oracle.logits(model, ids)[4090:]) <= 1e-5


@pytest.mark.parametrize("name", ["qwen35moe", "nemotron_h", "jamba", "lfm2", "rwkv7"])
def test_states_cross_chunks_and_reset(fixture, name):
    model, ids = fixture(name, False), random_ids(600)
    assert nmse(logits(model, ids, *EXACT, "--prefill", 590), oracle.logits(model, ids)) <= 1e-7
    decant("bench", model, "-p", 8, "-n", 2, "-r", 2)


def test_only_the_chosen_experts_run(tmp_path, fixture):
    """With the router all zeroes and a bias for two experts, the others may be anything."""
    keys, tensors = keys_and_tensors(fixture("minimax-m2", False))
    for name, tensor in tensors.items():
        if "exp_probs_b" in name:
            tensor[:2] = 100
        if "_exps" in name:
            tensor[2:] = np.nan
    llama_file.write(tmp_path / "model.gguf", keys, tensors)
    for weights in "packed", "portable":
        ours = logits(tmp_path / "model.gguf", IDS, *EXACT, "--weights", weights)
        assert nmse(ours, oracle.logits(tmp_path / "model.gguf", IDS)) <= 1e-9


# ---- Refusals ----


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("glm4moe", {"expert_gating_func": 9}, "key glm4moe.expert_gating_func"),
        ("qwen3vl", {"rope.section_order": "zyxt"}, "key qwen3vl.rope.section_order"),
        ("llama4", {"attention.sliding_window": 0}, "key llama4.attention.sliding_window"),
        ("lfm2", {"decision.block_count": 1}, "key lfm2.decision.block_count"),
        ("bailingmoe3", {"kda.safe_gate": False}, "key bailingmoe3.kda.safe_gate"),
        ("lfm3", {"attention.causal": False}, "key lfm3.attention.causal"),
        ("modern-bert", {"decision.block_count": 1}, "key modern-bert.decision.block_count"),
        ("modern-bert", {"hidden_activation": "mish"}, "key modern-bert.hidden_activation"),
        ("mamba", {"attention.causal": False}, "key mamba.attention.causal"),
        ("gemma3", {"attention.causal": False}, "windows can only look back"),
        ("granite", {"deepstack_mapping": [-1, 0, -1, -1]}, "key granite.deepstack_mapping"),
        ("qwen3", {"attention.causal": False}, "use `decant embed`"),
        ("bert", {}, "use `decant embed`"),
    ],
)
def test_a_value_that_is_not_implemented(tmp_path, fixture, name, keys, cause):
    keys = {f"{name}.{key}": value for key, value in keys.items()}
    model = rewritten(tmp_path / "model.gguf", fixture(name, False), dict, keys)
    assert cause in refusal("logits", model, "--ids", 1, "-o", tmp_path / "out", status=3)


@pytest.mark.parametrize("name", ["qwen35moe", "bert", "mamba2", "gemma4"])
def test_an_unused_tensor_is_named(tmp_path, fixture, name):
    model = rewritten(tmp_path / "model.gguf", fixture(name), lambda shapes: shapes | {"blk.1.novel.weight": (64,)})
    assert "tensor blk.1.novel.weight is not part" in refusal("convert", model, "-o", tmp_path / "out", status=3)


@pytest.mark.parametrize(("name", "tensor"), [("qwen3", "attn_q_norm.weight"), ("gpt2", "ffn_up.bias")])
def test_a_missing_tensor_does_not_pass_for_a_variant(tmp_path, fixture, name, tensor):
    model = rewritten(tmp_path / "model.gguf", fixture(name), without(f"blk.2.{tensor}"))
    assert f"tensor blk.2.{tensor} is missing" in refusal("convert", model, "-o", tmp_path / "out", status=1)
