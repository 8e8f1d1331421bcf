"""Turns sentences into vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.encoders import load_encoder
from factmill.agents.backends.local.weights import model_folder

# What sentence encoders are trained on; a claim is far shorter.
_LONGEST = 128


class SentenceEncoder:
    """Any sentence encoder of BERT's architecture that is pooled by the mean."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self._encoder, self._tokenizer = load_encoder(folder, _LONGEST)

    def embed(self, sentences: Sequence[str]) -> list[NDArray[np.int8]]:
        """Each vector is scaled to fill a byte's range, which leaves cosines as they were."""
        return [self._embed(sentence) for sentence in sentences]

    def _embed(self, sentence: str) -> NDArray[np.int8]:
        # Alone, so that a vector never depends on what was embedded beside it.
        hidden = self._encoder.forward_batch([self._tokenizer.encode(sentence).ids]).last_hidden_state
        mean = np.array(hidden)[0].mean(axis=0)
        return np.asarray(np.rint(mean * (127 / (np.abs(mean).max() or 1))), dtype=np.int8)
