"""Loads and runs an encoder of BERT's kind."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from tokenizers import Tokenizer

from factmill.agents.backends.local.cpu import model_options

_WIDTH_STEP = 8


def load_tokenizer(folder: Path, longest: int) -> Tokenizer:
    """`longest` is in tokens."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    return tokenizer


class Encoder:
    """Multiply its states with `np.einsum`: `@` wakes the threads of BLAS, which cost far more than the product."""

    def __init__(self, folder: Path) -> None:
        self._model = ctranslate2.Encoder(str(folder), **model_options())

    def states(self, rows: Sequence[list[int]], types: Sequence[list[int]] = ()) -> list[NDArray[np.float32]]:
        """A vector for each token of each row.

        Tokens are quantised singly, but rounding depends on a batch's width. So each row is padded to a width that
        follows from its own length, and its states are the same whatever comes with it.
        """
        by_width = defaultdict(list)
        for at, row in enumerate(rows):
            by_width[len(row) + -len(row) % _WIDTH_STEP].append(at)
        states: dict[int, NDArray[np.float32]] = {}
        for width, places in by_width.items():
            ids = _stored(_padded([rows[at] for at in places], width))
            lengths = _stored([len(rows[at]) for at in places])
            kinds = _padded([types[at] for at in places], width) if types else None
            hidden = np.array(self._model.forward_batch(ids, lengths, kinds).last_hidden_state)
            states |= {at: own[: len(rows[at])] for at, own in zip(places, hidden, strict=True)}
        return [states[at] for at in range(len(rows))]


def _padded(rows: Sequence[list[int]], width: int) -> list[list[int]]:
    return [row + [0] * (width - len(row)) for row in rows]


def _stored(numbers: ArrayLike) -> ctranslate2.StorageView:
    return ctranslate2.StorageView.from_array(np.array(numbers, np.int32))
