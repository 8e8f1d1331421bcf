"""`/metrics`, `/healthz` and `/readyz`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest

from factmill.schemas import SetupError
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.monitor import Monitor

_USUAL_PORT = 9464


@asynccontextmanager
async def serve_http(settings: Settings, monitor: Monitor) -> AsyncIterator[int]:
    """Yields the port."""
    registry = CollectorRegistry()
    registry.register(monitor)
    ProcessCollector(registry=registry)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def healthz(_: web.Request) -> web.Response:
        # An answer shows that the event loop runs. A restart would not end an outage, so a hold is healthy.
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        reason = monitor.not_ready
        return web.Response(status=503 if reason else 200, text=f"not ready: {reason}\n" if reason else "ok\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        yield await _listen(runner, settings)
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Settings) -> int:
    # With no port set, a second worker on the same machine must still start.
    for port in (_USUAL_PORT, 0) if settings.http_port is None else (settings.http_port,):
        try:
            await web.TCPSite(runner, settings.http_host, port).start()
        except OSError as error:
            cause = error.strerror
        else:
            return int(runner.addresses[0][1])
    raise SetupError(
        f"Cannot listen on {settings.http_host}:{port} ({cause}). Set FACTMILL_HTTP_PORT; 0 picks a free one."
    )
