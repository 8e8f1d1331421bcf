"""Finds a model's quotes and names in their source, despite case, spacing and quote marks."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, wraps
from typing import TypeVar

from factmill.agents.temporal.vocabulary import in_other_language, likely_languages
from factmill.agents.text.words import UNSPACED
from factmill.schemas import Evidence

ResultT = TypeVar("ResultT")

_QUOTE_MARKS = "\"'`´‘’‚‛“”„‟«»‹›′″ʼ「」『』＂＇"
_SAME = {"ı": "i", "İ": "i"} | dict.fromkeys("‐‑‒–—―−", "-")
_EDGE_PUNCTUATION = ".,;:!?。、"
# In a script without spaces, each character counts as a word.
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_LONGEST_REMEMBERED = 2000
_ASCII_WORD = re.compile("[a-z0-9]+")
_ASCII_IGNORED = dict.fromkeys(code for code in range(128) if chr(code).isspace() or chr(code) in _QUOTE_MARKS)
# Two words that begin with this many of the same letters are taken for forms of one. `stem` knows only English, and
# would tell Москва from Москве.
_STEM = 5


def remembered(function: Callable[[str], ResultT]) -> Callable[[str], ResultT]:
    """The checks of one reply ask about the same few short texts again and again."""
    recent = lru_cache(maxsize=256)(function)
    return wraps(function)(lambda text: recent(text) if len(text) < _LONGEST_REMEMBERED else function(text))


@remembered
def words_of(text: str) -> frozenset[str]:
    return frozenset((_ASCII_WORD if text.isascii() else _WORD).findall(text.casefold()))


@remembered
def stems_of(text: str) -> frozenset[str]:
    """Its words, cut so that the forms of one are mostly equal, in any language. One with a digit stays whole."""
    return frozenset(word[:_STEM] if word.isalpha() else word for word in words_of(text))


@remembered
def squeeze(text: str) -> str:
    """Without case, spaces or quote marks. Unlike `fold` it keeps accents, since Hà and Hạ may be two people."""
    if text.isascii():
        return text.lower().translate(_ASCII_IGNORED)
    return "".join(map(_squeeze_character, text))


class SearchableText:
    """A text to look things up in. Spans count its own code points, whatever was left out to find them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._squeezed = squeeze(text)
        self._names: dict[str, Evidence | None] = {}

    def quote(self, quote: str) -> Evidence | None:
        if (start := self.text.find(quote)) >= 0:
            return self._evidence(start, start + len(quote)) if _WORD.search(quote) else None
        squeezed = squeeze(quote)
        for wanted in (squeezed, squeezed.strip(_EDGE_PUNCTUATION)):
            for start, end in self._squeezed_spans(wanted):
                return self._evidence(start, end)
        return None

    def name(self, name: str) -> Evidence | None:
        """Like `quote`, but not from inside a longer word."""
        if name not in self._names:
            self._names[name] = self._find_name(name)
        return self._names[name]

    @cached_property
    def _origins(self) -> list[int]:
        return [index for index, character in enumerate(self.text) for _ in _squeeze_character(character)]

    def _find_name(self, name: str) -> Evidence | None:
        start = self.text.find(name) if name else -1
        if start >= 0 and self._is_edge(start) and self._is_edge(start + len(name)):
            return self._evidence(start, start + len(name))
        squeezed = squeeze(name)
        spans = self._squeezed_spans(squeezed) if squeezed in self._squeezed else ()
        whole = next((span for span in spans if self._is_edge(span[0]) and self._is_edge(span[1])), None)
        return self._evidence(*whole) if whole else self._inflected(name)

    def _squeezed_spans(self, wanted: str) -> Iterator[tuple[int, int]]:
        at = self._squeezed.find(wanted) if wanted else -1
        while at >= 0:
            yield self._origins[at], self._origins[at + len(wanted) - 1] + 1
            at = self._squeezed.find(wanted, at + 1)

    def _is_edge(self, index: int) -> bool:
        text = self.text
        return not (0 < index < len(text) and _joins(text[index - 1]) and _joins(text[index]))

    def _inflected(self, name: str) -> Evidence | None:
        """A name may change its ending (Москва, в Москве), or lose a letter before it (Marek, Marka)."""
        words = _unaccented(name).split()
        if not words or not all(word.isalpha() and not word.islower() for word in words):
            return None
        # Every form keeps the first two letters, and most texts that are asked lack even those.
        if words[0][:2] not in (bare := _unaccented(self.text)):
            return None
        if likely_languages(self.text) == ("en",) and not in_other_language(self.text):
            return None
        found = re.search(r"\b" + r"\s+".join(map(_forms, words)) + r"\b", bare)
        return self._evidence(*found.span()) if found else None

    def _evidence(self, start: int, end: int) -> Evidence:
        while end < len(self.text) and unicodedata.combining(self.text[end]):
            end += 1
        return Evidence(start=start, end=end, quote=self.text[start:end])


def _forms(word: str) -> str:
    """A pattern for the word's inflected forms."""
    stem = word[: max(len(word) - 2, 3 if word.isascii() else 2, min(len(word) - 1, 4))]
    contracted = rf"|{re.escape(word[:-2] + word[-1])}\w{{1,3}}" if len(word) > 3 else ""
    return rf"(?:{re.escape(stem)}\w{{0,{len(word) - len(stem) + 4}}}{contracted})"


def _unaccented(text: str) -> str:
    """With one character for each, so that spans stay right."""
    return text if text.isascii() else "".join(unicodedata.normalize("NFD", character)[0] for character in text)


@lru_cache(maxsize=8192)
def _joins(character: str) -> bool:
    # Only scripts with capitals keep names apart from the words around them.
    return character.isdigit() or character.lower() != character.upper() or unicodedata.combining(character) > 0


@lru_cache(maxsize=8192)
def _squeeze_character(character: str) -> str:
    if character.isspace() or character in _QUOTE_MARKS or unicodedata.category(character) == "Cf":
        return ""
    return _SAME.get(character) or unicodedata.normalize("NFKD", character).casefold().replace(" ", "")
