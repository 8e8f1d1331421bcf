"""Judges pairs of claims by entailment."""

import re
from collections.abc import Sequence

from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.claims.guards import (
    cannot_be_same,
    differ_in_modality,
    differ_in_particulars,
    differ_in_polarity,
    unshared,
)
from factmill.agents.claims.judges import Pair, Verdict
from factmill.agents.claims.synonyms import are_synonyms
from factmill.agents.claims.words import is_negative, words
from factmill.schemas import digest

# Each sentence must entail the other with this probability, if their content words are the same or known synonyms.
_LIKELY = 0.85
# The model finds merely related words nearly as alike as synonyms, so other words are held to far more.
_SURE = 0.985
# With more words than this replaced by others, the model is not worth asking.
_MOST_REWORDED = 3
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
    # Raise the number when a change to these rules could change a verdict.
    version = digest("builtin", 2, REVISIONS)

    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict]:
        return [await self._judge(a, b) for a, b in pairs]

    async def _judge(self, a: str, b: str) -> Verdict:
        if differ_in_particulars(a, b):
            return "different"
        if differ_in_polarity(a, b):
            affirmed, denied = (b, a) if is_negative(words(a)) else (a, b)
            denies = _could_deny(denied, affirmed) and await self._entails(affirmed, _affirm(denied)) >= _DENIED
            return "contradicts" if denies else "different"
        if cannot_be_same(a, b) or differ_in_modality(a, b):
            return "different"
        ours, theirs = unshared(a, b)
        if min(len(ours), len(theirs)) > _MOST_REWORDED:
            return "different"
        least = _LIKELY if are_synonyms(ours, theirs) else _SURE
        # The shorter sentence is the less likely to say all of the other, so this often saves the second question.
        shorter, longer = sorted((a, b), key=lambda text: (len(text), text))
        is_mutual = await self._entails(shorter, longer) >= least and await self._entails(longer, shorter) >= least
        return "same" if is_mutual else "different"

    async def _entails(self, premise: str, hypothesis: str) -> float:
        # One pair at a time: a batch's padding would make a verdict depend on its neighbours.
        return await self._models.run(lambda: self._models.entailment.entails([(premise, hypothesis)])[0])


def _could_deny(denial: str, affirmed: str) -> bool:
    """A denial that has words of its own probably negates those, as in "listens without judging"."""
    ours, theirs = unshared(_affirm(denial), affirmed)
    return _affirm(denial) != denial and (not ours or are_synonyms(ours, theirs))


def _affirm(denial: str) -> str:
    for pattern, replacement in _AFFIRMED:
        denial = pattern.sub(replacement, denial)
    return denial
