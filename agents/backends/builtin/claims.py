"""Turns a clause into a sentence that can be read on its own, with its subject, predicate and object."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from factmill.agents.backends.builtin.attributes import find_attribute
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import WordPattern, supplied
from factmill.agents.backends.builtin.english.predicates import affirmed, verb_group
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion

_DECISION = re.compile(r"\b(?:decided|decides?|chose|chosen|agreed|opted|resolved|settled on|approved|rejected)\b")
_OUTCOME = re.compile(r"\b(?:resulted|led to|succeeded|failed|won|ended up|paid off|turned out)\b")
_OBSERVATION = re.compile(r"\b(?:noticed|observed|saw|spotted|seems?|appears?|feels?|felt)\b")
_NOW = WordPattern(
    r"(?:right now|from now on|these days|at the moment|nowadays|currently|now(?! (?:and|that))|recently) "
)
_PARTICLES = lexicon.word_set("up down out off away back over")
_RANGE_LINKS = lexicon.word_set("and to until till through - –")
_BEFORE_DATES = lexicon.word_set("in on since until at between from ,")
_CIRCUMSTANCES = lexicon.word_set("when after before because since while until as so , for")


@dataclass(frozen=True, slots=True)
class Proposition:
    # What the sentence is written from.
    words: list[Word]
    subject: str
    predicate: str
    object: str
    claim_type: str
    # Whether it is about the speaker or something named.
    is_anchored: bool
    attribute: str | None = None


def propose(assertion: Assertion) -> Proposition:
    clause, stance = tidied(assertion.clause), assertion.stance
    plain, kind = affirmed(clause), assertion.claim_type
    if not stance.is_unreal and (attribute := find_attribute(plain)):
        words = clause.words if stance.negated else attribute.statement
        owner, value = render(attribute.owner), render(attribute.value)
        return Proposition(words, owner, f"has {attribute.name}", value, kind or "Fact", True, attribute.name)
    group = verb_group(plain)
    end = limit = plain.verb + len(group)
    while end < min(len(plain.words) - 1, limit + 2) and _extends_verb(plain.words[end], plain.words[end + 1]):
        end += 1
    rest, words = _without_dates(with_dates(plain.words[end:], lambda _: None)), clause.words
    if assertion.as_said:
        # "Ines smokes two years ago" would be nonsense, so with a date or a reason the ending stays in the sentence.
        cut = next((at for at, word in enumerate(rest) if word.low in _CIRCUMSTANCES - {"for", "as"}), len(rest))
        if cut < len(rest) or any(word.label == "TIME" or word.low == "used" for word in assertion.as_said.words):
            rest, words = rest[:cut], tidied(assertion.as_said).words
    subject = render(plain.subject_words)
    predicate = render(with_dates(plain.words[plain.subject : end], lambda _: None)).removeprefix(subject).strip()
    is_anchored = any(word.is_thing for word in plain.subject_words)
    kind = kind or _type(group, plain.words[plain.verb :])
    return Proposition(words, subject, predicate, render(rest).removeprefix("no "), kind, is_anchored)


def with_dates(words: Sequence[Word], date_of: Callable[[Word], str | None]) -> list[Word]:
    """Without "now", and with a date for "yesterday", so that the sentence reads the same on any day."""
    kept: list[Word] = []
    opening: list[Word] = []
    at = 0
    while at < len(words):
        word, lead = words[at], "".join(one.low for one in kept[-1:])
        if (present := _NOW.match(words[at:])) and lead not in lexicon.PREPOSITIONS and not word.quoted:
            at += len(present[0]) + (not kept and "".join(one.low for one in present.rest[:1]) == ",")
            continue
        at += 1
        if not (day := date_of(word) if word.label == "TIME" and lead not in lexicon.POSSESSIVES else None):
            kept.append(word)
            continue
        if is_owner := "".join(one.low for one in words[at : at + 1]) == "'s":
            day, at = f"the {day}", at + 1
        if lead == "the":
            kept, lead = kept[:-2] if len(kept) > 1 and kept[-2].low in ("at", "on", "in", "over") else kept[:-1], ""
        link = "in the week of" if "week" in word.text.lower() and len(day) > 7 else "on" if len(day) > 7 else "in"
        dated = supplied(day if is_owner or lead in lexicon.PREPOSITIONS else f"{link} {day}", word)
        if kept or is_owner:
            kept += dated
        else:
            opening, at = dated, at + ("".join(one.low for one in words[at : at + 1]) == ",")
    while kept and kept[-1].low == ",":
        kept.pop()
    return kept + opening or list(words)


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
