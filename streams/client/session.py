"""An open client's connections, through which it sends records and waits for their replies."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, TypeVar

from aiokafka import AIOKafkaProducer
from pydantic import BaseModel

from factmill.agents.core.records import Headers, Record
from factmill.agents.text.redaction import Redactor
from factmill.schemas import (
    DeadLetter,
    ErrorCode,
    FactAnswer,
    Message,
    Origin,
    Receipt,
    RecordError,
    Topic,
)
from factmill.streams.archive.deadline import seconds_until_gone
from factmill.streams.client.errors import DeadLettered, NoReply, kafka_errors
from factmill.streams.client.replies import Replies, Wait
from factmill.streams.client.subscription import Subscription
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import abandon, connect, new_producer
from factmill.streams.kafka.sender import check_fits
from factmill.streams.kafka.topics import ensure_topics
from factmill.streams.messages.records import Published, encode, group_key

if TYPE_CHECKING:
    from factmill.streams.client.store_view import StoreView
    from factmill.streams.stores import Store
    from factmill.streams.stores.connection import Connection

T = TypeVar("T")
ReplyT = TypeVar("ReplyT", Receipt, FactAnswer)
ViewT = TypeVar("ViewT", bound="StoreView")
# A record's key, and its masked value.
Prepared = tuple[bytes | None, bytes | None]

_CLOSING_SECONDS = 10
# An ERROR answer and its dead letter are committed together, but lie on different topics.
_LETTER_SECONDS = 3


@dataclass
class Session:
    redactor: Redactor
    cluster: Cluster
    producer: AIOKafkaProducer
    replies: Replies
    stack: AsyncExitStack
    topics: set[Topic] = field(default_factory=set)
    # Fair, so that calls started in order are sent in order even while the first one creates the topic.
    queueing: asyncio.Lock = field(default_factory=asyncio.Lock)
    subscriptions: set[Subscription[Message]] = field(default_factory=set)
    _view: "StoreView | None" = None
    # Calls that have ended since the client was opened. A search waits for the store when this has grown.
    finished_calls: int = 0

    @classmethod
    async def open(cls, settings: Settings, redactor: Redactor) -> Self:
        async with AsyncExitStack() as stack:
            cluster = await stack.enter_async_context(Cluster.connect(settings))
            producer = new_producer(settings)
            await connect(producer, settings)
            stack.push_async_callback(abandon, producer, grace=_CLOSING_SECONDS)
            replies = Replies(cluster)
            stack.push_async_callback(replies.close)
            return cls(redactor, cluster, producer, replies, stack.pop_all())

    async def connection(self, groups: Collection[str]) -> "Connection":
        return await self.view.connection(groups, self.finished_calls)

    async def groups(self, start: str) -> list[str] | None:
        return await self.view.groups(start)

    async def read(self, group_id: str, call: Callable[["Store"], T]) -> T:
        with kafka_errors():
            return await self.view.read(group_id, call)

    async def published(self, *topics: Topic) -> AsyncIterator[Published]:
        for topic in topics:
            async for record in self.cluster.read_all(topic):
                yield Published(topic, record)

    async def seconds_until_gone(self) -> float | None:
        return await seconds_until_gone(self.cluster)

    @property
    def view(self) -> "StoreView":
        if self._view is None:
            # Imported here, so that a program that only sends never loads NumPy.
            from factmill.streams.client.store_view import StoreView

            return self.use(StoreView(self.cluster))
        return self._view

    def use(self, view: ViewT) -> ViewT:
        self._view = view
        self.stack.push_async_callback(view.close)
        return view

    async def close(self) -> None:
        async with self.stack as stack:
            for subscription in self.subscriptions:
                stack.push_async_callback(subscription.close)

    async def send(self, topic: Topic, records: Sequence[Prepared], headers: Headers, seconds: float) -> list[Origin]:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._produce(topic, records, headers)
        raise NoReply(f"Kafka did not confirm every record within {seconds:g} s. Some may have arrived.")

    async def ask(
        self, topic: Topic, records: Sequence[Prepared], reply_type: type[ReplyT], headers: Headers, seconds: float
    ) -> list[ReplyT | DeadLettered]:
        origin, replies = None, list[ReplyT | DeadLettered]()
        with suppress(TimeoutError), kafka_errors():
            async with asyncio.timeout(seconds), self.replies.expect(len(records)) as waits:
                for wait, placed in zip(waits, await self._produce(topic, records, headers), strict=True):
                    self.replies.place(wait, placed)
                for wait in waits:
                    origin = wait.origin
                    replies.append(await reply_to(wait, reply_type))
                self.finished_calls += 1
                return replies
        if origin is None:
            raise NoReply(f"Kafka did not confirm the record within {seconds:g} s. It may have arrived.")
        raise NoReply(
            f"No reply to {origin} within {seconds:g} s. The record is in Kafka and will still be processed. "
            f"Is a worker running with the prefix {self.cluster.settings.pipeline_prefix!r}? See `factmill status`.",
            origin,
        )

    async def _produce(self, topic: Topic, records: Sequence[Prepared], headers: Headers) -> list[Origin]:
        name, headers = self.cluster.settings.topic_name(topic), self.redactor.headers(headers)
        with kafka_errors():
            async with self.queueing:
                if topic not in self.topics:
                    await ensure_topics(self.cluster, [topic])
                    self.topics.add(topic)
                queued: list[Awaitable[Any]] = [
                    await self.producer.send(name, value, key, headers=list(headers)) for key, value in records
                ]
            stored = await asyncio.gather(*queued)
        return [Record(name, place.partition, place.offset, place.timestamp, None, None).origin for place in stored]


def prepare(request: BaseModel, headers: Headers, redactor: Redactor, settings: Settings) -> Prepared:
    try:
        value = redactor.record(encode(request))
    except ValueError as error:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, f"the record cannot be written as JSON: {error}") from None
    key = group_key(value)
    check_fits(key, value, headers, settings)
    return key, value


async def reply_to(wait: Wait, reply_type: type[ReplyT]) -> ReplyT | DeadLettered:
    wanted = Topic.RECEIPTS if reply_type is Receipt else Topic.FACT_DATES
    try:
        reply = reply_type.model_validate(await _next_of(wait, wanted))
        if isinstance(reply, FactAnswer) and reply.error:
            with suppress(TimeoutError):
                await asyncio.wait_for(_next_of(wait, None), _LETTER_SECONDS)
            raise RecordError(reply.error.error_code, reply.error.message, details=reply.error.details)
    except DeadLettered as failure:
        return failure
    return reply


async def _next_of(wait: Wait, topic: Topic | None) -> Any:
    """Raises DeadLettered if an open letter comes first."""
    while (reply := await wait.next()).topic is not topic:
        # A success also publishes the earlier letters that it has resolved.
        if reply.topic is Topic.DEAD_LETTERS and (letter := DeadLetter.model_validate(reply.value)).status == "open":
            raise DeadLettered(letter)
    return reply.value
