"""What the wording of a fact says about how it can be dated."""

import re
from functools import cached_property
from itertools import groupby, takewhile

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.builtin.timing.scopes import ScopeWord, read_words

_LONGEST = 1000
_RELATION_NAME = re.compile(r"\b[A-Za-z]+(?:_[A-Za-z]+)+\b|(?<= )[A-Z]{3,}(?:S|ED)\b(?= )")


class Fact:
    def __init__(self, text: str, speaker: str | None) -> None:
        # Graph builders often write the relation's name: "Ines WORKS_AT Orbel".
        self.text = _RELATION_NAME.sub(lambda name: name[0].lower().replace("_", " "), text[:_LONGEST])
        self.words = read_words(self.text, (), 0, len(self.text))
        verbs = [n for n, word in enumerate(self.words) if word.is_verb and n] or [min(1, len(self.words))]
        self.subject, self.predicate = self.words[: verbs[0]], self.words[verbs[0] :]
        self.lemmas = {word.lemma for word in self.predicate}
        self.subject_stems = {word.stem for word in self.subject} - {""}
        self.stems = {word.stem for word in self.predicate} - {""}
        self.speaker_stems = {word.stem for word in read_words(speaker or "", (), 0, len(speaker or ""))} - {""}

    @cached_property
    def verb(self) -> ScopeWord | None:
        """The main verb: "married" in "was married to", "is" in "is a nurse"."""
        group: list[ScopeWord] = []
        for word in self.predicate:
            if word.is_verb and (not group or group[-1].low in lexicon.AUXILIARIES | lexicon.BE):
                group.append(word)
            elif word.low == "to" and group and group[-1].low == "used":
                group.pop()
            elif not lexicon.is_adverb(word.low):
                break
        return group[-1] if group else None

    @property
    def action(self) -> str:
        return self.verb.lemma if self.verb else ""

    @cached_property
    def object_stems(self) -> set[str]:
        return self.stems - {self.verb.stem if self.verb else ""}

    @cached_property
    def head_stems(self) -> set[str]:
        """Those of the object itself: "party" in "has a party with her friends"."""
        return {word.stem for word in takewhile(lambda word: word.low not in lexicon.PREPOSITIONS, self.predicate)}

    @cached_property
    def weights(self) -> dict[str, float]:
        """How much each of its words tells of where it is stated. A long name counts little more than a short."""
        weights = {}
        for words, share in ((self.subject, 0.5), (self.predicate, 1.0)):
            for is_name, run in groupby(words, lambda word: word.is_name):
                together = list(run)
                for word in together:
                    weight = 1.7 / len(together) ** 0.5 if is_name else 0.8 if word is self.verb else 1.0
                    weights[word.stem] = share * weight
        return {stem: weight for stem, weight in weights.items() if stem and stem not in self.speaker_stems}

    @cached_property
    def is_past(self) -> bool:
        first = self.predicate[0] if self.predicate else None
        return bool(first and first.is_past)

    @cached_property
    def lasts(self) -> bool:
        """Whether it is a state, which can end, as opposed to an event."""
        passive = self.verb is not None and self.predicate[0].lemma == "be" and self.verb.is_past
        return self.action not in cues.ONE_OFF if passive else self.action in cues.LASTING

    @property
    def can_end(self) -> bool:
        """A state can, and so can a habit: "eats meat"."""
        happens = self.action in cues.STARTING | cues.ENDING | cues.PASSING | cues.ONE_OFF
        return self.lasts or not (self.is_past or happens)

    @property
    def is_standing(self) -> bool:
        """A state in the present tense, which most times in the text have nothing to do with."""
        return self.lasts and not self.is_past

    @property
    def is_feeling(self) -> bool:
        return self.lasts and bool(self.lemmas & cues.FEELINGS)

    @property
    def is_marriage(self) -> bool:
        return self.lasts and bool(self.lemmas & (cues.SPOUSES | {"marry"}))

    @property
    def is_negated(self) -> bool:
        return bool(self.lemmas & {"not", "never"})

    @cached_property
    def causes(self) -> frozenset[str]:
        """The verbs that report its beginning."""
        words = self.lemmas - ({"be"} if self.action != "be" and self.lemmas & {"marry", "locate"} else set())
        return cues.BEGINS_ANYTHING.union(*(verbs for states, verbs in cues.BROUGHT_ABOUT_BY if states & words))
