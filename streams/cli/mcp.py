"""`factmill mcp`."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from factmill.streams.cli import options as flags
from factmill.streams.config.settings import Settings


@flags.with_settings("store", *flags.PIPELINE, "data_dir")
def mcp(
    settings: Settings,
    group_id: Annotated[str, typer.Option("--group", help="The one group that the tools can reach.")],
    speaker: Annotated[str, typer.Option("--speaker", help='Who "I" is, unless a call says.')] = "user",
) -> None:
    """Serve remember, search and forget to an MCP client, over standard input and output."""
    from factmill.streams.client.mcp_server import serve

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(settings, group_id, speaker))
