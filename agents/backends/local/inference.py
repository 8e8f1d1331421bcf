"""Tells whether one sentence follows from another, is at odds with it, or neither."""

from typing import NamedTuple

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from factmill.agents.backends.local.weights import model_folder

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

_LONGEST = 160


class Chances(NamedTuple):
    contradiction: float
    entailment: float
    neutral: float


class Inference:
    def __init__(self) -> None:
        folder = model_folder(MODEL)
        self._encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_LONGEST)
        self._head = dict(np.load(folder / "head.npz"))

    def chances(self, premise: str, hypothesis: str) -> Chances:
        """One pair at a time: a batch's padding would make a result depend on its neighbours."""
        hidden = self._encoder.forward_batch([self._tokenizer.encode(premise, hypothesis).ids]).last_hidden_state
        head = self._head
        pooled = np.tanh(head["classifier.dense.weight"] @ np.array(hidden)[0, 0] + head["classifier.dense.bias"])
        odds = np.exp(head["classifier.out_proj.weight"] @ pooled + head["classifier.out_proj.bias"])
        return Chances(*map(float, odds / odds.sum()))
