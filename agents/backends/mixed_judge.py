"""Keeps English pairs from an LLM that may be small. Such a model merges unlike claims, and sets like ones at odds."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.claims.judges import Judge, Pair, Verdict
from factmill.schemas import digest


class MixedJudge:
    def __init__(self, english: Judge, others: Judge) -> None:
        self._english = english
        self._others = others
        self.version = digest("mixed", [getattr(judge, "version", "") for judge in (english, others)])

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict | None]:
        english = [pair for pair in pairs if all(map(is_english, pair))]
        verdicts: dict[Pair, Verdict | None] = {}
        for judge, own in ((self._english, english), (self._others, [pair for pair in pairs if pair not in english])):
            if own:
                verdicts |= zip(own, await judge.judge(own, group_id), strict=True)
        return [verdicts[pair] for pair in pairs]
