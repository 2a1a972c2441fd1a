"""OpenAI's API for one model, as an ASGI application. `decant serve` runs it on uvicorn."""

from decant.server.app import create_app

__all__ = ["create_app"]
