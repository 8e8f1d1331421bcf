"""How the pipeline is doing, from Kafka alone."""

from collections import Counter

from pydantic import BaseModel

from factmill.agents.core import clock
from factmill.schemas import Topic
from factmill.schemas.topics import BULK, INTERNAL
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.monitoring.heartbeat import Heartbeat, recent_heartbeats
from factmill.streams.monitoring.spending import SpendingReport, read_spending
from factmill.streams.operations.dead_letters import read_letters
from factmill.streams.operations.set_aside import describe

# The agent that reads each internal topic.
_AGENTS = dict(zip(INTERNAL, ("documents", "extraction", "dates", "links", "claims"), strict=True))


class StageStatus(BaseModel):
    agent: str
    topic: Topic
    # In offsets, so transaction markers count.
    lag: int
    oldest_unfinished: str | None = None
    oldest_unfinished_seconds: float | None = None
    # Whose that record is. The id is None if its producer gave it none.
    oldest_unfinished_group_id: str | None = None
    oldest_unfinished_id: str | None = None
    holding: str | None = None
    records_a_second: float
    open_dead_letters: int


class Status(BaseModel):
    stages: list[StageStatus]
    workers: list[Heartbeat]
    spending: SpendingReport
    # Offsets of replays and bulk loads that have yet to reach a stage.
    bulk_lag: int = 0


async def read_status(cluster: Cluster) -> Status:
    workers = await recent_heartbeats(cluster) if await cluster.has_workers() else []
    letters = Counter(letter.stage for letter in await read_letters(cluster) if letter.status == "open")
    topics = [topic for topic in (await cluster.topology()).consumed if topic is not BULK]
    stages = [await _stage(cluster, topic, workers, letters[topic]) for topic in topics]
    return Status(
        stages=stages,
        workers=workers,
        spending=await read_spending(cluster),
        bulk_lag=sum((await cluster.lag(BULK)).values()),
    )


async def _stage(cluster: Cluster, topic: Topic, workers: list[Heartbeat], letters: int) -> StageStatus:
    lag = await cluster.lag(topic)
    status = StageStatus(
        agent=_AGENTS.get(topic) or topic.source or "intake",
        topic=topic,
        lag=sum(lag.values()),
        records_a_second=sum(worker.rates.get(topic, 0) for worker in workers),
        open_dead_letters=letters,
        holding=next((worker.stage_holds[topic] for worker in workers if topic in worker.stage_holds), None),
    )
    if not (behind := [partition for partition, count in lag.items() if count]):
        return status
    kept, committed, ends = await cluster.starts(behind), await cluster.committed(), await cluster.ends(behind)
    firsts = [await cluster.first_record(p, max(kept[p], committed.get(p, 0)), ends[p]) for p in behind]
    if oldest := min(filter(None, firsts), key=lambda record: record.timestamp_ms, default=None):
        waiting = describe(topic, oldest)
        status.oldest_unfinished = str(waiting.place)
        status.oldest_unfinished_group_id, status.oldest_unfinished_id = waiting.group_id, waiting.id
        status.oldest_unfinished_seconds = max(0, clock.unix_time() - oldest.timestamp_ms / 1000)
    if status.holding:
        return status
    owners = [worker for worker in workers if worker.open_partitions.get(topic)]
    if not owners:
        status.holding = "no worker has it open"
    elif not topic.is_input and topic is not Topic.WORK_DOCUMENTS:
        status.holding = next((worker.hold for worker in owners if worker.hold), None)
    return status
