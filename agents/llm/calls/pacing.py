"""The limits that calls wait for: how many at once, and how many a minute.

Not with aiolimiter, which lets a minute's calls out at once, or else refuses a prompt of more than a second's tokens.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from factmill.agents.core import clock
from factmill.agents.core.fair_queue import FairQueue

_BACK_OFF = 0.5
_REGROW_SECONDS = 1.0
_RECHECK_SECONDS = 0.5


class Slots:
    """Calls in flight, shared between groups. The limit starts full, halves on a 429, and grows with each success."""

    def __init__(self, most: int) -> None:
        self.limit = self._most = most
        self.taken = 0
        self._queue = FairQueue(Counter())
        self._cut_at = -1.0
        self._regrowth: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def one_for(self, group_id: str) -> AsyncIterator[None]:
        self._queue.add(group_id, claim := asyncio.get_running_loop().create_future())
        self._admit()
        try:
            await claim
            yield
        finally:
            if not self._queue.remove(group_id, claim) and not claim.cancelled():
                self.taken -= 1
                self._queue.release(group_id)
                self._admit()

    def resize(self, most: int) -> None:
        self.limit = self._most = most
        self._admit()

    def succeeded(self) -> None:
        self.limit = min(self._most, self.limit + 1)

    def back_off(self, started_at: float) -> None:
        # Calls that were already out at the last cut say nothing about the new limit.
        if started_at > self._cut_at:
            self._cut_at = clock.monotonic()
            self.limit = max(1, int(self.limit * _BACK_OFF))
            self._regrow_later()

    def _regrow_later(self) -> None:
        # Time restores the limit too, or one hung call could keep the only slot.
        if self._regrowth:
            self._regrowth.cancel()
        self._regrowth = asyncio.get_running_loop().call_later(_REGROW_SECONDS, self._regrow)

    def _regrow(self) -> None:
        self.limit = min(self._most, self.limit * 2)
        self._admit()
        if self.limit < self._most:
            self._regrow_later()

    def _admit(self) -> None:
        while self.taken < self.limit and self._queue.grant():
            self.taken += 1


class Pace:
    """Spreads a minute's allowance evenly, since providers enforce theirs over shorter spans."""

    def __init__(self, per_minute: float) -> None:
        self._seconds_each = 60 / per_minute
        self._free_at = 0.0
        self._queue = asyncio.Lock()

    async def take(self, amount: int) -> None:
        async with self._queue:
            while (wait := self._free_at - clock.monotonic()) > 0:
                await asyncio.sleep(min(wait, _RECHECK_SECONDS))
            self._free_at = clock.monotonic() + amount * self._seconds_each

    def correct(self, difference: int) -> None:
        """Books what a call cost beyond, or short of, what it took."""
        base = max(self._free_at, clock.monotonic()) if difference > 0 else self._free_at
        self._free_at = base + difference * self._seconds_each
