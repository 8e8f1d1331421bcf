"""Turns a clause into a sentence that can be read on its own, with its subject, predicate and object."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from factmill.agents.backends.builtin.attributes import find_attribute
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import spaced
from factmill.agents.backends.builtin.english.predicates import affirmed, verb_group
from factmill.agents.backends.builtin.english.rendering import as_sentence, render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion

_DECISION = re.compile(r"\b(?:decided|decides?|chose|chosen|agreed|opted|resolved|settled on|approved|rejected)\b")
_OUTCOME = re.compile(r"\b(?:resulted|led to|succeeded|failed|won|ended up|paid off|turned out)\b")
_OBSERVATION = re.compile(r"\b(?:noticed|observed|saw|spotted|seems?|appears?|feels?|felt)\b")
_PARTICLES = lexicon.word_set("up down out off away back over")
_RANGE_LINKS = lexicon.word_set("and to until till through - –")
_BEFORE_DATES = lexicon.word_set("in on since until at between from ,")
_CIRCUMSTANCES = lexicon.word_set("when after before because since while until as so , for")


@dataclass(frozen=True, slots=True)
class Proposition:
    # What `content` is written from.
    words: list[Word]
    subject: str
    predicate: str
    object: str
    claim_type: str
    # Whether it is about the speaker or something named.
    is_anchored: bool
    attribute: str | None = None

    @property
    def content(self) -> str:
        return as_sentence(self.words)


def propose(assertion: Assertion) -> Proposition:
    clause, stance = tidied(assertion.clause), assertion.stance
    plain = affirmed(clause)
    if not stance.is_unreal and (attribute := find_attribute(plain)):
        words = clause.words if stance.negated else attribute.statement
        owner, value = render(attribute.owner), render(attribute.value)
        return Proposition(words, owner, f"has {attribute.name}", value, "Fact", True, attribute.name)
    group = verb_group(plain)
    end = limit = plain.verb + len(group)
    while end < min(len(plain.words) - 1, limit + 2) and _extends_verb(plain.words[end], plain.words[end + 1]):
        end += 1
    rest, words = _without_dates(plain.words[end:]), clause.words
    if assertion.as_said:
        # "Ines smokes two years ago" would be nonsense, so with a date or a reason the ending stays in the sentence.
        cut = next((at for at, word in enumerate(rest) if word.low in _CIRCUMSTANCES - {"for", "as"}), len(rest))
        if cut < len(rest) or any(word.label == "TIME" or word.low == "used" for word in assertion.as_said.words):
            rest, words = rest[:cut], tidied(assertion.as_said).words
    subject = render(plain.subject_words)
    predicate = render(plain.words[plain.subject : end]).removeprefix(subject).strip()
    is_anchored = any(word.is_thing for word in plain.subject_words)
    kind = _type(group, plain.words[plain.verb :])
    return Proposition(words, subject, predicate, render(rest).removeprefix("no "), kind, is_anchored)


def joined_words(first: Sequence[Word], second: Sequence[Word], link: str) -> list[Word]:
    """Two clauses as one sentence: "Ann took a class; it was about welding"."""
    link = "although" if link == "though" else link
    if link not in ("and", "but", "because", "so", "although") or second[0].low in ("though", "although", "because"):
        link = ";"
    joint = Word(link, second[0].start, second[0].start, spaced=link != ";", low=link)
    shared = sum(1 for _ in takewhile(lambda word: any(_is_same(word, other) for other in first), second))
    if link == "and" and first[0].low == second[0].low == "i" and all(word.low != ";" for word in first):
        shared = 1
    if shared and link != ";":
        # The subject is not said twice, but the second verb must still agree with it.
        subject, verb, *rest = second[shared - 1 :]
        text = (
            render([subject, verb]).split()[-1] if subject.low == "i" and not lexicon.is_adverb(verb.low) else verb.text
        )
        return [*first, joint, replace(verb, text=text, low=text.lower()), *rest]
    return [*first, joint, *spaced(second)]


def _is_same(one: Word, other: Word) -> bool:
    return (one.start, one.end, one.low) == (other.start, other.end, other.low)


def _extends_verb(word: Word, following: Word) -> bool:
    """As "to" does in "moved to Graz"."""
    return (word.low in lexicon.PREPOSITIONS or word.low in _PARTICLES) and following.label != "TIME"


def _without_dates(words: Sequence[Word]) -> Sequence[Word]:
    """A closing date belongs in `valid_at`, not in the object."""
    if not words or words[-1].label != "TIME":
        return words
    rest = words[:-1]
    if len(rest) > 1 and rest[-1].low in _RANGE_LINKS and (rest[-2].label == "TIME" or _opens_range(rest[-3:-1])):
        rest = rest[:-2]
    return rest[:-1] if rest and rest[-1].low in _BEFORE_DATES else rest


def _opens_range(words: Sequence[Word]) -> bool:
    """As in "between March", where a month or a number alone was not taken for a date."""
    last = words[-1].text.lower()
    return words[0].low in ("between", "from") and (last in lexicon.CALENDAR or last.isdigit())


def _type(group: Sequence[Word], predicate: Sequence[Word]) -> str:
    verbs = " ".join(word.low for word in predicate[: len(group) + 1])
    for name, pattern in (("Decision", _DECISION), ("Outcome", _OUTCOME), ("Observation", _OBSERVATION)):
        if pattern.search(verbs):
            return name
    main = group[-1].low
    is_past = "VBD" in lexicon.verb_forms(main) and main not in lexicon.AUXILIARIES
    return "Event" if is_past and group[0].low not in ("am", "is", "are") else "Fact"
