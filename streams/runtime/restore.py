"""Brings a partition's cache up to date with its state topic."""

from aiokafka import TopicPartition

from factmill.agents.core import clock
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import TOMBSTONE_SECONDS
from factmill.streams.runtime.cache import StateCache
from factmill.streams.runtime.checkpoint import CHECKPOINT_KEY, Checkpoint

# An older copy may have missed tombstones that have since been compacted away.
_OLDEST_SECONDS = TOMBSTONE_SECONDS * 0.9


async def restore(cluster: Cluster, partition: TopicPartition, cache: StateCache) -> Checkpoint | None:
    """Call this after fencing the last owner, so that nothing can be written past the end read here."""
    end = (await cluster.ends([partition]))[partition]
    mark, cached = cache.mark(), cache.get(CHECKPOINT_KEY)
    if mark and cached and mark[0] < end and clock.unix_time() - mark[1] < _OLDEST_SECONDS:
        # The mark is at or before the last checkpoint, so reading on from it always meets one.
        found = await _load(cluster, partition, cache, mark[0], end)
        if found and found.lineage == Checkpoint.parse(cached).lineage:
            return found
    if mark:
        cache.clear()
    start = (await cluster.starts([partition]))[partition] if end else 0
    return await _load(cluster, partition, cache, start, end)


async def _load(
    cluster: Cluster, partition: TopicPartition, cache: StateCache, start: int, end: int
) -> Checkpoint | None:
    latest = None
    async for records in cluster.read({partition: start}, {partition: end}):
        changes = [((record.key or b"").decode(), record.value) for record in records]
        if stored := dict(changes).get(CHECKPOINT_KEY):
            latest = Checkpoint.parse(stored)
        if records:
            cache.write(changes, records[-1].offset)
    return latest
