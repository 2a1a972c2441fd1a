"""The library's messages name its options, and each front end shows its own way to set them."""

import re

import pytest
from support import ROOT, TINY, decant, refusal, write_tiny

TOKEN = re.compile(r"""/\*.*?\*/|'(?:\\.|[^\\'])'|((?:"(?:\\.|[^\\"\n])*"\s*)+)""", re.DOTALL)
OTHER_PROGRAMS = re.compile(r"`(llama-|git )[^`]*`")


def library_strings():
    """Each string in the library's source, with its pieces joined."""
    for folder in "src", "bridge", "plugin":
        for path in (ROOT / folder).rglob("*"):
            if path.suffix not in (".c", ".h", ".cpp", ".hpp", ".def") or path.parent.name in ("bench", "examples"):
                continue
            for pieces in filter(None, TOKEN.findall(path.read_text())):
                yield path.name, re.sub(r'"\s*"', "", pieces.strip())[1:-1]


def test_the_library_names_no_flag_and_no_command():
    commands = "|".join(re.findall(r"(?m)^  decant (\w+)", decant("--help").stdout))
    ours = re.compile(rf"(^|[ `(])(--[a-z]{{2}}|-[a-z]\b)|\bdecant ({commands})\b|`({commands})\b")
    assert [(file, text) for file, text in library_strings() if ours.search(OTHER_PROGRAMS.sub("", text))] == []


def test_what_it_names_is_an_option():
    fields = re.search(r"(?s)struct decant_options \{.*?\} decant_options", (ROOT / "include/decant.h").read_text())[0]
    named = {name for _, text in library_strings() for name in re.findall(r"the option (\w+)", text)}
    assert "context_length" in named
    assert named <= set(re.findall(r"(\w+)[;)]", fields))


def test_each_front_end_has_its_own_words(module, tiny, tmp_path):
    (tmp_path / "taken").touch()
    assert refusal("convert", tiny, "-o", tmp_path, status=1).endswith("or replace it with --force")
    with pytest.raises(module.DecantError, match=r"or replace it with the keyword overwrite$"):
        module.convert(tiny, tmp_path)

    words = [str(id) for id in range(TINY.vocabulary)]
    model = write_tiny(tmp_path / "model.gguf", {"tokenizer.ggml.model": "novel", "tokenizer.ggml.tokens": words})
    assert "; --form stateful converts" in refusal("convert", model, "-o", tmp_path / "out", status=3)
    with pytest.raises(module.DecantError, match='form="stateful" converts'):
        module.convert(model, tmp_path / "out")


def test_a_list_is_named_by_its_command(module, tmp_path):
    model = write_tiny(tmp_path / "model.gguf", {"general.architecture": "novel"})
    assert "`decant list architectures` names" in decant("inspect", model).stdout
    with pytest.raises(module.DecantError, match="`decant list architectures` names"):
        module.convert(model, tmp_path / "out")
