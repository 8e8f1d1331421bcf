"""Asks a judge, and checks the one thing in its verdicts that code can: digits."""

import re
from collections.abc import Sequence

from factmill.agents.claims.books.words import words
from factmill.agents.claims.judging.judge import Judge, Pair
from factmill.schemas import DEFAULT_GROUP, digest
from factmill.schemas.claims import Verdict

_DIGITS = re.compile(r"\d+(?:[., ]\d{3})*")


def version_of(judge: Judge) -> str:
    return getattr(judge, "version", type(judge).__qualname__)


class Matcher:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.version = digest(version_of(judge))[:8]

    async def compare(self, a: str, b: str) -> Verdict:
        """What `b` does to `a`."""
        first, second = words(a), words(b)
        if first == second and (first or a == b):
            return "same"
        [verdict] = await self.compare_all([(a, b)]) if first and second else [None]
        return verdict or "different"

    async def compare_all(self, pairs: Sequence[Pair], group_id: str = DEFAULT_GROUP) -> list[Verdict | None]:
        """None stands where the model gave no usable verdict."""
        verdicts = await self._judge.judge(pairs, group_id) if pairs else []
        return [
            "different" if verdict == "same" and _figures_differ(*pair) else verdict
            for pair, verdict in zip(pairs, verdicts, strict=True)
        ]


def _figures_differ(a: str, b: str) -> bool:
    """Whether each has a figure that the other lacks. One may spell a number out, so one alone shows nothing."""
    ours, theirs = ({re.sub(r"\D", "", figure) for figure in _DIGITS.findall(text)} for text in (a, b))
    return bool(ours - theirs and theirs - ours)
