"""Writes records to Kafka, and checks that each arrived."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from factmill.agents.records import Headers, Output, record_size
from factmill.schemas import ErrorCode, RecordError, SetupError, Topic
from factmill.streams.connection import connected, new_producer
from factmill.streams.runners import Sendable, encode, group_key
from factmill.streams.settings import Settings

_MOST_UNCONFIRMED = 2000


class Sender:
    """The topics must exist: see `ensure_topics`."""

    def __init__(self, settings: Settings, producer: AIOKafkaProducer) -> None:
        self._settings = settings
        self._producer = producer
        self._unconfirmed: list[asyncio.Future[Any]] = []

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator[Self]:
        async with connected(new_producer(settings), settings) as producer:
            sender = cls(settings, producer)
            yield sender
            await sender.flush()

    async def send(
        self, topic: Topic, value: Sendable, *, key: bytes | None = None, headers: Headers = ()
    ) -> asyncio.Future[Any]:
        """Queues a record, keyed by its group unless `key` is given. The future has its partition and offset.

        Raises RecordError if it is too large for Kafka.
        """
        encoded = encode(value)
        return await self._send(topic, key or group_key(encoded) or b"", encoded, headers)

    async def resend(self, work: Iterable[Output]) -> None:
        """Writes past intake, straight to this pipeline's internal topics, so that the origin is kept."""
        for output in work:
            await self._send(output.topic, output.key, output.value, output.headers)

    async def flush(self) -> None:
        unconfirmed, self._unconfirmed = self._unconfirmed, []
        for outcome in await asyncio.gather(*unconfirmed, return_exceptions=True):
            if isinstance(outcome, KafkaError):
                raise SetupError(f"Kafka did not accept a record: {outcome!r}")

    async def _send(self, topic: Topic, key: bytes, value: bytes | None, headers: Headers) -> asyncio.Future[Any]:
        if (size := record_size(key, value, headers)) > (limit := self._settings.max_message_bytes):
            raise RecordError(ErrorCode.TOO_LARGE, f"the record has {size:,} bytes and max_message_bytes is {limit:,}")
        if len(self._unconfirmed) >= _MOST_UNCONFIRMED:
            await self.flush()
        name = self._settings.topic_name(Topic(topic))
        sent: asyncio.Future[Any] = await self._producer.send(name, value, key, headers=list(headers))
        self._unconfirmed.append(sent)
        return sent
