import importlib
import os
from functools import cache
from pathlib import Path

import llama_server
import pytest
import vocabularies
from support import BLOCKY, ROOT, write_tiny

from tools import fixtures, fuzz_seeds, oracle, package, smollm2
from tools.cache import cached_model

LLAMA_RELEASE = "9222"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("tiny") / "tiny.gguf")


@pytest.fixture(scope="session")
def blocky(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("blocky") / "blocky.gguf", sizes=BLOCKY)


@pytest.fixture(scope="session")
def fixture(tmp_path_factory):
    """Gives the full or the lean model of an architecture."""
    folder = tmp_path_factory.mktemp("fixtures")
    return cache(lambda name, full=True: fixtures.write(folder / f"{name}-{full}.gguf", name, full))


@pytest.fixture(scope="session")
def with_pretokenizer(tmp_path_factory):
    """Gives a model whose BPE vocabulary suits a pre-tokenizer, and names it. Each call replaces the file."""
    path = tmp_path_factory.mktemp("pretokenizers") / "model.gguf"
    spelled = vocabularies.write_model(path, vocabularies.byte_bpe()).read_bytes()
    plain = vocabularies.write_model(path, vocabularies.plain_bpe(pre="gpt-2")).read_bytes()

    def write(name):
        path.write_bytes(vocabularies.renamed(plain if name in vocabularies.PLAINLY_SPELLED else spelled, name))
        return path

    return write


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The Python package, laid out as pip does it."""
    return package.lay_out(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="session")
def module(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        return importlib.import_module("decant")


@pytest.fixture(scope="session")
def llama_programs():
    """The folder of llama-server, llama-cli and the others."""
    return llama_server.programs(LLAMA_RELEASE)


@pytest.fixture(scope="session")
def smol_f32():
    return smollm2.model("F32")


@pytest.fixture(scope="session")
def smol_q4(smol_f32):
    return cached_model("smollm2-135m-Q4_K_M", lambda path: oracle.quantize(smol_f32, path, "Q4_K_M"))


@pytest.fixture(scope="session")
def smol_q4_expanded(smol_q4):
    return cached_model("smollm2-135m-Q4_K_M-as-F32", lambda path: oracle.quantize(smol_q4, path, "F32"))


@pytest.fixture(scope="session")
def prose(smol_f32):
    """SmolLM2's tokens for the start of the licence."""
    words = (ROOT / "LICENSE").read_bytes().split()
    with oracle.load(smol_f32, vocabulary_only=True) as model:
        return oracle.tokenize(model, b" ".join(words))[:192]


@pytest.fixture(scope="session")
def test_data():
    if not os.environ.get("DECANT_TEST_DATA"):
        pytest.skip("DECANT_TEST_DATA is not set")
    return Path(os.environ["DECANT_TEST_DATA"])


@pytest.fixture(scope="session")
def talker(tmp_path_factory):
    """A tiny model with a tokenizer and a chat template."""
    return write_tiny(tmp_path_factory.mktemp("talker") / "talker.gguf", fuzz_seeds.vocabulary("llama", 203))
