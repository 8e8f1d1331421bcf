"""The pipeline in memory, for library use and quick tests. Nothing outlives it."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from functools import partial
from typing import Self

from factmill.agents.backends.models import Models
from factmill.agents.core import clock
from factmill.agents.core.records import Headers, Output, Record
from factmill.agents.core.state import Layer
from factmill.agents.llm import LLMAdapter
from factmill.agents.llm.costs.spending import Spending
from factmill.schemas import Topic
from factmill.streams.config.settings import Settings
from factmill.streams.messages.records import Published, Sendable, encode, group_key
from factmill.streams.runners.assembly import AgentFactory, assemble
from factmill.streams.runtime.scheduler import Scheduler
from factmill.streams.runtime.settling import Settlement
from factmill.streams.runtime.sighting import Sightings
from factmill.streams.runtime.stage import Stage

_MOST_UNFINISHED = 5000


class DirectRunner:
    """A `Runner`; use it with `async with`. Pass `llm` to use an adapter of your own, and `agents` to add some.

    It may be left and entered again, with other `settings`: it keeps its topics and state.
    """

    def __init__(
        self, settings: Settings | None = None, llm: LLMAdapter | None = None, *, agents: Iterable[AgentFactory] = ()
    ) -> None:
        self._factories = tuple(agents)
        self.settings = settings or Settings()
        self.llm = llm
        self.state: dict[Topic, Layer] = defaultdict(Layer)
        self._topics: dict[Topic, list[Record]] = defaultdict(list)
        self._ends: dict[Topic, int] = defaultdict(int)
        self._schedulers: dict[Topic, Scheduler] = {}
        self._spending = Spending()
        self._last_input = 0, Topic.FRAGMENTS
        self._unfinished = 0

    async def __aenter__(self) -> Self:
        self.models = Models(self.settings, self.llm)
        if self.models.gateway:
            self.models.gateway.stats.spending = self._spending
        self._unfinished = 0
        self.assembly = assembly = assemble(self.settings, self.models, self._factories)
        self._sightings = Sightings(assembly.agents, assembly.topology)
        self._schedulers = {
            agent.topic: Scheduler(
                Stage(agent),
                self._state_of(agent.topic),
                limit=lambda _: self.settings.max_message_bytes,
                keep=partial(self._keep, agent.topic),
                is_full=lambda: self._unfinished >= _MOST_UNFINISHED,
            )
            for agent in assembly.agents
        }
        return self

    async def __aexit__(self, *_: object) -> None:
        for scheduler in self._schedulers.values():
            await scheduler.close()
        await self.models.aclose()

    async def send(self, topic: Topic, value: Sendable, *, key: bytes | None = None, headers: Headers = ()) -> None:
        while await self.backlog() >= _MOST_UNFINISHED:
            await asyncio.sleep(0.01)
        encoded = encode(value)
        self._append(Topic(topic), key or group_key(encoded), encoded, headers)

    async def resend(self, work: Iterable[Output]) -> None:
        for output in work:
            self._append(output.topic, output.key, output.value, output.headers)

    async def backlog(self) -> int:
        for scheduler in self._schedulers.values():
            if scheduler.failure.done():
                raise scheduler.failure.result()
            if not self._unfinished:
                await scheduler.expire()
        return self._unfinished

    async def drain(self) -> None:
        while await self.backlog():
            await asyncio.sleep(0.005)

    async def read(self, *topics: Topic) -> AsyncIterator[Published]:
        for topic in map(Topic, topics):
            for record in list(self._topics[topic]):
                yield Published(topic, record)

    def _append(self, topic: Topic, key: bytes | None, value: bytes | None, headers: Headers) -> None:
        now = int(clock.unix_time() * 1000)
        if topic.is_input:
            # Within one millisecond, origins rank by offset, which means nothing across topics.
            last_time, last_topic = self._last_input
            now = max(now, last_time + (topic is not last_topic))
            self._last_input = now, topic
        record = Record(self.settings.topic_name(topic), 0, self._ends[topic], now, key, value, headers)
        self._ends[topic] += 1
        self._store_record(topic, record)
        self._submit(topic, record)

    def _submit(self, topic: Topic, record: Record) -> None:
        if topic.is_input:
            for work, group_id in self._sightings.note(topic, record):
                self._schedulers[work].review(group_id)
        if scheduler := self._schedulers.get(topic):
            self._unfinished += 1
            scheduler.submit(record)

    def _state_of(self, topic: Topic) -> Layer:
        return self.state[topic]

    def _store_record(self, topic: Topic, record: Record) -> None:
        if not topic.is_internal:
            self._topics[topic].append(record)

    def _store_state(self, topic: Topic, settlement: Settlement) -> None:
        stored = self.state[topic].changes
        for key, value in settlement.changes.items():
            if value is None:
                stored.pop(key, None)
            else:
                stored[key] = value

    async def _keep(self, topic: Topic, settlement: Settlement) -> None:
        self._store_state(topic, settlement)
        for output in settlement.outputs:
            self._append(output.topic, output.key, output.value, output.headers)
        self._unfinished -= settlement.finished
        if not self._unfinished:
            for pending in self._sightings.pending.values():
                pending.drop(pending.notices())
