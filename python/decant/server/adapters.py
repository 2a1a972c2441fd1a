"""LoRA adapters, as llama.cpp's server has them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi import APIRouter

from decant.server.bodies import AdapterScale
from decant.server.errors import bad_request


def adapter_routes(adapters: Sequence[tuple[str, float]]) -> APIRouter:
    """A client learns only the name of each file."""
    routes = APIRouter()
    listing = [
        {"id": index, "path": os.fsencode(Path(path).name).decode(errors="replace"), "scale": scale}
        for index, (path, scale) in enumerate(adapters)
    ]

    @routes.get("/lora-adapters")
    async def list_adapters() -> list[dict[str, Any]]:
        return listing

    return routes


def scales_of(asked: Sequence[AdapterScale], adapter_count: int) -> list[float]:
    """An adapter that a request leaves out of its list is off."""
    scales = [0.0] * adapter_count
    for item in asked:
        if item.id >= adapter_count:
            raise bad_request("lora", f"there is no adapter {item.id}; GET /lora-adapters lists this server's")
        scales[item.id] = item.scale
    return scales
