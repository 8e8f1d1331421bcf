"""Puts a range of an input topic to work again."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from factmill.agents.core.records import Delivery, Output, Record
from factmill.agents.intake import route
from factmill.agents.text.redaction import Redactor
from factmill.schemas import SetupError, Topic, format_utc
from factmill.schemas.topics import INPUTS
from factmill.streams.archive import history
from factmill.streams.archive.contents import Manifest
from factmill.streams.kafka.cluster import Cluster, Offsets


@dataclass(frozen=True)
class Selection:
    """Times are those at which records reached Kafka. `until` and `to_offset` are exclusive."""

    topic: Topic
    since: datetime | None = None
    until: datetime | None = None
    partition: int | None = None
    from_offset: int | None = None
    to_offset: int | None = None
    group_id: str | None = None

    def has_time_of(self, record: Record) -> bool:
        is_early = self.since is not None and record.timestamp_ms < _ms(self.since)
        return not is_early and (self.until is None or record.timestamp_ms < _ms(self.until))


def replayed(
    topic: Topic, record: Record, *, replay: str, fresh: bool = False, inputs: Sequence[Topic] = INPUTS
) -> list[Output]:
    """The work records for one input record. `replay` names this replay; each one needs a new name."""
    delivery = Delivery.from_producer(record)
    envelope = delivery.envelope.model_copy(update={"replay": replay, "fresh": fresh})
    return route(topic, replace(delivery, envelope=envelope), inputs)


async def bounds(cluster: Cluster, selection: Selection) -> tuple[Offsets, Offsets]:
    """The offsets to read. Raises SetupError if any of the range that was asked for has expired."""
    name = cluster.settings.topic_name(selection.topic)
    partitions = [p for p in await cluster.partitions(selection.topic) if selection.partition in (None, p.partition)]
    if not partitions:
        raise SetupError(f"There is no {'topic' if selection.partition is None else 'such partition of'} {name}.")
    kept, ends = await history.earliest(cluster, partitions), await cluster.ends(partitions)
    await _refuse_expired(cluster, selection, kept, ends)
    starts = {partition: max(offset, selection.from_offset or 0) for partition, offset in kept.items()}
    if selection.since:
        # The archive has no index by time, so a range that reaches into it is read from its beginning.
        first, trimmed = await cluster.offsets_at(partitions, _ms(selection.since)), await cluster.starts(partitions)
        starts = {p: max(offset, first[p]) if first[p] > trimmed[p] else offset for p, offset in starts.items()}
    # Intake will reach the rest by itself, and in order.
    limits = [ends, await cluster.committed()]
    if selection.until:
        limits.append(await cluster.offsets_at(partitions, _ms(selection.until)))
    if selection.to_offset is not None:
        limits.append(dict.fromkeys(partitions, selection.to_offset))
    return starts, {p: max(starts[p], min(limit[p] for limit in limits if p in limit)) for p in partitions}


async def _refuse_expired(cluster: Cluster, selection: Selection, kept: Offsets, ends: Offsets) -> None:
    for partition, start in kept.items():
        if start == 0:
            continue
        where = f"{partition.topic} partition {partition.partition}"
        # A range with an end and no beginning begins with the topic.
        has_only_an_end = selection.since is None and (selection.until or selection.to_offset is not None)
        lowest = selection.from_offset if selection.from_offset is not None else 0 if has_only_an_end else None
        if lowest is not None and lowest < start:
            raise SetupError(f"That range has expired: retention has removed {where} below offset {start}.")
        if lowest is None and (asked := selection.since):
            first = await history.first_record(cluster, partition, start, ends[partition])
            if first is None or first.timestamp_ms > _ms(asked):
                left = f"before {format_utc(first.origin.time)}" if first else "entirely"
                raise SetupError(f"That range has expired: retention has removed {where} {left}.")


async def replay_work(
    cluster: Cluster,
    selection: Selection,
    span: tuple[Offsets, Offsets],
    *,
    replay: str,
    fresh: bool,
    advance: Callable[[int], None],
) -> AsyncIterator[list[Output]]:
    """The work records of each selected input record. `advance` is told how many were read."""
    redactor, inputs = Redactor(cluster.settings), (await cluster.topology()).inputs
    manifest = await Manifest.read(cluster)
    async for records in history.read(cluster, *span):
        for sent in (history.as_grouped(record, manifest) for record in records if selection.has_time_of(record)):
            record = replace(sent, value=redactor.record(sent.value), headers=redactor.headers(sent.headers))
            work = replayed(selection.topic, record, replay=replay, fresh=fresh, inputs=inputs)
            if selection.group_id is None or work[0].key == selection.group_id.encode():
                yield work
        advance(len(records))


def _ms(moment: datetime) -> int:
    return max(0, int(moment.timestamp() * 1000))
