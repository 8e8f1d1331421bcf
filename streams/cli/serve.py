"""The commands that keep running: `broker`, `worker`, `serve` and `up`."""

import asyncio
import os
import shlex
import signal
import socket
import threading
import time
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import structlog
import typer

from factmill.schemas import SetupError
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import EXIT_CANNOT_RUN, on_first_signal
from factmill.streams.config.settings import Settings

if TYPE_CHECKING:
    from factmill.streams.server.app import Serving

log = structlog.get_logger()

_LEAVING_SECONDS = 45
_API_PORT = 8484
_LOOPBACK = "127.0.0.1"

Port = Annotated[int | None, typer.Option("--port", help="The broker's port on 127.0.0.1; default 9092.")]
ControllerPort = Annotated[int, typer.Option("--controller-port", help="Kafka's second port; 0 picks a free one.")]


@flags.with_settings("data_dir")
def broker(settings: Settings, port: Port = None, controller_port: ControllerPort = 0) -> None:
    """Run the embedded Kafka alone. Its data is kept."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _kept_broker(settings, port, controller_port) as kafka:
        print(f"Kafka is listening on {kafka.address}", flush=True)
        while kafka.is_running:
            time.sleep(0.2)
        raise _stopped(settings)


@flags.with_settings(*flags.PIPELINE, "data_dir", *flags.MODEL, "http_port", quiet=False)
def worker(settings: Settings) -> None:
    """Run the agents against a broker. Start more to scale."""
    asyncio.run(_work(settings))


@flags.with_settings(*flags.PIPELINE, "store", "data_dir", quiet=False)
def serve(
    settings: Settings,
    port: Annotated[int, typer.Option("--port", min=0, max=65_535, help="0 picks a free one.")] = _API_PORT,
    host: Annotated[str, typer.Option("--host", help="The address to listen on; 0.0.0.0 for all.")] = _LOOPBACK,
) -> None:
    """Serve the HTTP API and MCP, in front of Kafka and a sink's store. Start more to scale."""
    from factmill.streams.server.app import listen

    asyncio.run(_serve(settings, listen(host, port)))


@flags.with_settings("prefix", "data_dir", "store", *flags.MODEL, "http_port", quiet=False)
def up(
    settings: Settings,
    port: Port = None,
    controller_port: ControllerPort = 0,
    api_port: Annotated[
        int | None, typer.Option("--api-port", min=0, max=65_535, help=f"The HTTP API's; default {_API_PORT} if free.")
    ] = None,
) -> None:
    """Run the embedded Kafka, one worker, one sink and the HTTP API."""
    from factmill.streams.server.app import listen

    listener = listen(_LOOPBACK, *((_API_PORT, 0) if api_port is None else (api_port,)))
    with _kept_broker(settings, port, controller_port) as kafka:
        print(f"Kafka is listening on {kafka.address}", flush=True)
        asyncio.run(_run_all(settings.model_copy(update={"broker": kafka.address}), kafka, listener))


async def _run_all(settings: Settings, kafka: EmbeddedBroker, listener: socket.socket) -> None:
    from factmill.streams.server.app import serving
    from factmill.streams.stores.sink import sink_beside

    async with AsyncExitStack() as stack:
        await stack.enter_async_context(sink_beside(settings))
        try:
            # Once the worker has stopped, no request that still waits for it can end well.
            briefly = settings.model_copy(update={"shutdown_grace": 1})
            _announce(await stack.enter_async_context(serving(briefly, listener)), settings)
        except SetupError as error:
            log.error("the API has not started", reason=str(error))
        await _work(settings, kafka)


async def _serve(settings: Settings, listener: socket.socket) -> None:
    from factmill.streams.server.app import serving

    stopping = asyncio.Event()
    async with serving(settings, listener) as server:
        on_first_signal(stopping.set)
        _announce(server, settings)
        await server.service.warn_if_storeless()
        await stopping.wait()
        _exit_within(settings.shutdown_grace + _LEAVING_SECONDS)


def _announce(server: "Serving", settings: Settings) -> None:
    print(f"The API is listening on {server.url}", flush=True)
    if all(key.revoked_at for key in server.service.keyring.keys):
        usual = Settings()
        differing = (name for name in ("broker", "prefix") if getattr(settings, name) != getattr(usual, name))
        where = [word for name in differing for word in (f"--{name}", getattr(settings, name))]
        print("It needs a key:", shlex.join(["factmill", "keys", "create", "--group", "*", *where]), flush=True)


def _kept_broker(settings: Settings, port: int | None, controller_port: int) -> EmbeddedBroker:
    if port is None:
        host, _, named = settings.broker.rpartition(":")
        port = int(named) if host in ("127.0.0.1", "localhost") and named.isdigit() else 9092
    return EmbeddedBroker(settings.data_dir / "kafka", port, controller_port=controller_port)


def _stopped(settings: Settings) -> SetupError:
    return SetupError(f"Kafka has stopped. See {settings.data_dir / 'kafka' / 'broker.log'}.")


async def _work(settings: Settings, kafka: EmbeddedBroker | None = None) -> None:
    from factmill.agents.core.cores import usable_cores
    from factmill.streams.runners.worker import Worker
    from factmill.streams.runtime.garbage import collect_garbage_less_often

    collect_garbage_less_often()
    running = Worker(settings, cores=usable_cores())

    def stop() -> None:
        log.info("finishing the running calls; a second signal stops at once, and loses nothing")
        running.stop()
        _exit_within(settings.shutdown_grace + _LEAVING_SECONDS)

    on_first_signal(stop)
    task = asyncio.create_task(running.run())
    try:
        while not task.done():
            await asyncio.wait([task], timeout=1)
            if kafka and not kafka.is_running:
                raise _stopped(settings)
        task.result()
    finally:
        _exit_within(_LEAVING_SECONDS)


def _exit_within(seconds: float) -> None:
    """A library that still waits for a lost broker must not keep a finished worker from its supervisor."""
    timer = threading.Timer(seconds, os._exit, [EXIT_CANNOT_RUN])
    timer.daemon = True
    timer.start()
