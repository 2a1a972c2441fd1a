"""GenAI's own safetensors adapters on portable exports, against llama.cpp with the same adapter as GGUF."""

import re

import adapters
import mtp_models
import numpy as np
import openvino as ov
import openvino_genai as genai
import pytest
import stock_genai
from safetensors.numpy import save_file
from support import BLOCKY, decant, keys_and_tensors, log_softmax, random_ids, write_tiny

from tools import fixtures, llama_file, oracle

PROMPT = random_ids(12)
COUNT = 6
SCALE = 0.5
MODULES = {
    **{f"attn_{stem}": f"self_attn.{stem[0]}_proj" for stem in ("q", "k", "v", "output")},
    **{f"ffn_{stem}": f"mlp.{stem}_proj" for stem in ("gate", "up", "down")},
}


def interleaved(b, head_size):
    """As llama.cpp's converter stores the rows of Q and K."""
    return b.reshape(-1, 2, head_size // 2, b.shape[1]).swapaxes(1, 2).reshape(b.shape)


def write_both(folder, model, head_size=None, layers="model.layers"):
    """One adapter, as PEFT saves it and as llama.cpp's converter would write it."""
    matrices = adapters.random_matrices(folder, model, rf"(\.({'|'.join(MODULES)})|^output)\.weight", rank=4)
    peft = {}
    for name, matrix in matrices.items():
        layer, stem, half = re.fullmatch(r"(?:blk\.(\d+)\.)?(\w+)\.weight\.lora_(.)", name).groups()
        module = f"{layers}.{layer}.{MODULES[stem]}" if layer else "lm_head"
        peft[f"base_model.model.{module}.lora_{half.upper()}.weight"] = matrix
        if head_size and stem in ("attn_q", "attn_k") and half == "b":
            matrices[name] = interleaved(matrix, head_size)
    save_file(peft, folder / "adapter.safetensors")
    architecture = keys_and_tensors(model)[0]["general.architecture"]
    adapters.write_matrices(folder / "adapter.gguf", architecture, matrices, keys={"adapter.lora.alpha": 0.0})
    return folder / "adapter.safetensors", folder / "adapter.gguf"


def assert_as_llama_cpp(outcome, model, pairs, tolerance=2e-3):
    rows = log_softmax(oracle.logits(model, PROMPT + outcome["tokens"][:-1], adapters=pairs)[len(PROMPT) - 1 :])
    chosen = rows[np.arange(COUNT), outcome["tokens"]]
    assert chosen == pytest.approx(rows.max(axis=1), abs=tolerance)
    assert outcome["score"] == pytest.approx(chosen.sum(), abs=tolerance)


def write_without_scales(path, name):
    """With biases, and a head of its own."""
    keys, tensors = keys_and_tensors(fixtures.write(path, name, True, mtp_models.VOCABULARY))
    llama_file.write(path, keys, {name: tensor for name, tensor in tensors.items() if not name.endswith("scale")})
    return path


def in_genai(folders, backends, adapter):
    return stock_genai.call(stock_genai.with_adapter, folders, backends, adapter, SCALE, PROMPT, COUNT)


@pytest.mark.parametrize(
    ("name", "is_interleaved", "layers"),
    [
        ("llama", True, "model.layers"),
        pytest.param("qwen3", False, "model.layers", marks=pytest.mark.slow),
        pytest.param("smollm3", True, "model.layers", marks=pytest.mark.slow),
        pytest.param("mistral3", True, "language_model.model.layers", marks=pytest.mark.slow),
        pytest.param("command-r", False, "model.layers", marks=pytest.mark.slow),
        pytest.param("qwen3vl", False, "model.language_model.layers", marks=pytest.mark.slow),
    ],
)
def test_they_act_on_every_matrix(tmp_path, name, is_interleaved, layers):
    model = write_without_scales(tmp_path / "model.gguf", name)
    keys = keys_and_tensors(model)[0]
    head_size = keys.get(f"{name}.attention.key_length")
    head_size = head_size or keys[f"{name}.embedding_length"] // keys[f"{name}.attention.head_count"]
    theirs, ours = write_both(tmp_path, model, head_size if is_interleaved else None, layers)
    decant("convert", model, "-o", tmp_path / "export", "--exact")
    for outcome in in_genai([tmp_path / "export"], ["SDPA", "PA"], theirs):
        assert_as_llama_cpp(outcome, model, [(ours, SCALE)])


def test_they_act_once_on_a_matrix_whose_mins_are_apart(tmp_path):
    """And beside an adapter that is built in. The export keeps its split, but is told to round nothing."""
    floats = write_tiny(tmp_path / "floats.gguf", mtp_models.VOCABULARY, sizes=BLOCKY)
    model, expanded, folder = tmp_path / "model.gguf", tmp_path / "expanded.gguf", tmp_path / "export"
    oracle.quantize(floats, model, "Q4_K_M")
    oracle.quantize(model, expanded, "F32")
    theirs, ours = write_both(tmp_path, floats, BLOCKY.head_size)
    built_in = adapters.write(tmp_path / "built_in.gguf", floats)
    decant("convert", model, "-o", folder, "--lora", built_in)
    xml = folder / "openvino_model.xml"
    assert "blk.0.attn_q.weight/MatMul" in xml.read_text()
    rounding = '<KV_CACHE_PRECISION value="f16"/>'
    xml.write_text(xml.read_text().replace(rounding, rounding + '<DYNAMIC_QUANTIZATION_GROUP_SIZE value="0"/>'))
    (outcome,) = in_genai([folder], ["SDPA"], theirs)
    assert_as_llama_cpp(outcome, expanded, [(built_in, 1), (ours, SCALE)], tolerance=2e-2)


def test_the_pipeline_follows_a_change_of_scale(module, tmp_path):
    """GenAI's prefix caching would keep the prompt's blocks from the first call."""
    model = write_tiny(tmp_path / "model.gguf", mtp_models.VOCABULARY)
    theirs, ours = write_both(tmp_path, model, head_size=24)
    adapter, prompt = genai.Adapter(theirs), random_ids(70)
    pipeline = module.pipeline(model, exact=True, threads=1, adapters=genai.AdapterConfig(adapter))
    for scale in 1, -1:
        settings = {"adapters": genai.AdapterConfig(adapter, scale), "do_sample": False, "logprobs": 1}
        output = pipeline.generate(ov.Tensor(np.array([prompt])), max_new_tokens=1, ignore_eos=True, **settings)
        expected = log_softmax(oracle.logits(model, prompt, adapters=[(ours, scale)]))[-1]
        assert output.scores[0] == pytest.approx(expected.max(), abs=2e-3)


@pytest.mark.parametrize(
    ("name", "full"), [("phi3", False), ("llama", False), ("llama", True), ("gpt2", True), ("internlm2", True)], ids=str
)
def test_no_product_is_named_where_they_could_act_wrongly(module, tmp_path, name, full):
    """These have fused matrices, scales after their products, or checkpoints with another layout."""
    model = fixtures.write(tmp_path / "model.gguf", name, full, mtp_models.VOCABULARY)
    decant("convert", model, "-o", tmp_path / "export")
    assert not re.search("_proj|lm_head", (tmp_path / "export/openvino_model.xml").read_text())
    with pytest.raises(module.DecantError, match="give it with the keyword lora"):
        module.pipeline(tmp_path / "export", adapters=genai.AdapterConfig())
