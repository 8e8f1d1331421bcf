"""What all partitions of one agent share."""

import asyncio
from dataclasses import dataclass, field

import structlog

from factmill.agents.core.contract import AnyAgent
from factmill.schemas import Topic
from factmill.streams.runtime.cpu_scheduler import CpuScheduler
from factmill.streams.runtime.slots import CallSlots

log = structlog.get_logger()

# Unexpected errors in a row that become dead letters. More than these look like a bug that strikes every record.
MOST_INTERNAL_ERRORS = 5
_LEAST_SHARE = 50
_LEAST_ROOM, _MOST_ROOM = 250, 5000
_LONG_QUEUE, _VERY_LONG_QUEUE = 10, 100


class ErrorStreak:
    """Counts unexpected errors in a row, so that a bug in a release cannot drain a topic into dead letters."""

    def __init__(self, agent_name: str) -> None:
        self._agent_name = agent_name
        self._count = 0
        self._followed_calls = False
        self._broken = asyncio.Event()
        self.hold: str | None = None

    def admit_failure(self, cause: str, *, had_call: bool) -> bool:
        """Whether this error may become a dead letter. If not, its group must wait until the streak is broken."""
        if self._count < MOST_INTERNAL_ERRORS:
            self._count += 1
            self._followed_calls = had_call
            return True
        if self.hold is None:
            self.hold = (
                f"{self._count + 1} records in a row met a bug ({cause}). Go back to the last release, "
                "or pass over the record with `factmill set-aside`"
            )
            log.error("holding", agent=self._agent_name, cause=self.hold)
        return False

    def note_success(self, *, had_call: bool) -> None:
        # A duplicate skips the code that failed, so it proves nothing.
        if self._count and (had_call or not self._followed_calls):
            self.reset()

    def reset(self) -> None:
        if self.hold:
            log.info("resuming", agent=self._agent_name)
        self._count, self.hold = 0, None
        self._broken.set()
        self._broken = asyncio.Event()

    async def until_broken(self) -> None:
        await self._broken.wait()


@dataclass
class Stage:
    agent: AnyAgent
    cpu: CpuScheduler = field(default_factory=CpuScheduler)
    # None where nobody could end a hold, as in a `DirectRunner`.
    errors: ErrorStreak | None = None
    # That of the stage that takes the results, if this worker runs it. No call starts while that one is behind.
    next_cpu: CpuScheduler | None = None
    slots: CallSlots = field(init=False)

    def __post_init__(self) -> None:
        self.slots = CallSlots(self.agent.concurrency, self.agent.group_concurrency)

    @property
    def group_share(self) -> int:
        """The most records of one group that are planned and waiting. The rest are planned as those move on."""
        return max(_LEAST_SHARE, 2 * self.agent.batch_size)

    @property
    def group_room(self) -> int:
        """The most unsettled records of one group in memory: enough for all of its calls, while one of them is slow."""
        in_calls = (self.agent.group_concurrency or self.agent.concurrency) * self.agent.batch_size
        return min(max(3 * in_calls, _LEAST_ROOM), _MOST_ROOM)

    @property
    def commit_interval(self) -> float:
        """In seconds. Transactions cost CPU, and behind a queue for calls or for the CPU, nobody notices a pause."""
        if self.cpu.backlog - self.cpu.unread >= _VERY_LONG_QUEUE:
            return 1
        return 0.5 if self.cpu.is_crowded() or self.cpu.backlog >= _LONG_QUEUE else 0.1

    @property
    def is_cpu_bound(self) -> bool:
        """Whether settling is the slow part, and not the call. Its answers can then come faster than they settle."""
        return self.agent.topic is Topic.OUTCOMES
