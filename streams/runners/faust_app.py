"""The Faust app. Faust joins the group and delivers records; it never acknowledges, commits or produces.

This is the only module that touches Faust, and it overrides parts that are private. The reasons:

- Faust acknowledges a record when its agent raises or cannot decode it, and can commit past an unfinished one.
  So topics have `acks=False`, nothing is decoded here, and owners commit offsets in their own transactions.
- Faust reads uncommitted records, so we build its consumer.
- Pausing a partition, and every rebalance, drops records that were already fetched. So each fetch names the
  offset that the owner expects next, and an event is a whole `FetchedBatch` of a partition: a dropped one leaves
  no gap, because it is simply fetched again. That also spares Faust's cost of about 250 µs an event.
- A consumer that stops fetching leaves its group, which a long outage must not cause. So the app reports
  to the consumer, once a second, that its event loop is alive.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import faust
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from factmill.agents.core.records import Record
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.assignor import StickyAssignor
from factmill.streams.kafka.cluster import Offsets, to_record
from factmill.streams.kafka.connection import new_consumer
from factmill.streams.runtime.supervisor import PartitionSupervisor

# The longest that an owner with room again waits to be fetched for.
_FETCH_MS = 50
_FETCH_RECORDS = 250
_FETCH_BYTES = 512 * 1024
_REBALANCE_SECONDS = 30
# How long the event loop may hang before the worker leaves its group.
POLL_SECONDS = 300


@dataclass(frozen=True, slots=True)
class FetchedBatch:
    """Every committed record from `start` up to `end`. It is empty if only transaction markers lie there."""

    partition: TopicPartition
    start: int
    end: int
    records: Sequence[Record]


class _ConsumerThread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    """Runs on a thread of its own, so that a busy worker still sends heartbeats."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._positions: Offsets = {}
        # Odd during a rebalance, which moves the consumer's positions behind our back.
        self._epoch = 1

    def _create_worker_consumer(self, transport: Any) -> Any:
        settings: Settings = self.app.settings
        return new_consumer(
            settings,
            group_id=settings.consumer_group,
            group_instance_id=settings.worker_id,
            partition_assignment_strategy=[StickyAssignor()],
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(settings.session_timeout * 100),
            rebalance_timeout_ms=_REBALANCE_SECONDS * 1000,
            max_poll_interval_ms=POLL_SECONDS * 1000,
            max_partition_fetch_bytes=_FETCH_BYTES,
            metadata_max_age_ms=30_000,
        )

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self._epoch |= 1
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._positions.clear()
        self._epoch = (self._epoch | 1) + 1
        await super().on_partitions_assigned(assigned, generation_id)

    async def fetch(self, wanted: Offsets) -> list[FetchedBatch] | KafkaError:
        """Returns its error: one that is raised here kills the thread."""
        epoch = self._epoch
        try:
            return await self._fetch(wanted)
        except KafkaError as error:
            return error if epoch == self._epoch and not error.retriable else []

    async def _fetch(self, wanted: Offsets) -> list[FetchedBatch]:
        consumer, epoch = self._ensure_consumer(), self._epoch
        assigned = consumer.assignment() if epoch % 2 == 0 else ()
        if not (wanted := {partition: offset for partition, offset in wanted.items() if partition in assigned}):
            await asyncio.sleep(_FETCH_MS / 1000)
            return []
        for partition, offset in wanted.items():
            if self._positions.pop(partition, None) != offset:
                consumer.seek(partition, offset)
        fetched = await consumer.getmany(*wanted, timeout_ms=_FETCH_MS, max_records=_FETCH_RECORDS)
        if epoch != self._epoch:
            return []
        ends = {partition: await consumer.position(partition) for partition in wanted}
        self._positions |= ends
        return [
            FetchedBatch(partition, wanted[partition], end, [to_record(read) for read in fetched.get(partition, ())])
            for partition, end in ends.items()
            if end > wanted[partition]
        ]

    async def stay_in_group(self, rejoin: bool) -> None:
        consumer = self._ensure_consumer()
        with consumer._subscription.fetch_context():
            if rejoin and self._epoch % 2 == 0:
                consumer._coordinator.request_rejoin()


class _Consumer(driver.Consumer):  # type: ignore[misc]
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Owners' checkpoints say where to read, not the group's offsets."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report every partition that it does not commit as stuck."""

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> dict[TP, list[ConsumerRecord]]:
        app: FaustApp = self.app
        await app.until_delivered()
        batches = await self._thread.call_thread(self._thread.fetch, app.supervisor.wanted())
        if isinstance(batches, KafkaError):
            app.supervisor.fetch_failed(batches)
            return {}
        app.expect(len(batches))
        # Offset 0, since Faust would drop an event whose offset is below that of the one before.
        return {
            TP(*batch.partition): [ConsumerRecord(*batch.partition, 0, 0, 0, None, batch, None, 0, 0, ())]
            for batch in batches
        }


class _Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _Consumer


class _Undecoded(faust.Schema):  # type: ignore[misc]
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _NoTables(TableManager):  # type: ignore[misc]
    async def on_start(self) -> None:
        """Faust would first wait a second for tables to be declared."""
        await self._update_channels()
        await self.recovery.start()


class _NoProducer(faust.App.BootStrategy):  # type: ignore[misc]
    enable_kafka_producer = False
    enable_sensors = False


class FaustApp(faust.App):  # type: ignore[misc]
    """Good for one start. `halt` is called with any error that must end the process."""

    BootStrategy = _NoProducer

    def __init__(
        self, settings: Settings, supervisor: PartitionSupervisor, halt: Callable[[BaseException], None]
    ) -> None:
        super().__init__(
            "factmill",
            loop=asyncio.get_running_loop(),
            datadir=settings.data_dir,
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            key_serializer="raw",
            TableManager=_NoTables,
        )
        self.settings = settings
        self.supervisor = supervisor
        self.halt = halt
        self._undelivered = 0
        self._delivered = asyncio.Event()
        for name in supervisor.topics:
            self.agent(self.topic(name, schema=_Undecoded(), acks=False), name=name)(self._hand_over)
        self.on_rebalance_complete.connect(self._assigned)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def _hand_over(self, batches: AsyncIterator[FetchedBatch]) -> None:
        async for batch in batches:
            self.supervisor.deliver(batch.partition, batch.start, batch.end, batch.records)
            self.expect(self._undelivered - 1)

    def expect(self, count: int) -> None:
        self._undelivered = count
        (self._delivered.clear if count > 0 else self._delivered.set)()

    async def until_delivered(self) -> None:
        """Asking owners what they want before they have the last fetch would fetch it twice."""
        if self._undelivered > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._delivered.wait(), 1)

    async def _assigned(self, *_: Any, **__: Any) -> None:
        try:
            await self.supervisor.assign({TopicPartition(*partition) for partition in self.consumer.assignment()})
        except Exception as error:
            self.halt(error)

    async def stay_in_group(self) -> None:
        thread = self.consumer._thread
        await thread.call_thread(thread.stay_in_group, self.supervisor.needs_assignment)

    async def crash(self, reason: BaseException) -> None:
        """Faust would log the error and restart, or idle."""
        self.halt(reason)

    def raise_if_crashed(self) -> None:
        if reason := self.crash_reason:
            raise reason

    def _on_rebalance_when_stopped(self) -> None:
        """Faust would close the connections here, and the group would wait out our session."""
