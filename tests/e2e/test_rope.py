"""The settings of RoPE and YaRN, against llama.cpp with the same context parameters."""

import exported
import numpy as np
import openvino as ov
import pytest
from support import decant, embed, logits, nmse, refusal, slow_except
from test_architectures import EXACT, IDS, NAMES, bound, convert, encodes

from tools import fixtures, oracle

YARN = {"rope_scaling": "yarn", "rope_scale": 3.0, "yarn_orig_ctx": 64}
SETTINGS = {
    "a base": {"rope_freq_base": 70.0},
    "a scale": {"rope_freq_scale": 0.4},
    "no scaling": {"rope_scaling": "none", "rope_scale": 2.0, "rope_freq_base": 70.0},
    "linear with a magnitude": {"rope_scaling": "linear", "yarn_attn_factor": 1.3},
    "YaRN": YARN,
    "all of YaRN": YARN
    | {
        "rope_freq_base": 70.0,
        "yarn_ext_factor": 0.6,
        "yarn_attn_factor": 1.3,
        "yarn_beta_fast": 4,
        "yarn_beta_slow": 0.5,
    },
    "YaRN with a mix of 0": YARN | {"yarn_ext_factor": 0, "yarn_attn_factor": 1.3},
    "YaRN with a slow end of 0": YARN | {"yarn_beta_slow": 0},
    "YaRN by its mix alone": {"rope_scaling": "linear", "rope_scale": 3.0, "yarn_ext_factor": 1},
    "YaRN that shortens": {"rope_scaling": "yarn", "rope_freq_scale": 2.0},
    "llama.cpp's defaults": YARN | {"yarn_ext_factor": -1, "yarn_beta_fast": -1, "rope_freq_base": 0},
}


def as_flags(settings):
    return [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)]


def theirs(name, model, settings):
    fields = dict(settings)
    if "rope_scaling" in fields:
        fields["rope_scaling_type"] = ["none", "linear", "yarn"].index(fields.pop("rope_scaling"))
    if "rope_scale" in fields:
        fields["rope_freq_scale"] = 1 / fields.pop("rope_scale")
    return oracle.embeddings(model, IDS, "NONE", **fields) if encodes(name) else oracle.logits(model, IDS, **fields)


def ours(name, model, settings):
    if encodes(name):
        return embed(model, IDS, *EXACT, "--pooling", "none", "--embd-normalize", -1, *as_flags(settings))
    return logits(model, IDS, *EXACT, *as_flags(settings))


def check(name, model, settings):
    assert nmse(ours(name, model, settings), theirs(name, model, settings)) <= bound(name), settings


@pytest.mark.parametrize("case", SETTINGS)
def test_each_setting_on_a_file_with_yarn_keys(fixture, case):
    model = fixture("qwen3")
    check("qwen3", model, SETTINGS[case])
    assert nmse(theirs("qwen3", model, SETTINGS[case]), theirs("qwen3", model, {})) > 1e-5


# Each kind of sliding layer, an encoder, and those that have rules of their own for RoPE.
SPECIAL = ["gpt-oss", "gemma3", "cohere2", "olmo2", "mellum", "nomic-bert", "deepseek2", "mistral3", "hunyuan-dense"]


@pytest.mark.parametrize("name", slow_except(NAMES, ["gpt-oss", "gemma3", "nomic-bert"]))
def test_each_architecture(fixture, name):
    settings = SETTINGS["all of YaRN"]
    if name == "deepseek2-ocr":  # llama.cpp aborts on another base
        settings = settings | {"rope_freq_base": 0}
    check(name, fixture(name, False), settings)
    check(name, fixture(name), settings)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SPECIAL, "mistral4", "phi3"])
def test_each_setting_on_special_architectures(fixture, name):
    for settings in SETTINGS.values():
        check(name, fixture(name), settings)


def test_long_factors_go_by_the_original_context_of_the_file(fixture):
    check("phi3", fixture("phi3"), {"yarn_orig_ctx": 4096})


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("gpt-oss", {"rope.scaling.type": "none", "rope.scaling.factor": 4.0}),
        ("llama", {"rope.scaling.type": "yarn", "rope.scaling.factor": 0.5}),
    ],
)
def test_odd_scaling_in_the_file(tmp_path, name, keys):
    check(name, fixtures.write(tmp_path / "model.gguf", name, False, keys), {})


def test_an_export_and_the_module_keep_the_settings(tmp_path, fixture, module):
    model, settings = fixture("llama", False), SETTINGS["YaRN with a mix of 0"]
    module.convert(model, tmp_path / "module", form="stateful", exact=True, **settings)
    results = [
        convert(model, tmp_path / "command", "--form", "stateful", *as_flags(settings))[0],
        ov.Core().read_model(tmp_path / "module/openvino_model.xml"),
        module.read_model(model, "stateful", exact=True, **settings),
    ]
    for result in results:
        assert nmse(exported.feed(result, IDS, [(0, len(IDS))]), theirs("llama", model, settings)) <= 1e-9


@pytest.mark.parametrize("command", ["run", "chat", "embed", "logits", "perplexity", "bench", "convert", "inspect"])
def test_each_command_that_builds_has_the_flags(command):
    words = decant(command, "--help").stdout.split()
    assert {flag for settings in SETTINGS.values() for flag in as_flags(settings)[::2]} <= set(words)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rope_scale": -2}, "out of range"),
        ({"rope_freq_base": -1}, "out of range"),
        ({"rope_scale": 2, "rope_freq_scale": 0.25}, "give only one"),
    ],
)
def test_settings_that_make_no_sense(tmp_path, tiny, settings, cause):
    assert cause in refusal("convert", tiny, "-o", tmp_path / "out", *as_flags(settings), status=2)


def test_the_module_refuses_them_too(module, tiny):
    with pytest.raises(module.DecantError, match="yarn_beta_fast is out of range"):
        module.inspect(tiny, yarn_beta_fast=np.nan)
    with pytest.raises(TypeError, match="unknown option 'rope_base'"):
        module.read_model(tiny, rope_base=1)
