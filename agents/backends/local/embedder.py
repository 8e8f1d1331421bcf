"""The embedder that runs on this machine."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.models import LocalModels

if TYPE_CHECKING:
    from factmill.agents.backends.local.sentence_encoder import SentenceEncoder


class LocalEmbedder:
    """Loads the model at its first use. All of a process's embedders of one name share it, and its latest vectors."""

    def __init__(self, models: LocalModels, name: str) -> None:
        self.name = name
        self._models = models
        self._encoder: SentenceEncoder | None = None

    async def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        self._encoder = self._encoder or await self._models.run(self._models.sentence_encoder, self.name)
        vectors = self._encoder.batches.start(sentences)
        return [await _outcome(one) if isinstance(one, Future) else one for one in vectors]


async def _outcome(future: Future[NDArray[np.int8]]) -> NDArray[np.int8]:
    return future.result() if future.done() else await asyncio.wrap_future(future)
