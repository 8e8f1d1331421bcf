"""Spares the slow models most pairs of a chat, which by their two embeddings are plainly no change and no repeat.

`python -m benchmarks.changes.screen --write` fits the weights. Fit them again after any change to `features`.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from factmill.agents.backends.local.sentence_encoder import SentenceEncoder

# In log-odds. It passes 99% of changes, and a tenth of the pairs of a real chat.
_LEAST = -2.0
# The cosine of rewordings is over 0.7, and that of three in four of the other pairs that get this far is under this.
_LEAST_ALIKE = 0.65


def weights_text() -> str:
    return files(__package__).joinpath("screening.json").read_text(encoding="utf-8")


@cache
def _weights() -> NDArray[np.float64]:
    return np.array(json.loads(weights_text()))


def may_change(earlier: str, later: str, encoder: SentenceEncoder) -> bool:
    return bool(features(earlier, later, encoder) @ _weights() > _LEAST)


def may_be_same(one: str, other: str, encoder: SentenceEncoder) -> bool:
    return bool(np.dot(*map(_unit, encoder.embed([one, other]))) >= _LEAST_ALIKE)


def features(earlier: str, later: str, encoder: SentenceEncoder) -> NDArray[np.float64]:
    a, b = map(_unit, encoder.embed([earlier, later]))
    lengths = (min(len(text.split()), 20) / 10 for text in (earlier, later))
    figures = (any(map(str.isdigit, text)) for text in (earlier, later))
    return np.concatenate([[1, 3 * a @ b, *lengths, *figures], 3 * a, 3 * b])


def _unit(embedding: NDArray[np.int8]) -> NDArray[np.float32]:
    vector = embedding.astype(np.float32)
    return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)
