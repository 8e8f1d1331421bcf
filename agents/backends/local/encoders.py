"""Loads an encoder that reads one short text, or one pair, at a time."""

from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer


def load_encoder(folder: Path, longest: int) -> tuple[ctranslate2.Encoder, Tokenizer]:
    """`longest` is in tokens."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest)
    # A second thread costs more than it saves on one short sentence.
    return ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1), tokenizer
