"""The normal form of a claim, in which names stand for entities and a denial looks like what it denies."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from factmill.agents.claims.contributions import Reference
from factmill.agents.claims.words import (
    ARTICLES,
    AUXILIARIES,
    FILLERS,
    MONTHS,
    NEGATIONS,
    WEEKDAYS,
    WORD,
    fold,
    is_past,
    numbers,
    root,
    stem,
    vocabulary,
    words,
)
from factmill.schemas import Ontology, RelationType

_DENIALS = vocabulary("not never")
_FUNCTION_WORDS = (
    ARTICLES
    | AUXILIARIES
    | FILLERS
    | NEGATIONS
    | MONTHS
    | WEEKDAYS
    | vocabulary(
        "in on at to from for by of with as and but so that who which it its he she they them him his her their we "
        "our s ve m d ll re st nd rd th there here now still also just currently already again together used longer "
        "anymore since until till between during ago last next this today yesterday tomorrow recently end early late "
        "day days week weeks month months year years spring summer autumn winter march may"
    )
)
_NO_LONGER = re.compile(r"\b(?:no longer|any ?more|any longer)\b(?! than)", re.IGNORECASE)
_ANY_MORE = re.compile(r" (?:any ?more|any longer)$")


def find_names(sentence: str, known: Mapping[tuple[str, ...], str]) -> list[Reference]:
    """`known` maps a name's folded words to its key. The longest name wins."""
    matches = list(WORD.finditer(sentence))
    folded = [fold(match[0]) for match in matches]
    lengths = sorted({len(name) for name in known if name}, reverse=True)
    found, at = [], 0
    while at < len(folded):
        fitting = (n for n in lengths if at + n <= len(folded) and tuple(folded[at : at + n]) in known)
        if length := next(fitting, 0):
            key = known[tuple(folded[at : at + length])]
            found.append(Reference(start=matches[at].start(), end=matches[at + length - 1].end(), name=key))
        at += length or 1
    return found


def terms(sentence: str, references: Sequence[Reference]) -> list[str]:
    found: list[str] = []
    at = 0
    for reference in references:
        found += (*_plain(sentence[at : reference.start]), f"@{reference.name}")
        at = reference.end
    return found + _plain(sentence[at:])


def _plain(text: str) -> list[str]:
    # A name's key is the only term that may start with `@`.
    return [word.lstrip("@") for word in words(text) if word != "the"]


def affirmed(verb_phrase: Sequence[str]) -> tuple[list[str], bool]:
    """What follows a subject, without its denial, and whether it had one."""
    rest = list(verb_phrase)
    at = 1 if rest[:1] and rest[0] in AUXILIARIES else 0
    if denied := bool(_DENIALS.intersection(rest[at : at + 1])) and rest[at + 1 : at + 2] not in (["only"], ["just"]):
        del rest[at]
    if len(rest) > 1 and (rest[0] in ("am", "is", "are") or (denied and rest[0] in ("do", "does"))):
        del rest[0]
    if len(rest) > 1 and rest[0] in ARTICLES:
        del rest[0]
    return [*map(stem, rest[:1]), *rest[1:]], denied


def denies(sentence: Sequence[str], verb: str) -> bool:
    """Whether the sentence negates that very verb, as "eats fish but not meat" does not."""
    return any(stem(word) == verb and _DENIALS.intersection(sentence[:at][-2:]) for at, word in enumerate(sentence))


def says_it_stopped(text: str) -> bool:
    return bool(_NO_LONGER.search(text))


def without_stopping(found: Sequence[str]) -> list[str]:
    """The terms of "no longer eats fish" as those of "eats fish"."""
    text = " ".join(found)
    if opens_with_stopping(found):
        return text.replace("no longer", "", 1).split()
    return _ANY_MORE.sub("", text).split()


def opens_with_stopping(found: Sequence[str]) -> bool:
    """Whether "no longer" governs the main verb, and not some later clause."""
    return "no longer" in " ".join(found[:4]) and "longer than" not in " ".join(found[:5])


def quantities(sentence: Sequence[str], dates: Sequence[datetime]) -> list[str]:
    """The sentence's numbers and days, less those that spell its dates: the timeline tells those apart."""
    dated = {str(part) for date in dates for part in (date.year, date.day)}
    days = [] if dates else [day for day in map(stem, sentence) if day in WEEKDAYS or day in MONTHS]
    return [number for number in numbers([word for word in sentence if word[:1] != "@"]) if number not in dated] + days


def substance(sentence: Sequence[str]) -> set[str]:
    """The words that are neither names, grammar nor time."""
    return {root(word) for word in sentence if word[:1] != "@" and word not in _FUNCTION_WORDS and not numbers([word])}


class Phrasebook:
    """Recognises the ontology's relations in a claim's own words."""

    def __init__(self, ontology: Ontology) -> None:
        self._by_phrase: dict[tuple[str, ...], RelationType] = {}
        self._occasions: set[str] = set()
        self._substance: dict[str, set[str]] = {}
        for relation in ontology.relation_types:
            phrase = words(relation.sentence("", "")), words(relation.name)
            self._substance[relation.name] = substance([*phrase[0], *phrase[1]])
            if phrase[0] and is_past(phrase[0][0]) and not relation.exclusive:
                self._occasions.add(relation.name)
            runs_forward = relation.phrase is None or relation.phrase.startswith("{from}")
            for wording in phrase if runs_forward else phrase[1:]:
                self._by_phrase.setdefault(tuple(affirmed(wording)[0]), relation)

    def relation(self, predicate: Sequence[str]) -> RelationType | None:
        return self._by_phrase.get(tuple(predicate))

    def is_occasion(self, relation: str) -> bool:
        """A relation that is phrased in the past, such as "visited", can happen twice without having ended."""
        return relation in self._occasions

    def goes_beyond(self, sentence: Sequence[str], relation: str) -> bool:
        """Whether the sentence has the relation's own verb and more, so that it cannot be just that relation."""
        said, own = substance(sentence), self.substance(relation)
        return bool(said & own and said - own)

    def substance(self, relation: str) -> set[str]:
        return self._substance.get(relation, set())
