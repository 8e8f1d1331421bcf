"""A worker, a producer and a reader in one process, on a real broker."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack
from typing import Self

from factmill.agents.core.records import Headers, Output
from factmill.agents.llm import LLMAdapter
from factmill.schemas import Topic
from factmill.streams.archive import history
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sealing import NO_SECRET, Seal
from factmill.streams.kafka.sender import Sender
from factmill.streams.kafka.topics import ensure_pipeline
from factmill.streams.messages.records import Published, Sendable
from factmill.streams.runners.assembly import AgentFactory
from factmill.streams.runners.worker import Worker


class KafkaRunner:
    """A `Runner`; use it with `async with`. It may be left and entered again, with other `settings`."""

    # For a broker that is thrown away afterwards.
    is_throwaway = False

    def __init__(
        self, settings: Settings, llm: LLMAdapter | None = None, *, agents: Iterable[AgentFactory] = ()
    ) -> None:
        self._factories = tuple(agents)
        self.settings = settings
        self.llm = llm

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.cluster = await stack.enter_async_context(Cluster.connect(self.settings))
            self.worker = Worker(self.settings, self.llm, agents=self._factories)
            await ensure_pipeline(self.cluster, self.worker.assembly.topology)
            if self.is_throwaway:
                await Seal.of(self.cluster, secret=NO_SECRET)
            self._sender = await stack.enter_async_context(Sender.connect(self.settings))
            self.models = self.worker.models
            self._running = asyncio.create_task(self.worker.run())
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.worker.stop()
        await asyncio.gather(self._running, return_exceptions=True)
        await self._stack.aclose()

    async def send(self, topic: Topic, value: Sendable, *, key: bytes | None = None, headers: Headers = ()) -> None:
        await self._sender.send(topic, value, key=key, headers=headers)

    async def resend(self, work: Iterable[Output]) -> None:
        await self._sender.resend(work)

    async def backlog(self) -> int:
        if self._running.done():
            self._running.result()
        await self._sender.flush()
        return await self.cluster.backlog()

    async def drain(self) -> None:
        while await self.backlog():
            await asyncio.sleep(0.05)

    async def read(self, *topics: Topic) -> AsyncIterator[Published]:
        by_name = {self.settings.topic_name(topic): topic for topic in map(Topic, topics)}
        async for record in history.read_all(self.cluster, *by_name.values()):
            yield Published(by_name[record.topic], record)
