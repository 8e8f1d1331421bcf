"""`factmill sink`."""

import asyncio
import signal
from typing import Annotated

import typer

from factmill.streams.cli import options as flags
from factmill.streams.config.settings import Settings


@flags.with_settings("store", *flags.PIPELINE, "data_dir", quiet=False)
def sink(
    settings: Settings,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Empty the store, and read the topics again.")] = False,
    follow: Annotated[bool, typer.Option(help="Keep running, or stop once the store has caught up.")] = True,
) -> None:
    """Keep the store in step with the topics, so that it can be searched. Start more to share the work."""
    asyncio.run(_run(settings, rebuild=rebuild, follow=follow))


async def _run(settings: Settings, *, rebuild: bool, follow: bool) -> None:
    from factmill.streams.lasting.journal import discard_journal
    from factmill.streams.stores.sink import Sink

    if rebuild:
        discard_journal(settings)
    running, loop = Sink(settings), asyncio.get_running_loop()

    def on_signal(number: int, _: object) -> None:
        # A second signal stops it at once, which loses nothing.
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(running.stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    await running.run(rebuild=rebuild, follow=follow)
