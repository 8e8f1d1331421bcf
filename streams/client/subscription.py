"""Reading output topics as typed messages."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, Self, TypeVar, cast

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from factmill.agents.core import clock
from factmill.agents.core.records import ORIGIN_HEADER, Headers
from factmill.schemas import ErrorCode, Message, RecordError, Topic
from factmill.schemas.decoding import decode, validate
from factmill.streams.client.errors import kafka_errors
from factmill.streams.kafka.cluster import Cluster, Offsets
from factmill.streams.kafka.connection import connect, disconnect, new_consumer
from factmill.streams.kafka.topics import ensure_topics
from factmill.streams.messages.types import OUTPUT_TOPICS, OUTPUT_TYPES

MessageT_co = TypeVar("MessageT_co", bound=Message, covariant=True)

_COMMIT_SECONDS = 1


@dataclass(frozen=True)
class Update(Generic[MessageT_co]):
    """One record of an output topic. A `value` of None is a tombstone: delete what `key` names."""

    topic: Topic
    key: str
    value: MessageT_co | None
    partition: int
    offset: int
    headers: Headers

    @property
    def origin(self) -> str | None:
        """The `topic:partition:offset` of the input that caused it."""
        origin = dict(self.headers).get(ORIGIN_HEADER)
        return origin.decode(errors="replace") if origin else None


class Subscription(Generic[MessageT_co]):
    """An iterator of updates, for one task. An update counts as finished when the next one is asked for."""

    def __init__(
        self,
        cluster: Cluster,
        types: Sequence[type[MessageT_co]],
        register: set["Subscription[Message]"],
        *,
        consumer_group: str | None,
        from_start: bool,
        follow: bool,
    ) -> None:
        if not types or not all(kind in OUTPUT_TOPICS for kind in types):
            raise TypeError(f"Subscribe to one or more of {', '.join(kind.__name__ for kind in OUTPUT_TOPICS)}.")
        if consumer_group == cluster.settings.consumer_group:
            raise ValueError(f"{consumer_group} is the workers' consumer group. Choose another name.")
        self._cluster = cluster
        self._topics = {cluster.settings.topic_name(OUTPUT_TOPICS[kind]): OUTPUT_TOPICS[kind] for kind in types}
        self._register = register
        self._group = consumer_group
        self._from_start = from_start
        self._follow = follow
        self._consumer: AIOKafkaConsumer | None = None
        self._closed = False
        self._assigned = False
        self._ends: Offsets = {}
        self._in_hand: Offsets = {}
        self._finished: Offsets = {}
        self._committed_at = clock.monotonic()

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update[MessageT_co]:
        self._finish()
        with kafka_errors():
            while not self._closed:
                consumer = await self._open()
                if clock.monotonic() - self._committed_at > _COMMIT_SECONDS:
                    await self._commit_finished()
                # One at a time: what waits in aiokafka's buffer is dropped if its partition moves.
                fetched = await consumer.getmany(timeout_ms=100, max_records=1)
                for partition, [record] in fetched.items():
                    if self._follow or record.offset < self._ends.get(partition, 0):
                        self._in_hand = {partition: record.offset + 1}
                        return self._update(record)
                    consumer.pause(partition)
                if not self._follow and await self._has_caught_up(consumer):
                    await self.close()
        raise StopAsyncIteration

    async def commit(self) -> None:
        """Says that the latest update is finished too, and stores the consumer group's place now."""
        self._finish()
        with kafka_errors():
            await self._commit_finished()

    async def close(self) -> None:
        """Commits what is finished. The latest update is not, unless `commit` was called."""
        self._closed = True
        self._register.discard(self)
        try:
            with kafka_errors():
                await self._commit_finished()
        finally:
            consumer, self._consumer = self._consumer, None
            if consumer is not None:
                await disconnect(consumer)

    async def _open(self) -> AIOKafkaConsumer:
        if self._consumer is None:
            cluster = self._cluster
            with kafka_errors():
                await ensure_topics(cluster, self._topics.values())
                self._ends = await cluster.ends(await cluster.partitions(*self._topics.values()))
                consumer = new_consumer(cluster.settings, group_id=self._group, auto_offset_reset="earliest")
                self._consumer = consumer
                self._register.add(self)
                await connect(consumer, cluster.settings)
                if self._group:
                    consumer.subscribe(list(self._topics), listener=_Rebalances(self))
                else:
                    consumer.assign(list(self._ends))
                    await self._take(self._ends)
        return self._consumer

    async def _take(self, partitions: Collection[TopicPartition]) -> None:
        if not self._from_start and (consumer := self._consumer):
            for partition in partitions:
                if not self._group or await consumer.committed(partition) is None:
                    self._finished[partition] = self._ends.get(partition, 0)
                    consumer.seek(partition, self._finished[partition])
        self._assigned = True

    async def _give_up(self) -> None:
        self._assigned = False
        await self._commit_finished()
        self._in_hand, self._finished = {}, {}

    def _finish(self) -> None:
        self._finished |= self._in_hand
        self._in_hand = {}

    async def _commit_finished(self) -> None:
        self._committed_at = clock.monotonic()
        if self._group and self._consumer and (finished := dict(self._finished)):
            # If the partitions have moved, their new reader repeats these updates.
            with suppress(CommitFailedError, IllegalStateError):
                await self._consumer.commit(finished)
            self._finished = dict(self._finished.items() - finished.items())

    async def _has_caught_up(self, consumer: AIOKafkaConsumer) -> bool:
        # By position, since a partition may end in transaction markers, which are never returned.
        with suppress(IllegalStateError):
            behind = [p for p in consumer.assignment() if await consumer.position(p) < self._ends.get(p, 0)]
            return self._assigned and not behind
        return False

    def _update(self, record: ConsumerRecord) -> Update[MessageT_co]:
        topic = self._topics[record.topic]
        try:
            value = None if record.value is None else validate(OUTPUT_TYPES[topic], decode(record.value))
        except RecordError as error:
            place = f"{record.topic}:{record.partition}:{record.offset}"
            raise RecordError(ErrorCode.INVALID_ARGUMENT, f"{place} cannot be read: {error}") from None
        key = (record.key or b"").decode(errors="replace")
        return Update(topic, key, cast(MessageT_co | None, value), record.partition, record.offset, record.headers)


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, subscription: Subscription[Message]) -> None:
        self._subscription = subscription

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        await self._subscription._give_up()

    async def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        await self._subscription._take(assigned)
