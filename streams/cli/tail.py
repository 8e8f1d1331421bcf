"""`factmill tail`."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Annotated

import typer

from factmill.schemas import Topic
from factmill.schemas.topics import OUTPUTS
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import print_published
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import ensure_topics
from factmill.streams.messages.records import Published


@flags.with_settings(*flags.PIPELINE)
def tail(
    settings: Settings,
    topics: Annotated[list[str] | None, typer.Argument(help="Output topics; default all.")] = None,
    follow: Annotated[bool, typer.Option(help="Keep waiting for more.")] = True,
    from_start: Annotated[bool, typer.Option("--from-start/--new", help="Begin with what is there already.")] = True,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, help="Stop after this many.")] = None,
) -> None:
    """Print committed outputs as they come, one JSON object a line."""
    chosen = [flags.named_topic(name, OUTPUTS, settings) for name in topics or OUTPUTS]
    with suppress(KeyboardInterrupt):
        asyncio.run(_tail(settings, chosen, follow=follow, from_start=from_start, limit=limit))


async def _tail(
    settings: Settings, topics: Sequence[Topic], *, follow: bool, from_start: bool, limit: int | None
) -> None:
    by_name, printed = {settings.topic_name(topic): topic for topic in topics}, 0
    async with Cluster.connect(settings) as cluster:
        await ensure_topics(cluster, topics)
        partitions = await cluster.partitions(*topics)
        ends = await cluster.ends(partitions)
        starts = await cluster.starts(partitions) if from_start else ends
        async with aclosing(cluster.read(starts, dict.fromkeys(ends, sys.maxsize) if follow else ends)) as fetches:
            async for records in fetches:
                for record in records:
                    print_published(Published(by_name[record.topic], record))
                    if (printed := printed + 1) == limit:
                        return
