"""Vision encoders of every kind against libmtmd, on random weights and on SmolVLM's; and those that are refused."""

import ctypes
import json
import re
from functools import cache

import numpy as np
import pytest
from encoding import projector_for
from library import BAD_INPUT, UNSUPPORTED, Refusal, api, opened
from support import decant, keys_and_tensors, nmse, refusal, slow_except

import gguf
from tools import llama_file, mtmd_oracle, ollama_vision, projectors, smolvlm
from tools.pictures import drawn, saved
from tools.projectors import FAMILIES

BOUND = 1e-5

# The first has ragged windows and several tiles. The last has fewer patches across than a table that is resized.
IMAGES = [saved(drawn(*size)) for size in [(310, 170), (64, 64), (20, 330)]]
IMAGE = IMAGES[0]


@pytest.fixture(scope="module")
def model_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return cache(lambda family: projectors.write_model(folder / f"{family}.gguf", family))


def in_libmtmd(model, mmproj, images=(IMAGE,)):
    with mtmd_oracle.load(model, mmproj) as oracle:
        return [oracle.embeddings(image) for image in images]


def in_decant(module, model, mmproj, images=(IMAGE,), **options):
    with projector_for(module, model, mmproj, **options) as encode:
        return [encode(image) for image in images]


def worst(ours, references):
    return max(nmse(*pair) for pair in zip(ours, references, strict=True))


def default_bound(files, reference):
    """Where libmtmd rounds activations, our error may be a quarter more than its own on the same files."""
    return max(BOUND, 1.25 * worst(in_libmtmd(*files), reference))


def changed(path, family, keys=None, tensors=None, full=True):
    """A projector whose keys and tensors no longer need to agree. None removes one."""
    own = projectors.keys_of(family, full)
    all_tensors = projectors.tensors_of(family, own, full) | (tensors or {})
    kept = {name: tensor for name, tensor in all_tensors.items() if tensor is not None}
    return projectors.write_tensors(path, projectors.keys_of(family, full, keys), kept)


def expanded(source, target):
    """The same weights as F32."""
    reader = gguf.GGUFReader(source)
    keys = {name: field.contents() for name, field in reader.fields.items() if not name.startswith("GGUF.")}
    llama_file.write(target, keys, {each.name: gguf.dequantize(each.data, each.tensor_type) for each in reader.tensors})
    return target


# ---- Each kind ----


@pytest.mark.parametrize("full", [True, False], ids=["full", "lean"])
@pytest.mark.parametrize("family", FAMILIES)
def test_embeddings_are_libmtmds(module, tmp_path, model_of, family, full):
    """One compiled model takes each size in turn."""
    files = model_of(family), projectors.write_projector(tmp_path / "mmproj.gguf", family, full)
    references = in_libmtmd(*files, IMAGES)
    assert worst(in_decant(module, *files, IMAGES, exact=True), references) <= BOUND
    assert worst(in_decant(module, *files, IMAGES), references) <= BOUND


@pytest.mark.parametrize("options", [{"weights": "portable"}, {"no_fusion": True}, {"cpu": "scalar"}], ids=str)
@pytest.mark.parametrize("family", slow_except(FAMILIES, quick=["qwen2.5vl"]))
def test_other_ways_to_run(module, tmp_path, model_of, family, options):
    files = model_of(family), projectors.write_projector(tmp_path / "mmproj.gguf", family, True)
    assert worst(in_decant(module, *files, IMAGES, exact=True, **options), in_libmtmd(*files, IMAGES)) <= BOUND


@pytest.mark.parametrize("matrix_type", ["Q8_0", "F16", pytest.param("BF16", marks=pytest.mark.slow)])
@pytest.mark.parametrize("family", slow_except(FAMILIES, quick=["qwen3vl", "gemma3"]))
def test_narrow_weights(module, tmp_path, model_of, family, matrix_type):
    files = model_of(family), projectors.write_projector(tmp_path / "mmproj.gguf", family, True, None, matrix_type)
    reference = in_libmtmd(files[0], expanded(files[1], tmp_path / "expanded.gguf"))
    assert worst(in_decant(module, *files, exact=True), reference) <= BOUND
    assert worst(in_decant(module, *files), reference) <= default_bound(files, reference)


@pytest.mark.parametrize(
    ("family", "head", "inner"), [("qwen35", 72, 4304), pytest.param("qwen2.5vl", 80, 3420, marks=pytest.mark.slow)]
)
def test_published_heads_and_widths_that_are_no_whole_blocks(module, tmp_path, model_of, family, head, inner):
    sizes = {"embedding_length": 4 * head, "feed_forward_length": inner, "block_count": 2}
    files = model_of(family), projectors.write_projector(tmp_path / "mmproj.gguf", family, True, sizes, "F16")
    assert worst(in_decant(module, *files), in_libmtmd(*files)) <= BOUND


@pytest.mark.parametrize("family", ["idefics3", "gemma3", "qwen2.5vl"])
def test_old_files_swap_up_and_down(module, tmp_path, model_of, family):
    keys = projectors.keys_of(family, True)
    tensors = projectors.tensors_of(family, keys, True)
    new = projectors.write_tensors(tmp_path / "new.gguf", keys, tensors)
    other = {"ffn_up": "ffn_down", "ffn_down": "ffn_up"}
    swapped = {".".join(other.get(part, part) for part in name.split(".")): each for name, each in tensors.items()}
    old = projectors.write_tensors(tmp_path / "old.gguf", keys | {"feed_forward_length": 0}, swapped)
    ours = in_decant(module, model_of(family), old)
    assert np.array_equal(ours, in_decant(module, model_of(family), new))
    assert worst(ours, in_libmtmd(model_of(family), old)) <= BOUND


SPARE = np.ones(8, np.float32)
AUDIO = {"clip.has_audio_encoder": True, "clip.audio.projector_type": "gemma4a", "clip.projector_type": None}


@pytest.mark.parametrize(
    ("family", "keys", "tensors"),
    [
        ("gemma4", AUDIO | {"clip.vision.projector_type": "gemma4v"}, ["a.blk.0.ln1.weight", "mm.a.fc.weight"]),
        ("qwen2.5vl", AUDIO | {"clip.projector_type": "qwen2.5o"}, ["a.conv1d.1.weight"]),
        ("lfm2", {}, ["v.blk.3.ln1.weight"]),
    ],
)
def test_audio_and_a_layer_that_does_not_run_are_left_alone(module, tmp_path, model_of, family, keys, tensors):
    plain = changed(tmp_path / "plain.gguf", family)
    larger = changed(tmp_path / "larger.gguf", family, keys, dict.fromkeys(tensors, SPARE))
    assert np.array_equal(*(in_decant(module, model_of(family), mmproj) for mmproj in (plain, larger)))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_layers_are_one_chain(module, tmp_path, model_of, family):
    """A model's own options, which would be refused here, do not reach its encoder."""
    dumps = []
    dump = dict(module._native.Options._fields_)["dump"]
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)
    keep = callback(lambda user, step, text: dumps.append(text.decode()))
    options = {"dump_after": "chain", "dump": ctypes.cast(keep, dump), "attention": "sdpa", "cache_type_k": "q8_0"}
    in_decant(module, model_of(family), changed(tmp_path / "mmproj.gguf", family), [], **options)
    (text,) = dumps
    layers, *after_merging = map(int, re.findall(r'DecantChain .* links="(\d+)"', text))
    assert layers > 2 * projectors.NEEDED["block_count"]
    assert set(after_merging) <= {1}


# ---- Real weights ----

REAL_IMAGES = {
    "square": drawn(300, 300),
    "wide": drawn(640, 200),
    "tiny": drawn(3, 2),
    "grey": drawn(200, 260, "L"),
    "transparent": drawn(256, 180, "RGBA"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_IMAGES)
def test_smolvlm_gives_libmtmds_embeddings(module, name):
    files, images = (smolvlm.model("Q8_0"), smolvlm.mmproj("F32", smolvlm.ONE_TILE)), [saved(REAL_IMAGES[name])]
    assert worst(in_decant(module, *files, images, exact=True), in_libmtmd(*files, images)) <= BOUND


@pytest.mark.slow
@pytest.mark.parametrize("matrix_type", ["Q8_0", "F16"])
def test_smolvlm_by_default_is_as_near_as_libmtmd(module, tmp_path, matrix_type):
    files = smolvlm.model("Q8_0"), smolvlm.mmproj(matrix_type, smolvlm.ONE_TILE)
    reference = in_libmtmd(files[0], expanded(files[1], tmp_path / "expanded.gguf"))
    assert worst(in_decant(module, *files), reference) <= default_bound(files, reference)


# ---- Ollama's files ----


def write_twins(folder, model, family):
    """A plain projector, and the model with that bundled."""
    dialect = ollama_vision.FAMILIES[family]
    keys = projectors.keys_of(family, True, dialect.keys)
    tensors = projectors.tensors_of(family, keys, True)
    model_keys, model_tensors = keys_and_tensors(model)
    if family == "pixtral":
        token = model_keys["tokenizer.ggml.tokens"].index("[IMG_BREAK]")
        tensors["v.token_embd.img_break"] = model_tensors["token_embd.weight"][token]
    plain = model_keys["general.architecture"]
    own_keys = {name.replace(f"{plain}.", f"{dialect.architecture}."): value for name, value in model_keys.items()}
    own_keys.pop("qwen3vl.n_deepstack_layers", None)
    more_keys, more_tensors = ollama_vision.bundled(family, keys, tensors)
    llama_file.write(folder / "blob", own_keys | more_keys, model_tensors | more_tensors)
    return projectors.write_tensors(folder / "mmproj.gguf", keys, tensors), folder / "blob"


def has_projector(path):
    with opened(path) as model:
        return api.model_has_projector(model)


@pytest.mark.parametrize("family", ollama_vision.FAMILIES)
def test_a_blobs_own_encoder_is_used(module, tmp_path, model_of, family):
    mmproj, blob = write_twins(tmp_path, model_of(family), family)
    assert has_projector(blob)
    assert not has_projector(model_of(family))
    assert worst(in_decant(module, blob, None), in_libmtmd(model_of(family), mmproj)) <= BOUND
    assert "cannot read images" not in decant("inspect", blob).stdout


def test_a_blob_whose_encoder_is_not_supported(module, tmp_path, fixture):
    keys, tensors = keys_and_tensors(fixture("llama4", False))
    llama_file.write(tmp_path / "blob", keys, tensors | {"v.class_embedding": SPARE})
    assert not has_projector(tmp_path / "blob")
    with pytest.raises(Refusal, match="the vision encoder of 'llama4' is not supported"):
        in_decant(module, tmp_path / "blob", None)
    described = json.loads(decant("inspect", tmp_path / "blob", "--json").stdout)
    assert "cannot read images" in described["warnings"][0]


# ---- Refusals ----

ONLY_AUDIO = AUDIO | {"clip.has_vision_encoder": False}
NAN = np.array([np.nan], np.float32)
FAULTS = {
    "another kind": ("idefics3", {"clip.projector_type": "internvl"}, {}, UNSUPPORTED, "kind 'internvl' are not"),
    "audio": ("gemma4", ONLY_AUDIO, {}, UNSUPPORTED, "of the kind 'gemma4a', is for audio"),
    "no kind": ("idefics3", {"clip.projector_type": None}, {}, BAD_INPUT, "key clip.projector_type is missing"),
    "no heads": ("lfm2", {"attention.head_count": 0}, {}, BAD_INPUT, "key clip.vision.attention.head_count is 0"),
    "odd heads": ("pixtral", {"attention.head_count": 16}, {}, BAD_INPUT, "heads of 6 cannot turn"),
    "uneven heads": ("gemma4", {"attention.head_count_kv": 3}, {}, UNSUPPORTED, "attention.head_count_kv"),
    "no epsilon": ("gemma3", {"attention.layer_norm_epsilon": None}, {}, BAD_INPUT, "layer_norm_epsilon is missing"),
    "no windows": ("qwen2.5vl", {"n_wa_pattern": None}, {}, BAD_INPUT, "n_wa_pattern is missing"),
    "two activations": ("idefics3", {"clip.use_silu": True}, {}, BAD_INPUT, "are both true"),
    "another width": ("lfm2", {"embedding_length": 64}, {}, BAD_INPUT, "tensor v.patch_embd.weight has shape"),
    "fewer layers": ("gemma3", {"block_count": 2}, {}, UNSUPPORTED, "tensor v.blk.2."),
    "unused": ("idefics3", {}, {"v.class_embd": SPARE}, UNSUPPORTED, "tensor v.class_embd is not part"),
    "first bias": ("idefics3", {}, {"v.blk.0.attn_v.bias": None}, BAD_INPUT, "v.blk.0.attn_v.bias is missing"),
    "last gate": ("pixtral", {}, {"v.blk.2.ffn_gate.weight": None}, BAD_INPUT, "v.blk.2.ffn_gate.weight is missing"),
    "no merger": ("pixtral", {}, {"mm.patch_merger.weight": None}, BAD_INPUT, "mm.patch_merger.weight is missing"),
    "no row break": ("pixtral", {}, {"v.token_embd.img_break": None}, BAD_INPUT, "img_break is missing"),
    "one frame": ("qwen35", {}, {"v.patch_embd.weight.1": None}, BAD_INPUT, "v.patch_embd.weight.1 is missing"),
    "no limit": ("gemma4", {}, {"v.blk.1.ffn_up.input_max": NAN}, BAD_INPUT, "input_max must be one F32 number"),
}


def refused(module, model, mmproj, images=()):
    with pytest.raises(Refusal) as caught:
        in_decant(module, model, mmproj, images)
    assert str(caught.value).startswith(f"{mmproj or model}: ")
    return caught.value


@pytest.mark.parametrize("case", FAULTS)
def test_a_bad_projector_is_refused_and_inspect_says_why(module, tmp_path, model_of, case):
    family, keys, tensors, status, cause = FAULTS[case]
    mmproj = changed(tmp_path / "mmproj.gguf", family, keys, tensors)
    error = refused(module, model_of(family), mmproj)
    assert cause in str(error)
    assert error.status == status
    problem = json.loads(decant("inspect", mmproj, "--json").stdout)["problems"][0]
    assert cause in problem["message"]
    assert problem["part"] == "projector"


@pytest.mark.parametrize(
    ("family", "model", "changes", "cause"),
    [
        ("idefics3", "idefics3", {"projection_dim": 96}, "embeddings of 96, and the model's are of 64"),
        ("qwen3vl", "qwen35", {}, "feeds 2 DeepStack layers, and the model has 0"),
        ("qwen35", "qwen3vl", {}, "feeds 0 DeepStack layers, and the model has 2"),
        ("gemma3", "gemma4", {}, "lacks the marker <start_of_image>"),
    ],
)
def test_a_projector_for_another_model_is_refused(module, tmp_path, model_of, family, model, changes, cause):
    error = refused(
        module, model_of(model), projectors.write_projector(tmp_path / "mmproj.gguf", family, True, changes)
    )
    assert "made for another model" in str(error)
    assert cause in str(error)
    assert error.status == BAD_INPUT


def test_a_model_and_its_projector_are_not_taken_for_each_other(module, tmp_path, model_of):
    model, mmproj = model_of("gemma3"), changed(tmp_path / "mmproj.gguf", "gemma3")
    assert "no projector" in str(refused(module, model, model))
    assert "no vision encoder" in str(refused(module, model, None))
    assert "a vision projector" in refusal("run", mmproj, "-p", "a", status=3)
    assert "Nothing stops this projector from running" in decant("inspect", mmproj).stdout


def test_a_key_that_an_override_adds_to_a_projector_is_checked(tmp_path):
    mmproj = changed(tmp_path / "mmproj.gguf", "qwen35", full=False)
    assert not decant("inspect", mmproj, "--override-kv", "clip.vision.image_max_pixels=int:9000").stderr
    assert "changes nothing" in decant("inspect", mmproj, "--override-kv", "clip.vision.max_pixels=int:9000").stderr


def test_embeddings_that_are_not_finite_are_an_error(module, tmp_path, model_of):
    damaged = {"v.blk.1.ln2.weight": np.full(96, np.inf, np.float32)}
    mmproj = changed(tmp_path / "mmproj.gguf", "idefics3", tensors=damaged)
    assert "embeddings are not finite" in str(refused(module, model_of("idefics3"), mmproj, [IMAGE]))


def test_an_image_longer_than_the_table_of_positions_is_refused(module, tmp_path, model_of):
    files = model_of("gemma4"), changed(tmp_path / "mmproj.gguf", "gemma4")
    assert "has positions for 512" in str(refused(module, *files, [saved(drawn(6000, 40))]))
