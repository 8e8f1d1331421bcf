"""Chooses the clauses of a turn that make claims: those that are whole, can be understood, and are worth keeping."""

import math
import re
from collections.abc import Callable, Iterator, Sequence

from factmill.agents.backends.builtin import vagueness
from factmill.agents.backends.builtin.claims import Proposition, propose
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion, Reading
from factmill.agents.backends.builtin.wholeness import is_whole

# The least salience of a claim, in log-odds. A turn of one or two sentences was most likely sent for what it says.
_IN_CHAT, _IN_A_NOTE, _IN_A_DOCUMENT = -2.0, -2.5, -4.0
# What it counts for that a clause answers a question, tells of an event, or points at something that it does not name.
_ANSWERS, _EVENT, _LEANS = 6.0, 1.0, -2.0
# The same for one in a chat that says nothing of a speaker, and for one in a note whose subject is its writer.
_IMPERSONAL, _NOTED = -4.0, 2.0


class Selector:
    """Chooses among one turn's clauses. Each makes a claim of its own or none, so that each can end by itself."""

    def __init__(self, reading: Reading, salience: Callable[[str], float], *, is_document: bool) -> None:
        self._reading = reading
        self._salience = salience
        self._is_chat = (reading.sentences > 2 or reading.is_among_people) and not is_document
        self._enough = _IN_A_DOCUMENT if is_document else _IN_CHAT if self._is_chat else _IN_A_NOTE

    def select(self, is_covered: Callable[[Assertion], bool]) -> Iterator[tuple[Assertion, Proposition]]:
        """`is_covered` tells the clauses that say no more than their relations."""
        for assertion in (one for one in self._reading.assertions if one.clause.has_verb and not is_covered(one)):
            if self._worth(assertion, proposition := propose(assertion)) >= self._enough:
                yield assertion, proposition

    def _worth(self, assertion: Assertion, proposition: Proposition) -> float:
        reading, clause = self._reading, tidied(assertion.clause)
        if assertion.is_deliberate or proposition.attribute:
            return -math.inf if proposition.attribute and proposition.subject == proposition.object else math.inf
        is_general = reading.speaker.role == "user" and vagueness.is_about_anyone(clause, is_chat=self._is_chat)
        if is_general or not is_whole(clause, reading):
            return -math.inf
        leans = vagueness.leans(clause)
        is_noted = not (self._is_chat or leans) and vagueness.has_a_speaker(clause.subject_words)
        signs = (
            (_ANSWERS, reading.was_asked and assertion.sentence < 4),
            (_EVENT, proposition.claim_type == "Event" and not is_noted),
            (_LEANS if self._is_chat else 2 * _LEANS, leans),
            (_IMPERSONAL, self._is_chat and not vagueness.has_a_speaker(clause.words)),
            (_NOTED, is_noted),
        )
        return self._salience(_as_spoken(clause.words, reading)) + sum(weight for weight, shown in signs if shown)


def _as_spoken(words: Sequence[Word], reading: Reading) -> str:
    """In the first person, with names for "he" and "it". What a tool says of "you" is judged as the user's."""
    swaps = {"you": "I", "your": "my"} if reading.speaker.role != "user" and words[0].low != "i" else {}

    def spoken(word: Word) -> str:
        is_third = word.low in ("he", "she", "it", "they", "him", "them") and word.referents
        if is_third and not word.referents[0].named:
            return re.sub(r"^.*'s ", "my ", word.referents[0].name)
        return render([word]) if is_third else swaps.get(word.low, word.text)

    return "".join(" " * word.spaced + spoken(word) for word in words).strip()
