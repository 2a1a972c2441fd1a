"""`--force` replaces an earlier export whole. It touches no other file, and neither does any `-o`."""

import json
import shutil

import openvino as ov
import pytest
from support import ROOT, contents, decant, refusal

RELEASE = ROOT / "tests/releases/c0a4152"
MODEL = {"openvino_model.xml", "openvino_model.bin"}
# As Transformers and Model Server write them.
THEIRS = {
    "config.json": '{"architectures": [], "max_position_embeddings": 8, "model_type": "llama", "vocab_size": 9}',
    "generation_config.json": '{"eos_token_id": 2, "max_length": 8}',
    "tokenizer_config.json": '{"add_bos_token": true, "add_eos_token": false, "chat_template": "Hi"}',
    "chat_template.jinja": "Hi",
    "graph.pbtxt": 'output_stream: "HTTP_RESPONSE_PAYLOAD:output"\nnode: {\n  name: "LLMExecutor"\n}',
    "openvino_tokenizer.xml": '<?xml version="1.0"?>\n<net name="tokenizer" version="11">',
    "openvino_model.xml": "",
}


@pytest.fixture(params=["today's", "the release's"])
def export(request, tmp_path, talker):
    if request.param == "today's":
        decant("convert", talker, "-o", tmp_path / "out")
    else:
        shutil.copytree(RELEASE / "portable", tmp_path / "out")
    return tmp_path / "out"


def test_only_force_overwrites(tiny, export):
    before = contents(export)
    assert "--force" in refusal("convert", tiny, "-o", export, status=1)
    assert contents(export) == before


@pytest.mark.parametrize("form", ["stateful", "genai"])
def test_nothing_of_the_export_before_is_left(tmp_path, tiny, export, form):
    (export / "notes.txt").write_text("mine")
    settings = export / "generation_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_sample": True}))
    decant("convert", tiny, "-o", export, "--form", form, "--force")
    decant("convert", tiny, "-o", tmp_path / "fresh", "--form", form)
    assert contents(export) == contents(tmp_path / "fresh") | {"notes.txt": b"mine"}
    assert not any(path.is_dir() for path in export.iterdir())


def test_a_tokenizer_that_an_earlier_force_left_behind_goes_too(tmp_path, tiny, export):
    decant("convert", tiny, "-o", tmp_path / "alone", "--form", "stateless")
    shutil.copytree(tmp_path / "alone", export, dirs_exist_ok=True)
    decant("convert", tiny, "-o", export, "--form", "stateful", "--force")
    assert contents(export).keys() == MODEL


@pytest.mark.parametrize("name", [*THEIRS, "openvino_model.bin"])
def test_a_file_in_the_way_is_named(tmp_path, talker, name):
    (tmp_path / name).write_text(THEIRS.get(name, "weights"))
    before = contents(tmp_path)
    assert f"{tmp_path / name} is in the way" in refusal("convert", talker, "-o", tmp_path, "--force", status=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", THEIRS)
def test_a_file_that_was_put_in_the_place_of_ours_is_kept(talker, export, name):
    (export / name).write_text(THEIRS[name])
    before = contents(export)
    assert " is in the way" in refusal("convert", talker, "-o", export, "--force", status=1)
    assert contents(export) == before


@pytest.mark.parametrize("form", ["stateful", "genai"])
def test_files_that_are_not_in_the_way_stay(tmp_path, tiny, form):
    """The model has no vocabulary, so its export has no use for most of these names."""
    names = [name for name in THEIRS if name not in MODEL][2 if form == "genai" else 0 :]
    for name in names:
        (tmp_path / name).write_text(THEIRS[name])
    for _ in range(2):
        decant("convert", tiny, "-o", tmp_path, "--form", form, "--force")
    assert {name: (tmp_path / name).read_text() for name in names} == {name: THEIRS[name] for name in names}


def test_a_model_that_openvino_saved_again_is_kept(tmp_path, tiny, export):
    ov.save_model(ov.Core().read_model(export / "openvino_model.xml"), tmp_path / "tuned/openvino_model.xml")
    assert "openvino_model.xml is in the way" in refusal("convert", tiny, "-o", tmp_path / "tuned", "--force", status=1)


def test_a_link_is_kept(tmp_path, talker, export):
    (export / "config.json").rename(tmp_path / "config.json")
    (export / "config.json").symlink_to(tmp_path / "config.json")
    assert "config.json is in the way" in refusal("convert", talker, "-o", export, "--force", status=1)


def test_convert_keeps_its_input(tiny, export):
    model = shutil.copy(tiny, export / "openvino_model.bin")
    assert "openvino_model.bin is in the way" in refusal("convert", model, "-o", export, "--force", status=1)
    assert model.read_bytes() == tiny.read_bytes()


@pytest.mark.parametrize("name", ["model.gguf", "soft", "hard"])
def test_logits_keeps_its_input(tmp_path, tiny, name):
    model = shutil.copy(tiny, tmp_path / "model.gguf")
    (tmp_path / "soft").symlink_to(model)
    (tmp_path / "hard").hardlink_to(model)
    assert f"{name} is a GGUF file" in refusal("logits", model, "--ids", 1, "-o", tmp_path / name, status=1)
    assert model.read_bytes() == tiny.read_bytes()
