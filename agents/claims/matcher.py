"""Compares claims: plain rules first, then a model."""

from collections.abc import Sequence

from factmill.agents.claims.guards import cannot_be_same
from factmill.agents.claims.judges import Judge, Pair, Verdict
from factmill.agents.claims.words import words
from factmill.schemas import DEFAULT_GROUP, digest

# Raise this when a change to the guards could change a verdict.
_GUARDS_VERSION = 2


class Matcher:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.version = digest(_GUARDS_VERSION, getattr(judge, "version", type(judge).__qualname__))[:8]

    async def compare(self, a: str, b: str) -> Verdict:
        """Other numbers or symbols, an added detail, a negation or swapped roles are never `same`."""
        [verdict] = await self.compare_all([(a, b)])
        return verdict or "different"

    async def compare_all(self, pairs: Sequence[Pair], group_id: str = DEFAULT_GROUP) -> list[Verdict | None]:
        """Asks about the pairs together. None stands where the model gave no usable verdict."""
        verdicts: dict[Pair, Verdict | None] = {pair: _evident(*pair) for pair in pairs}
        if asked := [pair for pair, verdict in verdicts.items() if verdict is None]:
            for pair, verdict in zip(asked, await self._judge.judge(asked, group_id), strict=True):
                verdicts[pair] = "different" if verdict == "same" and cannot_be_same(*pair) else verdict
        return [verdicts[pair] for pair in pairs]


def _evident(a: str, b: str) -> Verdict | None:
    first, second = words(a), words(b)
    if first == second and (first or a == b):
        return "same"
    return None if first and second else "different"
