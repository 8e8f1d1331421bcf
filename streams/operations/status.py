"""How the pipeline is doing, from Kafka alone."""

from collections import Counter

from pydantic import BaseModel

from factmill.agents.core import clock
from factmill.schemas import Topic
from factmill.schemas.topics import INPUTS, INTERNAL
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.monitoring.heartbeat import Heartbeat, recent_heartbeats
from factmill.streams.operations.dead_letters import read_letters

# The agent that reads each internal topic.
_AGENTS = dict(zip(INTERNAL, ("documents", "extraction", "dates", "links", "claims"), strict=True))
_CALL_NO_MODEL = (*INPUTS, Topic.WORK_DOCUMENTS)


class StageStatus(BaseModel):
    agent: str
    topic: Topic
    # In offsets, so transaction markers count.
    lag: int
    oldest_unfinished: str | None = None
    oldest_unfinished_seconds: float | None = None
    holding: str | None = None
    records_a_second: float
    open_dead_letters: int


class Status(BaseModel):
    stages: list[StageStatus]
    workers: list[Heartbeat]


async def read_status(cluster: Cluster) -> Status:
    workers = await recent_heartbeats(cluster) if await cluster.has_workers() else []
    letters = Counter(letter.stage for letter in await read_letters(cluster) if letter.status == "open")
    return Status(stages=[await _stage(cluster, t, workers, letters[t]) for t in INPUTS + INTERNAL], workers=workers)


async def _stage(cluster: Cluster, topic: Topic, workers: list[Heartbeat], letters: int) -> StageStatus:
    lag = await cluster.lag(topic)
    status = StageStatus(
        agent=_AGENTS.get(topic, "intake"),
        topic=topic,
        lag=sum(lag.values()),
        records_a_second=sum(worker.rates.get(topic, 0) for worker in workers),
        open_dead_letters=letters,
    )
    if not (behind := [partition for partition, count in lag.items() if count]):
        return status
    kept, committed, ends = await cluster.starts(behind), await cluster.committed(), await cluster.ends(behind)
    firsts = [await cluster.first_record(p, max(kept[p], committed.get(p, 0)), ends[p]) for p in behind]
    if oldest := min(filter(None, firsts), key=lambda record: record.timestamp_ms, default=None):
        status.oldest_unfinished = str(oldest.origin)
        status.oldest_unfinished_seconds = max(0, clock.unix_time() - oldest.timestamp_ms / 1000)
    owners = [worker for worker in workers if worker.open_partitions.get(topic)]
    if not owners:
        status.holding = "no worker has it open"
    elif topic not in _CALL_NO_MODEL:
        status.holding = next((worker.hold for worker in owners if worker.hold), None)
    return status
