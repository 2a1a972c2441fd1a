"""Blobs of Ollama's library. Each is a tiny file with the traits that Ollama's converter gives it, and must answer as
llama.cpp does on its plain twin."""

import base64
import json
import re
from dataclasses import dataclass, field

import exported
import numpy as np
import openvino as ov
import pytest
import vocabularies
from support import decant, embed, keys_and_tensors, logits, nmse, random_ids, refusal, slow_except, write_tiny

import gguf
from gguf import TokenType
from tools import fixtures, llama_file, oracle, recipes

IDS = random_ids(14)
EXACT = "--exact", "-t", 1
BOUND = 1e-5
FILLER = np.ones((8, 8), np.float32)

VISION = "v.blk.0.attn_q.weight", "v.patch_embd.weight", "mm.0.weight"
DRAFT = "mtp.fc.weight", "mtp.layers.0.attn_q.weight"
YARN = {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 8}
EPSILON = "attention.layer_norm_rms_epsilon"
SECTIONS = "rope.dimension_sections"


@dataclass
class Twins:
    """Keys are given without the architecture's name, and None removes one."""

    plain: str
    architecture: str = ""  # the blob's, where that differs
    plain_keys: dict = field(default_factory=dict)  # changes to the lean recipe
    blob_keys: dict = field(default_factory=dict)  # changes to the plain file
    renames: dict = field(default_factory=dict)  # regular expressions for the names of tensors
    bundled: tuple = ()
    with_tensors: str = "$^"  # optional ones, which a lean model lacks
    blob_tensors: object = None  # changes the blob's tensors in place


def add_image_rows(tensors):
    tensors["token_embd.weight"] = np.vstack([tensors["token_embd.weight"], np.ones((5, 64), np.float32)])


def split_gate_from_up(tensors):
    for name in [name for name in tensors if ".ffn_up." in name]:
        tensors[name.replace("ffn_up", "ffn_gate")], tensors[name] = np.split(tensors[name], 2)


def token_list(count):
    return {"tokenizer.ggml.tokens": [f"t{id}" for id in range(count)]}


def qwen35(name):
    three = [2, 1, 1]
    keys = {SECTIONS: three, "mrope_sections": three, "rope.mrope_section": three, "rope.mrope_interleaved": True}
    keys |= {"attention.head_count_kv": [0, 0, 0, 2], "ssm.v_head_reordered": True, "vision.block_count": 1}
    return Twins(name, blob_keys=keys, renames={r"ssm_dt\.bias": "ssm_dt"}, bundled=VISION + DRAFT)


def qwen3vl(name):
    keys = {SECTIONS: [24, 20, 20, 0], "attention.key_length": 128, "attention.value_length": 128}
    return Twins(name, plain_keys=keys | {"rope.freq_base": 2.0}, blob_keys={SECTIONS: None}, bundled=VISION)


def nemotron(architecture, bundled):
    renames = {"ffn_latent_down": "ffn_latent_in", "ffn_latent_up": "ffn_latent_out"}
    return Twins(
        "nemotron_h_moe", architecture, {"moe_latent_size": 32}, {"moe_latent_size": None}, renames, bundled, "latent"
    )


def lfm2(name):
    return Twins(name, blob_keys={"feed_forward_length": 144}, renames={"token_embd_norm": "output_norm"})


TWINS = {
    "gemma3": Twins(
        "gemma3",
        plain_keys={"context_length": 131072, EPSILON: 1e-6, "rope.freq_base": 1e6, "rope.scaling.factor": 8.0},
        blob_keys={EPSILON: None, "rope.freq_base": None, "rope.scaling.factor": None, "vocab_size": None}
        | token_list(204),
        bundled=VISION,
    ),
    "gemma3 1B": Twins(
        "gemma3",
        plain_keys={"block_count": 26, "rope.freq_base": 500.0, "rope.freq_base_swa": 90.0},
        blob_keys={"rope.freq_base": None, "rope.global.freq_base": 500.0, "final_logit_softcapping": 3.0}
        | {"rope.freq_base_swa": None, "rope.local.freq_base": 90.0},
    ),
    "embeddinggemma": Twins(
        "gemma-embedding",
        "gemma3",
        {"rope.freq_base": 1e6, "rope.freq_base_swa": 90.0}
        | {"dense_2_feat_in": 64, "dense_2_feat_out": 96, "dense_3_feat_in": 96, "dense_3_feat_out": 64},
        {"rope.freq_base": None, "rope.freq_base_swa": None, "rope.local.freq_base": 90.0, "attention.causal": None}
        | dict.fromkeys(["dense_2_feat_in", "dense_2_feat_out", "dense_3_feat_in", "dense_3_feat_out"]),
        {"dense_2": "dense.0", "dense_3": "dense.1", "^output_norm": "norm"},
        with_tensors=r"dense_\d\.weight",
    ),
    "gemma3n": Twins(
        "gemma3n",
        plain_keys={"rope.freq_base_swa": 90.0},
        blob_keys={"rope.freq_base_swa": None, "rope.freq_base_local": 90.0, "vocab_size": None} | token_list(208),
        blob_tensors=add_image_rows,
    ),
    "gemma4": Twins(
        "gemma4",
        plain_keys=recipes.FULL["gemma4"],
        renames={r"ffn_down_exps\.scale": "ffn_gate_inp.per_expert_scale"},
        bundled=(*VISION, "a.blk.0.attn_q.weight", "model.vision_tower.std_bias"),
        with_tensors=r"ffn_down_exps\.scale|layer_output_scale",
    ),
    "gptoss": Twins(
        "gpt-oss",
        "gptoss",
        YARN,
        {"rope.scaling.type": None, "expert_feed_forward_length": None},
        {r"attn_output": "attn_out", r"attn_sinks\.weight": "attn_sinks", "post_attention_norm": "ffn_norm"},
        with_tensors=r"attn_[qkv]\.bias",
    ),
    "qwen35": qwen35("qwen35"),
    "qwen35moe": qwen35("qwen35moe"),
    "qwen3next": Twins(
        "qwen3next", blob_keys={"attention.head_count_kv": [0, 0, 0, 2]}, renames={r"ssm_dt\.bias": "ssm_dt"}
    ),
    "qwen25vl": Twins(
        "qwen2vl", "qwen25vl", {SECTIONS: [3, 2, 2, 0]}, {SECTIONS: None, "rope.mrope_section": [3, 2, 2]}, {}, VISION
    ),
    "qwen25vl without sections": Twins(
        "qwen2vl", "qwen25vl", {SECTIONS: [16, 24, 24, 0], "embedding_length": 512}, {SECTIONS: None}
    ),
    "qwen3vl with sections": Twins(
        "qwen3vl", "", {SECTIONS: [4, 1, 1, 0]}, {SECTIONS: None, "mrope_sections": [4, 1, 1]}, bundled=VISION
    ),
    "qwen3vl": qwen3vl("qwen3vl"),
    "qwen3vlmoe": qwen3vl("qwen3vlmoe"),
    "mistral3": Twins(
        "mistral3",
        plain_keys=YARN
        | {"rope.scaling.yarn_beta_fast": 0.1, "rope.scaling.yarn_beta_slow": 0.01}
        | {"rope.scaling.yarn_log_multiplier": 0.5, "attention.temperature_scale": 0.5},
        blob_keys={"rope.scaling.yarn_beta_fast": None, "rope.scaling.beta_fast": 0.1}
        | {"rope.scaling.yarn_beta_slow": None, "rope.scaling.beta_slow": 0.01}
        | {"rope.scaling.yarn_log_multiplier": None, "rope.scaling.mscale_all_dim": 0.5}
        | {"attention.temperature_scale": None, "rope.scaling_beta": 0.5},
        bundled=VISION,
    ),
    "mistral3 without YaRN": Twins("mistral3", blob_keys={"rope.scaling.type": "default"}, bundled=VISION),
    "llama4": Twins("llama4", bundled=VISION),
    "olmo3": Twins("olmo2", "olmo3", YARN, {"attention.sliding_window_pattern": [True, True, True, False]}),
    "lfm2": lfm2("lfm2"),
    "lfm2moe": lfm2("lfm2moe"),
    "glm4moelite": Twins(
        "deepseek2",
        "glm4moelite",
        recipes.FOLDED_LATENT,
        {"attention.head_count_kv": 4, "attention.key_length": 24, "attention.value_length": 16}
        | {"attention.key_length_mla": 40, "attention.value_length_mla": 32},
    ),
    "glmocr": Twins(
        "glm4",
        "glmocr",
        {SECTIONS: [3, 2, 2, 0], "rope.dimension_count": None},
        {SECTIONS: None, "rope.mrope_section": [3, 2, 2]},
        {"attn_output": "attn_out", "post_attention_norm": "post_attn_norm", "post_ffw_norm": "post_ffn_norm"},
        VISION,
        blob_tensors=split_gate_from_up,
    ),
    "deepseekocr": Twins(
        "deepseek2-ocr",
        "deepseekocr",
        {EPSILON: 1e-6},
        dict.fromkeys([EPSILON, "attention.layer_norm_epsilon", "expert_feed_forward_length", "expert_shared_count"]),
        bundled=(*VISION, "s.blk.0.attn.qkv.weight"),
    ),
    "nemotron_h_moe": nemotron("", DRAFT),
    "nemotron_h_omni": nemotron("nemotron_h_omni", (*VISION, "a.blk.0.attn_q.weight")),
}


def write_plain(path, twins):
    keys = recipes.keys_of(twins.plain, False, twins.plain_keys)
    if twins.plain.startswith("gemma"):  # these have no key for the other epsilon
        del keys[f"{twins.plain}.attention.layer_norm_epsilon"]
    shapes = fixtures.all_shapes(path, keys)
    optional = {name: shape for name, shape in shapes.items() if re.search(twins.with_tensors, name)}
    fixtures.write_random(path, keys, fixtures.needed_shapes(path, keys, shapes) | optional)
    return path


def write_blob(path, plain, twins):
    keys, tensors = keys_and_tensors(plain)
    own = {key.removeprefix(f"{twins.plain}."): value for key, value in keys.items() if key != "general.architecture"}
    for pattern, name in twins.renames.items():
        assert any(re.search(pattern, old) for old in tensors), pattern
        tensors = {re.sub(pattern, name, old): tensor for old, tensor in tensors.items()}
    if twins.blob_tensors:
        twins.blob_tensors(tensors)
    keys = recipes.as_in_a_file(twins.architecture or twins.plain, own | twins.blob_keys)
    llama_file.write(path, keys, dict.fromkeys(twins.bundled, FILLER) | tensors)
    return path


def write_twins(folder, name):
    plain = write_plain(folder / "plain.gguf", TWINS[name])
    return plain, write_blob(folder / "sha256-0123", plain, TWINS[name])


@pytest.mark.parametrize("name", slow_except(TWINS, ["gemma3", "gemma4", "qwen35", "gptoss"]))
def test_a_blob_answers_as_its_twin(tmp_path, name):
    plain, blob = write_twins(tmp_path, name)
    if name == "embeddinggemma":
        ours, reference = embed(blob, IDS, *EXACT, "--embd-normalize", -1), oracle.embeddings(plain, IDS)
        assert nmse(ours.ravel(), reference.ravel()) <= BOUND
    else:
        ours = logits(blob, IDS, *EXACT, "-c", 256)
        assert nmse(ours, oracle.logits(plain, IDS)) <= BOUND
        assert np.array_equal(ours, logits(plain, IDS, *EXACT, "-c", 256))


def test_a_blob_converts_and_shows_what_it_bundles(tmp_path):
    plain, blob = write_twins(tmp_path, "qwen25vl")
    described, twin = (json.loads(decant("inspect", model, "--json").stdout) for model in (blob, plain))
    assert described["metadata"]["general.architecture"] == "qwen2vl"
    assert described["memory"] == twin["memory"]
    assert [tensor["name"] for tensor in described["tensors"][: len(VISION)]] == list(VISION)

    decant("convert", blob, "-o", tmp_path / "out", "--exact", "--form", "stateful")
    model = ov.Core().read_model(tmp_path / "out/openvino_model.xml")
    assert nmse(exported.feed(model, IDS, [(0, 9), (9, 14)]), oracle.logits(plain, IDS)) <= BOUND


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["packed", "portable"])
def test_gptoss_has_fused_attention_and_biases_in_bf16(tmp_path, weights):
    plain, blob = write_twins(tmp_path, "gptoss")
    keys, tensors = keys_and_tensors(blob)
    for prefix in (f"blk.{layer}.attn_" for layer in range(4)):
        for suffix in ".weight", ".bias":
            tensors[f"{prefix}qkv{suffix}"] = np.concatenate([tensors.pop(prefix + part + suffix) for part in "qkv"])
    writer = llama_file.start(blob, keys)
    for name, tensor in tensors.items():
        kind = gguf.GGMLQuantizationType["BF16" if name.endswith("_exps.bias") else "F32"]
        writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    assert nmse(logits(blob, IDS, *EXACT, "--weights", weights), oracle.logits(plain, IDS)) <= BOUND


# ---- Plain files, and refusals ----


def test_a_plain_file_gains_nothing(tmp_path, fixture):
    keys, tensors = keys_and_tensors(fixture("gemma3", False))
    keys["gemma3.context_length"] = 131072
    llama_file.write(tmp_path / "plain.gguf", keys, tensors)
    assert list(json.loads(decant("inspect", tmp_path / "plain.gguf", "--json").stdout)["metadata"]) == list(keys)


def test_other_unused_tensors_are_refused(tmp_path, fixture):
    keys, tensors = keys_and_tensors(fixture("gemma3", False))
    llama_file.write(tmp_path / "blob", keys, tensors | dict.fromkeys([*VISION, "mtp.fc.weight"], FILLER))
    write_tiny(tmp_path / "llama.gguf", tensors={VISION[0]: FILLER})
    for model, name in ("blob", "mtp.fc.weight"), ("llama.gguf", VISION[0]):
        message = refusal("convert", tmp_path / model, "-o", tmp_path / "out", status=3)
        assert f"tensor {name} is not part of" in message


def test_the_first_gptoss_is_refused(tmp_path):
    keys = vocabularies.keys_of("llama", ["a"], with_bytes=True) | {"general.architecture": "gptoss"}
    llama_file.write(tmp_path / "blob", keys, {"blk.0.ffn_gate_up_exps.weight": FILLER})
    message = refusal("convert", tmp_path / "blob", "-o", tmp_path / "out", status=3)
    assert re.search(r"blk.0.ffn_gate_up_exps.weight interleaves .*`ollama pull`", message)
    decant("tokenize", tmp_path / "blob", "-p", "a")


def test_a_blob_with_no_template_says_where_one_is(tmp_path):
    _, blob = write_twins(tmp_path, "gemma3")
    vocabulary = tokenizer_keys(model="llama", tokens=[f"t{id}" for id in range(203)])
    keys, tensors = keys_and_tensors(blob)
    llama_file.write(tmp_path / "copy.gguf", keys | vocabulary, tensors)
    for model in tmp_path / "copy.gguf", write_tiny(blob, vocabulary):
        message = decant("run", model, "-p", "t", "-c", 64, status=3).stderr
        assert re.search("Ollama keeps its templates apart.* chat_template.jinja; .*--chat-template-file", message)
    assert "Ollama" not in decant("run", write_tiny(tmp_path / "plain.gguf", vocabulary), "-p", "t", status=3).stderr


def test_the_blob_of_a_template_is_named(tmp_path):
    (tmp_path / "sha256-0123").write_text("{{- range .Messages }}{{ .Content }}{{ end }}")
    assert "it is a chat template; name the model's own" in refusal("inspect", tmp_path / "sha256-0123", status=1)


# ---- Tokenizers ----


def tokenizer_keys(**keys):
    return {f"tokenizer.ggml.{name}": value for name, value in keys.items()}


def from_tokenizer_json(keys, **changes):
    """Ollama's converter then knows no byte tokens, and scores each token by its id."""
    kinds = [TokenType.NORMAL if kind == TokenType.BYTE else kind for kind in keys["tokenizer.ggml.token_type"]]
    return vocabularies.with_scores(keys, float) | tokenizer_keys(token_type=list(map(int, kinds)), **changes)


def gemma3_vocabularies():
    plain = vocabularies.sentencepiece()
    blob = plain | {"general.architecture": "gemma3", "gemma3.mm.tokens_per_image": 256}
    return plain | tokenizer_keys(add_space_prefix=False), blob


def gemma_bpe_vocabularies(marks, **changes):
    plain = vocabularies.plain_bpe("gemma4", "gemma4")
    return plain, from_tokenizer_json(plain, **changes) | marks


def byte_vocabularies(marks, pre, **keys):
    plain = vocabularies.byte_bpe()
    return plain | tokenizer_keys(pre=pre, **keys), plain | tokenizer_keys(pre="default") | marks


def named(architecture, key="vision.block_count"):
    return {"general.architecture": architecture, f"{architecture}.{key}": 1}


VOCABULARIES = {
    "gemma3": gemma3_vocabularies,
    "gemma3n": lambda: gemma_bpe_vocabularies(named("gemma3n", "altup.correct_scale"), model="gpt2", pre="default"),
    "gemma4": lambda: gemma_bpe_vocabularies(named("gemma4"), model="llama"),
    "gptoss": lambda: byte_vocabularies(named("gptoss"), "gpt-4o"),
    "deepseekocr": lambda: byte_vocabularies(named("deepseekocr"), "deepseek-v3", add_bos_token=True),
    "glm4moelite": lambda: byte_vocabularies(named("glm4moelite"), "glm4"),
    "glmocr": lambda: byte_vocabularies(named("glmocr"), "chatglm-bpe"),
    "mistral3": lambda: byte_vocabularies(named("mistral3", "rope.scaling_beta"), "tekken"),
    "olmo3": lambda: byte_vocabularies(named("olmo3"), "dbrx"),
    "qwen25vl": lambda: byte_vocabularies(named("qwen25vl"), "qwen2"),
    "qwen3vl": lambda: byte_vocabularies(named("qwen3vl"), "qwen2"),
}


def assert_same_tokens(folder, plain_keys, blob_keys):
    plain = vocabularies.write_vocabulary(folder / "plain.gguf", plain_keys)
    llama_file.write(folder / "blob", blob_keys, {})
    text = vocabularies.random_text(1, 500) + "ጀ".encode()
    with oracle.load(plain, vocabulary_only=True) as model, vocabularies.our_tokenizer(folder / "blob") as ours:
        ids = oracle.tokenize(model, text)
        vocabularies.assert_same(ours.encode(text), ids, ours)
        assert [ours.piece(id) for id in ids] == [oracle.piece(model, id) for id in ids]


@pytest.mark.parametrize("name", slow_except(VOCABULARIES, ["gemma3", "gemma4", "gptoss"]))
def test_a_blob_tokenizes_as_its_twin(tmp_path, name):
    assert_same_tokens(tmp_path, *VOCABULARIES[name]())


def test_a_character_map_in_base64(tmp_path):
    key = "tokenizer.ggml.precompiled_charsmap"
    for length in range(8, 11):  # each kind of padding
        data = bytes(range(250, 250 - length, -1))
        keys = {"general.architecture": "bert", key: list(base64.b64encode(data).decode())}
        llama_file.write(tmp_path / "blob", keys, {})
        described = json.loads(decant("inspect", tmp_path / "blob", "--json").stdout)["metadata"][key]
        assert described == {"type": "u8", "count": length, "first": list(data[:8])}


def test_each_listed_token_ends_an_answer(tmp_path):
    keys = {"general.architecture": "glm4moelite"} | tokenizer_keys(eos_token_id=7, eos_token_ids=[7, 8, 9])
    llama_file.write(tmp_path / "blob", keys, {})
    described = json.loads(decant("inspect", tmp_path / "blob", "--json").stdout)["metadata"]
    assert [described[f"tokenizer.ggml.{role}_token_id"] for role in ("eos", "eot", "eom")] == [7, 8, 9]
