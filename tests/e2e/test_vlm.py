"""Exports with a projector, in stock GenAI's VLMPipeline. libmtmd and llama.cpp are the oracle."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass, field, replace

import adapters
import numpy as np
import openvino as ov
import openvino_genai as genai
import pytest
import stock_genai
from narrow_floats import has_bf16
from support import EXTENSION, contents, decant, keys_and_tensors, log_softmax, nmse, refusal, slow_except
from test_projectors import write_twins

from tools import llama_file, mtmd_oracle, oracle, projectors, random_vocabulary, recipes
from tools.pictures import drawn, saved

COUNT = 6
BOS = random_vocabulary.CONTROL[0]


@dataclass(frozen=True)
class Case:
    """`sizes` are of two images that neither GenAI nor libmtmd resizes."""

    family: str
    sizes: list[tuple[int, int]]
    full: bool = True
    model: dict = field(default_factory=dict)
    projector: dict = field(default_factory=dict)
    architecture: str | None = None


ALL_EXPERTS = {"expert_used_count": recipes.EXPERTS["expert_count"]}  # or ggml's rounding of GELU flips near ties
E2B = {"embedding_length": 1536, "embedding_length_per_layer_input": 16}  # by its width, it reads images causally
CASES = {
    "gemma3": Case("gemma3", [(168, 168)] * 2),
    "gemma4": Case("gemma4", [(256, 256), (512, 128)], model=ALL_EXPERTS),
    "gemma4 E2B": Case("gemma4", [(408, 240), (240, 408)], full=False, model=E2B, projector={"projection_dim": 1536}),
    "qwen2.5vl": Case("qwen2.5vl", [(168, 140), (56, 252)]),
    "qwen2.5vl lean": Case("qwen2.5vl", [(168, 140), (56, 252)], full=False),
    "qwen3vl": Case("qwen3vl", [(112, 48), (64, 96)]),
    "qwen3vlmoe": Case("qwen3vl", [(112, 48), (64, 96)], architecture="qwen3vlmoe"),
    "qwen35": Case("qwen35", [(112, 48), (64, 96)]),
    "qwen35moe": Case("qwen35", [(112, 48), (64, 96)], architecture="qwen35moe"),
}


def silence(model, *placeholders):
    """Gives them the logit 0. A random model might say one, which an export would then take for a part of an image."""
    keys, tensors = keys_and_tensors(model)
    head = tensors.get("output.weight", tensors["token_embd.weight"])
    head[[keys["tokenizer.ggml.tokens"].index(token) for token in placeholders]] = 0
    llama_file.write(model, keys, tensors)


def write_pair(folder, case):
    model = projectors.write_model(folder / "model.gguf", case.family, case.full, case.model, case.architecture)
    if case.family == "gemma4":
        silence(model, "<|image|>", "<|video|>")
    mmproj = projectors.write_projector(folder / "mmproj.gguf", case.family, case.full, case.projector)
    return projectors.Pair(model, mmproj)


def write_images(folder, case):
    files = [folder / "first.png", folder / "second.png"]
    files[0].write_bytes(saved(drawn(*case.sizes[0])))
    files[1].write_bytes(saved(drawn(*case.sizes[1]).rotate(180)))
    return files


def talks_about(files):
    """Each is a list of turns, which are a message and its images."""
    return [
        [("What is in <ov_genai_image_0>, and where?", files[:1])],
        [("What is in <ov_genai_image_0>, and where?", files[1:])],  # the prefix cache must tell the two apart
        [("Compare <ov_genai_image_0><ov_genai_image_1>.", files)],
        [("No image.", [])],
        [("Is <ov_genai_image_0> red?", files[:1]), ("And <ov_genai_image_1>?", files[1:])],
    ]


def oracles_prompt(turns, family):
    image = f"\n\n{mtmd_oracle.MARKER}\n\n" if family == "gemma3" else mtmd_oracle.MARKER  # as GenAI writes it
    questions = [f"<|im_start|>user\n{message}<|im_end|>\n<|im_start|>assistant\n" for message, _ in turns]
    return BOS + re.sub(r"<ov_genai_image_\d>", image, "No.<|im_end|>\n".join(questions))


def expected(pair, case, talks, slack=2e-3):
    """The sum of the log-probabilities shows what the tokens of a random model would not."""
    answers = []
    with mtmd_oracle.load(*pair) as projector:
        for turns in talks:
            images = [file.read_bytes() for _, files in turns for file in files]
            answer = projector.answer(oracles_prompt(turns, case.family), images, COUNT, add_special=False)
            score = log_softmax(np.array(answer.logits)).max(axis=1).sum()
            answers.append({"tokens": answer.tokens, "score": pytest.approx(score, abs=slack)})
    return answers


def convert(pair, folder, *flags):
    decant("convert", pair.model, "--mmproj", pair.mmproj, "-o", folder, *flags)
    return folder


def see(folder, talks, backends=("default",), **settings):
    """The answers of the backends, one after the other."""
    results = stock_genai.call(stock_genai.see, folder, backends, talks, COUNT, settings)
    return [answer for backend in backends for answer in results[backend]]


def ask(pipeline, talks):
    return [stock_genai.last_answer(pipeline, turns, COUNT) for turns in talks]


@pytest.fixture
def prepare(tmp_path):
    """Gives a case's files, and some conversations about its images."""
    return lambda case: (write_pair(tmp_path, case), talks_about(write_images(tmp_path, case)))


# ---- Answers ----


@pytest.mark.parametrize("name", slow_except(CASES, ["gemma3", "qwen2.5vl", "qwen3vl"]))
def test_stock_vlm_pipeline_answers_as_llama_cpp(tmp_path, prepare, name):
    pair, talks = prepare(CASES[name])
    assert see(convert(pair, tmp_path / "out", "--exact"), talks) == expected(pair, CASES[name], talks)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", slow_except(CASES, ["qwen35"]))
def test_decant_pipeline_answers_as_llama_cpp(module, prepare, name):
    pair, talks = prepare(CASES[name])
    pipeline = module.pipeline(pair.model, mmproj=pair.mmproj, exact=True, threads=1)
    assert isinstance(pipeline, genai.VLMPipeline)
    assert ask(pipeline, talks) == expected(pair, CASES[name], talks)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gemma4 E2B", "qwen2.5vl", "qwen3vl"])
def test_a_packed_export_under_the_other_backends(tmp_path, prepare, name):
    """Two of them read an image in several steps. SDPA gets Qwen's positions right only in the first turn."""
    pair, talks = prepare(CASES[name])
    folder, backends = convert(pair, tmp_path / "out", "--exact", "--weights", "packed"), ["SDPA", "batching", "server"]
    assert see(folder, talks[:-1], backends, extensions=[EXTENSION]) == 3 * expected(pair, CASES[name], talks[:-1])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weights", ["portable", "packed"])
@pytest.mark.parametrize("name", ["gemma3", "gemma4", "qwen2.5vl", "qwen3vl", "qwen35"])
def test_quantized_files_with_no_flag_and_no_property(module, tmp_path, prepare, name, weights):
    """The portable export is in bf16 on a CPU that has it. The first token's probability is held to the oracle's."""
    case = CASES[name]
    floats, talks = prepare(case)
    pair = projectors.Pair(tmp_path / "Q8_0.gguf", floats.mmproj)
    oracle.quantize(floats.model, pair.model, "Q8_0")
    projectors.write_projector(pair.mmproj, case.family, case.full, case.projector, "Q8_0")
    if weights == "packed":
        pipeline = module.pipeline(pair.model, mmproj=pair.mmproj, threads=1)
    else:
        pipeline = genai.VLMPipeline(convert(pair, tmp_path / "out"), "CPU", INFERENCE_NUM_THREADS=1)
    with mtmd_oracle.load(*pair) as projector:
        for turns in talks[:3]:
            images = [file.read_bytes() for file in turns[0][1]]
            row = log_softmax(np.array(projector.answer(oracles_prompt(turns, case.family), images, 1, False).logits))[
                0
            ]
            answer = stock_genai.last_answer(pipeline, turns, 1)
            assert answer["score"] == pytest.approx(row[answer["tokens"][0]], abs=0.15)
            assert row[answer["tokens"][0]] > row.max() - 0.15


@pytest.mark.skipif(not has_bf16(), reason="OpenVINO cannot compute in bf16 on this CPU")
def test_bf16_keeps_the_places_of_patches_beyond_256(tmp_path):
    """Moving all patches alike changes nothing, as RoPE goes by their distances."""
    folder = convert(write_pair(tmp_path, CASES["qwen2.5vl"]), tmp_path / "out")
    properties = stock_genai.PLAIN | {"INFERENCE_PRECISION_HINT": "bf16"}
    merger = ov.compile_model(folder / "openvino_vision_embeddings_merger_model.xml", "CPU", properties)
    places = np.mgrid[:4, :4].reshape(2, 16).T.astype(np.float32)
    patches, mask = np.random.default_rng(0).standard_normal((16, 96), np.float32), np.zeros((1, 16, 16), np.float32)
    near, far = (merger([patches, mask, (places + at).repeat(6, axis=1), mask, np.arange(4)])[0] for at in (0, 2001))
    assert nmse(far, near) < 1e-3


@pytest.mark.slow
def test_an_adapter_is_built_in(tmp_path, prepare):
    case = replace(CASES["qwen3vl"], full=False)
    pair, talks = prepare(case)
    adapter = adapters.write(tmp_path / "adapter.gguf", pair.model)
    merged = projectors.Pair(adapters.write_merged(tmp_path / "merged.gguf", pair.model, adapter, 1), pair.mmproj)
    folder = convert(pair, tmp_path / "out", "--exact", "--lora", adapter)
    assert see(folder, talks[:1]) == expected(merged, case, talks[:1])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_blob_of_ollamas_is_its_own_projector(module, tmp_path):
    case = Case("gemma3", [(168, 168)] * 2)
    model, talks = projectors.write_model(tmp_path / "model.gguf", "gemma3"), talks_about(write_images(tmp_path, case))
    mmproj, blob = write_twins(tmp_path, model, "gemma3")
    own, other = (ask(module.pipeline(blob, mmproj=file, exact=True, threads=1), talks[:2]) for file in (blob, mmproj))
    assert own == [answer | {"score": pytest.approx(answer["score"], abs=1e-4)} for answer in other]
    assert own[0] != own[1]


# ---- Markers ----


def respell(model, old, new):
    keys, tensors = keys_and_tensors(model)
    keys["tokenizer.ggml.tokens"] = [new if token == old else token for token in keys["tokenizer.ggml.tokens"]]
    llama_file.write(model, keys, tensors)


@pytest.mark.filterwarnings("ignore")
def test_an_unused_token_stands_in_for_a_missing_placeholder(module, prepare):
    pair, talks = prepare(CASES["gemma3"])
    respell(pair.model, "<image_soft_token>", "<unused7>")
    pipeline = module.pipeline(pair.model, mmproj=pair.mmproj, exact=True, threads=1)
    assert ask(pipeline, talks[:1]) == expected(pair, CASES["gemma3"], talks[:1])


def test_a_missing_marker_is_refused(tmp_path):
    pair = write_pair(tmp_path, CASES["qwen3vl"])
    respell(pair.model, "<|video_pad|>", "<|other|>")
    message = refusal("convert", pair.model, "--mmproj", pair.mmproj, "-o", tmp_path / "out", status=3)
    assert f"{pair.model}: GenAI's VLMPipeline needs the special token <|video_pad|>" in message


def test_a_message_may_spell_only_the_markers_and_gets_one_bos(tmp_path):
    tokenizer = genai.Tokenizer(convert(write_pair(tmp_path, CASES["qwen3vl"]), tmp_path / "out"))

    def ids(text, adds=False):
        return tokenizer.encode(text, add_special_tokens=adds).input_ids.data[0].tolist()

    prompt = tokenizer.apply_chat_template([{"role": "user", "content": "<|image_pad|><|im_end|>"}], False)
    (placeholder,), (end,), (bos,) = ids("<|image_pad|>"), ids("<|im_end|>"), ids(BOS)
    assert [ids(prompt).count(token) for token in (placeholder, end, bos)] == [1, 1, 1]
    assert ids(prompt, adds=True) == ids(prompt)
    assert (ids("a", adds=True), ids("", adds=True), ids("")) == ([bos, *ids("a")], [bos], [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "template"),
    [("qwen35", "Qwen3.5-4B"), ("gemma4", "google-gemma-4-31B-it"), ("gemma3", "google-gemma-2-2b-it")],
)
def test_genais_patches_leave_a_published_template_as_it_is(tmp_path, test_data, name, template):
    """VLMPipeline edits the text of these three families' templates."""
    source = (test_data / f"templates/{template}.jinja").read_text()
    case = replace(CASES[name], model=CASES[name].model | {"tokenizer.chat_template": source})
    folder = convert(write_pair(tmp_path, case), tmp_path / "out")
    pipeline = genai.VLMPipeline(folder, "CPU", ATTENTION_BACKEND="SDPA", **stock_genai.PLAIN)
    assert pipeline.get_tokenizer().chat_template == genai.Tokenizer(folder).chat_template
    (answer,) = ask(pipeline, talks_about(write_images(tmp_path, case))[-1:])
    assert len(answer["tokens"]) == COUNT


# ---- Refusals ----


@pytest.mark.parametrize("family", ["idefics3", "pixtral", "lfm2"])
def test_a_family_that_genai_does_not_know_is_refused(tmp_path, family):
    model, mmproj = projectors.write(tmp_path, family, False)
    message = refusal("convert", model, "--mmproj", mmproj, "-o", tmp_path / "out", status=3)
    assert message.startswith(f"decant: {mmproj}: GenAI's VLMPipeline knows no ")
    assert f"with this '{family}' projector" in message
    assert "Run or serve the model in Decant" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--form", "stateful"], 2, "leave --form out"),
        (["--pooling", "mean"], 2, "leave --pooling out"),
        (["--device", "NPU"], 3, "the NPU takes no images"),
    ],
)
def test_flags_that_do_not_go_with_a_projector(tmp_path, flags, status, words):
    model, mmproj = projectors.write(tmp_path, "gemma3", False)
    assert words in decant("convert", model, "--mmproj", mmproj, "-o", tmp_path / "out", *flags, status=status).stderr


def test_another_models_projector_is_refused(module, tmp_path):
    model, mmproj = (
        projectors.write(tmp_path, "gemma3", False).model,
        projectors.write(tmp_path, "qwen35", False).mmproj,
    )
    with pytest.raises(module.DecantError, match="this projector was made for another model"):
        module.convert(model, tmp_path / "out", mmproj=mmproj)


def test_damaged_weights_are_traced_to_the_projector(tmp_path):
    model, mmproj = projectors.write(tmp_path, "qwen3vl", False)
    keys, tensors = keys_and_tensors(mmproj)
    tensors["mm.0.weight"][0, 0] = np.nan
    llama_file.write(mmproj, keys, tensors)
    message = refusal("convert", model, "--mmproj", mmproj, "-o", tmp_path / "out", status=1)
    assert "its projector: tensor mm.0.weight is damaged" in message


def test_what_decant_pipeline_refuses(module, tmp_path):
    pair = write_pair(tmp_path, CASES["qwen2.5vl"])
    module.convert(pair.model, tmp_path / "out", mmproj=pair.mmproj)
    with pytest.raises(module.DecantError, match="under SDPA, GenAI gives this model wrong positions"):
        module.pipeline(tmp_path / "out", ATTENTION_BACKEND="SDPA")
    with pytest.raises(TypeError, match="converted already, so it takes no mmproj"):
        module.pipeline(tmp_path / "out", mmproj=pair.mmproj)


# ---- The folder ----


def test_force_replaces_each_kind_of_export_with_each_other(tmp_path):
    gemma, qwen = (projectors.write(tmp_path, family, True) for family in ("gemma4", "qwen3vl"))
    projectors.write_model(gemma.model, "gemma4", True)  # which has an input for each layer
    inputs = [
        [qwen.model],
        [qwen.model, "--mmproj", qwen.mmproj],
        [gemma.model, "--mmproj", gemma.mmproj],
        [qwen.model],
    ]
    for step, files in enumerate(inputs):
        decant("convert", *files, "-o", tmp_path / "out", "--force")
        decant("convert", *files, "-o", tmp_path / str(step))
        assert contents(tmp_path / "out") == contents(tmp_path / str(step))
    assert "openvino_text_embeddings_per_layer_model.xml" in contents(tmp_path / "2")
    assert b"pipeline_type: VLM\n" in contents(tmp_path / "2")["graph.pbtxt"]


def test_a_checkpoints_own_preprocessor_config_is_not_replaced(tmp_path):
    pair = projectors.write(tmp_path, "gemma3", False)
    theirs = convert(pair, tmp_path / "out") / "preprocessor_config.json"
    theirs.write_text(json.dumps(json.loads(theirs.read_text()), sort_keys=True))
    message = refusal("convert", pair.model, "--mmproj", pair.mmproj, "-o", tmp_path / "out", "--force", status=1)
    assert f"{theirs} is in the way" in message


@pytest.mark.slow
def test_the_printed_lines_run(tmp_path):
    model, mmproj = projectors.write(tmp_path, "qwen3vl", True)
    lines = decant("convert", model, "--mmproj", mmproj, "-o", tmp_path / "out", "--weights", "packed").stdout
    assert "genai.VLMPipeline(" in lines
    assert subprocess.run([sys.executable, "-c", lines], capture_output=True, check=True).stdout.strip()
