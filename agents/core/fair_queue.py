"""Decides which group gets the next of a limited number of places."""

import asyncio
import math
from collections import Counter, OrderedDict

Claim = asyncio.Future[None]


class FairQueue:
    """The group that holds the fewest places goes first, and equals take turns. A group's own claims stay in order.

    The caller counts each group's places in `held`, which several queues may share.
    """

    def __init__(self, held: Counter[str], most_each: float = math.inf) -> None:
        self._held = held
        self._most_each = most_each
        # Ordered sets, since a claim can leave from the middle.
        self._claims: OrderedDict[str, OrderedDict[Claim, None]] = OrderedDict()

    def add(self, group_id: str, claim: Claim) -> None:
        self._claims.setdefault(group_id, OrderedDict())[claim] = None

    def remove(self, group_id: str, claim: Claim) -> bool:
        """False if it was not waiting here."""
        if claim not in (claims := self._claims.get(group_id, OrderedDict())):
            return False
        del claims[claim]
        if not claims:
            del self._claims[group_id]
        return True

    def grant(self) -> bool:
        """Gives the next claim its place. False if none may have one."""
        while (group_id := self._next_group()) is not None:
            self._claims.move_to_end(group_id)
            self.remove(group_id, claim := next(iter(self._claims[group_id])))
            if not claim.cancelled():
                self._held[group_id] += 1
                claim.set_result(None)
                return True
        return False

    def release(self, group_id: str) -> None:
        """Gives back a place that was granted."""
        self._held[group_id] -= 1
        if not self._held[group_id]:
            del self._held[group_id]

    def _next_group(self) -> str | None:
        chosen, fewest = None, self._most_each
        for group_id in self._claims:
            if not (count := self._held[group_id]):
                return group_id
            if count < fewest:
                chosen, fewest = group_id, count
        return chosen
