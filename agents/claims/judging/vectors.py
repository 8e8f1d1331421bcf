"""A set of vectors to search. Its answers do not depend on the order in which it was filled."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from factmill.agents.core.embedding import signature

Vector = NDArray[np.int8]
ScalarT = TypeVar("ScalarT", bound=np.generic)

# A set up to this size is searched exactly. A larger one is first cut down to it, by the signs of the components.
EXACT_UP_TO = 1024
# Sorting this many scores takes less time than picking out the best of them first.
_SORTED_UP_TO = 48


def from_bytes(stored: bytes) -> Vector:
    return np.frombuffer(stored, dtype=np.int8)


def _length(vector: Vector) -> float:
    wide = vector.astype(np.float64)
    return math.sqrt(wide.dot(wide)) or 1.0


def _grown(old: NDArray[ScalarT], *shape: int) -> NDArray[ScalarT]:
    new = np.zeros(shape, old.dtype)
    new[tuple(map(slice, old.shape))] = old
    return new


class VectorSet:
    def __init__(self) -> None:
        self._keys: list[str] = []
        self._rows: dict[str, int] = {}
        self._vectors = np.zeros((0, 0), dtype=np.int8)
        self._lengths = np.zeros(0)
        # A column for each vector, so that one word of them all can be compared at a stroke.
        self._signs = np.zeros((0, 0), dtype=np.uint64)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: str, vector: Vector) -> None:
        row, signs = len(self._keys), signature(vector)
        if row == len(self._lengths):
            size = row + row // 2 + 8
            self._vectors = _grown(self._vectors, size, len(vector))
            self._signs = _grown(self._signs, len(signs), size)
            self._lengths = _grown(self._lengths, size)
        self._vectors[row], self._signs[:, row], self._lengths[row] = vector, signs, _length(vector)
        self._rows[key] = row
        self._keys.append(key)

    def discard(self, key: str) -> None:
        if (row := self._rows.pop(key, None)) is None:
            return
        moved, last = self._keys.pop(), len(self._keys)
        if moved != key:
            self._keys[row], self._rows[moved] = moved, row
            self._vectors[row], self._lengths[row] = self._vectors[last], self._lengths[last]
            self._signs[:, row] = self._signs[:, last]

    def nearest(self, vector: Vector, least: float, most: int) -> dict[str, float]:
        """Up to `most` keys whose cosine is `least` or more."""
        if not self._keys:
            return {}
        keys = self._keys
        rows: slice | NDArray[np.intp] = slice(len(keys))
        if len(keys) > EXACT_UP_TO:
            rows = self._shortlist(vector)
            keys = [keys[row] for row in rows.tolist()]
        # Whole numbers, which add up to the same in any order.
        products = np.einsum("ij,j->i", self._vectors[rows], vector, dtype=np.int32)
        scores = products / (self._lengths[rows] * _length(vector))
        if len(keys) > max(most, _SORTED_UP_TO):
            near = np.flatnonzero(scores >= np.partition(scores, -most)[-most])
            scores, keys = scores[near], [keys[row] for row in near.tolist()]
        found = sorted(zip((-scores).tolist(), keys, strict=True))
        return {key: -score for score, key in found[:most] if -score >= least}

    def _shortlist(self, vector: Vector) -> NDArray[np.intp]:
        distances = np.zeros(size := len(self._keys), dtype=np.uint16)
        for words, word in zip(self._signs, signature(vector), strict=True):
            distances += np.bitwise_count(words[:size] ^ word)
        # All that tie for the last place are kept, since their order is an accident.
        return np.flatnonzero(distances <= np.partition(distances, EXACT_UP_TO)[EXACT_UP_TO])
