"""Finds a model's quotes and names in their source, despite case, spacing and quote marks."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, wraps
from typing import TypeVar

from factmill.schemas import Evidence

ResultT = TypeVar("ResultT")

_QUOTE_MARKS = "\"'`´‘’‚‛“”„‟«»‹›′″ʼ「」『』＂＇"
_SAME = {"ı": "i", "İ": "i"} | dict.fromkeys("‐‑‒–—―−", "-")
_EDGE_PUNCTUATION = ".,;:!?。、"
# Scripts that put no space between words, or none before a particle: each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_LONGEST_REMEMBERED = 2000
_ASCII_WORD = re.compile("[a-z0-9]+")
_ASCII_IGNORED = dict.fromkeys(code for code in range(128) if chr(code).isspace() or chr(code) in _QUOTE_MARKS)
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")
# A name of some length may carry a case ending, as in "Tallinnas". One letter more makes another name.
_SHORTEST_INFLECTED = 5
_CASE_ENDING = re.compile(r"[^\W\d_]{2,3}\b")
# In Cyrillic and Greek a case ending takes the place of the name's own: Москва, в Москве.
_DECLINED_WORD = re.compile(r"(?=[\u0370-\u04ff]{3,}$)(.{3,}?)[аеёиійоуыьэюяєїαάεέηήιίοόυύωώς]{0,2}")


def remembered(function: Callable[[str], ResultT]) -> Callable[[str], ResultT]:
    """The checks of one reply ask about the same few short texts again and again."""
    recent = lru_cache(maxsize=256)(function)
    return wraps(function)(lambda text: recent(text) if len(text) < _LONGEST_REMEMBERED else function(text))


@remembered
def words_of(text: str) -> frozenset[str]:
    return frozenset((_ASCII_WORD if text.isascii() else _WORD).findall(text.casefold()))


@remembered
def fold(text: str) -> str:
    """The form in which two spellings of the same words are equal."""
    if text.isascii():
        return text.lower().translate(_ASCII_IGNORED)
    return "".join(map(_fold_character, text))


class SearchableText:
    """A text to look things up in. Spans count its own code points, whatever was folded to find them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._folded = fold(text)
        self._names: dict[str, Evidence | None] = {}

    def quote(self, quote: str) -> Evidence | None:
        if (start := self.text.find(quote)) >= 0:
            return self._evidence(start, start + len(quote)) if _WORD.search(quote) else None
        folded = fold(quote)
        for wanted in (folded, folded.strip(_EDGE_PUNCTUATION)):
            for start, end in self._folded_spans(wanted):
                return self._evidence(start, end)
        return None

    def name(self, name: str) -> Evidence | None:
        """Like `quote`, but not from inside a longer word."""
        if name not in self._names:
            self._names[name] = self._find_name(name)
        return self._names[name]

    def sentence(self, start: int, end: int) -> tuple[int, int]:
        """The span widened to whole sentences."""
        before = [match.end() for match in _SENTENCE_END.finditer(self.text, max(0, start - 500), start)]
        after = _SENTENCE_END.search(self.text, max(start, end - 1))
        return before[-1] if before else max(0, start - 500), after.start() + 1 if after else len(self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.text)

    @cached_property
    def _origins(self) -> list[int]:
        return [index for index, character in enumerate(self.text) for _ in _fold_character(character)]

    def _find_name(self, name: str) -> Evidence | None:
        start = self.text.find(name) if name else -1
        if start >= 0 and self._is_edge(start) and self._is_edge(start + len(name)):
            return self._evidence(start, start + len(name))
        if (folded := fold(name)) not in self._folded:
            return None if name.isascii() else self._declined(name)
        spans = [span for span in self._folded_spans(folded) if self._is_edge(span[0])]
        whole = [span for span in spans if self._is_edge(span[1])]
        if not whole and len(name) >= _SHORTEST_INFLECTED:
            whole = [span for span in spans if self._is_inflected(name, *span)]
        return self._evidence(*whole[0]) if whole else self._declined(name)

    def _folded_spans(self, wanted: str) -> Iterator[tuple[int, int]]:
        at = self._folded.find(wanted) if wanted else -1
        while at >= 0:
            yield self._origins[at], self._origins[at + len(wanted) - 1] + 1
            at = self._folded.find(wanted, at + 1)

    def _is_edge(self, index: int) -> bool:
        text = self.text
        return not (0 < index < len(text) and _joins(text[index - 1]) and _joins(text[index]))

    def _is_inflected(self, name: str, start: int, end: int) -> bool:
        return self.text[start] == name[0] and bool(_CASE_ENDING.match(self.text, end))

    def _declined(self, name: str) -> Evidence | None:
        words = [_DECLINED_WORD.fullmatch(word) for word in name.split()]
        stems = [re.escape(word[1]) + r"\w{0,3}" for word in words if word]
        found = re.search(r"\b" + r"\s+".join(stems) + r"\b", self.text) if words and all(words) else None
        return self._evidence(*found.span()) if found else None

    def _evidence(self, start: int, end: int) -> Evidence:
        while end < len(self.text) and unicodedata.combining(self.text[end]):
            end += 1
        return Evidence(start=start, end=end, quote=self.text[start:end])


@lru_cache(maxsize=8192)
def _joins(character: str) -> bool:
    # Only scripts with capitals keep names apart from the words around them.
    return character.isdigit() or character.lower() != character.upper() or unicodedata.combining(character) > 0


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    if character.isspace() or character in _QUOTE_MARKS or unicodedata.category(character) == "Cf":
        return ""
    return _SAME.get(character) or unicodedata.normalize("NFKD", character).casefold().replace(" ", "")
