"""Refusals, in OpenAI's form."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from decant._native import DecantError, TooLongError
from decant.server.wire import json_response

HTTP_STATUSES = {"bad_input": 400, "bad_argument": 400, "unsupported": 400, "no_memory": 503}
KINDS = {401: "authentication_error", 403: "permission_error", 500: "server_error", 503: "server_error"}
ENDPOINTS = "chat/completions, completions, embeddings, rerank and models"
MOST_MESSAGE_CHARACTERS = 2000  # since one may quote the request

# OpenAI's fields that we lack, and what to do about them.
WAYS_OUT = {
    "functions": "give them as `tools`",
    "function_call": "use `tool_choice`",
    "suffix": "write the model's own tokens for filling in the middle into the prompt",
}


class ApiError(HTTPException):
    """`param` is the field that is to blame."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        param: str | None = None,
        code: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.param = param
        self.code = code

    def body(self) -> dict[str, Any]:
        kind = KINDS.get(self.status_code, "invalid_request_error")
        message = self.detail[:MOST_MESSAGE_CHARACTERS]
        return {"error": {"message": message, "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> Response:
        return json_response(self.body(), self.status_code, self.headers)


def bad_request(param: str, message: str) -> ApiError:
    return ApiError(400, f"{param}: {message}", param=param)


def queue_is_full() -> ApiError:
    return ApiError(503, "the server's queue is full; try again soon", code="queue_full", headers={"Retry-After": "1"})


def _field_name(location: Sequence[str | int]) -> str:
    """As in messages[0].role."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location[1:])
    return "".join(steps).lstrip(".")[:200]


def _of_validation(error: RequestValidationError) -> ApiError:
    problem = error.errors()[0]
    field = _field_name(problem["loc"])
    if not field:
        return ApiError(400, "the body must be a JSON object")
    if problem["type"] == "extra_forbidden":
        message = f"{field}: Decant does not support this field; {WAYS_OUT.get(field, 'leave it out')}"
        return ApiError(400, message, param=field, code="unsupported_parameter")
    return bad_request(field, problem["msg"].removeprefix("Value error, "))


def api_error(error: Exception, private_paths: Sequence[str]) -> ApiError:
    """The library starts many a message with the model's path, which is no business of a client's."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, HTTPException) and error.status_code == 404:
        return ApiError(404, f"there is no such endpoint; a client's base URL ends in /v1, which has {ENDPOINTS}")
    if isinstance(error, HTTPException):
        return ApiError(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        return _of_validation(error)
    if not isinstance(error, DecantError):
        return ApiError(500, "the server failed; its log says how")
    message = str(error)
    for path in private_paths:
        message = message.replace(f"{path}: ", "")
    code = "context_length_exceeded" if isinstance(error, TooLongError) else None
    return ApiError(HTTP_STATUSES.get(error.status, 500), message, code=code)
