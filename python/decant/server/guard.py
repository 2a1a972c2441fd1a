"""Who may use the server. This comes before a request's body is read."""

import hmac
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from decant.server.errors import ApiError


@dataclass(frozen=True)
class Access:
    api_key: str | None
    hosts: Collection[str]  # in lower case; "*" allows any
    origins: Collection[str]  # the same

    def check_host(self, header: str) -> None:
        """A web page can make a name of its own point here, and is then of the same origin. It cannot do that with an
        address, or with localhost."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            host = ""
        if host == "localhost" or _is_address(host) or host in self.hosts or "*" in self.hosts:
            return
        message = f"this server does not answer to the name '{host}'; use its address, or start it with --allow-host"
        raise ApiError(403, message, code="host_not_allowed")

    def check_origin(self, origin: str | None) -> None:
        """Browsers send one with every request that a page could do harm with."""
        if origin is None or origin.lower() in self.origins or "*" in self.origins:
            return
        message = f"web pages from {origin} may not use this server, unless it is started with --allow-origin"
        raise ApiError(403, message, code="origin_not_allowed")

    def check_key(self, authorization: str) -> None:
        if self.api_key is None:
            return
        scheme, _, key = authorization.partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(key.strip().encode("latin-1"), self.api_key.encode()):
            return
        message = "the API key is wrong or missing; send it as the header `Authorization: Bearer KEY`"
        raise ApiError(401, message, code="invalid_api_key", headers={"WWW-Authenticate": "Bearer"})


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                self._check(scope)
            except ApiError as refusal:
                app = refusal.response()
        await app(scope, receive, send)

    def _check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        self._access.check_host(headers.get("host", "localhost"))
        self._access.check_origin(headers.get("origin"))
        if scope["path"].removeprefix(scope.get("root_path", "")) != "/health":
            self._access.check_key(headers.get("authorization", ""))
