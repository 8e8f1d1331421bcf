"""Limits an agent's calls in flight, shares them between groups, and lets live records go before bulk work."""

import asyncio
import math
from collections import Counter

from factmill.agents.core.fair_queue import Claim, FairQueue


class CallSlots:
    """A semaphore with two queues. Bulk work leaves half of the slots free, so live work seldom waits at all."""

    def __init__(self, size: int, most_each: int | None = None) -> None:
        self._size = size
        self._bulk_size = size - size // 2
        self._used = 0
        held: Counter[str] = Counter()
        self._live = FairQueue(held, most_each or math.inf)
        self._bulk = FairQueue(held, most_each or math.inf)

    def locked(self) -> bool:
        return self._used >= self._size

    def claim(self, group_id: str, *, bulk: bool) -> Claim:
        """A future that is done once the caller has a slot. Pass it to `release` whatever happens."""
        claim: Claim = asyncio.get_running_loop().create_future()
        (self._bulk if bulk else self._live).add(group_id, claim)
        self._grant()
        return claim

    def promote(self, group_id: str, claim: Claim) -> None:
        """For bulk work that a live record of its group is waiting behind."""
        if self._bulk.remove(group_id, claim):
            self._live.add(group_id, claim)
            self._grant()

    def release(self, group_id: str, claim: Claim) -> None:
        self._live.remove(group_id, claim)
        self._bulk.remove(group_id, claim)
        if claim.done() and not claim.cancelled():
            self._used -= 1
            self._live.release(group_id)
            self._grant()

    def _grant(self) -> None:
        for queue, limit in ((self._live, self._size), (self._bulk, self._bulk_size)):
            while self._used < limit and queue.grant():
                self._used += 1
