"""One binary of the plug-in in several releases of llama.cpp, each against its own CPU backend: `make test-hosts`."""

import json
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import llama_cpp
import llama_server
import numpy as np
import pytest
from support import PLUGIN, ROOT, nmse, random_ids

from tools.cache import folder as cache_folder

# Each release of llama-cpp-python, and its ggml. plugin/host.c lists the same.
RELEASES = {"0.3.23": "0.11.1", "0.3.24": "0.13.1", "0.3.35": "0.20.0", "0.3.36": "0.25.3", "0.3.38": "1.0.0"}
MODELS = pytest.mark.parametrize("name", ["llama", "qwen3moe", "qwen35"], ids=["dense", "experts", "DeltaNet"])
F32_CACHE = {"type_k": llama_cpp.GGML_TYPE_F32, "type_v": llama_cpp.GGML_TYPE_F32}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return cache(lambda name: llama_server.write_model(folder / f"{name}.gguf", name))


def package(release):
    if release == llama_cpp.__version__:
        return Path(llama_cpp.__file__).parents[1]
    folder = cache_folder() / f"llama-cpp-python-{release}"
    subprocess.run([ROOT / "tools/install.sh", "llama", folder], check=True)
    return folder


def our_lines(log):
    return re.findall(r"decant: (.*)", log)


def in_python(release, ggml, model, folder, settings):
    """The error of the plug-in's logits, its counts, and its lines in the log."""
    out, stats = folder / "logits.npy", folder / "stats.json"
    command = [sys.executable, Path(__file__).with_name("in_python.py"), PLUGIN, model, out, json.dumps(settings)]
    variables = {"PYTHONPATH": str(package(release)), "DECANT_STATS": str(stats)}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [release, ggml]
    theirs, ours = np.load(out)
    print(f"normalized MSE {nmse(ours, theirs):.1e}, {stats.read_text()}")
    splits = re.findall(r"splits = (\d.*?)(?:,|\n)", done.stderr)
    assert splits[-1] in ("1", "1 / 1")  # or llama.cpp has kept some nodes for its own CPU backend
    return nmse(ours, theirs), json.loads(stats.read_text()), our_lines(done.stderr)


def assert_all_nodes_ran(stats):
    assert stats["nodes_openvino"] > 0
    assert stats["nodes_fallback"] == 0


@pytest.mark.parametrize(
    ("settings", "bound"),
    [(F32_CACHE, 1e-9), ({}, 1e-5), ({"flash_attn": True}, 1e-5)],
    ids=["f32", "default", "flash"],
)
@MODELS
@pytest.mark.parametrize("release", RELEASES)
def test_llama_cpp_python(tmp_path, model, release, name, settings, bound):
    error, stats, (line,) = in_python(release, RELEASES[release], model(name), tmp_path, settings)
    assert error <= bound
    assert_all_nodes_ran(stats)
    assert line.startswith("running on OpenVINO's CPU")


def test_the_oldest_ggml_is_untested_but_right(tmp_path, model):
    error, stats, (warning, line) = in_python("0.3.21", "0.10.0", model("qwen35"), tmp_path, F32_CACHE)
    assert error <= 1e-9
    assert_all_nodes_ran(stats)
    assert warning.startswith("ggml 0.10.0 is untested")
    assert line.startswith("running on")


@pytest.mark.parametrize(("release", "is_flat"), [("0.3.24", True), ("0.3.35", False)])
def test_snapshots_of_a_flat_state_are_left_to_the_cpu(tmp_path, model, release, is_flat):
    error, stats, lines = in_python(release, RELEASES[release], model("qwen35"), tmp_path, F32_CACHE | {"n_rs_seq": 2})
    assert error <= 1e-9
    assert (stats["nodes_fallback"] > 0) == is_flat
    assert any("snapshots of a flat state" in line for line in lines) == is_flat


@pytest.mark.parametrize(
    ("flags", "bound"), [(("-ctk", "f32", "-ctv", "f32", "-fa", "off"), 1e-9), ((), 1e-5)], ids=["f32", "default"]
)
@MODELS
def test_llama_server_b9222(tmp_path, model, name, flags, bound):
    """The server gives logits only as the logarithms of probabilities, so each row is compared around its mean."""

    def logits(device, variables):
        arguments = ["-m", model(name), "-c", 256, "-dev", device, *flags]
        with llama_server.server(
            llama_server.programs("9222") / "llama-server", tmp_path, arguments, variables
        ) as client:
            replies = [client.complete(random_ids(count, count), 4, n_probs=203) for count in (9, 20)]
        rows = np.concatenate([llama_server.all_logprobs(reply) for reply in replies])
        assert rows.shape == (8, 203)
        return rows - rows.mean(axis=1, keepdims=True)

    ours = logits("DECANT", {"GGML_BACKEND_PATH": str(PLUGIN), "DECANT_STATS": str(tmp_path / "stats.json")})
    (line,) = our_lines((tmp_path / "server.log").read_text())
    error = nmse(ours, logits("none", {}))
    print(f"normalized MSE {error:.1e}")
    assert error <= bound
    assert_all_nodes_ran(json.loads((tmp_path / "stats.json").read_text()))
    assert line.startswith("running on OpenVINO's CPU")


def test_b8646_is_declined_and_goes_on_without_the_plugin(model):
    """Its table of a backend's functions is shorter."""
    command = [llama_server.programs("8646") / "llama-bench", "-m", model("llama"), "-p", "4", "-n", "0", "-t", "1"]
    done = subprocess.run(command, env=os.environ | {"GGML_BACKEND_PATH": str(PLUGIN)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (line,) = our_lines(done.stderr)
    assert line.startswith("ggml 0.9.11 lays out its backends in an unknown way")
    assert all(build in line for build in ("b9222", *RELEASES))
    assert "DECANT" not in done.stdout
