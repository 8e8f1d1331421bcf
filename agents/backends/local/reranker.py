"""Reads a question and a text together, and says how well the text answers it."""

from collections.abc import Sequence

import numpy as np

from factmill.agents.backends.local.encoders import load_encoder
from factmill.agents.backends.local.weights import model_folder

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"

_LONGEST = 192


class CrossEncoder:
    """Any cross-encoder of BERT's architecture with one output."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        self._encoder, self._tokenizer = load_encoder(folder, _LONGEST)
        self._head = dict(np.load(folder / "head.npz"))

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """Logits: above 0, the text more likely answers the question than not."""
        return [self._score(question, text) for text in texts]

    def _score(self, question: str, text: str) -> float:
        # Alone, so that a score never depends on what was read beside it. On a CPU a batch is no faster.
        pair, head = self._tokenizer.encode(question, text), self._head
        hidden = self._encoder.forward_batch([pair.ids], token_type_ids=[pair.type_ids]).last_hidden_state
        pooled = np.tanh(head["pooler_weight"] @ np.array(hidden)[0, 0] + head["pooler_bias"])
        return float(head["weight"][0] @ pooled + head["bias"][0])
