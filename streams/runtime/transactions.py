"""A partition's transactional producer."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from functools import lru_cache

from aiokafka import TopicPartition
from aiokafka.errors import IllegalOperation, IllegalStateError
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder

from factmill.agents.core.records import Headers, Output
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.connection import BATCH_BYTES, abandon, ignore_outcome, new_producer
from factmill.streams.kafka.topics import TopicLayout
from factmill.streams.state.checkpoint import CHECKPOINT_KEY, Checkpoint

# An abandoned transaction hides later records from `read_committed` readers for this long.
_TIMEOUT_SECONDS = 15
_RECORDS_IN_A_TURN = 1000

# A topic and a partition.
Destination = tuple[str, int]


@lru_cache(maxsize=16_384)
def partition_for(key: bytes, count: int) -> int:
    """As Kafka's Java client chooses."""
    return int(murmur2(key) & 0x7FFFFFFF) % count


class Transactions:
    """aiokafka's producers do not heal, and retry without limit: after any error, close this and open another."""

    def __init__(self, settings: Settings, layout: TopicLayout, source: TopicPartition, state: TopicPartition) -> None:
        self._settings = settings
        self._layout = layout
        self._source = source
        self._state = state
        self._producer = new_producer(
            settings,
            transactional_id=f"{settings.consumer_group}.{source.topic}.{source.partition}",
            transaction_timeout_ms=_TIMEOUT_SECONDS * 1000,
            max_request_size=max(layout.max_bytes.values()),
            max_batch_size=min(BATCH_BYTES, *layout.max_bytes.values()),
            # The next transaction often starts before the broker has closed the last, and must ask again.
            retry_backoff_ms=20,
        )

    async def fence(self) -> None:
        """Shuts out the partition's last owner, and aborts what it left open."""
        async with asyncio.timeout(_TIMEOUT_SECONDS * 2):
            await self._producer.start()

    async def commit(
        self, checkpoint: Checkpoint, outputs: Iterable[Output] = (), changes: Mapping[str, bytes | None] | None = None
    ) -> int:
        """Stores everything or nothing. Returns the checkpoint's offset in the state topic, where it comes last."""
        producer, sends, watermark = self._producer, [], checkpoint.watermark
        changes = {**(changes or {}), CHECKPOINT_KEY: checkpoint.encode()}
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await producer.begin_transaction()
                async for (topic, partition), batch in self._batches(outputs, changes):
                    sends.append(await producer.send_batch(batch, topic, partition=partition))
                await producer.send_offsets_to_transaction({self._source: watermark}, self._settings.consumer_group)
                # `commit_transaction` would succeed after a failed send.
                for send in sends:
                    stored = await send
                await producer.commit_transaction()
        except (AssertionError, IllegalOperation) as error:
            # How the producer says that its transaction has already failed.
            failed = (send.exception() for send in sends if send.done() and not send.cancelled())
            raise next(filter(None, failed), IllegalStateError("the transaction has failed")) from error
        finally:
            for send in sends:
                if not send.done():
                    send.add_done_callback(ignore_outcome)
        return int(stored.offset + batch.record_count() - 1)

    async def _batches(
        self, outputs: Iterable[Output], changes: Mapping[str, bytes | None]
    ) -> AsyncIterator[tuple[Destination, BatchBuilder]]:
        """The state's come last. They are filled here, as `send` would make a future for each record."""
        filling: dict[Destination, BatchBuilder] = {}
        for count, (destination, key, value, headers) in enumerate(self._records(outputs, changes), 1):
            record = {"timestamp": None, "key": key, "value": value, "headers": list(headers)}
            if (batch := filling.get(destination)) is None or batch.append(**record) is None:
                if batch:
                    yield destination, batch
                # An empty batch takes a record of any size.
                filling[destination] = self._producer.create_batch()
                filling[destination].append(**record)
            # A large transaction must not hold up the calls.
            if count % _RECORDS_IN_A_TURN == 0:
                await asyncio.sleep(0)
        for entry in filling.items():
            yield entry

    def _records(
        self, outputs: Iterable[Output], changes: Mapping[str, bytes | None]
    ) -> Iterator[tuple[Destination, bytes, bytes | None, Headers]]:
        for output in outputs:
            topic = self._settings.topic_name(output.topic)
            partition = partition_for(output.key, self._layout.partitions[topic])
            yield (topic, partition), output.key, output.value, output.headers
        for key, value in changes.items():
            yield self._state, key.encode(), value, ()

    async def close(self) -> None:
        await abandon(self._producer)
