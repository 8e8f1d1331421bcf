"""The interface of whatever turns sentences into vectors, and what every search of vectors starts from."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Embedder(Protocol):
    # Stored with each vector. Vectors made under another name are made again.
    name: str

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        """One vector for each sentence, all of one length. Only their cosines are used."""
        ...


def signature(vector: NDArray[np.int8]) -> NDArray[np.uint64]:
    """A bit for the sign of each component. The fewer that differ, the nearer two vectors are. Stores keep these."""
    packed = np.packbits(vector >= 0).tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), np.uint64)
