"""Fitting messages to a template, and refusing what it would lose: in Decant, and in an export."""

import json
import re

import jinja2.sandbox
import openvino_genai as genai
import pytest
import talkers
from jinja_cases import FRAME, TOOLS, parts, say
from library import BAD_INPUT, UNSUPPORTED, Refusal, render
from support import decant
from test_exported_templates import NO_BOS, Export, ids_in_genai, in_genai, in_server
from test_templates import Raised


def each_message(body, condition="true"):
    return f"{{% for m in messages if {condition} %}}{{{{ m.role }}}}:{body};{{% endfor %}}"


def each_call(arguments):
    return f"{{% for c in m.tool_calls or [] %}}{{{{ c.function.name }}}}({arguments}){{% endfor %}}"


CONTENT, AS_JSON = "{{ '' + m.content }}", each_call("{{ c.function.arguments | tojson }}")
PLAIN = each_message(CONTENT + AS_JSON)
PARTS_ONLY = each_message("{% for part in m.content %}{{ part.text }}{% endfor %}")
SKIPS_SYSTEM = each_message(CONTENT, "m.role != 'system'")
REFUSES_SYSTEM = each_message("{{ raise_exception('no') if m.role == 'system' }}" + CONTENT)
FIRST_SYSTEM_ONLY = "{{ messages[0].content if messages[0].role == 'system' }}" + SKIPS_SYSTEM
KNOWN_ROLES = each_message(CONTENT + AS_JSON, "m.role in ['system', 'user', 'assistant', 'note']")
USER_AND_ASSISTANT = each_message(CONTENT, "m.role in ['user', 'assistant']")
CALLS_OR_CONTENT = each_message(AS_JSON + "{{ m.content if not m.tool_calls }}")
ALTERNATES = (
    "{% for m in messages if m.role != 'tool' and not m.tool_calls %}"
    "{{ raise_exception('alternate') if (m.role == 'user') != loop.index is odd }}{% endfor %}" + CALLS_OR_CONTENT
)
FIRST_CALL_ONLY = each_message(CONTENT + "{{ m.tool_calls[0].function | tojson if m.tool_calls }}")
NINE_CHARACTERS = (
    "{% set id = m.tool_calls[0].id if m.tool_calls else m.tool_call_id %}"
    "{{ raise_exception('nine') if id and id | length != 9 }}{{ id }}"
)
PAIRS_BY_ID = each_message(
    AS_JSON + "{% for asker in messages if m.role == 'tool' %}{% for c in asker.tool_calls or [] %}"
    "{{ c.function.name + '=' if c.id == m.tool_call_id }}{% endfor %}{% endfor %}" + CONTENT
)
TYPED = "{% for p in m.content %}{{ '(' ~ p.thinking ~ ')' if p.thinking else p.text }}{% endfor %}"
THINKS_IN_PARTS = each_message("{% if m.content is string %}{{ m.content }}{% else %}" + TYPED + "{% endif %}")

ASK, BRIEF, ANSWER, RESULT = say("user", "Q"), say("system", "S"), say("assistant", "A"), say("tool", "R")


def call(arguments, content=None, count=1, **more):
    one = {"type": "function", "function": {"name": "f", "arguments": arguments}, **more}
    return say("assistant", content, tool_calls=[one] * count)


TWO_CALLS = say("assistant", None, tool_calls=[{"function": {"name": name}} for name in "fg"])
FITTED = {
    "text to parts": (PARTS_ONLY, [BRIEF, ASK], "system:S;user:Q;"),
    "parts stay": (PARTS_ONLY, [say("user", parts("a", "b"))], "user:ab;"),
    "parts to text": (PLAIN, [say("user", parts("a", "b")), say("assistant", [])], "user:a\nb;assistant:;"),
    "other parts": (PLAIN, [say("user", ["a", {"type": "input_text", "text": "b"}])], "user:a\nb;"),
    "refusal": (PLAIN, [ASK, say("assistant", None, refusal="No.")], "user:Q;assistant:No.;"),
    "developer": (PLAIN, [say("developer", "S"), ASK], "system:S;user:Q;"),
    "system skipped": (SKIPS_SYSTEM, [BRIEF, say("system", parts("T")), ASK], "user:S\nT\nQ;"),
    "system refused": (REFUSES_SYSTEM, [BRIEF, ASK, ANSWER], "user:S\nQ;assistant:A;"),
    "system alone": (SKIPS_SYSTEM, [BRIEF], "user:S;"),
    "two system messages": (FIRST_SYSTEM_ONLY, [BRIEF, BRIEF, ASK], "S\nSuser:Q;"),
    "object": (PLAIN, [ASK, call({}), say("tool", {"a": None})], 'user:Q;assistant:f({});tool:{"a": null};'),
    "object that would be skipped": (
        each_message(AS_JSON + "{{ m.content if m.content is string }}"),
        [ASK, say("tool", {"a": 1})],
        'user:Q;tool:{"a": 1};',
    ),
    "data": (PLAIN, [say("user", 21), say("tool", [{"a": 1}]), say("tool", [])], 'user:21;tool:[{"a": 1}];tool:[];'),
    "later system": (REFUSES_SYSTEM, [ASK, ANSWER, BRIEF, ASK], "user:Q;assistant:A;user:S\nQ;"),
    "a part alone": (PLAIN, [say("user", *parts("a"))], "user:a;"),
    "records": (PLAIN, [ASK, say("tool", [{"type": "file"}])], 'user:Q;tool:[{"type": "file"}];'),
    "object as JSON": (each_message(AS_JSON + "{{ m.content }}"), [say("tool", {"a": True})], 'tool:{"a": true};'),
    "reasoning": (each_message("{{ m.reasoning_content }}" + CONTENT), [ANSWER | {"reasoning": "T"}], "assistant:TA;"),
    "flat call": (
        PLAIN,
        [say("assistant", "", tool_calls=[{"name": "f", "args": {"a": 1}, "id": "1"}])],
        'assistant:f({"a": 1});',
    ),
    "ids to pair by": (
        PAIRS_BY_ID,
        [TWO_CALLS, RESULT, RESULT, TWO_CALLS, RESULT | {"name": "g"}, RESULT],
        "assistant:f({})g({});tool:f=R;tool:g=R;assistant:f({})g({});tool:g=R;tool:f=R;",
    ),
    "ids that it must have": (
        each_message(AS_JSON + "{{ '' + m.tool_call_id if m.role == 'tool' }}" + CONTENT),
        [call({}), RESULT],
        "assistant:f({});tool:call00001R;",
    ),
    "its own role": (KNOWN_ROLES, [ASK, say("note", "N")], "user:Q;note:N;"),
    "arguments to object": (PLAIN, [ASK, call('{"a":[1,null]}')], 'user:Q;assistant:f({"a": [1, null]});'),
    "no arguments": (PLAIN, [ASK, call("")], "user:Q;assistant:f({});"),
    "arguments to text": (
        each_message(CONTENT + each_call("{{ c.function.arguments }}")),
        [ASK, call({"a": True}), call('{"b":1')],
        'user:Q;assistant:f({"a": true});assistant:f({"b":1);',
    ),
    "null beside calls": (
        each_message("{% if m.content is none %}" + AS_JSON + "{% else %}{{ m.content }}{% endif %}"),
        [ASK, call({}, "")],
        "user:Q;assistant:f({});",
    ),
    "short ids": (
        each_message(AS_JSON + NINE_CHARACTERS + CONTENT),
        [ASK, call({}, id="call_0123456789"), RESULT | {"tool_call_id": "call_0123456789"}, call({}, id="a1")],
        "user:Q;assistant:f({})123456789;tool:123456789R;assistant:f({})0000000a1;",
    ),
    "remark apart": (CALLS_OR_CONTENT, [ASK, call({}, "M"), RESULT], "user:Q;assistant:M;assistant:f({});tool:R;"),
    "remarks in one text": (
        ALTERNATES,
        [ASK, call({}, "M"), RESULT, ANSWER, ASK, call({}, "N"), RESULT, call({}, "O"), RESULT],
        "user:Q;assistant:f({});tool:R;assistant:M\nA;user:Q;assistant:f({});tool:R;assistant:N\nO;assistant:f({});tool:R;",
    ),
    "thinking": (
        each_message("{{ m.thinking }}" + CONTENT),
        [ASK, say("assistant", [{"type": "thinking", "thinking": "T"}, *parts("A")])],
        "user:Q;assistant:TA;",
    ),
    "thinking part": (THINKS_IN_PARTS, [ASK, ANSWER | {"reasoning_content": "T"}], "user:Q;assistant:(T)A;"),
    "calls in the content": (
        "{# </tool_call> #}" + each_message(CONTENT),
        [ASK, call({"a": 1}, "M")],
        'user:Q;assistant:M\n<tool_call>\n{"name": "f", "arguments": {"a": 1}}\n</tool_call>;',
    ),
    "chatml": ("chatml\n", [ASK], "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n"),
    "rwkv-world": (
        "rwkv-world",
        [say("system", " S\n"), ASK, ANSWER, ASK],
        "System: S\n\nUser: Q\n\nAssistant: A\n\nUser: Q\n\nAssistant:",
    ),
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return genai.Tokenizer(Export(tmp_path_factory.mktemp("engine"), PLAIN).folder)


@pytest.mark.parametrize(("source", "messages", "prompt"), FITTED.values(), ids=FITTED)
def test_messages_are_fitted(tmp_path, engine, source, messages, prompt):
    variables = FRAME | {"messages": messages}
    assert render(source, variables) == prompt
    export = Export(tmp_path, source)
    assert export.notices == ""
    assert in_server(export.template, variables) == prompt
    assert in_genai(engine, variables, export.template) == prompt


@pytest.mark.parametrize(
    ("tool", "printed"),
    [
        ({"name": "f", "input_schema": {"properties": {"a": {}}}}, "f(a)"),
        ({"type": "function", "name": "f", "parameters": {"properties": {"a": {}}}}, "f(a)"),
        ({"type": "function", "function": {"name": "f"}}, "f()"),
    ],
)
def test_tools_are_fitted(tmp_path, engine, tool, printed):
    keys = "{{ tool.function.parameters.properties.keys() | join }}"
    source = "{% for tool in tools or [] %}{{ tool.function.name }}(" + keys + "){% endfor %}" + PLAIN
    variables = FRAME | {"messages": [ASK], "tools": [tool]}
    template = Export(tmp_path, source).template
    assert render(source, variables) == printed + "user:Q;"
    assert in_server(template, variables) == in_genai(engine, variables, template) == printed + "user:Q;"


# ---- No place for tools ----

TOOL = {"type": "function", "function": {"name": "f", "description": "é", "parameters": {"maximum": 0.1, "a": None}}}
DESCRIBED = f"""You can call tools. Each line between <tools> and </tools> describes one:
<tools>
{json.dumps(TOOL, ensure_ascii=False)}
</tools>

To call a tool, reply with its name and arguments as JSON, in this form:
<tool_call>
{{"name": "the tool's name", "arguments": {{"a parameter": "its value"}}}}
</tool_call>
If you need no tool, just answer."""
CALLED = '<tool_call>\n{"name": "f", "arguments": {"a": 1}}\n</tool_call>'
RESPONSE = "<tool_response>\nR\n</tool_response>"
TEXTS = each_message(CONTENT)
STRICT = each_message("{{ raise_exception('no') if m.role != loop.cycle('user', 'assistant') }}" + CONTENT)


def with_default(text):
    return f"{{{{ 'system:' ~ {text} ~ ';' if messages[0].role != 'system' }}}}" + TEXTS


AS_HERMES = {
    "no system message": (TEXTS, [ASK], [TOOL], f"system:{DESCRIBED};user:Q;"),
    "system message": (TEXTS, [say("system", parts("S", "T")), ASK], [TOOL], f"system:S\nT\n\n{DESCRIBED};user:Q;"),
    "flat tool": (TEXTS, [ASK], [TOOL["function"]], f"system:{DESCRIBED};user:Q;"),
    "default": (with_default("'Be kind.'"), [ASK], [TOOL], f"system:Be kind.\n\n{DESCRIBED};user:Q;"),
    "default replaced": (with_default("'Be kind.'"), [BRIEF, ASK], [TOOL], f"system:S\n\n{DESCRIBED};user:Q;"),
    "default with a date": (with_default("strftime_now('%Y')"), [ASK], [TOOL], f"system:{DESCRIBED};user:Q;"),
    "default for thinking": (
        with_default("('Hush.' if enable_thinking is false else 'Think.')"),
        [ASK],
        [TOOL],
        f"system:{DESCRIBED};user:Q;",
    ),
    "parts": (PARTS_ONLY, [call({"a": 1}), RESULT], [TOOL], f"system:{DESCRIBED};assistant:{CALLED};user:{RESPONSE};"),
    "roles alternate": (
        STRICT,
        [ASK, call('{"a":1}', "M", count=2), RESULT, RESULT, ASK, call({"a": 1}), RESULT, ANSWER],
        [TOOL],
        f"user:{DESCRIBED}\nQ;assistant:M\n{CALLED}\n{CALLED};user:{RESPONSE}\n{RESPONSE}\nQ;"
        f"assistant:{CALLED};user:{RESPONSE};assistant:A;",
    ),
    "calls that we could not read": (PLAIN, [call({"a": 1})], [TOOL], f"system:{DESCRIBED};assistant:{CALLED};"),
    "tools no longer given": (
        "chatml",
        [call({"a": 1}), say("tool", {"b": None})],
        [],
        f'<|im_start|>assistant\n{CALLED}<|im_end|>\n<|im_start|>user\n<tool_response>\n{{"b": null}}\n'
        "</tool_response><|im_end|>\n<|im_start|>assistant\n",
    ),
}


@pytest.mark.parametrize(("source", "messages", "tools", "prompt"), AS_HERMES.values(), ids=AS_HERMES)
def test_tools_become_text_where_a_template_has_no_place_for_them(tmp_path, engine, source, messages, tools, prompt):
    variables = FRAME | {"messages": messages, "tools": tools}
    assert render(source, variables) == prompt
    template = Export(tmp_path, source).template
    assert in_server(template, variables) == prompt
    assert in_genai(engine, variables, template) == prompt


def test_a_result_keeps_its_role_with_no_tools_or_calls():
    assert render(TEXTS, {"messages": [ASK, RESULT]}) == "user:Q;tool:R;"


def test_a_template_that_mentions_tools_decides_where_they_go():
    source = "{{ tools[0].function.name if show }}" + TEXTS
    assert render(source, {"messages": [ASK], "tools": [TOOL], "show": True}) == "fuser:Q;"


def test_a_control_token_stays_text_in_tools_that_become_text(tmp_path):
    export = Export(tmp_path, "chatml")
    end = "<|im_end|>"
    variables = {"messages": [call({end: end}), say("tool", end)], "tools": [{"name": end, "description": end}]}
    ids = export.our_ids(variables)
    assert ids.count(talkers.TOKENS.index(end)) == 3
    tokenizer = genai.Tokenizer(export.folder)
    assert ids_in_genai(tokenizer, in_genai(tokenizer, variables)) == ids


@pytest.mark.parametrize("name", ["google-gemma-4-31B-it", "google-gemma-4-31B-it-interleaved"])
def test_gemma_gets_each_result_under_the_name_of_its_tool(test_data, name):
    source = (test_data / "templates" / f"{name}.jinja").read_text()
    results = [say("tool", "G", name="g"), say("tool", "F", name="f")]
    prompt = render(source, FRAME | {"messages": [ASK, TWO_CALLS, *results]})
    assert re.findall(r"response:(\w)\{value:<\|\"\|>(\w)", prompt) == [("g", "G"), ("f", "F")]


def test_an_object_that_the_template_would_skip_is_refused():
    with pytest.raises(Refusal, match="would leave out message 1"):
        render(each_message("{{ m.content if m.content is string }}"), {"messages": [say("user", {"question": "Q"})]})


def test_a_json_file_is_no_template():
    with pytest.raises(Refusal, match="this is JSON"):
        render(json.dumps({"chat_template": PLAIN}), {"messages": [ASK]})


def test_an_export_needs_no_filter_that_transformers_lacks(tmp_path):
    either = "{% set given = c.function.arguments %}{{ given if given is string else given | tojson }}"
    source = each_message(CONTENT + each_call(either))
    template = jinja2.sandbox.ImmutableSandboxedEnvironment().from_string(Export(tmp_path, source).template)
    assert (
        template.render(FRAME, messages=[call('{"a":1}'), call({"b": 2})])
        == 'assistant:f({"a":1});assistant:f({"b": 2});'
    )


IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}
LOST = {
    "tools": ("{{ tools | length }}" + PLAIN, {"messages": [ASK], "tools": TOOLS}, "no place for the tools"),
    "documents": (PLAIN, {"messages": [ASK], "documents": [{"text": "D"}]}, "no place for the documents"),
    "documents as texts": (PLAIN, {"messages": [ASK], "documents": ["D"]}, "no place for the documents"),
    "function_call": (
        PLAIN,
        {"messages": [ASK, ANSWER | {"function_call": {"name": "f"}}]},
        "a tool call of message 2",
    ),
    "no content": (PLAIN, {"messages": [{"role": "user", "text": "Q"}]}, "message 1: it has no field named content"),
    "images": (PLAIN, {"messages": [ASK | {"images": ["aGk="]}]}, "message 1: give its images as parts"),
    "role": (KNOWN_ROLES, {"messages": [ASK, say("User", "Q")]}, "message 2, whose role is 'User'"),
    "result": (KNOWN_ROLES, {"messages": [ASK, call({}), RESULT]}, "message 3, whose role is 'tool'"),
    "late system": (FIRST_SYSTEM_ONLY, {"messages": [BRIEF, ASK, BRIEF, ASK]}, "message 3, whose role is 'system'"),
    "result of no call": (USER_AND_ASSISTANT, {"messages": [ASK, RESULT]}, "message 2, whose role is 'tool'"),
    "call": ("{{ tools | tojson if tools }}" + SKIPS_SYSTEM, {"messages": [ASK, call({})]}, "a tool call of message 2"),
    "second call": (FIRST_CALL_ONLY, {"messages": [ASK, call({}, count=2)]}, "a tool call of message 2"),
    "broken arguments": (PLAIN, {"messages": [ASK, call('{"a":')]}, "message 2: the arguments of the call of 'f'"),
    "image": (PARTS_ONLY, {"messages": [say("user", [IMAGE])]}, "a message has an image"),
}


@pytest.mark.parametrize(("source", "variables", "cause"), LOST.values(), ids=LOST)
def test_what_would_be_lost_is_refused(tmp_path, engine, source, variables, cause):
    with pytest.raises(Refusal, match=cause):
        render(source, variables)
    export = Export(tmp_path, source)
    with pytest.raises((Raised, json.JSONDecodeError)):
        in_server(export.template, FRAME | variables)
    with pytest.raises(RuntimeError, match=r"no place for|not text|not JSON|no field"):
        in_genai(engine, variables, export.template)


@pytest.mark.parametrize(
    ("source", "loss"), [("{{ messages[-1].content }}", "earlier turns"), ("{{ prompt }}", "the user's message")]
)
def test_convert_says_what_genai_would_lose(tmp_path, source, loss):
    with pytest.raises(Refusal, match="would leave out message 1"):
        render(source, {"messages": [ASK, ANSWER, ASK]})
    assert f"the chat template leaves out {loss}" in Export(tmp_path, source).notices


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (["Q"], "message 1: it has no role"),
        ([say("user", [{"text": "Q"}])], "message 1: a part of a content needs"),
        ([say("assistant", "", tool_calls=[{"id": "1"}])], "message 1: a tool call needs"),
        (ASK, "the messages must be an array"),
    ],
)
def test_a_misshapen_message_is_named(messages, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        render(PLAIN, {"messages": messages})
    assert refusal.value.status == BAD_INPUT


def test_a_history_may_hold_any_valid_json(tmp_path):
    arguments = {"id": 2**70, "\0": "\0"}
    messages = [say("user", "a\0b"), call(json.dumps(arguments)), call(arguments)]
    model = talkers.write_babbler(tmp_path / "model.gguf", NO_BOS | {"tokenizer.chat_template": PLAIN})
    (tmp_path / "messages.json").write_text(json.dumps(messages))
    done = decant("run", model, "--messages", tmp_path / "messages.json", "-n", 0, "--verbose-prompt")
    spelled = [talkers.TOKENS[id] for id in json.loads(done.stderr.splitlines()[-1])]
    prompt = "user:a\0b;" + f"assistant:f({json.dumps(arguments)});" * 2
    assert spelled == [f"<0x{byte:02X}>" for byte in prompt.replace(" ", "▁").encode()]


def test_the_markers_of_lfm2s_calls_are_control_tokens_and_its_arguments_are_not(tmp_path, test_data):
    marker = "<|tool_call_start|>"
    keys = talkers.KEYS | {
        "tokenizer.ggml.tokens": [*talkers.TOKENS, marker],
        "tokenizer.ggml.token_type": [*talkers.KINDS.values(), talkers.CONTROL],
    }
    source = (test_data / "templates/LFM2-8B-A1B.jinja").read_text()
    export = Export(tmp_path, source, keys)
    variables = {"messages": [ASK, call({"a": marker, "b": [True]}), RESULT]}
    assert f'{marker}[f(a="{marker}", b=[True])]' in render(source, variables)
    assert export.our_ids(variables).count(len(talkers.TOKENS)) == 1
    tokenizer = genai.Tokenizer(export.folder)
    assert ids_in_genai(tokenizer, in_genai(tokenizer, variables)) == export.our_ids(variables)


@pytest.mark.parametrize(("variables", "thinks"), [({}, True), ({"enable_thinking": False}, False)])
def test_a_model_that_can_think_does_unless_it_is_told_not_to(variables, thinks):
    source = PLAIN + "{{ '<think>' if enable_thinking }}"
    assert render(source, variables | {"messages": [ASK]}).endswith("<think>") == thinks


# ---- A template's name, and none ----


@pytest.mark.parametrize("name", ["llama3", "mistral-v7-tekken", "templates/qwen.jinja"])
def test_a_name_is_never_the_prompt(tmp_path, name):
    with pytest.raises(Refusal, match=f"'{name}' is not Jinja") as refusal:
        render(name, {"messages": [ASK]})
    assert refusal.value.status == UNSUPPORTED
    model = talkers.write_babbler(tmp_path / "model.gguf", {"tokenizer.chat_template": name})
    assert f"'{name}' is not Jinja" in decant("run", model, "-p", "Q", status=3).stderr
    assert "the chat template is left out" in decant("convert", model, "-o", tmp_path / "out").stderr
    assert not (tmp_path / "out/chat_template.jinja").exists()


def test_with_no_template_a_vocabulary_with_chatmls_markers_gets_that(tmp_path):
    export = Export(tmp_path, "")
    ids = export.our_ids({"messages": [ASK]})
    assert [talkers.TOKENS[id] for id in ids if not talkers.TOKENS[id].startswith("<0x")] == [
        "<|im_start|>",
        "<|im_end|>",
        "<|im_start|>",
    ]
    tokenizer = genai.Tokenizer(export.folder)
    assert ids_in_genai(tokenizer, in_genai(tokenizer, {"messages": [ASK]})) == ids
