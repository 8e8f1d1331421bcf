"""A client's way to a lasting memory. Each call runs the pipeline, and holds the store only meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import closing, suppress
from typing import TypeVar

from factmill.agents.core.records import ORIGIN_HEADER, Headers
from factmill.agents.text.redaction import Redactor
from factmill.schemas import Origin, Topic
from factmill.streams.client.errors import DeadLettered, NoReply
from factmill.streams.client.replies import Wait
from factmill.streams.client.session import Prepared, ReplyT, reply_to
from factmill.streams.config.settings import Settings
from factmill.streams.lasting.journal import Journal, journal_path
from factmill.streams.lasting.runner import LastingRunner
from factmill.streams.messages.records import Published
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Store

T = TypeVar("T")


class LastingSession:
    """It has the methods of `Session`."""

    def __init__(self, settings: Settings, redactor: Redactor) -> None:
        self._settings, self._redactor = settings, redactor
        self._store = Connection(settings, create=False)
        # Fair, so that calls started in order are done in order.
        self._turn = asyncio.Lock()

    async def close(self) -> None:
        await self._store.close()

    async def send(self, topic: Topic, records: Sequence[Prepared], headers: Headers, seconds: float) -> list[Origin]:
        origins, _ = await self._process(topic, records, headers, seconds)
        return origins

    async def ask(
        self, topic: Topic, records: Sequence[Prepared], reply_type: type[ReplyT], headers: Headers, seconds: float
    ) -> list[ReplyT | DeadLettered]:
        origins, replies = await self._process(topic, records, headers, seconds)
        waits = {str(origin).encode(): Wait() for origin in origins}
        for reply in replies:
            if reply.record.value and (wait := waits.get(reply.record.header(ORIGIN_HEADER) or b"")):
                wait.inbox.put_nowait(reply)
        for origin, wait in zip(origins, waits.values(), strict=True):
            wait.inbox.put_nowait(NoReply(f"The record {origin} was done with no reply.", origin))
        return [await reply_to(wait, reply_type) for wait in waits.values()]

    async def connection(self, groups: Collection[str]) -> Connection:
        return self._store

    async def groups(self, start: str) -> list[str] | None:
        return await self._store.read(lambda store: store.groups(start))

    async def read(self, group_id: str, call: Callable[[Store], T]) -> T:
        return await self._store.read(call)

    async def published(self, *topics: Topic) -> AsyncIterator[Published]:
        with closing(Journal(journal_path(self._settings))) as journal:
            for page in journal.outputs():
                for published in page:
                    if published.topic in topics:
                        yield published

    async def seconds_until_gone(self) -> float | None:
        return 0

    async def _process(
        self, topic: Topic, records: Sequence[Prepared], headers: Headers, seconds: float
    ) -> tuple[list[Origin], list[Published]]:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), self._turn, LastingRunner(self._settings, as_last_run=True) as runner:
                origins = []
                for _, value in records:
                    await runner.send(topic, value, headers=self._redactor.headers(headers))
                    origins.append(runner.last_sent(topic))
                await runner.drain()
                replies = runner.read(Topic.RECEIPTS, Topic.FACT_DATES, Topic.DEAD_LETTERS)
                return origins, [reply async for reply in replies]
        raise NoReply(f"It was not done within {seconds:g} s. What was begun is finished by the next call or run.")
