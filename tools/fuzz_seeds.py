"""First inputs for the fuzzers of tests/fuzz."""

import itertools
import json
import os
import re
import runpy
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gguf
from tools import fixtures, llama_file, ollama_vision, pictures, projectors, recipes
from tools.recipes import Keys

# One of each kind of block.
FEW = ["llama", "gemma3n", "deepseek2", "gpt-oss", "qwen35moe", "jamba", "lfm2", "bert"]
PRETOKENIZERS = ["llama3", "qwen2", "deepseek-llm", "gpt-4o", "tekken", "kimi-k2", "falcon", "default"]
TEXT = "<s> ab  Ab's\n\n123 é<|im_end|>你好 aaaa<|plamo:op|>\t🙂"
TEMPLATE = "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"


def character_map() -> bytes:
    """A SentencePiece trie that turns "A" into "a"."""
    units = [0] * 128
    units[ord("A")] = ord("A") | 1 << 8 | 1 << 10
    units[ord("A") ^ 1] = 1 << 31
    return struct.pack("<129I", 4 * len(units), *units) + b"a\0"


def vocabulary(model: str, size: int) -> Keys:
    special = ["<unk>", "<s>", "</s>", "<|im_end|>"]
    words = ["a", "b", "ab", "A", "Ġ", "Ġab", "▁", "▁a", "▁ab", "1", "12", "2", "é", "Ċ", "\\n", "\\x41", "'", "s"]
    bytes_ = [f"<0x{byte:02X}>" for byte in range(size - len(special) - len(words))]
    keys: Keys = {
        "model": model,
        "tokens": special + words + bytes_,
        "token_type": [2, 3, 3, 4] + [1] * len(words) + [6] * len(bytes_),
        "scores": [-index / 4 for index in range(size)],
        "merges": ["a b", "Ġ ab", "▁ a", "1 2"],
        "suppress_tokens": [0],
    }
    ids = {"unknown": 0, "bos": 1, "eos": 2, "seperator": 2, "padding": 0, "eot": 3}
    keys |= {f"{role}_token_id": token for role, token in ids.items()}
    return {f"tokenizer.ggml.{name}": value for name, value in keys.items()} | {"tokenizer.chat_template": TEMPLATE}


def tokenizer_seeds(scratch: Path) -> Iterator[bytes]:
    switches = ["add_bos_token", "add_eos_token", "add_space_prefix", "remove_extra_whitespaces", "normalizer.nfc"]
    kinds = [(model, "default") for model in ("llama", "gemma4", "bert", "t5", "plamo2", "plamo3", "rwkv")]
    for (model, split), on in itertools.product(kinds + [("gpt2", name) for name in PRETOKENIZERS], (False, True)):
        keys = vocabulary(model, 22 + 256 if on else 24) | {"tokenizer.ggml.pre": split, "fuzz.text": TEXT}
        keys |= {f"tokenizer.ggml.{name}": on for name in switches}
        if model == "t5":
            keys["tokenizer.ggml.precompiled_charsmap"] = character_map()
        llama_file.write(scratch, keys, {})
        yield scratch.read_bytes() + b"\4"
    for model, template in ("t5", ""), ("gpt2", "<s>a {query}\n{document}</s>b"), ("llama", "{query}</s>{document}"):
        keys = vocabulary(model, 22 + 256) | {"fuzz.text": TEXT, "fuzz.pairs": True}
        llama_file.write(scratch, keys | ({"tokenizer.chat_template.rerank": template} if template else {}), {})
        yield scratch.read_bytes() + b"\4"


def header(path: Path) -> bytes:
    return path.read_bytes()[: gguf.GGUFReader(path).data_offset]


def adapter_seeds(scratch: Path) -> Iterator[bytes]:
    """For the model that fuzz_model adapts, with portable weights and with packed ones."""
    pairs = {
        "token_embd": ((275, 32), (32, 32)),
        "blk.0.attn_qkv": ((32, 32), (96, 32)),
        "blk.0.ffn_up_exps": ((4, 2, 32), (4, 32, 2)),
    }
    shapes = {
        f"{stem}.weight.lora_{half}": shape for stem in pairs for half, shape in zip("ab", pairs[stem], strict=True)
    }
    keys = {"general.architecture": "qwen3moe", "general.type": "adapter", "adapter.type": "lora"}
    for matrix_type, options in ("F16", b"\0"), ("Q8_0", b"\4"):
        llama_file.write_sparse(scratch, keys | {"adapter.lora.alpha": 8.0}, shapes, matrix_type)
        yield header(scratch) + options


def model_seeds(scratch: Path, architectures: list[str]) -> Iterator[bytes]:
    yield from adapter_seeds(scratch)
    options = np.random.default_rng(0)
    for architecture, full in itertools.product(architectures, (True, False)):
        fixtures.write(scratch, architecture, full)
        yield header(scratch) + bytes([options.integers(128)])
    for architecture in "qwen35", "glm4moe":
        yield header(fixtures.write_with_mtp(scratch, architecture, True)) + bytes([64])  # which is described
    for architecture in "modern-bert", "qwen3":
        reranker = {"pooling_type": 4, "classifier.output_labels": ["yes", "no"]}
        yield header(fixtures.write(scratch, architecture, True, reranker)) + bytes([64])
    sizes = llama_file.Sizes(1, 256, 256, 4, 2, 64, 24, 64)
    models = itertools.cycle(["gpt2", "llama", "bert", "t5"])
    for matrix_type in "F16", "Q4_0", "Q8_0", "Q2_K", "Q4_K", "Q6_K", "IQ2_XS", "MXFP4":
        keys = sizes.keys() | vocabulary(next(models), sizes.vocabulary)
        llama_file.write_sparse(scratch, keys, dict(sizes.shapes()), matrix_type)
        yield header(scratch) + b"\0"


def projector_seeds(scratch: Path) -> Iterator[bytes]:
    options = np.random.default_rng(0)
    small = {"block_count": 1}
    for family, full in itertools.product(projectors.FAMILIES, (True, False)):
        projectors.write_projector(scratch, family, full, small, "Q8_0" if full else None)
        yield header(scratch) + bytes([options.integers(256)])
    for family in ollama_vision.FAMILIES:
        keys = projectors.keys_of(family, True, small)
        tensors = projectors.tensors_of(family, keys, True)
        llama_file.write(scratch, *ollama_vision.bundled(family, keys, tensors))
        yield header(scratch) + bytes([options.integers(256)])


def template_seeds(published: bool) -> Iterator[bytes]:
    """The cases of the tests. Each sets the variables that it uses, so that their values change with it."""
    cases = runpy.run_path(str(Path(__file__).parent.parent / "tests/e2e/jinja_cases.py"))
    for source in [f"{{{{ {expression} }}}}" for expression in cases["EXPRESSIONS"]] + cases["STATEMENTS"]:
        used = [name for name in cases["VARIABLES"] if re.search(rf"\b{name}\b", source)]
        yield ("".join(f"{{% set {name} = {cases['VARIABLES'][name]!r} %}}" for name in used) + source).encode()
    yield f"{TEMPLATE}{{{{ d | tojson }}}}\0{json.dumps(cases['VARIABLES'])}".encode()
    if published and (data := os.environ.get("DECANT_TEST_DATA")):
        yield from (path.read_bytes() for path in sorted(Path(data).glob("templates/*.jinja")))


def answer_seeds() -> Iterator[bytes]:
    cases = runpy.run_path(str(Path(__file__).parent.parent / "tests/e2e/answer_cases.py"))
    values = ["1", "'@é'", '{"@": [true, None, -0.5e1, "\\ud83d\\ude42"]}', '<|"|>@<|"|>']
    thoughts = [("", "<think>@</think>\n"), ("<think>", "@</think>@"), ("", "<|channel|>analysis<|message|>@<|end|>")]
    for (kind, sample), value, (prompt, thought) in itertools.product(cases["SAMPLES"].items(), values, thoughts):
        signs = cases["SIGNS"][kind].replace("\n", "")
        yield f"{signs}{prompt}\n{thought}{sample.replace('1', value)} @".encode()
    properties = {
        "s": {"anyOf": [{"type": "string", "minLength": 1}, {"enum": ["a", None]}]},
        "n": {"$ref": "#/$defs/n"},
    }
    parameters = json.dumps({"properties": properties, "required": ["s"], "$defs": {"n": {"type": "integer"}}})
    for signs in cases["SIGNS"].values():
        yield "\n".join([signs.replace("\n", ""), parameters]).encode()


def image_seeds() -> Iterator[bytes]:
    yield from pictures.of_every_kind(27, 19).values()
    for kind in "PNG", "JPEG", "WEBP":
        yield pictures.saved(pictures.drawn(5, 40), kind, orientation=6)


def write(folder: Path, few: bool) -> None:
    scratch = folder / "scratch.gguf"
    seeds = {
        "model": model_seeds(scratch, FEW if few else list(recipes.LEAN)),
        "projector": projector_seeds(scratch),
        "tokenizer": tokenizer_seeds(scratch),
        "template": template_seeds(published=not few),
        "answer": answer_seeds(),
        "image": image_seeds(),
    }
    for fuzzer, inputs in seeds.items():
        (folder / fuzzer).mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(inputs):
            (folder / fuzzer / f"seed-{index}").write_bytes(seed)
    scratch.unlink()
