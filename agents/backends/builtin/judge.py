"""Judges pairs of English statements with the local models."""

import re
from collections.abc import Sequence
from functools import cache

from factmill.agents.backends.builtin import screening
from factmill.agents.backends.builtin.senses import Sense, lemmas
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS, TUNING, version_of
from factmill.agents.claims.judging.judge import Pair, Told
from factmill.agents.text.words import stem
from factmill.schemas import default_ontology, digest
from factmill.schemas.claims import Verdict

# How firmly a sentence must entail another: a denied one, which has lost some grammar; one with the same words; any.
_COVERED, _LIKELY, _SURE = 0.6, 0.85, 0.97
# The least chance of a change, where the two share a word and where not.
_CHANGED, _CHANGED_UNNAMED = 0.6, 0.99
# A wish, a guess or hearsay changes nothing.
_MEANT = {"true", "false", "no longer", "planned", "cancelled"}
_EVENTS = ("Event", "Outcome", "VISITED", "PARTICIPATED_IN")


class BuiltinJudge:
    # Raise the number when a change to these rules could change a verdict.
    version = digest("builtin", 4, REVISIONS, version_of(TUNING), screening.weights_text())

    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> list[Verdict]:
        # A statement is in many pairs, and is read once.
        sense = cache(lambda text, about: Sense(Told(text, about)))
        return await self._models.map(lambda pair: self._judge(*(sense(str(t), Told(t).about) for t in pair)), pairs)

    def _judge(self, old: Sense, new: Sense) -> Verdict:
        if not (old.is_english and new.is_english):
            return "different"
        if new.status == "forget":
            shared = {*map(stem, new.words)} & {*map(stem, (*old.words, *lemmas(old.about.quote)))}
            least = max(min(2, len(new.words)), len(new.words) / 2, 1)
            is_named = len(shared) >= least or self._entails(old.text, new.text) >= _SURE
            return "cancels" if is_named else "different"
        if old.status in ("no longer", "cancelled"):
            return "different"
        if verdict := self._of_places(old, new):
            return verdict
        is_over, is_plan = new.status == "no longer", old.status == "planned"
        if new.is_denied != old.is_denied or is_over:
            denial, other = (new, old) if new.is_denied or is_over else (old, new)
            # That someone is no longer at work takes nothing from their having been there on some day.
            if not (is_over and old.is_dated) and self._covers(denial, other):
                return "ends" if is_over else "cancels" if is_plan else "contradicts"
        elif new.is_correction and new.words <= old.words and len({old.about.when, new.about.when} - {""}) > 1:
            return "replaces"
        elif not (is_plan and new.status == "true") and self._is_same(old, new):
            return "same"
        elif self._are_opposites(old, new):
            return "contradicts"
        return self._change(old, new) if new.about.said and {old.status, new.status} <= _MEANT else "different"

    def _change(self, old: Sense, new: Sense) -> Verdict:
        earlier, later, is_plan = old.as_earlier(new), new.as_later(), old.status == "planned"
        # What has happened stays true, unless it only set a value: "I switched to Emacs".
        is_past = old.about.kind in _EVENTS and not is_plan
        if (is_past and " to " not in old.text) or not screening.may_change(earlier, later, self._models.encoder):
            return "different"
        chances = self._models.changes.chances(earlier, later)
        if 1 - chances.nothing < (_CHANGED if old.words & set(lemmas(later)) else _CHANGED_UNNAMED):
            return "different"
        if chances.fulfils > chances.replaces + chances.ends:
            return "fulfils" if is_plan and new.status == "true" else "different"
        if chances.replaces > chances.ends:
            # What is itself over gives no new value.
            return "different" if new.status == "no longer" else "replaces"
        return "different" if is_past else "cancels" if is_plan else "ends"

    def _are_opposites(self, old: Sense, new: Sense) -> bool:
        """Two states that differ only in their verb, such as loving and hating one thing."""
        ours, theirs = ((one.about.subject, one.about.object, one.status) for one in (old, new))
        are_states = old.status == "true" and {old.about.kind, new.about.kind}.isdisjoint(_EVENTS)
        are_alike = are_states and ours == theirs and bool(old.about.object)
        return are_alike and self._models.inference.chances(new.text, old.text).contradiction >= _SURE

    def _of_places(self, old: Sense, new: Sense) -> Verdict | None:
        """Whoever lives in Porto lives in Portugal, and no longer "in Graz with their son"."""
        kind = default_ontology().relations.get(new.about.kind)
        if not (kind and kind.exclusive and "Location" in kind.range) or {old.status, new.status} != {"true"}:
            return None
        lead = re.escape(kind.sentence(new.about.subject, "|").partition("|")[0])
        worded, is_relation = re.match(rf"{lead}([A-Z]\w+(?: [A-Z]\w+)*)", old.text), old.about.kind == kind.name
        place = old.about.object if is_relation else worded and worded[1]
        # The model would take York for New York.
        if not place or set(lemmas(place)) & set(lemmas(new.about.object)):
            return None
        ours, theirs = (kind.sentence("Ann", one) for one in (place, new.about.object))
        is_within = max(self._models.entailment.entails([(ours, theirs), (theirs, ours)])) >= _LIKELY
        return "narrows" if is_within else None if is_relation else "replaces"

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
        if not screening.may_be_same(a.text, b.text, self._models.encoder):
            return False
        least, quick = (_SURE, 0.93) if ours else (_LIKELY, 0.5)
        return self._entails(a.text, b.text, quick) >= least and self._entails(b.text, a.text, quick) >= least

    def _entails(self, premise: str, hypothesis: str, least_quick: float = 0.5) -> float:
        """Both models must agree, and the quick one is asked first."""
        quick = self._models.inference.chances(premise, hypothesis).entailment
        return 0 if quick < least_quick else self._models.entailment.entails([(premise, hypothesis)])[0]
