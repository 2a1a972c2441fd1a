"""What every endpoint with a body does around its work: reading within limits, and giving up when the client does."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from decant.server import limits
from decant.server.errors import ApiError, queue_is_full

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

CLIENT_LEFT = 499  # nginx's status for that. Only the metrics see it


@dataclass
class BodyBudget:
    """A request keeps its body while it waits, and with images a full queue of them might not fit in memory."""

    most_each: int = limits.BODY_BYTES
    held: int = 0


def _too_large(most: int) -> ApiError:
    return ApiError(413, f"the body is larger than {most} bytes", code="request_too_large")


def _too_deep() -> ApiError:
    return ApiError(400, f"the body nests more than {limits.BODY_DEPTH} arrays and objects deep")


def _too_many(what: str, most: int) -> ApiError:
    return ApiError(400, f"the body has more than {most} {what}")


def _check_counts(text: str) -> None:
    """By the punctuation between its strings, since to parse it would already take too long."""
    without_escapes = text.replace("\\\\", "").replace('\\"', "")
    if without_escapes.count('"') > 2 * (limits.BODY_VALUES + limits.BODY_NODES):
        raise _too_many("values", limits.BODY_VALUES)
    punctuation = "".join(without_escapes.split('"')[::2])
    if punctuation.count(",") >= limits.BODY_VALUES:
        raise _too_many("values", limits.BODY_VALUES)
    if sum(map(punctuation.count, "[{:")) > limits.BODY_NODES:
        raise _too_many("arrays, objects and keys", limits.BODY_NODES)


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(limits.BODY_DEPTH):
        containers = (
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        )
        level = [item for items in containers for item in items if isinstance(item, dict | list)]
    if level:
        raise _too_deep()


def _parse(body: bytes) -> Any:
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        _check_counts(text)
        value = json.loads(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise ApiError(400, f"the body is not JSON in UTF-8: {error}") from None
    _check_depth(value)
    return value


class JsonRequest(Request):
    """Its body is JSON whatever Content-Type says, since `curl -d` says that it is a form."""

    def __init__(self, request: Request) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        super().__init__(
            {**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}, request.receive
        )
        self._content = b""
        self._budget: BodyBudget = self.app.state.body_budget
        self._held = 0

    def _hold(self, size: int) -> None:
        if self._held + size > self._budget.most_each:
            raise _too_large(self._budget.most_each)
        if self._budget.held + size > limits.ALL_BODIES_BYTES:
            raise queue_is_full()
        self._held += size
        self._budget.held += size

    def release(self) -> None:
        self._budget.held -= self._held

    async def read(self) -> None:
        if int(self.headers.get("content-length", 0)) > self._budget.most_each:
            raise _too_large(self._budget.most_each)
        content = bytearray()
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                async for chunk in self.stream():
                    self._hold(len(chunk))
                    content += chunk
        except TimeoutError:
            raise ApiError(408, f"the body did not arrive within {limits.BODY_SECONDS} seconds") from None
        self._content = bytes(content)

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        content, self._content = self._content, b""
        return _parse(content)

    async def wait_for_disconnect(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass


async def _unless_client_leaves(handle: Handler, request: JsonRequest) -> Response:
    work = asyncio.create_task(handle(request))
    watch = asyncio.create_task(request.wait_for_disconnect())
    try:
        await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
    finally:
        watch.cancel()
        is_given_up = work.cancel()
    if is_given_up:
        raise ClientDisconnect
    return work.result()


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def read_and_handle(plain: Request) -> Response:
            request = JsonRequest(plain)
            try:
                await request.read()
                return await _unless_client_leaves(handle, request)
            except ClientDisconnect:
                return Response(status_code=CLIENT_LEFT)
            finally:
                request.release()

        return read_and_handle
