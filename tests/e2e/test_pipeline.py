"""decant.pipeline and packed exports: Decant's kernels inside stock OpenVINO GenAI."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import openvino as ov
import openvino_genai as genai
import pytest
import vocabularies
from narrow_floats import has_bf16
from stock_genai import backend_settings, padded
from support import BLOCKY, decant, logits, nmse, random_ids, slow_except, write_tiny
from test_genai import (
    ENCODERS,
    GENERATORS,
    LIMIT,
    PROMPTS,
    QUESTIONS,
    TEXTS,
    embedder,
    expected_vectors,
    unit,
    with_vocabulary,
)

from tools import oracle, smollm2

TYPICAL = ["gemma2", "qwen35"]  # SDPA with a soft-cap, and a paged hybrid


def generate(pipeline, inputs, **config):
    if isinstance(inputs, list):
        inputs = ov.Tensor(np.array([inputs]))
    return pipeline.generate(inputs, max_new_tokens=10, ignore_eos=True, **config).tokens


def commands_rows(model, prompt, tokens, *flags):
    """The command's logits for each of those tokens of an answer."""
    return logits(model, prompt + tokens[:-1], "-t", 1, *flags)[len(prompt) - 1 :]


def check_exact(pipeline, model, prompts=PROMPTS):
    """Each prompt by itself, and then all in a batch."""
    alone = [generate(pipeline, prompt)[0] for prompt in prompts]
    for prompt, tokens in zip(prompts, alone, strict=True):
        assert tokens == commands_rows(model, prompt, tokens, "--exact").argmax(axis=1).tolist()
    assert generate(pipeline, padded(prompts)) == alone


def check_nearly_greedy(pipeline, model, prompt, slack):
    """A token may fall to the other side of a near tie."""
    (tokens,) = generate(pipeline, prompt)
    rows = commands_rows(model, prompt, tokens)
    assert max(rows.max(axis=1) - rows[range(len(tokens)), tokens]) <= slack * rows.std()


def require_bf16(backend):
    """OpenVINO can emulate it, but not in paged attention."""
    is_native = "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    if not (has_bf16() if backend == "SDPA" else is_native):
        pytest.skip(f"OpenVINO cannot compute {backend} in bf16 on this CPU")


@pytest.fixture
def quantized(tmp_path):
    """With a head that is its embeddings."""
    sizes = dataclasses.replace(BLOCKY, vocabulary=2000, context=1024)
    oracle.quantize(
        write_tiny(tmp_path / "f32.gguf", None, {"output.weight": None}, sizes), tmp_path / "q.gguf", "Q4_K_M"
    )
    return tmp_path / "q.gguf"


pytestmark = pytest.mark.filterwarnings("ignore:the file has no vocabulary", "ignore:no token ends an answer")


# ---- Random weights ----


@pytest.mark.parametrize("name", slow_except(GENERATORS, TYPICAL))
def test_every_architecture(module, fixture, name):
    check_nearly_greedy(module.pipeline(fixture(name), threads=1), fixture(name), PROMPTS[0], slack=0.01)
    check_exact(module.pipeline(fixture(name), exact=True, threads=1), fixture(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", GENERATORS)
def test_every_architecture_as_a_lean_file_under_sdpa(module, fixture, name):
    model = fixture(name, False)
    check_exact(module.pipeline(model, exact=True, threads=1, attention="sdpa"), model)


@pytest.mark.parametrize("backend", ["SDPA", "default", "batching"])
def test_long_prompts(module, quantized, backend):
    """Their rows' numbers take two bytes, and some steps sample no row."""
    pipeline = module.pipeline(quantized, exact=True, threads=1, **backend_settings(backend))
    check_exact(pipeline, quantized, [random_ids(600, 1), random_ids(300, 2)])


@pytest.mark.parametrize("backend", ["SDPA", "PA"])
def test_rows_keep_their_numbers_in_bf16(module, quantized, backend):
    require_bf16(backend)
    pipeline = module.pipeline(quantized, threads=1, INFERENCE_PRECISION_HINT="bf16", ATTENTION_BACKEND=backend)
    check_nearly_greedy(pipeline, quantized, random_ids(500, 1), slack=0.2)


def test_a_draft_from_the_prompt_changes_no_token(module, quantized):
    """Here GenAI samples several rows of a sequence."""
    prompt = random_ids(10, 1) * 4
    expected = generate(module.pipeline(quantized, exact=True, threads=1), prompt)
    pipeline = module.pipeline(quantized, exact=True, threads=1, prompt_lookup=True)
    assert generate(pipeline, prompt, num_assistant_tokens=4, max_ngram_size=2) == expected


def from_the_file(module, model, folder):
    return module.pipeline(model, exact=True, threads=1, context_length=512)


def from_a_default_export(module, model, folder):
    decant("convert", model, "-o", folder, "--exact", "-c", 512)
    return genai.LLMPipeline(folder, "CPU", INFERENCE_PRECISION_HINT="f32")


def from_a_paged_export(module, model, folder):
    decant("convert", model, "-o", folder, "--exact", "-c", 512, "--attention", "paged")
    return module.pipeline(folder, threads=1)


@pytest.mark.parametrize("name", slow_except(["lfm2", "qwen35", "falcon-h1"], ["lfm2"]))
@pytest.mark.parametrize("load", [from_the_file, from_a_default_export, from_a_paged_export])
def test_a_recurrent_model_answers_a_repeated_prompt_alike(module, fixture, tmp_path, name, load):
    """At this length GenAI's prefix caching would give the last token to a state that has it already."""
    pipeline, prompt = load(module, fixture(name), tmp_path), random_ids(256, 1)
    (first,) = generate(pipeline, prompt)
    assert first == commands_rows(fixture(name), prompt, first, "--exact", "-c", 512).argmax(axis=1).tolist()
    assert generate(pipeline, prompt) == [first]


def test_suppressed_tokens_are_never_picked(module, tmp_path):
    keys = vocabularies.keys_of("llama", "abc", with_bytes=True)
    keys["tokenizer.ggml.suppress_tokens"] = [id for id in range(len(keys["tokenizer.ggml.tokens"])) if id % 7]
    model = with_vocabulary(tmp_path, "gemma2", keys)
    (tokens,) = generate(module.pipeline(model, exact=True, threads=1), PROMPTS[1])
    rows = commands_rows(model, PROMPTS[1], tokens, "--exact")
    assert tokens == (7 * rows[:, ::7].argmax(axis=1)).tolist()


# ---- Where the weights are ----


def test_the_weights_stay_in_the_file(module, quantized, tmp_path, monkeypatch):
    model = quantized.rename(tmp_path / 'a "q" & ü\n.gguf')
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path)
    pipeline = module.pipeline(model.name, exact=True, threads=1)
    assert not list((tmp_path / "temporary").iterdir())
    check_exact(pipeline, model)

    def mapped_bytes(part):
        lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if part in line]
        return sum(int(end, 16) - int(start, 16) for start, end in (line.split()[0].split("-") for line in lines))

    assert 0.95 < mapped_bytes('"q"') / model.stat().st_size < 1.2
    assert mapped_bytes(f"{tmp_path}/temporary") < 0.05 * model.stat().st_size


def test_shards(module, quantized, tmp_path, llama_programs):
    split = [llama_programs / "llama-gguf-split", "--split-max-tensors", "8", quantized, tmp_path / "part"]
    subprocess.run(split, check=True, capture_output=True)
    check_exact(module.pipeline(tmp_path / "part-00002-of-00003.gguf", exact=True, threads=1), quantized)


@pytest.mark.parametrize(("change", "words"), [(b"GGUF", "the file has changed"), (b"text", "not a GGUF file")])
def test_a_linked_folder_reads_only_its_own_file(module, quantized, tmp_path, change, words):
    module.export._write_folder("model_link", quantized, None, tmp_path / "linked", {})
    quantized.write_bytes(change + quantized.read_bytes()[4:] + bytes(32))
    with pytest.raises(RuntimeError, match=words):
        module.pipeline(tmp_path / "linked")


def test_a_packed_folder_has_tied_embeddings_once(module, quantized, tmp_path):
    module.convert(quantized, tmp_path / "out", weights="packed", exact=True)
    assert (tmp_path / "out/openvino_model.bin").stat().st_size <= 1.03 * quantized.stat().st_size
    check_exact(module.pipeline(tmp_path / "out", threads=1), quantized)


def test_another_device_gets_portable_weights(module, quantized):
    """AUTO takes the CPU here."""
    check_exact(module.pipeline(quantized, "AUTO:CPU", exact=True), quantized)
    assert str(quantized) not in Path("/proc/self/maps").read_text()


# ---- Refusals ----


def test_refusals(module, tiny, tmp_path):
    with pytest.raises(module.DecantError, match=r"packed weights run only on the CPU"):
        module.pipeline(tiny, "GPU", weights="packed")
    with pytest.raises(module.DecantError, match=r"adapters would not act"):
        module.pipeline(tiny, weights="packed", adapters=genai.AdapterConfig())
    with pytest.raises(module.DecantError, match=r"holds no export"):
        module.pipeline(tmp_path)
    with pytest.raises(TypeError, match=r"converted already, so it takes no exact"):
        module.pipeline(tmp_path, exact=True)
    damaged = write_tiny(tmp_path / "nan.gguf", None, {"output_norm.weight": np.full(64, np.nan, np.float32)})
    with pytest.raises(module.DecantError, match=r"tensor output_norm.weight is damaged"):
        module.pipeline(damaged)


def test_what_needs_paging_names_the_obstacle(module, fixture):
    with pytest.raises(module.DecantError, match=r"cannot be paged: paged attention has no soft-cap"):
        module.pipeline(fixture("gemma2"), prompt_lookup=True)
    with pytest.raises(module.DecantError, match=r"turn enable_prefix_caching off"):
        module.pipeline(fixture("lfm2"), **backend_settings("server"))


def test_a_file_fills_no_model_cache(module, tiny, tmp_path):
    with pytest.warns(UserWarning, match="CACHE_DIR is left out"):
        module.pipeline(tiny, CACHE_DIR=str(tmp_path / "cache"))
    assert not (tmp_path / "cache").exists()


def test_arguments_as_people_type_them(module, quantized, monkeypatch):
    monkeypatch.setenv("HOME", str(quantized.parent))
    check_exact(module.pipeline("~/q.gguf", "cpu", exact=True, threads=None, adapters=None), quantized)
    module.convert("~/q.gguf", "~/out", exact=True, device="cpu")
    assert (quantized.parent / "out/openvino_model.xml").exists()
    check_exact(module.pipeline("~/out"), quantized)


def test_without_genai_the_extra_is_named(module, tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_genai", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[genai\]"):
        module.pipeline(tiny)


# ---- Embeddings ----


@pytest.mark.parametrize("name", slow_except(ENCODERS, ["bert"]))
def test_embeddings(module, tmp_path, name):
    model = embedder(tmp_path, name)
    vectors = module.pipeline(model, threads=1).embed_documents(TEXTS)
    assert nmse(np.array(vectors), unit(expected_vectors(model, "UNSPECIFIED"))) <= 1e-5


def test_an_encoder_with_no_pooling_gives_the_mean(module, tmp_path):
    model = embedder(tmp_path, "bert")
    vectors = module.pipeline(model, pooling="none", attention="sdpa", normalize=False).embed_documents(TEXTS)
    assert nmse(np.array(vectors), expected_vectors(model, "MEAN")) <= 1e-5


# ---- The lines that `convert` prints ----

CASES = [f"{kind} {weights}" for kind in ("embedder", "generator", "stateless") for weights in ("packed", "portable")]


@pytest.mark.parametrize("case", slow_except(CASES, ["embedder packed", "generator packed"]))
def test_the_printed_lines_run(site, talker, tmp_path, case):
    """In a new process, where GenAI has not met the extension."""
    kind, weights = case.split()
    model = embedder(tmp_path, "bert") if kind == "embedder" else talker
    form = "stateless" if kind == "stateless" else "genai"
    printed = decant("convert", model, "-o", tmp_path / 'it\'s \\ "é"', "--weights", weights, "--form", form).stdout
    lines = [line for line in printed.splitlines() if not line.startswith("ovms")]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, "-c", "\n".join(lines)], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert bool(done.stdout) == (form == "genai")
    assert ("--weights packed is faster" in printed) == (weights == "portable")
    assert ("ovms" in printed) == (weights == "portable" and form == "genai")


# ---- SmolLM2 ----


@pytest.fixture(scope="module")
def smol():
    return smollm2.model("Q8_0")


@pytest.mark.parametrize("backend", slow_except(["default", "SDPA", "batching"], ["default"]))
def test_the_commands_answers(module, smol, backend):
    flags = "--exact", "--temp", 0, "-n", LIMIT, "-t", 1
    answers = [decant("run", smol, *flags, "-p", each).stdout[:-1] for each in QUESTIONS]
    assert "Paris" in answers[0]
    pipeline = module.pipeline(smol, exact=True, threads=1, **backend_settings(backend))
    assert [pipeline.generate(each, max_new_tokens=LIMIT) for each in QUESTIONS] == answers
    assert pipeline.generate(QUESTIONS, max_new_tokens=LIMIT).texts == answers

    beams = pipeline.generate(QUESTIONS[:1], max_new_tokens=7, num_beams=2, num_return_sequences=2).texts
    assert beams[0] != beams[1]
    assert beams[0].endswith("Paris.")
    assert answers[0].startswith(beams[0])

    anything = genai.StructuredOutputConfig(regex=r"[ -~]*")
    assert pipeline.generate(QUESTIONS[0], max_new_tokens=LIMIT, structured_output_config=anything) == answers[0]
    schema = {"type": "object", "properties": {"city": {"enum": ["Rome", "Paris"]}}, "required": ["city"]}
    structure = genai.StructuredOutputConfig(json_schema=json.dumps(schema))
    text = pipeline.generate(QUESTIONS[0], max_new_tokens=40, structured_output_config=structure)
    assert json.loads(text) == {"city": "Paris"}


@pytest.mark.parametrize("case", slow_except(["f32 PA", "f32 SDPA", "bf16 PA", "bf16 SDPA"], ["f32 PA"]))
def test_the_commands_tokens_with_int8_activations(module, smol, prose, case):
    precision, backend = case.split()
    if precision == "bf16":
        require_bf16(backend)
    pipeline = module.pipeline(smol, threads=1, INFERENCE_PRECISION_HINT=precision, ATTENTION_BACKEND=backend)
    check_nearly_greedy(pipeline, smol, prose[:64], slack=0.1)
