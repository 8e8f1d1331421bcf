"""Tells what a later sentence does to an earlier one.

It is the inference model, tuned for that question. `python -m benchmarks.changes.fit --write` makes the tuning.
"""

from typing import NamedTuple

from factmill.agents.backends.local.inference import MODEL, PairClassifier
from factmill.agents.backends.local.weights import TUNING, model_folder


class Chances(NamedTuple):
    nothing: float
    replaces: float
    ends: float
    fulfils: float


class Changes:
    def __init__(self) -> None:
        self._classifier = PairClassifier(model_folder(MODEL, TUNING))

    def chances(self, earlier: str, later: str) -> Chances:
        return Chances(*self._classifier.chances(later, earlier))
