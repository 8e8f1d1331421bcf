"""`factmill sink`."""

import asyncio
import signal
from typing import Annotated

import typer

from factmill.streams.cli import options as flags
from factmill.streams.config.settings import Settings

StoreFlag = Annotated[str | None, typer.Option("--store", help="sqlite:PATH, postgresql://… or neo4j://….")]


def sink(
    store: StoreFlag = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Empty the store, and read the topics again.")] = False,
    follow: Annotated[bool, typer.Option(help="Keep running, or stop once the store has caught up.")] = True,
    broker: flags.Broker = None,
    prefix: flags.Prefix = None,
    output_prefix: flags.OutputPrefix = None,
    data_dir: flags.DataDir = None,
    overrides: flags.Overrides = None,
) -> None:
    """Keep the store in step with the topics, so that it can be searched. Start more to share the work."""
    settings = flags.configure(
        overrides, quiet=False, store=store, broker=broker, prefix=prefix, output_prefix=output_prefix, data_dir=data_dir
    )
    asyncio.run(_run(settings, rebuild=rebuild, follow=follow))


async def _run(settings: Settings, *, rebuild: bool, follow: bool) -> None:
    from factmill.streams.stores.sink import Sink

    running, loop = Sink(settings), asyncio.get_running_loop()

    def on_signal(number: int, _: object) -> None:
        # A second signal stops it at once, which loses nothing.
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(running.stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    await running.run(rebuild=rebuild, follow=follow)
