"""What a server's clients may send: large or odd conversations, texts and stop strings, on several threads at once."""

import copy
import ctypes
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import vocabularies
from answering import answering, calls_of, parse
from jinja_cases import FRAME, HISTORIES, TOOLS, calls, say
from library import BAD_ARGUMENT, BAD_INPUT, UNSUPPORTED, Refusal, api, checked, made, opened, render
from test_messages import ALTERNATES, ANSWER, ASK, FIRST_SYSTEM_ONLY, PAIRS_BY_ID, PLAIN, SKIPS_SYSTEM, call
from vocabularies import KINDS, our_tokenizer, write_vocabulary

MIB = 1 << 20


def published(test_data, name):
    return (test_data / f"templates/{name}.jinja").read_text()


def taken_ids(function, *arguments):
    count = ctypes.c_size_t()
    address = checked(function, *arguments, ctypes.byref(count))
    ids = (ctypes.c_int32 * count.value).from_address(address)[:]
    api.free(address)
    return ids


# ---- Conversations ----


@pytest.mark.parametrize("name", ["LFM2-8B-A1B", "google-gemma-4-31B-it-interleaved", "google-gemma-2-2b-it"])
def test_ten_thousand_messages_and_many_tools(test_data, name):
    messages = [ASK, *calls({"city": "Bern"}), ANSWER] * 2500
    assert render(published(test_data, name), FRAME | {"messages": messages, "tools": TOOLS * 64}).count("Bern") == 2500


@pytest.mark.parametrize(
    ("source", "role"), [(SKIPS_SYSTEM, "system"), (FIRST_SYSTEM_ONLY, "system"), (ALTERNATES, "assistant")]
)
def test_many_messages_are_joined(source, role):
    """Joining them one by one would copy 100 GB."""
    many = [say(role, "x" * 80)] * 50_000
    messages = [*many, ASK] if role == "system" else [ASK, *many]
    assert "\n".join(["x" * 80] * len(many)) in render(source, {"messages": messages})


UNPARTED = say("assistant", "<|channel|>final<|message|>" + "a" * MIB)
TOO_LARGE = {
    "values": (PLAIN, {"messages": [ASK], "more": [0] * 500_000}, "more than 500000 values"),
    "arguments": (PLAIN, {"messages": [call(json.dumps({"a": [0] * 200_000}))] * 3}, "message 3: .* 500000 values"),
    "tools": (PLAIN, {"messages": [ASK], "tools": [{"name": "f"}] * 1025}, "at most 1024"),
    "calls": (PAIRS_BY_ID, {"messages": [call({}, count=1025)]}, "more than 1024 tool calls"),
    "unparted answers": (PLAIN, {"messages": [UNPARTED] * 2}, "more than 2 MiB"),
}


@pytest.mark.parametrize(("source", "conversation", "cause"), TOO_LARGE.values(), ids=TOO_LARGE)
def test_a_conversation_past_a_limit_is_refused(source, conversation, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        render(source, conversation)
    assert refusal.value.status == BAD_INPUT


def places_in(value):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list) and key != "properties":
            yield from places_in(value[key])


@pytest.mark.parametrize("name", ["mistralai-Mistral-Nemo-Instruct-2407", "microsoft-Phi-3.5-mini-instruct"])
def test_a_bad_conversation_is_the_callers_fault(test_data, name):
    conversation = copy.deepcopy(FRAME | HISTORIES["call"])
    statuses = set()
    parts = {"type": "image"}, {"type": "input_audio"}
    with made("template", None, published(test_data, name).encode()) as template:
        for owner, key in places_in(conversation):
            original = owner[key]
            for odd in (None, True, 2**70, "", "é\0\ud800" * 4, "{", [], [1], {}, {"\0": 1}, *parts):
                owner[key] = odd
                try:
                    parse(template, conversation, [])
                except Refusal as refusal:
                    statuses.add(refusal.status)
            owner[key] = original
    assert statuses == {BAD_INPUT, UNSUPPORTED}


def test_a_schema_with_many_constants_is_not_read_for_each_argument():
    """That would be 20 billion looks."""
    parameters = {"properties": {"n": {"enum": [0] * 400_000}}}
    conversation = {"messages": [ASK], "tools": [{"name": "f", "parameters": parameters}]}
    said = "<tool_call><function=f>" + "<parameter=n>1</parameter>" * 50_000 + "</function></tool_call>"
    source = "{# <tool_call><function=<parameter= #}{{ tools[0].function.name }}" + PLAIN
    with made("template", None, source.encode()) as template:
        assert json.loads(parse(template, conversation, [said])["tool_calls"][0]["function"]["arguments"]) == {"n": 1}


# ---- Texts ----


@pytest.mark.parametrize(
    ("kind", "unit", "count", "cause"),
    [
        ("byte BPE", "a", 2 * MIB + 1, "a word or a run of more than 2097152 characters"),
        ("SentencePiece", " ", 2 * MIB + 1, "a word or a run of more than 2097152 characters"),
        ("llama3", " ", 12 * MIB, "match limit|a word or a run"),
        ("Unigram", " ", 6 * MIB, "more than 16 MiB"),
        ("plamo2", "a", 16 * MIB + 1, "more than 16 MiB"),
        ("Unigram that composes", "\u0301", 65, "more than 64 combining marks"),
    ],
)
def test_a_text_past_a_limit_is_refused(tmp_path, kind, unit, count, cause):
    keys = KINDS[kind]() if kind in KINDS else vocabularies.keys_of("gpt2", [], merges=["Ġ Ġ"], pre=kind)
    text = unit.encode() * count
    path = write_vocabulary(tmp_path / "vocabulary.gguf", keys)
    with our_tokenizer(path) as tokenizer, pytest.raises(Refusal, match=cause) as refusal:
        taken_ids(api.tokenizer_encode, tokenizer.handle, text, len(text), 0)
    assert refusal.value.status == BAD_INPUT


def test_prose_is_no_word_to_sentencepiece(test_data):
    sentence = b"It has no pre-tokenizer, so all of a text is merged at once."
    with our_tokenizer(test_data / "vocabularies/ggml-vocab-llama-spm.gguf") as tokenizer:
        bos, *ids = tokenizer.encode(sentence)
        assert tokenizer.encode(b" ".join([sentence] * 20_000)) == [bos, *ids * 20_000]


def test_thousands_of_special_tokens(tmp_path):
    spellings = [f"<unused{index}>" for index in range(6000)]
    keys = vocabularies.keys_of("gpt2", spellings, merges=["a b"], pre="gpt-2")
    first = keys["tokenizer.ggml.tokens"].index(spellings[0])
    keys["tokenizer.ggml.token_type"][first:] = [vocabularies.TokenType.CONTROL.value] * len(spellings)
    with our_tokenizer(write_vocabulary(tmp_path / "vocabulary.gguf", keys)) as tokenizer:
        assert tokenizer.encode("".join(spellings).encode() * 20) == [*range(first, first + len(spellings))] * 20


# ---- Stop strings ----


@pytest.fixture(scope="module")
def chatml():
    with made("template", None, b"chatml") as template:
        yield template


@pytest.mark.parametrize(("stops", "cause"), [([b"a"] * 1025, "at most 1024"), ([b"a" * 40_000] * 2, "at most 64 KiB")])
def test_stop_strings_past_a_limit_are_refused(chatml, stops, cause):
    with pytest.raises(Refusal, match=cause) as refusal, answering(chatml, {"messages": [ASK]}, stops=stops):
        pass
    assert refusal.value.status == BAD_ARGUMENT


def test_stop_strings_that_overlap_themselves_and_each_other(chatml):
    rng = random.Random(0)
    for _ in range(300):
        stops = ["".join(rng.choices("ab", k=rng.randint(2, 9))) for _ in range(3)]
        pieces = ["".join(rng.choices("ab", k=rng.randint(1, 4))) for _ in range(12)]
        expected = ""
        for piece in pieces:
            expected += piece
            if starts := [expected.index(stop) for stop in stops if stop in expected]:
                expected = expected[: min(starts)]
                break
        with answering(chatml, {"messages": [ASK]}, stops=[stop.encode() for stop in stops]) as answer:
            answer.add(*pieces)
            assert answer.finish()["content"] == expected


# ---- Threads ----


def test_threads_share_a_template_and_a_tokenizer(test_data, chatml):
    def serve(number):
        conversation = {"messages": [ASK, *calls({"n": number})] * 20, "tools": TOOLS}
        ids = taken_ids(api.template_encode, chatml, tokenizer, json.dumps(conversation).encode())
        said = f'<tool_call>{{"name": "f", "arguments": {{"n": {number}}}}}</tool_call>'
        return ids, calls_of(parse(chatml, conversation, [said], tokenizer))

    with opened(test_data / "vocabularies/ggml-vocab-gpt-2.gguf") as model, made("tokenizer", model) as tokenizer:
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(serve, range(64)))
        assert together == [serve(number) for number in range(64)]
