"""Shares the event loop between work that only needs the CPU and work that waits for a model."""

import asyncio
from collections import deque
from collections.abc import Callable

# How long a run of ready records may keep the event loop to itself.
TURN_SECONDS = 0.004
_LONGEST_REST_SECONDS = 0.02


class CpuScheduler:
    """Lets one of an agent's groups or partitions go ahead in each pass of the event loop.

    With hundreds of groups ready, a pass would otherwise take seconds, and every call and commit needs several.
    While `is_crowded` says that calls are queueing, it rests between turns too, since idle calls cost more than lag.
    """

    def __init__(self, is_crowded: Callable[[], bool] = lambda: False) -> None:
        self.is_crowded = is_crowded
        self._queue: deque[asyncio.Future[None]] = deque()
        self._taken = False

    async def take(self) -> None:
        self._queue.append(turn := asyncio.get_running_loop().create_future())
        if not self._taken:
            self._begin()
        await turn

    def _begin(self) -> None:
        while self._queue and self._queue[0].cancelled():
            self._queue.popleft()
        self._taken = bool(self._queue)
        if self._taken:
            loop = asyncio.get_running_loop()
            self._queue.popleft().set_result(None)
            loop.call_soon(self._end, loop.time())

    def _end(self, began: float) -> None:
        loop = asyncio.get_running_loop()
        if self.is_crowded():
            loop.call_later(min(2 * (loop.time() - began), _LONGEST_REST_SECONDS), self._begin)
        else:
            self._begin()
