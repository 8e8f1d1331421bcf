"""Tells whether one sentence follows from another, is at odds with it, or neither."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.batching import Batches
from factmill.agents.backends.local.encoders import Encoder, load_tokenizer
from factmill.agents.backends.local.weights import model_folder

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

_LONGEST = 160
_REMEMBERED = 4096


class Chances(NamedTuple):
    contradiction: float
    entailment: float
    neutral: float


class PairClassifier:
    """A cross-encoder with RoBERTa's head."""

    def __init__(self, folder: Path) -> None:
        self._encoder, self._tokenizer = Encoder(folder), load_tokenizer(folder, _LONGEST)
        self._head = dict(np.load(folder / "head.npz"))
        self._batches: Batches[tuple[str, str], tuple[float, ...]] = Batches(self._classify, _REMEMBERED)

    def chances(self, first: str, second: str) -> tuple[float, ...]:
        return self._batches.ask([(first, second)])[0]

    def _classify(self, pairs: list[tuple[str, str]]) -> list[tuple[float, ...]]:
        rows = [self._tokenizer.encode(*pair).ids for pair in pairs]
        return [self._chances(states[0]) for states in self._encoder.states(rows)]

    def _chances(self, state: NDArray[np.float32]) -> tuple[float, ...]:
        head = self._head
        pooled = np.tanh(np.einsum("oi,i->o", head["classifier.dense.weight"], state) + head["classifier.dense.bias"])
        odds = np.exp(head["classifier.out_proj.weight"] @ pooled + head["classifier.out_proj.bias"])
        return tuple(map(float, odds / odds.sum()))


class Inference:
    def __init__(self) -> None:
        self._classifier = PairClassifier(model_folder(MODEL))

    def chances(self, premise: str, hypothesis: str) -> Chances:
        return Chances(*self._classifier.chances(premise, hypothesis))
