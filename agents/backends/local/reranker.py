"""Reads a question and a text together, and says how well the text answers it."""

from collections.abc import Sequence

import numpy as np

from factmill.agents.backends.local.encoders import Encoder, load_tokenizer
from factmill.agents.backends.local.weights import model_folder

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"

_LONGEST = 192


class CrossEncoder:
    """Any cross-encoder of BERT's architecture with one output."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self._encoder, self._tokenizer = Encoder(folder), load_tokenizer(folder, _LONGEST)
        self._head = dict(np.load(folder / "head.npz"))

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """Logits: above 0, the text more likely answers the question than not."""
        pairs, head = [self._tokenizer.encode(question, text) for text in texts], self._head
        ids, types = [pair.ids for pair in pairs], [pair.type_ids for pair in pairs]
        hidden = np.array([states[0] for states in self._encoder.states(ids, types)])
        pooled = np.tanh(np.einsum("pi,oi->po", hidden, head["pooler_weight"]) + head["pooler_bias"])
        return [float(logit) for logit in pooled @ head["weight"][0] + head["bias"][0]]
