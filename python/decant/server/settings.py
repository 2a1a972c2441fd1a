"""From a request's fields to the settings of its answers."""

from typing import Any, cast

from decant._engine import RANDOM_SEED, TEXT_CONSTRAINTS, Engine
from decant.options import Settings
from decant.server.adapters import scales_of
from decant.server.bodies import GenerationBody, ResponseFormat
from decant.server.errors import bad_request

SAME_NAMES = {
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "presence_penalty",
    "frequency_penalty",
    "repeat_penalty",
    "repeat_last_n",
    "ignore_eos",
}


def _format_schema(response_format: ResponseFormat | None) -> dict[str, Any] | None:
    if not response_format or response_format.type == "text":
        return None
    if response_format.json_schema:
        return response_format.json_schema.json_schema
    return response_format.llama_schema or {"type": "object"}


def _constraint(body: GenerationBody) -> dict[str, Any]:
    """llama.cpp's clients send an empty grammar for none."""
    by_field = {
        "response_format": ("schema", _format_schema(body.response_format)),
        "json_schema": ("schema", body.json_schema),
        "regex": ("regex", body.regex),
        "grammar": ("grammar", body.grammar or None),
    }
    given = {field: setting for field, setting in by_field.items() if setting[1] is not None}
    if len(given) > 1:
        raise bad_request(next(iter(given)), f"give only one of {' and '.join(given)}")
    return dict.fromkeys(TEXT_CONSTRAINTS) | dict(given.values()) if given else {}


def _max_tokens(asked: int | None, most: int | None) -> int | None:
    """The server's own is a limit too."""
    limits = [count for count in (asked, most) if count and count > 0]
    return min(limits, default=None)


def settings_of(body: GenerationBody, max_tokens: int | None, defaults: Settings, engine: Engine) -> Settings:
    settings: dict[str, Any] = {
        **defaults,
        **body.model_dump(include=SAME_NAMES, exclude_none=True),
        **_constraint(body),
    }
    settings["max_tokens"] = _max_tokens(max_tokens, defaults.get("max_tokens"))
    if body.logit_bias:
        settings["logit_bias"] = {**(defaults.get("logit_bias") or {}), **body.logit_bias}
    if body.lora:
        settings["lora_scales"] = scales_of(body.lora, engine.adapter_count)
    if body.stop:
        stops = [body.stop] if isinstance(body.stop, str) else body.stop
        settings["stop"] = [text for text in stops if text]
    if body.seed is not None:
        settings["seed"] = RANDOM_SEED if body.seed == -1 else body.seed % RANDOM_SEED  # -1 is llama.cpp's word
    return cast(Settings, settings)
