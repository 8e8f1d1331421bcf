"""Moves checkpoints past records that retention removed before they were finished."""

from aiokafka import TopicPartition

from factmill.schemas import Topic
from factmill.streams.archive import history
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.topics import TopicLayout, ensure_pipeline
from factmill.streams.runtime.transactions import Transactions
from factmill.streams.state.checkpoint import Checkpoint
from factmill.streams.state.restore import last_checkpoint


async def skip_expired(cluster: Cluster) -> dict[TopicPartition, tuple[int, int]]:
    """Returns each moved partition's old and new offset. It fences running owners, which then reopen."""
    topology = await cluster.topology()
    layout, moved = await ensure_pipeline(cluster, topology), {}
    for topic in topology.consumed:
        for partition in await cluster.partitions(topic):
            if change := await _move(cluster, layout, topic, partition):
                moved[partition] = change
    return moved


async def _move(
    cluster: Cluster, layout: TopicLayout, topic: Topic, partition: TopicPartition
) -> tuple[int, int] | None:
    state = TopicPartition(cluster.settings.state_topic_name(topic), partition.partition)
    transactions = Transactions(cluster.settings, layout, partition, state)
    try:
        await transactions.fence()
        old = await last_checkpoint(cluster, state)
        start, end = (
            (await history.earliest(cluster, [partition]))[partition],
            (await cluster.ends([partition]))[partition],
        )
        if old is None or (start <= old.watermark and old.frontier <= end):
            return None
        new = _within(old, start, end)
        await transactions.commit(new)
        return old.watermark, new.watermark
    finally:
        await transactions.close()


def _within(checkpoint: Checkpoint, start: int, end: int) -> Checkpoint:
    if checkpoint.frontier > end:
        # The topic was made anew, so nothing in it has been seen.
        return checkpoint.model_copy(update={"frontier": start, "unfinished": [], "tails": {}})
    unfinished = [(max(first, start), last) for first, last in checkpoint.unfinished if last >= start]
    tails = {key: max(offset, start) for key, offset in checkpoint.tails.items()}
    frontier = max(checkpoint.frontier, start)
    return checkpoint.model_copy(update={"frontier": frontier, "unfinished": unfinished, "tails": tails})
