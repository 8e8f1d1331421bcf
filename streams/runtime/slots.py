"""Limits an agent's calls in flight, and lets live records go before replays and bulk loads."""

import asyncio
from collections import OrderedDict

Claim = asyncio.Future[None]


class CallSlots:
    """A semaphore with two queues. Bulk work leaves half of the slots free, so live work seldom waits at all."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._bulk_size = size - size // 2
        self._used = 0
        # Ordered sets, since a claim can leave from the middle.
        self._live: OrderedDict[Claim, None] = OrderedDict()
        self._bulk: OrderedDict[Claim, None] = OrderedDict()

    def locked(self) -> bool:
        return self._used >= self._size

    def claim(self, *, bulk: bool) -> Claim:
        """A future that is done once the caller has a slot. Pass it to `release` whatever happens."""
        claim: Claim = asyncio.get_running_loop().create_future()
        (self._bulk if bulk else self._live)[claim] = None
        self._grant()
        return claim

    def promote(self, claim: Claim) -> None:
        """For bulk work that a live record of its group is waiting behind."""
        if claim in self._bulk:
            self._live[claim] = self._bulk.pop(claim)
            self._grant()

    def release(self, claim: Claim) -> None:
        self._live.pop(claim, None)
        self._bulk.pop(claim, None)
        if claim.done() and not claim.cancelled():
            self._used -= 1
            self._grant()

    def _grant(self) -> None:
        for queue, limit in ((self._live, self._size), (self._bulk, self._bulk_size)):
            while queue and self._used < limit:
                claim, _ = queue.popitem(last=False)
                if not claim.cancelled():
                    self._used += 1
                    claim.set_result(None)
