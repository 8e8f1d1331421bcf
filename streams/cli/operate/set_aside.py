"""`factmill set-aside`."""

import asyncio
from contextlib import suppress
from typing import Annotated

import typer
from aiokafka import TopicPartition

from factmill.schemas import DeadLetter, SetupError
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import out, plain, print_json
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import ensure_pipeline
from factmill.streams.operations import set_aside as operation
from factmill.streams.operations.dead_letters import read_letters
from factmill.streams.operations.set_aside import Waiting

_POLL_SECONDS = 0.5


@flags.with_settings(*flags.PIPELINE)
async def set_aside(
    settings: Settings,
    place: Annotated[
        str | None, typer.Argument(metavar="[TOPIC:PARTITION:OFFSET]", help="As `status` shows it.", show_default=False)
    ] = None,
    group: Annotated[str | None, typer.Option("--group", "--group-id", help="With --id, instead of a place.")] = None,
    record_id: Annotated[str | None, typer.Option("--id", help="The record's id.")] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the dead letter.")] = 30,
    as_json: flags.AsJson = False,
) -> None:
    """Give up on a record that a stage is stuck on. It becomes a dead letter, which can be redriven."""
    if (place is None) == (group is None) or (group is None) != (record_id is None):
        raise typer.BadParameter("give the place that `factmill status` shows, or else --group and --id")
    record, letter = await _set_aside(settings, place, group, record_id, timeout)
    if as_json:
        print_json(record.model_dump(mode="json") | {"dead_letter": letter and letter.id})
    elif letter:
        out.print(plain(f"{record.place} of the group {record.group_id} is now the dead letter {letter.id}."))
    else:
        out.print(plain(f"{record.place} will become a dead letter when a worker reaches it, unless it is finished."))


async def _set_aside(
    settings: Settings, place: str | None, group: str | None, record_id: str | None, timeout: float
) -> tuple[Waiting, DeadLetter | None]:
    async with Cluster.connect(settings) as cluster:
        record = await _find(cluster, place, group, record_id)
        await ensure_pipeline(cluster, await cluster.topology())
        earlier = await read_letters(cluster)
        await operation.set_aside(cluster, record.place)
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while await cluster.has_workers():
                    await asyncio.sleep(_POLL_SECONDS)
                    for letter in await read_letters(cluster):
                        if letter.source == record.source and letter not in earlier:
                            return record, letter
    return record, None


async def _find(cluster: Cluster, place: str | None, group: str | None, record_id: str | None) -> Waiting:
    """From the end of the pipeline back, since that is where a record's oldest copy is."""
    name, _, number = (place or "").rpartition(":")[0].rpartition(":")
    for topic in reversed((await cluster.topology()).consumed):
        behind: list[TopicPartition] = [p for p, lag in (await cluster.lag(topic)).items() if lag]
        if partitions := [p for p in behind if place is None or (p.topic, str(p.partition)) == (name, number)]:
            async for record in operation.unfinished(cluster, topic, partitions):
                if str(record.place) == place or (record.group_id, record.id) == (group, record_id):
                    return record
    wanted = f"at {place}" if place else f"with the id {record_id!r} in the group {group!r}"
    raise SetupError(f"No unfinished record is {wanted}. `factmill status` shows what each stage waits on.")
