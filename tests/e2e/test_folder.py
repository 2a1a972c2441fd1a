"""What goes with an exported model: its tokenizer and detokenizer in stock GenAI, its settings and its rt_info."""

import json
import re

import openvino as ov
import openvino_genai as genai
import pytest
import vocabularies
from support import decant, refusal, slow_except
from vocabularies import KINDS, assert_same, our_tokenizer, published_cases, random_text, write_model

from tools import fixtures, oracle

UNUSUAL = ["default", "llama3", "gpt-4o", "deepseek-llm", "superbpe", "nemotron-3.5-embed", "mmbert", "soprano"]
TEMPLATE = '{% for message in messages %}<|im_start|>{{ message.content }} "&<é\n<|im_end|>{% endfor %}'


def convert(model, *flags):
    folder = model.with_suffix("")
    return folder, decant("convert", model, "-o", folder, "--force", *flags).stderr


def rows(tokenizer, texts, **options):
    batch = tokenizer.encode([text.decode() for text in texts], **options)
    return [ids[mask == 1].tolist() for ids, mask in zip(batch.input_ids.data, batch.attention_mask.data, strict=True)]


def check(model, texts):
    """The export against llama.cpp: text by text, and as a batch with no BOS."""
    folder, notices = convert(model)
    exported = genai.Tokenizer(folder)
    with oracle.load(model, vocabulary_only=True) as theirs, our_tokenizer(model) as ours:
        for text in texts:
            assert_same(rows(exported, [text])[0], oracle.tokenize(theirs, text), ours)
        for text, ids in zip(texts, rows(exported, texts, add_special_tokens=False), strict=True):
            assert_same(ids, oracle.tokenize(theirs, text, False), ours)
            assert exported.decode(ids) == b"".join(map(ours.piece, ids)).decode(errors="replace")
    assert notices == ""
    return exported


def random_texts(seed, length):
    return [random_text(f"{seed} {index}", size) for index, size in enumerate([length, *range(8)])]


def small_keys(**more):
    return vocabularies.keys_of("llama", "▁abc", with_bytes=True, **more)


def settings(folder, name):
    return json.loads((folder / name).read_text())


# ---- Ids ----


@pytest.mark.parametrize("kind", KINDS)
def test_kind(tmp_path, kind):
    model = write_model(tmp_path / "model.gguf", KINDS[kind]())
    check(model, random_texts(kind, 1000))


@pytest.mark.parametrize("name", slow_except(vocabularies.COMPARABLE_PRETOKENIZERS, UNUSUAL))
def test_pretokenizer(with_pretokenizer, name):
    check(with_pretokenizer(name), random_texts(name, 1000))


@pytest.mark.parametrize("name", slow_except(vocabularies.PUBLISHED, ["llama-spm"]))
def test_published(tmp_path, test_data, name):
    vocabulary = test_data / "vocabularies" / f"ggml-vocab-{name}.gguf"
    model = write_model(tmp_path / "model.gguf", vocabularies.keys_in(vocabulary))
    texts, answers = zip(*published_cases(vocabulary), strict=True)
    assert rows(check(model, random_texts(name, 5000)), texts, add_special_tokens=False) == list(answers)


def test_long_texts_are_neither_cut_nor_slow(tmp_path):
    model = write_model(tmp_path / "model.gguf", vocabularies.byte_bpe() | {"tokenizer.ggml.pre": "llama3"})
    text = b"\n" * 50_000 + b"the" * 350_000
    with our_tokenizer(model) as ours:
        assert_same(rows(genai.Tokenizer(convert(model)[0]), [text])[0], ours.encode(text), ours)


def test_genais_switches(tmp_path):
    exported = genai.Tokenizer(convert(write_model(tmp_path / "model.gguf", small_keys()))[0])
    a, b, c = (exported.get_vocab()[letter] for letter in (b"a", b"b", b"c"))
    space = rows(exported, [b"a"])[0][1]
    assert rows(exported, [b"abc"], max_length=3, truncation=True) == [[1, space, a]]
    assert exported.encode(["a", "abc"]).attention_mask.data.tolist() == [[0, 0, 1, 1, 1], [1] * 5]
    assert exported.encode(["a", "abc"], padding_side="right").attention_mask.data[0].tolist() == [1, 1, 1, 0, 0]
    assert exported.decode([1, b, c, 2]) == "bc"
    assert exported.decode([1, b, c, 2], skip_special_tokens=False) == "<s>bc</s>"


@pytest.mark.parametrize(
    "keys",
    [
        vocabularies.keys_of(
            "gpt2",
            ["a", "b", "c", "bc", "abab", "xa", "Ċ"],
            merges=["ab ab", "a b", "b c", "x a", "c ab"],
            pre="default",
        ),
        vocabularies.keys_of("gpt2", ["a", "c", "bc", "éa"], True, merges=["a b", "b c", "é a"], pre="sarvam-moe"),
        vocabularies.keys_of("llama", ["▁", "a", "b", "c", "éa", "bü"], True),
    ],
    ids=["bytes", "characters", "sentencepiece"],
)
def test_merges_that_join_or_make_what_is_no_token(tmp_path, keys):
    texts = ["abc", "ababab", "xabc", "cabc", "bc", "éabü éé üa", ""]
    check(write_model(tmp_path / "model.gguf", keys), [text.encode() for text in texts])


@pytest.mark.parametrize("kind", ["hybriddna", "novel"])
def test_a_tokenizer_that_cannot_be_exported(tmp_path, kind):
    model = write_model(tmp_path / "model.gguf", vocabularies.keys_of(kind, ["a", "aa"], merges=["a a"]))
    assert re.search(f"'{kind}'.*--form stateful", refusal("convert", model, "-o", tmp_path / "out", status=3))
    assert not (tmp_path / "out").exists()
    convert(model, "--form", "stateful")


# ---- Settings ----


def test_settings(tmp_path):
    keys = small_keys(eos_token_id=4) | {"general.sampling.temp": 0.6, "general.sampling.top_k": 20}
    folder, _ = convert(write_model(tmp_path / "model.gguf", keys), "-c", 48)
    config = genai.GenerationConfig(folder / "generation_config.json")
    assert (config.eos_token_id, config.stop_token_ids, config.max_length) == (4, {2, 4}, 48)
    assert (config.temperature, config.top_k, config.do_sample) == (pytest.approx(0.6), 20, False)
    assert settings(folder, "config.json")["max_position_embeddings"] == 48
    assert settings(folder, "tokenizer_config.json")["eos_token"] == "<|im_end|>"
    assert "pipeline_type" not in (folder / "graph.pbtxt").read_text()


def test_model_server_is_told_of_a_model_that_cannot_be_paged(tmp_path):
    keys = small_keys()
    model = fixtures.write(
        tmp_path / "model.gguf", "mamba", False, keys | {"vocab_size": len(keys["tokenizer.ggml.tokens"])}
    )
    assert "pipeline_type: LM" in (convert(model)[0] / "graph.pbtxt").read_text()


@pytest.mark.parametrize(("field", "flags"), [("device", []), ("target_device", ["--pooling", "cls"])])
def test_model_server_is_told_its_device(tmp_path, field, flags):
    model = write_model(tmp_path / "model.gguf", small_keys())
    for name, choice in (
        ("CPU", []),
        ("GPU.1", ["--device", "gpu.1"]),
        ("AUTO:GPU.1,-CPU", ["--device", "AUTO:GPU.1,-CPU"]),
    ):
        graph = (convert(model, *flags, *choice)[0] / "graph.pbtxt").read_text()
        assert [line.strip() for line in graph.splitlines() if "device" in line] == [f'{field}: "{name}"']
    for name in "", 'GPU" cache_size: "1', "GPU\n":
        assert "the device must be" in refusal("convert", model, "-o", tmp_path / "out", "--device", name, status=2)
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("start", ["", "{{ bos_token }}", "<s>"])
def test_a_chat_prompt_has_one_bos(tmp_path, start):
    model = write_model(tmp_path / "model.gguf", small_keys() | {"tokenizer.chat_template": start + TEMPLATE})
    prompt = genai.Tokenizer(convert(model)[0]).apply_chat_template([{"role": "user", "content": "abc"}], True)
    assert prompt == '<s><|im_start|>abc "&<é\n<|im_end|>'


def test_force_leaves_nothing_of_the_model_before(tmp_path, tiny):
    folder, _ = convert(write_model(tmp_path / "model.gguf", small_keys() | {"tokenizer.chat_template": TEMPLATE}))
    assert len(list(folder.iterdir())) == 11
    notices = decant("convert", tiny, "-o", folder, "--force").stderr
    assert "no tokenizer" in notices
    assert "names the last token" in notices
    assert {path.stem for path in folder.iterdir()} == {"config", "generation_config", "openvino_model"}


@pytest.mark.parametrize("form", ["genai", "stateless"])
def test_the_tokenizers_keys_survive_saving(tmp_path, form):
    keys = vocabularies.sentencepiece() | {"tokenizer.chat_template": TEMPLATE, "tokenizer.ggml.add_bos_token": True}
    folder, _ = convert(write_model(tmp_path / "model.gguf", keys), "--form", form, "--pretokenizer", "qwen2")
    ov.save_model(ov.Core().read_model(folder / "openvino_model.xml"), tmp_path / "saved.xml")
    text = ov.Core().read_model(tmp_path / "saved.xml").get_rt_info("decant_tokenizer").astype(str)
    assert json.loads(text) == keys | {"tokenizer.ggml.pre": "qwen2"}
