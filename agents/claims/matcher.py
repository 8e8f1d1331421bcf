"""Compares claims: plain rules first, then a model."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from factmill.agents.builtin import LocalModels
from factmill.agents.claims.guards import cannot_be_same
from factmill.agents.claims.judges import Judge, Pair, Verdict
from factmill.agents.claims.words import words
from factmill.schemas import DEFAULT_GROUP

if TYPE_CHECKING:
    from factmill.agents.models import Models


class ClaimMatcher:
    """Without `models` it uses the local ones, which all such matchers of a process share."""

    def __init__(self, models: "Models | None" = None) -> None:
        # Settings import this package, and must not pay for the judges.
        from factmill.agents.builtin.judge import BuiltinJudge
        from factmill.agents.claims.llm_judge import LLMJudge

        self._judge: Judge
        if models and models.gateway:
            self._judge = LLMJudge(models.gateway)
        else:
            self._judge = BuiltinJudge(models.local if models else _shared_models())

    async def compare(self, a: str, b: str) -> Verdict:
        """Different numbers, a negation or swapped roles are never `same`."""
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


@cache
def _shared_models() -> LocalModels:
    return LocalModels()
