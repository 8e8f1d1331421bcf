"""Reads ahead of a worker's owners for the two things that must not wait their turn: retractions and set-asides.

A record goes from an input topic through intake to a work topic, so the lookout reads whatever is still queued on
either. While the pipeline keeps up there is nothing queued, and it only asks for offsets.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from pydantic import ValidationError

from factmill.agents.core.contract import AnyAgent
from factmill.agents.core.records import Record
from factmill.schemas import Topic
from factmill.schemas.internal import SetAside
from factmill.schemas.topics import Topology
from factmill.streams.archive import history
from factmill.streams.kafka.cluster import Cluster, Offsets
from factmill.streams.kafka.connection import DENIED, Unreachable, denied
from factmill.streams.kafka.topics import SET_ASIDE
from factmill.streams.runtime.sighting import Sightings
from factmill.streams.runtime.supervisor import PartitionSupervisor

_ROUND_SECONDS = 0.5
_PRUNE_SECONDS = 60
_PASSING = (KafkaError, OSError, TimeoutError, Unreachable)


class Lookout:
    """`consumer` must read committed records: its end offsets then stop short of any open transaction."""

    def __init__(
        self, cluster: Cluster, consumer: AIOKafkaConsumer, agents: Iterable[AnyAgent], topology: Topology
    ) -> None:
        self._topology = topology
        self._cluster = cluster
        self._consumer = consumer
        self._sightings = Sightings(agents, topology)
        settings = cluster.settings
        self._orders = TopicPartition(settings.pipeline_prefix + SET_ASIDE, 0)
        self._inputs = {settings.topic_name(topic): topic for topic in topology.inputs if self._sightings.pending}
        self._work = {settings.topic_name(topic): topic for topic in self._sightings.pending}
        # Below these offsets, every retraction has been seen or has moved on to the next topic.
        self._scanned: Offsets = {}
        self._ready = asyncio.Event()
        self._supervisor: PartitionSupervisor | None = None
        self.set_aside: dict[TopicPartition, set[int]] = defaultdict(set)

    async def before_opening(self, partition: TopicPartition, watermark: int) -> None:
        """Returns once the retractions of all that the partition's owner is about to read are known."""
        await self._ready.wait()
        if partition.topic in self._work:
            await self._scan({partition: watermark}, await self._ends([partition]))

    async def watch(self, supervisor: PartitionSupervisor) -> None:
        """Runs until cancelled."""
        self._supervisor, earlier = supervisor, None
        while True:
            try:
                earlier = await self._round(supervisor, earlier)
                self._ready.set()
            except DENIED as error:
                raise denied(error) from None
            except _PASSING:
                pass
            await asyncio.sleep(_ROUND_SECONDS)

    async def prune(self) -> None:
        """Runs until cancelled, dropping the retractions that have taken effect."""
        while True:
            await asyncio.sleep(_PRUNE_SECONDS)
            known = [(pending, pending.notices()) for pending in self._sightings.pending.values()]
            if any(notices for _, notices in known):
                with suppress(*_PASSING):
                    await self._cluster.catch_up(topics=self._topology.consumed, interval=5)
                    for pending, notices in known:
                        pending.drop(notices)

    async def _round(self, supervisor: PartitionSupervisor, earlier: Offsets | None) -> Offsets:
        counts = supervisor.layout.partitions
        inputs = [TopicPartition(name, number) for name in self._inputs for number in range(counts[name])]
        owners = {p: owner for p, owner in supervisor.owners.items() if p.topic in self._work and owner.is_open}
        ends = await self._ends([self._orders, *inputs, *owners])
        # Only what was already there a round ago. The rest is about to be read by its owner anyway.
        due = ends if earlier is None else earlier | {self._orders: ends[self._orders]}
        if behind := [p for p in (self._orders, *inputs) if self._scanned.get(p, 0) < due.get(p, 0)]:
            committed = await self._cluster.committed()
            await self._scan({p: committed.get(p, 0) for p in behind}, due)
        await self._scan({p: owner.first_unread for p, owner in owners.items() if p in due}, due)
        return ends

    async def _ends(self, partitions: Collection[TopicPartition]) -> Offsets:
        return dict(await self._consumer.end_offsets(list(partitions)))

    async def _scan(self, starts: Offsets, ends: Offsets) -> None:
        starts = {p: max(start, self._scanned.get(p, 0)) for p, start in starts.items()}
        async for records in history.read(self._cluster, starts, ends):
            for record in records:
                self._look_at(record)
        self._scanned |= {p: max(start, ends[p], self._scanned.get(p, 0)) for p, start in starts.items()}

    def _look_at(self, record: Record) -> None:
        assert self._supervisor is not None
        if record.topic == self._orders.topic:
            # Someone else's record here must not stop every worker for a week.
            with suppress(ValidationError):
                order = SetAside.model_validate_json(record.value or b"")
                partition = TopicPartition(order.topic, order.partition)
                self.set_aside[partition].add(order.offset)
                if owner := self._supervisor.owners.get(partition):
                    owner.set_aside(order.offset)
            return
        topic: Topic = self._inputs.get(record.topic) or self._work[record.topic]
        for work, group_id in self._sightings.note(topic, record):
            for owner in self._supervisor.owners.values():
                if owner.stage.agent.topic is work:
                    owner.review(group_id)
