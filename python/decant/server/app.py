"""Loading the model, and putting the endpoints together."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from ctypes import c_bool
from pathlib import Path
from typing import Any, Unpack

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from decant._engine import Engine
from decant._images import projector_name
from decant._native import DecantError, number, reword
from decant._opening import native_options, open_model, scaled_adapters, warn
from decant.embeddings import Embedder
from decant.hub import resolve
from decant.options import Name, Options, Settings
from decant.reranking import Reranker
from decant.server import limits
from decant.server.adapters import adapter_routes
from decant.server.answering import Answerer
from decant.server.chat import ChatEndpoint
from decant.server.completions import CompletionEndpoint
from decant.server.embeddings import EmbeddingEndpoint
from decant.server.errors import ApiError, api_error
from decant.server.guard import Access, Guard
from decant.server.metrics import Metrics, RequestCounter
from decant.server.rerank import RERANK_PATHS, RerankEndpoint
from decant.server.route import BodyBudget, JsonRoute


def _text_routes(answerer: Answerer, defaults: Settings, system_prompt: str | None) -> APIRouter:
    routes = APIRouter(route_class=JsonRoute)
    routes.add_api_route(
        "/v1/chat/completions", ChatEndpoint(answerer, defaults, system_prompt).respond, methods=["POST"]
    )
    routes.add_api_route("/v1/completions", CompletionEndpoint(answerer, defaults).respond, methods=["POST"])
    _refuse(routes, "/v1/embeddings", "this server makes text; serve a model for embeddings, or see --embeddings")
    for path in RERANK_PATHS:
        _refuse(routes, path, "this server makes text; serve a reranker")
    return routes


def _embedding_routes(endpoint: EmbeddingEndpoint) -> APIRouter:
    routes = APIRouter(route_class=JsonRoute)
    routes.add_api_route("/v1/embeddings", endpoint.respond, methods=["POST"])
    for path in "/v1/chat/completions", "/v1/completions":
        _refuse(routes, path, "this server makes embeddings; serve a model that makes text")
    for path in RERANK_PATHS:
        _refuse(routes, path, "this server makes embeddings; serve a reranker, or see --rerank")
    return routes


def _rerank_routes(endpoint: RerankEndpoint) -> APIRouter:
    routes = APIRouter(route_class=JsonRoute)
    for path in RERANK_PATHS:
        routes.add_api_route(path, endpoint.respond, methods=["POST"], include_in_schema=path == RERANK_PATHS[0])
    for path in "/v1/chat/completions", "/v1/completions", "/v1/embeddings":
        _refuse(routes, path, "this server has a reranker; use /v1/rerank, or serve another model")
    return routes


def _refuse(routes: APIRouter, path: str, message: str) -> None:
    async def refuse() -> Response:
        raise ApiError(400, message, param="model", code="unsupported_endpoint")

    routes.add_api_route(path, refuse, methods=["POST"], include_in_schema=False)


def _status_routes(name: str, context_length: int, metrics: Metrics) -> APIRouter:
    routes = APIRouter()
    card = {
        "id": name,
        "object": "model",
        "created": int(time.time()),
        "owned_by": "decant",
        "max_model_len": context_length,  # as vLLM has it
    }

    @routes.get("/v1/models")
    async def list_models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @routes.get("/v1/models/{model:path}")
    async def get_model(model: str) -> dict[str, Any]:
        if model != name:
            raise ApiError(404, f"this server has only the model '{name}'", param="model", code="model_not_found")
        return card

    @routes.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @routes.get("/metrics")
    async def show_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return routes


def _assemble(
    routers: Iterable[APIRouter],
    access: Access,
    metrics: Metrics,
    private_paths: Sequence[str],
    close: Callable[[], None],
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(close)

    async def refuse(request: Request, error: Exception) -> Response:
        return api_error(error, private_paths).response()

    middleware = [Middleware(RequestCounter, metrics=metrics), Middleware(Guard, access=access)]
    if access.origins:  # before the guard, since a browser's preflight request has no key
        cors = Middleware(CORSMiddleware, allow_origins=list(access.origins), allow_methods=["*"], allow_headers=["*"])
        middleware.insert(0, cors)
    app = FastAPI(
        title="Decant",
        docs_url=None,  # these pages load scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # which would export a bad request's words
        lifespan=lifespan,
        middleware=middleware,
        exception_handlers=dict.fromkeys([HTTPException, RequestValidationError, DecantError, Exception], refuse),
    )
    app.state.body_budget = BodyBudget()
    for router in routers:
        app.include_router(router)
    return app


def model_name(path: str, alias: str | None) -> str:
    return alias or os.fsencode(Path(path).name).decode(errors="replace").removesuffix(".gguf")


def _embeds(path: str, options: Options) -> bool:
    return bool(options.get("pooling") or number("model_embeds", c_bool, open_model(path, native_options(options))))


def _reranks(path: str, options: Options) -> bool:
    if pooling := options.get("pooling"):
        return pooling == "rank"
    return bool(number("model_reranks", c_bool, open_model(path, native_options(options))))


def _try_defaults(engine: Engine, defaults: Settings) -> None:
    """So that a wrong one stops the server from starting, and not every request."""
    (job,) = engine.completion_jobs([0], {**defaults, "variables": None})
    job.submit(engine.scheduler.context)
    job.end()


def _try_template(engine: Engine) -> None:
    """A model without one can still continue a text."""
    try:
        engine.chat_jobs("Hi", {})
    except DecantError as error:
        engine.notices.append(f"a plain chat fails: {error}")


def create_app(
    model: Name,
    *,
    alias: str | None = None,
    api_key: str | None = None,
    allow_hosts: Iterable[str] | None = None,
    allow_origins: Iterable[str] | None = None,
    max_queue: int | None = None,
    embeddings: bool | None = None,
    rerank: bool | None = None,
    truncate: bool | None = None,
    template: str | None = None,
    draft_model: Name | None = None,
    mmproj: Name | None = None,
    no_mmproj: bool | None = None,
    system_prompt: str | None = None,
    defaults: Settings | None = None,
    **options: Unpack[Options],
) -> FastAPI:
    """Loads the model, and gives the application that `decant serve` runs. The keywords are that command's flags.
    `defaults` stand in for the fields that a request leaves out, and their `max_tokens` is also a limit."""
    if api_key is not None and not api_key.strip():
        raise DecantError(reword("the option api_key is empty; give a key, or leave it out"), "bad_argument")
    access = Access(
        api_key=api_key and api_key.strip(),
        hosts={host.lower() for host in allow_hosts or ()},
        origins={origin.lower().rstrip("/") for origin in allow_origins or ()},
    )
    path = resolve(model)
    draft_path = None if draft_model is None else resolve(draft_model)
    private_paths = [path] if draft_path is None else [path, draft_path]
    adapters = [(resolve(file), scale) for file, scale in scaled_adapters(options.get("lora"))]
    options["lora"] = adapters
    name = model_name(path, alias)
    max_queue = limits.QUEUE if max_queue is None else max_queue
    metrics = Metrics()

    if rerank or _reranks(path, options):
        scorer = RerankEndpoint(Reranker(path, **options), name, max_queue, metrics, truncate=bool(truncate))
        routers = [_rerank_routes(scorer), _status_routes(name, scorer.reranker.context_length, metrics)]
        routers.append(adapter_routes(adapters))
        return _assemble(routers, access, metrics, private_paths, scorer.close)

    if embeddings or _embeds(path, options):
        endpoint = EmbeddingEndpoint(Embedder(path, **options), name, max_queue, metrics, truncate=bool(truncate))
        routers = [_embedding_routes(endpoint), _status_routes(name, endpoint.embedder.context_length, metrics)]
        routers.append(adapter_routes(adapters))
        return _assemble(routers, access, metrics, private_paths, endpoint.close)

    if truncate:
        message = "the option truncate is for embeddings and reranking; a prompt is never cut"
        raise DecantError(reword(message), "bad_argument")
    mmproj = projector_name(model, mmproj, options)
    engine = Engine(path, template, draft_path, False if no_mmproj else mmproj, options)
    _try_defaults(engine, defaults or {})
    _try_template(engine)
    warn(engine.notices)
    with suppress(DecantError):  # which a request that needs a grammar will get
        engine.grammars.prepare()
    answerer = Answerer(engine, name, max_queue, metrics, private_paths)
    routers = [
        _text_routes(answerer, defaults or {}, system_prompt),
        _status_routes(name, engine.context_length, metrics),
        adapter_routes(adapters),
    ]
    app = _assemble(routers, access, metrics, private_paths, answerer.close)
    if engine.projector:
        app.state.body_budget.most_each = limits.BODY_BYTES_WITH_IMAGES
    return app
