"""Plain text: each line is a fragment, unless it only carries on a sentence that was wrapped."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, Literal

from factmill.streams.files.note_dates import Diary, date_of_what_follows, is_dated, without_date
from factmill.streams.files.rows import Row
from factmill.streams.files.source import FENCE, InputFile, tidy

# Editors wrap at 60 columns or more, less the word that did not fit.
_WRAPPED_FROM = 55
_LONGEST_JOINED = 10_000
_LONGEST_FRONT_MATTER = 16_100

_ENDS_SENTENCE = re.compile(r"""(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)(?<!\bSt)[.!?…。！？]["'”’)\]]*$""")
_ENDS_MIDWAY = re.compile(
    r"(?:[,;(–—-]|\b(?:an?|the|at|in|on|of|to|for|from|with|by|and|or|but|is|was|my|when|where|which|because|if"
    r"|Mrs?\.|Dr\.))$"
)
_STARTS_ANEW = re.compile(r"[-*•#\[]|\d{1,3}[.)]\s|[^\W\d][\w .'-]{0,30}:\s")
# In mid-sentence these have no capital.
_STARTS_SENTENCE = re.compile(r"(?:The|An?|My|Our|We|He|She|It|They|You|His|Her|Their|This|There)\s")
_ORNAMENT = re.compile(r"[-=_*~#\s]+")

# A line's number and text, and whether it surely carries on the line before or only may.
_Line = tuple[int, str, Literal["yes", "maybe", "no"]]


def notes(source: InputFile, of_file: datetime | None) -> Iterator[Row]:
    """A note's date is the one that it starts with or stands under, else the front matter's, else `of_file`."""
    shared, skipped = read_front_matter(source)
    diary = Diary(shared.pop("timestamp", of_file and of_file.isoformat()))
    lines = ((number, tidy(line)) for number, line in islice(source.lines(), skipped, None))
    for number, text in _joined(lines):
        dated = {"timestamp": date} if (date := diary.date_of(text)) else {}
        yield Row(number, {"content": without_date(text)} | dated | shared, is_turn=True)


def unwrapped(lines: list[str]) -> str:
    """The lines as one text, in which a line ends only where its writer ended it."""
    return "\n".join(text for _, text in _joined(enumerate(map(tidy, lines))))


def ends_sentence(text: str) -> bool:
    return _ENDS_SENTENCE.search(text[-20:]) is not None


def is_ornament(text: str) -> bool:
    return bool(_ORNAMENT.fullmatch(text) or FENCE.fullmatch(text))


def read_front_matter(source: InputFile) -> tuple[dict[str, Any], int]:
    """The fields that it gives, and its number of lines."""
    if not source.head(4).startswith("---"):
        return {}, 0
    # Their parsers are slow to load.
    from factmill.agents.documents.ir.dates import stated_date
    from factmill.agents.documents.readers.markdown import front_matter

    fields, end = front_matter(head := source.head(_LONGEST_FRONT_MATTER))
    date, author = stated_date(fields.get("date", fields.get("created"))), fields.get("author")
    # A date that cannot be read is passed on, so that its notes fail and are not dated today.
    shared = {"timestamp": date.isoformat() if date else fields.get("date"), "speaker": author}
    given = {name: value for name, value in shared.items() if value and isinstance(value, str)}
    # Notes of the form "Name: words" between two rules are YAML too.
    is_front_matter = any(name.islower() for name in fields)
    return (given, head.count("\n", 0, end) + 1) if is_front_matter else ({}, 0)


def _joined(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    held: list[_Line] = []
    length = 0
    for number, text in lines:
        is_blank = not text or is_ornament(text)
        fits = held and not is_blank and length + len(text) <= _LONGEST_JOINED
        carries_on = _carries_on(held[0][1], held[-1][1], text) if fits else "no"
        if carries_on == "no":
            yield from _sentences(held)
            held, length = [], 0
        if not is_blank:
            held.append((number, text, carries_on))
            length += len(text) + 1
    yield from _sentences(held)


def _sentences(lines: list[_Line]) -> Iterator[tuple[int, str]]:
    """Long lines that never reach a full stop are separate notes, and not one wrapped sentence."""
    is_prose = bool(lines) and ends_sentence(lines[-1][1])
    starts = [at for at, (_, _, joins) in enumerate(lines) if joins == "no" or (joins == "maybe" and not is_prose)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield lines[start][0], " ".join(text for _, text, _ in lines[start:end])


def _carries_on(first: str, before: str, line: str) -> Literal["yes", "maybe", "no"]:
    if before.startswith("#") or _STARTS_ANEW.match(line) or ends_sentence(before):
        return "no"
    if date_of_what_follows(before) or (is_dated(line) and is_dated(first)):
        return "no"
    if _ENDS_MIDWAY.search(before[-20:]):
        return "yes"
    is_long = len(before) >= _WRAPPED_FROM
    if line[0].islower() and not (first if is_long else before)[0].islower():
        return "yes"
    return "maybe" if is_long and not _STARTS_SENTENCE.match(line) else "no"
