"""Judges pairs of English statements with the local models."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.builtin.outdating import Change
from factmill.agents.backends.builtin.senses import Sense, lemmas
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.claims.judging.judge import Pair, Told
from factmill.schemas import digest
from factmill.schemas.claims import Verdict

# How firmly a sentence must entail another: a denied one, which has lost some grammar; one with the same words; any.
_COVERED, _LIKELY, _SURE = 0.6, 0.85, 0.97


class BuiltinJudge:
    # Raise the number when a change to these rules could change a verdict.
    version = digest("builtin", 3, REVISIONS)

    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict]:
        return [await self._models.run(self._judge, Sense(Told(a)), Sense(Told(b))) for a, b in pairs]

    def _judge(self, old: Sense, new: Sense) -> Verdict:
        if not (is_english(old.text) and is_english(new.text)):
            return "different"
        if new.status == "forget":
            shared = new.words & (old.words | set(lemmas(old.about.quote)))
            is_named = (
                len(shared) >= max(min(2, len(new.words)), len(new.words) / 2, 1)
                or self._entails(old.text, new.text) >= _SURE
            )
            return "cancels" if is_named else "different"
        if old.status in ("no longer", "cancelled"):
            return "different"
        change, is_over, is_plan = Change(old, new, self._models), new.status == "no longer", old.status == "planned"
        if new.is_denied != old.is_denied or is_over:
            if self._covers(*((new, old) if new.is_denied or is_over else (old, new))):
                return "ends" if is_over else "cancels" if is_plan else "contradicts"
        elif is_plan and new.status == "true" and new.is_event and change.carries_out():
            return "fulfils"
        elif new.is_correction and new.words <= old.words and len({old.about.when, new.about.when} - {""}) > 1:
            return "replaces"
        elif self._is_same(old, new):
            return "same"
        if new.about.said is None or old.is_denied or (new.is_denied and not is_over) or not change.is_narrow:
            return "different"
        return "replaces" if change.replaces() else ("cancels" if is_plan else "ends") if change.ends() else "different"

    def _covers(self, denial: Sense, other: Sense) -> bool:
        """Not drinking tea rules out drinking green tea, and not the other way round."""
        denied = set(lemmas(denial.affirmed)) - denial.speaker
        if (own := denied - other.words) == denied or denial.owner != other.owner:
            return False
        return self._entails(other.affirmed, denial.affirmed) >= (_COVERED if len(own) < 2 else _SURE)

    def _is_same(self, a: Sense, b: Sense) -> bool:
        """One that has all the words of the other and more says more. With over two reworded, no model is asked."""
        ours, theirs = a.words - b.words, b.words - a.words
        if (a.marks, a.status, bool(ours)) != (b.marks, b.status, bool(theirs)) or min(len(ours), len(theirs)) > 2:
            return False
        least, quick = (_SURE, 0.93) if ours else (_LIKELY, 0.5)
        return self._entails(a.text, b.text, quick) >= least and self._entails(b.text, a.text, quick) >= least

    def _entails(self, premise: str, hypothesis: str, least_quick: float = 0.5) -> float:
        """Both models must agree, and the quick one is asked first."""
        quick = self._models.inference.chances(premise, hypothesis).entailment
        return 0 if quick < least_quick else self._models.entailment.entails([(premise, hypothesis)])[0]
