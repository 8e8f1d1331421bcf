"""One reader of the output topics, which hands each waiting call the records that its input caused."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from aiokafka import ConsumerRecord

from factmill.agents.core import clock
from factmill.agents.core.records import ORIGIN_HEADER
from factmill.schemas import Origin, SetupError, Topic
from factmill.streams.client.errors import kafka_errors
from factmill.streams.kafka.cluster import Cluster, Offsets, to_record
from factmill.streams.kafka.connection import connected, new_consumer
from factmill.streams.kafka.topics import ensure_topics
from factmill.streams.messages.records import Published

_TOPICS = (Topic.RECEIPTS, Topic.FACT_DATES, Topic.DEAD_LETTERS)
# The reader sees every client's replies, so it stops when nobody here has waited for this long.
_IDLE_SECONDS = 30

_ByOrigin = dict[bytes, list[Published]]


class Wait:
    """The replies to one input."""

    def __init__(self) -> None:
        self.origin: Origin | None = None
        # A reply can overtake the broker's word on where the input landed, so fetches are held until then.
        self.held: list[_ByOrigin] = []
        self.inbox: asyncio.Queue[Published | Exception] = asyncio.Queue()

    async def next(self) -> Published:
        if isinstance(reply := await self.inbox.get(), Exception):
            raise reply
        return reply


class Replies:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._topics = {cluster.settings.topic_name(topic): topic for topic in _TOPICS}
        self._unplaced: set[Wait] = set()
        self._placed: dict[bytes, Wait] = {}
        self._starting = asyncio.Lock()
        self._reader: asyncio.Task[None] | None = None
        self._running: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def expect(self, count: int = 1) -> AsyncIterator[list[Wait]]:
        """Enter this before sending, and call `place` once each input's origin is known."""
        waits = [Wait() for _ in range(count)]
        async with self._starting:
            if self._reader is None:
                await ensure_topics(self._cluster, _TOPICS)
                ends = await self._cluster.ends(await self._cluster.partitions(*_TOPICS))
                self._reader = asyncio.create_task(self._read(ends))
                self._running.add(self._reader)
                self._reader.add_done_callback(self._running.discard)
            self._unplaced.update(waits)
        try:
            yield waits
        finally:
            for wait in waits:
                self._unplaced.discard(wait)
                self._placed.pop(str(wait.origin).encode(), None)

    def place(self, wait: Wait, origin: Origin) -> None:
        wait.origin, name = origin, str(origin).encode()
        self._unplaced.discard(wait)
        self._placed[name] = wait
        for fetch in wait.held:
            for reply in fetch.get(name, ()):
                wait.inbox.put_nowait(reply)
        wait.held.clear()

    async def close(self) -> None:
        if self._reader:
            self._reader.cancel()
        self._fail(SetupError("The client was closed while a call was waiting."))
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _read(self, starts: Offsets) -> None:
        settings = self._cluster.settings
        try:
            with kafka_errors():
                async with connected(new_consumer(settings), settings) as consumer:
                    consumer.assign(list(starts))
                    for partition, offset in starts.items():
                        consumer.seek(partition, offset)
                    needed_at = clock.monotonic()
                    while clock.monotonic() - needed_at < _IDLE_SECONDS:
                        fetched = await consumer.getmany(timeout_ms=1000, max_records=2000)
                        self._hand_out(record for records in fetched.values() for record in records)
                        if self._placed or self._unplaced:
                            needed_at = clock.monotonic()
                    self._reader = None
        except Exception as error:
            if self._reader is asyncio.current_task():
                self._fail(error)

    def _hand_out(self, records: Iterator[ConsumerRecord]) -> None:
        fetch: _ByOrigin = {}
        for record in map(to_record, records):
            if record.value is not None and (name := record.header(ORIGIN_HEADER)):
                reply = Published(self._topics[record.topic], record)
                fetch.setdefault(name, []).append(reply)
                if name in self._placed:
                    self._placed[name].inbox.put_nowait(reply)
        for wait in self._unplaced:
            wait.held.append(fetch)

    def _fail(self, error: Exception) -> None:
        """The next call starts a new reader."""
        self._reader = None
        for wait in (*self._unplaced, *self._placed.values()):
            wait.inbox.put_nowait(error)
