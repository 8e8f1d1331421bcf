"""Writes records to Kafka, and checks that each arrived."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, KafkaTimeoutError

from factmill.agents.core.records import Headers, Output, record_size
from factmill.schemas import ErrorCode, RecordError, SetupError, Topic
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.connection import Unreachable, abandon, connect, new_producer
from factmill.streams.messages.records import Sendable, encode, group_key

_MOST_UNCONFIRMED = 2000
# An idempotent producer retries without limit. This is long enough for a broker to restart.
_PATIENCE_SECONDS = 40


class Sender:
    """The topics must exist: see `ensure_topics`. Raises SetupError if Kafka refuses a record or goes away."""

    def __init__(self, settings: Settings, producer: AIOKafkaProducer) -> None:
        self._settings = settings
        self._producer = producer
        self._unconfirmed: list[asyncio.Future[Any]] = []

    @classmethod
    @asynccontextmanager
    async def connect(cls, settings: Settings) -> AsyncIterator[Self]:
        producer = new_producer(settings, request_timeout_ms=_PATIENCE_SECONDS * 1000)
        await connect(producer, settings)
        sender = cls(settings, producer)
        try:
            yield sender
        except Unreachable:
            raise
        except Exception:
            # The records before a bad one are still sent.
            await sender.flush()
            raise
        else:
            await sender.flush()
        finally:
            await abandon(producer)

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
        await confirm(unconfirmed, self._settings)

    async def _send(self, topic: Topic, key: bytes, value: bytes | None, headers: Headers) -> asyncio.Future[Any]:
        check_fits(key, value, headers, self._settings)
        if len(self._unconfirmed) >= _MOST_UNCONFIRMED:
            await self.flush()
        name = self._settings.topic_name(Topic(topic))
        try:
            sent: asyncio.Future[Any] = await self._producer.send(name, value, key, headers=list(headers))
        except KafkaTimeoutError:
            raise _gone_away(self._settings) from None
        self._unconfirmed.append(sent)
        return sent


def check_fits(key: bytes | None, value: bytes | None, headers: Headers, settings: Settings) -> None:
    if (size := record_size(key, value, headers)) > (limit := settings.max_message_bytes):
        raise RecordError(ErrorCode.TOO_LARGE, f"the record has {size:,} bytes and max_message_bytes is {limit:,}")


async def confirm(queued: Sequence[asyncio.Future[Any]], settings: Settings) -> None:
    """Waits until Kafka has these records. Each has its own deadline, so a slow link is not taken for a lost one."""
    for sent in queued:
        if not sent.done():
            await asyncio.wait([sent], timeout=_PATIENCE_SECONDS)
        if not sent.done():
            raise _gone_away(settings)
    for outcome in [sent.exception() for sent in queued if not sent.cancelled()]:
        if isinstance(outcome, KafkaError):
            raise SetupError(f"Kafka did not accept a record: {outcome!r}")


def _gone_away(settings: Settings) -> Unreachable:
    return Unreachable(
        f"Kafka at {settings.broker} did not confirm a record within {_PATIENCE_SECONDS} s. "
        "Some of the records may have arrived. Check that the brokers are up."
    )
