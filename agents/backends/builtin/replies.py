"""Keeps an answer that means nothing alone together with its question, both in their speakers' own words."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from factmill.agents.backends.builtin import filler
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import WordPattern, supplied
from factmill.agents.backends.builtin.english.stance import Stance
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion, Reading
from factmill.agents.backends.builtin.rewording import by_speaker

_LEAST_SALIENCE = -0.5
# In characters, of the question or of the answer.
_LONGEST = 130
# These react to the turn before, or put the question off.
_NO_ANSWER = WordPattern(
    r"(?:congrat\w+|sorry|bummer|ouch|yo|woo\S*|thanks|glad|good luck|you|your) |i (?:will |think |$)"
)


def reply_with_question(
    reading: Reading, stated: Sequence[Assertion], salience: Callable[[str], float]
) -> Assertion | None:
    """`stated` are the clauses that have made a claim or a relation.

    Only a person's question is quoted. An assistant's may take for granted what the user never said.
    """
    if not (reading.is_among_people and reading.speaker.named and 0 < len(reading.question) <= _LONGEST):
        return None
    first = next((each for each in reading.assertions if any(map(_is_informative, each.clause.words))), None)
    if not first or first.sentence > 1 or _NO_ANSWER.search(first.clause.words):
        return None
    if first.clause.has_verb and not filler.leans(first.clause):
        return None
    same = [each for each in reading.assertions if each.sentence == first.sentence and each.start >= first.start]
    own = list(takewhile(lambda each: all(each.end <= one.start or one.end <= each.start for one in stated), same))
    start, end = first.start, max((each.end for each in own), default=first.start)
    answer = " ".join(reading.text[start:end].split())
    if not 0 < len(answer) <= _LONGEST or salience(answer) < _LEAST_SALIENCE:
        return None
    question, quoted = (Word(f'"{words}"', start, end) for words in (reading.question, answer))
    words = [question, *supplied("with", question), quoted]
    clause = by_speaker("answered", words, replace(first.clause, start=start, end=end), reading.speaker)
    return Assertion(clause, Stance(), start, end, first.sentence, dated="never")


def _is_informative(word: Word) -> bool:
    if word.kind == "name":
        return not word.referents[0].speaks
    return filler.is_telling_noun(word) and word.low not in lexicon.INTERJECTIONS
