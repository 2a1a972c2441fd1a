"""GenAI's NPU pipeline, which can run its parts on the CPU. No test needs an NPU."""

import filecmp
import re

import numpy as np
import openvino as ov
import pytest
import stock_genai
import test_genai
from stock_genai import PLAIN, call
from support import BLOCKY, EXTENSION, F32, decant, log_softmax, mean_kl, nmse, random_ids, refusal, slow_except

from tools import architecture_table, fixtures, oracle, random_model, recipes
from tools.cache import cached_model

PROMPT, COUNT = random_ids(41, 1), 12  # each is longer than the fixtures' windows
WHOLE = PLAIN
CHUNKED = PLAIN | {"NPUW_LLM_PREFILL_CHUNK_SIZE": 16}
UNFOLDED = PLAIN | {"NPUW_ONLINE_PIPELINE": "NONE"}  # as in GenAI's own tests
LAYERS = 8  # as in a real model, enough for the pipeline to fold them into one function
NPU = "--device", "NPU"
XML = "openvino_model.xml"
REGROUPED = "regrouped for the NPU"
TOLERANCE = 0.03  # in log-probability. The pipeline's cache, and what passes between its parts, is f16


def deep_fixture(path, name, full):
    """The fixture, with its layers repeated."""
    keys = recipes.keys_of(name, full)
    layers = keys[f"{name}.block_count"]
    changes = {"block_count": max(layers, LAYERS)}
    for key, value in keys.items():
        if isinstance(value, list) and len(value) == layers and "sections" not in key:
            changes[key.removeprefix(f"{name}.")] = (value * LAYERS)[: changes["block_count"]]
    return fixtures.write(path, name, full, changes)


def check_outcome(outcome, model):
    """Each token is llama.cpp's best but for a near tie, and together they are as likely as it says."""
    assert "tokens" in outcome, outcome["error"]
    rows = log_softmax(oracle.logits(model, PROMPT + outcome["tokens"][:-1])[len(PROMPT) - 1 :])
    chosen = rows[np.arange(COUNT), outcome["tokens"]]
    assert chosen == pytest.approx(rows.max(axis=1), abs=TOLERANCE)
    assert outcome["score"] == pytest.approx(chosen.sum(), abs=TOLERANCE)


def check_ways(folder, model, *ways):
    for outcome in call(stock_genai.on_npu, folder, ways, PROMPT, COUNT):
        check_outcome(outcome, model)


# ---- Architectures ----


@pytest.mark.parametrize("name", slow_except(["llama", "qwen2", "qwen3", "phi3"], ["llama"]))
def test_a_plain_export_gives_the_cpu_pipelines_tokens(tmp_path, fixture, name):
    """Their heads are tied."""
    decant("convert", fixture(name, False), "-o", tmp_path)
    (outcome,) = call(stock_genai.on_npu, tmp_path, [UNFOLDED], PROMPT, COUNT)
    on_cpu = call(stock_genai.greedy_tokens, tmp_path, ["SDPA"], [PROMPT], COUNT, {})
    assert outcome.get("tokens") == on_cpu["SDPA"][0], outcome


def test_windows_hold_in_a_prompt_of_several_chunks(tmp_path):
    model = deep_fixture(tmp_path / "model.gguf", "gemma3", True)
    decant("convert", model, "-o", tmp_path / "out", *NPU)
    check_ways(tmp_path / "out", model, CHUNKED)


def check_table(name, *obstacles):
    cell = architecture_table.npu_cell(*obstacles)
    assert re.search(rf"(?m)^\| `{name}` .* \| {cell} \|$", architecture_table.PAGE.read_text())


def check_export_for_the_cpu(folder, model, obstacle):
    """It is right or throws. Most are the same as the one for the NPU, in `out`."""
    decant("convert", model, "-o", folder / "cpu", "--force")
    if not obstacle and filecmp.cmp(folder / "cpu" / XML, folder / "out" / XML, shallow=False):
        return
    for outcome in call(stock_genai.on_npu, folder / "cpu", [WHOLE, CHUNKED], PROMPT, COUNT):
        if obstacle:
            assert "error" in outcome  # or there would be no need to refuse it
        elif "error" not in outcome:
            check_outcome(outcome, model)


@pytest.mark.slow
@pytest.mark.parametrize("name", test_genai.GENERATORS)
def test_a_generator_is_right_or_refused(tmp_path, name):
    full = deep_fixture(tmp_path / "full.gguf", name, True)
    full_obstacle = architecture_table.npu_obstacle(full, tmp_path / "out")
    if not full_obstacle:
        check_ways(tmp_path / "out", full, WHOLE, CHUNKED)
    check_export_for_the_cpu(tmp_path, full, full_obstacle)

    lean = deep_fixture(tmp_path / "lean.gguf", name, False)
    lean_obstacle = architecture_table.npu_obstacle(lean, tmp_path / "out")
    if not lean_obstacle:
        check_ways(tmp_path / "out", lean, *([WHOLE, CHUNKED] if full_obstacle else [WHOLE]))
    check_table(name, lean_obstacle, full_obstacle)


@pytest.mark.slow
@pytest.mark.parametrize("name", test_genai.ENCODERS)
def test_an_encoder_is_right_or_refused(tmp_path, name):
    model = test_genai.embedder(tmp_path, name)
    obstacle = architecture_table.npu_obstacle(model, tmp_path / "out")
    check_table(name, obstacle, obstacle)
    if not obstacle:
        vectors = call(stock_genai.embed_on_npu, tmp_path / "out", test_genai.TEXTS)
        assert nmse(np.array(vectors), test_genai.unit(test_genai.expected_vectors(model, "UNSPECIFIED"))) <= 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("pooling", ["mean", "last"])
def test_a_generator_embeds(tmp_path, pooling):
    model = test_genai.embedder(tmp_path, "qwen3")
    decant("convert", model, "-o", tmp_path / "out", "--pooling", pooling, *NPU)
    vectors = call(stock_genai.embed_on_npu, tmp_path / "out", test_genai.TEXTS)
    assert nmse(np.array(vectors), test_genai.unit(test_genai.expected_vectors(model, pooling.upper()))) <= 1e-5


# ---- Refusals, and the folder ----


@pytest.mark.parametrize("device", ["NPU", "NPU.0"])
@pytest.mark.parametrize(("name", "obstacle"), [("llama", "experts"), ("lfm2", "recurrent layers")])
def test_a_refusal_names_the_architecture(tmp_path, fixture, name, obstacle, device):
    line = refusal("convert", fixture(name), "-o", tmp_path / "out", "--device", device, status=3)
    assert f"this {name} model has {obstacle}" in line
    assert line.endswith("use --device CPU")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "weights"), [("lfm2", "portable"), pytest.param("qwen3", "packed", marks=pytest.mark.slow)]
)
def test_what_is_refused_throws_if_it_was_made_for_the_cpu(tmp_path, fixture, name, weights):
    decant("convert", fixture(name), "-o", tmp_path, "--weights", weights)
    extensions = {"extensions": [EXTENSION]} if weights == "packed" else {}
    (outcome,) = call(stock_genai.on_npu, tmp_path, [CHUNKED | extensions], PROMPT, COUNT)
    assert "error" in outcome


@pytest.mark.slow
def test_the_pipeline_of_a_file(module, tmp_path):
    model, expanded = write_typed(tmp_path, "Q4_0")
    with pytest.warns(UserWarning, match="regrouped|no vocabulary|no token") as notices:
        pipeline = module.pipeline(model, "NPU", **stock_genai.NPU_ON_CPU, **UNFOLDED)
    assert any(REGROUPED in str(notice.message) for notice in notices)
    output = pipeline.generate(ov.Tensor(np.array([PROMPT])), max_new_tokens=COUNT, ignore_eos=True, logprobs=1)
    check_outcome({"tokens": output.tokens[0], "score": output.scores[0]}, expanded)


@pytest.mark.parametrize("device", ["NPU", "GPU"])
def test_packed_weights_are_refused(tmp_path, tiny, device):
    line = refusal("convert", tiny, "-o", tmp_path, "--weights", "packed", "--device", device, status=3)
    assert line.endswith("use --weights portable")


def test_model_server_gets_the_stateful_pipeline(tmp_path, talker):
    decant("convert", talker, "-o", tmp_path, "--exact", *NPU)
    graph = (tmp_path / "graph.pbtxt").read_text()
    assert 'device: "NPU"' in graph
    assert "pipeline_type: LM" in graph
    assert "enable_prefix_caching" not in graph
    assert "INFERENCE_PRECISION_HINT" not in graph


# ---- Weights ----


def write_typed(folder, kind):
    """The model, and the same as F32. Its vocabulary is no multiple of 64."""
    shapes = dict(BLOCKY.shapes())
    types = {name: kind for name, shape in shapes.items() if len(shape) == 2}
    keys = BLOCKY.keys() | {"general.architecture": "llama"}
    model = random_model.write_typed(folder / "model.gguf", keys, shapes, types)
    oracle.quantize(model, folder / "expanded.gguf", "F32")
    return model, folder / "expanded.gguf"


@pytest.mark.parametrize("kind", slow_except(decant("list", "types").stdout.split(), ["Q3_K", "Q4_K"]))
def test_no_weight_changes(tmp_path, kind):
    model, expanded = write_typed(tmp_path, kind)
    notices = decant("convert", model, "-o", tmp_path / "out", *NPU).stderr
    assert (REGROUPED in notices) == (kind in ("Q4_0", "Q4_1", "Q3_K", "Q4_K"))
    settings = PLAIN | {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 0, "KV_CACHE_PRECISION": "f32"}
    request = ov.compile_model(tmp_path / "out" / XML, "CPU", settings).create_infer_request()
    assert nmse(step(request, PROMPT, 0), oracle.logits(expanded, PROMPT)) <= 1e-9


@pytest.mark.parametrize("kind", slow_except(decant("list", "types").stdout.split(), ["Q4_0"]))
def test_the_pipeline_takes_each_type(tmp_path, kind):
    model, expanded = write_typed(tmp_path, kind)
    decant("convert", model, "-o", tmp_path / "out", *NPU)
    check_ways(tmp_path / "out", expanded, UNFOLDED)


@pytest.mark.slow
def test_the_pipeline_takes_mins_as_zero_points(tmp_path):
    model, expanded = write_typed(tmp_path, "Q4_K")
    assert REGROUPED not in decant("convert", model, "-o", tmp_path / "out", "--exact", *NPU).stderr
    check_ways(tmp_path / "out", expanded, UNFOLDED)


def test_a_tied_head_is_stored_once(tmp_path):
    model, _ = write_typed(tmp_path, "Q8_0")
    assert REGROUPED not in decant("convert", model, "-o", tmp_path / "out").stderr
    xml = (tmp_path / "out" / XML).read_text()
    embedding, head = re.findall(rf'element_type="i8" shape="{BLOCKY.vocabulary},[^"]*" offset="(\d+)"', xml)
    assert embedding == head


# ---- Real weights ----


def step(request, ids, past):
    end = past + len(ids)
    inputs = {"input_ids": [ids], "attention_mask": [[1] * end], "position_ids": [range(past, end)]}
    arrays = {name: np.array(rows, np.int64) for name, rows in inputs.items()}
    return request.infer(arrays | {"beam_idx": np.zeros(1, np.int32)})["logits"][0]


def smol(smol_f32, preset):
    return cached_model(f"smollm2-135m-llama.cpp-{preset}", lambda path: oracle.quantize(smol_f32, path, preset))


presets = pytest.mark.parametrize("preset", ["Q8_0", "Q4_0", "Q4_K_M"])


@pytest.mark.slow
@presets
def test_smollm2_answers(tmp_path, smol_f32, preset):
    decant("convert", smol(smol_f32, preset), "-o", tmp_path, *NPU)
    text = call(stock_genai.answer_on_npu, tmp_path, "What is the capital of France?")
    assert text.startswith("The capital of France is Paris.")


@pytest.mark.slow
@presets
def test_smollm2_diverges_no_more_than_llama_cpp(tmp_path, smol_f32, prose, preset):
    """GenAI gives no logits, so this asks the NPU plugin for the same pipeline."""
    model = smol(smol_f32, preset)
    decant("convert", model, "-o", tmp_path / "out", *NPU)
    settings = F32 | {"NPU_USE_NPUW": "YES", "NPUW_LLM": "YES", "NPUW_DEVICES": "CPU"}
    settings |= {"NPUW_LLM_MAX_PROMPT_LEN": 64, "NPUW_LLM_MIN_RESPONSE_LEN": len(prose)}
    request = ov.compile_model(tmp_path / "out" / XML, "NPU", settings).create_infer_request()
    rows = [step(request, prose[:2], 0)[-1], *(step(request, [prose[i]], i)[-1] for i in range(2, len(prose)))]
    oracle.quantize(model, tmp_path / "expanded.gguf", "F32")
    reference = oracle.logits(tmp_path / "expanded.gguf", prose, 256)[1:]
    ours, theirs = mean_kl(np.array(rows), reference), mean_kl(oracle.logits(model, prose, 256)[1:], reference)
    print(f"{preset}: KL divergence {ours:.1e}, against llama.cpp's {theirs:.1e}")
    assert ours <= 1.25 * theirs
