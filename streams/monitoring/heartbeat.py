"""Each worker's report on itself, sent through Kafka so that `factmill status` needs no list of workers."""

import asyncio
import os
import socket
from collections import Counter, deque
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from pydantic import BaseModel

from factmill.agents.core import clock
from factmill.schemas import SCHEMA_VERSION, SetupError, Usage
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import abandon, connect, new_producer
from factmill.streams.kafka.topics import STATUS

if TYPE_CHECKING:
    from factmill.streams.monitoring.monitor import Monitor

_BEAT_SECONDS = 2
_RATE_BEATS = 15
_FRESH_SECONDS = 15
_SEND_SECONDS = 10
_MOST_PAUSED_GROUPS = 100


class Heartbeat(BaseModel):
    """Counts run from the worker's start; rates cover the last half minute."""

    schema_version: int = SCHEMA_VERSION
    worker: str
    model: str
    hold: str | None = None
    open_partitions: dict[str, int] = {}
    rates: dict[str, float] = {}
    calls: int = 0
    usage: Usage = Usage()
    # None if the model's price is not known.
    cost_usd: float | None = None
    # Some of the groups that wait for their budget, each with the reason.
    paused_groups: dict[str, str] = {}
    # Why a stage is not getting on, by topic, when the model is not the cause.
    stage_holds: dict[str, str] = {}
    warning: str | None = None


async def send_heartbeats(cluster: Cluster, monitor: "Monitor") -> None:
    """Runs until cancelled. Work never depends on a heartbeat, so no failure to send one is raised."""
    history: deque[tuple[float, Counter[str]]] = deque([(clock.monotonic(), Counter())], _RATE_BEATS)
    while True:
        producer = new_producer(cluster.settings, enable_idempotence=False)
        try:
            with suppress(KafkaError, SetupError, OSError, TimeoutError):
                await connect(producer, cluster.settings)
                while True:
                    await asyncio.sleep(_BEAT_SECONDS)
                    history.append((clock.monotonic(), Counter({str(k): v for k, v in monitor.finished.items()})))
                    async with asyncio.timeout(_SEND_SECONDS):
                        beat = _heartbeat(cluster, monitor, history).model_dump_json().encode()
                        await producer.send_and_wait(cluster.settings.pipeline_prefix + STATUS, beat, partition=0)
                        await _measure_lag(cluster, monitor)
        finally:
            await abandon(producer)
        await asyncio.sleep(_BEAT_SECONDS)


def _heartbeat(cluster: Cluster, monitor: "Monitor", history: deque[tuple[float, Counter[str]]]) -> Heartbeat:
    (then, before), (now, after) = history[0], history[-1]
    owners = monitor.supervisor.owners.values() if monitor.supervisor else ()
    return Heartbeat(
        worker=f"{socket.gethostname()}:{os.getpid()}",
        model=cluster.settings.model,
        hold=monitor.stats.hold,
        open_partitions=Counter(str(owner.stage.agent.topic) for owner in owners if owner.is_open),
        rates={stage: count / (now - then) for stage, count in (after - before).items()},
        stage_holds=monitor.supervisor.holds() if monitor.supervisor else {},
        warning=monitor.supervisor.warning if monitor.supervisor else None,
        calls=monitor.stats.calls,
        usage=monitor.stats.usage,
        cost_usd=monitor.stats.cost,
        paused_groups=dict(islice(monitor.stats.paused_groups.items(), _MOST_PAUSED_GROUPS)),
    )


async def _measure_lag(cluster: Cluster, monitor: "Monitor") -> None:
    owners = {p: owner for p, owner in monitor.supervisor.owners.items() if owner.is_open} if monitor.supervisor else {}
    ends = await cluster.ends(owners) if owners else {}
    monitor.lag.clear()
    for partition, owner in owners.items():
        monitor.lag[owner.stage.agent.topic] += max(0, ends[partition] - owner.watermark)


async def recent_heartbeats(cluster: Cluster) -> list[Heartbeat]:
    """The last one of each worker that has been heard from lately."""
    partition = TopicPartition(cluster.settings.pipeline_prefix + STATUS, 0)
    if not await cluster.has_topic(partition.topic):
        return []
    starts = await cluster.offsets_at([partition], int((clock.unix_time() - _FRESH_SECONDS) * 1000))
    beats = [
        Heartbeat.model_validate_json(record.value)
        async for records in cluster.read(starts, await cluster.ends([partition]))
        for record in records
        if record.value
    ]
    return list({beat.worker: beat for beat in beats}.values())
