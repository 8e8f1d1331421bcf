"""Chooses the clauses of a turn that make claims: those that are whole, can be understood, and are worth keeping."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from factmill.agents.backends.builtin import filler
from factmill.agents.backends.builtin.claims import Proposition, propose
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion, Reading
from factmill.agents.backends.builtin.rewording import as_shown, standing_alone
from factmill.agents.backends.builtin.wholeness import is_whole

# The least salience of a claim, in log-odds. A turn of one or two sentences was most likely sent for what it says.
_IN_CHAT, _IN_A_NOTE, _IN_A_DOCUMENT = -0.4, -2.5, -4.0
# The same for one about someone known that points at something unknown: "I take them to the park twice a week".
_DESPITE_A_GAP = 2.5
# What it counts for that a clause answers a question.
_ANSWERS = 3.5
# The same for one that names something of the speaker's, in a note or a short turn to an assistant.
_NOTED = 2.0


class Selector:
    """Chooses among one turn's clauses. Each makes a claim of its own or none, so that each can end by itself."""

    def __init__(self, reading: Reading, salience: Callable[[str], float], *, is_document: bool) -> None:
        self._reading = reading
        self._salience = salience
        self._is_chat = (reading.sentences > 2 or reading.is_among_people) and not is_document
        self._enough = _IN_A_DOCUMENT if is_document else _IN_CHAT if self._is_chat else _IN_A_NOTE

    def select(self, is_covered: Callable[[Assertion], bool]) -> Iterator[tuple[Assertion, Proposition]]:
        """`is_covered` tells the clauses that say no more than their relations."""
        for said in (one for one in self._reading.assertions if not is_covered(one)):
            assertion = replace(said, clause=as_shown(said.clause, self._reading.speaker))
            worth = self._worth(assertion) if assertion.clause.has_verb else -math.inf
            if worth < self._enough:
                continue
            if worth < math.inf and filler.leans(clause := tidied(assertion.clause)):
                if alone := standing_alone(clause, self._reading.speaker):
                    assertion = replace(assertion, clause=alone)
                elif not self._stands_despite_gap(clause, worth):
                    continue
            yield assertion, propose(assertion)

    def _stands_despite_gap(self, clause: Clause, worth: float) -> bool:
        """In a note, the "they" of "They changed the door code to 9087" is nobody in particular."""
        is_impersonal = not self._is_chat and clause.words[clause.subject].low == "they"
        return is_impersonal or (worth >= _DESPITE_A_GAP and filler.has_known_subject(clause))

    def _worth(self, assertion: Assertion) -> float:
        reading, clause, proposition = self._reading, tidied(assertion.clause), propose(assertion)
        if proposition.attribute and proposition.subject == proposition.object:
            return -math.inf
        if assertion.is_deliberate or proposition.attribute:
            return math.inf
        if not is_whole(clause, reading):
            return -math.inf
        if reading.speaker.role == "user" and filler.is_about_anyone(clause, is_chat=self._is_chat):
            return -math.inf
        worth = self._salience(_as_spoken(clause.words, reading))
        worth += _ANSWERS * (reading.was_asked and assertion.sentence < 4)
        if filler.leans(clause):
            return worth
        return worth + (filler.penalty(clause) if self._is_chat else _NOTED * filler.is_concrete(clause))


def _as_spoken(words: Sequence[Word], reading: Reading) -> str:
    """In the first person, with names for "he" and "it". What a tool says of "you" is judged as the user's."""
    swaps = {"you": "I", "your": "my"} if reading.speaker.role != "user" and words[0].low != "i" else {}

    def spoken(word: Word) -> str:
        is_third = word.low in ("he", "she", "it", "they", "him", "them") and word.referents
        if is_third and not word.referents[0].named:
            return re.sub(r"^.*'s ", "my ", word.referents[0].name)
        return render([word]) if is_third else swaps.get(word.low, word.text)

    return "".join(" " * word.spaced + spoken(word) for word in words).strip()
