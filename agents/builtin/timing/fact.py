"""What the wording of a fact says about how it can be dated."""

from functools import cached_property

from factmill.agents.builtin.english import lexicon
from factmill.agents.builtin.timing import cues
from factmill.agents.builtin.timing.scopes import Word, read_words

_LONGEST = 1000


class Fact:
    def __init__(self, text: str, speaker: str | None) -> None:
        self.text = text[:_LONGEST]
        self.words = read_words(self.text, (), 0, len(self.text))
        verbs = [n for n, word in enumerate(self.words) if word.is_verb and n] or [min(1, len(self.words))]
        self.subject, self.predicate = self.words[: verbs[0]], self.words[verbs[0] :]
        self.lemmas = {word.lemma for word in self.predicate}
        self.subject_stems = {word.stem for word in self.subject} - {""}
        self.stems = {word.stem for word in self.predicate} - {""}
        self.speaker_stems = {word.stem for word in read_words(speaker or "", (), 0, len(speaker or ""))} - {""}

    @cached_property
    def verb(self) -> Word | None:
        """The main verb: "married" in "was married to", "is" in "is a nurse"."""
        group: list[Word] = []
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
    def is_past(self) -> bool:
        first = self.predicate[0] if self.predicate else None
        return bool(first and first.is_past)

    @cached_property
    def lasts(self) -> bool:
        """Whether it is a state, which can end, as opposed to an event."""
        passive = self.verb is not None and self.predicate[0].lemma == "be" and self.verb.is_past
        return self.action not in cues.ONE_OFF if passive else self.action in cues.LASTING

    @property
    def is_feeling(self) -> bool:
        return self.lasts and bool(self.lemmas & cues.FEELINGS)

    @property
    def is_marriage(self) -> bool:
        return self.lasts and bool(self.lemmas & {"marry", "wife", "husband", "spouse"})

    @property
    def is_negated(self) -> bool:
        return bool(self.lemmas & {"not", "never"})

    @cached_property
    def causes(self) -> frozenset[str]:
        """The verbs that report its beginning."""
        words = self.lemmas - ({"be"} if self.action != "be" and self.lemmas & {"marry", "locate"} else set())
        return cues.BEGINS_ANYTHING.union(*(verbs for states, verbs in cues.BROUGHT_ABOUT_BY if states & words))
