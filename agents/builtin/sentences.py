"""Splits English text into sentences."""

import re

_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s+[A-Z]|\s*$)|$)", re.MULTILINE)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _SENTENCE.finditer(text)]
