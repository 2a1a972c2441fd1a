"""Parting an answer into thoughts, text and tool calls, through the C API."""

import json
import re
import time
from contextlib import ExitStack
from functools import cache

import pytest
from answer_cases import FORMATS, SAMPLES, SIGNS
from answering import answering, bytes_of, calls_of, parse, parts
from jinja_cases import WITHOUT_TOOLS
from library import BAD_ARGUMENT, Refusal, api, encode, made, opened, render
from talkers import CONTROL, KEYS, KINDS, USER_DEFINED
from test_templates import JINJA

from tools import llama_file

FORMAT_OF = {name: kind for kind, names in FORMATS.items() for name in names.split()}
# LFM2's templates print no calls.
PRINTING = [name for name, kind in FORMAT_OF.items() if kind != "lfm2"]

SPELLINGS = """<think> </think> [THINK] [/THINK] <tool_call> </tool_call> <|python_tag|> [TOOL_CALLS] [ARGS] [CALL_ID]
    <|tool_call> <tool_call|> <|"|> <|channel> <channel|> <|channel|> <|message|> <|start|> <|end|> <|constrain|>
    <｜tool▁calls▁begin｜> <｜tool▁calls▁end｜> <｜tool▁call▁begin｜> <｜tool▁call▁end｜> <｜tool▁sep｜> ｜DSML｜
    <arg_key> </arg_key> <arg_value> </arg_value> <|tool_call_start|> <|tool_call_end|> <|call|> <|return|>"""
MARKERS = SPELLINGS.split()
TOKENS = list(KINDS | dict.fromkeys(MARKERS))
ENDS = r"<\|im_end\|>|<\|eo[tm]_id\|>|</s>|<｜end▁of▁sentence｜>|<turn\|>|<\|tool_response>|<\|call\|>|\n\n<sep>"

ARGUMENTS = {
    "text": '  Zürich 你好 🙂\n\tsecond "line", it\'s a \\n <b>}]\n',
    "zip": "8001",
    "word": "true",
    "code": '{"a": 1}',
    "empty": "",
    "big": 123456789012345678901234567890,
    "ratio": -0.25,
    "flag": False,
    "nested": {"list": [1, "2", None, True, {"deep": ["é"]}], "none": {}},
    "items": ["a,b", 3],
}
TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", list: "array"}
CALLS = [("look_up", ARGUMENTS), ("f", {})]
THOUGHTS, TEXT = "They ask <b> & é.\n\nSo [look].", "Let me look: 1 < 2."
QUESTION = {"role": "user", "content": "Which tide?"}


def tool(name, properties, **more):
    parameters = {"type": "object", "properties": properties, "required": [], **more}
    return {"type": "function", "function": {"name": name, "description": "Does it.", "parameters": parameters}}


TOOLS = [
    tool("look_up", {key: {"type": TYPES[type(value)], "description": key} for key, value in ARGUMENTS.items()}),
    tool("f", {"n": {"type": "integer", "description": "n"}}),
]
ECHO = "{{ tools }}{{ messages }}"
OPENING = [{"role": "system", "content": "You have look_up and f."}, QUESTION]
ASKED = {"messages": OPENING, "tools": TOOLS, "bos_token": "<s>", "eos_token": "</s>", "enable_thinking": True}


@pytest.fixture(scope="module")
def owner():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def source(test_data):
    return lambda name: (test_data / f"templates/{name}.jinja").read_text()


@pytest.fixture(scope="module")
def template(owner):
    """Gives the template of a source."""
    return cache(lambda text: owner.enter_context(made("template", None, text.encode())))


@pytest.fixture(scope="module")
def bare(template):
    """Gives a template of a format whose prompts end in `prompt`."""
    return lambda kind, prompt="": template(f"{{# {SIGNS[kind]} #}}{ECHO}{prompt}")


@pytest.fixture(scope="module")
def tokenizers(owner, tmp_path_factory):
    """One whose markers are control tokens, and one where they are user-defined."""

    def create(kind):
        path = tmp_path_factory.mktemp("answers") / "vocabulary.gguf"
        kinds = list((KINDS | dict.fromkeys(MARKERS, kind)).values())
        llama_file.write(path, KEYS | {"tokenizer.ggml.tokens": TOKENS, "tokenizer.ggml.token_type": kinds}, {})
        return owner.enter_context(made("tokenizer", owner.enter_context(opened(path))))

    return [create(CONTROL), create(USER_DEFINED)]


def tokens_of(text):
    """A token for each marker, and for each other byte."""
    pieces = re.split(f"({'|'.join(map(re.escape, MARKERS))})", text)
    spellings = [[piece] if piece in MARKERS else [f"<0x{byte:02X}>" for byte in piece.encode()] for piece in pieces]
    return [TOKENS.index(spelling) for each in spellings for spelling in each]


def read(template, text, conversation=ASKED):
    """The parts of an answer, which are the same whole and byte by byte."""
    message = parse(template, conversation, [text])
    assert parse(template, conversation, bytes_of(text)) == message
    return parts(message)


# ---- The public templates ----


def asked_of(name):
    """For some of DeepSeek's templates, a system prompt of the caller's may describe the tools."""
    return ASKED | {"tools": None} if name in WITHOUT_TOOLS else ASKED


def said_by(name, source):
    """What a model says if it answers as its template prints, by Jinja2; and the parts that are in that."""
    kind = FORMAT_OF[name]
    calls = CALLS[:1] if kind in ("llama", "harmony") else CALLS
    write = json.dumps if "R1-Distill-Llama" in name else dict
    message = {
        "role": "assistant",
        "content": {"harmony": "", "r1": None}.get(kind, TEXT),
        "reasoning_content": THOUGHTS,
        "thinking": THOUGHTS,
        "tool_calls": [
            {"id": f"abcdefgh{index}", "type": "function", "function": {"name": called, "arguments": write(arguments)}}
            for index, (called, arguments) in enumerate(calls)
        ],
    }
    if "Ministral" in name:
        message["content"] = [{"type": "thinking", "thinking": THOUGHTS}, {"type": "text", "text": TEXT}]
    jinja = JINJA.from_string(source)
    prompt = jinja.render(ASKED, add_generation_prompt=True).split(QUESTION["content"])[-1]
    whole = jinja.render(ASKED, messages=[*OPENING, message]).split(QUESTION["content"])[-1]
    header, opens_thought = re.subn(r"\s*<think>\s*$", "", prompt)
    assert whole.startswith(header)
    said = re.split(ENDS, whole.removeprefix(header))[0]
    if opens_thought:
        said = re.sub(r"^\s*<think>", "", said) if "</think>" in said else f"{THOUGHTS}\n</think>\n\n{said}"
    return said, (THOUGHTS if THOUGHTS in said else "", TEXT if TEXT in said else "", calls)


@pytest.mark.parametrize("name", PRINTING)
def test_a_printed_call_is_parsed_back(source, template, tokenizers, name):
    said, expected = said_by(name, source(name))
    assert json.dumps(read(template(source(name)), said, asked_of(name)), sort_keys=True) == json.dumps(
        expected, sort_keys=True
    )
    for tokenizer in tokenizers:
        assert parts(parse(template(source(name)), asked_of(name), tokens_of(said), tokenizer)) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", PRINTING)
def test_a_printed_call_is_parsed_back_from_any_two_pieces(source, template, name):
    said, expected = said_by(name, source(name))
    data = said.encode()
    for cut in range(len(data)):
        assert parts(parse(template(source(name)), asked_of(name), [data[:cut], data[cut:]])) == expected


def test_each_template_takes_the_calls_of_its_format_and_no_others(test_data, source, template):
    """The source goes into a branch that is never taken, so that a template that cannot print tools is still asked."""
    found = {}
    names = [path.stem for path in (test_data / "templates").glob("*.jinja")]
    for name in names:
        quoted = template(f"{{% if false %}}{{% raw %}}{source(name)}{{% endraw %}}{{% endif %}}{ECHO}")
        for kind, sample in SAMPLES.items():
            if calls_of(parse(quoted, ASKED, [sample])):
                assert found.setdefault(name, kind) == kind
    assert found == FORMAT_OF
    assert (len(names), len(found)) == (55, 34)


@pytest.mark.parametrize(
    ("name", "thinks", "said"),
    [
        ("Qwen-Qwen3-0.6B", True, "<think>\nHm.\n</think>\n\nNeap."),
        ("Qwen3.5-4B", True, "Hm.\n</think>\n\nNeap."),
        ("Qwen3.5-4B", False, "Neap."),
        ("GLM-4.7-Flash", False, "Neap."),
        ("google-gemma-4-31B-it", False, "Neap."),
        ("google-gemma-4-31B-it", True, "<|channel>thought\nHm.\n<channel|>Neap."),
        ("mistralai-Ministral-3-14B-Reasoning-2512", True, "[THINK]Hm.[/THINK]Neap."),
        ("ByteDance-Seed-OSS", True, "<seed:think>Hm.</seed:think>Neap."),
        ("Cohere2MoE", True, "Hm.<|END_THINKING|>Neap."),
        ("Apertus-8B-Instruct", True, "<|inner_prefix|>Hm.<|inner_suffix|>Neap."),
        ("Apriel-1.6-15b-Thinker-fixed", True, "Hm.\n[BEGIN FINAL RESPONSE]\nNeap."),
        ("llama-cpp-rwkv-world", True, "Hm.</think> Neap."),
        ("MiMo-VL", True, "<think>Hm.</think>Neap."),
        (
            "openai-gpt-oss-120b",
            True,
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Neap.",
        ),
    ],
)
def test_thoughts(source, template, name, thinks, said):
    conversation = {"messages": [QUESTION], "bos_token": "", "eos_token": "", "enable_thinking": thinks}
    assert read(template(source(name)), said, conversation) == ("Hm." if thinks else "", "Neap.", [])


# ---- Answers as history ----

THANKS = {"role": "user", "content": "Thanks."}


def results_of(message):
    return [{"role": "tool", "tool_call_id": call["id"], "content": "low"} for call in calls_of(message)]


def answers_in(name, source):
    """Some of each shape, in that template's format."""
    kind = FORMAT_OF[name]
    sample = SAMPLES[kind]
    if kind == "harmony":
        thought, text = "<|channel|>analysis<|message|>Hm.<|end|>", "<|channel|>final<|message|>Neap.<|end|>"
    else:
        opened_by_prompt = re.search(r"<think>\s*$", render(source, asked_of(name)))
        thought, text = "Hm.</think>" if opened_by_prompt else "<think>Hm.</think>", "Neap."
    return ["", thought, thought + text, thought + sample, thought + text + sample * 2, thought + sample[:-9]]


@pytest.mark.parametrize("name", FORMAT_OF)
def test_any_message_is_taken_back(source, template, name):
    for said in answers_in(name, source(name)):
        message = parse(template(source(name)), asked_of(name), [said])
        turn = [*OPENING, message, *results_of(message)]
        if calls_of(message):
            assert render(source(name), asked_of(name) | {"messages": turn}).count("low") >= len(calls_of(message))
            turn.append({"role": "assistant", "content": "It is neap."})
        assert "Thanks." in render(source(name), asked_of(name) | {"messages": [*turn, THANKS]})


@pytest.mark.parametrize("name", [name for name in PRINTING if FORMAT_OF[name] != "llama"])
def test_unparted_text_with_control_tokens_gives_the_prompt_of_its_message(source, template, tokenizers, name):
    said, _ = said_by(name, source(name))
    message = parse(template(source(name)), asked_of(name), [said])
    results = results_of(message)
    prompts = [
        encode(None, tokenizers[0], source(name), asked_of(name) | {"messages": [*OPENING, answer, *results]})
        for answer in (message, {"role": "assistant", "content": said})
    ]
    assert prompts[0] == prompts[1]


@pytest.mark.parametrize("name", sorted(WITHOUT_TOOLS))
def test_a_template_with_no_place_for_tools_is_shown_the_call_that_is_read(source, template, name):
    prompt = render(source(name), ASKED)
    assert all(json.dumps(each) in prompt for each in TOOLS)
    (example,) = re.findall(
        r"<tool_call>.*</tool_call>|<｜tool▁calls▁begin｜>.*<｜tool▁calls▁end｜>", prompt, re.DOTALL
    )
    assert example.startswith("<｜") == name.startswith("deepseek")
    message = parse(template(source(name)), ASKED, ["</think>", example])
    assert len(calls_of(message)) == 1
    assert "low" in render(source(name), ASKED | {"messages": [*OPENING, message, *results_of(message)]})


def test_calls_of_hermes_are_text_until_there_are_tools(template):
    said = '<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>'
    assert parse(template("chatml"), {"messages": OPENING}, [said])["content"] == said
    assert parse(template("chatml"), ASKED, [said])["content"] is None


def test_the_example_for_deepseek_has_control_tokens_and_the_tools_have_none(source, tokenizers):
    marker = "<｜tool▁sep｜>"
    ids = encode(None, tokenizers[0], source(FORMATS["v3.1"]), ASKED | {"tools": [tool(marker, {})]})
    assert ids.count(TOKENS.index(marker)) == 1


def test_calls_go_into_the_content_for_a_template_that_only_asks_for_them(template):
    source = "{{ tools }}Use <tool_call></tool_call>.{% for m in messages %}|{{ m.content }}{% endfor %}"
    said = "Wait." + '\n<tool_call>\n{"name": "f", "arguments": {"n": 1}}\n</tool_call>' * 2
    message = parse(template(source), ASKED, [said])
    assert len(calls_of(message)) == 2
    assert render(source, ASKED | {"messages": [message, *results_of(message)]}).endswith(f"|{said}|low|low")


def test_results_of_unparted_calls_need_no_ids(source, tokenizers):
    said = {"role": "assistant", "content": SAMPLES["nemo"]}
    conversation = ASKED | {"messages": [QUESTION, said, {"role": "tool", "content": "low"}]}
    tokens = [TOKENS[id] for id in encode(None, tokenizers[0], source(FORMATS["nemo"]), conversation)]
    text = "".join(chr(int(token[3:5], 16)) for token in tokens if token.startswith("<0x")).replace("\xe2\x96\x81", " ")
    assert "[TOOL_CALLS]" in tokens
    assert re.search(r'"id": "(\w{9})".*"call_id": "\1"', text)


def test_content_that_the_template_can_take_stays(tokenizers):
    def prompt(tokenizer, content):
        source = "{% for m in messages %}{{ m.content }}{% endfor %}"
        return encode(None, tokenizer, source, {"messages": [{"role": "assistant", "content": content}]})[1:]

    control, user_defined = tokenizers
    assert prompt(user_defined, "<think>a</think>b") == tokens_of("<think>a</think>b")
    assert prompt(control, "<think>a</think>b") == tokens_of("b")
    assert prompt(user_defined, "<|channel|>final<|message|>b") == tokens_of("b")


# ---- What models say beside that ----

F = ("f", {"n": 1})
HERMES = SAMPLES["hermes"]


@pytest.mark.parametrize(
    ("kind", "said", "expected"),
    [
        ("none", " \n as it is \n", ("", " \n as it is \n", [])),
        ("none", "Write <think>a</think>.", ("", "Write <think>a</think>.", [])),
        ("none", "Here are my reasoning steps: a", ("", "Here are my reasoning steps: a", [])),
        ("none", "\n<think>cut </thi", ("cut </thi", "", [])),
        ("none", "</think>\n\n    indented", ("", "    indented", [])),
        ("none", "<think>a</think><think>b</think>c\0d", ("a\nb", "c\0d", [])),
        ("hermes", f"<think>{HERMES}</think>", (HERMES, "", [])),
        ("hermes", f"a\n{HERMES}\nb{HERMES}c", ("", "a\n\nb\nc", [F, F])),
        ("hermes", f"The <tool_call> tag's use: {HERMES}", ("", "The <tool_call> tag's use:", [F])),
        ("hermes", f'<tool_call>{{"name": "f"</tool_call>{HERMES}', ("", '<tool_call>{"name": "f"</tool_call>', [F])),
        ("hermes", "<tool_call>{'arguments': {'n': 1,}, 'name': 'f'}</tool_call>", ("", "", [F])),
        ("hermes", '<tool_call>{"name": "f", "arguments": "{\\"n\\": 1}"}</tool_call>', ("", "", [F])),
        ("hermes", '<tool_call>{"name": "unknown"}</tool_call>', ("", "", [("unknown", {})])),
        (
            "hermes",
            HERMES.replace("1", r'"</tool_call>\ud83d\ude42\u0000"'),
            ("", "", [("f", {"n": "</tool_call>🙂\0"})]),
        ),
        (
            "llama",
            ' {"type": "function", "name": "f", "parameters": {"n": 1}}; {"name": "f"}',
            ("", '; {"name": "f"}', [F]),
        ),
        ("llama", "<|python_tag|>[f(), f()]", ("", "<|python_tag|>[f(), f()]", [])),
        ("llama", '{"name": "Bob"}', ("", '{"name": "Bob"}', [])),
        ("llama", 'Say {"name": "f"}', ("", 'Say {"name": "f"}', [])),
        ("mistral", '[THINK]a[/THINK]b[TOOL_CALLS]f[CALL_ID]x[ARGS]{"n": 1}', ("a", "b", [F])),
        ("v3.1", SAMPLES["v3.1"] + "<｜tool▁call▁begin｜>f", ("", "<｜tool▁call▁begin｜>f", [F])),
        ("lfm2", "<|tool_call_start|>[f(n=1), a.b()]<|tool_call_end|>Wait.", ("", "Wait.", [F, ("a.b", {})])),
        (
            "lfm2",
            r"""<|tool_call_start|>[g(a='it\'s é\x41\d', b={"k": [True, None, (1, -2.5e3)]}, c="x)]")]"""
            "<|tool_call_end|>",
            ("", "", [("g", {"a": "it's éA\\d", "b": {"k": [True, None, [1, -2500]]}, "c": "x)]"})]),
        ),
        (
            "harmony",
            "<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant" + SAMPLES["harmony"] + "<|call|>",
            ("", "Wait.", [F]),
        ),
        ("harmony", ' to=functions.f<|channel|>analysis code<|message|>{"n": 1}', ("", "", [F])),
        ("harmony", "<|channel|>analysis to=python<|message|>1 + 1", ("", "to=python 1 + 1", [])),
        ("harmony", SAMPLES["harmony"][:-1], ("", 'to=functions.f {"n": 1', [])),
        ("harmony", "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>", ("a", "", [])),
        ("harmony", "<|channel|>final " + "é" * 600, ("", "<|channel|>final " + "é" * 600, [])),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_parts(bare, kind, said, expected):
    assert read(bare(kind), said) == expected


@pytest.mark.parametrize(
    "inside",
    [
        '{"name": "f", "n": 1}',
        '{"name": "f", "name": "g"}',
        '{"arguments": {}}',
        '{"name": "f", "arguments": [1]}',
        '{"name": "f", "arguments": {"n": 01}}',
        '{"name": "f", "arguments": {"n": NaN}}',
        '{"name": "f", "arguments": {"n": 1 "m": 2}}',
        '{"name": "f", "arguments": {"n": "\\ud800"}}',
        '{"name": "f", "arguments": {"n": ' + "[" * 5000 + "]" * 5000 + "}}",
        "[]",
    ],
    ids=lambda inside: inside[:50],
)
def test_a_malformed_call_is_text(bare, inside):
    said = f"a \n<tool_call>\n{inside}\n</tool_call>\n b"
    assert read(bare("hermes"), said) == ("", said, [])


@pytest.mark.parametrize("kind", [kind for kind in SAMPLES if kind != "harmony"])
def test_a_call_is_text_if_it_is_cut_off_or_there_are_no_tools(bare, kind):
    sample = SAMPLES[kind]
    assert read(bare(kind), sample) == ("", "", [F])
    assert read(bare(kind), sample, {"messages": []}) == ("", sample, [])
    for length in range(len(sample)):
        assert read(bare(kind), sample[:length]) == ("", sample[:length], [])


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "null", "null"),
        ({"type": "string"}, '"a"', '"a"'),
        ({"type": ["string", "null"]}, "None", None),
        ({"type": ["string", "integer"]}, "5", 5),
        ({"type": ["string", "integer"]}, "5.5", "5.5"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "5", "5"),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"enum": [1, "a"]}, "1", 1),
        ({"$ref": "#/$defs/zip"}, "8001", "8001"),
        ({"$ref": "#/$defs/circle"}, "5", 5),
        ({"type": "integer"}, "many", "many"),
        ({"type": "array"}, "['a', True]", ["a", True]),
        ({}, "007", "007"),
    ],
)
def test_a_tagged_value_gets_its_type_from_the_schema(bare, schema, text, value):
    definitions = {"zip": {"type": "string"}, "circle": {"anyOf": [{"$ref": "#/$defs/circle"}] * 9}}
    conversation = {"tools": [tool("f", {"n": schema}, **{"$defs": definitions})]}
    for kind in "qwen", "glm":
        assert read(bare(kind), SAMPLES[kind].replace("1", text), conversation)[2] == [("f", {"n": value})]


def test_numbers_keep_their_digits(bare):
    arguments = '{"n": [0.10, 1E400, -0, 18446744073709551617]}'
    message = parse(bare("mistral"), ASKED, ["[TOOL_CALLS]f[ARGS]" + arguments])
    assert calls_of(message)[0]["function"]["arguments"] == arguments
    assert message["content"] is None


def test_ids_suit_mistral_and_are_distinct(bare):
    def ids(conversation, given):
        said = [f"[TOOL_CALLS]f[CALL_ID]{id}[ARGS]{{}}" for id in given]
        return [call["id"] for call in calls_of(parse(bare("mistral"), conversation, said))]

    history = {"role": "assistant", "content": "", "tool_calls": [{"id": "earlier00", "function": {"name": "f"}}]}
    made_ids = ids(ASKED | {"messages": [QUESTION, history]}, ["its0own00", "its0own00", "earlier00", "a_b", "x"])
    assert made_ids[0] == "its0own00"
    assert len({"earlier00", *made_ids}) == 6
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", id) for id in made_ids)


# ---- The handle ----


def test_parts_come_as_soon_as_they_are_certain(bare):
    with answering(bare("hermes", "<think>\n"), ASKED) as answer:
        for piece, events in [
            ("a </th", [("thoughts", "a")]),
            ("is", [("thoughts", " </this")]),
            ("</think>\nb\xe2".encode("latin-1"), [("text", "b")]),
            (b"\x82\xac\xff <tool", [("text", "€\ufffd")]),
            (HERMES[5:-1], []),
        ]:
            answer.events.clear()
            answer.add(piece)
            assert answer.events == events
        answer.add(">")
        assert answer.streamed("call")[0][1:] == ["f", '{"n": 1}']


def test_stops(bare):
    with answering(bare("none"), ASKED, stops=[b"END"]) as answer:
        answer.add("a E", "N")
        assert not api.answer_stopped(answer.handle)
        answer.add("D b", "c")
        assert api.answer_stopped(answer.handle)
        assert answer.finish() == answer.finish() == {"role": "assistant", "content": "a "}
    with answering(bare("none"), ASKED) as answer:
        answer.goes_on = False
        answer.add("<think>a</think>b", "c")
        assert api.answer_stopped(answer.handle)
        assert parts(answer.finish()) == ("a", "b", [])
        assert answer.events == [("thoughts", "a")]


def test_only_control_tokens_that_are_markers_show(bare, tokenizers):
    tokens = [TOKENS.index(token) for token in ("five", "<|im_start|>", "[THINK]", "<|call|>")]
    assert parse(bare("none"), ASKED, [*tokens, len(TOKENS)], tokenizers[0])["content"] == "five[THINK]"


def test_misuse_is_refused(bare):
    with pytest.raises(Refusal, match="must not be empty"), answering(bare("none"), ASKED, stops=[b""]):
        pass
    with pytest.raises(Refusal, match="JSON object"), answering(bare("none"), []):
        pass
    with answering(bare("none"), ASKED) as answer:
        with pytest.raises(Refusal, match="without a tokenizer"):
            answer.add(5)
        answer.finish()
        with pytest.raises(Refusal, match="has ended") as refusal:
            answer.add("a")
    assert refusal.value.status == BAD_ARGUMENT


@pytest.mark.parametrize(
    ("kind", "opening", "repeated"),
    [
        ("none", "", " "),
        ("hermes", "", "<tool_call>{"),
        ("hermes", '<tool_call>{"a": "', "</tool_call>"),
        ("qwen", "<tool_call><function=f>", "<parameter=n>1</parameter>"),
        ("mistral", "", "[TOOL_CALLS]f[ARGS]{}"),
        ("harmony", "", "<|channel|>"),
    ],
)
def test_work_is_linear(bare, kind, opening, repeated):
    """Reading a megabyte again for each of its parts would take minutes."""
    piece = repeated * (500 // len(repeated))
    start = time.process_time()
    parse(bare(kind), ASKED, [opening, *[piece] * 2000])
    assert time.process_time() - start < 5
