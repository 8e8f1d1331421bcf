"""Reads a partition of a state topic: into its cache, or only for its checkpoint."""

from aiokafka import TopicPartition

from factmill.agents.core import clock
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sealing import Seal
from factmill.streams.kafka.topics import topic_configs
from factmill.streams.state.cache import StateCache
from factmill.streams.state.checkpoint import CHECKPOINT_KEY, Checkpoint

# Kafka keeps tombstones for a day by default, so a younger copy is not worth asking about.
_SURELY_RECENT_SECONDS = 600


async def restore(cluster: Cluster, partition: TopicPartition, cache: StateCache, seal: Seal) -> Checkpoint | None:
    """Call this after fencing the last owner, so that nothing can be written past the end read here."""
    end = (await cluster.ends([partition]))[partition]
    reached, cached = cache.position(), cache.get(CHECKPOINT_KEY)
    if reached and cached and reached[0] < end and await _is_recent(cluster, partition, reached[1]):
        # That offset is at or before the last checkpoint, so reading on from it always meets one.
        found = await _load(cluster, partition, cache, seal, reached[0], end)
        if found and found.lineage == Checkpoint.parse(cached).lineage:
            return found
    if reached:
        cache.clear()
    start = (await cluster.starts([partition]))[partition] if end else 0
    return await _load(cluster, partition, cache, seal, start, end)


async def last_checkpoint(cluster: Cluster, partition: TopicPartition) -> Checkpoint | None:
    latest = await cluster.last_value(partition, CHECKPOINT_KEY.encode())
    return Checkpoint.parse(latest) if latest else None


async def _is_recent(cluster: Cluster, partition: TopicPartition, written_at: float) -> bool:
    """An older copy may have missed tombstones that have since been compacted away."""
    if (age := clock.unix_time() - written_at) < _SURELY_RECENT_SECONDS:
        return True
    config = (await topic_configs(cluster, [partition.topic]))[partition.topic]
    return age < 0.9 * int(config.get("delete.retention.ms", 0)) / 1000


async def _load(
    cluster: Cluster, partition: TopicPartition, cache: StateCache, seal: Seal, start: int, end: int
) -> Checkpoint | None:
    latest = None
    async for records in cluster.read({partition: start}, {partition: end}):
        changes = [(seal.open((record.key or b"").decode()), record.value) for record in records]
        if stored := dict(changes).get(CHECKPOINT_KEY):
            latest = Checkpoint.parse(stored)
        if records:
            cache.write(changes, records[-1].offset)
    return latest
