"""Keeps one owner running for each partition that this worker has been assigned."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol

import structlog
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from factmill.agents.core import clock
from factmill.agents.core.records import Record
from factmill.streams.kafka.connection import DENIED, Unreachable, denied
from factmill.streams.kafka.topics import TopicLayout, ensure_pipeline
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.owner import Owner
from factmill.streams.runtime.stage import Stage
from factmill.streams.runtime.worker_context import WorkerContext
from factmill.streams.state.cache import CacheError, DiskFull

log = structlog.get_logger()

# What a broker's restart, a lost network or a newer owner can cause.
_PASSING = (KafkaError, OSError, TimeoutError, CacheError, Unreachable)
# Each reopening makes the whole group rebalance, and a disk does not empty in a second.
_DISK_FULL_PAUSE_SECONDS = 10
_TROUBLE_SHOWN_SECONDS = 30
# A partition that is being handed over admits nothing, so its groups must not wait for one group's backlog.
_HANDOVER_SECONDS = 1


class PartitionOwner(Protocol):
    """An `Owner`, which has the meaning of each member, or its stand-in while it runs in another process."""

    stage: Stage

    @property
    def is_open(self) -> bool: ...
    @property
    def watermark(self) -> int: ...
    @property
    def first_unread(self) -> int: ...
    @property
    def oldest_unfinished_ms(self) -> int | None: ...
    @property
    def hold(self) -> str | None: ...

    def wants(self) -> int | None: ...
    def take(self, start: int, end: int, records: Sequence[Record]) -> None: ...
    def review(self, group_id: str) -> None: ...
    def set_aside(self, offset: int) -> None: ...
    def abort(self, error: Exception) -> None: ...
    async def run(self) -> None: ...
    async def stop(self, grace: float) -> None: ...
    async def purge(self) -> None: ...


class PartitionSupervisor:
    def __init__(
        self,
        worker: WorkerContext,
        layout: TopicLayout,
        stages: Iterable[Stage],
        halt: Callable[[BaseException], None],
    ) -> None:
        self._worker = worker
        self._cluster = cluster = worker.cluster
        self.layout = layout
        self._stages = {cluster.settings.topic_name(stage.agent.topic): stage for stage in stages}
        self._halt = halt
        self._assigned: set[TopicPartition] | None = None
        self._runs: dict[TopicPartition, asyncio.Task[None]] = {}
        self._lock = asyncio.Lock()
        self._stopping = False
        # By topic, the last cause of a reopening that an operator must mend, and when it was.
        self._troubles: dict[str, tuple[str, float]] = {}
        # By chore, what stops no work but weakens a promise.
        self.warnings: dict[str, str] = {}
        self.reopenings = 0
        self.owners: dict[TopicPartition, PartitionOwner] = {}
        self.new_owner: Callable[[TopicLayout, Stage, TopicPartition], PartitionOwner] = partial(Owner, worker)

    @property
    def topics(self) -> list[str]:
        return list(self._stages)

    @property
    def warning(self) -> str | None:
        return next(iter(self.warnings.values()), None)

    @property
    def is_ready(self) -> bool:
        opened = {partition for partition, owner in self.owners.items() if owner.is_open}
        return self._assigned is not None and opened >= self._assigned and not self._stopping

    @property
    def needs_assignment(self) -> bool:
        """An owner has failed. Reopening at once could fence a rightful owner, so the group is asked first."""
        return not self._stopping and not self._lock.locked() and bool((self._assigned or set()) - self.owners.keys())

    def holds(self) -> dict[str, str]:
        """Why stages are not getting on, by the topic that each reads. The model's outages are not among them."""
        holds = {}
        for name, stage in self._stages.items():
            trouble, since = self._troubles.get(name, (None, 0))
            is_recent = clock.monotonic() - since < _TROUBLE_SHOWN_SECONDS
            held = (owner.hold for owner in self.owners.values() if owner.stage is stage)
            if reason := next(filter(None, held), None) or (is_recent and trouble):
                holds[str(stage.agent.topic)] = reason
        return holds

    async def assign(self, partitions: set[TopicPartition]) -> None:
        """Owners whose partitions come back carry on, running calls and all."""
        async with self._lock:
            if self._stopping:
                return
            self._assigned = partitions
            await self._cancel(self._runs.keys() - partitions)
            if any(p.partition >= self.layout.partitions[p.topic] for p in partitions):
                try:
                    self.layout = await ensure_pipeline(self._cluster, self._worker.topology)
                except _PASSING:
                    # The owners that are missing make the worker ask for its partitions again.
                    return
            for partition in partitions - self.owners.keys():
                self._open(partition)
            log.info("assigned", partitions=len(partitions))

    def _open(self, partition: TopicPartition) -> None:
        owner = self.owners[partition] = self.new_owner(self.layout, self._stages[partition.topic], partition)
        self._runs[partition] = asyncio.create_task(self._run(partition, owner))

    def wanted(self) -> dict[TopicPartition, int]:
        return {p: offset for p, owner in self.owners.items() if (offset := owner.wants()) is not None}

    def deliver(self, partition: TopicPartition, start: int, end: int, records: Sequence[Record]) -> None:
        if owner := self.owners.get(partition):
            owner.take(start, end, records)

    def fetch_failed(self, error: KafkaError) -> None:
        if isinstance(error, DENIED):
            self._halt(denied(error))
        elif isinstance(error, OffsetOutOfRangeError):
            # The owner may only be stale. Its successor finds out whether records have really expired.
            for partition in error.args[0].keys() & self.owners.keys():
                self.owners[partition].abort(error)
        else:
            log.warning("fetch failed", cause=type(error).__name__)

    async def reopen(self, partitions: Iterable[TopicPartition]) -> None:
        """Has their owners commit and end. Each partition's new one repeats the calls that were cut off."""
        owners = {self._runs[partition]: self.owners[partition] for partition in partitions if partition in self._runs}
        await asyncio.gather(*(owner.stop(_HANDOVER_SECONDS) for owner in owners.values()))
        if owners:
            await asyncio.wait(owners)

    async def stop(self, grace: float) -> None:
        self._stopping = True
        async with self._lock:
            await self._cancel([partition for partition, owner in self.owners.items() if not owner.is_open])
            await asyncio.gather(*(owner.stop(grace) for owner in self.owners.values()))
            await asyncio.gather(*self._runs.values(), return_exceptions=True)

    async def _cancel(self, partitions: Iterable[TopicPartition]) -> None:
        runs = {partition: self._runs[partition] for partition in partitions}
        await cancel_and_wait(runs.values())
        # A task that is cancelled before it starts never reaches its own clean-up.
        for partition in runs:
            self._drop(partition)

    def _drop(self, partition: TopicPartition) -> None:
        self.owners.pop(partition, None)
        self._runs.pop(partition, None)

    async def _run(self, partition: TopicPartition, owner: PartitionOwner) -> None:
        has_ended_well = False
        try:
            await owner.run()
            has_ended_well = True
        except DENIED as error:
            self._halt(denied(error))
        except _PASSING as error:
            self.reopenings += 1
            log.warning(
                "partition will be reopened",
                topic=partition.topic,
                partition=partition.partition,
                cause=str(error) if isinstance(error, CacheError) else type(error).__name__,
            )
            if isinstance(error, DiskFull):
                self._troubles[partition.topic] = str(error), clock.monotonic()
                await asyncio.sleep(_DISK_FULL_PAUSE_SECONDS)
        except Exception as error:
            self._halt(error)
        finally:
            self._drop(partition)
        # Nothing has cast doubt on the assignment, so the group is not asked.
        if has_ended_well and not self._stopping and partition in (self._assigned or ()):
            self._open(partition)
