"""Cuts text in any language into sentences, by its punctuation."""

import re
from itertools import pairwise

from semantic_text_splitter import TextSplitter

Span = tuple[int, int]

# Not after an initial, a short title such as "Dr." or a German ordinal such as "10.".
_BREAK = re.compile(
    r"(?<=[.!?…؟।])(?<!\b[^\W\d_]\.)(?<!\b[A-Z][rst]\.)(?<!\bMrs\.)(?<!(?<![\d,.])\d\.)(?<!(?<![\d,.])\d\d\.)"
    r"[\"'”’»)]*+(?=\s)|(?<=[。！？])|(?=\n)"
)
# Text with no punctuation is cut too, so that a quote stays readable.
_SPLITTER = TextSplitter(600)


def sentence_spans(text: str) -> list[Span]:
    """In order, without the white space between them."""
    cuts = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    return [
        (start + at, start + at + len(piece))
        for start, end in pairwise(cuts)
        for at, piece in _SPLITTER.chunk_indices(text[start:end])
    ]
