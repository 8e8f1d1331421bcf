"""Questions to the cluster: which partitions exist, where they start and end, and how far workers have got."""

import asyncio
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.errors import KafkaError, TopicAuthorizationFailedError
from tenacity import retry, retry_if_exception, stop_after_delay, wait_exponential

from factmill.agents.core import clock
from factmill.agents.core.records import Record
from factmill.schemas import SetupError, Topic
from factmill.schemas.topics import BUILT_IN, INPUTS, Topology
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.admin import Admin
from factmill.streams.kafka.connection import Unreachable, connected, connection_options, new_consumer

Offsets = dict[TopicPartition, int]

_FIRST_LOOK_BACK = 16
_SILENCE_SECONDS = 5
# Long enough for a broker to restart.
_OUTAGE_SECONDS = 40

# Leaders and coordinators are briefly away after a topic is made or a broker restarts.
_patient = retry(
    retry=retry_if_exception(lambda error: isinstance(error, KafkaError) and error.retriable),
    wait=wait_exponential(0.05, 1),
    stop=stop_after_delay(60),
    reraise=True,
)


def to_record(read: ConsumerRecord) -> Record:
    return Record(read.topic, read.partition, read.offset, read.timestamp, read.key, read.value, read.headers)


def _distance(positions: Offsets, ends: Offsets) -> int:
    return sum(max(0, end - positions[partition]) for partition, end in ends.items())


@dataclass(frozen=True)
class Cluster:
    settings: Settings
    admin: Admin
    # Reads uncommitted, so that its end offsets are high watermarks, past any open transaction.
    _lookup: AIOKafkaConsumer

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator[Self]:
        async with (
            connected(Admin(**connection_options(settings)), settings) as admin,
            connected(new_consumer(settings, isolation_level="read_uncommitted"), settings) as lookup,
        ):
            yield cls(settings, admin, lookup)

    @_patient
    async def partition_counts(self, names: Iterable[str]) -> dict[str, int]:
        """Leaves out topics that do not exist yet."""
        return await self.admin.partition_counts(names)

    async def has_topic(self, name: str) -> bool:
        return name in await self.partition_counts([name])

    @_patient
    async def topology(self) -> Topology:
        """With the inputs of added agents, told by their state topics, so that commands need no plug-in."""
        start = self.settings.state_topic_name(Topic.WORK_FRAGMENTS).removesuffix(Topic.FRAGMENTS)
        names = sorted(name.removeprefix(start) for name in await self.admin.topic_names() if name.startswith(start))
        return Topology(tuple(Topic.input(name) for name in names if name not in INPUTS and "." not in name))

    async def partitions(self, *topics: Topic) -> list[TopicPartition]:
        return await self.partitions_named([self.settings.topic_name(topic) for topic in topics])

    async def partitions_named(self, names: Collection[str]) -> list[TopicPartition]:
        """Leaves out topics that do not exist yet."""
        counts = await self.partition_counts(names)
        return [TopicPartition(name, number) for name in names for number in range(counts.get(name, 0))]

    @_patient
    async def starts(self, partitions: Collection[TopicPartition]) -> Offsets:
        return dict(await self._lookup.beginning_offsets(list(partitions)))

    @_patient
    async def ends(self, partitions: Collection[TopicPartition]) -> Offsets:
        return dict(await self._lookup.end_offsets(list(partitions)))

    @_patient
    async def offsets_at(self, partitions: Collection[TopicPartition], time_ms: int) -> Offsets:
        """Of each partition's first record at or after that time, else its end."""
        ends = await self.ends(partitions)
        found = await self._lookup.offsets_for_times(dict.fromkeys(ends, time_ms))
        return {partition: found[partition].offset if found[partition] else end for partition, end in ends.items()}

    @_patient
    async def committed(self) -> Offsets:
        """Each partition's lowest unfinished offset."""
        offsets = await self.admin.list_consumer_group_offsets(self.settings.consumer_group)
        return {partition: stored.offset for partition, stored in offsets.items() if stored.offset >= 0}

    async def lag(self, *topics: Topic) -> Offsets:
        """Offsets left to finish. Transaction markers count, so this can exceed the number of records."""
        return await self.lag_of(partitions) if (partitions := await self.partitions(*topics)) else {}

    async def lag_of(self, partitions: Collection[TopicPartition]) -> Offsets:
        # In this order: whatever had been committed has reached the ends of the topics downstream.
        committed, ends = await self.committed(), await self.ends(partitions)
        return {p: max(0, end - committed.get(p, 0)) for p, end in ends.items()}

    async def backlog(self) -> int:
        """It is 0 only when every record sent before has taken its full effect. Added agents are counted last."""
        built_in = sum((await self.lag(*BUILT_IN.consumed)).values())
        return built_in or sum((await self.lag(*(await self.topology()).consumed)).values())

    async def catch_up(
        self,
        report: Callable[[int], None] = lambda left: None,
        *,
        topics: Sequence[Topic] = (),
        interval: float = 0.2,
    ) -> None:
        """Waits until what is on these topics now has taken its full effect; by default, on the internal ones."""
        for topic in topics or (await self.topology()).internal:
            partitions = await self.partitions(topic)
            starts, ends = await self.starts(partitions), await self.ends(partitions)
            while left := _distance(starts | await self.committed(), ends):
                report(left)
                await asyncio.sleep(interval)

    async def delete_before(self, offsets: Offsets) -> None:
        """Raises SetupError if this user may not."""
        try:
            await self.admin.delete_records({partition: RecordsToDelete(at) for partition, at in offsets.items()})
        except TopicAuthorizationFailedError:
            raise SetupError(
                f"Kafka refuses this user the DELETE ACL on the topics {self.settings.pipeline_prefix}*. Without it, "
                "the text of finished records, forgotten ones included, stays on the topics. Grant it."
            ) from None

    async def has_workers(self) -> bool:
        return bool(await self.has_members(self.settings.consumer_group))

    @_patient
    async def has_members(self, consumer_group: str) -> bool:
        [response] = await self.admin.describe_consumer_groups([consumer_group])
        return any(members for _, _, _, _, _, members, *_ in response.groups)

    async def first_record(self, partition: TopicPartition, offset: int, end: int) -> Record | None:
        async with aclosing(self.read({partition: offset}, {partition: end})) as fetches:
            async for records in fetches:
                if records:
                    return records[0]
        return None

    async def last_value(self, partition: TopicPartition, key: bytes) -> bytes | None:
        """Of a key that every transaction ends with, so that only the partition's end is read."""
        end, reach, latest = (await self.ends([partition]))[partition], _FIRST_LOOK_BACK, None
        start = (await self.starts([partition]))[partition] if end else 0
        while latest is None and end > start:
            low = max(start, end - reach)
            async for records in self.read({partition: low}, {partition: end}):
                latest = next((record.value for record in reversed(records) if record.key == key), latest)
            end, reach = low, reach * 16
        return latest

    async def read(self, starts: Offsets, ends: Offsets) -> AsyncGenerator[list[Record], None]:
        """The committed records between these offsets, a fetch at a time.

        Raises Unreachable if Kafka goes away. A reader that follows, with `sys.maxsize` for its ends, waits instead.
        """
        if not (pending := {partition for partition, start in starts.items() if start < ends[partition]}):
            return
        async with connected(new_consumer(self.settings), self.settings) as consumer:
            consumer.assign(list(pending))
            for partition in pending:
                consumer.seek(partition, starts[partition])
            heard_at, follows = clock.monotonic(), sys.maxsize in ends.values()
            while pending:
                try:
                    fetched = await consumer.getmany(*pending, timeout_ms=20, max_records=2000)
                except TopicAuthorizationFailedError as error:
                    raise SetupError(f"This user may not read a topic: {error}. See the ACLs in the docs.") from None
                for partition, messages in fetched.items():
                    yield [to_record(message) for message in messages if message.offset < ends[partition]]
                if fetched or follows:
                    heard_at = clock.monotonic()
                elif clock.monotonic() - heard_at > _SILENCE_SECONDS:
                    await self._check_reachable(pending)
                    heard_at = clock.monotonic()
                # By position, since a partition may end in markers and aborted records that are never returned.
                pending = {p for p in pending if await consumer.position(p) < ends[p]}
                await asyncio.sleep(0)

    async def _check_reachable(self, partitions: Collection[TopicPartition]) -> None:
        """A consumer waits for its brokers without limit, and looks no different when there is nothing to read."""
        try:
            async with asyncio.timeout(_OUTAGE_SECONDS):
                await self.ends(partitions)
        except (KafkaError, TimeoutError):
            raise Unreachable(
                f"Kafka at {self.settings.broker} has not answered for {_OUTAGE_SECONDS} s. Check that it is up."
            ) from None

    async def read_all(self, *topics: Topic) -> AsyncIterator[Record]:
        """What these topics hold now."""
        if partitions := await self.partitions(*topics):
            async for records in self.read(await self.starts(partitions), await self.ends(partitions)):
                for record in records:
                    yield record


async def input_topics(settings: Settings) -> tuple[Topic, ...]:
    """The built-in ones, and those of the agents that were added to this pipeline."""
    async with Cluster.connect(settings) as cluster:
        return (await cluster.topology()).inputs
