"""Turns sentences into vectors."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.batching import Batches
from factmill.agents.backends.local.encoders import Encoder, load_tokenizer
from factmill.agents.backends.local.unigram import Unigram
from factmill.agents.backends.local.weights import model_folder

# What sentence encoders are trained on; a claim is far shorter.
_LONGEST = 128
# About 12 MB.
_REMEMBERED = 20_000


class SentenceEncoder:
    """Any sentence encoder of BERT's architecture that is pooled by the mean."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self._ids = _tokenizer(folder)
        self._encoder = Encoder(folder)
        self.batches: Batches[str, NDArray[np.int8]] = Batches(self._vectors, _REMEMBERED)

    def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        """Each vector is scaled to fill a byte's range, which leaves cosines as they were."""
        return self.batches.ask(sentences)

    def _vectors(self, sentences: list[str]) -> list[NDArray[np.int8]]:
        means = np.array([states.mean(axis=0) for states in self._encoder.states([*map(self._ids, sentences)])])
        scaled = (np.rint(mean * (127 / (np.abs(mean).max() or 1))).astype(np.int8) for mean in means)
        # Over bytes they are read-only.
        return [np.frombuffer(vector.tobytes(), np.int8) for vector in scaled]


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    described = json.loads((folder / "tokenizer.json").read_bytes())
    if described["model"].get("type") == "Unigram" and not described["model"].get("byte_fallback"):
        return Unigram(described, _LONGEST).ids
    tokenizer = load_tokenizer(folder, _LONGEST)
    return lambda text: list(tokenizer.encode(text).ids)
