"""Reads an input partition as if nothing had been trimmed from it but what was forgotten."""

from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import aclosing
from dataclasses import replace

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from factmill.agents.core.records import BEFORE_USERS_HEADER, Record
from factmill.schemas import Topic
from factmill.streams.archive.contents import MANIFEST_KEY, Manifest, archive_partition, name_of, original
from factmill.streams.kafka.cluster import Cluster, Offsets
from factmill.streams.kafka.sealing import Seal


async def earliest(cluster: Cluster, partitions: Collection[TopicPartition]) -> Offsets:
    """The offsets from which `read` misses nothing."""
    starts = await cluster.starts(partitions)
    manifest = await Manifest.read(cluster) if any(starts.values()) else Manifest()
    return {p: span.first if (span := manifest.span_before(p, start)) else start for p, start in starts.items()}


async def read(cluster: Cluster, starts: Offsets, ends: Offsets) -> AsyncGenerator[list[Record], None]:
    """As `Cluster.read`. What has expired is passed over."""
    reached = {partition: start for partition, start in starts.items() if start < ends[partition]}
    while reached:
        # In this order, because records are archived before they are trimmed.
        kept = await cluster.starts(reached)
        trimmed = [partition for partition, offset in reached.items() if offset < kept[partition]]
        manifest = await Manifest.read(cluster) if trimmed else Manifest()
        for partition in trimmed:
            if span := manifest.span_before(partition, kept[partition]):
                wanted = range(reached[partition], min(kept[partition], ends[partition]))
                async with aclosing(standing(cluster, span.lies_in if span.latest_ms else None)) as fetches:
                    async for records in fetches:
                        yield [r for r in records if name_of(r) == name_of(partition) and r.offset in wanted]
            reached[partition] = kept[partition]
        try:
            async with aclosing(cluster.read(reached, ends)) as fetches:
                async for records in fetches:
                    yield records
                    for last in records[-1:]:
                        reached[TopicPartition(last.topic, last.partition)] = last.offset + 1
            return
        except OffsetOutOfRangeError:
            if await cluster.starts(reached) == kept:
                raise


async def read_all(cluster: Cluster, *topics: Topic) -> AsyncIterator[Record]:
    if partitions := await cluster.partitions(*topics):
        async for records in read(cluster, dict.fromkeys(partitions, 0), await cluster.ends(partitions)):
            for record in records:
                yield record


async def first_record(cluster: Cluster, partition: TopicPartition, offset: int, end: int) -> Record | None:
    async with aclosing(read(cluster, {partition: offset}, {partition: end})) as fetches:
        async for records in fetches:
            if records:
                return records[0]
    return None


async def standing(cluster: Cluster, number: int | None) -> AsyncGenerator[list[Record], None]:
    """The input records in a partition of the archive, less those whose erasure Kafka has yet to compact."""
    if number is None:
        return
    partition, seal = archive_partition(cluster.settings, number), await Seal.of(cluster, create=False)
    span = await cluster.starts([partition]), await cluster.ends([partition])
    erased_at = {r.key: r.offset async for records in cluster.read(*span) for r in records if r.value is None}
    async with aclosing(cluster.read(*span)) as fetches:
        async for records in fetches:
            yield [original(r, seal) for r in records if r.key != MANIFEST_KEY and r.offset > erased_at.get(r.key, -1)]


def as_grouped(record: Record, manifest: Manifest) -> Record:
    """Marks a record whose `user_id` did not choose its group, so that it is found there and nowhere else."""
    if record.offset < manifest.users_from.get(name_of(record), 0) and BEFORE_USERS_HEADER not in record.headers:
        return replace(record, headers=[*record.headers, BEFORE_USERS_HEADER])
    return record
