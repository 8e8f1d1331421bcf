"""The owner of one partition: it opens the state, admits records, and commits what they led to."""

import asyncio
import uuid
from collections import deque
from collections.abc import AsyncGenerator, Coroutine, Sequence
from contextlib import aclosing, suppress
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from factmill.agents.core import clock
from factmill.agents.core.records import Record
from factmill.agents.core.state import Layer
from factmill.schemas import ErrorCode, RecordError, SetupError, Topic
from factmill.schemas.topics import BULK
from factmill.streams.archive import history
from factmill.streams.kafka.topics import TopicLayout
from factmill.streams.messages.records import group_key
from factmill.streams.runtime.admissions import Admissions
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.scheduler import Scheduler
from factmill.streams.runtime.settling import Settlement
from factmill.streams.runtime.stage import Stage
from factmill.streams.runtime.transactions import Transactions
from factmill.streams.runtime.worker_context import WorkerContext
from factmill.streams.state.cache import CacheError, DiskFull, StateCache
from factmill.streams.state.checkpoint import CHECKPOINT_KEY, STATE_VERSION, Checkpoint, Progress
from factmill.streams.state.packing import pack
from factmill.streams.state.restore import restore

_ROOM_SECONDS = 0.1
# Records written in one transaction, unless a single settlement has more.
_MOST_WRITES = 5000
_PACKED_IN_A_TURN = 200
# With this many settlements uncommitted, the next transaction starts without a pause.
_HURRY_FROM = 500
# Admission stops at either of these. More may wait where the batches of many groups need them.
_MOST_WAITING = 500
_MOST_UNCOMMITTED = 2000


class Owner:
    """Lives for one `run`. After any error nothing in memory is trusted: a new owner opens from Kafka."""

    def __init__(self, worker: WorkerContext, layout: TopicLayout, stage: Stage, partition: TopicPartition) -> None:
        self.stage = stage
        self._worker = worker
        self._cluster = cluster = worker.cluster
        self._layout = layout
        self._partition = partition
        self._state = TopicPartition(cluster.settings.state_topic_name(stage.agent.topic), partition.partition)
        self._pacer = worker.pacer if stage.agent.topic is BULK else None
        self._scheduler: Scheduler | None = None
        # Fetched, and not yet let out by the pacer: the end of their range, and the records.
        self._held: tuple[int, Sequence[Record]] | None = None
        # Of the archive and of tails.
        self._readers: set[asyncio.Task[None]] = set()
        self._settled: deque[Settlement] = deque()
        self._queued_count = self._committed_count = 0
        self._ready = asyncio.Event()
        self._committed = asyncio.Event()
        self._watermark = self._purged = self._trimmed = 0
        self._stopping = False

    @property
    def is_open(self) -> bool:
        return self._scheduler is not None

    @property
    def watermark(self) -> int:
        """The lowest offset that is not yet committed as finished."""
        return self._watermark

    @property
    def position(self) -> int:
        """The next offset to be admitted, once the partition is open."""
        return self._progress.position

    @property
    def first_unread(self) -> int:
        """The agent has seen every record before this offset."""
        return min([self.position, *self._progress.tails.values()])

    @property
    def oldest_unfinished_ms(self) -> int | None:
        return self._admissions.oldest_ms if self.is_open else None

    @property
    def hold(self) -> str | None:
        return self.stage.errors.hold if self.stage.errors else None

    def wants(self) -> int | None:
        """The offset to fetch from, or None while there is no room or the archive is being read."""
        return offset if (offset := self._next_offset()) is not None and offset >= self._trimmed else None

    def _next_offset(self) -> int | None:
        """What the pacer held back is admitted first."""
        if self._scheduler is None or self._stopping:
            return None
        full = (
            self._scheduler.waiting >= max(_MOST_WAITING, self._scheduler.needed_for_batches)
            or (self._pacer and not self._pacer.has_room(self._partition.partition))
            or len(self._settled) >= _MOST_UNCOMMITTED
            or self._admissions.is_full
        )
        if self._held and not full:
            self.take(self._progress.position, *self._held)
            return None
        return None if full else self._progress.position

    def _is_full(self) -> bool:
        """A paused group's tail takes no memory, but it keeps finished records from being deleted."""
        gate = self.stage.agent.gate
        return self._admissions.is_full or (gate is not None and self._admissions.would_fill(gate.paused))

    def take(self, start: int, end: int, records: Sequence[Record]) -> None:
        """Admits all that lies between two offsets. Anything but the very next range is dropped, and read again."""
        if self._scheduler is None or self._stopping or start != self._progress.position:
            return
        self._held = None
        if self._pacer and (count := self._pacer.let_out(self._partition.partition, records)) < len(records):
            self._held = (end, records[count:])
            records, end = records[:count], records[count].offset
        finished = self._admissions.take(records, end)
        if self._pacer:
            self._pacer.note_committed(self._partition.partition, [record.size for record in finished])
        if len(finished) == len(records):
            self._ready.set()

    def review(self, group_id: str) -> None:
        if self._scheduler:
            self._scheduler.review(group_id)

    def set_aside(self, offset: int) -> None:
        if self._scheduler and offset >= self._watermark:
            self._scheduler.set_aside(offset, RecordError(ErrorCode.TIMEOUT, "an operator set it aside"))

    def abort(self, error: Exception) -> None:
        """Has `run` raise this."""
        if self._scheduler and not self._scheduler.failure.done():
            self._stopping = True
            self._scheduler.failure.set_result(error)

    async def run(self) -> None:
        """Returns after `stop`; raises if the partition must be opened afresh."""
        settings = self._cluster.settings
        transactions = Transactions(settings, self._layout, self._partition, self._state)
        cache = None
        try:
            await transactions.fence()
            name = f"{self._state.topic}-{self._state.partition}"
            cache = StateCache(settings.data_dir / "state", name, self._worker.seal, self._worker.recent)
            await self._open(transactions, cache)
            if self.position < self._trimmed:
                self._start_reader(self._read_archive())
            await self._commit_until_stopped(transactions, cache)
        except CacheError as error:
            if cache and not isinstance(error, DiskFull):
                cache.clear()
            raise
        finally:
            scheduler, self._scheduler = self._scheduler, None
            await cancel_and_wait(self._readers)
            if scheduler:
                await scheduler.close()
            if cache:
                cache.close()
            await transactions.close()

    async def stop(self, grace: float) -> None:
        """Lets running calls finish, and has `run` commit them and return."""
        self._stopping = True
        if scheduler := self._scheduler:
            await scheduler.wind_down(grace)
            await cancel_and_wait(self._readers)
            await scheduler.close()
            if not scheduler.failure.done():
                scheduler.failure.cancel()

    async def purge(self) -> None:
        """Deletes an internal topic's finished records, which hold users' text and are never read again.

        Raises SetupError if this user may not.
        """
        if self.is_open and self.stage.agent.topic.is_internal and self._purged < (watermark := self._watermark):
            with suppress(KafkaError):
                await self._cluster.delete_before({self._partition: watermark})
                self._purged = watermark

    async def _open(self, transactions: Transactions, cache: StateCache) -> None:
        cluster, partition = self._cluster, self._partition
        checkpoint = await restore(cluster, self._state, cache, self._worker.seal)
        self._trimmed = first = start = (await cluster.starts([partition]))[partition]
        if self.stage.agent.topic.is_input and (checkpoint.watermark if checkpoint else 0) < start:
            first = (await history.earliest(cluster, [partition]))[partition]
        if checkpoint is None:
            checkpoint = Checkpoint(version=STATE_VERSION, lineage=uuid.uuid4().hex, frontier=first, sealed=True)
        elif checkpoint.watermark < first or checkpoint.frontier > await self._end():
            # A newer owner could have got ahead meanwhile. If one has, this commit fails instead.
            await transactions.commit(checkpoint)
            raise _expired(partition, checkpoint.watermark)
        if checkpoint.watermark and partition not in await cluster.committed():
            # Kafka drops a group's offsets after a week with no worker, and waiting for the pipeline goes by them.
            await transactions.commit(checkpoint)
        await self._worker.lookout.before_opening(self._partition, checkpoint.watermark)
        self._progress, cache.has_keyed_ids = Progress(checkpoint), checkpoint.sealed
        self._watermark, self._purged = checkpoint.watermark, start
        if self._pacer:
            self._pacer.note_opened(self._partition.partition)
        self._uncommitted = Layer(cache)
        self._admissions = Admissions(
            self._progress,
            self.stage.group_room,
            self._submit,
            self._may_leave,
            on_tail=lambda scope: self._start_reader(self._admissions.read_tail(scope, self._read_again)),
        )
        self._scheduler = Scheduler(
            self.stage, self._uncommitted, limit=self._limit, keep=self._keep, is_full=self._is_full
        )
        for offset in self._worker.lookout.set_aside[self._partition]:
            self.set_aside(offset)
        self._scheduler.failure.add_done_callback(lambda _: self._ready.set())

    def _submit(self, record: Record) -> None:
        assert self._scheduler is not None
        self._scheduler.submit(history.as_grouped(record, self._worker.manifest))

    def _may_leave(self, record: Record) -> bool:
        """The archive is too slow to read twice. And a producer's key may hold only a part of a group."""
        if self._pacer or record.offset < self._trimmed:
            return False
        return not self.stage.agent.topic.is_input or (bool(record.key) and record.key == group_key(record.value))

    def _start_reader(self, reading: Coroutine[Any, Any, None]) -> None:
        def note_end(task: asyncio.Task[None]) -> None:
            self._readers.discard(task)
            self._ready.set()
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.abort(error)

        self._readers.add(reader := asyncio.create_task(reading))
        reader.add_done_callback(note_end)

    def _read_again(self, start: int, end: int) -> AsyncGenerator[list[Record], None]:
        """Only what was trimmed before opening is looked for in the archive, so that nothing expires unnoticed."""
        span = {self._partition: start}, {self._partition: end}
        return history.read(self._cluster, *span) if start < self._trimmed else self._cluster.read(*span)

    async def _read_archive(self) -> None:
        """Admits what was trimmed from an input topic before this pipeline had read it."""
        async with aclosing(self._read_again(self.position, self._trimmed)) as fetches:
            async for records in fetches:
                while records and self._next_offset() is None:
                    await asyncio.sleep(_ROOM_SECONDS)
                if records:
                    self.take(self.position, records[-1].offset + 1, records)
        self.take(self.position, self._trimmed, [])

    async def _end(self) -> int:
        return (await self._cluster.ends([self._partition]))[self._partition]

    def _limit(self, topic: Topic | None) -> int:
        return self._layout.max_bytes[self._cluster.settings.topic_name(topic) if topic else self._state.topic]

    async def _keep(self, settlement: Settlement) -> None:
        self._uncommitted.changes.update(settlement.changes)
        self._settled.append(settlement)
        if settlement.finished:
            self._admissions.note_settled(settlement.offset)
        self._ready.set()
        # A job in many steps must not outrun the commits.
        self._queued_count = place = self._queued_count + 1
        while not settlement.finished and self._committed_count < place:
            self._committed.clear()
            await self._committed.wait()

    async def _commit_until_stopped(self, transactions: Transactions, cache: StateCache) -> None:
        assert self._scheduler is not None
        ended = self._scheduler.failure
        while True:
            await self._until_ready(cache)
            started = clock.monotonic()
            if self._settled or self._progress.watermark != self._watermark:
                await self._commit(transactions, cache)
            if self._settled:
                self._ready.set()
            elif ended.cancelled():
                return
            elif ended.done():
                raise ended.result()
            if len(self._settled) < _HURRY_FROM:
                await asyncio.sleep(started + self.stage.commit_interval - clock.monotonic())

    async def _until_ready(self, cache: StateCache) -> None:
        """Scrubs the cache in the first pause after a deletion."""
        if not self._ready.is_set():
            cache.scrub()
        await self._ready.wait()
        self._ready.clear()

    async def _commit(self, transactions: Transactions, cache: StateCache) -> None:
        batch, writes = [], 0
        while self._settled and writes < _MOST_WRITES:
            batch.append(settlement := self._settled.popleft())
            writes += len(settlement.outputs) + len(settlement.changes)
        finished = [settlement.offset for settlement in batch if settlement.finished]
        checkpoint = self._progress.finish(finished)
        changes = {key: value for settlement in batch for key, value in settlement.changes.items()}
        packed, stored = {}, {}
        for count, (key, value) in enumerate(changes.items(), 1):
            packed[key] = pack(key, value)
            stored[self._worker.seal.close(key) if checkpoint.sealed else key] = packed[key]
            if count % _PACKED_IN_A_TURN == 0:
                await asyncio.sleep(0)
        outputs = [output for settlement in batch for output in settlement.outputs]

        offset = await transactions.commit(checkpoint, outputs, stored)
        cache.write([*packed.items(), (CHECKPOINT_KEY, checkpoint.encode())], offset, changes)

        self._uncommitted.changes = {k: v for waiting in self._settled for k, v in waiting.changes.items()}
        self._watermark = checkpoint.watermark
        sizes = self._admissions.note_committed(finished)
        if self._pacer:
            self._pacer.note_committed(self._partition.partition, sizes)
        self._committed_count += len(batch)
        self._committed.set()
        self._worker.on_commit(self.stage.agent, batch)


def _expired(partition: TopicPartition, offset: int) -> SetupError:
    return SetupError(
        f"{partition.topic} partition {partition.partition} no longer has offset {offset}, which was not finished: "
        "retention has passed it, or the topic was made anew. Raise the topic's retention. To go on without the "
        "missing records, run `factmill skip-expired`."
    )
