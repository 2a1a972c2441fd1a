"""Templates and conversations on which to compare with Jinja2."""

import json

VARIABLES = {
    "s": "  Hello, wörld <b>&'\"\t🙂\n",
    "words": ["pear", "Apple", "fig", "apple"],
    "numbers": [3, 1, 2.5, -7, 0],
    "d": {"b": 1, "a": [True, None, 1e-7], "items": "shadowed", "C": {"é": "x\u2028\x01"}},
    "people": [{"name": "b", "age": 3, "pet": {"kind": "cat"}}, {"name": "A", "age": 5}, {"name": "c", "age": 3}],
    "nothing": None,
}

# One on each line. Some are errors, and must be so for both.
EXPRESSIONS = r"""
1 + 2 * 3 - 4 / 8, 7 // 2, -7 // 2, 7 % -3, -7 % 3, 7.5 // 2, -7.5 % 2, 2 ** 10, 2 ** -1, 2 ** 3 ** 2, -2 ** 2
1_000, 0x1f, 0o17, 0b11, 1e3, 1.5e-7, 1e16, 123456789012345.6, 0.1 + 0.2, -0.0, true + true, +3
1 / 0
1 // 0
1 + 'a'
'a' + 1
'a' + missing
'a' + nothing
[1] + (2,)
'a' ~ 1 ~ nothing ~ missing ~ [1] ~ 2.0, 1 + 2 ~ 3 if false else 0, 'a' 'b' "c"
'ab' * 3, 2 * [1], 'a' * -1, [1] + [2], (1,) + (2,)
'\n\t\\\'\"\x41\u00e9\U0001F642\101'
1 < 2 < 3, 1 < 3 < 2, 1 == 1.0, true == 1, 'a' < 'B', [1, 2] < [1, 3], [1] < [1, 0], (1,) == [1], d == d, 1 != 'a'
1 < 'a'
nothing < 1
missing > 1
missing == missing, missing == nothing, missing != '', not missing, missing or 'x', missing and 1
'ell' in s, 'fig' in words, 'a' in d, 1 in d, 'x' not in words, '' in '', 1 in missing
1 in s
'a' in nothing
0 or '' or [], 1 and 'a', not 1 == 2, (1 if 0), 1 if 0 else 2 if 0 else 3
[], (), (1,), {}, {'a': {'b': {}}}, [1, 2,], {1: 2, 1: 3,}
s, d, numbers, nothing, "it's", 'a"b', 'a\'b"', '\x00\x7f\xa0\u200b'
s[2], s[-2], s[99], s[2:7], s[::-1], s[:-3], s[5:2], s[-99:99:3], s[8:2:-2], s[none:3]
words[0], words.1, words[-1], words[9], words[1:], words[::-1], words[:0], words['a'], words[-2::-1]
words[::0]
d.b, d['a'][0], d.nope, d['items'], d.items is callable, d.C.é, nothing.x, nothing[0], (1).x
missing.x
missing[0]
d.nope.deeper
missing()
s()
s | length, words | count, d | length, missing | length
nothing | length
s | trim, 'xxaxx' | trim('x'), nothing | trim, missing | trim, s | upper, s | lower, 'straße' | upper
s | capitalize, 'hELLO wORLD' | capitalize, "it's a-b (c) d_e" | title, "it's a-b d_e 1a".title()
[s | e, s | safe | e, ('<' | safe) + '<', '<' + ('<' | safe), '<' ~ ('<' | safe), (s | safe) is escaped] | join
s | replace('l', 'L'), s | replace('l', '', 2), 'ab' | replace('', '-'), 12 | replace(1, 3), s.replace('ö', 'o')
'a\nb\n\nc' | indent, 'a\nb\n\nc\n' | indent(2, true), 'a\n\nb' | indent('> ', blank=true), '' | indent(first=true)
'12' | int, ' -3.9 ' | int, 'x' | int, 'x' | int(7), 3.9 | int, true | int, nothing | int, '1e3' | float, 'x' | float
-3 | abs, -2.5 | abs, 2.5 | round, 3.5 | round, 2.675 | round(2), 2.11 | round(1, 'ceil'), 3 | round
missing | default('a'), '' | default('a'), '' | default('a', true), nothing | d(1), missing | default
1 | string, nothing | string, missing | string, d | string, 'ab' | list, d | list, missing | list
words | first, words | last, [] | first, 'ab' | last, d | first, 'abc' | reverse, words | reverse | list
words | join, numbers | join(', '), people | join('/', attribute='name'), d | join('-'), missing | join
numbers | sum, people | sum(attribute='age'), numbers | min, words | max, people | max(attribute='age'), [] | min
words | sort, words | sort(true), words | sort(case_sensitive=true), people | sort(attribute='age', reverse=true)
words | unique | list, words | unique(true) | list, people | unique(attribute='age') | list
words | map('upper') | list, words | map('replace', 'p', 'b') | list, nothing | map('upper') | list
people | map(attribute='name') | list, people | map(attribute='age2', default=0) | list
numbers | select | list, numbers | reject('lt', 1) | list, words | select('in', ['fig']) | list
people | selectattr('pet') | list, people | rejectattr('age', 'equalto', 3) | list
people | selectattr('pet', 'defined') | map(attribute='pet.kind') | first, 1 if [] | select else 2
d | items | list, missing | items | list, d | dictsort, {'a': 2, 'b': 1} | dictsort(by='value')
nothing | items | list
d | tojson, s | tojson, s | tojson(ensure_ascii=true), numbers | tojson, (1, 2) | tojson, {1: 2, none: 3} | tojson
d | tojson(indent=2), d | tojson(indent=0), d | tojson(separators=(',', ':'), sort_keys=true)
[[], {}] | tojson(indent=1)
missing | tojson
'{"a": [1, 2.0, null]}' | from_json
'{' | from_json
'%s is %d%%, %5.1f|%-4s|%03d %r' % ('a', 5, 2.25, 'b', 7, 'c'), '%s' % [1], '%s-%s' | format(1, 2)
'%s %s' % 1
'{} {}'.format(1, 'a'), '{1}{0}{{}}'.format(1, 2), '{a}'.format(a=d)
s.strip(), s.lstrip(), s.rstrip('\n🙂'), s.split(), s.split('l'), s.split('l', 1), s.rsplit('l', 1), ''.split(',')
' a b c '.split(none, 1), ' a b c '.rsplit(none, 1), 'a\r\nb\n\nc'.splitlines(), 'a\nb'.splitlines(true)
s.split('')
s.startswith('  H'), s.endswith(('x', '\n')), s.removeprefix('  '), s.removesuffix('x'), '-'.join(words)
'-'.join(numbers)
s.find('l'), s.rfind('l'), s.find('l', 6), s.find('z'), s.index('w'), s.count('l'), 'aaa'.count('aa')
s.index('z')
'12'.isdigit(), ''.isdigit(), 'é'.isalpha(), 'a1'.isalnum(), ' \n'.isspace(), 'a1'.islower(), 'A b'.isupper()
d.keys() | list, d.values() | list, d.items() | list, d.get('b'), d.get('z'), d.get('z', 5), d.copy()
words.append(1), words.extend([2]), words.insert(1, 3), words.pop(), words.pop(0), words.index('fig'), words
d.update({'z': 1}, y=2), d.pop('b'), d.pop('q', 0), d.setdefault('n', 4), d
[].pop()
range(3) | list, range(1, 7, 2) | list, range(3, 0, -1) | list, range(0) | list, dict(a=1), dict([('a', 1)])
3 is odd, 3 is even, 9 is divisibleby 3, 9 is not divisibleby(2), 1 is eq 1, 'a' is lower, 'a' is in words
nothing is sameas none, 0 is sameas false, false is false, 0 is false, 1 is true
strftime_now('%Y') | int > 2000
raise_exception('no')
""".strip().splitlines()

KINDS = "defined undefined none boolean integer float number string mapping sequence iterable callable"
SAMPLES = "[missing, nothing, true, 1, 1.5, s, d, words]"

STATEMENTS = [
    *(f"{{{{ {SAMPLES} | select('{kind}') | list }}}}" for kind in KINDS.split()),
    # White space
    "a\n  {% if 1 %}\n  b\n  {% endif %}\n c {% if 1 %} \nd{% endif %}\n\n",
    "a \n {%- if 1 -%} \n b \n {{- 1 -}} \n {#- c -#} \n {%+ endif +%}\n e",
    "  {{ 1 }}\n\t{# c #}\n  {{ 2 }}  {% set a = 1 %}  {% set b = 1 %}\nx",
    "a\r\n  {% if 1 %}\r\nb\rc{{ 'd\r\ne' }}{% endif %}\r\n",
    "{% raw %}\n{{ a }} {% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw -%} d",
    "{ {{ '}}' }} {{ {'a': {}} }} } %} #}",
    # Scopes
    "{% set a = 1 %}{% for i in [1, 2] %}{{ a }}{% set a = a + i %}{{ a }}{% endfor %}{{ a }}{{ i }}",
    "{% for i in [1, 2] %}{{ a }}{% if i == 1 %}{% set a = 5 %}{% endif %}{{ a }}{% endfor %}",
    "{% set n = namespace(a=0) %}{% for i in range(4) %}{% set n.a = n.a + i %}{% endfor %}{{ n.a }}{{ n.b }}",
    "{% set s.a = 1 %}",
    "{% set a, (b, c) = 1, [2, 3] %}{{ a, b, c }}{% with a = 5, e = a %}{{ a, e }}{% endwith %}{{ a }}",
    "{% set a, b = [1, 2, 3] %}",
    "{% set a | upper | trim %} x{{ 1 }}{% set b = 1 %} {% endset %}{{ a }}{{ b }}{% filter title %}a b{% endfilter %}",
    "{% set a = 'x' %}{% set a = a + 'y' %}{% set b = a + '1' %}{% set c = a + '2' %}{{ a, b, c }}",
    # Loops
    "{% for w in d %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last }}{% endfor %}",
    "{% for w in words if w != 'fig' %}{{ loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2) }}{% endfor %}",
    "{% for k, v in d.items() %}{% for c in k %}{{ loop.index }}{% endfor %}{{ loop['index'] }}{% endfor %}",
    "{% for i in range(9) %}{% if i is odd %}{% continue %}{% elif i > 5 %}{% break %}{% endif %}{{ i }}{% endfor %}",
    "{% for i in missing %}a{% else %}b{% endfor %}{% for i in [1] %}c{% else %}d{% endfor %}",
    "{% for i in nothing %}{% endfor %}",
    "{% for i in 3 %}{% endfor %}",
    # Macros
    "{% macro m(a, b=a ~ '!', c=none) %}{{ a, b, c }}{% endmacro %}{{ m(1) }}{{ m(1, c=3) }}{{ m() | length }}",
    "{% macro f(n) %}{{ n }}{{ g(n - 1) if n }}{% endmacro %}{% macro g(n) %}{{ f(n) }}{% endmacro %}{{ f(3) }}",
    "{% macro m() %}{{ a, i }}{% set a = 2 %}{% endmacro %}{% set a = 1 %}{% for i in d %}{{ m(), a }}{% endfor %}",
    "{% macro m(a) %}[{{ caller(a) }}]{% endmacro %}{% call(x) m(1) %}{{ x + 1 }}{% endcall %}",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}",
    "{% macro m(a, b=2, c=3) %}{{ a, b, c }}{% endmacro %}{{ m(*[1, 4]), m(0, *'xy'), m(1, b=7, **{'c': s}) }}",
    "{% macro m(a) %}{{ a, varargs, kwargs }}{% endmacro %}{{ m(1), m(*words, x=1, **{'y': 2}), m(a=1, b=2) }}",
    "{{ '{}{b}'.format(*words, **d) }}{{ range(*[1, 3]) | list }}{{ dict(z=1, **d) }}{{ s | replace(*'lL') }}",
    "{{ dict(b=1, **d) }}",
    "{{ dict(**words) }}",
    # What we lack, where it is not reached
    "a{% if not s %}{% include 'x' %}{% import 'x' as y %}{% from 'x' import y %}{{ 99999999999999999999 }}{% endif %}",
    "{% if not s %}{% block b %}c{% endblock b %}{% autoescape true %}{{ s }}{% endautoescape %}{% endif %}a",
    "{% for w in words recursive %}{{ loop(w) if w is mapping else w }}{% endfor %}",
    "{% generation %}a{% endgeneration %}",
    # Bad syntax
    *["{{", "{{ 1 + }}", "{{ (1 }}", "{{ 'a }}", "{# a", "{{ 1 2 }}", "{{ ? }}", "{% raw %}a", "{{ }}", "{{ a[] }}"],
    *["{% if 1 %}", "{% endif %}", "{% for a in b %}{% endif %}", "{% novel %}", "{% set 1 = 2 %}", "{% break %}"],
]

# ---- Conversations ----

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_weather",
            "description": 'The weather "now", in °C <or> °F & more.\nIt\'s live.',
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "Such as Zürich"},
                    "unit": {"type": "string", "description": "The scale", "enum": ["c", "f"], "default": "c"},
                    "days": {"type": "integer", "description": "How far ahead", "minimum": 0, "maximum": 7.5},
                    "hours": {"type": "array", "description": "Which", "items": {"type": "number"}},
                    "place": {
                        "type": "object",
                        "description": "Where",
                        "properties": {"exact": {"type": "boolean", "description": "Or near", "nullable": True}},
                        "required": ["exact"],
                        "additionalProperties": {"type": "string"},
                    },
                },
                "required": ["city"],
            },
        },
    },
    {
        "type": "function",
        "function": {"name": "now", "description": "The time", "parameters": {"type": "object", "properties": {}}},
    },
]
# What templates expect of every caller.
FRAME = {"add_generation_prompt": True, "bos_token": "<s>", "eos_token": "</s>"}
ARGUMENTS = {"city": "Zürich", "days": 2, "hours": [1.5, 12], "place": {"exact": True}}


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def calls(arguments, count=1):
    """An assistant's calls, and their results."""
    ids = [f"call0000{index}" for index in range(count)]
    function = {"name": "get_weather", "arguments": arguments}
    return [
        say("assistant", "", tool_calls=[{"id": each, "type": "function", "function": function} for each in ids]),
        *(say("tool", '{"degrees": 21}', name="get_weather", tool_call_id=each) for each in ids),
    ]


SYSTEM, QUESTION = say("system", "Be brief.\n"), say("user", " What's the weather in Zürich? 🙂\n\n<now> ")
TURNS = [QUESTION, say("assistant", "Mild."), say("user", "And tomorrow?")]

# The published templates that have no place for tools.
WITHOUT_TOOLS = {
    "HuggingFaceTB-SmolLM3-3B",
    "deepseek-ai-DeepSeek-R1-Distill-Llama-8B",
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
    "deepseek-ai-DeepSeek-V3.1",
    "google-gemma-2-2b-it",
    "llama-cpp-rwkv-world",
    "microsoft-Phi-3.5-mini-instruct",
}

CONVERSATIONS = {
    "question": {"messages": [QUESTION]},
    "system": {"messages": [SYSTEM, QUESTION]},
    "turns": {"messages": TURNS},
    "system and turns": {"messages": [SYSTEM, *TURNS]},
    "finished": {"messages": TURNS[:2], "add_generation_prompt": False},
    "thinking": {"messages": TURNS, "enable_thinking": True, "thinking": True, "reasoning_effort": "high"},
    "no thinking": {"messages": [SYSTEM, *TURNS], "enable_thinking": False},
    "thoughts": {"messages": [QUESTION, say("assistant", "<think>\nHm.\n</think>\n\nMild."), TURNS[2]]},
    "thoughts apart": {"messages": [QUESTION, say("assistant", "Mild.", reasoning_content="Hm.", thinking="Hm.")]},
    "parts": {"messages": [say("user", [{"type": "text", "text": "One"}, {"type": "text", "text": "two"}])]},
    "tools": {"messages": [SYSTEM, QUESTION], "tools": TOOLS},
    "null tools": {"messages": [SYSTEM, QUESTION], "tools": None, "documents": None},
    "documents": {"messages": [QUESTION], "documents": [{"doc_id": 1, "title": "Z", "text": "It is mild."}]},
    "result": {"messages": [SYSTEM, QUESTION, *calls(ARGUMENTS)], "tools": TOOLS},
    "results": {"messages": [QUESTION, *calls(ARGUMENTS, 2), *TURNS[1:]], "tools": TOOLS},
    "arguments as text": {"messages": [QUESTION, *calls('{"city": "Bern"}'), *TURNS[1:]], "tools": TOOLS},
}


def parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def call_as_openai_stores(call):
    arguments = json.dumps(call["function"]["arguments"], ensure_ascii=False)
    return {
        "id": call["id"],
        "function": {"arguments": arguments, "name": call["function"]["name"]},
        "type": "function",
    }


def as_openai_stores(message):
    """With the fields that its client dumps, in that order."""
    stored = {"content": parts(message["content"]) if message["content"] else None, "refusal": None}
    stored |= {"role": message["role"].replace("system", "developer"), "function_call": None}
    stored["tool_calls"] = [call_as_openai_stores(call) for call in message.get("tool_calls", [])] or None
    return stored | {key: value for key, value in message.items() if key not in stored}


def in_openai_form(history):
    tools = [{"function": {"strict": True} | tool["function"], "type": "function"} for tool in history.get("tools", [])]
    return {"messages": [as_openai_stores(message) for message in history["messages"]], "tools": tools}


CALL, RESULT = calls(ARGUMENTS)
HISTORIES = {
    "question": {"messages": [QUESTION]},
    "turns": {"messages": [SYSTEM, *TURNS]},
    "empty answer": {"messages": [QUESTION, say("assistant", ""), TURNS[2]]},
    "thoughts": {"messages": [QUESTION, say("assistant", "Mild.", reasoning_content="Hm."), TURNS[2]]},
    "tools": {"messages": [SYSTEM, QUESTION], "tools": TOOLS},
    "call": {"messages": [SYSTEM, QUESTION, CALL, RESULT, *TURNS[1:]], "tools": TOOLS},
    "call with thoughts": {"messages": [SYSTEM, QUESTION, CALL | {"reasoning_content": "Hm."}, RESULT], "tools": TOOLS},
    "call with a remark": {
        "messages": [QUESTION, CALL | {"content": "I will look."}, RESULT, *TURNS[1:]],
        "tools": TOOLS,
    },
    "two calls": {"messages": [QUESTION, *calls(ARGUMENTS, 2)], "tools": TOOLS},
}
