"""Differences that keep two sentences apart, whatever a model thinks of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from factmill.agents.claims.words import (
    ARTICLES,
    AUXILIARIES,
    FILLERS,
    MONTHS,
    NEGATIONS,
    WEEKDAYS,
    is_negative,
    numbers,
    root,
    vocabulary,
    words,
)

# Either side of these may stand first.
_EVEN = vocabulary("and or nor & with married marries met meets knows")
# Phrases that merely change order ("in May at noon", "at noon in May") move these, and keep their roles.
_LINKS = _EVEN | vocabulary("in on at to from for by of over under across during after before since until as into")
_CALENDAR = MONTHS | WEEKDAYS
_MONTHS_THAT_ARE_VERBS = re.compile(r"(?<=\w )(?:March|May)\b")
_UNITS = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "gbp": "£", "yen": "¥", "jpy": "¥", "percent": "%"}
_UNITS |= {"rupee": "₹", "inr": "₹"}
_SIGNED = re.compile(r"[^\W\d]+[-+#*]+")
_GRAMMAR = (ARTICLES | AUXILIARIES | FILLERS | NEGATIONS) | vocabulary(
    "s m re ve d ll of to in on at for by with as from and that which who how there it its his her their my your our"
    " he she they him them this these those some one st nd rd th only but"
)
_MODALS = {"could": "can", "able": "can", "unable": "can", "ll": "will", "shall": "will", "going": "will"}
_MODALS |= {word: word for word in vocabulary("can will would might should must")}


def cannot_be_same(a: str, b: str) -> bool:
    return differ_in_polarity(a, b) or differ_in_particulars(a, b) or _one_adds(a, b)


def unshared(a: str, b: str) -> tuple[set[str], set[str]]:
    """The roots of the content words that only the first has, and of those that only the second has."""
    ours, theirs = _content(a), _content(b)
    return ours - theirs, theirs - ours


def _content(text: str) -> set[str]:
    found = (word for word in words(text) if word not in _GRAMMAR and word not in _MODALS and word.isalpha())
    return {root(word) for word in found if not numbers([word]) and word.removesuffix("s") not in _UNITS}


def _one_adds(a: str, b: str) -> bool:
    """Whether one has all of the other's content words and more, as "a twin sister" has over "a sister"."""
    ours, theirs = unshared(a, b)
    if ours and theirs:
        return False
    shorter, longer = (set(words(text)) for text in ((b, a) if ours else (a, b)))
    # "Has a dog" may be "owns a dog", and "is a nurse" may be "works as a nurse".
    return len(ours | theirs) > bool((shorter - longer) & AUXILIARIES)


def differ_in_modality(a: str, b: str) -> bool:
    """Whether only one of two English sentences says that something can, will or must be."""
    ours, theirs = ({_MODALS[word] for word in words(text) if word in _MODALS} for text in (a, b))
    return ours != theirs


def _symbols(found: Sequence[str]) -> set[str]:
    """Currencies, mathematical signs, emoji, and names that end in a sign such as "C#" and "B-"."""
    signs = {sign for word in found if not word.isalnum() for sign in word if _is_symbol(sign)}
    spelt = {_UNITS[unit] for word in found if (unit := word.removesuffix("s")) in _UNITS}
    return signs | spelt | set(filter(_SIGNED.fullmatch, found))


def _is_symbol(character: str) -> bool:
    return character == "%" or unicodedata.category(character) in ("Sc", "Sm", "So")


def differ_in_polarity(a: str, b: str) -> bool:
    return is_negative(words(a)) != is_negative(words(b))


def differ_in_particulars(a: str, b: str) -> bool:
    """Whether they give other numbers, symbols or dates, or swap two roles."""
    first, second = words(a), words(b)
    if _symbols(first) != _symbols(second):
        return True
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
