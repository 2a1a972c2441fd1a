"""A JSON schema, rewritten so that all that llguidance lets through is valid, and soon ends. Each change keeps the
schema's meaning or narrows it. What cannot be kept is refused."""

import json
import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any
from urllib.parse import unquote

from decant._native import DecantError

Schema = dict[str, Any]

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_PARTS = 5000
# llguidance recurses through references and along an object's properties, and would overflow its stack.
MAX_REFERENCE_DEPTH = 500
MAX_PROPERTIES = 500
MAX_OPTIONAL_PARTS = 4096  # in a row of them, each byte of an answer costs llguidance the square of their count
MAX_COUNT = 100_000  # of characters, items or properties
MAX_NUMBER = 2**53 - 1  # llguidance reads each number as a float
FLOAT_DIGITS = 15
MAX_DECIMALS = 9  # of a multipleOf

ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ?", "key_separator": ": ?"}
# Many models write é as \u00e9. But where keys are free, one could so spell a property's name and evade its schema.
ALL_ESCAPES = {"json_allow_general_unicode_escapes": True}
SHORT_ESCAPES = {"json_allowed_escapes": 'nrbtf\\"'}

LEAST_COUNTS = ("minLength", "minItems", "minProperties")
MOST_COUNTS = ("maxLength", "maxItems", "maxProperties")
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
WITH_ONE_SCHEMA = ("items", "additionalProperties")
WITH_LIST = ("prefixItems", "allOf", "anyOf", "oneOf")
WITH_NAMES = ("properties", "patternProperties")
COMBINING = ("allOf", "anyOf", "oneOf", "$ref", "enum", "const")
KIND_OF = {
    **dict.fromkeys((*LEAST_COUNTS, *MOST_COUNTS), int),
    **dict.fromkeys((*BOUNDS, "multipleOf"), int | float),
    **dict.fromkeys((*WITH_ONE_SCHEMA, "propertyNames"), dict | bool),
    **dict.fromkeys((*WITH_LIST, "enum", "required"), list),
    **dict.fromkeys(WITH_NAMES, dict),
    **dict.fromkeys(("pattern", "format", "$ref"), str),
    "type": str | list,
    "const": object,
}
# The other keywords of all drafts that say what is valid. One that is in neither table is only an annotation.
REFUSED = frozenset(
    """not if then else contains minContains maxContains uniqueItems unevaluatedItems unevaluatedProperties dependencies
    dependentRequired dependentSchemas $dynamicRef $recursiveRef divisibleBy disallow extends x-guidance""".split()  # noqa: SIM905
)

YEAR = r"(\d{3}[1-9]|\d\d[1-9]0|\d[1-9]00|[1-9]000)"
LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
DATE = rf"({YEAR}-((0[13-9]|1\d)-\d\d|02-([01]\d|2[0-8]))|{LEAP_YEAR}-02-29)"
TIME = r"\d\d:\d\d:[0-5]\d(\.\d{1,9})?[Z+-]"
# Each format as one of llguidance's, and a pattern where that is too lax: it has 29 February in all years.
FORMATS: dict[str, tuple[str, str | None]] = {
    **{name: (name, None) for name in ("duration", "email", "ipv4", "ipv6", "uri", "uuid")},
    **{f"uuid{version}": ("uuid", f"^.{{14}}{version}.{{4}}[89abAB]") for version in (1, 3, 4, 5)},
    **dict.fromkeys(("uri-reference", "iri", "iri-reference"), ("uri", None)),
    "date": ("date", f"^{DATE}"),
    "time": ("time", f"^{TIME}"),
    "date-time": ("date-time", f"^{DATE}T{TIME}"),
    "hostname": ("hostname", "^.{1,253}$"),
}
FORMATS_OF_ANYTHING = ("password", "path", "binary", "float", "double")
INTEGER_BITS = {"int32": 32, "int64": 64}

# pydantic's Decimal is a number, or a string whose pattern looks ahead so.
DECIMAL_PATTERN = "^(?!^[-+.]*$)"


def for_answer(schema: object) -> Schema:
    root = _plain_copy(schema)
    return _Rewriter(root).rewrite(root)


def for_arguments(schema: object) -> Schema:
    """The same for a tool's parameters, which are an object. Their properties are at the top."""
    root = _plain_copy(schema)
    rewriter = _Rewriter(root)
    top = rewriter.without_reference(root, "#")
    if not isinstance(top, dict) or top.get("type", "object") != "object":
        raise _malformed("#", "keyword 'type' must be \"object\"")
    return rewriter.rewrite(top | {"type": "object"})


def check_pattern(pattern: str) -> None:
    if sum(map(pattern.count, "?*{(")) > MAX_OPTIONAL_PARTS:
        raise _too_large(f"a pattern with over {MAX_OPTIONAL_PARTS} groups and repeats")


def _plain_copy(schema: object) -> Any:
    try:
        text = json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
        if len(text) > MAX_BYTES:
            raise _too_large(f"over {MAX_BYTES} bytes")
        return json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise DecantError(f"it is not JSON: {error}", "bad_argument") from None


def _malformed(path: str, problem: str) -> DecantError:
    return DecantError(f"at {path[-120:]}, {problem}", "bad_argument")


def _refused(path: str, what: str, way_out: str = "leave it out, and check the answer yourself") -> DecantError:
    return DecantError(f"at {path[-120:]}, {what} is not supported; {way_out}", "unsupported")


def _too_large(what: str) -> DecantError:
    return DecantError(f"it has {what}; make it smaller", "unsupported")


class _Rewriter:
    """An object that lists its properties is closed to others, since a model may never stop inventing them. That is
    left undone in a schema that is combined with another, which may list more."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._names: dict[tuple[str, bool], str] = {}  # in the new $defs, by reference and by whether it is closed
        self._pending: list[tuple[str, bool]] = []
        self._part_count = 0
        self._bytes_read = 0
        self._mixes_keys = False  # an object has keys with schemas of their own, and others too
        self._multiples: set[Fraction] = set()  # of combined schemas
        self._deepest_reference = 0

    def rewrite(self, top: Any) -> Schema:
        rewritten = self._part(top, "#", depth=0, closes=True)
        definitions = {}
        reference_depth = 0
        while self._pending:
            reference_depth += self._deepest_reference
            if reference_depth > MAX_REFERENCE_DEPTH:
                raise _too_large(f"references ($ref) that may lead over {MAX_REFERENCE_DEPTH} levels deep")
            self._deepest_reference = 0
            reference, closes = self._pending.pop()
            target = self._target(reference, reference)
            definitions[self._names[reference, closes]] = self._part(target, reference, depth=0, closes=closes)
        if isinstance(rewritten, bool):
            rewritten = {"allOf": [rewritten]}
        escapes = SHORT_ESCAPES if self._mixes_keys else ALL_ESCAPES
        return rewritten | {"$defs": definitions, "x-guidance": ONE_LINE | escapes}

    def without_reference(self, schema: Any, path: str) -> Any:
        """What a schema refers to, if it does nothing else."""
        if not isinstance(schema, dict) or _keywords(schema, path).keys() != {"$ref"}:
            return schema
        return self._target(schema["$ref"], path)

    def _target(self, reference: str, path: str) -> Any:
        if reference != "#" and not reference.startswith("#/"):
            raise _refused(path, f"the $ref {reference[:80]!r}", 'nothing is fetched, so refer to "#/$defs/NAME"')
        target = self._root
        for step in unquote(reference).split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            try:
                target = target[int(name)] if isinstance(target, list) else target[name]
            except (LookupError, TypeError, ValueError):
                raise _malformed(path, f"the $ref {reference[:80]!r} leads nowhere") from None
        return target

    def _reference(self, reference: str, path: str, depth: int, closes: bool) -> str:
        self._target(reference, path)
        self._deepest_reference = max(self._deepest_reference, depth + 1)
        if (reference, closes) not in self._names:
            self._names[reference, closes] = str(len(self._names))
            self._pending.append((reference, closes))
        return f"#/$defs/{self._names[reference, closes]}"

    def _count(self, given: Any, depth: int) -> None:
        """A part is read with each that holds it, and again for each copy that a reference makes."""
        self._part_count += 1
        self._bytes_read += len(json.dumps(given))
        if depth > MAX_DEPTH:
            raise _too_large(f"over {MAX_DEPTH} levels")
        if self._part_count > MAX_PARTS or self._bytes_read > MAX_BYTES * MAX_DEPTH:
            raise _too_large("too many parts")

    def _part(self, given: Any, path: str, depth: int, closes: bool) -> Schema | bool:
        self._count(given, depth)
        if isinstance(given, bool):
            return given
        if not isinstance(given, dict):
            raise _malformed(path, "a schema must be an object, true or false")
        if path != "#" and _moves_references(given):
            raise _refused(path, "keyword '$id' around a $ref", "leave it out")

        schema = _keywords(given, path)
        closes = closes and not _is_combined(schema)
        if "oneOf" in schema:
            schema["oneOf"] = (self._branch(each, given.get("discriminator"), path) for each in schema["oneOf"])
        if closes and "anyOf" in schema:
            schema["anyOf"] = [each for each in schema["anyOf"] if not _is_decimal_string(each)]
        _rewrite_object(schema, path, closes)
        if any(map(schema.get, (*WITH_NAMES, "required"))) and schema.get("additionalProperties") is not False:
            self._mixes_keys = True
        self._rewrite_parts(schema, path, depth + 1, closes)
        if "$ref" in schema:
            schema["$ref"] = self._reference(schema["$ref"], path, depth, closes)
        for pattern in (schema.get("pattern", ""), *schema.get("patternProperties", ())):
            check_pattern(pattern)
        _rewrite_format(schema, path)
        _rewrite_constants(schema, path)
        if "multipleOf" in schema and not closes:
            self._note_multiple(schema["multipleOf"], path)
        _rewrite_numbers(schema, path, is_alone=closes)
        _rewrite_counts(schema, path)
        return schema

    def _note_multiple(self, multiple: int | float, path: str) -> None:
        is_first = not self._multiples
        self._multiples.add(Fraction(Decimal(repr(+multiple))))
        if not is_first:
            _check_multiples(self._multiples, path)

    def _rewrite_parts(self, schema: Schema, path: str, depth: int, closes: bool) -> None:
        for keyword, value in schema.items():
            place = f"{path}/{keyword}"
            if keyword in WITH_ONE_SCHEMA:
                schema[keyword] = self._part(value, place, depth, closes)
            elif keyword in WITH_LIST:
                schema[keyword] = [self._part(each, f"{place}/{i}", depth, closes) for i, each in enumerate(value)]
            elif keyword in WITH_NAMES:
                schema[keyword] = {key: self._part(value[key], f"{place}/{key}", depth, closes) for key in value}

    def _branch(self, branch: Any, discriminator: Any, path: str) -> Any:
        """llguidance takes a oneOf whose branches it can tell apart, as by a required constant, and it does not look
        through references for that. pydantic does not require a discriminator that has a default."""
        branch = self.without_reference(branch, path)
        name = discriminator.get("propertyName") if isinstance(discriminator, dict) else None
        if not isinstance(name, str) or not isinstance(branch, dict):
            return branch
        return branch | {"required": [*_keywords(branch, path).get("required", []), name]}


def _keywords(given: Schema, path: str) -> Schema:
    """Those that say what is valid, as draft 2020-12 has them."""
    schema = dict(given)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.get("additionalItems", True)
    for inclusive, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool):
            is_exclusive = schema.pop(exclusive)
            if is_exclusive and inclusive in schema:
                schema[exclusive] = schema.pop(inclusive)
    if schema.get("uniqueItems") is False:
        del schema["uniqueItems"]
    for keyword, value in schema.items():
        if keyword in REFUSED:
            raise _refused(path, f"keyword '{keyword}'")
        if not isinstance(value, KIND_OF.get(keyword, object)):
            raise _malformed(path, f"keyword '{keyword}' cannot be {json.dumps(value)[:40]}")
    return {keyword: value for keyword, value in schema.items() if keyword in KIND_OF}


def _moves_references(schema: Schema) -> bool:
    return not str(schema.get("$id", "#")).startswith("#") and '"$ref"' in json.dumps(schema)


def _is_combined(schema: Schema) -> bool:
    if "oneOf" in schema or len(schema.get("allOf", ())) > 1:
        return True
    return any(keyword in schema for keyword in COMBINING) and len(schema.keys() - {"type"}) > 1


def _is_decimal_string(schema: Any) -> bool:
    return isinstance(schema, dict) and str(schema.get("pattern")).startswith(DECIMAL_PATTERN)


def _rewrite_object(schema: Schema, path: str, closes: bool) -> None:
    if "propertyNames" in schema:
        _rewrite_property_names(schema, path)
    required = schema.get("required", [])
    if not all(isinstance(name, str) for name in required):
        raise _malformed(path, "keyword 'required' must list names")
    if len({*schema.get("properties", ()), *required}) > MAX_PROPERTIES:
        raise _too_large(f"an object with over {MAX_PROPERTIES} properties")
    if schema.get("minProperties", 0) > len(set(required)) + 1:  # a model could write one key twice
        raise _refused(path, "a 'minProperties' of more than one beyond those that are required")
    if closes and "properties" in schema and not schema.keys() & {"additionalProperties", "minProperties"}:
        schema["properties"] = schema["properties"] | {key: True for key in required if key not in schema["properties"]}
        schema["additionalProperties"] = False


def _rewrite_property_names(schema: Schema, path: str) -> None:
    """As pydantic and Zod write it for a dictionary: any string, or one of a list."""
    given = schema.pop("propertyNames")
    names = _keywords(given, path) if isinstance(given, dict) else {"enum": []}
    if given is True or names in ({}, {"type": "string"}):
        return
    is_list = names.keys() - {"type"} == {"enum"} and names.get("type", "string") == "string"
    if not is_list or schema.keys() & set(WITH_NAMES):
        raise _refused(path, "keyword 'propertyNames' with more than an enum", "use properties or patternProperties")
    values = schema.get("additionalProperties", True)
    schema["properties"] = {name: values for name in names["enum"] if isinstance(name, str)}
    schema["additionalProperties"] = False


def _rewrite_format(schema: Schema, path: str) -> None:
    name = schema.pop("format", None)
    if name is None or name in FORMATS_OF_ANYTHING:
        return
    if name in INTEGER_BITS:
        limit = 2 ** (INTEGER_BITS[name] - 1)
        schema["minimum"] = max(schema.get("minimum", -limit), -limit)
        schema["maximum"] = min(schema.get("maximum", limit), limit - 1)
        return
    if name not in FORMATS:
        raise _refused(path, f"the format {name[:40]!r}", "give a pattern instead")
    schema["format"], pattern = FORMATS[name]
    if pattern:
        schema["allOf"] = [*schema.get("allOf", []), {"pattern": pattern}]


def _numbers_in(value: Any) -> Iterator[int | float]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, int | float):
            yield item
        elif isinstance(item, list | dict):
            if isinstance(item, dict) and len(item) > MAX_PROPERTIES:
                raise _too_large(f"an object with over {MAX_PROPERTIES} properties")
            pending += item.values() if isinstance(item, dict) else item


def _has_too_many_digits(number: int | float) -> bool:
    if abs(number) > MAX_NUMBER or number == int(number):
        return abs(number) > MAX_NUMBER
    return int("".join(map(str, Decimal(repr(number)).as_tuple().digits))) > MAX_NUMBER


def _rewrite_constants(schema: Schema, path: str) -> None:
    """The library looks for a list of strings only in `enum`."""
    for keyword in ("const", "enum"):
        if any(_has_too_many_digits(number) for number in _numbers_in(schema.get(keyword))):
            raise _refused(path, f"a number with so many digits in '{keyword}'", "make it a string")
    if "const" in schema and "enum" not in schema:
        schema["enum"] = [schema.pop("const")]


def _rewrite_numbers(schema: Schema, path: str, is_alone: bool) -> None:
    """A reader takes 0.99999999999999999 for 1, so an exclusive bound gets a limit on decimals, as a multipleOf. It
    moves inward instead where that could meet another multipleOf; and where llguidance would let the bound itself
    through, as it does a whole number at the end that is nearer to zero."""
    for keyword in BOUNDS:
        if keyword in schema:
            schema[keyword] = _exact_bound(schema[keyword], keyword, path)
    if schema.get("type") == "integer":
        return
    sizes = []
    for exclusive, inclusive, inward in (("exclusiveMinimum", "minimum", 1), ("exclusiveMaximum", "maximum", -1)):
        bound = schema.get(exclusive)
        if bound is None:
            continue
        is_let_through = isinstance(bound, int) and bound * inward >= 0
        if is_alone and not is_let_through:
            sizes.append(abs(bound))
            continue
        del schema[exclusive]
        moved = _exact_bound(bound + inward * _step_at(bound, FLOAT_DIGITS), inclusive, path)
        tighter = max if inward > 0 else min
        schema[inclusive] = tighter(moved, schema.get(inclusive, moved))
    if sizes:
        schema.setdefault("multipleOf", _step_at(max(sizes), MAX_DECIMALS))


def _step_at(number: int | float, most_decimals: int) -> float:
    """A power of ten that a float of that size can surely tell, with a digit to spare."""
    decimals = FLOAT_DIGITS - 1 - len(str(abs(int(number))))
    return float(f"1e-{max(0, min(decimals, most_decimals))}")


def _check_multiples(multiples: set[Fraction], path: str) -> None:
    """llguidance multiplies the digits of those that meet in 32 bits, and misses an overflow."""
    scales = [scale for scale in (1, 10, 100, 1000, 10000) if all(each * scale % 1 == 0 for each in multiples)]
    if not scales or math.lcm(*(int(each * scales[0]) for each in multiples)) >= 2**16:
        raise _refused(path, "a 'multipleOf' of so many digits that may be combined with another", "give only one")


def _exact_bound(bound: int | float, keyword: str, path: str) -> int | float:
    """The nearest one on its inner side that llguidance reads without error."""
    is_lower = keyword in ("minimum", "exclusiveMinimum")
    if abs(bound) > MAX_NUMBER:
        if (bound > 0) == is_lower:
            raise _refused(path, f"a '{keyword}' beyond 2^53", "make the value a string")
        return -MAX_NUMBER if is_lower else MAX_NUMBER
    if bound == int(bound):
        return int(bound)
    inward = Context(prec=FLOAT_DIGITS, rounding=ROUND_CEILING if is_lower else ROUND_FLOOR)
    return float(inward.create_decimal(repr(bound)))


def _rewrite_counts(schema: Schema, path: str) -> None:
    for keyword in schema.keys() & set(LEAST_COUNTS):
        if schema[keyword] > MAX_COUNT:
            raise _refused(path, f"a '{keyword}' of over {MAX_COUNT}")
    for keyword in schema.keys() & set(MOST_COUNTS):
        schema[keyword] = min(schema[keyword], MAX_COUNT)
