"""Models named hf:OWNER/REPO[:QUANT], and `make test-hub`, against a mock of the hub."""

import json
import runpy
import shutil
import subprocess
import sys
import time

import pytest
from mock_hub import MockHub
from support import ROOT, TINY, decant, slow_except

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


def test_llama_cpps_flags_name_a_model(hub, tiny):
    hub.repositories["me/tiny"], hub.token = (
        dict.fromkeys(["t-Q4_K_M.gguf", "t-F16.gguf"], tiny.read_bytes()),
        "made-up",
    )
    flags = ["inspect", "-hf", "me/tiny:Q4_K_M", "-hff", "t-F16.gguf", "-hft", "made-up"]
    decant(*flags, "--offline", status=1, env=hub.environment)
    decant(*flags, env=hub.environment)
    assert hub.downloads == ["t-F16.gguf"]


def test_a_draft_model_is_named_in_the_same_way(hub, talker):
    hub.repositories["me/tiny"] = {"t-Q8_0.gguf": talker.read_bytes()}
    decant("run", talker, "-md", "hf:me/tiny", "-p", "a", "-n", 3, env=hub.environment)
    assert hub.downloads == ["t-Q8_0.gguf"]


@pytest.mark.parametrize("how", slow_except(["drip", "stall", "hang up", 500, 503, 429], ["drip"]))
@pytest.mark.parametrize("has_record", slow_except([True, False], [True]))
def test_a_cached_model_does_not_wait_for_the_hub(tmp_path, hub, tiny, how, has_record):
    hub.repositories["me/tiny"] = {"t-Q8_0.gguf": tiny.read_bytes()}
    first = inspect(hub, "hf:me/tiny")
    if not has_record:
        shutil.rmtree(tmp_path / "hf/assets")
    hub.down = how
    start = time.monotonic()
    assert inspect(hub, "hf:me/tiny") == first
    assert time.monotonic() - start < 3


@pytest.fixture
def fetch(hub):
    """Gives the content of the file that a name stands for, and any notices. One process serves a whole test."""
    program = f"""
import runpy, sys
script = runpy.run_path({str(ROOT / "python/decant/hub.py")!r})
script["resolve"].__globals__["SHORT_WAIT"] = 60
for name in sys.stdin:
    notices = []
    try:
        print(open(script["resolve"](name.strip(), notices.append)).read(), *notices, flush=True)
    except script["HubError"] as error:
        print(error, flush=True)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], env=hub.environment, **pipes) as process:

        def ask(name):
            print(name, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield ask


def test_a_name_keeps_its_quantization(tmp_path, hub, fetch):
    files = hub.repositories["me/m"] = {"m-Q8_0.gguf": b"8"}
    assert fetch("hf:me/m") == "8"
    files |= {"m-Q4_K_M.gguf": b"4", "m-Q2_K.gguf": b"2"}
    assert fetch("hf:me/m") == "8"
    assert fetch("hf:me/m:Q4_K_M") == "4"  # which moves `main` to a snapshot that lacks the first
    hub.down = 503
    assert fetch("hf:me/m") == "8"

    hub.down = False
    shutil.rmtree(tmp_path / "hf/hub")
    assert fetch("hf:me/m") == "8"
    del files["m-Q8_0.gguf"]
    assert fetch("hf:me/m") == fetch("hf:me/m:Q8_0") == "8"
    shutil.rmtree(tmp_path / "hf/hub")
    assert fetch("hf:me/m").startswith("4 hf:me/m: m-Q8_0 is gone")


def test_another_cached_quantization_does_not_stand_in(tmp_path, hub, fetch):
    hub.repositories["me/m"] = {"m-Q8_0.gguf": b"8", "m-Q4_K_M.gguf": b"4"}
    assert fetch("hf:me/m:Q8_0") == "8"
    hub.down = True
    assert "cannot download it; check the name, the network and HF_TOKEN, or end the name" in fetch("hf:me/m")
    shutil.rmtree(tmp_path / "hf/assets")  # as if another program had filled the cache
    assert fetch("hf:me/m") == "8 hf:me/m: the hub gives no list of files, so the cached m-Q8_0 is used"


def test_a_file_that_changed_is_downloaded_again(hub, fetch):
    files = hub.repositories["me/m"] = {"m.gguf": b"old"}
    assert fetch("hf:me/m") == "old"
    files["m.gguf"], hub.refuses_files = b"new", True
    assert fetch("hf:me/m").startswith("old hf:me/m: the newer m cannot be downloaded")
    hub.refuses_files = False
    assert fetch("hf:me/m") == "new"
    hub.down = 503
    assert fetch("hf:me/m") == "new"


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
    (tmp_path / "bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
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
        ("m-Q8_0 mtp-m-Q4_K_M eagle3-m-Q4_K_M m-dflash-Q4_K_M DSpark-m-Q4_K_M", None, "m-Q8_0"),
        ("m-Q8_0 MTP/m-Q8_0-MTP m-draft-Q8_0 m.mmproj-Q8_0", "Q8_0", "m-Q8_0"),
        ("m-F16 imatrix_unsloth imatrix-m-Q8_0 m-imatrix-v2 m-imatrix-Q8_0", None, "m-F16"),
        ("m-F16 mtp-m-Q8_0", "Q8_0", "no model is Q8_0; .* one of m-F16$"),
        ("m-F16 mtp-m-Q8_0", "mtp-m-Q8_0.gguf", "mtp-m-Q8_0"),
        ("eagle3-m-Q8_0 imatrix", None, "no GGUF model but drafts"),
        ("m-MTP-Q4_K_M m-MTP-Q8_0", None, "m-MTP-Q4_K_M"),
        ("m-F16 m-Q4_K_M-imatrix", "m-Q4_K_M-imatrix.gguf", "m-Q4_K_M-imatrix"),
        ("m-BF16 m-projector-Q8_0", None, "m-BF16"),
        ("m-imatrix-Q4_K_M m-imatrix", None, "m-imatrix-Q4_K_M"),
        ("m-Q8_0 m-Q8_0-00001-of-00002 m-Q8_0-00002-of-00002 m-Q4_K_M-00001-of-00002", None, "m-Q8_0"),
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


@pytest.mark.genai_in_a_child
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
