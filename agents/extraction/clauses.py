"""Finds the clauses of a turn that a model's sentence restates, so that the model need not copy a quote."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from factmill.agents.extraction.quotes import remembered, words_of
from factmill.schemas import Evidence

_SENTENCE_BREAK = re.compile(
    r"(?=[\s\"'”’)])(?<=[.!?…])(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!\bMrs\.)(?<!\b[ei]\.[ge]\.)[\"'”’)]*+\s+|(?<=[。！？])|\s*\n\s*"
)
_CLAUSE_BREAK = re.compile(
    r"(?:[,;:] |，|；| [-–—] )(?:(?:and|but|so|then) )?|"
    r" (?:and|but) (?=(?:I|we|he|she|they|my|our|now|then|\w+ed|[A-Z]\w+ \w+(?:s|ed))\b)"
)
_PRONOUN = re.compile(r"(?:we|he|she|they)\b", re.IGNORECASE)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_STEM = 5
_LITTLE_WORDS = words_of(
    "a an the is are am was were be been has have had do does did will of in on at to for and or with by from as "
    "not s t m ve d ll re i me my we us our you your he him his she her they them their it its that this"
)
# A long run of text with no punctuation is cut, so that evidence stays readable.
_LONGEST_CLAUSE = re.compile(r".{1,400}(?=\s|$)|.{1,400}", re.DOTALL)
_MOST_CLAUSES = 4
# White space, and an emoji or bullet that stands apart before the first word.
_DECORATION = re.compile(r"\s*(?:[^\w\s$€£¥+\-−]+\s+(?=\S))?")


@remembered
def stems_of(text: str) -> frozenset[str]:
    """Its words but the little ones, cut so that the forms of a word are equal. One with a digit stays whole."""
    return frozenset(map(_stem, words_of(text) - _LITTLE_WORDS))


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM] if word.isalpha() else word


@dataclass(frozen=True, slots=True)
class _Clause:
    start: int
    end: int
    sentence: int
    stems: frozenset[str]


class Clauses:
    def __init__(self, text: str) -> None:
        self._text = text
        self._clauses = [
            _Clause(*piece.span(), number, stems_of(piece[0]))
            for number, sentence in enumerate(_between(_SENTENCE_BREAK, text, 0, len(text)))
            for clause in _between(_CLAUSE_BREAK, text, *sentence)
            for piece in _LONGEST_CLAUSE.finditer(text, *clause)
            if any(map(str.isalnum, piece[0]))
        ]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, clause in enumerate(self._clauses):
            for stem in clause.stems:
                self._holders[stem].append(index)

    def stating(self, words: frozenset[str], subject: frozenset[str]) -> Evidence | None:
        """The shortest run of clauses, in one sentence, with most of these stems. None if no clause has any.

        The subject's stems count for little, since a pronoun often stands for it.
        """
        weights = dict.fromkeys(subject, 1) | dict.fromkeys(words - subject, 4)
        starts = sorted({index for stem in weights for index in self._holders.get(stem, ())})
        best, best_score = None, (0, 0, False)
        for first in starts:
            missing, total = dict(weights), 0
            # In "Tom proposed. We married in May", the pronoun stands for the name that the clause lacks.
            has_pronoun = bool(_PRONOUN.match(self._text, self._clauses[first].start))
            for extra, clause in enumerate(self._clauses[first : first + _MOST_CLAUSES]):
                if clause.sentence != self._clauses[first].sentence:
                    break
                for stem in missing.keys() & clause.stems:
                    total += missing.pop(stem)
                if (score := (total, -extra, has_pronoun)) > best_score:
                    best, best_score = (self._clauses[first].start, clause.end), score
        return self._evidence(*best) if best else None

    def opening(self) -> Evidence | None:
        """The first clause, which is where an answer to a question stands."""
        return self._evidence(self._clauses[0].start, self._clauses[0].end) if self._clauses else None

    def _evidence(self, start: int, end: int) -> Evidence:
        words = self._text[start:end]
        lead = _DECORATION.match(words)
        skipped = lead.end() if lead else 0
        quote = words[skipped:].rstrip().rstrip(".!。！…")
        start += skipped
        return Evidence(start=start, end=start + len(quote), quote=quote)


def _between(breaks: re.Pattern[str], text: str, start: int, end: int) -> Iterable[tuple[int, int]]:
    cuts = [(start, start), *(found.span() for found in breaks.finditer(text, start, end)), (end, end)]
    return [(before[1], after[0]) for before, after in pairwise(cuts)]
