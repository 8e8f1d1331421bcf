"""`factmill send`."""

import asyncio
import json
import select
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from factmill.agents.core.records import BULK_HEADER, FILE_HEADER, Delivery, Headers, Output, Record
from factmill.agents.intake import route
from factmill.agents.text.redaction import Redactor
from factmill.schemas import Address, Fragment, RecordError, SetupError, Topic, digest
from factmill.schemas.decoding import decode, validate
from factmill.streams.cli import options as flags
from factmill.streams.cli.dry_run import DryRun, show_estimate
from factmill.streams.cli.priority import give_way
from factmill.streams.cli.terminal import err, out, plain, print_json
from factmill.streams.config.settings import Settings
from factmill.streams.files import read_records
from factmill.streams.files.rows import PLACE_HEADER
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sender import Sender, confirm
from factmill.streams.kafka.topics import ensure_topics


@flags.with_settings(*flags.FILES, "broker", "prefix", "model")
def send(
    settings: Settings,
    context: typer.Context,
    files: flags.Files,
    kind: flags.KindFlag = flags.Kind.FRAGMENTS,
    dry_run: DryRun = False,
    bulk: Annotated[bool, typer.Option("--bulk", help="Give way to live records.")] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Send files, or the zip or folder of a chat export, to an input topic.

    The workers' settings decide the model; --model only tells --dry-run what they are.
    """
    if context.params.get("model") and not dry_run:
        raise typer.BadParameter("give it to `factmill worker`, which calls the model", param_hint="--model")
    if dry_run:
        asyncio.run(_rehearse(settings, files, kind.topic, as_json=as_json))
        return
    if bulk:
        give_way()
    count = asyncio.run(_send(settings, files, kind.topic, [BULK_HEADER] if bulk else []))
    if as_json:
        print_json({"records": count})
    else:
        out.print(f"Sent {count:,} to {settings.topic_name(kind.topic)}.")


async def _rehearse(settings: Settings, files: Sequence[Path], topic: Topic, *, as_json: bool) -> None:
    async def work() -> AsyncIterator[list[Output]]:
        now, redactor = time.time_ns() // 1_000_000, Redactor(settings)
        for offset, read in enumerate(record for path in files for record in read_records(path, topic, settings)):
            value = redactor.record(read.value)
            yield route(topic, Delivery.from_producer(Record("dry-run", 0, offset, now, None, value)))

    async with AsyncExitStack() as stack:
        try:
            cluster = await stack.enter_async_context(Cluster.connect(settings))
        except SetupError:
            err.print(plain(f"Kafka at {settings.broker} cannot be reached, so every record counts as new."))
            cluster = None
        await show_estimate(settings, cluster, work(), as_json=as_json)


async def _send(settings: Settings, files: Sequence[Path], topic: Topic, headers: Headers) -> int:
    async with Cluster.connect(settings) as cluster:
        await ensure_topics(cluster, [topic])
    async with Sender.connect(settings) as sender:
        return await send_files(sender.send, files, topic, settings, headers)


async def send_files(
    send: Callable[..., Awaitable[object]],
    files: Sequence[Path],
    topic: Topic,
    settings: Settings,
    headers: Headers = (),
    *,
    once: bool = False,
) -> int:
    """With `once`, not even a row with no id and no time is doubled when an unchanged file is sent again."""
    count, redactor = 0, Redactor(settings)
    for path in files:
        is_file = str(path) != "-" and path.is_file()
        file = (
            [(FILE_HEADER, f"{digest(str(path.resolve()))[:8]} {path.name}".encode(errors="replace"))]
            if is_file
            else []
        )
        version = digest(str(path.resolve()), path.stat().st_mtime_ns) if is_file and once else None
        for number, record in enumerate(read_records(path, topic, settings)):
            value = (
                _named(record.value, digest(version, number)) if version and topic is Topic.FRAGMENTS else record.value
            )
            place = (PLACE_HEADER, record.place.encode(errors="replace"))
            try:
                sent = await send(topic, redactor.record(value), headers=[place, *file, *headers])
            except RecordError as error:
                raise SetupError(f"{record.place}: {error}. The {count:,} before it were sent.") from None
            count += 1
            # Waiting for the next line blocks the event loop, so this record must have left by then.
            if isinstance(sent, asyncio.Future) and str(path) == "-" and _input_is_idle():
                await confirm([sent], settings)
    return count


def _named(value: bytes, name: str) -> bytes:
    """Gives an id to a fragment that would otherwise be named for its offset."""
    with suppress(RecordError, ValueError):
        fields = decode(value)
        if "op" not in fields and not Address.of(fields).ids and validate(Fragment, fields).timestamp is None:
            return json.dumps(fields | {"id": name}).encode()
    return value


def _input_is_idle() -> bool:
    try:
        return not select.select([sys.stdin], [], [], 0)[0]
    except (OSError, ValueError):
        # Windows cannot select on a pipe.
        return True
