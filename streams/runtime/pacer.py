"""Lets records out of the bulk lane only as fast as the stages after it finish them."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from factmill.agents.core import clock
from factmill.agents.core.records import Record
from factmill.schemas.topics import BULK, Topology
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import Unreachable
from factmill.streams.runtime.cpu_scheduler import CpuScheduler

_ROUND_SECONDS = 0.1
# The upper bound is under half of what an owner admits, so a live record is always admitted at once.
_LEAST_WINDOW, _MOST_WINDOW = 10, 240
# A document becomes about one fragment for each of these.
_BYTES_A_RECORD = 1000
# For this long after a live record, all partitions share one window too, which keeps the CPU's queues short.
_LIVE_SECONDS = 5
_LEAST_SHARED, _PORTION, _SHORT_QUEUE = 16, 8, 16
# A live record needs dozens of passes of the event loop, so bulk work rests while timers fire later than this.
_MOST_LATENESS_SECONDS = 0.010
# After this long it gets one portion anyway, so that a replay moves even on a worker that live records keep busy.
_LONGEST_REST_SECONDS = 2


class Pacer:
    """A group has the same partition number in every internal topic, so each number has a window of its own."""

    def __init__(self, cluster: Cluster, topology: Topology, cpus: Sequence[CpuScheduler]) -> None:
        """`cpus` are those of this worker's stages that come after the lane."""
        settings = cluster.settings
        self._cluster = cluster
        self._cpus = cpus
        self._shared_window = _LEAST_SHARED
        # By how many seconds timers have overslept of late.
        self._lateness = 0.0
        self._let_out_at = -math.inf
        self._names = [settings.topic_name(topic) for topic in topology.internal if topic is not BULK]
        # About what bulk work's share of the calls holds, so that a live record of the same group waits for one call.
        self._window = min(max(settings.concurrency * settings.batch_size * 3 // 4, _LEAST_WINDOW), _MOST_WINDOW)
        # By partition number: records let out and not yet committed, and all that count against the window.
        self._uncommitted: Counter[int] = Counter()
        self._ahead: Counter[int] = Counter()

    def has_room(self, number: int) -> bool:
        # In portions, since each costs a fetch and a transaction at every stage.
        return not self._is_full(number) and self._shared_room() >= _PORTION

    def let_out(self, number: int, records: Sequence[Record]) -> int:
        """How many of these may go on now."""
        count, limit = 0, min(self._window, self._ahead[number] + self._shared_room())
        while count < len(records) and self._ahead[number] < limit:
            self._ahead[number] += (weight := _weight(records[count].size))
            self._uncommitted[number] += weight
            count += 1
        if count:
            self._let_out_at = clock.monotonic()
        return count

    def note_committed(self, number: int, sizes: Sequence[int]) -> None:
        self._uncommitted[number] -= sum(map(_weight, sizes))

    def note_opened(self, number: int) -> None:
        self._uncommitted[number] = 0

    async def watch(self) -> None:
        """Runs until cancelled. It asks Kafka nothing while the lane is idle."""
        partitions: list[TopicPartition] = []
        while True:
            due = clock.monotonic() + _ROUND_SECONDS
            await asyncio.sleep(_ROUND_SECONDS)
            self._adapt(clock.monotonic() - due)
            if full := {number for number, count in self._ahead.items() if count and self._is_counted_out(number)}:
                with suppress(KafkaError, OSError, TimeoutError, Unreachable):
                    partitions = partitions or await self._cluster.partitions_named(self._names)
                    await self._measure([partition for partition in partitions if partition.partition in full])

    def _is_full(self, number: int) -> bool:
        return self._ahead[number] > self._window * 3 // 4

    def _is_counted_out(self, number: int) -> bool:
        """Whether a fresh count could give it room. Counting costs CPU too."""
        return self._is_full(number) or (self._shared_room() < _PORTION and not self._is_short_of_cpu)

    def _shared_room(self) -> float:
        now = clock.monotonic()
        if all(now - cpu.live_at >= _LIVE_SECONDS for cpu in self._cpus):
            return math.inf
        room = 0 if self._is_short_of_cpu else self._shared_window - self._ahead.total()
        return max(room, _PORTION) if now - self._let_out_at > _LONGEST_REST_SECONDS else room

    @property
    def _is_short_of_cpu(self) -> bool:
        return self._lateness > _MOST_LATENESS_SECONDS or sum(cpu.backlog for cpu in self._cpus) > _SHORT_QUEUE

    def _adapt(self, lateness: float) -> None:
        """The shared window grows while bulk work waits for models, and shrinks when the CPU is short."""
        self._lateness += (lateness - self._lateness) / 4
        if self._is_short_of_cpu:
            self._shared_window = max(_LEAST_SHARED, self._shared_window * 3 // 4)
        elif self._shared_room() < _PORTION:
            self._shared_window += 1 + self._shared_window // 32

    async def _measure(self, partitions: list[TopicPartition]) -> None:
        # In this order, a record that moves on meanwhile is counted twice rather than not at all.
        ahead = Counter({partition.partition: self._uncommitted[partition.partition] for partition in partitions})
        for partition, lag in (await self._cluster.lag_of(partitions)).items():
            ahead[partition.partition] += lag
        for number, count in ahead.items():
            self._ahead[number] = count


def _weight(size: int) -> int:
    return 1 + size // _BYTES_A_RECORD
