"""Judges pairs of claims by entailment."""

import re
from collections.abc import Sequence

from factmill.agents.backends.local.models import LocalModels
from factmill.agents.claims.guards import differ_in_particulars, differ_in_polarity
from factmill.agents.claims.judges import Pair, Verdict
from factmill.agents.claims.words import is_negative, words

# One direction must be sure. The other may waver, as it does when a sentence gives a fuller name or title.
_SURE, _LIKELY = 0.9, 0.45
# A denial loses some grammar with its negation, so it is held to less.
_DENIED = 0.75

_AFFIRMED = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\b(?:can['’]t|cannot)\b", "can"),
        (r"\bwon['’]t\b", "will"),
        (r"n['’]t\b| (?:not|never|no longer|any ?more)\b", ""),
        (r"\b(?:nobody|no one)\b", "somebody"),
        (r"\bno\b", "some"),
    )
]


class BuiltinJudge:
    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict]:
        return [await self._judge(a, b) for a, b in pairs]

    async def _judge(self, a: str, b: str) -> Verdict:
        if differ_in_particulars(a, b):
            return "different"
        if differ_in_polarity(a, b):
            affirmed, denied = (b, a) if is_negative(words(a)) else (a, b)
            return "contradicts" if await self._entails(affirmed, _affirm(denied)) >= _DENIED else "different"
        # The shorter sentence is the less likely to say all of the other, so this often saves the second question.
        shorter, longer = sorted((a, b), key=lambda text: (len(text), text))
        if (forth := await self._entails(shorter, longer)) < _LIKELY:
            return "different"
        back = await self._entails(longer, shorter)
        return "same" if back >= _LIKELY and max(forth, back) >= _SURE else "different"

    async def _entails(self, premise: str, hypothesis: str) -> float:
        # One pair at a time: a batch's padding would make a verdict depend on its neighbours.
        return await self._models.run(lambda: self._models.entailment.entails([(premise, hypothesis)])[0])


def _affirm(denial: str) -> str:
    for pattern, replacement in _AFFIRMED:
        denial = pattern.sub(replacement, denial)
    return denial
