"""Cuts text into a unigram model's pieces.

The `tokenizers` library does the same, but takes 260 MB and a second to load a multilingual vocabulary.
"""

import json
import math
from array import array
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

# What a character that no piece has costs, beyond the rarest piece.
_UNKNOWN_PENALTY = 10


class Unigram:
    def __init__(self, described: dict[str, Any], longest: int) -> None:
        """`described` is a `tokenizer.json`, and `longest` is in tokens."""
        model = described["model"]
        # A table of hashes takes a fifth of a dictionary's memory. They are of bytes, as "te" and "整" hash alike.
        slots = 4 * len(model["vocab"])
        self._hashes, self._ids = array("q", [0]) * slots, array("i", [0]) * slots
        for number, (piece, _) in enumerate(model["vocab"]):
            at = self._slot(key := hash(piece.encode()))
            self._hashes[at], self._ids[at] = key, number
        self._scores = array("d", (score for _, score in model["vocab"]))
        self._unknown, self._unknown_score = model["unk_id"], min(self._scores) - _UNKNOWN_PENALTY
        self._widest = max(len(piece) for piece, _ in model["vocab"])
        # Only for words that the vocabulary has, so that nothing private is kept.
        self._common_pieces = lru_cache(4096)(self._pieces)
        # The library still finds the words, and the tokens that stand before and after them.
        no_model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
        bare = Tokenizer.from_str(json.dumps(described | {"model": no_model, "padding": None, "added_tokens": []}))
        self._normalizer, self._splitter, framed = bare.normalizer, bare.pre_tokenizer, bare.encode("x")
        at = framed.special_tokens_mask.index(0)
        self._before, self._after = framed.ids[:at], framed.ids[at + framed.special_tokens_mask.count(0) :]
        self._room = longest - len(self._before) - len(self._after)

    def ids(self, text: str) -> list[int]:
        text = self._normalizer.normalize_str(text) if self._normalizer else text
        ids: list[int] = []
        for word, _ in self._splitter.pre_tokenize_str(text):
            if len(ids) >= self._room:
                break
            ids += self._common_pieces(word) if self._id(word) else self._pieces(word[: self._room * self._widest])
        return [*self._before, *ids[: self._room], *self._after]

    def _slot(self, key: int) -> int:
        """The one that holds the hash, or else the empty one that would."""
        at = key % len(self._hashes)
        while self._hashes[at] not in (0, key):
            at -= 1
        return at

    def _id(self, piece: str) -> int | None:
        at = self._slot(hash(piece.encode()))
        return self._ids[at] if self._hashes[at] else None

    def _pieces(self, word: str) -> list[int]:
        """The likeliest cut, by Viterbi's algorithm."""
        # For each length: the best score, where its last piece starts, and that piece.
        best = [(0.0, 0, 0), *[(-math.inf, 0, 0)] * len(word)]
        for start in range(len(word)):
            for end in range(start + 1, min(len(word), start + self._widest) + 1):
                piece = self._id(word[start:end])
                if piece is not None or end == start + 1:
                    score = best[start][0] + (self._unknown_score if piece is None else self._scores[piece])
                    if score > best[end][0]:
                        best[end] = (score, start, self._unknown if piece is None else piece)
        pieces: list[int] = []
        at = len(word)
        while at:
            _, at, piece = best[at]
            if piece != self._unknown or pieces[-1:] != [piece]:
                pieces.append(piece)
        return pieces[::-1]
