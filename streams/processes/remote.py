"""A claims process and its owners, as the worker sees them."""

import asyncio
import itertools
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

from aiokafka import TopicPartition

from factmill.agents.core import clock
from factmill.agents.core.records import Record
from factmill.streams.kafka.topics import TopicLayout
from factmill.streams.processes.link import Handlers, Link
from factmill.streams.processes.messages import Report
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.runtime.stage import Stage

_REPORT_SECONDS = 0.05
_LEAVING_SECONDS = 5
# How many records are passed on after a report that says that there is room.
_CREDIT = 200
# A process is idle when this long has passed since it last added a tenth as much to its CPU time.
_IDLE_SECONDS = 300
_numbers = itertools.count()


class ClaimsProcess:
    """Good for one `run`."""

    link: Link

    def __init__(self) -> None:
        self.pid: int | None = None
        self.ready = asyncio.Event()
        self.report = Report({})
        self._busy_at = clock.monotonic()

    @property
    def is_idle(self) -> bool:
        return clock.monotonic() - self._busy_at > _IDLE_SECONDS

    async def run(self, handlers: Handlers) -> int:
        """Returns its exit status, if it ends by itself. Cancel this to end it."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # -P: the working folder is the operator's, and no place to import from.
            command = sys.executable, "-P", "-m", __package__
            process = await asyncio.create_subprocess_exec(*command, stdin=theirs.fileno())
            self.pid, self.link = process.pid, await Link.over(ours.dup())
        watching = asyncio.create_task(self._watch())
        try:
            await self.link.serve({**handlers, "ready": self.ready.set})
        finally:
            self.ready.clear()
            await cancel_and_wait([watching])
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), _LEAVING_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
        return await process.wait()

    async def _watch(self) -> None:
        await self.ready.wait()
        spent = 0.0
        with suppress(ConnectionError):
            while True:
                self.report = await self.link.ask("report")
                if self.report.cpu_seconds - spent >= _IDLE_SECONDS / 10:
                    spent, self._busy_at = self.report.cpu_seconds, clock.monotonic()
                await asyncio.sleep(_REPORT_SECONDS)


class RemoteOwner:
    """A `PartitionOwner` that passes everything on to an `Owner` in a claims process."""

    def __init__(self, process: ClaimsProcess, layout: TopicLayout, stage: Stage, partition: TopicPartition) -> None:
        self.stage = stage
        self.process = process
        self._layout = layout
        self._partition = partition
        self._number = next(_numbers)
        # Where the last records that were passed on end. Reports lag behind it.
        self._passed_up_to = 0
        self._credited, self._credit = process.report, 0

    @property
    def is_open(self) -> bool:
        return self._number in self.process.report.partitions

    @property
    def watermark(self) -> int:
        return known.watermark if (known := self.process.report.partitions.get(self._number)) else 0

    @property
    def position(self) -> int:
        known = self.process.report.partitions.get(self._number)
        return max(self._passed_up_to, known.position if known else 0)

    @property
    def first_unread(self) -> int:
        return self.watermark

    @property
    def oldest_unfinished_ms(self) -> int | None:
        return known.oldest_unfinished_ms if (known := self.process.report.partitions.get(self._number)) else None

    @property
    def hold(self) -> str | None:
        return self.process.report.hold

    def wants(self) -> int | None:
        if (report := self.process.report) is not self._credited:
            known = report.partitions.get(self._number)
            self._credited, self._credit = report, _CREDIT if known and known.has_room else 0
        return self.position if self._credit > 0 else None

    def take(self, start: int, end: int, records: Sequence[Record]) -> None:
        if self.is_open and start == self.position:
            self._passed_up_to, self._credit = end, self._credit - len(records)
            self._tell("take", start, end, records)

    def review(self, group_id: str) -> None:
        self._tell("review", group_id)

    def set_aside(self, offset: int) -> None:
        self._tell("set_aside", offset)

    def abort(self, error: Exception) -> None:
        self._tell("abort", error)

    async def run(self) -> None:
        await self.process.link.ask("run", self._number, self._layout, self._partition)

    async def stop(self, grace: float) -> None:
        await self._ask("stop", grace)

    async def purge(self) -> None:
        await self._ask("purge")

    def _tell(self, method: str, *arguments: object) -> None:
        self.process.link.tell("owner", self._number, method, *arguments)

    async def _ask(self, method: str, *arguments: object) -> None:
        # If the process has ended, `run` says so.
        with suppress(ConnectionError):
            await self.process.link.ask("owner", self._number, method, *arguments)
