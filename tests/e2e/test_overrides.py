"""Overriding a file's keys gives what a file with those keys gives."""

import json

import exported
import numpy as np
import pytest
from support import contents, decant, logits, nmse, refusal, write_tiny

from tools import fuzz_seeds, oracle

IDS = [5, 1, 200, 7]
CHANGES = {
    "llama.rope.freq_base": 50.0,
    "llama.rope.scaling.factor": 2.0,
    "llama.context_length": 64,
    "tokenizer.ggml.add_bos_token": False,
    "tokenizer.chat_template": '{{ "a,b" }}{{ messages | tojson }}',
    "general.sampling.top_k": 3,
}
FLAGS = (
    *("--override-kv", "llama.rope.freq_base=float:50,llama.rope.scaling.factor=float:2e0"),
    *(
        "--override-kv",
        '"tokenizer.chat_template=str:{{ ""a,b"" }}{{ messages | tojson }}",llama.context_length=int:64',
    ),
    *("--override-kv", "tokenizer.ggml.add_bos_token=bool:false,general.sampling.top_k=int:3"),
)


@pytest.fixture(scope="module")
def rewritten(tmp_path_factory):
    keys = fuzz_seeds.vocabulary("llama", 203) | CHANGES
    return write_tiny(tmp_path_factory.mktemp("rewritten") / "talker.gguf", keys)


def test_the_model_changes(talker, rewritten):
    reference = oracle.logits(rewritten, IDS)
    assert nmse(logits(talker, IDS, "--exact", *FLAGS), reference) <= 1e-9
    assert nmse(logits(talker, IDS, "--exact"), reference) > 1e-5


def test_the_tokenizer_and_the_template_change(talker, rewritten):
    for command in ["tokenize"], ["run", "-n", 4, "--seed", 1, "--verbose-prompt", "--no-show-timings"]:
        ours, theirs, plain = (
            decant(*command, *model, "-p", "ab") for model in ([talker, *FLAGS], [rewritten], [talker])
        )
        assert (ours.stdout, ours.stderr) == (theirs.stdout, theirs.stderr)
        assert (ours.stdout, ours.stderr) != (plain.stdout, plain.stderr)


def test_inspect_shows_the_result(talker):
    done = decant("inspect", talker, "--json", *FLAGS)
    assert CHANGES.items() <= json.loads(done.stdout)["metadata"].items()
    assert "override" not in done.stderr


def test_an_export_carries_the_result(tmp_path, talker, rewritten):
    decant("convert", talker, "-o", tmp_path / "a", *FLAGS)
    decant("convert", rewritten, "-o", tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_python_takes_a_dict(tmp_path, module, talker, rewritten):
    assert CHANGES.items() <= module.inspect(talker, override_kv=CHANGES)["metadata"].items()

    module.convert(talker, tmp_path / "a", override_kv=CHANGES)
    module.convert(rewritten, tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")

    model = module.read_model(talker, "stateful", exact=True, override_kv=CHANGES)
    assert nmse(exported.feed(model, IDS, [(0, len(IDS))]), oracle.logits(rewritten, IDS)) <= 1e-9

    with pytest.raises(TypeError, match="must be a bool, an int, a float or a str"):
        module.inspect(talker, override_kv={"llama.rope.dimension_sections": [1, 2]})


@pytest.mark.parametrize("door", ["inspect", "read_model", "Chat"])
def test_python_warns_of_a_mistyped_key(module, talker, door):
    with pytest.warns(UserWarning, match="the override of key llama.rope.freq_bas changes nothing"):
        getattr(module, door)(talker, override_kv="llama.rope.freq_bas=float:1")


def test_a_missing_key_can_be_given(tmp_path, tiny):
    model = write_tiny(tmp_path / "lacking.gguf", {"llama.context_length": None})
    assert np.array_equal(logits(model, IDS, "--override-kv", "llama.context_length=int:2048"), logits(tiny, IDS))


def test_a_blob_takes_the_plain_names(tmp_path):
    blob = write_tiny(tmp_path / "blob", {"general.architecture": "gptoss", "gptoss.expert_used_count": 4})
    done = decant("inspect", blob, "--json", "--override-kv", "gpt-oss.expert_used_count=int:2")
    assert json.loads(done.stdout)["metadata"]["gpt-oss.expert_used_count"] == 2


@pytest.mark.parametrize("key", ["llama.rope.freq_bas", "qwen3.rope.freq_base", "tokenizer.ggml.add_bos"])
def test_a_mistyped_key_gets_a_notice(talker, key):
    (notice,) = decant("tokenize", talker, "-p", "a", "--override-kv", f"{key}=float:1").stderr.splitlines()
    assert f"the override of key {key} changes nothing" in notice
    assert "starts with 'llama.'" in notice


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("llama.block_count", "is not KEY=TYPE:VALUE"),
        ("llama.block_count=1", "is not KEY=TYPE:VALUE"),
        ("=int:1", "is not KEY=TYPE:VALUE"),
        ("general.name=str:a,b", "'b' is not KEY=TYPE:VALUE"),
        ('"general.name=str:a', "must end with its closing quote"),
        ('"general.name=str:a"b"', "must end with its closing quote"),
        ("llama.block_count=u32:1", "has the type 'u32'; there are int, float, bool and str"),
        ("llama.block_count=int:1.5", "'1.5', which is not a whole number"),
        ("llama.block_count=int:", "'', which is not a whole number"),
        (f"llama.block_count=int:{2**63}", "is not a whole number of 64 bits"),
        ("llama.rope.freq_base=float:1x", "'1x', which is not a finite number"),
        ("llama.rope.freq_base=float:nan", "is not a finite number"),
        ("tokenizer.ggml.add_bos_token=bool:1", "'1', which is not true or false"),
        ("llama.block_count=float:1", "wrong type; write llama.block_count=int:VALUE"),
        ("llama.rope.scaling.factor=int:2", "wrong type; write llama.rope.scaling.factor=float:VALUE"),
        ("general.sampling.temp=int:0", "wrong type; write general.sampling.temp=float:VALUE"),
        ("tokenizer.ggml.tokens=str:a", "holds an array"),
        ("tokenizer.ggml.suppress_tokens=int:1", "holds an array"),
        ("general.alignment=int:64", "cannot be overridden"),
        ("llama.block_count=int:1,llama.block_count=int:2", "is overridden twice"),
    ],
)
def test_refusals(talker, override, cause):
    assert cause in refusal("inspect", talker, "--override-kv", override, status=2)
