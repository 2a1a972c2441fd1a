"""JSON, as a whole body or as a server-sent event. It is ASCII, so no client finds a line's end in a text."""

import asyncio
import json
from collections.abc import Iterable, Mapping

from starlette.responses import Response

END_OF_STREAM = "data: [DONE]\n\n"

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(value), status, headers, media_type="application/json")


async def list_response(fields: Mapping[str, object], name: str, items: Iterable[object]) -> Response:
    """An object of `fields` and one list, which may be long. The encoder holds up all threads while it runs, so it gets
    one item at a time, and off the event loop."""
    encoded = await asyncio.to_thread(",".join, map(_encode, items))
    opening = _encode(fields).removesuffix("}")
    return Response(f'{opening},"{name}":[{encoded}]}}', media_type="application/json")


def event(value: object) -> str:
    return f"data: {_encode(value)}\n\n"
