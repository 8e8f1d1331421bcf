"""The embedder that runs on this machine."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.models import LocalModels

if TYPE_CHECKING:
    from factmill.agents.backends.local.sentence_encoder import SentenceEncoder


class LocalEmbedder:
    """Loads the model at its first use, and runs it on the local models' thread."""

    def __init__(self, models: LocalModels, name: str) -> None:
        self.name = name
        self._models = models

    @cached_property
    def _encoder(self) -> "SentenceEncoder":
        from factmill.agents.backends.local.sentence_encoder import SentenceEncoder

        return SentenceEncoder(self.name)

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        return await self._models.run(lambda: self._encoder.embed(sentences))
