"""A clause in the notation of `relation_patterns.toml`, as one pair of its referents sees it."""

import re

from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.words import Referent, is_possessive

_LETTERS = {"PER": "P", "ORG": "O", "LOC": "L", "NORP": "J", "MISC": "M", "TERM": "M", "TIME": "T", "NUM": "N"}


class ClauseShape:
    def __init__(self, clause: Clause, a: Referent, b: Referent) -> None:
        self.tokens: list[str] = []
        # For each token, the index of the word that it came from.
        self._sources: list[int] = []
        for index, word in enumerate(clause.words):
            tokens = ['"' if word.low in ("“", "”") else word.low]
            if word.referents:
                letters = sorted("A" if each is a else "B" if each is b else _letter(each) for each in word.referents)
                tokens = " and ".join(letters).split()
                if word.low == "there":
                    tokens.insert(0, "in" if word.label == "LOC" else "at")
                elif word.kind == "pronoun" and is_possessive(word, clause.words[index + 1 : index + 2]):
                    tokens.append("'s")
            self.tokens += tokens
            self._sources += [index] * len(tokens)
        self.text = " ".join(self.tokens)

    def words_of(self, match: re.Match[str]) -> range:
        """The indexes of the clause's words that a match on `text` covers."""
        first, last = (self.text.count(" ", 0, at) for at in match.span())
        return range(self._sources[first], self._sources[last] + 1)


def _letter(referent: Referent) -> str:
    return _LETTERS[referent.label] if referent.named or referent.label == "PER" else "something"
