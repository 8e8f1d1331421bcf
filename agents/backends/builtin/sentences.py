"""Splits English text into sentences."""

import re
from collections.abc import Iterator

# Bounds the work on text without full stops, and keeps a sentence inside the models' windows.
_LONGEST = 700

_STOP = re.compile(r"(?<![.!?…])[.!?…]++(?:[\"'”’)\]]++)?(?=\s|$)|\n")
_BULLET = re.compile(r"\s*+(?:(?:[-*•>]|#{1,6}|\d{1,3}[.)])[ \t]++)?")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Gen|Col|Lt|Sgt|Capt|Rev|Hon|Sen|Gov|No|Op|Vol|Fig|Bros|vs|ca|approx|"
    r"Jan|Feb|Aug|Sept?|Oct|Nov|Dec|e\.g|i\.e|al)|(?<![\w'’])[A-HJ-Zbcdv]|\.[A-Z])$"
)
_MAY_CLOSE = re.compile(r"(?:\b(?:Inc|Ltd|Co|Corp|Jr|Sr|etc)|\.[a-z])$")
_OPENER = re.compile(r"(?:I|He|She|It|We|They|The|This|That|My|His|Her|In|But|And)\b(?!\.)")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    start = 0
    for stop in _STOP.finditer(text):
        if _closes(text, start, stop):
            spans += _pieces(text, start, stop.end())
            start = stop.end()
    return [*spans, *_pieces(text, start, len(text))]


def _closes(text: str, start: int, stop: re.Match[str]) -> bool:
    before = text[max(start, stop.start() - 12) : stop.start()]
    after = text[stop.end() : stop.end() + 12].lstrip(" \t")
    if stop[0] == "\n":
        # A wrapped line is long, and runs on in lower case or breaks off after a little word.
        is_long = stop.start() - start > 40
        return not (is_long and (after[:1].islower() or re.search(r"(?:,|\b(?:the|of|at|in|to|and|by))\s*$", before)))
    if stop[0] != ".":
        return after[:1] not in (")", ",", "–") or not after
    if _ABBREVIATION.search(before):
        return bool(_OPENER.match(after))
    if _MAY_CLOSE.search(before):
        return after[:1].isupper()
    return not (before.strip().isdigit() and len(before.strip()) < 4)


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while (lead := _BULLET.match(text, start, end)) and (start := lead.end()) < end:
        cut = end
        if end - start > _LONGEST:
            breaks = (text.rfind(mark, start + _LONGEST // 2, start + _LONGEST) for mark in ("; ", ", ", " "))
            cut = next((at + 1 for at in breaks if at > 0), start + _LONGEST)
        yield start, start + len(text[start:cut].rstrip())
        start = cut
