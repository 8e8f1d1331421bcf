"""Differences that keep two sentences apart, whatever a model thinks of them."""

import re
from collections import Counter
from collections.abc import Sequence

from factmill.agents.claims.words import ARTICLES, MONTHS, WEEKDAYS, is_negative, numbers, vocabulary, words

# Either side of these may stand first.
_EVEN = vocabulary("and or nor & with married marries met meets knows")
# Phrases that merely change order ("in May at noon", "at noon in May") move these, and keep their roles.
_LINKS = _EVEN | vocabulary("in on at to from for by of over under across during after before since until as into")
_CALENDAR = MONTHS | WEEKDAYS
_MONTHS_THAT_ARE_VERBS = re.compile(r"(?<=\w )(?:March|May)\b")


def cannot_be_same(a: str, b: str) -> bool:
    return differ_in_polarity(a, b) or differ_in_particulars(a, b)


def differ_in_polarity(a: str, b: str) -> bool:
    return is_negative(words(a)) != is_negative(words(b))


def differ_in_particulars(a: str, b: str) -> bool:
    """Whether they give other numbers or dates, or swap two roles."""
    first, second = words(a), words(b)
    return _figures_differ(first, second) or _dates_differ(a, b) or _swap_roles(first, second)


def _figures_differ(first: Sequence[str], second: Sequence[str]) -> bool:
    ours, theirs = set(numbers(first)), set(numbers(second))
    # "One dog" is "a dog".
    return ours != theirs and not (ours ^ theirs == {"1"} and "one" in {*first, *second})


def _dates_differ(a: str, b: str) -> bool:
    ours, theirs = ({*_CALENDAR.intersection(words(text)), *_MONTHS_THAT_ARE_VERBS.findall(text)} for text in (a, b))
    return bool(ours - theirs and theirs - ours)


def _swap_roles(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two words have each taken the other's place, a place being known by the word before it."""
    ours, theirs = _places(first), _places(second)
    moves = {(place, theirs[word]) for word, place in ours.items() if theirs.get(word, place) != place}
    return any((there, here) in moves and _EVEN.isdisjoint((here, there)) for here, there in moves)


def _places(found: Sequence[str]) -> dict[str, str]:
    kept = [word for word in found if word not in ARTICLES]
    counts = Counter(kept)
    return {
        word: before
        for before, word in zip(["", *kept], kept, strict=False)
        if counts[word] == 1 and word not in _LINKS
    }
