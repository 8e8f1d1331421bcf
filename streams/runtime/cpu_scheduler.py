"""Shares the event loop between work that only needs the CPU and work that waits for a model."""

import asyncio
import math
from collections import deque
from collections.abc import Callable

from factmill.agents.core import clock

# How long a run of ready records may keep the event loop to itself.
TURN_SECONDS = 0.004
_LONGEST_REST_SECONDS = 0.02
# This many unread records and waiting groups are enough work to last until the next answers come.
_BACKED_UP_FROM = 200


class CpuScheduler:
    """Lets one of an agent's groups or partitions go ahead in each pass of the event loop.

    With hundreds of groups ready, a pass would otherwise take seconds, and every call and commit needs several.
    While `is_crowded` says that calls are queueing, it rests between turns too, since idle calls cost more than lag.
    """

    def __init__(self, is_crowded: Callable[[], bool] = lambda: False) -> None:
        self.is_crowded = is_crowded
        self._live: deque[asyncio.Future[None]] = deque()
        self._bulk: deque[asyncio.Future[None]] = deque()
        self._taken = False
        self._has_room = asyncio.Event()
        # Records that have arrived and wait to be read. The schedulers keep the count.
        self.unread = 0
        # The backlog of the same agent in the worker's other processes.
        self._elsewhere = 0
        # When a record that is not bulk work was last read.
        self.live_at = -math.inf

    @property
    def backlog(self) -> int:
        """The records and groups that wait for nothing but the CPU."""
        return self.unread + len(self._live) + len(self._bulk) + self._elsewhere

    @property
    def is_backed_up(self) -> bool:
        return bool(self._taken or self._elsewhere) and self.backlog >= _BACKED_UP_FROM

    def note_elsewhere(self, backlog: int) -> None:
        self._elsewhere = backlog
        if not self.is_backed_up:
            self._has_room.set()

    async def until_it_has_room(self) -> None:
        """Waits while much work queues for the CPU. Work that waits for anything else does not count."""
        while self.is_backed_up:
            self._has_room.clear()
            await self._has_room.wait()

    async def take(self, *, bulk: bool = False) -> None:
        """Bulk work gets a turn only when no live work wants one."""
        (self._bulk if bulk else self._live).append(turn := asyncio.get_running_loop().create_future())
        if not self._taken:
            self._begin()
        await turn

    def _begin(self) -> None:
        self._taken = False
        while not self._taken and (queue := self._live or self._bulk):
            if not (turn := queue.popleft()).cancelled():
                self._taken = True
                turn.set_result(None)
                asyncio.get_running_loop().call_soon(self._end, clock.monotonic())
        if not self.is_backed_up:
            self._has_room.set()

    def _end(self, began: float) -> None:
        loop = asyncio.get_running_loop()
        if self.is_crowded():
            loop.call_later(min(2 * (clock.monotonic() - began), _LONGEST_REST_SECONDS), self._begin)
        else:
            self._begin()
