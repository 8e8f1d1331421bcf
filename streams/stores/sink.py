"""Keeps a store in step with the topics.

The store holds the offsets, and moves them in the transaction that writes the data, on condition that nobody else has
moved them. So a crash loses and doubles nothing, and any number of writers are safe. Kafka's consumer group only shares
the partitions out, so that they do not repeat each other's work.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import IllegalStateError, KafkaError, OffsetOutOfRangeError

from factmill.agents.core import clock
from factmill.agents.core.embedding import Embedder
from factmill.schemas import SetupError
from factmill.schemas.errors import Overtaken, StoreUnavailable
from factmill.schemas.topics import COMPACTED
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster, Offsets, to_record
from factmill.streams.kafka.connection import Unreachable, connected, new_consumer
from factmill.streams.kafka.topics import TOMBSTONE_SECONDS, ensure_topics
from factmill.streams.messages.records import Published
from factmill.streams.stores.address import store_address
from factmill.streams.stores.changes import STORED_TOPICS
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Position
from factmill.streams.stores.filling import RECORDS_IN_A_WRITE, embed_some, write_records

log = structlog.get_logger()

_POLL_MS = 100
_LONGEST_PAUSE_SECONDS = 10
# An idle sink stores its positions this often, to show that it has missed no tombstone.
_TOUCH_SECONDS = 3600
_IDLE_CHORES_SECONDS = 5
_REPORT_SECONDS = 5
_STOPPING_SECONDS = 5
_REBUILD = "Run `factmill sink --rebuild` to empty it and read the topics again, or use another FACTMILL_STORE."


class Feed:
    """Copies records from the topics to one store."""

    def __init__(self, cluster: Cluster, connection: Connection) -> None:
        self._cluster = cluster
        self._connection = connection
        self._topics = {cluster.settings.topic_name(topic): topic for topic in STORED_TOPICS}
        # The store's offsets, as this writer last saw them, for the partitions that its consumer is in step with.
        self._stored: Offsets = {}
        self._touched_at = clock.monotonic()

    async def open(self) -> str:
        """Checks that the store belongs to these topics, and returns the name of its sinks' consumer group."""
        cluster, prefix = self._cluster, self._cluster.settings.pipeline_prefix
        await ensure_topics(cluster, STORED_TOPICS)
        source = f"the topics {prefix}* of the cluster {(await cluster.admin.describe_cluster())['cluster_id']}"
        if (found := await self._connection.run(lambda store: store.setting("source", source))) != source:
            raise SetupError(f"The store {self._connection.address} was filled from {found}, not {source}. {_REBUILD}")
        identifier = await self._connection.run(lambda store: store.setting("id", uuid.uuid4().hex))
        return f"{prefix}factmill-sink-{identifier}"

    async def ends(self) -> Offsets:
        return await self._cluster.ends(await self._cluster.partitions(*STORED_TOPICS))

    async def lag(self, ends: Offsets) -> int:
        stored = await self._connection.run(lambda store: store.positions())
        return sum(max(0, end - stored[p].offset) if p in stored else end for p, end in ends.items())

    async def catch_up(self, ends: Offsets) -> None:
        """Reads every partition up to these offsets, outside any consumer group."""
        settings = self._cluster.settings
        async with connected(new_consumer(settings), settings) as consumer:
            consumer.assign(list(ends))
            self.forget_places()
            while await self.lag(ends):
                await self.copy(consumer, timeout_ms=20)

    async def report_places(self, consumer: AIOKafkaConsumer) -> None:
        """Commits the store's offsets to Kafka too, where only the tools that show a group's lag read them."""
        if self._stored:
            with suppress(KafkaError, TimeoutError):
                await asyncio.wait_for(consumer.commit(dict(self._stored)), _REPORT_SECONDS)

    def forget_places(self) -> None:
        self._stored = {}

    async def copy(self, consumer: AIOKafkaConsumer, *, timeout_ms: int) -> int:
        """Writes one fetch, and returns the number of its records."""
        try:
            if unplaced := consumer.assignment() - self._stored.keys():
                await self._place(consumer, unplaced)
            if not (stored := self._stored):
                await asyncio.sleep(timeout_ms / 1000)
                return 0
            fetched = await consumer.getmany(*stored, timeout_ms=timeout_ms, max_records=RECORDS_IN_A_WRITE)
            # Positions, rather than the last records' offsets, since a partition may end in transaction markers.
            reached = {partition: await consumer.position(partition) for partition in stored}
            if stored is not self._stored:
                return 0
            records = [Published(self._topics[r.topic], to_record(r)) for batch in fetched.values() for r in batch]
            await self._write(records, reached)
        except (Overtaken, IllegalStateError, OffsetOutOfRangeError):
            # Another writer has been here, a partition has moved, or records have expired. The store says what is next.
            self.forget_places()
            return 0
        return len(records)

    async def _write(self, records: list[Published], reached: Offsets) -> None:
        stored, now = self._stored, round(clock.unix_time() * 1000)
        if is_due := clock.monotonic() - self._touched_at > _TOUCH_SECONDS:
            self._touched_at = clock.monotonic()
        moves = {
            (partition.topic, partition.partition): (stored[partition], Position(offset, now))
            for partition, offset in reached.items()
            if offset != stored[partition] or is_due
        }
        if moves:
            await self._connection.run(partial(write_records, records=records, moves=moves))
            stored.update(reached)

    async def _place(self, consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]) -> None:
        stored = self._stored
        positions = await self._connection.run(lambda store: store.positions())
        starts, ends = await self._cluster.starts(partitions), await self._cluster.ends(partitions)
        for partition in partitions:
            if position := positions.get(partition):
                await self._check(partition, position, starts[partition], ends[partition])
            consumer.seek(partition, position.offset if position else starts[partition])
            stored[partition] = position.offset if position else 0

    async def _check(self, partition: TopicPartition, position: Position, start: int, end: int) -> None:
        """A store that has missed records may have missed a retraction, and would keep its text for ever."""
        store = f"The store {self._connection.address}"
        if position.offset > end:
            raise SetupError(f"{store} is ahead of {partition.topic}, which must have been deleted. {_REBUILD}")
        expired = (clock.unix_time() - TOMBSTONE_SECONDS) * 1000
        has_missed = position.offset < start
        if self._topics[partition.topic] in COMPACTED and position.stored_at < expired and position.offset < end:
            following = await self._cluster.first_record(partition, max(position.offset, start), end)
            has_missed |= not following or following.offset > position.offset or following.timestamp_ms < expired
        if has_missed:
            raise SetupError(
                f"{store} was away for longer than {partition.topic} keeps its records, so it may hold text that has "
                f"been forgotten since. {_REBUILD} `factmill replay` then brings back the turns that have expired."
            )


class Sink:
    """`await Sink(settings).run()`. An outage of the store or of Kafka holds it; a wrong set-up raises SetupError."""

    def __init__(self, settings: Settings, *, embedder: Embedder | None = None) -> None:
        self.settings = settings
        self._embedder = embedder
        self._stopping = asyncio.Event()
        self._has_started = False
        self._pause = 0.0

    def stop(self) -> None:
        self._stopping.set()

    async def run(self, *, rebuild: bool = False, follow: bool = True) -> None:
        """`rebuild` empties the store first. Without `follow`, it returns once it has stored what the topics hold."""
        async with Connection(self.settings, create=True, embedder=self._embedder) as connection:
            while not self._stopping.is_set():
                try:
                    await connection.run(lambda store: store.use_embedder(connection.embedder.name))
                    async with Cluster.connect(self.settings) as cluster:
                        if rebuild and not self._has_started:
                            await connection.run(lambda store: store.clear())
                        self._has_started = True
                        await (self._follow if follow else self._catch_up)(Feed(cluster, connection), connection)
                        return
                except (StoreUnavailable, Unreachable, KafkaError) as error:
                    if not follow or not self._passes(error):
                        raise
                    self._pause = min(2 * self._pause or 0.25, _LONGEST_PAUSE_SECONDS)
                    log.warning("the sink is waiting", reason=str(error), retry_in=self._pause)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._stopping.wait(), self._pause)

    def _passes(self, error: Exception) -> bool:
        if isinstance(error, KafkaError):
            return bool(error.retriable)
        # As for a worker, a broker that has never answered is more likely a wrong address than an outage.
        return self._has_started or isinstance(error, StoreUnavailable)

    async def _catch_up(self, feed: Feed, connection: Connection) -> None:
        await feed.open()
        await feed.catch_up(await feed.ends())
        while not self._stopping.is_set() and await embed_some(connection):
            pass
        await connection.run(lambda store: store.finish_maintenance())

    async def _follow(self, feed: Feed, connection: Connection) -> None:
        settings = self.settings
        consumer = new_consumer(
            settings,
            group_id=await feed.open(),
            # Only until `Feed` has moved a new partition to the store's offset.
            auto_offset_reset="earliest",
            session_timeout_ms=round(settings.session_timeout * 1000),
            heartbeat_interval_ms=round(settings.session_timeout * 100),
        )
        async with connected(consumer, settings):
            consumer.subscribe([settings.topic_name(topic) for topic in STORED_TOPICS], listener=_Rebalances(feed))
            log.info("the sink is running", store=str(connection.address))
            embedded, chores_at, report_at = 0, 0.0, 0.0
            while not self._stopping.is_set():
                copied = await feed.copy(consumer, timeout_ms=0 if embedded else _POLL_MS)
                if copied or embedded or clock.monotonic() > chores_at:
                    await connection.run(lambda store: store.maintain())
                    # Vectors cost far more than rows, so under load they wait, and rows and words keep up.
                    embedded = await embed_some(connection) if copied < RECORDS_IN_A_WRITE // 4 else 1
                    chores_at, self._pause = clock.monotonic() + _IDLE_CHORES_SECONDS, 0
                if clock.monotonic() > report_at:
                    await feed.report_places(consumer)
                    report_at = clock.monotonic() + _REPORT_SECONDS


@asynccontextmanager
async def sink_beside(settings: Settings) -> AsyncIterator[None]:
    """Runs a sink in the background. If it cannot go on, it says why, and whatever runs beside it is not disturbed."""
    # A mistyped setting is told at once, before anything starts.
    store_address(settings)
    sink = Sink(settings)

    async def run() -> None:
        try:
            await sink.run()
        except Exception as error:
            reason = str(error) if isinstance(error, SetupError) else repr(error)
            log.error("the sink has stopped, so the store is no longer kept up", reason=reason)

    task = asyncio.create_task(run())
    try:
        yield
    finally:
        sink.stop()
        await asyncio.wait([task], timeout=_STOPPING_SECONDS)
        task.cancel()


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._feed.forget_places()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._feed.forget_places()
