"""Models named hf:OWNER/REPO[:QUANT], and `make test-hub`, against a mock of the hub."""

import json
import runpy
import subprocess
import sys

import pytest
from mock_hub import MockHub
from support import ROOT, TINY, decant

import gguf
from tools import llama_file, smollm2

SCRIPT = runpy.run_path(ROOT / "python/decant/hub.py")
TABLE = ROOT / "tests/hub/checkpoints.txt"


@pytest.fixture
def hub(tmp_path):
    with MockHub(tmp_path / "hf") as server:
        yield server


def inspect(hub, name, **environment):
    return json.loads(decant("inspect", name, "--json", env=hub.environment | environment).stdout)


def complaint(hub, name, **environment):
    done = decant("inspect", name, status=1, env=hub.environment | environment)
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


def test_a_model_is_downloaded_once_and_then_works_offline(hub, tiny):
    hub.repositories["me/tiny"] = {"t-Q8_0.gguf": b"other", "t-Q4_K_M.gguf": tiny.read_bytes(), "README.md": b"hi"}
    first = inspect(hub, "hf:me/tiny")
    assert first["path"].endswith("/t-Q4_K_M.gguf")
    assert inspect(hub, "hf:me/tiny:q4_k_m") == first
    hub.down = True
    assert inspect(hub, "hf:me/tiny") == first
    assert "cannot download it" in complaint(hub, "hf:me/tiny:Q8_0")
    assert hub.downloads == ["t-Q4_K_M.gguf"]


def test_all_shards_are_downloaded(tmp_path, hub):
    tensors = llama_file.random_tensors(TINY, 1)
    writer = gguf.GGUFWriter(tmp_path / "t-F32.gguf", "llama", split_max_tensors=8)
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    hub.repositories["me/split"] = {f"F32/{shard.name}": shard.read_bytes() for shard in tmp_path.glob("*.gguf")}
    assert [tensor["name"] for tensor in inspect(hub, "hf:me/split:F32")["tensors"]] == list(tensors)
    assert len(hub.downloads) == 3


def test_the_clients_token_opens_a_private_repository(hub, tiny):
    hub.repositories["me/private"], hub.token = {"t.gguf": tiny.read_bytes()}, "made-up"
    assert complaint(hub, "hf:me/private").startswith("decant: hf:me/private: cannot download it")
    assert inspect(hub, "hf:me/private", HF_TOKEN="made-up")["path"].endswith("/t.gguf")


def test_refusals_name_the_way_out(tmp_path, hub):
    hub.repositories["me/odd"] = {"\x1b[2J-F16.gguf": b""}
    assert complaint(hub, "hf:me/odd:Q2_K").endswith("no model is Q2_K; end the name with a colon and one of ?[2J-F16")
    assert "write it as hf:OWNER/REPO" in complaint(hub, "hf:tiny")
    assert "set DECANT_PYTHON" in complaint(hub, "hf:me/odd", DECANT_PYTHON=str(tmp_path / "absent"))
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    (tmp_path / "bare").chmod(0o755)
    assert "lacks the package huggingface_hub" in complaint(hub, "hf:me/odd", DECANT_PYTHON=str(tmp_path / "bare"))


@pytest.mark.parametrize(
    ("stems", "quant", "chosen"),
    [
        ("m.Q8_0 m.Q2_K", None, "m.Q8_0"),
        ("m-MXFP4 mmproj-m-Q8_0 m.imatrix", None, "m-MXFP4"),
        ("m-BF16 m-f16", "F16", "m-f16"),
        ("m-Q4_K_M m-Q4_K m-UD-Q4_K_XL", "Q4_K", "m-Q4_K"),
        ("m-IQ4_XS m_q4_0", "Q4_0", "m_q4_0"),
        ("m-Q2_K m-UD-Q2_K", "m-Q2_K.gguf", "m-Q2_K"),
        ("m-Q2_K m-UD-Q2_K", "Q2_K", "several models fit"),
        ("m-Q2_K m-Q3_K", None, "several models fit"),
        ("mmproj-F16", None, "no GGUF model"),
    ],
)
def test_the_choice_of_a_file(stems, quant, chosen):
    models = SCRIPT["_models"](f"{stem}.gguf" for stem in stems.split())
    if chosen in models:
        assert SCRIPT["_choose"](models, quant) == [f"{chosen}.gguf"]
    else:
        with pytest.raises(SCRIPT["HubError"], match=chosen):
            SCRIPT["_choose"](models, quant)


def test_the_table_of_checkpoints_spans_our_architectures():
    rows = [line.split() for line in TABLE.read_text().splitlines() if not line.startswith("#")]
    assert len({name for _, name in rows}) >= 25
    assert {architecture for architecture, _ in rows} <= set(decant("list", "architectures").stdout.split())


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["tiny", "SmolLM2"])
def test_the_hub_suite_passes_skips_and_fails(tmp_path, hub, talker, real):
    data = (smollm2.model("Q8_0") if real else talker).read_bytes()
    hub.repositories = {"me/sound": {"m.gguf": data}, "me/cut": {"m.gguf": data[:-100]}}
    (tmp_path / "table").write_text("llama hf:me/sound\nllama hf:me/absent\nllama hf:me/cut\n")
    environment = hub.environment | {"DECANT_CHECKPOINTS": str(tmp_path / "table")}
    command = [sys.executable, "-m", "pytest", "tests/hub", "-p", "no:cacheprovider", "--basetemp", tmp_path / "run"]
    report = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed, 1 skipped" in report, report
    assert "hf:me/absent: cannot download it" in report
    assert "the file is cut off" in report
