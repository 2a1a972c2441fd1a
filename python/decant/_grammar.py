"""Holding an answer to a grammar. The library writes its outline, with the model's own markers of thoughts and calls,
and llguidance makes each token's mask. That is imported on first use."""

import ctypes
import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import c_uint32, c_void_p
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from decant import _native, _schema, _trial
from decant._native import DecantError, checked_text, utf8
from decant._steering import TAIL_BYTES, Steering
from decant.tokens import grammar_vocabulary

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

Tool = dict[str, Any]  # OpenAI's function
Grammar = dict[str, Any]  # an item of llguidance's list of grammars

MAX_SOURCE_LENGTH = 64 * 1024  # of a regular expression or of GBNF
MAX_TOOLS = 512
REMEMBERED_TRIALS = 32
TEXT_ALONE = '%llguidance {"no_forcing": true}\nstart: @text'
NO_PARAMETERS: _schema.Schema = {"properties": {}}
ANY_PARAMETERS = {"type": "object"}


@dataclass(frozen=True)
class Constraint:
    schema: Mapping[str, Any] | None = None
    regex: str | None = None
    grammar: str | None = None  # GBNF
    tool_choice: str | Mapping[str, Any] = "auto"
    parallel_tool_calls: bool = True


# ---- Masks ----


class _Vocabulary:
    """The model's tokens, as many as it has logits."""

    def __init__(self, tokenizer: c_void_p, size: int) -> None:
        pieces, ends = grammar_vocabulary(tokenizer, size)
        if not ends:
            raise DecantError("an answer cannot be held, as the model has no token that ends one", "unsupported")
        # llguidance allows no empty piece, and takes the byte FF, which is never UTF-8, for a mark of its own.
        self.pieces = [b"" if b"\xff" in piece else piece for piece in pieces] + [b""] * (size - len(pieces))
        self.tokenizer = _llguidance_tokenizer(self.pieces, ends)
        self.steering = Steering(self.pieces)


def _llguidance_tokenizer(pieces: list[bytes], ends: list[int]) -> "LLTokenizer":
    from llguidance import LLTokenizer, TokenizerWrapper

    class Pieces:
        tokens = pieces
        eos_token_id = ends[0]
        bos_token_id = None

        def __call__(self, text: bytes) -> list[int]:
            """llguidance encodes only to force tokens, and our grammars turn that off."""
            return []

    return LLTokenizer(TokenizerWrapper(Pieces()), eos_token=ends)


@dataclass
class Matcher:
    """Follows one answer. Its decant_answer needs `constraint` as an option, to read it as the grammar has it."""

    constraint: _native.Constraint
    _inner: "LLMatcher"
    _vocabulary: _Vocabulary
    _is_json: bool
    _tail: bytes = b""  # of the answer so far

    def copy(self) -> "Matcher":
        return replace(self, _inner=self._inner.deep_copy())

    def fill_mask(self, address: int, word_count: int) -> bool:
        size = word_count * ctypes.sizeof(c_uint32)
        self._inner.unsafe_compute_mask_ptr(address, size)
        self._check()
        rules = self._vocabulary.steering.rules_after(self._tail) if self._is_json else []
        for rule in rules:
            allowed = int.from_bytes(ctypes.string_at(address, size), "little")
            rest = allowed & ~rule(allowed)
            if rest:  # or else the schema asks for more
                ctypes.memmove(address, rest.to_bytes(size, "little"), size)
        return True

    def accept(self, token: int) -> None:
        self._inner.consume_token(token)
        self._check()
        self._tail = (self._tail + self._vocabulary.pieces[token])[-TAIL_BYTES:]

    def _check(self) -> None:
        if self._inner.is_error():
            reason = _reason(self._inner.get_error())
            raise DecantError(f"the answer cannot go on under its grammar: {reason}; make that simpler", "unsupported")


# ---- llguidance's refusals ----


def _reason(message: str) -> str:
    """Without the places and listings, which are of a text that the user never saw."""
    message = re.sub(r"(?m)^ *(\d+ \|.*|\^+|<non-verbose/>|while processing .*)$|(at )?\d+\(\d+\): ", "", message)
    words = " ".join(message.partition("<backtrace>")[0].replace("NoExtensionBias", "no token fits").split())
    return words if len(words) <= 300 else f"{words[:150]} ... {words[-150:]}"


def _refusal(message: str) -> DecantError:
    reason = _reason(message)
    if "oneOf constraints" in reason:
        way_out = "use anyOf, or require a property with another constant in each"
        reason = f"keyword 'oneOf' is supported only if its branches differ in type or in a constant; {way_out}"
    is_lacking = re.search("supported|too (big|large|many)|limit|exceeded|fuel|panic", reason, re.IGNORECASE)
    return DecantError(reason, "unsupported" if is_lacking else "bad_argument")


def _with_outline(outline: str, text: Grammar | None) -> str:
    """As llguidance takes them."""
    grammars = [{"lark_grammar": outline}]
    if text:
        grammars.append(text | {"name": "text"})
    return json.dumps({"grammars": grammars})


@lru_cache(maxsize=REMEMBERED_TRIALS)
def _first_error(candidates: tuple[str, ...]) -> tuple[int, str] | None:
    import llguidance

    command = [sys.executable, "-I", "-S", _trial.__file__, *llguidance.__path__]
    trial = subprocess.run(command, input=json.dumps(candidates), capture_output=True, text=True)
    if trial.returncode < 0:
        limits = f"{_trial.CPU_SECONDS} seconds and {_trial.MEMORY_BYTES >> 20} MB"
        return len(candidates) - 1, f"too big to compile in {limits}; make it simpler"
    if trial.returncode:
        raise DecantError(f"cannot try the grammar with {sys.executable}: {trial.stderr[-300:]}")
    error = json.loads(trial.stdout)
    return (error[0], error[1]) if error else None


def _try_out(parts: dict[str, Grammar], whole: str) -> None:
    """The parts come first, by their names, so that a refusal can say which is at fault."""
    error = _first_error((*(_with_outline(TEXT_ALONE, part) for part in parts.values()), whole))
    if error:
        index, message = error
        subjects = [*parts, " and ".join(parts) if len(parts) <= 2 else "the tools"]
        with _blaming(subjects[index]):
            raise _refusal(message)


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except DecantError as error:
        raise DecantError(f"{subject}: {error}", error.status) from None


# ---- Text ----


def _checked_source(source: str) -> str:
    if not isinstance(source, str):
        raise TypeError("options 'regex' and 'grammar' are strings")
    if len(source) > MAX_SOURCE_LENGTH:
        raise DecantError(f"it has over {MAX_SOURCE_LENGTH} characters; make it smaller", "unsupported")
    return utf8(source).decode()


def _schema_grammar(schema: Mapping[str, Any]) -> Grammar:
    return {"json_schema": _schema.for_answer(dict(schema))}


def _regex_grammar(regex: str) -> Grammar:
    from llguidance import regex_to_lark

    regex = _checked_source(regex)
    _schema.check_pattern(regex)
    return {"lark_grammar": f"start: /{regex_to_lark(regex, 'dw') or '()'}/"}


def _gbnf_grammar(gbnf: str) -> Grammar:
    from decant._gbnf import to_lark

    return {"lark_grammar": to_lark(_checked_source(gbnf))}


def _text_grammar(constraint: Constraint) -> dict[str, Grammar]:
    """Under its name in messages; or nothing."""
    kinds: dict[str, Any] = {"schema": _schema_grammar, "regex": _regex_grammar, "grammar": _gbnf_grammar}
    for kind, convert in kinds.items():
        source = getattr(constraint, kind)
        if source is not None:
            with _blaming(f"the {kind}"):
                return {f"the {kind}": convert(source)}
    return {}


# ---- Tools ----


def _tools_of(conversation: bytes | None) -> list[Tool]:
    """A template may take anything as its tools. What is no object cannot be called."""
    tools = json.loads(conversation or b"{}").get("tools")
    if not isinstance(tools, list):
        return []
    functions = [tool.get("function", tool) for tool in tools if isinstance(tool, dict)]
    return [{"parameters": each.get("input_schema")} | each for each in functions if isinstance(each, dict)]


def _chosen_tools(choice: str | Mapping[str, Any], tools: list[Tool]) -> list[Tool]:
    if choice == "none":
        return []
    if choice in ("auto", "required"):
        return tools
    function = choice.get("function") if isinstance(choice, Mapping) and choice.get("type") == "function" else None
    if not isinstance(function, Mapping) or "name" not in function:
        forms = '"auto", "none", "required" or {"type": "function", "function": {"name": ...}}'
        raise DecantError(f"tool_choice must be {forms}", "bad_argument")
    chosen = [tool for tool in tools if tool.get("name") == function["name"]]
    if not chosen:
        raise DecantError(f"tool_choice names {function['name']!r:.80}, which is not among the tools", "bad_argument")
    return chosen


def _subject(tool: Tool) -> str:
    return f"tool {tool.get('name')!r:.80}"


def _with_held_schemas(tools: list[Tool]) -> list[Tool]:
    if len(tools) > MAX_TOOLS:
        raise DecantError(f"calls can be held to at most {MAX_TOOLS} tools; give fewer", "unsupported")
    held = []
    size = 0
    for tool in tools:
        with _blaming(_subject(tool)):
            parameters = _schema.for_arguments(tool["parameters"] or NO_PARAMETERS)
        held.append({"name": tool.get("name"), "parameters": parameters})
        size += len(json.dumps(parameters))
        if size > _schema.MAX_BYTES:
            raise DecantError(f"the tools' schemas have over {_schema.MAX_BYTES} bytes; give fewer", "unsupported")
    return held


def _loosened(tools: list[Tool]) -> list[Tool]:
    """Only the strict ones keep their schemas."""
    return [tool if tool.get("strict") else tool | {"parameters": ANY_PARAMETERS} for tool in tools]


def _calls_need_holding(constraint: Constraint, tools: list[Tool]) -> bool:
    if not tools:
        return constraint.tool_choice not in ("auto", "none")
    has_strict_tool = any(tool.get("strict") for tool in tools)
    return constraint.tool_choice != "auto" or not constraint.parallel_tool_calls or has_strict_tool


class Grammars:
    """Those of one model. Any thread may compile, also several at once."""

    def __init__(self, tokenizer: c_void_p, vocabulary_size: int) -> None:
        self._tokenizer = tokenizer
        self._vocabulary_size = vocabulary_size
        self._vocabulary: _Vocabulary | None = None
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Does now what the first grammar would have to."""
        self._prepared()

    def _prepared(self) -> _Vocabulary:
        with self._lock:
            if not self._vocabulary:
                self._vocabulary = _Vocabulary(self._tokenizer, self._vocabulary_size)
            return self._vocabulary

    def compile(self, constraint: Constraint, template: c_void_p | None, conversation: bytes | None) -> Matcher | None:
        """None if nothing needs holding. A raw completion has no template and no conversation."""
        tools = _tools_of(conversation)
        chosen = _chosen_tools(constraint.tool_choice, tools)
        text = _text_grammar(constraint)
        if not text and not _calls_need_holding(constraint, tools):
            return None
        try:
            return self._matcher(constraint, text, chosen, template, conversation)
        except DecantError:
            if constraint.tool_choice != "auto" or all(tool.get("strict") for tool in chosen):
                raise
        return self._matcher(constraint, text, _loosened(chosen), template, conversation)

    def _matcher(
        self,
        constraint: Constraint,
        text: dict[str, Grammar],
        tools: list[Tool],
        template: c_void_p | None,
        conversation: bytes | None,
    ) -> Matcher:
        from llguidance import LLMatcher, LLParserLimits

        tools = _with_held_schemas(tools)
        native = _native_constraint(constraint, tools, holds_text=bool(text))
        outline = TEXT_ALONE
        if template:
            outline = checked_text("grammar_write", template, self._tokenizer, conversation, native).decode()
        whole = _with_outline(outline, next(iter(text.values()), None))
        parts = text | {_subject(tool): {"json_schema": tool["parameters"]} for tool in tools}
        if parts:
            _try_out(parts, whole)

        vocabulary = self._prepared()
        inner = LLMatcher(vocabulary.tokenizer, whole, log_level=0, limits=LLParserLimits(verbose_errors=False))
        if inner.is_error():
            raise _refusal(inner.get_error())
        is_json = constraint.regex is None and constraint.grammar is None
        return Matcher(native, _inner=inner, _vocabulary=vocabulary, _is_json=is_json)


def _native_constraint(constraint: Constraint, tools: list[Tool], holds_text: bool) -> _native.Constraint:
    names_a_tool = isinstance(constraint.tool_choice, Mapping)
    return _native.Constraint(
        holds_text=holds_text,
        needs_call=names_a_tool or constraint.tool_choice == "required",
        has_one_call=names_a_tool or not constraint.parallel_tool_calls,
        tools=json.dumps(tools).encode(),
    )
