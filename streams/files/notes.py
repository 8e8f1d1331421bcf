"""Plain text: each line is a fragment, unless it only carries on a sentence that was wrapped."""

import re
from collections.abc import Iterator

from factmill.streams.files.rows import Row
from factmill.streams.files.source import FENCE, InputFile, tidy

# Editors wrap at 60 columns or more, less the word that did not fit.
_WRAPPED_FROM = 55
_LONGEST_JOINED = 10_000

_ENDS_SENTENCE = re.compile(r"""(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)(?<!\bSt)[.!?…。！？]["'”’)\]]*$""")
_ENDS_MIDWAY = re.compile(r"(?:[,;(–—-]|\b(?:an?|the|at|in|on|of|to|for|from|with|by|and|or|is|was|my|Mrs?\.|Dr\.))$")
_STARTS_ANEW = re.compile(r"[-*•#\[]|\d{1,3}[.)]\s|[^\W\d][\w .'-]{0,30}:\s")
_ORNAMENT = re.compile(r"[-=_*~#\s]+")


def notes(source: InputFile) -> Iterator[Row]:
    start, length = 0, 0
    held: list[str] = []
    for number, line in source.lines():
        text = tidy(line)
        is_blank = not text or _ORNAMENT.fullmatch(text) or FENCE.fullmatch(text)
        if held and (is_blank or length + len(text) > _LONGEST_JOINED or not _carries_on(held[-1], text)):
            yield _note(start, held)
            held, length = [], 0
        if not is_blank:
            start = start if held else number
            held.append(text)
            length += len(text) + 1
    if held:
        yield _note(start, held)


def _note(line: int, parts: list[str]) -> Row:
    return Row(line, {"content": " ".join(parts)}, is_turn=True)


def _carries_on(before: str, line: str) -> bool:
    end = before[-20:]
    if before.startswith("#") or _STARTS_ANEW.match(line) or _ENDS_SENTENCE.search(end):
        return False
    is_in_mid_sentence = line[0].islower() and not before[0].islower()
    return is_in_mid_sentence or len(before) >= _WRAPPED_FROM or _ENDS_MIDWAY.search(end) is not None
