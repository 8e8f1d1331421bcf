"""The embedder that runs on this machine."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.models import LocalModels

if TYPE_CHECKING:
    from factmill.agents.backends.local.sentence_encoder import SentenceEncoder


@lru_cache(maxsize=2)
def _encoder(name: str) -> "SentenceEncoder":
    """All pipelines of a process share one copy."""
    from factmill.agents.backends.local.sentence_encoder import SentenceEncoder

    return SentenceEncoder(name)


class LocalEmbedder:
    """Loads the model at its first use, and runs it on the local models' thread."""

    def __init__(self, models: LocalModels, name: str) -> None:
        self.name = name
        self._models = models

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        return await self._models.run(lambda: _encoder(self.name).embed(sentences))
