"""Puts the API together, and serves it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from pydantic import JsonValue
from starlette.exceptions import HTTPException

from factmill.schemas import SetupError
from factmill.streams.config.settings import Settings
from factmill.streams.server.access import Backing
from factmill.streams.server.errors import ApiError
from factmill.streams.server.gate import Gate
from factmill.streams.server.mcp import McpEndpoint
from factmill.streams.server.routes import router
from factmill.streams.server.service import Service

_MOST_PROBLEMS = 10
# Longer than the minute for which load balancers keep an idle connection, or they would reuse one that is closing.
_KEEP_ALIVE_SECONDS = 75
_REQUEST_MODELS = ("NewFragment", "SearchRequest", "ForgetRequest", "Decision", "Correction")


class Api(FastAPI):
    """It answers once `state.service` is set, and `tools` is running."""

    def __init__(self) -> None:
        super().__init__(
            title="factmill",
            version="1",
            description="Memory for AI applications. Each group, such as one user's, is a memory of its own.",
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
            separate_input_output_schemas=False,
            exception_handlers={RequestValidationError: _invalid, HTTPException: _unrouted},
        )
        self.tools = McpEndpoint()
        self.add_middleware(Gate)
        self.include_router(router)
        self.add_route("/mcp", self.tools, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]
        self.add_api_route("/healthz", _is_alive, include_in_schema=False)
        self.add_api_route("/readyz", _is_ready, include_in_schema=False)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        schemas = document["components"]["schemas"]
        # A reply has every field, with a default or not, and generated types should say so.
        for name in schemas.keys() - _used_by(_REQUEST_MODELS, schemas):
            schemas[name]["required"] = list(schemas[name]["properties"])
        return document


def _used_by(names: tuple[str, ...], schemas: dict[str, Any]) -> set[str]:
    inner = tuple(other for other in schemas if any(f"/{other}'" in repr(schemas[name]) for name in names))
    return set(names) if set(inner) <= set(names) else _used_by((*names, *inner), schemas)


async def _is_alive() -> Response:
    return PlainTextResponse("ok\n")


async def _is_ready(service: Backing) -> Response:
    await service.check()
    return PlainTextResponse("ok\n")


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    problems: list[str] = []
    for problem in error.errors()[:_MOST_PROBLEMS]:
        place, *path = (str(part)[:80] for part in problem["loc"])
        is_unknown = problem["type"] == "extra_forbidden"
        reason = "is not a name that this route knows" if is_unknown else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{'.'.join(path) or place}: {reason}")
    details: dict[str, JsonValue] = {"problems": [*problems]}
    return ApiError("INVALID_ARGUMENT", "; ".join(problems), details).response()


async def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code == 405:
        return ApiError("METHOD_NOT_ALLOWED", f"This route does not take {request.method}.").response(error.headers)
    if error.status_code == 404:
        hint = "/openapi.json lists them. In a group's id, write a slash as %2F."
        return ApiError("NOT_FOUND", f"There is no such route. {hint}").response()
    return ApiError.of(error).response()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are the command's, which may have a worker to stop as well."""
        yield


@dataclass(frozen=True)
class Serving:
    url: str
    service: Service


def listen(host: str, *ports: int) -> socket.socket:
    """On the first of these ports that is free. 0 stands for any."""
    for port in ports:
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            cause = error.strerror
        else:
            # Connections inherit it. Without it, a reply's body waits 40 ms behind its head.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise SetupError(
        f"The API cannot listen on {host}:{ports[-1]} ({cause}). Give it another port; 0 picks a free one."
    )


@asynccontextmanager
async def serving(settings: Settings, listener: socket.socket) -> AsyncIterator[Serving]:
    """On leaving, requests that are running get `shutdown_grace` to end."""
    api = Api()
    config = uvicorn.Config(
        api,
        lifespan="off",
        ws="none",
        # Addresses name groups, and tracebacks can quote what was said.
        log_config=None,
        log_level="critical",
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=round(settings.shutdown_grace),
    )
    server, (host, port, *_) = _Server(config), listener.getsockname()
    with listener:
        async with Service.open(settings) as api.state.service, api.tools.running():
            running = asyncio.create_task(server.serve([listener]))
            try:
                yield Serving(f"http://{f'[{host}]' if ':' in host else host}:{port}", api.state.service)
            finally:
                server.should_exit = True
                await running
