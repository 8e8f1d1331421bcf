"""The commands that keep running: `broker`, `worker` and `up`."""

import asyncio
import os
import signal
import threading
import time
from contextlib import suppress
from typing import Annotated

import structlog
import typer

from factmill.schemas import SetupError
from factmill.streams.broker import EmbeddedBroker
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import EXIT_CANNOT_RUN
from factmill.streams.config.settings import Settings

log = structlog.get_logger()

_LEAVING_SECONDS = 45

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


@flags.with_settings("prefix", "data_dir", "store", *flags.MODEL, "http_port", quiet=False)
def up(settings: Settings, port: Port = None, controller_port: ControllerPort = 0) -> None:
    """Run the embedded Kafka, one worker and one sink."""
    with _kept_broker(settings, port, controller_port) as kafka:
        print(f"Kafka is listening on {kafka.address}", flush=True)
        asyncio.run(_work_with_sink(settings.model_copy(update={"broker": kafka.address}), kafka))


async def _work_with_sink(settings: Settings, kafka: EmbeddedBroker) -> None:
    from factmill.streams.stores.sink import sink_beside

    async with sink_beside(settings):
        await _work(settings, kafka)


def _kept_broker(settings: Settings, port: int | None, controller_port: int) -> EmbeddedBroker:
    if port is None:
        host, _, named = settings.broker.rpartition(":")
        port = int(named) if host in ("127.0.0.1", "localhost") and named.isdigit() else 9092
    return EmbeddedBroker(settings.data_dir / "kafka", port, controller_port=controller_port)


def _stopped(settings: Settings) -> SetupError:
    return SetupError(f"Kafka has stopped. See {settings.data_dir / 'kafka' / 'broker.log'}.")


async def _work(settings: Settings, kafka: EmbeddedBroker | None = None) -> None:
    from factmill.streams.runners.worker import Worker, collect_garbage_less_often

    collect_garbage_less_often()
    running, loop = Worker(settings), asyncio.get_running_loop()

    def stop() -> None:
        log.info("finishing the running calls; a second signal stops at once, and loses nothing")
        running.stop()
        _exit_within(settings.shutdown_grace + _LEAVING_SECONDS)

    def on_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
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
