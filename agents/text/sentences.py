"""Cuts text in any language into sentences, by its punctuation."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

# Bounds the work on text without full stops, and keeps a sentence inside the models' windows.
_LONGEST = 700

_CLOSERS = r"[\"'”’»)\]」』]*+"
_STOP = re.compile(rf"(?<![.!?…؟।])[.!?…؟।]++{_CLOSERS}(?=\s|$)|[。！？]++{_CLOSERS}|\n")
_SPACE = re.compile(r"\s*")
_BULLET = re.compile(r"\s*+(?:(?:[-*•>]|#{1,6}|\d{1,3}[.)])[ \t]++)?")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Gen|Col|Lt|Sgt|Capt|Rev|Hon|Sen|Gov|No|Op|Vol|Fig|Bros|vs|ca|approx|"
    r"Jan|Feb|Aug|Sept?|Oct|Nov|Dec|e\.g|i\.e|al)|(?<![\w'’])[A-HJ-Zbcdv]|\.[A-Z])$"
)
# What else other languages put a full stop after: any letter, a title such as "Sr." and an ordinal such as "10.".
_SHORTENED = re.compile(r"(?:\b[^\W\d_]|\b[A-Z][rst]|(?<![\d,.])\d\d?)$")
_MAY_CLOSE = re.compile(r"(?:\b(?:Inc|Ltd|Co|Corp|Jr|Sr|etc)|\.[a-z])$")
_OPENER = re.compile(r"(?:I|He|She|It|We|They|The|This|That|My|His|Her|In|But|And)\b(?!\.)")


def sentence_spans(text: str, *, english: bool = False) -> list[Span]:
    """In order, without the white space and the bullets between them. Text that is known to be English is cut more."""
    spans: list[Span] = []
    start = 0
    for stop in _STOP.finditer(text):
        if _closes(text, start, stop, english):
            spans += _pieces(text, start, stop.end())
            start = stop.end()
    return [*spans, *_pieces(text, start, len(text))]


def sentence_breaks(text: str) -> list[Span]:
    """The white space after each sentence but the last. A bullet stays with the sentence that it opens."""
    return [space.span() for _, end in sentence_spans(text)[:-1] if (space := _SPACE.match(text, end))]


def sentence_around(text: str, start: int, end: int, reach: int = _LONGEST, *, english: bool = False) -> Span:
    """The span, widened to whole sentences, but by no more than `reach` characters on each side."""
    offset = max(start - reach, 0)
    spans = ((offset + a, offset + b) for a, b in sentence_spans(text[offset : end + reach], english=english))
    edges = [start, end, *(edge for span in spans if span[0] < end and start < span[1] for edge in span)]
    return min(edges), max(edges)


def _closes(text: str, start: int, stop: re.Match[str], english: bool) -> bool:
    before = text[max(start, stop.start() - 12) : stop.start()]
    after = text[stop.end() : stop.end() + 12].lstrip(" \t")
    if stop[0] == "\n":
        # A wrapped line is long, and runs on in lower case or breaks off after a little word.
        is_long = stop.start() - start > 40
        return not (is_long and (after[:1].islower() or re.search(r"(?:,|\b(?:the|of|at|in|to|and|by))\s*$", before)))
    if stop[0] != ".":
        return after[:1] not in (")", ",", "–") or not after
    if _ABBREVIATION.search(before) or (not english and _SHORTENED.search(before)):
        return bool(_OPENER.match(after))
    if _MAY_CLOSE.search(before):
        return after[:1].isupper()
    return not (before.strip().isdigit() and len(before.strip()) < 4)


def _pieces(text: str, start: int, end: int) -> Iterator[Span]:
    while (lead := _BULLET.match(text, start, end)) and (start := lead.end()) < end:
        cut = end
        if end - start > _LONGEST:
            breaks = (text.rfind(mark, start + _LONGEST // 2, start + _LONGEST) for mark in ("; ", ", ", " "))
            cut = next((at + 1 for at in breaks if at > 0), start + _LONGEST)
        yield start, start + len(text[start:cut].rstrip())
        start = cut
