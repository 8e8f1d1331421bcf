"""The interface of whatever turns sentences into vectors."""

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
