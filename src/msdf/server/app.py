"""The routes. Nothing is kept between requests, so replicas can stand behind any load balancer."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import prometheus_client
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from msdf.bot import Bot
from msdf.dialog import Dialog
from msdf.errors import InputError, validated
from msdf.files import parse_json
from msdf.knowledge.base import Knowledge
from msdf.server.completions import complete, events
from msdf.server.errors import refusal
from msdf.server.guard import Guard
from msdf.server.metrics import Metrics, Timed
from msdf.server.requests import ChatRequest
from msdf.server.uploads import MAX_UPLOAD_BYTES, read_upload
from msdf.server.workers import Workers

MAX_BODY_BYTES = 4 << 20
_SMALL_BODY_BYTES, _BODY_SECONDS, _WAITING_LARGE = 32 << 10, 60, 16
_PAGE = {
    "/": ("index.html", "text/html"),
    "/app.js": ("app.js", "text/javascript"),
    "/app.css": ("app.css", "text/css"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Settings:
    shared: Dialog = field(default_factory=lambda: Dialog(messages=[]))
    """The persona, profile, situation and goals that every request starts from."""
    seed: int | None = None
    api_key: str | None = None
    allow_hosts: Sequence[str] = ()
    allow_origins: Sequence[str] = ()
    workers: int = 1
    queue: int = 64


def create_app(bot: Bot, knowledge: Knowledge, settings: Settings) -> FastAPI:
    # Uploads and large bodies are read on a thread of their own, where they hold up no one's turn.
    turns, readers = Workers(settings.workers, settings.queue), Workers(1, _WAITING_LARGE)
    metrics = Metrics(lambda: turns.open)

    async def check_key(request: Request) -> None:
        given = request.headers.get("authorization", "").partition(" ")[2].encode("latin-1")
        if settings.api_key and not secrets.compare_digest(given, settings.api_key.encode()):
            raise HTTPException(401, "Wrong or missing API key. Send it as Authorization: Bearer KEY.")

    api = APIRouter(dependencies=[Depends(check_key)])

    def parse(body: bytes) -> tuple[ChatRequest, Dialog]:
        asked = validated(ChatRequest, parse_json(body, Path("body")))
        return asked, asked.dialog(settings.shared)

    @api.post("/v1/chat/completions")
    async def chat_completions(request: Request) -> Response:
        body = await _body(request, MAX_BODY_BYTES)
        asked, dialog = (
            parse(body) if len(body) < _SMALL_BODY_BYTES else await readers.run(request, lambda: parse(body))
        )
        completion = await turns.run(request, lambda: complete(bot, knowledge, asked, dialog, settings.seed))
        for choice in completion["choices"]:
            metrics.replies.labels(choice["kind"]).inc()
        if not asked.stream:
            return JSONResponse(completion)
        stream = "".join(events(completion, bool(asked.stream_options.include_usage)))
        return Response(stream, media_type="text/event-stream")

    @api.post("/v1/knowledge")
    async def upload(request: Request) -> Response:
        data, query = await _body(request, MAX_UPLOAD_BYTES), request.query_params
        name, exclude = query.get("name", ""), query.getlist("exclude")
        return await readers.run(request, lambda: JSONResponse(read_upload(name, data, exclude)))

    @api.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [await model("msdf")]}

    @api.get("/v1/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        return {"id": name, "object": "model", "created": 0, "owned_by": "msdf"}

    @api.get("/metrics")
    async def prometheus() -> Response:
        text = prometheus_client.generate_latest(metrics.registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    async def health() -> dict[str, str]:
        return {"status": "ok"}

    async def page(request: Request) -> Response:
        name, kind = _PAGE[request.scope["route"].path]
        return Response((Path(__file__).parent / "page" / name).read_bytes(), media_type=kind, headers=_PAGE_HEADERS)

    handlers: dict[Any, Any] = dict.fromkeys([HTTPException, InputError, ClientDisconnect, Exception], _refuse)
    app = FastAPI(openapi_url=None, exception_handlers=handlers)
    app.include_router(api)
    app.add_api_route("/health", health, methods=["GET", "HEAD"])
    for path in _PAGE:
        app.add_api_route(path, page, methods=["GET", "HEAD"])
    origins = [origin.rstrip("/").lower() for origin in settings.allow_origins]
    cors: dict[str, Any] = {"allow_methods": ["*"], "allow_headers": ["*"], "expose_headers": ["Retry-After"]}
    app.add_middleware(CORSMiddleware, allow_origins=origins, allow_private_network=True, **cors)
    app.add_middleware(Guard, settings.allow_hosts, origins)
    app.add_middleware(Timed, metrics)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case InputError() | ClientDisconnect():
            return refusal(400, str(error))
    return refusal(500, "The server failed on this request.")


async def _body(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"The body is larger than the limit of {limit >> 20} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, f"The body took more than {_BODY_SECONDS} seconds to arrive.") from None
    return bytes(body)
