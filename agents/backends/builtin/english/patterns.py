"""Regular expressions over words, and the means to build new words from what they match."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.words import Word

_ADVERB = r"(?:\w{3,}ly|also|just|still|now|already|always|even|all|both|kinda|pretty|so|very|super|then) "
_SHORTHANDS = {"~": f"(?:{_ADVERB})*", "_ ": r"(?:\S+ )", "BE ": "(?:(?:am|is|are) )", "WAS ": "(?:(?:was|were) )"}


@dataclass(frozen=True, slots=True)
class WordMatch:
    words: Sequence[Word]
    match: re.Match[str]

    def __getitem__(self, group: str | int) -> list[Word]:
        """Empty for a group that took no part."""
        start, end = self.span(group)
        return list(self.words[start:end])

    def span(self, group: str | int = 0) -> tuple[int, int]:
        start, end = self.match.span(group)
        before = self.match.string.count(" ", 0, max(start, 0))
        return before, before + len(self.match.string[start:end].split())

    @property
    def rest(self) -> list[Word]:
        return list(self.words[self.span()[1] :])


class WordPattern:
    """Matches words in lower case, each followed by one space. A name is its label: PER, ORG, LOC, TIME, NUM and so on.

    `~` stands for any adverbs, `_ ` for any one word, `BE ` for am, is or are, and `WAS ` for was or were.
    """

    def __init__(self, pattern: str) -> None:
        for short, full in _SHORTHANDS.items():
            pattern = pattern.replace(short, full)
        self._pattern = re.compile(rf"(?<!\S)(?:{pattern})")

    def match(self, words: Sequence[Word]) -> WordMatch | None:
        """At the start of the words. End the pattern with `$` to ask for all of them."""
        found = self._pattern.match(_line(words))
        return WordMatch(words, found) if found else None

    def search(self, words: Sequence[Word]) -> WordMatch | None:
        found = self._pattern.search(_line(words))
        return WordMatch(words, found) if found else None


def _line(words: Sequence[Word]) -> str:
    return "".join([f"{word.low or word.label} " for word in words])


def supplied(text: str, beside: Word) -> list[Word]:
    """Words that the text implies and does not have. They take the place of `beside` in it."""
    return [Word(part, beside.start, beside.end, low=part.lower()) for part in text.split()]


def spaced(words: Sequence[Word]) -> list[Word]:
    """The words, ready to follow others: with a space before them, and without a sentence's opening capital."""
    if not words:
        return []
    first = words[0]
    # A date is one word, and may open with an ordinary one: "Last Friday".
    opening = first.text.split()[0].lower() if first.label == "TIME" else first.low.partition("-")[0]
    is_plain = opening not in lexicon.CALENDAR | {"i"} and lexicon.is_common(opening) and first.text[1:2].islower()
    is_plain = is_plain or first.text == "A"
    text = first.text[0].lower() + first.text[1:] if is_plain else first.text
    return [replace(first, text=text, spaced=True), *words[1:]]
