"""Chat templates against Jinja2, set up as Transformers sets it up."""

import copy
import json
import re
import time
from types import GeneratorType

import jinja2
import jinja2.ext
import pytest
from jinja_cases import CONVERSATIONS, EXPRESSIONS, FRAME, STATEMENTS, TOOLS, VARIABLES
from library import BAD_ARGUMENT, BAD_INPUT, UNSUPPORTED, Refusal, render, render_json


class Raised(Exception):
    pass


def raise_exception(message):
    raise Raised(message)


def to_json(value, ensure_ascii=False, indent=None, separators=None, sort_keys=False):
    """Also of what `map` gives, which one of llama.cpp's templates relies on."""
    options = {"ensure_ascii": ensure_ascii, "indent": indent, "separators": separators, "sort_keys": sort_keys}
    return json.dumps(list(value) if isinstance(value, GeneratorType) else value, **options)


class Generation(jinja2.ext.Extension):
    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser):
        next(parser.stream)
        return parser.parse_statements(["name:endgeneration"], drop_needle=True)


JINJA = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, extensions=[jinja2.ext.loopcontrols, Generation])
JINJA.filters |= {"tojson": to_json, "from_json": json.loads}
JINJA.globals |= {"raise_exception": raise_exception, "strftime_now": time.strftime}


def agree(source, variables, template=None):
    """Checks that both give one text, or that both fail. Returns whether there is a text."""

    def theirs():
        return (template or JINJA.from_string(source)).render(copy.deepcopy(variables))

    try:
        before = theirs()
    except Exception as problem:
        with pytest.raises(Refusal, match=re.escape(str(problem)[:40]) if isinstance(problem, Raised) else "line"):
            render(source, variables)
        return False
    ours = render(source, variables)
    assert ours == (before if ours == before else theirs())  # a template may print the date
    return True


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    has_text = agree(f"{{{{ {expression} }}}}", VARIABLES)
    assert has_text or len(expression) < 30, "a long line holds many cases, which an error would hide"


@pytest.mark.parametrize("source", STATEMENTS)
def test_statement(source):
    assert agree(source, VARIABLES) or len(source) < 50


def test_a_sum_of_lists_changes_apart_from_its_parts():
    sums = "{% set a = [1] + [2, 3] %}{% set b = a + [4] %}{% set c = a + [5] %}"
    assert agree(sums + "{{ b.pop(0), a.append(6), a.pop(1), a, b, c }}", {})


# Gemma 2 has no system role and no tools, and MiroThinker's answers need an assignment that Jinja2 refuses.
NARROW = {"google-gemma-2-2b-it": {"turns"}, "MiroThinker": {"system"}}


# Messages and tools that come under other names are not fitted. The variables are those that Decant has defaults for.
UNFITTED = "{% set messages = given.messages %}{% set tools = given.tools %}{% set documents = given.documents %}"
SETTLED = FRAME | {"enable_thinking": False, "date_string": "1 May 2026", "functions": "[]", "datetime": "now"}


def unfitted(conversation):
    given = {name: value for name, value in conversation.items() if name in ("messages", "tools", "documents")}
    return SETTLED | {name: value for name, value in conversation.items() if name not in given} | {"given": given}


def test_published_templates(test_data, subtests):
    paths = sorted((test_data / "templates").glob("*.jinja"))
    assert len(paths) == 55
    for path in paths:
        with subtests.test(path.name):
            source = UNFITTED + path.read_bytes().decode()
            template = JINJA.from_string(source)
            names = ["question", "system"] if path.stem == "MiroThinker" else CONVERSATIONS
            rendered = {name for name in names if agree(source, unfitted(CONVERSATIONS[name]), template)}
            assert rendered >= NARROW.get(path.stem, {"system and turns", "tools"})
            assert rendered & {"result", "arguments as text"} or path.stem in NARROW


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nests more than"),
        ("{{ " + "(" * 10_000 + "1" + ")" * 10_000 + " }}", "nests more than"),
        ("{{ 1" + " + 1" * 10_000 + " }}", "nests more than"),
        ("{% if 1 %}" * 10_000 + "{% endif %}" * 10_000, "nests more than"),
        ("{% set a = [] %}{{ a.append(a) }}{{ a }}", "nests more than"),
        ("{% set a = [] %}{{ a.append(a) }}{{ a | tojson }}", "nests more than"),
        ("{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "steps"),
        ("{{ 'a' * 10 ** 12 }}", "characters"),
        ("{{ range(10 ** 12) | length }}", "MiB"),
        ("{{ 1 }}" + "a" * (1 << 21), "bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_limits(source, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        render(source, {})
    assert refusal.value.status == BAD_INPUT


def test_a_long_conversation_is_within_the_limits(test_data):
    turns = [{"role": role, "content": "word " * 100} for role in ["user", "assistant"] * 500 + ["user"]]
    for path in (test_data / "templates").glob("*.jinja"):
        if path.stem not in NARROW:
            variables = FRAME | {"messages": turns, "tools": TOOLS}
            assert render(path.read_text(), variables).count("word") >= 100 * len(turns), path.name


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("a\n\n{{ user.name }}", BAD_INPUT, "line 3: 'user' is undefined"),
        ("{% if 1 %}\n{% endfor %}", BAD_INPUT, "line 2: expected 'endif', but found 'endfor'"),
        ("{{ raise_exception('Roles must alternate') }}", BAD_INPUT, "refuses this conversation: Roles must alternate"),
        ("\n{% include 'other' %}", UNSUPPORTED, "line 2: the tag 'include' is not supported"),
        (
            "{% for a in [[]] recursive %}{{ loop(a) }}{% endfor %}",
            UNSUPPORTED,
            "line 1: a recursive loop is not supported",
        ),
        ("{{ 99999999999999999999 }}", UNSUPPORTED, "line 1: an integer of more than 64 bits is not supported"),
        ("{{ 'a' | urlize }}", UNSUPPORTED, "line 1: the filter 'urlize' is not supported"),
        ("{{ 2 ** 64 }}", UNSUPPORTED, "line 1: an integer of more than 64 bits is not supported"),
    ],
)
def test_messages(source, status, message):
    with pytest.raises(Refusal, match=f"^the chat template: .*{message}$") as refusal:
        render(source, {})
    assert refusal.value.status == status


@pytest.mark.parametrize(
    "text",
    [
        "[9223372036854775807, 9223372036854775808, -18446744073709551616, 1%s]" % ("0" * 400),
        "[1e999, -1e999, 1e-999, 0.1, -0.0, 1E+2]",
        r'{"a\u0000b": "c\u0000", "a": {"\u0000": [[], {}]}, "a": 2}',
        r'["\ud83d\ude42", "\\ud83d", "\/\b"]',
        " \t\r\n[ true , false,null ] ",
    ],
    ids=lambda text: text[:30],
)
def test_any_valid_json(text):
    source = "{{ x | tojson }} {{ x }} {{ x | select('integer') | list }} {{ x | first == x | last }}"
    assert render_json(source, f'{{"x": {text}}}') == JINJA.from_string(source).render(x=json.loads(text))


def test_half_a_surrogate_pair_is_replaced():
    assert render_json("{{ x }}", r'{"x": "\ud83d \ude42\ud83d\ud83d\ude42"}') == "\ufffd \ufffd\ufffd🙂"


@pytest.mark.parametrize("text", ["", "[1,]", "[1 2]", '{"a" 1}', "{a: 1}", '{"a": 1,}', "01", "1}", "[", "[" * 9999])
def test_what_is_not_json_is_refused(text):
    with pytest.raises(Refusal, match="must be a JSON object"):
        render_json("{{ x }}", f'{{"x": {text}}}')


def test_a_conversation_is_an_object():
    with pytest.raises(Refusal, match="must be a JSON object") as refusal:
        render("{{ 1 }}", [])
    assert refusal.value.status == BAD_ARGUMENT
