"""What users made with each release still works: its exported folders, and a program on its headers.

A folder of tests/releases holds a tiny model, what that release's `decant convert` made of it, the headers and a
program. None of these files is ever changed."""

import json
import subprocess

import pytest
import stock_genai
from stock_genai import call
from support import EXTENSION, ROOT

from tools import oracle

RELEASES = sorted(path for path in (ROOT / "tests/releases").iterdir() if path.is_dir())
PROMPT = b"user: abc<|im_end|>assistant:"  # what each model's template makes of the message "abc"
LENGTH = 8


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def expanded(tmp_path_factory, release):
    model = tmp_path_factory.mktemp("release") / "expanded.gguf"
    oracle.quantize(release / "model.gguf", model, "F32")
    return model


@pytest.fixture(scope="module")
def prompt(expanded):
    with oracle.load(expanded, vocabulary_only=True) as model:
        return oracle.tokenize(model, PROMPT)


def shortfall(model, prompt, answer):
    """How far any token of the answer lies below the likeliest one, in llama.cpp's logits."""
    assert len(answer) == LENGTH
    rows = oracle.logits(model, prompt + answer[:-1])[-LENGTH:]
    return (rows.max(axis=1) - rows[range(LENGTH), answer]).max()


@pytest.mark.parametrize("weights", ["portable", "packed"])
def test_a_stored_export_gives_llama_cpps_answer(release, expanded, prompt, weights):
    """Activations are int8, so a near tie may fall the other way."""
    settings = {"extensions": [EXTENSION]} if weights == "packed" else {}
    results = call(stock_genai.chat_tokens, release / weights, "abc", LENGTH, settings)
    assert results["prompt"] == prompt
    assert shortfall(expanded, prompt, results["SDPA"]) < 0.1
    assert shortfall(expanded, prompt, results["PA"]) < 0.1


def test_a_program_on_its_headers_works(tmp_path, release, expanded, prompt):
    program, libraries = tmp_path / "program", ROOT / "build/lib"
    flags = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ldecant"]
    subprocess.run(["cc", release / "program.c", *flags, "-o", program], check=True)
    results = json.loads(subprocess.check_output([program, release / "model.gguf", tmp_path / "out"]))
    assert shortfall(expanded, prompt, results.pop("answer")) == 0
    assert results == {"cache_writes": 2, "read_tokens": len(prompt), "hit_the_limit": 1, "product": [4, 6]}
    assert 'type="ReadValue"' in (tmp_path / "out/openvino_model.xml").read_text()


def test_that_program_compiles_with_todays_headers(tmp_path, release):
    (tmp_path / "include").symlink_to(ROOT / "include")
    (tmp_path / "program.c").write_bytes((release / "program.c").read_bytes())
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "program.c"], check=True)
