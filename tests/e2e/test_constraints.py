"""Holding an answer to a schema, a regular expression, a grammar or tool calls, through the Python module."""

import datetime
import enum
import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from typing import Annotated, Literal

import jsonschema
import openai
import pydantic
import pytest
import schemas
from answer_cases import SAMPLES, SIGNS
from support import slow_except
from talkers import CONTROL, USER_DEFINED
from test_answers import MARKERS
from willing import Willing

VALIDATOR = jsonschema.Draft202012Validator


def validate(text, schema):
    VALIDATOR(schema, format_checker=VALIDATOR.FORMAT_CHECKER).validate(json.loads(text))


def tool(name, parameters, **more):
    return {"type": "function", "function": {"name": name, "parameters": parameters, **more}}


def named(name):
    return {"type": "function", "function": {"name": name}}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def calls_of(result):
    return [(call.name, json.loads(call.arguments)) for call in result.tool_calls]


# The calls f(n=1, s="8001") and g(), or only the first, as each model writes them.
DSML = """
<｜DSML｜invoke name="f">
<｜DSML｜parameter name="n" string="false">1</｜DSML｜parameter>
<｜DSML｜parameter name="s" string="true">8001</｜DSML｜parameter>
</｜DSML｜invoke>
<｜DSML｜invoke name="g">
</｜DSML｜invoke>
"""
JSON = '{"n": 1, "s": "8001"}'
NATIVE = {
    "hermes": f'<tool_call>\n{{"name": "f", "arguments": {JSON}}}\n</tool_call>\n'
    '<tool_call>\n{"name": "g", "arguments": {}}\n</tool_call>',
    "qwen": "<tool_call>\n<function=f>\n<parameter=s>\n8001\n</parameter>\n<parameter=n>\n1\n</parameter>\n"
    "</function>\n</tool_call>\n<tool_call>\n<function=g>\n</function>\n</tool_call>",
    "llama": f'{{"name": "f", "parameters": {JSON}}}',
    "nemo": f'[TOOL_CALLS][{{"name": "f", "arguments": {JSON}}}, {{"name": "g", "arguments": {{}}}}]',
    "mistral": f"[TOOL_CALLS]f[CALL_ID]abcdefgh0[ARGS]{JSON}[TOOL_CALLS]g[ARGS]{{}}",
    "gemma": '<|tool_call>call:f{n:1,s:<|"|>8001<|"|>}<tool_call|><|tool_call>call:g{}<tool_call|>',
    "harmony": f"<|channel|>commentary to=functions.f <|constrain|>json<|message|>{JSON}",
    "r1": f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{JSON}\n```"
    "<｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>g\n```json\n{}\n```"
    "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "v3.1": f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>{JSON}<｜tool▁call▁end｜>"
    "<｜tool▁call▁begin｜>g<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "v3.2": f"<｜DSML｜function_calls>{DSML}</｜DSML｜function_calls>",
    "v4": f"<｜DSML｜tool_calls>{DSML}</｜DSML｜tool_calls>",
    "glm": "<tool_call>f\n<arg_key>n</arg_key>\n<arg_value>1</arg_value>\n<arg_key>s</arg_key>\n"
    "<arg_value>8001</arg_value>\n</tool_call>\n<tool_call>g</tool_call>",
    "lfm2": '<|tool_call_start|>[f(n=1, s="8001"), g()]<|tool_call_end|>',
}
TOOLS = [tool("f", record(n={"type": "integer"}, s={"type": "string"})), tool("g", None)]
CALLS = [("f", {"n": 1, "s": "8001"}), ("g", {})]

THOUGHT = "<think>a {<tool_call></think>\n\n"
CHANNELS = "<|channel|>analysis<|message|>a {<tool_call><|end|><|start|>assistant"
FINAL = "<|channel|>final<|message|>"
HELD_TEXT = ' \n<tool_call>{"name": "g", "arguments": {}}</tool_call><|end|></think> \n'
WRONG_CALL = '<tool_call>{"name": "f", "arguments": {"n": "one"}}</tool_call>'
STRING_ENDS = ["\n</parameter>", "</arg_value>", "</｜DSML｜parameter>", '<|"|>']
WORDS = [*NATIVE.values(), THOUGHT, CHANNELS, FINAL, HELD_TEXT, WRONG_CALL, *STRING_ENDS]
WORDS += ["Hello", "b</think>", "[1, 2]", "33333333", "0.", "9" * 19, "0000", "1, ", ' "', '{"\\u0061": "x"}']


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Gives the model whose markers are tokens of a kind, or are spelled out."""
    folder = tmp_path_factory.mktemp("willing")
    return cache(lambda kind=CONTROL: Willing(folder / f"{kind}.gguf", WORDS, MARKERS, kind))


@pytest.fixture(scope="module")
def chat_in(module, model):
    """Gives a chat in a format of calls, whose prompts end in `prompt`."""
    with ExitStack() as stack:

        @cache
        def open_chat(format, kind=CONTROL, prompt=""):
            template = f"{{# {SIGNS[format]} #}}{{{{ tools }}}}{{{{ messages }}}}{prompt}"
            return stack.enter_context(module.Chat(model(kind).path, template, threads=1, spec_type="none"))

        yield open_chat


@pytest.fixture(scope="module")
def chat(chat_in):
    return chat_in("hermes")


@pytest.fixture(scope="module")
def babble(chat, model):
    """Gives the texts of some answers that are random but for their constraint. Most must end by themselves."""

    def texts(count=8, **constraint):
        results = [chat.complete("a", **constraint, **model().babbling(seed)).result for seed in range(count)]
        ended = [result.text for result in results if result.stop == "end"]
        assert len(ended) > count / 2
        return ended

    return texts


# ---- Schemas ----


def count_of_ended(module, model, all_schemas):
    """Each schema must be accepted, and each answer that ends must be valid."""
    ended = 0
    with module.Chat(model, threads=1) as chat:
        for seed, schema in enumerate(all_schemas):
            question = f"Give an example of JSON that fits this schema: {json.dumps(schema)}"
            result = chat.reply(question, schema=schema, seed=seed, max_tokens=1024).result
            if result.stop == "end":
                validate(result.text, schema)
                ended += 1
    print(f"{ended} of {len(all_schemas)} ended")
    return ended


@pytest.mark.parametrize(("count", "least"), [(4, 3), pytest.param(200, 180, marks=pytest.mark.slow)])
def test_smollm2_ends_its_answers_and_they_validate(module, smol_q4, count, least):
    bounded = [schemas.with_lengths(schemas.seeded(seed)) for seed in range(count)]
    assert count_of_ended(module, smol_q4, bounded) >= least


@pytest.mark.slow
def test_smollm2_ends_them_where_some_lengths_are_free(module, smol_q4):
    ended = count_of_ended(module, smol_q4, [schemas.seeded(seed) for seed in range(200)])
    if 165 <= ended < 180:
        pytest.xfail(f"only {ended} of 200 ended, as the model loops in lists and strings that have no bound")
    assert ended >= 180


def one_of(*branches):
    return {"oneOf": list(branches)}


HONOURED = {
    "leap days": {"type": "string", "format": "date", "pattern": "-02-29"},
    "int32": {"type": "integer", "format": "int32", "minimum": 2**31 - 3},
    "above a whole number": {"type": "number", "exclusiveMinimum": 0, "maximum": 0.5},
    "below a whole number": {"type": "number", "minimum": -1.8, "exclusiveMaximum": -1},
    "combined numbers": {"type": "number", "allOf": [{"minimum": 0, "exclusiveMaximum": 7.25}, {"multipleOf": 5}]},
    "huge bounds": {"type": "number", "minimum": -1e300, "maximum": 1e300},
    "old tuples": {"type": "array", "items": [{"const": 1}, {"enum": ["a"]}], "additionalItems": False, "minItems": 2},
    "names of a list": {"type": "object", "propertyNames": {"enum": ["a"]}, "additionalProperties": {"const": 1}},
    "all of": {
        "allOf": [record(a={"type": "boolean"}), {"$ref": "#/definitions/b"}],
        "definitions": {"b": record(b={})},
    },
    "one of": one_of(record(kind={"const": "a"}), record(kind={"const": "b"}), {"type": "integer"}),
    "recursion": record(next={"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
    "keywords as names": record(uniqueItems={"const": {"not": 1}}, **{"$ref": {"type": "null"}}),
    "annotations": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "x-note": 1,
        "uniqueItems": False,
        "enum": [1],
    },
    "decimal": {"anyOf": [{"type": "number"}, {"type": "string", "pattern": r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"}]},
    "required alone": {"type": "object", "properties": {"a": {"type": "null"}}, "required": ["b"]},
}


@pytest.mark.parametrize("name", HONOURED)
def test_random_answers_validate(babble, name):
    reference = {"old tuples": {"const": [1, "a"]}, "int32": {"minimum": 2**31 - 3, "maximum": 2**31 - 1}}
    for text in babble(schema=HONOURED[name]):
        validate(text, reference.get(name, HONOURED[name]))


class Colour(enum.Enum):
    RED = "red"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"
    friends: Annotated[list["Dog"], pydantic.Field(max_length=1)]


class Owner(pydantic.BaseModel):
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    colour: Annotated[Colour | None, pydantic.Field(description="Of the lead.")] = None
    born: datetime.date
    seen: datetime.datetime
    id: uuid.UUID
    place: tuple[pydantic.PositiveFloat, int]


@pytest.mark.parametrize("as_openai_sends_it", [False, True])
def test_pydantic_reads_what_its_schema_allows(babble, as_openai_sends_it):
    sent = openai.pydantic_function_tool(Owner)["function"]["parameters"]
    for text in babble(schema=sent if as_openai_sends_it else Owner.model_json_schema()):
        Owner.model_validate_json(text)


def test_an_escape_does_not_get_a_key_past_its_schema(chat, model):
    schema = {"type": "object", "properties": {"a": {"type": "integer"}}, "additionalProperties": True}
    evasion = model().saying('{"\\u0061": "x"}')
    assert chat.complete("a", **evasion).result.text == '{"\\u0061": "x"}'
    assert "u0061" not in chat.complete("a", schema=schema, **evasion).result.text
    assert chat.complete("a", schema={"type": "object"}, **evasion).result.text == '{"\\u0061": "x"}'


def test_a_number_ends_inside_its_bounds_and_a_string_of_digits_goes_on(chat, model):
    def answer(schema, word):
        biases = {model().ids[word]: 50, model().ids["0."]: 70, model().ids["<halt>"]: 20}
        return chat.complete("a", schema=schema, logit_bias=biases, temperature=0, max_tokens=30).result

    assert answer({"type": "number"}, "33333333").text == "0." + "3" * 24
    below_one = {"type": "number", "minimum": 0, "exclusiveMaximum": 1}
    validate(answer(below_one, "9" * 19).text, below_one)
    assert answer({"type": "integer"}, "33333333").text == "33333333" * 13
    assert answer({"type": "string", "pattern": "^3*$"}, "33333333").text == '"' + "33333333" * 29


def test_an_answer_that_repeats_itself_is_not_cut(chat, model):
    """It may be meant, and the caller could not tell a cut from an end."""
    biases = {model().ids["1, "]: 30}
    ones = {"type": "array", "items": {"const": 1}}
    result = chat.complete("a", schema=ones, logit_bias=biases, temperature=0, max_tokens=600).result
    assert (result.text, result.stop) == ("[" + "1, " * 599, "max_tokens")


def test_a_space_alone_comes_only_where_a_number_may_follow(chat, model):
    def value_of(schema):
        ids = model().ids
        biases = {ids["<0x20>"]: 30, ids[' "']: 20, ids["<0x22>"]: 10}
        result = chat.complete("a", schema=record(a=schema), logit_bias=biases, temperature=0, logprobs=True).result
        return result.logprobs[len('{"a":')].text

    assert value_of({"const": 1}) == " "
    assert value_of({"const": "b"}) == ' "'


# ---- Regular expressions and grammars ----


@pytest.mark.parametrize("regex", [r"^[A-Z]{2}/\d{3}$", " (yes|no)\n", "é|€+|[α-ω]", ""])
def test_a_regular_expression_matches_all_of_the_answer(babble, regex):
    assert all(re.fullmatch(regex, text) for text in babble(regex=regex))


GRAMMARS = {
    'root ::= word "s" # plural\nword ::= [a-s]{1,3}': "[a-s]{1,3}s",
    'root ::= "\\u00e9\\[\t" [\\U0001F600&&] start\nstart ::= "." .': "é\\[\t[😀&][.](?s:.)",
    'root ::= "(" root ")" | digit\ndigit ::= [0-1]': r"\(*[01]\)*",
}


@pytest.mark.parametrize("grammar", GRAMMARS)
def test_a_grammar_holds_the_answer(babble, grammar):
    for text in babble(grammar=grammar):
        assert re.fullmatch(GRAMMARS[grammar], text)
        assert text.count("(") == text.count(")") or "(" not in grammar


def test_each_answer_of_a_batch_has_a_matcher_of_its_own(chat, model):
    results = chat.batch(["a", "b", "c"], regex="[ab]{9}", **model().babbling(1))
    assert all(re.fullmatch("[ab]{9}", result.text) for result in results)


def test_threads_may_compile_at_once(module, model):
    with module.Chat(model().path, threads=1) as chat, ThreadPoolExecutor(4) as pool:
        engine = chat._open_engine()
        jobs = pool.map(lambda seed: engine.chat_jobs("a", {"schema": schemas.seeded(seed)}), range(16))
        assert len(list(jobs)) == 16


# ---- Thoughts, and text that looks like more ----


@pytest.mark.parametrize("kind", [CONTROL, USER_DEFINED, None])
def test_a_thought_is_free_and_the_text_after_it_is_held(chat_in, model, kind):
    chat = chat_in("hermes", kind, "" if kind else "{# <think> #}")
    result = chat.reply("a", schema={"type": "array"}, **model(kind).saying(THOUGHT, "Hello", "[1, 2]")).result
    assert (result.thoughts, result.text) == ("a {<tool_call>", "[1, 2]")


def test_a_thought_that_the_prompt_opens_must_end(chat_in, model):
    chat = chat_in("hermes", prompt="<think>\n")
    result = chat.reply("a", schema={"type": "array"}, **model().saying("Hello", "b</think>", "[1, 2]")).result
    assert (result.thoughts, result.text) == ("Hellob", "[1, 2]")


def test_no_thought_follows_one_that_the_prompt_closes(chat_in, model):
    chat = chat_in("hermes", prompt="<think></think>\n")
    result = chat.reply("a", schema={"type": "array"}, **model().saying(THOUGHT, "[1, 2]")).result
    assert (result.thoughts, result.text) == ("", "[1, 2]")


@pytest.mark.parametrize(("format", "before"), [("hermes", []), ("hermes", [THOUGHT]), ("harmony", [CHANNELS, FINAL])])
def test_a_held_text_keeps_its_markers_and_its_white_space(chat_in, model, format, before):
    settings = model().saying(*before, HELD_TEXT)
    result = chat_in(format).reply("a", regex="(?s).*", tools=TOOLS, **settings).result
    assert (result.text, result.tool_calls, bool(result.thoughts)) == (HELD_TEXT, [], bool(before))


# ---- Calls ----


def calls_in(format):
    return CALLS[:1] if format in ("llama", "harmony") else CALLS


@pytest.mark.parametrize("format", SAMPLES)
def test_a_forced_call_may_be_written_as_the_model_is_used_to(chat_in, model, format):
    settings = model().saying(CHANNELS if format == "harmony" else THOUGHT, "Hello", NATIVE[format])
    result = chat_in(format).reply("a", tools=TOOLS, tool_choice="required", **settings).result
    assert (result.thoughts, result.message["content"], calls_of(result)) == ("a {<tool_call>", None, calls_in(format))


AWKWARD = record(
    anything={},
    flag={"type": "boolean"},
    text={"type": "string", "minLength": 2},
    short={"type": ["string", "null"], "maxLength": 3},
    word={"enum": ["true", "None", "1", None]},
    mixed={"anyOf": [{"type": "string"}, {"type": "integer", "minimum": 50, "maximum": 60}]},
    ends={"const": [f'"{end}' for end in STRING_ENDS]},
    day={"$ref": "#/$defs/day"},
) | {"$defs": {"day": {"type": "string", "format": "date"}}}
COUNTS = {"type": "object", "additionalProperties": {"type": "integer", "minimum": 0, "maximum": 9}}


@pytest.mark.parametrize("format", SAMPLES)
@pytest.mark.parametrize("kind", slow_except([CONTROL, USER_DEFINED, None], quick=[CONTROL]))
def test_the_forced_calls_of_a_babbler_fit_their_tools(chat_in, model, format, kind):
    parameters = {"get": AWKWARD, "get_all": COUNTS, "seeded": schemas.seeded(3)}
    tools = [tool(name, schema) for name, schema in parameters.items()]
    chat = chat_in(format, kind, "<think></think>") if kind == USER_DEFINED else chat_in(format, kind)
    ended = 0
    for seed, choice in enumerate([named("get"), named("get"), named("seeded"), "required", "required"]):
        settings = model(kind).babbling(seed, fond_of=[*STRING_ENDS, "b</think>", CHANNELS])
        result = chat.reply("a", tools=tools, tool_choice=choice, **settings).result
        if result.stop != "end":
            continue
        ended += 1
        assert result.message["content"] is None
        if choice != "required":
            assert [call.name for call in result.tool_calls] == [choice["function"]["name"]]
        for call in result.tool_calls:
            validate(call.arguments, parameters[call.name])
    assert ended >= 3


@pytest.mark.parametrize("format", SAMPLES)
def test_none_makes_no_call(chat_in, model, format):
    settings = model().saying(NATIVE[format], *([FINAL] if format == "harmony" else []), "Hello")
    assert calls_of(chat_in(format).reply("a", tools=TOOLS, **settings).result) == calls_in(format)
    result = chat_in(format).reply("a", tools=TOOLS, tool_choice="none", **settings).result
    assert (result.tool_calls, result.text) == ([], NATIVE["llama"] + "Hello" if format == "llama" else "Hello")


@pytest.mark.parametrize("format", [name for name in SAMPLES if name not in ("llama", "harmony")])
def test_text_is_free_before_held_calls(chat_in, model, format):
    strict = [tool("f", TOOLS[0]["function"]["parameters"], strict=True), TOOLS[1]]
    settings = model().saying("Hello", NATIVE[format])
    result = chat_in(format).reply("a", tools=strict, **settings).result
    assert (result.text, calls_of(result)) == ("Hello", CALLS)
    result = chat_in(format).reply("a", tools=TOOLS, parallel_tool_calls=False, **settings).result
    assert (result.text, result.tool_calls) == ("Hello", [])  # as that word is two calls


def test_only_a_strict_tool_is_held_when_calls_are_the_models_choice(chat, model):
    def calls(*tools):
        return calls_of(chat.reply("a", tools=tools, **model().saying(WRONG_CALL)).result)

    lacking = tool("f", record(n={"type": "array", "uniqueItems": True}))
    assert calls(*TOOLS) == [("f", {"n": "one"})]
    assert calls(lacking, tool("g", None, strict=True)) == [("f", {"n": "one"})]
    assert calls(tool("f", record(n={"type": "integer"}), strict=True)) == []


def test_tools_and_a_schema_give_either_calls_or_json(chat, model):
    def answer(*words):
        result = chat.reply("a", tools=TOOLS, schema={"type": "array"}, **model().saying("Hello", *words)).result
        return result.message["content"], calls_of(result)

    assert answer("[1, 2]", NATIVE["hermes"]) == ("[1, 2]", [])
    assert answer(NATIVE["hermes"], "[1, 2]") == (None, CALLS)


def test_smollm2_makes_a_forced_call(module, smol_q4):
    parameters = record(city={"type": "string", "maxLength": 20}, unit={"enum": ["celsius", "fahrenheit"]})
    with module.Chat(smol_q4, threads=1) as chat:
        settings = {"tools": [tool("weather", parameters)], "tool_choice": named("weather"), "seed": 1}
        (call,) = chat.reply("Tell me a joke.", **settings).result.tool_calls
    validate(call.arguments, parameters)


# ---- Refusals ----


def nested(depth):
    return record(a=nested(depth - 1)) if depth else {}


def forced(parameters, name="f"):
    return {"tools": [tool(name, parameters)], "tool_choice": "required"}


CHAIN = {"$ref": "#/$defs/0", "$defs": {str(i): {"$ref": f"#/$defs/{i + 1}"} for i in range(3000)} | {"3000": {}}}
# llguidance copies what a reference with a sibling leads to.
TWICE = [{"type": "object", "$ref": f"#/$defs/{i + 1}"} for i in range(40)]
DOUBLING = TWICE[0] | {"$defs": {str(i): record(a=each, b=each) for i, each in enumerate(TWICE)} | {"40": {}}}
DOUBLING_RULES = 'root ::= "x" r0\nr15 ::= "a"?\n' + "".join(f"r{i} ::= r{i + 1} r{i + 1}\n" for i in range(15))
REFUSALS = [
    *(
        ({"schema": record(a={keyword: True})}, "unsupported", f"at #/properties/a, keyword '{keyword}'")
        for keyword in ("uniqueItems", "not", "if", "contains", "dependencies", "unevaluatedProperties", "$dynamicRef")
    ),
    ({"schema": {"x-guidance": {"lenient": True}}}, "unsupported", "keyword 'x-guidance'"),
    ({"schema": {"$ref": "other.json#/a"}}, "unsupported", "the $ref 'other.json#/a' is not supported; nothing is"),
    ({"schema": {"$ref": "#/$defs/a"}}, "bad_argument", "the $ref '#/$defs/a' leads nowhere"),
    ({"schema": {"format": "phone"}}, "unsupported", "the format 'phone'"),
    ({"schema": {"pattern": "(?=a)"}}, "unsupported", "look-around"),
    ({"schema": one_of({"type": "integer"}, {"type": "number"})}, "unsupported", "keyword 'oneOf'"),
    ({"schema": one_of(record(a={}), {"type": "object", "properties": {"b": {}}})}, "unsupported", "keyword 'oneOf'"),
    ({"schema": {"minProperties": 2}}, "unsupported", "'minProperties'"),
    ({"schema": {"propertyNames": {"maxLength": 1}}}, "unsupported", "keyword 'propertyNames'"),
    ({"schema": {"const": 2**53 + 1}}, "unsupported", "so many digits in 'const'"),
    ({"schema": {"allOf": [{"multipleOf": 5}, {"multipleOf": 1e-9}]}}, "unsupported", "a 'multipleOf' of so many"),
    ({"schema": {"minimum": "1"}}, "bad_argument", "keyword 'minimum' cannot be \"1\""),
    ({"schema": {"maximum": float("nan")}}, "bad_argument", "the schema: it is not JSON"),
    ({"schema": {"type": "string", "minLength": 2, "maxLength": 1}}, "bad_argument", "minLength (2) is greater"),
    ({"schema": {"$ref": "#"}}, "bad_argument", "the schema: no token fits"),
    ({"schema": DOUBLING}, "unsupported", "the schema: too big to compile in 2 seconds and 256 MB"),
    ({"regex": "x" + "a?" * 5000}, "unsupported", "over 4096 groups and repeats"),
    ({"grammar": DOUBLING_RULES}, "unsupported", "over 4096 items in a row"),
    (forced(record(a={"pattern": "(?=a)"})), "unsupported", "tool 'f': "),
    ({"schema": nested(40)}, "unsupported", "over 32 levels"),
    ({"schema": CHAIN}, "unsupported", "references ($ref)"),
    ({"schema": {"enum": list(range(60000))}}, "unsupported", "over 262144 bytes"),
    ({"regex": "a("}, "bad_argument", "the regex: "),
    ({"regex": r"(a)\1"}, "unsupported", "backreferences"),
    ({"regex": "a" * 70000}, "unsupported", "over 65536 characters"),
    ({"grammar": "root ::= digit"}, "bad_argument", "the grammar: Rule 'digit' not found"),
    ({"grammar": 'digit ::= "1"'}, "bad_argument", "Rule 'root' not found"),
    ({"grammar": "root ::= " + "(" * 9000}, "unsupported", "nest too deeply"),
    ({"tool_choice": "required"}, "bad_argument", "there are no tools"),
    ({"tools": TOOLS, "tool_choice": named("h")}, "bad_argument", "tool_choice names 'h'"),
    ({"tools": TOOLS, "tool_choice": "any"}, "bad_argument", "tool_choice must be"),
    ({"tools": TOOLS * 2, "tool_choice": "required"}, "bad_argument", "two tools are named 'f'"),
    ({"tools": [tool("f", {"not": {}}, strict=True)]}, "unsupported", "tool 'f': at #, keyword 'not'"),
    (forced({"type": "string"}), "bad_argument", "tool 'f': at #, keyword 'type'"),
    ({"tools": [{"name": "f", "input_schema": {"if": {}}}], "tool_choice": "required"}, "unsupported", "keyword 'if'"),
    (forced(None, name="a b"), "bad_argument", "a tool cannot be named 'a b'"),
    (forced({"anyOf": [record(a={})]}), "unsupported", "tool 'f': this model's calls cannot be held to 'anyOf'"),
    (forced(record(**{"a>": {}})), "unsupported", "a parameter named 'a>'"),
    (forced(record(**{f"a{i}": {} for i in range(65)})), "unsupported", "at most 64 properties"),
]


@pytest.mark.parametrize(("settings", "status", "words"), REFUSALS, ids=[words for *_, words in REFUSALS])
def test_what_cannot_be_held_is_refused_by_name(module, chat_in, capfd, settings, status, words):
    with pytest.raises(module.DecantError, match=re.escape(words)) as refusal:
        list(chat_in("qwen").reply("a", **settings, max_tokens=1))
    assert refusal.value.status == status
    assert len(str(refusal.value)) < 400
    assert capfd.readouterr() == ("", "")


def test_a_dead_end_is_an_error_and_no_end(module, chat):
    with pytest.raises(module.DecantError, match="the answer cannot go on under its grammar: no token fits"):
        list(chat.complete("a", grammar='root ::= "a" more\nmore ::= more "b"'))


def test_a_call_cannot_be_forced_in_an_unknown_format(module, model):
    chat = module.Chat(model().path, "<tool_calls>{{ tools }}{{ messages }}", threads=1)
    with chat, pytest.raises(module.DecantError, match="a call cannot be forced"):
        list(chat.reply("a", tools=TOOLS, tool_choice="required", max_tokens=1))
