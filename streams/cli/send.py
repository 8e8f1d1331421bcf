"""`factmill send`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from factmill.schemas import RecordError, SetupError, Topic
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err
from factmill.streams.cluster import Cluster
from factmill.streams.files import read_records
from factmill.streams.sender import Sender
from factmill.streams.settings import Settings
from factmill.streams.topics import ensure_topics

# A dead letter keeps this header, and so can say which line of which file it came from.
PLACE_HEADER = "factmill-place"


def send(
    files: flags.Files,
    kind: flags.KindFlag = flags.Kind.FRAGMENTS,
    broker: flags.Broker = None,
    prefix: flags.Prefix = None,
    overrides: flags.Overrides = None,
) -> None:
    """Send files to an input topic."""
    settings = flags.configure(overrides, broker=broker, prefix=prefix)
    count = asyncio.run(_send(settings, files, kind.topic))
    err.print(f"Sent {count:,} to {settings.topic_name(kind.topic)}.")


async def _send(settings: Settings, files: Sequence[Path], topic: Topic) -> int:
    async with Cluster.connect(settings) as cluster:
        await ensure_topics(cluster, [topic])
    async with Sender.connect(settings) as sender:
        return await send_files(sender.send, files, topic)


async def send_files(send: Callable[..., Awaitable[object]], files: Sequence[Path], topic: Topic) -> int:
    count = 0
    for path in files:
        for record in read_records(path, topic):
            try:
                await send(topic, record.value, headers=[(PLACE_HEADER, record.place.encode(errors="replace"))])
            except RecordError as error:
                raise SetupError(f"{record.place}: {error}. The {count:,} before it were sent.") from None
            count += 1
    return count
