"""What every request passes before any route sees it: its key, its key's rate, and the size of its body."""

import asyncio
from collections import Counter
from contextlib import aclosing

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from factmill.schemas.limits import MOST_BYTES
from factmill.streams.server.errors import ApiError
from factmill.streams.server.keys import Key
from factmill.streams.server.service import Service

# Every other path needs a key, whether or not it has a route.
OPEN_PATHS = ("/openapi.json", "/healthz", "/readyz")
MOST_IN_FLIGHT = 256
_BODY_SECONDS = 60


class Gate:
    """It leaves the request's `Key` in `request.state.key`, and gives every error the API's form."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._rates = FixedWindowRateLimiter(MemoryStorage())
        self._in_flight: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routes see the path still escaped, so that a slash in a group's id is never taken for the end of it.
        scope["path"] = scope["raw_path"].decode("latin-1")
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                MutableHeaders(scope=message).update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            await send(message)

        try:
            if scope["path"] in OPEN_PATHS:
                await self._app(scope, receive, answer)
            else:
                await self._admit(Request(scope, receive), answer)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = ApiError.of(error)
            # A reply that has begun is left unfinished, which drops the connection and so tells the client.
            if not has_answered:
                await refusal.response()(scope, receive, answer)

    async def _admit(self, request: Request, send: Send) -> None:
        key = request.state.key = await _key_of(request)
        if not self._rates.hit(RateLimitItemPerSecond(key.rate), key.id):
            raise ApiError("RATE_LIMITED", f"This key may make {key.rate:,} requests a second.")
        if self._in_flight[key.id] >= MOST_IN_FLIGHT:
            raise ApiError("RATE_LIMITED", f"This key already has {MOST_IN_FLIGHT} requests that are not yet answered.")
        self._in_flight[key.id] += 1
        try:
            unread: list[Message] = [{"type": "http.request", "body": await _body_of(request)}]

            async def receive() -> Message:
                return unread.pop() if unread else await request.receive()

            # Every body is JSON, whatever `curl -d` calls it. No form in a browser can send a key.
            MutableHeaders(scope=request.scope)["Content-Type"] = "application/json"
            await self._app(request.scope, receive, send)
        finally:
            self._in_flight -= Counter([key.id])


async def _key_of(request: Request) -> Key:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise ApiError(
            "UNAUTHENTICATED", "Send a key as `Authorization: Bearer KEY`. `factmill keys create` makes one."
        )
    service: Service = request.app.state.service
    if (key := await service.key_of(secret.strip())) is None:
        raise ApiError("UNAUTHENTICATED", "This key is unknown, or has been revoked.")
    return key


async def _body_of(request: Request) -> bytes:
    too_large = ApiError("TOO_LARGE", f"A body may have {MOST_BYTES:,} bytes at most. Send it in parts.")
    if int(request.headers.get("Content-Length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS), aclosing(request.stream()) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) > MOST_BYTES:
                    raise too_large
    except TimeoutError:
        raise ApiError("REQUEST_TIMEOUT", f"The body did not arrive within {_BODY_SECONDS} s.") from None
    return bytes(body)
