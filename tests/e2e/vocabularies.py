"""Random text, and a generated vocabulary of each kind in which a wrong cut shows: any two characters can join."""

import ctypes
import itertools
import json
import random
import re
import struct
from contextlib import contextmanager
from functools import cache

from by_hand import api
from support import ROOT, decant

import gguf
from gguf import TokenType
from tools import llama_file


def words(text):
    return text.split(" ")


MARK = "▁"
WORDS = "the The THE camelCase x don't I'LL we'Re it's 'm 'ſ ' naïve e\u0301 İ ǅ"
WORDS += " Привет λό 你好 こんカ 한글 مرحبا हिन्दी ไทย 𠀀"
NUMBERS = "1 12 1234567 ٣٤ ½ Ⅷ"
SIGNS = (
    ". ... , !? ( ) [ < / \\ _ $ ` | € © 。 … 🙂 🩷 👩\u200d👧 ▁ \x01 \x7f \u200b \u200c \u180e \ufeff \ufffd \uee00"
)
SPACES = [*" " * 14, "  ", "     ", "\t", "\n", "\n", "\n\n", "\r\n", " \n ", *"\x0b\x1c\x85\xa0\u2003\u2028\u3000"]
CONTROL = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>", "<mask>"]
USER_DEFINED = ["<think>", "->", "->->", "\t\t"]
PLAIN = [*words(WORDS), *words(NUMBERS), *words(SIGNS), *SPACES]
FRAGMENTS = [*PLAIN, *CONTROL, *USER_DEFINED, "<|im_", "IMGIMGABZ", "<sentinel:12>", "<|plamo:op|>", "aaaaa", "ጀ", "\0"]
DAMAGE = [b"\x80", b"\xff", b"\xc3", b"\xe2\x82", b"\xf0\x9f", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]


def random_text(seed, length, fragments=FRAGMENTS, damaged=False):
    choices = [fragment.encode() for fragment in fragments] + DAMAGE * damaged
    return b"".join(random.Random(seed).choices(choices, k=length))


def long_runs(length=200_000):
    """What a pattern might read again from each place."""
    runs = ["\n", " ", " \n", "a", "A", "a ", "7", "!", "你", "\u0301", "\t"]
    return "x".join(run * (length // len(run)) for run in runs) + "x</s>"


def assert_same(ids, expected, tokenizer):
    """Shows only the first difference, as text."""
    if ids != expected:
        at = next(at for at, (a, b) in enumerate(itertools.zip_longest(ids, expected)) if a != b)
        near = [[(id, tokenizer.piece(id)) for id in each[max(at - 4, 0) : at + 4]] for each in (ids, expected)]
        raise AssertionError(f"token {at} differs:\n   ours {near[0]}\n   expected {near[1]}")


# ---- Vocabularies, as the keys of a file ----


@cache
def pieces():
    """Every character but a few, every two of them, and longer pieces of text. Shorter ones come first."""
    rng, text = random.Random(0), random_text(0, 4000, PLAIN).decode()
    characters = sorted({*text, *map(chr, range(32, 127))})
    pairs = ["".join(pair) for pair in itertools.product(sorted(set(text)), repeat=2)]
    rng.shuffle(pairs)
    longer = [text[at : at + length] for length in range(3, 7) for at in rng.sample(range(len(text)), 500)]
    return list(dict.fromkeys(characters + pairs + longer))


def keys_of(model, normal, with_bytes=False, **more):
    kinds = dict.fromkeys(CONTROL, TokenType.CONTROL) | {"<unk>": TokenType.UNKNOWN}
    kinds |= dict.fromkeys(USER_DEFINED, TokenType.USER_DEFINED)
    kinds |= {f"<0x{byte:02X}>": TokenType.BYTE for byte in range(256 * with_bytes)}
    kinds |= {token: TokenType.NORMAL for token in normal if token not in kinds}
    keys = {"model": model, "tokens": list(kinds), "token_type": [int(kind) for kind in kinds.values()]}
    keys |= {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, **more}
    return {f"tokenizer.ggml.{name}": value for name, value in keys.items()}


def with_scores(keys, score):
    return keys | {"tokenizer.ggml.scores": [float(score(id)) for id in range(len(keys["tokenizer.ggml.tokens"]))]}


def merges_of(tokens):
    """Each way to make a token of two others. Some tokens have none."""
    known = set(tokens)
    halves = ((token[:at], token[at:]) for token in tokens for at in range(1, len(token)))
    return [f"{left} {right}" for left, right in halves if {left, right} <= known and " " not in left + right]


def byte_bpe():
    letters = gguf.vocab.bytes_to_unicode()
    spelled = ["".join(letters[byte] for byte in piece.encode()) for piece in pieces()]
    starts = [token[:end] for piece, token in zip(pieces(), spelled, strict=True) if len(piece) == 1 for end in (2, 3)]
    tokens = list(dict.fromkeys([*letters.values(), *starts, *spelled]))
    return keys_of("gpt2", tokens, merges=merges_of(tokens), pre="gpt-2")


def marked():
    return list(dict.fromkeys(piece.replace(" ", MARK) for piece in pieces()))


def plain_bpe(model="gpt2", pre="sarvam-moe"):
    return keys_of(model, [" ", *marked()], with_bytes=True, merges=merges_of(marked()), pre=pre)


def sentencepiece():
    return with_scores(keys_of("llama", marked(), with_bytes=True), lambda id: -id)


def wordpiece():
    inner = [piece for piece in pieces()[::2] if MARK not in piece]
    return keys_of("bert", [*inner, *(MARK + piece for piece in pieces() if "x" not in piece)], seperator_token_id=2)


def unigram():
    rng = random.Random(1)
    return with_scores(keys_of("t5", marked()), lambda id: -rng.uniform(1, 12))


def plamo(model):
    rng = random.Random(2)
    return with_scores(keys_of(model, [*pieces(), "<|plamo:op|>", "aa", "aaa"], True), lambda id: -rng.uniform(1, 12))


def rwkv():
    def escaped(data):
        return "".join(chr(byte) if 32 < byte < 127 and byte != 92 else f"\\x{byte:02x}" for byte in data)

    singles = [escaped([byte]) for byte in range(255)]
    return keys_of("rwkv", [*singles, *(escaped(piece.encode()) for piece in pieces()), "\\t\\n\\r", "\\\\\\'"])


def dna(filler):
    """A few of the tokens of six bases are missing."""
    bases = ["".join(each) for count in range(1, 7) for each in itertools.product("ACGT", repeat=count)]
    tokens = dict.fromkeys(each.ljust(6, filler) + "\ue000" for each in bases if each != "GATTAC")
    keys = byte_bpe()
    normal = [*keys["tokenizer.ggml.tokens"], "<dna>", "</dna>", "<oov>", *tokens]
    return keys | keys_of("hybriddna", normal)


def changed(make, **changes):
    return lambda: make() | {f"tokenizer.ggml.{name.replace('__', '.')}": value for name, value in changes.items()}


KINDS = {
    "byte BPE": byte_bpe,
    "byte BPE with both ends": changed(byte_bpe, add_bos_token=True, add_eos_token=True),
    "plain BPE": plain_bpe,
    "plain BPE that marks the start": changed(plain_bpe, metaspace__prepend_scheme="first"),
    "gemma4": lambda: plain_bpe("gemma4"),
    "whitespace": lambda: plain_bpe("whitespace", "whitespace"),
    "whitespace in lower case": changed(lambda: plain_bpe("whitespace", "whitespace"), normalizer__lowercase=True),
    "SentencePiece": sentencepiece,
    "SentencePiece with no prefix": changed(sentencepiece, add_space_prefix=False, add_bos_token=False),
    "SentencePiece of Phi-3": lambda: sentencepiece() | phi3_needs(),
    "WordPiece": wordpiece,
    "WordPiece with cases": changed(wordpiece, normalizer__lowercase=False),
    "Unigram": changed(unigram, add_space_prefix=True),
    "Unigram that joins spaces": changed(unigram, remove_extra_whitespaces=True),
    "Unigram that composes": changed(unigram, normalizer__nfc=True),
    "plamo2": lambda: plamo("plamo2"),
    "plamo3": lambda: plamo("plamo3"),
    "rwkv": rwkv,
}


def phi3_needs():
    """Its special tokens swallow white space, which llama.cpp knows by the name."""
    tokens = [token.replace("<|im_start|>", "<|endoftext|>") for token in sentencepiece()["tokenizer.ggml.tokens"]]
    return {"general.name": "Phi-3", "tokenizer.ggml.tokens": tokens}


MAIN_KINDS = [kind for kind in KINDS if " " not in kind.removeprefix("byte ")]
PLAINLY_SPELLED = words("gemma4 granite-embed-multi-311m sarvam-moe domyn-small mmbert whitespace soprano")
# llama.cpp aborts on the pre-tokenizer "whitespace" unless the model is "whitespace" too, which is among the kinds.
COMPARABLE_PRETOKENIZERS = [name for name in decant("list", "pretokenizers").stdout.split() if name != "whitespace"]
DISTINCT_PRETOKENIZERS = re.findall(r'\.names = \{"(.*?)"', (ROOT / "src/tokenizer/pretokenizers.c").read_text())
PUBLISHED = words("bert-bge deepseek-coder falcon gpt-2 llama-spm starcoder")


def published_cases(model):
    texts = model.with_suffix(".gguf.inp").read_bytes().split(b"\n__ggml_vocab_test__\n")[:-1]
    answers = [list(map(int, line.split())) for line in model.with_suffix(".gguf.out").read_text().splitlines()]
    assert len(texts) > 40
    return zip(texts, answers, strict=True)


# ---- Files ----


def write_vocabulary(path, keys):
    llama_file.write(path, keys, {})
    return path


def write_model(path, keys):
    """The smallest model around a vocabulary. Its weights are a hole."""
    sizes = llama_file.Sizes(1, 8, 8, 1, 1, 8, len(keys["tokenizer.ggml.tokens"]), context=64)
    llama_file.write_sparse(path, sizes.keys() | keys, dict(sizes.shapes()))
    return path


def renamed(model, pretokenizer):
    """The bytes of such a model with another pre-tokenizer than gpt-2. Writing it again would take far longer."""

    def entry(value):
        return b"tokenizer.ggml.pre" + struct.pack("<IQ", gguf.GGUFValueType.STRING, len(value)) + value.encode()

    assert entry("gpt-2") in model
    return model.replace(entry("gpt-2"), entry(pretokenizer)) + bytes(64)  # the weights may now start later


def keys_in(path):
    """Those of the tokenizer."""
    fields = gguf.GGUFReader(path).fields
    return {name: field.contents() for name, field in fields.items() if name.startswith("tokenizer.")}


def ids_from(function, *arguments):
    count = ctypes.c_size_t()
    address = function(*arguments, ctypes.addressof(count), None)
    assert address
    ids = (ctypes.c_int32 * count.value).from_address(address)[:]
    api.free(address)
    return ids


class Tokenizer:
    """Ours, through the C API, which takes any bytes."""

    def __init__(self, handle):
        self.handle = handle

    def encode(self, text, flags=0):
        return ids_from(api.tokenizer_encode, self.handle, text, len(text), flags)

    def encode_message(self, text):
        template = api.template_create(None, b"{{ messages[0].content }}", None)
        conversation = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
        ids = ids_from(api.template_encode, template, self.handle, conversation)
        api.template_destroy(template)
        return ids

    def piece(self, token):
        length, function = ctypes.c_size_t(), api.tokenizer_piece
        function.restype = ctypes.c_void_p
        return ctypes.string_at(function(self.handle, token, ctypes.addressof(length)), length.value)


@contextmanager
def our_tokenizer(path):
    model = api.model_open(bytes(path), None)
    handle = model and api.tokenizer_create(model, None, None)
    assert handle
    try:
        yield Tokenizer(handle)
    finally:
        api.tokenizer_destroy(handle)
        api.model_close(model)
