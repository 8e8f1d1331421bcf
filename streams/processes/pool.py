"""Starts a claims process when the worker is short of CPU, and decides which process owns each partition."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

import structlog
from aiokafka import TopicPartition

from factmill.agents.backends.local.embedder import LocalEmbedder
from factmill.agents.claims.agent import ClaimsAgent
from factmill.agents.claims.judging.judge import Pair
from factmill.agents.claims.judging.matcher import version_of
from factmill.agents.core import clock
from factmill.agents.llm.tracing import Parents, under
from factmill.schemas import SetupError, Topic
from factmill.streams.kafka.topics import TopicLayout
from factmill.streams.processes.link import Handlers
from factmill.streams.processes.messages import Briefing
from factmill.streams.processes.remote import ClaimsProcess, RemoteOwner
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.owner import Owner
from factmill.streams.runtime.settling import FATAL, blame, whereabouts
from factmill.streams.runtime.stage import Stage
from factmill.streams.runtime.supervisor import PartitionOwner, PartitionSupervisor
from factmill.streams.runtime.worker_context import WorkerContext

log = structlog.get_logger()

ResultT = TypeVar("ResultT")

# The rest of a turn, which stays in the worker's own process, costs about this share of what the claims agent does.
_OTHER_WORK = 2 / 3
# With more than these, the worker's own process would be the limit.
_MOST_PROCESSES = 3
_LOOK_SECONDS = 0.05
# A process is started when work has queued for the CPU this long without a break.
_SHORT_SECONDS = 1.5
_AFTER_A_DEATH_SECONDS = 30


class ClaimsProcesses:
    """None is started until it is needed, and an idle one is ended, so a quiet worker has one process."""

    def __init__(self, shared: WorkerContext, stage: Stage, stages: Sequence[Stage], cores: int) -> None:
        """`stage` is the claims agent's, and `stages` are all of the worker's."""
        assert isinstance(stage.agent, ClaimsAgent)
        self._shared = shared
        self._stage, self._agent = stage, stage.agent
        self._stages = stages
        self._other_work = _OTHER_WORK * any(each.agent.topic is Topic.WORK_FRAGMENTS for each in stages)
        self._most = min(cores - 1, _MOST_PROCESSES)
        self._runs: dict[ClaimsProcess, asyncio.Task[None]] = {}
        # None is the worker's own process.
        self._places: dict[TopicPartition, ClaimsProcess | None] = {}
        self._next_start = 0.0
        self._has_started_one = False

    @property
    def ready(self) -> list[ClaimsProcess]:
        return [process for process in self._runs if process.ready.is_set()]

    def new_owner(self, layout: TopicLayout, stage: Stage, partition: TopicPartition) -> PartitionOwner:
        if stage is self._stage and (process := self._places.get(partition)) and process.ready.is_set():
            return RemoteOwner(process, layout, stage, partition)
        return Owner(self._shared, layout, stage, partition)

    async def watch(self, supervisor: PartitionSupervisor) -> None:
        """Runs until cancelled, and then ends the processes."""
        cpu, short_since = self._stage.cpu, clock.monotonic()
        moving: asyncio.Task[None] | None = None
        try:
            while True:
                await asyncio.sleep(_LOOK_SECONDS)
                ready, now = self.ready, clock.monotonic()
                cpu.note_elsewhere(sum(process.report.backlog for process in ready))
                owners = {p: owner for p, owner in supervisor.owners.items() if owner.stage is self._stage}
                is_settled = supervisor.is_ready and len(ready) == len(self._runs) and (not moving or moving.done())
                if is_settled and (misplaced := self._place(owners)):
                    moving = asyncio.create_task(supervisor.reopen(misplaced))
                elif is_settled and (idle := next((process for process in ready if process.is_idle), None)):
                    moving = asyncio.create_task(self._retire(idle, supervisor))
                elif not (is_settled and self._is_short_of_cpu()):
                    short_since = now
                elif now > max(short_since + _SHORT_SECONDS, self._next_start) and self._has_use_for_more(len(owners)):
                    process, self._has_started_one = ClaimsProcess(), True
                    self._runs[process] = asyncio.create_task(self._run(process))
        finally:
            await cancel_and_wait([*self._runs.values(), *filter(None, [moving])])

    def _is_short_of_cpu(self) -> bool:
        """A backlog reaches the earlier stages first, so the first process is ready by the time that it is needed."""
        return any(stage.cpu.backlog for stage in ([self._stage] if self._has_started_one else self._stages))

    def _has_use_for_more(self, partitions: int) -> bool:
        return len(self._runs) < min(self._most, partitions)

    def _place(self, owners: dict[TopicPartition, PartitionOwner]) -> list[TopicPartition]:
        """Evens out the processes' loads with few moves. Returns the partitions that are to move."""
        now = {p: owner.process if isinstance(owner, RemoteOwner) else None for p, owner in sorted(owners.items())}
        self._places = places = dict(now)
        counts = Counter(places.values())

        def load(process: ClaimsProcess | None) -> float:
            return counts[process] + (0 if process else self._other_work * len(places))

        while places:
            giver, taker = max(set(places.values()), key=load), min((None, *self.ready), key=load)
            if load(giver) - load(taker) <= 1:
                break
            places[next(p for p, process in places.items() if process is giver)] = taker
            counts.update({giver: -1, taker: 1})
        return [partition for partition in places if places[partition] is not now[partition]]

    async def _run(self, process: ClaimsProcess) -> None:
        log.info("starting a further process for the claims agent", processes=len(self._runs))
        loading = asyncio.create_task(self._load_embedder())
        try:
            ending = f"status {await process.run(self._handlers())}"
        except Exception as error:
            ending = whereabouts(error)
        finally:
            loading.cancel()
            del self._runs[process]
        self._next_start = clock.monotonic() + _AFTER_A_DEATH_SECONDS
        log.warning("a claims process has ended; the worker takes its partitions back", cause=ending)

    async def _retire(self, process: ClaimsProcess, supervisor: PartitionSupervisor) -> None:
        run, its_own = self._runs[process], [p for p, place in self._places.items() if place is process]
        self._places |= dict.fromkeys(its_own)
        await supervisor.reopen(its_own)
        await cancel_and_wait([run])
        log.info("ended an idle claims process", processes=len(self._runs))

    async def _load_embedder(self) -> None:
        """While the process starts, so that it does not then wait. A failure comes again with the first real text."""
        if isinstance(embedder := self._agent.embedder, LocalEmbedder):
            with suppress(SetupError):
                await embedder.embed([])

    def _handlers(self) -> Handlers:
        agent, shared = self._agent, self._shared
        models = version_of(agent.judge), agent.embedder.name
        briefing = Briefing(shared.cluster.settings, shared.topology, shared.manifest, agent.remake, *models)

        async def before_opening(partition: TopicPartition, watermark: int) -> set[int]:
            await shared.lookout.before_opening(partition, watermark)
            return shared.lookout.set_aside[partition]

        async def judge(parents: Parents, pairs: Sequence[Pair], group_id: str) -> object:
            return list(await _answer(parents, agent.judge.judge(pairs, group_id)))

        async def embed(parents: Parents, sentences: Sequence[str]) -> object:
            return list(await _answer(parents, agent.embedder.embed(sentences)))

        return {
            "briefing": lambda: briefing,
            "before_opening": before_opening,
            "judge": judge,
            "embed": embed,
            "committed": partial(shared.on_commit, agent),
        }


async def _answer(parents: Parents, call: Awaitable[ResultT]) -> ResultT:
    """A bug is described here, where its traceback is."""
    try:
        with under(parents):
            return await call
    except FATAL:
        raise
    except Exception as error:
        raise blame(error) from None
