"""Seeded JSON schemas, like those that people write for extraction: nested, with enums, and with bounds on some values
but not on all."""

import random

NAMES = """name title city country age year price rating status kind tags items address author summary count score color
    size active date email notes owner weight level id unit reason language""".split()  # noqa: SIM905
ENUMS = [
    ["red", "green", "blue"],
    ["open", "closed", "in progress", "won't fix"],
    ["celsius", "fahrenheit"],
    ["Zürich", "東京", 'a "b"', ""],
    [1, 2, 3, 5, 8],
    ["low", "high", None, 0.5, True],
]
PATTERNS = ["^[A-Z]{2}-[0-9]{3}$", "^[a-z]+$", r"^\d{5}(-\d{4})?$", "^#[0-9a-f]{6}$"]
FORMATS = ["date", "date-time", "time", "email", "uuid", "ipv4"]


def some_of(rng, bounds):
    return {keyword: value for keyword, value in bounds.items() if rng.random() < 0.6}


def string(rng):
    kind = rng.random()
    if kind < 0.12:
        return {"type": "string", "pattern": rng.choice(PATTERNS)}
    if kind < 0.24:
        return {"type": "string", "format": rng.choice(FORMATS)}
    return {"type": "string"} | some_of(rng, {"minLength": rng.randint(1, 5), "maxLength": rng.randint(5, 60)})


def numeric(rng, kind, low, high):
    lower = rng.choice(["minimum", "minimum", "exclusiveMinimum"])
    upper = rng.choice(["maximum", "maximum", "exclusiveMaximum"])
    return {"type": kind} | some_of(rng, {lower: low, upper: high})


def integer(rng):
    low = rng.choice([0, 1, rng.randint(-500, 2000)])
    schema = numeric(rng, "integer", low, low + rng.randint(12, 1000))
    return schema | {"multipleOf": rng.choice([2, 5, 10])} if rng.random() < 0.15 else schema


def number(rng):
    low = rng.choice([0, round(rng.uniform(-100, 100), 2)])
    return numeric(rng, "number", low, round(low + rng.uniform(0.5, 200), 1))


def scalar(rng):
    makers = [string, string, string, integer, integer, number, enum, enum, lambda rng: {"type": "boolean"}]
    return rng.choice(makers)(rng)


def enum(rng):
    return {"enum": rng.choice(ENUMS)}


def value(rng, depth, definitions):
    kind = rng.random()
    if depth == 0 or kind < 0.55:
        return scalar(rng)
    if kind < 0.7:
        return record(rng, depth - 1, definitions)
    if kind < 0.85:
        bounds = some_of(rng, {"minItems": rng.randint(0, 2), "maxItems": rng.randint(2, 6)})
        return {"type": "array", "items": value(rng, depth - 1, definitions)} | bounds
    if kind < 0.94:
        return {"anyOf": [value(rng, depth - 1, definitions), rng.choice([{"type": "null"}, scalar(rng)])]}
    defined = record(rng, depth - 1, definitions)
    name = f"Part{len(definitions)}"
    definitions[name] = defined
    return {"$ref": f"#/$defs/{name}"}


def record(rng, depth, definitions):
    properties = {name: value(rng, depth, definitions) for name in rng.sample(NAMES, rng.randint(2, 5))}
    schema = {"type": "object", "properties": properties, "required": [key for key in properties if rng.random() < 0.8]}
    return schema | some_of(rng, {"additionalProperties": False})


def seeded(seed):
    """An object with up to three levels inside it."""
    definitions = {}
    schema = record(random.Random(seed), 3, definitions)
    return schema | {"$defs": definitions} if definitions else schema


def with_lengths(schema):
    """The same, with a bound on each list and each string that is free of a pattern or a format."""
    if isinstance(schema, list):
        return [with_lengths(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    bounds = {}
    if schema.get("type") == "array":
        bounds = {"maxItems": 6}
    if schema.get("type") == "string" and not schema.keys() & {"pattern", "format"}:
        bounds = {"maxLength": 60}
    return bounds | {key: with_lengths(value) for key, value in schema.items()}
