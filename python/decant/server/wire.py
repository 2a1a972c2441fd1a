"""JSON, as a whole body or as a server-sent event. It is ASCII, so no client finds a line's end in a text."""

import json
from collections.abc import Mapping

from starlette.responses import Response

END_OF_STREAM = "data: [DONE]\n\n"

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(_encode(value), status, headers, media_type="application/json")


def event(value: object) -> str:
    return f"data: {_encode(value)}\n\n"
