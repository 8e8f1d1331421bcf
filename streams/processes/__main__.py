"""A claims process. Its standard input is its link to the worker, and it ends when that closes."""

import asyncio
import signal
import socket
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from aiokafka import TopicPartition

from factmill.agents.claims.judging.judge import Pair
from factmill.agents.claims.judging.vectors import Vector
from factmill.agents.core.contract import AnyAgent
from factmill.agents.llm.tracing import current_parents
from factmill.agents.text.redaction import Redactor
from factmill.schemas import SetupError
from factmill.schemas.claims import Verdict
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.sealing import Seal
from factmill.streams.kafka.topics import TopicLayout
from factmill.streams.monitoring.logs import configure_logging
from factmill.streams.processes.link import Link
from factmill.streams.processes.messages import Briefing, OpenPartition, Report
from factmill.streams.runtime.garbage import collect_garbage_less_often
from factmill.streams.runtime.owner import Owner
from factmill.streams.runtime.settling import Settlement
from factmill.streams.runtime.stage import ErrorStreak, Stage
from factmill.streams.runtime.worker_context import WorkerContext

_LEAVING_SECONDS = 5


@dataclass
class _Worker:
    """The worker's judge, embedder and lookout, as they are seen from here."""

    link: Link
    version: str
    name: str

    def __post_init__(self) -> None:
        self.set_aside: dict[TopicPartition, set[int]] = defaultdict(set)

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict | None]:
        return list(await self._ask("judge", current_parents(), pairs, group_id))

    async def embed(self, sentences: Sequence[str]) -> list[Vector]:
        return list(await self._ask("embed", current_parents(), sentences))

    async def before_opening(self, partition: TopicPartition, watermark: int) -> None:
        self.set_aside[partition] |= await self.link.ask("before_opening", partition, watermark)

    def note_commit(self, _: AnyAgent, settlements: Sequence[Settlement]) -> None:
        self.link.tell("committed", [replace(one, outputs=[], changes={}) for one in settlements])

    async def _ask(self, name: str, *arguments: object) -> Any:
        try:
            return await self.link.ask(name, *arguments)
        except ConnectionError as error:
            # Any other error would be blamed on the record.
            raise SetupError(str(error)) from None


class _Owners:
    def __init__(self, shared: WorkerContext, stage: Stage) -> None:
        self._shared = shared
        self._stage = stage
        self._owners: dict[int, Owner] = {}
        # An owner waits until the one before it has let go of the cache.
        self._turns: dict[TopicPartition, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, number: int, layout: TopicLayout, partition: TopicPartition) -> None:
        async with self._turns[partition]:
            self._owners[number] = owner = Owner(self._shared, layout, self._stage, partition)
            try:
                await owner.run()
            except Exception as error:
                # A traceback does not cross the link.
                error.add_note("".join(["In a claims process:\n", *traceback.format_tb(error.__traceback__)]))
                raise
            finally:
                del self._owners[number]

    def pass_on(self, number: int, method: str, *arguments: object) -> Any:
        return getattr(owner, method)(*arguments) if (owner := self._owners.get(number)) else None

    def report(self) -> Report:
        partitions = {
            number: OpenPartition(
                owner.position, owner.watermark, owner.oldest_unfinished_ms, owner.wants() is not None
            )
            for number, owner in self._owners.items()
            if owner.is_open
        }
        hold = self._stage.errors.hold if self._stage.errors else None
        return Report(partitions, self._stage.cpu.backlog, hold, time.process_time())


async def _end_with(link: Link) -> None:
    """Even if a library still waits for a lost broker. The alarm's signal ends the process."""
    await link.until_closed()
    signal.alarm(_LEAVING_SECONDS)


async def _serve() -> None:
    link = await Link.over(socket.socket(fileno=sys.stdin.fileno()))
    handlers: dict[str, Any] = {}
    serving = asyncio.gather(link.serve(handlers), _end_with(link))
    briefing: Briefing = await link.ask("briefing")
    settings, worker = briefing.settings, _Worker(link, briefing.judge_version, briefing.embedder_name)
    configure_logging(settings.log_level, settings.log_format)
    agent = briefing.remake(worker, worker)
    agent.redact = Redactor(settings).resent
    async with Cluster.connect(settings) as cluster:
        seal = await Seal.of(cluster)
        shared = WorkerContext(cluster, briefing.topology, worker, None, seal, briefing.manifest, worker.note_commit)
        owners = _Owners(shared, Stage(agent, errors=ErrorStreak(agent.name)))
        handlers |= {"run": owners.run, "owner": owners.pass_on, "report": owners.report}
        collect_garbage_less_often()
        link.tell("ready")
        await serving


if __name__ == "__main__":
    # Ctrl-C and some service managers signal every process. The worker stops this one when its work is committed.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    asyncio.run(_serve())
