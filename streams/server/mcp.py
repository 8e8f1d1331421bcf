"""The tools of `factmill mcp`, over HTTP. Each request stands alone, so any server can answer it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from factmill.streams.client.mcp_server import Binding, build_server
from factmill.streams.server.access import reached_by
from factmill.streams.server.errors import ApiError
from factmill.streams.server.keys import Key
from factmill.streams.server.service import Service


class McpEndpoint:
    """The group is in the address, `/mcp?group=ID`, where no model can change it."""

    def __init__(self) -> None:
        self._servers = {read_only: _stateless(read_only) for read_only in (False, True)}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._servers[False].session_manager.run(), self._servers[True].session_manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        key: Key = request.state.key
        service: Service = request.app.state.service
        names = [name for name, _ in request.query_params.multi_items()]
        if len(set(names) & {"group", "speaker"}) < len(names):
            raise ApiError("INVALID_ARGUMENT", "/mcp takes the parameters group and speaker, once each.")
        if (named := request.query_params.get("group", key.only_group)) is None:
            raise ApiError("INVALID_ARGUMENT", "This key reaches several groups. Name one: /mcp?group=ID.")
        group_id = reached_by(key, named)
        request.state.binding = Binding(
            service.client,
            group_id,
            request.query_params.get("speaker") or "user",
            user_id=group_id,
            reaches=key.reaches,
            reading=partial(service.reading, searches=True),
            writing=partial(service.writing, group_id),
        )
        await self._servers[key.read_only].session_manager.handle_request(scope, receive, send)


def _stateless(read_only: bool) -> MCPServer:
    server = build_server(_binding, read_only=read_only)
    # A page that has rebound a host's name still has no key, and behind a proxy the name is not ours to know.
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(json_response=True, stateless_http=True, transport_security=security)
    return server


def _binding(context: Context[Any, Any]) -> Binding:
    request: Any = context.request_context.request
    binding: Binding = request.state.binding
    return binding
