"""`factmill sink`."""

from typing import Annotated

import typer

from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import on_first_signal
from factmill.streams.config.settings import Settings


@flags.with_settings("store", *flags.PIPELINE, "data_dir", quiet=False)
async def sink(
    settings: Settings,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Empty the store, and read the topics again.")] = False,
    follow: Annotated[bool, typer.Option(help="Keep running, or stop once the store has caught up.")] = True,
) -> None:
    """Keep the store in step with the topics, so that it can be searched. Start more to share the work."""
    from factmill.streams.lasting.journal import discard_journal
    from factmill.streams.stores.sink import Sink

    if rebuild:
        discard_journal(settings)
    running = Sink(settings)
    on_first_signal(running.stop)
    await running.run(rebuild=rebuild, follow=follow)
