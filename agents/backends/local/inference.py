"""Tells whether one sentence follows from another, is at odds with it, or neither."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from factmill.agents.backends.local.encoders import load_encoder
from factmill.agents.backends.local.weights import model_folder

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

_LONGEST = 160


class Chances(NamedTuple):
    contradiction: float
    entailment: float
    neutral: float


class PairClassifier:
    """A cross-encoder with RoBERTa's head."""

    def __init__(self, folder: Path) -> None:
        self._encoder, self._tokenizer = load_encoder(folder, _LONGEST)
        self._head = dict(np.load(folder / "head.npz"))

    def chances(self, first: str, second: str) -> list[float]:
        """One pair at a time: a batch's padding would make a result depend on its neighbours."""
        hidden = self._encoder.forward_batch([self._tokenizer.encode(first, second).ids]).last_hidden_state
        head = self._head
        # As in the reranker, `@` would wake the threads of BLAS.
        dense = np.einsum("oi,i->o", head["classifier.dense.weight"], np.array(hidden)[0, 0])
        pooled = np.tanh(dense + head["classifier.dense.bias"])
        odds = np.exp(head["classifier.out_proj.weight"] @ pooled + head["classifier.out_proj.bias"])
        return [float(chance) for chance in odds / odds.sum()]


class Inference:
    def __init__(self) -> None:
        self._classifier = PairClassifier(model_folder(MODEL))

    def chances(self, premise: str, hypothesis: str) -> Chances:
        return Chances(*self._classifier.chances(premise, hypothesis))
