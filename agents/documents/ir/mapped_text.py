"""Normalises text while keeping the map back to the raw text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from factmill.agents.documents.ir.outline import Piece
from factmill.schemas import Span

# Joiners are absent on purpose: they are part of the spelling in Persian, in Indic scripts and in emoji.
_INVISIBLE = r"\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u2060\ufeff"
_ODD_GAP = re.compile(rf"[\s{_INVISIBLE}]{{2,}}|[^\S ]|[{_INVISIBLE}]|\A | \Z")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\x85\u2028]")
_PARAGRAPH_BREAK = re.compile(r"[\f\u2029]")
_SPACE = re.compile(r"\s")
_LIGATURE = re.compile(r"[\ufb00-\ufb06]")
# Of two gaps that meet, the later in this list stands.
_GAPS = ("", " ", "\n", "\n\n")


class MappedText:
    """The canonical text as it grows: NFC, without ligatures or invisible characters, and with single spaces.

    NFKC is not used, because it would turn 10² into 102.
    """

    def __init__(self) -> None:
        self._chunks: list[str] = []
        self._spans: list[list[int]] = []
        self._length = 0
        self._raw_end = 0
        # White space is held back until more words come, so none is left at either end of a block.
        self._gap = ""
        self._ranges: list[list[int]] = []

    @property
    def text(self) -> str:
        return "".join(self._chunks)

    @property
    def span_map(self) -> list[Span]:
        return [Span(raw_start=a, raw_end=b, canonical_start=c, canonical_end=d) for a, b, c, d in self._spans]

    def write(self, pieces: Iterable[Piece], *, divisible: bool = False, verbatim: bool = False) -> list[list[int]]:
        """Adds a block, or one for each paragraph if `divisible`, and returns the start and end of each."""
        self._gap, self._ranges = "\n\n", []
        for text, start, end in pieces:
            if verbatim:
                self._put(text, start, end)
                continue
            exact, done = len(text) == end - start, 0
            for gap in (*_ODD_GAP.finditer(text), None):
                stop = gap.start() if gap else len(text)
                if done < stop:
                    place = (start + done, start + stop) if exact else (max(start, self._raw_end), end)
                    self._compose(text[done:stop], *place)
                if gap:
                    done = gap.end()
                    self._gap = max(self._gap, _plain_gap(gap[0], divisible), key=_GAPS.index)
        return self._ranges

    def _compose(self, text: str, start: int, end: int) -> None:
        if text.isascii() or (unicodedata.is_normalized("NFC", text) and not _LIGATURE.search(text)):
            self._put(text, start, end)
        elif len(text) != end - start:
            self._put(_composed(text), start, end)
        else:
            for cluster in _clusters(text):
                self._put(_composed(cluster), start, start + len(cluster))
                start += len(cluster)

    def _put(self, text: str, start: int, end: int) -> None:
        gap, self._gap = self._gap, ""
        if gap and self._length:
            self._append(gap, self._raw_end, start)
        if gap == "\n\n":
            self._ranges.append([self._length, self._length])
        self._append(text, start, end)
        self._ranges[-1][1] = self._length

    def _append(self, text: str, start: int, end: int) -> None:
        length = self._length + len(text)
        last = self._spans[-1] if self._spans else None
        if last and last[1] == start and last[1] - last[0] == last[3] - last[2] and end - start == len(text):
            last[1], last[3] = end, length
        else:
            self._spans.append([start, end, self._length, length])
        self._chunks.append(text)
        self._length, self._raw_end = length, end


def _plain_gap(gap: str, divisible: bool) -> str:
    breaks = len(_LINE_BREAK.findall(gap)) + 2 * bool(_PARAGRAPH_BREAK.search(gap))
    if breaks:
        return "\n\n" if breaks > 1 and divisible else "\n"
    return " " if _SPACE.search(gap) else ""


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text))


def _clusters(text: str) -> Iterator[str]:
    """Each character with the marks, or the Hangul vowel and final, that compose with it."""
    start = 0
    for index, character in enumerate(text):
        if index and not unicodedata.category(character).startswith("M") and not "\u1160" <= character <= "\u11ff":
            yield text[start:index]
            start = index
    yield text[start:]
